//! Reads what one run of a stage's command has found.

use std::sync::LazyLock;
use std::time::SystemTime;

use regex::Regex;
use workgate_code::syntax::Problem;
use workgate_history::store::operations::OperationStatus;
use workgate_sandbox::Overlay;

use super::change_set::ChangeSet;
use super::failure::Failure;
use super::places::PathResolver;
use super::reports::{self, TestCounts, TestReport};
use super::stages::PlannedStage;
use super::{Tasks, problems};
use crate::exec::EndedCommand;

/// Matches a checker's word of an error, whether or not that has a place.
static ERROR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\berror(\[\w+\]| \w+)?:").expect("the pattern is valid"));

/// An outcome is what a command has found, test by test or diagnostic by diagnostic.
#[derive(Clone)]
pub struct Outcome {
    pub session_id: String,
    pub ending: Ending,
    /// The counts of the runner's report, if the command has given one.
    pub tests: Option<TestCounts>,
    /// The tests that failed, or else the diagnostics, or else one failure for the whole output.
    pub failures: Vec<Failure>,
    /// Why the failures may not be all that is wrong, if there is a reason.
    pub blind_spot: Option<&'static str>,
    /// How often a checker has spoken of an error.
    pub error_count: usize,
    /// The diagnostics beside failed tests that have no place, as when they do not compile.
    pub other_problems: Vec<Problem>,
    /// What the runtime has to say of a failure, such as that the sandbox refused a write.
    pub note: Option<String>,
}

/// An ending says whether a command has come to a verdict.
#[derive(Clone, PartialEq)]
pub enum Ending {
    Passed,
    Failed,
    FoundNoTest,
    /// The command could not do its work, for this reason.
    Inconclusive(String),
    Stopped,
}

/// A stage's run is one of its commands that has ended, with where and when it ran.
pub struct StageRun<'a> {
    pub planned: &'a PlannedStage,
    pub command: EndedCommand,
    pub started: SystemTime,
    pub overlay: Option<&'a Overlay>,
}

impl Tasks {
    pub(super) fn outcome_of(&self, run: StageRun<'_>, change_set: &ChangeSet) -> Outcome {
        let planned = run.planned;
        let (root, files) = (self.workspace.root(), &change_set.files);
        let resolver = PathResolver { root, cwd: &planned.folder, files };
        let report = self.report_of(&run, &resolver);
        let ending = self.ending_of(&run, report.as_ref());

        let EndedCommand { record, output, has_gap } = run.command;
        let mut outcome = Outcome {
            session_id: record.operation.id,
            tests: report.as_ref().map(|report| report.counts),
            failures: Vec::new(),
            blind_spot: None,
            error_count: 0,
            other_problems: Vec::new(),
            note: record.details.notes.into_iter().next(),
            ending,
        };
        if outcome.ending != Ending::Failed {
            return outcome;
        }

        let report = report.unwrap_or_default();
        let diagnostics = || problems::in_output(&output, &resolver);
        if report.failures.is_empty() {
            outcome.failures = diagnostics().into_iter().map(Failure::of_diagnostic).collect();
            outcome.error_count = ERROR.find_iter(&output).count();
            outcome.blind_spot = planned.is_test().then_some("it names no failed test");
        } else {
            if report.failures.iter().all(|failure| failure.problem.path.is_none()) {
                outcome.other_problems = diagnostics();
            }
            outcome.failures = report.failures;
            if report.has_unnamed_failures {
                outcome.blind_spot = Some("it does not name every failed test");
            } else if self.fails_fast(planned, &output, change_set) {
                outcome.blind_spot = Some("its runner is set to stop at the first failure");
            }
        }

        if outcome.failures.is_empty() {
            let message = problems::first_and_last_lines(&output);
            let whole = Failure::of_diagnostic(Problem { message, ..Problem::default() });
            outcome.failures.push(whole.with_signs_in(&output));
            outcome.blind_spot = Some("its output names no test and no place");
        } else if has_gap {
            outcome.blind_spot = Some("its output is too long to read");
        } else if reports::is_cut_short(&output)
            || self.has_steps_left(&output, outcome.failures[0].is_of_a_test(), &resolver)
        {
            outcome.blind_spot = Some("it ends before it has checked everything");
        }
        outcome
    }

    fn report_of(&self, run: &StageRun<'_>, resolver: &PathResolver<'_>) -> Option<TestReport> {
        let root = self.workspace.root();
        let written_to = run.overlay.map_or(root.to_owned(), |overlay| overlay.layer_over(root));
        let folders = run.planned.report_folders(resolver.files.keys());
        let documents = folders
            .iter()
            .flat_map(|folder| reports::recent_files(&written_to, folder.as_ref(), run.started));

        TestReport::in_junit_xml(&documents.collect::<Vec<_>>(), resolver)
            .or_else(|| TestReport::in_output(&run.command.output, resolver))
    }

    fn ending_of(&self, run: &StageRun<'_>, report: Option<&TestReport>) -> Ending {
        let (planned, EndedCommand { record, output, .. }) = (run.planned, &run.command);
        let exit_code = record.details.exit.and_then(|exit| exit.code());
        let counts = report.map(|report| report.counts);

        match record.operation.status {
            OperationStatus::Succeeded if !planned.is_test() => Ending::Passed,
            OperationStatus::Succeeded => match counts {
                // Maven is told to go on after a failed test, and then exits with 0.
                Some(counts) if planned.is_usual && counts.failed > 0 => Ending::Failed,
                _ if planned.hides_a_failure(output) => Ending::Failed,
                Some(counts) if counts.ran() == 0 => Ending::FoundNoTest,
                None if planned.found_no_test(output) => Ending::FoundNoTest,
                None if planned.is_usual => Ending::Inconclusive(
                    "it ended without a report of its tests; see whether the code exits early"
                        .to_owned(),
                ),
                _ => Ending::Passed,
            },
            OperationStatus::Failed
                if report.is_none() && planned.could_not_run(exit_code, output) =>
            {
                Ending::Inconclusive(problems::first_and_last_lines(output))
            }
            OperationStatus::Failed => Ending::Failed,
            OperationStatus::Timeout => Ending::Inconclusive(format!(
                "it did not end within {} s; the user can raise --stage-timeout",
                self.workspace.settings.stage_timeout.0
            )),
            _ => Ending::Stopped,
        }
    }

    /// Whether the stage's runner is told to stop at the first failure. Package managers print the
    /// script that they run, so the start of the output counts too.
    fn fails_fast(&self, planned: &PlannedStage, output: &str, change_set: &ChangeSet) -> bool {
        let settings_files = change_set.files.keys().filter(|path| {
            path.parent().as_ref() == Some(&planned.folder)
                && reports::is_runner_settings_file(&String::from_utf8_lossy(path.name()))
        });
        let mut settings = settings_files.filter_map(|path| self.workspace.read_text(path));
        reports::sets_fail_fast(&planned.words.join(" "))
            || output.lines().take(5).any(reports::sets_fail_fast)
            || settings.any(|text| reports::sets_fail_fast(&text))
    }
}

impl Outcome {
    /// Returns how many tests have run, as far as that is known.
    pub fn tests_run(&self) -> usize {
        self.tests.map_or(0, TestCounts::ran)
    }

    /// Whether the command has come to its end, and has named all that failed.
    pub fn is_complete(&self) -> bool {
        match self.ending {
            Ending::Passed | Ending::FoundNoTest => true,
            Ending::Failed => self.blind_spot.is_none(),
            Ending::Inconclusive(_) | Ending::Stopped => false,
        }
    }
}
