//! Where a git repository keeps its data, found without running git.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// The top of the work tree. It may lie above the workspace.
    pub top: PathBuf,
    /// Holds `HEAD` and the index.
    pub git_dir: PathBuf,
    /// Holds objects, refs, hooks and configuration. It differs in a linked worktree.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The repository whose work tree begins exactly at `folder`.
    pub fn at(folder: &Path) -> Option<Self> {
        let marker = folder.join(".git");
        let git_dir = if marker.is_dir() {
            dunce::canonicalize(marker).ok()?
        } else {
            pointer(&marker, "gitdir: ")?
        };
        let common_dir = pointer(&git_dir.join("commondir"), "").unwrap_or_else(|| git_dir.clone());

        git_dir.join("HEAD").is_file().then(|| Self { top: folder.to_owned(), git_dir, common_dir })
    }

    /// The nearest repository that holds `path`.
    pub fn owning(path: &Path) -> Option<Self> {
        path.ancestors().find_map(Self::at)
    }

    pub fn linked_worktrees(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let records = self.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
        let markers = records.filter_map(|record| pointer(&record.path().join("gitdir"), ""));
        markers.filter_map(|marker| Some(marker.parent()?.to_owned()))
    }
}

/// Reads a file whose one line names a folder, relative to the file.
fn pointer(file: &Path, label: &str) -> Option<PathBuf> {
    let is_plausible = file.metadata().is_ok_and(|found| found.is_file() && found.len() < 8192);
    let text = is_plausible.then(|| std::fs::read_to_string(file).ok())??;
    let target = text.strip_prefix(label)?.trim_end_matches(['\r', '\n']);
    dunce::canonicalize(file.parent()?.join(target)).ok()
}
