//! Proves new tests, by running them on the earlier code. One that fails there and passes now has
//! shown that it tests the change.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use workgate_base::wording;
use workgate_code::syntax::Problem;

use super::outcome::Outcome;
use super::stage_runner::{OverlaidRun, StageRunner};
use super::weakening::ChangedTest;
use super::{Stage, StageStatus};

/// These are the new or changed tests that have been tried on the earlier code, as `PATH::NAME`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NewTests {
    /// The tests that fail on the earlier code, or do not even load with it.
    pub proven: Vec<String>,
    /// Those of the proven tests that never ran there, since their file does not load.
    pub unloadable: Vec<String>,
    pub unproven: BTreeSet<String>,
}

impl StageRunner<'_> {
    /// Tries the new and changed tests on the earlier code. `stages` are the results on the present
    /// one.
    pub fn prove_tests(&self, stages: &[Stage]) -> NewTests {
        let changes = self.check_changes();
        let failing_now = stages.iter().flat_map(|stage| &stage.preexisting);
        let failing_now: Vec<_> = failing_now.filter(|problem| problem.test.is_some()).collect();
        let passes_now =
            |test: &&ChangedTest| !failing_now.iter().any(|problem| test.has_failed_in(problem));
        let mut unproven: Vec<_> = changes.changed_tests.iter().filter(passes_now).collect();

        let mut found = NewTests::default();
        let mut run = None;
        for (number, (planned, stage)) in self.planned.iter().zip(stages).enumerate() {
            let has_passed_tests = stage.status == StageStatus::Pass
                && stage.tests.is_some_and(|tests| tests.passed > 0);
            let is_run_here = |test: &&ChangedTest| planned.checks(&test.path);
            if !has_passed_tests || !changes.has_changed_code || !unproven.iter().any(is_run_here) {
                continue;
            }

            let lay_out = || {
                let version_of = |path: &_| changes.version_for_proof(path);
                self.tasks
                    .earlier_files(self.change_set, self.task, version_of)
                    .map(OverlaidRun::new)
            };
            let Ok(run) = run.get_or_insert_with(lay_out) else { break };
            let Ok(outcome) = self.run_overlaid(number, run) else { continue };

            let outcomes = run.builds.iter().chain([&outcome]);
            let problems: Vec<_> = outcomes.flat_map(all_problems).collect();
            let is_proven = |test: &mut &ChangedTest| {
                problems.iter().any(|problem| test.has_failed_in(problem))
            };
            for test in unproven.extract_if(.., is_proven) {
                found.proven.push(test.to_string());
                if !problems.iter().any(|problem| test.is_named_in(problem)) {
                    found.unloadable.push(test.to_string());
                }
            }
            if outcome.tests_run() > 0
                && outcome.is_complete()
                && run.builds.iter().all(|build| build.failures.is_empty())
            {
                let tried = unproven.iter().copied().filter(is_run_here);
                found.unproven.extend(tried.map(ToString::to_string));
            }
        }
        found.unproven.retain(|test| !found.proven.contains(test));
        found
    }
}

impl NewTests {
    /// Tells the agent of the tests that show less of its change.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let lists = [
            (
                "Proven only in that they do not load without the change",
                wording::list_at_most(&self.unloadable, 5),
            ),
            ("Not seen to fail without the change", wording::list_at_most(&self.unproven, 5)),
        ];
        lists
            .into_iter()
            .filter(|(_, tests)| !tests.is_empty())
            .map(|(label, tests)| format!("{label}: {tests}."))
    }
}

fn all_problems(outcome: &Outcome) -> impl Iterator<Item = &Problem> {
    outcome.failures.iter().map(|failure| &failure.problem).chain(&outcome.other_problems)
}
