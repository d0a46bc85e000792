//! The result that all the tools which change files have in common.

use std::collections::BTreeSet;

use workgate_code::syntax::Problem;
use workgate_history::edit::{EditMode, Mutation, diff};
use workgate_history::store::{Change, GitChange};
use workgate_workspace::git::{FileDiff, FileStatus};

use super::CheckpointWrite;
use crate::tools::git::GitDiff;
use crate::tools::prelude::*;
use crate::tools::tasks::ValidateChanges;

/// Once a change is made, the text leaves out a longer diff, as the caller has just sent it.
const MAX_ECHOED_DIFF_BYTES: usize = 1500;
/// The text shows the files' hashes only if no more than this many paths have changed.
const MAX_PATHS_WITH_HASHES: usize = 10;

/// A report of what a mutation changed, or in a dry run would change.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MutationReport {
    /// `None` for a dry run, and when nothing had to change.
    pub mutation_id: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    change_summary: ChangeSummary,
    files: Vec<ChangedFile>,
    /// What becomes of git's refs and index, in a phrase each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    git_changes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    /// The syntax errors that the change introduced.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub syntax_errors: Vec<Problem>,
    next_actions: Vec<NextAction>,
    #[serde(skip_serializing_if = "String::is_empty")]
    diff: String,
}

/// The extent of a mutation: its paths, and how many lines it added and deleted.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ChangeSummary {
    paths: Vec<WorkspacePath>,
    path_count: usize,
    additions: usize,
    deletions: usize,
}

/// One file that a mutation changed.
#[derive(Clone, Serialize, JsonSchema)]
struct ChangedFile {
    path: WorkspacePath,
    status: FileStatus,
    /// The earlier path of a file that was moved.
    from: Option<WorkspacePath>,
    /// The hash of the new content, unless the file is gone or secret.
    sha256: Option<String>,
}

impl MutationReport {
    pub fn new(call: &Call<'_>, mutation: Mutation, mode: EditMode) -> Self {
        let Mutation { id, changes, files, git, notes } = mutation;
        let (additions, deletions) = diff::line_totals(&files);
        let paths = paths_worth_naming(&changes);
        let next_actions = match &id {
            Some(id) => suggest_next_actions(call, id),
            None => Vec::new(),
        };

        Self {
            mutation_id: id,
            dry_run: mode == EditMode::DryRun,
            change_summary: ChangeSummary { path_count: paths.len(), paths, additions, deletions },
            diff: files.iter().map(|file| file.patch.as_str()).collect(),
            files: files.into_iter().map(|file| ChangedFile::new(call, file, &changes)).collect(),
            git_changes: GitChange::describe(&git),
            notes,
            syntax_errors: Vec::new(),
            next_actions,
        }
    }

    /// Drops the diff, for a whole file that the caller neither wrote nor asked to read.
    pub fn without_diff(mut self) -> Self {
        self.diff.clear();
        self
    }

    /// Shows everything but the diff, so that a tool can put more between the two.
    pub fn view_without_diff(&self) -> View {
        let syntax_errors =
            self.syntax_errors.iter().map(|problem| format!("new syntax error: {problem}\n"));
        let shows_hashes = self.change_summary.path_count <= MAX_PATHS_WITH_HASHES;
        let rows = self.files.iter().map(|file| file.row(shows_hashes));

        let mut view = View::default()
            .text(self.heading())
            .text(syntax_errors.collect::<String>())
            .rows(&["status", "path", "sha256"], rows);
        if self.files.is_empty() {
            view = view.list("paths", &self.change_summary.paths);
        }
        view.list("git", &self.git_changes)
            .notes(&self.notes)
            .detail(|view| view.next(&self.next_actions))
    }

    /// Appends the diff, or in place of a long one a note on how to get it.
    pub fn add_diff_to(&self, view: View) -> View {
        if self.dry_run || self.diff.len() <= MAX_ECHOED_DIFF_BYTES {
            return view.text(&self.diff);
        }
        let note = "The diff is long. git_diff shows it, with mode=patch and this mutationId.";
        view.notes(&[note.to_owned()])
    }

    fn heading(&self) -> String {
        let ChangeSummary { path_count, additions, deletions, .. } = &self.change_summary;
        let extent = format!("{} (+{additions} −{deletions})", wording::count(*path_count, "path"));
        match &self.mutation_id {
            Some(id) => format!("Changed {extent}. mutationId: {id}"),
            None if *path_count == 0 && self.git_changes.is_empty() => {
                "Nothing to change: the files are like that already.".to_owned()
            }
            None => format!("Dry run: would change {extent}."),
        }
    }
}

impl Report for MutationReport {
    fn view(&self) -> View {
        self.add_diff_to(self.view_without_diff())
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.syntax_errors);
        slicer.items(&mut self.notes);
        slicer.items(&mut self.next_actions);
        slicer.items(&mut self.git_changes);
        slicer.items(&mut self.change_summary.paths);
        slicer.items(&mut self.files);
        slicer.text(&mut self.diff);
    }
}

impl ChangedFile {
    /// `changes` are those of the whole mutation, sorted by path.
    fn new(call: &Call<'_>, file: FileDiff, changes: &[Change]) -> Self {
        let index = changes.binary_search_by(|change| change.path.cmp(&file.path)).ok();
        let hash = index.and_then(|index| changes[index].after.hash());
        let shown_hash = hash.filter(|_| !call.workspace().hides_as_secret(&file.path));
        Self {
            path: file.path,
            status: file.status,
            from: file.from,
            sha256: shown_hash.map(|hash| hash.to_string()),
        }
    }

    fn row(&self, shows_hash: bool) -> [String; 3] {
        let path = match &self.from {
            Some(from) => format!("{from} → {}", self.path),
            None => self.path.to_string(),
        };
        let hash = if shows_hash { self.sha256.clone().unwrap_or_default() } else { String::new() };
        [self.status.to_string(), path, hash]
    }
}

/// Lists the changed paths, without the folders that a changed path in them already implies.
fn paths_worth_naming(changes: &[Change]) -> Vec<WorkspacePath> {
    let implied: BTreeSet<_> = changes.iter().filter_map(|change| change.path.parent()).collect();
    changes
        .iter()
        .filter(|change| change.affects_a_file() || !implied.contains(&change.path))
        .map(|change| change.path.clone())
        .collect()
}

/// Suggests the calls that validate, show and undo a mutation, as far as those tools are offered.
fn suggest_next_actions(call: &Call<'_>, id: &str) -> Vec<NextAction> {
    let active_task = call.project.tasks.active().ok().flatten();
    let level = active_task.map(|task| task.validation).unwrap_or_default();
    let actions = [
        call.suggest::<ValidateChanges>(json!({ "mode": level })),
        call.suggest::<GitDiff>(json!({ "mutationId": id, "mode": "patch" })),
        call.suggest::<CheckpointWrite>(json!({ "action": "undo", "mutationId": id })),
    ];
    actions.into_iter().flatten().collect()
}
