//! The Activity page: a workspace's operations and task, with Stop and Undo.

use std::collections::HashSet;
use std::time::Duration;

use rusqlite::Connection;
use workgate_base::context::{CALL_DEADLINE, CallContext};
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_base::wording;
use workgate_base::wording::variant;
use workgate_history::edit::Mode;
use workgate_history::store::operations::{Operation, OperationKind};
use workgate_ipc_proto::{self as page, Detail, PanelReply};
use workgate_workspace::git::DiffContext;

use super::MOST_LISTED;
use crate::approval::Caller;
use crate::call::Project;
use crate::exec::{Kept, Record, Stream};

/// A page shows no more than this of a diff.
const LONGEST_DIFF: usize = 2 << 20;

/// The timeline must not wait for long on what blocks the task.
const REVIEW_TIME: Duration = Duration::from_secs(3);

pub fn timeline(project: &Project) -> Result<PanelReply> {
    let store = &project.store;
    if !store.exists() {
        return Ok(PanelReply::Activity { operations: Vec::new(), task: None });
    }
    project.commands.adopt_orphans()?;
    project.tasks.adopt_orphans()?;

    let mut operations: Vec<_> = store.read(|db| {
        let latest = Operation::latest(db, 2 * MOST_LISTED)?;
        latest.into_iter().map(|operation| describe(db, operation)).collect()
    })?;
    let of_commands = operations.iter().filter(|each| each.mutation_id.as_ref() != Some(&each.id));
    let of_commands: HashSet<_> = of_commands.filter_map(|each| each.mutation_id.clone()).collect();
    operations.retain(|each| !of_commands.contains(&each.id));
    operations.truncate(MOST_LISTED);
    Ok(PanelReply::Activity { operations, task: task(project)? })
}

pub fn detail(project: &Project, id: &str) -> Result<Detail> {
    let store = &project.store;
    match store.read(|db| Operation::get(db, id))?.kind {
        OperationKind::Mutation => Ok(Detail { diff: diff(project, id)?, ..Detail::default() }),
        OperationKind::Command => {
            let record = project.commands.record(id)?;
            let output = |stream| store.read(|db| record.output(db, stream)).map(whole);
            let (stdout, stderr) = (output(Stream::Stdout)?, output(Stream::Stderr)?);

            let mut details = record.details;
            if !details.not_covered.is_empty() {
                let paths = wording::some_of(&details.not_covered, 20);
                details.notes.push(format!("Undo does not cover {paths}."));
            }
            let diff = details.mutation_id.map(|mutation| diff(project, &mutation)).transpose()?;
            Ok(Detail {
                diff: diff.unwrap_or_default(),
                exit_code: details.exit.and_then(|exit| exit.code()),
                notes: details.notes,
                stages: Vec::new(),
                stdout,
                stderr,
            })
        }
        OperationKind::Validation => {
            let run = project.tasks.run(id)?;
            let stages = run.stages.into_iter().map(|stage| page::Stage {
                name: stage.name,
                status: variant(stage.status),
                problems: stage
                    .problems
                    .iter()
                    .map(ToString::to_string)
                    .chain(stage.reason)
                    .collect(),
            });
            let unchecked = run
                .unchecked
                .iter()
                .map(|each| format!("Unchecked: {} ({})", each.path, each.reason));
            Ok(Detail { stages: stages.collect(), notes: unchecked.collect(), ..Detail::default() })
        }
    }
}

pub fn stop(project: &Project, id: &str) -> Result<()> {
    if project.store.read(|db| Operation::get(db, id))?.kind != OperationKind::Validation {
        return project.commands.kill(id);
    }
    let mut commands =
        project.tasks.run(id)?.stages.into_iter().filter_map(|stage| stage.session_id);
    commands.try_for_each(|command| project.commands.kill(&command))
}

/// A forced undo is risky, so it goes to an approver: a page cannot allow anything by itself.
pub fn undo(project: &Project, id: &str, force: bool) -> Result<PanelReply> {
    let caller = Caller {
        tool: "undo",
        client: "Workgate desktop".to_owned(),
        needs_approver: true,
        fingerprint: Hash::of(format!("undo {id} {force}")),
        context: CallContext::with_timeout(CALL_DEADLINE),
        ..Caller::default()
    };
    project.recover(&caller.context);
    let mutation =
        project.checkpoints.undo(&project.requester(&caller), id, &[], force, Mode::Apply)?;
    Ok(PanelReply::Undo { has_changed_files: mutation.id.is_some(), notes: mutation.notes })
}

fn describe(db: &Connection, operation: Operation) -> Result<page::Operation> {
    let (mutation_id, changed_files) = match operation.kind {
        OperationKind::Mutation => (Some(operation.id.clone()), operation.changed_files(db)?),
        OperationKind::Validation => (None, 0),
        OperationKind::Command => {
            let details = Record::of(db, operation.clone())?.details;
            (details.mutation_id, details.changed_files.len())
        }
    };
    Ok(page::Operation {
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

fn task(project: &Project) -> Result<Option<page::Task>> {
    let Some(task) = project.tasks.active()? else { return Ok(None) };
    let blockers = match project.tasks.review(&CallContext::with_timeout(REVIEW_TIME)) {
        Ok(review) => review.blockers().into_iter().map(|blocker| blocker.summary).collect(),
        Err(error) => vec![format!("Not known just now: {}.", error.message)],
    };
    Ok(Some(page::Task {
        goal: task.goal,
        status: variant(task.status),
        criteria: task
            .criteria
            .into_iter()
            .map(|each| (each.description, each.satisfied))
            .collect(),
        amendments: task.amendments.iter().map(ToString::to_string).collect(),
        blockers,
    }))
}

fn diff(project: &Project, mutation: &str) -> Result<String> {
    let mut diff = String::new();
    for file in project.checkpoints.describe_mutation(mutation, DiffContext::USUAL)? {
        match diff.len() + file.patch.len() <= LONGEST_DIFF {
            true => diff.push_str(&file.patch),
            // The heading alone, which the page shows as a file without lines.
            false => diff.extend(file.patch.split_inclusive('\n').take(1)),
        }
    }
    Ok(diff)
}

fn whole(kept: Kept) -> String {
    match kept.dropped {
        0 => kept.head + &kept.tail,
        dropped => {
            format!("{}\n[{} left out]\n{}", kept.head, wording::size(dropped as u64), kept.tail)
        }
    }
}
