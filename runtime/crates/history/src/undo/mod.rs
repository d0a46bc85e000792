//! Takes back a range of entries, whatever has happened since. The entries are reversed one by one,
//! newest first, on one plan, so the whole undo is one mutation.

mod files;
mod hunks;
pub(crate) mod merge;
mod notes;
mod repositories;
mod restore;
mod reversal;

use std::collections::BTreeSet;

use rusqlite::Connection;
use workgate_base::error::Result;
use workgate_base::risk::Category;
use workgate_base::wording;
use workgate_workspace::WorkspacePath;

use self::reversal::Reversal;
use crate::edit::{EditMode, Mutation, Plan, Requester};
use crate::range::{self, NetChange, Range, Selection, moves};
use crate::store::Change;
use crate::store::changes::{self, Cover};
use crate::store::operations::{Attribution, Operation};
use crate::{History, unknown_path};

/// Says how much of a range to undo, and how.
pub struct UndoOptions {
    /// Only the changes at or below these paths are undone, and none to git. No paths mean all.
    pub paths: Vec<WorkspacePath>,
    /// Only these hunks are undone, counted from 1 in the diff of the one file in `paths`.
    pub hunks: Vec<usize>,
    /// Whether later changes that conflict are overwritten, once a person agrees.
    pub force: bool,
    pub mode: EditMode,
}

impl UndoOptions {
    /// Returns the options that undo a whole range.
    pub fn whole(force: bool, mode: EditMode) -> Self {
        Self { paths: Vec::new(), hunks: Vec::new(), force, mode }
    }
}

impl History {
    /// Reverses a range. Later edits are merged where possible, and a conflict fails the whole
    /// undo.
    pub fn undo(
        &self,
        requester: &dyn Requester,
        range: &Range,
        options: &UndoOptions,
    ) -> Result<Mutation> {
        let paths = self.real_paths(&options.paths)?;
        drop(self.record_if_copied(requester.context())?);

        self.editor.transact(requester, &format!("undo {range}"), options.mode, |plan| {
            plan.allow_any_size();
            let selection = self.store.read(|db| range.select(db))?;

            let mut reversal = Reversal::default();
            if options.hunks.is_empty() {
                let entries = match range {
                    Range::Mutation(_) => selection.included.clone(),
                    _ => self.store.read(|db| selection.still_in_effect(db))?,
                };
                self.store.read(|db| refuse_unchanged_paths(db, range, &selection, &paths))?;
                self.reverse_entries(plan, &entries, &paths, &mut reversal)?;
            } else {
                let net = self.store.read(|db| NetChange::of(db, &selection.included))?;
                hunks::reverse(plan, &net, &paths, &options.hunks, &mut reversal)?;
            }

            let notes = self
                .store
                .read(|db| notes::on_selection(db, &selection, &reversal, options.mode))?;
            notes.into_iter().for_each(|note| plan.note(note));
            if !requester.is_agent() {
                let entries = self.store.read(|db| entries_within(db, &selection, &paths))?;
                plan.attribution = Some(shared_attribution(&entries));
            } else if !selection.included.iter().all(Operation::is_by_an_agent) {
                let effect = "takes back changes that you may have made yourself".to_owned();
                plan.add_hazard(Category::DestructiveChange, effect);
            }
            reversal.finish(plan, options.force)
        })
    }

    fn reverse_entries(
        &self,
        plan: &mut Plan<'_>,
        entries: &[Operation],
        paths: &[WorkspacePath],
        reversal: &mut Reversal,
    ) -> Result<()> {
        let mut other_names = BTreeSet::new();
        for entry in entries.iter().rev() {
            let changes =
                self.store.read(|db| selected_changes(db, entry, paths, &mut other_names))?;
            files::reverse(plan, &changes, reversal)?;
            reversal.add_to(plan)?;
        }

        if paths.is_empty() {
            plan.undone_entries = entries.iter().map(|entry| entry.number).collect();
            return self.reverse_in_git(plan, entries, reversal);
        }
        let git = self.store.read(|db| notes::git_changes(db, entries))?;
        if !git.is_empty() {
            plan.note("Git's refs and index stay as they are, since paths were named.".to_owned());
        }
        Ok(())
    }
}

/// Returns an entry's changes under `paths`. If one half of a move is selected, so is the other,
/// since undoing half of it could delete the file. That name is added to `other_names`, and so is
/// selected in the earlier entries too.
fn selected_changes(
    db: &Connection,
    entry: &Operation,
    paths: &[WorkspacePath],
    other_names: &mut BTreeSet<WorkspacePath>,
) -> Result<Vec<Change>> {
    let mut changes = changes::undoable(db, entry.number)?;
    if paths.is_empty() {
        return Ok(changes);
    }

    let is_selected =
        |path: &WorkspacePath| path.is_selected_by(paths) || other_names.contains(path);
    let mut halves = Vec::new();
    for (new, old) in moves::find(db, &changes, is_selected) {
        if is_selected(new) || is_selected(old) {
            halves.extend([new.clone(), old.clone()]);
        }
    }
    other_names.extend(halves);
    changes
        .retain(|change| change.path.is_selected_by(paths) || other_names.contains(&change.path));
    Ok(changes)
}

fn refuse_unchanged_paths(
    db: &Connection,
    range: &Range,
    selection: &Selection,
    paths: &[WorkspacePath],
) -> Result<()> {
    for path in paths {
        let mut is_changed = false;
        for entry in &selection.included {
            is_changed = is_changed || changes::any_within(db, entry.number, path)?;
        }
        if !is_changed {
            let changed = wording::list_at_most(
                notes::changed_names(db, &selection.included, Cover::Undoable)?,
                10,
            );
            return Err(unknown_path(path, &format!("{range}, which changed {changed}")));
        }
    }
    Ok(())
}

/// Returns the included entries that changed something under `paths`, or all if there are none.
fn entries_within(
    db: &Connection,
    selection: &Selection,
    paths: &[WorkspacePath],
) -> Result<Vec<Operation>> {
    let mut entries = Vec::new();
    for entry in &selection.included {
        if paths.is_empty() || range::touches(db, entry, paths)? {
            entries.push(entry.clone());
        }
    }
    Ok(entries)
}

/// Returns the task and the turn that all the entries have, if agents made them. The person's undo
/// belongs to those, and not to whichever are under way: it is no work of the agent's.
fn shared_attribution(entries: &[Operation]) -> Attribution {
    let shared = |field: fn(&Attribution) -> &Option<String>| {
        let first = field(&entries.first()?.attribution);
        let is_shared =
            |entry: &Operation| entry.is_by_an_agent() && field(&entry.attribution) == first;
        first.clone().filter(|_| entries.iter().all(is_shared))
    };
    Attribution {
        task: shared(|of| &of.task),
        turn: shared(|of| &of.turn),
        ..Attribution::default()
    }
}
