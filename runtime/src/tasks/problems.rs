//! From the output of a compiler, linter or test runner to problems with a path and a line. Each
//! writes a place and a message, on one line or on two, in either order.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use workgate_base::wording;
use workgate_code::syntax::Problem;
use workgate_history::store::Node;
use workgate_workspace::WorkspacePath;

const MOST_PROBLEMS: usize = 50;
const LAST_LINES: usize = 5;

/// In the order in which they are tried.
const FORMS: [(Form, &str); 13] = [
    (Form::Warning, r"^warning\b|^\S+:\d+(:\d+)?: (warning|note):"),
    (Form::PlaceFirst, r"panicked at (?<path>.+?):(?<line>\d+):(?<column>\d+):$"),
    (Form::Frame, r#"^\s*File "(?<path>.+)", line (?<line>\d+)"#),
    (Form::Frame, r"^(?<path>.+\.py):(?<line>\d+): in \S+$"),
    (Form::Frame, r"^(file://)?(?<path>/.+\.[cm]?[jt]sx?):(?<line>\d+)$"),
    (
        Form::Whole,
        concat!(
            r"^\s*(vet: )?(?<path>[^\s:(][^:(]*\.\w+)",
            r"[:(](?<line>\d+)([:,](?<column>\d+))?\)?(:| -) (?<message>.+)"
        ),
    ),
    (Form::Whole, r"^\s+(?<line>\d+):(?<column>\d+)\s+error\s+(?<message>.+)"),
    (
        Form::PlaceAfter,
        concat!(
            r"^\s*(-->|❯|at:?)( .*\(| )(file://)?",
            r"(?<path>[^()]+?):(?<line>\d+):(?<column>\d+)\)?( \{)?$"
        ),
    ),
    (Form::PlaceAfter, r"^\s*location: '(?<path>.+):(?<line>\d+):(?<column>\d+)'"),
    (Form::Message, r"^E\s+(?<message>.+)"),
    (
        Form::Message,
        r"^\s*(?<message>(error(\[\w+\])?|[\w.]*(Error|Exception)( \[\w+\])?): [^|].*)",
    ),
    (Form::Message, r"^\s*(not ok \d+( -)?|●|✖) (?<message>.+)"),
    (Form::Heading, r"^(?<path>/.+\.\w+)$"),
];

static PATTERNS: LazyLock<Vec<(Form, Regex)>> = LazyLock::new(|| {
    FORMS.map(|(form, pattern)| (form, Regex::new(pattern).expect("the pattern is valid"))).into()
});

#[derive(Clone, Copy)]
enum Form {
    Whole,
    /// A place whose message is the next line.
    PlaceFirst,
    /// A place on the way to a message; the last one in the project counts.
    Frame,
    /// A place after a message; the first one in the project counts.
    PlaceAfter,
    Message,
    /// The file of the lines that follow.
    Heading,
    Warning,
}

struct Project<'a> {
    root: &'a Path,
    cwd: &'a WorkspacePath,
    files: &'a BTreeMap<WorkspacePath, Node>,
}

/// Never empty: where no place is found, the end of the output stands for the problem.
pub fn in_output(
    output: &str,
    root: &Path,
    cwd: &WorkspacePath,
    files: &BTreeMap<WorkspacePath, Node>,
) -> Vec<Problem> {
    let project = Project { root, cwd, files };
    let (mut problems, mut heading, mut frame, mut message) = (Vec::new(), None, None, None);
    let mut lines = output.lines().peekable();

    while let Some(line) = lines.next().filter(|_| problems.len() < MOST_PROBLEMS) {
        let mut readings =
            PATTERNS.iter().filter_map(|(form, pattern)| Some((*form, pattern.captures(line)?)));
        let Some((form, parts)) = readings.next() else { continue };
        let path = parts.name("path").map_or(heading.clone(), |path| project.file(path.as_str()));
        let (place, said) = (
            path.as_ref().and_then(|path| place_in(path, &parts)),
            parts.name("message").map(|text| text.as_str()),
        );

        let found = match form {
            Form::Whole => place.zip(said),
            Form::PlaceFirst => place.zip(lines.peek().copied()),
            Form::PlaceAfter => place.and_then(|place| Some((place, message.take()?))),
            Form::Message if frame.is_some() => frame.take().zip(said),
            Form::Frame => {
                frame = place.or(frame);
                None
            }
            Form::Heading => {
                heading = path;
                None
            }
            Form::Message | Form::Warning => {
                message = said;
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
            message: last_words(output),
        });
    }
    problems
}

pub fn last_words(output: &str) -> String {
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

/// A test runner's count of passed and skipped tests, if it gives just one.
pub fn tally_in(output: &str) -> Option<String> {
    let tallies: Vec<_> = output.lines().filter(|line| line.contains(" passed")).collect();
    let [tally] = tallies[..] else { return None };
    Some(wording::shorten(tally.trim_matches([' ', '=']), 120))
}

fn place_in(path: &WorkspacePath, parts: &Captures<'_>) -> Option<Problem> {
    let number = |name| parts.name(name)?.as_str().parse().ok();
    Some(Problem {
        path: Some(path.to_string()),
        line: Some(number("line")?),
        column: number("column"),
        message: String::new(),
    })
}

impl Project<'_> {
    /// Cargo writes paths from its workspace's top, and Go's tests write only the file's name.
    fn file(&self, written: &str) -> Option<WorkspacePath> {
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
            paths.map(|path| (WorkspacePath::root().join(path).unwrap(), Node::Absent)).into();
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
