//! Finds problems, with a path and a line, in the output of a compiler, linter or test runner. Each
//! of these tools writes a place and a message, on one line or on two, in either order.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use workgate_base::wording;
use workgate_code::syntax::Problem;
use workgate_history::store::PathState;
use workgate_workspace::WorkspacePath;

const MAX_PROBLEMS: usize = 50;
const LAST_LINES: usize = 5;

/// The pattern of each form of line, in the order in which the patterns are tried.
const FORMS: [(LineForm, &str); 13] = [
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

/// A `PathResolver` finds the workspace file that a path in a command's output stands for.
struct PathResolver<'a> {
    root: &'a Path,
    cwd: &'a WorkspacePath,
    files: &'a BTreeMap<WorkspacePath, PathState>,
}

/// Returns the problems in the output of a failed command. The list is never empty: if no place is
/// found, the end of the output stands for the problem.
pub fn in_output(
    output: &str,
    root: &Path,
    cwd: &WorkspacePath,
    files: &BTreeMap<WorkspacePath, PathState>,
) -> Vec<Problem> {
    let resolver = PathResolver { root, cwd, files };
    let mut problems = Vec::new();
    let mut heading = None;
    let mut frame = None;
    let mut message = None;
    let mut lines = output.lines().peekable();

    while let Some(line) = lines.next().filter(|_| problems.len() < MAX_PROBLEMS) {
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
        problems.extend(found.filter(|problem| !problems.contains(problem)));
    }

    if problems.is_empty() {
        problems.push(Problem {
            path: None,
            line: None,
            column: None,
            message: first_and_last_lines(output),
        });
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

/// Returns a test runner's count of passed and skipped tests, if the output has exactly one such
/// line.
pub fn tally_in(output: &str) -> Option<String> {
    let tallies: Vec<_> = output.lines().filter(|line| line.contains(" passed")).collect();
    let [tally] = tallies[..] else { return None };
    Some(wording::shorten(tally.trim_matches([' ', '=']), 120))
}

/// Returns a problem at the place that a line names. Its message is still empty.
fn place_in(path: &WorkspacePath, parts: &Captures<'_>) -> Option<Problem> {
    let number = |name| parts.name(name)?.as_str().parse().ok();
    Some(Problem {
        path: Some(path.to_string()),
        line: Some(number("line")?),
        column: number("column"),
        message: String::new(),
    })
}

impl PathResolver<'_> {
    /// Resolves a path as a tool wrote it. A relative path is tried from `cwd` and each folder
    /// above it, because Cargo writes paths from its workspace's top. Failing that, it may be the
    /// end of exactly one path below `cwd`, because Go's tests write only the file's name.
    fn resolve(&self, written: &str) -> Option<WorkspacePath> {
        let written = Path::new(written);
        let existing = |folder: WorkspacePath, path: &Path| {
            folder
                .join(path.as_os_str().as_encoded_bytes())
                .filter(|path| self.files.contains_key(path))
        };
        if written.is_absolute() {
            return existing(WorkspacePath::root(), written.strip_prefix(self.root).ok()?);
        }
        let mut folders = [self.cwd.clone()].into_iter().chain(self.cwd.ancestors());
        folders.find_map(|folder| existing(folder, written)).or_else(|| {
            let mut namesakes = self.files.keys().filter(|path| {
                path.is_within(self.cwd) && AsRef::<Path>::as_ref(path).ends_with(written)
            });
            namesakes.next().filter(|_| namesakes.next().is_none()).cloned()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(output: &str, expected: &str) {
        let paths = ["app/a.rs", "app/a.py", "app/a.ts", "app/deep/a_test.go"];
        let files =
            paths.map(|path| (WorkspacePath::root().join(path).unwrap(), PathState::Absent)).into();
        let found = in_output(output, "/w".as_ref(), &WorkspacePath::root().child("app"), &files);
        assert_eq!(wording::list(found), expected);
    }

    #[test]
    fn a_place_and_its_message_are_found_on_one_line() {
        check("a.ts(1,7): error TS2322: No.", "app/a.ts:1:7: error TS2322: No.");
        check("a.py:3: error: Bad  [x]\na.py:3: note: See", "app/a.py:3: error: Bad  [x]");
        check("--- FAIL: TestA\n    a_test.go:9: got 1", "app/deep/a_test.go:9: got 1");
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

    #[test]
    fn without_a_place_the_end_of_the_output_is_the_problem() {
        check("\nsomething went wrong\n", "something went wrong");
    }
}
