//! Leads from definitions to values: what a variable holds, what an instance of a type is, and what
//! comes out of a container or a future.

use workgate_grammars::{ExprId, StandardLibrary, SymbolKind};

use super::resolved_value::{TypeArguments, retain_preferred, substitute, union_of};
use super::{Alternatives, ExternalItem, ResolvedValue, Resolver};
use crate::index::{DefinitionSite, FileId};

/// A chain of variables or aliases, each defined as the next, is followed for this many steps.
const MAX_ALIAS_STEPS: usize = 8;

impl<'c> Resolver<'c> {
    /// Replaces each variable, field and function by the value that it holds. After
    /// `a = User(); b = a`, the symbol `b` becomes an object of the type `User`.
    pub(super) fn held_values(&mut self, mut values: Alternatives<'c>) -> Alternatives<'c> {
        for _ in 0..MAX_ALIAS_STEPS {
            // A type and a value may share a name, and here the value is meant.
            retain_preferred(&mut values, |value| {
                !matches!(self.kind_of(value), Some(SymbolKind::Interface | SymbolKind::Type))
            });
            values = self.prefer_fields(values);

            let mut needs_another_step = false;
            values = union_of(values, |value| match value {
                ResolvedValue::Symbol(site, arguments) if self.holds_a_value(site) => {
                    let held = self.declared_value(site, &arguments);
                    needs_another_step |= held.iter().any(|inner| inner.site().is_some());
                    held
                }
                other => vec![other],
            });
            if !needs_another_step {
                return values;
            }
        }
        vec![ResolvedValue::Unknown]
    }

    /// Returns a value of each of the types, looking through aliases and pointers.
    pub(super) fn instance_of(
        &mut self,
        library: &StandardLibrary,
        types: Alternatives<'c>,
    ) -> Alternatives<'c> {
        self.instance_through_aliases(library, types, MAX_ALIAS_STEPS)
    }

    /// Removes the methods if there is a field of the same name, in a language that tells the two
    /// apart. This is for a use that is not a call.
    pub(super) fn prefer_fields(&self, mut values: Alternatives<'c>) -> Alternatives<'c> {
        if values.iter().any(|value| self.is_uncallable_field(value)) {
            values.retain(|value| self.kind_of(value) != Some(SymbolKind::Method));
        }
        values
    }

    /// Whether a value is a field in a language where `object.name()` never means a field.
    pub(super) fn is_uncallable_field(&self, value: &ResolvedValue<'c>) -> bool {
        value.site().is_some_and(|site| {
            self.code.symbol(site).kind == SymbolKind::Field
                && self.code.language(site.file).lookup.keeps_fields_apart
        })
    }

    /// Evaluates a container, and returns what comes out of it. For an external container, such as
    /// a list, that is what `take` gives. One of the project's declares it as its `member_type`.
    pub(super) fn take_from_container(
        &mut self,
        file: FileId,
        container: ExprId,
        member_type: Option<&'static str>,
        take: impl Fn(&ExternalItem<'c>) -> Alternatives<'c>,
    ) -> Alternatives<'c> {
        let library = &self.code.language(file).library;
        let containers = self.evaluate(file, container);
        union_of(self.held_values(containers), |value| match (value, member_type) {
            (ResolvedValue::ExternalObject(container), _) => take(&container),
            (ResolvedValue::Object(site, arguments), Some(name)) => {
                let declared = self.declared_member(site, &arguments, name);
                let content = self.instance_of(library, declared);
                if content.is_empty() { vec![ResolvedValue::Unknown] } else { content }
            }
            (other, _) => other.unknown_result(),
        })
    }

    /// Returns the part of a tuple at a position, as `pair.0` does.
    pub(super) fn tuple_part(
        &mut self,
        tuples: Alternatives<'c>,
        position: u8,
    ) -> Alternatives<'c> {
        // One of the project's types, such as `struct Id(u32)`, may be declared as a tuple.
        let tuples = union_of(self.held_values(tuples), |value| match value {
            ResolvedValue::Symbol(site, arguments) | ResolvedValue::Object(site, arguments) => {
                self.declared_value(site, &arguments)
            }
            other => vec![other],
        });

        union_of(tuples, |value| match value {
            ResolvedValue::ExternalObject(tuple) if tuple.is_tuple() => {
                let part = tuple.arguments.get(usize::from(position));
                part.map_or(vec![ResolvedValue::Unknown], |part| part.to_vec())
            }
            other => other.unknown_result(),
        })
    }

    /// Returns the result of awaiting a value, such as the `User` of a `Promise<User>`.
    ///
    /// A value that is no future stays as it is, because an `async` function may be declared to
    /// return what awaiting it gives.
    pub(super) fn await_result(
        &mut self,
        from: FileId,
        futures: Alternatives<'c>,
    ) -> Alternatives<'c> {
        let library = &self.code.language(from).library;
        union_of(self.held_values(futures), |value| match &value {
            ResolvedValue::ExternalObject(future)
                if library.future_types.contains(&future.name) =>
            {
                let output = future.arguments.last();
                output.map_or(vec![ResolvedValue::Unknown], |output| output.to_vec())
            }
            // This is a type of the project with `impl Future for … { type Output = User; }`.
            ResolvedValue::Object(site, arguments) if self.implements_future(*site, library) => {
                let output = self.declared_member(*site, arguments, "Output");
                self.instance_of(library, output)
            }
            _ => vec![value],
        })
    }

    /// Returns what a symbol is defined as, with the type arguments filled in. That is the content
    /// of a variable, the signature of a function, or the type for which an alias stands.
    pub(super) fn declared_value(
        &mut self,
        site: DefinitionSite,
        arguments: &TypeArguments<'c>,
    ) -> Alternatives<'c> {
        if !self.value_cache.contains_key(&site) {
            // A definition that refers to itself finds this empty list. So a function that calls
            // itself returns what its other branches do.
            self.value_cache.insert(site, Vec::new());

            let expression = self.code.symbol(site).value;
            let mut value = match expression {
                Some(expression) => {
                    self.without_open_steps(|this| this.evaluate(site.file, expression))
                }
                None => Vec::new(),
            };
            if value.is_empty() {
                value.push(ResolvedValue::Unknown);
            }
            self.value_cache.insert(site, value);
        }

        substitute(&self.value_cache[&site], self.owner_of_type_parameters(site), arguments)
    }

    /// Returns the symbol whose type parameters are filled in by the arguments that come with a
    /// symbol. A type has its own. A member has its parent's, even if it is an associated type.
    fn owner_of_type_parameters(&self, site: DefinitionSite) -> DefinitionSite {
        let Some(parent) = self.code.parent(site) else { return site };
        let kind = self.code.symbol(site).kind;
        let is_associated_type =
            kind == SymbolKind::Type && self.code.symbol(parent).kind.has_members();
        if kind.is_type() && !is_associated_type { site } else { parent }
    }

    fn instance_through_aliases(
        &mut self,
        library: &StandardLibrary,
        types: Alternatives<'c>,
        steps_left: usize,
    ) -> Alternatives<'c> {
        let Some(steps_left) = steps_left.checked_sub(1) else {
            return vec![ResolvedValue::Unknown];
        };

        let types = self.narrow_to_types(types);
        union_of(types, |value| match value {
            ResolvedValue::Symbol(site, arguments) => {
                self.instance_of_symbol(library, site, arguments, steps_left)
            }
            // A type such as `Any` says nothing about its values.
            ResolvedValue::External(item) if library.opaque_types.contains(&item.name) => {
                vec![ResolvedValue::Unknown]
            }
            // A `Box<User>` is treated as the `User` in it.
            ResolvedValue::External(item) if library.pointer_types.contains(&item.name) => {
                item.content()
            }
            ResolvedValue::External(item) => vec![ResolvedValue::ExternalObject(item)],
            ResolvedValue::Function { .. }
            | ResolvedValue::TypeParameter { .. }
            | ResolvedValue::Object(..) => vec![value],
            other => other.unknown_result(),
        })
    }

    /// Of the things that share a name, keeps those that the name can mean as a type.
    fn narrow_to_types(&self, mut values: Alternatives<'c>) -> Alternatives<'c> {
        let is_type =
            |value: &ResolvedValue<'c>| self.kind_of(value).is_some_and(SymbolKind::is_type);
        if values.iter().any(is_type) {
            values.retain(|value| !value.is_in_project() || is_type(value));
        }

        // In `typedef struct list list`, the alias says nothing that the struct does not.
        let names: Vec<_> =
            values.iter().map(|value| value.site().map(|site| self.code.name(site))).collect();
        let all_have_one_name = names.windows(2).all(|pair| pair[0] == pair[1]);
        if all_have_one_name {
            retain_preferred(&mut values, |value| self.kind_of(value) != Some(SymbolKind::Type));
        }
        values
    }

    /// Returns a value of the type that a symbol defines, or for which it is an alias.
    fn instance_of_symbol(
        &mut self,
        library: &StandardLibrary,
        site: DefinitionSite,
        arguments: TypeArguments<'c>,
        steps_left: usize,
    ) -> Alternatives<'c> {
        // A variable can be an alias too, as in Python's `Users = list[User]`.
        let kind = self.code.symbol(site).kind;
        let is_alias = kind == SymbolKind::Type || kind.is_data();
        if !is_alias {
            return vec![ResolvedValue::Object(site, arguments)];
        }

        let aliased = self.declared_value(site, &arguments);
        let mut objects = self.instance_through_aliases(library, aliased, steps_left);

        // An alias may have members of its own, as in `type Point = { x: number }`.
        if self.has_own_members(site) {
            objects.retain(|object| *object != ResolvedValue::Unknown);
            objects.insert(0, ResolvedValue::Object(site, arguments));
        }
        objects
    }

    fn holds_a_value(&self, site: DefinitionSite) -> bool {
        let kind = self.code.symbol(site).kind;
        kind.is_data() || kind.is_callable()
    }

    fn has_own_members(&mut self, site: DefinitionSite) -> bool {
        // Symbols are in source order, so a symbol's first child comes right after it.
        let next = self.code.facts(site.file).symbols.get(site.id as usize + 1);
        let has_children = next.is_some_and(|next| next.parent == Some(site.id));
        has_children || !self.attached_to(site).is_empty()
    }

    fn implements_future(&mut self, site: DefinitionSite, library: &StandardLibrary) -> bool {
        let hierarchy = self.hierarchy(site);
        hierarchy.external_bases.iter().any(|base| library.future_types.contains(base))
    }
}
