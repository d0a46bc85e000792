//! This crate is the only writer of the user's files, and it keeps the history by which each change
//! can be undone.
//!
//! The history is one line of *entries*. Every operation first records what has changed since the
//! last entry, and by whom, so each entry starts where the one before ended and its number names a
//! whole state. [`record`] finds those changes, [`edit`] plans and commits Workgate's own,
//! [`range`] selects entries, [`undo`] takes them back, and [`store`] holds it all.
//!
//! This crate must not know of tasks, tools or approvers, nor how commands are run. It asks about a
//! risky change through [`edit::Requester`], and learns what is going on through [`OtherRecords`].

#![warn(unreachable_pub)]

mod checkpoints;
pub mod code_hooks;
pub mod edit;
mod git;
mod lay_out;
pub mod range;
pub mod record;
mod retention;
pub mod store;
#[cfg(test)]
mod test_support;
pub mod undo;

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use workgate_base::clock::Clock;
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_workspace::tree::FileList;
use workgate_workspace::{LastLink, Workspace, WorkspacePath};

use self::edit::Editor;
pub use self::lay_out::PrivateFolder;
use self::record::{Recorder, RunningCommand};
use self::store::operations::Operation;
use self::store::{Store, WriteLock};

/// What the history needs to know of the records that higher layers keep in the same database.
pub trait OtherRecords: Send + Sync {
    /// Returns the commands that may have changed something since the last entry, oldest first.
    fn running_commands(&self, db: &Connection) -> Result<Vec<RunningCommand>>;

    /// Returns the id of the active task.
    fn active_task(&self, db: &Connection) -> Result<Option<String>>;

    /// Returns the bytes that those records take for an operation. They are deleted along with it.
    fn size_of(&self, db: &Connection, operation: &Operation) -> Result<u64>;
}

/// The service that keeps one workspace's history, and goes back in it.
pub struct History {
    workspace: Arc<Workspace>,
    file_list: Arc<FileList>,
    store: Arc<Store>,
    recorder: Arc<Recorder>,
    editor: Arc<Editor>,
    others: Arc<dyn OtherRecords>,
    clock: Clock,
    last_pruning: Mutex<Option<retention::LastPruning>>,
}

impl History {
    pub fn new(
        workspace: Arc<Workspace>,
        file_list: Arc<FileList>,
        store: Arc<Store>,
        others: Arc<dyn OtherRecords>,
        clock: Clock,
    ) -> Self {
        let recorder = Arc::new(Recorder::new(
            workspace.clone(),
            file_list.clone(),
            store.clone(),
            others.clone(),
        ));
        let editor = Arc::new(Editor::new(workspace.clone(), store.clone(), recorder.clone()));
        let last_pruning = Mutex::default();
        Self { workspace, file_list, store, recorder, editor, others, clock, last_pruning }
    }

    /// Returns the editor whose changes go into this history.
    pub fn editor(&self) -> Arc<Editor> {
        Arc::clone(&self.editor)
    }

    /// Records what has changed since the last entry, after the first copy of the workspace if that
    /// is still to be made. While the returned lock is held, no further entry is added.
    pub fn record(&self, context: &CallContext) -> Result<WriteLock<'_>> {
        loop {
            // The lock is given up between the batches of the first copy, so edits get their turn.
            let lock = self.editor.lock(context)?;
            if self.recorder.continue_first_copy(&lock, context)? {
                self.recorder.record_all(&lock, context)?;
                return Ok(lock);
            }
            context.check()?;
        }
    }

    /// Works like [`Self::record`], but records nothing rather than wait for the first copy.
    pub fn record_if_copied(&self, context: &CallContext) -> Result<WriteLock<'_>> {
        let lock = self.editor.lock(context)?;
        if self.recorder.has_first_copy()? {
            self.recorder.record_all(&lock, context)?;
        }
        Ok(lock)
    }

    /// Resolves the links in the paths that a caller named. The result is empty, which selects
    /// everything, if one of the paths is the whole workspace.
    fn real_paths(&self, paths: &[WorkspacePath]) -> Result<Vec<WorkspacePath>> {
        let mut real = Vec::new();
        for path in paths {
            // A link stands for itself and for what it leads to, which an edit would change.
            real.push(self.workspace.resolve(path, LastLink::Keep)?);
            real.extend(self.workspace.resolve(path, LastLink::Follow).ok());
        }
        if let Some(path) = real.iter().find(|path| path.is_git_data()) {
            let message = format!("{path} belongs to git");
            return Err(Error::new(Code::ProtectedPath, message, "Leave it out of `paths`."));
        }
        real.dedup();
        Ok(if real.iter().any(WorkspacePath::is_root) { Vec::new() } else { real })
    }
}

/// The error for a path that a caller named, and that selects nothing in `place`.
fn unknown_path(path: &WorkspacePath, place: &str) -> Error {
    Error::new(
        Code::NotFound,
        format!("{path} is not in {place}"),
        "`paths` takes names of files and folders, not patterns.",
    )
}
