//! Carries a plan out. New content is staged beside its place and old files are only set aside,
//! so until the journal says that the commit is complete, renames alone can take it back.

#![expect(clippy::disallowed_methods, reason = "this is the write path that the ban points to")]

use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind::{AlreadyExists, Unsupported};
use std::io::{self};

use rusqlite::Connection;
use workgate_base::database::Durability;
use workgate_base::error::{About, Result};
use workgate_base::platform;
use workgate_base::platform::os_str;
use workgate_workspace::{Workspace, WorkspacePath};

use super::journal::{Journal, Step};
use super::plan::{Plan, changed_meanwhile};
use super::stage;
use crate::store::blobs::Packed;
use crate::store::{Node, WriteLock, blobs};

/// Returns the mutation's id, and remarks on what could not be kept as it was.
pub fn commit(
    plan: &Plan<'_>,
    summary: &str,
    lock: &WriteLock<'_>,
) -> Result<(String, Vec<String>)> {
    verify(plan)?;
    lock.mark_commit(true)?;
    let begun = plan.store.write(Durability::Synced, |db| {
        keep_contents(plan, db)?;
        Journal::begin(db, summary, steps(plan))
    });
    let mut journal = match begun {
        Ok(journal) => journal,
        Err(error) => return lock.mark_commit(false).and(Err(error)),
    };

    let outcome = stage::stage(plan, &journal).and_then(|notes| {
        // Staging takes time, in which the user may have saved a file.
        verify(plan)?;
        swap(plan.workspace, &journal)?;
        journal.complete(plan.store)?;
        Ok(notes)
    });
    let id = journal.operation.id.clone();
    match (journal.settle(plan.workspace, plan.store), &outcome) {
        (Ok(_), _) => lock.mark_commit(false)?,
        // The mark stays, so the next call tries again.
        (Err(trouble), Ok(_)) => tracing::warn!("temp files are left: {}", trouble.message),
        (Err(trouble), Err(_)) => tracing::error!("could not roll back: {}", trouble.message),
    }
    outcome.map(|notes| (id, notes))
}

/// Fails unless everything that the plan looked at is still as it was.
fn verify(plan: &Plan<'_>) -> Result<()> {
    for (path, slot) in &plan.slots {
        let is_in_a_folder =
            path.parent().is_none_or(|parent| plan.slots[&parent].before.is_folder());
        let stamp = if is_in_a_folder { plan.workspace.stamp(path)? } else { None };
        let is_vouched_for = slot.is_settled && stamp == slot.stamp;
        if !is_vouched_for && Node::observe_stamped(plan.workspace, path, stamp)? != slot.before {
            return Err(changed_meanwhile(path));
        }

        // A rename would succeed, but the user has marked the file as not to be written.
        if slot.before.hash().zip(slot.after.node.hash()).is_some_and(|(old, new)| old != new) {
            platform::check_writable(plan.workspace.handle(), path.as_ref()).about(path)?;
        }
    }
    Ok(())
}

/// Stores what undo needs: the old content, and the new as far as it can be merged and shown.
fn keep_contents(plan: &Plan<'_>, db: &Connection) -> Result<()> {
    let too_large = plan.too_large_to_keep();
    let is_missing = |node: &Node| {
        node.hash().map_or(Ok(false), |hash| blobs::contains(db, hash).map(|has| !has))
    };

    for (path, slot) in plan.changed() {
        plan.context.check()?;
        if !too_large.contains(path) && is_missing(&slot.before)? {
            let old = Packed::new(plan.workspace.open_file(path)?.0).about(path)?;
            if Some(old.hash) != slot.before.hash() {
                return Err(changed_meanwhile(path));
            }
            old.insert(db)?;
        }

        let limit = plan.workspace.settings.max_file_size.0;
        let is_small = matches!(slot.after.node, Node::File { size, .. } if size <= limit);
        let is_at_hand = !matches!(slot.after.content, super::Content::Stored);
        if is_small && is_at_hand && is_missing(&slot.after.node)? {
            Packed::new(&*plan.bytes_of(&slot.after)?).about(path)?.insert(db)?;
        }
    }
    Ok(())
}

fn steps(plan: &Plan<'_>) -> Vec<Step> {
    let mut unclaimed: HashMap<_, _> = plan.changed().map(|(path, _)| path).zip(0..).collect();
    let stays_a_folder = |folder: &WorkspacePath| {
        let slot = &plan.slots[folder];
        slot.before.is_folder() && slot.after.node.is_folder()
    };
    let steps = plan.changed().zip(plan.changes()).map(|((path, slot), change)| Step {
        change,
        folder: path.ancestors().find(stays_a_folder).unwrap_or_default(),
        source: plan.moved_from(slot).and_then(|source| unclaimed.remove(source)),
    });
    steps.collect()
}

fn swap(workspace: &Workspace, journal: &Journal) -> Result<()> {
    let root = workspace.handle();
    let sources: BTreeSet<usize> = journal.steps.iter().filter_map(|step| step.source).collect();

    // A file that is replaced gets a second name, so that its own is never missing.
    let mut linked = BTreeSet::new();
    for (number, step) in journal.numbered().filter(|(_, step)| step.change.before.is_leaf()) {
        let (path, old) = (&step.change.path, journal.old(number));
        let is_replaced = step.change.after.is_leaf() && !sources.contains(&number);
        if is_replaced && root.hard_link(path, root, &old).is_ok() {
            linked.insert(number);
        } else {
            root.rename(path, root, &old).about(path)?;
        }
    }
    journal.sync(workspace)?;

    for change in journal.changes().rev().filter(|change| change.before.is_folder()) {
        if !change.after.is_folder() {
            root.remove_dir(&change.path).about(&change.path)?;
        }
    }
    for (number, step) in journal.numbered() {
        let path = &step.change.path;
        let incoming =
            step.source.map_or_else(|| journal.new_file(number), |source| journal.old(source));
        match &step.change.after {
            Node::Absent => {}
            Node::Folder { mode } => stage::put_folder(workspace, &step.change, *mode)?,
            _ if linked.contains(&number) => root.rename(&incoming, root, path).about(path)?,
            _ => rename_to_vacancy(workspace, &incoming, path)?,
        }
    }
    journal.sync(workspace)
}

/// Never replaces a file that has appeared since the plan was verified.
fn rename_to_vacancy(
    workspace: &Workspace,
    from: &WorkspacePath,
    to: &WorkspacePath,
) -> Result<()> {
    let root = workspace.handle();
    let folder_of =
        |path: &WorkspacePath| root.open_dir(path.parent().unwrap_or_default()).about(path);
    let (source, destination) = (folder_of(from)?, folder_of(to)?);
    let outcome = platform::rename_to_vacancy(
        (&source, os_str(from.name())),
        (&destination, os_str(to.name())),
    );
    match outcome.as_ref().map_err(io::Error::kind) {
        Err(Unsupported) if !workspace.exists(to) => root.rename(from, root, to).about(to),
        Err(AlreadyExists | Unsupported) => Err(changed_meanwhile(to)),
        _ => outcome.about(to),
    }
}
