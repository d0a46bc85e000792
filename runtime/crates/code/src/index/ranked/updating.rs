//! Keeps the stored terms of a workspace's files up to date with the disk.
//!
//! This has a backlog of its own, so that no question about symbols waits for it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use workgate_base::database::{Database, Durability};
use workgate_base::error::Result;
use workgate_workspace::tree::{ChangeBookmark, FileList, Listing, ListingChanges};
use workgate_workspace::{FileStamp, WorkspacePath};

use super::paths::{PathParts, is_data};
use super::postings::{self, FILES_PER_GROUP, Strength, TextRecord};
use super::words::{Term, Vocabulary, words};
use crate::index::parts::Part;
use crate::index::reading::{PARSER_POOL, take_batch};
use crate::index::{Codebase, is_indexable};

/// Change this along with the way in which terms or strengths are made, and all files are read
/// again.
const REVISION: i64 = 1;

/// Files with these endings are known to be no text, and need not be opened.
const BINARY_ENDINGS: [&str; 8] = [".gif", ".gz", ".jpg", ".mo", ".pdf", ".png", ".woff2", ".zip"];

/// BM25's `k1`: the number of uses that give a term half of its greatest strength.
const USES_FOR_HALF_STRENGTH: f32 = 2.0;
/// BM25's `b`, with a fixed usual length, so that a file's strengths depend on no other file.
const LENGTH_INFLUENCE: f32 = 0.5;
const USUAL_WORD_COUNT: f32 = 1000.0;
/// A word in the name of a symbol, of the file or of a folder counts as this many uses.
const USES_PER_SYMBOL: f32 = 2.0;
const USES_PER_FILE_NAME: f32 = 4.0;
const USES_PER_FOLDER: f32 = 1.0;

/// The word index is the part of the index that ranked search reads.
pub(crate) struct WordIndex {
    pub(super) database: Arc<Database>,
    file_list: Arc<FileList>,
    pub backlog: Mutex<WordBacklog>,
}

/// The backlog is the work that remains before the stored terms match the disk.
#[derive(Default)]
pub(crate) struct WordBacklog {
    /// The identity of the database file. If the file is replaced, the work starts again.
    database: Option<u64>,
    bookmark: ChangeBookmark,
    /// The files that are to be read or removed, with their sizes in bytes.
    pending: BTreeMap<WorkspacePath, u64>,
    /// The threads' vocabularies, which are kept from batch to batch until the work is done.
    vocabularies: Mutex<Vec<Vocabulary>>,
}

impl WordIndex {
    pub(crate) fn new(database: Arc<Database>, file_list: Arc<FileList>) -> Self {
        Self { database, file_list, backlog: Mutex::default() }
    }

    /// Takes in the latest changes, stores one batch of files, and returns how many are left.
    pub(crate) fn process_batch(
        &self,
        backlog: &mut WordBacklog,
        code: &Codebase,
    ) -> Result<usize> {
        let outcome = self.queue_changed_files(backlog, code).and_then(|listing| {
            let batch = take_batch(&mut backlog.pending);
            self.store(&batch, &listing, code, &backlog.vocabularies)
        });

        if outcome.is_err() {
            *backlog = WordBacklog::default();
        } else if backlog.pending.is_empty() {
            backlog.vocabularies = Mutex::default();
        }
        outcome.map(|()| backlog.pending.len())
    }

    fn queue_changed_files(
        &self,
        backlog: &mut WordBacklog,
        code: &Codebase,
    ) -> Result<Arc<Listing>> {
        self.database.read(|_| Ok(()))?;
        let database = self.database.file_identity();
        if backlog.database != database {
            *backlog = WordBacklog { database, ..WordBacklog::default() };
        }

        let (listing, changes, bookmark) = self.file_list.changes_since(backlog.bookmark);
        backlog.bookmark = bookmark;
        let mut queue_if_changed = |path: &WorkspacePath, stored: Option<Option<i64>>| {
            let stamp = searchable_stamp(path, &listing, code);
            if stored != stamp.map(|stamp| Some(fingerprint_of(&stamp, code))) {
                backlog.pending.insert(path.clone(), stamp.map_or(0, |stamp| stamp.size));
            }
        };

        self.database.read(|db| {
            if let ListingChanges::Paths(paths) = &changes {
                for path in paths {
                    queue_if_changed(path, postings::fingerprint(db, path)?);
                }
            } else {
                let mut stored = postings::fingerprints(db)?;
                listing.entries.keys().for_each(|path| queue_if_changed(path, stored.remove(path)));
                stored.iter().for_each(|(gone, known)| queue_if_changed(gone, Some(*known)));
            }
            Ok(())
        })?;
        Ok(listing)
    }

    fn store(
        &self,
        paths: &[WorkspacePath],
        listing: &Listing,
        code: &Codebase,
        vocabularies: &Mutex<Vec<Vocabulary>>,
    ) -> Result<()> {
        let store_group = |paths: &[WorkspacePath]| {
            let mut vocabulary = vocabularies.lock().pop().unwrap_or_default();
            let mut read = |path| {
                searchable_stamp(path, listing, code)?;
                read_file(path, code, &mut vocabulary)
            };
            let records: Vec<_> = paths.iter().map(|path| (path.clone(), read(path))).collect();
            vocabularies.lock().push(vocabulary);
            self.database.write(Durability::Deferred, |db| postings::replace(db, &records))
        };

        // The largest files come first, so each group is dealt every so many of them.
        let group_count = paths.len().div_ceil(FILES_PER_GROUP);
        let group = |first| Vec::from_iter(paths.iter().skip(first).step_by(group_count).cloned());
        PARSER_POOL.install(|| {
            (0..group_count).into_par_iter().try_for_each(|first| store_group(&group(first)))
        })
    }
}

/// Returns the stamp of a file, if ranked search covers it.
fn searchable_stamp(path: &WorkspacePath, listing: &Listing, code: &Codebase) -> Option<FileStamp> {
    let is_binary =
        BINARY_ENDINGS.iter().any(|ending| path.as_bytes().ends_with(ending.as_bytes()));
    let entry = listing.entries.get(path)?;
    // The database outlives the setting that shows secrets, so none of them gets into it.
    let is_covered =
        !is_binary && !path.is_secret() && is_indexable(path, entry, &code.state.worktrees);
    is_covered.then_some(entry.stamp)
}

/// Returns a number that changes with all that a file's terms depend on. That includes whether this
/// runtime may read it, since another may have another limit.
fn fingerprint_of(stamp: &FileStamp, code: &Codebase) -> i64 {
    let fingerprint = stamp.fingerprint() ^ REVISION;
    if stamp.size > code.state.workspace.settings.max_file_size.0 {
        !fingerprint
    } else {
        fingerprint
    }
}

/// Finds a file's terms. One whose text cannot be had still has those of its path. Returns `None`
/// if the file is gone.
fn read_file(
    path: &WorkspacePath,
    code: &Codebase,
    vocabulary: &mut Vocabulary,
) -> Option<TextRecord> {
    let stamp = code.state.workspace.stamp(path).ok().flatten()?;
    let fingerprint = stamp.is_settled().then(|| fingerprint_of(&stamp, code));
    let text = if is_data(path) { None } else { code.state.workspace.read_text(path) };
    let text = text.unwrap_or_default();

    let mut uses = count_terms(words(&text), vocabulary);
    let word_count: f32 = uses.values().sum();
    let length_factor = 1.0 - LENGTH_INFLUENCE + LENGTH_INFLUENCE * word_count / USUAL_WORD_COUNT;
    uses.values_mut().for_each(|count| *count /= length_factor);

    let mut add_uses = |words: &mut dyn Iterator<Item = &str>, weight: f32| {
        for (term, count) in count_terms(words, vocabulary) {
            *uses.entry(term).or_default() += weight * count.sqrt();
        }
    };
    for spellings in code.state.files.parts(Part::Spellings, code.id_of(path).as_slice()) {
        add_uses(&mut words(&String::from_utf8_lossy(&spellings)), USES_PER_SYMBOL);
    }
    let PathParts { folders, name } = PathParts::of(path);
    add_uses(&mut words(&name), USES_PER_FILE_NAME);
    add_uses(&mut words(&folders), USES_PER_FOLDER);

    let strength = |uses: f32| f32::from(Strength::MAX) * uses / (uses + USES_FOR_HALF_STRENGTH);
    let terms = uses.into_iter().map(|(term, uses)| (term, strength(uses).ceil() as Strength));
    Some(TextRecord { fingerprint, terms: terms.collect() })
}

fn count_terms<'a>(
    words: impl Iterator<Item = &'a str>,
    vocabulary: &mut Vocabulary,
) -> FxHashMap<Term, f32> {
    let mut counts = FxHashMap::default();
    for word in words {
        *counts.entry(vocabulary.term(word)).or_default() += 1.0;
    }
    counts
}
