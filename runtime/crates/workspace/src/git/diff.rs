//! Differences between the work tree, the index and commits, one file at a time.

use std::collections::HashMap;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::error::Result;

use super::{Arguments, FileStatus, Git, Revision, fields, lossy, quoting};
use crate::{Workspace, WorkspacePath};

#[derive(Clone, Copy)]
pub enum Comparison<'a> {
    /// The work tree against the index.
    Unstaged,
    /// The index against HEAD.
    Staged,
    /// The work tree against HEAD.
    Uncommitted,
    /// A commit against its first parent.
    Commit(&'a Revision),
}

/// How many unchanged lines a patch shows around each change.
#[derive(Clone, Copy)]
pub struct DiffContext(pub usize);

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FileDiff {
    pub path: WorkspacePath,
    pub status: FileStatus,
    pub additions: usize,
    pub deletions: usize,
    pub from: Option<WorkspacePath>,
    #[serde(skip)]
    pub patch: String,
}

impl DiffContext {
    pub const USUAL: Self = Self(3);
    pub const WHOLE_FILE: Self = Self(1 << 24);
}

impl FileDiff {
    /// The text before and after, from a patch with [`DiffContext::WHOLE_FILE`].
    pub fn texts(&self) -> [String; 2] {
        ['+', '-'].map(|other_side| {
            let hunk = self.patch.split_inclusive('\n').skip_while(|line| !line.starts_with("@@"));
            let own = hunk
                .filter(|line| line.starts_with([' ', '+', '-']) && !line.starts_with(other_side));
            own.map(|line| &line[1..]).collect()
        })
    }

    /// Counts the lines of `patch`, and keeps it unless it would show a secret.
    pub fn new(
        workspace: &Workspace,
        (from, path): (Option<WorkspacePath>, WorkspacePath),
        status: FileStatus,
        mut patch: String,
    ) -> Self {
        let (mut additions, mut deletions, mut is_in_hunk) = (0, 0, false);
        for line in patch.split('\n') {
            match line.as_bytes().first() {
                Some(b'@') => is_in_hunk = true,
                Some(b'd') => is_in_hunk = false,
                Some(b'+') if is_in_hunk => additions += 1,
                Some(b'-') if is_in_hunk => deletions += 1,
                _ => {}
            }
        }
        if from.iter().chain([&path]).any(|path| workspace.hides(path)) {
            let header = patch.lines().next().unwrap_or_default();
            patch = format!("{header}\nThe content of this secret file is not shown.\n");
        }
        Self { path, status, additions, deletions, from, patch }
    }
}

impl Git<'_> {
    /// Uses the plumbing commands: `git diff` itself would refresh the index, under its lock.
    pub fn diff(
        &self,
        comparison: Comparison<'_>,
        paths: &[WorkspacePath],
        context: DiffContext,
    ) -> Result<Vec<FileDiff>> {
        let subcommand: Vec<String> = match comparison {
            Comparison::Unstaged => vec!["diff-files".into(), "--ours".into()],
            Comparison::Staged => vec!["diff-index".into(), "--cached".into(), self.head_tree()?],
            Comparison::Uncommitted => vec!["diff-index".into(), self.head_tree()?],
            Comparison::Commit(commit) => {
                let options = ["diff-tree", "-r", "--root", "--no-commit-id"];
                let rest = ["--diff-merges=first-parent", commit.as_str()];
                options.iter().chain(&rest).map(|word| word.to_string()).collect()
            }
        };
        let run = |format: Arguments| {
            let arguments = Arguments::default()
                .with_all(&subcommand)
                .with_all(["--relative", "--find-renames", "--no-ext-diff", "--no-textconv"])
                .with_all(self.submodule_option())
                .with_all(format.0)
                .with_all(self.pathspecs(paths));
            match comparison {
                Comparison::Unstaged | Comparison::Uncommitted => self.read_work_tree(arguments),
                Comparison::Staged | Comparison::Commit(_) => self.read_data(arguments),
            }
        };

        let prefix = |option: &str| {
            let mut option = std::ffi::OsString::from(option);
            if !self.base.is_root() {
                option.extend([std::path::Path::as_os_str(self.base.as_ref()), "/".as_ref()]);
            }
            option
        };
        let prefixes = ["--src-prefix=a/", "--dst-prefix=b/"].map(prefix);
        let patches = run(
            Arguments::of(&["--patch", &format!("--unified={}", context.0)]).with_all(prefixes)
        )?;
        let names = run(Arguments::of(&["--name-status", "-z"]))?;
        Ok(self.pair(&names, sections(&patches)))
    }

    /// A file that is listed but has no section was only touched.
    fn pair(&self, names: &[u8], mut sections: HashMap<&[u8], Vec<u8>>) -> Vec<FileDiff> {
        let mut files = Vec::new();
        let mut names = fields(names);
        while let Some(&[letter, ..]) = names.next() {
            let mut next_path = || self.base.join(names.next()?);
            let from = matches!(letter, b'R' | b'C').then(&mut next_path).flatten();
            let Some(path) = next_path() else { break };

            let old = from.as_ref().unwrap_or(&path);
            let section = sections.remove(&*quoting::diff_header(old.as_bytes(), path.as_bytes()));
            let status = FileStatus::from_letter(letter);
            if section.is_some() || status == FileStatus::Conflicted {
                let patch = lossy(&section.unwrap_or_default());
                files.push(FileDiff::new(self.workspace, (from, path), status, patch));
            }
        }
        files
    }

    /// Before the first commit, everything is compared with the empty tree.
    fn head_tree(&self) -> Result<String> {
        let id =
            self.read_data(Arguments::of(&["rev-parse", "--verify", "--quiet", "HEAD"])).or_else(
                |_| self.read_data(Arguments::of(&["hash-object", "-t", "tree", "--stdin"])),
            )?;
        Ok(lossy(id.trim()))
    }
}

/// The patch of each file, by its first line. A change of type has two under the same line.
fn sections(patches: &[u8]) -> HashMap<&[u8], Vec<u8>> {
    let mut sections = HashMap::<_, Vec<u8>>::new();
    let mut header: &[u8] = b"";
    for line in patches.lines_with_terminator() {
        if line.starts_with(b"diff --") || line.starts_with(b"* Unmerged path") {
            header = line.strip_suffix(b"\n").unwrap_or(line);
        }
        sections.entry(header).or_default().extend(line);
    }
    sections
}
