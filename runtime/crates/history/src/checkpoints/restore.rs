//! Brings files back to a checkpoint. Only what recorded mutations did is taken back; what the
//! user did since is a conflict, or, for a file that they created, is left alone.

use std::collections::{BTreeMap, HashMap};

use rusqlite::Connection;
use workgate_base::error::{Code, Error, Result};
use workgate_base::risk::Category;
use workgate_base::wording;
use workgate_workspace::WorkspacePath;

use super::{Checkpoint, CheckpointScope, Checkpoints, generations};
use crate::edit::{ContentSource, EditMode, Mutation, Plan, PlannedEntry, Requester};
use crate::store::operations::changes_after;
use crate::store::{Change, PathState, blobs};

/// The search for a file's first name follows at most this many moves, since files with equal
/// contents can lead it in a circle.
const MAX_MOVES: usize = 100;

/// The work of an undo or a restore: what each path goes back to, and the conflicts in the way.
#[derive(Default)]
pub(super) struct Reversal {
    pub entries: BTreeMap<WorkspacePath, PlannedEntry>,
    conflicts: Vec<Conflict>,
}

/// A path that cannot go back without overwriting a later change.
struct Conflict {
    path: WorkspacePath,
    /// What happened to the path, worded to follow its name.
    reason: String,
    /// The state that the path gets if the caller passes `force`.
    forced: PathState,
}

impl Checkpoints {
    /// Restores the checkpoint `id`, or only the part of it under `paths` if any are given. A
    /// conflict fails the restore, unless `force` is set.
    pub fn restore(
        &self,
        requester: &dyn Requester,
        id: &str,
        paths: &[WorkspacePath],
        force: bool,
        mode: EditMode,
    ) -> Result<Mutation> {
        let checkpoint = self.store.read(|db| Checkpoint::get(db, id))?;
        if let CheckpointScope::Workspace(_) = checkpoint.scope {
            self.refresh(requester.context())?;
        }
        let paths = self.real_paths(paths)?;

        self.editor.transact(requester, &format!("restore {id}"), mode, |plan| {
            // The checkpoint is read again, since it may have been pruned while the lock was free.
            let (saved, histories) =
                plan.store.read(|db| Checkpoint::get(db, id)?.what_may_differ(db))?;
            let is_known = |path: &WorkspacePath| {
                plan.workspace.exists(path) || saved.keys().any(|saved| saved.is_within(path))
            };
            if let Some(unknown) = paths.iter().find(|path| !is_known(path)) {
                return Err(unknown_path(unknown, "the checkpoint or the workspace"));
            }

            let mut reversal = Reversal::default();
            for (path, saved_state) in saved {
                if path.is_selected_by(&paths) && path.is_selected_by(checkpoint.paths()) {
                    let history = histories.get(&path).map_or(&[][..], Vec::as_slice);
                    reversal.consider(plan, &path, saved_state, history)?;
                }
            }
            reversal.move_back_strays(plan, &histories)?;
            reversal.carry_out(plan, force)
        })
    }
}

/// The recorded changes to each path since a checkpoint, oldest first.
type ChangesByPath = HashMap<WorkspacePath, Vec<Change>>;

impl Checkpoint {
    /// Returns the saved state of each path that may have changed, and the recorded changes to it.
    fn what_may_differ(
        &self,
        db: &Connection,
    ) -> Result<(BTreeMap<WorkspacePath, PathState>, ChangesByPath)> {
        let mut histories = ChangesByPath::new();
        for change in changes_after(db, self.follows)? {
            histories.entry(change.path.clone()).or_default().push(change);
        }

        let mut saved = BTreeMap::new();
        if let CheckpointScope::Workspace(generation) = self.scope {
            for path in
                generations::paths_changed_since(db, generation)?.iter().chain(histories.keys())
            {
                saved.insert(path.clone(), generations::state_at(db, generation, path)?);
            }
        } else {
            saved.extend(histories.keys().map(|path| (path.clone(), PathState::Absent)));
            saved.extend(self.entries(db)?);
        }
        Ok((saved, histories))
    }
}

impl Reversal {
    pub(crate) fn conflict(&mut self, path: &WorkspacePath, reason: String, forced: PathState) {
        self.conflicts.push(Conflict { path: path.clone(), reason, forced });
    }

    /// Adds the reversal to the plan. Conflicts are an error, unless `force` is set, which
    /// overwrites them and makes the plan need approval.
    pub(super) fn carry_out(mut self, plan: &mut Plan<'_>, force: bool) -> Result<()> {
        if force {
            let paths =
                wording::list_at_most(self.conflicts.iter().map(|conflict| &conflict.path), 10);
            let effect = match self.conflicts.len() {
                0 => "goes back by force, although nothing conflicts".to_owned(),
                _ => format!(
                    "overwrites later edits to {paths}; they are kept, so this can be undone"
                ),
            };
            plan.add_hazard(Category::DestructiveChange, effect);
            let forced = self
                .conflicts
                .drain(..)
                .map(|conflict| (conflict.path, PlannedEntry::stored(conflict.forced)));
            self.entries.extend(forced);
        } else if !self.conflicts.is_empty() {
            let reasons = self
                .conflicts
                .iter()
                .map(|Conflict { path, reason, .. }| format!("{path} {reason}"));
            return Err(conflict(&wording::list_at_most(reasons, 20)));
        }
        self.leave_out_what_is_gone(plan)?;

        // The deepest paths go first, so that a folder is empty by the time that it is looked at.
        for (path, entry) in self.entries.iter().rev() {
            let now = plan.planned_state(path)?;
            let is_in_the_way =
                now.is_leaf() || (!entry.state.is_folder() && plan.is_empty_folder(path)?);
            if is_in_the_way {
                plan.remove(path)?;
            }
        }
        for (path, entry) in self.entries.into_iter().filter(|(_, entry)| entry.state.exists()) {
            if entry.state.is_leaf() && plan.planned_state(&path)?.is_folder() {
                return Err(conflict(&format!("{path} is now a folder with other files in it")));
            }
            plan.set(&path, entry).map_err(|error| match error.code {
                Code::AlreadyExists => conflict(&error.message),
                _ => error,
            })?;
        }
        Ok(())
    }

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
            self.conflict(path, "was changed outside Workgate".to_owned(), saved_state);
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

    /// Drops the entries whose content was too large or too special to keep, and names them in a
    /// note, so that the other paths can still go back.
    fn leave_out_what_is_gone(&mut self, plan: &mut Plan<'_>) -> Result<()> {
        let mut gone = Vec::new();
        for (path, entry) in &self.entries {
            let is_available = match (&entry.state, &entry.content) {
                (PathState::Opaque { .. }, ContentSource::Stored) => false,
                (PathState::File { hash, .. }, ContentSource::Stored) => {
                    plan.store.read(|db| blobs::contains(db, *hash))?
                }
                _ => true,
            };
            if !is_available {
                gone.push(path.clone());
            }
        }
        if !gone.is_empty() {
            self.entries.retain(|path, _| gone.binary_search(path).is_err());
            plan.note(format!(
                "Not brought back, as it was not kept: {}.",
                wording::list_at_most(gone, 10)
            ));
        }
        Ok(())
    }
}

pub(crate) fn unknown_path(path: &WorkspacePath, place: &str) -> Error {
    Error::new(
        Code::NotFound,
        format!("{path} is not in {place}"),
        "`paths` takes names of files and folders, not patterns.",
    )
}

fn conflict(reasons: &str) -> Error {
    Error::new(
        Code::Conflict,
        format!("nothing was changed, because {reasons}"),
        "If a later mutation made those edits, undo that first; operation_read lists them. Else \
         edit the files by hand, or take back only others with `paths`. \
         force: true overwrites the later edits, and needs the user's approval.",
    )
}
