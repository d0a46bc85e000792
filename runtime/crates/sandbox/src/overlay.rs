//! Lets commands work on the real files without changing them. An overlay lays a private folder,
//! its *layer*, over each folder that a command may write. What the command writes goes there.

use std::path::{Path, PathBuf};

use workgate_base::config::create_private_folder;
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_base::id::new_id;
use workgate_base::instance::{Instance, remove_own_folder};

/// An overlay keeps what its commands have written, for the next of them, until it is dropped.
pub struct Overlay {
    pub(crate) folder: PathBuf,
}

impl Overlay {
    pub(crate) fn new(instance: &Instance) -> Result<Self> {
        let folder = instance.overlay_folder()?.join(new_id("o"));
        create_private_folder(&folder)?;
        Ok(Self { folder })
    }

    /// Returns the layer over a folder. Commands see the files in it in place of the folder's own.
    pub fn layer_over(&self, folder: &Path) -> PathBuf {
        layer_in(&self.folder, folder)
    }

    /// Takes what lies at a path below a folder out of the commands' view. The layer must not have
    /// a link on the way there.
    pub fn hide(&self, folder: &Path, below: &Path) -> Result<()> {
        let marker = self.layer_over(folder).join(below);
        marker.parent().map_or(Ok(()), create_private_folder)?;

        // The kernel's marker is a device without a number, which any user may make.
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{CWD, FileType, Mode, mknodat};
            use workgate_base::error::About;
            let outcome = mknodat(CWD, &marker, FileType::CharacterDevice, Mode::empty(), 0);
            outcome.map_err(std::io::Error::from).about(below.display())?;
        }
        Ok(())
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        remove_own_folder(&self.folder);
    }
}

/// Returns the layer for what is mounted at `mount_point`, within an overlay's folder.
pub(crate) fn layer_in(overlay: &Path, mount_point: &Path) -> PathBuf {
    overlay.join(format!("{:x}", Hash::of(mount_point.as_os_str().as_encoded_bytes()).short()))
}
