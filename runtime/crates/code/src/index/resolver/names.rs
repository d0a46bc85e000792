//! What a plain name means: in its scopes, through imports, and in the files that it can see.

use std::rc::Rc;

use workgate_grammars::{Kind, OwnMembers, SymbolId};

use super::thing::{flat_map, prefer};
use super::{Foreign, Meaning, Place, Resolver, Step, Thing};
use crate::index::{FileId, Site};

/// What a module holds under one name.
#[derive(Clone, Copy)]
enum Binding {
    Symbol(SymbolId),
    Import(u32),
}

impl<'c> Resolver<'c> {
    pub(super) fn name(
        &mut self,
        file: FileId,
        name: &'c str,
        scope: Option<SymbolId>,
    ) -> Meaning<'c> {
        let (facts, lookup) = (self.code.facts(file), self.code.language(file).lookup);
        let mut may_be_imported = false;
        for id in facts.enclosing(scope) {
            let site = Site { file, id };
            let found = match lookup.own_members {
                _ if facts.symbol(id).kind == Kind::Module => {
                    may_be_imported |= self.wildcards((file, Some(id))).contains(&Thing::Unknown);
                    self.in_module(site, name)
                }
                OwnMembers::InEnums | OwnMembers::OutsideMethods if Some(id) == scope => {
                    self.children(site, name).into_iter().map(Thing::symbol).collect()
                }
                OwnMembers::Everywhere => flat_map(self.types_around(site), |own| {
                    self.declared_member(own, &Vec::new(), name, 0)
                }),
                _ => Vec::new(),
            };
            if !found.is_empty() {
                return found;
            }
        }

        let namespace = facts.namespace.map(|name| facts.text(name));
        let steps: [&dyn Fn(&mut Self) -> Meaning<'c>; 4] = [
            &|this| this.bound_in((file, None), name),
            &|this| match lookup.has_namespaces {
                true => this.in_namespace(file, namespace.unwrap_or_default(), name),
                false => Vec::new(),
            },
            &|this| this.through_wildcards((file, None), name),
            &|this| this.unimported(file, name),
        ];
        let found = steps.into_iter().map(|step| step(self)).find(|found| !found.is_empty());
        found.unwrap_or_else(|| {
            may_be_imported |= self.wildcards((file, None)).contains(&Thing::Unknown);
            match may_be_imported || !(self.code.language(file).library.provides)(name) {
                true => vec![Thing::Unknown],
                false => vec![Thing::Outside(Foreign::named(name))],
            }
        })
    }

    pub(super) fn macro_named(&mut self, file: FileId, name: &'c str) -> Meaning<'c> {
        let mut imported = self.bound_in((file, None), name);
        imported.retain(|thing| {
            matches!(thing, Thing::Outside(_)) || self.kind_of(thing) == Some(Kind::Macro)
        });
        match self.nearest_macro(file, name) {
            _ if !imported.is_empty() => imported,
            Some(site) => vec![Thing::symbol(site), Thing::Unknown],
            None => vec![Thing::Outside(Foreign::named(name))],
        }
    }

    pub(super) fn nearest_macro(&self, file: FileId, name: &str) -> Option<Site> {
        let own = self.code.path(file);
        let shared = |site: &Site| {
            own.names().zip(self.code.path(site.file).names()).take_while(|(a, b)| a == b).count()
        };
        let macros =
            self.definitions(file, name).filter(|site| self.code.symbol(*site).kind == Kind::Macro);
        macros.max_by_key(shared)
    }

    pub(super) fn module(&self, from: FileId, spelling: &'c str) -> Meaning<'c> {
        let files = self.code.locate(from, spelling);
        if !files.is_empty() {
            files.into_iter().map(Thing::File).collect()
        } else if spelling.starts_with('.') {
            vec![Thing::Unknown]
        } else {
            let name =
                spelling.trim_end_matches(".js").rsplit(['.', '/']).next().unwrap_or(spelling);
            vec![Thing::Outside(Foreign::named(name))]
        }
    }

    pub(super) fn parent_module(&self, module: Thing<'c>) -> Meaning<'c> {
        match module {
            Thing::File(file) => self.module(file, ".."),
            Thing::Symbol(site, _) => {
                let mut outer =
                    std::iter::successors(self.code.parent(site), |site| self.code.parent(*site));
                let module = outer.find(|site| self.code.symbol(*site).kind == Kind::Module);
                vec![module.map_or(Thing::File(site.file), Thing::symbol)]
            }
            other => other.obscured(),
        }
    }

    pub(super) fn in_file(&mut self, file: FileId, name: &'c str) -> Meaning<'c> {
        let mut found = self.bound_in((file, None), name);
        if found.is_empty() && name != "default" {
            found = self.through_wildcards((file, None), name);
        }
        let package_file = self.code.language(file).lookup.package_file;
        if found.is_empty() && package_file.map(str::as_bytes) == Some(self.code.path(file).name())
        {
            found.extend(self.code.locate(file, &format!(".{name}")).into_iter().map(Thing::File));
        }
        found
    }

    pub(super) fn in_module(&mut self, module: Site, name: &'c str) -> Meaning<'c> {
        let place = (module.file, Some(module.id));
        let mut found = self.bound_in(place, name);
        if found.is_empty() && self.code.is_linked(module) {
            // A namespace goes on in other files.
            let is_inside = |site: &Site| {
                self.code.parent(*site).is_some_and(|parent| self.code.are_one(parent, module))
            };
            let members = self
                .definitions(module.file, name)
                .filter(is_inside)
                .filter(|site| self.is_named_by_scope(*site));
            found = self.with_doubt_if_several(members.map(Thing::symbol).collect());
        }
        if found.is_empty() { self.through_wildcards(place, name) } else { found }
    }

    pub(super) fn in_namespace(&self, from: FileId, namespace: &str, name: &str) -> Meaning<'c> {
        let is_inside = |site: &Site| {
            let facts = self.code.facts(site.file);
            facts.namespace.map_or("", |name| facts.text(name)) == namespace
                && self.is_at_top_level(*site)
        };
        self.with_doubt_if_several(
            self.definitions(from, name).filter(is_inside).map(Thing::symbol).collect(),
        )
    }

    /// The symbols with this name in the languages that `from` can import.
    pub(super) fn definitions(
        &self,
        from: FileId,
        name: &str,
    ) -> impl Iterator<Item = Site> + use<'c> {
        let (code, family) = (self.code, self.code.language(from).family);
        code.sites(code.definitions.all(name))
            .into_iter()
            .filter(move |site| code.language(site.file).family == family)
    }

    /// What the module itself defines or imports by name.
    fn bound_in(&mut self, (file, module): Place, name: &str) -> Meaning<'c> {
        let (code, facts) = (self.code, self.code.facts(file));
        let is_here = |id: &SymbolId| {
            facts.symbol(*id).parent == module && self.is_named_by_scope(Site { file, id: *id })
        };
        let symbols = code.definitions.in_file(name, file).filter(is_here).map(Binding::Symbol);
        let imports = code
            .bindings
            .in_file(name, file)
            .filter(|number| facts.imports[*number as usize].within == module);
        let mut bindings: Vec<_> = symbols.chain(imports.map(Binding::Import)).collect();

        let dormant = self.prefer_active(&mut bindings, |binding| match *binding {
            Binding::Symbol(id) => (file, facts.symbol(id).condition),
            Binding::Import(number) => (file, facts.imports[number as usize].condition),
        });
        let mut found = flat_map(bindings, |binding| match binding {
            Binding::Symbol(id) => vec![Thing::symbol(Site { file, id })],
            Binding::Import(number) => self.follow_import(file, number),
        });
        found.extend(dormant);
        found
    }

    fn through_wildcards(&mut self, place: Place, name: &'c str) -> Meaning<'c> {
        let sources = self.wildcards(place);
        if sources.is_empty() {
            return Vec::new();
        }
        self.once(Step::Wildcards(place, name), |this| this.among_sources(place.0, &sources, name))
    }

    fn among_sources(&mut self, from: FileId, sources: &[Thing<'c>], name: &'c str) -> Meaning<'c> {
        let mut found = flat_map(sources, |source| match *source {
            Thing::File(file) => self.bound_in((file, None), name),
            Thing::Namespace(namespace) => self.in_namespace(from, namespace, name),
            Thing::Symbol(site, _) if self.code.symbol(site).kind == Kind::Module => {
                self.bound_in((site.file, Some(site.id)), name)
            }
            Thing::Symbol(site, _) => {
                self.children(site, name).into_iter().map(Thing::symbol).collect()
            }
            _ => Vec::new(),
        });
        // What one source merely imported from a library is as a rule not passed on.
        if found.iter().any(Thing::is_ours) {
            prefer(&mut found, |thing| !matches!(thing, Thing::Outside(_)));
        }
        self.with_doubt_if_several(found)
    }

    /// All that a module imports every name of, directly or by way of another.
    fn wildcards(&mut self, place: Place) -> Rc<[Thing<'c>]> {
        if let Some(known) = self.wildcards.get(&place) {
            return Rc::clone(known);
        }
        self.wildcards.insert(place, Rc::default());

        let (mut sources, mut places) = (Vec::new(), vec![place]);
        let mut seen = rustc_hash::FxHashSet::from_iter([place]);
        while let Some((file, module)) = places.pop() {
            let imports = self.code.facts(file).imports.iter();
            for import in imports.filter(|import| import.name.is_none() && import.within == module)
            {
                for source in self.afresh(|this| this.evaluate(file, import.target)) {
                    let next = match source {
                        Thing::File(file) => Some((file, None)),
                        Thing::Symbol(site, _) => Some((site.file, Some(site.id))),
                        _ => None,
                    };
                    if next.map_or(!sources.contains(&source), |next| seen.insert(next)) {
                        places.extend(next);
                        sources.push(source);
                    }
                }
                // The next import's path may begin with a name that this one brought.
                if (file, module) == place {
                    self.wildcards.insert(place, sources.as_slice().into());
                }
            }
        }
        Rc::clone(self.wildcards.entry(place).insert_entry(sources.into()).get())
    }

    /// What a name can mean although nothing in the file binds it.
    fn unimported(&mut self, file: FileId, name: &'c str) -> Meaning<'c> {
        let (code, lookup) = (self.code, self.code.language(file).lookup);
        if lookup.has_unimported_modules && !name.starts_with(char::is_uppercase) {
            return code.locate(file, name).into_iter().map(Thing::File).collect();
        }
        if !lookup.is_linked && !lookup.has_scripts {
            return Vec::new();
        }

        let is_shared = |site: &Site| match lookup.is_linked {
            true => {
                code.is_linked(*site)
                    && code.symbol(*site).kind != Kind::Method
                    && code.symbol(*site).kind != Kind::Field
            }
            false => self.is_at_top_level(*site) && code.facts(site.file).imports.is_empty(),
        };
        let mut found: Meaning<'c> =
            self.definitions(file, name).filter(is_shared).map(Thing::symbol).collect();
        // Which scripts are loaded together is anyone's guess.
        found.extend((lookup.has_scripts && !found.is_empty()).then_some(Thing::Doubt));
        self.with_doubt_if_several(found)
    }

    /// The types whose members are in scope in a symbol's text.
    fn types_around(&mut self, site: Site) -> Vec<Site> {
        let symbol = self.code.symbol(site);
        match symbol.owner {
            Some(_) => self.owners(site),
            None => Vec::from_iter(symbol.kind.is_type().then_some(site)),
        }
    }

    fn is_at_top_level(&self, site: Site) -> bool {
        self.code.symbol(site).parent.is_none() && self.is_named_by_scope(site)
    }

    fn is_named_by_scope(&self, site: Site) -> bool {
        let symbol = self.code.symbol(site);
        symbol.is_shown()
            && symbol.owner.is_none()
            && !matches!(symbol.kind, Kind::Method | Kind::Field)
    }
}
