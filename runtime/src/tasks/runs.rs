//! The record of a validation, or of the gate's running of the criteria.

use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::database::Durability;
use workgate_base::error::{Error, Result};
use workgate_base::wording;
use workgate_code::syntax::Problem;
use workgate_history::store::operations::{Operation, OperationKind, Status};

use super::survey::Survey;
use super::{Sorted, Task, Tasks};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// Its operation's.
    pub id: String,
    pub status: Status,
    pub purpose: Purpose,
    pub diff_hash: String,
    /// For one that is scoped to a mutation.
    pub mutation: Option<String>,
    pub covers_all: bool,
    pub stages: Vec<Stage>,
    pub unchecked: Vec<Unchecked>,
    pub changes: Sorted,
    /// What changed while it ran.
    pub(super) unsettled: Vec<String>,
    /// The files that were written while it ran, and had the same content afterwards.
    pub(super) rewritten: Vec<String>,
    pub(super) task: Option<String>,
    pub(super) runtime: String,
    /// Whether the kind of call that started it has been given its result.
    pub(super) is_delivered: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Validation(Level),
    Criteria,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    #[default]
    Quick,
    Full,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    Fail,
    Inconclusive,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stage {
    pub name: String,
    pub status: StageStatus,
    pub command: Option<String>,
    pub session_id: Option<String>,
    /// Why it has no verdict, or how far a pass goes.
    pub reason: Option<String>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StageStatus {
    Pass,
    Fail,
    /// It applies, but could not run or finish.
    Inconclusive,
    /// It had nothing to check, or an earlier one failed.
    Skipped,
    Pending,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Unchecked {
    pub path: String,
    pub reason: String,
}

impl Run {
    pub(super) fn new(purpose: Purpose, task: Option<&Task>, survey: &Survey) -> Self {
        Self {
            id: String::new(),
            status: Status::Running,
            purpose,
            diff_hash: survey.diff_hash.clone(),
            mutation: None,
            covers_all: true,
            stages: Vec::new(),
            unchecked: Vec::new(),
            changes: Sorted::default(),
            unsettled: Vec::new(),
            rewritten: Vec::new(),
            task: task.map(|task| task.id.clone()),
            runtime: String::new(),
            is_delivered: false,
        }
    }

    pub fn level(&self) -> Option<Level> {
        match self.purpose {
            Purpose::Validation(level) => Some(level),
            Purpose::Criteria => None,
        }
    }

    pub fn is_under_way(&self) -> bool {
        self.status.is_under_way()
    }

    pub fn is_stale(&self) -> bool {
        !self.unsettled.is_empty()
    }

    /// Only a run that ended well, on files that held still, has passed.
    pub fn outcome(&self) -> Outcome {
        match self.status {
            Status::Succeeded => Outcome::Pass,
            Status::Failed if self.has_any(StageStatus::Fail) => Outcome::Fail,
            _ => Outcome::Inconclusive,
        }
    }

    pub fn staleness(&self) -> String {
        format!(
            "Files changed during the run, so it is stale: {}. Run it again. If the checks write \
             them each time, make git ignore them.",
            wording::some_of(&self.unsettled, 5)
        )
    }

    /// The stages that did not pass, each with its first problem.
    pub fn verdict(&self) -> String {
        let faults = self.stages.iter().filter_map(|stage| {
            let cause = stage.reason.clone().or(stage.problems.first().map(Problem::to_string));
            let cause = wording::shorten(&cause.unwrap_or_default(), 200);
            match stage.status {
                StageStatus::Fail => Some(format!("{} failed ({cause})", stage.name)),
                StageStatus::Inconclusive => {
                    Some(format!("{} is inconclusive ({cause})", stage.name))
                }
                _ => None,
            }
        });
        Some(wording::some_of(faults, 3))
            .filter(|text| !text.is_empty())
            .unwrap_or("it was interrupted".to_owned())
    }

    /// Whether it was Workgate's own checks of the changed files that objected.
    pub(super) fn has_faulted_files(&self) -> bool {
        self.stages.iter().any(|stage| {
            matches!(&*stage.name, "syntax" | "diagnostics")
                && matches!(stage.status, StageStatus::Fail | StageStatus::Inconclusive)
        })
    }

    pub(super) fn conclude(&mut self) {
        let faults = [StageStatus::Fail, StageStatus::Inconclusive, StageStatus::Pending];
        let has_passed = !self.is_stale() && !faults.into_iter().any(|status| self.has_any(status));
        self.status = if has_passed { Status::Succeeded } else { Status::Failed };
    }

    pub(super) fn save(&self, db: &Connection) -> Result<()> {
        let mut operation = Operation::get(db, &self.id)?;
        operation.set_status(db, self.status)?;
        let record = serde_json::to_string(self).map_err(Error::internal)?;
        let values = (operation.number, &self.task, self.purpose == Purpose::Criteria, record);
        db.prepare_cached("REPLACE INTO validations VALUES (?, ?, ?, ?)")?.execute(values)?;
        Ok(())
    }

    fn has_any(&self, status: StageStatus) -> bool {
        self.stages.iter().any(|stage| stage.status == status)
    }
}

impl Stage {
    pub(super) fn new(name: &str, status: StageStatus) -> Self {
        Self {
            name: name.to_owned(),
            status,
            command: None,
            session_id: None,
            reason: None,
            problems: Vec::new(),
        }
    }

    pub(super) fn with_problems(name: &str, problems: Vec<Problem>) -> Self {
        let status = if problems.is_empty() { StageStatus::Pass } else { StageStatus::Fail };
        Self { problems, ..Self::new(name, status) }
    }

    pub(super) fn give_up(&mut self, reason: impl Into<String>) {
        (self.status, self.reason) = (StageStatus::Inconclusive, Some(reason.into()));
    }
}

impl Tasks {
    pub fn run(&self, id: &str) -> Result<Run> {
        let operation = self.store.read(|db| Operation::get(db, id))?;
        let sql = "SELECT record FROM validations WHERE operation = ?";
        self.select_run(sql, [operation.number])?
            .ok_or_else(|| Error::internal("a validation has no record"))
    }

    /// Cancels the runs whose runtime is gone.
    pub fn adopt_orphans(&self) -> Result<()> {
        let mut unfinished = self.store.read(Operation::unfinished)?.into_iter();
        unfinished.try_for_each(|operation| match operation.kind {
            OperationKind::Validation => self.run(&operation.id).map(drop),
            _ => Ok(()),
        })
    }

    pub(super) fn latest_validation(&self, task: Option<&Task>) -> Result<Option<Run>> {
        match task {
            Some(task) => self.latest_run(Some(&task.id), false),
            None => {
                let sql = "SELECT record FROM validations WHERE NOT is_of_criteria
                           ORDER BY operation DESC";
                self.select_run(sql, [])
            }
        }
    }

    pub(super) fn latest_run(
        &self,
        task: Option<&str>,
        is_of_criteria: bool,
    ) -> Result<Option<Run>> {
        let sql = "SELECT record FROM validations WHERE task IS ? AND is_of_criteria = ?
                   ORDER BY operation DESC";
        self.select_run(sql, (task, is_of_criteria))
    }

    fn select_run(&self, sql: &str, values: impl rusqlite::Params) -> Result<Option<Run>> {
        let record: Option<String> = self.store.read(|db| {
            Ok(db.prepare_cached(sql)?.query_row(values, |row| row.get(0)).optional()?)
        })?;
        let Some(record) = record else { return Ok(None) };
        let mut run: Run = serde_json::from_str(&record).map_err(Error::internal)?;
        if run.is_under_way() && !self.instance.is_alive(&run.runtime) {
            run.status = Status::Cancelled;
            self.store.write(Durability::Deferred, |db| run.save(db))?;
        }
        Ok(Some(run))
    }
}
