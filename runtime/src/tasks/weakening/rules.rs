//! Reads `rules.toml`, which says how tests are written and how checks are loosened.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::tasks::pattern::Pattern;

pub static RULES: LazyLock<Rules> =
    LazyLock::new(|| toml::from_str(include_str!("rules.toml")).expect("a test reads the rules"));

#[derive(Deserialize)]
pub struct Rules {
    pub assertion: Pattern,
    pub always_true: Pattern,
    pub vague: Pattern,
    pub cases: Pattern,
    pub test_support: Pattern,
    pub test_selection: Pattern,
    pub unloadable: Pattern,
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
    pub inline_tests: Option<Pattern>,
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

impl Rules {
    /// Whether the text of a file says anything about the checks.
    pub fn apply_to(&self, path: &str) -> bool {
        self.language_of(path).is_some()
            || self.setting_of(path).is_some()
            || self.test_support.is_match(path)
            || self.test_selection.is_match(path)
    }

    pub fn language_of(&self, path: &str) -> Option<&Language> {
        self.language.iter().find(|language| language.files.is_match(path))
    }

    pub fn setting_of(&self, path: &str) -> Option<&Setting> {
        self.setting.iter().find(|setting| setting.files.is_match(path))
    }
}

impl Setting {
    pub fn is_loosened(&self, before: &str, after: &str) -> bool {
        let [before, after] = [before, after]
            .map(|text| text.lines().filter(|line| !is_comment(line)).collect::<Vec<_>>());
        let is_dropped =
            |stricter: &Pattern| stricter.count_in(&after) < stricter.count_in(&before);
        self.looser.count_in(&after) > self.looser.count_in(&before)
            || self.stricter.as_ref().is_some_and(is_dropped)
    }
}

/// Rust's attributes and Go's directives begin like comments, but are none.
pub fn is_comment(line: &str) -> bool {
    let begins_with =
        |starts: &[&str]| starts.iter().any(|start| line.trim_start().starts_with(start));
    begins_with(&["//", "#", "/*", "* "]) && !begins_with(&["#[", "#![", "//go:"])
}
