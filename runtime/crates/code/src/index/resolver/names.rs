//! Works out what a plain name means, by looking in its scopes, through imports, and in the other
//! files that its file can see.

use workgate_grammars::{GLOBAL_IMPORT, ImplicitMemberAccess, SymbolId, SymbolKind};

use super::cycles::ImportStep;
use super::resolved_value::union_of;
use super::{Alternatives, ModuleScope, ResolvedValue, Resolver};
use crate::index::parts::NameRole;
use crate::index::{DefinitionSite, FileId};

/// A JavaScript module's default export is recorded as a member with this name.
pub(super) const DEFAULT_EXPORT: &str = "default";

/// A name is looked for in no more of the scopes around it than this.
const MAX_SCOPES: usize = 32;

/// A binding is a definition or an import that gives a name its meaning in a module.
#[derive(Clone, Copy)]
enum Binding {
    Symbol(SymbolId),
    /// The import at this index among the file's imports.
    Import(u32),
}

/// This says what a name can mean in its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NameKind {
    Any,
    Type,
}

impl<'c> Resolver<'c> {
    /// Returns what a name means inside the symbol `scope`, or with `None` at a file's top level.
    /// The innermost scope that has the name decides.
    pub(super) fn resolve_name(
        &mut self,
        file: FileId,
        name: &'c str,
        scope: Option<SymbolId>,
        kind: NameKind,
    ) -> Alternatives<'c> {
        let facts = self.code.facts(file);
        let mut has_unknown_wildcard = false;
        for (distance, id) in facts.enclosing(scope).enumerate() {
            if distance > MAX_SCOPES {
                return vec![ResolvedValue::Unknown];
            }

            let site = DefinitionSite { file, id };
            let mut found = if facts.symbol(id).kind == SymbolKind::Module {
                has_unknown_wildcard |= self.has_unknown_wildcard(ModuleScope::body_of(site));
                self.member_of_module(site, name)
            } else {
                self.implicit_member(site, name, scope)
            };
            if kind == NameKind::Type {
                found.retain(|value| self.kind_of(value).is_some_and(SymbolKind::is_type));
            }
            if !found.is_empty() {
                return found;
            }
        }

        let found = self.resolve_at_top_level(file, name);
        if !found.is_empty() {
            return found;
        }

        // A name that nothing binds may belong to the language. But it could also come from a
        // wildcard import whose source was not found.
        has_unknown_wildcard |= self.has_unknown_wildcard(ModuleScope::top_level(file));
        let library = &self.code.language(file).library;
        if !has_unknown_wildcard && (library.provides_name)(name) {
            vec![ResolvedValue::external(name)]
        } else {
            vec![ResolvedValue::Unknown]
        }
    }

    /// Returns what the name of a macro means. A macro can be used without an import, and then the
    /// nearest definition is taken, without ruling out the others.
    pub(super) fn resolve_macro(&mut self, file: FileId, name: &'c str) -> Alternatives<'c> {
        let mut bound = self.bound_in(ModuleScope::top_level(file), name);
        bound.retain(|value| {
            matches!(value, ResolvedValue::External(_))
                || self.kind_of(value) == Some(SymbolKind::Macro)
        });
        if !bound.is_empty() {
            return bound;
        }

        match self.nearest_macro(file, name) {
            Some(site) => vec![ResolvedValue::symbol(site), ResolvedValue::Unknown],
            None => vec![ResolvedValue::external(name)],
        }
    }

    /// Returns the macro of this name whose path shares the most leading components with a file's.
    pub(super) fn nearest_macro(&self, file: FileId, name: &str) -> Option<DefinitionSite> {
        let own_path = self.code.path(file);
        let shared_component_count = |site: &DefinitionSite| {
            let other_path = self.code.path(site.file);
            own_path.names().zip(other_path.names()).take_while(|(a, b)| a == b).count()
        };

        self.reachable_definitions(file, name)
            .filter(|site| self.code.symbol(*site).kind == SymbolKind::Macro)
            .max_by_key(shared_component_count)
    }

    /// Returns the module that an import in the file `from` spells.
    pub(super) fn resolve_module(&self, from: FileId, spelling: &'c str) -> Alternatives<'c> {
        let files = self.code.locate_module(from, spelling);
        if !files.is_empty() {
            return files.into_iter().map(ResolvedValue::File).collect();
        }

        // A relative path cannot mean a library, so its target is simply missing.
        if spelling.starts_with('.') {
            return vec![ResolvedValue::Unknown];
        }

        // A library's module is known by its last component, such as `path` for `os.path`.
        let name = spelling.trim_end_matches(".js").rsplit(['.', '/']).next().unwrap_or(spelling);
        vec![ResolvedValue::external(name)]
    }

    /// Returns the module that contains a module, which is the meaning of `super` in a Rust path.
    pub(super) fn parent_module(&self, module: ResolvedValue<'c>) -> Alternatives<'c> {
        let code = self.code;
        match module {
            ResolvedValue::File(file) => self.resolve_module(file, ".."),
            ResolvedValue::Symbol(site, _) => {
                let mut enclosing =
                    std::iter::successors(code.parent(site), |inner| code.parent(*inner));
                match enclosing.find(|outer| code.symbol(*outer).kind == SymbolKind::Module) {
                    Some(outer) => vec![ResolvedValue::symbol(outer)],
                    None => vec![ResolvedValue::File(site.file)],
                }
            }
            other => other.unknown_result(),
        }
    }

    /// Returns what a file has under a name when it is used as a module.
    pub(super) fn member_of_file(&mut self, file: FileId, name: &'c str) -> Alternatives<'c> {
        let scope = ModuleScope::top_level(file);
        let mut found = self.bound_in(scope, name);

        // `export * from …` does not pass on a default export.
        if found.is_empty() && name != DEFAULT_EXPORT {
            found = self.imported_by_wildcard(scope, name);
        }

        // The members of a package's `__init__.py` include the modules beside it.
        if found.is_empty()
            && let Some(package_file) = self.code.language(file).lookup.package_file
            && package_file.as_bytes() == self.code.path(file).name()
        {
            let submodules = self.code.locate_module(file, &format!(".{name}"));
            found.extend(submodules.into_iter().map(ResolvedValue::File));
        }
        found
    }

    /// Returns what a module inside a file, such as `mod tests { … }`, has under a name.
    pub(super) fn member_of_module(
        &mut self,
        module: DefinitionSite,
        name: &'c str,
    ) -> Alternatives<'c> {
        let scope = ModuleScope::body_of(module);
        let mut found = self.bound_in(scope, name);

        // A C++ namespace can be continued in other blocks and other files.
        if found.is_empty() && self.code.has_external_linkage(module) {
            let is_in_module = |site: &DefinitionSite| {
                let parent = self.code.parent(*site);
                parent.is_some_and(|parent| self.code.are_same_symbol(parent, module))
                    && self.is_bound_in_its_scope(*site)
            };
            let members = self.reachable_definitions(module.file, name).filter(is_in_module);
            found = self.mark_if_ambiguous(members.map(ResolvedValue::symbol).collect());
        }

        if found.is_empty() { self.imported_by_wildcard(scope, name) } else { found }
    }

    /// Returns the top-level definitions of a name in all the files that declare a namespace. The
    /// empty namespace stands for the files that declare none.
    pub(super) fn member_of_namespace(
        &mut self,
        from: FileId,
        namespace: &str,
        name: &str,
    ) -> Alternatives<'c> {
        self.member_of_namespaces(from, name, |other| other == namespace)
    }

    /// Returns the top-level definitions of a name in the namespaces with this last name.
    pub(super) fn member_of_namespace_ending(
        &mut self,
        from: FileId,
        last_name: &str,
        name: &str,
    ) -> Alternatives<'c> {
        if last_name.is_empty() || !self.code.language(from).lookup.has_global_imports {
            return Vec::new();
        }
        self.member_of_namespaces(from, name, |other| other.rsplit('.').next() == Some(last_name))
    }

    fn member_of_namespaces(
        &mut self,
        from: FileId,
        name: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Alternatives<'c> {
        let code = self.code;
        let is_member = |site: &DefinitionSite| {
            // Kotlin's `fun User.greet()` is a method of `User`, and a member of its package too.
            let symbol = code.symbol(*site);
            let is_extension =
                symbol.owner.is_some() && !symbol.kind.is_type() && symbol.is_shown();
            symbol.parent.is_none()
                && (is_extension || self.is_bound_in_its_scope(*site))
                && is_wanted(code.namespace_of(site.file))
        };
        let members = self.reachable_definitions(from, name).filter(is_member).collect();
        let members = self.without_later_parts(members);
        self.mark_if_ambiguous(members.into_iter().map(ResolvedValue::symbol).collect())
    }

    /// Returns the types of a name in the namespaces that some file imports for all. Without such
    /// an import, a type of any namespace is a candidate, since a project file can import too.
    fn imported_globally(&mut self, file: FileId, name: &'c str) -> Alternatives<'c> {
        let code = self.code;
        let importers = code.sorted_files_with(&[NameRole::Import], GLOBAL_IMPORT).into_iter();
        let imports = importers.flat_map(|importer| {
            code.imports_in(importer, GLOBAL_IMPORT).map(move |index| (importer, index))
        });
        let sources = union_of(imports, |(importer, index)| self.follow_import(importer, index));
        let mut found = self.search_wildcard_sources(file, &sources, name);

        if found.is_empty() {
            found = self.member_of_namespaces(file, name, |_| true);
            found.extend(found.first().map(|_| ResolvedValue::Uncertain));
        }
        found
    }

    /// Returns the symbols with a name in all the languages that the file `from` can import. The
    /// fields of types are left out.
    pub(super) fn reachable_definitions(
        &self,
        from: FileId,
        name: &str,
    ) -> impl Iterator<Item = DefinitionSite> + use<'c> {
        let code = self.code;
        let mut files = code.sorted_files_with(&[NameRole::Definition], name);
        files.retain(|file| code.language(*file).family == code.language(from).family);

        let named = files.into_iter().flat_map(|file| code.definitions_in(file, name));
        let is_no_field =
            |site: &DefinitionSite| NameRole::of_symbol(code.symbol(*site)) != NameRole::Field;
        Vec::from_iter(named.filter(is_no_field)).into_iter()
    }

    /// Returns the members that a plain name can mean, without `this` or `self`, in the text of the
    /// symbol `enclosing`. The lookup began in the symbol `innermost`.
    fn implicit_member(
        &mut self,
        enclosing: DefinitionSite,
        name: &'c str,
        innermost: Option<SymbolId>,
    ) -> Alternatives<'c> {
        let access = self.code.language(enclosing.file).lookup.implicit_member_access;
        match access {
            // Only code that stands directly in the body sees the members, and no inherited ones.
            ImplicitMemberAccess::InEnums | ImplicitMemberAccess::OutsideMethods
                if innermost == Some(enclosing.id) =>
            {
                let members = self.direct_members(enclosing, name);
                members.into_iter().map(ResolvedValue::symbol).collect()
            }
            ImplicitMemberAccess::Everywhere => {
                let types = self.types_in_scope(enclosing);
                union_of(types, |own_type| self.declared_member(own_type, &Vec::new(), name))
            }
            _ => Vec::new(),
        }
    }

    /// Returns what a name means at a file's top level. The first rule that finds anything decides.
    fn resolve_at_top_level(&mut self, file: FileId, name: &'c str) -> Alternatives<'c> {
        let scope = ModuleScope::top_level(file);
        let lookup = self.code.language(file).lookup;
        let mut found = self.bound_in(scope, name);

        // Whether a macro of C gives way to one from a header depends on an `#ifndef` or `#undef`.
        let is_macro = |value| self.kind_of(value) == Some(SymbolKind::Macro);
        if lookup.is_linked && found.iter().any(is_macro) {
            found.extend(self.imported_by_wildcard(scope, name));
            return self.mark_if_ambiguous(found);
        }

        if found.is_empty() && lookup.has_namespaces {
            found = self.member_of_namespace(file, self.code.namespace_of(file), name);
        }
        if found.is_empty() {
            found = self.imported_by_wildcard(scope, name);
        }
        if found.is_empty() {
            found = self.visible_without_import(file, name);
        }
        found
    }

    /// Returns what a module itself defines, or imports by name, under a name.
    pub(super) fn bound_in(&mut self, scope: ModuleScope, name: &str) -> Alternatives<'c> {
        let code = self.code;
        let ModuleScope { file, module } = scope;
        let facts = code.facts(file);

        let mut bindings = Vec::new();
        for site in code.definitions_in(file, name) {
            if code.symbol(site).parent == module && self.is_bound_in_its_scope(site) {
                bindings.push(Binding::Symbol(site.id));
            }
        }
        for index in code.imports_in(file, name) {
            if facts.imports[index as usize].within == module {
                bindings.push(Binding::Import(index));
            }
        }

        let has_inactive = self.remove_inactive(&mut bindings, |binding| match *binding {
            Binding::Symbol(id) => (file, facts.symbol(id).condition),
            Binding::Import(index) => (file, facts.imports[index as usize].condition),
        });

        let mut found = union_of(bindings, |binding| match binding {
            Binding::Symbol(id) => vec![ResolvedValue::symbol(DefinitionSite { file, id })],
            Binding::Import(index) => self.follow_import(file, index),
        });
        if has_inactive {
            found.push(ResolvedValue::Unknown);
        }
        found
    }

    /// Returns the target of the import at an index among a file's imports.
    fn follow_import(&mut self, file: FileId, index: u32) -> Alternatives<'c> {
        let target = self.code.facts(file).imports[index as usize].target;
        self.run_step_once(ImportStep::Named(file, index), |this| this.evaluate(file, target))
    }

    /// Returns what a name can mean although nothing in its file binds it: a Rust crate, a symbol
    /// that the linker finds, or a global of another script.
    fn visible_without_import(&mut self, file: FileId, name: &'c str) -> Alternatives<'c> {
        let code = self.code;
        let lookup = code.language(file).lookup;
        if lookup.has_unimported_modules && !name.starts_with(char::is_uppercase) {
            return code.locate_module(file, name).into_iter().map(ResolvedValue::File).collect();
        }
        if lookup.has_global_imports {
            return self.imported_globally(file, name);
        }
        if !lookup.is_linked && !lookup.has_scripts {
            return Vec::new();
        }

        let is_global = |site: &DefinitionSite| {
            if lookup.is_linked {
                let is_member =
                    matches!(code.symbol(*site).kind, SymbolKind::Method | SymbolKind::Field);
                code.has_external_linkage(*site) && !is_member
            } else {
                let is_in_script = code.facts(site.file).imports.is_empty();
                self.is_at_top_level(*site) && is_in_script
            }
        };
        let globals = self.reachable_definitions(file, name).filter(is_global);
        let mut found: Alternatives<'c> = globals.map(ResolvedValue::symbol).collect();

        // The source does not tell which scripts are loaded together.
        if lookup.has_scripts && !found.is_empty() {
            found.push(ResolvedValue::Uncertain);
        }
        self.mark_if_ambiguous(found)
    }

    /// Returns the types whose members a symbol brings into scope. A type brings in its own, and
    /// `void User::save() { … }` brings in those of `User`.
    fn types_in_scope(&mut self, site: DefinitionSite) -> Vec<DefinitionSite> {
        let symbol = self.code.symbol(site);
        if symbol.kind.is_type() {
            vec![site]
        } else if symbol.owner.is_some() {
            self.owners(site)
        } else {
            Vec::new()
        }
    }

    fn is_at_top_level(&self, site: DefinitionSite) -> bool {
        self.code.symbol(site).parent.is_none() && self.is_bound_in_its_scope(site)
    }

    /// Whether a symbol's plain name means it in the scope in which it is written. That is not so
    /// for the members of a type.
    fn is_bound_in_its_scope(&self, site: DefinitionSite) -> bool {
        let symbol = self.code.symbol(site);
        symbol.is_shown()
            && symbol.owner.is_none()
            && !matches!(symbol.kind, SymbolKind::Method | SymbolKind::Field)
    }
}
