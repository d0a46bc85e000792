//! Answers the desktop app's Activity page, which shows a workspace's operations and its active
//! task, and has the buttons Stop and Undo.

use std::collections::HashSet;
use std::time::Duration;

use rusqlite::Connection;
use workgate_base::context::{CALL_DEADLINE, CallContext};
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_base::wording;
use workgate_history::edit::EditMode;
use workgate_history::range::{self, Range};
use workgate_history::store::operations::{Operation, OperationKind};
use workgate_history::undo::UndoOptions;
use workgate_ipc_proto::{self as proto, OperationDetail, PanelReply};
use workgate_workspace::git::DiffContext;

use super::MAX_LISTED_ITEMS;
use crate::approval::Caller;
use crate::call::Project;
use crate::exec::{CapturedOutput, CommandRecord};

/// A file whose patch would take a diff past this size is listed without its lines.
const MAX_DIFF_BYTES: usize = 2 << 20;

/// The most paths that the note on what undo does not cover names.
const MAX_UNCOVERED_PATHS: usize = 20;

/// Finding out what blocks the task can be slow, and the timeline must not wait long for it.
const TASK_REVIEW_TIMEOUT: Duration = Duration::from_secs(3);

/// Returns the latest operations and the active task.
pub fn timeline(project: &Project) -> Result<PanelReply> {
    let store = &project.store;
    // Reading would create the database, which an empty timeline does not need.
    if !store.exists() {
        return Ok(PanelReply::Activity { operations: Vec::new(), task: None });
    }
    project.commands.adopt_orphans()?;
    project.tasks.adopt_orphans()?;

    // Twice the limit is read, because each command may have a mutation that is removed below.
    let mut operations: Vec<proto::Operation> = store.read(|db| {
        let latest = Operation::latest(db, 2 * MAX_LISTED_ITEMS)?;
        latest.into_iter().map(|operation| describe_operation(db, operation)).collect()
    })?;
    remove_mutations_of_commands(&mut operations);
    operations.truncate(MAX_LISTED_ITEMS);

    Ok(PanelReply::Activity { operations, task: describe_active_task(project)? })
}

/// Returns what the page shows when the user opens one operation.
pub fn detail(project: &Project, id: &str) -> Result<OperationDetail> {
    match operation_kind(project, id)? {
        OperationKind::Mutation => {
            Ok(OperationDetail { diff: mutation_diff(project, id)?, ..OperationDetail::default() })
        }
        OperationKind::Command => command_detail(project, id),
        OperationKind::Validation => validation_detail(project, id),
    }
}

/// Kills a command, or the commands of all stages of a validation run.
pub fn stop(project: &Project, id: &str) -> Result<()> {
    if operation_kind(project, id)? != OperationKind::Validation {
        return project.commands.kill(id);
    }
    for stage in project.tasks.load_run(id)?.stages {
        if let Some(command_id) = stage.session_id {
            project.commands.kill(&command_id)?;
        }
    }
    Ok(())
}

/// Undoes a mutation. A forced undo is risky and goes to an approver, because a page must not be
/// able to allow anything by itself.
pub fn undo(project: &Project, id: &str, force: bool) -> Result<PanelReply> {
    let caller = Caller {
        tool: "undo",
        client: "Workgate desktop".to_owned(),
        is_person: true,
        fingerprint: Hash::of(format!("undo {id} {force}")),
        context: CallContext::with_timeout(CALL_DEADLINE),
        ..Caller::default()
    };
    project.recover(None, &caller.context)?;

    let options = UndoOptions::whole(force, EditMode::Apply);
    let mutation = project.history.undo(
        &project.requester(&caller),
        &Range::Mutation(id.to_owned()),
        &options,
    )?;
    Ok(PanelReply::Undo { has_changed_files: mutation.id.is_some(), notes: mutation.notes })
}

fn operation_kind(project: &Project, id: &str) -> Result<OperationKind> {
    let operation = project.store.read(|db| Operation::get(db, id))?;
    Ok(operation.kind)
}

fn describe_operation(db: &Connection, operation: Operation) -> Result<proto::Operation> {
    let (mutation_id, changed_files) = match operation.kind {
        OperationKind::Mutation => {
            (Some(operation.id.clone()), range::count_files(db, &operation)?)
        }
        OperationKind::Validation => (None, 0),
        OperationKind::Command => {
            let details = CommandRecord::of(db, operation.clone())?.details;
            (details.mutation_id, details.changed_files.len())
        }
    };
    Ok(proto::Operation {
        kind: operation.kind.to_string(),
        status: operation.status.to_string(),
        duration_ms: operation.duration_ms(),
        id: operation.id,
        summary: operation.summary,
        started: operation.started,
        mutation_id,
        changed_files,
    })
}

/// Removes each mutation that a listed command made, since the page shows it with that command.
fn remove_mutations_of_commands(operations: &mut Vec<proto::Operation>) {
    let mut made_by_commands = HashSet::new();
    for operation in operations.iter() {
        // A mutation has its own id in this field, so any other id belongs to a command's mutation.
        if let Some(mutation_id) = &operation.mutation_id
            && *mutation_id != operation.id
        {
            made_by_commands.insert(mutation_id.clone());
        }
    }
    operations.retain(|operation| !made_by_commands.contains(&operation.id));
}

fn describe_active_task(project: &Project) -> Result<Option<proto::Task>> {
    let Some(task) = project.tasks.active()? else { return Ok(None) };

    let blockers =
        match project.tasks.gate_evidence(&CallContext::with_timeout(TASK_REVIEW_TIMEOUT)) {
            Ok(review) => review.blockers().into_iter().map(|blocker| blocker.summary).collect(),
            Err(error) => vec![format!("Not known just now: {}.", error.message)],
        };
    let criteria =
        task.criteria.into_iter().map(|criterion| (criterion.description, criterion.satisfied));

    Ok(Some(proto::Task {
        goal: task.goal,
        status: wording::variant_name(task.status),
        criteria: criteria.collect(),
        amendments: task.amendments.iter().map(ToString::to_string).collect(),
        blockers,
    }))
}

fn command_detail(project: &Project, id: &str) -> Result<OperationDetail> {
    let record = project.commands.record(id)?;
    let [stdout, stderr] = project.commands.outputs(&record)?;

    let mut details = record.details;
    details.notes.extend(details.git_changes.iter().map(|change| format!("In git, {change}.")));
    if !details.not_covered.is_empty() {
        let paths = wording::list_at_most(&details.not_covered, MAX_UNCOVERED_PATHS);
        details.notes.push(format!("Undo does not cover {paths}."));
    }
    let diff = match &details.mutation_id {
        Some(mutation_id) => mutation_diff(project, mutation_id)?,
        None => String::new(),
    };

    Ok(OperationDetail {
        diff,
        exit_code: details.exit.and_then(|exit| exit.code()),
        notes: details.notes,
        stages: Vec::new(),
        stdout: output_text(stdout),
        stderr: output_text(stderr),
    })
}

fn validation_detail(project: &Project, id: &str) -> Result<OperationDetail> {
    let run = project.tasks.load_run(id)?;

    let mut stages = Vec::new();
    for stage in run.stages {
        let mut problems: Vec<String> = stage.problems.iter().map(ToString::to_string).collect();
        if let Some(reason) = stage.reason {
            problems.push(reason);
        }
        let status = wording::variant_name(stage.status);
        stages.push(proto::Stage { name: stage.name, status, problems });
    }

    let notes =
        run.unchecked.iter().map(|file| format!("Unchecked: {} ({})", file.path, file.reason));
    Ok(OperationDetail { stages, notes: notes.collect(), ..OperationDetail::default() })
}

fn mutation_diff(project: &Project, mutation_id: &str) -> Result<String> {
    let mut diff = String::new();
    let files = project.store.read(|db| {
        let net = Range::Mutation(mutation_id.to_owned()).net_change(db)?;
        Ok(net.diffs(db, &project.workspace, &[], DiffContext::USUAL))
    })?;
    for file in files {
        if diff.len() + file.patch.len() <= MAX_DIFF_BYTES {
            diff.push_str(&file.patch);
        } else if let Some(heading) = file.patch.split_inclusive('\n').next() {
            // The page shows a heading without hunks as a file that has no lines.
            diff.push_str(heading);
        }
    }
    Ok(diff)
}

/// Joins the start and the end of a command's output, with a note if the middle was dropped.
fn output_text(output: CapturedOutput) -> String {
    if output.dropped == 0 {
        return output.head + &output.tail;
    }
    let dropped_size = wording::size(output.dropped as u64);
    format!("{}\n[{dropped_size} left out]\n{}", output.head, output.tail)
}
