//! What `object.name` means.

use workgate_grammars::Kind;

use super::lineage::Ancestor;
use super::thing::{Arguments, flat_map, substitute_each};
use super::{Foreign, Meaning, Resolver, Thing};
use crate::index::{FileId, Site};

/// How many variables, aliases and pointers in a row are looked through.
const MOST_DETOURS: usize = 6;

impl<'c> Resolver<'c> {
    /// `from` is the file that asks.
    pub(super) fn member(
        &mut self,
        from: FileId,
        object: Meaning<'c>,
        name: &'c str,
    ) -> Meaning<'c> {
        let found = self.member_of_any(from, object, name, 0);
        // A module that has no default export is its own.
        if name == "default" { found } else { self.or_unknown(found) }
    }

    /// A key names a field where a type is built, and a parameter where a function is called.
    pub(super) fn key(&mut self, from: FileId, built: Meaning<'c>, name: &'c str) -> Meaning<'c> {
        let constructor = self.code.language(from).lookup.constructor;
        let mut built = built;
        for alias in built
            .extract_if(.., |thing| self.kind_of(thing) == Some(Kind::Type))
            .collect::<Vec<_>>()
        {
            built.extend(self.instance(&self.code.language(from).library, vec![alias]));
        }
        flat_map(built, |thing| match thing {
            Thing::Symbol(site, _) | Thing::Object(site, _)
                if !self.code.symbol(site).kind.is_callable() =>
            {
                let mut fields = self.declared_member(site, &Vec::new(), name, 0);
                fields.retain(|field| self.kind_of(field).is_some_and(Kind::is_data));
                let is_passed_on = constructor.is_some_and(|name| {
                    !self.declared_member(site, &Vec::new(), name, 0).is_empty()
                });
                fields.extend((is_passed_on && !fields.is_empty()).then_some(Thing::Doubt));
                fields
            }
            Thing::Unknown | Thing::Doubt => vec![thing],
            _ => Vec::new(),
        })
    }

    /// Of a type or its ancestors, leaving out the first `skipped` of those.
    pub(super) fn declared_member(
        &mut self,
        site: Site,
        given: &Arguments<'c>,
        name: &'c str,
        skipped: usize,
    ) -> Meaning<'c> {
        let lineage = self.lineage(site);
        let mut found = self.among(lineage.ancestors.get(skipped..).unwrap_or_default(), name);
        for thing in &mut found {
            if let Thing::Symbol(member, arguments) = thing {
                *arguments = match self.code.symbol(*member).kind {
                    kind if kind.is_type() && kind != Kind::Type => Vec::new(),
                    _ if self.code.parent(*member) == Some(site) => given.clone(),
                    _ => substitute_each(arguments, site, given),
                };
            }
        }
        found
    }

    /// The members that are written in a symbol's body, or are attached to it one by one.
    pub(super) fn children(&mut self, parent: Site, name: &str) -> Vec<Site> {
        let code = self.code;
        let inside = code.definitions.in_file(name, parent.file).map(|id| Site { id, ..parent });
        let is_a_member = |site: &Site| {
            let symbol = code.symbol(*site);
            symbol.parent == Some(parent.id) && (symbol.is_local == code.symbol(parent).is_local)
        };
        let mut children: Vec<_> = inside.filter(is_a_member).collect();
        if code.symbol(parent).kind != Kind::Extension {
            children
                .extend(self.attached_to(parent).iter().filter(|site| code.name(**site) == name));
        }
        children.retain(|site| {
            code.symbol(*site).kind != Kind::Extension && !code.is_named_after_its_type(*site)
        });
        children
    }

    fn member_of_any(
        &mut self,
        from: FileId,
        object: Meaning<'c>,
        name: &'c str,
        detours: usize,
    ) -> Meaning<'c> {
        if detours > MOST_DETOURS {
            return vec![Thing::Unknown];
        }
        let object = self.prefer_fields(object);
        let mut found = flat_map(&object, |thing| self.member_of(from, thing, name, detours + 1));
        // Of a parameter's bounds and of a type's namesakes, one is enough to have the member.
        let is_alternative =
            |thing: &Thing<'c>| !matches!(thing, Thing::Symbol(..) | Thing::File(_));
        if object.len() > 1
            && !object.iter().any(is_alternative)
            && found.iter().any(Thing::is_ours)
        {
            found.retain(|thing| *thing != Thing::Unknown);
        }
        found
    }

    fn member_of(
        &mut self,
        from: FileId,
        object: &Thing<'c>,
        name: &'c str,
        detours: usize,
    ) -> Meaning<'c> {
        let or_else = |found: Meaning<'c>, other: Thing<'c>| {
            if found.is_empty() { vec![other] } else { found }
        };
        match object {
            Thing::File(file) => {
                let found = self.in_file(*file, name);
                if !found.is_empty() || name == "default" {
                    return found;
                }
                let replacement = self.in_file(*file, "default");
                self.member_of_any(from, replacement, name, detours)
            }
            Thing::Namespace(namespace) => {
                let owner = namespace.rsplit(['.', '\\']).next().unwrap_or_default();
                or_else(
                    self.in_namespace(from, namespace, name),
                    Thing::Outside(Foreign { owner, ..Foreign::named(name) }),
                )
            }
            Thing::Symbol(site, arguments) => {
                self.member_of_symbol(from, *site, arguments, name, detours)
            }
            Thing::Object(site, arguments) => {
                self.member_of_object(from, *site, arguments, name, detours)
            }
            Thing::Inherited(site) => {
                or_else(self.declared_member(*site, &Vec::new(), name, 1), Thing::Unknown)
            }
            Thing::Parameter { bound, .. } => {
                let mut found = self.member_of_any(from, bound.to_vec(), name, detours);
                super::thing::prefer(&mut found, Thing::is_ours);
                or_else(found, Thing::Unknown)
            }
            Thing::Outside(foreign) | Thing::OutsideObject(foreign) => {
                let member =
                    Foreign { name, owner: foreign.name, arguments: foreign.arguments.clone() };
                let provided = match object {
                    _ if self.code.language(from).library.opaque.contains(&foreign.name) => {
                        Thing::Unknown
                    }
                    Thing::Outside(_) => Thing::Outside(member),
                    _ => Thing::Provided(member),
                };
                let lineage = self.lineage_of_foreign(from, foreign.name);
                let mut added = self.among(&lineage.ancestors, name);
                if foreign.is_presumed() && !self.code.language(from).library.knows(name) {
                    let of_content = self.member_of_any(from, foreign.content(), name, detours);
                    added.extend(of_content.into_iter().filter(Thing::is_ours));
                }
                // The library's type may have a member of that name too, which would come first.
                added.extend((!added.is_empty()).then_some(Thing::Doubt));
                added.push(provided);
                added
            }
            other => other.obscured(),
        }
    }

    fn member_of_symbol(
        &mut self,
        from: FileId,
        site: Site,
        arguments: &Arguments<'c>,
        name: &'c str,
        detours: usize,
    ) -> Meaning<'c> {
        let kind = self.code.symbol(site).kind;
        if kind == Kind::Module {
            return self.in_module(site, name);
        }
        let named = vec![Thing::Symbol(site, arguments.clone())];
        let own = if kind.is_type() { Vec::new() } else { self.children(site, name) };
        let behind = match kind {
            _ if !own.is_empty() => {
                if let Some(declared) = self.member_of_declared_type(from, site, name, detours) {
                    return declared;
                }
                return own
                    .into_iter()
                    .map(|site| Thing::Symbol(site, arguments.clone()))
                    .collect();
            }
            Kind::Variant => self
                .code
                .parent(site)
                .map(|of| Thing::Object(of, arguments.clone()))
                .into_iter()
                .collect(),
            _ if kind.is_type() => self.instance(&self.code.language(from).library, named),
            _ => self.values(named),
        };
        self.member_of_any(from, behind, name, detours)
    }

    fn member_of_object(
        &mut self,
        from: FileId,
        site: Site,
        arguments: &Arguments<'c>,
        name: &'c str,
        detours: usize,
    ) -> Meaning<'c> {
        if let Some(declared) = self.member_of_declared_type(from, site, name, detours) {
            return declared;
        }
        let mut found = self.declared_member(site, arguments, name, 0);
        let library = &self.code.language(from).library;
        if found.iter().any(|thing| self.kind_of(thing) != Some(Kind::Field))
            || (!found.is_empty() && library.delegate.is_none())
        {
            return found;
        }
        let has_a_field = !found.is_empty();
        let delegate = library
            .delegate
            .map(|member| self.declared_member(site, arguments, member, 0))
            .unwrap_or_default();
        if !delegate.is_empty() {
            let delegate = self.instance(library, delegate);
            let mut delegated = self.member_of_any(from, delegate, name, detours);
            delegated
                .retain(|thing| !has_a_field || self.kind_of(thing).is_some_and(Kind::is_callable));
            found.append(&mut delegated);
        } else if !has_a_field {
            // A subclass, a macro or the code that runs may have added it.
            found.push(Thing::Unknown);
        }
        if !found.iter().any(Thing::is_ours) && library.copies.contains(&name) {
            found.push(Thing::Function([Thing::Object(site, arguments.clone())].into(), None));
        }
        found
    }

    /// A variable's declared type comes before the members of the literal that it holds.
    fn member_of_declared_type(
        &mut self,
        from: FileId,
        variable: Site,
        name: &'c str,
        detours: usize,
    ) -> Option<Meaning<'c>> {
        let declared = self.code.symbol(variable).kind.is_data();
        let held = self.values(declared.then(|| vec![Thing::symbol(variable)])?);
        let found = self.member_of_any(from, held, name, detours);
        found.iter().any(Thing::is_ours).then_some(found)
    }

    /// The nearest field and the nearest other member, where a language keeps those apart.
    fn among(&mut self, ancestors: &[Ancestor<'c>], name: &'c str) -> Meaning<'c> {
        let code = self.code;
        let mut found = Vec::new();
        for peers in ancestors.chunk_by(|_, next| next.is_peer) {
            let mut members = Vec::new();
            for ancestor in peers {
                members.extend(
                    self.children(ancestor.site, name).into_iter().map(|site| (site, ancestor)),
                );
            }
            let is_field = |site: Site| code.symbol(site).kind == Kind::Field;
            members.retain(|(site, _)| found.is_empty() || !is_field(*site));

            let dormant = self
                .prefer_active(&mut members, |(site, _)| (site.file, code.symbol(*site).condition));
            let is_settled = members.iter().any(|(site, _)| {
                !is_field(*site) || !code.language(site.file).lookup.keeps_fields_apart
            });
            let members = members
                .into_iter()
                .map(|(site, ancestor)| Thing::Symbol(site, ancestor.arguments.clone()));
            found.extend(self.with_doubt_if_several(members.chain(dormant).collect()));
            if is_settled {
                break;
            }
        }
        found
    }
}
