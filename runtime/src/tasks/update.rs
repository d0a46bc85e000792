//! Applies the updates to a task that need no gate, and logs those that loosen it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_base::redact::redact;
use workgate_base::wording;

use super::gate_evidence::PathSelector;
use super::task::check_sizes;
use super::{Amendment, CriterionKind, Task, TaskStatus, Tasks};

/// The log's entry for a waiver begins with this word, and is recognised by it.
const WAIVED: &str = "waived";

// An `Update` holds the arguments of the `task_update` tool. The doc comments on its fields are
// part of that tool's schema.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Update {
    pub status: Option<TaskStatus>,
    #[serde(default)]
    satisfy_criterion_ids: Vec<String>,
    #[serde(default)]
    complete_step_ids: Vec<String>,
    /// Adds to them.
    #[serde(default)]
    expected_paths: Vec<String>,
    /// Changed by others. Needs a reason.
    #[serde(default)]
    acknowledge_external_paths: Vec<String>,
    /// Accept the present branch and HEAD. Needs a reason.
    #[serde(default)]
    acknowledge_head: bool,
    /// Files that are invalid on purpose, or ids that the gate lists. Needs a reason.
    #[serde(default)]
    waive: Vec<String>,
    reason: Option<String>,
    append_observation: Option<String>,
}

impl Tasks {
    /// Applies the update to the active task, except for the status `completed`, which only the
    /// gate grants.
    pub fn update(&self, update: &Update, context: &CallContext) -> Result<Task> {
        let lists = [&update.expected_paths, &update.acknowledge_external_paths, &update.waive];
        let [expected, acknowledged, waived] = lists;
        lists.iter().try_for_each(|paths| PathSelector::new(&self.workspace, paths).map(drop))?;
        check_sizes(lists.map(Vec::len), update.reason.iter().chain(&update.append_observation))?;
        let reason = update.reason.as_deref().filter(|reason| !reason.trim().is_empty());
        let needs_reason = update.acknowledge_head || acknowledged.len() + waived.len() > 0;
        if needs_reason && reason.is_none() {
            let hint = "Say in `reason` why it is right, and how you know. The user reads it.";
            return Err(Error::invalid("an acknowledgement or a waiver needs a reason", hint));
        }
        let change_set = update.acknowledge_head.then(|| self.change_set(context)).transpose()?;

        self.store.write(Durability::Synced, |db| {
            let mut task = Task::required(db)?;
            task.check_off(update)?;
            for (verb, paths) in ["also expects", "acknowledged", WAIVED].into_iter().zip(lists) {
                if !paths.is_empty() {
                    task.amend(format!("{verb} {}", wording::list(paths)), reason);
                }
            }
            task.expected_paths.extend_from_slice(expected);
            task.acknowledged_paths.extend_from_slice(acknowledged);
            task.waived.extend_from_slice(waived);
            if let Some(change_set) = change_set {
                task.amend(format!("acknowledged {}", wording::list(&change_set.heads)), reason);
                task.heads = change_set.heads;
                task.heads_follow = change_set.latest_operation;
            }
            if let Some(text) = update.append_observation.as_ref().filter(|text| !text.is_empty()) {
                task.amend(format!("observed: {text}"), None);
            }
            if let Some(status) = update.status.filter(|status| *status != TaskStatus::Completed) {
                task.status = status;
                if reason.is_some() {
                    task.amend(format!("became {}", wording::variant_name(status)), reason);
                }
            }
            task.save(db).map(|()| task)
        })
    }
}

impl Task {
    /// Marks the criteria and steps that the update names as done.
    fn check_off(&mut self, update: &Update) -> Result<()> {
        let unknown = |id: &str, known: Vec<&String>| {
            let hint = format!("The task has: {}.", wording::list(known));
            Error::new(Code::NotFound, format!("there is no criterion or step `{id}`"), hint)
        };
        for id in &update.satisfy_criterion_ids {
            let Some(criterion) = self.criteria.iter_mut().find(|known| known.id == *id) else {
                return Err(unknown(id, self.criteria.iter().map(|known| &known.id).collect()));
            };
            if criterion.kind == CriterionKind::Command {
                let hint = "status=completed runs its command, and that decides.";
                return Err(Error::invalid(format!("{id} cannot be satisfied by hand"), hint));
            }
            criterion.satisfied = true;
        }
        for id in &update.complete_step_ids {
            match self.steps.iter_mut().find(|step| step.id == *id) {
                Some(step) => step.completed = true,
                None => return Err(unknown(id, self.steps.iter().map(|step| &step.id).collect())),
            }
        }
        Ok(())
    }

    fn amend(&mut self, what: String, reason: Option<&str>) {
        self.amendments.push(Amendment {
            time: format!("{:.0}", Timestamp::now()),
            what: redact(&what),
            reason: reason.map(redact),
        });
    }
}

impl Amendment {
    /// Returns what the agent has set aside with this update, if it is a waiver.
    pub fn waived(&self) -> Option<&str> {
        self.what.strip_prefix(WAIVED)?.strip_prefix(' ')
    }
}
