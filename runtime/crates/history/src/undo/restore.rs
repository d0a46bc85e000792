//! Brings files back to a checkpoint. Only what agents did is taken back; what anyone else did
//! since is a conflict, or, for a file that they created, is left alone.

use std::collections::HashMap;

use rusqlite::Connection;
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;

use super::UndoOptions;
use super::reversal::Reversal;
use crate::edit::{Mutation, Plan, PlannedEntry, Requester};
use crate::range::changes_after;
use crate::store::operations::{Author, Operation};
use crate::store::{Change, Checkpoint, PathState, States};
use crate::{History, unknown_path};

/// The search for a file's first name follows at most this many moves, since files with equal
/// contents can lead it in a circle.
const MAX_MOVES: usize = 100;

/// The changes that agents have made to each path since a checkpoint, oldest first.
type ChangesByPath = HashMap<WorkspacePath, Vec<Change>>;

impl History {
    /// Restores the checkpoint `id`. Git's refs and index go back too, unless the checkpoint or the
    /// restore is of only some paths.
    pub fn restore(
        &self,
        requester: &dyn Requester,
        id: &str,
        options: &UndoOptions,
    ) -> Result<Mutation> {
        let paths = self.real_paths(&options.paths)?;
        drop(self.record_if_copied(requester.context())?);

        self.editor.transact(requester, &format!("restore {id}"), options.mode, |plan| {
            plan.allow_any_size();
            let checkpoint = self.store.read(|db| Checkpoint::get(db, id))?;
            let (saved, histories) = self.store.read(|db| what_may_differ(db, &checkpoint))?;
            let is_known = |path: &WorkspacePath| {
                plan.workspace.exists(path) || saved.keys().any(|saved| saved.is_within(path))
            };
            if let Some(unknown) = paths.iter().find(|path| !is_known(path)) {
                return Err(unknown_path(unknown, "the checkpoint or the workspace"));
            }

            let mut reversal = Reversal::default();
            for (path, saved_state) in saved {
                if path.is_selected_by(&paths) && path.is_selected_by(&checkpoint.paths) {
                    let history = histories.get(&path).map_or(&[][..], Vec::as_slice);
                    reversal.consider(plan, &path, saved_state, history)?;
                }
            }
            reversal.move_back_strays(plan, &histories)?;

            if paths.is_empty() && checkpoint.paths.is_empty() {
                let mut entries = self
                    .store
                    .read(|db| Operation::mutations_after(db, checkpoint.mark(db)?.entry))?;
                entries.retain(|entry| entry.is_entry() && entry.is_by_an_agent());
                plan.undone_entries = entries.iter().map(|entry| entry.number).collect();
                self.reverse_in_git(plan, &entries, &mut reversal)?;
                reversal.check_for_users_versions(plan, &histories)?;
            }
            reversal.finish(plan, options.force)
        })
    }
}

/// Returns the saved state of each path that may have changed, and the agents' changes to it.
fn what_may_differ(db: &Connection, checkpoint: &Checkpoint) -> Result<(States, ChangesByPath)> {
    let mark = checkpoint.mark(db)?;
    let mut saved = mark.differences(db)?;
    let mut histories = ChangesByPath::new();
    for change in changes_after(db, mark.entry, Author::is_agent)? {
        saved.entry(change.path.clone()).or_insert(PathState::Absent);
        histories.entry(change.path.clone()).or_default().push(change);
    }
    Ok((saved, histories))
}

impl Reversal {
    /// Decides whether a path goes back to its saved state, is a conflict, or is left alone.
    fn consider(
        &mut self,
        plan: &mut Plan<'_>,
        path: &WorkspacePath,
        saved_state: PathState,
        history: &[Change],
    ) -> Result<()> {
        let was_made_by_the_user =
            !saved_state.exists() && history.first().is_none_or(|first| first.before.exists());
        if saved_state.is_opaque() || was_made_by_the_user {
            return Ok(());
        }
        let current = plan.planned_entry(path)?;
        if current.state == saved_state {
            return Ok(());
        }

        // The recorded changes explain the present state only if each mutation found the path as
        // the previous mutation had left it.
        let is_same = |a: &PathState, b: &PathState| a == b || (a.is_folder() && b.is_folder());
        let explained = history.iter().try_fold(&saved_state, |state, change| {
            is_same(state, &change.before).then_some(&change.after)
        });
        if explained.is_some_and(|state| is_same(state, &current.state)) {
            self.entries.insert(
                path.clone(),
                PlannedEntry { origin: current.origin, ..PlannedEntry::stored(saved_state) },
            );
        } else if saved_state.is_leaf() || current.state.is_leaf() {
            self.overwrite(path, "was changed outside Workgate".to_owned(), saved_state);
        }
        Ok(())
    }

    /// Looks for files that do not end as the agents found them, because the user had made or
    /// edited them first. The agents' work is then not all taken back, and the user's version may
    /// be only in a stash or a commit that the restore would drop.
    fn check_for_users_versions(
        &mut self,
        plan: &mut Plan<'_>,
        histories: &ChangesByPath,
    ) -> Result<()> {
        self.add_to(plan)?;
        for (path, history) in histories {
            let found = &history[0].before;
            if found.is_leaf() && plan.planned_state(path)? != *found {
                self.is_incomplete = true;
                if !plan.git_changes.is_empty() {
                    let reason = "was changed outside Workgate, and that version may now be only in \
                        git; an undo with `since` brings it back";
                    self.add_conflict(path, reason.to_owned());
                }
            }
        }
        Ok(())
    }

    /// Moves a file back to its first name if the restore would otherwise just delete it. That
    /// happens to a moved file whose first name is not restored, because the user made the file
    /// after the checkpoint or because the name lies outside the restored paths.
    fn move_back_strays(&mut self, plan: &mut Plan<'_>, histories: &ChangesByPath) -> Result<()> {
        let removals = histories.values().flatten().filter(|change| !change.after.is_leaf());
        let mut former_paths = HashMap::<&PathState, Vec<&WorkspacePath>>::new();
        for change in removals.filter(|change| change.before.is_leaf()) {
            former_paths.entry(&change.before).or_default().push(&change.path);
        }
        let is_original = |path: &&WorkspacePath| histories[*path][0].before.is_leaf();
        let earlier_name = |path: &&WorkspacePath| {
            let others = former_paths.get(&histories[*path][0].after)?.iter().copied();
            others.filter(|other| other != path).max_by_key(|other| (is_original(other), *other))
        };

        let mut strays = Vec::new();
        for (path, _) in self.entries.iter().filter(|(_, entry)| !entry.state.exists()) {
            let names = std::iter::successors(Some(path), earlier_name);
            if let Some(first) = names.take(MAX_MOVES).find(is_original)
                && !self.entries.contains_key(first)
                && !plan.planned_state(first)?.exists()
            {
                strays.push((first.clone(), plan.planned_entry(path)?));
            }
        }
        self.entries.extend(strays);
        Ok(())
    }
}
