//! The symbol index, which knows a project's definitions and what each name refers to.
//!
//! The facts of a file do not depend on any other file, and references are resolved only when they
//! are asked for. So an edit costs the parsing of one file, and the very next query sees it.
//!
//! [`Index`] keeps a [`Codebase`] up to date with the files on disk. Queries are methods of the
//! codebase, or of a [`ReferenceFinder`] that borrows it.
//!
//! Only the whole project's dependency edges, for `repo_map` and `project_graph`, are kept until
//! the next change. Questions in plain words are answered by `ranked`, which keeps its data on
//! disk.

mod cache;
mod codebase;
mod dangling;
mod graph;
mod layout;
mod logical_symbol;
mod matching;
mod memo;
mod missing_modules;
mod name_table;
mod outline;
mod overlay;
mod rank;
mod ranked;
mod reading;
mod references;
mod resolver;
mod summary;
mod symbol_query;
mod unread;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::database::Database;
use workgate_base::error::Result;
use workgate_grammars::language_of;
use workgate_workspace::search::TrigramFilters;
use workgate_workspace::tree::{ChangeBookmark, FileList, ListingChanges, ListingEntry};
use workgate_workspace::{Workspace, WorkspacePath};

use self::cache::FactsCache;
pub use self::codebase::{Codebase, DefinitionSite, FileId};
pub use self::dangling::FileVersions;
pub use self::graph::{DependencyEdge, Relation};
pub(crate) use self::layout::WorkspaceLayout;
pub use self::logical_symbol::LogicalSymbol;
pub use self::missing_modules::missing_modules;
pub use self::outline::{SymbolChange, changed_symbols};
pub use self::overlay::{FileOverlay, OverlaidFile};
pub use self::ranked::Passage;
use self::ranked::WordIndex;
pub(crate) use self::reading::{PARSER_POOL, facts_of};
pub use self::references::{Confidence, FoundReference, ReferenceFinder};
pub use self::summary::{IndexStatus, IndexSummary};
pub use self::symbol_query::SymbolQuery;
pub use self::unread::TextMentions;
use self::unread::UnreadKind;

/// A query waits this long for the index to be built, and then answers from the part that is ready.
const BUILD_WAIT_TIMEOUT: Duration = Duration::from_secs(30);

/// An update waits this long for the queries under way, and then works on a copy of the codebase.
const READER_WAIT_TIMEOUT: Duration = Duration::from_millis(200);

/// The index keeps the facts of a workspace's source files up to date with the disk.
///
/// The work is done in batches, by whichever thread asks for a current view.
pub struct Index {
    workspace: Arc<Workspace>,
    tree: Arc<FileList>,
    database: Arc<Database>,
    cache: FactsCache,
    words: WordIndex,
    /// A query takes a reference to this, and so sees one state however long it runs.
    codebase: Mutex<Arc<Codebase>>,
    /// Only the thread that holds this lock changes the codebase.
    backlog: Mutex<Backlog>,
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
    pub fn new(
        workspace: Arc<Workspace>,
        tree: Arc<FileList>,
        filters: Arc<TrigramFilters>,
        state_folder: &Path,
    ) -> Self {
        let database = Arc::new(cache::database_in(state_folder));
        Self {
            codebase: Mutex::new(Arc::new(Codebase::new(workspace.clone(), filters))),
            cache: FactsCache(database.clone()),
            words: WordIndex::new(database.clone(), tree.clone()),
            backlog: Mutex::default(),
            database,
            workspace,
            tree,
        }
    }

    /// Brings the index up to date, however long that takes. After each batch, `report` gets the
    /// number of source files that are left.
    pub fn update_fully(&self, mut report: impl FnMut(usize)) {
        work_off(&self.backlog, |backlog| {
            let files_left = self.process_batch(backlog);
            report(files_left);
            files_left
        });
        work_off(&self.words.backlog, |backlog| {
            let outcome = self.words.process_batch(backlog, &self.snapshot());
            cache::ok_or_log(outcome).unwrap_or(0)
        });
    }

    /// Returns the index with every change that was on disk at the time of the call.
    ///
    /// A call that has a deadline waits only for `BUILD_WAIT_TIMEOUT`. It then gets the part that
    /// is ready, and the build goes on in the background.
    pub fn current_snapshot(self: &Arc<Self>, context: &CallContext) -> Result<Arc<Codebase>> {
        let process_batch = |backlog: &mut Backlog| Ok(self.process_batch(backlog));
        self.catch_up(&self.backlog, process_batch, Instant::now(), context)?;
        Ok(self.snapshot())
    }

    /// Returns the passages at or below `within` that answer a question, the best first, and
    /// whether all files have been read. `code` is a snapshot that was asked for at the time
    /// `started`.
    pub fn search_by_words(
        self: &Arc<Self>,
        code: &Codebase,
        question: &str,
        within: &WorkspacePath,
        started: Instant,
        context: &CallContext,
    ) -> Result<(Vec<Passage>, IndexStatus)> {
        let search = || {
            // A file's terms are stored for good, so they must wait for its symbols.
            let status = if code.is_complete {
                let process_batch = |backlog: &mut _| self.words.process_batch(backlog, code);
                self.catch_up(&self.words.backlog, process_batch, started, context)?
            } else {
                IndexStatus::Indexing
            };
            Ok((self.words.search(code, question, within, context)?, status))
        };

        // A damaged database fails one use, and is then built anew.
        let identity = self.database.file_identity();
        search().or_else(|error| {
            if self.database.file_identity() == identity { Err(error) } else { search() }
        })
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

    pub fn close(&self) {
        self.database.close();
    }

    fn snapshot(&self) -> Arc<Codebase> {
        Arc::clone(&self.codebase.lock())
    }

    /// Gives access to the codebase for a change. Most queries end sooner than a copy is made.
    fn codebase_mut(&self) -> MappedMutexGuard<'_, Codebase> {
        let codebase = self.codebase.lock();
        let started = Instant::now();
        while Arc::strong_count(&codebase) > 1 && started.elapsed() < READER_WAIT_TIMEOUT {
            std::thread::sleep(Duration::from_millis(1));
        }
        MutexGuard::map(codebase, Arc::make_mut)
    }

    /// Works on a backlog until `process_batch` says that no file is left, or the call has waited
    /// for long enough since it `started`. The rest is then done in the background.
    fn catch_up<B>(
        self: &Arc<Self>,
        backlog: &Mutex<B>,
        process_batch: impl Fn(&mut B) -> Result<usize>,
        started: Instant,
        context: &CallContext,
    ) -> Result<IndexStatus> {
        loop {
            if let Some(mut backlog) = backlog.try_lock_for(POLL_INTERVAL) {
                let files_left = process_batch(&mut backlog)?;
                if files_left == 0 {
                    return Ok(IndexStatus::Indexed);
                }
                context.report(format!("indexing, {files_left} files to go"));
            }

            context.check()?;
            let has_deadline = context.time_left().is_some();
            if has_deadline && started.elapsed() > BUILD_WAIT_TIMEOUT {
                let index = Arc::clone(self);
                std::thread::spawn(move || index.update_fully(|_| {}));
                return Ok(IndexStatus::Indexing);
            }
        }
    }

    /// Takes in the latest changes, reads one batch of files, and returns how many files are left.
    fn process_batch(&self, backlog: &mut Backlog) -> usize {
        self.queue_changed_files(backlog);
        let batch = reading::take_batch(&mut backlog.pending);
        let is_complete = backlog.pending.is_empty();
        if batch.is_empty() && self.snapshot().is_complete {
            return 0;
        }

        // Parsing is the slow part, and holds up no query.
        let files = reading::read_batch(&self.workspace, &self.cache, &self.snapshot(), batch);

        let mut codebase = self.codebase_mut();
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
                let known_paths = self.snapshot().paths();
                listing.entries.keys().cloned().chain(known_paths).collect::<BTreeSet<_>>()
            }
        };
        paths.retain(|path| layout::is_source_or_manifest(path) || UnreadKind::of(path).is_some());
        let worktrees = listing.nested_worktrees();
        if paths.is_empty() && worktrees == self.snapshot().worktrees {
            return;
        }

        let mut codebase = self.codebase_mut();
        codebase.worktrees = worktrees;
        for path in paths {
            let listed = listing.entries.get(&path);
            let present = listed.filter(|entry| is_indexable(&path, entry, &codebase.worktrees));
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

/// Whether an entry counts as a file of the project. Any other counts as absent.
fn is_indexable(path: &WorkspacePath, entry: &ListingEntry, worktrees: &[WorkspacePath]) -> bool {
    entry.stamp.is_file() && !entry.is_ignored && !worktrees.iter().any(|top| path.is_within(top))
}

/// Calls `process_batch` until it says that no file is left.
fn work_off<B>(backlog: &Mutex<B>, mut process_batch: impl FnMut(&mut B) -> usize) {
    let mut backlog = backlog.lock();
    while process_batch(&mut backlog) > 0 {
        // A waiting query gets its turn before the next batch.
        MutexGuard::bump(&mut backlog);
    }
}
