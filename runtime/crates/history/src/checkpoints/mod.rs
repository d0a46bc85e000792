//! Going back: the baseline, checkpoints that stand on it, and undo.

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
use workgate_workspace::tree::{Selection, Tree};
use workgate_workspace::{LastLink, Workspace, WorkspacePath};

pub use self::baseline::LARGEST_FILE;
use self::baseline::Progress;
pub use self::checkpoint::Checkpoint;
use self::checkpoint::Extent;
pub use self::generations::{Generation, all_at};
pub use self::retention::OtherRecords;
pub use self::undo::changes_of;
use crate::edit::Editor;
use crate::store::blobs::Packed;
use crate::store::{Node, Store, blobs};

const MOST_NEW_DATA: u64 = 64 << 20;

pub struct Checkpoints {
    workspace: Arc<Workspace>,
    tree: Arc<Tree>,
    store: Arc<Store>,
    editor: Arc<Editor>,
    clock: Clock,
    progress: Mutex<Progress>,
    last_pruning: Mutex<Option<retention::Pruning>>,
}

impl Checkpoints {
    pub fn new(
        workspace: Arc<Workspace>,
        tree: Arc<Tree>,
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

    /// Of the given paths, or with none of the whole workspace. Also returns what it leaves out.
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
                let checkpoint = Checkpoint::insert(db, label, Extent::Whole(generation))?;
                Ok((checkpoint, generations::opaque_now(db)?))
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
            let checkpoint = Checkpoint::insert(db, label, Extent::Paths(paths))?;
            let mut room = MOST_NEW_DATA;
            let mut not_covered = Vec::new();
            for (path, is_covered) in members {
                context.check()?;
                let node = match is_covered {
                    true => self.capture(db, &path, &mut room)?,
                    false => generations::IGNORED_FOLDER,
                };
                checkpoint.add_entry(db, &path, &node)?;
                not_covered.extend(node.is_opaque().then_some(path));
            }
            Ok((checkpoint, not_covered))
        })
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<Checkpoint>> {
        self.store.read(Checkpoint::all)
    }

    pub fn entries(&self, id: &str) -> Result<BTreeMap<WorkspacePath, Node>> {
        self.store.read(|db| Checkpoint::get(db, id)?.entries(db))
    }

    /// Empty if the whole workspace is among them.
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

    /// All that the paths take in, and whether each is covered: an ignored folder is not, unless
    /// it was named.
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

    fn capture(&self, db: &Connection, path: &WorkspacePath, room: &mut u64) -> Result<Node> {
        let workspace = &self.workspace;
        let stamp = workspace.stamp(path)?;
        let Some(stamp) = stamp.filter(|stamp| stamp.is_file()) else {
            return Node::observe_stamped(workspace, path, stamp);
        };
        let uncovered = Node::Opaque { fingerprint: stamp.fingerprint() };
        if stamp.size > MOST_NEW_DATA {
            return Ok(uncovered);
        }

        let content = Packed::new(workspace.open_file(path)?.0).about(path)?;
        if !blobs::contains(db, content.hash)? {
            let Some(rest) = room.checked_sub(content.stored_size()) else {
                return Ok(uncovered);
            };
            *room = rest;
            content.insert(db)?;
        }
        Ok(content.node(stamp.mode))
    }
}
