//! A piece of an agent's work as the person reviews it: its changes, its evidence, and what the
//! person has told the agent.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Task, WorkTitle};

/// Names a piece of work. A change can be a part of both a task and a turn.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum WorkId {
    Task {
        id: String,
    },
    Turn {
        id: String,
    },
    /// All that agents have changed in neither a task nor a turn.
    Unassigned,
}

/// One piece of work in the list of those that can be reviewed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Work {
    pub title: WorkTitle,
    /// The client that made the latest change.
    pub client: Option<String>,
    #[cfg_attr(test, ts(type = "string"))]
    pub latest_change: Timestamp,
    /// A text that differs whenever the work's [`WorkChanges`] may.
    pub revision: String,
}

/// The net change that a piece of work has made.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct WorkChanges {
    /// The files, sorted by path.
    pub files: Vec<ChangedFile>,
    /// Identifies all of the changes, so that a revert takes back only what has been shown.
    pub version: String,
    /// What the files' diffs do not show.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ChangedFile {
    pub path: String,
    /// One of `added`, `modified`, `deleted` or `renamed`.
    pub status: String,
    pub additions: usize,
    pub deletions: usize,
    /// The diff in git's format. It is `None` if the reply had no room for it.
    pub diff: Option<String>,
    /// Identifies the file's change.
    pub version: String,
    /// Whether the file is no longer as the work has left it.
    pub has_changed_since: bool,
}

/// How a piece of work was checked, and what the person has done about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub task: Option<Task>,
    pub evidence: Vec<EvidenceItem>,
    /// The person's comments and reverts, oldest first.
    pub feedback: Vec<Feedback>,
    /// The version at which each file was marked as viewed, by its path.
    pub viewed: BTreeMap<String, String>,
}

/// One thing that is known about how the work was checked, in a person's words.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct EvidenceItem {
    pub tone: EvidenceTone,
    pub text: String,
    /// The tests, files or messages behind it.
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum EvidenceTone {
    Good,
    Bad,
    Caution,
    Neutral,
}

/// Something that the person has said or done, and of which the agent is to be told.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Feedback {
    pub id: i64,
    pub content: FeedbackContent,
    pub is_delivered: bool,
    /// Whether a revert has been brought back.
    pub is_undone: bool,
}

/// This is also stored, so a field that is added needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum FeedbackContent {
    Comment {
        comment: LineComment,
    },
    /// The `subject` says what was taken back, in words that follow "reverted".
    Revert {
        subject: String,
        mutation_id: String,
    },
    /// An earlier revert has been undone.
    BringBack {
        subject: String,
        revert_id: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct LineComment {
    pub path: String,
    pub line: u32,
    /// Whether the work has removed the line, whose number is then that of the earlier text.
    pub is_removed: bool,
    /// The line itself, by which it is found once others have moved it.
    pub code: String,
    pub text: String,
}

/// The part of a piece of work that is to be taken back, in the `version` that the person has seen.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum RevertedPart {
    All {
        version: String,
    },
    File {
        path: String,
        version: String,
    },
    /// Hunks count from 1. The `line` at which this one begins is for the agent.
    Hunk {
        path: String,
        version: String,
        number: usize,
        line: u32,
    },
}
