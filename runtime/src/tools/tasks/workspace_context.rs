//! The `workspace_context` tool says where the work stands: the active task, its latest validation
//! and the next call. It runs no checks.

use workgate_base::config::Tier;

use super::task_report::TaskReport;
use super::{ChangesDetail, ValidationReport, suggest_remedy};
use crate::tasks::{DriftStatus, GateEvidence, ValidationLevel, ValidationOutcome, ValidationRun};
use crate::tools::orientation::WorkspaceOnboarding;
use crate::tools::prelude::*;

pub struct WorkspaceContext;

/// The arguments say how much to show.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(default)]
    detail: DetailLevel,
}

// How much to show. `Full` adds the whole report of the latest validation.
#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum DetailLevel {
    #[default]
    Summary,
    Full,
}

/// The result shows the active task, and how near it is to completion.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    capabilities: Capabilities,
    task: Option<TaskReport>,
    review: CompletionReadiness,
    latest_validation: Option<ValidationSummary>,
    /// The whole report of the latest validation, if the call asked for full detail.
    validation_detail: Option<ValidationReport>,
    next_action: Option<NextAction>,
}

/// What the workspace's tier allows.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Capabilities {
    can_read: bool,
    can_write: bool,
    can_execute: bool,
    tier_can_execute: bool,
}

/// What the completion gate would find now, as far as that is known without running anything.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CompletionReadiness {
    /// Whether the latest validation saw all the changes, and the files as they are now.
    validation_fresh: bool,
    task_context: DriftStatus,
    unexpected_files: Vec<String>,
    /// The ids of the manual criteria that are not yet satisfied. The gate runs the others itself.
    pending_criteria: Vec<String>,
    /// What stands between the task and its completion, in the gate's own words.
    blockers: Vec<String>,
    ready_to_attempt_completion: bool,
}

/// The outcome of a validation, without its stages.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ValidationSummary {
    operation_id: String,
    mode: ValidationLevel,
    overall: ValidationOutcome,
    diff_hash: String,
}

impl Tool for WorkspaceContext {
    const NAME: &str = "workspace_context";
    const DESCRIPTION: &str = "Where the work stands: the active task, its latest validation, what \
        is open and the next call. Runs nothing. For the project's rules, use \
        workspace_onboarding.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Budget;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let review = call.project.tasks.gate_evidence(call.context())?;

        let has_not_begun = review.task.is_none() && review.latest_validation.is_none();
        let next_action = if has_not_begun {
            call.suggest::<WorkspaceOnboarding>(json!({}))
        } else {
            review.next_remedy().and_then(|remedy| suggest_remedy(call, remedy))
        };

        let validation_detail = match &review.latest_validation {
            Some(run) if arguments.detail == DetailLevel::Full => {
                Some(ValidationReport::of_run(call, run.clone(), ChangesDetail::Paths)?)
            }
            _ => None,
        };

        Ok(Output {
            capabilities: Capabilities::new(call),
            review: CompletionReadiness::new(&review),
            task: review.task.map(TaskReport::new),
            latest_validation: review.latest_validation.map(ValidationSummary::new),
            validation_detail,
            next_action,
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let review = &self.review;
        let mut view = View::default().list("can", &self.capabilities.names());

        view = match &self.task {
            None => view.text("No task is active."),
            Some(task) => task
                .add_to(view)
                .field("taskContext", wording::variant_name(review.task_context))
                .list("unexpectedFiles", &review.unexpected_files)
                .list("pendingCriteria", &review.pending_criteria)
                .text(review.blockers.join("\n"))
                .field("readyToAttemptCompletion", review.ready_to_attempt_completion),
        };

        view = view.field("latestValidation", self.describe_latest_validation());
        if let Some(validation) = &self.validation_detail {
            view = validation.add_to(view);
        }
        view.next(&self.next_action)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        if let Some(task) = &mut self.task {
            task.slice(slicer);
        }
        slicer.items(&mut self.review.unexpected_files);
        slicer.items(&mut self.review.blockers);
        if let Some(validation) = &mut self.validation_detail {
            validation.slice(slicer);
        }
    }
}

impl Output {
    fn describe_latest_validation(&self) -> String {
        let Some(latest) = &self.latest_validation else {
            return "none".to_owned();
        };
        let mode = wording::variant_name(latest.mode);
        let outcome = wording::variant_name(latest.overall);
        let freshness = if self.review.validation_fresh { "fresh" } else { "not fresh" };
        format!("{mode}, {outcome}, {freshness}")
    }
}

impl Capabilities {
    fn new(call: &Call<'_>) -> Self {
        let runs_commands = call.project.tasks.runs_commands();
        Self {
            can_read: true,
            can_write: call.workspace().settings.tier > Tier::Readonly,
            can_execute: runs_commands,
            tier_can_execute: runs_commands,
        }
    }

    /// Names what is allowed, for the text format.
    fn names(&self) -> Vec<&'static str> {
        let all =
            [("read", self.can_read), ("write", self.can_write), ("execute", self.can_execute)];
        all.into_iter().filter_map(|(name, is_allowed)| is_allowed.then_some(name)).collect()
    }
}

impl CompletionReadiness {
    fn new(review: &GateEvidence) -> Self {
        let pending = review.pending_criteria();
        Self {
            validation_fresh: review.is_validation_fresh(),
            task_context: review.drift_status(),
            unexpected_files: review.changes.unexpected.clone(),
            pending_criteria: pending.iter().map(|criterion| criterion.id.clone()).collect(),
            blockers: review.blockers().into_iter().map(|blocker| blocker.summary).collect(),
            ready_to_attempt_completion: review.is_ready(),
        }
    }
}

impl ValidationSummary {
    fn new(run: ValidationRun) -> Self {
        Self {
            mode: run.level().unwrap_or_default(),
            overall: run.outcome(),
            operation_id: run.id,
            diff_hash: run.diff_hash,
        }
    }
}
