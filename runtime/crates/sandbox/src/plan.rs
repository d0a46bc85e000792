//! Describes what a confined process may touch, as plain data that every mechanism can apply.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Overlay;

/// The system's temp folders. Under namespaces, a confined process finds its private temp folder at
/// these paths.
pub(crate) const TEMP_FOLDERS: [&str; 2] = ["/tmp", "/var/tmp"];

/// An access is what a confined process may do with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    ReadOnly,
    Writable,
}

/// A sandbox plan lists the paths that a process may write or must not see, and says whether it has
/// the network.
///
/// Whatever no rule covers is read-only. A rule covers a path and everything below it, except where
/// a deeper rule says otherwise.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SandboxPlan {
    /// The rules, sorted by path, so that each comes after those for the folders that hold it. The
    /// paths are real ones, with no links in them.
    rules: Vec<(OsString, Access)>,
    temp: OsString,
    /// The files in whose place the process sees another text.
    replacements: Vec<(OsString, String)>,
    /// The folder of the overlay that takes all that the process writes, if there is one.
    overlay: Option<OsString>,
    /// Whether the host's network is reachable.
    pub network: bool,
}

impl SandboxPlan {
    /// Makes a plan with no rules.
    pub fn new(temp_folder: PathBuf, network: bool) -> Self {
        Self {
            rules: Vec::new(),
            temp: temp_folder.into(),
            replacements: Vec::new(),
            overlay: None,
            network,
        }
    }

    /// Lays the overlay over every folder that is writable.
    pub fn write_only_to(&mut self, overlay: &Overlay) {
        self.overlay = Some(overlay.folder.clone().into());
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn overlay(&self) -> Option<&Path> {
        self.overlay.as_deref().map(Path::new)
    }

    /// Adds a rule, which replaces an earlier rule for the same path. A path that does not exist
    /// gets no rule.
    pub fn add(&mut self, path: impl AsRef<Path>, access: Access) {
        if let Some(real) = real_path(path.as_ref()) {
            self.add_real(real, access);
        }
    }

    /// Makes a path read-only if it is writable. Unlike adding a read-only rule, this never reveals
    /// a path that is hidden.
    pub(crate) fn protect(&mut self, path: impl AsRef<Path>) {
        if let Some(real) = real_path(path.as_ref())
            && self.access(&real) == Access::Writable
        {
            self.add_real(real, Access::ReadOnly);
        }
    }

    /// Keeps a folder readable if it lies in the system's temp folder, which the sandbox replaces.
    /// A folder that a rule already covers is left as it is.
    pub fn keep_visible(&mut self, folder: &Path) {
        let is_replaced =
            TEMP_FOLDERS.iter().any(|temp| folder.starts_with(temp) && folder != Path::new(temp));
        if is_replaced && !self.rules().any(|(path, _)| folder.starts_with(path)) {
            self.add(folder, Access::ReadOnly);
        }
    }

    /// Puts a file with this text, which belongs to the user, in the place of another. A mechanism
    /// without mounts goes by the rules alone.
    pub(crate) fn replace(&mut self, file: &Path, text: String) {
        self.replacements.extend(dunce::canonicalize(file).ok().map(|real| (real.into(), text)));
    }

    /// Like [`Self::add`], for a path that the user has named. Nothing in it is replaced.
    pub(crate) fn impose(&mut self, path: &Path, access: Access) {
        if let Some(real) = real_path(path) {
            self.replacements.retain(|(file, _)| !Path::new(file).starts_with(&real));
            self.add_real(real, access);
        }
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn replacements(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.replacements.iter().map(|(file, text)| (Path::new(file), text.as_str()))
    }

    /// Like [`Self::add`], for a path whose links are already resolved.
    pub(super) fn add_real(&mut self, real: PathBuf, access: Access) {
        match self.rules.binary_search_by(|(path, _)| Path::new(path).cmp(&real)) {
            Ok(index) => self.rules[index].1 = access,
            Err(index) => self.rules.insert(index, (real.into(), access)),
        }
    }

    /// The rules, with each folder before the paths inside it.
    pub fn rules(&self) -> impl DoubleEndedIterator<Item = (&Path, Access)> {
        self.rules.iter().map(|(path, access)| (Path::new(path), *access))
    }

    /// The access to a real path, which the deepest rule that covers it decides.
    pub fn access(&self, path: &Path) -> Access {
        let deepest = self.rules().rfind(|(folder, _)| path.starts_with(folder));
        deepest.map_or(Access::ReadOnly, |(_, access)| access)
    }

    /// The folder that stands in for the system's temp folder.
    pub fn temp_folder(&self) -> &Path {
        Path::new(&self.temp)
    }
}

/// Most paths that a policy names do not exist, which one system call can tell. Resolving the links
/// takes one for each part of the path.
fn real_path(path: &Path) -> Option<PathBuf> {
    path.exists().then(|| dunce::canonicalize(path).ok()).flatten()
}
