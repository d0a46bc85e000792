//! The branch, and which files differ from the last commit.

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::error::Result;

use super::{Arguments, Git, fields, lossy};
use crate::WorkspacePath;

/// Files in git's folder that mark an unfinished operation.
const UNFINISHED: [(&str, &str); 6] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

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

#[derive(Default)]
pub struct Status {
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub head: Option<String>,
    pub upstream: Option<String>,
    pub ahead: u32,
    pub behind: u32,
    pub in_progress: Option<&'static str>,
    pub entries: Vec<StatusEntry>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StatusEntry {
    pub path: WorkspacePath,
    pub status: FileStatus,
    pub staged: bool,
    pub unstaged: bool,
    pub from: Option<WorkspacePath>,
}

impl FileStatus {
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
    pub fn status(&self, paths: &[WorkspacePath]) -> Result<Status> {
        let arguments = Arguments::of(&["status", "--porcelain=v2", "-z", "--branch"])
            .with("--untracked-files=all")
            .with_all(self.submodule_option())
            .with_all(self.pathspecs(paths));
        let listing = self.read_work_tree(arguments)?;

        let mut status = Status::default();
        let mut lines = fields(&listing);
        while let Some(line) = lines.next() {
            match line.strip_prefix(b"# branch.") {
                Some(header) => status.read_header(&lossy(header)),
                None => {
                    let from = line.starts_with(b"2 ").then(|| lines.next()).flatten();
                    status.entries.extend(self.entry(line, from));
                }
            }
        }
        status.entries.sort_by(|a, b| a.path.cmp(&b.path));

        let is_marked = |marker: &str| self.repository.git_dir.join(marker).exists();
        status.in_progress = UNFINISHED.iter().find(|pair| is_marked(pair.0)).map(|pair| pair.1);
        Ok(status)
    }

    fn entry(&self, line: &[u8], from: Option<&[u8]>) -> Option<StatusEntry> {
        let (columns, status, staged, unstaged) = match *line {
            [b'?', ..] => (2, FileStatus::Untracked, false, true),
            [b'u', ..] => (11, FileStatus::Conflicted, false, true),
            [kind @ (b'1' | b'2'), _, index, work_tree, ..] => {
                let decisive = if index == b'.' || work_tree == b'D' { work_tree } else { index };
                let columns = if kind == b'1' { 9 } else { 10 };
                (columns, FileStatus::from_letter(decisive), index != b'.', work_tree != b'.')
            }
            _ => return None,
        };
        Some(StatusEntry {
            path: self.path_from_top(line.splitn_str(columns, " ").last()?)?,
            status,
            staged,
            unstaged,
            from: from.and_then(|from| self.path_from_top(from)),
        })
    }

    /// Status gives paths from the repository's top, which may lie above the workspace.
    fn path_from_top(&self, path: &[u8]) -> Option<WorkspacePath> {
        let top = self.repository.top.as_os_str().as_encoded_bytes();
        self.workspace.confine(&[top, b"/", path].concat()).ok()
    }
}

impl Status {
    fn read_header(&mut self, header: &str) {
        let count = |signed: &str| signed.parse().map_or(0, i32::unsigned_abs);
        match header.split(' ').collect::<Vec<_>>()[..] {
            ["oid", id] if id != "(initial)" => self.head = Some(id.to_owned()),
            ["head", name] if name != "(detached)" => self.branch = Some(name.to_owned()),
            ["upstream", name] => self.upstream = Some(name.to_owned()),
            ["ab", ahead, behind] => (self.ahead, self.behind) = (count(ahead), count(behind)),
            _ => {}
        }
    }
}
