//! The record of a validation, or of the gate's run of a task's command criteria. This module owns
//! the table `validations`.

use std::ops::Range;

use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::database::Durability;
use workgate_base::error::{Error, Result};
use workgate_base::wording;
use workgate_code::syntax::Problem;
use workgate_history::store::operations::{Operation, OperationKind, OperationStatus};

use super::change_set::ChangeSet;
use super::proof::NewTests;
use super::{ClassifiedChanges, FileEvidence, Stage, StageStatus, Task, Tasks, Weakening};
use crate::json::{from_json, to_json};

/// A `ValidationRun` is one run of checks, with its progress and its results. It is stored as JSON
/// while it runs, so that any runtime can wait for it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ValidationRun {
    /// The id of the run's operation. It is empty until the run has been started.
    pub id: String,
    pub status: OperationStatus,
    pub purpose: RunPurpose,
    /// The `diff_hash` of the files that the run checks.
    pub diff_hash: String,
    /// The id of the mutation to whose files the run is limited, if it is limited.
    pub mutation: Option<String>,
    /// Whether the run covers every changed file.
    pub covers_all: bool,
    pub stages: Vec<Stage>,
    pub unchecked: Vec<UncheckedPath>,
    pub changes: ClassifiedChanges,
    #[serde(default)]
    pub evidence_by_file: Vec<FileEvidence>,
    #[serde(default)]
    pub new_tests: NewTests,
    /// The weakenings that only running the checks has shown.
    #[serde(default)]
    pub(super) weakenings: Vec<Weakening>,
    /// The files that changed during the run. If there are any, the run is stale.
    pub(super) unsettled: Vec<String>,
    /// The files that were written during the run, but had the same content afterwards.
    pub(super) rewritten: Vec<String>,
    /// The id of the task that was active when the run began.
    pub(super) task: Option<String>,
    /// The id of the runtime that carries the run out.
    pub(super) runtime: String,
    /// Whether the call that started the run, or a retry of it, has been given the result.
    pub(super) is_delivered: bool,
}

/// A `RunPurpose` says whether a run validates the changes, or runs a task's command criteria for
/// the gate.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunPurpose {
    Validation(ValidationLevel),
    Criteria,
}

// A `ValidationLevel` says how thorough a validation is. `Quick` has only the built-in checks, and
// `Full` also runs the project's commands. The gate compares levels by their order here.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ValidationLevel {
    #[default]
    Quick,
    Full,
}

/// A `ValidationOutcome` is the overall result of a run. A run that is stale, interrupted or still
/// under way has not passed.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ValidationOutcome {
    Pass,
    Fail,
    Inconclusive,
}

/// An `UncheckedPath` is a path that a run did not fully check, with the reason.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct UncheckedPath {
    pub path: String,
    pub reason: String,
}

impl ValidationRun {
    pub(super) fn new(purpose: RunPurpose, task: Option<&Task>, change_set: &ChangeSet) -> Self {
        Self {
            id: String::new(),
            status: OperationStatus::Running,
            purpose,
            diff_hash: change_set.diff_hash.clone(),
            mutation: None,
            covers_all: true,
            stages: Vec::new(),
            unchecked: Vec::new(),
            changes: ClassifiedChanges::default(),
            evidence_by_file: Vec::new(),
            new_tests: NewTests::default(),
            weakenings: Vec::new(),
            unsettled: Vec::new(),
            rewritten: Vec::new(),
            task: task.map(|task| task.id.clone()),
            runtime: String::new(),
            is_delivered: false,
        }
    }

    /// Returns the level of a validation, or `None` for a run of criteria.
    pub fn level(&self) -> Option<ValidationLevel> {
        match self.purpose {
            RunPurpose::Validation(level) => Some(level),
            RunPurpose::Criteria => None,
        }
    }

    pub fn is_under_way(&self) -> bool {
        self.status.is_under_way()
    }

    pub fn is_stale(&self) -> bool {
        !self.unsettled.is_empty()
    }

    /// Returns the overall result. A run has passed only if it ended well and no file changed
    /// meanwhile.
    pub fn outcome(&self) -> ValidationOutcome {
        match self.status {
            OperationStatus::Succeeded => ValidationOutcome::Pass,
            OperationStatus::Failed | OperationStatus::Cancelled
                if self.has_any(StageStatus::Fail) =>
            {
                ValidationOutcome::Fail
            }
            _ => ValidationOutcome::Inconclusive,
        }
    }

    /// Returns the message that tells the agent why the run is stale.
    pub fn staleness(&self) -> String {
        format!(
            "Files changed during the run, so it is stale: {}. Run it again. If the checks write \
             them each time, make git ignore them.",
            wording::list_at_most(&self.unsettled, 5)
        )
    }

    /// Returns what a pass should not let the reader overlook.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let any = |list: fn(&Stage) -> &[Problem]| {
            self.stages.iter().any(|stage| !list(stage).is_empty())
        };
        let old = any(|stage| &stage.preexisting)
            .then_some("Preexisting failures do not block, and still fail.");
        let flaky = any(|stage| &stage.flaky)
            .then_some("A flaky test does not block, but the change may be its cause.");
        old.into_iter().chain(flaky).map(str::to_owned).chain(self.new_tests.notes())
    }

    /// Describes the stages that did not pass, each with its first problem and its reason.
    pub fn failure_summary(&self) -> String {
        let faults = self.stages.iter().filter_map(|stage| {
            let problem =
                stage.problems.first().map(|first| wording::shorten(&first.to_string(), 200));
            let reason = stage.reason.as_ref().map(|reason| wording::shorten(reason, 300));
            let cause = problem.into_iter().chain(reason).collect::<Vec<_>>().join("; ");
            match stage.status {
                StageStatus::Fail => Some(format!("{} failed ({cause})", stage.name)),
                StageStatus::Inconclusive => {
                    Some(format!("{} is inconclusive ({cause})", stage.name))
                }
                _ => None,
            }
        });
        Some(wording::list_at_most(faults, 3))
            .filter(|text| !text.is_empty())
            .unwrap_or("it was interrupted".to_owned())
    }

    /// Returns whether one of the built-in checks of the changed files failed or was inconclusive.
    pub(super) fn has_failed_built_in_check(&self) -> bool {
        self.stages.iter().any(|stage| {
            matches!(&*stage.name, "syntax" | "diagnostics")
                && matches!(stage.status, StageStatus::Fail | StageStatus::Inconclusive)
        })
    }

    /// Sets the run's final status from its stages and from whether it is stale, unless it has been
    /// stopped.
    pub(super) fn conclude(&mut self) {
        let has_passed = !self.is_stale() && self.has_only_passes();
        self.status = match self.status {
            OperationStatus::Cancelled => OperationStatus::Cancelled,
            _ if has_passed => OperationStatus::Succeeded,
            _ => OperationStatus::Failed,
        };
    }

    /// Whether every stage has passed or was skipped.
    pub(super) fn has_only_passes(&self) -> bool {
        let faults = [StageStatus::Fail, StageStatus::Inconclusive, StageStatus::Pending];
        !faults.into_iter().any(|status| self.has_any(status))
    }

    pub(super) fn save(&self, db: &Connection) -> Result<()> {
        let mut operation = Operation::get(db, &self.id)?;
        operation.set_status(db, self.status)?;
        let record = to_json(self)?;
        let values = (operation.number, &self.task, self.purpose == RunPurpose::Criteria, record);
        db.prepare_cached("REPLACE INTO validations VALUES (?, ?, ?, ?)")?.execute(values)?;
        Ok(())
    }

    fn has_any(&self, status: StageStatus) -> bool {
        self.stages.iter().any(|stage| stage.status == status)
    }
}

impl UncheckedPath {
    /// Lists the files in lines, which neighbours with the same reason share.
    pub fn describe(files: &[Self]) -> Vec<String> {
        let lines = files.chunk_by(|a, b| a.reason == b.reason).map(|group| {
            let paths = wording::list_at_most(group.iter().map(|file| &file.path), 8);
            format!("unchecked {paths}: {}", group[0].reason)
        });
        lines.collect()
    }
}

impl Tasks {
    /// Loads the run with this operation id.
    pub fn load_run(&self, id: &str) -> Result<ValidationRun> {
        let operation = self.store.read(|db| Operation::get(db, id))?;
        let sql = "SELECT record FROM validations WHERE operation = ?";
        self.select_run(sql, [operation.number])?
            .ok_or_else(|| Error::internal("a validation has no record"))
    }

    /// Cancels the runs whose runtime is gone.
    pub fn adopt_orphans(&self) -> Result<()> {
        let mut unfinished = self.store.read(Operation::unfinished)?.into_iter();
        unfinished.try_for_each(|operation| match operation.kind {
            OperationKind::Validation => self.load_run(&operation.id).map(drop),
            _ => Ok(()),
        })
    }

    /// Returns the task's newest validation. Without a task, it returns the newest validation of
    /// all.
    pub fn latest_validation(&self, task: Option<&Task>) -> Result<Option<ValidationRun>> {
        match task {
            Some(task) => self.latest_run(Some(&task.id), false),
            None => {
                let sql = "SELECT record FROM validations WHERE NOT is_of_criteria
                           ORDER BY operation DESC";
                self.select_run(sql, [])
            }
        }
    }

    /// Returns the validation that tells most about the files, of those whose operations have these
    /// numbers: the latest, or a full one of the same files. With a task, only its own count.
    pub fn best_validation(
        &self,
        numbers: Range<i64>,
        task: Option<&str>,
    ) -> Result<Option<ValidationRun>> {
        let sql = "WITH runs AS (
                       SELECT * FROM validations
                       WHERE NOT is_of_criteria AND operation >= ?1 AND operation < ?2
                       AND (?3 IS NULL OR task = ?3)
                   )
                   SELECT record FROM runs WHERE record ->> 'diffHash' = (
                       SELECT record ->> 'diffHash' FROM runs ORDER BY operation DESC
                   )
                   ORDER BY record ->> '$.purpose.validation' = 'full' DESC, operation DESC";
        self.select_run(sql, (numbers.start, numbers.end, task))
    }

    /// Returns the task's latest validation of these files in which a command failed, unless a full
    /// one of all changes has passed since.
    pub(super) fn standing_failure(
        &self,
        task: &Task,
        diff_hash: &str,
    ) -> Result<Option<ValidationRun>> {
        let condition = "record ->> 'status' = 'succeeded' AND record ->> 'coversAll'
                         OR EXISTS (SELECT 1 FROM json_each(record, '$.stages')
                                    WHERE value ->> 'status' = 'fail'
                                    AND value ->> 'command' IS NOT NULL)";
        let run = self.latest_full_run_where(condition, task, diff_hash)?;
        Ok(run.filter(|run| run.outcome() == ValidationOutcome::Fail))
    }

    /// Returns the task's latest full validation of these files that has ended.
    pub(super) fn latest_full_run(
        &self,
        task: &Task,
        diff_hash: &str,
    ) -> Result<Option<ValidationRun>> {
        self.latest_full_run_where(
            "record ->> 'status' IN ('succeeded', 'failed')",
            task,
            diff_hash,
        )
    }

    pub(super) fn latest_run(
        &self,
        task: Option<&str>,
        is_of_criteria: bool,
    ) -> Result<Option<ValidationRun>> {
        let sql = "SELECT record FROM validations WHERE task IS ? AND is_of_criteria = ?
                   ORDER BY operation DESC";
        self.select_run(sql, (task, is_of_criteria))
    }

    fn latest_full_run_where(
        &self,
        condition: &str,
        task: &Task,
        diff_hash: &str,
    ) -> Result<Option<ValidationRun>> {
        let sql = format!(
            "SELECT record FROM validations
             WHERE task = ? AND record ->> 'diffHash' = ?
             AND record ->> '$.purpose.validation' = 'full' AND ({condition})
             ORDER BY operation DESC"
        );
        self.select_run(&sql, (&task.id, diff_hash))
    }

    /// Loads the first run that `sql` selects. If the run is unfinished and its runtime is gone, it
    /// is first stored as cancelled.
    fn select_run(
        &self,
        sql: &str,
        values: impl rusqlite::Params,
    ) -> Result<Option<ValidationRun>> {
        let record: Option<String> = self.store.read(|db| {
            Ok(db.prepare_cached(sql)?.query_row(values, |row| row.get(0)).optional()?)
        })?;
        let Some(record) = record else { return Ok(None) };
        let mut run: ValidationRun = from_json(&record)?;
        if run.is_under_way() && !self.instance.is_runtime_alive(&run.runtime) {
            run.status = OperationStatus::Cancelled;
            self.store.write(Durability::Deferred, |db| run.save(db))?;
        }
        Ok(Some(run))
    }
}
