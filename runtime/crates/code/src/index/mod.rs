//! The symbol index, which knows a project's definitions and what each name refers to.
//!
//! The facts of a file do not depend on any other file, and references are resolved only when they
//! are asked for. So an edit costs the parsing of one file, and the very next query sees it.
//!
//! [`Index`] keeps a [`Codebase`] up to date with the files on disk. Queries are methods of the
//! codebase, or of a [`ReferenceFinder`] that borrows it.
//!
//! Only the whole project's dependency edges, for `repo_map` and `project_graph`, are kept until
//! the next change.

mod cache;
mod codebase;
mod dangling;
mod graph;
mod layout;
mod logical_symbol;
mod matching;
mod missing_modules;
mod name_table;
mod outline;
mod rank;
mod reading;
mod references;
mod resolver;
mod symbol_query;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard};
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::Result;
use workgate_base::wording;
use workgate_grammars::language_of;
use workgate_workspace::tree::{ChangeBookmark, FileList, ListingChanges};
use workgate_workspace::{Workspace, WorkspacePath};

use self::cache::FactsCache;
pub use self::codebase::{Codebase, DefinitionSite, FileId};
pub use self::dangling::FileVersions;
pub use self::graph::{DependencyEdge, Relation};
pub use self::logical_symbol::LogicalSymbol;
pub use self::missing_modules::missing_modules;
pub use self::outline::{SymbolChange, changed_symbols};
pub(crate) use self::reading::facts_of;
pub use self::references::{Confidence, FoundReference, ReferenceFinder};
pub use self::symbol_query::SymbolQuery;

/// A query waits this long for the index to be built, and then answers from the part that is ready.
const BUILD_WAIT_TIMEOUT: Duration = Duration::from_secs(30);

/// The index keeps the facts of a workspace's source files up to date with the disk.
///
/// The work is done in batches, by whichever thread asks for a current view.
pub struct Index {
    workspace: Arc<Workspace>,
    tree: Arc<FileList>,
    cache: FactsCache,
    codebase: RwLock<Codebase>,
    /// Only the thread that holds this lock reads files into the index.
    backlog: Mutex<Backlog>,
}

/// A snapshot is the index as it stood at one moment. Updates wait until it is dropped.
pub struct IndexSnapshot<'a>(RwLockReadGuard<'a, Codebase>);

/// This summary says how much of the workspace the index covers.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IndexSummary {
    pub status: IndexStatus,
    pub file_count: usize,
    pub symbol_count: usize,
    pub languages: Vec<&'static str>,
    /// The first few of the source files that are too large, unreadable or too slow to parse.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<WorkspacePath>,
    /// The number of all skipped files, including those that `skipped` does not name.
    #[serde(skip)]
    pub(crate) skipped_count: usize,
}

/// The status says whether the index has read all the source files that it knows of.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum IndexStatus {
    Indexed,
    Indexing,
}

/// The backlog is the work that remains before the index matches the disk.
#[derive(Default)]
struct Backlog {
    /// The point up to which the tree's changes have been taken in.
    bookmark: ChangeBookmark,
    /// The source files that may differ from their facts, with their sizes in bytes.
    pending: BTreeMap<WorkspacePath, u64>,
    /// Whether the files that are gone have been deleted from the cache. That is done once, at the
    /// end of the first build.
    has_pruned_cache: bool,
}

impl Index {
    pub fn new(workspace: Arc<Workspace>, tree: Arc<FileList>, state_folder: &Path) -> Self {
        Self {
            codebase: RwLock::new(Codebase::new(workspace.clone())),
            cache: FactsCache::new(state_folder),
            backlog: Mutex::default(),
            workspace,
            tree,
        }
    }

    /// Brings the index up to date, however long that takes. After each batch, `report` gets the
    /// number of files that are left.
    pub fn update_fully(&self, mut report: impl FnMut(usize)) {
        loop {
            let mut backlog = self.backlog.lock();
            let files_left = self.process_batch(&mut backlog);
            report(files_left);
            if backlog.pending.is_empty() {
                return;
            }

            // A fair unlock gives a waiting query its turn before the next batch.
            MutexGuard::unlock_fair(backlog);
        }
    }

    /// Returns the index with every change that was on disk at the time of the call.
    ///
    /// A call that has a deadline waits only for `BUILD_WAIT_TIMEOUT`. It then gets the part that
    /// is ready, and the build goes on in the background.
    pub fn current_snapshot(self: &Arc<Self>, context: &CallContext) -> Result<IndexSnapshot<'_>> {
        let started = Instant::now();
        loop {
            if let Some(mut backlog) = self.backlog.try_lock_for(POLL_INTERVAL) {
                let files_left = self.process_batch(&mut backlog);
                if files_left == 0 {
                    return Ok(self.snapshot());
                }
                context.report(format!("indexing, {files_left} files to go"));
            }

            context.check()?;
            let has_deadline = context.time_left().is_some();
            if has_deadline && started.elapsed() > BUILD_WAIT_TIMEOUT {
                let index = Arc::clone(self);
                std::thread::spawn(move || index.update_fully(|_| {}));
                return Ok(self.snapshot());
            }
        }
    }

    /// Returns the summary after one batch of work, which is left out if another thread is already
    /// reading files.
    pub fn summary(&self) -> IndexSummary {
        if let Some(mut backlog) = self.backlog.try_lock() {
            self.process_batch(&mut backlog);
        }
        self.progress()
    }

    /// Returns how far the index has come, without doing any work.
    pub fn progress(&self) -> IndexSummary {
        self.snapshot().summary()
    }

    /// Closes the cache's database.
    pub fn close(&self) {
        self.cache.close();
    }

    fn snapshot(&self) -> IndexSnapshot<'_> {
        IndexSnapshot(self.codebase.read())
    }

    /// Takes in the latest changes, reads one batch of files, and returns how many files are left.
    fn process_batch(&self, backlog: &mut Backlog) -> usize {
        self.queue_changed_files(backlog);
        let batch = reading::take_batch(&mut backlog.pending);
        let is_complete = backlog.pending.is_empty();
        if batch.is_empty() && self.codebase.read().is_complete {
            return 0;
        }

        // Parsing is the slow part, and needs only the read lock.
        let files = reading::read_batch(&self.workspace, &self.cache, &self.codebase.read(), batch);

        let mut codebase = self.codebase.write();
        for (path, entry) in files {
            codebase.set_entry(&path, entry);
        }
        codebase.is_complete = is_complete;

        if is_complete && !backlog.has_pruned_cache {
            backlog.has_pruned_cache = true;
            self.cache.retain(|path| codebase.entry(path).is_some());
        }
        backlog.pending.len()
    }

    /// Adds the source files that have changed to the backlog, and forgets those that are gone.
    fn queue_changed_files(&self, backlog: &mut Backlog) {
        let (listing, changes, bookmark) = self.tree.changes_since(backlog.bookmark);
        backlog.bookmark = bookmark;

        let mut paths = match changes {
            ListingChanges::Paths(paths) => paths,
            // Any file may have changed, and any file that the index knows may be gone.
            ListingChanges::Unknown => {
                let known_paths = self.codebase.read().layout.paths();
                listing.entries.keys().cloned().chain(known_paths).collect::<BTreeSet<_>>()
            }
        };
        paths.retain(layout::is_source_or_manifest);
        if paths.is_empty() {
            return;
        }

        let mut codebase = self.codebase.write();
        for path in paths {
            // An ignored file counts as absent, and so does anything but a regular file.
            let listed = listing.entries.get(&path);
            let present = listed.filter(|entry| entry.stamp.is_file() && !entry.is_ignored);
            codebase.update_layout(&path, present.is_some());

            if let Some(file) = present
                && language_of(path.as_bytes()).is_some()
            {
                let indexed_fingerprint = codebase.entry(&path).and_then(|entry| entry.fingerprint);
                if indexed_fingerprint != Some(file.stamp.fingerprint()) {
                    backlog.pending.insert(path, file.stamp.size);
                }
            } else {
                backlog.pending.remove(&path);
                codebase.set_entry(&path, None);
            }
        }

        if !backlog.pending.is_empty() {
            codebase.is_complete = false;
        }
    }
}

impl Deref for IndexSnapshot<'_> {
    type Target = Codebase;

    fn deref(&self) -> &Codebase {
        &self.0
    }
}

impl IndexSummary {
    /// Returns the notes that tell a caller what an answer from this index may be missing.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if self.status == IndexStatus::Indexing {
            let files = wording::count(self.file_count, "file");
            caveats.push(format!("Incomplete: still indexing, with {files} so far. Ask again."));
        }
        if self.skipped_count > 0 {
            caveats.push(format!(
                "Not indexed, as too large, unreadable or slow to parse: {}, such as {}.",
                wording::count(self.skipped_count, "file"),
                wording::list(&self.skipped)
            ));
        }
        caveats
    }
}

impl std::fmt::Display for IndexSummary {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // A `Formatter` is a serde serializer, which writes the variant's name in snake case.
        self.status.serialize(&mut *formatter)?;
        write!(formatter, ", {}", wording::count(self.file_count, "file"))?;
        write!(formatter, ", {}", wording::count(self.symbol_count, "symbol"))
    }
}
