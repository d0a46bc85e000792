//! Says in a person's words how a piece of work was checked.

use std::collections::HashSet;

use rusqlite::Connection;
use workgate_base::config::Evidence;
use workgate_base::error::Result;
use workgate_base::wording::count;
use workgate_history::range::{self, Range};
use workgate_history::store::operations::{Operation, OperationStatus};
use workgate_ipc_proto::EvidenceItem;
use workgate_ipc_proto::EvidenceTone::{self, Bad, Caution, Good, Neutral};

use super::undo::PERSONS_CLIENT;
use crate::call::Project;
use crate::tasks::{Stage, StageStatus, Task, ValidationRun};

/// A change to more files than this is taken to touch those of any work.
const MAX_COMPARED_FILES: usize = 10_000;

/// A span places a piece of work in the history, by the numbers of operations.
struct OperationSpan {
    first: i64,
    /// The last change to the work, which may be a revert.
    latest_change: i64,
    /// The first later change after which a check says nothing of the work.
    superseded_at: i64,
}

/// The validation that counts for a piece of work.
struct Check {
    run: ValidationRun,
    /// Whether the work has changed files since the run began.
    is_outdated: bool,
}

pub fn of_work(project: &Project, range: &Range, task: Option<&Task>) -> Result<Vec<EvidenceItem>> {
    let mut items = match find_check(project, range, task)? {
        Some(check) => check.items(),
        None => {
            let detail = "Tests that the agent ran as plain commands are listed under Activity.";
            vec![item(Caution, "Workgate has not checked these changes.", [detail])]
        }
    };

    for amendment in task.iter().flat_map(|task| &task.amendments) {
        if let Some(waived) = amendment.waived() {
            let reason = amendment.reason.as_deref().unwrap_or_default();
            items.push(item(Caution, format!("The agent waived a check: “{reason}”"), [waived]));
        }
    }
    Ok(items)
}

/// A task has its own validations. For other work they are those from its first change on, until an
/// agent changes something else or anyone changes its files.
fn find_check(project: &Project, range: &Range, task: Option<&Task>) -> Result<Option<Check>> {
    let Some(span) = project.store.read(|db| OperationSpan::of(db, range))? else {
        return Ok(None);
    };
    let end = if task.is_some() { i64::MAX } else { span.superseded_at };
    let run = project.tasks.best_validation(span.first..end, task.map(|task| &*task.id))?;
    let Some(run) = run else { return Ok(None) };

    let run_number = project.store.read(|db| Operation::get(db, &run.id))?.number;
    Ok(Some(Check { run, is_outdated: span.latest_change > run_number }))
}

impl OperationSpan {
    fn of(db: &Connection, range: &Range) -> Result<Option<Self>> {
        let mut own = range.mutations(db)?;
        own.retain(|mutation| mutation.is_listed && mutation.is_by_an_agent());
        let Some((first, last)) = own.first().zip(own.last()) else { return Ok(None) };
        let mut span =
            Self { first: first.number, latest_change: last.number, superseded_at: i64::MAX };

        let later = Operation::mutations_after(db, last.number)?;
        let mut files = HashSet::new();
        for mutation in own.iter().filter(|_| !later.is_empty()) {
            files.extend(range::first_files(db, mutation, "", MAX_COMPARED_FILES)?);
        }
        let changes_the_files = |mutation: &Operation| -> Result<bool> {
            let changed = range::first_files(db, mutation, "", MAX_COMPARED_FILES)?;
            Ok(changed.len() == MAX_COMPARED_FILES
                || changed.iter().any(|path| files.contains(path)))
        };

        for mutation in &later {
            let is_first = span.superseded_at == i64::MAX;
            if is_first && (mutation.is_by_an_agent() || changes_the_files(mutation)?) {
                span.superseded_at = mutation.number;
            }
            // A revert that took back parts of several pieces of work belongs to none of them.
            let is_the_persons = mutation.attribution.client.as_deref() == Some(PERSONS_CLIENT);
            if is_the_persons && changes_the_files(mutation)? {
                span.latest_change = mutation.number;
            }
        }
        Ok(Some(span))
    }
}

impl Check {
    fn items(&self) -> Vec<EvidenceItem> {
        let run = &self.run;
        let mut items = Vec::from_iter(self.caveat().map(caution));
        items.extend(run.stages.iter().filter_map(describe_stage));
        if run.is_under_way() {
            return items;
        }
        if run.stages.iter().all(|stage| stage.tests.is_none_or(|tests| tests.ran() == 0)) {
            items.push(caution("No test was seen to run."));
        }

        items.extend(self.lists());

        // What has passed on other files is no longer good news.
        for good in items.iter_mut().filter(|each| matches!(each.tone, Good) && self.is_outdated) {
            good.tone = Neutral;
        }
        items
    }

    fn caveat(&self) -> Option<&'static str> {
        let run = &self.run;
        if run.is_under_way() {
            Some("The checks are still running.")
        } else if self.is_outdated || run.is_stale() {
            Some("Files have changed since these checks began.")
        } else if run.status == OperationStatus::Cancelled {
            Some("The checks were stopped before their end.")
        } else {
            (!run.covers_all).then_some("These checks covered only some of the changes.")
        }
    }

    /// Returns an item for each kind of test or file that is worth a line, if there is any.
    fn lists(&self) -> Vec<EvidenceItem> {
        let ValidationRun { stages, new_tests, unchecked, .. } = &self.run;
        let old = stages.iter().flat_map(|stage| &stage.preexisting).map(ToString::to_string);
        let flaky = stages.iter().flat_map(|stage| &stage.flaky).map(ToString::to_string);
        let mut proven = new_tests.proven.clone();
        proven.retain(|test| !new_tests.unloadable.contains(test));

        let mut untested = self.run.files_below(Evidence::Tested);
        untested.retain(|file| unchecked.iter().all(|other| other.path != file.path));
        let untested = untested.iter().map(|file| match file.evidence {
            Evidence::None => format!("{}: not checked", file.path),
            evidence => format!("{}: only {evidence}", file.path),
        });
        let unchecked = unchecked.iter().map(|file| format!("{}: {}", file.path, file.reason));

        let mut items = Vec::new();
        let mut list = |tone, noun, words, details: Vec<String>| {
            if !details.is_empty() {
                items.push(item(tone, format!("{} {words}.", count(details.len(), noun)), details));
            }
        };
        let unloadable = new_tests.unloadable.clone();
        let unproven = new_tests.unproven.iter().cloned().collect();
        list(Good, "new test", "failed without the change, and passed with it", proven);
        list(Neutral, "new test", "did not load without the change", unloadable);
        list(Caution, "new test", "passed without the change too", unproven);
        list(Caution, "failure", "from before this work still occurred", old.collect());
        list(Caution, "test", "failed once, and then passed", flaky.collect());
        list(Caution, "changed file", "had no tests run", untested.collect());
        list(Caution, "changed file", "could not be fully checked", unchecked.collect());
        items
    }
}

fn describe_stage(stage: &Stage) -> Option<EvidenceItem> {
    let name = &stage.name;
    let tests = stage.tests.filter(|tests| tests.ran() > 0);
    let (tone, text) = match (stage.status, tests) {
        (StageStatus::Skipped | StageStatus::Pending, _) => return None,
        (StageStatus::Inconclusive, _) => (Caution, format!("The {name} check gave no verdict.")),
        (StageStatus::Pass, None) => (Good, format!("The {name} check found nothing new.")),
        (StageStatus::Pass, Some(tests)) => {
            let skipped = (tests.skipped > 0).then(|| format!("; {} skipped", tests.skipped));
            (
                Good,
                format!("{} passed{}.", count(tests.passed, "test"), skipped.unwrap_or_default()),
            )
        }
        (StageStatus::Fail, Some(tests)) if tests.failed > 0 => {
            (Bad, format!("{} of {} failed.", tests.failed, count(tests.ran(), "test")))
        }
        (StageStatus::Fail, _) => (Bad, format!("The {name} check failed.")),
    };

    let problems = stage.problems.iter().map(ToString::to_string);
    Some(item(
        tone,
        text,
        stage.command.clone().into_iter().chain(problems).chain(stage.reason.clone()),
    ))
}

fn caution(text: &str) -> EvidenceItem {
    EvidenceItem { tone: Caution, text: text.to_owned(), details: Vec::new() }
}

fn item(
    tone: EvidenceTone,
    text: impl Into<String>,
    details: impl IntoIterator<Item: Into<String>>,
) -> EvidenceItem {
    EvidenceItem { tone, text: text.into(), details: details.into_iter().map(Into::into).collect() }
}
