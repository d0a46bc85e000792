//! Reads the current branch, and which files differ from the last commit.

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::error::Result;

use super::{Arguments, Git, lossy_string, nul_separated};
use crate::WorkspacePath;

/// This is the way in which a file has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
    Untracked,
    Conflicted,
}

/// This is what `git status` reports about a repository.
#[derive(Default)]
pub struct RepositoryStatus {
    /// The current branch, or `None` when HEAD is detached.
    pub branch: Option<String>,
    /// The id of the commit at HEAD, or `None` before the first commit.
    pub head: Option<String>,
    pub upstream: Option<String>,
    /// The number of commits that the branch has and its upstream lacks.
    pub ahead: u32,
    /// The number of commits that the upstream has and the branch lacks.
    pub behind: u32,
    /// The name of an unfinished operation, such as a merge or a rebase.
    pub in_progress: Option<&'static str>,
    /// The changed files, sorted by path.
    pub entries: Vec<StatusEntry>,
}

/// This is one changed file in the status of a repository.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StatusEntry {
    pub path: WorkspacePath,
    pub status: FileStatus,
    pub staged: bool,
    pub unstaged: bool,
    /// The former path of a file that was renamed or copied.
    pub from: Option<WorkspacePath>,
}

impl FileStatus {
    /// Converts one of git's status letters. A copy counts as an added file.
    pub(super) fn from_letter(letter: u8) -> Self {
        match letter {
            b'A' | b'C' => Self::Added,
            b'D' => Self::Deleted,
            b'R' => Self::Renamed,
            b'U' => Self::Conflicted,
            _ => Self::Modified,
        }
    }
}

impl std::fmt::Display for FileStatus {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl Git<'_> {
    /// Returns the state of the branch, and the changed files within `paths`.
    pub fn status(&self, paths: &[WorkspacePath]) -> Result<RepositoryStatus> {
        let arguments = Arguments::of(&["status", "--porcelain=v2", "-z", "--branch"])
            .with("--untracked-files=all")
            .with_all(self.submodule_option())
            .with_all(self.pathspecs(paths));
        let listing = self.run_on_work_tree(arguments)?;

        let mut status = RepositoryStatus::default();
        let mut lines = nul_separated(&listing);
        while let Some(line) = lines.next() {
            if let Some(header) = line.strip_prefix(b"# branch.") {
                status.read_branch_header(&lossy_string(header));
                continue;
            }
            // The line of a rename or copy is followed by the former path.
            let from = if line.starts_with(b"2 ") { lines.next() } else { None };
            if let Some(entry) = self.parse_status_entry(line, from) {
                status.entries.push(entry);
            }
        }

        status.entries.sort_by(|a, b| a.path.cmp(&b.path));
        status.in_progress = self.repository.unfinished_operation();
        Ok(status)
    }

    /// Parses the line of one file in git's porcelain v2 format. Returns `None` for any other line,
    /// and for a file outside the workspace.
    fn parse_status_entry(&self, line: &[u8], from: Option<&[u8]>) -> Option<StatusEntry> {
        // The path is the last column, and may itself hold spaces.
        let column_count = match line.first()? {
            b'?' => 2,
            b'1' => 9,
            b'2' => 10,
            b'u' => 11,
            _ => return None,
        };
        let path = self.path_from_top(line.splitn_str(column_count, " ").last()?)?;
        let from = from.and_then(|from| self.path_from_top(from));

        let mut staged = false;
        let mut unstaged = true;
        let status = match *line {
            [b'?', ..] => FileStatus::Untracked,
            [b'u', ..] => FileStatus::Conflicted,
            // One letter is for the index and one for the work tree, and a dot means unchanged.
            [_, _, index, work_tree, ..] => {
                staged = index != b'.';
                unstaged = work_tree != b'.';
                let decisive = if !staged || work_tree == b'D' { work_tree } else { index };
                FileStatus::from_letter(decisive)
            }
            _ => return None,
        };
        Some(StatusEntry { path, status, staged, unstaged, from })
    }

    /// Converts a path in the output of `git status` or the plumbing. Those start from the top,
    /// which may lie above the workspace.
    pub fn path_from_top(&self, path: &[u8]) -> Option<WorkspacePath> {
        let top = self.repository.top.as_os_str().as_encoded_bytes();
        self.workspace.confine(&[top, b"/", path].concat()).ok()
    }
}

impl RepositoryStatus {
    /// Takes in the rest of a header line that began with `# branch.`.
    fn read_branch_header(&mut self, header: &str) {
        let count = |signed: &str| signed.parse().map_or(0, i32::unsigned_abs);
        let words: Vec<_> = header.split(' ').collect();
        match words[..] {
            ["oid", id] if id != "(initial)" => self.head = Some(id.to_owned()),
            ["head", name] if name != "(detached)" => self.branch = Some(name.to_owned()),
            ["upstream", name] => self.upstream = Some(name.to_owned()),
            ["ab", ahead, behind] => {
                self.ahead = count(ahead);
                self.behind = count(behind);
            }
            _ => {}
        }
    }
}
