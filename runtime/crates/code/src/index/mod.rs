//! The symbol index. Each file's facts stand alone, and references are resolved when they are
//! asked for, so an edit costs one file's parsing and the very next query sees it.

mod cache;
mod codebase;
mod entity;
mod graph;
mod layout;
mod matching;
mod outline;
mod postings;
mod rank;
mod reading;
mod references;
mod resolver;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::Result;
use workgate_workspace::tree::{Bookmark, Changes, Tree};
use workgate_workspace::{Workspace, WorkspacePath};

use self::cache::Cache;
pub use self::codebase::{Codebase, FileId, Site};
pub use self::entity::{Entity, Wanted};
pub use self::graph::{Link, Relation};
pub use self::outline::{SymbolChange, changed_symbols};
pub use self::reading::facts_of;
pub use self::references::{Confidence, Finder, Mention};

/// How long a query waits for the first build.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub struct Index {
    workspace: Arc<Workspace>,
    tree: Arc<Tree>,
    cache: Cache,
    codebase: RwLock<Codebase>,
    /// Whoever holds this is the one who reads files.
    backlog: Mutex<Backlog>,
}

/// The index as it stood at one moment. Updates wait while it is held.
pub struct Snapshot<'a>(RwLockReadGuard<'a, Codebase>);

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub status: Status,
    pub file_count: usize,
    pub symbol_count: usize,
    pub languages: Vec<&'static str>,
    /// Source files that are too large, unreadable or too slow to parse.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<WorkspacePath>,
    #[serde(skip)]
    pub skipped_count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Indexed,
    Indexing,
}

#[derive(Default)]
struct Backlog {
    bookmark: Bookmark,
    /// The source files that may differ from their facts, with their sizes.
    pending: BTreeMap<WorkspacePath, u64>,
    has_swept_cache: bool,
}

impl Index {
    pub fn new(workspace: Arc<Workspace>, tree: Arc<Tree>, state_folder: &std::path::Path) -> Self {
        Self {
            codebase: RwLock::new(Codebase::new(workspace.clone())),
            cache: Cache::new(state_folder),
            backlog: Mutex::default(),
            workspace,
            tree,
        }
    }

    /// Brings the index up to date, however long that takes. `report` gets the files still to go.
    pub fn complete(&self, mut report: impl FnMut(usize)) {
        loop {
            let mut backlog = self.backlog.lock();
            report(self.advance(&mut backlog));
            if backlog.pending.is_empty() {
                return;
            }
            parking_lot::MutexGuard::unlock_fair(backlog);
        }
    }

    /// The index with every change that was on disk at the call; after a long wait, what there is.
    pub fn current(self: &Arc<Self>, context: &CallContext) -> Result<Snapshot<'_>> {
        let started = Instant::now();
        loop {
            if let Some(mut backlog) = self.backlog.try_lock_for(POLL_INTERVAL) {
                match self.advance(&mut backlog) {
                    0 => return Ok(self.as_it_stands()),
                    left => context.report(format!("indexing, {left} files to go")),
                }
            }
            context.check()?;
            if context.time_left().is_some() && started.elapsed() > LONGEST_WAIT {
                let index = Arc::clone(self);
                std::thread::spawn(move || index.complete(drop));
                return Ok(self.as_it_stands());
            }
        }
    }

    /// Does at most one batch of work, and waits for nobody else's.
    pub fn summary(&self) -> Summary {
        if let Some(mut backlog) = self.backlog.try_lock() {
            self.advance(&mut backlog);
        }
        self.progress()
    }

    /// How far the index has come. Does no work.
    pub fn progress(&self) -> Summary {
        self.as_it_stands().summary()
    }

    pub fn close(&self) {
        self.cache.close();
    }

    fn as_it_stands(&self) -> Snapshot<'_> {
        Snapshot(self.codebase.read())
    }

    /// Notes the latest changes, reads one batch of files, and says how many are left.
    fn advance(&self, backlog: &mut Backlog) -> usize {
        self.note_changes(backlog);
        let batch = reading::take_batch(&mut backlog.pending);
        let is_complete = backlog.pending.is_empty();
        if batch.is_empty() && self.codebase.read().is_complete {
            return 0;
        }

        let files = reading::read_all(&self.workspace, &self.cache, &self.codebase.read(), batch);
        let mut codebase = self.codebase.write();
        files.into_iter().for_each(|(path, file)| codebase.set(&path, file));
        codebase.is_complete = is_complete;

        if is_complete && !std::mem::replace(&mut backlog.has_swept_cache, true) {
            self.cache.keep_only(|path| codebase.entry(path).is_some());
        }
        backlog.pending.len()
    }

    fn note_changes(&self, backlog: &mut Backlog) {
        let (listing, changes, bookmark) = self.tree.changes_since(backlog.bookmark);
        backlog.bookmark = bookmark;
        let stamp_of = |path: &WorkspacePath| {
            let entry = listing.entries.get(path)?;
            (entry.stamp.is_file() && !entry.is_ignored).then_some(entry.stamp)
        };

        let mut paths = match changes {
            Changes::Paths(paths) => paths,
            Changes::Unknown => {
                let known = self.codebase.read().layout.paths();
                listing.entries.keys().cloned().chain(known).collect::<BTreeSet<_>>()
            }
        };
        paths.retain(layout::is_of_interest);
        if paths.is_empty() {
            return;
        }

        let mut codebase = self.codebase.write();
        for path in paths {
            let stamp = stamp_of(&path);
            codebase.note_presence(&path, stamp.is_some());
            let vouched = codebase.entry(&path).and_then(|entry| entry.fingerprint);
            match stamp.filter(|_| workgate_grammars::language_of(path.as_bytes()).is_some()) {
                Some(stamp) if vouched == Some(stamp.fingerprint()) => {}
                Some(stamp) => drop(backlog.pending.insert(path, stamp.size)),
                None => {
                    backlog.pending.remove(&path);
                    codebase.set(&path, None);
                }
            }
        }
        codebase.is_complete &= backlog.pending.is_empty();
    }
}

impl Deref for Snapshot<'_> {
    type Target = Codebase;

    fn deref(&self) -> &Codebase {
        &self.0
    }
}

impl Summary {
    /// What a caller must know of an answer's gaps.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if self.status == Status::Indexing {
            let files = workgate_base::wording::count(self.file_count, "file");
            caveats.push(format!("Incomplete: still indexing, with {files} so far. Ask again."));
        }
        if self.skipped_count > 0 {
            caveats.push(format!(
                "Not indexed, as too large, unreadable or slow to parse: {}, such as {}.",
                workgate_base::wording::count(self.skipped_count, "file"),
                workgate_base::wording::list(&self.skipped)
            ));
        }
        caveats
    }
}

impl std::fmt::Display for Summary {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.status.serialize(&mut *out)?;
        write!(out, ", {}", workgate_base::wording::count(self.file_count, "file"))?;
        write!(out, ", {}", workgate_base::wording::count(self.symbol_count, "symbol"))
    }
}
