//! The `copy_file` tool copies one file within the workspace, as a mutation that can be undone.

use workgate_history::edit::{EditMode, PatchAction, PatchOperation};

use super::{MutationReport, new_file_path};
use crate::tools::prelude::*;

pub struct CopyFile;

/// The arguments name the source and the destination.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    from: String,
    to: String,
    #[serde(default)]
    overwrite: bool,
    /// Of the source.
    expected_sha256: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

impl Tool for CopyFile {
    const NAME: &str = "copy_file";
    const DESCRIPTION: &str =
        "Copy one file, text or binary; undoable. To move one, use apply_patch.";
    const SCOPE: ToolScope = ToolScope::Write;

    type Arguments = Arguments;
    type Output = MutationReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<MutationReport> {
        let from = call.workspace().path(&arguments.from)?;
        let to = new_file_path(call, &arguments.to)?;
        let operation = PatchOperation {
            expected_sha256: arguments.expected_sha256,
            ..PatchOperation::new(from, PatchAction::Copy { to, overwrite: arguments.overwrite })
        };

        let editor = &call.project.editor;
        let mode = EditMode::dry_run_if(arguments.dry_run);
        let mutation =
            editor.transact(&call.requester(), Self::NAME, mode, |plan| operation.apply(plan))?;
        Ok(MutationReport::new(call, mutation, mode).without_diff())
    }
}
