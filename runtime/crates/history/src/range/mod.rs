//! Selects the entries that a person or an agent means, such as those of a task.

pub(crate) mod moves;
mod net;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use rusqlite::Connection;
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_workspace::WorkspacePath;

pub use self::net::NetChange;
use crate::History;
use crate::store::operations::{Author, Operation, OperationKind};
use crate::store::{Change, Checkpoint, Mark, changes, turns, undos};

/// A range names some of the history's mutations.
#[derive(Clone)]
pub enum Range {
    /// The mutation with this id, whoever made it.
    Mutation(String),
    /// The mutations that were made while this task was active.
    Task(String),
    /// The mutations of this turn, but not those of another agent at the same time.
    Turn(String),
    /// The mutations by agents that belong to neither a task nor a turn.
    Unassigned,
    /// The mutations after the operation or checkpoint with this id.
    Since(String),
    /// This many of the latest mutations by agents.
    Steps(usize),
}

/// The entries of a range, oldest first, apart by whether a diff or an undo of it includes them.
pub(crate) struct Selection {
    pub included: Vec<Operation>,
    /// The entries that are or may be the person's.
    pub left_alone: Vec<Operation>,
}

impl History {
    /// Returns the range of the active task, or else of the latest task that changed something.
    pub fn latest_task(&self) -> Result<Range> {
        self.store.read(|db| {
            let task = match self.others.active_task(db)? {
                None => latest_by_agents(db, |mutation| mutation.attribution.task)?,
                active => active,
            };
            task.map(Range::Task).ok_or_else(|| not_found(db, "no task is on record"))
        })
    }

    /// Returns the range of the latest turn that changed something, or may have. Passing over such
    /// a turn would undo good work of the one before.
    pub fn latest_turn(&self) -> Result<Range> {
        // A call that was interrupted has left its changes unrecorded.
        drop(self.record_if_copied(&CallContext::default())?);

        self.store.read(|db| {
            for mutation in Operation::mutations_after(db, 0)?.into_iter().rev() {
                let turn = match mutation.author() {
                    _ if mutation.is_by_an_agent() => mutation.attribution.turn,
                    Some(Author::Unknown) if mutation.is_listed => {
                        match mutation.attribution.turn {
                            None => turns::latest_around(db, mutation.number)?,
                            known => known,
                        }
                    }
                    _ => None,
                };
                if let Some(turn) = turn {
                    return Ok(Range::Turn(turn));
                }
            }
            Err(not_found(db, "no turn is on record"))
        })
    }

    /// Returns the range of the latest mutation, passing over those from outside.
    pub fn latest_mutation(&self) -> Result<Range> {
        self.store.read(|db| {
            let is_candidate =
                |mutation: &Operation| mutation.is_listed_by_default() && mutation.ended.is_some();
            let latest = Operation::mutations_after(db, 0)?.into_iter().rfind(is_candidate);
            latest.map(|mutation| Range::Mutation(mutation.id)).ok_or_else(|| {
                let hint = "Check that this is the folder that the agent worked in.";
                Error::new(Code::NotFound, "no change to this workspace is on record", hint)
            })
        })
    }
}

impl Range {
    /// Returns every mutation in the range, oldest first, also those that are not listed.
    pub fn mutations(&self, db: &Connection) -> Result<Vec<Operation>> {
        let mutations = match self {
            Self::Mutation(id) => vec![mutation_with_id(db, id)?],
            Self::Task(id) => {
                let mut mutations = Operation::mutations_after(db, 0)?;
                mutations.retain(|mutation| mutation.attribution.task.as_ref() == Some(id));
                mutations
            }
            Self::Turn(id) => mutations_of_turn(db, id)?,
            Self::Unassigned => {
                let mut mutations = Operation::mutations_after(db, 0)?;
                mutations.retain(|each| each.is_by_an_agent() && each.attribution.is_unassigned());
                mutations
            }
            Self::Since(id) => Operation::mutations_after(db, state_named(db, id)?.entry)?,
            Self::Steps(count) => latest_steps(db, *count)?,
        };
        if mutations.iter().all(|mutation| !mutation.is_listed)
            && !matches!(self, Self::Mutation(_))
        {
            return Err(not_found(db, &format!("no change is on record for {self}")));
        }
        Ok(mutations)
    }

    /// Returns what agents did in the range, or what the one mutation did.
    pub fn net_change(&self, db: &Connection) -> Result<NetChange> {
        NetChange::of(db, &self.select(db)?.included)
    }

    pub(crate) fn select(&self, db: &Connection) -> Result<Selection> {
        if let Self::Mutation(id) = self {
            let included = mutation_with_id(db, id)?.entries(db)?;
            return Ok(Selection { included, left_alone: Vec::new() });
        }
        let entries = self.mutations(db)?.into_iter().filter(Operation::is_entry);
        let (included, left_alone): (Vec<_>, _) = entries.partition(Operation::is_by_an_agent);
        if included.is_empty() {
            return Err(self.has_no_agents_changes(db, &left_alone));
        }
        Ok(Selection { included, left_alone })
    }

    fn has_no_agents_changes(&self, db: &Connection, others: &[Operation]) -> Error {
        let message = format!("no change by an agent is on record for {self}");
        let is_unknown = |entry: &&Operation| entry.author() == Some(Author::Unknown);
        let describe =
            |entry: &Operation| format!("{} ({})", entry.id, wording::shorten(&entry.summary, 60));
        let unknown: Vec<_> = others.iter().filter(is_unknown).map(describe).collect();
        if unknown.is_empty() {
            return not_found(db, &message);
        }

        let hint = format!(
            "These may be an agent's or the user's, and each can be undone by its id: {}.",
            wording::list_at_most(unknown, 5)
        );
        Error::new(Code::NotFound, message, hint)
    }
}

impl Selection {
    /// Returns the included entries without those that are undone, or that only undid others here.
    pub(crate) fn still_in_effect(&self, db: &Connection) -> Result<Vec<Operation>> {
        let numbers: HashSet<_> = self.included.iter().map(|entry| entry.number).collect();
        let without_effect = undos::entries_without_effect(db, &numbers)?;
        let entries = self.included.iter().filter(|entry| !without_effect.contains(&entry.number));
        Ok(entries.cloned().collect())
    }
}

impl fmt::Display for Range {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mutation(id) => out.write_str(id),
            Self::Task(id) => write!(out, "task {id}"),
            Self::Turn(id) => write!(out, "turn {id}"),
            Self::Unassigned => out.write_str("the work outside tasks and turns"),
            Self::Since(id) => write!(out, "all since {id}"),
            Self::Steps(count) => write!(out, "the last {}", wording::count(*count, "step")),
        }
    }
}

/// Returns the changes to files in the entries after the operation with this number, oldest first.
/// Only the entries count whose author `is_wanted` takes.
pub fn changes_after(
    db: &Connection,
    number: i64,
    is_wanted: fn(Author) -> bool,
) -> Result<Vec<Change>> {
    let mut found = Vec::new();
    for entry in Operation::mutations_after(db, number)? {
        if entry.author().is_some_and(is_wanted) {
            found.extend(changes::undoable(db, entry.number)?);
        }
    }
    Ok(found)
}

/// Returns the changes that Workgate's tools made after the operation with this number, oldest
/// first.
pub fn patches_after(db: &Connection, number: i64) -> Result<Vec<Change>> {
    changes_after(db, number, |author| author == Author::Patch)
}

/// Counts the files that a mutation changed, without the folders.
pub fn count_files(db: &Connection, mutation: &Operation) -> Result<usize> {
    match &mutation.entries(db)?[..] {
        [only] => changes::count_files(db, only.number),
        entries => Ok(NetChange::of(db, entries)?.files().count()),
    }
}

/// Returns the first files that a mutation changed, of those whose paths contain `part`.
pub fn first_files(
    db: &Connection,
    mutation: &Operation,
    part: &str,
    limit: usize,
) -> Result<Vec<WorkspacePath>> {
    let mut paths = BTreeSet::new();
    for entry in mutation.entries(db)? {
        paths.extend(changes::first_files(db, entry.number, part, limit)?);
    }
    Ok(paths.into_iter().take(limit).collect())
}

/// Whether a mutation changed anything at or below one of the paths.
pub fn touches(db: &Connection, mutation: &Operation, paths: &[WorkspacePath]) -> Result<bool> {
    for entry in mutation.entries(db)? {
        for path in paths {
            if changes::any_within(db, entry.number, path)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Returns the state of a checkpoint, or the one after an operation's entry.
pub fn state_named(db: &Connection, id: &str) -> Result<Mark> {
    match Checkpoint::find(db, id)? {
        Some(checkpoint) => checkpoint.mark(db),
        None => Ok(Mark::after(operation_with_id(db, id)?.number)),
    }
}

fn operation_with_id(db: &Connection, id: &str) -> Result<Operation> {
    Operation::find(db, id)?.ok_or_else(|| not_found(db, &format!("there is no record `{id}`")))
}

fn mutation_with_id(db: &Connection, id: &str) -> Result<Operation> {
    let operation = operation_with_id(db, id)?;
    if operation.kind != OperationKind::Mutation {
        return Err(Error::invalid(
            format!("`{id}` is a {}, not a mutation", operation.kind),
            "Use the mutationId of its result, which operation_read with action=get shows.",
        ));
    }
    Ok(operation)
}

/// Returns a turn's own mutations, and those of its time that no agent is known to have made.
fn mutations_of_turn(db: &Connection, id: &str) -> Result<Vec<Operation>> {
    let during = turns::numbers_during(db, id)?;
    let mut mutations = Operation::mutations_after(db, 0)?;
    mutations.retain(|mutation| {
        let is_during = during.as_ref().is_some_and(|numbers| numbers.contains(&mutation.number));
        mutation.attribution.turn.as_deref() == Some(id)
            || (is_during && !mutation.is_by_an_agent())
    });
    Ok(mutations)
}

/// Returns the last mutations by agents with their entries, and what others did from then on.
fn latest_steps(db: &Connection, count: usize) -> Result<Vec<Operation>> {
    let all = Operation::mutations_after(db, 0)?;
    let steps = all.iter().rev().filter(|mutation| mutation.is_listed && mutation.is_by_an_agent());

    let mut by_number = BTreeMap::new();
    for step in steps.take(count) {
        by_number.extend(step.entries(db)?.into_iter().map(|entry| (entry.number, entry)));
        by_number.insert(step.number, step.clone());
    }
    let first = by_number.keys().next().copied().unwrap_or(i64::MAX);
    let others = all.into_iter().filter(|other| other.number > first && !other.is_by_an_agent());
    by_number.extend(others.map(|other| (other.number, other)));
    Ok(by_number.into_values().collect())
}

fn latest_by_agents(
    db: &Connection,
    field: fn(Operation) -> Option<String>,
) -> Result<Option<String>> {
    let newest_first = Operation::mutations_after(db, 0)?.into_iter().rev();
    Ok(newest_first.filter(Operation::is_by_an_agent).find_map(field))
}

/// The error for a range that selects nothing. Its hint says what there is to choose from.
fn not_found(db: &Connection, message: &str) -> Error {
    let mut mutations = Operation::mutations_after(db, 0).unwrap_or_default();
    mutations.retain(Operation::is_listed_by_default);
    mutations.reverse();
    if mutations.is_empty() {
        return Error::new(
            Code::NotFound,
            message,
            "No agent's change to this workspace is on record.",
        );
    }

    let ids = wording::list_at_most(mutations.iter().map(|mutation| &mutation.id), 5);
    let mut hint = format!("The latest changes are {ids}.");
    let mut seen = BTreeSet::new();
    let mut tasks: Vec<_> =
        mutations.iter().flat_map(|mutation| &mutation.attribution.task).collect();
    tasks.retain(|task| seen.insert(*task));
    if !tasks.is_empty() {
        hint.push_str(&format!(" Tasks with changes: {}.", wording::list_at_most(tasks, 5)));
    }
    hint.push_str(" `workgate log` and operation_read list all that are kept.");
    Error::new(Code::NotFound, message, hint)
}
