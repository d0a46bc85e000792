//! Keeps the log of what was done to the workspace, with the changes that each mutation made. This
//! module owns the tables `operations` and `changes`.

use jiff::Timestamp;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use rusqlite::{Connection, OptionalExtension, Row};
use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use workgate_base::database::{now_millis, timestamp};
use workgate_base::error::{Code, Error, Result};

use super::{Change, PathState};

// What an entry of the log stands for: a command that was run, a change to the files (a mutation),
// or a run of the project's checks (a validation).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OperationKind {
    Command,
    Mutation,
    Validation,
}

// How far an operation has got, or how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OperationStatus {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
    Timeout,
    OutcomeUnknown,
}

/// One entry of the log: a command, a mutation or a validation.
#[derive(Clone, Debug)]
pub struct Operation {
    /// The entry's place in the log. An operation that began later has a higher number.
    pub number: i64,
    /// The random id by which users and agents name the operation.
    pub id: String,
    pub kind: OperationKind,
    pub status: OperationStatus,
    pub summary: String,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
}

impl OperationStatus {
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

impl Operation {
    /// Adds an operation to the log. A command starts out as queued, and the others as running.
    pub fn begin(db: &Connection, kind: OperationKind, summary: &str) -> Result<Self> {
        let (prefix, status) = match kind {
            OperationKind::Command => ("c", OperationStatus::Queued),
            OperationKind::Mutation => ("m", OperationStatus::Running),
            OperationKind::Validation => ("v", OperationStatus::Running),
        };
        let mut insert = db.prepare_cached(
            "INSERT INTO operations (id, kind, status, summary, started)
             VALUES (?, ?, ?, ?, ?) RETURNING *",
        )?;
        let values = (workgate_base::id::new_id(prefix), kind, status, summary, now_millis());
        Ok(insert.query_row(values, Self::from_row)?)
    }

    /// Returns the operation with this id, or an error that says where to look for ids.
    pub fn get(db: &Connection, id: &str) -> Result<Self> {
        let mut select = db.prepare_cached("SELECT * FROM operations WHERE id = ?")?;
        select.query_row([id], Self::from_row).optional()?.ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!("there is no record `{id}`"),
                "It may have expired. operation_read with action=list shows what is kept.",
            )
        })
    }

    pub fn with_number(db: &Connection, number: i64) -> Result<Self> {
        let mut select = db.prepare_cached("SELECT * FROM operations WHERE number = ?")?;
        Ok(select.query_row([number], Self::from_row)?)
    }

    /// Returns the newest mutation that has ended.
    pub fn latest_mutation(db: &Connection) -> Result<Option<Self>> {
        let sql = "SELECT * FROM operations WHERE kind = 'mutation' AND ended IS NOT NULL
                   ORDER BY number DESC LIMIT 1";
        Ok(Self::select(db, sql)?.pop())
    }

    /// Returns the operations that began after the one with this number, oldest first.
    pub fn after(db: &Connection, number: i64) -> Result<Vec<Self>> {
        let sql = "SELECT * FROM operations WHERE number > ? ORDER BY number";
        let mut select = db.prepare_cached(sql)?;
        Ok(select.query_map([number], Self::from_row)?.collect::<Result<_, _>>()?)
    }

    /// Returns the whole log, newest first.
    pub fn all(db: &Connection) -> Result<Vec<Self>> {
        Self::select(db, "SELECT * FROM operations ORDER BY number DESC")
    }

    /// Returns the last `limit` operations, newest first.
    pub fn latest(db: &Connection, limit: usize) -> Result<Vec<Self>> {
        Self::select(db, &format!("SELECT * FROM operations ORDER BY number DESC LIMIT {limit}"))
    }

    pub fn unfinished(db: &Connection) -> Result<Vec<Self>> {
        Self::select(db, "SELECT * FROM operations WHERE ended IS NULL")
    }

    /// Returns the number of the newest operation, or 0 if the log is empty.
    pub fn latest_number(db: &Connection) -> Result<i64> {
        let mut select = db.prepare_cached("SELECT coalesce(max(number), 0) FROM operations")?;
        Ok(select.query_row([], |row| row.get(0))?)
    }

    /// Sets the status in the database and in `self`. The first status that is not under way also
    /// sets the time at which the operation ended.
    pub fn set_status(&mut self, db: &Connection, status: OperationStatus) -> Result<()> {
        let ended = (!status.is_under_way()).then(now_millis);
        let mut update = db.prepare_cached(
            "UPDATE operations SET status = ?, ended = coalesce(ended, ?)
             WHERE number = ? RETURNING *",
        )?;
        *self = update.query_row((status, ended, self.number), Self::from_row)?;
        Ok(())
    }

    pub fn duration_ms(&self) -> Option<i64> {
        Some(self.ended?.as_millisecond() - self.started.as_millisecond())
    }

    /// Deletes the operation, and with it the rows of other tables that refer to it.
    pub fn delete(&self, db: &Connection) -> Result<()> {
        db.prepare_cached("DELETE FROM operations WHERE number = ?")?.execute([self.number])?;
        Ok(())
    }

    /// Replaces the changes that are recorded for this operation.
    pub fn set_changes<'a>(
        &self,
        db: &Connection,
        changes: impl IntoIterator<Item = &'a Change>,
    ) -> Result<()> {
        db.prepare_cached("DELETE FROM changes WHERE operation = ?")?.execute([self.number])?;
        let mut insert = db.prepare_cached("INSERT INTO changes VALUES (?, ?, ?, ?)")?;
        for change in changes {
            insert.execute((self.number, &change.path, &change.before, &change.after))?;
        }
        Ok(())
    }

    /// Counts the paths that this operation changed, folders included.
    pub fn count_changes(&self, db: &Connection) -> Result<usize> {
        let mut select = db.prepare_cached("SELECT count(*) FROM changes WHERE operation = ?")?;
        Ok(select.query_row([self.number], |row| row.get(0))?)
    }

    /// Returns this operation's changes, sorted by path.
    pub fn changes(&self, db: &Connection) -> Result<Vec<Change>> {
        let sql = "SELECT path, before, after FROM changes WHERE operation = ? ORDER BY path";
        select_changes(db, sql, self.number)
    }

    /// Whether another command is running, or has begun since this operation did.
    pub fn overlaps_another_command(&self, db: &Connection) -> Result<bool> {
        let sql = "SELECT 1 FROM operations WHERE kind = 'command' AND number != ?1 AND number IN (
                       SELECT number FROM operations WHERE number > ?1 UNION ALL
                       SELECT number FROM operations WHERE ended IS NULL
                   )";
        Ok(db.prepare_cached(sql)?.exists([self.number])?)
    }

    fn select(db: &Connection, sql: &str) -> Result<Vec<Self>> {
        let mut select = db.prepare_cached(sql)?;
        Ok(select.query_map([], Self::from_row)?.collect::<Result<_, _>>()?)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            number: row.get("number")?,
            id: row.get("id")?,
            kind: row.get("kind")?,
            status: row.get("status")?,
            summary: row.get("summary")?,
            started: timestamp(row.get("started")?),
            ended: row.get::<_, Option<i64>>("ended")?.map(timestamp),
        })
    }
}

/// Returns the changes of every mutation after the operation with this number, oldest first.
pub fn changes_after(db: &Connection, number: i64) -> Result<Vec<Change>> {
    let sql = "SELECT path, before, after FROM changes WHERE operation > ? ORDER BY operation";
    select_changes(db, sql, number)
}

/// Returns the states before and after every recorded change.
pub(crate) fn all_states(db: &Connection) -> Result<Vec<PathState>> {
    let mut select =
        db.prepare("SELECT before FROM changes UNION ALL SELECT after FROM changes")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

fn select_changes(db: &Connection, sql: &str, number: i64) -> Result<Vec<Change>> {
    let mut select = db.prepare_cached(sql)?;
    let changes = select.query_map([number], |row| {
        Ok(Change { path: row.get(0)?, before: row.get(1)?, after: row.get(2)? })
    })?;
    Ok(changes.collect::<Result<_, _>>()?)
}

/// Implements `Display`, `ToSql` and `FromSql` for enums, using the variants' serde names as text.
macro_rules! stored_by_name {
    ($($name:ident),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(out)
            }
        }

        impl ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                Ok(self.to_string().into())
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                Self::deserialize(value.as_str()?.into_deserializer())
                    .map_err(|_: serde::de::value::Error| FromSqlError::InvalidType)
            }
        }
    )+};
}

stored_by_name!(OperationKind, OperationStatus);
