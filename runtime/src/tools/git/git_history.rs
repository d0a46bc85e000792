use workgate_workspace::git::{BlameEntry, Commit, Comparison, DiffContext, Git, Revision};

use super::differences::Differences;
use crate::tools::prelude::*;

pub struct GitHistory;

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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Log,
    Show,
    Blame,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    commits: Option<Vec<Commit>>,
    commit: Option<Commit>,
    entries: Option<Vec<BlameEntry>>,
    total_results: Option<usize>,
    #[serde(flatten)]
    differences: Option<Differences>,
    #[serde(skip)]
    window: Option<Window>,
}

impl Tool for GitHistory {
    const NAME: &str = "git_history";
    const DESCRIPTION: &str = "log lists commits, show gives one with its diff, and blame says who \
        last changed the lines of a path. For uncommitted changes, use git_diff.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let given = arguments.revision.as_deref().map(Revision::new).transpose()?;
        let mut found =
            super::repositories(call, &paths_of(call.workspace(), arguments.path.as_slice())?)?;
        if found.len() > 1 {
            let tops = wording::list(found.iter().map(|(git, _)| &git.base));
            let message = format!("there are several repositories: {tops}");
            return Err(Error::new(Code::Ambiguous, message, "Pass one of them as `path`."));
        }
        let (git, paths) = found.remove(0);
        let head = Revision::new("HEAD")?;

        match arguments.action {
            Action::Log if given.is_none() && git.resolve(&head).is_err() => Ok(Output {
                commits: Some(Vec::new()),
                total_results: Some(0),
                ..Output::default()
            }),
            Action::Log => log(call, &git, &given.unwrap_or(head), &paths),
            Action::Show => show(&git, &git.resolve(&given.unwrap_or(head))?, &paths),
            Action::Blame => {
                needed(arguments.path, "path")?;
                call.workspace().refuse_secret(&paths[0])?;
                let commit = given.map(|revision| git.resolve(&revision)).transpose()?;
                let end = arguments.end_line.map_or(String::new(), |end| end.to_string());
                let lines = arguments
                    .start_line
                    .or(arguments.end_line.and(Some(1)))
                    .map(|start| format!("{start},{end}"));

                let entries = git.blame(commit.as_ref(), &paths[0], lines)?;
                Ok(Output {
                    total_results: Some(entries.len()),
                    entries: Some(entries),
                    ..Output::default()
                })
            }
        }
    }
}

fn log(
    call: &Call<'_>,
    git: &Git<'_>,
    revision: &Revision,
    paths: &[WorkspacePath],
) -> Result<Output> {
    // No commit takes fewer than 50 bytes of a page.
    let wanted = call.wanted();
    let mut commits =
        git.log(revision, paths, wanted.start..wanted.start + wanted.len() / 50 + 2)?;
    commits.iter_mut().for_each(|commit| commit.body = None);

    let total = git.count_commits(revision, paths)?;
    Ok(Output {
        commits: Some(commits),
        total_results: Some(total),
        window: Some(Window { start: wanted.start, version: total as u64 }),
        ..Output::default()
    })
}

fn show(git: &Git<'_>, id: &Revision, paths: &[WorkspacePath]) -> Result<Output> {
    Ok(Output {
        commit: git.commit(id)?,
        differences: Some(Differences::new(
            git.diff(Comparison::Commit(id), paths, DiffContext::USUAL)?,
            true,
        )),
        window: Some(Window::over(id.as_str())),
        ..Output::default()
    })
}

impl Report for Output {
    fn view(&self) -> View {
        let short = |text: &str| text.chars().take(10).collect::<String>();
        let commits = self.commits.iter().flatten().chain(&self.commit);
        let commits = commits.map(|commit| {
            [short(&commit.id), short(&commit.date), commit.author.clone(), commit.subject.clone()]
        });
        let entries = self.entries.iter().flatten().map(|entry| {
            [
                entry.line.to_string(),
                short(&entry.commit),
                short(&entry.date),
                entry.author.clone(),
                entry.text.clone(),
            ]
        });

        let view = View::default()
            .optional(if self.commits.is_some() { "commits" } else { "lines" }, self.total_results)
            .rows(&["commit", "date", "author", "subject"], commits)
            .text(self.commit.as_ref().and_then(|commit| commit.body.clone()).unwrap_or_default())
            .rows(&["line", "commit", "date", "author", "text"], entries);
        self.differences.iter().fold(view, |view, differences| differences.add_to(view))
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        self.commits.iter_mut().for_each(|commits| cutter.items(commits));
        self.entries.iter_mut().for_each(|entries| cutter.items(entries));
        if let Some(body) = self.commit.as_mut().and_then(|commit| commit.body.as_mut()) {
            cutter.text(body);
        }
        self.differences.iter_mut().for_each(|differences| differences.cut(cutter));
    }

    fn window(&self) -> Option<Window> {
        self.window
    }
}
