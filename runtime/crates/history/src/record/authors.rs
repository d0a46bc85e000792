//! Decides whose an entry is. Where that cannot be told, the author is `unknown`, and never a
//! guess.

use rusqlite::Connection;
use workgate_base::error::Result;

use super::Recorder;
use super::batch::NextEntry;
use crate::store::operations::{Attribution, Author, Operation, OperationKind, OperationStatus};
use crate::store::turns::Turn;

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

impl Recorder {
    /// Returns the attribution of an entry that this author makes now.
    pub(crate) fn attribute(
        &self,
        db: &Connection,
        author: Author,
        client: Option<String>,
    ) -> Result<Attribution> {
        Ok(Attribution {
            author: Some(author),
            client,
            task: self.others.active_task(db)?,
            turn: Turn::latest(db)?.map(|turn| turn.id),
        })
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

        let mut suspects = self.others.running_commands(db)?;
        suspects.retain(|command| subject == Subject::Files || command.may_write_git);
        let likeliest = suspects.into_iter().max_by_key(|command| command.is_in_foreground);
        let (author, summary, client) = match likeliest {
            None => (Author::Outside, "changed outside Workgate".to_owned(), None),
            Some(RunningCommand { operation, is_in_foreground, .. }) => {
                let author = if is_in_foreground { Author::Command } else { Author::Unknown };
                (author, operation.summary, operation.attribution.client)
            }
        };
        if let Some(entry) = entry.as_ref().filter(|entry| entry.author() == Some(author)) {
            return Ok(entry.number);
        }

        let attribution = self.attribute(db, author, client)?;
        let mut new = Operation::begin(db, OperationKind::Mutation, &summary, &attribution)?;
        new.set_status(db, OperationStatus::Succeeded)?;
        Ok(entry.insert(new).number)
    }
}
