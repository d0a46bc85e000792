//! Reads a repository's commits, and finds who last changed each line of a file.

use std::collections::HashMap;
use std::ffi::OsString;
use std::ops::Range;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;

use super::{Arguments, Git, lossy_string, nul_separated};
use crate::WorkspacePath;

const MAX_SUBJECT_BYTES: usize = 300;
const MAX_BLAMED_LINE_BYTES: usize = 240;

/// A revision is a caller's name for a commit or a range of commits. It has been checked, so that
/// git cannot take it for an option.
#[derive(Clone)]
pub struct Revision(String);

/// This is one commit, as results show it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Commit {
    pub id: String,
    pub author: String,
    pub date: String,
    pub subject: String,
    pub body: Option<String>,
}

/// This is one line of a file, with the commit that last changed it.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct BlameEntry {
    pub line: usize,
    /// The commit's id, which is all zeros for a line that is not committed yet.
    pub commit: String,
    pub author: String,
    pub date: String,
    pub text: String,
}

impl Revision {
    pub fn head() -> Self {
        Self("HEAD".to_owned())
    }

    pub fn new(text: &str) -> Result<Self> {
        // With a colon, the text could name the content of a secret file, or of a file outside the
        // workspace.
        if text.is_empty() || text.starts_with('-') || text.contains([':', '\0', '\n']) {
            return Err(Error::invalid(
                format!("`{text}` is not a revision"),
                "Give a commit id, branch, tag or range, such as HEAD~2 or main..HEAD. \
                 A file goes in `path`.",
            ));
        }
        Ok(Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Git<'_> {
    /// Returns the id of the single commit that a revision names.
    pub fn resolve(&self, revision: &Revision) -> Result<Revision> {
        let name = format!("{}^{{commit}}", revision.0);
        match self.run_on_git_data(Arguments::of(&["rev-parse", "--verify", "--quiet", &name])) {
            Ok(id) if id.trim().iter().all(u8::is_ascii_hexdigit) => {
                Ok(Revision(lossy_string(id.trim())))
            }
            _ => Err(Error::new(
                Code::NotFound,
                format!("there is no commit `{}`", revision.0),
                "git_history with action=log shows the commits that exist.",
            )),
        }
    }

    /// Returns the latest commit that a revision and HEAD have in common.
    pub fn fork_point(&self, revision: &Revision) -> Result<Revision> {
        let commit = self.resolve(revision)?;
        match self.run_on_git_data(Arguments::of(&["merge-base", &commit.0, "HEAD"])) {
            Ok(id) => Ok(Revision(lossy_string(id.trim()))),
            Err(_) => Err(Error::new(
                Code::NotFound,
                format!("`{}` and HEAD have no commit in common", revision.0),
                "In a shallow clone, fetch more of the history.",
            )),
        }
    }

    /// Returns the paths that differ between a commit and HEAD, each with the one that it had then.
    pub fn paths_changed_since(
        &self,
        commit: &Revision,
    ) -> Result<Vec<(WorkspacePath, WorkspacePath)>> {
        let words =
            ["diff-tree", "-r", "-z", "-M", "--relative", "--name-status", &commit.0, "HEAD"];
        let listing = self.run_on_git_data(Arguments::of(&words))?;

        let mut fields = nul_separated(&listing);
        let mut paths = Vec::new();
        while let Some((status, old)) = fields.next().zip(fields.next()) {
            let new = if status.starts_with(b"R") { fields.next() } else { None };
            for path in new.into_iter().chain([old]) {
                paths.extend(self.base.join(path).zip(self.base.join(old)));
            }
        }
        Ok(paths)
    }

    /// Returns the number of commits in the whole of [`Self::log`].
    pub fn count_commits(&self, revision: &Revision, paths: &[WorkspacePath]) -> Result<usize> {
        let arguments = Arguments::of(&["rev-list", "--count", &revision.0]);
        let count = self.run_on_git_data(arguments.with_all(self.history_pathspecs(paths)))?;
        Ok(lossy_string(count.trim()).parse().unwrap_or_default())
    }

    /// Returns the commits at the given positions of the log, where the newest commit is at 0.
    pub fn log(
        &self,
        revision: &Revision,
        paths: &[WorkspacePath],
        positions: Range<usize>,
    ) -> Result<Vec<Commit>> {
        let selection = Arguments::default()
            .with(format!("--skip={}", positions.start))
            .with(format!("--max-count={}", positions.len()))
            .with(&revision.0)
            .with_all(self.history_pathspecs(paths));
        self.commits(selection)
    }

    /// Returns the details of one commit.
    pub fn commit(&self, id: &Revision) -> Result<Option<Commit>> {
        Ok(self.commits(Arguments::of(&["--max-count=1", &id.0, "--"]))?.pop())
    }

    /// Returns the commits of a branch that no remote is known to have.
    pub fn unpushed(&self, branch: &Revision) -> Result<Vec<Commit>> {
        self.commits(Arguments::of(&[branch.as_str(), "--not", "--remotes", "--"]))
    }

    /// Returns the commits that HEAD has and `revision` lacks.
    pub fn commits_since(&self, revision: &Revision) -> Result<Vec<Commit>> {
        self.commits(Arguments::of(&["HEAD", "--not", revision.as_str(), "--"]))
    }

    /// Runs `git log` with the arguments in `selection`, which choose the commits.
    fn commits(&self, selection: Arguments) -> Result<Vec<Commit>> {
        let arguments = Arguments::of(&["log", "-z", "--no-follow", "--no-notes"])
            .with("--format=%H%x00%aN%x00%aI%x00%s%x00%b");
        let listing = self.run_on_git_data(arguments.with_all(selection.0))?;

        // Each commit has the five fields of the format above.
        let fields: Vec<_> = nul_separated(&listing).collect();
        let commits = fields.as_chunks().0.iter().map(|[id, author, date, subject, body]| Commit {
            id: lossy_string(id),
            author: lossy_string(author),
            date: lossy_string(date),
            subject: wording::shorten(&lossy_string(subject), MAX_SUBJECT_BYTES),
            body: Some(lossy_string(body.trim())).filter(|body| !body.is_empty()),
        });
        Ok(commits.collect())
    }

    /// Finds the commit that last changed each line of a file. The file is the one in the work
    /// tree, unless a commit is given. `lines` is a range in the form that git's `-L` takes.
    pub fn blame(
        &self,
        commit: Option<&Revision>,
        path: &WorkspacePath,
        lines: Option<String>,
    ) -> Result<Vec<BlameEntry>> {
        let arguments = Arguments::of(&["blame", "--porcelain", "--no-textconv"])
            .with_all(lines.map(|lines| format!("-L{lines}")))
            .with_all(commit.map(Revision::as_str))
            .with_all(self.pathspecs(std::slice::from_ref(path)));
        let listing = self.run_on_work_tree(arguments)?;
        Ok(parse_blame(&listing))
    }

    /// Works like [`Self::pathspecs`], but names no path if the whole repository is meant. Any
    /// pathspec would make git leave out merges and empty commits.
    fn history_pathspecs(&self, paths: &[WorkspacePath]) -> Vec<OsString> {
        let is_whole_repository = paths.iter().all(|path| *path == self.base)
            && self.repository.top.starts_with(self.workspace.root());
        if is_whole_repository { vec!["--".into()] } else { self.pathspecs(paths) }
    }
}

/// Parses the output of `git blame --porcelain`.
///
/// Each line of the file has a header that names its commit, and then its text after a tab. The
/// commit's details come between the two, but only the first time that the commit appears.
fn parse_blame(listing: &[u8]) -> Vec<BlameEntry> {
    let mut known_commits = HashMap::<String, BlameEntry>::new();
    let mut current: Option<BlameEntry> = None;
    let mut entries = Vec::new();

    for line in listing.lines().map(lossy_string) {
        let Some(entry) = &mut current else {
            current = Some(parse_blame_header(&line, &known_commits));
            continue;
        };
        if let Some(author) = line.strip_prefix("author ") {
            author.clone_into(&mut entry.author);
        } else if let Some(Ok(seconds)) = line.strip_prefix("author-time ").map(str::parse) {
            entry.date = jiff::Timestamp::from_second(seconds).unwrap_or_default().to_string();
        } else if let Some(text) = line.strip_prefix('\t') {
            known_commits.entry(entry.commit.clone()).or_insert_with(|| entry.clone());
            entry.text = wording::shorten(text, MAX_BLAMED_LINE_BYTES);
            entries.extend(current.take());
        }
    }
    entries
}

/// Starts an entry from a header, which holds a commit id, the line's number in that commit, and
/// its present number. The entry gets the author and date if the commit has appeared before.
fn parse_blame_header(header: &str, known_commits: &HashMap<String, BlameEntry>) -> BlameEntry {
    let mut words = header.split(' ');
    let commit = words.next().unwrap_or_default().to_owned();
    let line = words.nth(1).and_then(|number| number.parse().ok()).unwrap_or(0);
    let details = known_commits.get(&commit).cloned().unwrap_or_default();
    BlameEntry { line, commit, ..details }
}
