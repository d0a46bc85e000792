//! The tools for tasks, for validation, and for the notes that make up the project's history.

mod change_apply_and_validate;
mod project_history_read;
mod project_history_write;
mod task_create;
mod task_report;
mod task_update;
mod validate_changes;
mod validation_report;
mod workspace_context;

pub use self::change_apply_and_validate::ChangeApplyAndValidate;
pub use self::project_history_read::ProjectHistoryRead;
pub use self::project_history_write::ProjectHistoryWrite;
pub use self::task_create::TaskCreate;
pub use self::task_update::TaskUpdate;
pub use self::validate_changes::ValidateChanges;
pub use self::validation_report::{ChangesDetail, ValidationReport};
pub use self::workspace_context::WorkspaceContext;
use super::commands::{CheckExecEnvironment, OperationRead, SessionControl};
use super::files::ReadFile;
use super::git::GitDiff;
use super::prelude::*;
use crate::tasks::{Remedy, ValidationLevel};

/// A suggestion to read a problem's place takes in this many lines before it and after it.
const LINES_AROUND_PROBLEM: u32 = 20;

/// Turns a remedy into the call that carries it out. Returns `None` if that tool is not offered.
fn suggest_remedy(call: &Call<'_>, remedy: Remedy) -> Option<NextAction> {
    let update_task = |arguments| call.suggest::<TaskUpdate>(arguments);
    match remedy {
        Remedy::Validate(level)
            if call.project.tasks.runs_commands() || level == ValidationLevel::Quick =>
        {
            call.suggest::<ValidateChanges>(json!({ "mode": level }))
        }
        Remedy::Validate(_) => update_task(json!({
            "status": "blocked",
            "reason": "It needs full validation, for which the user has to choose --tier full.",
        })),
        Remedy::Wait { operation } => call.suggest::<OperationRead>(
            json!({ "action": "get", "operationId": operation, "waitMs": 45_000 }),
        ),
        Remedy::Read { path, line } => call.suggest::<ReadFile>(json!({
            "path": path,
            "startLine": line.saturating_sub(LINES_AROUND_PROBLEM).max(1),
            "endLine": line.saturating_add(LINES_AROUND_PROBLEM),
        })),
        Remedy::ReadOutput { session } => {
            call.suggest::<SessionControl>(json!({ "action": "status", "sessionId": session }))
        }
        Remedy::ReadDiff { task, path } => {
            call.suggest::<GitDiff>(json!({ "taskId": task, "paths": [path], "mode": "patch" }))
        }
        Remedy::CheckEnvironment => call.suggest::<CheckExecEnvironment>(json!({})),
        Remedy::Satisfy { criteria } => {
            update_task(json!({ "satisfyCriterionIds": criteria, "status": "completed" }))
        }
        Remedy::Expect { paths } => update_task(json!({ "expectedPaths": paths })),
        Remedy::Acknowledge { paths } => update_task(json!({
            "acknowledgeExternalPaths": paths,
            "reason": "No patch or command of this task changed them.",
        })),
        Remedy::AcknowledgeHead { reason } => {
            update_task(json!({ "acknowledgeHead": true, "reason": reason }))
        }
        Remedy::Complete => update_task(json!({ "status": "completed" })),
    }
}
