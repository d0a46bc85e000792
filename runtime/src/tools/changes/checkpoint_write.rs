use workgate_history::edit::Mode;

use super::mutation::MutationReport;
use crate::tools::prelude::*;

pub struct CheckpointWrite;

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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Create,
    Restore,
    Undo,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Output {
    #[serde(flatten)]
    created: Option<Created>,
    #[serde(flatten)]
    mutation: Option<MutationReport>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Created {
    checkpoint_id: String,
    not_covered: Vec<WorkspacePath>,
    not_covered_count: usize,
}

impl Tool for CheckpointWrite {
    const NAME: &str = "checkpoint_write";
    const DESCRIPTION: &str = "undo reverses one mutationId, keeping later edits to other lines; \
        undoing an undo redoes. create saves the files' state, and restore goes back to a \
        checkpointId. The user's own edits are never lost: they give CONFLICT. To look, use \
        checkpoint_read.";
    const SCOPE: Scope = Scope::Write;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let checkpoints = &call.project.checkpoints;
        let paths = paths_of(call.workspace(), &arguments.paths)?;
        let mode = Mode::dry_if(arguments.dry_run);

        let mutation = match arguments.action {
            Action::Create if arguments.dry_run => {
                return Err(Error::invalid(
                    "create has no dry run",
                    "It changes no file; leave dryRun out.",
                ));
            }
            Action::Create => {
                let (checkpoint, not_covered) = checkpoints.create(
                    &arguments.label.unwrap_or_default(),
                    &paths,
                    call.context(),
                )?;
                let created = Created {
                    checkpoint_id: checkpoint.id,
                    not_covered_count: not_covered.len(),
                    not_covered,
                };
                return Ok(Output { created: Some(created), mutation: None });
            }
            Action::Restore => {
                let id = needed(arguments.checkpoint_id, "checkpointId")?;
                checkpoints.restore(&call.requester(), &id, &paths, arguments.force, mode)?
            }
            Action::Undo => checkpoints.undo(
                &call.requester(),
                &needed(arguments.mutation_id, "mutationId")?,
                &paths,
                arguments.force,
                mode,
            )?,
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
        View::default()
            .field("checkpointId", &created.checkpoint_id)
            .text_if(
                count > 0,
                &format!("{} too large, or ignored by git:", wording::count(count, "path")),
            )
            .list("notCovered", &created.not_covered)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        self.created.iter_mut().for_each(|created| cutter.items(&mut created.not_covered));
        self.mutation.iter_mut().for_each(|mutation| mutation.cut(cutter));
    }
}
