//! The state of the files from which changes are counted. This module owns the table `origins`.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension};
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{Error, Result};
use workgate_history::checkpoints::Generation;
use workgate_workspace::WorkspacePath;
use workgate_workspace::tree::Listing;

use super::Tasks;

/// A `TaskStart` is the generation of the baseline from which changes are counted. The generation
/// is not pruned for as long as this is stored.
pub struct TaskStart {
    pub generation: Generation,
    /// The number of the last operation before the start.
    pub follows: i64,
    /// The paths that were ignored at the start. The baseline also holds ignored files, and does
    /// not say which those were.
    pub ignored: BTreeSet<String>,
}

/// A `StartOwner` says whom a stored `TaskStart` belongs to. Each owner has at most one, and the
/// discriminant is its key in the table.
#[derive(Clone, Copy)]
pub enum StartOwner {
    /// The active task owns the start, until it ends.
    Task,
    /// The workspace owns the start, which stands in for the last commit where there is no
    /// repository.
    Workspace,
}

impl TaskStart {
    pub fn new(generation: Generation, follows: i64, listing: &Listing) -> Self {
        let ignored = listing.entries.iter().filter(|(_, entry)| entry.is_ignored);
        Self { generation, follows, ignored: ignored.map(|(path, _)| path.to_string()).collect() }
    }

    pub fn of(db: &Connection, owner: StartOwner) -> Result<Option<Self>> {
        let sql = "SELECT generation, follows, ignored FROM origins WHERE holder = ?";
        let row = db.prepare_cached(sql)?.query_row([owner as u8], |row| row.try_into());
        let read = |(generation, follows, ignored): (_, _, String)| {
            let ignored = serde_json::from_str(&ignored).map_err(Error::internal)?;
            Ok(Self { generation, follows, ignored })
        };
        row.optional()?.map(read).transpose()
    }

    pub fn save(&self, db: &Connection, owner: StartOwner) -> Result<()> {
        let ignored = serde_json::to_string(&self.ignored).map_err(Error::internal)?;
        let values = (owner as u8, self.generation, self.follows, ignored);
        db.prepare_cached("REPLACE INTO origins VALUES (?, ?, ?, ?)")?.execute(values)?;
        Ok(())
    }

    /// Deletes the owner's start, so that its generation can be pruned.
    pub fn release(db: &Connection, owner: StartOwner) -> Result<()> {
        db.execute("DELETE FROM origins WHERE holder = ?", [owner as u8])?;
        Ok(())
    }
}

/// Returns the generations of the baseline that must not be pruned, because changes are being
/// counted from them.
pub fn pinned_generations(db: &Connection) -> Result<Vec<Generation>> {
    let mut select = db.prepare("SELECT generation FROM origins")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

impl Tasks {
    /// Stores the workspace's start, unless its root is a repository. Without git, changes are
    /// counted from the first time that Workgate saw the folder.
    pub fn ensure_workspace_start(&self, context: &CallContext) -> Result<()> {
        let is_tracked = self.tree.listing().repositories.contains_key(&WorkspacePath::root());
        if is_tracked { Ok(()) } else { self.workspace_start(context).map(drop) }
    }

    /// Returns the workspace's start. If it has none yet, the present state is stored as its start.
    pub(super) fn workspace_start(&self, context: &CallContext) -> Result<TaskStart> {
        if let Some(known) = self.store.read(|db| TaskStart::of(db, StartOwner::Workspace))? {
            return Ok(known);
        }
        let (generation, _lock) = self.checkpoints.refresh(context)?;
        // A patch may have come before the first baseline, so every operation counts as later than
        // this start.
        let task_start = TaskStart::new(generation, 0, &self.tree.listing());
        self.store.write(Durability::Deferred, |db| {
            match TaskStart::of(db, StartOwner::Workspace)? {
                Some(earlier) => Ok(earlier),
                None => task_start.save(db, StartOwner::Workspace).map(|()| task_start),
            }
        })
    }
}
