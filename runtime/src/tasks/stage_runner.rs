//! Runs a validation's commands one after the other, on the present files and on earlier ones.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_sandbox::Overlay;

use super::change_set::ChangeSet;
use super::failure::problems_of;
use super::old_failures::StartState;
use super::outcome::{Ending, Outcome, StageRun};
use super::stages::{PlannedStage, stage_request};
use super::weakening::CheckChanges;
use super::{Stage, StageStatus, Task, Tasks, ValidationRun};
use crate::approval::Caller;
use crate::exec::{CommandRequest, PermittedCommand};

/// File times come from a coarse kernel clock, which can lag the system's by one tick.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// A stage runner carries out the commands of one run.
pub struct StageRunner<'a> {
    pub tasks: &'a Arc<Tasks>,
    pub caller: &'a Caller,
    pub task: Option<&'a Task>,
    pub change_set: &'a ChangeSet,
    pub planned: &'a [PlannedStage],
    /// What the changes have done to the tests. It is worked out when it is first needed.
    pub check_changes: OnceCell<CheckChanges>,
}

/// An overlaid run is a series of stages that run in one overlay.
pub struct OverlaidRun {
    overlay: Arc<Overlay>,
    /// The outcome of each build that has run, in the order of the stages.
    pub builds: Vec<Outcome>,
}

impl StageRunner<'_> {
    /// Runs the commands of the run's last stages, and stores its progress as it goes. A stage that
    /// has no permit is left as it is. Returns whether the run has come to its end.
    pub fn run_all(
        &self,
        run: &mut ValidationRun,
        permits: Vec<Option<PermittedCommand>>,
    ) -> Result<bool> {
        let save =
            |run: &ValidationRun| self.tasks.store.write(Durability::Deferred, |db| run.save(db));
        let first = run.stages.len() - self.planned.len();
        // A criterion is never excused.
        let is_validation = run.level().is_some();
        let mut start_state = StartState::default();
        let mut broken_folders = BTreeSet::new();
        let mut tested_folders = BTreeSet::new();

        for (number, permitted) in permits.into_iter().enumerate() {
            let Some(permitted) = permitted else { continue };
            let (planned, index) = (&self.planned[number], first + number);
            let is_needless = planned.is_in_reserve && tested_folders.contains(&planned.folder);
            if is_needless || broken_folders.contains(&planned.folder) {
                run.stages[index].status = StageStatus::Skipped;
                continue;
            }

            let outcome = self.run_once(planned, permitted, None, |session| {
                run.stages[index].session_id = Some(session.to_owned());
                save(run)
            });
            let outcome = match outcome {
                Ok(outcome) => outcome,
                Err(error) => {
                    run.stages[index].give_up(error.message);
                    continue;
                }
            };

            // The stored stage stays pending during the comparison, which may change its verdict.
            let mut stage = run.stages[index].clone();
            stage.take_over(planned, &outcome);
            if is_validation {
                run.weakenings.extend(self.compare(number, &outcome, &mut stage, &mut start_state));
            }
            if stage.status == StageStatus::Fail && planned.is_a_precondition() {
                broken_folders.insert(&planned.folder);
            }
            if !planned.is_usual && outcome.tests_run() > 0 {
                tested_folders.insert(&planned.folder);
            }
            stage.shorten_lists();
            run.stages[index] = stage;
            if outcome.ending == Ending::Stopped {
                return Ok(false);
            }
        }

        if is_validation && run.has_only_passes() && !self.planned.is_empty() {
            save(run)?;
            run.new_tests = self.prove_tests(&run.stages[first..]);
        }
        Ok(true)
    }

    /// Runs a stage once more on the present files.
    pub fn run_again(&self, number: usize) -> Result<Outcome> {
        self.run_unasked(&self.planned[number], None)
    }

    /// Runs a stage in an overlay, after the builds that come before it. Without those, it would
    /// find what was built from the present files.
    pub fn run_overlaid(&self, number: usize, run: &mut OverlaidRun) -> Result<Outcome> {
        let builds = self.planned[..=number].iter().filter(|stage| stage.is_build());
        for build in builds.skip(run.builds.len()) {
            run.builds.push(self.run_unasked(build, Some(&run.overlay))?);
        }
        match run.builds.last().filter(|_| self.planned[number].is_build()) {
            Some(own) => Ok(own.clone()),
            None => self.run_unasked(&self.planned[number], Some(&run.overlay)),
        }
    }

    pub fn check_changes(&self) -> &CheckChanges {
        let context = &self.caller.context;
        self.check_changes
            .get_or_init(|| self.tasks.check_changes(self.change_set, |_| true, context))
    }

    fn run_unasked(
        &self,
        planned: &PlannedStage,
        overlay: Option<&Arc<Overlay>>,
    ) -> Result<Outcome> {
        let request =
            stage_request(&self.tasks.workspace, planned.words.clone(), planned.folder.clone());
        let request = CommandRequest { overlay: overlay.cloned(), ..request };
        let permitted = self.tasks.commands.permit_unasked(self.caller, request)?;
        self.run_once(planned, permitted, overlay.map(Arc::as_ref), |_| Ok(()))
    }

    fn run_once(
        &self,
        planned: &PlannedStage,
        permitted: PermittedCommand,
        overlay: Option<&Overlay>,
        on_start: impl FnOnce(&str) -> Result<()>,
    ) -> Result<Outcome> {
        let started = SystemTime::now() - CLOCK_TICK;
        let command = self.tasks.commands.run_to_end(permitted, on_start)?;
        Ok(self.tasks.outcome_of(StageRun { planned, command, started, overlay }, self.change_set))
    }
}

impl OverlaidRun {
    pub fn new(overlay: Overlay) -> Self {
        Self { overlay: Arc::new(overlay), builds: Vec::new() }
    }
}

impl Stage {
    /// Sets the stage's verdict from its command's outcome alone.
    fn take_over(&mut self, planned: &PlannedStage, outcome: &Outcome) {
        self.session_id = Some(outcome.session_id.clone());
        self.tests = outcome.tests;
        match &outcome.ending {
            Ending::Passed => {
                self.status = StageStatus::Pass;
                if planned.is_test() && outcome.tests.is_none() {
                    self.reason = Some("its output has no known report of tests".to_owned());
                }
            }
            Ending::FoundNoTest => {
                self.status = StageStatus::Skipped;
                self.reason = Some("the runner found no test".to_owned());
            }
            Ending::Failed => {
                self.status = StageStatus::Fail;
                self.problems = problems_of(&outcome.failures);
                self.problems.extend_from_slice(&outcome.other_problems);
                self.reason = outcome.note.clone().filter(|_| self.problems[0].path.is_none());
            }
            Ending::Inconclusive(reason) => self.give_up(reason),
            Ending::Stopped => self.give_up("it was stopped"),
        }
    }
}
