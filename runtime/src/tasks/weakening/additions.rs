//! Tells whether assertions that are gone have only taken another form, such as rows of a table.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::Edit;
use super::changes::is_test_file;
use super::lines::lines_of_code;
use super::rules::RULES;

/// Matches a string or a number.
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|\b\d[\d.]*\b"#).expect("the pattern is valid")
});

/// The additions are what a change has newly written in files with tests.
#[derive(Default)]
pub struct Additions {
    literals: HashSet<String>,
    words: HashSet<String>,
    has_assertion: bool,
}

impl Additions {
    pub fn of(edits: &[Edit]) -> Self {
        let mut additions = Self::default();
        let has_tests =
            |edit: &&Edit| is_test_file(&edit.path) || RULES.language_of(&edit.path).is_some();
        for edit in edits.iter().filter(has_tests) {
            for line in &added_lines(edit) {
                additions.literals.extend(literals_of(line));
                additions.words.extend(words_of(line));
                additions.has_assertion |=
                    RULES.assertion.is_match(line) && !RULES.always_true.is_match(line);
            }
        }
        additions
    }

    /// Whether the additions assert something with all the values of an old line, and with half of
    /// its words.
    pub fn restate(&self, line: &str) -> bool {
        let words: Vec<_> = words_of(line).collect();
        let kept_words = words.iter().filter(|word| self.words.contains(*word)).count();
        self.has_assertion
            && kept_words * 2 >= words.len()
            && literals_of(line).all(|literal| self.literals.contains(&literal))
    }
}

/// Returns the lines that a file has more often than before.
fn added_lines(edit: &Edit) -> Vec<String> {
    let mut old_counts = HashMap::<String, usize>::new();
    for line in lines_of_code(&edit.before) {
        *old_counts.entry(line).or_default() += 1;
    }
    let mut lines = lines_of_code(&edit.after);
    lines.retain(|line| match old_counts.get_mut(line) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    });
    lines
}

fn literals_of(line: &str) -> impl Iterator<Item = String> {
    LITERAL.find_iter(line).map(|found| found.as_str().trim_matches(['"', '\'']).to_owned())
}

fn words_of(line: &str) -> impl Iterator<Item = String> {
    line.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
}
