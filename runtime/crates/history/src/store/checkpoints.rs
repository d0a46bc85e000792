//! Stores and loads checkpoints. This module owns the table `checkpoints`.

use bstr::ByteSlice;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row};
use workgate_base::database::{now_millis, timestamp};
use workgate_base::error::{Code, Error, Result};
use workgate_base::id::new_id;
use workgate_base::wording;
use workgate_workspace::WorkspacePath;

use super::Mark;

const MAX_CHECKPOINTS: usize = 50;

/// A saved state of the workspace, or of some paths in it, that can be restored.
#[derive(Clone)]
pub struct Checkpoint {
    pub id: String,
    pub label: String,
    pub created: Timestamp,
    /// The paths that were saved, with all below them. There are none if the whole workspace was.
    pub paths: Vec<WorkspacePath>,
    mark_number: i64,
}

impl Checkpoint {
    /// Records a checkpoint, and deletes the oldest ones beyond [`MAX_CHECKPOINTS`].
    pub(crate) fn insert(
        db: &Connection,
        label: &str,
        mark: Mark,
        paths: Vec<WorkspacePath>,
    ) -> Result<Self> {
        let scope = (!paths.is_empty())
            .then(|| bstr::join("\0", paths.iter().map(WorkspacePath::as_bytes)));
        let values = (new_id("k"), wording::shorten(label, 200), now_millis(), mark.number, scope);
        let sql = "INSERT INTO checkpoints VALUES (NULL, ?, ?, ?, ?, ?) RETURNING *";
        let checkpoint = db.prepare_cached(sql)?.query_row(values, Self::from_row)?;

        db.prepare_cached("DELETE FROM checkpoints WHERE number <= ? - ?")?
            .execute((db.last_insert_rowid(), MAX_CHECKPOINTS))?;
        Ok(checkpoint)
    }

    pub(crate) fn find(db: &Connection, id: &str) -> Result<Option<Self>> {
        Ok(db
            .query_row("SELECT * FROM checkpoints WHERE id = ?", [id], Self::from_row)
            .optional()?)
    }

    pub(crate) fn get(db: &Connection, id: &str) -> Result<Self> {
        Self::find(db, id)?.ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!("there is no checkpoint `{id}`"),
                "Only the last 50 are kept. checkpoint_read with action=list shows them.",
            )
        })
    }

    /// Returns every checkpoint, newest first.
    pub fn all(db: &Connection) -> Result<Vec<Self>> {
        let mut select = db.prepare("SELECT * FROM checkpoints ORDER BY number DESC")?;
        Ok(select.query_map([], Self::from_row)?.collect::<Result<_, _>>()?)
    }

    pub(crate) fn mark(&self, db: &Connection) -> Result<Mark> {
        Mark::get(db, self.mark_number)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let scope: Option<Vec<u8>> = row.get("scope")?;
        let paths = scope.iter().flat_map(|paths| paths.split_str("\0"));
        Ok(Self {
            id: row.get("id")?,
            label: row.get("label")?,
            created: timestamp(row.get("created")?),
            paths: paths.filter_map(|path| WorkspacePath::root().join(path)).collect(),
            mark_number: row.get("mark")?,
        })
    }
}
