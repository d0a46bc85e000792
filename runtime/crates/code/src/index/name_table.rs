//! An inverted index, which leads from a name to the places in all files that have that name.

use rustc_hash::FxHashMap;

use super::FileId;

/// A name table maps each name to its entries.
///
/// The entries of a name are kept sorted, so that a binary search finds those of one file.
#[derive(Clone, Default)]
pub(super) struct NameTable(FxHashMap<Box<str>, Vec<NameEntry>>);

/// An entry points to one item in the facts of a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct NameEntry {
    pub file: FileId,
    /// The index of a symbol, an import or a text, depending on the table that holds the entry.
    pub index: u32,
}

impl NameTable {
    pub(super) fn add(&mut self, name: &str, entry: NameEntry) {
        let Some(entries) = self.0.get_mut(name) else {
            self.0.insert(name.into(), vec![entry]);
            return;
        };

        // A new file has the highest id, so during a build most entries belong at the end.
        if entries.last().is_none_or(|last| *last < entry) {
            entries.push(entry);
        } else {
            let position = entries.partition_point(|other| *other < entry);
            entries.insert(position, entry);
        }
    }

    pub(super) fn remove(&mut self, name: &str, entry: NameEntry) {
        let Some(entries) = self.0.get_mut(name) else { return };
        if let Ok(position) = entries.binary_search(&entry) {
            entries.remove(position);
        }
        if entries.is_empty() {
            self.0.remove(name);
        }
    }

    /// Returns the entries of a name, sorted by file id and index.
    pub(super) fn get(&self, name: &str) -> &[NameEntry] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    /// Returns the indexes of a name's entries in one file, in ascending order.
    pub(crate) fn in_file(&self, name: &str, file: FileId) -> impl Iterator<Item = u32> + use<'_> {
        let entries = self.get(name);
        let start = entries.partition_point(|entry| entry.file < file);
        entries[start..].iter().take_while(move |entry| entry.file == file).map(|entry| entry.index)
    }

    /// Returns all names, in no particular order.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| &**name)
    }
}
