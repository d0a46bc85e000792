//! The `task_update` tool changes the active task, and asks the completion gate to complete it.
//! Its arguments are an [`Update`], which the `tasks` module defines.

use workgate_base::config::Evidence;

use super::suggest_remedy;
use super::task_report::TaskReport;
use crate::tasks::{GateVerdict, Guard, TaskStatus, Update};
use crate::tools::prelude::*;

pub struct TaskUpdate;

/// The result shows the task, and what blocks it if it was to be completed.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    completed: bool,
    /// How far the changed source files have been checked. `None` if the task was given up.
    evidence: Option<Evidence>,
    blocking_reasons: Vec<BlockingReason>,
    task: TaskReport,
    next_action: Option<NextAction>,
}

/// One reason why the gate refused to complete the task, with the call that would remove it.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BlockingReason {
    code: Guard,
    summary: String,
    next_action: Option<NextAction>,
}

impl Tool for TaskUpdate {
    const NAME: &str = "task_update";
    const DESCRIPTION: &str = "Update the active task. status=completed runs its command criteria, \
        then completes it or lists what blocks it and the call that mends each. To only look, use \
        workspace_context.";
    const SCOPE: ToolScope = ToolScope::TaskWrite;
    const IS_PRELOADED: bool = true;
    const SCOPE_AT_FULL_TIER: ToolScope = ToolScope::Execution;
    const PAGING: Paging = Paging::Budget;

    type Arguments = Update;
    type Output = Output;

    fn run(call: &Call<'_>, update: Update) -> Result<Output> {
        let tasks = &call.project.tasks;

        // An update applies every status but `completed`, which only the gate can give.
        let updated = tasks.update(&update, call.context())?;
        let (task, blockers, evidence, remedy) = if update.status == Some(TaskStatus::Completed) {
            let GateVerdict { task, blockers, evidence } =
                tasks.complete(&updated, &call.caller)?;
            let remedy = blockers.first().map(|first| first.remedy.clone());
            (task, blockers, Some(evidence), remedy)
        } else if updated.is_active() {
            let review = tasks.gate_evidence(call.context())?;
            let remedy = review.next_remedy().filter(|_| updated.status != TaskStatus::Blocked);
            (updated, Vec::new(), Some(review.of_present_files()), remedy)
        } else {
            (updated, Vec::new(), None, None)
        };

        let reasons = blockers.into_iter().map(|blocker| BlockingReason {
            code: blocker.guard,
            summary: blocker.summary,
            next_action: suggest_remedy(call, blocker.remedy),
        });
        Ok(Output {
            completed: task.status == TaskStatus::Completed,
            evidence,
            blocking_reasons: reasons.collect(),
            task: TaskReport::new(task),
            next_action: remedy.and_then(|remedy| suggest_remedy(call, remedy)),
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        if self.blocking_reasons.is_empty() {
            let evidence = self.evidence.filter(|_| self.completed);
            let view = self.task.add_to(View::default()).optional("evidence", evidence);
            return view.next(&self.next_action);
        }

        // The result's own next action is that of the first reason, so it is not shown again.
        let mut view = View::default().text("Not completed. The task stays active.");
        for reason in &self.blocking_reasons {
            view = view
                .text(format!("{}: {}", wording::variant_name(reason.code), reason.summary))
                .next(&reason.next_action);
        }
        self.task.add_to(view)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.blocking_reasons);
        self.task.slice(slicer);
    }
}
