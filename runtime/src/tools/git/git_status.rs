use workgate_workspace::git::StatusEntry;

use crate::tools::prelude::*;

pub struct GitStatus;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// Only below this path, in the repository that owns it.
    path: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    /// Where there is one repository.
    #[serde(flatten)]
    branch: Option<Branch>,
    /// Where there are several.
    repositories: Option<Vec<Named>>,
    entries: Vec<StatusEntry>,
    total_results: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Branch {
    branch: Option<String>,
    head: Option<String>,
    upstream: Option<String>,
    ahead: u32,
    behind: u32,
    in_progress: Option<&'static str>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Named {
    path: WorkspacePath,
    #[serde(flatten)]
    branch: Branch,
}

impl Tool for GitStatus {
    const NAME: &str = "git_status";
    const DESCRIPTION: &str = "The branch, and the files that are changed, staged or untracked. \
        For what changed in them, use git_diff.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let (mut repositories, mut entries) = (Vec::new(), Vec::new());
        for (git, paths) in
            super::repositories(call, &paths_of(call.workspace(), arguments.path.as_slice())?)?
        {
            let status = git.status(&paths)?;
            entries.extend(status.entries);
            let branch = Branch {
                branch: status.branch,
                head: status.head.map(|id| id.chars().take(12).collect()),
                upstream: status.upstream,
                ahead: status.ahead,
                behind: status.behind,
                in_progress: status.in_progress,
            };
            repositories.push(Named { path: git.base, branch });
        }

        let only = (repositories.len() == 1).then(|| repositories.remove(0).branch);
        Ok(Output {
            repositories: only.is_none().then_some(repositories),
            branch: only,
            total_results: entries.len(),
            entries,
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let repositories = self
            .repositories
            .iter()
            .flatten()
            .map(|each| [each.path.to_string(), each.branch.to_string()]);
        let entries = self.entries.iter().map(|entry| {
            let path = entry
                .from
                .as_ref()
                .map_or(entry.path.to_string(), |from| format!("{from} → {}", entry.path));
            let staging = match (entry.staged, entry.unstaged) {
                (true, true) => "partly staged",
                (true, false) => "staged",
                _ => "",
            };
            [entry.status.to_string(), path, staging.to_owned()]
        });
        View::default()
            .optional("branch", self.branch.as_ref())
            .rows(&["repository", "branch"], repositories)
            .text(format!("{} changed", wording::count(self.total_results, "file")))
            .rows(&["status", "path", "staging"], entries)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.entries);
    }
}

impl std::fmt::Display for Branch {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = self.branch.as_deref().unwrap_or("none (detached)");
        write!(out, "{name} at {}", self.head.as_deref().unwrap_or("no commit yet"))?;
        if let Some(upstream) = &self.upstream {
            write!(out, ", {} ahead of and {} behind {upstream}", self.ahead, self.behind)?;
        }
        self.in_progress.map_or(Ok(()), |operation| write!(out, ", {operation} in progress"))
    }
}
