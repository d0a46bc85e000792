//! The state of the files from which changes are counted.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension};
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{Error, Result};
use workgate_history::checkpoints::Generation;
use workgate_workspace::WorkspacePath;
use workgate_workspace::tree::Listing;

use super::Tasks;

/// A generation of the baseline, which is kept for as long as this is stored.
pub struct Origin {
    pub generation: Generation,
    /// The number of the last operation before it.
    pub follows: i64,
    /// The baseline also holds ignored files, and does not say which those were.
    pub ignored: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub enum Holder {
    Task,
    /// Stands in for the last commit, where there is no repository.
    Workspace,
}

impl Origin {
    pub fn new(generation: Generation, follows: i64, listing: &Listing) -> Self {
        let ignored = listing.entries.iter().filter(|(_, entry)| entry.is_ignored);
        Self { generation, follows, ignored: ignored.map(|(path, _)| path.to_string()).collect() }
    }

    pub fn of(db: &Connection, holder: Holder) -> Result<Option<Self>> {
        let sql = "SELECT generation, follows, ignored FROM origins WHERE holder = ?";
        let row = db.prepare_cached(sql)?.query_row([holder as u8], |row| row.try_into());
        let read = |(generation, follows, ignored): (_, _, String)| {
            let ignored = serde_json::from_str(&ignored).map_err(Error::internal)?;
            Ok(Self { generation, follows, ignored })
        };
        row.optional()?.map(read).transpose()
    }

    pub fn save(&self, db: &Connection, holder: Holder) -> Result<()> {
        let ignored = serde_json::to_string(&self.ignored).map_err(Error::internal)?;
        let values = (holder as u8, self.generation, self.follows, ignored);
        db.prepare_cached("REPLACE INTO origins VALUES (?, ?, ?, ?)")?.execute(values)?;
        Ok(())
    }

    pub fn release(db: &Connection, holder: Holder) -> Result<()> {
        db.execute("DELETE FROM origins WHERE holder = ?", [holder as u8])?;
        Ok(())
    }
}

/// The generations of the baseline from which changes are being counted.
pub fn pinned_generations(db: &Connection) -> Result<Vec<Generation>> {
    let mut select = db.prepare("SELECT generation FROM origins")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

impl Tasks {
    /// Without git, changes are counted from the first time that Workgate saw the folder.
    pub fn note_first_sight(&self, context: &CallContext) -> Result<()> {
        let is_tracked = self.tree.listing().repositories.contains_key(&WorkspacePath::root());
        if is_tracked { Ok(()) } else { self.first_sight(context).map(drop) }
    }

    pub(super) fn first_sight(&self, context: &CallContext) -> Result<Origin> {
        if let Some(known) = self.store.read(|db| Origin::of(db, Holder::Workspace))? {
            return Ok(known);
        }
        let (generation, _lock) = self.checkpoints.refresh(context)?;
        // A patch may have come before the baseline, so all of those count.
        let origin = Origin::new(generation, 0, &self.tree.listing());
        self.store.write(Durability::Deferred, |db| match Origin::of(db, Holder::Workspace)? {
            Some(earlier) => Ok(earlier),
            None => origin.save(db, Holder::Workspace).map(|()| origin),
        })
    }
}
