//! The `validate_changes` tool checks the changed files, and in full mode also runs the project's
//! own checks.

use super::{ChangesDetail, ValidationReport};
use crate::tasks::ValidationLevel;
use crate::tools::prelude::*;

pub struct ValidateChanges;

/// The arguments say which changes to check, and how thoroughly.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    #[serde(default)]
    mode: ValidationLevel,
    /// Check only this change's files.
    mutation_id: Option<String>,
    #[serde(default)]
    include_workspace_files: bool,
}

impl Tool for ValidateChanges {
    const NAME: &str = "validate_changes";
    const DESCRIPTION: &str = "Check the changed files. quick: new syntax and language-server \
        errors, broken imports. full: also the project's typecheck, lint, build and tests; old \
        failures do not block. For one test, use exec_command.";
    const SCOPE: ToolScope = ToolScope::SafeWrite;
    const IS_PRELOADED: bool = true;
    const SCOPE_AT_FULL_TIER: ToolScope = ToolScope::Execution;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = ValidationReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<ValidationReport> {
        let Arguments { mode, mutation_id, include_workspace_files } = arguments;
        let detail =
            if include_workspace_files { ChangesDetail::Paths } else { ChangesDetail::Counts };

        // A later page goes on with the run that the first page showed, and does not start another.
        let tasks = &call.project.tasks;
        let is_later_page = call.wanted_range().start > 0;
        if is_later_page && let Some(latest) = tasks.latest_validation(tasks.active()?.as_ref())? {
            return ValidationReport::of_run(call, latest, detail);
        }

        let mutation_id = mutation_id.as_deref();
        ValidationReport::validate(call, mode, mutation_id, detail)
    }
}
