//! Tells from a file's path what it is called, and how likely it is to answer a question.

use workgate_grammars::language_of;
use workgate_workspace::WorkspacePath;

use super::question::Question;
use super::words::words;
use crate::index::unread::UnreadKind;

/// A file with one of these names goes by that of its folder.
const NAMELESS: [&str; 5] = ["__init__", "index", "lib", "main", "mod"];

/// Files with these endings are generated or translated. They repeat words that mean something
/// elsewhere, so only their paths are searched.
const DATA_ENDINGS: [&str; 15] = [
    "-lock.json",
    "-lock.yaml",
    ".csv",
    ".jsonl",
    ".lock",
    ".log",
    ".map",
    ".min.css",
    ".min.js",
    ".po",
    ".pot",
    ".snap",
    ".sum",
    ".svg",
    ".tsv",
];

const DECLARATION_ENDINGS: [&str; 4] = [".d.cts", ".d.mts", ".d.ts", ".pyi"];

/// A path with one of these words holds something beside the project's own work.
const SIDELINE_WORDS: [&str; 11] = [
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "changelog",
    "changes",
    "example",
    "examples",
    "locale",
    "releases",
    "vendor",
];

const TEST_PENALTY: f32 = 4.5;
const PROSE_PENALTY: f32 = 3.6;
const DECLARATION_PENALTY: f32 = 2.5;
const SIDELINE_PENALTY: f32 = 1.2;

/// These are the two parts of a path that say what a file is about.
pub(super) struct PathParts {
    pub folders: String,
    /// The file's name without its extension.
    pub name: String,
}

impl PathParts {
    pub(super) fn of(path: &WorkspacePath) -> Self {
        let text = String::from_utf8_lossy(path.as_bytes());
        let (folders, file) = text.rsplit_once('/').unwrap_or(("", &text));
        let stem = file.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty());

        let (folders, name) = match stem.unwrap_or(file) {
            name if NAMELESS.contains(&name) && !folders.is_empty() => {
                folders.rsplit_once('/').unwrap_or(("", folders))
            }
            name => (folders, name),
        };
        Self { folders: folders.to_owned(), name: name.to_owned() }
    }
}

pub(super) fn is_data(path: &WorkspacePath) -> bool {
    DATA_ENDINGS.iter().any(|ending| path.as_bytes().ends_with(ending.as_bytes()))
}

/// This holds what is taken off the score of each sort of file. Most questions are about the code
/// that does something, and not about its tests, docs, types or examples.
pub(super) struct Penalties {
    test: f32,
    prose: f32,
    declarations: f32,
    sideline: f32,
}

impl Penalties {
    pub(super) fn for_question(question: &Question) -> Self {
        let unless_asked_for = |words: &[&str], penalty| {
            if question.mentions(words) { penalty / 4.0 } else { penalty }
        };
        Self {
            test: unless_asked_for(&["test", "spec"], TEST_PENALTY),
            prose: unless_asked_for(&["docs", "documentation", "guide", "readme"], PROSE_PENALTY),
            declarations: unless_asked_for(&["typescript", "typings", "stub"], DECLARATION_PENALTY),
            sideline: unless_asked_for(&["benchmark", "changelog", "example"], SIDELINE_PENALTY),
        }
    }

    pub(super) fn of(&self, path: &WorkspacePath) -> f32 {
        let is_code = language_of(path.as_bytes()).is_some()
            || UnreadKind::of(path).is_some_and(|kind| !kind.is_markup());
        let text = String::from_utf8_lossy(path.as_bytes()).to_lowercase();
        let is_sideline = words(&text).any(|word| SIDELINE_WORDS.contains(&word));
        let only_declares = DECLARATION_ENDINGS.iter().any(|ending| text.ends_with(ending));

        let penalties = [
            (path.is_test(), self.test),
            (!is_code, self.prose),
            (only_declares, self.declarations),
            (is_sideline, self.sideline),
        ];
        penalties.into_iter().filter(|(applies, _)| *applies).map(|(_, penalty)| penalty).sum()
    }
}
