//! Writes past states of the workspace's files into a private folder, where they can be built and
//! tested.

#![expect(clippy::disallowed_methods, reason = "the folder is not the user's")]

use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use cap_std::fs::Dir;
use workgate_base::config::create_private_folder;
use workgate_base::context::CallContext;
use workgate_base::error::{About, Result};
use workgate_base::hash::Hash;
use workgate_base::platform;
use workgate_workspace::WorkspacePath;

use crate::History;
use crate::store::{PathState, blobs};

/// A private folder is one of Workgate's own. Nothing that is put into it lands outside of it.
pub struct PrivateFolder {
    root: Dir,
    /// The time of change that its files get.
    time: SystemTime,
}

impl History {
    /// Gives the paths these states in the folder. Returns those that are left out because their
    /// content was not kept, such as ignored folders.
    pub fn lay_out(
        &self,
        states: impl IntoIterator<Item = (WorkspacePath, PathState)>,
        folder: &PrivateFolder,
        context: &CallContext,
    ) -> Result<Vec<WorkspacePath>> {
        // The lock keeps the contents from being pruned.
        let _lock = self.record_with_hashes(context)?;

        let mut left_out = Vec::new();
        for (path, state) in states {
            context.check()?;
            match state {
                PathState::Absent => {}
                PathState::Opaque { .. } => left_out.push(path),
                PathState::Folder { mode } => folder.put_folder(&path, mode)?,
                PathState::Link { target } => folder.put_link(&path, &target)?,
                PathState::File { hash, mode, size } => match self.content(&path, hash, size) {
                    Some(bytes) => folder.put_file(&path, &bytes, mode)?,
                    None => left_out.push(path),
                },
            }
        }
        Ok(left_out)
    }

    /// A file that has not been copied has not changed either, so the disk still has its content.
    fn content(&self, path: &WorkspacePath, hash: Hash, size: u64) -> Option<Vec<u8>> {
        let on_disk =
            || self.workspace.read(path, size).ok().filter(|bytes| Hash::of(bytes) == hash);
        self.store.read(|db| blobs::load(db, hash)).ok().or_else(on_disk)
    }
}

impl PrivateFolder {
    /// Opens the folder, creating it if need be. Its files will seem to have changed at `time`.
    pub fn new(folder: &Path, time: SystemTime) -> Result<Self> {
        create_private_folder(folder)?;
        let root = Dir::open_ambient_dir(folder, cap_std::ambient_authority());
        Ok(Self { root: root.about(folder.display())?, time })
    }

    pub fn put_file(&self, path: &WorkspacePath, content: &[u8], mode: u32) -> Result<()> {
        self.create_parent(path)?;
        let mut file = self.root.create(path).about(path)?.into_std();
        file.write_all(content).about(path)?;
        file.set_modified(self.time).about(path)?;
        platform::set_mode(&file, mode).about(path)
    }

    pub fn put_link(&self, path: &WorkspacePath, target: &Path) -> Result<()> {
        self.create_parent(path)?;
        platform::make_link(&self.root, target, path.as_ref()).about(path)
    }

    fn put_folder(&self, path: &WorkspacePath, mode: u32) -> Result<()> {
        self.root.create_dir_all(path).about(path)?;
        platform::set_folder_mode(&self.root, path.as_ref(), mode | 0o700).about(path)
    }

    fn create_parent(&self, path: &WorkspacePath) -> Result<()> {
        self.root.create_dir_all(path.parent().unwrap_or_default()).about(path)
    }
}
