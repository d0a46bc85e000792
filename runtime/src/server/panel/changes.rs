//! Shows the net change of a piece of work, file by file.

use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_base::wording;
use workgate_history::range::NetChange;
use workgate_history::store::{Change, GitChange, PathState};
use workgate_ipc_proto::{ChangedFile, WorkChanges, WorkId};
use workgate_workspace::WorkspacePath;
use workgate_workspace::git::DiffContext;

use super::MAX_DIFF_BYTES;
use super::work::range_of;
use crate::call::Project;

/// Nobody reads more files than this, and comparing them all would hold up the history.
const MAX_FILES: usize = 2000;

/// The files are compared with the disk for this long.
const DISK_TIMEOUT: Duration = Duration::from_secs(2);

/// Returns the changed files, or only the one at `path`.
pub fn of_work(project: &Project, work: &WorkId, path: Option<&str>) -> Result<WorkChanges> {
    let net = project.store.read(|db| range_of(work).net_change(db))?;
    let mut notes = net.notes(&[]);

    let file_count = net.files().count();
    let selected = match path {
        Some(path) => vec![project.workspace.path(path)?],
        None if file_count > MAX_FILES => {
            notes.push(format!("Only the first {MAX_FILES} of {file_count} files are shown."));
            net.files().take(MAX_FILES).cloned().collect()
        }
        None => Vec::new(),
    };
    let diffs = project
        .store
        .read(|db| Ok(net.diffs(db, &project.workspace, &selected, DiffContext::USUAL)))?;

    let comparison = CallContext::with_timeout(DISK_TIMEOUT);
    let mut room = MAX_DIFF_BYTES;
    let mut files = Vec::new();
    for file in diffs {
        let is_compared = !comparison.is_over();
        let fits = file.patch.len() <= room || path.is_some();
        room = room.saturating_sub(if fits { file.patch.len() } else { 0 });
        files.push(ChangedFile {
            path: file.path.to_string(),
            status: wording::variant_name(file.status),
            additions: file.additions,
            deletions: file.deletions,
            version: version_of_file(&net, &file.path),
            has_changed_since: is_compared && differs_from_disk(project, &net, &file.path),
            diff: fits.then_some(file.patch),
        });
    }
    if comparison.is_over() {
        notes.push("Some files were not compared with the disk, and may have changed.".to_owned());
    }
    Ok(WorkChanges { files, version: version_of_all(&net), notes })
}

pub fn version_of_all(net: &NetChange) -> String {
    let in_git = GitChange::describe(&net.git);
    version_of(net.changes.iter().map(describe).chain(in_git).collect())
}

pub fn version_of_file(net: &NetChange, path: &WorkspacePath) -> String {
    version_of(net.change_of(path).map(describe).unwrap_or_default())
}

fn version_of(description: String) -> String {
    format!("{:x}", Hash::of(description).short())
}

fn describe(change: &Change) -> String {
    format!("{}{:?}{:?}", change.path, change.before, change.after)
}

fn differs_from_disk(project: &Project, net: &NetChange, path: &WorkspacePath) -> bool {
    let now = PathState::observe(&project.workspace, path).unwrap_or(PathState::Absent);
    net.change_of(path).is_some_and(|change| change.after != now)
}
