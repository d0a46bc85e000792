use workgate_history::edit::{Action, Mode, Operation};

use super::mutation::MutationReport;
use crate::tools::prelude::*;

pub struct CopyFile;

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
    const SCOPE: Scope = Scope::Write;

    type Arguments = Arguments;
    type Output = MutationReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<MutationReport> {
        let from = call.workspace().path(&arguments.from)?;
        let to = super::new_file_path(call, &arguments.to)?;
        let operation = Operation {
            expected_sha256: arguments.expected_sha256,
            ..Operation::new(from, Action::Copy { to, overwrite: arguments.overwrite })
        };

        let mode = Mode::dry_if(arguments.dry_run);
        let mutation =
            call.project
                .editor
                .transact(&call.requester(), Self::NAME, mode, |plan| operation.apply(plan))?;
        Ok(MutationReport::new(call, mutation, mode).without_diff())
    }
}
