//! Turns files on disk into entries of the index. A file is parsed only if the store lacks its
//! present content.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use parking_lot::Mutex;
use rayon::prelude::*;
use workgate_base::hash::Hash;
use workgate_grammars::{Facts, language_of};
use workgate_workspace::{Workspace, WorkspacePath, text};

use super::store::{FactsStore, FileEntry, Update};

/// A batch ends when it reaches this many files, so that waiting queries get their turn.
const MAX_BATCH_FILES: usize = 1024;
/// A batch also ends with the file that brings it to this many bytes.
const MAX_BATCH_BYTES: u64 = 6 << 20;
/// New rows are written to the store once this many have been collected.
const ROWS_PER_TRANSACTION: usize = 100;
const STACK_BYTES: usize = 8 << 20;

/// Parsing has its own thread pool, so that a file which stalls the parser holds up no search.
pub(crate) static PARSER_POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(new_thread_pool);

/// Large queries have their own threads too, so that neither a search nor the parser waits for one.
pub(super) static QUERY_POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(new_thread_pool);

/// This is the outcome of reading one file.
enum Reading {
    /// Nothing is to be stored. The file is gone if it has no entry.
    Settled(Option<FileEntry>),
    ToBeStored(Update),
}

fn new_thread_pool() -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().expect("threads can be started")
}

/// Removes the next batch from the pending files, which are given with their sizes.
///
/// The largest files of the batch come first, so that all threads finish at about the same time.
pub(crate) fn take_batch(pending: &mut BTreeMap<WorkspacePath, u64>) -> Vec<WorkspacePath> {
    let mut batch = Vec::new();
    let mut total_bytes = 0;
    while batch.len() < MAX_BATCH_FILES
        && total_bytes < MAX_BATCH_BYTES
        && let Some((path, size)) = pending.pop_first()
    {
        total_bytes += size;
        batch.push((path, size));
    }

    batch.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
    batch.into_iter().map(|(path, _)| path).collect()
}

/// Reads files in parallel, and saves to the store what it lacked.
///
/// The entries are returned sorted by path. A file that is gone has `None`.
pub(super) fn read_batch(
    workspace: &Workspace,
    store: &FactsStore,
    paths: &[WorkspacePath],
) -> Vec<(WorkspacePath, Option<FileEntry>)> {
    if paths.is_empty() {
        return Vec::new();
    }

    let save = |updates| {
        let saved = store.save(updates).into_iter();
        saved.map(|(path, entry)| (path, Some(entry))).collect::<Vec<_>>()
    };
    let unsaved = Mutex::new(Vec::new());
    let read_and_save = |(path, stored): (&WorkspacePath, _)| {
        let update = match read_file(workspace, path, stored) {
            Reading::Settled(entry) => return vec![(path.clone(), entry)],
            Reading::ToBeStored(update) => update,
        };

        let mut updates = unsaved.lock();
        updates.push((path.clone(), update));
        let has_enough = updates.len() >= ROWS_PER_TRANSACTION;
        let updates_to_save = if has_enough { std::mem::take(&mut *updates) } else { Vec::new() };

        // The lock is released first, so that the other threads go on while this one writes.
        drop(updates);
        save(updates_to_save)
    };

    let work = paths.iter().zip(store.entries_of(paths));
    let mut entries: Vec<_> =
        PARSER_POOL.install(|| work.par_bridge().flat_map_iter(read_and_save).collect());
    entries.extend(save(unsaved.into_inner()));

    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    entries
}

/// Parses a text as the source file at `path`. Returns `None` if the path is not that of a source
/// file, or if the parser gives up on the text.
pub(crate) fn facts_of(path: &WorkspacePath, source: &str) -> Option<Facts> {
    let language = language_of(path.as_bytes())?;
    // A panic over one odd file must not take the whole index with it.
    catch_unwind(AssertUnwindSafe(|| language.extract(source))).ok()?
}

fn read_file(workspace: &Workspace, path: &WorkspacePath, stored: Option<FileEntry>) -> Reading {
    let Ok(Some(stamp)) = workspace.stamp(path) else { return Reading::Settled(None) };
    let fingerprint = stamp.settled_fingerprint();

    // If the fingerprints match, the file need not even be read. A runtime with a higher limit may
    // have stored it, though.
    let limit = workspace.settings.max_file_size.0;
    let is_current = |entry: &FileEntry| fingerprint.is_some() && entry.fingerprint == fingerprint;
    if stamp.size <= limit && stored.as_ref().is_some_and(is_current) {
        return Reading::Settled(stored);
    }
    let Ok(bytes) = workspace.read(path, limit) else {
        // The file is too large or unreadable. An entry without facts marks it as skipped.
        return Reading::Settled(Some(FileEntry::in_memory(fingerprint, Hash::default(), None)));
    };

    let hash = Hash::of(&bytes);
    Reading::ToBeStored(match stored.filter(|stored| stored.hash == hash) {
        Some(stored) => Update::Touched(FileEntry { fingerprint, ..stored }),
        None => {
            // A failure is stored for good, and the time may have run out only because the process
            // was stopped for a while. So the parser gets a second try.
            let facts = text::readable(&bytes)
                .and_then(|source| facts_of(path, &source).or_else(|| facts_of(path, &source)));
            Update::parsed(fingerprint, hash, facts)
        }
    })
}
