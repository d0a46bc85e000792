//! The rows of a workspace's timeline, and its active task.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::WorkId;

/// One row of a workspace's timeline: a mutation of files, a command or a validation run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    pub id: String,
    /// One of `mutation`, `command` or `validation`.
    pub kind: String,
    /// One of `queued`, `running`, `succeeded`, `failed`, `cancelled`, `timeout` or
    /// `outcome_unknown`.
    pub status: String,
    pub summary: String,
    #[cfg_attr(test, ts(type = "string"))]
    pub started: Timestamp,
    pub duration_ms: Option<i64>,
    /// The mutation that Undo would reverse. A command's mutation appears here, and is not listed
    /// as an operation of its own.
    pub mutation_id: Option<String>,
    pub changed_files: usize,
    /// The first few of the changed files, or of those that a search has found.
    #[serde(default)]
    pub paths: Vec<String>,
    /// Who has done it: a client's name, or words such as `You`.
    #[serde(default)]
    pub author: String,
    /// Whether its changes may include files that the person saved meanwhile.
    #[serde(default)]
    pub may_be_yours: bool,
    #[serde(default)]
    pub is_undone: bool,
    pub task: Option<WorkTitle>,
    pub turn: Option<WorkTitle>,
}

/// A task with its goal, or a turn with the start of its prompt.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct WorkTitle {
    pub id: WorkId,
    pub text: String,
    /// A task's status.
    pub status: Option<String>,
}

/// What an [`Operation`] changed, printed and found. Fields that do not apply to its kind are
/// empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct OperationDetail {
    /// The changes as a diff in git's format. It is empty if there are none.
    pub diff: String,
    pub stdout: String,
    pub stderr: String,
    pub exit_code: Option<i32>,
    pub stages: Vec<Stage>,
    /// Remarks for the person, such as which files an undo would not cover.
    pub notes: Vec<String>,
}

/// The result of one stage of a validation run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Stage {
    pub name: String,
    /// One of `pass`, `fail`, `inconclusive`, `skipped` or `pending`.
    pub status: String,
    pub problems: Vec<String>,
}

/// The task that an agent is working on, and how close it is to passing the completion gate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Task {
    pub goal: String,
    pub status: String,
    /// The description of each criterion, paired with whether it is met.
    pub criteria: Vec<(String, bool)>,
    /// The reasons why the gate would not let the task be completed now.
    pub blockers: Vec<String>,
    /// How the agent has loosened the gate, and what it has noted.
    pub amendments: Vec<String>,
}
