//! The `operation_recovery` tool settles the record of a command whose outcome a crash left
//! unknown. Its result is that of `operation_read` for the same command.

use workgate_history::store::operations::OperationStatus;

use super::operation_read::Output;
use crate::tools::prelude::*;

pub struct OperationRecovery;

/// The arguments name the command, and for `reconcile` give its outcome with a reason.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    operation_id: String,
    status: Option<DeclaredOutcome>,
    reason: Option<String>,
}

// Whether to look at what is left of the command, or to declare how it ended.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Reobserve,
    Reconcile,
}

// The statuses that a caller may give to a command whose outcome is unknown.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum DeclaredOutcome {
    Succeeded,
    Failed,
    Cancelled,
}

impl Tool for OperationRecovery {
    const NAME: &str = "operation_recovery";
    const DESCRIPTION: &str = "For a command left outcome_unknown by a crash. reobserve reports \
        what can still be seen; then reconcile records a status with a reason, if the user \
        agrees. For running commands, use session_control.";
    const SCOPE: ToolScope = ToolScope::Execution;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let commands = &call.project.commands;
        let id = &arguments.operation_id;

        match arguments.action {
            Action::Reobserve => {
                commands.reobserve(id)?;
            }
            Action::Reconcile => {
                let status = match required(arguments.status, "status")? {
                    DeclaredOutcome::Succeeded => OperationStatus::Succeeded,
                    DeclaredOutcome::Failed => OperationStatus::Failed,
                    DeclaredOutcome::Cancelled => OperationStatus::Cancelled,
                };
                let reason = arguments.reason.filter(|reason| !reason.trim().is_empty());
                let reason = required(reason, "reason")?;
                commands.reconcile(&call.caller, id, status, &reason)?;
            }
        }
        Output::of_operation(call, id)
    }
}
