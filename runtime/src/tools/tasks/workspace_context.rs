use workgate_base::config::Tier;

use super::task::TaskReport;
use super::{ValidationReport, suggestion};
use crate::tasks::{Context, Level, Outcome};
use crate::tools::orientation::WorkspaceOnboarding;
use crate::tools::prelude::*;

pub struct WorkspaceContext;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(default)]
    detail: Detail,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Detail {
    #[default]
    Summary,
    Full,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    capabilities: Capabilities,
    task: Option<TaskReport>,
    review: Evidence,
    latest_validation: Option<Latest>,
    /// The latest validation in full.
    validation_detail: Option<ValidationReport>,
    next_action: Option<NextAction>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Capabilities {
    can_read: bool,
    can_write: bool,
    can_execute: bool,
    tier_can_execute: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Evidence {
    validation_fresh: bool,
    task_context: Context,
    unexpected_files: Vec<String>,
    /// The manual ones. The gate runs the others.
    pending_criteria: Vec<String>,
    ready_to_attempt_completion: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Latest {
    operation_id: String,
    mode: Level,
    overall: Outcome,
    diff_hash: String,
}

impl Tool for WorkspaceContext {
    const NAME: &str = "workspace_context";
    const DESCRIPTION: &str = "Where the work stands: the active task, its latest validation, what \
        is open and the next call. Runs nothing. For the project's rules, use \
        workspace_onboarding.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Budget;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let tasks = &call.project.tasks;
        let review = tasks.review(call.context())?;
        let is_new = review.task.is_none() && review.latest.is_none();
        let in_full = review.latest.clone().filter(|_| arguments.detail == Detail::Full);

        Ok(Output {
            capabilities: Capabilities {
                can_read: true,
                can_write: call.workspace().settings.tier > Tier::Readonly,
                can_execute: tasks.runs_commands(),
                tier_can_execute: tasks.runs_commands(),
            },
            next_action: match is_new {
                true => call.suggest::<WorkspaceOnboarding>(json!({})),
                false => review.next().and_then(|remedy| suggestion(call, remedy)),
            },
            review: Evidence {
                validation_fresh: review.is_validation_fresh(),
                task_context: review.context(),
                pending_criteria: review
                    .pending_criteria()
                    .iter()
                    .map(|each| each.id.clone())
                    .collect(),
                ready_to_attempt_completion: review.is_ready(),
                unexpected_files: review.changes.unexpected,
            },
            validation_detail: in_full
                .map(|run| ValidationReport::of_run(call, run, true))
                .transpose()?,
            latest_validation: review.latest.map(|run| Latest {
                mode: run.level().unwrap_or_default(),
                overall: run.outcome(),
                operation_id: run.id,
                diff_hash: run.diff_hash,
            }),
            task: review.task.map(TaskReport::new),
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let (can, review) = (&self.capabilities, &self.review);
        let abilities =
            [("read", can.can_read), ("write", can.can_write), ("execute", can.can_execute)];
        let abilities: Vec<_> =
            abilities.into_iter().filter_map(|(name, is_on)| is_on.then_some(name)).collect();
        let latest = self.latest_validation.as_ref().map(|latest| {
            let freshness = if review.validation_fresh { "fresh" } else { "not fresh" };
            format!(
                "{}, {}, {freshness}",
                wording::variant(latest.mode),
                wording::variant(latest.overall)
            )
        });

        let view = View::default().list("can", &abilities);
        let view = match &self.task {
            None => view.text("No task is active."),
            Some(task) => task
                .add_to(view)
                .field("taskContext", wording::variant(review.task_context))
                .list("unexpectedFiles", &review.unexpected_files)
                .list("pendingCriteria", &review.pending_criteria)
                .field("readyToAttemptCompletion", review.ready_to_attempt_completion),
        };
        let view = view.field("latestValidation", latest.as_deref().unwrap_or("none"));
        self.validation_detail
            .iter()
            .fold(view, |view, detail| detail.add_to(view))
            .next(&self.next_action)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        self.task.iter_mut().for_each(|task| task.cut(cutter));
        cutter.items(&mut self.review.unexpected_files);
        self.validation_detail.iter_mut().for_each(|detail| detail.cut(cutter));
    }
}
