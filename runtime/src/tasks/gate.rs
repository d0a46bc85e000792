//! The completion gate. It reports every guard that fails, each with a way out.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_history::store::operations::Operation;
use workgate_workspace::WorkspacePath;

use super::origin::{Holder, Origin};
use super::stages::Planned;
use super::{Level, Outcome, Purpose, Remedy, Review, Run, StageStatus, Task, TaskStatus, Tasks};
use crate::approval::Caller;

/// As many paths as one update takes.
const MOST_PATHS: usize = 100;

pub struct Blocker {
    pub guard: Guard,
    pub summary: String,
    pub remedy: Remedy,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Guard {
    CriteriaFailed,
    ValidationStaleOrFailed,
    UnexpectedFiles,
    TaskContextDrift,
}

impl Tasks {
    /// Completes the task if nothing blocks it.
    pub fn complete(
        self: &Arc<Self>,
        task: &Task,
        caller: &Caller,
    ) -> Result<(Task, Vec<Blocker>)> {
        let criteria = task.criteria.iter().filter_map(|criterion| {
            Some(Planned::new(&criterion.id, criterion.words()?, WorkspacePath::root()))
        });
        let criteria: Vec<_> = criteria.collect();
        let run = (!criteria.is_empty())
            .then(|| self.run_criteria(task, criteria, caller))
            .transpose()?;

        // Only now, since those commands may have changed files.
        let review = self.review(&caller.context.without_deadline())?;
        let mut blockers =
            Vec::from_iter(run.as_ref().and_then(|run| criteria_blocker(run, &review)));
        blockers.extend(review.blockers());
        blockers.dedup_by(|later, first| {
            let is_same = later.guard == first.guard;
            if is_same {
                first.summary = format!("{} {}", first.summary, later.summary);
            }
            is_same
        });

        let task = self.store.write(Durability::Synced, |db| {
            let mut now = Task::required(db)?;
            if now.id != task.id || review.task.as_ref().is_none_or(|seen| seen.id != task.id) {
                let message = "another client has ended the task meanwhile";
                return Err(Error::new(
                    Code::Conflict,
                    message,
                    "workspace_context shows the new one.",
                ));
            }
            for stage in run.iter().flat_map(|run| &run.stages) {
                let criteria = now.criteria.iter_mut().filter(|each| each.id == stage.name);
                criteria.for_each(|each| each.satisfied = stage.status == StageStatus::Pass);
            }
            if blockers.is_empty() {
                now.status = TaskStatus::Completed;
            }
            now.save(db).map(|()| now)
        })?;
        if blockers.is_empty() {
            self.count_changes_from_here(caller)?;
        }
        Ok((task, blockers))
    }

    fn run_criteria(
        self: &Arc<Self>,
        task: &Task,
        criteria: Vec<Planned>,
        caller: &Caller,
    ) -> Result<Run> {
        let survey = self.survey(&caller.context)?;
        let run = Run::new(Purpose::Criteria, Some(task), &survey);
        self.join_or_start(run, caller, || Ok((criteria, Box::new(|_, _, _| {}))))
    }

    /// Without git, a completed task is what a commit is with it.
    fn count_changes_from_here(&self, caller: &Caller) -> Result<()> {
        if self.store.read(|db| Origin::of(db, Holder::Workspace))?.is_none() {
            return Ok(());
        }
        let (generation, _lock) = self.checkpoints.refresh(&caller.context.without_deadline())?;
        let listing = self.tree.listing();
        self.store.write(Durability::Deferred, |db| {
            let follows = Operation::latest_number(db)?;
            Origin::new(generation, follows, &listing).save(db, Holder::Workspace)
        })
    }
}

impl Review {
    /// All but the commands among the criteria, in the order of the guards.
    pub fn blockers(&self) -> Vec<Blocker> {
        let blockers = [
            self.manual_blocker(),
            self.validation_blocker(),
            self.files_blocker(),
            self.head_blocker(),
            self.disturbance_blocker(),
        ];
        blockers.into_iter().flatten().filter(|_| self.task.is_some()).collect()
    }

    pub(super) fn validation_blocker(&self) -> Option<Blocker> {
        if self.has_passed() || (self.task.is_none() && self.latest.is_none()) {
            return None;
        }
        let (level, again) = (wording::variant(self.level()), Remedy::Validate(self.level()));
        let (summary, remedy) = match &self.latest {
            None => (format!("No {level} validation has run in this task."), again),
            Some(run) if run.is_under_way() => {
                ("Validation is still running.".to_owned(), run.remedy()?)
            }
            Some(run) if run.is_stale() => (run.staleness(), again),
            Some(run) if Some(&run.diff_hash) != self.diff_hash.as_ref() => {
                ("Files have changed since the latest validation.".to_owned(), again)
            }
            Some(run) if run.outcome() != Outcome::Pass => {
                let remedy = run.remedy().filter(|_| {
                    run.outcome() == Outcome::Fail || run.level() == Some(Level::Quick)
                });
                let waiver = match run.has_faulted_files() {
                    true => " If files are meant to be so, `waive` them with task_update.",
                    false => {
                        " A command cannot be waived: if it is beyond this task to mend, set \
                         status=blocked and tell the user."
                    }
                };
                let summary = format!("The latest validation did not pass: {}.", run.verdict());
                (summary + waiver, remedy.unwrap_or(again))
            }
            Some(run) if !run.covers_all => {
                ("The latest validation covered only some of the changes.".to_owned(), again)
            }
            Some(_) => {
                (format!("The task asks for {level} validation, and the latest was quick."), again)
            }
        };
        Some(Blocker { guard: Guard::ValidationStaleOrFailed, summary, remedy })
    }

    pub fn manual_blocker(&self) -> Option<Blocker> {
        let pending = Some(self.pending_criteria()).filter(|pending| !pending.is_empty())?;
        let named = pending
            .iter()
            .map(|each| format!("{} ({})", each.id, wording::shorten(&each.description, 80)));
        Some(Blocker {
            guard: Guard::CriteriaFailed,
            summary: format!(
                "Not yet satisfied: {}. Vouch only for what you have checked.",
                wording::some_of(named, 5)
            ),
            remedy: Remedy::Satisfy {
                criteria: pending.iter().map(|each| each.id.clone()).collect(),
            },
        })
    }

    fn files_blocker(&self) -> Option<Blocker> {
        let paths = Some(&self.changes.unexpected).filter(|paths| !paths.is_empty())?;
        Some(Blocker {
            guard: Guard::UnexpectedFiles,
            summary: format!(
                "Changed outside expectedPaths: {}. Undo what you did not intend; else put it on \
                 the record.",
                wording::some_of(paths, 10)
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
            remedy: Remedy::AcknowledgeHead { reason },
        })
    }

    fn disturbance_blocker(&self) -> Option<Blocker> {
        (!self.disturbed.is_empty()).then(|| Blocker {
            guard: Guard::TaskContextDrift,
            summary: format!(
                "Uncommitted work from before the task has changed: {}.",
                wording::some_of(&self.disturbed, 10)
            ),
            remedy: self.put_on_record(&self.disturbed),
        })
    }

    /// What the agent's patches and commands changed must not be put down to someone else.
    fn put_on_record(&self, paths: &[String]) -> Remedy {
        let (own, others): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| self.mutated.contains(path));
        let first = |paths: Vec<String>| paths.into_iter().take(MOST_PATHS).collect();
        if own.is_empty() {
            Remedy::Acknowledge { paths: first(others) }
        } else {
            Remedy::Expect { paths: first(own) }
        }
    }
}

fn criteria_blocker(run: &Run, review: &Review) -> Option<Blocker> {
    let (summary, remedy) = match run.remedy() {
        Some(wait) if run.is_under_way() => {
            ("The criteria's commands are still running.".to_owned(), wait)
        }
        Some(again) if run.is_stale() => (run.staleness(), again),
        Some(remedy) => (format!("Not met: {}.", run.verdict()), remedy),
        None if Some(&run.diff_hash) == review.diff_hash.as_ref() => return None,
        None => {
            ("Files have changed since the criteria's commands ran.".to_owned(), Remedy::Complete)
        }
    };
    Some(Blocker { guard: Guard::CriteriaFailed, summary, remedy })
}
