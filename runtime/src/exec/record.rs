//! Stores commands and their output, so that both outlive the runtime that ran them. This module
//! owns the tables `commands` and `outputs`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};
use workgate_base::error::{Error, Result};
use workgate_base::hash::Hash;
use workgate_base::instance::Instance;
use workgate_base::risk::{Category, Risk};
use workgate_history::record::RunningCommand;
use workgate_history::store::operations::{Operation, OperationKind};
use workgate_sandbox::Exit;

use super::commits::RecordedCommit;
use super::{CapturedOutput, Stream};
use crate::json::{from_json, to_json};

/// A command that is refused the same things over and over gets no more notes than this.
const MAX_NOTES: usize = 12;

/// A `CommandRecord` is everything that is stored about one command, except its output.
#[derive(Clone)]
pub struct CommandRecord {
    pub operation: Operation,
    /// The id of the runtime that started the command.
    pub(super) runtime: String,
    /// The request's `key`, by which a repetition of the command is recognised.
    pub(super) key: String,
    pub details: CommandDetails,
}

/// `CommandDetails` is the part of a command's record that is stored as JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CommandDetails {
    /// The reasons why the command is high risk. A low-risk command has none.
    pub categories: Vec<Category>,
    /// Whether the command has a time limit, which only a background command lacks.
    pub(super) is_in_foreground: bool,
    pub(super) may_write_git: bool,
    /// Whether the command's last changes are in the history, so that later ones are not its own.
    pub(super) is_recorded: bool,
    pub pid: Option<u32>,
    pub exit: Option<Exit>,
    /// The checkpoint that was taken before the run, if the command called for one.
    pub checkpoint_id: Option<String>,
    /// The mutation that holds the command's changes, if it made any.
    pub mutation_id: Option<String>,
    pub changed_files: Vec<String>,
    /// What became of git's refs and index, in a phrase each.
    pub git_changes: Vec<String>,
    /// The changed paths that undo cannot restore.
    pub not_covered: Vec<String>,
    /// Whether another command ran at the same time, and so may have made some of the changes.
    pub is_shared: bool,
    /// Remarks that are shown to the caller with the command's result.
    pub notes: Vec<String>,
    /// The one commit of a command from release 1, which `commits` has replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) commit: Option<RecordedCommit>,
    pub(super) commits: Vec<RecordedCommit>,
    /// The repositories that the command made, by their identity. Each comes with whether its
    /// commits are the command's own work, which those of a clone are not.
    pub(super) new_repositories: BTreeMap<u64, bool>,
    pub observation: Option<Observation>,
    /// The reason that the caller gave when it replaced an unknown outcome with a known one.
    pub reconciled_because: Option<String>,
}

/// An `Observation` is what could still be seen of a command whose outcome is unknown.
#[derive(Clone, Serialize, Deserialize)]
pub struct Observation {
    pub time: Timestamp,
    pub finding: String,
}

impl CommandDetails {
    pub(super) fn add_notes(&mut self, notes: impl IntoIterator<Item = String>) {
        for note in notes {
            if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }

    pub(super) fn add_categories(&mut self, risk: &Risk) {
        self.categories.extend(risk.categories());
        self.categories.sort();
        self.categories.dedup();
    }
}

impl CommandRecord {
    pub(super) fn get(db: &Connection, id: &str) -> Result<Self> {
        let operation = Operation::get(db, id)?;
        if operation.kind != OperationKind::Command {
            let hint = "Use the sessionId that exec_command gave.";
            let message = format!("`{id}` is a {}, not a command", operation.kind);
            return Err(Error::invalid(message, hint));
        }
        Self::of(db, operation)
    }

    /// Loads the record that belongs to an operation, which must be a command.
    pub fn of(db: &Connection, operation: Operation) -> Result<Self> {
        let sql = "SELECT runtime, key, details FROM commands WHERE operation = ?";
        let (runtime, key, details): (_, _, String) =
            db.prepare_cached(sql)?.query_row([operation.number], |row| row.try_into())?;
        Ok(Self { operation, runtime, key, details: from_json(&details)? })
    }

    pub(super) fn save(&self, db: &Connection) -> Result<()> {
        let details = to_json(&self.details)?;
        db.prepare_cached("INSERT OR REPLACE INTO commands VALUES (?, ?, ?, ?)")?.execute((
            self.operation.number,
            &self.runtime,
            &self.key,
            details,
        ))?;
        Ok(())
    }

    /// Describes the command to the history, which decides by that whose a change is.
    pub(super) fn as_running(&self, instance: &Instance) -> RunningCommand {
        RunningCommand {
            operation: self.operation.clone(),
            is_in_foreground: self.details.is_in_foreground
                && instance.is_runtime_alive(&self.runtime),
            may_write_git: self.details.may_write_git,
        }
    }

    pub(super) fn output(&self, db: &Connection, stream: Stream) -> Result<CapturedOutput> {
        let sql = "SELECT head, dropped, tail FROM outputs WHERE operation = ? AND stream = ?";
        let found =
            db.prepare_cached(sql)?.query_row((self.operation.number, stream as u8), |row| {
                Ok(CapturedOutput { head: row.get(0)?, dropped: row.get(1)?, tail: row.get(2)? })
            });
        Ok(found.optional()?.unwrap_or_default())
    }

    /// Returns the newest command whose request had this key.
    pub(super) fn latest_with_key(db: &Connection, key: Hash) -> Result<Option<Self>> {
        let mut select = db.prepare_cached("SELECT max(operation) FROM commands WHERE key = ?")?;
        let number: Option<i64> = select.query_row([key.to_string()], |row| row.get(0))?;
        number.map(|number| Self::of(db, Operation::with_number(db, number)?)).transpose()
    }
}

/// Returns the commits that commands have made since the operation with this number, oldest first.
pub fn commits_after(db: &Connection, number: i64) -> Result<Vec<RecordedCommit>> {
    let mut select =
        db.prepare_cached("SELECT details FROM commands WHERE operation > ? ORDER BY operation")?;
    let mut commits = Vec::new();
    for text in select.query_map([number], |row| row.get::<_, String>(0))? {
        let details: CommandDetails = from_json(&text?)?;
        commits.extend(details.commit.into_iter().chain(details.commits));
    }
    Ok(commits)
}

/// Whether a command has made the repository with this identity, other than by cloning it.
pub(super) fn is_repository_made_by_a_command(db: &Connection, identity: u64) -> Result<bool> {
    let mut select = db.prepare_cached("SELECT 1 FROM commands WHERE details ->> ?")?;
    Ok(select.exists([format!("$.newRepositories.\"{identity}\"")])?)
}

/// Returns the commands of all runtimes whose changes have not all been recorded, oldest first.
pub fn running_commands(db: &Connection, instance: &Instance) -> Result<Vec<RunningCommand>> {
    let mut commands = Vec::new();
    for operation in Operation::unfinished(db)? {
        if operation.kind == OperationKind::Command {
            let record = CommandRecord::of(db, operation)?;
            commands.extend((!record.details.is_recorded).then(|| record.as_running(instance)));
        }
    }
    Ok(commands)
}

/// Returns how many bytes of output are stored for an operation.
pub fn output_size(db: &Connection, operation: &Operation) -> Result<u64> {
    let sql = "SELECT coalesce(sum(octet_length(head) + octet_length(tail)), 0)
               FROM outputs WHERE operation = ?";
    Ok(db.prepare_cached(sql)?.query_row([operation.number], |row| row.get(0))?)
}

/// Replaces the stored output of one stream, which is 0 for stdout and 1 for stderr.
pub(super) fn save_output(
    db: &Connection,
    operation: i64,
    stream: usize,
    captured: &CapturedOutput,
) -> Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?, ?)")?.execute((
        operation,
        stream,
        &captured.head,
        captured.dropped,
        &captured.tail,
    ))?;
    Ok(())
}
