//! The `git_diff` tool shows the unstaged or staged changes, or recorded ones.

use workgate_history::edit::diff;
use workgate_history::range::Range;
use workgate_history::store::{Change, PathState};
use workgate_workspace::git::{Comparison, DiffContext, FileDiff, FileStatus, Git};

use super::diff_report::DiffReport;
use super::{RepositoryPaths, group_by_repository};
use crate::tools::history::named_range;
use crate::tools::prelude::*;

pub struct GitDiff;

/// The arguments say which changes to show, and in how much detail.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    #[serde(default)]
    mode: DiffMode,
    #[serde(default)]
    staged: bool,
    #[serde(default)]
    paths: Vec<String>,
    /// Show this change instead; needs no git.
    mutation_id: Option<String>,
    /// Or this task's, without the user's edits.
    task_id: Option<String>,
    /// Or all after this mutation or checkpoint.
    since: Option<String>,
}

// What is shown besides the list of files: their changed symbols, nothing, or their patches.
#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum DiffMode {
    #[default]
    Semantic,
    Summary,
    Patch,
}

impl Tool for GitDiff {
    const NAME: &str = "git_diff";
    const DESCRIPTION: &str = "Unstaged changes and untracked files, or the staged changes, or \
        recorded ones. semantic names the changed symbols, and patch gives the lines. For commits, use \
        git_history.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = DiffReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<DiffReport> {
        let paths = workspace_paths(call.workspace(), &arguments.paths)?;
        let diff_context = match arguments.mode {
            DiffMode::Semantic => DiffContext::WHOLE_FILE,
            DiffMode::Summary | DiffMode::Patch => DiffContext::USUAL,
        };

        let (mut files, notes) =
            match named_range(arguments.mutation_id, arguments.task_id, arguments.since)? {
                Some(range) => recorded_changes(call, &range, &paths, diff_context)?,
                None if arguments.staged => {
                    (staged_changes(call, &paths, diff_context)?, Vec::new())
                }
                None => (unstaged_changes(call, &paths, diff_context)?, Vec::new()),
            };
        files.sort_by(|a, b| a.path.cmp(&b.path));

        let report = match arguments.mode {
            DiffMode::Semantic => DiffReport::with_symbols(call, files)?,
            DiffMode::Summary => DiffReport::files_only(files),
            DiffMode::Patch => DiffReport::with_patches(files),
        };
        Ok(report.with_notes(notes))
    }
}

/// Describes a range from Workgate's own record. Also returns notes on what the diffs do not show.
fn recorded_changes(
    call: &Call<'_>,
    range: &Range,
    paths: &[WorkspacePath],
    diff_context: DiffContext,
) -> Result<(Vec<FileDiff>, Vec<String>)> {
    call.project.store.read(|db| {
        let net = range.net_change(db)?;
        Ok((net.diffs(db, call.workspace(), paths, diff_context), net.notes(paths)))
    })
}

fn staged_changes(
    call: &Call<'_>,
    paths: &[WorkspacePath],
    diff_context: DiffContext,
) -> Result<Vec<FileDiff>> {
    let mut files = Vec::new();
    for RepositoryPaths { git, paths } in group_by_repository(call, paths)? {
        files.extend(git.diff(Comparison::Staged, &paths, diff_context)?);
    }
    Ok(files)
}

/// Describes the unstaged changes, and also the untracked files, which git's diff leaves out.
fn unstaged_changes(
    call: &Call<'_>,
    paths: &[WorkspacePath],
    diff_context: DiffContext,
) -> Result<Vec<FileDiff>> {
    let mut files = Vec::new();
    for RepositoryPaths { git, paths } in group_by_repository(call, paths)? {
        files.extend(git.diff(Comparison::Unstaged, &paths, diff_context)?);
        files.extend(untracked_files(call, &git, &paths)?);
    }
    Ok(files)
}

/// Describes each untracked file as one that was added with its present content.
fn untracked_files(
    call: &Call<'_>,
    git: &Git<'_>,
    paths: &[WorkspacePath],
) -> Result<Vec<FileDiff>> {
    let workspace = call.workspace();
    let size_limit = workspace.settings.max_file_size.0;
    let entries = git.status(paths)?.entries;

    let mut changes = Vec::new();
    for entry in entries.into_iter().filter(|entry| entry.status == FileStatus::Untracked) {
        call.context().check()?;
        // What is too large, unreadable or a repository of its own is listed without content.
        let node = match workspace.stamp(&entry.path)? {
            Some(stamp) if stamp.size <= size_limit && !stamp.is_folder() => {
                PathState::observe_stamped(workspace, &entry.path, Some(stamp)).ok()
            }
            _ => None,
        };
        let after = node.unwrap_or(PathState::Opaque { fingerprint: 0 });
        changes.push(Change { path: entry.path, before: PathState::Absent, after });
    }

    let files = diff::describe(workspace, &changes, DiffContext::USUAL, |path, _| {
        workspace.read(path, size_limit).ok()
    });
    Ok(files.into_iter().map(|file| FileDiff { status: FileStatus::Untracked, ..file }).collect())
}
