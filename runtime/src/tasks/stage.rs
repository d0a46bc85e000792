//! The result of one check in a validation, as it is stored and shown.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::wording;
use workgate_code::syntax::Problem;

use super::reports::TestCounts;

/// A stage lists at most this many problems, and as many old ones.
const MAX_PROBLEMS: usize = 50;
/// The text of a result shows this many of a stage's old failures.
const MAX_OLD_LINES: usize = 3;

/// A `Stage` is one check in a run, with its result: either a built-in check or a command.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stage {
    pub name: String,
    pub status: StageStatus,
    pub command: Option<String>,
    /// The id of the stage's command, once that has started.
    pub session_id: Option<String>,
    /// Why the stage has no verdict, or how much a pass covers.
    pub reason: Option<String>,
    pub tests: Option<TestCounts>,
    pub problems: Vec<Problem>,
    /// The failures that the start state has too. They do not fail the stage.
    #[serde(default)]
    pub preexisting: Vec<Problem>,
    /// The tests that failed, and then passed in a second run. They do not fail the stage.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<Problem>,
}

/// A `StageStatus` is the result of one stage, or `Pending` while it has none.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StageStatus {
    Pass,
    Fail,
    /// The stage applies, but could not run or finish.
    Inconclusive,
    /// The stage had nothing to check, or an earlier stage failed.
    Skipped,
    Pending,
}

impl Stage {
    pub(super) fn new(name: &str, status: StageStatus) -> Self {
        Self {
            name: name.to_owned(),
            status,
            command: None,
            session_id: None,
            reason: None,
            tests: None,
            problems: Vec::new(),
            preexisting: Vec::new(),
            flaky: Vec::new(),
        }
    }

    pub(super) fn with_problems(name: &str, problems: Vec<Problem>) -> Self {
        let status = if problems.is_empty() { StageStatus::Pass } else { StageStatus::Fail };
        Self { problems, ..Self::new(name, status) }
    }

    /// Returns the lines that follow the stage's own: its problems, and in short what was excused.
    pub fn details(&self) -> Vec<String> {
        let mut lines: Vec<_> =
            self.problems.iter().map(|problem| format!("  {problem}")).collect();
        let in_short = |problem: &Problem| {
            let message = wording::shorten(&problem.message, 80);
            Problem { message, ..problem.clone() }.to_string()
        };
        let old = &self.preexisting;
        lines.extend(
            old.iter()
                .take(MAX_OLD_LINES)
                .map(|problem| format!("  preexisting {}", in_short(problem))),
        );
        if old.len() > MAX_OLD_LINES {
            lines.push(format!("  and {} more preexisting", old.len() - MAX_OLD_LINES));
        }
        lines.extend(self.flaky.iter().map(|problem| format!("  flaky {}", in_short(problem))));
        lines
    }

    /// Cuts the lists of problems down to their limit, and says so.
    pub(super) fn shorten_lists(&mut self) {
        for (list, noun) in [(&mut self.problems, "problems"), (&mut self.preexisting, "old ones")]
        {
            if list.len() > MAX_PROBLEMS {
                let note = format!("{MAX_PROBLEMS} of {} {noun} are listed", list.len());
                self.reason = Some(wording::list(self.reason.take().into_iter().chain([note])));
                list.truncate(MAX_PROBLEMS);
            }
        }
    }

    /// Marks the stage as inconclusive, for this reason.
    pub(super) fn give_up(&mut self, reason: impl Into<String>) {
        self.status = StageStatus::Inconclusive;
        self.reason = Some(reason.into());
    }
}

/// Sums up a stage in one line. The id of its command is given only if that has failed, when its
/// output may be worth reading.
impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.name, wording::variant_name(self.status))?;
        if let Some(command) = &self.command {
            write!(out, " `{command}`")?;
        }
        let has_failures = self.status == StageStatus::Fail || !self.preexisting.is_empty();
        if let Some(id) = self.session_id.as_ref().filter(|_| has_failures) {
            write!(out, " (sessionId {id})")?;
        }
        let tests = self.tests.filter(|tests| tests.ran() > 0).map(|tests| tests.to_string());
        let remarks: Vec<_> = tests.into_iter().chain(self.reason.clone()).collect();
        if remarks.is_empty() { Ok(()) } else { write!(out, ": {}", remarks.join("; ")) }
    }
}
