//! Stores the person's comments and reverts until an agent has been told of them. This module owns
//! the table `feedback`.
//!
//! Every tool call asks whether feedback is waiting, and a read must not wait for the database. So
//! a file beside that says whether there may be any.

use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::{Connection, Params};
use workgate_base::database::{Durability, now_millis};
use workgate_base::error::{About, Code, Error, Result};
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_history::store::Store;
use workgate_ipc_proto::{Feedback, FeedbackContent, LineComment, WorkId};

use super::retention_limit;
use crate::json::{from_json, to_json};

/// A comment has to fit into a result beside what the agent has asked for.
const MAX_COMMENT_BYTES: usize = 2000;
const MAX_QUOTED_BYTES: usize = 120;

/// This holds one workspace's feedback, for whichever agent comes next.
pub struct FeedbackBox {
    store: Arc<Store>,
    waiting_mark: PathBuf,
}

/// A message is one piece of feedback, in the words in which the agent is told of it.
pub struct Message {
    id: i64,
    pub text: String,
}

impl FeedbackBox {
    pub fn new(store: Arc<Store>) -> Self {
        Self { waiting_mark: store.folder().join("feedback.waiting"), store }
    }

    pub fn add_comment(&self, work: &WorkId, comment: LineComment) -> Result<()> {
        if comment.text.trim().is_empty() {
            return Err(Error::invalid("the comment is empty", "Write something."));
        }
        if comment.text.len() > MAX_COMMENT_BYTES {
            let length = comment.text.len();
            let message = format!("the comment has {length} bytes, and {MAX_COMMENT_BYTES} fit");
            return Err(Error::new(Code::TooLarge, message, "Split it."));
        }
        self.add(Some(work), &FeedbackContent::Comment { comment })
    }

    /// Records that the mutation `undo_id` has taken back what `subject` names.
    pub fn add_revert(&self, work: Option<&WorkId>, subject: String, undo_id: &str) -> Result<()> {
        self.add(work, &FeedbackContent::Revert { subject, mutation_id: undo_id.to_owned() })
    }

    /// Records that a revert has been undone, if the mutation with this id is one. Returns whether
    /// it is.
    pub fn add_bring_back(&self, mutation_id: &str) -> Result<bool> {
        let condition = "content ->> 'mutationId' = ?";
        let revert = self.store.read(|db| select(db, condition, [mutation_id]))?.pop();
        let Some(FeedbackContent::Revert { subject, .. }) = revert.map(|found| found.content)
        else {
            return Ok(false);
        };
        let revert_id = mutation_id.to_owned();
        self.add(None, &FeedbackContent::BringBack { subject, revert_id }).map(|()| true)
    }

    pub fn withdraw_comment(&self, id: i64) -> Result<()> {
        let sql = "DELETE FROM feedback WHERE number = ? AND NOT is_delivered";
        match self.store.write(Durability::Synced, |db| Ok(db.execute(sql, [id])?))? {
            0 => Err(Error::new(Code::Conflict, "the agent has been told already", "Add another.")),
            _ => Ok(()),
        }
    }

    /// Returns the comments and reverts in a piece of work, oldest first.
    pub fn of_work(&self, work: &WorkId) -> Result<Vec<Feedback>> {
        self.store.read(|db| select(db, "work = ?", [to_json(work)?]))
    }

    /// Returns what no agent has been told yet, oldest first. Feedback that cannot be read stays
    /// for a later call, since that is no reason to fail this one.
    pub fn waiting(&self) -> Vec<Message> {
        if !self.waiting_mark.exists() {
            return Vec::new();
        }
        let waiting = self.store.read(|db| select(db, "NOT is_delivered", [])).unwrap_or_default();
        if waiting.is_empty() {
            self.store_delivery(&[]);
        }
        waiting.iter().map(Message::of).collect()
    }

    pub fn mark_as_delivered(&self, messages: &[Message]) {
        if !messages.is_empty() {
            self.store_delivery(messages);
        }
    }

    /// The mark changes only inside a transaction, so no two runtimes change it at once.
    fn add(&self, work: Option<&WorkId>, content: &FeedbackContent) -> Result<()> {
        let values = (work.map(to_json).transpose()?, now_millis(), to_json(content)?);
        self.store.write(Durability::Synced, |db| {
            db.execute("DELETE FROM feedback WHERE created < ?", [retention_limit()])?;
            db.execute("INSERT INTO feedback VALUES (NULL, ?, ?, ?, false)", values)?;
            self.set_waiting_mark(true)
        })
    }

    /// If this fails, the agent is only told a second time.
    fn store_delivery(&self, messages: &[Message]) {
        let outcome = self.store.write(Durability::Deferred, |db| {
            for message in messages {
                db.execute(
                    "UPDATE feedback SET is_delivered = true WHERE number = ?",
                    [message.id],
                )?;
            }
            self.set_waiting_mark(!select(db, "NOT is_delivered", [])?.is_empty())
        });
        if let Err(error) = outcome {
            tracing::warn!("the delivery of feedback could not be recorded: {}", error.message);
        }
    }

    #[expect(clippy::disallowed_methods, reason = "this is Workgate's own file")]
    fn set_waiting_mark(&self, is_waiting: bool) -> Result<()> {
        let mark = &self.waiting_mark;
        match (is_waiting, mark.exists()) {
            (true, false) => std::fs::write(mark, "").about(mark.display()),
            (false, true) => std::fs::remove_file(mark).about(mark.display()),
            _ => Ok(()),
        }
    }
}

impl Message {
    fn of(feedback: &Feedback) -> Self {
        let text = match &feedback.content {
            FeedbackContent::Comment { comment } => {
                let LineComment { path, line, is_removed, code, text } = comment;
                let code = wording::shorten(&redact(code.trim()), MAX_QUOTED_BYTES);
                let which = if *is_removed { "the removed line" } else { "line" };
                format!("The user comments on {which} {line} of {path} (`{code}`): {text}")
            }
            FeedbackContent::Revert { subject, .. } => {
                format!("The user has reverted {subject}. Do not redo that unless they ask.")
            }
            FeedbackContent::BringBack { subject, .. } => {
                format!("The user has brought back {subject}.")
            }
        };
        Self { id: feedback.id, text }
    }
}

fn select(db: &Connection, condition: &str, values: impl Params) -> Result<Vec<Feedback>> {
    let sql = format!(
        "SELECT number, content, is_delivered, coalesce(content ->> 'mutationId' IN (
             SELECT content ->> 'revertId' FROM feedback
         ), false)
         FROM feedback WHERE {condition} ORDER BY number"
    );
    let mut select = db.prepare_cached(&sql)?;

    let mut found = Vec::new();
    for row in select.query_map(values, |row| <(i64, String, bool, bool)>::try_from(row))? {
        let (id, content, is_delivered, is_undone) = row?;
        let content = from_json(&content)?;
        found.push(Feedback { id, content, is_delivered, is_undone });
    }
    Ok(found)
}
