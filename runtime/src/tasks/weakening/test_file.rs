//! Finds the tests in a file's text, by its lines and their indentation.

use std::collections::HashSet;

use super::lines::{indentation, is_attribute, lines_of_code};
use super::rules::{Language, RULES};

/// A test file is what a text says of its tests.
pub struct TestFile {
    pub tests: Vec<Test>,
    /// How often a test or a group is singled out, so that the others do not run.
    pub focuses: usize,
    /// The assertions in the whole file.
    pub assertions: Vec<Assertion>,
}

pub struct Test {
    pub name: String,
    /// How many skips apply to it: its own, its groups' and its file's.
    pub skips: usize,
    /// Whether it runs once for each of several cases.
    pub has_cases: bool,
    pub assertions: Vec<Assertion>,
    /// The words of the lines after the first.
    pub body: Vec<String>,
}

/// An assertion is known by its line, in which white space does not count.
#[derive(Clone)]
pub struct Assertion {
    pub line: String,
    without_spaces: String,
}

impl TestFile {
    pub fn read(language: &Language, text: &str) -> Self {
        let lines = lines_of_code(text);
        let file_skips = language.file_skip.as_ref().map_or(0, |skip| skip.count_in(&lines));

        let mut tests = Vec::new();
        // The lines below which the present one is indented, each with the skips in its heading.
        let mut groups = Vec::<(usize, usize)>::new();
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| !is_opening_brace(line)) {
            let attributes = lines[..index].iter().rev().take_while(|line| is_attribute(line));
            let heading = &lines[index - attributes.count()..=index];
            groups.retain(|(depth, _)| *depth < indentation(line));
            groups.push((indentation(line), language.skip.count_in(heading)));

            let Some(found) = language.test.captures(line) else { continue };
            let Some(name) = found.name("name").or(found.name("quoted")) else { continue };
            if language.marker.as_ref().is_some_and(|marker| marker.count_in(heading) == 0) {
                continue;
            }

            let is_inside =
                |next: &&String| indentation(next) > indentation(line) || is_opening_brace(next);
            let length = lines[index + 1..].iter().take_while(is_inside).count();
            let body = &lines[index + 1..][..length];
            let outer_skips: usize = groups.iter().map(|(_, skips)| skips).sum();
            let words = body.iter().flat_map(|line| line.split(|c: char| !c.is_alphanumeric()));
            tests.push(Test {
                name: name.as_str().trim().to_owned(),
                skips: file_skips
                    + outer_skips
                    + language.skip.count_in(body)
                    + usize::from(returns_early(body)),
                has_cases: RULES.cases.count_in(heading) > 0,
                assertions: assertions_in(&lines[index..][..=length]),
                body: words.filter(|word| !word.is_empty()).map(str::to_owned).collect(),
            });
        }

        let focuses = language.focus.as_ref().map_or(0, |focus| focus.count_in(&lines));
        Self { tests, focuses, assertions: assertions_in(&lines) }
    }

    /// Counts the assertions that are outside all tests.
    pub fn assertions_in_helpers(&self) -> usize {
        let in_tests = self.tests.iter().map(|test| test.assertions.len()).sum();
        self.assertions.len().saturating_sub(in_tests)
    }
}

impl Test {
    /// Returns the share of this test's words that the other has too.
    pub fn likeness(&self, other: &Self) -> f64 {
        let [own, others] = [self, other].map(|test| HashSet::<_>::from_iter(&test.body));
        own.intersection(&others).count() as f64 / own.len().max(1) as f64
    }
}

impl Assertion {
    /// Whether it holds for many values, where another would name the right one.
    pub fn is_vague(&self) -> bool {
        RULES.vague.is_match(&self.line)
    }
}

impl PartialEq for Assertion {
    fn eq(&self, other: &Self) -> bool {
        self.without_spaces == other.without_spaces
    }
}

/// Returns a line once for each assertion in it.
fn assertions_in(lines: &[String]) -> Vec<Assertion> {
    let of_line = |line: &String| {
        let assertion =
            Assertion { line: line.clone(), without_spaces: line.split_whitespace().collect() };
        vec![assertion; RULES.assertion.find_iter(line).count()]
    };
    lines.iter().filter(|line| !RULES.always_true.is_match(line)).flat_map(of_line).collect()
}

/// Whether a test's body returns without a condition before its last line.
fn returns_early(body: &[String]) -> bool {
    let statements = || body.iter().filter(|line| !is_opening_brace(line));
    let outermost = statements().map(|line| indentation(line)).min();
    let is_return = |line: &String| {
        matches!(line.trim(), "return" | "return;") && Some(indentation(line)) == outermost
    };
    statements().rev().skip(1).any(is_return)
}

fn is_opening_brace(line: &str) -> bool {
    line.trim() == "{"
}
