use super::ValidationReport;
use crate::tasks::Level;
use crate::tools::prelude::*;

pub struct ValidateChanges;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    #[serde(default)]
    mode: Level,
    /// Check only this change's files.
    mutation_id: Option<String>,
    #[serde(default)]
    include_workspace_files: bool,
}

impl Tool for ValidateChanges {
    const NAME: &str = "validate_changes";
    const DESCRIPTION: &str = "Check the changed files. quick: new syntax and language-server \
        errors. full: also the project's typecheck, lint, build and tests. For one test, use \
        exec_command.";
    const SCOPE: Scope = Scope::SafeWrite;
    const SCOPE_AT_FULL_TIER: Scope = Scope::Execution;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = ValidationReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<ValidationReport> {
        let Arguments { mode, mutation_id, include_workspace_files } = arguments;
        // A further page is of the run that the first one showed.
        if call.wanted().start > 0
            && let Some(latest) = call.project.tasks.review(call.context())?.latest
        {
            return ValidationReport::of_run(call, latest, include_workspace_files);
        }
        let mutation = mutation_id.as_deref().filter(|id| !id.is_empty());
        ValidationReport::of_changes(call, mode, mutation, include_workspace_files)
    }
}
