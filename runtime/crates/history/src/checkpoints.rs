//! Creates and reads checkpoints. A checkpoint of the whole workspace is only a name for the newest
//! entry. One of some paths saves them itself, and so can cover what the history leaves out.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use rusqlite::Connection;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{About, Result};
use workgate_workspace::tree::Selection;
use workgate_workspace::{PathMap, WorkspacePath};

use crate::store::blobs::CompressedBlob;
use crate::store::{Checkpoint, Mark, PathState, States, blobs, present};
use crate::{History, unknown_path};

/// A checkpoint of some paths adds at most this much compressed content to the store.
const MAX_NEW_BYTES_PER_CHECKPOINT: u64 = 64 << 20;

impl History {
    /// Creates a checkpoint of the given paths, or of the whole workspace if none are given. Also
    /// returns the paths whose content the checkpoint does not cover.
    pub fn create_checkpoint(
        &self,
        label: &str,
        paths: &[WorkspacePath],
        context: &CallContext,
    ) -> Result<(Checkpoint, Vec<WorkspacePath>)> {
        let store = &self.store;
        let paths = self.real_paths(paths)?;
        if paths.is_empty() {
            let _lock = self.record(context)?;
            return store.write(Durability::Synced, |db| {
                let checkpoint = Checkpoint::insert(db, label, Mark::set(db)?, paths)?;
                Ok((checkpoint, present::opaque_paths(db)?))
            });
        }

        // A missing path is saved as absent, but a pattern would promise files that are not saved.
        let is_pattern = |path: &&WorkspacePath| {
            path.as_bytes().find_byteset("*?").is_some() && !self.workspace.exists(path)
        };
        if let Some(pattern) = paths.iter().find(is_pattern) {
            return Err(unknown_path(pattern, "the workspace"));
        }

        let _lock = self.record_if_copied(context)?;
        let members = self.members_of(&paths, context)?;
        store.write(Durability::Synced, |db| {
            let mark = Mark::set_for_some_paths(db)?;
            let mut room = MAX_NEW_BYTES_PER_CHECKPOINT;
            let mut not_covered = Vec::new();
            for (path, is_covered) in members {
                context.check()?;
                let state = if is_covered {
                    self.capture(db, &path, &mut room)?
                } else {
                    present::IGNORED_FOLDER
                };
                mark.save(db, &path, &state)?;
                if state.is_opaque() {
                    not_covered.push(path);
                }
            }
            Ok((Checkpoint::insert(db, label, mark, paths)?, not_covered))
        })
    }

    /// Returns the state that a checkpoint has saved for each path.
    pub fn checkpoint_states(&self, id: &str, context: &CallContext) -> Result<States> {
        self.store.read(|db| Checkpoint::get(db, id))?;
        let _lock = self.record_with_hashes(context)?;
        self.store.read(|db| Checkpoint::get(db, id)?.mark(db)?.states(db))
    }

    /// Returns the paths and all that lies below them, and says for each whether a checkpoint
    /// covers it. An ignored folder is not covered, unless it was named.
    fn members_of(
        &self,
        paths: &[WorkspacePath],
        context: &CallContext,
    ) -> Result<BTreeMap<WorkspacePath, bool>> {
        let listing = self.file_list.listing();
        let mut members = BTreeMap::new();
        for top in paths {
            for (path, entry) in listing.entries.inside(top) {
                members
                    .entry(path.clone())
                    .or_insert(!(entry.is_ignored && entry.stamp.is_folder()));
            }
            if self.workspace.stamp(top)?.is_some_and(|stamp| stamp.is_folder()) {
                let selection = Selection { includes_hidden: true, ..Selection::all_below(top) };
                let paths = self.file_list.select(selection, context)?.into_paths();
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
