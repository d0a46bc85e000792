//! Reverses one mutation, whatever has happened since.

use std::collections::{BTreeMap, HashMap, HashSet};

use rusqlite::Connection;
use workgate_base::error::{Code, Error, Result};
use workgate_workspace::WorkspacePath;
use workgate_workspace::git::{DiffContext, FileDiff};

use super::Checkpoints;
use super::merge::{choose, merge};
use super::restore::{Reversal, unknown_path};
use crate::edit::{Mode, Mutation, Plan, Requester, Target, diff};
use crate::store::operations::{Operation, OperationKind};
use crate::store::{Change, Node, blobs};

impl Checkpoints {
    /// With `paths`, only what lies under them.
    pub fn undo(
        &self,
        requester: &dyn Requester,
        id: &str,
        paths: &[WorkspacePath],
        force: bool,
        mode: Mode,
    ) -> Result<Mutation> {
        let paths = self.real_paths(paths)?;
        self.editor.transact(requester, &format!("undo {id}"), mode, |plan| {
            let changes = select(plan.store.read(|db| changes_of(db, id))?, &paths)?;
            let mut reversal = Reversal::default();
            let moved_back = move_back(plan, &changes, &mut reversal.targets)?;

            for change in changes.iter().filter(|change| !moved_back.contains(&change.path)) {
                match reverse(plan, change)? {
                    Ok(target) => drop(reversal.targets.insert(change.path.clone(), target)),
                    Err(reason) => reversal.conflict(&change.path, reason, change.before.clone()),
                }
            }
            reversal.carry_out(plan, force)
        })
    }

    /// Takes a danger away, and so asks nobody: removes the paths `created` with all that they
    /// hold, and reverses `edits`. That is a mutation like any other, whose id is returned.
    pub fn take_back(
        &self,
        summary: &str,
        created: &[WorkspacePath],
        edits: &[Change],
    ) -> Result<String> {
        self.editor.enforce(summary, |plan| {
            for path in created {
                for inner in plan.descendants(path)? {
                    plan.remove(&inner)?;
                }
                plan.remove(path)?;
            }
            for edit in edits {
                plan.set(&edit.path, Target::stored(edit.before.clone()))?;
            }
            Ok(())
        })
    }

    /// The diff of a recorded mutation.
    pub fn describe_mutation(&self, id: &str, context: DiffContext) -> Result<Vec<FileDiff>> {
        self.store.read(|db| {
            let load = |_: &WorkspacePath, node: &Node| blobs::load(db, node.hash()?).ok();
            Ok(diff::describe(&self.workspace, &changes_of(db, id)?, context, load))
        })
    }

    pub fn latest_mutation(&self) -> Result<Operation> {
        self.store.read(Operation::latest_mutation)?.ok_or_else(|| {
            let hint = "Check that this is the folder that the agent worked in.";
            Error::new(Code::NotFound, "no change to this workspace is on record", hint)
        })
    }
}

pub fn changes_of(db: &Connection, id: &str) -> Result<Vec<Change>> {
    let operation = Operation::get(db, id)?;
    if operation.kind != OperationKind::Mutation {
        return Err(Error::invalid(
            format!("`{id}` is a command, not a mutation"),
            "Use the mutationId of its result, which operation_read with action=get shows.",
        ));
    }
    operation.changes(db)
}

/// The changes under `paths`. Half of a rename would delete the file, so each half takes the other.
fn select(mut changes: Vec<Change>, paths: &[WorkspacePath]) -> Result<Vec<Change>> {
    let is_changed = |path: &&_| changes.iter().any(|change| change.path.is_within(path));
    if let Some(unknown) = paths.iter().find(|path| !is_changed(path)) {
        return Err(unknown_path(unknown, "that mutation"));
    }

    let renames = diff::renames(&changes).into_iter().map(|(new, old)| [new.clone(), old.clone()]);
    let halves: HashSet<_> = renames
        .filter(|halves| halves.iter().any(|half| half.is_selected_by(paths)))
        .flatten()
        .collect();
    changes.retain(|change| change.path.is_selected_by(paths) || halves.contains(&change.path));
    Ok(changes)
}

/// A file that was moved goes back with whatever edits it has had, and needs no stored content.
/// Returns the paths that this settles.
fn move_back<'a>(
    plan: &mut Plan<'_>,
    changes: &'a [Change],
    targets: &mut BTreeMap<WorkspacePath, Target>,
) -> Result<HashSet<&'a WorkspacePath>> {
    let mut settled = HashSet::new();
    let by_path: HashMap<_, _> = changes.iter().map(|change| (&change.path, change)).collect();
    for (new, old) in diff::renames(changes) {
        let moved = plan.target(new)?;
        let is_untouched = moved.node == by_path[new].after;
        let is_vacant = !plan.node(old)?.is_leaf() && !by_path[old].after.is_leaf();
        if (is_untouched || moved.node.hash().is_some()) && is_vacant {
            targets.insert(old.clone(), moved);
            targets.insert(new.clone(), Target::stored(by_path[new].before.clone()));
            settled.extend([old, new]);
        }
    }
    Ok(settled)
}

/// What the path must become, or why that cannot be told.
fn reverse(plan: &mut Plan<'_>, change: &Change) -> Result<Result<Target, String>> {
    let Change { path, before, after } = change;
    let current = plan.target(path)?;
    let is_unread_file = |fingerprint| -> Result<bool> {
        Ok(plan.workspace.stamp(path)?.is_some_and(|stamp| stamp.fingerprint() == fingerprint))
    };
    let is_untouched = match *after {
        Node::Opaque { fingerprint } => is_unread_file(fingerprint)?,
        Node::Folder { .. } => current.node.is_folder(),
        _ => current.node == *after,
    };
    if current.node == *before
        || (current.node.is_folder() && before.is_folder() && !after.is_folder())
    {
        return Ok(Ok(current));
    }
    if is_untouched {
        return Ok(Ok(Target { origin: current.origin, ..Target::stored(before.clone()) }));
    }

    let (
        &Node::File { mode: old_mode, hash: old, size },
        &Node::File { mode, hash, .. },
        &Node::File { mode: now, .. },
    ) = (before, after, &current.node)
    else {
        let verb = match (after.exists(), current.node.exists()) {
            (false, _) => "made anew",
            (true, false) => "deleted or moved",
            (true, true) => "edited",
        };
        return Ok(Err(format!("was {verb} since")));
    };

    let mut target = if old == hash {
        current
    } else if current.node.hash() == Some(hash) {
        current.with_content(old, size, crate::edit::Content::Stored)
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
    if let Node::File { mode: new_mode, .. } = &mut target.node {
        *new_mode = choose(mode, old_mode, now);
    }
    Ok(Ok(target))
}
