//! The facts of one file while they are in memory, with the means to find a name in them.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use workgate_grammars::{Facts, SymbolId, TextId};

use super::parts::uses_in;

/// These are a file's facts, and its symbols and imports by their names.
pub(super) struct LoadedFacts {
    pub facts: Facts,
    symbols: ItemsByName,
    imports: ItemsByName,
}

/// This holds the hash of each item's name together with the item's index, sorted.
struct ItemsByName(Box<[(u32, u32)]>);

impl LoadedFacts {
    pub(super) fn new(facts: Facts) -> Self {
        Self {
            symbols: ItemsByName::new(&facts, facts.symbols.iter().map(|symbol| Some(symbol.name))),
            imports: ItemsByName::new(&facts, facts.imports.iter().map(|import| import.name)),
            facts,
        }
    }

    /// Returns the symbols with a name, in source order.
    pub(super) fn symbols_named(&self, name: &str) -> impl Iterator<Item = SymbolId> {
        self.symbols.candidates(name).filter(move |id| self.facts.name_of(*id) == name)
    }

    /// Returns the indexes of the imports that bind a name, in source order.
    pub(super) fn imports_named(&self, name: &str) -> impl Iterator<Item = u32> {
        self.imports.candidates(name).filter(move |index| {
            let bound = self.facts.imports[*index as usize].name;
            bound.is_some_and(|bound| self.facts.text(bound) == name)
        })
    }

    /// Returns the id of a name among the file's texts, if a reference or an import spells it.
    pub(super) fn id_of_used(&self, name: &str) -> Option<TextId> {
        uses_in(&self.facts).find(|id| self.facts.text(*id) == name)
    }

    pub(super) fn size_in_memory(&self) -> usize {
        self.facts.size_in_memory() + size_of_val(&*self.symbols.0) + size_of_val(&*self.imports.0)
    }
}

impl ItemsByName {
    fn new(facts: &Facts, names: impl Iterator<Item = Option<TextId>>) -> Self {
        let named = names.zip(0..).filter_map(|(name, index)| Some((facts.text(name?), index)));
        let mut items: Box<[_]> = named.map(|(name, index)| (hash_of(name), index)).collect();
        items.sort_unstable();
        Self(items)
    }

    fn candidates(&self, name: &str) -> impl Iterator<Item = u32> + use<'_> {
        let wanted = hash_of(name);
        let start = self.0.partition_point(|(hash, _)| *hash < wanted);
        self.0[start..].iter().take_while(move |(hash, _)| *hash == wanted).map(|(_, index)| *index)
    }
}

fn hash_of(name: &str) -> u32 {
    FxBuildHasher.hash_one(name) as u32
}
