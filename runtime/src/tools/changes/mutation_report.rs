//! The result that all the tools which change files have in common.

use std::collections::BTreeSet;

use workgate_code::syntax::Problem;
use workgate_history::edit::{EditMode, EditSummary, Mutation, diff};
use workgate_history::store::{Change, GitChange};
use workgate_workspace::git::{FileDiff, FileStatus};

use super::CheckpointWrite;
use super::prepared_operation::WideEdits;
use crate::tools::git::GitDiff;
use crate::tools::prelude::*;
use crate::tools::tasks::ValidateChanges;

/// The text lists this many of the changed files.
const MAX_LISTED_FILES: usize = 10;
/// The text shows the files' hashes only if no more than this many paths have changed.
const MAX_PATHS_WITH_HASHES: usize = 3;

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
    /// One summary for each `replace` with `patterns`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replaced: Vec<EditSummary>,
    mended_imports: Option<EditSummary>,
    /// The rows that the text shows for the files.
    #[serde(skip)]
    rows: Vec<[String; 3]>,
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

        let diff = files.iter().map(|file| file.patch.as_str()).collect();
        let files: Vec<_> =
            files.into_iter().map(|file| ChangedFile::new(call, file, &changes)).collect();
        let shows_hashes = id.is_some() && paths.len() <= MAX_PATHS_WITH_HASHES;
        let rows = if files.is_empty() {
            abridge_rows(paths.iter().map(|path| [String::new(), path.to_string(), String::new()]))
        } else {
            abridge_rows(files.iter().map(|file| file.row(shows_hashes)))
        };

        Self {
            mutation_id: id,
            dry_run: mode == EditMode::DryRun,
            change_summary: ChangeSummary { path_count: paths.len(), paths, additions, deletions },
            diff,
            files,
            replaced: Vec::new(),
            mended_imports: None,
            rows,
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

    /// Adds the counts and samples of edits in many files. They take the place of the list of those
    /// files, and once the change is made of its diff.
    pub(super) fn with_wide_edits(mut self, wide_edits: WideEdits) -> Self {
        self.replaced = wide_edits.replaced;
        self.mended_imports = wide_edits.mended_imports.into_summary();
        if !self.replaced.is_empty() || self.mended_imports.is_some() {
            self.rows.clear();
            self.change_summary.paths.truncate(MAX_LISTED_FILES);
            self.files.truncate(MAX_LISTED_FILES);
            self.files.iter_mut().for_each(|file| file.sha256 = None);
            if !self.dry_run {
                self.diff.clear();
            }
        }
        self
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
        let syntax_errors =
            self.syntax_errors.iter().map(|problem| format!("new syntax error: {problem}\n"));
        let replaced = self.replaced.iter().map(|summary| describe("Replaced", "match", summary));
        let mended =
            self.mended_imports.iter().map(|summary| describe("Mended", "import", summary));

        // The caller of a real change has just written it, and git_diff shows it again.
        View::default()
            .text(self.heading())
            .text(syntax_errors.collect::<String>())
            .rows(&["status", "path", "sha256"], self.rows.iter().cloned())
            .text(replaced.chain(mended).collect::<String>())
            .list("git", &self.git_changes)
            .notes(&self.notes)
            .detail(|view| view.next(&self.next_actions))
            .text_if(self.dry_run, &self.diff)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.syntax_errors);
        slicer.items(&mut self.notes);
        slicer.items(&mut self.replaced);
        slicer.optional(&mut self.mended_imports);
        slicer.items(&mut self.rows);
        slicer.items(&mut self.next_actions);
        slicer.items(&mut self.git_changes);
        if !self.dry_run {
            slicer.end_of_view();
        }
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
        let path = wording::moved(self.from.as_ref(), &self.path);
        let hash = self.sha256.as_deref().filter(|_| shows_hash).map(short_hash);
        [self.status.to_string(), path, hash.unwrap_or_default().to_owned()]
    }
}

/// Keeps the first rows, and adds one that counts the rest.
fn abridge_rows(mut rows: impl Iterator<Item = [String; 3]>) -> Vec<[String; 3]> {
    let mut kept: Vec<_> = rows.by_ref().take(MAX_LISTED_FILES).collect();
    let more = rows.count();
    kept.extend((more > 0).then(|| [String::new(), format!("and {more} more"), String::new()]));
    kept
}

/// Words a summary, as in "Replaced 63 matches in 12 files, such as", with its samples below.
fn describe(verb: &str, noun: &str, summary: &EditSummary) -> String {
    let (count, files) =
        (wording::count(summary.count, noun), wording::count(summary.file_count, "file"));
    let samples: String = summary.samples.iter().map(|sample| format!("{sample}\n")).collect();
    let such_as = if summary.count == summary.samples.len() { ":" } else { ", such as" };
    format!("{verb} {count} in {files}{such_as}\n{samples}")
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
