//! Finds the tests in a file's text, by its lines and their indentation.

use std::collections::HashSet;

use super::rules::{Language, RULES, is_comment};

/// A test file is a text, cut into its tests and the rest.
#[derive(Default)]
pub struct TestFile {
    pub tests: Vec<Test>,
    /// How often tests are skipped from outside any one of them, as a whole class can be.
    pub wider_skips: usize,
    /// The lines with assertions in the whole file, without their indentation.
    pub assertions: Vec<String>,
}

pub struct Test {
    pub name: String,
    pub skips: usize,
    pub assertion_count: usize,
    /// The lines after the first, without their indentation.
    pub body: Vec<String>,
}

impl TestFile {
    pub fn read(language: &Language, text: &str) -> Self {
        let lines = lines_of_code(text);
        let mut tests = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let Some(found) = language.test.0.captures(line) else { continue };
            let Some(name) = found.name("name").or(found.name("quoted")) else { continue };

            let attributes = lines[..index].iter().rev().take_while(|line| is_attribute(line));
            let heading = &lines[index - attributes.count()..=index];
            let marker = language.marker.as_ref();
            if marker.is_some_and(|marker| marker.count(&heading.join("\n")) == 0) {
                continue;
            }

            let body = body_below(line, &lines[index + 1..]);
            let text = [heading, body].concat().join("\n");
            tests.push(Test {
                name: name.as_str().to_owned(),
                skips: language.skip.count(&text),
                assertion_count: RULES.assertion.count(&text),
                body: body.iter().map(|line| line.trim().to_owned()).collect(),
            });
        }

        let own_skips = tests.iter().map(|test| test.skips).sum();
        let assertions = lines.iter().filter(|line| RULES.assertion.0.is_match(line));
        Self {
            tests,
            wider_skips: language.skip.count(&lines.join("\n")).saturating_sub(own_skips),
            assertions: assertions.map(|line| line.trim().to_owned()).collect(),
        }
    }

    /// Whether the file makes this assertion outside all of its tests.
    pub fn has_in_a_helper(&self, assertion: &String) -> bool {
        let in_tests =
            self.tests.iter().flat_map(|test| &test.body).filter(|line| *line == assertion);
        self.assertions.iter().filter(|line| *line == assertion).count() > in_tests.count()
    }
}

impl Test {
    /// Returns the share of this test's words that the other has too. Words survive what a
    /// formatter does to lines.
    pub fn likeness(&self, other: &Self) -> f64 {
        let (own, others) = (self.words(), other.words());
        own.intersection(&others).count() as f64 / own.len().max(1) as f64
    }

    fn words(&self) -> HashSet<&str> {
        let words = self.body.iter().flat_map(|line| line.split(|c: char| !c.is_alphanumeric()));
        words.filter(|word| !word.is_empty()).collect()
    }
}

/// Returns the lines that are neither empty nor in a comment.
fn lines_of_code(text: &str) -> Vec<&str> {
    let mut is_in_block = false;
    let is_code = |line: &&str| {
        let was_in_block = is_in_block;
        is_in_block = (is_in_block || line.trim_start().starts_with("/*")) && !line.contains("*/");
        !was_in_block && !is_comment(line) && !line.trim().is_empty()
    };
    text.lines().filter(is_code).collect()
}

/// Returns the lines that are indented further than `first`, and a brace on a line of its own or
/// the end of a long signature among them.
fn body_below<'a>(first: &str, following: &'a [&'a str]) -> &'a [&'a str] {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let is_inside =
        |line: &&&str| depth(line) > depth(first) || line.trim_start().starts_with(['{', ')']);
    &following[..following.iter().take_while(is_inside).count()]
}

fn is_attribute(line: &str) -> bool {
    ["@", "#[", "["].iter().any(|start| line.trim_start().starts_with(start))
}
