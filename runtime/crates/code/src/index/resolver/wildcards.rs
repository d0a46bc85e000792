//! Follows the imports that bring in every name of a source, such as `use a::*` and `#include`.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use workgate_grammars::{Expr, SymbolKind};

use super::cycles::ImportStep;
use super::resolved_value::{retain_preferred, union_of};
use super::{Alternatives, ModuleScope, ResolvedValue, Resolver};
use crate::index::FileId;
use crate::index::parts::NameRole;

/// A file's includes are the sources of its wildcard imports, if each of those just names a module.
/// They depend on no other file's content, so all queries share them, and need not load a header
/// only to learn which others it includes.
#[derive(Clone)]
pub(crate) struct Includes {
    /// The project's files among the sources. A library brings in no name that the index knows.
    files: Arc<[FileId]>,
    has_unknown_source: bool,
}

impl<'c> Resolver<'c> {
    /// Returns what a module's wildcard imports, such as `use a::*`, bring in under a name.
    pub(super) fn imported_by_wildcard(
        &mut self,
        scope: ModuleScope,
        name: &'c str,
    ) -> Alternatives<'c> {
        let sources = self.wildcard_sources(scope);
        if sources.is_empty() {
            return Vec::new();
        }
        self.run_step_once(ImportStep::Wildcards(scope, name), |this| {
            this.search_wildcard_sources(scope.file, &sources, name)
        })
    }

    pub(super) fn search_wildcard_sources(
        &mut self,
        from: FileId,
        sources: &[ResolvedValue<'c>],
        name: &'c str,
    ) -> Alternatives<'c> {
        // A file of C includes hundreds of others, and few of them have the name.
        let binders =
            [NameRole::Definition, NameRole::Import].map(|role| self.code.files_with(role, name));
        let may_bind = |source: &&ResolvedValue<'c>| match source {
            ResolvedValue::File(file) => {
                binders.iter().any(|files| files.binary_search(file).is_ok())
            }
            _ => true,
        };

        let mut found = union_of(sources.iter().filter(may_bind), |source| match *source {
            ResolvedValue::File(file) => self.bound_in(ModuleScope::top_level(file), name),
            ResolvedValue::Namespace(namespace) => self.member_of_namespace(from, namespace, name),
            ResolvedValue::Symbol(site, _) if self.code.symbol(site).kind == SymbolKind::Module => {
                self.bound_in(ModuleScope::body_of(site), name)
            }
            // The source is a type, as in `use Shape::*`.
            ResolvedValue::Symbol(site, _) => {
                self.direct_members(site, name).into_iter().map(ResolvedValue::symbol).collect()
            }
            _ => Vec::new(),
        });

        // What one source merely imported from a library is as a rule not passed on, so it gives
        // way to what the project defines.
        if found.iter().any(ResolvedValue::is_in_project) {
            retain_preferred(&mut found, |value| !matches!(value, ResolvedValue::External(_)));
        }
        self.mark_if_ambiguous(found)
    }

    /// Whether a module imports every name of a source that could not be found.
    pub(super) fn has_unknown_wildcard(&mut self, scope: ModuleScope) -> bool {
        self.wildcard_sources(scope).contains(&ResolvedValue::Unknown)
    }

    /// Returns all the sources of which a module imports every name. If `a` has `use b::*` and `b`
    /// has `use c::*`, the sources of `a` are `b` and `c`.
    fn wildcard_sources(&mut self, scope: ModuleScope) -> Rc<[ResolvedValue<'c>]> {
        if let Some(cached) = self.wildcard_cache.get(&scope) {
            return Rc::clone(cached);
        }
        // Evaluating an import may ask for this list again, and then finds it as it is so far.
        self.wildcard_cache.insert(scope, Rc::default());

        let mut sources: Alternatives<'c> = Vec::new();
        let mut others = Vec::new();
        let mut unvisited = vec![scope];
        let mut seen = FxHashSet::from_iter([scope]);
        while let Some(current) = unvisited.pop() {
            for source in self.direct_sources(current, current == scope).iter() {
                if let Some(source_scope) = scope_of(source) {
                    if seen.insert(source_scope) {
                        unvisited.push(source_scope);
                        sources.push(source.clone());
                    }
                } else if !others.contains(source) {
                    others.push(source.clone());
                    sources.push(source.clone());
                }
            }
        }

        let sources: Rc<[ResolvedValue<'c>]> = sources.into();
        self.wildcard_cache.insert(scope, Rc::clone(&sources));
        sources
    }

    /// Returns the sources of a module's own wildcard imports. `is_asked_about` says whether the
    /// list of all its sources is being made.
    fn direct_sources(
        &mut self,
        scope: ModuleScope,
        is_asked_about: bool,
    ) -> Rc<[ResolvedValue<'c>]> {
        if let Some(cached) = self.direct_wildcard_cache.get(&scope) {
            return Rc::clone(cached);
        }

        let includes = scope.module.is_none().then(|| self.includes_of(scope.file)).flatten();
        let sources: Rc<[_]> = match includes {
            Some(Includes { files, has_unknown_source }) => {
                let files = files.iter().copied().map(ResolvedValue::File);
                files.chain(has_unknown_source.then_some(ResolvedValue::Unknown)).collect()
            }
            None => self.evaluate_sources(scope, is_asked_about).into(),
        };
        self.direct_wildcard_cache.insert(scope, Rc::clone(&sources));
        sources
    }

    fn includes_of(&self, file: FileId) -> Option<Includes> {
        self.code.note_dependence_on(file);
        let known = self.code.state.includes.lock().get(&file).cloned();
        known.unwrap_or_else(|| {
            let includes = self.find_includes(file);
            self.code.state.includes.lock().insert(file, includes.clone());
            includes
        })
    }

    fn find_includes(&self, file: FileId) -> Option<Includes> {
        let facts = self.code.facts(file);
        let wildcards = facts.imports.iter().filter(|it| it.name.is_none() && it.within.is_none());

        let mut files = Vec::new();
        let mut has_unknown_source = false;
        for import in wildcards {
            let Expr::Module(spelling) = facts.expression(import.target) else { return None };
            for source in self.resolve_module(file, facts.text(spelling)) {
                match source {
                    ResolvedValue::File(included) => files.push(included),
                    other => has_unknown_source |= other == ResolvedValue::Unknown,
                }
            }
        }
        Some(Includes { files: files.into(), has_unknown_source })
    }

    fn evaluate_sources(&mut self, scope: ModuleScope, is_asked_about: bool) -> Alternatives<'c> {
        let mut sources = Vec::new();
        for import in &self.code.facts(scope.file).imports {
            if import.name.is_none() && import.within == scope.module {
                let evaluate = |this: &mut Self| this.evaluate(scope.file, import.target);
                sources.extend(self.without_open_steps(evaluate));

                // The path of the next import may begin with a name that this one brought in.
                if is_asked_about {
                    self.wildcard_cache.insert(scope, sources.as_slice().into());
                }
            }
        }
        sources
    }
}

/// Returns the scope in which the source of a wildcard import may have such imports of its own.
fn scope_of(source: &ResolvedValue<'_>) -> Option<ModuleScope> {
    match *source {
        ResolvedValue::File(file) => Some(ModuleScope::top_level(file)),
        ResolvedValue::Symbol(site, _) => Some(ModuleScope::body_of(site)),
        _ => None,
    }
}
