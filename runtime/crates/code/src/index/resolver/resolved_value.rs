//! The values that the resolver computes with, and the operations on lists of them.

use std::rc::Rc;

use workgate_grammars::ExprId;

use super::ExternalItem;
use crate::index::{DefinitionSite, FileId};

/// A list with more alternatives than this says nothing useful, and is treated as unknown.
const MAX_ALTERNATIVES: usize = 256;
/// A value that has more values than this inside it is treated as unknown. Aliases and generics can
/// double a type with each line of code, and comparing or copying it would then never end.
const MAX_INNER_VALUES: usize = 400;

/// The alternatives of an expression are the values of which it may be any one. A variable of the
/// type `Cat | Dog` has two. The list is empty for a value that has no members, such as `null`.
pub(crate) type Alternatives<'c> = Vec<ResolvedValue<'c>>;

/// The type arguments of a generic type hold one list of alternatives for each type parameter.
///
/// Each argument is given as a value of its type, so `Vec<User>` has an `Object` of `User`.
pub(super) type TypeArguments<'c> = Vec<Rc<[ResolvedValue<'c>]>>;

/// A resolved value is one thing that an expression can stand for: a module, a definition, or a
/// value of some type. The lifetime is that of the codebase, from which names are borrowed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ResolvedValue<'c> {
    /// Something that could not be worked out, and so may be anything.
    Unknown,
    /// A marker which says that the other alternatives in its list are only candidates, because
    /// the source does not tell whether or which of them is meant.
    Uncertain,
    /// The module that a file is.
    File(FileId),
    /// All files that declare this namespace, as in Java and PHP.
    Namespace(&'c str),
    /// A definition itself, such as the class `User` or the variable `admin`. The type arguments
    /// are a type's own, and for a member they are those of its parent.
    Symbol(DefinitionSite, TypeArguments<'c>),
    /// A value of one of the project's types, such as the result of `User()`.
    Object(DefinitionSite, TypeArguments<'c>),
    /// What a type inherits, which is the meaning of `super` inside that type.
    Inherited(DefinitionSite),
    /// A function as a value, of which only the signature is known.
    Function { result: Rc<[ResolvedValue<'c>]>, parameters: Option<Parameters<'c>> },
    /// A type parameter such as `T` in `fn show<T: Display>()`, or a value of that type.
    TypeParameter {
        /// The symbol that declares the parameter. For a signature without a name, the id is not
        /// that of any symbol.
        declared_by: DefinitionSite,
        /// The parameter's index among the type parameters of that symbol.
        position: u8,
        /// A value of each of the parameter's bounds.
        bounds: Rc<[ResolvedValue<'c>]>,
    },
    /// A module, type or function from outside the project, such as `Vec<User>`.
    External(ExternalItem<'c>),
    /// A value of an external type, such as `users` if that is a `Vec<User>`.
    ExternalObject(ExternalItem<'c>),
    /// A member of such a value, such as `users.first`. The item has the member's name, with the
    /// name of the type as its owner, and that type's arguments.
    ExternalMember(ExternalItem<'c>),
}

/// The parameters of a function are seldom needed, so they are not evaluated in advance.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameters<'c> {
    pub file: FileId,
    /// The expression for the tuple of parameters.
    pub tuple: ExprId,
    /// What is to be passed to [`substitute`] once the tuple is evaluated, in this order.
    pub substitutions: Vec<(DefinitionSite, TypeArguments<'c>)>,
}

impl<'c> ResolvedValue<'c> {
    /// Returns the value for a definition, without type arguments.
    pub(crate) fn symbol(site: DefinitionSite) -> Self {
        Self::Symbol(site, Vec::new())
    }

    /// Returns the value for something outside the project, of which only the name is known.
    pub(crate) fn external(name: &'c str) -> Self {
        Self::External(ExternalItem::named(name))
    }

    /// Returns the definition that the value names. An object names none.
    pub(crate) fn site(&self) -> Option<DefinitionSite> {
        match self {
            Self::Symbol(site, _) => Some(*site),
            _ => None,
        }
    }

    /// Whether this is one of the project's files or symbols, or an object of one of its types.
    pub(crate) fn is_in_project(&self) -> bool {
        matches!(self, Self::File(_) | Self::Symbol(..) | Self::Object(..))
    }

    /// Returns the result of an operation that has no rule for this value. That is `Unknown`,
    /// except that the marker `Uncertain` is passed on, to mark the results of its neighbours.
    pub(crate) fn unknown_result(&self) -> Alternatives<'c> {
        match self {
            Self::Uncertain => vec![Self::Uncertain],
            _ => vec![Self::Unknown],
        }
    }

    /// Appends a type argument to a symbol or an external type. Any other value stays as it is.
    pub(crate) fn with_type_argument(mut self, argument: Alternatives<'c>) -> Self {
        match &mut self {
            Self::Symbol(_, arguments) => arguments.push(argument.into()),
            Self::External(item) => item.arguments.push(argument.into()),
            _ => {}
        }
        self
    }

    /// Takes the number of values inside this one off a budget. Returns `None` if that runs out.
    fn spend_on_inner_values(&self, budget: &mut usize) -> Option<()> {
        let mut spend_on = |lists: &[Rc<[Self]>]| {
            lists.iter().flat_map(|list| list.iter()).try_for_each(|inner| {
                *budget = budget.checked_sub(1)?;
                inner.spend_on_inner_values(budget)
            })
        };

        match self {
            Self::Symbol(_, arguments) | Self::Object(_, arguments) => spend_on(arguments),
            Self::External(item) | Self::ExternalObject(item) | Self::ExternalMember(item) => {
                spend_on(&item.arguments)
            }
            Self::TypeParameter { bounds, .. } => spend_on(std::slice::from_ref(bounds)),
            Self::Function { result, parameters } => {
                spend_on(std::slice::from_ref(result))?;
                let mut substitutions = parameters.iter().flat_map(|all| &all.substitutions);
                substitutions.try_for_each(|(_, given)| spend_on(given))
            }
            _ => Some(()),
        }
    }
}

/// Replaces the values that have grown too large by `Unknown`.
pub(super) fn limit_size(mut values: Alternatives<'_>) -> Alternatives<'_> {
    for value in &mut values {
        let mut budget = MAX_INNER_VALUES;
        if value.spend_on_inner_values(&mut budget).is_none() {
            *value = ResolvedValue::Unknown;
        }
    }
    values
}

/// Maps each item to its alternatives, and returns all of those without duplicates.
pub(crate) fn union_of<'c, T>(
    items: impl IntoIterator<Item = T>,
    alternatives_of: impl FnMut(T) -> Alternatives<'c>,
) -> Alternatives<'c> {
    let mut distinct = Vec::new();
    for value in items.into_iter().flat_map(alternatives_of) {
        if distinct.len() == MAX_ALTERNATIVES {
            return vec![ResolvedValue::Unknown];
        }
        if !distinct.contains(&value) {
            distinct.push(value);
        }
    }
    distinct
}

/// Keeps only the preferred items. If there are none, it keeps all items.
pub(crate) fn retain_preferred<T>(items: &mut Vec<T>, is_preferred: impl FnMut(&T) -> bool) {
    let verdicts: Vec<bool> = items.iter().map(is_preferred).collect();
    if verdicts.contains(&true) {
        let mut verdicts = verdicts.into_iter();
        items.retain(|_| verdicts.next() == Some(true));
    }
}

/// Replaces the type parameters of the symbol `generic` with the `given` arguments, wherever they
/// occur in the values. For `Stack<T>` with the argument `User`, `Option<T>` becomes
/// `Option<User>`.
pub(crate) fn substitute<'c>(
    values: &[ResolvedValue<'c>],
    generic: DefinitionSite,
    given: &TypeArguments<'c>,
) -> Alternatives<'c> {
    if given.is_empty() {
        return values.to_vec();
    }
    union_of(values, |value| limit_size(substitute_in_value(value, generic, given)))
}

/// Applies [`substitute`] to each of a type's arguments.
pub(crate) fn substitute_in_arguments<'c>(
    arguments: &TypeArguments<'c>,
    generic: DefinitionSite,
    given: &TypeArguments<'c>,
) -> TypeArguments<'c> {
    arguments.iter().map(|argument| substitute(argument, generic, given).into()).collect()
}

fn substitute_in_value<'c>(
    value: &ResolvedValue<'c>,
    generic: DefinitionSite,
    given: &TypeArguments<'c>,
) -> Alternatives<'c> {
    let substitute_in_item = |item: &ExternalItem<'c>| ExternalItem {
        name: item.name,
        owner: item.owner,
        arguments: substitute_in_arguments(&item.arguments, generic, given),
    };

    let substituted = match value {
        &ResolvedValue::TypeParameter { declared_by, position, ref bounds } => {
            // The parameter's bounds say more than an unknown argument does.
            if declared_by == generic
                && let Some(argument) = given.get(usize::from(position))
                && !matches!(&argument[..], [ResolvedValue::Unknown])
            {
                return argument.to_vec();
            }
            let bounds = substitute(bounds, generic, given).into();
            ResolvedValue::TypeParameter { declared_by, position, bounds }
        }
        ResolvedValue::Symbol(site, arguments) => {
            ResolvedValue::Symbol(*site, substitute_in_arguments(arguments, generic, given))
        }
        ResolvedValue::Object(site, arguments) => {
            ResolvedValue::Object(*site, substitute_in_arguments(arguments, generic, given))
        }
        ResolvedValue::Function { result, parameters } => {
            let mut parameters = parameters.clone();
            if let Some(Parameters { substitutions, .. }) = &mut parameters {
                substitutions.push((generic, given.clone()));
            }
            ResolvedValue::Function {
                result: substitute(result, generic, given).into(),
                parameters,
            }
        }
        ResolvedValue::External(item) => ResolvedValue::External(substitute_in_item(item)),
        ResolvedValue::ExternalObject(item) => {
            ResolvedValue::ExternalObject(substitute_in_item(item))
        }
        _ => value.clone(),
    };
    vec![substituted]
}
