//! The durable record of a commit in progress, and how one is settled: cleaned up if it was
//! complete, rolled back if not. Both read the disk to see what is left to do, so they can
//! themselves be interrupted and run again.

#![expect(clippy::disallowed_methods, reason = "this is the write path that the ban points to")]

use std::collections::BTreeSet;
use std::io;

use rusqlite::Connection;
use workgate_base::database::Durability;
use workgate_base::error::{About, Result};
use workgate_base::wording;
use workgate_workspace::{Workspace, WorkspacePath};

use super::stage;
use crate::store::operations::{Operation, OperationKind, Status};
use crate::store::{Change, Node, Store, WriteLock};

pub struct Journal {
    pub operation: Operation,
    /// By path, so each folder comes before its content.
    pub steps: Vec<Step>,
}

pub struct Step {
    pub change: Change,
    /// Holds the step's temp files: the nearest folder that exists both before and after.
    pub folder: WorkspacePath,
    /// The step whose old file is renamed to this path.
    pub source: Option<usize>,
}

/// Settles the commits of runtimes that died. Returns a notice for each that was rolled back.
pub fn recover(workspace: &Workspace, store: &Store, lock: &WriteLock<'_>) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    for journal in store.read(Journal::open_ones)? {
        let was_complete = journal.is_complete();
        let kept = journal.settle(workspace, store)?;
        if !was_complete {
            let exception = match kept.is_empty() {
                true => String::new(),
                false => format!(", except in {}, which was edited since", wording::list(kept)),
            };
            let notice = format!("A change that a crash interrupted was rolled back{exception}.");
            tracing::warn!("{notice}");
            notices.push(notice);
        }
    }
    if store.has_open_commit() {
        lock.mark_commit(false)?;
    }
    Ok(notices)
}

impl Journal {
    pub fn begin(db: &Connection, summary: &str, steps: Vec<Step>) -> Result<Self> {
        let journal =
            Self { operation: Operation::begin(db, OperationKind::Mutation, summary)?, steps };
        journal.operation.set_changes(db, journal.changes())?;
        let mut insert = db.prepare_cached("INSERT INTO journal VALUES (?, ?, ?, ?, ?)")?;
        for (number, step) in journal.numbered() {
            let Step { change, folder, source } = step;
            insert.execute((journal.operation.number, number, &change.path, folder, source))?;
        }
        Ok(journal)
    }

    /// The point of no return.
    pub fn complete(&mut self, store: &Store) -> Result<()> {
        let mut operation = self.operation.clone();
        store.write(Durability::Synced, |db| operation.set_status(db, Status::Succeeded))?;
        self.operation = operation;
        Ok(())
    }

    /// Leaves no temp file and no journal. Returns the paths that were not rolled back because
    /// the user has changed them; their old content stays available to undo.
    pub fn settle(mut self, workspace: &Workspace, store: &Store) -> Result<Vec<WorkspacePath>> {
        let kept = if self.is_complete() { Vec::new() } else { self.roll_back(workspace)? };
        for (number, step) in self.numbered() {
            // In this order, since an old file without a new one reads as a step that was taken.
            let old = step.change.before.is_leaf().then(|| self.old(number));
            let new = (!self.is_complete()).then(|| self.new_file(number));
            for temp in old.into_iter().chain(new) {
                unless_missing(workspace.handle().remove_file(&temp)).about(&temp)?;
            }
        }
        self.sync(workspace)?;

        store.write(Durability::Deferred, |db| {
            db.prepare_cached("DELETE FROM journal WHERE operation = ?")?
                .execute([self.operation.number])?;
            if self.is_complete() {
                Ok(())
            } else if kept.is_empty() {
                self.operation.delete(db)
            } else {
                self.operation.set_changes(db, &kept)?;
                self.operation.set_status(db, Status::Failed)
            }
        })?;
        Ok(kept.into_iter().map(|change| change.path).collect())
    }

    pub fn numbered(&self) -> impl DoubleEndedIterator<Item = (usize, &Step)> {
        self.steps.iter().enumerate()
    }

    pub fn changes(&self) -> impl DoubleEndedIterator<Item = &Change> {
        self.steps.iter().map(|step| &step.change)
    }

    /// Where a step's new content waits.
    pub fn new_file(&self, step: usize) -> WorkspacePath {
        self.temp(step, "new")
    }

    /// Where a step's old file is set aside.
    pub fn old(&self, step: usize) -> WorkspacePath {
        self.temp(step, "old")
    }

    /// Makes every rename so far durable.
    pub fn sync(&self, workspace: &Workspace) -> Result<()> {
        let touched = self
            .steps
            .iter()
            .flat_map(|step| [step.change.path.parent(), Some(step.folder.clone())]);
        for folder in touched.flatten().collect::<BTreeSet<_>>() {
            // A folder that is not there, yet or any more, has nothing to sync.
            if workspace.stamp(&folder)?.is_some_and(|stamp| stamp.is_folder()) {
                workgate_base::platform::sync_folder(workspace.handle(), folder.as_ref())
                    .about(&folder)?;
            }
        }
        Ok(())
    }

    fn is_complete(&self) -> bool {
        self.operation.status == Status::Succeeded
    }

    fn temp(&self, step: usize, extension: &str) -> WorkspacePath {
        self.steps[step].folder.child(format!(".workgate-{}-{step}.{extension}", self.operation.id))
    }

    fn open_ones(db: &Connection) -> Result<Vec<Self>> {
        let mut select =
            db.prepare_cached("SELECT DISTINCT operation FROM journal ORDER BY operation")?;
        let mut journals = Vec::new();
        for number in select.query_map([], |row| row.get(0))? {
            let operation = Operation::with_number(db, number?)?;
            let sql = "SELECT folder, source FROM journal WHERE operation = ? ORDER BY step";
            let mut select = db.prepare(sql)?;
            let rows = select.query_map([operation.number], |row| row.try_into())?;

            let mut steps = Vec::new();
            for (change, row) in operation.changes(db)?.into_iter().zip(rows) {
                let (folder, source) = row?;
                steps.push(Step { change, folder, source });
            }
            journals.push(Self { operation, steps });
        }
        Ok(journals)
    }

    /// Returns the changes that stay because the user has built on them.
    fn roll_back(&self, workspace: &Workspace) -> Result<Vec<Change>> {
        let root = workspace.handle();
        let has_arrived = |number, step: &Step| {
            let waiting =
                step.source.map_or_else(|| self.new_file(number), |source| self.old(source));
            !workspace.exists(&waiting)
        };
        let is_ours = |number, step: &Step| {
            let now = Node::observe(workspace, &step.change.path);
            step.change.after.is_leaf()
                && has_arrived(number, step)
                && now.is_ok_and(|now| now == step.change.after)
        };

        for (number, step) in self.numbered() {
            if let Some(source) = step.source.filter(|_| is_ours(number, step)) {
                root.rename(&step.change.path, root, self.old(source)).about(&step.change.path)?;
            }
        }
        for (number, step) in self.numbered().rev() {
            let Change { path, before, after } = &step.change;
            if is_ours(number, step) && workspace.exists(&self.old(number)) {
                root.rename(self.old(number), root, path).about(path)?;
            } else if is_ours(number, step) {
                root.remove_file(path).about(path)?;
            } else if after.is_folder() && !before.is_folder() {
                // It stays if the user has put something into it.
                let _ = root.remove_dir(path);
            }
        }

        let mut kept = Vec::new();
        for (number, step) in self.numbered() {
            let Change { path, before, after } = &step.change;
            let (old, now) = (self.old(number), Node::observe(workspace, path)?);
            let has_a_place = path.parent().is_some_and(|parent| {
                workspace
                    .stamp(&parent)
                    .is_ok_and(|stamp| stamp.is_some_and(|stamp| stamp.is_folder()))
            });
            match before {
                Node::Folder { mode } if has_a_place && (!now.exists() || now == *after) => {
                    let back = Change { path: path.clone(), before: now, after: before.clone() };
                    stage::put_folder(workspace, &back, *mode)?;
                }
                _ if !workspace.exists(&old) => {}
                _ if has_a_place && !now.exists() => root.rename(&old, root, path).about(path)?,
                _ if now != *before && has_arrived(number, step) => kept.push(step.change.clone()),
                _ => {}
            }
        }
        Ok(kept)
    }
}

fn unless_missing(outcome: io::Result<()>) -> io::Result<()> {
    use io::ErrorKind::{NotADirectory, NotFound};

    match outcome {
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(()),
        outcome => outcome,
    }
}
