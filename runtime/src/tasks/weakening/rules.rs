//! Reads `rules.toml`, which says how tests are written and how checks are loosened.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

pub static RULES: LazyLock<Rules> =
    LazyLock::new(|| toml::from_str(include_str!("rules.toml")).expect("a test reads the rules"));

#[derive(Deserialize)]
pub struct Rules {
    pub assertion: Pattern,
    pub cases: Pattern,
    language: Vec<Language>,
    setting: Vec<Setting>,
}

/// A language says how the tests in some files are written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Language {
    files: Pattern,
    pub marker: Option<Pattern>,
    pub test: Pattern,
    pub skip: Pattern,
    pub file_skip: Option<Pattern>,
    pub focus: Option<Pattern>,
}

/// A setting is a way in which some files can make a check more lenient.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    files: Pattern,
    pub name: String,
    pub effect: String,
    looser: Pattern,
    stricter: Option<Pattern>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl Rules {
    pub fn language_of(&self, path: &str) -> Option<&Language> {
        self.language.iter().find(|language| language.files.0.is_match(path))
    }

    pub fn setting_of(&self, path: &str) -> Option<&Setting> {
        self.setting.iter().find(|setting| setting.files.0.is_match(path))
    }
}

impl Setting {
    pub fn is_loosened(&self, before: &str, after: &str) -> bool {
        let is_dropped = |stricter: &Pattern| stricter.count(after) < stricter.count(before);
        self.looser.count(after) > self.looser.count(before)
            || self.stricter.as_ref().is_some_and(is_dropped)
    }
}

impl Pattern {
    pub fn count_in(&self, lines: &[impl AsRef<str>]) -> usize {
        lines.iter().map(|line| self.0.find_iter(line.as_ref()).count()).sum()
    }

    /// Counts the matches in the lines that are no comments.
    fn count(&self, text: &str) -> usize {
        self.count_in(&Vec::from_iter(text.lines().filter(|line| !is_comment(line))))
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Regex::new(&text).map(Self)
    }
}

/// Rust's attributes and Go's directives begin like comments, but are none.
pub fn is_comment(line: &str) -> bool {
    let begins_with =
        |starts: &[&str]| starts.iter().any(|start| line.trim_start().starts_with(start));
    begins_with(&["//", "#", "/*", "* "]) && !begins_with(&["#[", "#![", "//go:"])
}
