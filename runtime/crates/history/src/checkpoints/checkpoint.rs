//! A checkpoint's record. This module owns the tables `checkpoints` and `checkpoint_entries`.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row};
use workgate_base::database::{now_millis, timestamp};
use workgate_base::error::{Code, Error, Result};
use workgate_workspace::WorkspacePath;

use super::generations::{Generation, all_at};
use crate::store::Node;
use crate::store::operations::Operation;

const MOST_CHECKPOINTS: usize = 50;

#[derive(Clone)]
pub struct Checkpoint {
    number: i64,
    pub id: String,
    pub label: String,
    pub created: Timestamp,
    /// The number of the last operation before it.
    pub(super) follows: i64,
    pub(super) extent: Extent,
}

#[derive(Clone)]
pub(super) enum Extent {
    Whole(Generation),
    Paths(Vec<WorkspacePath>),
}

impl Checkpoint {
    /// Empty for the whole workspace.
    pub fn paths(&self) -> &[WorkspacePath] {
        match &self.extent {
            Extent::Whole(_) => &[],
            Extent::Paths(paths) => paths,
        }
    }

    pub(super) fn insert(db: &Connection, label: &str, extent: Extent) -> Result<Self> {
        let (generation, scope) = match &extent {
            Extent::Whole(generation) => (Some(*generation), None),
            Extent::Paths(paths) => {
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
            scope,
        );
        let sql = "INSERT INTO checkpoints VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING *";
        let checkpoint = db.prepare_cached(sql)?.query_row(values, Self::from_row)?;

        db.prepare_cached("DELETE FROM checkpoints WHERE number <= ? - ?")?
            .execute((checkpoint.number, MOST_CHECKPOINTS))?;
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

    pub(super) fn entries(&self, db: &Connection) -> Result<BTreeMap<WorkspacePath, Node>> {
        if let Extent::Whole(generation) = self.extent {
            return all_at(db, generation);
        }
        let mut select =
            db.prepare("SELECT path, node FROM checkpoint_entries WHERE checkpoint = ?")?;
        Ok(select.query_map([self.number], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    pub(super) fn add_entry(
        &self,
        db: &Connection,
        path: &WorkspacePath,
        node: &Node,
    ) -> Result<()> {
        let mut insert = db.prepare_cached("INSERT INTO checkpoint_entries VALUES (?, ?, ?)")?;
        insert.execute((self.number, path, node))?;
        Ok(())
    }

    /// Every checkpoint, newest first.
    pub(super) fn all(db: &Connection) -> Result<Vec<Self>> {
        let mut select = db.prepare("SELECT * FROM checkpoints ORDER BY number DESC")?;
        Ok(select.query_map([], Self::from_row)?.collect::<Result<_, _>>()?)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let extent = match row.get::<_, Option<Vec<u8>>>("scope")? {
            Some(scope) => Extent::Paths(
                scope.split_str("\0").filter_map(|path| WorkspacePath::root().join(path)).collect(),
            ),
            None => Extent::Whole(row.get("generation")?),
        };
        Ok(Self {
            number: row.get("number")?,
            id: row.get("id")?,
            label: row.get("label")?,
            created: timestamp(row.get("created")?),
            follows: row.get("follows")?,
            extent,
        })
    }
}
