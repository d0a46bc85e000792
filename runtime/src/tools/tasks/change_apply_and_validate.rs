//! The `change_apply_and_validate` tool does the work of `apply_patch` and then that of
//! `validate_changes`, in one call.

use super::{ChangesDetail, ValidationReport};
use crate::tasks::ValidationLevel;
use crate::tools::changes::{ApplyPatch, MutationReport};
use crate::tools::prelude::*;

pub struct ChangeApplyAndValidate;

/// The arguments are those of `apply_patch`, and the level of the validation.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(flatten)]
    patch: <ApplyPatch as Tool>::Arguments,
    #[serde(default)]
    mode: ValidationLevel,
}

/// The result holds the reports of both steps.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    mutation: MutationReport,
    /// `None` for a dry run.
    validation: Option<ValidationReport>,
    next_action: Option<NextAction>,
}

impl Tool for ChangeApplyAndValidate {
    const NAME: &str = "change_apply_and_validate";
    const DESCRIPTION: &str = "apply_patch, then validate_changes, in one call. The change stays \
        even if it fails validation.";
    const SCOPE: ToolScope = ToolScope::Write;
    const SCOPE_AT_FULL_TIER: ToolScope = ToolScope::Execution;
    const PAGING: Paging = Paging::Budget;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, Arguments { patch, mode }: Arguments) -> Result<Output> {
        let mutation = ApplyPatch::run(call, patch)?;
        if mutation.dry_run {
            return Ok(Output { mutation, validation: None, next_action: None });
        }

        // The change has been made, and failing the call would tell the caller that it has not.
        let validation = ValidationReport::validate(call, mode, None, ChangesDetail::Counts)
            .unwrap_or_else(|error| ValidationReport::of_error(call, mode, &error));
        let next_action = validation.next_action.clone();
        Ok(Output { mutation, validation: Some(validation), next_action })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        match &self.validation {
            Some(validation) => validation.add_to(self.mutation.view()),
            None => self.mutation.view(),
        }
    }

    fn failure(&self) -> Option<String> {
        self.validation.as_ref()?.failure()
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        if let Some(validation) = &mut self.validation {
            validation.slice(slicer);
        }
        self.mutation.slice(slicer);
    }
}
