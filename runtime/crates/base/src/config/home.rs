//! Locates the Workgate home, which is the one folder that holds settings and state, and names the
//! files in it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::error::{About, Error, Result};
use crate::hash::Hash;

/// A home is the absolute path of the Workgate home. The folder need not exist yet.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// The environment variable that moves the home elsewhere.
    pub(crate) const VARIABLE: &str = "WORKGATE_HOME";

    /// Finds the home without creating it.
    pub fn locate() -> Result<Self> {
        let folder = workgate_ipc_proto::home_folder().ok_or_else(|| {
            Error::invalid("the user has no home folder", "Set HOME or WORKGATE_HOME.")
        })?;
        Self::at(&folder)
    }

    /// Uses the given folder as the home, without creating it.
    pub fn at(folder: &Path) -> Result<Self> {
        let folder = std::path::absolute(folder).about(folder.display())?;
        // Links are resolved so that the home can be compared with real paths.
        Ok(Self(resolve_existing_part(&folder).unwrap_or(folder)))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn settings_file(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    pub fn trace_file(&self) -> PathBuf {
        self.0.join("trace.ndjson")
    }

    /// The database of approvals, which all workspaces share.
    pub fn authority_file(&self) -> PathBuf {
        self.0.join("authority.db")
    }

    /// The folder for what lives only as long as a process: sockets, presence files and temp
    /// folders.
    pub fn run_folder(&self) -> PathBuf {
        self.0.join("run")
    }

    /// The folder for the state of the workspace at `root`, named after a hash of that path.
    pub fn state_folder(&self, root: &Path) -> PathBuf {
        self.0.join("workspaces").join(Self::name_for(root))
    }

    /// The folder for what the hooks of clients remember from one event to the next.
    pub fn hooks_folder(&self) -> PathBuf {
        self.0.join("hooks")
    }

    /// The folder for clients' settings files as they were before `workgate install`.
    pub fn backups_folder(&self) -> PathBuf {
        self.0.join("backups")
    }

    /// The folder for the servers that `workgate language-servers install` has installed.
    pub fn language_servers_folder(&self) -> PathBuf {
        self.0.join("language-servers")
    }

    /// The folder for the copy of the program that clients start, where they need one.
    pub fn program_folder(&self) -> PathBuf {
        self.0.join("bin")
    }

    /// Returns a short name by which a file in the home can stand for a path or an id.
    pub fn name_for(subject: impl AsRef<OsStr>) -> String {
        hex::encode(&Hash::of(subject.as_ref().as_encoded_bytes()).0[..8])
    }

    /// Fails if the home and the workspace at `root` overlap. State inside a workspace could be
    /// read, edited and rolled back by the very tools that it governs.
    pub fn keep_apart_from(&self, root: &Path) -> Result<()> {
        let relation = if self.0.starts_with(root) {
            "is inside"
        } else if root.starts_with(&self.0) {
            "holds"
        } else {
            return Ok(());
        };

        let home = self.0.display();
        let root = root.display();
        Err(Error::invalid(
            format!("the Workgate home {home} {relation} the workspace {root}"),
            "Serve a project's own folder, or set WORKGATE_HOME to a folder outside it.",
        ))
    }
}

/// Creates a folder and its missing parents, such that only the user can enter them.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    crate::platform::private_folder_builder().recursive(true).create(folder).about(folder.display())
}

/// Resolves the links in as much of the path as exists, and appends the rest unchanged.
pub fn resolve_existing_part(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|ancestor| {
        let mut real = dunce::canonicalize(ancestor).ok()?;
        real.extend(path.strip_prefix(ancestor).ok()?);
        Some(real)
    })
}
