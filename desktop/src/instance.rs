//! Ensures that only one app runs for each Workgate home. It uses a lock file, because some
//! desktops have no session bus.

#![expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use workgate_ipc_proto::{DESKTOP_PREFIX, Presence};

/// A second launch leaves this file in the `run` folder, to ask the first to show its window.
const RELAUNCH_MARKER_FILE: &str = "desktop.knock";

/// This process's claim to be the only app for its home. While the claim is held, runtimes also see
/// that a desktop is present.
pub struct SingleInstance {
    run_folder: PathBuf,
    _presence: Presence,
    _lock: File,
}

impl SingleInstance {
    /// Claims the home for this process. If another app is running already, this asks that app to
    /// show its window and returns `None`.
    pub fn claim(home: &Path) -> io::Result<Option<Self>> {
        let run_folder = home.join("run");
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&run_folder)?;

        let lock = File::create(run_folder.join("desktop.lock"))?;
        match lock.try_lock() {
            Ok(()) => {
                let name = format!("{DESKTOP_PREFIX}_{}", std::process::id());
                let presence = Presence::announce(&run_folder, &name)?;
                Ok(Some(Self { run_folder, _presence: presence, _lock: lock }))
            }
            Err(TryLockError::WouldBlock) => {
                fs::write(run_folder.join(RELAUNCH_MARKER_FILE), "")?;
                Ok(None)
            }
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn run_folder(&self) -> &Path {
        &self.run_folder
    }

    /// Whether the app has been launched again since the last call. This removes the marker file.
    pub fn was_launched_again(&self) -> bool {
        fs::remove_file(self.run_folder.join(RELAUNCH_MARKER_FILE)).is_ok()
    }
}
