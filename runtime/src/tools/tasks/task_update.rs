use super::suggestion;
use super::task::TaskReport;
use crate::tasks::{Guard, TaskStatus, Update};
use crate::tools::prelude::*;

pub struct TaskUpdate;

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    completed: bool,
    blocking_reasons: Vec<Reason>,
    task: TaskReport,
    next_action: Option<NextAction>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Reason {
    code: Guard,
    summary: String,
    next_action: Option<NextAction>,
}

impl Tool for TaskUpdate {
    const NAME: &str = "task_update";
    const DESCRIPTION: &str = "Update the active task. status=completed runs its command criteria, \
        then completes it or lists what blocks it and the call that mends each. To only look, use \
        workspace_context.";
    const SCOPE: Scope = Scope::TaskWrite;
    const SCOPE_AT_FULL_TIER: Scope = Scope::Execution;
    const PAGING: Paging = Paging::Budget;

    type Arguments = Update;
    type Output = Output;

    fn run(call: &Call<'_>, update: Update) -> Result<Output> {
        let tasks = &call.project.tasks;
        let (mut task, mut blockers) = (tasks.update(&update, call.context())?, Vec::new());
        if update.status == Some(TaskStatus::Completed) {
            (task, blockers) = tasks.complete(&task, &call.caller)?;
        }

        let remedy = match blockers.first() {
            Some(first) => Some(first.remedy.clone()),
            None if task.is_active() && task.status != TaskStatus::Blocked => {
                tasks.review(call.context())?.next()
            }
            None => None,
        };
        let reasons = blockers.into_iter().map(|blocker| Reason {
            code: blocker.guard,
            summary: blocker.summary,
            next_action: suggestion(call, blocker.remedy),
        });
        Ok(Output {
            completed: task.status == TaskStatus::Completed,
            blocking_reasons: reasons.collect(),
            task: TaskReport::new(task),
            next_action: remedy.and_then(|remedy| suggestion(call, remedy)),
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let is_blocked = !self.blocking_reasons.is_empty();
        let view = View::default().text_if(is_blocked, "Not completed. The task stays active.");
        let view = self.blocking_reasons.iter().fold(view, |view, reason| {
            view.text(format!("{}: {}", wording::variant(reason.code), reason.summary))
                .next(&reason.next_action)
        });
        self.task.add_to(view).next(self.next_action.iter().filter(|_| !is_blocked))
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.blocking_reasons);
        self.task.cut(cutter);
    }
}
