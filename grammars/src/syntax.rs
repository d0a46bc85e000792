//! Describes how to read one language's syntax trees. A language supplies two things: a tree-sitter
//! query, whose captures mark what a file declares, and a table that gives each kind of expression
//! node a [`Shape`].
//!
//! A query can use these captures:
//!
//! | capture | marks |
//! |---|---|
//! | `@definition.KIND`, `@declaration.KIND` | a symbol, with its `@name` |
//! | `@attribute` | a field that a method creates, as in `self.size = 0`, with its `@name` |
//! | `@getter` | the name of a method that is read like a field |
//! | `@owner` | the type that a symbol belongs to, if it is written outside that type |
//! | `@local` | a name or a pattern that binds locals |
//! | `@global` | a name that binds no local in its scope, as in Python's `global count` |
//! | `@type`, `@value` | the declared or returned type, or the value, of a symbol or a local |
//! | `@elements` | in place of `@value`, the container that a loop runs over |
//! | `@entered` | in place of `@value`, the object that Python's `with` enters |
//! | `@base` | a type that the enclosing symbol inherits from |
//! | `@parameter` | the name of a type parameter |
//! | `@bound` | a bound of the type parameter that `@bounded` names |
//! | `@scope` | a block that holds locals; it ends with `@until`, if the match has that |
//! | `@scope.function` | a function, which holds locals too |
//! | `@scope.members` | a block whose definitions are members and not locals |
//! | `@test` | a test that is true if `@subject` has the type `@type`, such as `x instanceof T` |
//! | `@operands` | in place of those two, a list that begins with them |
//! | `@assigned` | the target of an assignment, after which an earlier `@test` of it is void |
//! | `@key` | a name that sets a field, in a node that has no [`Shape::Pair`] |
//! | `@return` | a value that the enclosing function returns |
//! | `@directive` | an import or another node for [`Syntax::read_directive`] |
//! | `@ignore` | a node whose names refer to nothing |

use std::ops::Range;

use crate::ExprId;
use crate::components::Framework;
use crate::extract::Extractor;
use crate::query::Query;
use crate::relocation::{Importer, StaleImport};
use crate::tree::{Node, Vocabulary};

/// A `Syntax` holds all that the extractor needs to know to read one language.
pub struct Syntax {
    pub grammar: fn() -> tree_sitter::Language,
    /// The texts of the `.scm` files that together make up the query.
    pub query_parts: &'static [&'static str],
    /// Each entry lists kinds of node, separated by spaces, and gives the shape that they have.
    pub shapes: &'static [(&'static str, Shape)],
    /// The words for the object of a method, such as `this`.
    pub this_keywords: &'static [&'static str],
    /// The words for the enclosing type, such as `Self`.
    pub own_type_keywords: &'static [&'static str],
    /// The words for what the enclosing type inherits, such as `super`.
    pub super_keywords: &'static [&'static str],
    /// The kinds of node around a definition that belong to its range, such as an `export`.
    pub definition_wrappers: &'static [&'static str],
    /// Decides [`crate::Symbol::lacks_export`] for the node of a definition.
    pub lacks_export: fn(Node<'_>) -> bool,
    /// Whether a local is visible in all of its scope, so that binding its name again assigns to
    /// the same variable, as in Python. If not, each binding hides the last, as Rust's `let` does.
    pub hoists_locals: bool,
    /// Whether a capitalised name in a pattern is a constant to compare with, and not a new local.
    pub has_constant_patterns: bool,
    /// The enum variants that hold one value of any type, such as `Some`.
    pub container_variants: &'static [&'static str],
    /// The signs that may stand before a name and are no part of it, such as PHP's `$`. A field has
    /// that where it is declared, but not where it is used.
    pub sigils: &'static [char],
    /// The framework of a component, whose facts are those of its translation to TypeScript.
    pub framework: Option<Framework>,
    /// Rewrites the code that the grammar cannot parse. Returns `None` to parse the source as is.
    pub preprocess: fn(&str) -> Option<PreprocessedSource>,
    /// Whether a callback's parameters take their types from the parameter or variable that the
    /// callback is given to, as in TypeScript.
    pub infers_callback_types: bool,
    /// Reads a node that the query captured as `@directive`. A directive is anything that needs
    /// the language's own code to read it, which mostly means an import.
    pub read_directive: for<'a> fn(&mut Extractor<'a>, Node<'a>),
    /// Builds the expressions that no shape describes. It is tried first for every node, and
    /// returns `None` to leave the node to the general rules.
    pub lower_special_case: for<'a> fn(&mut Extractor<'a>, Node<'a>) -> Option<ExprId>,
    /// Finds the imports of a file that a move has made wrong, if the language can mend those.
    pub find_stale_imports: Option<fn(&Importer<'_>) -> Vec<StaleImport>>,
}

/// This is a file's text, rewritten so that the grammar can parse it.
pub struct PreprocessedSource {
    /// The new text. It is as long as the source, so each node's offsets apply to the source too.
    pub text: Vec<u8>,
    pub erased_macros: Vec<ErasedMacro>,
}

/// An erased macro is a use of a macro whose name was blanked out before parsing. The tree has no
/// node for the name, so the reference to the macro is made from this record.
pub struct ErasedMacro {
    /// The bytes of the macro's name.
    pub name: Range<usize>,
    /// The bytes of the code that was passed to the macro, which may be none.
    pub arguments: Range<usize>,
}

/// A shape says what a kind of node means, in terms that all languages share.
///
/// Python's grammar parses `user.name` as an `attribute` and Rust's as a `field_expression`. Both
/// have the shape `Member`, which also says which child is the object and which is the name. The
/// extractor can therefore read both with the same code.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Any kind of node that the language's table does not list.
    Other,
    /// An identifier.
    Name,
    /// A name that is both a key and a value, such as `x` in `Point { x }`.
    Shorthand,
    /// An object and the name of its member: `user.name`.
    Member(ChildSelector, ChildSelector),
    /// An object and the name of a method that is called on it, in one node: `user.save()`. The
    /// object may be missing.
    MemberCall(ChildSelector, ChildSelector),
    /// A call of the selected child: `load()`.
    Call(ChildSelector),
    /// A construction of the selected type: `new User()`.
    New(ChildSelector),
    /// A value that is said to have the selected type: `value as User`.
    Cast(ChildSelector),
    /// A node that means the same as the selected child, as parentheses do.
    Wrapper(ChildSelector),
    /// Indexing or unwrapping of the selected container: `users[0]`.
    Content(ChildSelector),
    /// Awaiting of the selected child: `await request`.
    Awaited(ChildSelector),
    /// A type, followed by a list of its arguments: `List<User>`.
    Generic,
    /// A value of a built-in type, such as a string or a number.
    Literal,
    /// A built-in type, such as `int`.
    BuiltinType,
    /// A node that gives no value with members, such as `null`.
    Nothing,
    /// A tuple, as a value or as a pattern: `(a, b)`.
    Tuple,
    /// The type of a tuple: `(User, bool)`.
    TupleType,
    /// A list of values: `[a, b]`.
    List,
    /// The type of a list whose elements have the selected type: `User[]`.
    ListType(ChildSelector),
    /// The type of a map whose values have the selected type: `map[string]User`.
    MapType(ChildSelector),
    /// Any one of the selected children, as in `test ? a : b`. An empty list selects all children.
    Either(&'static [ChildSelector]),
    /// The type of a function that returns the selected type: `() => User`.
    FunctionType(ChildSelector),
    /// An anonymous function.
    Lambda,
    /// A pattern that takes a value apart by its fields: `Point { x, y }`.
    Record,
    /// A key, and its value or pattern: `x: 1`.
    Pair(ChildSelector, ChildSelector),
    /// Code that the grammar leaves as a flat list of tokens, such as a Rust macro's arguments.
    Tokens,
}

/// A child selector picks one child of a node.
#[derive(Clone, Copy, PartialEq)]
pub enum ChildSelector {
    /// The child in the grammar's field of this name.
    Field(&'static str),
    /// The first child that is not punctuation, a keyword or a comment.
    First,
    /// The last child that is not punctuation, a keyword or a comment.
    Last,
}

/// This is the form of a [`Syntax`] that is used on trees. It is built once for each language.
pub struct CompiledSyntax {
    pub vocabulary: Vocabulary,
    pub query: Query,
    /// The shape of each kind of node, indexed by the kind's id.
    shapes: Vec<Shape>,
}

impl Syntax {
    /// Returns the settings that suit most languages. Each language adds its query and its shapes.
    pub const fn new(grammar: fn() -> tree_sitter::Language) -> Self {
        Self {
            grammar,
            query_parts: &[],
            shapes: &[],
            this_keywords: &["this"],
            own_type_keywords: &[],
            super_keywords: &["super"],
            definition_wrappers: &[],
            lacks_export: |_| false,
            hoists_locals: false,
            has_constant_patterns: false,
            container_variants: &[],
            sigils: &[],
            framework: None,
            preprocess: |_| None,
            infers_callback_types: false,
            read_directive: |_, _| {},
            lower_special_case: |_, _| None,
            find_stale_imports: None,
        }
    }

    pub fn compile(&self) -> CompiledSyntax {
        let grammar = (self.grammar)();
        let vocabulary = Vocabulary::new(&grammar);
        let query = Query::new(&grammar, &vocabulary, &self.query_parts.concat());
        let shapes = vocabulary
            .named_kinds()
            .map(|kind| kind.map_or(Shape::Other, |kind| self.shape_of_kind(kind)))
            .collect();
        CompiledSyntax { vocabulary, query, shapes }
    }

    fn shape_of_kind(&self, kind: &str) -> Shape {
        for (kinds, shape) in self.shapes {
            if kinds.split(' ').any(|listed| listed == kind) {
                return *shape;
            }
        }
        Shape::Other
    }
}

impl PreprocessedSource {
    /// Returns a copy of the source in which nothing has been rewritten yet.
    pub fn unchanged(source: &str) -> Self {
        Self { text: source.as_bytes().to_vec(), erased_macros: Vec::new() }
    }
}

impl CompiledSyntax {
    pub fn shape(&self, node: Node<'_>) -> Shape {
        self.shapes.get(usize::from(node.kind_id())).copied().unwrap_or(Shape::Other)
    }
}

impl ChildSelector {
    /// Returns the selected child of a node, if the node has it.
    pub fn of(self, node: Node<'_>) -> Option<Node<'_>> {
        match self {
            Self::Field(name) => node.field(name),
            Self::First => node.children().next(),
            Self::Last => node.children().last(),
        }
    }
}

/// Whether a name starts with a capital, apart from leading underscores.
pub fn is_capitalised(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Whether a text looks like the name of a class. Unlike the name of a constant, that has
/// lower-case letters after its capital.
pub fn looks_like_class_name(name: &str) -> bool {
    is_capitalised(name) && name.contains(char::is_lowercase) && !name.contains(['(', '['])
}
