//! Models the types from outside the project, above all the containers of a standard library.
//!
//! Their source is not indexed, but the project's values pass through them, as in
//! `users.first().unwrap().save()`. The rules here go by names and type arguments alone.

use std::rc::Rc;

use workgate_grammars::StandardLibrary;

use super::resolved_value::{TypeArguments, union_of};
use super::{Alternatives, ResolvedValue};

/// A type is taken for a map if its name, in lower case, has one of these endings.
const MAP_NAME_ENDINGS: [&str; 5] = ["map", "dict", "mapping", "record", "entry"];

/// An external item is a module, a type or a member that the project does not define.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ExternalItem<'c> {
    /// The item's name. It is empty for the type of a literal, and for a container that is known
    /// only as the result of a method.
    pub name: &'c str,
    /// The name of the module or type of which the item is a member, or of the method that
    /// returned it. It is empty if there is none.
    pub owner: &'c str,
    pub arguments: TypeArguments<'c>,
}

impl<'c> ExternalItem<'c> {
    pub(crate) fn named(name: &'c str) -> Self {
        Self { name, owner: "", arguments: Vec::new() }
    }

    /// Returns what indexing or unwrapping gives: the `V` of a `Map<K, V>`, any part of a tuple,
    /// and the first type argument of anything else.
    pub(crate) fn content(&self) -> Alternatives<'c> {
        match &self.arguments[..] {
            [] => vec![ResolvedValue::Unknown],
            [.., value] if self.is_map() => value.to_vec(),
            parts if self.is_tuple() => union_of(parts, |part| part.to_vec()),
            [first, ..] => first.to_vec(),
        }
    }

    /// Returns what a loop over this container gives. For a map that may be keys, values or pairs,
    /// depending on the language, and only pairs are followed.
    pub(crate) fn loop_element(&self, library: &StandardLibrary) -> Alternatives<'c> {
        if !self.is_map() {
            self.content()
        } else if library.loops_over_pairs {
            self.key_value_pair()
        } else {
            vec![ResolvedValue::Unknown]
        }
    }

    /// Returns the result of calling a method on a value of this type.
    pub(crate) fn method_result(
        self,
        method: &'c str,
        library: &StandardLibrary,
    ) -> Alternatives<'c> {
        let is_listed_in = |methods: &[&str]| methods.contains(&method);
        let container_of = |content: Alternatives<'c>| {
            let container = Self { name: "", owner: method, arguments: vec![content.into()] };
            vec![ResolvedValue::ExternalObject(container)]
        };

        // A method may be listed both as returning its own type and as a method of containers. The
        // second meaning wins only on an `Option` or the like, which a type without a name may be.
        let returns_own_type = is_listed_in(library.same_type_methods);
        let may_be_optional = self.name.is_empty() || library.optional_types.contains(&self.name);

        if returns_own_type && !may_be_optional {
            vec![ResolvedValue::ExternalObject(self)]
        } else if is_listed_in(library.same_content_methods) {
            container_of(self.content())
        } else if is_listed_in(library.iterator_methods) {
            container_of(self.loop_element(library))
        } else if is_listed_in(library.pair_methods) {
            container_of(self.key_value_pair())
        } else if is_listed_in(library.unwrap_methods) {
            self.content()
        } else if is_listed_in(library.error_methods) && self.arguments.len() == 2 {
            self.arguments[1].to_vec()
        } else if returns_own_type {
            vec![ResolvedValue::ExternalObject(self)]
        } else {
            vec![ResolvedValue::Unknown]
        }
    }

    /// Whether only the name of the method that returned this says that it is a container. That can
    /// be wrong: `HashMap::remove` gives an `Option`, but `Vec::remove` gives the content itself.
    pub(crate) fn is_presumed_container(&self) -> bool {
        self.name.is_empty() && !self.owner.is_empty()
    }

    /// Whether this is a tuple. The type of a list literal counts as a tuple with one part.
    pub(crate) fn is_tuple(&self) -> bool {
        matches!(self.name, "" | "tuple" | "Tuple")
    }

    /// Returns a tuple of a map's key and value, or of a list's index and element.
    fn key_value_pair(&self) -> Alternatives<'c> {
        let key = match &self.arguments[..] {
            [key, _] if self.is_map() => Rc::clone(key),
            _ => [ResolvedValue::Unknown].into(),
        };
        let arguments = vec![key, self.content().into()];
        vec![ResolvedValue::ExternalObject(Self { name: "", owner: "", arguments })]
    }

    fn is_map(&self) -> bool {
        let name = self.name.to_ascii_lowercase();
        MAP_NAME_ENDINGS.iter().any(|ending| name.ends_with(ending))
    }
}
