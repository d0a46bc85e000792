//! Finds where a git repository keeps its data, without running git.

use std::path::{Path, PathBuf};

/// Each pair is an entry in git's folder, and the unfinished operation that its presence marks.
const UNFINISHED_OPERATIONS: [(&str, &str); 6] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

/// A file of this size or more is not taken for one of git's pointer files.
const POINTER_FILE_LIMIT_BYTES: u64 = 8192;

/// This holds the absolute paths of the folders that make up a git repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// The top of the work tree. It may lie above the workspace.
    pub top: PathBuf,
    /// The folder that holds `HEAD` and the index.
    pub git_dir: PathBuf,
    /// The folder that holds objects, refs, hooks and configuration. It differs from `git_dir` in a
    /// linked worktree.
    pub common_dir: PathBuf,
}

impl Repository {
    /// Returns the name of the git command that is half done here, if one is.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let is_marked = |(marker, _): &&(&str, _)| self.git_dir.join(marker).exists();
        UNFINISHED_OPERATIONS.iter().find(is_marked).map(|&(_, operation)| operation)
    }

    /// Returns the repository whose work tree begins exactly at `folder`.
    pub fn at(folder: &Path) -> Option<Self> {
        let dot_git = folder.join(".git");
        let git_dir = if dot_git.is_dir() {
            dunce::canonicalize(dot_git).ok()?
        } else {
            follow_pointer_file(&dot_git, "gitdir: ")?
        };
        let common_dir =
            follow_pointer_file(&git_dir.join("commondir"), "").unwrap_or_else(|| git_dir.clone());

        if !git_dir.join("HEAD").is_file() {
            return None;
        }
        Some(Self { top: folder.to_owned(), git_dir, common_dir })
    }

    /// Whether the other is a linked worktree or a submodule whose data lies in this one's.
    pub fn holds(&self, other: &Self) -> bool {
        other.git_dir != self.git_dir
            && other.git_dir != self.common_dir
            && other.git_dir.starts_with(&self.common_dir)
    }

    /// Returns the nearest repository that holds `path`.
    pub fn owning(path: &Path) -> Option<Self> {
        path.ancestors().find_map(Self::at)
    }

    /// Returns the top of the innermost of this repository's work trees that holds `path`. A
    /// folder whose `.git` merely points here does not count.
    pub fn work_tree_holding(&self, path: &Path) -> Option<PathBuf> {
        let main = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        let tops =
            self.linked_worktrees().chain(main.map(Path::to_owned)).chain([self.top.clone()]);
        let is_own = |top: &PathBuf| {
            path.starts_with(top)
                && Self::at(top).is_some_and(|other| other.common_dir == self.common_dir)
        };
        tops.filter(is_own).max_by_key(|top| top.components().count())
    }

    /// Whether the repository's ignore files exclude one of its folders.
    pub fn ignores_folder(&self, folder: &Path) -> bool {
        crate::tree::is_ignored_folder(self, folder)
    }

    /// Returns the top folder of each worktree that is linked to this repository.
    pub fn linked_worktrees(&self) -> impl Iterator<Item = PathBuf> + use<> {
        // Git keeps a record for each worktree, which points to the `.git` file at its top.
        let records = self.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
        records.filter_map(|record| {
            let dot_git = follow_pointer_file(&record.path().join("gitdir"), "")?;
            Some(dot_git.parent()?.to_owned())
        })
    }
}

/// Reads a file whose one line is `prefix` and a path, and returns the real path that it names. A
/// relative path starts from the file's folder.
fn follow_pointer_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    let metadata = file.metadata().ok()?;
    if !metadata.is_file() || metadata.len() >= POINTER_FILE_LIMIT_BYTES {
        return None;
    }

    let text = std::fs::read_to_string(file).ok()?;
    let target = text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']);
    dunce::canonicalize(file.parent()?.join(target)).ok()
}
