//! The symbols, imports and references of one file, which are the output of this crate.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Expr, Shorthand};

/// A `TextId` identifies a string of one file's facts. [`Facts::text`] returns the string.
pub type TextId = u32;
/// An `ExprId` is an index into [`Facts::expressions`].
pub type ExprId = u32;
/// A `SymbolId` is an index into [`Facts::symbols`].
pub type SymbolId = u32;

/// An import with this name is one of every name of its target, into all files of its language.
pub const GLOBAL_IMPORT: &str = "*";

/// The facts of a file are all that can be known about its names without looking at another file.
///
/// What a name means across files is left as an [`Expr`] for the index to evaluate, so an edit
/// changes only the facts of the edited file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// All names and signatures, concatenated.
    pub(crate) texts: String,
    /// The offset in `texts` at which each string ends, indexed by [`TextId`].
    pub(crate) text_ends: Vec<u32>,
    /// The expressions that the other fields refer to. Each is stored once.
    pub expressions: Vec<Expr>,
    /// The symbols in source order, so each comes after its parent.
    pub symbols: Vec<Symbol>,
    pub imports: Vec<Import>,
    /// The references in source order.
    pub references: Vec<Reference>,
    /// The package or namespace that the file declares.
    pub namespace: Option<TextId>,
}

/// A symbol's kind says what sort of thing it defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SymbolKind {
    Function,
    Method,
    Class,
    Struct,
    Enum,
    Interface,
    Trait,
    /// A module of Ruby, which has methods as a class does.
    #[serde(rename(serialize = "module"))]
    Mixin,
    /// A type of none of the kinds above, which as a rule is an alias.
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

/// A position is a line and a column. Both count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// A symbol is one named definition or declaration in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Symbol {
    pub name: TextId,
    pub name_at: Position,
    pub kind: SymbolKind,
    /// The text before the body, on one line. It is empty for a local symbol.
    pub signature: TextId,
    /// The bytes of the definition, including its decorators and its doc comment. `start_line` and
    /// `end_line` cover the same text.
    pub bytes: Range<u32>,
    pub start_line: u32,
    pub end_line: u32,
    /// The symbol that contains this one.
    pub parent: Option<SymbolId>,
    /// The type that the symbol belongs to, if it is written outside that type: `User` in Go's
    /// `func (u User) Save()` and in Rust's `impl User`.
    pub owner: Option<ExprId>,
    /// What the symbol's name gives as a value. For an alias, this is the type that it stands for.
    pub value: Option<ExprId>,
    /// The types that the symbol extends or implements.
    pub bases: Vec<ExprId>,
    pub condition: Option<Condition>,
    /// Whether the body is elsewhere, as for a prototype or an overload's signature.
    pub is_declaration: bool,
    /// Whether the symbol lies in a function. Such a symbol only serves to resolve references.
    pub is_local: bool,
    /// Whether this is a top-level function or variable of JavaScript that has no `export`.
    pub lacks_export: bool,
}

/// A condition says whether the usual build includes some code, such as an item under `#[cfg(…)]`.
///
/// The code is left out if the condition is [`Expr::Nothing`], or is a macro whose value is
/// `Nothing`. Nested conditions are joined by [`Expr::Either`], and each can leave the code out.
pub type Condition = ExprId;

/// An import binds a name in a module to something that is defined elsewhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    /// The name that is bound. `None` brings in every name of the target, as `use a::*` does.
    pub name: Option<TextId>,
    pub target: ExprId,
    pub line: u32,
    /// The module in whose body the import stands, or `None` at the top level of the file.
    pub within: Option<SymbolId>,
    pub condition: Option<Condition>,
}

/// A usage says in what way a reference uses its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Usage {
    Call,
    Import,
    /// Any use other than a call or an import.
    Reference,
}

/// A reference is one use of a name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// The name as it is spelt here, which for an alias is not the target's own name.
    pub name: TextId,
    pub at: Position,
    pub usage: Usage,
    pub shorthand: Option<Shorthand>,
    pub target: ExprId,
    /// The innermost symbol around the reference that is shown to users.
    pub within: Option<SymbolId>,
}

impl Facts {
    pub fn text(&self, id: TextId) -> &str {
        let start = id.checked_sub(1).map_or(0, |previous| self.text_ends[previous as usize]);
        let end = self.text_ends[id as usize];
        &self.texts[start as usize..end as usize]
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

    /// Returns the symbols that users see. See [`Symbol::is_shown`].
    pub fn shown_symbols(&self) -> impl Iterator<Item = SymbolId> {
        (0..self.symbols.len() as SymbolId).filter(|id| self.symbol(*id).is_shown())
    }

    /// Returns a symbol and the symbols around it, innermost first.
    pub fn enclosing(&self, innermost: Option<SymbolId>) -> impl Iterator<Item = SymbolId> {
        std::iter::successors(innermost, |id| self.symbol(*id).parent)
    }

    /// Returns the module that an import takes something from, as it is spelt there.
    pub fn module_of(&self, import: &Import) -> Option<&str> {
        let mut target = import.target;
        loop {
            match self.expression(target) {
                Expr::Module(spelling) => return Some(self.text(spelling)),
                Expr::Member(inner, _) | Expr::Fallback(inner, _) => target = inner,
                _ => return None,
            }
        }
    }

    /// Returns a symbol's name after those of the enclosing types, such as `User.save`.
    pub fn qualified_name(&self, id: SymbolId) -> String {
        self.dotted_name(id, |outer| outer.kind != SymbolKind::Module)
    }

    /// Returns a symbol's name after those of the enclosing modules and types, such as
    /// `models.User.save`.
    pub fn full_name(&self, id: SymbolId) -> String {
        self.dotted_name(id, |_| true)
    }

    /// Returns the name with which a path or a type ends, such as `List` for `util.List<User>`.
    pub fn last_name(&self, expression: ExprId) -> Option<&str> {
        self.last_name_id(expression).map(|name| self.text(name))
    }

    /// Returns the id of the name that [`Self::last_name`] returns.
    pub fn last_name_id(&self, mut expression: ExprId) -> Option<TextId> {
        loop {
            expression = match self.expression(expression) {
                Expr::Name(name, _) | Expr::TypeName(name, _) | Expr::Member(_, name) => {
                    return Some(name);
                }
                Expr::Symbol(id) => return Some(self.symbol(id).name),
                Expr::Generic(first, _) | Expr::Fallback(first, _) | Expr::Either(first, _) => {
                    first
                }
                _ => return None,
            };
        }
    }

    /// Returns about how many bytes of memory the facts take.
    pub fn size_in_memory(&self) -> usize {
        self.texts.len()
            + size_of_val(&*self.text_ends)
            + size_of_val(&*self.expressions)
            + size_of_val(&*self.symbols)
            + size_of_val(&*self.imports)
            + size_of_val(&*self.references)
    }

    /// Stores a string under a new id, even if it is there already.
    pub(crate) fn add_text(&mut self, text: &str) -> TextId {
        self.texts.push_str(text);
        self.text_ends.push(self.texts.len() as u32);
        self.text_ends.len() as TextId - 1
    }

    /// Stores an expression under a new id, even if it is there already.
    pub(crate) fn add_expression(&mut self, expression: Expr) -> ExprId {
        self.expressions.push(expression);
        self.expressions.len() as ExprId - 1
    }

    /// Joins a symbol's name to those of the enclosing symbols that `includes` accepts.
    fn dotted_name(&self, innermost: SymbolId, includes: impl Fn(&Symbol) -> bool) -> String {
        let mut names = Vec::new();
        for id in self.enclosing(Some(innermost)) {
            let symbol = self.symbol(id);
            if id == innermost || includes(symbol) {
                names.push(self.text(symbol.name));
            }

            // An extension already has the name of its owner, and a member that is written in one
            // type goes by that.
            let is_in_type = symbol.parent.is_some_and(|outer| self.symbol(outer).kind.is_type());
            let mut owner = symbol.owner.filter(|_| {
                symbol.kind != SymbolKind::Extension && (symbol.kind.is_type() || !is_in_type)
            });

            // Ruby's `class A::B::C` has all of its path in its name.
            while let Some(path) = owner {
                names.extend(self.last_name(path));
                owner = match self.expression(path) {
                    Expr::Member(outer, _) if symbol.kind.is_type() => Some(outer),
                    _ => None,
                };
            }
        }

        names.reverse();
        names.join(".")
    }
}

impl Symbol {
    /// Whether users see the symbol. Local symbols and extensions only serve to resolve references.
    pub fn is_shown(&self) -> bool {
        !self.is_local && self.kind != SymbolKind::Extension
    }
}

impl SymbolKind {
    pub fn is_type(self) -> bool {
        matches!(
            self,
            Self::Class
                | Self::Struct
                | Self::Enum
                | Self::Interface
                | Self::Trait
                | Self::Mixin
                | Self::Type
        )
    }

    pub fn is_callable(self) -> bool {
        matches!(self, Self::Function | Self::Method | Self::Macro)
    }

    pub fn is_data(self) -> bool {
        matches!(self, Self::Variable | Self::Constant | Self::Field)
    }

    /// Whether the functions in the body of such a symbol are methods.
    pub fn has_members(self) -> bool {
        self.is_type() || self == Self::Extension
    }
}

impl std::fmt::Display for SymbolKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // A `Formatter` is a serde serializer, which writes the variant's name in snake case.
        self.serialize(formatter)
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
