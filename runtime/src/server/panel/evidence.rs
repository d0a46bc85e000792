//! Says in a person's words how a piece of work was checked.

use workgate_base::config::Evidence;
use workgate_base::error::Result;
use workgate_base::wording::count;
use workgate_history::range::Range;
use workgate_history::store::operations::{Operation, OperationStatus};
use workgate_ipc_proto::EvidenceItem;
use workgate_ipc_proto::EvidenceTone::{self, Bad, Caution, Good, Neutral};

use crate::call::Project;
use crate::tasks::{Stage, StageStatus, Task, ValidationRun};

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
/// agent changes something else.
fn find_check(project: &Project, range: &Range, task: Option<&Task>) -> Result<Option<Check>> {
    let mut mutations = project.store.read(|db| range.mutations(db))?;
    mutations.retain(Operation::is_by_an_agent);
    let Some((first, last)) = mutations.first().zip(mutations.last()) else { return Ok(None) };

    let later = project.store.read(|db| Operation::mutations_after(db, last.number))?;
    let other_work = later.iter().find(|mutation| mutation.is_by_an_agent() && task.is_none());
    let numbers = first.number..other_work.map_or(i64::MAX, |mutation| mutation.number);
    let Some(run) = project.tasks.best_validation(numbers, task.map(|task| &*task.id))? else {
        return Ok(None);
    };

    let run_number = project.store.read(|db| Operation::get(db, &run.id))?.number;
    let is_outdated = mutations.iter().any(|each| each.is_listed && each.number > run_number);
    Ok(Some(Check { run, is_outdated }))
}

impl Check {
    fn items(&self) -> Vec<EvidenceItem> {
        let run = &self.run;
        let mut items = Vec::from_iter(self.caveat().map(|text| item(Caution, text, [""; 0])));
        items.extend(run.stages.iter().filter_map(describe_stage));
        if run.is_under_way() {
            return items;
        }
        if run.stages.iter().all(|stage| stage.tests.is_none_or(|tests| tests.ran() == 0)) {
            items.push(item(Caution, "No test was seen to run.", [""; 0]));
        }

        let lists = self.lists().into_iter().filter(|(.., details)| !details.is_empty());
        items.extend(lists.map(|(tone, noun, words, details)| {
            item(tone, format!("{} {words}.", count(details.len(), noun)), details)
        }));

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

    /// Returns each kind of test or file that is worth a line: its tone, its noun, the words after
    /// that, and those of the kind.
    fn lists(&self) -> [(EvidenceTone, &'static str, &'static str, Vec<String>); 7] {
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

        [
            (Good, "new test", "failed without the change, and passed with it", proven),
            (Neutral, "new test", "did not load without the change", new_tests.unloadable.clone()),
            (
                Caution,
                "new test",
                "passed without the change too",
                Vec::from_iter(new_tests.unproven.clone()),
            ),
            (Caution, "failure", "from before this work still occurred", old.collect()),
            (Caution, "test", "failed once, and then passed", flaky.collect()),
            (Caution, "changed file", "had no tests run", untested.collect()),
            (Caution, "changed file", "could not be fully checked", unchecked.collect()),
        ]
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

fn item(
    tone: EvidenceTone,
    text: impl Into<String>,
    details: impl IntoIterator<Item: Into<String>>,
) -> EvidenceItem {
    EvidenceItem { tone, text: text.into(), details: details.into_iter().map(Into::into).collect() }
}
