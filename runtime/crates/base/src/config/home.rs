//! The one folder that holds settings and state.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::error::{About, Error, Result};

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub const VARIABLE: &str = "WORKGATE_HOME";

    /// Finds the home without creating it.
    pub fn locate() -> Result<Self> {
        let folder = workgate_ipc_proto::home_folder().ok_or_else(|| {
            Error::invalid("the user has no home folder", "Set HOME or WORKGATE_HOME.")
        })?;
        Self::at(&folder)
    }

    pub fn at(folder: &Path) -> Result<Self> {
        // Links are resolved as far as the path exists, so that it compares with real paths.
        let folder = std::path::absolute(folder).about(folder.display())?;
        let real = folder.ancestors().find_map(|existing| {
            let mut real = dunce::canonicalize(existing).ok()?;
            real.extend(folder.strip_prefix(existing).ok()?);
            Some(real)
        });
        Ok(Self(real.unwrap_or(folder)))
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

    pub fn authority_file(&self) -> PathBuf {
        self.0.join("authority.db")
    }

    /// Holds what lives only as long as a process: sockets, presence files, temp folders.
    pub fn run_folder(&self) -> PathBuf {
        self.0.join("run")
    }

    pub fn state_folder(&self, root: &Path) -> PathBuf {
        let hash = Sha256::digest(root.as_os_str().as_encoded_bytes());
        self.0.join("workspaces").join(hex::encode(&hash[..8]))
    }

    /// State inside a workspace could be read, edited and rolled back by the tools it governs.
    pub fn keep_apart_from(&self, root: &Path) -> Result<()> {
        let relation = if self.0.starts_with(root) {
            "is inside"
        } else if root.starts_with(&self.0) {
            "holds"
        } else {
            return Ok(());
        };
        let (home, root) = (self.0.display(), root.display());
        Err(Error::invalid(
            format!("the Workgate home {home} {relation} the workspace {root}"),
            "Serve a project's own folder, or set WORKGATE_HOME to a folder outside it.",
        ))
    }
}

/// Creates a folder, and its parents, that only the user can enter.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    crate::platform::private_folder().recursive(true).create(folder).about(folder.display())
}
