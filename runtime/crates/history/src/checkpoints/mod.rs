//! Takes changes back. The *baseline* is a stored copy of the workspace with its history, a
//! checkpoint saves a state to restore later, and undo reverses a single mutation.

mod baseline;
mod checkpoint;
mod generations;
mod merge;
mod restore;
mod retention;
mod undo;

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::ByteSlice;
use parking_lot::Mutex;
use rusqlite::Connection;
use workgate_base::clock::Clock;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{About, Code, Error, Result};
use workgate_workspace::tree::{FileList, Selection};
use workgate_workspace::{LastLink, Workspace, WorkspacePath};

pub use self::baseline::MAX_BASELINE_FILE_BYTES;
use self::baseline::RefreshProgress;
pub use self::checkpoint::Checkpoint;
use self::checkpoint::CheckpointScope;
pub use self::generations::{Generation, all_states_at};
pub use self::retention::OtherRecords;
pub use self::undo::changes_of_mutation;
use crate::edit::Editor;
use crate::store::blobs::CompressedBlob;
use crate::store::{PathState, Store, blobs};

/// A checkpoint of some paths adds at most this much compressed content to the store.
const MAX_NEW_BYTES_PER_CHECKPOINT: u64 = 64 << 20;

/// The service that keeps one workspace's baseline and checkpoints, and undoes its mutations.
pub struct Checkpoints {
    workspace: Arc<Workspace>,
    tree: Arc<FileList>,
    store: Arc<Store>,
    editor: Arc<Editor>,
    clock: Clock,
    progress: Mutex<RefreshProgress>,
    last_pruning: Mutex<Option<retention::LastPruning>>,
}

impl Checkpoints {
    pub fn new(
        workspace: Arc<Workspace>,
        tree: Arc<FileList>,
        store: Arc<Store>,
        editor: Arc<Editor>,
        clock: Clock,
    ) -> Self {
        Self {
            workspace,
            tree,
            store,
            editor,
            clock,
            progress: Mutex::default(),
            last_pruning: Mutex::default(),
        }
    }

    /// Creates a checkpoint of the given paths, or of the whole workspace if none are given. Also
    /// returns the paths whose content the checkpoint does not cover.
    pub fn create(
        &self,
        label: &str,
        paths: &[WorkspacePath],
        context: &CallContext,
    ) -> Result<(Checkpoint, Vec<WorkspacePath>)> {
        let store = &self.store;
        let paths = self.real_paths(paths)?;
        if paths.is_empty() {
            let (generation, _lock) = self.refresh(context)?;
            return store.write(Durability::Synced, |db| {
                let checkpoint =
                    Checkpoint::insert(db, label, CheckpointScope::Workspace(generation))?;
                Ok((checkpoint, generations::opaque_paths(db)?))
            });
        }

        // A missing path is saved as absent, but a pattern would promise files that are not saved.
        let is_pattern = |path: &&WorkspacePath| {
            path.as_bytes().find_byteset("*?").is_some() && !self.workspace.exists(path)
        };
        if let Some(pattern) = paths.iter().find(is_pattern) {
            return Err(restore::unknown_path(pattern, "the workspace"));
        }

        let _lock = self.editor.lock(context)?;
        let members = self.members_of(&paths, context)?;
        store.write(Durability::Synced, |db| {
            let checkpoint = Checkpoint::insert(db, label, CheckpointScope::Paths(paths))?;
            let mut room = MAX_NEW_BYTES_PER_CHECKPOINT;
            let mut not_covered = Vec::new();
            for (path, is_covered) in members {
                context.check()?;
                let state = if is_covered {
                    self.capture(db, &path, &mut room)?
                } else {
                    generations::IGNORED_FOLDER
                };
                checkpoint.add_entry(db, &path, &state)?;
                if state.is_opaque() {
                    not_covered.push(path);
                }
            }
            Ok((checkpoint, not_covered))
        })
    }

    /// Returns the checkpoints, newest first.
    pub fn list(&self) -> Result<Vec<Checkpoint>> {
        self.store.read(Checkpoint::all)
    }

    /// Returns the state that a checkpoint has saved for each path.
    pub fn entries(&self, id: &str) -> Result<BTreeMap<WorkspacePath, PathState>> {
        self.store.read(|db| Checkpoint::get(db, id)?.entries(db))
    }

    /// Resolves the links in the paths that a caller named. The result is empty, which selects
    /// everything, if one of the paths is the whole workspace.
    fn real_paths(&self, paths: &[WorkspacePath]) -> Result<Vec<WorkspacePath>> {
        let mut real = Vec::new();
        for path in paths {
            // A link stands for itself and for what it leads to, which an edit would change.
            real.push(self.workspace.resolve(path, LastLink::Keep)?);
            real.extend(self.workspace.resolve(path, LastLink::Follow).ok());
        }
        if let Some(path) = real.iter().find(|path| path.is_git_data()) {
            let message = format!("{path} belongs to git");
            return Err(Error::new(Code::ProtectedPath, message, "Leave it out of `paths`."));
        }
        real.dedup();
        Ok(if real.iter().any(WorkspacePath::is_root) { Vec::new() } else { real })
    }

    /// Returns the paths and all that lies below them, and says for each whether a checkpoint
    /// covers it. An ignored folder is not covered, unless it was named.
    fn members_of(
        &self,
        paths: &[WorkspacePath],
        context: &CallContext,
    ) -> Result<BTreeMap<WorkspacePath, bool>> {
        use workgate_workspace::PathMap;

        let listing = self.tree.listing();
        let mut members = BTreeMap::new();
        for top in paths {
            for (path, entry) in listing.entries.inside(top) {
                members
                    .entry(path.clone())
                    .or_insert(!(entry.is_ignored && entry.stamp.is_folder()));
            }
            if self.workspace.stamp(top)?.is_some_and(|stamp| stamp.is_folder()) {
                let selection = Selection { includes_hidden: true, ..Selection::all_below(top) };
                let paths = self.tree.select(selection, context)?.into_paths();
                members.extend(paths.into_iter().map(|path| (path, true)));
            }
            members.insert(top.clone(), true);
        }
        Ok(members)
    }

    /// Returns a path's present state, and stores a file's content. `room` is the number of bytes
    /// that may still be stored; a file that does not fit gets an opaque state.
    fn capture(&self, db: &Connection, path: &WorkspacePath, room: &mut u64) -> Result<PathState> {
        let workspace = &self.workspace;
        let stamp = workspace.stamp(path)?;
        let Some(stamp) = stamp.filter(|stamp| stamp.is_file()) else {
            return PathState::observe_stamped(workspace, path, stamp);
        };
        let uncovered = PathState::Opaque { fingerprint: stamp.fingerprint() };
        if stamp.size > MAX_NEW_BYTES_PER_CHECKPOINT {
            return Ok(uncovered);
        }

        let content = CompressedBlob::new(workspace.open_file(path)?.0).about(path)?;
        if !blobs::contains(db, content.hash)? {
            let Some(rest) = room.checked_sub(content.stored_size()) else {
                return Ok(uncovered);
            };
            *room = rest;
            content.insert(db)?;
        }
        Ok(content.file_state(stamp.mode))
    }
}
