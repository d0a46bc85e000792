//! The queries and replies on a runtime's socket, and the approval requests that they carry.
//!
//! Text in these messages comes from agents and files, so show it only through [`printable`].

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{PanelQuery, PanelReply, ScreenJob, ScreenOutcome};

/// A message from an approver to a runtime.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Query {
    /// Asks for the waiting requests. The reply is held back for up to `wait_ms` while their list
    /// is still at the revision `seen`.
    Poll { seen: Option<u64>, wait_ms: u32 },
    /// Gives the person's answer to the request with this `id`.
    Answer { id: String, answer: ApprovalAnswer },
    /// Forwards a query from one of the desktop's pages.
    Panel { query: PanelQuery },
    /// Takes the next `computer_use` job. The reply is held back for up to `wait_ms` while there is
    /// no job.
    NextJob { wait_ms: u32 },
    /// Reports how the job with this `id` ended.
    JobDone { id: String, outcome: ScreenOutcome },
}

/// A runtime's reply to a [`Query`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Reply {
    /// Lists the waiting requests. The next poll passes `revision` as its `seen`.
    Requests { revision: u64, requests: Vec<ApprovalRequest> },
    /// The runtime has accepted a person's answer, or a job's outcome.
    Answered,
    /// The answer had no effect, because its request expired, was withdrawn or answered, or belongs
    /// to another runtime.
    NotWaiting,
    /// Carries the reply for one of the desktop's pages.
    Panel { reply: PanelReply },
    /// Hands over the next `computer_use` job, or `None` if no job came in time.
    Job { job: Option<ScreenJob> },
    /// The query failed or was malformed, or its sender is not allowed to ask.
    Refused { reason: String },
}

/// A person's answer to an [`ApprovalRequest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ApprovalAnswer {
    Deny,
    /// Allows this request only.
    Once,
    /// Allows the request, and from now on whatever its `rule` describes.
    Always,
}

/// A risky action that waits for a person to allow or deny it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRequest {
    pub id: String,
    pub workspace: String,
    /// The name that the MCP client gives itself.
    pub client: String,
    /// Whether the call came through the gateway, or from another machine.
    #[serde(default)]
    pub remote: bool,
    /// Whether the person has asked for this themselves, and no agent.
    #[serde(default)]
    pub is_own: bool,
    pub tool: String,
    /// What will happen if the action is allowed, with one effect on each line.
    pub consequences: String,
    /// The categories of risk that the action falls into.
    pub categories: Vec<String>,
    /// Whether everything that the action does can be undone.
    pub undoable: bool,
    /// The exact command line, with its environment.
    pub command: Option<String>,
    pub diff: Option<String>,
    /// What [`ApprovalAnswer::Always`] would allow, or `None` if that answer is not offered.
    pub rule: Option<String>,
    /// The time at which the runtime refuses the request if nobody has answered.
    #[cfg_attr(test, ts(type = "string"))]
    pub expires_at: Timestamp,
}

/// Escapes the characters that could move a cursor, hide text or change its direction. Line feeds
/// and tabs stay as they are.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_deceptive(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Escapes like [`printable`], and line feeds too. Use it for a field of a request, whose text must
/// not be able to begin a line and so pass for another field.
pub fn one_line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

fn is_deceptive(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // These are invisible characters, direction controls, and line and paragraph separators.
        '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' => true,
        '\u{2060}'..='\u{2069}' | '\u{feff}' => true,
        _ => character.is_control(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_cannot_steer_the_screen_that_shows_it() {
        let shown = super::printable("ñ\x1b[2K\r\u{202e}x\n");
        assert_eq!(shown, "ñ\\u{1b}[2K\\r\\u{202e}x\n");
    }
}
