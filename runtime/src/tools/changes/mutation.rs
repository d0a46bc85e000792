//! The result of every tool that changes files.

use workgate_code::syntax::Problem;
use workgate_history::edit::{Mode, Mutation, diff};
use workgate_workspace::git::FileStatus;

use super::CheckpointWrite;
use crate::tools::git::GitDiff;
use crate::tools::prelude::*;
use crate::tools::tasks::ValidateChanges;

/// Of a change that was made, the text repeats no more than this; the caller has just sent it.
const LONGEST_ECHO: usize = 1500;
const MOST_HASHES_SHOWN: usize = 10;

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MutationReport {
    pub mutation_id: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    change_summary: Summary,
    files: Vec<File>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    /// Those that the change introduced.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub syntax_errors: Vec<Problem>,
    next_actions: Vec<NextAction>,
    #[serde(skip_serializing_if = "String::is_empty")]
    diff: String,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Summary {
    paths: Vec<WorkspacePath>,
    path_count: usize,
    additions: usize,
    deletions: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
struct File {
    path: WorkspacePath,
    status: FileStatus,
    from: Option<WorkspacePath>,
    sha256: Option<String>,
}

impl MutationReport {
    pub fn new(call: &Call<'_>, mutation: Mutation, mode: Mode) -> Self {
        let Mutation { id, changes, files, notes } = mutation;
        let (additions, deletions) = diff::totals(&files);
        let hash_of = |path: &WorkspacePath| {
            let change = &changes[changes.binary_search_by(|change| change.path.cmp(path)).ok()?];
            change
                .after
                .hash()
                .filter(|_| !call.workspace().hides(path))
                .map(|hash| hash.to_string())
        };

        // A folder is worth naming only where no path below it already implies it.
        let implied: std::collections::BTreeSet<_> =
            changes.iter().filter_map(|change| change.path.parent()).collect();
        let named = changes
            .iter()
            .filter(|change| change.is_of_a_file() || !implied.contains(&change.path));
        let paths: Vec<_> = named.map(|change| change.path.clone()).collect();

        let next_actions = id.iter().flat_map(|id| {
            let task = call.project.tasks.active().ok().flatten();
            let level = task.map(|task| task.validation).unwrap_or_default();
            let actions = [
                call.suggest::<ValidateChanges>(json!({ "mode": level })),
                call.suggest::<GitDiff>(json!({ "mutationId": id, "mode": "patch" })),
                call.suggest::<CheckpointWrite>(json!({ "action": "undo", "mutationId": id })),
            ];
            actions.into_iter().flatten()
        });
        Self {
            next_actions: next_actions.collect(),
            mutation_id: id,
            dry_run: mode == Mode::DryRun,
            change_summary: Summary { path_count: paths.len(), paths, additions, deletions },
            diff: files.iter().map(|file| file.patch.as_str()).collect(),
            files: files
                .into_iter()
                .map(|file| File {
                    sha256: hash_of(&file.path),
                    path: file.path,
                    status: file.status,
                    from: file.from,
                })
                .collect(),
            notes,
            syntax_errors: Vec::new(),
        }
    }

    /// For a whole file that the caller did not write, and did not ask to read.
    pub fn without_diff(mut self) -> Self {
        self.diff.clear();
        self
    }

    pub fn add_diff_to(&self, view: View) -> View {
        if self.dry_run || self.diff.len() <= LONGEST_ECHO {
            return view.text(&self.diff);
        }
        view.notes(&[
            "The diff is long. git_diff shows it, with mode=patch and this mutationId.".to_owned()
        ])
    }

    pub fn summary(&self) -> View {
        let Summary { paths, path_count, additions, deletions } = &self.change_summary;
        let extent = format!("{} (+{additions} −{deletions})", wording::count(*path_count, "path"));
        let heading = match &self.mutation_id {
            Some(id) => format!("Changed {extent}. mutationId: {id}"),
            None if *path_count == 0 => {
                "Nothing to change: the files are like that already.".to_owned()
            }
            None => format!("Dry run: would change {extent}."),
        };
        let rows = self.files.iter().map(|file| {
            let path = file
                .from
                .as_ref()
                .map_or(file.path.to_string(), |from| format!("{from} → {}", file.path));
            let hash = file.sha256.clone().filter(|_| *path_count <= MOST_HASHES_SHOWN);
            [file.status.to_string(), path, hash.unwrap_or_default()]
        });
        let errors =
            self.syntax_errors.iter().map(|problem| format!("new syntax error: {problem}\n"));
        View::default()
            .text(heading)
            .text(errors.collect::<String>())
            .rows(&["status", "path", "sha256"], rows)
            .list("paths", if self.files.is_empty() { paths } else { &[] })
            .notes(&self.notes)
            .detail(|view| view.next(&self.next_actions))
    }
}

impl Report for MutationReport {
    fn view(&self) -> View {
        self.add_diff_to(self.summary())
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.syntax_errors);
        cutter.items(&mut self.notes);
        cutter.items(&mut self.next_actions);
        cutter.items(&mut self.change_summary.paths);
        cutter.items(&mut self.files);
        cutter.text(&mut self.diff);
    }
}
