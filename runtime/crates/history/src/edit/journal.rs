//! Keeps the durable record of a commit in progress, and settles that record afterwards: a complete
//! commit is cleaned up, and an incomplete one is rolled back. Both read the disk to see what is
//! left to do, so they can themselves be interrupted and run again.
//!
//! This module owns the table `journal`.

#![expect(clippy::disallowed_methods, reason = "this is the write path that the ban points to")]

use std::collections::BTreeSet;
use std::io;

use rusqlite::Connection;
use workgate_base::database::Durability;
use workgate_base::error::{About, Result};
use workgate_base::wording;
use workgate_workspace::{Workspace, WorkspacePath};

use super::{Editor, Plan, stage};
use crate::git::write::IfMoved;
use crate::store::changes::{self, Cover};
use crate::store::operations::{Attribution, Operation, OperationKind, OperationStatus};
use crate::store::{Change, GitChange, PathState, Store, WriteLock, present, repositories, undos};

/// The record of one commit, from which any runtime can find its temp files and roll it back.
pub(super) struct Journal {
    /// The commit's entry in the log. Its status says whether the commit is complete.
    pub operation: Operation,
    /// The steps, sorted by path so that each folder comes before its content. A step's number is
    /// its index here.
    pub steps: Vec<JournalStep>,
    git_changes: Vec<GitChange>,
    /// The entries that count as undone once the commit is complete.
    undone_entries: Vec<i64>,
}

/// The part of a commit that changes one path.
pub(super) struct JournalStep {
    pub change: Change,
    /// The folder for the step's temp files. It is the nearest folder above the path that exists
    /// both before and after the commit.
    pub(crate) temp_folder: WorkspacePath,
    /// If a file is moved to this path, the number of the step at its old path.
    pub(crate) source_step: Option<usize>,
}

/// Rolls back the commits of runtimes that died, and deletes the journals of all complete ones.
/// Returns a notice for each commit that was rolled back.
pub(super) fn settle_all(editor: &Editor, lock: &WriteLock<'_>) -> Result<Vec<String>> {
    let store = &editor.store;
    let (complete, interrupted): (Vec<_>, Vec<_>) =
        store.read(Journal::load_all)?.into_iter().partition(Journal::is_complete);
    delete_complete(editor, &complete)?;

    let mut notices = Vec::new();
    for journal in interrupted {
        let edited_paths = journal.roll_back(editor)?;
        let exception = if edited_paths.is_empty() {
            String::new()
        } else {
            format!(", except in {}, which was edited since", wording::list(edited_paths))
        };
        let notice = format!("A change that a crash interrupted was rolled back{exception}.");
        tracing::warn!("{notice}");
        notices.push(notice);
    }

    if store.has_open_commit() {
        lock.mark_commit(false)?;
    }
    Ok(notices)
}

/// Deletes the journals of complete commits, once their temp files are durably gone.
pub(super) fn delete_complete(editor: &Editor, journals: &[Journal]) -> Result<()> {
    if journals.is_empty() {
        return Ok(());
    }

    // A folder may have become unreadable since. A stray temp file must not stop all later changes.
    let workspace = &editor.workspace;
    let removals = journals.iter().map(|journal| journal.remove_temp_files(workspace));
    let folders: BTreeSet<_> = journals.iter().flat_map(Journal::folders).collect();
    let syncs = folders.iter().map(|folder| sync_folder(workspace, folder));
    for error in removals.chain(syncs).filter_map(Result::err) {
        tracing::warn!("temp files may be left: {}", error.message);
    }

    editor.store.write(Durability::Deferred, |db| {
        journals.iter().try_for_each(|journal| journal.delete_steps(db))
    })
}

impl Journal {
    /// Adds a running mutation to the log, and records its changes and steps.
    pub(super) fn begin(
        db: &Connection,
        summary: &str,
        attribution: &Attribution,
        plan: &Plan<'_>,
        steps: Vec<JournalStep>,
    ) -> Result<Self> {
        let journal = Self {
            operation: Operation::begin(db, OperationKind::Mutation, summary, attribution)?,
            steps,
            git_changes: plan.git_changes.clone(),
            undone_entries: plan.undone_entries.clone(),
        };
        journal.store_changes(db, journal.changes())?;
        repositories::insert_changes(db, journal.operation.number, &journal.git_changes)?;

        let mut insert = db.prepare_cached("INSERT INTO journal VALUES (?, ?, ?, ?, ?)")?;
        for (number, step) in journal.numbered_steps() {
            let JournalStep { change, temp_folder, source_step } = step;
            let values = (journal.operation.number, number, &change.path, temp_folder, source_step);
            insert.execute(values)?;
        }
        Ok(journal)
    }

    /// Durably records the mutation as succeeded. From here on, the commit is never rolled back.
    pub(crate) fn mark_complete(&mut self, store: &Store) -> Result<()> {
        // The status is set on a copy, so that the journal stays incomplete if the write fails.
        let mut operation = self.operation.clone();
        store.write(Durability::Synced, |db| {
            present::apply(db, self.changes())?;
            repositories::apply(db, &self.git_changes)?;
            undos::insert(db, operation.number, &self.undone_entries)?;
            operation.set_status(db, OperationStatus::Succeeded)
        })?;
        self.operation = operation;
        Ok(())
    }

    /// Rolls an incomplete commit back, and then removes its temp files and its journal. Returns
    /// the paths that were not rolled back because the user has changed them. Those stay in the log
    /// as a failed mutation, so their old content is still available to undo.
    pub(super) fn roll_back(mut self, editor: &Editor) -> Result<Vec<WorkspacePath>> {
        let Editor { workspace, store, .. } = editor;
        let not_rolled_back = self.take_back_steps(editor)?;
        self.remove_temp_files(workspace)?;
        self.sync_folders(workspace)?;

        store.write(Durability::Deferred, |db| {
            self.delete_steps(db)?;
            if not_rolled_back.is_empty() {
                self.operation.delete(db)
            } else {
                changes::delete_all(db, self.operation.number)?;
                repositories::delete_changes(db, self.operation.number)?;
                self.store_changes(db, &not_rolled_back)?;
                present::apply(db, &not_rolled_back)?;
                self.operation.set_status(db, OperationStatus::Failed)
            }
        })?;
        Ok(not_rolled_back.into_iter().map(|change| change.path).collect())
    }

    pub(crate) fn numbered_steps(&self) -> impl DoubleEndedIterator<Item = (usize, &JournalStep)> {
        self.steps.iter().enumerate()
    }

    pub(super) fn changes(&self) -> impl DoubleEndedIterator<Item = &Change> {
        self.steps.iter().map(|step| &step.change)
    }

    /// Returns the temp path at which a step's new content is staged.
    pub(crate) fn staged_path(&self, step: usize) -> WorkspacePath {
        self.temp_path(step, "new")
    }

    /// Returns the temp path at which a step's old file is set aside.
    pub(crate) fn backup_path(&self, step: usize) -> WorkspacePath {
        self.temp_path(step, "old")
    }

    /// Returns the temp path from which a step's new file is renamed into place. For a moved file,
    /// that is the backup made at its old path.
    pub(crate) fn incoming_path(&self, step: usize) -> WorkspacePath {
        match self.steps[step].source_step {
            Some(source_step) => self.backup_path(source_step),
            None => self.staged_path(step),
        }
    }

    /// Syncs every folder that the commit touches, which makes the renames so far durable.
    pub(crate) fn sync_folders(&self, workspace: &Workspace) -> Result<()> {
        self.folders().iter().try_for_each(|folder| sync_folder(workspace, folder))
    }

    fn folders(&self) -> BTreeSet<WorkspacePath> {
        let parents = self.changes().filter_map(|change| change.path.parent());
        parents.chain(self.steps.iter().map(|step| step.temp_folder.clone())).collect()
    }

    fn delete_steps(&self, db: &Connection) -> Result<()> {
        let mut delete = db.prepare_cached("DELETE FROM journal WHERE operation = ?")?;
        delete.execute([self.operation.number])?;
        Ok(())
    }

    fn store_changes<'a>(
        &self,
        db: &Connection,
        changes: impl IntoIterator<Item = &'a Change>,
    ) -> Result<()> {
        let number = self.operation.number;
        changes
            .into_iter()
            .try_for_each(|change| changes::insert(db, number, change, Cover::Undoable))
    }

    pub(super) fn is_complete(&self) -> bool {
        self.operation.status == OperationStatus::Succeeded
    }

    fn temp_path(&self, step: usize, extension: &str) -> WorkspacePath {
        let name = format!(".workgate-{}-{step}.{extension}", self.operation.id);
        self.steps[step].temp_folder.child(name)
    }

    /// Loads every journal that is still in the database, oldest first.
    pub(super) fn load_all(db: &Connection) -> Result<Vec<Self>> {
        let mut select = db.prepare_cached("SELECT DISTINCT operation FROM journal")?;
        let mut numbers: BTreeSet<i64> =
            select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        // A commit that changes only git has no steps.
        let unfinished = Operation::unfinished(db)?.into_iter().filter(Operation::is_entry);
        numbers.extend(unfinished.map(|operation| operation.number));
        numbers.into_iter().map(|number| Self::load(db, number)).collect()
    }

    fn load(db: &Connection, operation_number: i64) -> Result<Self> {
        let operation = Operation::with_number(db, operation_number)?;
        let sql = "SELECT folder, source FROM journal WHERE operation = ? ORDER BY step";
        let mut select = db.prepare_cached(sql)?;
        let rows = select.query_map([operation.number], |row| row.try_into())?;

        // The changes and the steps are both sorted by path, so they pair up.
        let mut steps = Vec::new();
        for (change, row) in changes::undoable(db, operation.number)?.into_iter().zip(rows) {
            let (temp_folder, source_step) = row?;
            steps.push(JournalStep { change, temp_folder, source_step });
        }
        let git_changes = repositories::changes(db, operation.number)?;
        Ok(Self { operation, steps, git_changes, undone_entries: Vec::new() })
    }

    pub(super) fn remove_temp_files(&self, workspace: &Workspace) -> Result<()> {
        for (number, step) in self.numbered_steps() {
            // The backup goes first. After a crash in between, a backup without a staged file would
            // look like a step that was carried out.
            if step.change.before.is_leaf() {
                remove_if_present(workspace, &self.backup_path(number))?;
            }
            if !self.is_complete() {
                remove_if_present(workspace, &self.staged_path(number))?;
            }
        }
        Ok(())
    }

    /// Takes back whichever steps were carried out. Returns the changes that stay because the user
    /// has changed their paths since.
    fn take_back_steps(&self, editor: &Editor) -> Result<Vec<Change>> {
        // If git refuses, the files still go back, and the next entry records what git is left
        // with.
        let reversed: Vec<_> = self.git_changes.iter().map(GitChange::reversed).collect();
        if let Err(error) = editor.write_to_git(&reversed, IfMoved::LeaveAlone) {
            tracing::warn!("git's refs or index could not be rolled back: {}", error.message);
        }

        let workspace = &editor.workspace;
        self.finish_exchanges(workspace)?;
        self.return_moved_files_to_backups(workspace)?;
        self.remove_new_entries(workspace)?;
        self.restore_old_entries(workspace)
    }

    /// An old file that has traded places with the staged one lies at the staged path for a moment.
    /// If the commit ended there, this takes it on to its backup path.
    fn finish_exchanges(&self, workspace: &Workspace) -> Result<()> {
        let root = workspace.handle();
        for (number, JournalStep { change, .. }) in self.numbered_steps() {
            let (staged, backup) = (self.staged_path(number), self.backup_path(number));
            let may_be_between = change.before.is_leaf()
                && workspace.stamp(&staged)?.is_some()
                && workspace.stamp(&backup)?.is_none();

            // The user may have changed either file, so each of them is a sign.
            if may_be_between
                && (PathState::observe(workspace, &change.path)? == change.after
                    || PathState::observe(workspace, &staged)? == change.before)
            {
                root.rename(&staged, root, &backup).about(&change.path)?;
            }
        }
        Ok(())
    }

    /// Renames each moved file back to the backup path of the step that it came from.
    fn return_moved_files_to_backups(&self, workspace: &Workspace) -> Result<()> {
        let root = workspace.handle();
        for (number, step) in self.numbered_steps() {
            if let Some(source_step) = step.source_step
                && self.holds_committed_file(workspace, number)
            {
                let path = &step.change.path;
                root.rename(path, root, self.backup_path(source_step)).about(path)?;
            }
        }
        Ok(())
    }

    /// Removes the files and folders that the commit put in place, each folder after its content. A
    /// file that has a backup is replaced by it in one rename.
    fn remove_new_entries(&self, workspace: &Workspace) -> Result<()> {
        let root = workspace.handle();
        for (number, step) in self.numbered_steps().rev() {
            let Change { path, before, after } = &step.change;
            let backup = self.backup_path(number);
            if self.holds_committed_file(workspace, number) && workspace.exists(&backup) {
                root.rename(&backup, root, path).about(path)?;
            } else if self.holds_committed_file(workspace, number) {
                root.remove_file(path).about(path)?;
            } else if after.is_folder() && !before.is_folder() {
                // This fails, and the folder stays, if the user has put something into it.
                let _ = root.remove_dir(path);
            }
        }
        Ok(())
    }

    /// Brings back the old folders and the remaining backups, each folder before its content.
    /// Returns the changes whose backups cannot go back because the user has changed their paths.
    fn restore_old_entries(&self, workspace: &Workspace) -> Result<Vec<Change>> {
        let root = workspace.handle();
        let mut not_rolled_back = Vec::new();
        for (number, step) in self.numbered_steps() {
            let Change { path, before, after } = &step.change;
            let backup = self.backup_path(number);
            let current = PathState::observe(workspace, path)?;
            let has_parent = path.parent().is_some_and(|parent| is_folder(workspace, &parent));

            if let PathState::Folder { mode } = before
                && has_parent
                && (!current.exists() || current == *after)
            {
                let reverse = Change { path: path.clone(), before: current, after: before.clone() };
                stage::put_folder(workspace, &reverse, *mode)?;
            } else if workspace.exists(&backup) {
                if has_parent && !current.exists() {
                    root.rename(&backup, root, path).about(path)?;
                } else if current != *before && self.was_put_in_place(workspace, number) {
                    not_rolled_back.push(step.change.clone());
                }
            }
        }
        Ok(not_rolled_back)
    }

    /// Whether no file waits under a temp path to be renamed to the step's path.
    fn was_put_in_place(&self, workspace: &Workspace, step: usize) -> bool {
        !workspace.exists(&self.incoming_path(step))
    }

    /// Whether the step's path holds the file or link that the commit put there, unchanged.
    fn holds_committed_file(&self, workspace: &Workspace, step: usize) -> bool {
        let change = &self.steps[step].change;
        let current = PathState::observe(workspace, &change.path);
        change.after.is_leaf()
            && self.was_put_in_place(workspace, step)
            && current.is_ok_and(|current| current == change.after)
    }
}

pub(super) fn sync_folder(workspace: &Workspace, folder: &WorkspacePath) -> Result<()> {
    // A folder that is not there, yet or any more, has nothing to sync.
    if workspace.stamp(folder)?.is_some_and(|stamp| stamp.is_folder()) {
        workgate_base::platform::sync_folder(workspace.handle(), folder.as_ref()).about(folder)?;
    }
    Ok(())
}

fn is_folder(workspace: &Workspace, path: &WorkspacePath) -> bool {
    matches!(workspace.stamp(path), Ok(Some(stamp)) if stamp.is_folder())
}

fn remove_if_present(workspace: &Workspace, path: &WorkspacePath) -> Result<()> {
    use io::ErrorKind::{NotADirectory, NotFound};

    match workspace.handle().remove_file(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(()),
        outcome => outcome.about(path),
    }
}
