//! Finds the symbols that are related to a symbol: its members, its overrides, its constructors,
//! and those with which a new name would conflict.

use workgate_base::error::Result;
use workgate_grammars::SymbolKind;

use super::ReferenceFinder;
use super::implicit_interfaces::InterfaceTie;
use crate::index::{DefinitionSite, LogicalSymbol};

impl ReferenceFinder<'_> {
    /// Returns the members of a type or a module, wherever they are written. Those in the symbol's
    /// own file come first.
    pub fn members(&mut self, site: DefinitionSite) -> Vec<DefinitionSite> {
        let code = self.code;

        // An attachment is either a block of members, as in Rust, or a single member, as in Go.
        let mut containers =
            if code.is_open_type(site) { code.logical_symbol(site).sites } else { vec![site] };
        let mut members = Vec::new();
        for &attachment in self.resolver.attached_to(site).iter() {
            if code.symbol(attachment).kind == SymbolKind::Extension {
                containers.push(attachment);
            } else {
                members.push(attachment);
            }
        }

        for container in containers {
            let file = container.file;
            let symbols = code.facts(file).shown_symbols().map(|id| DefinitionSite { file, id });
            members.extend(symbols.filter(|member| code.parent(*member) == Some(container)));
        }

        members.sort_by_key(|member| (member.file != site.file, code.path(member.file), member.id));
        members
    }

    /// Returns a symbol together with all the members that it overrides, all that override those,
    /// and so on. These are the definitions that must be renamed together.
    pub(crate) fn override_family(&mut self, symbol: &LogicalSymbol) -> Result<LogicalSymbol> {
        let code = self.code;
        let mut candidates = code.definitions_named(code.name(symbol.main));
        candidates.retain(|candidate| !symbol.sites.contains(candidate));

        // Each site that joins the family is in its turn compared with the remaining candidates.
        let mut family = symbol.clone();
        let mut compared_count = 0;
        while let Some(&member) = family.sites.get(compared_count) {
            self.context.check()?;
            let is_related = |candidate: &mut DefinitionSite| {
                code.are_same_symbol(member, *candidate)
                    || self.overrides(member, *candidate)
                    || self.overrides(*candidate, member)
                    || self.interface_tie(member, *candidate) == InterfaceTie::Certain
            };
            family.sites.extend(candidates.extract_if(.., is_related));
            compared_count += 1;
        }
        Ok(family)
    }

    /// Returns the members that override or implement a member.
    pub fn overriders(&mut self, site: DefinitionSite) -> Vec<DefinitionSite> {
        if !self.kinds_allow_override(site, site) {
            return Vec::new();
        }
        let mut candidates = self.code.definitions_named(self.code.name(site));
        candidates.retain(|candidate| self.overrides(*candidate, site));
        candidates
    }

    /// Returns the members outside a family that may implement an interface in it without saying
    /// so, and the members of interfaces that the family may implement in that way.
    pub(crate) fn structural_matches(&mut self, family: &LogicalSymbol) -> Vec<DefinitionSite> {
        let mut candidates = self.code.definitions_named(self.code.name(family.main));
        candidates.retain(|candidate| {
            !family.sites.contains(candidate)
                && family
                    .sites
                    .iter()
                    .any(|site| self.interface_tie(*site, *candidate) != InterfaceTie::None)
        });
        candidates
    }

    /// Returns the type of a constructor that is named after it, and any other symbol as it is.
    pub(crate) fn giver_of_name(&mut self, symbol: LogicalSymbol) -> LogicalSymbol {
        match self.types_constructed_by(symbol.main).first() {
            Some(constructed) => self.code.logical_symbol(*constructed),
            None => symbol,
        }
    }

    /// Returns the owners of a constructor that is named after its type, and else nothing.
    pub(super) fn types_constructed_by(&mut self, site: DefinitionSite) -> Vec<DefinitionSite> {
        if self.code.is_named_after_its_type(site) {
            self.resolver.owners(site)
        } else {
            Vec::new()
        }
    }

    /// Returns the constructors and destructors that are named after a type, such as
    /// `Point::Point` and `Point::~Point`.
    pub(crate) fn constructors(&mut self, symbol: &LogicalSymbol) -> Vec<DefinitionSite> {
        let code = self.code;
        let name = code.name(symbol.main);
        let destructor_name = format!("~{name}");
        let mut members = code.definitions_named(name);
        members.extend(code.definitions_named(&destructor_name));
        members.retain(|site| {
            let is_destructor = code.name(*site) != name;
            (code.is_named_after_its_type(*site) || is_destructor)
                && self.resolver.owners(*site).iter().any(|owner| symbol.sites.contains(owner))
        });
        members
    }

    /// Returns a definition that a symbol would hide, override or collide with if it were renamed
    /// to `new_name`.
    pub(crate) fn conflicting_definition(
        &mut self,
        symbol: &LogicalSymbol,
        new_name: &str,
    ) -> Option<DefinitionSite> {
        let code = self.code;
        code.definitions_named(new_name).into_iter().find(|&other| {
            code.symbol(other).is_shown()
                && symbol.sites.iter().any(|&site| self.would_conflict(site, other))
        })
    }

    /// Whether `member` overrides or implements `base_member`. Their names are not compared.
    pub(super) fn overrides(
        &mut self,
        member: DefinitionSite,
        base_member: DefinitionSite,
    ) -> bool {
        if !self.kinds_allow_override(member, base_member) {
            return false;
        }
        if let Some(&cached) = self.override_cache.get(&(member, base_member)) {
            return cached;
        }

        // Nothing overrides a member that a block such as `impl User` gives to one type.
        let code = self.code;
        let base_parent_kind = code.parent(base_member).map(|parent| code.symbol(parent).kind);
        let base_types = if base_parent_kind == Some(SymbolKind::Extension) {
            Vec::new()
        } else {
            self.resolver.owners(base_member)
        };

        let overrides = self.containers_of(member).into_iter().any(|container| {
            let hierarchy = self.resolver.hierarchy(container);
            base_types.iter().any(|base| *base != container && hierarchy.contains(*base))
        });
        self.override_cache.insert((member, base_member), overrides);
        overrides
    }

    /// Returns the symbols whose bases decide what a member can override. That is the type or the
    /// `impl` block around the member, or for a member that stands alone, the type that it names.
    pub(super) fn containers_of(&mut self, member: DefinitionSite) -> Vec<DefinitionSite> {
        if self.code.symbol(member).owner.is_some() {
            self.resolver.owners(member)
        } else {
            Vec::from_iter(self.code.parent(member))
        }
    }

    /// Whether two symbols are of kinds such that the first could override the second. A
    /// constructor overrides nothing.
    fn kinds_allow_override(&self, member: DefinitionSite, base_member: DefinitionSite) -> bool {
        let code = self.code;
        let lookup = code.language(member.file).lookup;
        let kind = code.symbol(member).kind;
        let base_kind = code.symbol(base_member).kind;

        let is_overridable = |kind: SymbolKind| {
            matches!(
                kind,
                SymbolKind::Method | SymbolKind::Field | SymbolKind::Constant | SymbolKind::Type
            )
        };
        let is_field_and_other = lookup.keeps_fields_apart
            && (kind == SymbolKind::Field) != (base_kind == SymbolKind::Field);
        let is_constructor = lookup.constructor == Some(code.name(member));
        is_overridable(kind) && is_overridable(base_kind) && !is_field_and_other && !is_constructor
    }

    /// Whether two symbols would get in each other's way if they had the same name.
    fn would_conflict(&mut self, site: DefinitionSite, other: DefinitionSite) -> bool {
        let owners = self.resolver.owners(site);
        let other_owners = self.resolver.owners(other);

        // Symbols without an owner are at the top level, which is a scope of its own in each file.
        let is_in_same_scope =
            owners == other_owners && (site.file == other.file || !owners.is_empty());
        is_in_same_scope || self.overrides(site, other) || self.overrides(other, site)
    }
}
