//! A task's record, and the changes to it that need no gate.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_workspace::WorkspacePath;

use super::origin::{Holder, Origin};
use super::review::Selector;
use super::stages::check_request;
use super::survey::Head;
use super::{Level, Tasks};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: String,
    pub goal: String,
    pub status: TaskStatus,
    pub created: Timestamp,
    pub validation: Level,
    pub criteria: Vec<Criterion>,
    pub steps: Vec<Step>,
    pub expected_paths: Vec<String>,
    pub acknowledged_paths: Vec<String>,
    /// Paths that need not parse, and `stage:NAME` for a stage that may be gone.
    pub(super) waived: Vec<String>,
    /// Whatever loosened the gate, and the observations, in order.
    pub amendments: Vec<Amendment>,
    pub diff_hash: String,
    /// The number of the last operation before it.
    pub(super) follows: i64,
    pub(super) heads: Vec<Head>,
    /// The number of the last operation before the heads were noted.
    pub(super) heads_follow: i64,
    /// The files that were uncommitted at the start, with their fingerprints.
    pub(super) dirty_before: BTreeMap<String, String>,
    /// The folder and the name of each stage that the project had at the start.
    pub(super) stages: Vec<(String, String)>,
}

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

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Criterion {
    pub id: String,
    pub description: String,
    pub kind: CriterionKind,
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// For a command, as of the last time that the gate ran it.
    pub satisfied: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CriterionKind {
    Manual,
    Command,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub id: String,
    pub description: String,
    pub completed: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Amendment {
    pub time: String,
    pub what: String,
    pub reason: Option<String>,
}

pub struct Draft {
    pub goal: String,
    pub criteria: Vec<Criterion>,
    pub steps: Vec<String>,
    pub expected_paths: Vec<String>,
    pub validation: Option<Level>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Update {
    pub status: Option<TaskStatus>,
    #[serde(default)]
    satisfy_criterion_ids: Vec<String>,
    #[serde(default)]
    complete_step_ids: Vec<String>,
    /// Adds to them.
    #[serde(default)]
    expected_paths: Vec<String>,
    /// Changed by others. Needs a reason.
    #[serde(default)]
    acknowledge_external_paths: Vec<String>,
    /// Accept the present branch and HEAD. Needs a reason.
    #[serde(default)]
    acknowledge_head: bool,
    /// Files that are invalid on purpose. Needs a reason.
    #[serde(default)]
    waive: Vec<String>,
    reason: Option<String>,
    append_observation: Option<String>,
}

const MOST_ITEMS: usize = 100;
const LONGEST_TEXT: usize = 4000;

impl Tasks {
    pub fn active(&self) -> Result<Option<Task>> {
        self.store.read(Task::active)
    }

    pub fn create(&self, draft: Draft, context: &CallContext) -> Result<Task> {
        self.check_draft(&draft)?;
        self.store.read(Task::refuse_second)?;
        let survey = self.survey(context)?;
        let stages = self.stages_of_every_package(&survey);
        let has_stages = self.runs_commands() && !stages.is_empty();

        let steps = draft.steps.into_iter().zip(1..);
        let dirty = survey.uncommitted.iter();
        let task = Task {
            id: workgate_base::id::new_id("t"),
            goal: draft.goal,
            status: TaskStatus::Running,
            created: Timestamp::now(),
            validation: draft.validation.unwrap_or(if has_stages {
                Level::Full
            } else {
                Level::Quick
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
            dirty_before: dirty.map(|path| (path.to_string(), survey.fingerprint(path))).collect(),
            stages: stages
                .into_iter()
                .map(|stage| (stage.folder.to_string(), stage.name))
                .collect(),
            diff_hash: survey.diff_hash,
            follows: survey.latest_operation,
            heads: survey.heads,
            heads_follow: survey.latest_operation,
        };

        // The lock keeps the generation from being pruned before it is held.
        let (generation, _lock) = self.checkpoints.refresh(context)?;
        let origin = Origin::new(generation, task.follows, &self.tree.listing());
        self.store.write(Durability::Synced, |db| {
            Task::refuse_second(db)?;
            origin.save(db, Holder::Task)?;
            task.save(db)
        })?;
        Ok(task)
    }

    /// Applies all of the update but `completed`, which only the gate grants.
    pub fn update(&self, update: &Update, context: &CallContext) -> Result<Task> {
        let lists = [&update.expected_paths, &update.acknowledge_external_paths, &update.waive];
        let [expected, acknowledged, waived] = lists;
        lists.iter().try_for_each(|paths| Selector::new(&self.workspace, paths).map(drop))?;
        check_sizes(lists.map(Vec::len), update.reason.iter().chain(&update.append_observation))?;
        let reason = update.reason.as_deref().filter(|reason| !reason.trim().is_empty());
        let needs_reason = update.acknowledge_head || acknowledged.len() + waived.len() > 0;
        if needs_reason && reason.is_none() {
            let hint = "Say in `reason` why it is right, and how you know. The user reads it.";
            return Err(Error::invalid("an acknowledgement or a waiver needs a reason", hint));
        }
        let survey = update.acknowledge_head.then(|| self.survey(context)).transpose()?;

        self.store.write(Durability::Synced, |db| {
            let mut task = Task::required(db)?;
            task.tick(update)?;
            for (verb, paths) in ["also expects", "acknowledged", "waived"].into_iter().zip(lists) {
                if !paths.is_empty() {
                    task.amend(format!("{verb} {}", wording::list(paths)), reason);
                }
            }
            task.expected_paths.extend_from_slice(expected);
            task.acknowledged_paths.extend_from_slice(acknowledged);
            task.waived.extend_from_slice(waived);
            if let Some(survey) = survey {
                task.amend(format!("acknowledged {}", wording::list(&survey.heads)), reason);
                (task.heads, task.heads_follow) = (survey.heads, survey.latest_operation);
            }
            if let Some(text) = update.append_observation.as_ref().filter(|text| !text.is_empty()) {
                task.amend(format!("observed: {text}"), None);
            }
            if let Some(status) = update.status.filter(|status| *status != TaskStatus::Completed) {
                task.status = status;
                if reason.is_some() {
                    task.amend(format!("became {}", wording::variant(status)), reason);
                }
            }
            task.save(db).map(|()| task)
        })
    }

    fn check_draft(&self, draft: &Draft) -> Result<()> {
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
        Selector::new(&self.workspace, &draft.expected_paths)?;

        let mut commands = draft.criteria.iter().filter_map(Criterion::words).peekable();
        if !self.runs_commands()
            && (commands.peek().is_some() || draft.validation == Some(Level::Full))
        {
            return Err(Error::invalid(
                "command criteria and full validation need the full tier, which runs commands",
                "Use manual criteria and quick validation, or ask the user for --tier full.",
            ));
        }
        commands.try_for_each(|words| {
            check_request(&self.workspace, words, WorkspacePath::root())
                .check(&self.workspace.settings)
        })
    }
}

impl Task {
    pub fn branch(&self) -> Option<&str> {
        self.heads.first()?.branch.as_deref()
    }

    pub fn head(&self) -> Option<&str> {
        self.heads.first()?.commit.as_deref()
    }

    pub fn is_active(&self) -> bool {
        !matches!(self.status, TaskStatus::Completed | TaskStatus::Failed | TaskStatus::Cancelled)
    }

    pub(super) fn active(db: &Connection) -> Result<Option<Self>> {
        let mut select = db.prepare_cached("SELECT record FROM tasks WHERE is_active")?;
        let record = select.query_row([], |row| row.get::<_, String>(0)).optional()?;
        record.map(|record| serde_json::from_str(&record).map_err(Error::internal)).transpose()
    }

    pub(super) fn required(db: &Connection) -> Result<Self> {
        let none = || Error::new(Code::NotFound, "no task is active", "task_create starts one.");
        Self::active(db)?.ok_or_else(none)
    }

    pub(super) fn save(&self, db: &Connection) -> Result<()> {
        let record = serde_json::to_string(self).map_err(Error::internal)?;
        let sql = "INSERT INTO tasks VALUES (?1, ?2, ?3)
                   ON CONFLICT (id) DO UPDATE SET is_active = ?2, record = ?3";
        db.execute(sql, (&self.id, self.is_active(), record))?;
        if self.is_active() { Ok(()) } else { Origin::release(db, Holder::Task) }
    }

    fn refuse_second(db: &Connection) -> Result<()> {
        Self::active(db)?.map_or(Ok(()), |task| {
            Err(Error::new(
                Code::TaskActive,
                format!("{} is still active: {}", task.id, wording::shorten(&task.goal, 200)),
                "workspace_context shows it. Complete it, or end it by task_update with \
                 status=cancelled.",
            ))
        })
    }

    fn tick(&mut self, update: &Update) -> Result<()> {
        let unknown = |id: &str, known: Vec<&String>| {
            let hint = format!("The task has: {}.", wording::list(known));
            Error::new(Code::NotFound, format!("there is no criterion or step `{id}`"), hint)
        };
        for id in &update.satisfy_criterion_ids {
            let Some(criterion) = self.criteria.iter_mut().find(|each| each.id == *id) else {
                return Err(unknown(id, self.criteria.iter().map(|each| &each.id).collect()));
            };
            if criterion.kind == CriterionKind::Command {
                let hint = "status=completed runs its command, and that decides.";
                return Err(Error::invalid(format!("{id} cannot be satisfied by hand"), hint));
            }
            criterion.satisfied = true;
        }
        for id in &update.complete_step_ids {
            match self.steps.iter_mut().find(|each| each.id == *id) {
                Some(step) => step.completed = true,
                None => return Err(unknown(id, self.steps.iter().map(|each| &each.id).collect())),
            }
        }
        Ok(())
    }

    fn amend(&mut self, what: String, reason: Option<&str>) {
        self.amendments.push(Amendment {
            time: format!("{:.0}", Timestamp::now()),
            what: redact(&what),
            reason: reason.map(redact),
        });
    }
}

impl Criterion {
    pub fn words(&self) -> Option<Vec<String>> {
        Some([self.command.clone()?].into_iter().chain(self.args.clone()).collect())
    }
}

fn check_sizes<'a>(
    lengths: impl IntoIterator<Item = usize>,
    mut texts: impl Iterator<Item = &'a String>,
) -> Result<()> {
    if lengths.into_iter().any(|length| length > MOST_ITEMS)
        || texts.any(|text| text.len() > LONGEST_TEXT)
    {
        let message =
            format!("a list has over {MOST_ITEMS} items, or a text over {LONGEST_TEXT} bytes");
        return Err(Error::new(
            Code::TooLarge,
            message,
            "Shorten it. A folder or a glob stands for many paths.",
        ));
    }
    Ok(())
}

impl std::fmt::Display for Head {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let commit = self.commit.as_deref().map_or("no commit", |id| &id[..id.len().min(10)]);
        write!(out, "{} at {commit}", self.branch.as_deref().unwrap_or("a detached HEAD"))?;
        if self.folder == "." { Ok(()) } else { write!(out, " in {}", self.folder) }
    }
}

impl std::fmt::Display for Amendment {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.what)?;
        self.reason.iter().try_for_each(|reason| write!(out, " ({reason})"))
    }
}
