//! From files on disk to their facts: out of the cache where that has them, else by parsing.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rayon::prelude::*;
use workgate_base::hash::Hash;
use workgate_grammars::{Facts, language_of};
use workgate_workspace::{Workspace, WorkspacePath, text};

use super::cache::{Cache, Row};
use super::codebase::{Codebase, Entry};

/// Waiting queries get their turn after this many files or bytes.
const BATCH_FILES: usize = 1024;
const BATCH_BYTES: u64 = 6 << 20;
const ROWS_AT_ONCE: usize = 100;

/// A pool of its own, so that a file which stalls the parser holds up no search.
static PARSERS: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().stack_size(8 << 20).build().expect("threads can be started")
});

/// The largest files come first, so that all threads end together.
pub fn take_batch(pending: &mut BTreeMap<WorkspacePath, u64>) -> Vec<WorkspacePath> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while batch.len() < BATCH_FILES
        && bytes < BATCH_BYTES
        && let Some((path, size)) = pending.pop_first()
    {
        bytes += size;
        batch.push((path, size));
    }
    batch.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
    batch.into_iter().map(|(path, _)| path).collect()
}

/// In the order of the paths; `None` for a file that is gone.
pub fn read_all(
    workspace: &Workspace,
    cache: &Cache,
    codebase: &Codebase,
    paths: Vec<WorkspacePath>,
) -> Vec<(WorkspacePath, Option<Entry>)> {
    if paths.is_empty() {
        return Vec::new();
    }
    let unsaved = Mutex::new(Vec::new());
    let read_one = |(path, row)| {
        let (entry, row) = read(workspace, path, codebase.entry(path), row).unzip();
        let mut rows = unsaved.lock();
        rows.extend(row.flatten().map(|row| (path, row)));
        let full = if rows.len() < ROWS_AT_ONCE { Vec::new() } else { std::mem::take(&mut *rows) };
        // The other threads go on while this one stores.
        drop(rows);
        cache.save(&full);
        (path.clone(), entry)
    };
    let work = paths.iter().zip(cache.rows(&paths));
    let mut entries: Vec<_> = PARSERS.install(|| work.par_bridge().map(read_one).collect());
    cache.save(&unsaved.into_inner());
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    entries
}

/// `None` if the path is not source, or the text is too much for the parser.
pub fn facts_of(path: &WorkspacePath, source: &str) -> Option<Facts> {
    let language = language_of(path.as_bytes())?;
    // One odd file must not take the whole index with it.
    catch_unwind(AssertUnwindSafe(|| language.extract(source))).ok()?
}

/// The file's entry, and the row to store if the cache lacks it.
fn read(
    workspace: &Workspace,
    path: &WorkspacePath,
    known: Option<&Entry>,
    row: Option<Row>,
) -> Option<(Entry, Option<Row>)> {
    let fingerprint = workspace.stamp(path).ok()??.settled_fingerprint();
    let entry =
        |hash, facts: Option<Facts>| Entry { fingerprint, hash, facts: facts.map(Arc::new) };
    let row = row.filter(Row::is_sound);
    if let Some(row) =
        row.as_ref().filter(|row| row.fingerprint.is_some() && row.fingerprint == fingerprint)
    {
        return Some((entry(row.hash, row.facts()), None));
    }

    let Ok(bytes) = workspace.read(path, workspace.settings.max_file_size.0) else {
        return Some((entry(Hash::default(), None), None));
    };
    let hash = Hash::of(&bytes);
    let entry = match (known.filter(|known| known.hash == hash), row.filter(|row| row.hash == hash))
    {
        (Some(known), _) => Entry { fingerprint, ..known.clone() },
        (_, Some(row)) => entry(hash, row.facts()),
        _ => entry(hash, text::readable(&bytes).and_then(|source| facts_of(path, &source))),
    };
    let row = Row::new(fingerprint, hash, entry.facts.as_deref());
    Some((entry, Some(row)))
}
