//! Commits, and who last changed each line.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::error::{Code, Error, Result};

use super::{Arguments, Git, fields, lossy};
use crate::WorkspacePath;

/// A caller's name for a commit or a range of them, which git cannot take for an option.
pub struct Revision(String);

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Commit {
    pub id: String,
    pub author: String,
    pub date: String,
    pub subject: String,
    pub body: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct BlameEntry {
    pub line: usize,
    /// All zeros for a line that is not committed yet.
    pub commit: String,
    pub author: String,
    pub date: String,
    pub text: String,
}

impl Revision {
    pub fn new(text: &str) -> Result<Self> {
        // With a colon it could name a file's content, secret or outside the workspace.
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
    /// The one commit that a revision names.
    pub fn resolve(&self, revision: &Revision) -> Result<Revision> {
        let name = format!("{}^{{commit}}", revision.0);
        match self.read_data(Arguments::of(&["rev-parse", "--verify", "--quiet", &name])) {
            Ok(id) if id.trim().iter().all(u8::is_ascii_hexdigit) => Ok(Revision(lossy(id.trim()))),
            _ => Err(Error::new(
                Code::NotFound,
                format!("there is no commit `{}`", revision.0),
                "git_history with action=log shows the commits that exist.",
            )),
        }
    }

    pub fn count_commits(&self, revision: &Revision, paths: &[WorkspacePath]) -> Result<usize> {
        let arguments = Arguments::of(&["rev-list", "--count", &revision.0]);
        let count = self.read_data(arguments.with_all(self.history_pathspecs(paths)))?;
        Ok(lossy(count.trim()).parse().unwrap_or_default())
    }

    /// The commits at these places of the log, which has the newest first.
    pub fn log(
        &self,
        revision: &Revision,
        paths: &[WorkspacePath],
        places: Range<usize>,
    ) -> Result<Vec<Commit>> {
        let selection = Arguments::default()
            .with(format!("--skip={}", places.start))
            .with(format!("--max-count={}", places.len()))
            .with(&revision.0)
            .with_all(self.history_pathspecs(paths));
        self.commits(selection)
    }

    pub fn commit(&self, id: &Revision) -> Result<Option<Commit>> {
        Ok(self.commits(Arguments::of(&["--max-count=1", &id.0, "--"]))?.pop())
    }

    /// The commits of a branch that no remote is known to have.
    pub fn unpushed(&self, branch: &Revision) -> Result<Vec<Commit>> {
        self.commits(Arguments::of(&[branch.as_str(), "--not", "--remotes", "--"]))
    }

    /// The commits of HEAD that lie after another.
    pub fn commits_since(&self, revision: &Revision) -> Result<Vec<Commit>> {
        self.commits(Arguments::of(&["HEAD", "--not", revision.as_str(), "--"]))
    }

    fn commits(&self, selection: Arguments) -> Result<Vec<Commit>> {
        let arguments = Arguments::of(&["log", "-z", "--no-follow", "--no-notes"])
            .with("--format=%H%x00%aN%x00%aI%x00%s%x00%b");
        let listing = self.read_data(arguments.with_all(selection.0))?;

        let fields: Vec<_> = fields(&listing).collect();
        let commits = fields.as_chunks().0.iter().map(|[id, author, date, subject, body]| Commit {
            id: lossy(id),
            author: lossy(author),
            date: lossy(date),
            subject: workgate_base::wording::shorten(&lossy(subject), 300),
            body: Some(lossy(body.trim())).filter(|body| !body.is_empty()),
        });
        Ok(commits.collect())
    }

    /// Of the work tree's file, unless a commit is given. `lines` is a range as `-L` takes it.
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
        let listing = self.read_work_tree(arguments)?;

        // Each line has a header with its commit; a commit's details come only the first time.
        let mut commits = HashMap::<String, BlameEntry>::new();
        let mut current: Option<BlameEntry> = None;
        let mut entries = Vec::new();
        for line in listing.lines().map(lossy) {
            let Some(entry) = &mut current else {
                let mut words = line.split(' ');
                let commit = words.next().unwrap_or_default().to_owned();
                let known = commits.get(&commit).cloned().unwrap_or_default();
                let line = words.nth(1).and_then(|number| number.parse().ok()).unwrap_or(0);
                current = Some(BlameEntry { line, commit, ..known });
                continue;
            };
            if let Some(author) = line.strip_prefix("author ") {
                author.clone_into(&mut entry.author);
            } else if let Some(Ok(time)) = line.strip_prefix("author-time ").map(str::parse) {
                entry.date = jiff::Timestamp::from_second(time).unwrap_or_default().to_string();
            } else if let Some(text) = line.strip_prefix('\t') {
                commits.entry(entry.commit.clone()).or_insert_with(|| entry.clone());
                entry.text = workgate_base::wording::shorten(text, 240);
                entries.extend(current.take());
            }
        }
        Ok(entries)
    }

    /// Any pathspec makes git leave out merges and empty commits, so a whole repository gets none.
    fn history_pathspecs(&self, paths: &[WorkspacePath]) -> Vec<std::ffi::OsString> {
        let is_whole = paths.iter().all(|path| *path == self.base)
            && self.repository.top.starts_with(self.workspace.root());
        if is_whole { vec!["--".into()] } else { self.pathspecs(paths) }
    }
}
