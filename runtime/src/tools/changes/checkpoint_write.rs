//! The `checkpoint_write` tool creates a checkpoint, restores one, or undoes a mutation.

use workgate_history::edit::EditMode;

use super::MutationReport;
use crate::tools::prelude::*;

/// The `checkpoint_write` tool.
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
    const DESCRIPTION: &str = "undo reverses one mutationId, keeping later edits to other lines; \
        undoing an undo redoes. create saves the files' state, and restore goes back to a \
        checkpointId. The user's own edits are never lost: they give CONFLICT. To look, use \
        checkpoint_read.";
    const SCOPE: ToolScope = ToolScope::Write;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let checkpoints = &call.project.checkpoints;
        let paths = workspace_paths(call.workspace(), &arguments.paths)?;
        let mode = EditMode::dry_run_if(arguments.dry_run);

        let mutation = match arguments.action {
            Action::Create => return create_checkpoint(call, arguments, &paths),
            Action::Restore => {
                let id = required(arguments.checkpoint_id, "checkpointId")?;
                checkpoints.restore(&call.requester(), &id, &paths, arguments.force, mode)?
            }
            Action::Undo => {
                let id = required(arguments.mutation_id, "mutationId")?;
                checkpoints.undo(&call.requester(), &id, &paths, arguments.force, mode)?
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
        call.project.checkpoints.create(&label, paths, call.context())?;
    let created = CreatedCheckpoint {
        checkpoint_id: checkpoint.id,
        not_covered_count: not_covered.len(),
        not_covered,
    };
    Ok(Output { created: Some(created), mutation: None })
}
