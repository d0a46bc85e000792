//! A regular expression that is read from one of the tables of rules.

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

/// A pattern is a regular expression in which `^` and `$` match at each line.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl Pattern {
    pub fn count_in(&self, lines: &[impl AsRef<str>]) -> usize {
        lines.iter().map(|line| self.find_iter(line.as_ref()).count()).sum()
    }
}

impl std::ops::Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.0
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        RegexBuilder::new(&text).multi_line(true).build().map(Self)
    }
}
