use super::suggestion;
use super::task::TaskReport;
use crate::tasks::{Criterion, CriterionKind, Draft, Level, Remedy};
use crate::tools::prelude::*;

pub struct TaskCreate;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    goal: String,
    acceptance_criteria: Vec<Wish>,
    #[serde(default)]
    steps: Vec<String>,
    /// Folders, files or globs that the task may change.
    #[serde(default)]
    expected_paths: Vec<String>,
    validation: Option<Level>,
}

#[derive(Deserialize, JsonSchema)]
struct Wish {
    description: String,
    kind: Option<CriterionKind>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
}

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
    const SCOPE: Scope = Scope::TaskWrite;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let wishes = arguments.acceptance_criteria.into_iter().zip(1..);
        let draft = Draft {
            goal: arguments.goal,
            criteria: wishes
                .map(|(wish, number)| wish.into_criterion(format!("c{number}")))
                .collect::<Result<_>>()?,
            steps: arguments.steps,
            expected_paths: arguments.expected_paths,
            validation: arguments.validation,
        };
        let task = call.project.tasks.create(draft, call.context())?;
        Ok(Output {
            next_action: suggestion(call, Remedy::Validate(task.validation)),
            task: TaskReport::new(task),
        })
    }
}

impl Wish {
    fn into_criterion(self, id: String) -> Result<Criterion> {
        let command = self.command.filter(|command| !command.is_empty());
        let kind = if command.is_some() { CriterionKind::Command } else { CriterionKind::Manual };
        if self.kind.is_some_and(|given| given != kind)
            || (command.is_none() && !self.args.is_empty())
        {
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

impl Report for Output {
    fn view(&self) -> View {
        self.task.add_to(View::default()).text("Make the change, and then:").next(&self.next_action)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        self.task.cut(cutter);
    }
}
