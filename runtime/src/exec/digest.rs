//! Picks out of a command's output what a developer would look at first.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CapturedOutput, Excerpt};

/// Output of up to this many lines is its own summary.
const SHORT_OUTPUT_LINES: usize = 60;
/// How many lines from the start of the output a summary always shows.
const FIRST_LINES: usize = 5;
/// How many lines from the end of the output a summary always shows.
const LAST_LINES: usize = 25;
const MAX_PROBLEM_LINES: usize = 150;

/// Matches the first line of a problem, as compilers, linters and test runners word it.
static PROBLEM: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
          (?i: (^|[\s:\[]) (fatal\ )? error (\[\w+\]|\ [A-Z]+\d+)? [:\]] | ^\s*\d+:\d+\s+error\s )
        | \b (FAIL|FAILED|FAILURE|ERROR|ERR!|not\ ok) ([\s:]|$)
        | \w (Error|Exception) ([:\s]|$) | ^Traceback | panicked\ at | ^panic: | ^fatal:
        | ^E\ \ \x20
        | ^\s* [✕✗×●] | ^\S+\.\w+:\d+:\d+:\x20 | \*\*\*\ .*Error | ^_{3,}\ .+\ _{3,}$";
    Regex::new(pattern).expect("the pattern is valid")
});

// An `OutputMode` says which part of a command's output a result shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutputMode {
    #[default]
    Summary,
    Errors,
    Tail,
    Stream,
    Full,
}

impl OutputMode {
    /// Returns the part of a stream that this mode shows. `shown` is the number of bytes that
    /// earlier results have covered, which `Stream` leaves out.
    pub fn select(self, captured: &CapturedOutput, shown: usize) -> Excerpt {
        let all = captured.excerpt_from(if self == Self::Stream { shown } else { 0 });
        let lines: Vec<&str> = all.texts().flat_map(|text| text.split_inclusive('\n')).collect();
        let is_near_the_end = |number: usize| number + LAST_LINES >= lines.len();
        match self {
            Self::Summary if lines.len() > SHORT_OUTPUT_LINES => {
                let problems = problem_lines(&lines);
                all.select(|number| {
                    number < FIRST_LINES || problems[number] || is_near_the_end(number)
                })
            }
            Self::Errors => {
                let problems = problem_lines(&lines);
                all.select(|number| problems[number])
            }
            _ => all.clone(),
        }
    }

    /// Returns the percentage of a tight budget that goes to the start of the output. The rest goes
    /// to its end.
    pub fn start_share(self) -> usize {
        match self {
            Self::Tail => 0,
            Self::Errors => 80,
            Self::Summary => 55,
            Self::Stream | Self::Full => 35,
        }
    }
}

/// Returns for each line whether it belongs to a problem. A problem is its first line and the lines
/// that explain it, up to the next blank line or passing test.
fn problem_lines(lines: &[&str]) -> Vec<bool> {
    const MAX_LINES_PER_PROBLEM: usize = 14;

    let mut marks = vec![false; lines.len()];
    let mut left_in_problem = 0;
    let mut left_in_all = MAX_PROBLEM_LINES;
    for (mark, line) in marks.iter_mut().zip(lines) {
        let line = line.trim_end();
        let is_a_pass = line.ends_with(" ok") || line.contains("PASSED");
        if PROBLEM.is_match(line) && !is_a_pass {
            left_in_problem = MAX_LINES_PER_PROBLEM;
        } else if is_a_pass || (line.is_empty() && left_in_problem < MAX_LINES_PER_PROBLEM - 1) {
            left_in_problem = 0;
        }
        *mark = left_in_problem > 0 && left_in_all > 0;
        left_in_problem -= usize::from(*mark);
        left_in_all -= usize::from(*mark);
    }
    marks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn problems_are_found_as_each_toolchain_words_them() {
        for line in [
            "error[E0308]: mismatched types",
            "a.c:3:1: fatal error: b.h: No such file",
            "src/a.ts(1,7): error TS2322: Type",
            "  3:5  error  'x' is unused  no-unused-vars",
            "FAIL: test_a (tests.A)",
            "--- FAIL: TestA (0.00s)",
            "thread 'a' panicked at src/lib.rs:2:5:",
            "E   assert 1 == 2",
            "TypeError: x is not a function",
            "./main.go:4:2: undefined: y",
            "[ERROR] Tests run: 1",
        ] {
            assert!(PROBLEM.is_match(line), "{line}");
        }
        for line in ["   Compiling thiserror v2", "test error::shows ... ok", "0 errors, 0 failed"]
        {
            assert_eq!(problem_lines(&[line]), [false], "{line}");
        }
    }

    #[test]
    fn a_summary_keeps_the_start_the_problem_in_the_middle_and_the_end() {
        let noise = "test fine ... ok\n".repeat(100);
        let head = format!("start\n{noise}error: broken\n --> a.rs:1\n\n{noise}end\n");
        let summary = OutputMode::Summary
            .select(&CapturedOutput { head, ..CapturedOutput::default() }, 0)
            .to_string();

        assert!(summary.starts_with("start\n") && summary.ends_with("end\n"));
        assert!(summary.contains("omitted]\nerror: broken\n --> a.rs:1\n[…"), "{summary}");
    }
}
