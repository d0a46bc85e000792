//! What one file says, as far as that can be known without looking at any other. What a name means
//! across files is left as an [`Expr`], so that an edit changes only its own file's facts.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// For [`Facts::text`].
pub type TextId = u32;
/// An index into [`Facts::expressions`].
pub type ExprId = u32;
/// An index into [`Facts::symbols`].
pub type SymbolId = u32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// All names and signatures, one after the other, and where each ends.
    pub(crate) texts: String,
    pub(crate) text_ends: Vec<u32>,
    pub expressions: Vec<Expr>,
    /// In the order of the text, so each comes after its parent.
    pub symbols: Vec<Symbol>,
    pub imports: Vec<Import>,
    /// In the order of the text.
    pub references: Vec<Reference>,
    /// The package or namespace that the file declares.
    pub namespace: Option<TextId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expr {
    Unknown,
    /// `None`, `null` and the like, which have no members.
    Nothing,
    /// The type of a literal, a tuple or an array.
    Builtin,
    /// The type of a map.
    BuiltinMap,
    /// A name that no local binds, and the module or type from which it is looked up.
    Name(TextId, Option<SymbolId>),
    /// A macro's name, which needs no import.
    Macro(TextId),
    Symbol(SymbolId),
    /// What a type inherits, as `super` means it.
    Inherited(ExprId),
    Member(ExprId, TextId),
    /// The field that a named argument or an initialiser sets, if what is called is a type.
    Key(ExprId, TextId),
    Call(ExprId),
    /// A function that returns this, and a tuple of its parameters if any has a type.
    Function(ExprId, Option<ExprId>),
    /// What a function expects at a position.
    Argument(ExprId, u8),
    /// The first, or if that is a function's type parameter, what a call's tuple of types gives it.
    Given(ExprId, ExprId),
    /// A value of a type.
    Instance(ExprId),
    /// A type with one more argument, which is given as a value of that argument.
    Generic(ExprId, ExprId),
    /// The type parameter at a position of a symbol, and a value of its bounds.
    Parameter {
        of: SymbolId,
        position: u8,
        bound: ExprId,
    },
    /// What indexing or unwrapping takes out of a container.
    Content(ExprId),
    /// What a loop takes out of it.
    Element(ExprId),
    /// A part of a tuple.
    Position(ExprId, u8),
    Awaited(ExprId),
    Either(ExprId, ExprId),
    /// The first, unless only the second is the project's.
    Otherwise(ExprId, ExprId),
    /// What a word means if it is a use at all, which the text does not tell.
    Guess(ExprId),
    /// A module as an import spells it, for [`crate::Language::locate`].
    Module(TextId),
    /// All files that declare this namespace.
    Namespace(TextId),
    OwnFile,
    ParentModule(ExprId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Function,
    Method,
    Class,
    Struct,
    Enum,
    Interface,
    Trait,
    Type,
    Module,
    Macro,
    Constant,
    Variable,
    Field,
    Variant,
    /// A block that adds members to a type, such as Rust's `impl`.
    Extension,
}

/// Both count from 1, the column in characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Symbol {
    pub name: TextId,
    pub name_at: Position,
    pub kind: Kind,
    pub signature: TextId,
    /// With its decorators and its doc comment, as are the lines.
    pub bytes: Range<u32>,
    pub start_line: u32,
    pub end_line: u32,
    pub parent: Option<SymbolId>,
    /// The type that it belongs to, where it is not written inside that.
    pub owner: Option<ExprId>,
    /// What its name gives as a value; for an alias, the type that it stands for.
    pub value: Option<ExprId>,
    pub bases: Vec<ExprId>,
    pub condition: Option<Condition>,
    /// Whether the body is elsewhere, as for a prototype or an overload's signature.
    pub is_declaration: bool,
    /// Whether it lies in a function. It then only serves to resolve references.
    pub is_local: bool,
}

/// Code under a condition is left out of the usual build if this is [`Expr::Nothing`], or a macro
/// whose value is that.
pub type Condition = ExprId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    /// `None` brings in every name of the target.
    pub name: Option<TextId>,
    pub target: ExprId,
    pub line: u32,
    /// The module in whose body it stands.
    pub within: Option<SymbolId>,
    pub condition: Option<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Usage {
    Call,
    Import,
    Reference,
}

/// In `Point { x }`, one name is both a field and a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shorthand {
    Key,
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// As it is spelt here, which for an alias is not the symbol's own name.
    pub name: TextId,
    pub at: Position,
    pub usage: Usage,
    pub shorthand: Option<Shorthand>,
    pub target: ExprId,
    /// The innermost symbol around it that is shown.
    pub within: Option<SymbolId>,
}

impl Facts {
    pub fn text(&self, id: TextId) -> &str {
        let start = id.checked_sub(1).map_or(0, |before| self.text_ends[before as usize]);
        &self.texts[start as usize..self.text_ends[id as usize] as usize]
    }

    pub fn expression(&self, id: ExprId) -> Expr {
        self.expressions[id as usize]
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id as usize]
    }

    pub fn name_of(&self, id: SymbolId) -> &str {
        self.text(self.symbol(id).name)
    }

    /// The symbols that users see.
    pub fn shown(&self) -> impl Iterator<Item = SymbolId> {
        (0..self.symbols.len() as SymbolId).filter(|id| self.symbol(*id).is_shown())
    }

    /// The symbol and those around it, innermost first.
    pub fn enclosing(&self, innermost: Option<SymbolId>) -> impl Iterator<Item = SymbolId> {
        std::iter::successors(innermost, |id| self.symbol(*id).parent)
    }

    /// The name after those of the enclosing types.
    pub fn qualified_name(&self, id: SymbolId) -> String {
        self.names_down_to(id, |outer| outer.kind != Kind::Module)
    }

    /// The name after those of the enclosing modules and types.
    pub fn full_name(&self, id: SymbolId) -> String {
        self.names_down_to(id, |_| true)
    }

    /// The name with which a path or a type ends.
    pub fn last_name(&self, expression: ExprId) -> Option<&str> {
        self.last_name_id(expression).map(|name| self.text(name))
    }

    pub fn last_name_id(&self, expression: ExprId) -> Option<TextId> {
        match self.expression(expression) {
            Expr::Name(name, _) | Expr::Member(_, name) => Some(name),
            Expr::Generic(first, _) | Expr::Otherwise(first, _) | Expr::Either(first, _) => {
                self.last_name_id(first)
            }
            Expr::Symbol(id) => Some(self.symbol(id).name),
            _ => None,
        }
    }

    fn names_down_to(&self, innermost: SymbolId, is_named: impl Fn(&Symbol) -> bool) -> String {
        let mut names = Vec::new();
        for id in self.enclosing(Some(innermost)) {
            let symbol = self.symbol(id);
            if id == innermost || is_named(symbol) {
                names.push(self.text(symbol.name));
            }
            if symbol.kind != Kind::Extension {
                names.extend(symbol.owner.and_then(|owner| self.last_name(owner)));
            }
        }
        names.reverse();
        names.join(".")
    }
}

impl Symbol {
    pub fn is_shown(&self) -> bool {
        !self.is_local && self.kind != Kind::Extension
    }
}

impl Kind {
    pub fn is_type(self) -> bool {
        use Kind::*;
        matches!(self, Class | Struct | Enum | Interface | Trait | Type)
    }

    pub fn is_callable(self) -> bool {
        matches!(self, Self::Function | Self::Method | Self::Macro)
    }

    pub fn is_data(self) -> bool {
        matches!(self, Self::Variable | Self::Constant | Self::Field)
    }

    /// Whether the functions in its body are methods.
    pub fn has_members(self) -> bool {
        self.is_type() || self == Self::Extension
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}
