//! This runtime's place in the run folder, by which others tell that it is still alive.

use std::path::PathBuf;

use parking_lot::Mutex;
use workgate_ipc_proto::Presence;

use crate::clock::Clock;
use crate::config::{Home, create_private_folder};
use crate::error::{About, Result};

pub struct Instance {
    pub id: String,
    pub home: Home,
    pub clock: Clock,
    presence: Mutex<Option<Presence>>,
}

impl Instance {
    pub fn new(home: Home, clock: Clock) -> Self {
        Self { id: crate::id::new_id("r"), home, clock, presence: Mutex::default() }
    }

    /// Must precede anything that is left under this runtime's id.
    pub fn announce(&self) -> Result<()> {
        let mut presence = self.presence.lock();
        if presence.is_none() {
            let folder = self.home.run_folder();
            create_private_folder(&folder)?;
            *presence = Some(Presence::announce(&folder, &self.id).about(folder.display())?);
        }
        Ok(())
    }

    pub fn is_alive(&self, id: &str) -> bool {
        id == self.id || Presence::is_alive(&self.home.run_folder(), id)
    }

    pub fn socket(&self) -> PathBuf {
        self.file_of(&self.id, "sock")
    }

    /// The temp folder that this runtime's commands share.
    pub fn temp_folder(&self) -> Result<PathBuf> {
        self.announce()?;
        let folder = self.file_of(&self.id, "tmp");
        create_private_folder(&folder)?;
        Ok(folder)
    }

    /// Clears away what killed runtimes have left.
    pub fn sweep(&self) {
        let folder = self.home.run_folder();
        for id in Presence::names(&folder).iter().filter(|id| !self.is_alive(id)) {
            self.remove_files_of(id);
            Presence::clear(&folder, id);
        }
    }

    pub fn leave(&self) {
        self.remove_files_of(&self.id);
        self.presence.lock().take();
    }

    #[expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]
    fn remove_files_of(&self, id: &str) {
        // Neither exists unless it was needed.
        let _ = std::fs::remove_file(self.file_of(id, "sock"));
        let _ = std::fs::remove_dir_all(self.file_of(id, "tmp"));
    }

    fn file_of(&self, id: &str, extension: &str) -> PathBuf {
        self.home.run_folder().join(id).with_extension(extension)
    }
}
