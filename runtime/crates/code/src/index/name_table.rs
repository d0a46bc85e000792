//! An inverted index, which leads from the key of a name to the files that have it.
//!
//! It is filled from the files' stored parts when it is first asked, and takes four bytes for each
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

// The bits that the bucket implies make room in an entry for the file.
const _: () = assert!(FILES_PER_GROUP <= 1 << BUCKET_BITS);

/// A name table has a group for each run of file ids. Copies of a table share their groups.
#[derive(Clone, Default)]
pub(super) struct NameTable(Vec<OnceLock<Arc<Group>>>);

struct Group {
    /// The entries, bucket after bucket.
    entries: Vec<Entry>,
    /// Where each bucket begins, and at last where the entries end.
    bucket_starts: Vec<u32>,
}

/// An entry says that a file has a key. It holds the bits of the key that its bucket does not
/// imply, and below them the file's number in the group.
#[derive(Clone, Copy, Default)]
struct Entry(u32);

/// This is a function that returns all keys of the files in a range, each with its file.
pub(super) trait ReadKeys: Fn(Range<FileId>) -> Vec<(NameKey, FileId)> + Sync {}

impl<F: Fn(Range<FileId>) -> Vec<(NameKey, FileId)> + Sync> ReadKeys for F {}

impl NameTable {
    /// Returns the files that have a key, in the order of their ids.
    pub(super) fn files_with(&self, key: NameKey, read_keys: impl ReadKeys) -> Vec<FileId> {
        let group_at = |number: usize| {
            let first = number as FileId * FILES_PER_GROUP;
            self.0[number].get_or_init(|| {
                Arc::new(Group::of(read_keys(first..first + FILES_PER_GROUP).iter().copied()))
            })
        };
        if self.0.iter().any(|group| group.get().is_none()) {
            let fill = |number| _ = group_at(number);
            QUERY_POOL.install(|| (0..self.0.len()).into_par_iter().for_each(fill));
        }

        let mut files = Vec::new();
        for number in 0..self.0.len() {
            let in_bucket = group_at(number).bucket(bucket_of(key), number);
            files.extend(in_bucket.filter(|(other, _)| *other == key).map(|(_, file)| file));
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

            let mut added: Vec<_> =
                files.iter().flat_map(|&file| read_keys(file..file + 1)).collect();
            added.sort_unstable();

            // Most edits leave a file's names as they were.
            let all = (0..1 << BUCKET_BITS).flat_map(|bucket| group.bucket(bucket, number));
            let is_changed = |(_, file): &(NameKey, FileId)| files.binary_search(file).is_ok();
            let mut removed: Vec<_> = all.clone().filter(is_changed).collect();
            removed.sort_unstable();
            if removed != added {
                let new = added.iter().filter(|pair| removed.binary_search(pair).is_err());
                gained.extend(new.map(|(key, _)| *key));

                let kept = all.filter(|pair| !is_changed(pair));
                *group = Arc::new(Group::of(kept.chain(added.iter().copied())));
            }
        }
        gained
    }
}

impl Group {
    /// Counts the keys of each bucket, and then puts each one in its place.
    fn of(keys: impl Iterator<Item = (NameKey, FileId)> + Clone) -> Self {
        let mut bucket_starts = vec![0; (1 << BUCKET_BITS) + 1];
        keys.clone().for_each(|(key, _)| bucket_starts[bucket_of(key) as usize + 1] += 1);
        let mut total = 0;
        for start in &mut bucket_starts {
            total += *start;
            *start = total;
        }

        let mut next_places = bucket_starts.clone();
        let mut entries = vec![Entry::default(); total as usize];
        keys.for_each(|(key, file)| {
            let place = &mut next_places[bucket_of(key) as usize];
            entries[*place as usize] = Entry((key.0 << BUCKET_BITS) | (file % FILES_PER_GROUP));
            *place += 1;
        });
        Self { entries, bucket_starts }
    }

    /// Returns the keys in a bucket, each with its file. `number` is that of this group.
    fn bucket(
        &self,
        bucket: u32,
        number: usize,
    ) -> impl Iterator<Item = (NameKey, FileId)> + Clone {
        let [start, end] = [bucket, bucket + 1].map(|at| self.bucket_starts[at as usize] as usize);
        self.entries[start..end].iter().map(move |Entry(bits)| {
            let key = (bucket << (u32::BITS - BUCKET_BITS)) | (bits >> BUCKET_BITS);
            (NameKey(key), number as FileId * FILES_PER_GROUP + bits % FILES_PER_GROUP)
        })
    }
}

fn bucket_of(key: NameKey) -> u32 {
    key.0 >> (u32::BITS - BUCKET_BITS)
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
