//! Finds the references to a symbol and from it, each with how certain it is.
//!
//! A reference whose meaning is unknown is never dropped, but listed as possible. Only a reference
//! that is known to mean something else is left out.

mod implicit_interfaces;
mod related;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_grammars::{Expr, ImplicitMemberAccess, Reference, SymbolKind, TextId, Usage};

use self::implicit_interfaces::InterfaceTie;
use super::codebase::ITEMS_PER_CHUNK;
use super::parts::NameRole;
use super::resolver::{ExternalItem, ResolvedValue, Resolver};
use super::{Codebase, DefinitionSite, FileId, LogicalSymbol};

/// A reference that may also mean more than this many other definitions is only possible, because
/// a receiver of so many types says little about any one of them.
const MAX_OTHER_TARGETS: usize = 3;

// The confidence says how certain it is that a reference means a symbol. `Resolved`, which sorts
// first, says that the name is bound to the symbol, and `Possible` that it is not ruled out.
//
// This type is part of a tool's input, so a doc comment would show in the tool's schema.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    Resolved,
    Possible,
}

/// A found reference is one result of a search for incoming or outgoing references.
#[derive(Clone, Copy)]
pub struct FoundReference {
    pub file: FileId,
    pub reference: Reference,
    pub confidence: Confidence,
    /// The symbol that a resolved outgoing reference means. For all others, this is `None`.
    pub target: Option<DefinitionSite>,
    /// Whether an incoming reference may also mean another symbol, as `pet.feed()` does if `pet` is
    /// a `Cat | Dog`.
    pub(crate) has_other_targets: bool,
}

/// The finder answers questions about references and about related symbols. It caches what it works
/// out, so it is made for one tool call.
pub struct ReferenceFinder<'c> {
    code: &'c Codebase,
    resolver: Resolver<'c>,
    context: &'c CallContext,
    /// For each pair of members that has been checked, whether the first overrides the second.
    override_cache: FxHashMap<(DefinitionSite, DefinitionSite), bool>,
    /// The same, for whether an interface ties the two.
    tie_cache: FxHashMap<(DefinitionSite, DefinitionSite), InterfaceTie>,
}

/// This says what becomes of a reference that is not known to lead to the symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unbound {
    MayBePossible,
    /// The name is only an alias, such as `b` in `use a as b`, or no other file can reach it.
    IsLeftOut,
}

/// A name search looks for the references to a symbol under one of its names.
struct NameSearch<'a> {
    symbol: &'a LogicalSymbol,
    name: &'a str,
    unbound: Unbound,
}

/// This is something that a [`NameSearch`] finds.
enum Finding {
    Reference(FoundReference),
    /// An import gives the symbol this name.
    Alias(String),
}

impl<'c> ReferenceFinder<'c> {
    pub fn new(code: &'c Codebase, context: &'c CallContext) -> Self {
        Self {
            code,
            resolver: Resolver::new(code, context),
            context,
            override_cache: FxHashMap::default(),
            tie_cache: FxHashMap::default(),
        }
    }

    /// Returns the references to a symbol, under its own name or under an alias. The resolved ones
    /// come first, and each group is sorted by path and position.
    pub fn incoming(&mut self, symbol: &LogicalSymbol) -> Result<Vec<FoundReference>> {
        let code = self.code;
        let mut found = self.collect_incoming(symbol)?;
        self.context.check()?;

        // In `const { size } = box`, the definition of `size` is also a key, which means a field of
        // `box`. That key is no reference to the variable.
        found.retain(|FoundReference { file, reference, .. }| {
            let is_defined_there = |site: &DefinitionSite| {
                site.file == *file && code.symbol(*site).name_at == reference.at
            };
            reference.shorthand.is_none() || !symbol.sites.iter().any(is_defined_there)
        });

        // A position may have been found more than once. It keeps its best confidence.
        let position_of = |item: &FoundReference| (code.path(item.file), item.reference.at);
        found.sort_by_key(|item| (position_of(item), item.confidence));
        found.dedup_by_key(|item| position_of(item));

        found.sort_by_key(|item| item.confidence);
        Ok(found)
    }

    /// Returns the references on a symbol's lines that mean one of the project's symbols, or may.
    /// The resolved ones come first.
    pub fn outgoing(&mut self, site: DefinitionSite) -> Result<Vec<FoundReference>> {
        let code = self.code;
        let symbol = code.symbol(site);
        let lines = symbol.start_line..=symbol.end_line;

        let mut found = Vec::new();
        for reference in &code.facts(site.file).references {
            if lines.contains(&reference.at.line)
                && let Some(item) = self.classify_outgoing(site.file, reference)
            {
                found.push(item);
            }
        }

        self.context.check()?;
        found.sort_by_key(|item| item.confidence);
        Ok(found)
    }

    /// Checks every reference that spells the symbol's name or one of its aliases.
    fn collect_incoming(&mut self, symbol: &LogicalSymbol) -> Result<Vec<FoundReference>> {
        let code = self.code;
        let language_family = code.language(symbol.main.file).family;
        let mut found = Vec::new();

        // The list of names grows during the search, as imports turn out to rename the symbol.
        let mut names = vec![code.name(symbol.main).to_owned()];
        let mut searched_count = 0;
        while let Some(name) = names.get(searched_count).cloned() {
            let is_open = searched_count == 0 && !code.is_private_to_its_module(symbol);
            let unbound = if is_open { Unbound::MayBePossible } else { Unbound::IsLeftOut };
            let search = NameSearch { symbol, name: &name, unbound };

            let mut files = code.sorted_files_with(&[NameRole::Use], &name);
            files.retain(|file| code.language(*file).family == language_family);
            for finding in self.search(&files, &search)? {
                match finding {
                    Finding::Reference(reference) => found.push(reference),
                    Finding::Alias(alias) if !names.contains(&alias) => names.push(alias),
                    Finding::Alias(_) => {}
                }
            }
            searched_count += 1;
        }
        Ok(found)
    }

    /// Searches some files. Many are shared out among other finders, each for a chunk of them.
    fn search(&mut self, files: &[FileId], search: &NameSearch<'_>) -> Result<Vec<Finding>> {
        let (code, context) = (self.code, self.context);
        // This test also ends the recursion, as no chunk is larger.
        if files.len() > ITEMS_PER_CHUNK {
            return code.map_chunks(files, |code, files| {
                ReferenceFinder::new(code, context).search(files, search)
            });
        }

        let NameSearch { symbol, name, unbound } = *search;
        let mut findings = Vec::new();
        for &file in files {
            context.check()?;
            let Some(name_id) = code.id_of_used(file, name) else { continue };
            let aliases = self.aliases_in(file, name_id, symbol).into_iter();
            findings.extend(aliases.map(|alias| Finding::Alias(alias.to_owned())));

            let facts = code.facts(file);
            for reference in &facts.references {
                // An import inside a function hands its target on to each use of its alias, so
                // such a use has the name in its target, although it is spelt otherwise.
                let has_the_name = reference.name == name_id
                    || facts.last_name_id(reference.target) == Some(name_id);
                if has_the_name {
                    let found = self.classify_incoming(file, reference, symbol, unbound);
                    findings.extend(found.map(Finding::Reference));
                }
            }
        }
        Ok(findings)
    }

    /// Returns the new names that a file gives to the symbol where it imports it as `name_id`. For
    /// `import { save as store }` and the name `save`, that is `store`.
    fn aliases_in(
        &mut self,
        file: FileId,
        name_id: TextId,
        symbol: &LogicalSymbol,
    ) -> Vec<&'c str> {
        let facts = self.code.facts(file);
        let mut aliases = Vec::new();
        for import in &facts.imports {
            let Some(alias) = import.name else { continue };
            if alias == name_id || facts.last_name_id(import.target) != Some(name_id) {
                continue;
            }

            let targets = self.resolver.evaluate(file, import.target);
            let mut target_sites = targets.iter().filter_map(ResolvedValue::site);
            if target_sites.any(|site| symbol.sites.contains(&site)) {
                aliases.push(facts.text(alias));
            }
        }
        aliases
    }

    /// Decides how certainly a reference means the symbol. Returns `None` if it does not.
    fn classify_incoming(
        &mut self,
        file: FileId,
        reference: &Reference,
        symbol: &LogicalSymbol,
        unbound: Unbound,
    ) -> Option<FoundReference> {
        let targets = self.resolver.target_of(file, reference);

        // The name in `new User()` is that of the class, and the call is that of its constructor.
        let mut constructed = self.types_constructed_by(symbol.main);
        constructed.retain(|_| reference.usage == Usage::Call);
        let (own_sites, other_sites): (Vec<_>, Vec<_>) = targets
            .iter()
            .filter_map(ResolvedValue::site)
            .partition(|site| symbol.sites.contains(site) || constructed.contains(site));

        let confidence = if own_sites.is_empty() {
            let is_possible = unbound == Unbound::MayBePossible
                && targets
                    .iter()
                    .any(|target| self.may_reach(target, file, reference, symbol.main));
            if !is_possible {
                return None;
            }
            Confidence::Possible
        } else if targets.contains(&ResolvedValue::Uncertain)
            || other_sites.len() > MAX_OTHER_TARGETS
        {
            Confidence::Possible
        } else {
            Confidence::Resolved
        };

        let has_other_targets = !other_sites.is_empty();
        Some(FoundReference {
            file,
            reference: *reference,
            confidence,
            target: None,
            has_other_targets,
        })
    }

    /// Decides how certainly a reference means any of the project's symbols. Returns `None` if it
    /// means none of them.
    fn classify_outgoing(&mut self, file: FileId, reference: &Reference) -> Option<FoundReference> {
        let code = self.code;
        let targets = self.resolver.target_of(file, reference);
        let mut target_sites = targets.iter().filter_map(ResolvedValue::site);
        let shown_site = target_sites.find(|site| code.symbol(*site).is_shown());
        let name = code.facts(file).text(reference.name);

        let confidence = match shown_site {
            Some(_) if targets.contains(&ResolvedValue::Uncertain) => Confidence::Possible,
            Some(_) => Confidence::Resolved,
            None if targets.contains(&ResolvedValue::Unknown) && code.defines(name) => {
                Confidence::Possible
            }
            None => return None,
        };

        let target = if confidence == Confidence::Resolved { shown_site } else { None };
        Some(FoundReference {
            file,
            reference: *reference,
            confidence,
            target,
            has_other_targets: false,
        })
    }

    /// Whether a reference that resolves to `target` may still reach `wanted` when the code runs.
    fn may_reach(
        &mut self,
        target: &ResolvedValue<'c>,
        file: FileId,
        reference: &Reference,
        wanted: DefinitionSite,
    ) -> bool {
        let code = self.code;
        let facts = code.facts(file);
        let lookup = code.language(file).lookup;
        let expression = facts.expression(reference.target);
        let wanted_kind = code.symbol(wanted).kind;
        let is_member = matches!(wanted_kind, SymbolKind::Method | SymbolKind::Field);

        // Where a field and a method can share a name, `list.size()` never means the field.
        if reference.usage == Usage::Call
            && wanted_kind == SymbolKind::Field
            && lookup.keeps_fields_apart
        {
            return false;
        }

        match target {
            // The target may be anything that the form of the reference allows.
            ResolvedValue::Unknown | ResolvedValue::Uncertain => match expression {
                Expr::FieldKey(..) => wanted_kind == SymbolKind::Field,
                Expr::TypeName(..) => wanted_kind.is_type(),
                // A plain name can mean a member only in a language that needs no `this`.
                Expr::Name(..) | Expr::Macro(_) => {
                    !is_member || lookup.implicit_member_access == ImplicitMemberAccess::Everywhere
                }
                _ => true,
            },
            ResolvedValue::Symbol(other, _) => {
                if self.overrides(*other, wanted) {
                    return true;
                }

                // A call may be dispatched to an override, except when it is `super.name()`.
                let is_through_super = match expression {
                    Expr::Member(object, _) => {
                        matches!(facts.expression(object), Expr::Inherited(_))
                    }
                    _ => false,
                };
                !is_through_super
                    && (self.overrides(wanted, *other)
                        || self.interface_tie(wanted, *other) != InterfaceTie::None)
            }
            // An import that was not found may have been meant for the file of `wanted`.
            ResolvedValue::External(item) if !is_member => {
                self.is_named_like_module(wanted.file, item.owner)
            }
            ResolvedValue::External(item) | ResolvedValue::ExternalMember(item) => {
                is_member && self.may_implement_external(wanted, item)
            }
            _ => false,
        }
    }

    /// Whether a file or its folder has the name of a module, apart from any extension.
    fn is_named_like_module(&self, file: FileId, module: &str) -> bool {
        let components = self.code.path(file).names();
        let stems = components.filter_map(|name| name.split(|byte| *byte == b'.').next());
        // To Java, the functions of `Text.kt` are those of a class `TextKt`.
        stems.rev().take(2).any(|stem| stem == module.trim_end_matches("Kt").as_bytes())
    }

    /// Whether the project's `member` may be what runs for a member of a library's type.
    fn may_implement_external(
        &mut self,
        member: DefinitionSite,
        external: &ExternalItem<'c>,
    ) -> bool {
        // A trait may be implemented for the library's type, and a member that belongs to none of
        // the project's types may have been added to that type.
        let parent_kind = self.code.parent(member).map(|parent| self.code.symbol(parent).kind);
        if parent_kind == Some(SymbolKind::Trait) || self.resolver.owners(member).is_empty() {
            return true;
        }

        // Otherwise the member's type must inherit from the library's type.
        self.containers_of(member).into_iter().any(|container| {
            self.resolver.hierarchy(container).external_bases.contains(&external.owner)
        })
    }
}

impl std::fmt::Display for Confidence {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
