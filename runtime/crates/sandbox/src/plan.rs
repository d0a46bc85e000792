//! What a confined process may touch, as plain data.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Where a confined process finds its private temp folder.
pub const TEMP_FOLDERS: [&str; 2] = ["/tmp", "/var/tmp"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    ReadOnly,
    Writable,
}

/// Whatever no rule covers is read-only. A rule covers a path and everything below it, except
/// where a deeper rule says otherwise.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SandboxPlan {
    /// Real paths, each after those that hold it.
    rules: Vec<(OsString, Access)>,
    temp: OsString,
    /// Whether the host's network is reachable.
    pub network: bool,
}

impl SandboxPlan {
    pub fn new(temp: PathBuf, network: bool) -> Self {
        Self { rules: Vec::new(), temp: temp.into(), network }
    }

    /// Replaces an earlier rule for the same path. A path that does not exist needs no rule.
    pub fn add(&mut self, path: impl AsRef<Path>, access: Access) {
        if let Ok(real) = dunce::canonicalize(path) {
            self.add_real(real, access);
        }
    }

    /// Takes away the right to write, without revealing anything that is hidden.
    pub fn protect(&mut self, path: impl AsRef<Path>) {
        let real = dunce::canonicalize(path).ok();
        if let Some(real) = real.filter(|real| self.access(real) == Access::Writable) {
            self.add_real(real, Access::ReadOnly);
        }
    }

    /// Keeps a folder readable that lies in the system's temp folder, which is replaced.
    pub fn keep_visible(&mut self, folder: &Path) {
        let is_replaced =
            TEMP_FOLDERS.iter().any(|temp| folder.starts_with(temp) && folder != Path::new(temp));
        if is_replaced && self.rules().all(|(ruled, _)| !folder.starts_with(ruled)) {
            self.add(folder, Access::ReadOnly);
        }
    }

    pub(super) fn add_real(&mut self, real: PathBuf, access: Access) {
        match self.rules.binary_search_by(|(path, _)| Path::new(path).cmp(&real)) {
            Ok(index) => self.rules[index].1 = access,
            Err(index) => self.rules.insert(index, (real.into(), access)),
        }
    }

    pub fn rules(&self) -> impl DoubleEndedIterator<Item = (&Path, Access)> {
        self.rules.iter().map(|(path, access)| (Path::new(path), *access))
    }

    pub fn access(&self, path: &Path) -> Access {
        let deepest = self.rules().rfind(|(folder, _)| path.starts_with(folder));
        deepest.map_or(Access::ReadOnly, |(_, access)| access)
    }

    /// The folder that stands in for the system's temp folder.
    pub fn temp(&self) -> &Path {
        Path::new(&self.temp)
    }
}
