//! The `git_status` tool shows the branch, and the files that are changed, staged or untracked.

use workgate_workspace::git::StatusEntry;

use super::{RepositoryPaths, group_by_repository};
use crate::tools::prelude::*;

pub struct GitStatus;

/// The arguments can narrow the status to one path.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// Only below this path, in the repository that owns it.
    path: Option<String>,
}

/// The result gives each repository's branch, and the changed files of all of them.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    /// The branch, if there is just one repository.
    #[serde(flatten)]
    branch: Option<BranchStatus>,
    /// The branches, if there are several repositories.
    repositories: Option<Vec<RepositoryBranch>>,
    entries: Vec<StatusEntry>,
    total_results: usize,
}

/// Where a repository's HEAD stands, by itself and against its upstream branch.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BranchStatus {
    /// `None` if HEAD is detached.
    branch: Option<String>,
    /// The start of the commit's id, or `None` before the first commit.
    head: Option<String>,
    upstream: Option<String>,
    ahead: u32,
    behind: u32,
    /// The operation of git that is unfinished, such as a merge.
    in_progress: Option<&'static str>,
}

/// The branch of one among several repositories, with the repository's path.
#[derive(Clone, Serialize, JsonSchema)]
struct RepositoryBranch {
    path: WorkspacePath,
    #[serde(flatten)]
    branch: BranchStatus,
}

impl Tool for GitStatus {
    const NAME: &str = "git_status";
    const DESCRIPTION: &str = "The branch, and the files that are changed, staged or untracked. \
        For what changed in them, use git_diff.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let paths = workspace_paths(call.workspace(), arguments.path.as_slice())?;

        let mut repositories = Vec::new();
        let mut entries = Vec::new();
        for RepositoryPaths { git, paths } in group_by_repository(call, &paths)? {
            let status = git.status(&paths)?;
            entries.extend(status.entries);
            let branch = BranchStatus {
                branch: status.branch,
                head: status.head.map(|id| id.chars().take(12).collect()),
                upstream: status.upstream,
                ahead: status.ahead,
                behind: status.behind,
                in_progress: status.in_progress,
            };
            repositories.push(RepositoryBranch { path: git.base, branch });
        }

        let total_results = entries.len();
        if repositories.len() == 1 {
            let branch = repositories.remove(0).branch;
            Ok(Output { branch: Some(branch), repositories: None, entries, total_results })
        } else {
            Ok(Output { branch: None, repositories: Some(repositories), entries, total_results })
        }
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let repositories = self.repositories.iter().flatten().map(RepositoryBranch::row);
        View::default()
            .optional("branch", self.branch.as_ref())
            .rows(&["repository", "branch"], repositories)
            .text(format!("{} changed", wording::count(self.total_results, "file")))
            .rows(&["status", "path", "staging"], self.entries.iter().map(entry_row))
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.entries);
    }
}

impl std::fmt::Display for BranchStatus {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = self.branch.as_deref().unwrap_or("none (detached)");
        write!(out, "{name} at {}", self.head.as_deref().unwrap_or("no commit yet"))?;
        if let Some(upstream) = &self.upstream {
            write!(out, ", {} ahead of and {} behind {upstream}", self.ahead, self.behind)?;
        }
        if let Some(operation) = self.in_progress {
            write!(out, ", {operation} in progress")?;
        }
        Ok(())
    }
}

impl RepositoryBranch {
    fn row(&self) -> [String; 2] {
        [self.path.to_string(), self.branch.to_string()]
    }
}

fn entry_row(entry: &StatusEntry) -> [String; 3] {
    let path = wording::moved(entry.from.as_ref(), &entry.path);
    let staging = match (entry.staged, entry.unstaged) {
        (true, true) => "partly staged",
        (true, false) => "staged",
        (false, _) => "",
    };
    [entry.status.to_string(), path, staging.to_owned()]
}
