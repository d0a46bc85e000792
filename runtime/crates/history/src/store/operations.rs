//! Keeps the log of what was done to the workspace. This module owns the table `operations`.

use std::collections::HashSet;
use std::ops::Range;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::database::{now_millis, timestamp};
use workgate_base::error::{Code, Error, Result};
use workgate_base::id::new_id;

// What an operation is: a command that was run, a change to the files (a mutation),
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

// Who made a mutation: a Workgate tool that edits, a command in the foreground, a client's own
// tool, or anyone else. `Unknown` is one of several who cannot be told apart, such as a background
// command and the person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Patch,
    Command,
    Client,
    Outside,
    Unknown,
}

/// Says whose an operation is and what it belongs to, as far as that is known.
#[derive(Clone, Debug, Default)]
pub struct Attribution {
    /// Every mutation has an author, and no other operation has.
    pub author: Option<Author>,
    /// The name that the agent's program gave.
    pub client: Option<String>,
    /// The id of the task that was active.
    pub task: Option<String>,
    /// The id of the turn whose work this is.
    pub turn: Option<String>,
}

/// A command, a mutation or a validation. A mutation is an entry of the history, unless it only
/// stands for the several entries of one command.
#[derive(Clone, Debug)]
pub struct Operation {
    /// The operation's place in the log. An operation that began later has a higher number.
    pub number: i64,
    /// The random id by which users and agents name the operation.
    pub id: String,
    pub kind: OperationKind,
    pub status: OperationStatus,
    pub summary: String,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub attribution: Attribution,
    /// This is false for an entry with nothing to undo, and for one that another mutation stands
    /// for.
    pub is_listed: bool,
    /// The number of the command, if this mutation stands for the entries that were made during it.
    spans_from: Option<i64>,
}

impl Author {
    /// Whether the change is known to be an agent's work.
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Patch | Self::Command | Self::Client)
    }
}

impl Attribution {
    pub fn is_unassigned(&self) -> bool {
        self.task.is_none() && self.turn.is_none()
    }
}

impl OperationStatus {
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

impl Operation {
    /// Adds an operation to the log. A command starts out as queued, and the others as running.
    pub fn begin(
        db: &Connection,
        kind: OperationKind,
        summary: &str,
        attribution: &Attribution,
    ) -> Result<Self> {
        let (prefix, status) = match kind {
            OperationKind::Command => ("c", OperationStatus::Queued),
            OperationKind::Mutation => ("m", OperationStatus::Running),
            OperationKind::Validation => ("v", OperationStatus::Running),
        };
        let mut insert = db.prepare_cached(
            "INSERT INTO operations (id, kind, status, summary, started, author, client, task, turn)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *",
        )?;
        let Attribution { author, client, task, turn } = attribution;
        let values =
            (new_id(prefix), kind, status, summary, now_millis(), author, client, task, turn);
        Ok(insert.query_row(values, Self::from_row)?)
    }

    pub fn find(db: &Connection, id: &str) -> Result<Option<Self>> {
        let mut select = db.prepare_cached("SELECT * FROM operations WHERE id = ?")?;
        Ok(select.query_row([id], Self::from_row).optional()?)
    }

    /// Returns the operation with this id, or an error that says where to look for ids.
    pub fn get(db: &Connection, id: &str) -> Result<Self> {
        Self::find(db, id)?.ok_or_else(|| {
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

    /// Returns the mutations after the operation with this number, oldest first.
    pub fn mutations_after(db: &Connection, number: i64) -> Result<Vec<Self>> {
        let sql = "SELECT * FROM operations WHERE number > ? AND kind = 'mutation' ORDER BY number";
        Self::select(db, sql, [number])
    }

    /// Returns the entries with these numbers that count as the work of this command, whose author
    /// is given. One that has gone into the background keeps what it did before. An unknown entry
    /// that has a turn may be the work of a client's tool, and is left to that.
    pub(crate) fn entries_among(
        &self,
        db: &Connection,
        numbers: Range<i64>,
        author: Author,
    ) -> Result<Vec<Self>> {
        let sql = "SELECT * FROM operations
                   WHERE number >= ? AND number < ? AND spans_from IS NULL
                   AND (author = ? OR author = 'command' AND summary = ?)
                   AND (author = 'command' OR turn IS NULL) ORDER BY number";
        Self::select(db, sql, (numbers.start, numbers.end, author, &self.summary))
    }

    /// Returns the whole log, newest first.
    pub fn all(db: &Connection) -> Result<Vec<Self>> {
        Self::select(db, "SELECT * FROM operations ORDER BY number DESC", [])
    }

    /// Returns the last `limit` operations that are listed by default, newest first.
    pub fn latest(db: &Connection, limit: usize) -> Result<Vec<Self>> {
        let sql = "SELECT * FROM operations WHERE is_listed AND author IS NOT 'outside'
                   ORDER BY number DESC LIMIT ?";
        Self::select(db, sql, [limit])
    }

    /// Returns when the latest mutation by an agent began.
    pub fn time_of_latest_work(db: &Connection) -> Result<Option<Timestamp>> {
        let sql = "SELECT * FROM operations
                   WHERE is_listed AND author IN ('patch', 'command', 'client')
                   ORDER BY number DESC LIMIT 1";
        Ok(Self::select(db, sql, [])?.pop().map(|mutation| mutation.started))
    }

    /// Returns the operations that have not ended, oldest first.
    pub fn unfinished(db: &Connection) -> Result<Vec<Self>> {
        let mut operations = Self::select(db, "SELECT * FROM operations WHERE ended IS NULL", [])?;
        operations.sort_by_key(|operation| operation.number);
        Ok(operations)
    }

    /// Returns the entries that this mutation stands for, oldest first.
    pub fn entries(&self, db: &Connection) -> Result<Vec<Self>> {
        match self.spans_from.zip(self.author()) {
            Some((command, author)) => self.entries_among(db, command..self.number, author),
            None => Ok(vec![self.clone()]),
        }
    }

    /// Whether this mutation has entries, and all their numbers are in the set.
    pub fn is_among(&self, db: &Connection, numbers: &HashSet<i64>) -> Result<bool> {
        let entries = self.entries(db)?;
        Ok(!entries.is_empty() && entries.iter().all(|entry| numbers.contains(&entry.number)))
    }

    pub fn author(&self) -> Option<Author> {
        self.attribution.author
    }

    pub fn is_by_an_agent(&self) -> bool {
        self.author().is_some_and(Author::is_agent)
    }

    /// Whether this is a mutation with changes of its own.
    pub(crate) fn is_entry(&self) -> bool {
        self.kind == OperationKind::Mutation && self.spans_from.is_none()
    }

    /// Whether a list shows this operation unasked, which it does not for a change from outside.
    pub fn is_listed_by_default(&self) -> bool {
        self.is_listed && self.author() != Some(Author::Outside)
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

    pub(crate) fn set_listed(db: &Connection, number: i64, is_listed: bool) -> Result<()> {
        let mut update =
            db.prepare_cached("UPDATE operations SET is_listed = ? WHERE number = ?")?;
        update.execute((is_listed, number))?;
        Ok(())
    }

    /// Says whose an entry has turned out to be.
    pub(crate) fn set_author(
        &mut self,
        db: &Connection,
        author: Author,
        summary: &str,
    ) -> Result<()> {
        let sql = "UPDATE operations SET author = ?, summary = ? WHERE number = ? RETURNING *";
        *self =
            db.prepare_cached(sql)?.query_row((author, summary, self.number), Self::from_row)?;
        Ok(())
    }

    /// Makes this mutation stand for the entries since the command with this number began.
    pub(crate) fn set_span(&mut self, db: &Connection, command: i64) -> Result<()> {
        let mut update =
            db.prepare_cached("UPDATE operations SET spans_from = ? WHERE number = ?")?;
        update.execute((command, self.number))?;
        self.spans_from = Some(command);
        Ok(())
    }

    /// Whether another command is running, or has begun since this operation did.
    pub fn overlaps_another_command(&self, db: &Connection) -> Result<bool> {
        let sql = "SELECT 1 FROM operations WHERE kind = 'command' AND number != ?1 AND number IN (
                       SELECT number FROM operations WHERE number > ?1 UNION ALL
                       SELECT number FROM operations WHERE ended IS NULL
                   )";
        Ok(db.prepare_cached(sql)?.exists([self.number])?)
    }

    fn select(db: &Connection, sql: &str, values: impl Params) -> Result<Vec<Self>> {
        let mut select = db.prepare_cached(sql)?;
        Ok(select.query_map(values, Self::from_row)?.collect::<Result<_, _>>()?)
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
            attribution: Attribution {
                author: row.get("author")?,
                client: row.get("client")?,
                task: row.get("task")?,
                turn: row.get("turn")?,
            },
            is_listed: row.get("is_listed")?,
            spans_from: row.get("spans_from")?,
        })
    }
}

super::stored_by_name!(Author, OperationKind, OperationStatus);
