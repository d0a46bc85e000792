//! The parts in which the facts of a file are stored. All but the first repeat a little of it, so
//! that a query can find out which files it needs without loading any.

use workgate_grammars::{Expr, Facts, Symbol, SymbolKind, TextId};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Change this along with what a part holds, and all files are read again.
pub(super) const FORMAT: u64 = 1;

/// A blanket implementation, `impl<T> Trait for T`, names no type. It is listed among the
/// attachments under this name.
pub(super) const BLANKET_IMPL_KEY: &str = "";

/// A part is one of the things that are stored about a file.
#[derive(Clone, Copy)]
pub(super) enum Part {
    /// The facts themselves, in postcard's format.
    Facts,
    /// The keys of the names in all roles but [`NameRole::Use`].
    DefinedNames,
    /// The keys of the names in that role.
    UsedNames,
    /// The names of the symbols that users see, each on a line.
    Spellings,
}

/// A role is a way in which a file can have a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum NameRole {
    /// The name is that of a symbol other than a [`Self::Field`].
    Definition,
    /// The name is that of a field in a type's body. Fields are many, and most lookups want none.
    Field,
    /// A symbol is written outside of its type of this name, as Rust's `impl` blocks and Go's
    /// methods are.
    Attachment,
    /// An import binds the name.
    Import,
    /// A reference or an import spells the name.
    Use,
}

/// A key is the hash of a name in one role. Two names rarely share one, so a file that has a key
/// only probably has the name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct NameKey(pub u32);

impl Part {
    pub(super) const ALL: [Self; 4] =
        [Self::Facts, Self::DefinedNames, Self::UsedNames, Self::Spellings];

    pub(super) fn pack(self, facts: &Facts) -> Vec<u8> {
        match self {
            Self::Facts => postcard::to_stdvec(facts).expect("facts are plain data"),
            Self::DefinedNames => pack_keys(defined_keys(facts)),
            Self::UsedNames => {
                let names = used_names(facts).into_iter();
                pack_keys(names.map(|name| NameRole::Use.key(facts.text(name))).collect())
            }
            Self::Spellings => {
                let names: Vec<_> = facts.shown_symbols().map(|id| facts.name_of(id)).collect();
                names.join("\n").into_bytes()
            }
        }
    }
}

impl NameRole {
    pub(super) fn key(self, name: &str) -> NameKey {
        NameKey(xxh3_64_with_seed(name.as_bytes(), self as u64) as u32)
    }

    pub(super) fn of_symbol(symbol: &Symbol) -> Self {
        let is_field = symbol.kind == SymbolKind::Field && symbol.parent.is_some();
        if is_field { Self::Field } else { Self::Definition }
    }
}

pub(super) fn unpack_keys(part: &[u8]) -> impl Iterator<Item = NameKey> {
    part.as_chunks().0.iter().map(|bytes| NameKey(u32::from_le_bytes(*bytes)))
}

/// Returns the name under which a symbol is listed among the attachments, or `None` if the symbol
/// is not written outside of a type.
pub(super) fn attachment_name<'a>(facts: &'a Facts, symbol: &Symbol) -> Option<&'a str> {
    let owner = symbol.owner?;
    match facts.expression(owner) {
        Expr::TypeParameter { .. } => Some(BLANKET_IMPL_KEY),
        _ => facts.last_name(owner),
    }
}

/// Returns the names that a file's references and imports spell, some of them many times.
pub(super) fn uses_in(facts: &Facts) -> impl Iterator<Item = TextId> {
    let referenced = facts.references.iter().map(|reference| reference.name);
    referenced.chain(facts.imports.iter().filter_map(|import| facts.last_name_id(import.target)))
}

fn used_names(facts: &Facts) -> Vec<TextId> {
    let mut names: Vec<_> = uses_in(facts).collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn defined_keys(facts: &Facts) -> Vec<NameKey> {
    let mut keys = Vec::new();
    for symbol in &facts.symbols {
        keys.push(NameRole::of_symbol(symbol).key(facts.text(symbol.name)));
        keys.extend(attachment_name(facts, symbol).map(|name| NameRole::Attachment.key(name)));
    }
    let imported = facts.imports.iter().filter_map(|import| import.name);
    keys.extend(imported.map(|name| NameRole::Import.key(facts.text(name))));
    keys
}

fn pack_keys(mut keys: Vec<NameKey>) -> Vec<u8> {
    keys.sort_unstable();
    keys.dedup();
    keys.into_iter().flat_map(|key| key.0.to_le_bytes()).collect()
}
