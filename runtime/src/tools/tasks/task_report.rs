//! A task as `task_create`, `task_update` and `workspace_context` show it.

use crate::tasks::{Amendment, Criterion, Step, Task, TaskStatus, ValidationLevel};
use crate::tools::prelude::*;

/// The parts of a task that a caller sees. It is always a part of another result.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskReport {
    id: String,
    goal: String,
    status: TaskStatus,
    validation: ValidationLevel,
    acceptance_criteria: Vec<Criterion>,
    steps: Vec<Step>,
    expected_paths: Vec<String>,
    acknowledged_paths: Vec<String>,
    amendments: Vec<Amendment>,
    branch: Option<String>,
    head: Option<String>,
    diff_hash: String,
}

impl TaskReport {
    pub fn new(task: Task) -> Self {
        Self {
            branch: task.branch().map(str::to_owned),
            head: task.head().map(str::to_owned),
            id: task.id,
            goal: task.goal,
            status: task.status,
            validation: task.validation,
            acceptance_criteria: task.criteria,
            steps: task.steps,
            expected_paths: task.expected_paths,
            acknowledged_paths: task.acknowledged_paths,
            amendments: task.amendments,
            diff_hash: task.diff_hash,
        }
    }

    /// Appends the task to a view, with its criteria and steps as one checklist.
    pub fn add_to(&self, view: View) -> View {
        let criteria =
            self.acceptance_criteria.iter().map(|criterion| self.criterion_row(criterion));
        let steps = self.steps.iter().map(step_row);
        let amendments = self.amendments.iter().map(|amendment| format!("- {amendment}\n"));

        view.text(format!(
            "task {}, {}: {}",
            self.id,
            wording::variant_name(self.status),
            self.goal
        ))
        .rows(&["done", "id", "description"], criteria.chain(steps))
        .field("validation", wording::variant_name(self.validation))
        .list("expectedPaths", &self.expected_paths)
        .text(amendments.collect::<String>())
    }

    /// Hands the slicer the parts that may be shortened, the most important first.
    pub fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.text(&mut self.goal);
        slicer.items(&mut self.acceptance_criteria);
        slicer.items(&mut self.steps);
        slicer.items(&mut self.expected_paths);
        slicer.items(&mut self.acknowledged_paths);
        slicer.items(&mut self.amendments);
    }

    fn criterion_row(&self, criterion: &Criterion) -> [String; 3] {
        let mut description = criterion.description.clone();
        let mut is_met = criterion.satisfied;
        if let Some(words) = criterion.words() {
            description.push_str(&format!(" (completing runs `{}`)", words.join(" ")));
            // How the command ended last time says nothing of the files as they are now, so it is
            // ticked off only once the task is completed.
            is_met = is_met && self.status == TaskStatus::Completed;
        }
        [checkbox(is_met), criterion.id.clone(), description]
    }
}

fn step_row(step: &Step) -> [String; 3] {
    [checkbox(step.completed), step.id.clone(), step.description.clone()]
}

fn checkbox(is_ticked: bool) -> String {
    let mark = if is_ticked { "[x]" } else { "[ ]" };
    mark.to_owned()
}
