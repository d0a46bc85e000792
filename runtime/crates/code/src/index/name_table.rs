//! An inverted index, which leads from the key of a name to the files that have it.
//!
//! It is filled from the files' stored parts when it is first asked, and takes six bytes for each
//! name in each file.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::FileId;
use super::parts::NameKey;
use super::reading::QUERY_POOL;

/// A lookup searches each group, and a change rewrites one.
const FILES_PER_GROUP: FileId = 1024;

/// A group sorts its entries into buckets, by this many of their keys' highest bits.
const BUCKET_BITS: u32 = 12;

/// A name table has a group for each run of file ids. Copies of a table share their groups.
#[derive(Clone, Default)]
pub(super) struct NameTable(Vec<OnceLock<Arc<Group>>>);

struct Group {
    /// The entries, bucket after bucket.
    entries: Vec<Entry>,
    /// Where each bucket begins, and at last where the entries end.
    bucket_starts: Vec<u32>,
}

/// An entry says that a file has a key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(2))]
struct Entry {
    key: NameKey,
    file_in_group: u16,
}

/// This is a function that returns all keys of the files in a range, each with its file.
pub(super) trait ReadKeys: Fn(Range<FileId>) -> Vec<(NameKey, FileId)> + Sync {}

impl<F: Fn(Range<FileId>) -> Vec<(NameKey, FileId)> + Sync> ReadKeys for F {}

impl NameTable {
    /// Returns the files that have a key, in the order of their ids.
    pub(super) fn files_with(&self, key: NameKey, read_keys: impl ReadKeys) -> Vec<FileId> {
        let group_at = |number: usize| {
            let first = number as FileId * FILES_PER_GROUP;
            self.0[number].get_or_init(|| {
                let keys = read_keys(first..first + FILES_PER_GROUP);
                Arc::new(Group::of(keys.iter().copied().map(Entry::new)))
            })
        };
        if self.0.iter().any(|group| group.get().is_none()) {
            let fill = |number| _ = group_at(number);
            QUERY_POOL.install(|| (0..self.0.len()).into_par_iter().for_each(fill));
        }

        let mut files = Vec::new();
        for number in 0..self.0.len() {
            let first = number as FileId * FILES_PER_GROUP;
            let with_key = group_at(number).bucket_for(key).iter().filter(|it| it.key() == key);
            files.extend(with_key.map(|entry| first + FileId::from(entry.file_in_group)));
        }
        files.sort_unstable();
        files
    }

    /// Takes in that some files are new, changed or gone. They must be sorted. Returns the keys
    /// that any of them has gained, as far as the table is filled.
    pub(super) fn update(&mut self, changed: &[FileId], read_keys: impl ReadKeys) -> Vec<NameKey> {
        let mut gained = Vec::new();
        for files in changed.chunk_by(|a, b| a / FILES_PER_GROUP == b / FILES_PER_GROUP) {
            let number = (files[0] / FILES_PER_GROUP) as usize;
            self.0.resize(self.0.len().max(number + 1), OnceLock::new());
            let Some(group) = self.0[number].get_mut() else { continue };

            let mut is_changed = [false; FILES_PER_GROUP as usize];
            let mut added = Vec::new();
            for &file in files {
                is_changed[(file % FILES_PER_GROUP) as usize] = true;
                added.extend(read_keys(file..file + 1).into_iter().map(Entry::new));
            }
            added.sort_unstable();

            // Most edits leave a file's names as they were.
            let is_replaced = |entry: &Entry| is_changed[usize::from(entry.file_in_group)];
            let mut removed: Vec<_> = group.entries.iter().copied().filter(is_replaced).collect();
            removed.sort_unstable();
            if removed != added {
                let new = added.iter().filter(|entry| removed.binary_search(entry).is_err());
                gained.extend(new.map(|entry| entry.key()));

                let kept = group.entries.iter().filter(|entry| !is_replaced(entry));
                *group = Arc::new(Group::of(kept.chain(&added).copied()));
            }
        }
        gained
    }
}

impl Group {
    /// Counts the entries of each bucket, and then puts each one in its place.
    fn of(entries: impl Iterator<Item = Entry> + Clone) -> Self {
        let mut bucket_starts = vec![0; (1 << BUCKET_BITS) + 1];
        for entry in entries.clone() {
            bucket_starts[bucket_of(entry.key()) + 1] += 1;
        }
        let mut total = 0;
        for start in &mut bucket_starts {
            total += *start;
            *start = total;
        }

        let mut next_places = bucket_starts.clone();
        let mut placed = vec![Entry::new((NameKey(0), 0)); total as usize];
        for entry in entries {
            let place = &mut next_places[bucket_of(entry.key())];
            placed[*place as usize] = entry;
            *place += 1;
        }
        Self { entries: placed, bucket_starts }
    }

    fn bucket_for(&self, key: NameKey) -> &[Entry] {
        let bucket = bucket_of(key);
        &self.entries[self.bucket_starts[bucket] as usize..self.bucket_starts[bucket + 1] as usize]
    }
}

impl Entry {
    fn new((key, file): (NameKey, FileId)) -> Self {
        Self { key, file_in_group: (file % FILES_PER_GROUP) as u16 }
    }

    /// A packed field cannot be borrowed, so this copies it.
    fn key(self) -> NameKey {
        self.key
    }
}

fn bucket_of(key: NameKey) -> usize {
    (key.0 >> (u32::BITS - BUCKET_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn reader(keys: &BTreeSet<(FileId, u32)>) -> impl ReadKeys {
        |files: Range<FileId>| {
            let in_range = keys.range((files.start, 0)..(files.end, 0));
            in_range.map(|&(file, key)| (NameKey(key), file)).collect()
        }
    }

    #[test]
    fn a_table_follows_changes_in_any_group_and_leaves_its_copy_alone() {
        let mut keys = BTreeSet::from([(3, 7), (1023, 7), (1024, 7), (2500, 7), (2500, 9)]);
        let mut table = NameTable::default();
        table.update(&[3, 1023, 1024, 2500], reader(&keys));
        assert_eq!(table.files_with(NameKey(7), reader(&keys)), [3, 1023, 1024, 2500]);
        let copy = table.clone();

        keys.remove(&(1024, 7));
        keys.extend([(2, 7), (2500, 1), (4000, 7)]);
        let gained = table.update(&[2, 1024, 2500, 4000], reader(&keys));
        assert!(gained == [NameKey(7), NameKey(1)]);
        assert_eq!(table.files_with(NameKey(7), reader(&keys)), [2, 3, 1023, 2500, 4000]);
        assert_eq!(copy.files_with(NameKey(7), reader(&keys)), [3, 1023, 1024, 2500]);
    }
}
