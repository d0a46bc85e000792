//! The `git_history` tool lists commits, shows one of them, or blames the lines of a file.

use workgate_workspace::git::short_id;
use workgate_workspace::git::{BlameEntry, Commit, Comparison, DiffContext, Git, Revision};

use super::diff_report::DiffReport;
use super::{RepositoryPaths, group_by_repository};
use crate::tools::prelude::*;

/// No commit takes up fewer bytes of a page, which bounds how many commits a page can need.
const MIN_BYTES_PER_COMMIT: usize = 50;

pub struct GitHistory;

/// The arguments choose the action, and the revision and path that it applies to.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    /// Default HEAD; log also takes a range.
    revision: Option<String>,
    path: Option<String>,
    #[schemars(range(min = 1))]
    start_line: Option<usize>,
    #[schemars(range(min = 1))]
    end_line: Option<usize>,
}

// What to ask of git. Each action is like git's subcommand of the same name.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Log,
    Show,
    Blame,
}

/// The result has `commits` for `log`, `commit` and its diff for `show`, and `entries` for `blame`.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    commits: Option<Vec<Commit>>,
    commit: Option<Commit>,
    entries: Option<Vec<BlameEntry>>,
    total_results: Option<usize>,
    #[serde(flatten)]
    differences: Option<DiffReport>,
    #[serde(skip)]
    window: Option<ReportWindow>,
}

impl Tool for GitHistory {
    const NAME: &str = "git_history";
    const DESCRIPTION: &str = "log lists commits, show gives one with its diff, and blame says who \
        last changed the lines of a path. For uncommitted changes, use git_diff.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let revision = arguments.revision.as_deref().map(Revision::new).transpose()?;
        let paths = workspace_paths(call.workspace(), arguments.path.as_slice())?;
        let RepositoryPaths { git, paths } = only_repository(call, &paths)?;
        let head = Revision::new("HEAD")?;

        match arguments.action {
            // Before the first commit there is no HEAD, and the log is empty.
            Action::Log if revision.is_none() && git.resolve(&head).is_err() => Ok(Output {
                commits: Some(Vec::new()),
                total_results: Some(0),
                ..Output::default()
            }),
            Action::Log => log(call, &git, &revision.unwrap_or(head), &paths),
            Action::Show => show(&git, &revision.unwrap_or(head), &paths),
            Action::Blame => {
                required(arguments.path.as_ref(), "path")?;
                blame(call, &git, revision, &paths[0], arguments.line_range())
            }
        }
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let count_label = if self.commits.is_some() { "commits" } else { "lines" };
        let commits = self.commits.iter().flatten().chain(&self.commit).map(commit_row);
        let body = self.commit.as_ref().and_then(|commit| commit.body.clone());
        let blamed_lines = self.entries.iter().flatten().map(blame_row);

        let view = View::default()
            .optional(count_label, self.total_results)
            .rows(&["commit", "date", "author", "subject"], commits)
            .text(body.unwrap_or_default())
            .rows(&["line", "commit", "date", "author", "text"], blamed_lines);
        match &self.differences {
            Some(differences) => differences.add_to(view),
            None => view,
        }
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        if let Some(commits) = &mut self.commits {
            slicer.items(commits);
        }
        if let Some(entries) = &mut self.entries {
            slicer.items(entries);
        }
        if let Some(body) = self.commit.as_mut().and_then(|commit| commit.body.as_mut()) {
            slicer.text(body);
        }
        if let Some(differences) = &mut self.differences {
            differences.slice(slicer);
        }
    }

    fn window(&self) -> Option<ReportWindow> {
        self.window
    }
}

impl Arguments {
    /// Formats the lines to blame as git's `-L` takes them. `None` stands for the whole file.
    fn line_range(&self) -> Option<String> {
        if self.start_line.is_none() && self.end_line.is_none() {
            return None;
        }
        let start = self.start_line.unwrap_or(1);
        let end = self.end_line.map_or(String::new(), |end| end.to_string());
        Some(format!("{start},{end}"))
    }
}

/// Finds the repository that the paths concern. It is an error if there are several.
fn only_repository<'a>(call: &'a Call<'_>, paths: &[WorkspacePath]) -> Result<RepositoryPaths<'a>> {
    let mut repositories = group_by_repository(call, paths)?;
    if repositories.len() > 1 {
        let tops = wording::list(repositories.iter().map(|repository| &repository.git.base));
        let message = format!("there are several repositories: {tops}");
        return Err(Error::new(Code::Ambiguous, message, "Pass one of them as `path`."));
    }
    Ok(repositories.remove(0))
}

/// Lists as many commits as the call's page could hold, without the bodies of their messages.
fn log(
    call: &Call<'_>,
    git: &Git<'_>,
    revision: &Revision,
    paths: &[WorkspacePath],
) -> Result<Output> {
    // The page's start counts commits, and its length is the budget in bytes.
    let page = call.wanted_range();
    let max_commits = page.len() / MIN_BYTES_PER_COMMIT + 2;
    let mut commits = git.log(revision, paths, page.start..page.start + max_commits)?;
    for commit in &mut commits {
        commit.body = None;
    }

    // A new commit moves all the others, so a cursor is valid only while the total is the same.
    let total = git.count_commits(revision, paths)?;
    Ok(Output {
        commits: Some(commits),
        total_results: Some(total),
        window: Some(ReportWindow { start: page.start, version: total as u64 }),
        ..Output::default()
    })
}

fn show(git: &Git<'_>, revision: &Revision, paths: &[WorkspacePath]) -> Result<Output> {
    let id = git.resolve(revision)?;
    let commit = git.commit(&id)?;
    let files = git.diff(Comparison::Commit(&id), paths, DiffContext::USUAL)?;
    Ok(Output {
        commit,
        differences: Some(DiffReport::with_patches(files)),
        window: Some(ReportWindow::versioned_by(id.as_str())),
        ..Output::default()
    })
}

/// Blames the file as it is at the revision, or without one as it is in the work tree.
fn blame(
    call: &Call<'_>,
    git: &Git<'_>,
    revision: Option<Revision>,
    path: &WorkspacePath,
    line_range: Option<String>,
) -> Result<Output> {
    call.workspace().refuse_secret(path)?;
    let commit = revision.map(|revision| git.resolve(&revision)).transpose()?;
    let entries = git.blame(commit.as_ref(), path, line_range)?;
    Ok(Output { total_results: Some(entries.len()), entries: Some(entries), ..Output::default() })
}

fn commit_row(commit: &Commit) -> [String; 4] {
    [
        short_id(&commit.id).to_owned(),
        day_of(&commit.date),
        commit.author.clone(),
        commit.subject.clone(),
    ]
}

fn blame_row(entry: &BlameEntry) -> [String; 5] {
    [
        entry.line.to_string(),
        short_id(&entry.commit).to_owned(),
        day_of(&entry.date),
        entry.author.clone(),
        entry.text.clone(),
    ]
}

/// Returns the part of an ISO 8601 time that comes before the time of day.
fn day_of(time: &str) -> String {
    time.chars().take("2000-01-01".len()).collect()
}
