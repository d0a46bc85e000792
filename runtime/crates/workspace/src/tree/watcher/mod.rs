//! Learns from the system which paths have changed.

#[cfg(target_os = "linux")]
pub(super) mod inotify;
#[cfg(any(not(target_os = "linux"), test))]
pub(super) mod portable;

use std::collections::BTreeSet;
use std::path::Path;

#[cfg(target_os = "linux")]
pub(super) use self::inotify::start;
#[cfg(not(target_os = "linux"))]
pub(super) use self::portable::start;
use crate::WorkspacePath;

/// The names of the [`portable`] watcher's markers begin with this.
const MARKER_PREFIX: &str = ".workgate-marker-";

/// This is a function that starts a watcher for the workspace at a root, if that is possible.
pub(super) type StartWatcher = fn(&Path) -> Option<Box<dyn Watcher>>;

/// A watcher reports the changes to the entries of the folders that it is told to watch.
pub(super) trait Watcher: Send {
    /// Starts to watch a folder. Returns false if changes in it would go unseen.
    #[must_use]
    fn watch(&mut self, folder: &WorkspacePath, absolute: &Path) -> bool;

    fn unwatch(&mut self, folder: &WorkspacePath);

    fn folder_count(&self) -> usize;

    /// Returns all paths that have changed since the last call, up to this moment. Returns `None`
    /// if it cannot be sure of that.
    fn take_changed_paths(&mut self) -> Option<BTreeSet<WorkspacePath>>;
}

/// Whether this is the name of a marker, which some runtime is about to remove again.
pub(super) fn is_marker(name: &[u8]) -> bool {
    name.starts_with(MARKER_PREFIX.as_bytes())
}
