//! The small expression language in which a file's facts say what a name or a value means.

use serde::{Deserialize, Serialize};

use crate::{ExprId, SymbolId, TextId};

/// An expression describes a value, a type or a module, in the same terms for every language.
///
/// It keeps only what helps to find a definition. For example, `load(path).save` becomes
/// `Member(Call(Name("load")), "save")`. Operands are ids into the same file's [`crate::Facts`].
///
/// A type and a value of that type are different expressions: the class `User` is `Name("User")`,
/// and a variable that is declared as a `User` is `Instance(Name("User"))`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expr {
    /// Something that could not be worked out, and so may be anything.
    Unknown,
    /// `None`, `null` and the like, which have no members.
    Nothing,
    /// The built-in type of a literal, a tuple or an array.
    Builtin,
    /// The built-in type of a map.
    BuiltinMap,
    /// A name that no local binds, and the module or type in which its lookup starts. Without one,
    /// the lookup starts at the top level of the file.
    Name(TextId, Option<SymbolId>),
    /// The same for a name that can only mean a type, so that no field or method hides it.
    TypeName(TextId, Option<SymbolId>),
    /// The name of a macro, which needs no import.
    Macro(TextId),
    /// A symbol of this file.
    Symbol(SymbolId),
    /// What a type inherits, which is the meaning of `super` inside that type.
    Inherited(ExprId),
    /// The named member of an object, a type or a module: `user.name`.
    Member(ExprId, TextId),
    /// The field that a named argument or an initialiser sets, provided that the callee is a type:
    /// `name` in `User(name="Ada")`.
    FieldKey(ExprId, TextId),
    /// The result of calling something.
    Call(ExprId),
    /// A function. The operands are its result and, if any parameter has a declared type, a tuple
    /// of its parameters.
    Function(ExprId, Option<ExprId>),
    /// The value that a function expects as its argument at a position.
    ExpectedArgument(ExprId, u8),
    /// A part of a function's signature, and a tuple of the types that a call spells out. If the
    /// part is a type parameter of the function, the tuple gives its type: in `parse<User>(text)`,
    /// a result of type `T` is a `User`. Any other part stands for itself.
    WithTypeArguments(ExprId, ExprId),
    /// A value of a type.
    Instance(ExprId),
    /// A generic type with one more argument, which is given as a value of the argument's type.
    /// `Map<K, V>` is `Generic(Generic(Map, Instance(K)), Instance(V))`.
    Generic(ExprId, ExprId),
    /// A type parameter, such as `T` in `fn show<T: Display>()`.
    TypeParameter {
        /// The symbol that declares the parameter, or `SymbolId::MAX` if the declaration has no
        /// symbol, as a signature without a name has none.
        of: SymbolId,
        /// The parameter's index among the type parameters of that declaration.
        position: u8,
        /// A value of the parameter's bounds.
        bound: ExprId,
    },
    /// What indexing or unwrapping takes out of a container: `users[0]`.
    Content(ExprId),
    /// What a loop takes out of a container: `user` in `for user in users`.
    Element(ExprId),
    /// The part of a tuple at a position: `pair.0`.
    TuplePart(ExprId, u8),
    /// The result of awaiting something.
    Awaited(ExprId),
    /// One of two alternatives, such as the branches of a conditional expression.
    Either(ExprId, ExprId),
    /// The first operand, unless only the second leads to something that the project defines.
    Fallback(ExprId, ExprId),
    /// What a word means if it is a reference at all, which the text does not tell. An example is
    /// `LIMIT` in `log!("{LIMIT}")`.
    Guess(ExprId),
    /// A module as an import spells it. [`crate::Language::locate`] finds its files.
    Module(TextId),
    /// All files that declare this namespace.
    Namespace(TextId),
    /// The module that this file is.
    OwnFile,
    /// The module that contains another module, which is the meaning of `super` in a Rust path.
    ParentModule(ExprId),
}
