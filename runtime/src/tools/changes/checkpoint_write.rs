//! The `checkpoint_write` tool creates a checkpoint, restores one, or undoes mutations.

use workgate_history::edit::EditMode;
use workgate_history::undo::UndoOptions;

use super::MutationReport;
use crate::tools::history::named_range;
use crate::tools::prelude::*;

pub struct CheckpointWrite;

/// The arguments choose the action and what it applies to.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    /// Only these files or folders; none means all.
    #[serde(default)]
    paths: Vec<String>,
    label: Option<String>,
    checkpoint_id: Option<String>,
    mutation_id: Option<String>,
    /// Undo all of this task.
    task_id: Option<String>,
    /// Undo all after this mutation or checkpoint.
    since: Option<String>,
    /// Only these, from 1, in git_diff's patch of the one path.
    #[serde(default)]
    hunks: Vec<usize>,
    /// Overwrite conflicting edits; the user is asked.
    #[serde(default)]
    force: bool,
    #[serde(default)]
    dry_run: bool,
}

// What to do. Only `Restore` and `Undo` change files.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Create,
    Restore,
    Undo,
}

/// The result has `created` for `create`, and `mutation` for the other actions.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Output {
    #[serde(flatten)]
    created: Option<CreatedCheckpoint>,
    #[serde(flatten)]
    mutation: Option<MutationReport>,
}

/// A checkpoint that has just been made.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreatedCheckpoint {
    checkpoint_id: String,
    /// The paths that the checkpoint leaves out, because they are too large or ignored by git.
    not_covered: Vec<WorkspacePath>,
    not_covered_count: usize,
}

impl Tool for CheckpointWrite {
    const NAME: &str = "checkpoint_write";
    const DESCRIPTION: &str = "undo reverses one mutationId, a taskId or all since an id, git's \
        refs and index included, and keeps later edits to other lines; undoing an undo redoes. \
        create saves the files' state, and restore goes back to a checkpointId. The user's own \
        edits are never lost: they give CONFLICT. To look, use checkpoint_read.";
    const SCOPE: ToolScope = ToolScope::Write;
    const IS_PRELOADED: bool = true;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let history = &call.project.history;
        let paths = workspace_paths(call.workspace(), &arguments.paths)?;
        let mode = EditMode::dry_run_if(arguments.dry_run);
        let options =
            UndoOptions { paths, hunks: arguments.hunks.clone(), force: arguments.force, mode };

        let mutation = match arguments.action {
            Action::Undo => {
                let range = named_range(arguments.mutation_id, arguments.task_id, arguments.since)?;
                let hint = "Add `mutationId`, `taskId` or `since`.";
                let range =
                    range.ok_or_else(|| Error::invalid("nothing to undo is named", hint))?;
                history.undo(&call.requester(), &range, &options)?
            }
            _ if !options.hunks.is_empty() => {
                let hint = "Use action=undo, with since set to the checkpointId.";
                return Err(Error::invalid("only undo takes hunks", hint));
            }
            Action::Create => return create_checkpoint(call, arguments, &options.paths),
            Action::Restore => {
                let id = required(arguments.checkpoint_id, "checkpointId")?;
                history.restore(&call.requester(), &id, &options)?
            }
        };
        Ok(Output { created: None, mutation: Some(MutationReport::new(call, mutation, mode)) })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let Some(created) = &self.created else {
            return self.mutation.as_ref().map(Report::view).unwrap_or_default();
        };

        let count = created.not_covered_count;
        let warning = format!("{} too large, or ignored by git:", wording::count(count, "path"));
        View::default()
            .field("checkpointId", &created.checkpoint_id)
            .text_if(count > 0, &warning)
            .list("notCovered", &created.not_covered)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        if let Some(created) = &mut self.created {
            slicer.items(&mut created.not_covered);
        }
        if let Some(mutation) = &mut self.mutation {
            mutation.slice(slicer);
        }
    }
}

fn create_checkpoint(
    call: &Call<'_>,
    arguments: Arguments,
    paths: &[WorkspacePath],
) -> Result<Output> {
    if arguments.dry_run {
        let hint = "It changes no file; leave dryRun out.";
        return Err(Error::invalid("create has no dry run", hint));
    }

    let label = arguments.label.unwrap_or_default();
    let (checkpoint, not_covered) =
        call.project.history.create_checkpoint(&label, paths, call.context())?;
    let created = CreatedCheckpoint {
        checkpoint_id: checkpoint.id,
        not_covered_count: not_covered.len(),
        not_covered,
    };
    Ok(Output { created: Some(created), mutation: None })
}
