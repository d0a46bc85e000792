//! Reads what a test runner reports: how many tests ran, and which of them failed, where and why.

mod console;
mod junit;
#[cfg(test)]
mod tests;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::console::{is_cut_short, is_runner_settings_file, sets_fail_fast};
pub use self::junit::recent_files;
use super::failure::Failure;

/// A test report is what one or several runners have said in one command.
#[derive(Clone, Default)]
pub struct TestReport {
    pub counts: TestCounts,
    pub failures: Vec<Failure>,
    /// Whether a runner has counted more failures than it has named.
    pub has_unnamed_failures: bool,
}

/// The numbers of tests, as their runner counts them.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct TestCounts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl TestReport {
    fn joined_with(mut self, other: Self) -> Self {
        self.counts.passed += other.counts.passed;
        self.counts.failed += other.counts.failed;
        self.counts.skipped += other.counts.skipped;
        self.failures.extend(other.failures);
        self.has_unnamed_failures |= other.has_unnamed_failures;
        self
    }
}

impl TestCounts {
    pub fn ran(self) -> usize {
        self.passed + self.failed
    }
}

impl fmt::Display for TestCounts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} passed", self.passed)?;
        for (count, verb) in [(self.failed, "failed"), (self.skipped, "skipped")] {
            if count > 0 {
                write!(out, ", {count} {verb}")?;
            }
        }
        Ok(())
    }
}
