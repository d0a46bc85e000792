//! Decides whose an entry is. Where that cannot be told, the author is `unknown`, and never a
//! guess.

use rusqlite::Connection;
use workgate_base::error::Result;
use workgate_base::wording;

use super::Recorder;
use super::batch::NextEntry;
use crate::History;
use crate::store::operations::{Attribution, Author, Operation, OperationKind, OperationStatus};
use crate::store::tool_uses::{ToolState, ToolUse};
use crate::store::turns;

/// A command whose changes have not all been recorded yet.
pub struct RunningCommand {
    pub operation: Operation,
    /// Whether an agent is waiting for the command, so that whatever changes counts as its work. It
    /// is false for a background command, and for one whose runtime has died.
    pub is_in_foreground: bool,
    /// Whether the sandbox lets the command change git's refs and index.
    pub may_write_git: bool,
}

/// What a change is to. A command that could have changed the files may have been kept from git.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    Files,
    Git,
}

/// A suspect is someone who may have made a change: a command, a client's tool or the person.
struct Suspect {
    author: Author,
    summary: String,
    client: Option<String>,
    turn: Option<String>,
    /// Whether an agent is waiting for it.
    is_awaited: bool,
}

impl History {
    /// Returns the task and the turn to which a command or a validation belongs that begins now.
    pub fn attribute_call(&self, db: &Connection, client: &str) -> Result<Attribution> {
        let (task, turn) = (self.others.active_task(db)?, turn_of_call(db)?);
        Ok(Attribution { author: None, client: Some(client.to_owned()), task, turn })
    }
}

impl Recorder {
    /// Returns the attribution of an entry that a call of Workgate's makes now.
    pub(crate) fn attribute(
        &self,
        db: &Connection,
        author: Author,
        client: Option<String>,
    ) -> Result<Attribution> {
        let task = self.others.active_task(db)?;
        Ok(Attribution { author: Some(author), client, task, turn: turn_of_call(db)? })
    }

    /// Returns the number of the entry for changes that have just been found. That is `entry` if it
    /// has the right author, or else a new one, which takes its place.
    pub(super) fn entry_for(
        &self,
        db: &Connection,
        subject: Subject,
        entry: &mut NextEntry,
    ) -> Result<i64> {
        if let Some(entry) = entry.as_ref().filter(|_| subject == Subject::Files) {
            return Ok(entry.number);
        }

        let Suspect { author, summary, client, turn, .. } = likeliest(self.suspects(db, subject)?);
        let is_own =
            |entry: &&Operation| entry.author() == Some(author) && entry.attribution.turn == turn;
        if let Some(entry) = entry.as_ref().filter(is_own) {
            return Ok(entry.number);
        }

        let task = self.others.active_task(db)?;
        let attribution = Attribution { author: Some(author), client, task, turn };
        let mut new = Operation::begin(db, OperationKind::Mutation, &summary, &attribution)?;
        new.set_status(db, OperationStatus::Succeeded)?;
        Ok(entry.insert(new).number)
    }

    /// Returns the clients' tools and the commands that are running, each oldest first.
    fn suspects(&self, db: &Connection, subject: Subject) -> Result<Vec<Suspect>> {
        let mut tools = ToolUse::unfinished(db)?;
        tools.retain(|tool| tool.state != ToolState::InWorkgate);
        let mut commands = self.others.running_commands(db)?;
        commands.retain(|command| subject == Subject::Files || command.may_write_git);

        let commands = commands.into_iter().map(Suspect::from);
        Ok(tools.into_iter().map(Suspect::from).chain(commands).collect())
    }
}

impl Suspect {
    fn nobody(author: Author, summary: String) -> Self {
        Self { author, summary, client: None, turn: None, is_awaited: false }
    }
}

impl From<ToolUse> for Suspect {
    /// The author stays unknown until the hook after the tool claims the entry for its turn.
    fn from(tool: ToolUse) -> Self {
        Self {
            author: Author::Unknown,
            is_awaited: tool.is_awaited(),
            turn: (tool.state == ToolState::Announced).then_some(tool.turn),
            summary: tool.summary,
            client: Some(tool.client),
        }
    }
}

impl From<RunningCommand> for Suspect {
    fn from(RunningCommand { operation, is_in_foreground, .. }: RunningCommand) -> Self {
        Self {
            author: if is_in_foreground { Author::Command } else { Author::Unknown },
            summary: operation.summary,
            client: operation.attribution.client,
            turn: operation.attribution.turn.filter(|_| is_in_foreground),
            is_awaited: is_in_foreground,
        }
    }
}

/// Prefers what an agent is waiting for to what runs in the background. If the agents of two turns
/// are waiting, the change is neither's.
fn likeliest(mut suspects: Vec<Suspect>) -> Suspect {
    if suspects.iter().any(|suspect| suspect.is_awaited) {
        suspects.retain(|suspect| suspect.is_awaited);
        if suspects.iter().any(|suspect| suspect.turn != suspects[0].turn) {
            let summaries = suspects.iter().map(|suspect| wording::shorten(&suspect.summary, 80));
            let summary = format!("at the same time: {}", wording::list_at_most(summaries, 3));
            return Suspect::nobody(Author::Unknown, summary);
        }
    }

    // A tool that has run for long still comes before a job, as its end may yet be reported.
    let likeliest = suspects.into_iter().max_by_key(|suspect| suspect.turn.is_some());
    likeliest
        .unwrap_or_else(|| Suspect::nobody(Author::Outside, "changed outside Workgate".to_owned()))
}

/// A client's hook announces a call just before it reaches Workgate, so the newest such call tells
/// the turn even if several are under way.
fn turn_of_call(db: &Connection) -> Result<Option<String>> {
    let is_ours = |tool: &ToolUse| tool.state == ToolState::InWorkgate && tool.is_awaited();
    match ToolUse::unfinished(db)?.into_iter().rfind(is_ours) {
        Some(call) => Ok(Some(call.turn)),
        None => turns::latest_under_way(db),
    }
}
