//! Finds problems, with a path and a line, in the output of a compiler, a linter or a crash. Each
//! of these writes a place and a message, on one line or on two, in either order.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use workgate_base::wording;
use workgate_code::syntax::Problem;

use super::places::{PathResolver, place_in};

const LAST_LINES: usize = 5;

/// The pattern of each form of line, in the order in which the patterns are tried.
const FORMS: [(LineForm, &str); 15] = [
    (LineForm::Warning, r"^warning\b|^\S+:\d+(:\d+)?: (warning|note):"),
    (LineForm::PlaceFirst, r"panicked at (?<path>.+?):(?<line>\d+):(?<column>\d+):$"),
    (LineForm::Frame, r#"^\s*File "(?<path>.+)", line (?<line>\d+)"#),
    (LineForm::Frame, r"^(?<path>.+\.py):(?<line>\d+): in \S+$"),
    (LineForm::Frame, r"^(file://)?(?<path>/.+\.[cm]?[jt]sx?):(?<line>\d+)$"),
    (
        LineForm::Whole,
        concat!(
            r"^\s*(vet: )?(?<path>[^\s:(][^:(]*\.\w+)",
            r"[:(](?<line>\d+)([:,](?<column>\d+))?\)?(:| -) (?<message>.+)"
        ),
    ),
    (LineForm::Whole, r"^\[ERROR\] (?<path>.+):\[(?<line>\d+),(?<column>\d+)\] (?<message>.+)"),
    (LineForm::Whole, r"(?<message>\w+ error: .+) in (?<path>.+\.php)( on line |:)(?<line>\d+)$"),
    (LineForm::Whole, r"^\s+(?<line>\d+):(?<column>\d+)\s+error\s+(?<message>.+)"),
    (
        LineForm::PlaceAfter,
        concat!(
            r"^\s*(-->|❯|at:?)( .*\(| )(file://)?",
            r"(?<path>[^()]+?):(?<line>\d+):(?<column>\d+)\)?( \{)?$"
        ),
    ),
    (LineForm::PlaceAfter, r"^\s*location: '(?<path>.+):(?<line>\d+):(?<column>\d+)'"),
    (LineForm::Message, r"^E\s+(?<message>.+)"),
    (
        LineForm::Message,
        r"^\s*(?<message>(error(\[\w+\])?|[\w.]*(Error|Exception)( \[\w+\])?): [^|].*)",
    ),
    (LineForm::Message, r"^\s*(not ok \d+( -)?|●|✖) (?<message>.+)"),
    (LineForm::Heading, r"^(?<path>/.+\.\w+)$"),
];

static PATTERNS: LazyLock<Vec<(LineForm, Regex)>> = LazyLock::new(|| {
    FORMS.map(|(form, pattern)| (form, Regex::new(pattern).expect("the pattern is valid"))).into()
});

/// A `LineForm` says what one line of output contributes to a problem.
#[derive(Clone, Copy)]
enum LineForm {
    /// The line has both a place and its message.
    Whole,
    /// The line has a place, whose message is the next line.
    PlaceFirst,
    /// The line is a stack frame on the way to a message. The last frame in the project counts.
    Frame,
    /// The line has a place for an earlier message. The first such place in the project counts.
    PlaceAfter,
    /// The line has a message, whose place is on another line.
    Message,
    /// The line names the file that the following lines are about.
    Heading,
    /// The line begins a warning. It clears the pending message, so that the warning's place is not
    /// taken for a problem's.
    Warning,
}

/// Returns the problems in the output of a failed command, each once.
pub fn in_output(output: &str, resolver: &PathResolver<'_>) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut seen = HashSet::new();
    let mut heading = None;
    let mut frame = None;
    let mut message = None;
    let mut lines = output.lines().peekable();

    while let Some(line) = lines.next() {
        let mut matching_forms =
            PATTERNS.iter().filter_map(|(form, pattern)| Some((*form, pattern.captures(line)?)));
        let Some((form, parts)) = matching_forms.next() else { continue };
        let path =
            parts.name("path").map_or(heading.clone(), |path| resolver.resolve(path.as_str()));
        let place = path.as_ref().and_then(|path| place_in(path, &parts));
        let message_on_line = parts.name("message").map(|text| text.as_str());

        let found = match form {
            LineForm::Whole => place.zip(message_on_line),
            LineForm::PlaceFirst => place.zip(lines.peek().copied()),
            LineForm::PlaceAfter => place.and_then(|place| Some((place, message.take()?))),
            LineForm::Message if frame.is_some() => frame.take().zip(message_on_line),
            LineForm::Frame => {
                frame = place.or(frame);
                None
            }
            LineForm::Heading => {
                heading = path;
                None
            }
            LineForm::Message | LineForm::Warning => {
                message = message_on_line;
                None
            }
        };
        let found = found.map(|(place, message)| Problem {
            message: wording::shorten(message.trim(), 400),
            ..place
        });
        problems.extend(found.filter(|problem| seen.insert(problem.clone())));
    }
    problems
}

/// Returns the first line and the last few lines of the output, to say why a command failed.
pub fn first_and_last_lines(output: &str) -> String {
    let lines: Vec<_> = output.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    // The first line often says what the last ones are about.
    let last = match lines.len().checked_sub(LAST_LINES + 2) {
        Some(_) => [&[lines[0], "…"], &lines[lines.len() - LAST_LINES..]].concat().join("\n"),
        None => lines.join("\n"),
    };
    if last.is_empty() {
        "it failed without a word".to_owned()
    } else {
        wording::shorten(&last, 600)
    }
}

#[cfg(test)]
mod tests {
    use workgate_history::store::PathState;
    use workgate_workspace::WorkspacePath;

    use super::*;

    #[track_caller]
    fn check(output: &str, expected: &str) {
        let paths = ["app/a.rs", "app/a.py", "app/a.ts", "app/deep/a_test.go"];
        let files =
            paths.map(|path| (WorkspacePath::root().join(path).unwrap(), PathState::Absent)).into();
        let cwd = WorkspacePath::root().child("app");
        let found =
            in_output(output, &PathResolver { root: "/w".as_ref(), cwd: &cwd, files: &files });
        assert_eq!(wording::list(found), expected);
    }

    #[test]
    fn a_place_and_its_message_are_found_on_one_line() {
        check("a.ts(1,7): error TS2322: No.", "app/a.ts:1:7: error TS2322: No.");
        check("a.py:3: error: Bad  [x]\na.py:3: note: See", "app/a.py:3: error: Bad  [x]");
        check("--- FAIL: TestA\n    a_test.go:9: got 1", "app/deep/a_test.go:9: got 1");
        check("[ERROR] /w/app/a.rs:[3,5] no symbol", "app/a.rs:3:5: no symbol");
        check("/w/app/a.ts\n  3:5  error  Unused\n  4:1  warning  Hm", "app/a.ts:3:5: Unused");
    }

    #[test]
    fn a_place_is_paired_with_the_message_before_or_after_it() {
        let rustc = "warning: unused\n --> app/a.rs:1:1\nerror[E1]: wrong\n --> app/a.rs:2:3";
        check(rustc, "app/a.rs:2:3: error[E1]: wrong");
        check("thread 't' panicked at app/a.rs:4:5:\nnot equal", "app/a.rs:4:5: not equal");
        check(
            "a.py:2: in t\n/lib/b.py:1: in f\nE   assert 1\nE    + where",
            "app/a.py:2: assert 1",
        );
        check("  File \"/w/app/a.py\", line 7, in t\nKeyError: 'k'", "app/a.py:7: KeyError: 'k'");
        let jest = "  ● adds\n    at f (node_modules/x.js:1:1)\n    at Object.t (a.ts:8:2)";
        check(jest, "app/a.ts:8:2: adds");
    }
}
