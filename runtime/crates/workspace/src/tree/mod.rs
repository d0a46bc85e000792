//! The list of the workspace's files, as fresh as the disk at the moment that it is asked for.

mod rules;
mod scan;
mod watcher;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_sandbox::Sandbox;

use self::scan::Scanner;
use crate::git::Git;
use crate::{PathMap, Repository, Stamp, Workspace, WorkspacePath};

/// A reader that falls further behind than this compares the whole list instead.
const MOST_CHANGES_KEPT: usize = 20_000;

pub struct Tree {
    workspace: Arc<Workspace>,
    sandbox: Arc<Sandbox>,
    state: Mutex<State>,
}

#[derive(Clone, Default)]
pub struct Listing {
    /// Everything that is not ignored, and the ignored entries of folders that are not. So an
    /// ignored folder is here, but nothing in it. `.git` never is.
    pub entries: BTreeMap<WorkspacePath, Entry>,
    /// By the folder at which each begins; the root for one that begins above the workspace.
    pub repositories: BTreeMap<WorkspacePath, Repository>,
    /// The entries from which the user's other programs take code to run.
    pub code_hooks: BTreeSet<WorkspacePath>,
    /// Folders whose entries are not known.
    unreadable: BTreeSet<WorkspacePath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub stamp: Stamp,
    pub is_ignored: bool,
}

/// How far a reader has followed the changes. The default has seen nothing.
#[derive(Clone, Copy, Default)]
pub struct Bookmark(Option<u64>);

pub enum Changes {
    /// These paths may have changed, whatever their stamps say, and no others have.
    Paths(BTreeSet<WorkspacePath>),
    Unknown,
}

/// Which entries a listing or a search takes in.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub folder: &'a WorkspacePath,
    pub depth: usize,
    pub includes_hidden: bool,
    pub includes_ignored: bool,
}

#[derive(Default)]
pub struct Selected {
    /// By path.
    pub entries: Vec<(WorkspacePath, Stamp)>,
    unreadable: Vec<WorkspacePath>,
}

#[derive(Default)]
struct State {
    scanner: Scanner,
    /// The latest changed paths. The first has the number `forgotten`.
    log: VecDeque<WorkspacePath>,
    forgotten: u64,
}

impl Tree {
    pub fn new(workspace: Arc<Workspace>, sandbox: Arc<Sandbox>) -> Self {
        Self { workspace, sandbox, state: Mutex::default() }
    }

    pub fn listing(&self) -> Arc<Listing> {
        self.refreshed().scanner.listing()
    }

    /// The listing, what changed since the bookmark, and the bookmark for next time.
    pub fn changes_since(&self, bookmark: Bookmark) -> (Arc<Listing>, Changes, Bookmark) {
        let state = self.refreshed();
        let changes = match bookmark.0.and_then(|seen| seen.checked_sub(state.forgotten)) {
            Some(seen) => Changes::Paths(state.log.range(seen as usize..).cloned().collect()),
            None => Changes::Unknown,
        };
        let next = Bookmark(Some(state.forgotten + state.log.len() as u64));
        (state.scanner.listing(), changes, next)
    }

    /// Read-only git for one of the listing's repositories.
    pub fn git<'a>(&'a self, repository: &Repository, context: &'a CallContext) -> Git<'a> {
        Git::new(&self.workspace, &self.sandbox, context, repository.clone())
    }

    /// How many folders are watched; `None` where sizes and times are compared instead.
    pub fn watched_folders(&self) -> Option<usize> {
        self.refreshed().scanner.watched_folders()
    }

    /// The entries below a folder, by path. Naming an ignored folder shows what is in it.
    pub fn select(&self, selection: Selection<'_>, context: &CallContext) -> Result<Selected> {
        self.select_where(selection, context, |_, _| true)
    }

    /// The regular files that are neither hidden nor ignored.
    pub fn files_below(&self, folder: &WorkspacePath, context: &CallContext) -> Result<Selected> {
        self.select_where(Selection::all_below(folder), context, |_, stamp| stamp.is_file())
    }

    pub fn select_where(
        &self,
        selection: Selection<'_>,
        context: &CallContext,
        is_wanted: impl Fn(&WorkspacePath, &Stamp) -> bool,
    ) -> Result<Selected> {
        let listing = self.listing();
        let is_listed = |folder| listing.entries.get(folder).is_some_and(|entry| !entry.is_ignored);
        if selection.includes_ignored
            || !(selection.folder.is_root() || is_listed(selection.folder))
        {
            let mut found = self.walk(selection, context)?;
            found.entries.retain(|(path, stamp)| is_wanted(path, stamp));
            return Ok(found);
        }
        let entries = listing.entries.inside(selection.folder);
        let entries = entries
            .filter(|(path, entry)| !entry.is_ignored && is_wanted(path, &entry.stamp))
            .filter(|(path, _)| selection.takes(path))
            .map(|(path, entry)| (path.clone(), entry.stamp));
        let unreadable = listing.unreadable.iter().filter(|folder| selection.enters(folder));
        Ok(Selected { entries: entries.collect(), unreadable: unreadable.cloned().collect() })
    }

    fn walk(&self, selection: Selection<'_>, context: &CallContext) -> Result<Selected> {
        let mut found = Selected::default();
        let mut folders = vec![selection.folder.clone()];
        while let Some(folder) = folders.pop() {
            context.check()?;
            let Ok(children) = self.workspace.children(&folder) else {
                found.unreadable.extend(self.workspace.exists(&folder).then_some(folder));
                continue;
            };
            for (path, stamp) in children {
                if selection.takes(&path) && !path.is_git_data() {
                    let is_entered = stamp.is_folder() && selection.enters(&path);
                    folders.extend(is_entered.then(|| path.clone()));
                    found.entries.push((path, stamp));
                }
            }
        }
        found.entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(found)
    }

    fn refreshed(&self) -> parking_lot::MutexGuard<'_, State> {
        let mut state = self.state.lock();
        match state.scanner.refresh(&self.workspace, &self.sandbox) {
            Changes::Paths(paths) => state.log.extend(paths),
            Changes::Unknown => {
                // One more than any bookmark, so that even a reader who had seen all starts over.
                state.forgotten += state.log.len() as u64 + 1;
                state.log.clear();
            }
        }
        let excess = state.log.len().saturating_sub(MOST_CHANGES_KEPT);
        state.log.drain(..excess);
        state.forgotten += excess as u64;
        state
    }
}

impl Selected {
    /// An entry that was named by itself.
    pub fn one(path: WorkspacePath, stamp: Stamp) -> Self {
        Self { entries: vec![(path, stamp)], unreadable: Vec::new() }
    }

    pub fn caveat(&self) -> Option<String> {
        workgate_base::wording::unread(&self.unreadable)
    }

    pub fn into_paths(self) -> Vec<WorkspacePath> {
        self.entries.into_iter().map(|(path, _)| path).collect()
    }
}

impl<'a> Selection<'a> {
    /// Without what is hidden or ignored.
    pub fn all_below(folder: &'a WorkspacePath) -> Self {
        Self { folder, depth: usize::MAX, includes_hidden: false, includes_ignored: false }
    }

    /// Whether it takes anything from inside the folder.
    fn enters(&self, folder: &WorkspacePath) -> bool {
        folder.is_within(self.folder) && self.takes(&folder.child("any"))
    }

    fn takes(&self, path: &WorkspacePath) -> bool {
        let is_shallow = || {
            let below = path.below(self.folder).unwrap_or_default();
            memchr::memchr_iter(b'/', below).count() < self.depth
        };
        (self.includes_hidden || !path.is_hidden_below(self.folder))
            && (self.depth == usize::MAX || is_shallow())
    }
}
