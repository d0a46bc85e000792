//! Reverses one mutation, whatever has happened since.

use std::collections::{BTreeMap, HashMap, HashSet};

use rusqlite::Connection;
use workgate_base::error::{Code, Error, Result};
use workgate_workspace::WorkspacePath;
use workgate_workspace::git::{DiffContext, FileDiff};

use super::Checkpoints;
use super::merge::{merge, merge_property};
use super::restore::{Reversal, unknown_path};
use crate::edit::{EditMode, Mutation, Plan, PlannedEntry, Requester, diff};
use crate::store::operations::{Operation, OperationKind};
use crate::store::{Change, PathState, blobs};

impl Checkpoints {
    /// Reverses the mutation `id`, or only its changes under `paths` if any are given. Later edits
    /// are merged where possible. A conflict fails the undo, unless `force` is set.
    pub fn undo(
        &self,
        requester: &dyn Requester,
        id: &str,
        paths: &[WorkspacePath],
        force: bool,
        mode: EditMode,
    ) -> Result<Mutation> {
        let paths = self.real_paths(paths)?;
        self.editor.transact(requester, &format!("undo {id}"), mode, |plan| {
            let changes = select(plan.store.read(|db| changes_of_mutation(db, id))?, &paths)?;
            let mut reversal = Reversal::default();
            let moved_back = move_back(plan, &changes, &mut reversal.entries)?;

            for change in changes.iter().filter(|change| !moved_back.contains(&change.path)) {
                match reverse(plan, change)? {
                    Ok(entry) => {
                        reversal.entries.insert(change.path.clone(), entry);
                    }
                    Err(reason) => reversal.conflict(&change.path, reason, change.before.clone()),
                }
            }
            reversal.carry_out(plan, force)
        })
    }

    /// Removes the paths `created` with all that they hold, and reverses `edits`. Nobody is asked,
    /// since this is used to remove a danger. Returns the id of the mutation that records it.
    pub fn revert_without_approval(
        &self,
        summary: &str,
        created: &[WorkspacePath],
        edits: &[Change],
    ) -> Result<String> {
        self.editor.transact_without_approval(summary, |plan| {
            for path in created {
                for inner in plan.descendants(path)? {
                    plan.remove(&inner)?;
                }
                plan.remove(path)?;
            }
            for edit in edits {
                plan.set(&edit.path, PlannedEntry::stored(edit.before.clone()))?;
            }
            Ok(())
        })
    }

    /// Returns the diffs of a recorded mutation.
    pub fn describe_mutation(&self, id: &str, context: DiffContext) -> Result<Vec<FileDiff>> {
        self.store.read(|db| {
            let load = |_: &WorkspacePath, state: &PathState| blobs::load(db, state.hash()?).ok();
            Ok(diff::describe(&self.workspace, &changes_of_mutation(db, id)?, context, load))
        })
    }

    pub fn latest_mutation(&self) -> Result<Operation> {
        self.store.read(Operation::latest_mutation)?.ok_or_else(|| {
            let hint = "Check that this is the folder that the agent worked in.";
            Error::new(Code::NotFound, "no change to this workspace is on record", hint)
        })
    }
}

/// Returns the changes of the operation `id`, sorted by path. Fails if it is not a mutation.
pub fn changes_of_mutation(db: &Connection, id: &str) -> Result<Vec<Change>> {
    let operation = Operation::get(db, id)?;
    if operation.kind != OperationKind::Mutation {
        return Err(Error::invalid(
            format!("`{id}` is a command, not a mutation"),
            "Use the mutationId of its result, which operation_read with action=get shows.",
        ));
    }
    operation.changes(db)
}

/// Keeps the changes under `paths`. If one half of a rename is selected, so is the other, since
/// undoing half of a rename could delete the file.
fn select(mut changes: Vec<Change>, paths: &[WorkspacePath]) -> Result<Vec<Change>> {
    let is_changed = |path: &&_| changes.iter().any(|change| change.path.is_within(path));
    if let Some(unknown) = paths.iter().find(|path| !is_changed(path)) {
        return Err(unknown_path(unknown, "that mutation"));
    }

    let renames =
        diff::find_renames(&changes).into_iter().map(|(new, old)| [new.clone(), old.clone()]);
    let halves: HashSet<_> = renames
        .filter(|halves| halves.iter().any(|half| half.is_selected_by(paths)))
        .flatten()
        .collect();
    changes.retain(|change| change.path.is_selected_by(paths) || halves.contains(&change.path));
    Ok(changes)
}

/// Moves renamed files back with whatever edits they have had since, which needs no stored content.
/// Returns the old and new paths of those files.
fn move_back<'a>(
    plan: &mut Plan<'_>,
    changes: &'a [Change],
    entries: &mut BTreeMap<WorkspacePath, PlannedEntry>,
) -> Result<HashSet<&'a WorkspacePath>> {
    let mut settled = HashSet::new();
    let by_path: HashMap<_, _> = changes.iter().map(|change| (&change.path, change)).collect();
    for (new, old) in diff::find_renames(changes) {
        let moved = plan.planned_entry(new)?;
        let is_untouched = moved.state == by_path[new].after;
        let is_vacant = !plan.planned_state(old)?.is_leaf() && !by_path[old].after.is_leaf();
        if (is_untouched || moved.state.hash().is_some()) && is_vacant {
            entries.insert(old.clone(), moved);
            entries.insert(new.clone(), PlannedEntry::stored(by_path[new].before.clone()));
            settled.extend([old, new]);
        }
    }
    Ok(settled)
}

/// Returns the entry that reverses one change. The inner error is the reason for a conflict, worded
/// to follow the path.
fn reverse(plan: &mut Plan<'_>, change: &Change) -> Result<Result<PlannedEntry, String>> {
    let Change { path, before, after } = change;
    let current = plan.planned_entry(path)?;
    let is_unread_file = |fingerprint| -> Result<bool> {
        Ok(plan.workspace.stamp(path)?.is_some_and(|stamp| stamp.fingerprint() == fingerprint))
    };
    let is_untouched = match *after {
        PathState::Opaque { fingerprint } => is_unread_file(fingerprint)?,
        PathState::Folder { .. } => current.state.is_folder(),
        _ => current.state == *after,
    };
    if current.state == *before
        || (current.state.is_folder() && before.is_folder() && !after.is_folder())
    {
        return Ok(Ok(current));
    }
    if is_untouched {
        return Ok(Ok(PlannedEntry {
            origin: current.origin,
            ..PlannedEntry::stored(before.clone())
        }));
    }

    let (
        &PathState::File { mode: old_mode, hash: old, size },
        &PathState::File { mode, hash, .. },
        &PathState::File { mode: now, .. },
    ) = (before, after, &current.state)
    else {
        let verb = match (after.exists(), current.state.exists()) {
            (false, _) => "made anew",
            (true, false) => "deleted or moved",
            (true, true) => "edited",
        };
        return Ok(Err(format!("was {verb} since")));
    };

    let mut entry = if old == hash {
        current
    } else if current.state.hash() == Some(hash) {
        current.with_content(old, size, crate::edit::ContentSource::Stored)
    } else {
        let versions = plan.store.read(|db| Ok([blobs::load(db, hash)?, blobs::load(db, old)?]));
        let (Ok([base, undone]), Ok(present)) = (versions, plan.read(path)) else {
            return Ok(Err("was changed since, and is too large to merge".to_owned()));
        };
        match merge(path, [&base, &undone, &present]) {
            Ok(merged) => current.with_bytes(merged),
            Err(Some(line)) => {
                return Ok(Err(format!("was edited since in the same lines, near {line}")));
            }
            Err(None) => return Ok(Err("was changed since, and is not text".to_owned())),
        }
    };
    if let PathState::File { mode: new_mode, .. } = &mut entry.state {
        *new_mode = merge_property(mode, old_mode, now);
    }
    Ok(Ok(entry))
}
