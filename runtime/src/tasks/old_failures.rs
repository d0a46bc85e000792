//! Compares a stage's outcome with that of the start state, so that only what is new blocks.
//!
//! Where the two cannot be compared, or an old failure could hide a new one, a failure stays a
//! failure.

use std::collections::HashMap;

use workgate_base::wording;

use super::earlier_files::Version;
use super::failure::{Comparison, Failure, problems_of};
use super::outcome::{Ending, Outcome};
use super::stage_runner::{OverlaidRun, StageRunner};
use super::{Stage, StageStatus, Weakening};

/// More new failures than this at once are no accident, and are not worth another run.
const MAX_FLAKY_TESTS: usize = 5;

/// A stage's outcome on the start state, or the reason why there is none.
type OldOutcome = Result<Outcome, String>;

/// The start state is the files as they were before the changes. It is laid out when a stage first
/// needs it, and holds the reason if that has failed.
#[derive(Default)]
pub struct StartState(Option<Result<OverlaidRun, String>>);

/// This keeps what is known of one task's stages from one validation to the next.
#[derive(Default)]
pub struct KnownOutcomes {
    task: String,
    /// The outcome of each stage on the task's start state.
    at_start: HashMap<String, Outcome>,
    /// The failures of each stage's latest run that had any.
    latest: HashMap<String, Vec<Failure>>,
}

impl StageRunner<'_> {
    /// Takes the old and the flaky failures out of a stage's verdict. Returns a weakening if fewer
    /// tests have run than at the start.
    pub fn compare(
        &self,
        number: usize,
        now: &Outcome,
        stage: &mut Stage,
        start: &mut StartState,
    ) -> Option<Weakening> {
        let planned = &self.planned[number];
        let is_at_start = self.change_set.changed.is_empty();
        let is_worth_comparing = match now.ending {
            Ending::Inconclusive(_) | Ending::Stopped => false,
            // Without a task and without changes, the question is whether the project passes.
            _ if is_at_start => self.task.is_some(),
            Ending::Failed => true,
            _ => planned.is_test() && self.check_changes().may_drop_tests(),
        };
        if !is_worth_comparing {
            return None;
        }

        let old = self.outcome_at_start(number, now, start);
        if now.ending == Ending::Failed {
            self.excuse(number, now, &old, stage);
        }

        let tests_at_start = old.ok()?.tests_run();
        let has_dropped_tests = stage.status != StageStatus::Fail
            && now.tests_run() < tests_at_start
            && self.check_changes().may_drop_tests();
        let effect = || fewer_tests(now, tests_at_start);
        has_dropped_tests
            .then(|| Weakening::new(&planned.folder.to_string(), "fewer tests", effect()))
    }

    fn excuse(&self, number: usize, now: &Outcome, old: &OldOutcome, stage: &mut Stage) {
        let old_failures = old.as_ref().map_or(&[][..], |old| &old.failures);
        let Comparison { mut new, shared } = self.compare_with_start(&now.failures, old_failures);
        let flaky = self.take_flaky(number, now, &mut new);

        stage.preexisting = problems_of(&shared);
        stage.flaky = problems_of(&flaky);
        if !new.is_empty() {
            stage.problems = [problems_of(&new), now.other_problems.clone()].concat();
            if let (Err(cause), None) = (old, &stage.reason) {
                stage.reason = Some(format!("not compared with the start, as {cause}"));
            }
            return;
        }

        stage.problems.clear();
        let waiver = self.planned[number].waiver();
        let is_waived = self.task.is_some_and(|task| task.waived.contains(&waiver));
        let compared = old.as_ref().ok().filter(|_| !shared.is_empty());
        let hidden_fault = compared.and_then(|old| self.hidden_fault(now, old));
        match (hidden_fault, compared.and(now.blind_spot)) {
            (Some(fault), _) => stage.reason = Some(fault),
            (None, Some(blind_spot)) if !is_waived => {
                stage.problems = std::mem::take(&mut stage.preexisting);
                stage.reason = Some(format!(
                    "it failed at the start too, but {blind_spot}, so it could hide a new failure. \
                     Mend it; or, if the user accepts that, waive `{waiver}` with task_update"
                ));
            }
            (None, blind_spot) => {
                stage.status = StageStatus::Pass;
                stage.reason =
                    blind_spot.map(|blind_spot| format!("waived, although {blind_spot}"));
            }
        }
    }

    /// Says what is worse than at the start although no failure is new, if anything is.
    fn hidden_fault(&self, now: &Outcome, old: &Outcome) -> Option<String> {
        if now.tests_run() < old.tests_run() && !self.check_changes().has_touched_tests() {
            Some(fewer_tests(now, old.tests_run()))
        } else if now.error_count > old.error_count {
            Some("its output has more errors than at the start".to_owned())
        } else {
            now.blind_spot.filter(|_| old.blind_spot.is_none()).map(str::to_owned)
        }
    }

    /// Runs the stage again, and takes the tests that pass this time out of the `new` failures.
    /// Tests that have failed in the validation before are not tried a third time.
    fn take_flaky(&self, number: usize, now: &Outcome, new: &mut Vec<Failure>) -> Vec<Failure> {
        let is_among = |failure: &Failure, others: &[Failure]| {
            others.iter().any(|other| failure.is_of_same_test(other))
        };
        let key = self.planned[number].key();
        let latest = self.known(|known| known.latest.insert(key, now.failures.clone()));
        let latest = latest.flatten().unwrap_or_default();

        let could_be_flaky = (1..=MAX_FLAKY_TESTS).contains(&problems_of(new).len())
            && new.iter().all(|failure| failure.is_of_a_test() && !is_among(failure, &latest));
        let Some(Ok(again)) = could_be_flaky.then(|| self.run_again(number)) else {
            return Vec::new();
        };
        let has_run_all = again.is_complete()
            && (now.is_complete() || again.ending == Ending::Passed)
            && again.tests_run() >= now.tests_run();
        new.extract_if(.., |failure| has_run_all && !is_among(failure, &again.failures)).collect()
    }

    fn outcome_at_start(&self, number: usize, now: &Outcome, start: &mut StartState) -> OldOutcome {
        let key = self.planned[number].key();
        let kept = self.known(|known| known.at_start.get(&key).cloned()).flatten();

        // If an old failure is gone, its cause may have lain outside the files, as in a dependency
        // that was missing. The other old failures then have to be confirmed.
        let is_current = |kept: &Outcome| {
            let shared = self.compare_with_start(&now.failures, &kept.failures).shared;
            shared.len() == kept.failures.len()
        };
        let outcome = if self.change_set.changed.is_empty() {
            now.clone()
        } else if let Some(kept) = kept.clone().filter(is_current) {
            kept
        } else {
            self.run_at_start(number, start).or_else(|cause| kept.ok_or(cause))?
        };
        self.known(|known| known.at_start.insert(key, outcome.clone()));
        Ok(outcome)
    }

    fn run_at_start(&self, number: usize, start: &mut StartState) -> OldOutcome {
        let lay_out = || {
            let overlay =
                self.tasks.earlier_files(self.change_set, self.task, |_| Version::Earlier);
            overlay.map(OverlaidRun::new).map_err(|error| error.message)
        };
        let run = start.0.get_or_insert_with(lay_out).as_mut().map_err(|cause| cause.clone())?;
        let outcome = self.run_overlaid(number, run).map_err(|error| error.message)?;

        for step in run.builds.iter().chain([&outcome]) {
            if matches!(step.ending, Ending::Inconclusive(_) | Ending::Stopped) {
                return Err(format!("that run came to no verdict (sessionId {})", step.session_id));
            }
        }
        Ok(outcome)
    }

    /// Calls `work` on what is known of the task's stages. Without a task, nothing is kept.
    fn known<T>(&self, work: impl FnOnce(&mut KnownOutcomes) -> T) -> Option<T> {
        let task = self.task?;
        let mut known = self.tasks.known_outcomes.lock();
        if known.task != task.id {
            *known = KnownOutcomes { task: task.id.clone(), ..KnownOutcomes::default() };
        }
        Some(work(&mut known))
    }
}

fn fewer_tests(now: &Outcome, at_start: usize) -> String {
    format!("{} ran, and {at_start} at the start", wording::count(now.tests_run(), "test"))
}
