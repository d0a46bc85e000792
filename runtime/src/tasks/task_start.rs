//! The state of the files from which changes are counted. This module owns the table `origins`.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension};
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_history::store::Mark;
use workgate_workspace::WorkspacePath;
use workgate_workspace::tree::Listing;

use super::Tasks;
use crate::json::{from_json, to_json};

/// A `TaskStart` is the state from which changes are counted. Its mark is kept for as long as this
/// is stored.
pub struct TaskStart {
    pub mark: Mark,
    /// The number of the last operation before the start.
    pub follows: i64,
    /// The paths that were ignored at the start. The history also holds ignored files, and does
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
    /// Makes the state after the newest entry the owner's start, in place of any earlier one.
    pub fn set(
        db: &Connection,
        owner: StartOwner,
        follows: i64,
        listing: &Listing,
    ) -> Result<Self> {
        let ignored = listing.entries.iter().filter(|(_, entry)| entry.is_ignored);
        let ignored = ignored.map(|(path, _)| path.to_string()).collect();
        let start = Self { mark: Mark::set(db)?, follows, ignored };

        Self::release(db, owner)?;
        let ignored = to_json(&start.ignored)?;
        let values = (owner as u8, start.mark.number, follows, ignored);
        db.prepare_cached("INSERT INTO origins VALUES (?, ?, ?, ?)")?.execute(values)?;
        Ok(start)
    }

    pub fn of(db: &Connection, owner: StartOwner) -> Result<Option<Self>> {
        let sql = "SELECT mark, follows, ignored FROM origins WHERE holder = ?";
        let row = db.prepare_cached(sql)?.query_row([owner as u8], |row| row.try_into());
        let read = |(mark, follows, ignored): (_, _, String)| {
            let ignored = from_json(&ignored)?;
            Ok(Self { mark: Mark::get(db, mark)?, follows, ignored })
        };
        row.optional()?.map(read).transpose()
    }

    /// Deletes the owner's start, and its mark with it.
    pub fn release(db: &Connection, owner: StartOwner) -> Result<()> {
        db.execute("DELETE FROM origins WHERE holder = ?", [owner as u8])?;
        Ok(())
    }
}

impl Tasks {
    /// Stores the workspace's start, unless its root is a repository. Without git, changes are
    /// counted from the first time that Workgate saw the folder.
    pub fn ensure_workspace_start(&self, context: &CallContext) -> Result<()> {
        let is_tracked = self.file_list.listing().repositories.contains_key(&WorkspacePath::root());
        if is_tracked { Ok(()) } else { self.workspace_start(context).map(drop) }
    }

    /// Returns the workspace's start. If it has none yet, the present state is stored as its start.
    pub(super) fn workspace_start(&self, context: &CallContext) -> Result<TaskStart> {
        if let Some(known) = self.store.read(|db| TaskStart::of(db, StartOwner::Workspace))? {
            return Ok(known);
        }
        let _lock = self.history.record(context)?;
        let listing = self.file_list.listing();
        self.store.write(Durability::Deferred, |db| {
            match TaskStart::of(db, StartOwner::Workspace)? {
                Some(earlier) => Ok(earlier),
                // A patch may have come before the first copy, so every operation counts as later.
                None => TaskStart::set(db, StartOwner::Workspace, 0, &listing),
            }
        })
    }
}
