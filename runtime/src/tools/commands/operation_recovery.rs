use workgate_history::store::operations::Status;

use super::operation_read::Output;
use crate::tools::prelude::*;

pub struct OperationRecovery;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    operation_id: String,
    status: Option<Outcome>,
    reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Reobserve,
    Reconcile,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Succeeded,
    Failed,
    Cancelled,
}

impl Tool for OperationRecovery {
    const NAME: &str = "operation_recovery";
    const DESCRIPTION: &str = "For a command left outcome_unknown by a crash. reobserve reports \
        what can still be seen; then reconcile records a status with a reason, if the user \
        agrees. For running commands, use session_control.";
    const SCOPE: Scope = Scope::Execution;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let (commands, id) = (&call.project.commands, &arguments.operation_id);
        match arguments.action {
            Action::Reobserve => commands.reobserve(id)?,
            Action::Reconcile => {
                let status = match needed(arguments.status, "status")? {
                    Outcome::Succeeded => Status::Succeeded,
                    Outcome::Failed => Status::Failed,
                    Outcome::Cancelled => Status::Cancelled,
                };
                let reason =
                    needed(arguments.reason.filter(|reason| !reason.trim().is_empty()), "reason")?;
                commands.reconcile(&call.caller, id, status, &reason)?
            }
        };
        Output::of(call, id)
    }
}
