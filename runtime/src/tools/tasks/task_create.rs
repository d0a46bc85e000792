//! The `task_create` tool starts a task, with the criteria that have to hold for its completion.

use super::suggest_remedy;
use super::task_report::TaskReport;
use crate::tasks::{Criterion, CriterionKind, Remedy, TaskDraft, ValidationLevel};
use crate::tools::prelude::*;

pub struct TaskCreate;

/// The arguments describe the new task.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    goal: String,
    acceptance_criteria: Vec<RequestedCriterion>,
    #[serde(default)]
    steps: Vec<String>,
    /// Folders, files or globs that the task may change.
    #[serde(default)]
    expected_paths: Vec<String>,
    validation: Option<ValidationLevel>,
}

// An acceptance criterion as the caller writes it, before it is checked and given an id.
#[derive(Deserialize, JsonSchema)]
struct RequestedCriterion {
    description: String,
    kind: Option<CriterionKind>,
    /// A shell line, or with args a program.
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
}

/// The result shows the task, and the call that validates its changes once they are made.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    task: TaskReport,
    next_action: Option<NextAction>,
}

impl Tool for TaskCreate {
    const NAME: &str = "task_create";
    const DESCRIPTION: &str = "Start a task before you change files. task_update completes it only \
        when its criteria hold and the files have passed validation. A command criterion must exit \
        with 0. For a small edit, use change_apply_and_validate.";
    const SCOPE: ToolScope = ToolScope::TaskWrite;
    const IS_PRELOADED: bool = true;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let mut criteria = Vec::new();
        for (requested, number) in arguments.acceptance_criteria.into_iter().zip(1..) {
            criteria.push(requested.into_criterion(format!("c{number}"))?);
        }

        let draft = TaskDraft {
            goal: arguments.goal,
            criteria,
            steps: arguments.steps,
            expected_paths: arguments.expected_paths,
            validation: arguments.validation,
        };
        let task = call.project.tasks.create(draft, call.context())?;
        Ok(Output {
            next_action: suggest_remedy(call, Remedy::Validate(task.validation)),
            task: TaskReport::new(task),
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        self.task.add_to(View::default()).text("Make the change, and then:").next(&self.next_action)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        self.task.slice(slicer);
    }
}

impl RequestedCriterion {
    /// The kind follows from whether there is a command. A `kind` that is given has to agree.
    fn into_criterion(self, id: String) -> Result<Criterion> {
        let command = self.command;
        let kind = if command.is_some() { CriterionKind::Command } else { CriterionKind::Manual };

        let has_other_kind = self.kind.is_some_and(|given| given != kind);
        let has_stray_args = command.is_none() && !self.args.is_empty();
        if has_other_kind || has_stray_args {
            let hint = "kind=command needs `command`; kind=manual takes neither it nor `args`.";
            return Err(Error::invalid(format!("the fields of {id} do not fit its kind"), hint));
        }

        Ok(Criterion {
            id,
            description: self.description,
            kind,
            command,
            args: self.args,
            satisfied: false,
        })
    }
}
