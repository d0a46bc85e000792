//! Finds the differences between the work tree, the index and commits, as one patch for each file.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::error::Result;

use super::{Arguments, FileStatus, Git, Revision, lossy_string, nul_separated, quoting};
use crate::{Workspace, WorkspacePath};

/// A comparison names the two states of a repository that a diff compares.
#[derive(Clone, Copy)]
pub enum Comparison<'a> {
    /// Compares the work tree with the index.
    Unstaged,
    /// Compares the index with HEAD.
    Staged,
    /// Compares the work tree with HEAD.
    Uncommitted,
    /// Compares a commit with its first parent.
    Commit(&'a Revision),
}

/// A direction says which of the two states a diff leads to.
#[derive(Clone, Copy)]
enum Direction {
    Later,
    Earlier,
}

/// This is the number of unchanged lines that a patch shows around each change.
#[derive(Clone, Copy)]
pub struct DiffContext(pub usize);

/// This describes how one file differs between two states.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FileDiff {
    pub path: WorkspacePath,
    pub status: FileStatus,
    pub additions: usize,
    pub deletions: usize,
    /// The former path of a file that was renamed or copied.
    pub from: Option<WorkspacePath>,
    #[serde(skip)]
    pub patch: String,
}

impl DiffContext {
    pub const USUAL: Self = Self(3);
    pub const WHOLE_FILE: Self = Self(1 << 24);
}

impl FileDiff {
    /// Counts the added and deleted lines of `patch`, and keeps the patch unless it would show a
    /// secret file's content.
    pub fn new(
        workspace: &Workspace,
        (from, path): (Option<WorkspacePath>, WorkspacePath),
        status: FileStatus,
        mut patch: String,
    ) -> Self {
        let mut additions = 0;
        let mut deletions = 0;
        // The `+++` and `---` lines between a `diff` line and the first `@@` line do not count.
        let mut is_in_hunk = false;
        for line in patch.split('\n') {
            match line.as_bytes().first() {
                Some(b'@') => is_in_hunk = true,
                Some(b'd') => is_in_hunk = false,
                Some(b'+') if is_in_hunk => additions += 1,
                Some(b'-') if is_in_hunk => deletions += 1,
                _ => {}
            }
        }

        let was_secret = from.as_ref().is_some_and(|from| workspace.hides_as_secret(from));
        if was_secret || workspace.hides_as_secret(&path) {
            let header = patch.lines().next().unwrap_or_default();
            patch = format!("{header}\nThe content of this secret file is not shown.\n");
        }
        Self { path, status, additions, deletions, from, patch }
    }

    /// Returns the file's text before and after the change. The patch must have been made with
    /// [`DiffContext::WHOLE_FILE`].
    pub fn texts(&self) -> [String; 2] {
        [self.text_of_side('-'), self.text_of_side('+')]
    }

    /// Joins the patch's unchanged lines and the lines that begin with `sign`.
    fn text_of_side(&self, sign: char) -> String {
        let hunk = self.patch.split_inclusive('\n').skip_while(|line| !line.starts_with("@@"));
        hunk.filter_map(|line| line.strip_prefix([' ', sign])).collect()
    }
}

impl Git<'_> {
    /// Returns the differences within `paths`. It uses git's plumbing commands, because `git diff`
    /// itself would refresh the index, and take the index's lock to do so.
    pub fn diff(
        &self,
        comparison: Comparison<'_>,
        paths: &[WorkspacePath],
        context: DiffContext,
    ) -> Result<Vec<FileDiff>> {
        self.diff_towards(Direction::Later, comparison, paths, context)
    }

    /// Returns what discarding those differences would change.
    pub fn diff_of_discarding(
        &self,
        comparison: Comparison<'_>,
        paths: &[WorkspacePath],
    ) -> Result<Vec<FileDiff>> {
        self.diff_towards(Direction::Earlier, comparison, paths, DiffContext::USUAL)
    }

    fn diff_towards(
        &self,
        direction: Direction,
        comparison: Comparison<'_>,
        paths: &[WorkspacePath],
        context: DiffContext,
    ) -> Result<Vec<FileDiff>> {
        let subcommand = self.diff_subcommand(comparison)?;
        // With `-R`, git swaps the prefixes too.
        let (subcommand, [source, target]) = match direction {
            Direction::Later => (subcommand, ["a", "b"]),
            Direction::Earlier => (subcommand.with("-R"), ["b", "a"]),
        };
        let run = |format: Arguments| {
            let arguments = Arguments::default()
                .with_all(&subcommand.0)
                .with_all(["--relative", "--find-renames", "--no-ext-diff", "--no-textconv"])
                .with_all(self.submodule_option())
                .with_all(format.0)
                .with_all(self.pathspecs(paths));
            match comparison {
                Comparison::Unstaged | Comparison::Uncommitted => self.run_on_work_tree(arguments),
                Comparison::Staged | Comparison::Commit(_) => self.run_on_git_data(arguments),
            }
        };

        let patch_format = Arguments::of(&["--patch"])
            .with(format!("--unified={}", context.0))
            .with(self.prefix_option(&format!("--src-prefix={source}/")))
            .with(self.prefix_option(&format!("--dst-prefix={target}/")));
        let patches = run(patch_format)?;
        let name_status = run(Arguments::of(&["--name-status", "-z"]))?;
        Ok(self.file_diffs(&name_status, patches_by_header(&patches)))
    }

    fn diff_subcommand(&self, comparison: Comparison<'_>) -> Result<Arguments> {
        Ok(match comparison {
            Comparison::Unstaged => Arguments::of(&["diff-files", "--ours"]),
            Comparison::Staged => {
                Arguments::of(&["diff-index", "--cached"]).with(self.head_or_empty_tree()?)
            }
            Comparison::Uncommitted => {
                Arguments::of(&["diff-index"]).with(self.head_or_empty_tree()?)
            }
            Comparison::Commit(commit) => {
                Arguments::of(&["diff-tree", "-r", "--root", "--no-commit-id"])
                    .with("--diff-merges=first-parent")
                    .with(commit.as_str())
            }
        })
    }

    /// Appends `base` to a prefix option, so that the paths in a patch start from the workspace's
    /// root and not from the folder in which git runs.
    fn prefix_option(&self, option: &str) -> OsString {
        let mut option = OsString::from(option);
        if !self.base.is_root() {
            let base: &Path = self.base.as_ref();
            option.push(base);
            option.push("/");
        }
        option
    }

    /// Pairs each file in the output of `--name-status` with its patch. A file that is listed but
    /// has no patch was only touched, and is left out unless it has a conflict.
    fn file_diffs(
        &self,
        name_status: &[u8],
        mut patches: HashMap<&[u8], Vec<u8>>,
    ) -> Vec<FileDiff> {
        let mut files = Vec::new();
        let mut fields = nul_separated(name_status);
        // A status is followed by one path, or by the old and new paths of a rename or copy.
        while let Some(&[status_letter, ..]) = fields.next() {
            let mut next_path = || self.base.join(fields.next()?);
            let from = if matches!(status_letter, b'R' | b'C') { next_path() } else { None };
            let Some(path) = next_path() else { break };

            let old_path = from.as_ref().unwrap_or(&path);
            let header = quoting::diff_header(old_path.as_bytes(), path.as_bytes());
            let patch = patches.remove(header.as_slice());
            let status = FileStatus::from_letter(status_letter);
            if patch.is_some() || status == FileStatus::Conflicted {
                let patch = lossy_string(&patch.unwrap_or_default());
                files.push(FileDiff::new(self.workspace, (from, path), status, patch));
            }
        }
        files
    }

    /// Returns the id of HEAD. Before the first commit it returns the id of the empty tree, with
    /// which everything is then compared.
    fn head_or_empty_tree(&self) -> Result<String> {
        let head =
            self.run_on_git_data(Arguments::of(&["rev-parse", "--verify", "--quiet", "HEAD"]));
        let id = match head {
            Ok(id) => id,
            Err(_) => {
                self.run_on_git_data(Arguments::of(&["hash-object", "-t", "tree", "--stdin"]))?
            }
        };
        Ok(lossy_string(id.trim()))
    }
}

/// Splits git's output into the patch of each file, keyed by the patch's first line. A file whose
/// type changed has two patches with the same first line, and these are joined.
fn patches_by_header(output: &[u8]) -> HashMap<&[u8], Vec<u8>> {
    let mut patches = HashMap::<_, Vec<u8>>::new();
    let mut header: &[u8] = b"";
    for line in output.lines_with_terminator() {
        if line.starts_with(b"diff --") || line.starts_with(b"* Unmerged path") {
            header = line.strip_suffix(b"\n").unwrap_or(line);
        }
        patches.entry(header).or_default().extend(line);
    }
    patches
}
