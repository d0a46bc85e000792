//! Turns files on disk into their facts, which come from the cache if it has them, and otherwise
//! from the parser.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rayon::prelude::*;
use workgate_base::hash::Hash;
use workgate_grammars::{Facts, language_of};
use workgate_workspace::{Workspace, WorkspacePath, text};

use super::cache::{CacheRow, FactsCache};
use super::codebase::{Codebase, FileEntry};

/// A batch ends when it reaches this many files, so that waiting queries get their turn.
const MAX_BATCH_FILES: usize = 1024;
/// A batch also ends with the file that brings it to this many bytes.
const MAX_BATCH_BYTES: u64 = 6 << 20;
/// New rows are written to the cache once this many have been collected.
const ROWS_PER_TRANSACTION: usize = 100;
const STACK_BYTES: usize = 8 << 20;

/// Parsing has its own thread pool, so that a file which stalls the parser holds up no search.
pub(crate) static PARSER_POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(new_thread_pool);

pub(super) fn new_thread_pool() -> rayon::ThreadPool {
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

/// Reads files in parallel, and saves to the cache what it lacked.
///
/// The entries are returned sorted by path. A file that is gone has `None`.
pub(crate) fn read_batch(
    workspace: &Workspace,
    cache: &FactsCache,
    codebase: &Codebase,
    paths: Vec<WorkspacePath>,
) -> Vec<(WorkspacePath, Option<FileEntry>)> {
    if paths.is_empty() {
        return Vec::new();
    }

    let unsaved_rows = Mutex::new(Vec::new());
    let read_and_save = |(path, cached)| {
        let (entry, new_row) = read_file(workspace, path, codebase.entry(path), cached).unzip();

        let mut rows = unsaved_rows.lock();
        if let Some(row) = new_row.flatten() {
            rows.push((path, row));
        }
        let has_enough_rows = rows.len() >= ROWS_PER_TRANSACTION;
        let rows_to_save = if has_enough_rows { std::mem::take(&mut *rows) } else { Vec::new() };

        // The lock is released first, so that the other threads go on while this one writes.
        drop(rows);
        cache.save(&rows_to_save);
        (path.clone(), entry)
    };

    let work = paths.iter().zip(cache.load(&paths));
    let mut entries: Vec<_> =
        PARSER_POOL.install(|| work.par_bridge().map(read_and_save).collect());
    cache.save(&unsaved_rows.into_inner());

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

/// Returns a file's new entry, and a row to save if the cache is out of date. Returns `None` if the
/// file is gone.
///
/// `indexed` is what the index has in memory for the file, and `cached` is what the cache has. The
/// file is parsed only if neither of them matches its content.
fn read_file(
    workspace: &Workspace,
    path: &WorkspacePath,
    indexed: Option<&FileEntry>,
    cached: Option<CacheRow>,
) -> Option<(FileEntry, Option<CacheRow>)> {
    let stamp = workspace.stamp(path).ok().flatten()?;
    let fingerprint = stamp.settled_fingerprint();
    let new_entry =
        |hash, facts: Option<Facts>| FileEntry { fingerprint, hash, facts: facts.map(Arc::new) };

    // If the fingerprints match, the file need not even be read.
    let cached = cached.filter(CacheRow::is_valid);
    if let Some(row) = &cached
        && row.fingerprint.is_some()
        && row.fingerprint == fingerprint
    {
        return Some((new_entry(row.hash, row.facts()), None));
    }

    let Ok(bytes) = workspace.read(path, workspace.settings.max_file_size.0) else {
        // The file is too large or unreadable. An entry without facts marks it as skipped.
        return Some((new_entry(Hash::default(), None), None));
    };

    let hash = Hash::of(&bytes);
    let entry = if let Some(indexed) = indexed.filter(|indexed| indexed.hash == hash) {
        FileEntry { fingerprint, ..indexed.clone() }
    } else if let Some(row) = cached.filter(|row| row.hash == hash) {
        new_entry(hash, row.facts())
    } else {
        let facts = text::readable(&bytes).and_then(|source| facts_of(path, &source));
        new_entry(hash, facts)
    };

    let new_row = CacheRow::new(fingerprint, hash, entry.facts.as_deref());
    Some((entry, Some(new_row)))
}
