//! What is stored of a command, so that it outlives the runtime that ran it. This module owns the
//! tables `commands` and `outputs`.

use std::collections::HashSet;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};
use workgate_base::error::{Error, Result};
use workgate_base::hash::Hash;
use workgate_base::risk::Category;
use workgate_history::checkpoints::Generation;
use workgate_history::store::Change;
use workgate_history::store::operations::{Operation, OperationKind};
use workgate_sandbox::Exit;

use super::commits::Commit;
use super::{Kept, Stream};

#[derive(Clone)]
pub struct Record {
    pub operation: Operation,
    /// The id of the runtime that started it.
    pub(super) runtime: String,
    pub(super) key: String,
    /// The baseline before the run, until the run's changes have been recorded.
    pub(super) generation: Option<Generation>,
    pub details: Details,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Details {
    pub categories: Vec<Category>,
    pub pid: Option<u32>,
    pub exit: Option<Exit>,
    pub checkpoint_id: Option<String>,
    pub mutation_id: Option<String>,
    pub changed_files: Vec<String>,
    pub not_covered: Vec<String>,
    /// Another command ran meanwhile, so the changes may be that one's.
    pub is_shared: bool,
    pub notes: Vec<String>,
    pub(super) commit: Option<Commit>,
    pub observation: Option<Observation>,
    pub reconciled_because: Option<String>,
}

/// What could be seen of a command whose outcome is unknown.
#[derive(Clone, Serialize, Deserialize)]
pub struct Observation {
    pub time: Timestamp,
    pub finding: String,
}

impl Record {
    pub(super) fn get(db: &Connection, id: &str) -> Result<Self> {
        let operation = Operation::get(db, id)?;
        if operation.kind != OperationKind::Command {
            let hint = "Use the sessionId that exec_command gave.";
            let message = format!("`{id}` is a {}, not a command", operation.kind);
            return Err(Error::invalid(message, hint));
        }
        Self::of(db, operation)
    }

    pub fn of(db: &Connection, operation: Operation) -> Result<Self> {
        let sql = "SELECT runtime, key, generation, details FROM commands WHERE operation = ?";
        let (runtime, key, generation, details): (_, _, _, String) =
            db.prepare_cached(sql)?.query_row([operation.number], |row| row.try_into())?;
        Ok(Self {
            operation,
            runtime,
            key,
            generation,
            details: serde_json::from_str(&details).map_err(Error::internal)?,
        })
    }

    pub(super) fn save(&self, db: &Connection) -> Result<()> {
        let details = serde_json::to_string(&self.details).map_err(Error::internal)?;
        db.prepare_cached("INSERT OR REPLACE INTO commands VALUES (?, ?, ?, ?, ?)")?.execute((
            self.operation.number,
            &self.runtime,
            &self.key,
            self.generation,
            details,
        ))?;
        Ok(())
    }

    pub fn output(&self, db: &Connection, stream: Stream) -> Result<Kept> {
        let sql = "SELECT head, dropped, tail FROM outputs WHERE operation = ? AND stream = ?";
        let found =
            db.prepare_cached(sql)?.query_row((self.operation.number, stream as u8), |row| {
                Ok(Kept { head: row.get(0)?, dropped: row.get(1)?, tail: row.get(2)? })
            });
        Ok(found.optional()?.unwrap_or_default())
    }

    /// The newest run of the command line with this key.
    pub(super) fn latest_with_key(db: &Connection, key: Hash) -> Result<Option<Self>> {
        let mut select = db.prepare_cached("SELECT max(operation) FROM commands WHERE key = ?")?;
        let number: Option<i64> = select.query_row([key.to_string()], |row| row.get(0))?;
        number.map(|number| Self::of(db, Operation::with_number(db, number)?)).transpose()
    }
}

/// The commits that commands have made since the operation with this number, oldest first.
pub fn commits_after(db: &Connection, number: i64) -> Result<Vec<Commit>> {
    let sql = "SELECT details ->> 'commit' AS made FROM commands
               WHERE operation > ? AND made IS NOT NULL ORDER BY operation";
    let mut select = db.prepare_cached(sql)?;
    let rows = select.query_map([number], |row| row.get::<_, String>(0))?;
    rows.map(|made| serde_json::from_str(&made?).map_err(Error::internal)).collect()
}

/// The changes of the mutations since the operation with this number, oldest first, without those
/// that commands made.
pub fn patches_after(db: &Connection, number: i64) -> Result<Vec<Change>> {
    let sql = "SELECT details ->> 'mutationId' AS made FROM commands WHERE made IS NOT NULL";
    let mut select = db.prepare_cached(sql)?;
    let made_by_commands: HashSet<String> =
        select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;

    let mut changes = Vec::new();
    for operation in Operation::after(db, number)? {
        if !made_by_commands.contains(&operation.id) {
            changes.extend(operation.changes(db)?);
        }
    }
    Ok(changes)
}

/// The generations of the baseline from which commands' changes have yet to be worked out.
pub fn pinned_generations(db: &Connection) -> Result<Vec<Generation>> {
    let mut select = db.prepare("SELECT generation FROM commands WHERE generation IS NOT NULL")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// The bytes of output that are stored for an operation.
pub fn output_size(db: &Connection, operation: &Operation) -> Result<u64> {
    let sql = "SELECT coalesce(sum(octet_length(head) + octet_length(tail)), 0)
               FROM outputs WHERE operation = ?";
    Ok(db.prepare_cached(sql)?.query_row([operation.number], |row| row.get(0))?)
}

pub(super) fn save_output(
    db: &Connection,
    operation: i64,
    stream: usize,
    kept: &Kept,
) -> Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?, ?)")?.execute((
        operation,
        stream,
        &kept.head,
        kept.dropped,
        &kept.tail,
    ))?;
    Ok(())
}
