//! Finds the tests that a change has added, changed or renamed, and knows their failures by name.

use std::fmt;

use workgate_code::syntax::Problem;
use workgate_workspace::WorkspacePath;

use super::Edit;
use super::lost_tests::{successors, test_edits};
use super::rules::RULES;
use super::test_file::Test;

/// A changed test is one that is new, or whose words have changed.
pub struct ChangedTest {
    pub path: WorkspacePath,
    name: String,
    pub(super) is_new: bool,
}

impl ChangedTest {
    /// Whether a failure is that of this test, or says that its whole file does not load.
    pub fn has_failed_in(&self, failure: &Problem) -> bool {
        let path = self.path.to_string();
        let is_of_whole_file = failure.test.as_ref().is_none_or(|name| {
            name.ends_with(&path) || path.ends_with(name) || RULES.unloadable.is_match(name)
        });
        self.is_named_in(failure) || (is_of_whole_file && failure.path == Some(path))
    }

    pub fn is_named_in(&self, failure: &Problem) -> bool {
        names(failure, &self.name)
    }
}

impl fmt::Display for ChangedTest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}::{}", self.path, self.name)
    }
}

/// Returns the tests that are new or have changed, and are not skipped.
pub fn changed_tests(edits: &[Edit]) -> Vec<ChangedTest> {
    let edits = test_edits(edits);
    let old_tests = edits.iter().flat_map(|edit| &edit.before.tests);
    let pairs: Vec<_> = old_tests.zip(successors(&edits).into_iter().flatten()).collect();
    let predecessor_of = |test: &Test| {
        let pair = pairs.iter().find(|(_, new)| new.is_some_and(|new| std::ptr::eq(new, test)));
        pair.map(|(old, _)| *old)
    };

    let mut changed = Vec::new();
    for edit in &edits {
        let Some(path) = WorkspacePath::root().join(edit.path) else { continue };
        for test in edit.after.tests.iter().filter(|test| test.skips == 0) {
            let old = predecessor_of(test);
            if old.is_none_or(|old| old.body != test.body || old.assertions != test.assertions) {
                let name = test.name.clone();
                changed.push(ChangedTest { path: path.clone(), name, is_new: old.is_none() });
            }
        }
    }
    changed
}

/// Returns the earlier and the present name of each test that was renamed, or has moved.
pub fn renamed_tests(edits: &[Edit]) -> Vec<(String, String)> {
    let edits = test_edits(edits);
    let mut renamed = Vec::new();
    for (edit, successors) in edits.iter().zip(successors(&edits)) {
        for (old, new) in edit.before.tests.iter().zip(successors) {
            let is_as_it_was = edit.after.tests.iter().any(|test| test.name == old.name);
            renamed.extend(
                new.filter(|_| !is_as_it_was).map(|new| (old.name.clone(), new.name.clone())),
            );
        }
    }
    renamed
}

/// Whether a failure is that of the test with this name in its source. Runners put the names of a
/// test's class or groups before that, and its arguments behind it.
pub fn names(failure: &Problem, name: &str) -> bool {
    let own_words = words_of_name(name);
    !own_words.is_empty()
        && words_of_name(failure.test.as_deref().unwrap_or_default()).ends_with(&own_words)
}

fn words_of_name(name: &str) -> Vec<&str> {
    let name = name.split(" with data set").next().unwrap_or_default();
    let name = name.split(['(', '[']).next().unwrap_or_default();
    let words = name.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty()).collect()
}
