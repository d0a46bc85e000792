//! Keeps the list of the workspace's files in memory. Every query first brings the list up to date,
//! so its answer is as fresh as the disk at that moment.
//!
//! Each folder that is not ignored is watched, a new one before it is read. Ignore rules that live
//! outside those folders are checked with `stat`. A loss of events causes one full scan.
//! Where watching fails, and on network and FUSE file systems, every query scans.
//!
//! Linux reports a write under the name that was opened, so the file's other hard links in the
//! workspace are read again too. A write through a link that lies outside is not seen, nor is one
//! through a memory map until the file is closed. macOS and Windows may hold back any write until
//! then.

mod folder_reader;
mod rules;
mod scan;
#[cfg(test)]
mod tests;
mod watcher;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_sandbox::Sandbox;

pub(crate) use self::rules::is_ignored_folder;
use self::scan::Scanner;
use crate::git::Git;
use crate::{FileStamp, PathMap, Repository, Workspace, WorkspacePath};

/// A reader that falls more changes behind than this has to compare the whole listing instead.
const MAX_LOGGED_CHANGES: usize = 20_000;

/// The file list keeps track of the workspace's files and folders, and of which ones have changed.
pub struct FileList {
    workspace: Arc<Workspace>,
    sandbox: Arc<Sandbox>,
    state: Mutex<FileListState>,
}

/// A listing is the content of the [`FileList`] at one moment.
#[derive(Clone, Default)]
pub struct Listing {
    /// Every entry that is not ignored, and the ignored entries of folders that are not ignored. So
    /// an ignored folder is listed, but its content is not. `.git` is never listed.
    pub entries: BTreeMap<WorkspacePath, ListingEntry>,
    /// The git repositories, keyed by the folder at which each begins. A repository that begins
    /// above the workspace has the root as its key.
    pub repositories: BTreeMap<WorkspacePath, Repository>,
    /// The entries from which the user's other programs take code to run.
    pub code_hooks: BTreeSet<WorkspacePath>,
    /// The secret files that set variables, such as `.env`.
    pub env_files: BTreeSet<WorkspacePath>,
    /// The folders that could not be read, and whose entries are therefore missing.
    unreadable_folders: BTreeSet<WorkspacePath>,
}

/// This is what a [`Listing`] knows about one file, folder or link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListingEntry {
    pub stamp: FileStamp,
    pub is_ignored: bool,
}

/// A bookmark records how far a reader has followed the changes to the [`FileList`]. It holds the
/// number of the next change. The default bookmark is that of a reader who has seen nothing.
#[derive(Clone, Copy, Default)]
pub struct ChangeBookmark(Option<u64>);

impl ChangeBookmark {
    pub fn is_at_start(self) -> bool {
        self.0.is_none()
    }
}

/// This says what has changed in the listing since an earlier moment.
pub enum ListingChanges {
    /// These paths may have changed, whatever their stamps say, and no others have.
    Paths(BTreeSet<WorkspacePath>),
    /// Any path may have changed, so the reader has to compare the whole listing.
    Unknown,
}

/// A selection says which entries below a folder are to be listed or searched.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub folder: &'a WorkspacePath,
    /// The number of levels to include. A depth of 1 selects only the folder's own entries.
    pub depth: usize,
    pub includes_hidden: bool,
    pub includes_ignored: bool,
    /// The only entries that can be wanted, of those that are not ignored, sorted by path. Naming
    /// them spares a walk through the whole listing.
    pub candidates: Option<&'a [WorkspacePath]>,
}

/// These are the entries that a [`Selection`] found.
#[derive(Default)]
pub struct SelectedEntries {
    /// The entries, sorted by path.
    pub entries: Vec<(WorkspacePath, FileStamp)>,
    /// The folders within the selection that could not be read.
    unreadable_folders: Vec<WorkspacePath>,
}

/// This is the part of the [`FileList`] that a refresh changes.
#[derive(Default)]
struct FileListState {
    scanner: Scanner,
    /// The most recently changed paths, oldest first.
    change_log: VecDeque<WorkspacePath>,
    /// Changes are numbered in order, and this is the number of the first one in `change_log`.
    first_change_number: u64,
}

impl FileList {
    pub fn new(workspace: Arc<Workspace>, sandbox: Arc<Sandbox>) -> Self {
        Self { workspace, sandbox, state: Mutex::default() }
    }

    /// Spares the first query the cost of watching, for a process that seldom makes a second. If it
    /// does, that one scans again.
    pub fn expect_one_query(&self) {
        self.state.lock().scanner.postpones_watching = true;
    }

    /// Returns a listing of the workspace as it is now.
    pub fn listing(&self) -> Arc<Listing> {
        self.lock_and_refresh().scanner.listing()
    }

    /// Returns the listing, what has changed since the bookmark, and the bookmark for next time.
    pub fn changes_since(
        &self,
        bookmark: ChangeBookmark,
    ) -> (Arc<Listing>, ListingChanges, ChangeBookmark) {
        let state = self.lock_and_refresh();
        let next_bookmark = ChangeBookmark(Some(state.next_change_number()));
        (state.scanner.listing(), state.changes_since(bookmark), next_bookmark)
    }

    /// Returns read-only git for one of the listing's repositories.
    pub fn git<'a>(&'a self, repository: &Repository, context: &'a CallContext) -> Git<'a> {
        Git::new(&self.workspace, &self.sandbox, context, repository.clone())
    }

    /// Returns how many folders are watched. Returns `None` where watching is not possible, and
    /// sizes and times are compared instead.
    pub fn watched_folders(&self) -> Option<usize> {
        self.lock_and_refresh().scanner.watched_folders()
    }

    /// Returns the entries that the selection includes. If the selection's own folder is ignored,
    /// its content is returned all the same.
    pub fn select(
        &self,
        selection: Selection<'_>,
        context: &CallContext,
    ) -> Result<SelectedEntries> {
        self.select_where(selection, context, |_, _| true)
    }

    /// Returns the regular files below a folder that are neither hidden nor ignored.
    pub fn files_below(
        &self,
        folder: &WorkspacePath,
        context: &CallContext,
    ) -> Result<SelectedEntries> {
        self.select_where(Selection::all_below(folder), context, |_, stamp| stamp.is_file())
    }

    /// Works like [`Self::select`], but keeps only the entries that `is_wanted` accepts.
    pub fn select_where(
        &self,
        selection: Selection<'_>,
        context: &CallContext,
        is_wanted: impl Fn(&WorkspacePath, &FileStamp) -> bool,
    ) -> Result<SelectedEntries> {
        let listing = self.listing();
        if selection.includes_ignored || !listing.has_content_of(selection.folder) {
            let mut selected = self.select_from_disk(selection, context)?;
            selected.entries.retain(|(path, stamp)| is_wanted(path, stamp));
            return Ok(selected);
        }

        let select = |(path, entry): (&WorkspacePath, &ListingEntry)| {
            let is_selected =
                !entry.is_ignored && is_wanted(path, &entry.stamp) && selection.includes(path);
            is_selected.then(|| (path.clone(), entry.stamp))
        };
        let entries = match selection.candidates {
            Some(paths) => {
                let below_folder = paths.iter().filter(|path| path.is_within(selection.folder));
                below_folder
                    .filter_map(|path| select(listing.entries.get_key_value(path)?))
                    .collect()
            }
            None => listing.entries.inside(selection.folder).filter_map(select).collect(),
        };
        let unreadable =
            listing.unreadable_folders.iter().filter(|folder| selection.reaches_into(folder));
        Ok(SelectedEntries { entries, unreadable_folders: unreadable.cloned().collect() })
    }

    /// Walks the folders on disk, for a selection that needs entries which the listing lacks.
    fn select_from_disk(
        &self,
        selection: Selection<'_>,
        context: &CallContext,
    ) -> Result<SelectedEntries> {
        let mut selected = SelectedEntries::default();
        let mut folders = vec![selection.folder.clone()];
        while let Some(folder) = folders.pop() {
            context.check()?;
            let Ok(children) = self.workspace.children(&folder) else {
                if self.workspace.exists(&folder) {
                    selected.unreadable_folders.push(folder);
                }
                continue;
            };

            for (path, stamp) in children {
                if !selection.includes(&path) || path.is_git_data() {
                    continue;
                }
                if stamp.is_folder() && selection.reaches_into(&path) {
                    folders.push(path.clone());
                }
                selected.entries.push((path, stamp));
            }
        }

        selected.entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(selected)
    }

    fn lock_and_refresh(&self) -> MutexGuard<'_, FileListState> {
        let mut state = self.state.lock();
        let changes = state.scanner.refresh(&self.workspace, &self.sandbox);
        state.log_changes(changes);
        state
    }
}

impl Listing {
    /// Returns the folders that are work trees of the same repository as a folder around them, and
    /// so hold its files a second time.
    pub fn nested_worktrees(&self) -> Vec<WorkspacePath> {
        let is_nested = |(folder, repository): &(&WorkspacePath, &Repository)| {
            let mut outer = folder.ancestors().filter_map(|outer| self.repositories.get(&outer));
            outer.any(|outer| outer.common_dir == repository.common_dir)
        };
        self.repositories.iter().filter(is_nested).map(|(folder, _)| folder.clone()).collect()
    }

    /// Returns whether the scan enters this folder, which it does not do for an ignored folder.
    fn has_content_of(&self, folder: &WorkspacePath) -> bool {
        folder.is_root() || self.entries.get(folder).is_some_and(|entry| !entry.is_ignored)
    }
}

impl SelectedEntries {
    /// Selects a single entry, for a caller who named a file in place of a folder.
    pub fn one(path: WorkspacePath, stamp: FileStamp) -> Self {
        Self { entries: vec![(path, stamp)], unreadable_folders: Vec::new() }
    }

    /// Returns a warning for the caller if some folders could not be read.
    pub fn caveat(&self) -> Option<String> {
        workgate_base::wording::unreadable_caveat(&self.unreadable_folders)
    }

    /// Removes the entries that are hidden below a folder, and returns them.
    pub fn split_off_hidden(&mut self, folder: &WorkspacePath) -> Self {
        let entries = self.entries.extract_if(.., |(path, _)| path.is_hidden_below(folder));
        let folders = self.unreadable_folders.extract_if(.., |path| path.is_hidden_below(folder));
        Self { entries: entries.collect(), unreadable_folders: folders.collect() }
    }

    pub fn into_paths(self) -> Vec<WorkspacePath> {
        self.entries.into_iter().map(|(path, _)| path).collect()
    }
}

impl<'a> Selection<'a> {
    /// Selects everything below a folder, at any depth, that is neither hidden nor ignored.
    pub fn all_below(folder: &'a WorkspacePath) -> Self {
        Self {
            folder,
            depth: usize::MAX,
            includes_hidden: false,
            includes_ignored: false,
            candidates: None,
        }
    }

    /// Returns whether the selection would include an ordinary entry of `folder`.
    fn reaches_into(&self, folder: &WorkspacePath) -> bool {
        folder.is_within(self.folder) && self.includes(&folder.child("any"))
    }

    /// Returns whether a path below the selection's folder is neither too deep nor left out as
    /// hidden. Ignore rules are not considered here.
    fn includes(&self, path: &WorkspacePath) -> bool {
        if !self.includes_hidden && path.is_hidden_below(self.folder) {
            return false;
        }
        if self.depth == usize::MAX {
            return true;
        }
        let relative = path.below(self.folder).unwrap_or_default();
        memchr::memchr_iter(b'/', relative).count() < self.depth
    }
}

impl FileListState {
    fn next_change_number(&self) -> u64 {
        self.first_change_number + self.change_log.len() as u64
    }

    fn changes_since(&self, bookmark: ChangeBookmark) -> ListingChanges {
        let log_index = bookmark.0.and_then(|number| number.checked_sub(self.first_change_number));
        match log_index {
            Some(index) => {
                ListingChanges::Paths(self.change_log.range(index as usize..).cloned().collect())
            }
            None => ListingChanges::Unknown,
        }
    }

    fn log_changes(&mut self, changes: ListingChanges) {
        match changes {
            ListingChanges::Paths(paths) => self.change_log.extend(paths),
            ListingChanges::Unknown => {
                // The log now starts beyond every bookmark, so that even a reader who had seen all
                // the changes starts over.
                self.first_change_number = self.next_change_number() + 1;
                self.change_log.clear();
            }
        }

        let excess = self.change_log.len().saturating_sub(MAX_LOGGED_CHANGES);
        self.change_log.drain(..excess);
        self.first_change_number += excess as u64;
    }
}
