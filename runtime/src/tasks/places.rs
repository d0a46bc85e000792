//! Finds the workspace's files among the paths that a command has printed.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use workgate_code::syntax::Problem;
use workgate_history::store::PathState;
use workgate_workspace::{PathMap, WorkspacePath};

/// Matches a path and a line in the ways in which stack traces write them.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    let path = r#"File "(?<quoted>[^"]+)", line |(file://)?(?<path>[^\s:("'\[]+\.\w+):(line )?"#;
    Regex::new(&format!(r"(?:{path})(?<line>\d+)(:(?<column>\d+))?")).expect("the pattern is valid")
});

/// A `PathResolver` finds the workspace file that a path in a command's output stands for.
pub struct PathResolver<'a> {
    pub root: &'a Path,
    pub cwd: &'a WorkspacePath,
    pub files: &'a BTreeMap<WorkspacePath, PathState>,
}

impl PathResolver<'_> {
    /// Returns the first place in a text that is in the workspace, as a problem without a message.
    pub fn first_place_in(&self, text: &str) -> Option<Problem> {
        PLACE.captures_iter(text).find_map(|parts| {
            let written = parts.name("path").or(parts.name("quoted"))?;
            place_in(&self.resolve(written.as_str())?, &parts)
        })
    }

    /// Resolves a path as a tool wrote it. A relative path is tried from `cwd` and each folder
    /// above it, because Cargo writes paths from its workspace's top. Failing that, it may be the
    /// end of exactly one path below `cwd`, because Go and Java write only the file's name.
    pub fn resolve(&self, written: &str) -> Option<WorkspacePath> {
        let existing = |folder: WorkspacePath, path: &Path| {
            folder
                .join(path.as_os_str().as_encoded_bytes())
                .filter(|path| self.files.contains_key(path))
        };
        let path = Path::new(written);
        if path.is_absolute() {
            return existing(WorkspacePath::root(), path.strip_prefix(self.root).ok()?);
        }
        let mut folders = [self.cwd.clone()].into_iter().chain(self.cwd.ancestors());
        folders.find_map(|folder| existing(folder, path)).or_else(|| {
            let ending = format!("/{written}");
            let mut namesakes = self
                .files
                .inside(self.cwd)
                .map(|(path, _)| path)
                .filter(|path| path.as_bytes().ends_with(ending.as_bytes()));
            namesakes.next().filter(|_| namesakes.next().is_none()).cloned()
        })
    }
}

/// Returns a problem at the `line` and `column` of a match. Its message is still empty.
pub fn place_in(path: &WorkspacePath, parts: &Captures<'_>) -> Option<Problem> {
    let number = |name| parts.name(name)?.as_str().parse().ok();
    Some(Problem {
        path: Some(path.to_string()),
        line: Some(number("line")?),
        column: number("column"),
        ..Problem::default()
    })
}
