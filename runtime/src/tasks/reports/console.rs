//! Reads the reports that runners print, by the patterns in `runners.toml`.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::{Captures, Match};
use serde::Deserialize;

use super::{TestCounts, TestReport};
use crate::tasks::failure::Failure;
use crate::tasks::pattern::Pattern;
use crate::tasks::places::PathResolver;

const MAX_MESSAGE_LINES: usize = 4;

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("runners.toml")).expect("a test reads the table"));

/// The table's own comments explain its fields, and those of a runner.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    prefix: Pattern,
    cut_short: Vec<Pattern>,
    fail_fast: Pattern,
    settings_files: Pattern,
    after_message: Vec<Pattern>,
    runner: Vec<Runner>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Runner {
    summary: Pattern,
    only_if: Option<Pattern>,
    unless: Option<Pattern>,
    ignored: Option<Pattern>,
    total: Option<Pattern>,
    passed: Option<Pattern>,
    failed: Option<Pattern>,
    skipped: Option<Pattern>,
    failure: Pattern,
    group: Option<Pattern>,
    heading: Option<Pattern>,
    end: Option<Pattern>,
    message: Option<Pattern>,
    #[serde(default)]
    coarse: bool,
    #[serde(default)]
    goes_on: bool,
}

/// Sections cut an output at each place where a failure's details end.
struct Sections<'a> {
    output: &'a str,
    ends: BTreeSet<usize>,
}

impl TestReport {
    /// Returns the reports of all runners in a command's output, or `None` if there is none.
    pub fn in_output(output: &str, resolver: &PathResolver<'_>) -> Option<Self> {
        let output = TABLE.prefix.replace_all(output, "");
        let reporting = TABLE.runner.iter().filter(|runner| runner.has_reported(&output));
        reporting.map(|runner| runner.read(&output, resolver)).reduce(Self::joined_with)
    }
}

/// Whether the output says that the run ended before it had checked everything.
pub fn is_cut_short(output: &str) -> bool {
    TABLE.cut_short.iter().any(|pattern| pattern.is_match(output))
}

/// Whether a command or a settings file tells a runner to stop at the first failure.
pub fn sets_fail_fast(text: &str) -> bool {
    TABLE.fail_fast.is_match(text)
}

pub fn is_runner_settings_file(name: &str) -> bool {
    TABLE.settings_files.is_match(name)
}

impl Runner {
    fn has_reported(&self, output: &str) -> bool {
        self.summary.is_match(output)
            && self.only_if.iter().all(|pattern| pattern.is_match(output))
            && !self.unless.iter().any(|pattern| pattern.is_match(output))
    }

    fn read(&self, output: &str, resolver: &PathResolver<'_>) -> TestReport {
        let counts = self.counts_in(output);
        let output = match &self.ignored {
            Some(ignored) => ignored.replace_all(output, "\n"),
            None => output.into(),
        };
        let failures = self.failures_in(&output, resolver);
        TestReport { has_unnamed_failures: failures.len() < counts.failed, counts, failures }
    }

    fn counts_in(&self, output: &str) -> TestCounts {
        let summaries: Vec<_> = self.summary.find_iter(output).collect();
        let count = |pattern: &Pattern| -> usize {
            let matches = summaries.iter().flat_map(|summary| pattern.find_iter(summary.as_str()));
            matches.map(|found| number_in(found.as_str()).unwrap_or(1)).sum()
        };

        let [passed, failed, skipped] = [&self.passed, &self.failed, &self.skipped]
            .map(|pattern| pattern.as_ref().map_or(0, count));
        let left = self.total.as_ref().map(|total| count(total).saturating_sub(failed + skipped));
        TestCounts { passed: left.unwrap_or(passed), failed, skipped }
    }

    fn failures_in(&self, output: &str, resolver: &PathResolver<'_>) -> Vec<Failure> {
        let sections = self.sections_of(output);
        let groups: Vec<_> =
            self.group.iter().flat_map(|group| group.captures_iter(output)).collect();
        let mut headed = HashMap::<&str, String>::new();
        for heading in self.heading.iter().flat_map(|heading| heading.captures_iter(output)) {
            let name = heading.name("name").map_or("", |name| name.as_str());
            headed.entry(name).or_default().push_str(sections.after(heading.get_match()));
        }

        let failure_at = |found: Captures<'_>| {
            let line = found.get_match();
            let groups_before =
                groups.partition_point(|group| group.get_match().end() < line.end());
            let name = found.name("name").or_else(|| groups[..groups_before].last()?.name("name"));
            let name = name.map_or("", |name| name.as_str());
            let details = headed.get(name).map_or(sections.after(line), String::as_str);

            let place = resolver.first_place_in(details).or(resolver.first_place_in(line.as_str()));
            let failure = Failure::of_test(name, place, &self.message_in(details));
            match &self.message {
                _ if self.coarse => failure.with_signs_in(details),
                Some(message) if self.goes_on => {
                    failure.repeated(message.find_iter(details).count())
                }
                _ => failure,
            }
        };
        self.failure.captures_iter(output).map(failure_at).collect()
    }

    fn sections_of<'a>(&self, output: &'a str) -> Sections<'a> {
        let patterns = [&self.summary, &self.failure].into_iter();
        let patterns = patterns.chain(&self.heading).chain(&self.end);
        let ends = patterns.flat_map(|pattern| pattern.find_iter(output)).map(|end| end.start());
        Sections { output, ends: ends.collect() }
    }

    /// Returns the first lines of the message in a failure's details, joined into one.
    fn message_in(&self, details: &str) -> String {
        // A pattern cannot use a name twice, so a second alternative calls its group `other`.
        let start_in =
            |found: Captures<'_>| Some(found.name("start").or(found.name("other"))?.start());
        let start = match &self.message {
            Some(message) => message.captures(details).and_then(start_in),
            None => Some(0),
        };
        let Some(start) = start else { return String::new() };

        // pytest begins each line of a message with an E.
        let lines =
            details[start..].lines().map(|line| line.strip_prefix("E  ").unwrap_or(line).trim());
        let mut lines = lines.filter(|line| !line.is_empty()).take(MAX_MESSAGE_LINES);
        let goes_on = |line: &&str| !TABLE.after_message.iter().any(|end| end.is_match(line));
        let first = lines.next();
        first.into_iter().chain(lines.take_while(goes_on)).collect::<Vec<_>>().join(" ")
    }
}

impl<'a> Sections<'a> {
    fn after(&self, heading: Match<'_>) -> &'a str {
        let start = heading.end();
        let end = self.ends.range(start..).next();
        &self.output[start..end.copied().unwrap_or(self.output.len())]
    }
}

/// A number beyond 32 bits is no count of tests, and a sum of such could overflow.
fn number_in(text: &str) -> Option<usize> {
    let mut numbers = text.split(|letter: char| !letter.is_ascii_digit());
    numbers.find_map(|digits| digits.parse::<u32>().ok()).map(|number| number as usize)
}
