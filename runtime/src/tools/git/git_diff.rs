use workgate_history::edit::diff;
use workgate_history::store::{Change, Node};
use workgate_workspace::git::{Comparison, DiffContext, FileDiff, FileStatus, Git};

use super::differences::Differences;
use crate::tools::prelude::*;

pub struct GitDiff;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    #[serde(default)]
    mode: Mode,
    #[serde(default)]
    staged: bool,
    #[serde(default)]
    paths: Vec<String>,
    /// Show this change instead; needs no git.
    mutation_id: Option<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Semantic,
    Summary,
    Patch,
}

impl Tool for GitDiff {
    const NAME: &str = "git_diff";
    const DESCRIPTION: &str = "Unstaged changes and untracked files, or the staged changes, or one \
        mutation. semantic names the changed symbols, and patch gives the lines. For commits, use \
        git_history.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Differences;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Differences> {
        let paths = paths_of(call.workspace(), &arguments.paths)?;
        let mut files = Vec::new();
        let diff_context = if arguments.mode == Mode::Semantic {
            DiffContext::WHOLE_FILE
        } else {
            DiffContext::USUAL
        };
        if let Some(id) = &arguments.mutation_id {
            files = call.project.checkpoints.describe_mutation(id, diff_context)?;
            files.retain(|file| {
                file.from.iter().chain([&file.path]).any(|path| path.is_selected_by(&paths))
            });
        } else {
            for (git, paths) in super::repositories(call, &paths)? {
                if arguments.staged {
                    files.extend(git.diff(Comparison::Staged, &paths, diff_context)?);
                } else {
                    files.extend(git.diff(Comparison::Unstaged, &paths, diff_context)?);
                    files.extend(untracked(call, &git, &paths)?);
                }
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        match arguments.mode {
            Mode::Semantic => Differences::with_symbols(call, files),
            mode => Ok(Differences::new(files, mode == Mode::Patch)),
        }
    }
}

fn untracked(call: &Call<'_>, git: &Git<'_>, paths: &[WorkspacePath]) -> Result<Vec<FileDiff>> {
    let workspace = call.workspace();
    let limit = workspace.settings.max_file_size.0;
    let mut changes = Vec::new();
    for entry in
        git.status(paths)?.entries.into_iter().filter(|entry| entry.status == FileStatus::Untracked)
    {
        call.context().check()?;
        let stamp =
            workspace.stamp(&entry.path)?.filter(|stamp| stamp.size <= limit && !stamp.is_folder());
        // What is too large, unreadable or a repository of its own is listed without content.
        let node =
            stamp.and_then(|stamp| Node::observe_stamped(workspace, &entry.path, Some(stamp)).ok());
        let after = node.unwrap_or(Node::Opaque { fingerprint: 0 });
        changes.push(Change { path: entry.path, before: Node::Absent, after });
    }

    let files = diff::describe(workspace, &changes, DiffContext::USUAL, |path, _| {
        workspace.read(path, limit).ok()
    });
    Ok(files.into_iter().map(|file| FileDiff { status: FileStatus::Untracked, ..file }).collect())
}
