//! Says what a change has done to the project's tests, as far as the texts of its files tell.

use std::collections::{BTreeMap, HashSet};

use workgate_base::context::CallContext;
use workgate_code::syntax::Problem;
use workgate_workspace::WorkspacePath;

use super::changed_tests::{ChangedTest, changed_tests, names, renamed_tests};
use super::lost_tests::Losses;
use super::rules::RULES;
use super::{Edit, Weakening, loosened_settings};
use crate::tasks::Tasks;
use crate::tasks::change_set::ChangeSet;
use crate::tasks::earlier_files::Version;

/// The check changes are what a change has done to the tests and to the checkers' settings.
#[derive(Default)]
pub struct CheckChanges {
    pub(super) weakenings: Vec<Weakening>,
    /// The tests that are new or have changed, and are not skipped.
    pub changed_tests: Vec<ChangedTest>,
    /// Whether anything but tests has changed.
    pub has_changed_code: bool,
    /// Whether a test, or a file that selects tests, has changed other than by new tests.
    has_touched_old_checks: bool,
    has_merged_tests: bool,
    /// The earlier and the present name of each test that was renamed, or has moved.
    renamed: Vec<(String, String)>,
    /// The files with tests that have been added.
    new_files: Vec<String>,
    /// The earlier code with the present tests, for each file that has both.
    mixed_texts: BTreeMap<String, String>,
}

impl Tasks {
    /// Compares the changed files that `is_wanted` accepts with their earlier texts.
    pub(in crate::tasks) fn check_changes(
        &self,
        change_set: &ChangeSet,
        is_wanted: impl Fn(&WorkspacePath) -> bool,
        context: &CallContext,
    ) -> CheckChanges {
        let mut edits = Vec::new();
        for (path, earlier_content) in change_set.changed.iter().filter(|(path, _)| is_wanted(path))
        {
            let mut edit =
                Edit { path: path.to_string(), before: String::new(), after: String::new() };
            if RULES.apply_to(&edit.path) {
                edit.after = self.workspace.read_text(path).unwrap_or_default();
                // A moved file's earlier text is also that of its old name, and counts only there.
                if !change_set.is_moved(path) {
                    edit.before = self.earlier_text(earlier_content, context).unwrap_or_default();
                }
            }
            edits.push(edit);
        }
        CheckChanges::of(&edits)
    }
}

impl CheckChanges {
    pub(super) fn of(edits: &[Edit]) -> Self {
        let Losses { weakenings, has_merged_tests } = Losses::of(edits);
        let mut changes = Self {
            weakenings: [loosened_settings(edits), weakenings].concat(),
            has_merged_tests,
            changed_tests: changed_tests(edits),
            renamed: renamed_tests(edits),
            ..Self::default()
        };
        let new_tests = changes.changed_tests.iter().filter(|test| test.is_new);
        let with_new_tests: HashSet<_> = new_tests.map(|test| test.path.to_string()).collect();

        for edit in edits {
            changes.has_touched_old_checks |=
                touches_old_checks(edit, with_new_tests.contains(&edit.path));

            if edit.before.is_empty() && !edit.after.is_empty() {
                changes.new_files.push(edit.path.clone());
            }

            let mixed_text = with_present_tests(edit);
            changes.has_changed_code |=
                !is_test_file(&edit.path) && mixed_text.as_ref() != Some(&edit.after);
            changes.mixed_texts.extend(mixed_text.map(|text| (edit.path.clone(), text)));
        }
        changes
    }

    /// Whether the change has touched the tests in a way that could make fewer of them run.
    pub fn has_touched_tests(&self) -> bool {
        self.has_touched_old_checks || !self.weakenings.is_empty()
    }

    /// Whether fewer tests may run for a reason that the texts do not show.
    pub fn may_drop_tests(&self) -> bool {
        self.has_touched_old_checks && self.weakenings.is_empty() && !self.has_merged_tests
    }

    /// Whether a failure is that of a test which the start state did not have: it lies in a new
    /// file, or has a new test's name and lies in no other file of tests.
    pub fn is_of_a_new_test(&self, failure: &Problem) -> bool {
        let place = failure.path.as_ref();
        let is_it = |test: &ChangedTest| {
            let is_elsewhere = |path: &String| is_test_file(path) && *path != test.path.to_string();
            test.is_new && test.is_named_in(failure) && !place.is_some_and(is_elsewhere)
        };
        place.is_some_and(|path| self.new_files.contains(path))
            || self.changed_tests.iter().any(is_it)
    }

    /// Whether two failures are of one test, under its present and its earlier name.
    pub fn is_renamed(&self, new: &Problem, old: &Problem) -> bool {
        self.renamed.iter().any(|(earlier, present)| names(old, earlier) && names(new, present))
    }

    /// Returns the version of a changed file with which the present tests meet the earlier code.
    pub fn version_for_proof(&self, path: &WorkspacePath) -> Version {
        let path = path.to_string();
        match self.mixed_texts.get(&path) {
            _ if is_test_file(&path) => Version::Present,
            Some(text) => Version::Text(text.clone()),
            None => Version::Earlier,
        }
    }
}

fn touches_old_checks(edit: &Edit, has_new_tests: bool) -> bool {
    let Edit { path, before, after } = edit;
    let present_lines: HashSet<_> = after.lines().map(str::trim).collect();
    let has_lost_lines = |text: &str| text.lines().any(|line| !present_lines.contains(line.trim()));

    if is_test_file(path) || RULES.test_selection.is_match(path) {
        has_lost_lines(before) || !has_new_tests
    } else {
        inline_tests_start(path, before).is_some_and(|start| has_lost_lines(&before[start..]))
    }
}

/// Returns the earlier code of a file followed by its present tests, if it has both.
fn with_present_tests(Edit { path, before, after }: &Edit) -> Option<String> {
    let tests = &after[inline_tests_start(path, after)?..];
    let code = &before[..inline_tests_start(path, before).unwrap_or(before.len())];
    (!code.is_empty()).then(|| [code, tests].concat())
}

fn inline_tests_start(path: &str, text: &str) -> Option<usize> {
    Some(RULES.language_of(path)?.inline_tests.as_ref()?.find(text)?.start())
}

pub fn is_test_file(path: &str) -> bool {
    RULES.test_support.is_match(path)
}
