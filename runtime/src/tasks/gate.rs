//! The completion gate, which decides whether a task is done. It reports every guard that fails,
//! each with a way out.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::config::Evidence;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_history::store::operations::Operation;
use workgate_workspace::WorkspacePath;

use super::stages::PlannedStage;
use super::task_start::{StartOwner, TaskStart};
use super::{
    GateEvidence, Remedy, RunPurpose, StageStatus, Task, TaskStatus, Tasks, ValidationLevel,
    ValidationOutcome, ValidationRun, Weakening,
};
use crate::approval::Caller;

/// A remedy names at most as many paths as one update of a task accepts.
const MAX_REMEDY_PATHS: usize = 100;

/// A `Blocker` is one reason why a task cannot be completed yet, with what to do about it.
pub struct Blocker {
    pub guard: Guard,
    /// What is wrong and what to do, for the agent.
    pub summary: String,
    /// What is wrong, for the person.
    pub finding: String,
    pub remedy: Remedy,
}

/// A `GateVerdict` is the gate's answer to an attempt to complete a task.
pub struct GateVerdict {
    /// The task as it is afterwards.
    pub task: Task,
    /// At most one blocker for each guard.
    pub blockers: Vec<Blocker>,
    pub evidence: Evidence,
}

/// A `Guard` names one of the gate's conditions by the way in which it fails.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Guard {
    CriteriaFailed,
    ValidationStaleOrFailed,
    ChecksWeakened,
    EvidenceTooWeak,
    UnexpectedFiles,
    TaskContextDrift,
}

impl Tasks {
    /// Runs the task's command criteria, and completes the task if nothing blocks it.
    pub fn complete(self: &Arc<Self>, task: &Task, caller: &Caller) -> Result<GateVerdict> {
        let criteria = task.criteria.iter().filter_map(|criterion| {
            Some(PlannedStage::new(&criterion.id, criterion.words()?, WorkspacePath::root()))
        });
        let criteria: Vec<_> = criteria.collect();
        let run = (!criteria.is_empty())
            .then(|| self.run_criteria(task, criteria, caller))
            .transpose()?;

        // The evidence is gathered only now, because the criteria's commands may have changed
        // files.
        let mut evidence = self.gate_evidence(&caller.context.without_deadline())?;
        evidence.latest_criteria.clone_from(&run);
        let blockers = evidence.blockers();

        let task = self.store.write(Durability::Synced, |db| {
            let mut current = Task::required(db)?;
            if current.id != task.id || evidence.task.as_ref().is_none_or(|seen| seen.id != task.id)
            {
                let message = "another client has ended the task meanwhile";
                return Err(Error::new(
                    Code::Conflict,
                    message,
                    "workspace_context shows the new one.",
                ));
            }
            for stage in run.iter().flat_map(|run| &run.stages) {
                let criteria =
                    current.criteria.iter_mut().filter(|criterion| criterion.id == stage.name);
                criteria
                    .for_each(|criterion| criterion.satisfied = stage.status == StageStatus::Pass);
            }
            if blockers.is_empty() {
                current.status = TaskStatus::Completed;
            }
            current.save(db).map(|()| current)
        })?;
        if blockers.is_empty() {
            self.count_changes_from_here(caller)?;
        }
        Ok(GateVerdict { task, blockers, evidence: evidence.of_present_files() })
    }

    fn run_criteria(
        self: &Arc<Self>,
        task: &Task,
        criteria: Vec<PlannedStage>,
        caller: &Caller,
    ) -> Result<ValidationRun> {
        let change_set = self.change_set(&caller.context)?;
        let run = ValidationRun::new(RunPurpose::Criteria, Some(task), &change_set);
        self.join_or_start(run, &change_set, caller, || Ok((criteria, Box::new(|_, _, _| {}))))
    }

    /// Moves the workspace's start to the present, if it has one. Without git, completing a task
    /// plays the part of a commit.
    fn count_changes_from_here(&self, caller: &Caller) -> Result<()> {
        if self.store.read(|db| TaskStart::of(db, StartOwner::Workspace))?.is_none() {
            return Ok(());
        }
        let _lock = self.history.record(&caller.context.without_deadline())?;
        let listing = self.file_list.listing();
        self.store.write(Durability::Deferred, |db| {
            let follows = Operation::latest_number(db)?;
            TaskStart::set(db, StartOwner::Workspace, follows, &listing).map(drop)
        })
    }
}

impl GateEvidence {
    /// Returns what blocks the active task: at most one blocker for each guard, in their order.
    pub fn blockers(&self) -> Vec<Blocker> {
        let all = [
            self.commands_blocker(),
            self.manual_blocker(),
            self.validation_blocker(),
            self.weakening_blocker(),
            self.evidence_blocker(),
            self.files_blocker(),
            self.head_blocker(),
            self.disturbance_blocker(),
        ];
        let mut blockers: Vec<_> =
            all.into_iter().flatten().filter(|_| self.task.is_some()).collect();
        blockers.dedup_by(|later, first| {
            let is_same = later.guard == first.guard;
            if is_same {
                first.summary = format!("{} {}", first.summary, later.summary);
                first.finding = format!("{} {}", first.finding, later.finding);
            }
            is_same
        });
        blockers
    }

    /// Returns a blocker unless the criteria's commands have passed on the files as they are now.
    fn commands_blocker(&self) -> Option<Blocker> {
        let criteria = &self.task.as_ref()?.criteria;
        criteria.iter().find(|criterion| criterion.words().is_some())?;
        let (summary, remedy) = match &self.latest_criteria {
            None => ("The criteria's commands have not run yet.".to_owned(), Remedy::Complete),
            Some(run) if run.is_under_way() => {
                ("The criteria's commands are still running.".to_owned(), run.remedy()?)
            }
            Some(run) if run.is_stale() => (run.staleness(), run.remedy()?),
            Some(run) if Some(&run.diff_hash) != self.diff_hash.as_ref() => {
                let result = match run.outcome() {
                    ValidationOutcome::Pass => "they passed".to_owned(),
                    _ => run.failure_summary(),
                };
                let summary =
                    format!("Files have changed since the criteria's commands ran, when {result}.");
                (summary, Remedy::Complete)
            }
            Some(run) => (format!("Not met: {}.", run.failure_summary()), run.remedy()?),
        };
        // The stages of such a run are named by the criteria's ids, which the person never sees.
        let finding = criteria.iter().fold(summary.clone(), |text, criterion| {
            let described = format!("“{}” failed", criterion.description);
            text.replace(&format!("{} failed", criterion.id), &described)
        });
        Some(Blocker { guard: Guard::CriteriaFailed, summary, finding, remedy })
    }

    /// Whether only the run of the criteria's commands, which completing starts, is still to come.
    pub fn is_ready(&self) -> bool {
        let is_mended_by_completing =
            |blocker: &Blocker| matches!(blocker.remedy, Remedy::Complete);
        self.task.is_some()
            && self.pending_criteria().is_empty()
            && self.blockers().iter().all(is_mended_by_completing)
    }

    pub(super) fn validation_blocker(&self) -> Option<Blocker> {
        if self.has_passed() || (self.task.is_none() && self.latest_validation.is_none()) {
            return None;
        }
        let level = wording::variant_name(self.level());
        let again = Remedy::Validate(self.level());
        let is_outdated = |run: &ValidationRun| Some(&run.diff_hash) != self.diff_hash.as_ref();
        let mut advice = "";
        let (finding, remedy) = match &self.latest_validation {
            None => (format!("No {level} validation has run in this task."), again),
            Some(run) if run.is_under_way() && is_outdated(run) => {
                ("Files have changed since the running validation began.".to_owned(), again)
            }
            Some(run) if run.is_under_way() => {
                ("Validation is still running.".to_owned(), run.remedy()?)
            }
            Some(run) if run.is_stale() => (run.staleness(), again),
            Some(run) if is_outdated(run) => {
                ("Files have changed since the latest validation.".to_owned(), again)
            }
            Some(run) if run.outcome() != ValidationOutcome::Pass => {
                let remedy = run.remedy().filter(|_| {
                    run.outcome() == ValidationOutcome::Fail
                        || run.level() == Some(ValidationLevel::Quick)
                });
                advice = if run.has_failed_built_in_check() {
                    " If files are meant to be so, `waive` them with task_update."
                } else {
                    " A new failure cannot be waived: if it is beyond this task to mend, set \
                     status=blocked and tell the user."
                };
                let finding =
                    format!("The latest validation did not pass: {}.", run.failure_summary());
                (finding, remedy.unwrap_or(again))
            }
            Some(run) if !run.covers_all => {
                ("The latest validation covered only some of the changes.".to_owned(), again)
            }
            Some(_) => {
                (format!("The task asks for {level} validation, and the latest was quick."), again)
            }
        };
        let summary = format!("{finding}{advice}");
        Some(Blocker { guard: Guard::ValidationStaleOrFailed, summary, finding, remedy })
    }

    /// Returns a blocker if the agent has yet to vouch for a manual criterion.
    pub fn manual_blocker(&self) -> Option<Blocker> {
        let pending = Some(self.pending_criteria()).filter(|pending| !pending.is_empty())?;
        let named = pending.iter().map(|criterion| {
            format!("{} ({})", criterion.id, wording::shorten(&criterion.description, 80))
        });
        Some(Blocker {
            guard: Guard::CriteriaFailed,
            summary: format!(
                "Not yet satisfied: {}. Vouch only for what you have checked.",
                wording::list_at_most(named, 5)
            ),
            finding: format!(
                "The agent has not yet vouched for {}.",
                wording::list_at_most(
                    pending.iter().map(|each| format!("“{}”", each.description)),
                    5
                )
            ),
            remedy: Remedy::Satisfy {
                criteria: pending.iter().map(|criterion| criterion.id.clone()).collect(),
            },
        })
    }

    fn weakening_blocker(&self) -> Option<Blocker> {
        let (task, first) = self.task.as_ref().zip(self.weakenings.first())?;
        Some(Blocker {
            guard: Guard::ChecksWeakened,
            summary: format!(
                "The task has weakened the project's checks: {}. Put them back. If the goal itself \
                 calls for that, `waive` each id with a reason, which the user reads.",
                wording::list_at_most(&self.weakenings, 20)
            ),
            finding: format!(
                "The project's checks were weakened: {}.",
                wording::list_at_most(self.weakenings.iter().map(Weakening::in_words), 20)
            ),
            remedy: Remedy::ReadDiff { task: task.id.clone(), path: first.path.clone() },
        })
    }

    /// Returns a blocker if the validation has passed, but has checked less than the user requires.
    fn evidence_blocker(&self) -> Option<Blocker> {
        let run = self.latest_validation.as_ref().filter(|_| self.has_passed())?;
        let required = self.required_evidence;
        let weak = run.files_below(required);

        let (task, first) = self.task.as_ref().zip(weak.first())?;
        let remedy = match run.level() {
            Some(ValidationLevel::Quick) => Remedy::Validate(ValidationLevel::Full),
            _ => Remedy::ReadDiff { task: task.id.clone(), path: first.path.clone() },
        };
        let weak = weak.iter().map(|file| format!("{} ({})", file.path, file.evidence));
        let weak = wording::list_at_most(weak, 10);
        let finding = format!("You require that files are {required}, and these are not: {weak}.");
        let summary = format!(
            "The user requires the evidence `{required}`, and these have less: {weak}. Have the \
             project's checks cover them, and validate in full; or set status=blocked and tell the \
             user."
        );
        Some(Blocker { guard: Guard::EvidenceTooWeak, summary, finding, remedy })
    }

    fn files_blocker(&self) -> Option<Blocker> {
        let paths = Some(&self.changes.unexpected).filter(|paths| !paths.is_empty())?;
        Some(Blocker {
            guard: Guard::UnexpectedFiles,
            summary: format!(
                "Changed outside expectedPaths: {}. Undo what you did not intend; else put it on \
                 the record.",
                wording::list_at_most(paths, 10)
            ),
            finding: format!(
                "Files have changed that the task did not expect to: {}.",
                wording::list_at_most(paths, 10)
            ),
            remedy: self.put_on_record(paths),
        })
    }

    fn head_blocker(&self) -> Option<Blocker> {
        let moves = self.moved_heads.iter().map(|(from, to)| format!("from {from} to {to}"));
        let reason = format!("git went {}", wording::list(moves));
        (!self.moved_heads.is_empty()).then(|| Blocker {
            guard: Guard::TaskContextDrift,
            summary: format!(
                "During the task {reason}. Go back, or accept it if the work belongs there."
            ),
            finding: format!("During the task {reason}."),
            remedy: Remedy::AcknowledgeHead { reason },
        })
    }

    /// Returns a blocker if work that was uncommitted before the task has changed unexpectedly.
    fn disturbance_blocker(&self) -> Option<Blocker> {
        let paths = wording::list_at_most(&self.disturbed, 10);
        let finding = format!("Uncommitted work from before the task has changed: {paths}.");
        (!self.disturbed.is_empty()).then(|| Blocker {
            guard: Guard::TaskContextDrift,
            summary: finding.clone(),
            finding,
            remedy: self.put_on_record(&self.disturbed),
        })
    }

    /// Chooses how to account for unexpected changes. What the agent's own patches and commands
    /// changed must be declared as expected, and must not be put down to someone else.
    fn put_on_record(&self, paths: &[String]) -> Remedy {
        let (own, others): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| self.mutated.contains(path));
        let first = |paths: Vec<String>| paths.into_iter().take(MAX_REMEDY_PATHS).collect();
        if own.is_empty() {
            Remedy::Acknowledge { paths: first(others) }
        } else {
            Remedy::Expect { paths: first(own) }
        }
    }
}
