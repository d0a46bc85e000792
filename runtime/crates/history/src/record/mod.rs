//! Finds what has changed since the last entry, and makes that the next one.
//!
//! A watcher reports a change only when the old bytes are gone, so the files are copied beforehand:
//! every file that is not ignored, and small ignored files outside ignored folders. A file is not
//! read again while its size, inode, mode and times are the same.

mod authors;
mod batch;
mod clients;
mod commands;
mod first_copy;
mod observe;
mod repositories;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::Connection;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_workspace::tree::{ChangeBookmark, FileList, Listing, ListingChanges};
use workgate_workspace::{Workspace, WorkspacePath};

pub use self::authors::RunningCommand;
use self::authors::Subject;
use self::batch::NextEntry;
pub use self::clients::{Agent, ClientCall, ClientCallKind};
pub use self::commands::CommandChanges;
pub use self::observe::MAX_KEPT_FILE_BYTES;
use self::observe::stamp_of;
use crate::OtherRecords;
use crate::store::changes::{self, Cover};
use crate::store::{Change, Store, WriteLock, present};

/// The recorder adds to the history the changes that Workgate did not make itself.
pub(crate) struct Recorder {
    workspace: Arc<Workspace>,
    pub file_list: Arc<FileList>,
    store: Arc<Store>,
    others: Arc<dyn OtherRecords>,
    backlog: Mutex<Backlog>,
}

/// How far this runtime has carried the file list's changes into the history.
#[derive(Default)]
struct Backlog {
    /// The identity of the database file. If the file is replaced, the work starts again.
    store: Option<u64>,
    bookmark: ChangeBookmark,
    /// The listing to which `paths` belong. It is dropped when they are done, since holding on to
    /// it makes the file list copy it at its next change.
    listing: Arc<Listing>,
    /// The paths that may have changed, and have yet to be read.
    paths: VecDeque<WorkspacePath>,
    /// The folders that have stopped being ignored. What is found in them is not new.
    revealed_folders: BTreeSet<WorkspacePath>,
}

impl Recorder {
    pub(crate) fn new(
        workspace: Arc<Workspace>,
        file_list: Arc<FileList>,
        store: Arc<Store>,
        others: Arc<dyn OtherRecords>,
    ) -> Self {
        Self { workspace, file_list, store, others, backlog: Mutex::default() }
    }

    pub(crate) fn has_first_copy(&self) -> Result<bool> {
        Ok(self.store.read(present::summary)?.is_complete)
    }

    /// Records what has changed in the files and in git. The first copy must have been made.
    pub(crate) fn record_all(&self, lock: &WriteLock<'_>, context: &CallContext) -> Result<()> {
        let (entry, repositories) = self.record_files(lock, context)?;
        self.record_repositories(entry, &repositories, context)
    }

    /// Records what has changed in the files, before a commit. That neither waits for the first
    /// copy nor asks git, which a commit seldom touches.
    pub(crate) fn record_before_commit(
        &self,
        lock: &WriteLock<'_>,
        context: &CallContext,
    ) -> Result<()> {
        if self.has_first_copy()? {
            self.record_files(lock, context)?;
        }
        Ok(())
    }

    /// Records the changes that lead from the last entry to where a commit's own changes start.
    /// There are some while the first copy is incomplete, or if a file was saved during planning.
    pub(crate) fn record_gaps(&self, db: &Connection, commit: &[Change]) -> Result<()> {
        let mut entry = None;
        for Change { path, before, .. } in commit {
            let Some(row) = present::row(db, path)? else { continue };
            if row.state != *before && !row.state.is_opaque() && !row.is_unread() {
                let number = self.entry_for(db, Subject::Files, &mut entry)?;
                let gap = Change { path: path.clone(), before: row.state, after: before.clone() };
                changes::insert(db, number, &gap, Cover::Undoable)?;
            }
        }
        Ok(())
    }

    /// Returns the entry that was made, if any, and the listing's repositories.
    fn record_files(
        &self,
        _: &WriteLock<'_>,
        context: &CallContext,
    ) -> Result<(NextEntry, repositories::Repositories)> {
        let mut backlog = self.lock_backlog();
        self.find_changes(&mut backlog)?;
        let repositories = backlog.listing.repositories.clone();

        let mut entry = None;
        while !backlog.paths.is_empty() {
            context.check()?;
            self.store_batch(&mut backlog, &mut entry, context)?;
        }
        backlog.listing = Arc::default();
        backlog.revealed_folders.clear();

        if let Some(entry) = &entry {
            self.uncover_files_moved_in(entry)?;
        }
        Ok((entry, repositories))
    }

    fn lock_backlog(&self) -> MutexGuard<'_, Backlog> {
        let mut backlog = self.backlog.lock();
        let store = self.store.database().file_identity();
        if backlog.store != store {
            *backlog = Backlog { store, ..Backlog::default() };
        }
        backlog
    }

    /// Adds the paths that may have changed to the backlog, and sorts it.
    fn find_changes(&self, backlog: &mut Backlog) -> Result<()> {
        // The first look is a whole scan, which leaves time to read what it is compared with.
        let read_stamps = || self.store.read(present::stamps);
        let ((listing, changes, bookmark), stamps) = std::thread::scope(|scope| {
            let reader = backlog.bookmark.is_at_start().then(|| scope.spawn(read_stamps));
            let found = self.file_list.changes_since(backlog.bookmark);
            (found, reader.and_then(|reader| reader.join().ok()))
        });

        let mut paths = match changes {
            ListingChanges::Paths(paths) => paths,
            ListingChanges::Unknown => {
                paths_with_new_stamps(&listing, stamps.unwrap_or_else(read_stamps)?)
            }
        };
        paths.extend(self.store.read(present::unstamped_paths)?);
        paths.extend(backlog.paths.drain(..));

        backlog.paths = paths.into_iter().collect();
        backlog.listing = listing;
        backlog.bookmark = bookmark;
        Ok(())
    }
}

/// Compares the listing with the recorded stamps, which are sorted by path as it is.
fn paths_with_new_stamps(
    listing: &Listing,
    stamps: BTreeMap<WorkspacePath, Option<i64>>,
) -> BTreeSet<WorkspacePath> {
    let mut recorded = stamps.into_iter().peekable();
    let mut paths = Vec::new();
    for (path, entry) in &listing.entries {
        while let Some((gone, _)) = recorded.next_if(|(other, _)| other < path) {
            paths.push(gone);
        }
        let stamp = recorded.next_if(|(other, _)| other == path).and_then(|(_, stamp)| stamp);
        if stamp != Some(stamp_of(entry)) {
            paths.push(path.clone());
        }
    }
    paths.into_iter().chain(recorded.map(|(gone, _)| gone)).collect()
}
