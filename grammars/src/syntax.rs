//! How a language's trees are read: a query marks what is declared, and a table of shapes says
//! how expressions are built.
//!
//! | capture | marks |
//! |---|---|
//! | `@definition.KIND`, `@declaration.KIND` | a symbol, with its `@name` |
//! | `@attribute` | a field that a method gives its object, with its `@name` |
//! | `@getter` | the name of a method that is read like a field |
//! | `@owner` | the type that a symbol is written outside of |
//! | `@local` | a name or a pattern that binds locals; `@global`, a name that does not |
//! | `@type`, `@value` | the declared or returned type, or the value, of a symbol or a local |
//! | `@elements`, `@entered` | in place of a value: what a loop runs over, or a `with` enters |
//! | `@base` | something that the enclosing symbol inherits from |
//! | `@parameter` | a type parameter; `@bound` is a bound of the one named `@bounded` |
//! | `@scope`, `@scope.function` | where locals live; to the end of `@until`, if that is marked |
//! | `@scope.members` | a block whose definitions are not locals |
//! | `@test` | what is true if `@subject` is of the type `@type`, until that is `@assigned` |
//! | `@return` | what the enclosing function returns |
//! | `@directive` | an import or the like, for [`Syntax::read_directive`] |
//! | `@ignore` | a node whose names refer to nothing |

use std::ops::Range;

use crate::ExprId;
use crate::extract::Extraction;
use crate::query::Query;
use crate::tree::{Node, Vocabulary};

pub struct Syntax {
    pub grammar: fn() -> tree_sitter::Language,
    pub query_parts: &'static [&'static str],
    /// Kinds of node, divided by spaces, with their shape.
    pub shapes: &'static [(&'static str, Shape)],
    /// The words for the object itself, for its type, and for what that inherits.
    pub this: &'static [&'static str],
    pub own_type: &'static [&'static str],
    pub inherited: &'static [&'static str],
    /// Nodes around a definition that belong to its range, such as `export`.
    pub envelopes: &'static [&'static str],
    /// Nodes that the grammar lets be empty, although the language does not.
    pub never_empty: &'static [&'static str],
    /// Whether a local holds in all of its scope, and is assigned again, not declared anew.
    pub hoists: bool,
    /// Whether a name with a capital in a pattern is a constant, not a new local.
    pub matches_constants: bool,
    /// The variants that hold one value of any type, such as `Some`.
    pub containers: &'static [&'static str],
    /// What a field's name begins with where it is declared, but not where it is used.
    pub sigil: &'static str,
    /// Turns what the grammar leaves unparsed into code of the same length.
    pub expand: fn(&str) -> Option<Expansion>,
    /// Whether a callback's parameters take their types from what it is passed as.
    pub infers_callbacks: bool,
    pub read_directive: for<'a> fn(&mut Extraction<'a>, Node<'a>),
    /// Builds the expressions that no shape describes.
    pub lower: for<'a> fn(&mut Extraction<'a>, Node<'a>) -> Option<ExprId>,
}

pub struct Expansion {
    pub text: Vec<u8>,
    /// For each macro that the text has lost: its name, and the code that it held.
    pub macros: Vec<(Range<usize>, Range<usize>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Other,
    Name,
    /// A name that is both a key and a value.
    Shorthand,
    /// An object and its member's name.
    Member(Part, Part),
    /// The same, called. The object may be missing.
    MemberCall(Part, Part),
    Call(Part),
    /// A construction of the type in this part.
    New(Part),
    /// A value that is said to have the type in this part.
    Cast(Part),
    /// It means what its part does, as parentheses do.
    Wrapper(Part),
    Content(Part),
    Awaited(Part),
    /// A type, then a list of its arguments.
    Generic,
    Literal,
    BuiltinType,
    Nothing,
    /// Also as a pattern.
    Tuple,
    TupleType,
    List,
    ListType(Part),
    MapType(Part),
    /// One of these parts, or with none named, of all.
    Either(&'static [Part]),
    /// The type of a function that returns the type in this part.
    FunctionType(Part),
    Lambda,
    /// A pattern that takes fields apart.
    Record,
    /// A key with its value or pattern.
    Pair(Part, Part),
    /// Text that the grammar leaves as tokens.
    Tokens,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Field(&'static str),
    /// Among the named children.
    First,
    Last,
}

pub struct Compiled {
    pub vocabulary: Vocabulary,
    pub query: Query,
    /// By the id of a kind.
    shapes: Vec<Shape>,
}

impl Syntax {
    /// What most languages have. The query and the shapes are each language's own.
    pub const fn new(grammar: fn() -> tree_sitter::Language) -> Self {
        Self {
            grammar,
            query_parts: &[],
            shapes: &[],
            this: &["this"],
            own_type: &[],
            inherited: &["super"],
            envelopes: &[],
            never_empty: &[],
            hoists: false,
            matches_constants: false,
            containers: &[],
            sigil: "",
            expand: |_| None,
            infers_callbacks: false,
            read_directive: |_, _| {},
            lower: |_, _| None,
        }
    }

    pub fn compile(&self) -> Compiled {
        let grammar = (self.grammar)();
        let vocabulary = Vocabulary::of(&grammar);
        let shape_of = |kind: Option<&str>| {
            let names_it = |kinds: &str| kinds.split(' ').any(|each| Some(each) == kind);
            let entry = self.shapes.iter().find(|(kinds, _)| names_it(kinds));
            entry.map_or(Shape::Other, |(_, shape)| *shape)
        };
        Compiled {
            query: Query::new(&grammar, self.query_parts),
            shapes: vocabulary.named_kinds().map(shape_of).collect(),
            vocabulary,
        }
    }
}

impl Compiled {
    pub fn shape(&self, node: Node<'_>) -> Shape {
        self.shapes.get(usize::from(node.kind_id())).copied().unwrap_or(Shape::Other)
    }
}

impl Part {
    pub fn of(self, node: Node<'_>) -> Option<Node<'_>> {
        match self {
            Self::Field(name) => node.field(name),
            Self::First => node.children().next(),
            Self::Last => node.children().last(),
        }
    }
}

pub fn is_capitalised(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Unlike a constant's, it has small letters too.
pub fn is_a_class_name(name: &str) -> bool {
    is_capitalised(name) && name.contains(char::is_lowercase) && !name.contains(['(', '['])
}
