//! Reverses the changes that one entry made to the files, around the edits that came later.

use std::collections::{BTreeMap, HashMap, HashSet};

use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;

use super::merge::{merge, merge_property};
use super::reversal::Reversal;
use crate::edit::{ContentSource, Plan, PlannedEntry, diff};
use crate::store::{Change, PathState, blobs};

const TOO_LARGE: &str = "was changed since, and is too large to merge";

/// Adds to the reversal what takes the changes out of the files, as the plan has them so far.
pub(super) fn reverse(
    plan: &mut Plan<'_>,
    changes: &[Change],
    reversal: &mut Reversal,
) -> Result<()> {
    let moved_back = move_back(plan, changes, &mut reversal.entries)?;
    for change in changes.iter().filter(|change| !moved_back.contains(&change.path)) {
        match reverse_change(plan, change)? {
            Ok(entry) => drop(reversal.entries.insert(change.path.clone(), entry)),
            Err(reason) => reversal.overwrite(&change.path, reason, change.before.clone()),
        }
    }
    Ok(())
}

/// Returns the planned file with the edits that lead from `base` to `undone`. The inner error is
/// the reason for a conflict, worded to follow the path.
pub(super) fn merge_into(
    plan: &mut Plan<'_>,
    path: &WorkspacePath,
    base: &[u8],
    undone: &[u8],
) -> Result<Result<PlannedEntry, String>> {
    let current = plan.planned_entry(path)?;
    if current.state.hash().is_none() {
        return Ok(Err("was deleted or moved since".to_owned()));
    }
    let Ok(present) = plan.read(path) else {
        return Ok(Err(TOO_LARGE.to_owned()));
    };
    Ok(match merge(path, [base, undone, &present]) {
        Ok(merged) => Ok(current.with_bytes(merged)),
        Err(Some(line)) => Err(format!("was edited since in the same lines, near {line}")),
        Err(None) => Err("was changed since, and is not text".to_owned()),
    })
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
fn reverse_change(plan: &mut Plan<'_>, change: &Change) -> Result<Result<PlannedEntry, String>> {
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
        current.with_content(old, size, ContentSource::Stored)
    } else {
        let versions = plan.store.read(|db| Ok([blobs::load(db, hash)?, blobs::load(db, old)?]));
        let Ok([base, undone]) = versions else {
            return Ok(Err(TOO_LARGE.to_owned()));
        };
        match merge_into(plan, path, &base, &undone)? {
            Ok(merged) => merged,
            conflict => return Ok(conflict),
        }
    };
    if let PathState::File { mode: new_mode, .. } = &mut entry.state {
        *new_mode = merge_property(mode, old_mode, now);
    }
    Ok(Ok(entry))
}
