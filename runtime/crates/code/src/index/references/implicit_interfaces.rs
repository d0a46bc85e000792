//! Tells whether two members of one name are tied by an interface that a type implements without
//! saying so, as Go's types do.

use std::collections::BTreeMap;

use workgate_grammars::SymbolKind;

use super::ReferenceFinder;
use crate::index::DefinitionSite;
use crate::index::parts::NameRole;

/// This says how certain it is that one of two members implements the other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum InterfaceTie {
    None,
    Possible,
    Certain,
}

/// The methods of a type, with the embedded ones, under their names.
type MethodSet<'c> = BTreeMap<&'c str, Option<Arity>>;

/// An arity is the number of a method's parameters and that of its results.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Arity {
    parameters: usize,
    results: usize,
}

impl<'c> ReferenceFinder<'c> {
    pub(super) fn interface_tie(&mut self, a: DefinitionSite, b: DefinitionSite) -> InterfaceTie {
        if !self.may_match_structurally(a, b) {
            return InterfaceTie::None;
        }
        if !self.code.language(a.file).lookup.has_implicit_interfaces {
            return InterfaceTie::Possible;
        }
        if let Some(&cached) = self.tie_cache.get(&(a, b)) {
            return cached;
        }

        let tie = self.implementation_tie(a, b).max(self.implementation_tie(b, a));
        self.tie_cache.insert((a, b), tie);
        tie
    }

    /// Whether one of two members may implement the other without saying so. In Go and TypeScript,
    /// any member of the right name may be the one behind an interface.
    fn may_match_structurally(&self, a: DefinitionSite, b: DefinitionSite) -> bool {
        let code = self.code;
        let is_member = |site: DefinitionSite| {
            matches!(code.symbol(site).kind, SymbolKind::Method | SymbolKind::Field)
        };
        let is_in_interface = |site: DefinitionSite| {
            let parent_kind = code.parent(site).map(|parent| code.symbol(parent).kind);
            matches!(parent_kind, Some(SymbolKind::Interface | SymbolKind::Type))
        };

        let language = code.language(a.file);
        language.lookup.is_structural
            && language.family == code.language(b.file).family
            && is_member(a)
            && is_member(b)
            && (is_in_interface(a) || is_in_interface(b))
    }

    /// Tells whether the type of `method` has all the methods of the interface around `wanted`.
    fn implementation_tie(
        &mut self,
        method: DefinitionSite,
        wanted: DefinitionSite,
    ) -> InterfaceTie {
        let code = self.code;
        let interface =
            code.parent(wanted).filter(|parent| code.symbol(*parent).kind == SymbolKind::Interface);
        let (Some(interface), SymbolKind::Method) = (interface, code.symbol(method).kind) else {
            return InterfaceTie::None;
        };
        let Some(&owner) = self.containers_of(method).first() else {
            return InterfaceTie::Possible;
        };

        let own_methods = self.method_set(owner);
        let mut tie = InterfaceTie::Certain;
        for (name, arity) in self.method_set(interface) {
            let of_this_method = match own_methods.get(name).map(|own| own.zip(arity)) {
                Some(Some((own, arity))) if own == arity => InterfaceTie::Certain,
                Some(Some(_)) => InterfaceTie::None,
                Some(None) => InterfaceTie::Possible,
                None if self.may_have_further_methods(owner) => InterfaceTie::Possible,
                None => InterfaceTie::None,
            };
            tie = tie.min(of_this_method);
        }
        tie
    }

    fn method_set(&mut self, site: DefinitionSite) -> MethodSet<'c> {
        let code = self.code;
        let mut methods = MethodSet::new();
        for ancestor in &self.resolver.hierarchy(site).ancestors {
            for member in self.members(ancestor.site) {
                let (symbol, name) = (code.symbol(member), code.name(member));
                if symbol.kind == SymbolKind::Method {
                    let signature = code.facts(member.file).text(symbol.signature);
                    methods.entry(name).or_insert_with(|| Arity::of(name, signature));
                }
            }
        }
        methods
    }

    /// Whether a type embeds one from outside the project, or is embedded in one that may add the
    /// methods which it lacks.
    fn may_have_further_methods(&mut self, site: DefinitionSite) -> bool {
        let code = self.code;
        let name = code.name(site);
        let is_embedded = code.files_with(NameRole::Use, name).iter().any(|file| {
            let facts = code.facts(*file);
            let mut bases = facts.symbols.iter().flat_map(|symbol| &symbol.bases);
            bases.any(|base| facts.last_name(*base) == Some(name))
        });
        is_embedded || !self.resolver.hierarchy(site).external_bases.is_empty()
    }
}

impl Arity {
    /// Reads a signature such as `func (c Cup) Fill(a, b int) error`. Returns `None` if it is cut.
    fn of(name: &str, signature: &str) -> Option<Self> {
        let (_, rest) = signature.split_once(&format!("{name}("))?;
        let (parameters, rest) = count_items(rest)?;
        let results = match rest.trim().strip_prefix('(') {
            Some(list) => count_items(list)?.0,
            None => usize::from(!rest.trim().is_empty()),
        };
        Some(Self { parameters, results })
    }
}

/// Counts the items of a list whose opening bracket has been read, and returns the text after it.
fn count_items(list: &str) -> Option<(usize, &str)> {
    let (mut depth, mut commas) = (0, 0);
    for (offset, character) in list.char_indices() {
        match character {
            ')' if depth == 0 => {
                let items = list[..offset].trim();
                let count = commas + usize::from(!items.is_empty() && !items.ends_with(','));
                return Some((count, &list[offset + 1..]));
            }
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            ',' if depth == 0 => commas += 1,
            _ => {}
        }
    }
    None
}
