//! Stores marks, which name past states. This module owns the tables `marks` and `mark_states`.

use std::collections::BTreeMap;

use rusqlite::Connection;
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;

use super::operations::Operation;
use super::{Change, PathState, changes, present};

/// The state of each of some paths.
pub type States = BTreeMap<WorkspacePath, PathState>;

/// A mark names the state after one entry, for a checkpoint or the start of a task. The state stays
/// whole when the entries around it are pruned. The mark is deleted along with its holder.
#[derive(Clone, Copy)]
pub struct Mark {
    /// The key by which the mark's holder refers to it.
    pub number: i64,
    /// The number of the last operation before the mark.
    pub(crate) entry: i64,
    /// Whether the mark is of the whole workspace, and not just of the paths that were saved in it.
    is_whole: bool,
}

impl Mark {
    /// Marks the state of the whole workspace after the newest entry.
    pub fn set(db: &Connection) -> Result<Self> {
        Self::insert(db, true)
    }

    /// Sets a mark that holds only the paths which are then saved in it.
    pub(crate) fn set_for_some_paths(db: &Connection) -> Result<Self> {
        Self::insert(db, false)
    }

    /// Names the state after an entry without storing a mark. It is of use while the entry is kept.
    pub(crate) fn after(entry: i64) -> Self {
        Self { number: 0, entry, is_whole: true }
    }

    pub fn get(db: &Connection, number: i64) -> Result<Self> {
        let mut select = db.prepare_cached("SELECT entry, is_whole FROM marks WHERE number = ?")?;
        let (entry, is_whole) = select.query_row([number], |row| row.try_into())?;
        Ok(Self { number, entry, is_whole })
    }

    pub(crate) fn save(
        &self,
        db: &Connection,
        path: &WorkspacePath,
        state: &PathState,
    ) -> Result<()> {
        let mut insert = db.prepare_cached("INSERT INTO mark_states VALUES (?, ?, ?)")?;
        insert.execute((self.number, path, state))?;
        Ok(())
    }

    /// Returns the marked state of each path that may be different now.
    pub(crate) fn differences(&self, db: &Connection) -> Result<States> {
        let mut states = States::new();
        if self.is_whole {
            states = changes::states_replaced_after(db, self.entry)?;
        }
        let mut select = db.prepare_cached("SELECT path, node FROM mark_states WHERE mark = ?")?;
        for row in select.query_map([self.number], |row| row.try_into())? {
            let (path, state) = row?;
            states.insert(path, state);
        }
        Ok(states)
    }

    /// Returns the state of every path that the mark holds.
    pub fn states(&self, db: &Connection) -> Result<States> {
        if !self.is_whole {
            return self.differences(db);
        }
        let mut states = present::states(db)?;
        states.extend(self.differences(db)?);
        states.retain(|_, state| state.exists());
        Ok(states)
    }

    fn insert(db: &Connection, is_whole: bool) -> Result<Self> {
        let entry = Operation::latest_number(db)?;
        db.prepare_cached("INSERT INTO marks VALUES (NULL, ?, ?)")?.execute((entry, is_whole))?;
        Ok(Self { number: db.last_insert_rowid(), entry, is_whole })
    }
}

/// Returns the state of every path after the newest entry.
pub fn present_states(db: &Connection) -> Result<States> {
    present::states(db)
}

/// Saves in the earlier marks what they would lose if this entry were pruned. It must be the oldest
/// entry, since the first state that a mark gets for a path is the one that stays.
pub(crate) fn absorb(db: &Connection, entry: i64, changes: &[Change]) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO mark_states
               SELECT number, ?, ? FROM marks WHERE is_whole AND entry < ?";
    let mut insert = db.prepare_cached(sql)?;
    for change in changes {
        insert.execute((&change.path, &change.before, entry))?;
    }
    Ok(())
}

/// Returns every state that is saved in a mark.
pub(crate) fn saved_states(db: &Connection) -> Result<Vec<PathState>> {
    let mut select = db.prepare("SELECT node FROM mark_states")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
