//! Finds the checks that a change has weakened, by comparing the texts of the changed files: tests
//! that are gone, are skipped or assert less, and settings that let more pass.

mod changes;
mod lines;
mod rules;
mod test_file;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_base::error::Result;

use self::changes::is_test_file;
pub use self::changes::{ChangedTest, CheckChanges};
use self::rules::RULES;
use self::test_file::{Test, TestFile};
use super::change_set::ChangeSet;
use super::gate_evidence::PathSelector;
use super::{Task, Tasks, ValidationRun};

/// A new test with at least this share of an old one's words is that test under another name.
const MIN_LIKENESS: f64 = 0.75;

/// A weakening is one way in which the project's checks now let more pass.
#[derive(Clone, Serialize, Deserialize)]
pub struct Weakening {
    pub path: String,
    /// The name of the test or of the setting.
    subject: String,
    effect: String,
}

/// An edit is a file's text before and after. That of a missing file is empty.
struct Edit {
    path: String,
    before: String,
    after: String,
}

/// The tests of one file before and after.
struct TestEdit<'a> {
    path: &'a str,
    before: TestFile,
    after: TestFile,
}

impl Tasks {
    /// Returns the weakenings, apart from those that the task has waived or put down to others.
    /// Those that a `run` on the same files has found are among them.
    pub(super) fn weakenings(
        &self,
        task: Option<&Task>,
        change_set: &ChangeSet,
        run: Option<&ValidationRun>,
        context: &CallContext,
    ) -> Result<Vec<Weakening>> {
        let acknowledged = task.map_or(&[][..], |task| &task.acknowledged_paths);
        let acknowledged = PathSelector::new(&self.workspace, acknowledged)?;
        let is_own = |path: &_| !acknowledged.selects(path);
        let mut found = self.check_changes(change_set, is_own, context).weakenings;

        found.extend(run.into_iter().flat_map(|run| run.weakenings.clone()));
        found.retain(|weakening| task.is_none_or(|task| !task.waived.contains(&weakening.id())));
        Ok(found)
    }
}

impl Weakening {
    pub(super) fn new(path: &str, subject: &str, effect: impl Into<String>) -> Self {
        Self { path: path.to_owned(), subject: subject.to_owned(), effect: effect.into() }
    }

    /// Returns the id by which it is waived. That stands among paths, so it must not read as a
    /// glob.
    fn id(&self) -> String {
        let words = self.subject.split(|c: char| !c.is_alphanumeric() && c != '_');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        format!("check:{}:{}", self.path.replace(['*', '?', '[', '{'], "_"), words.join("-"))
    }
}

impl fmt::Display for Weakening {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "`{}` ({})", self.id(), self.effect)
    }
}

fn find(edits: &[Edit]) -> Vec<Weakening> {
    let mut found = Vec::new();
    for Edit { path, before, after } in edits {
        // The settings of a package that is new, or is gone, have not been changed.
        let setting = RULES.setting_of(path).filter(|_| !before.is_empty() && !after.is_empty());
        if let Some(setting) = setting.filter(|setting| setting.is_loosened(before, after)) {
            found.push(Weakening::new(path, &setting.name, &setting.effect));
        }
    }
    found.extend(among_tests(&test_edits(edits)));
    found
}

fn test_edits(edits: &[Edit]) -> Vec<TestEdit<'_>> {
    let test_edits = edits.iter().filter_map(|Edit { path, before, after }| {
        let language = RULES.language_of(path)?;
        let [before, after] = [before, after].map(|text| TestFile::read(language, text));
        Some(TestEdit { path, before, after })
    });
    test_edits.collect()
}

fn among_tests<'a>(edits: &'a [TestEdit<'a>]) -> Vec<Weakening> {
    // An assertion that has only moved to another test is still made.
    let is_still_made = |line: &String| {
        let count = |file: &TestFile| file.assertions.iter().filter(|own| *own == line).count();
        let before: usize = edits.iter().map(|edit| count(&edit.before)).sum();
        edits.iter().map(|edit| count(&edit.after)).sum::<usize>() >= before
    };

    let mut found = Vec::new();
    for (edit, successors) in edits.iter().zip(successors(edits)) {
        let TestEdit { path, before, after } = edit;
        if after.focuses > before.focuses {
            found.push(Weakening::new(path, "only", "a test is singled out, so others do not run"));
        }

        let has_new_helper = after.assertions_in_helpers() > before.assertions_in_helpers();
        let asserts_less = |old: &Test, new: &Test| {
            let is_restructured = has_new_helper || (new.has_cases && !old.has_cases);
            new.assertions.len() < old.assertions.len()
                && !is_restructured
                && !old.assertions.iter().all(is_still_made)
        };
        let mut own = Vec::new();
        for (old, new) in before.tests.iter().zip(successors) {
            let effect = match new {
                None => "the test is gone, or no longer runs",
                Some(new) if new.skips > old.skips => "the test is skipped",
                Some(new) if asserts_less(old, new) => "the test has fewer assertions",
                Some(_) => continue,
            };
            own.push(Weakening::new(path, &old.name, effect));
        }

        if own.len() > 1 && own.len() == before.tests.len() {
            let effect =
                format!("for all {}, such as `{}`: {}", own.len(), own[0].subject, own[0].effect);
            own = vec![Weakening::new(path, "tests", effect)];
        }
        found.extend(own);
    }

    // A helper's assertions may have moved to any test or other helper of the changed files.
    let test_files = || edits.iter().filter(|edit| is_test_file(edit.path));
    let total = |version: fn(&'a TestEdit<'a>) -> &'a TestFile| -> usize {
        test_files().map(|edit| version(edit).assertions.len()).sum()
    };
    if found.is_empty() && total(|edit| &edit.after) < total(|edit| &edit.before) {
        let has_lost = |edit: &&TestEdit<'_>| {
            let [before, after] = [&edit.before, &edit.after];
            after.assertions_in_helpers() < before.assertions_in_helpers()
                && !after.tests.is_empty()
        };
        let effect = "a helper has fewer assertions";
        found.extend(
            test_files().filter(has_lost).map(|edit| Weakening::new(edit.path, "helpers", effect)),
        );
    }
    found
}

/// Returns what has become of each old test of each file. A new test stands for one old one at
/// most.
fn successors<'a>(edits: &'a [TestEdit<'a>]) -> Vec<Vec<Option<&'a Test>>> {
    let mut unclaimed: Vec<(&str, &Test)> = Vec::new();
    for edit in edits {
        unclaimed.extend(edit.after.tests.iter().map(|test| (edit.path, test)));
    }
    let mut successors: Vec<_> =
        edits.iter().map(|edit| vec![None; edit.before.tests.len()]).collect();

    // The surest signs come first, since tests in different classes may have the same name.
    let signs: [fn(&Test, &Test, bool) -> bool; 5] = [
        |old, new, _| old.name == new.name && old.body == new.body,
        |old, new, is_same_file| old.name == new.name && is_same_file,
        |old, new, _| old.name == new.name,
        |old, new, _| old.body == new.body,
        |old, new, _| old.likeness(new) >= MIN_LIKENESS,
    ];
    for is_same in signs {
        for (edit, successors) in edits.iter().zip(&mut successors) {
            for (old, successor) in edit.before.tests.iter().zip(successors) {
                let is_it = |(path, new): &(&str, &Test)| is_same(old, new, *path == edit.path);
                if successor.is_none()
                    && let Some(index) = unclaimed.iter().position(is_it)
                {
                    *successor = Some(unclaimed.remove(index).1);
                }
            }
        }
    }
    successors
}
