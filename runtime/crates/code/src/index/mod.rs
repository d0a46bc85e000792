//! The symbol index, which knows a project's definitions and what each name refers to.
//!
//! The facts of a file do not depend on any other file, and references are resolved only when they
//! are asked for. So an edit costs the parsing of one file, and the very next query sees it.
//!
//! The facts are in `index.db`, which all runtimes share. [`Index`] keeps that up to date with the
//! files on disk, and holds in memory only a `state` that says which files have which names. A
//! query gets a [`Codebase`], which loads the facts that it needs. Queries are its methods, or
//! those of a [`ReferenceFinder`] that borrows it. `ranked` answers questions in plain words.

mod codebase;
mod dangling;
mod files;
mod graph;
mod layout;
mod loaded;
mod logical_symbol;
mod matching;
mod memo;
mod missing_imports;
mod name_table;
mod outline;
mod overlay;
mod parts;
mod rank;
mod ranked;
mod reading;
mod references;
mod resolver;
mod state;
mod store;
mod summary;
mod symbol_query;
mod unread;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::database::Database;
use workgate_base::error::Result;
use workgate_base::platform;
use workgate_grammars::language_of;
use workgate_workspace::search::TrigramFilters;
use workgate_workspace::tree::{ChangeBookmark, FileList, ListingChanges, ListingEntry};
use workgate_workspace::{Workspace, WorkspacePath};

pub use self::codebase::{Codebase, DefinitionSite};
pub use self::dangling::FileVersions;
pub use self::files::FileId;
pub use self::graph::{DependencyEdge, DependencyGraph, Relation};
pub(crate) use self::layout::WorkspaceLayout;
pub use self::logical_symbol::LogicalSymbol;
pub use self::missing_imports::missing_imports;
pub use self::outline::{SymbolChange, changed_symbols};
pub use self::overlay::{FileOverlay, OverlaidFile};
pub use self::ranked::Passage;
use self::ranked::WordIndex;
pub(crate) use self::reading::{PARSER_POOL, facts_of};
pub use self::references::{Confidence, FoundReference, ReferenceFinder};
use self::state::IndexState;
use self::store::{FactsStore, FileEntry};
pub use self::summary::{IndexStatus, IndexSummary};
pub use self::symbol_query::SymbolQuery;
pub use self::unread::TextMentions;
use self::unread::UnreadKind;

/// A query waits this long for the index to be built, and then answers from the part that is ready.
const BUILD_WAIT_TIMEOUT: Duration = Duration::from_secs(30);

/// An update waits this long for the queries under way, and then works on a copy of the state.
const READER_WAIT_TIMEOUT: Duration = Duration::from_millis(200);

/// The index keeps the facts of a workspace's source files up to date with the disk.
///
/// The work is done in batches, by whichever thread asks for a current view.
pub struct Index {
    workspace: Arc<Workspace>,
    file_list: Arc<FileList>,
    database: Arc<Database>,
    store: Arc<FactsStore>,
    words: WordIndex,
    /// A query takes a reference to this, and so sees one state however long it runs.
    state: Mutex<Arc<IndexState>>,
    /// Only the thread that holds this lock changes the state.
    backlog: Mutex<Backlog>,
}

/// The backlog is the work that remains before the index matches the disk.
#[derive(Default)]
struct Backlog {
    /// The point up to which the tree's changes have been taken in.
    bookmark: ChangeBookmark,
    /// The source files that may differ from their facts, with their sizes in bytes.
    pending: BTreeMap<WorkspacePath, u64>,
    /// The identity of the database file. If the file is replaced, the work starts again.
    database: Option<u64>,
}

impl Index {
    pub fn new(
        workspace: Arc<Workspace>,
        file_list: Arc<FileList>,
        filters: Arc<TrigramFilters>,
        state_folder: &Path,
    ) -> Self {
        let database = Arc::new(store::database_in(state_folder));
        let store = Arc::new(FactsStore::new(database.clone()));
        Self {
            state: Mutex::new(Arc::new(IndexState::new(workspace.clone(), filters, store.clone()))),
            store,
            words: WordIndex::new(database.clone(), file_list.clone()),
            backlog: Mutex::default(),
            database,
            workspace,
            file_list,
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
            store::ok_or_log(outcome).unwrap_or(0)
        });
        platform::release_free_memory();
    }

    /// Returns the index with every change that was on disk at the time of the call.
    ///
    /// A call that has a deadline waits only for `BUILD_WAIT_TIMEOUT`. It then gets the part that
    /// is ready, and the build goes on in the background.
    pub fn current_snapshot(self: &Arc<Self>, context: &CallContext) -> Result<Codebase> {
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
            let status = if code.state.is_complete {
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
        self.state.lock().summary()
    }

    pub fn close(&self) {
        self.database.close();
    }

    fn snapshot(&self) -> Codebase {
        Codebase::new(Arc::clone(&self.state.lock()))
    }

    /// Gives access to the state for a change. Most queries end sooner than a copy is made.
    fn state_mut(&self) -> MappedMutexGuard<'_, IndexState> {
        let state = self.state.lock();
        let started = Instant::now();
        while Arc::strong_count(&state) > 1 && started.elapsed() < READER_WAIT_TIMEOUT {
            std::thread::sleep(Duration::from_millis(1));
        }
        MutexGuard::map(state, Arc::make_mut)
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
        self.start_again_if_facts_are_lost(backlog);
        self.queue_changed_files(backlog);
        let batch = reading::take_batch(&mut backlog.pending);
        if batch.is_empty() && self.state.lock().is_complete {
            return 0;
        }

        // Parsing is the slow part, and holds up no query.
        let entries = reading::read_batch(&self.workspace, &self.store, &batch);

        let mut state = self.state_mut();
        state.set_entries(entries);
        state.is_complete = backlog.pending.is_empty();
        backlog.pending.len()
    }

    /// Forgets all entries if some may name rows that are gone. Those that are not are found again.
    fn start_again_if_facts_are_lost(&self, backlog: &mut Backlog) {
        let database = self.database.file_identity();
        let is_replaced = backlog.database.is_some() && backlog.database != database;
        if self.store.delete_lost_rows() || is_replaced {
            let mut state = self.state.lock();
            let (filters, store) = (state.filters.clone(), self.store.clone());
            *state = Arc::new(IndexState::new(self.workspace.clone(), filters, store));
            *backlog = Backlog::default();
        }
        backlog.database = database;
    }

    /// Adds the source files that have changed to the backlog, and forgets those that are gone.
    fn queue_changed_files(&self, backlog: &mut Backlog) {
        // At the start, the rows of earlier runs are read all at once, if there is a database yet.
        let adopts_rows = backlog.bookmark.is_at_start() && backlog.database.is_some();
        let mut stored = if adopts_rows { self.store.all_entries() } else { FxHashMap::default() };

        let (listing, changes, bookmark) = self.file_list.changes_since(backlog.bookmark);
        backlog.bookmark = bookmark;
        let mut files: Vec<_> = match changes {
            ListingChanges::Paths(paths) => {
                paths.into_iter().map(|path| (listing.entries.get(&path), path)).collect()
            }
            // Any file may have changed, and any file that the index knows may be gone.
            ListingChanges::Unknown => {
                let mut gone = self.state.lock().paths();
                gone.retain(|path| !listing.entries.contains_key(path));
                let listed = listing.entries.iter().map(|(path, file)| (Some(file), path.clone()));
                listed.chain(gone.into_iter().map(|path| (None, path))).collect()
            }
        };
        files.retain(|(_, path)| is_covered(path));
        let worktrees = listing.nested_worktrees();
        if files.is_empty() && stored.is_empty() && worktrees == self.state.lock().worktrees {
            return;
        }

        let mut state = self.state_mut();
        state.worktrees = worktrees;
        let mut entries = Vec::new();
        for (listed, path) in files {
            let present = listed.filter(|file| is_indexable(&path, file, &state.worktrees));
            state.update_layout(&path, present.is_some());

            let Some(file) = present.filter(|_| language_of(path.as_bytes()).is_some()) else {
                backlog.pending.remove(&path);
                entries.push((path, None));
                continue;
            };
            let fingerprint = Some(file.stamp.fingerprint());
            let fits = file.stamp.size <= self.workspace.settings.max_file_size.0;
            let is_usable = |entry: &FileEntry| fits && entry.fingerprint == fingerprint;
            if let Some(entry) = stored.remove(&path).filter(is_usable) {
                entries.push((path, Some(entry)));
            } else if state.files.entry(&path).is_none_or(|it| it.fingerprint != fingerprint) {
                backlog.pending.insert(path, file.stamp.size);
            }
        }
        state.set_entries(entries);
        state.is_complete &= backlog.pending.is_empty();
        drop(state);

        if adopts_rows {
            self.store.prune(stored.keys());
        }
    }
}

/// Whether the index has anything to note about a file at this path.
fn is_covered(path: &WorkspacePath) -> bool {
    layout::is_source_or_manifest(path) || UnreadKind::of(path).is_some()
}

/// Whether an entry counts as a file of the project. Any other counts as absent.
pub(crate) fn is_indexable(
    path: &WorkspacePath,
    entry: &ListingEntry,
    worktrees: &[WorkspacePath],
) -> bool {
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
