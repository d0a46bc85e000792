//! Sums several entries up as one change, without what others did between them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rusqlite::Connection;
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_base::wording;
use workgate_workspace::git::{DiffContext, FileDiff};
use workgate_workspace::{Workspace, WorkspacePath};

use super::moves;
use crate::edit::diff;
use crate::store::operations::Operation;
use crate::store::{Change, GitChange, PathState, blobs, changes, repositories};
use crate::undo::merge::{merge, merge_property};

/// What some entries did together. Each file ends as the last of them left it, and begins as it
/// would be if they were all taken out of that, so the edits of others are on both sides.
#[derive(Default)]
pub struct NetChange {
    /// The change to each path, folders included, sorted by path.
    pub changes: Vec<Change>,
    pub git: Vec<GitChange>,
    /// The files in which others edited the same lines, and whose changes therefore include theirs.
    mixed: BTreeSet<WorkspacePath>,
    /// The last path of each file that was moved, by its first path.
    last_paths: HashMap<WorkspacePath, WorkspacePath>,
    /// The contents that were put together here, and so are not in the store.
    merged: HashMap<Hash, Vec<u8>>,
}

impl NetChange {
    /// Sums up the entries, which are given oldest first.
    pub fn of(db: &Connection, entries: &[Operation]) -> Result<Self> {
        let mut net = Self::default();
        let mut by_path = BTreeMap::<WorkspacePath, Change>::new();
        let mut by_name = BTreeMap::<_, GitChange>::new();
        for entry in entries.iter().rev() {
            net.add_earlier(db, &changes::undoable(db, entry.number)?, &mut by_path);
            for change in repositories::changes(db, entry.number)? {
                let key = (change.repository.clone(), change.part, change.name.clone());
                by_name.entry(key).or_insert_with(|| change.clone()).before = change.before.clone();
            }
        }
        net.changes =
            by_path.into_values().filter(|change| change.before != change.after).collect();
        net.git = by_name.into_values().filter(|change| change.before != change.after).collect();
        Ok(net)
    }

    /// Returns the paths of the changed files, without the folders.
    pub fn files(&self) -> impl Iterator<Item = &WorkspacePath> {
        self.changes.iter().filter(|change| change.affects_a_file()).map(|change| &change.path)
    }

    /// Returns notes on what the diffs of `paths` do not show: the changes in git, and which files'
    /// changes could not be kept apart from those of others.
    pub fn notes(&self, paths: &[WorkspacePath]) -> Vec<String> {
        let git = GitChange::describe(&self.git).into_iter().filter(|_| paths.is_empty());
        let mut notes: Vec<_> = git.map(|change| format!("In git, {change}")).collect();
        if !self.mixed.is_empty() {
            let files = wording::list_at_most(&self.mixed, 10);
            notes.push(format!(
                "Others edited the same lines, so the diff of {files} includes their edits."
            ));
        }
        notes
    }

    /// Returns the diff of each changed file that `paths` selects, by either name if it was moved.
    pub fn diffs(
        &self,
        db: &Connection,
        workspace: &Workspace,
        paths: &[WorkspacePath],
        context: DiffContext,
    ) -> Vec<FileDiff> {
        let moves = self.moves();
        let is_named = |path: &WorkspacePath| !paths.is_empty() && path.is_selected_by(paths);
        let mut other_names = BTreeSet::new();
        if !paths.is_empty() {
            for (new, old) in
                moves.clone().into_iter().chain(moves::find(db, &self.changes, is_named))
            {
                if is_named(new) || is_named(old) {
                    other_names.extend([new, old]);
                }
            }
        }
        let is_selected = |change: &&Change| {
            change.path.is_selected_by(paths) || other_names.contains(&change.path)
        };
        let changes: Vec<_> = self.changes.iter().filter(is_selected).cloned().collect();
        diff::describe_with_moves(workspace, &changes, &moves, context, |_, state| {
            self.content(db, state)
        })
        .collect()
    }

    /// Maps the new path of each file that the diffs show as moved to its old one.
    pub(crate) fn moves(&self) -> HashMap<&WorkspacePath, &WorkspacePath> {
        let is_move = |(old, new): &(&WorkspacePath, &WorkspacePath)| {
            self.change_of(old).is_some_and(|old| old.before.is_leaf() && !old.after.is_leaf())
                && self
                    .change_of(new)
                    .is_some_and(|new| !new.before.is_leaf() && new.after.is_leaf())
        };
        let followed: HashMap<_, _> = self.last_paths.iter().filter(is_move).collect();

        let mut moves = diff::find_renames(&self.changes);
        moves.retain(|_, old| !followed.contains_key(old));
        moves.extend(followed.into_iter().map(|(old, new)| (new, old)));
        moves
    }

    /// Returns the change to one path, if it has any.
    pub fn change_of(&self, path: &WorkspacePath) -> Option<&Change> {
        let index = self.changes.binary_search_by(|change| change.path.cmp(path)).ok()?;
        Some(&self.changes[index])
    }

    /// Whether the path's change includes edits of others.
    pub(crate) fn is_mixed(&self, path: &WorkspacePath) -> bool {
        self.mixed.contains(path)
    }

    /// Returns the bytes of one side of a change, if it is a file whose content was kept.
    pub(crate) fn content(&self, db: &Connection, state: &PathState) -> Option<Vec<u8>> {
        let hash = state.hash()?;
        self.merged.get(&hash).cloned().or_else(|| blobs::load(db, hash).ok())
    }

    /// Adds the changes of one entry to those of the later entries, which are in `by_path`.
    fn add_earlier(
        &mut self,
        db: &Connection,
        changes: &[Change],
        by_path: &mut BTreeMap<WorkspacePath, Change>,
    ) {
        // A moved file takes back to its old path whatever others have edited in it since. Its new
        // path then counts as unedited.
        let mut edited_since = HashMap::new();
        let moves = diff::find_renames(changes);
        for Change { path: new, after, .. } in changes {
            let Some(&old) = moves.get(new) else { continue };
            let last_path = self.last_paths.remove(new).unwrap_or_else(|| new.clone());
            self.last_paths.insert(old.clone(), last_path);
            if let Some(later) = by_path.get_mut(new).filter(|later| later.before.is_leaf()) {
                edited_since.insert(old, std::mem::replace(&mut later.before, after.clone()));
            }
        }

        for change in changes {
            let no_later_change = || Change { before: change.after.clone(), ..change.clone() };
            let later = by_path.entry(change.path.clone()).or_insert_with(no_later_change);
            later.before = match edited_since.remove(&change.path) {
                Some(edited) => edited,
                None => self.take_out(db, change, &later.before),
            };
        }
    }

    /// Returns what `later` would be if the change had not been made.
    fn take_out(&mut self, db: &Connection, change: &Change, later: &PathState) -> PathState {
        let Change { path, before, after } = change;
        if later == after || !(later.is_leaf() || after.is_leaf()) {
            return before.clone();
        }

        let contents = [after, before, later].map(|state| self.content(db, state));
        if let [Some(base), Some(undone), Some(current)] = &contents
            && let Ok(bytes) = merge(path, [base, undone, current])
            && let [Some(base), Some(undone), Some(current)] =
                [after, before, later].map(PathState::mode)
        {
            let hash = Hash::of(&bytes);
            let size = bytes.len() as u64;
            self.merged.insert(hash, bytes);
            return PathState::File { hash, mode: merge_property(base, undone, current), size };
        }
        self.mixed.insert(path.clone());
        before.clone()
    }
}
