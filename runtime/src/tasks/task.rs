//! A task's record and its creation. This module owns the table `tasks`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_workspace::WorkspacePath;

use super::change_set::Head;
use super::gate_evidence::PathSelector;
use super::stages::stage_request;
use super::task_start::{StartOwner, TaskStart};
use super::{Tasks, ValidationLevel};
use crate::json::{from_json, to_json};

/// A `Task` is a goal, the criteria that say when it is reached, and what the workspace was like
/// when the work began. It is stored as JSON.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: String,
    pub goal: String,
    pub status: TaskStatus,
    pub created: Timestamp,
    /// The level of validation that the gate asks for.
    pub validation: ValidationLevel,
    pub criteria: Vec<Criterion>,
    pub steps: Vec<Step>,
    pub expected_paths: Vec<String>,
    /// The paths whose changes the agent has put down to someone else.
    pub acknowledged_paths: Vec<String>,
    /// The paths that need not parse, `stage:NAME` for each stage that is allowed to be gone, and
    /// the ids of the weakenings that are meant.
    pub(super) waived: Vec<String>,
    /// The updates that loosened the gate, and the agent's observations, oldest first.
    pub amendments: Vec<Amendment>,
    /// The `diff_hash` of the files when the task began.
    pub diff_hash: String,
    /// The number of the last operation before the task began.
    pub(super) follows: i64,
    /// Where each repository stood when the task began, or when a move was last acknowledged.
    pub(super) heads: Vec<Head>,
    /// The number of the last operation before `heads` was recorded.
    pub(super) heads_follow: i64,
    /// The files that were uncommitted at the start, with their fingerprints.
    pub(super) dirty_before: BTreeMap<String, String>,
    /// The folder and the name of each stage that the project had at the start.
    pub(super) stages: Vec<(String, String)>,
}

// A `TaskStatus` says where a task stands. `Completed`, `Failed` and `Cancelled` end the task.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Planning,
    Running,
    Validating,
    Blocked,
    Completed,
    Failed,
    Cancelled,
}

/// A `Criterion` is a condition that must hold before the gate completes a task.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Criterion {
    pub id: String,
    pub description: String,
    pub kind: CriterionKind,
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// Whether the criterion is met. For a command, this is the result of the gate's last run of
    /// it.
    pub satisfied: bool,
}

// A `CriterionKind` says how a criterion is met: the agent vouches for it, or the gate runs its
// command.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CriterionKind {
    Manual,
    Command,
}

/// A `Step` is an item of the agent's checklist, which the gate does not read.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub id: String,
    pub description: String,
    pub completed: bool,
}

/// An `Amendment` is an entry in a task's log, from which the user can see how the agent changed
/// the task and why.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Amendment {
    pub time: String,
    pub what: String,
    pub reason: Option<String>,
}

/// A `TaskDraft` is what a caller gives to create a task.
pub struct TaskDraft {
    pub goal: String,
    pub criteria: Vec<Criterion>,
    pub steps: Vec<String>,
    pub expected_paths: Vec<String>,
    /// The level that the gate asks for. By default it is `Full` if the project has stages and the
    /// tier can run them, and otherwise `Quick`.
    pub validation: Option<ValidationLevel>,
}

const MAX_LIST_ITEMS: usize = 100;
const MAX_TEXT_BYTES: usize = 4000;

impl Tasks {
    pub fn active(&self) -> Result<Option<Task>> {
        self.store.read(Task::active)
    }

    /// Starts a task from the files as they are now. It fails if another task is active.
    pub fn create(&self, draft: TaskDraft, context: &CallContext) -> Result<Task> {
        self.check_draft(&draft)?;
        self.store.read(Task::refuse_if_any_is_active)?;
        let change_set = self.change_set(context)?;
        let stages = self.stages_of_every_package(&change_set);
        let has_stages = self.runs_commands() && !stages.is_empty();

        let steps = draft.steps.into_iter().zip(1..);
        let dirty = change_set.uncommitted.iter();
        let task = Task {
            id: workgate_base::id::new_id("t"),
            goal: draft.goal,
            status: TaskStatus::Running,
            created: Timestamp::now(),
            validation: draft.validation.unwrap_or(if has_stages {
                ValidationLevel::Full
            } else {
                ValidationLevel::Quick
            }),
            criteria: draft.criteria,
            steps: steps
                .map(|(description, number)| Step {
                    id: format!("s{number}"),
                    description,
                    completed: false,
                })
                .collect(),
            expected_paths: draft.expected_paths,
            acknowledged_paths: Vec::new(),
            waived: Vec::new(),
            amendments: Vec::new(),
            dirty_before: dirty
                .map(|path| (path.to_string(), change_set.fingerprint(path)))
                .collect(),
            stages: stages
                .into_iter()
                .map(|stage| (stage.folder.to_string(), stage.name))
                .collect(),
            diff_hash: change_set.diff_hash,
            follows: change_set.latest_operation,
            heads: change_set.heads,
            heads_follow: change_set.latest_operation,
        };

        let _lock = self.history.record(context)?;
        let listing = self.file_list.listing();
        self.store.write(Durability::Synced, |db| {
            Task::refuse_if_any_is_active(db)?;
            TaskStart::set(db, StartOwner::Task, task.follows, &listing)?;
            task.save(db)
        })?;
        Ok(task)
    }

    fn check_draft(&self, draft: &TaskDraft) -> Result<()> {
        let descriptions = draft.criteria.iter().map(|criterion| &criterion.description);
        let texts = descriptions.chain(&draft.steps).chain([&draft.goal]);
        if draft.criteria.is_empty() || texts.clone().any(|text| text.trim().is_empty()) {
            let hint = "Give a goal, and at least one criterion that says when it is reached.";
            return Err(Error::invalid(
                "the goal, a criterion or a step is missing or empty",
                hint,
            ));
        }
        check_sizes([draft.criteria.len(), draft.steps.len(), draft.expected_paths.len()], texts)?;
        PathSelector::new(&self.workspace, &draft.expected_paths)?;

        let mut commands = draft.criteria.iter().filter_map(Criterion::words).peekable();
        if !self.runs_commands()
            && (commands.peek().is_some() || draft.validation == Some(ValidationLevel::Full))
        {
            return Err(Error::invalid(
                "command criteria and full validation need the full tier, which runs commands",
                "Use manual criteria and quick validation, or ask the user for --tier full.",
            ));
        }
        commands.try_for_each(|words| {
            self.commands
                .check(&stage_request(&self.workspace, words, WorkspacePath::root()), false)
        })
    }
}

impl Task {
    /// Returns the branch of the first repository in `heads`.
    pub fn branch(&self) -> Option<&str> {
        self.heads.first()?.branch.as_deref()
    }

    /// Returns the commit of the first repository in `heads`.
    pub fn head(&self) -> Option<&str> {
        self.heads.first()?.commit.as_deref()
    }

    pub fn is_active(&self) -> bool {
        !matches!(self.status, TaskStatus::Completed | TaskStatus::Failed | TaskStatus::Cancelled)
    }

    pub(super) fn active(db: &Connection) -> Result<Option<Self>> {
        let mut select = db.prepare_cached("SELECT record FROM tasks WHERE is_active")?;
        let record = select.query_row([], |row| row.get::<_, String>(0)).optional()?;
        record.map(|record| from_json(&record)).transpose()
    }

    /// Returns the task with this id, whether or not it has ended.
    pub fn find(db: &Connection, id: &str) -> Result<Option<Self>> {
        let mut select = db.prepare_cached("SELECT record FROM tasks WHERE id = ?")?;
        let record = select.query_row([id], |row| row.get::<_, String>(0)).optional()?;
        record.map(|record| from_json(&record)).transpose()
    }

    /// Returns the active task, or an error if there is none.
    pub(super) fn required(db: &Connection) -> Result<Self> {
        let none = || Error::new(Code::NotFound, "no task is active", "task_create starts one.");
        Self::active(db)?.ok_or_else(none)
    }

    /// Stores the task. If it has ended, its `TaskStart` is released.
    pub(super) fn save(&self, db: &Connection) -> Result<()> {
        let record = to_json(self)?;
        let sql = "INSERT INTO tasks VALUES (?1, ?2, ?3)
                   ON CONFLICT (id) DO UPDATE SET is_active = ?2, record = ?3";
        db.execute(sql, (&self.id, self.is_active(), record))?;
        if self.is_active() { Ok(()) } else { TaskStart::release(db, StartOwner::Task) }
    }

    fn refuse_if_any_is_active(db: &Connection) -> Result<()> {
        Self::active(db)?.map_or(Ok(()), |task| {
            Err(Error::new(
                Code::TaskActive,
                format!("{} is still active: {}", task.id, wording::shorten(&task.goal, 200)),
                "workspace_context shows it. Complete it, or end it by task_update with \
                 status=cancelled.",
            ))
        })
    }
}

impl Criterion {
    /// Returns the program and its arguments, or `None` for a manual criterion.
    pub fn words(&self) -> Option<Vec<String>> {
        Some([self.command.clone()?].into_iter().chain(self.args.clone()).collect())
    }
}

pub fn active_task_id(db: &Connection) -> Result<Option<String>> {
    let mut select = db.prepare_cached("SELECT id FROM tasks WHERE is_active")?;
    Ok(select.query_row([], |row| row.get(0)).optional()?)
}

pub(super) fn check_sizes<'a>(
    lengths: impl IntoIterator<Item = usize>,
    mut texts: impl Iterator<Item = &'a String>,
) -> Result<()> {
    if lengths.into_iter().any(|length| length > MAX_LIST_ITEMS)
        || texts.any(|text| text.len() > MAX_TEXT_BYTES)
    {
        let message = format!(
            "a list has over {MAX_LIST_ITEMS} items, or a text over {MAX_TEXT_BYTES} bytes"
        );
        return Err(Error::new(
            Code::TooLarge,
            message,
            "Shorten it. A folder or a glob stands for many paths.",
        ));
    }
    Ok(())
}

impl std::fmt::Display for Amendment {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.what)?;
        self.reason.iter().try_for_each(|reason| write!(out, " ({reason})"))
    }
}
