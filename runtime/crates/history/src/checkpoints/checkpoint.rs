//! Stores and loads checkpoints. This module owns the tables `checkpoints` and
//! `checkpoint_entries`.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row};
use workgate_base::database::{now_millis, timestamp};
use workgate_base::error::{Code, Error, Result};
use workgate_workspace::WorkspacePath;

use super::generations::{Generation, all_states_at};
use crate::store::PathState;
use crate::store::operations::Operation;

const MAX_CHECKPOINTS: usize = 50;

/// A saved state of the workspace, or of some paths in it, that can be restored.
#[derive(Clone)]
pub struct Checkpoint {
    number: i64,
    pub id: String,
    pub label: String,
    pub created: Timestamp,
    /// The number of the last operation that began before the checkpoint was made.
    pub(super) follows: i64,
    pub(super) scope: CheckpointScope,
}

/// The part of the workspace that a checkpoint has saved.
#[derive(Clone)]
pub(super) enum CheckpointScope {
    /// The whole workspace is saved, as this generation of the baseline.
    Workspace(Generation),
    /// These paths and all below them are saved, in the table `checkpoint_entries`.
    Paths(Vec<WorkspacePath>),
}

impl Checkpoint {
    /// Returns the paths that were saved. There are none if the whole workspace was.
    pub fn paths(&self) -> &[WorkspacePath] {
        match &self.scope {
            CheckpointScope::Workspace(_) => &[],
            CheckpointScope::Paths(paths) => paths,
        }
    }

    /// Records a checkpoint, and deletes the oldest ones beyond [`MAX_CHECKPOINTS`].
    pub(super) fn insert(db: &Connection, label: &str, scope: CheckpointScope) -> Result<Self> {
        let (generation, joined_paths) = match &scope {
            CheckpointScope::Workspace(generation) => (Some(*generation), None),
            CheckpointScope::Paths(paths) => {
                (None, Some(bstr::join("\0", paths.iter().map(WorkspacePath::as_bytes))))
            }
        };
        let label = workgate_base::wording::shorten(label, 200);
        let values = (
            workgate_base::id::new_id("k"),
            label,
            now_millis(),
            Operation::latest_number(db)?,
            generation,
            joined_paths,
        );
        let sql = "INSERT INTO checkpoints VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING *";
        let checkpoint = db.prepare_cached(sql)?.query_row(values, Self::from_row)?;

        db.prepare_cached("DELETE FROM checkpoints WHERE number <= ? - ?")?
            .execute((checkpoint.number, MAX_CHECKPOINTS))?;
        Ok(checkpoint)
    }

    pub(super) fn get(db: &Connection, id: &str) -> Result<Self> {
        let found = db.query_row("SELECT * FROM checkpoints WHERE id = ?", [id], Self::from_row);
        found.optional()?.ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!("there is no checkpoint `{id}`"),
                "Only the last 50 are kept. checkpoint_read with action=list shows them.",
            )
        })
    }

    pub(super) fn entries(&self, db: &Connection) -> Result<BTreeMap<WorkspacePath, PathState>> {
        if let CheckpointScope::Workspace(generation) = self.scope {
            return all_states_at(db, generation);
        }
        let mut select =
            db.prepare("SELECT path, node FROM checkpoint_entries WHERE checkpoint = ?")?;
        Ok(select.query_map([self.number], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    pub(super) fn add_entry(
        &self,
        db: &Connection,
        path: &WorkspacePath,
        state: &PathState,
    ) -> Result<()> {
        let mut insert = db.prepare_cached("INSERT INTO checkpoint_entries VALUES (?, ?, ?)")?;
        insert.execute((self.number, path, state))?;
        Ok(())
    }

    /// Returns every checkpoint, newest first.
    pub(super) fn all(db: &Connection) -> Result<Vec<Self>> {
        let mut select = db.prepare("SELECT * FROM checkpoints ORDER BY number DESC")?;
        Ok(select.query_map([], Self::from_row)?.collect::<Result<_, _>>()?)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let scope = match row.get::<_, Option<Vec<u8>>>("scope")? {
            Some(paths) => CheckpointScope::Paths(
                paths.split_str("\0").filter_map(|path| WorkspacePath::root().join(path)).collect(),
            ),
            None => CheckpointScope::Workspace(row.get("generation")?),
        };
        Ok(Self {
            number: row.get("number")?,
            id: row.get("id")?,
            label: row.get("label")?,
            created: timestamp(row.get("created")?),
            follows: row.get("follows")?,
            scope,
        })
    }
}
