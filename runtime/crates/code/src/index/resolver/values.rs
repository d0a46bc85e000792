//! From names to values: what a variable holds, a type makes, a call returns and a container gives.

use workgate_grammars::{Expr, ExprId, Kind, Library};

use super::thing::{Arguments, flat_map, prefer, substitute};
use super::{Foreign, Meaning, Resolver, Thing};
use crate::index::{FileId, Site};

/// How many variables or aliases in a row are looked through.
const MOST_ALIASES: usize = 8;

impl<'c> Resolver<'c> {
    /// With each variable, field and function replaced by what it holds.
    pub(super) fn values(&mut self, mut meaning: Meaning<'c>) -> Meaning<'c> {
        for _ in 0..MOST_ALIASES {
            // A type and a value may share a name.
            prefer(&mut meaning, |thing| {
                !matches!(self.kind_of(thing), Some(Kind::Interface | Kind::Type))
            });
            let mut is_final = true;
            meaning = flat_map(self.prefer_fields(meaning), |thing| match thing {
                Thing::Symbol(site, arguments) if self.holds_a_value(site) => {
                    let value = self.value_of(site, &arguments);
                    is_final &= value.iter().all(|inner| inner.site().is_none());
                    value
                }
                other => vec![other],
            });
            if is_final {
                return meaning;
            }
        }
        vec![Thing::Unknown]
    }

    /// A value of a type.
    pub(super) fn instance(&mut self, library: &Library, of_type: Meaning<'c>) -> Meaning<'c> {
        self.instance_within(library, of_type, MOST_ALIASES)
    }

    pub(super) fn call_expression(&mut self, file: FileId, callee: ExprId) -> Meaning<'c> {
        let called = self.evaluate(file, callee);
        let called = self.callable(called);
        // A method that returns its own object gives back the receiver, which may be of an heir.
        if let Expr::Member(receiver, _) = self.code.facts(file).expression(callee)
            && let [Thing::Symbol(method, _)] = called[..]
            && self.returns_its_object(method)
        {
            let receiver = self.evaluate(file, receiver);
            let receiver = self.values(receiver);
            return flat_map(receiver, |thing| match thing {
                Thing::Symbol(site, arguments) => vec![Thing::Object(site, arguments)],
                Thing::Inherited(site) => vec![Thing::Object(site, Vec::new())],
                other => vec![other],
            });
        }
        self.call(file, called, MOST_ALIASES)
    }

    /// Of things that share a name, those that a call can mean.
    pub(super) fn callable(&self, mut meaning: Meaning<'c>) -> Meaning<'c> {
        if meaning.iter().any(|thing| self.is_field_apart(thing)) {
            meaning.retain(|thing| !self.is_field_apart(thing));
            meaning.extend(meaning.is_empty().then_some(Thing::Unknown));
        }
        let is_inert = |thing: &Thing<'c>| {
            matches!(thing, Thing::File(_))
                || matches!(self.kind_of(thing), Some(Kind::Macro | Kind::Module | Kind::Interface))
        };
        if meaning.iter().any(|thing| thing.site().is_some() && !is_inert(thing)) {
            meaning.retain(|thing| !is_inert(thing));
        }
        meaning
    }

    pub(super) fn prefer_fields(&self, mut meaning: Meaning<'c>) -> Meaning<'c> {
        if meaning.iter().any(|thing| self.is_field_apart(thing)) {
            meaning.retain(|thing| self.kind_of(thing) != Some(Kind::Method));
        }
        meaning
    }

    pub(super) fn take_out(
        &mut self,
        file: FileId,
        container: ExprId,
        part: impl Fn(&Foreign<'c>) -> Meaning<'c>,
    ) -> Meaning<'c> {
        let container = self.evaluate(file, container);
        flat_map(self.values(container), |thing| match thing {
            Thing::OutsideObject(container) => part(&container),
            other => other.obscured(),
        })
    }

    pub(super) fn position(&mut self, tuple: Meaning<'c>, position: u8) -> Meaning<'c> {
        let tuples = flat_map(self.values(tuple), |thing| match thing {
            Thing::Symbol(site, arguments) | Thing::Object(site, arguments) => {
                self.value_of(site, &arguments)
            }
            other => vec![other],
        });
        flat_map(tuples, |thing| match thing {
            Thing::OutsideObject(tuple) if tuple.is_tuple() => {
                let part = tuple.arguments.get(usize::from(position));
                part.map_or(vec![Thing::Unknown], |part| part.to_vec())
            }
            other => other.obscured(),
        })
    }

    /// What a function expects at a position.
    pub(super) fn argument(&mut self, function: Meaning<'c>, position: u8) -> Meaning<'c> {
        let function = self.callable(function);
        let signatures = flat_map(self.values(function), |thing| match thing {
            Thing::Object(site, arguments) if self.code.symbol(site).kind == Kind::Interface => {
                self.value_of(site, &arguments)
            }
            other => vec![other],
        });
        flat_map(signatures, |thing| match thing {
            Thing::Function(_, Some((file, parameters))) => {
                let parameters = self.evaluate(file, parameters);
                self.position(parameters, position)
            }
            other => other.obscured(),
        })
    }

    /// Puts a call's types in the place of the called function's own type parameters.
    pub(super) fn given(&mut self, expected: Meaning<'c>, types: &Meaning<'c>) -> Meaning<'c> {
        flat_map(expected, |thing| match thing {
            Thing::Parameter { of, position, .. } if !self.is_a_type(of) => {
                self.position(types.clone(), position)
            }
            other => vec![other],
        })
    }

    /// A signature without a name has no symbol.
    fn is_a_type(&self, site: Site) -> bool {
        let symbol = self.code.facts(site.file).symbols.get(site.id as usize);
        symbol.is_some_and(|symbol| symbol.kind.is_type())
    }

    /// An `async` function is declared to return what awaiting it gives, so the rest is unchanged.
    pub(super) fn awaited(&mut self, from: FileId, future: Meaning<'c>) -> Meaning<'c> {
        let library = &self.code.language(from).library;
        flat_map(self.values(future), |thing| match &thing {
            Thing::OutsideObject(future) if library.futures.contains(&future.name) => {
                future.arguments.last().map_or(vec![Thing::Unknown], |outcome| outcome.to_vec())
            }
            Thing::Object(site, arguments)
                if self
                    .lineage(*site)
                    .foreign
                    .iter()
                    .any(|base| library.futures.contains(base)) =>
            {
                let outcome = self.declared_member(*site, arguments, "Output", 0);
                self.instance(library, outcome)
            }
            _ => vec![thing],
        })
    }

    fn call(&mut self, from: FileId, called: Meaning<'c>, detours_left: usize) -> Meaning<'c> {
        let Some(detours_left) = detours_left.checked_sub(1) else {
            return vec![Thing::Unknown];
        };
        let library = &self.code.language(from).library;
        flat_map(self.values(called), |thing| match thing {
            Thing::Function(result, _) => result.to_vec(),
            Thing::Symbol(site, arguments) => match self.code.symbol(site).kind {
                Kind::Variant => self
                    .code
                    .parent(site)
                    .map(|of| Thing::Object(of, arguments))
                    .into_iter()
                    .collect(),
                kind if kind.is_type() => {
                    self.instance(library, vec![Thing::Symbol(site, arguments)])
                }
                _ => vec![Thing::Unknown],
            },
            // An interface may have a call signature.
            Thing::Object(site, arguments) if self.code.symbol(site).kind == Kind::Interface => {
                let signature = self.value_of(site, &arguments);
                self.call(from, signature, detours_left)
            }
            Thing::Outside(named) if (library.constructs)(named.name) => {
                let is_the_type =
                    named.owner.is_empty() || named.name.starts_with(char::is_uppercase);
                let name = if is_the_type { named.name } else { named.owner };
                self.instance(library, vec![Thing::Outside(Foreign { name, ..named })])
            }
            Thing::Provided(Foreign { name, owner, arguments }) => {
                Foreign { arguments, ..Foreign::named(owner) }.result_of(name, library)
            }
            other => other.obscured(),
        })
    }

    fn instance_within(
        &mut self,
        library: &Library,
        mut of_type: Meaning<'c>,
        aliases_left: usize,
    ) -> Meaning<'c> {
        let Some(aliases_left) = aliases_left.checked_sub(1) else {
            return vec![Thing::Unknown];
        };
        if of_type.iter().any(|thing| self.kind_of(thing).is_some_and(Kind::is_type)) {
            of_type
                .retain(|thing| !thing.is_ours() || self.kind_of(thing).is_some_and(Kind::is_type));
        }
        // `typedef struct list list` says nothing new.
        let names: Vec<_> =
            of_type.iter().map(|thing| thing.site().map(|site| self.code.name(site))).collect();
        if names.windows(2).all(|pair| pair[0] == pair[1]) {
            prefer(&mut of_type, |thing| self.kind_of(thing) != Some(Kind::Type));
        }
        flat_map(of_type, |thing| match thing {
            Thing::Symbol(site, arguments) => {
                let kind = self.code.symbol(site).kind;
                let is_alias = kind == Kind::Type || kind.is_data();
                let mut objects = Vec::new();
                if is_alias {
                    let aliased = self.value_of(site, &arguments);
                    objects = self.instance_within(library, aliased, aliases_left);
                }
                if !is_alias || self.has_own_members(site) {
                    objects.retain(|thing| *thing != Thing::Unknown);
                    objects.insert(0, Thing::Object(site, arguments));
                }
                objects
            }
            Thing::Outside(named) if library.opaque.contains(&named.name) => vec![Thing::Unknown],
            Thing::Outside(named) if library.pointers.contains(&named.name) => named.content(),
            Thing::Outside(named) => vec![Thing::OutsideObject(named)],
            Thing::Function(..) | Thing::Parameter { .. } | Thing::Object(..) => vec![thing],
            other => other.obscured(),
        })
    }

    fn value_of(&mut self, site: Site, arguments: &Arguments<'c>) -> Meaning<'c> {
        let symbol = self.code.symbol(site);
        if !self.values.contains_key(&site) {
            // A function that calls itself returns what its other branches do.
            self.values.insert(site, Vec::new());
            let value =
                symbol.value.map(|value| self.afresh(|this| this.evaluate(site.file, value)));
            self.values.insert(
                site,
                value.filter(|value| !value.is_empty()).unwrap_or(vec![Thing::Unknown]),
            );
        }
        let is_a_member_type = symbol.kind == Kind::Type
            && self
                .code
                .parent(site)
                .is_some_and(|parent| self.code.symbol(parent).kind.has_members());
        let generic = if symbol.kind.is_type() && !is_a_member_type {
            Some(site)
        } else {
            self.code.parent(site)
        };
        substitute(&self.values[&site], generic.unwrap_or(site), arguments)
    }

    fn holds_a_value(&self, site: Site) -> bool {
        let kind = self.code.symbol(site).kind;
        kind.is_data() || kind.is_callable()
    }

    fn has_own_members(&mut self, site: Site) -> bool {
        let next = self.code.facts(site.file).symbols.get(site.id as usize + 1);
        next.is_some_and(|next| next.parent == Some(site.id)) || !self.attached_to(site).is_empty()
    }

    fn is_field_apart(&self, thing: &Thing<'c>) -> bool {
        thing.site().is_some_and(|site| {
            self.code.symbol(site).kind == Kind::Field
                && self.code.language(site.file).lookup.keeps_fields_apart
        })
    }

    fn returns_its_object(&self, method: Site) -> bool {
        let (facts, symbol) = (self.code.facts(method.file), self.code.symbol(method));
        let Some(Expr::Function(result, _)) = symbol.value.map(|value| facts.expression(value))
        else {
            return false;
        };
        matches!(facts.expression(result), Expr::Instance(own) | Expr::Call(own)
            if symbol.parent.map(Expr::Symbol) == Some(facts.expression(own)))
    }
}
