//! Manages this runtime's files in the home's run folder: its socket, its temp folder, and the
//! presence file by which other processes tell that it is still alive.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use workgate_ipc_proto::Presence;

use crate::clock::Clock;
use crate::config::{Home, create_private_folder};
use crate::error::{About, Result};

/// An instance is the identity of one running runtime among all that share a home.
pub struct Instance {
    /// A random id, which names this runtime's files in the run folder.
    pub id: String,
    pub home: Home,
    pub clock: Clock,
    /// The lock on the presence file, which is held from [`Self::announce`] to [`Self::withdraw`].
    presence: Mutex<Option<Presence>>,
}

impl Instance {
    pub fn new(home: Home, clock: Clock) -> Self {
        Self { id: crate::id::new_id("r"), home, clock, presence: Mutex::default() }
    }

    /// Shows other processes that this runtime is alive. Calling it again does nothing.
    ///
    /// It must be called before any file or record is left under this runtime's id, since other
    /// runtimes would take that for abandoned.
    pub fn announce(&self) -> Result<()> {
        let mut presence = self.presence.lock();
        if presence.is_none() {
            let folder = self.home.run_folder();
            create_private_folder(&folder)?;
            *presence = Some(Presence::announce(&folder, &self.id).about(folder.display())?);
        }
        Ok(())
    }

    /// Whether the runtime with this id, which may be this one or another, is still running.
    pub fn is_runtime_alive(&self, id: &str) -> bool {
        id == self.id || Presence::is_alive(&self.home.run_folder(), id)
    }

    /// The path of the socket on which this runtime listens for approvers.
    pub fn socket_path(&self) -> PathBuf {
        self.path_of(&self.id, "sock")
    }

    /// Returns the path of the socket on which this runtime listens for the hooks of clients that
    /// work in `root`.
    pub fn hook_socket_path(&self, root: &Path) -> Result<PathBuf> {
        Ok(self.own_folder("hooks")?.join(Home::name_for(root)))
    }

    /// Returns the paths that every runtime's [`Self::hook_socket_path`] would have.
    pub fn possible_hook_sockets(home: &Home, root: &Path) -> Vec<PathBuf> {
        let folder = home.run_folder();
        let socket_of = |id| folder.join(id).with_extension("hooks").join(Home::name_for(root));
        Presence::announced_names(&folder).into_iter().map(socket_of).collect()
    }

    /// Returns the temp folder that this runtime's commands share, creating it if need be.
    pub fn temp_folder(&self) -> Result<PathBuf> {
        self.own_folder("tmp")
    }

    /// Returns the folder of the sockets on which this runtime's commands ask for more rights.
    pub fn channel_folder(&self) -> Result<PathBuf> {
        self.own_folder("channels")
    }

    /// Returns the folder for what this runtime's commands write to an overlay.
    pub fn overlay_folder(&self) -> Result<PathBuf> {
        self.own_folder("overlays")
    }

    /// Removes the files that killed runtimes have left in the run folder.
    pub fn clean_up_dead_runtimes(&self) {
        let folder = self.home.run_folder();
        for id in Presence::announced_names(&folder) {
            if !self.is_runtime_alive(&id) {
                self.remove_files_of(&id);
                Presence::remove_abandoned(&folder, &id);
            }
        }
    }

    /// Removes this runtime's own files, after which other processes see it as gone.
    pub fn withdraw(&self) {
        self.remove_files_of(&self.id);
        self.presence.lock().take();
    }

    #[expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]
    fn remove_files_of(&self, id: &str) {
        // Failures are ignored, since the socket and the folders exist only if they were needed.
        let _ = std::fs::remove_file(self.path_of(id, "sock"));
        for extension in ["tmp", "channels", "overlays", "hooks"] {
            remove_own_folder(&self.path_of(id, extension));
        }
    }

    fn own_folder(&self, extension: &str) -> Result<PathBuf> {
        self.announce()?;
        let folder = self.path_of(&self.id, extension);
        create_private_folder(&folder)?;
        Ok(folder)
    }

    fn path_of(&self, id: &str, extension: &str) -> PathBuf {
        self.home.run_folder().join(id).with_extension(extension)
    }
}

/// Removes one of Workgate's own folders as far as it can, even if a command or the kernel has
/// taken the owner's rights from the folders in it.
#[expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]
pub fn remove_own_folder(folder: &Path) {
    let Ok(root) = cap_std::fs::Dir::open_ambient_dir(folder, cap_std::ambient_authority()) else {
        return;
    };
    let mut unvisited = vec![PathBuf::from(".")];
    while let Some(inner) = unvisited.pop() {
        let _ = crate::platform::set_folder_mode(&root, &inner, 0o700);
        let entries = root.read_dir(&inner).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        unvisited.extend(folders.map(|entry| inner.join(entry.file_name())));
    }
    drop(root);
    let _ = std::fs::remove_dir_all(folder);
}
