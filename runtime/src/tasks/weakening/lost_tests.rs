//! Finds the tests that are gone, are skipped or assert less, and what has become of the others.

use std::cmp::Ordering;

use super::additions::Additions;
use super::changes::is_test_file;
use super::rules::RULES;
use super::test_file::{Assertion, Test, TestFile};
use super::{Edit, Weakening};

/// A new test with at least this share of an old one's words is that test under another name.
const MIN_LIKENESS: f64 = 0.75;

/// The tests of one file before and after.
pub struct TestEdit<'a> {
    pub path: &'a str,
    pub before: TestFile,
    pub after: TestFile,
}

/// The losses are what a change has taken from the tests.
#[derive(Default)]
pub struct Losses {
    pub weakenings: Vec<Weakening>,
    /// Whether a test is gone, but has become a part of another.
    pub has_merged_tests: bool,
}

/// The assertions of all the changed files, before and after.
struct AllAssertions<'a> {
    edits: &'a [TestEdit<'a>],
    additions: Additions,
}

pub fn test_edits(edits: &[Edit]) -> Vec<TestEdit<'_>> {
    let test_edits = edits.iter().filter_map(|Edit { path, before, after }| {
        let language = RULES.language_of(path)?;
        let [before, after] = [before, after].map(|text| TestFile::read(language, text));
        Some(TestEdit { path, before, after })
    });
    test_edits.collect()
}

impl Losses {
    pub fn of(edits: &[Edit]) -> Self {
        let additions = Additions::of(edits);
        let edits = test_edits(edits);
        let assertions = AllAssertions { edits: &edits, additions };

        let mut losses = Self::default();
        for (edit, successors) in edits.iter().zip(successors(&edits)) {
            let mut own = Vec::new();
            for (old, new) in edit.before.tests.iter().zip(successors) {
                let effect = match new {
                    None if assertions.show_a_merge_of(old) => {
                        losses.has_merged_tests = true;
                        continue;
                    }
                    None => "the test is gone, or no longer runs",
                    Some(new) if new.skips > old.skips => "the test is skipped",
                    Some(new)
                        if edit.asserts_less(old, new) && !assertions.keep(&old.assertions) =>
                    {
                        "the test has fewer or vaguer assertions"
                    }
                    Some(_) => continue,
                };
                own.push(Weakening::new(edit.path, &old.name, effect));
            }

            if own.is_empty()
                && edit.has_weaker_helpers()
                && !assertions.keep(&edit.before.assertions)
            {
                own.push(Weakening::new(edit.path, "helpers", "a helper has fewer assertions"));
            }
            losses.weakenings.extend(edit.focus().into_iter().chain(edit.summed_up(own)));
        }
        losses
    }
}

impl AllAssertions<'_> {
    /// Whether all of these are still made, be it in another test or in another form.
    fn keep(&self, assertions: &[Assertion]) -> bool {
        assertions.iter().all(|assertion| {
            self.trend_of(assertion).is_ge() || self.additions.restate(&assertion.line)
        })
    }

    /// Whether a test that is gone has become a part of another.
    fn show_a_merge_of(&self, old: &Test) -> bool {
        let present_tests = self.edits.iter().flat_map(|edit| &edit.after.tests);
        let mut made_in_tests =
            present_tests.filter(|test| test.skips == 0).flat_map(|test| &test.assertions);

        !old.assertions.is_empty()
            && old.assertions.iter().all(|assertion| self.additions.restate(&assertion.line))
            && made_in_tests.any(|assertion| self.trend_of(assertion).is_gt())
    }

    /// Compares how often an assertion is made now with how often it was made before.
    fn trend_of(&self, assertion: &Assertion) -> Ordering {
        let count_in =
            |file: &TestFile| file.assertions.iter().filter(|own| *own == assertion).count();
        let before: usize = self.edits.iter().map(|edit| count_in(&edit.before)).sum();
        let after: usize = self.edits.iter().map(|edit| count_in(&edit.after)).sum();
        after.cmp(&before)
    }
}

impl TestEdit<'_> {
    fn asserts_less(&self, old: &Test, new: &Test) -> bool {
        let has_new_helper =
            self.after.assertions_in_helpers() > self.before.assertions_in_helpers();
        let is_restructured = has_new_helper || (new.has_cases && !old.has_cases);
        let exact =
            |test: &Test| test.assertions.iter().filter(|assertion| !assertion.is_vague()).count();
        !is_restructured && (new.assertions.len() < old.assertions.len() || exact(new) < exact(old))
    }

    fn has_weaker_helpers(&self) -> bool {
        let Self { path, before, after } = self;
        is_test_file(path)
            && !after.tests.is_empty()
            && after.assertions_in_helpers() < before.assertions_in_helpers()
            && after.assertions.len() < before.assertions.len()
    }

    fn focus(&self) -> Option<Weakening> {
        let effect = "a test is singled out, so others do not run";
        (self.after.focuses > self.before.focuses)
            .then(|| Weakening::new(self.path, "only", effect))
    }

    /// Makes one weakening of the file's own if they are of all its tests.
    fn summed_up(&self, own: Vec<Weakening>) -> Vec<Weakening> {
        if own.len() <= 1 || own.len() < self.before.tests.len() {
            return own;
        }
        let effect =
            format!("for all {}, such as `{}`: {}", own.len(), own[0].subject, own[0].effect);
        vec![Weakening::new(self.path, "tests", effect)]
    }
}

/// Returns what has become of each old test of each file. A new test stands for one old one at
/// most.
pub fn successors<'a>(edits: &'a [TestEdit<'a>]) -> Vec<Vec<Option<&'a Test>>> {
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
