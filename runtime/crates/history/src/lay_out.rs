//! Writes a past state of the workspace into a private folder, where it can be built and tested.

#![expect(clippy::disallowed_methods, reason = "the folder is not the user's")]

use std::io::Write;
use std::path::Path;

use workgate_base::config::create_private_folder;
use workgate_base::context::CallContext;
use workgate_base::error::{About, Result};
use workgate_base::hash::Hash;
use workgate_base::platform;
use workgate_workspace::WorkspacePath;

use crate::History;
use crate::store::{Mark, PathState, blobs};

impl History {
    /// Fills a new folder with the files as they were at the mark. Returns the paths that are left
    /// out because their content was not kept, such as ignored folders.
    pub fn lay_out(
        &self,
        mark: Mark,
        folder: &Path,
        context: &CallContext,
    ) -> Result<Vec<WorkspacePath>> {
        // The lock keeps the contents from being pruned.
        let _lock = self.record_with_hashes(context)?;
        create_private_folder(folder)?;
        let root = cap_std::fs::Dir::open_ambient_dir(folder, cap_std::ambient_authority())
            .about(folder.display())?;

        let mut left_out = Vec::new();
        for (path, state) in self.store.read(|db| mark.states(db))? {
            context.check()?;
            root.create_dir_all(path.parent().unwrap_or_default()).about(&path)?;
            match state {
                PathState::Absent => {}
                PathState::Opaque { .. } => left_out.push(path),
                PathState::Folder { mode } => {
                    root.create_dir_all(&path).about(&path)?;
                    platform::set_folder_mode(&root, path.as_ref(), mode | 0o700).about(&path)?;
                }
                PathState::Link { target } => {
                    platform::make_link(&root, &target, path.as_ref()).about(&path)?
                }
                PathState::File { hash, mode, size } => match self.content(&path, hash, size) {
                    Some(bytes) => {
                        let mut file = root.create(&path).about(&path)?.into_std();
                        file.write_all(&bytes).about(&path)?;
                        platform::set_mode(&file, mode).about(&path)?;
                    }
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
