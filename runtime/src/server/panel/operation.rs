//! Shows what one operation changed, printed and found, and stops it.

use workgate_base::error::Result;
use workgate_base::wording;
use workgate_history::range::Range;
use workgate_history::store::operations::{Operation, OperationKind};
use workgate_ipc_proto::{self as proto, OperationDetail};
use workgate_workspace::git::DiffContext;

use super::MAX_DIFF_BYTES;
use crate::call::Project;
use crate::exec::CapturedOutput;

/// The most paths that the note on what undo does not cover names.
const MAX_UNCOVERED_PATHS: usize = 20;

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

fn operation_kind(project: &Project, id: &str) -> Result<OperationKind> {
    let operation = project.store.read(|db| Operation::get(db, id))?;
    Ok(operation.kind)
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
        problems.extend(stage.reason);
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
