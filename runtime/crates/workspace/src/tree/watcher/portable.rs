//! Watches with the `notify` crate, which uses FSEvents on macOS and `ReadDirectoryChangesW` on
//! Windows. On Linux only the tests use it.
//!
//! Those systems deliver events late, on another thread. So a query first makes a change of its
//! own, a *marker*, and waits for the event about that. The events of all earlier changes come
//! before it. The marker is an empty folder, which git does not see, and is removed at once.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::event::ModifyKind;
use notify::{Config, Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex};
use workgate_base::id::random_characters;
use workgate_base::platform;

use super::{MARKER_PREFIX, Watcher, is_marker};
use crate::WorkspacePath;

const MARKER_TIMEOUT: Duration = Duration::from_secs(2);

/// FSEvents is known to deliver events out of order during a flood of changes. After more than this
/// many, the marker is therefore not trusted.
const MAX_CHANGED_PATHS: usize = 1000;

/// This watcher has one watch on the whole workspace, and picks out the events that matter.
struct PortableWatcher {
    inbox: Arc<Inbox>,
    system_watcher: RecommendedWatcher,
}

/// The inbox is what the watcher shares with the thread that delivers events.
struct Inbox {
    root: PathBuf,
    state: Mutex<InboxState>,
    marker_has_come: Condvar,
}

#[derive(Default)]
struct InboxState {
    watched_folders: HashSet<WorkspacePath>,
    changed: BTreeSet<WorkspacePath>,
    has_lost_events: bool,
    awaited_marker: Option<PathBuf>,
}

pub(in crate::tree) fn start(root: &Path) -> Option<Box<dyn Watcher>> {
    let inbox = Arc::new(Inbox::new(root));
    let receiver = Arc::clone(&inbox);
    let config = Config::default().with_follow_symlinks(false);
    let system_watcher = RecommendedWatcher::new(move |event| receiver.receive(event), config);
    Some(Box::new(PortableWatcher { inbox, system_watcher: system_watcher.ok()? }))
}

impl Watcher for PortableWatcher {
    fn watch(&mut self, folder: &WorkspacePath, absolute: &Path) -> bool {
        // Where no marker can be made, as on a read-only disk, a watch would be of no use.
        let is_watched = !folder.is_root()
            || (self.inbox.send_marker()
                && self.system_watcher.watch(absolute, RecursiveMode::Recursive).is_ok());
        self.inbox.state.lock().watched_folders.insert(folder.clone());
        is_watched && !platform::is_on_remote_disk(absolute)
    }

    fn unwatch(&mut self, folder: &WorkspacePath) {
        self.inbox.state.lock().watched_folders.remove(folder);
    }

    fn folder_count(&self) -> usize {
        self.inbox.state.lock().watched_folders.len()
    }

    fn take_changed_paths(&mut self) -> Option<BTreeSet<WorkspacePath>> {
        self.inbox.take_changed_paths()
    }
}

impl Inbox {
    fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), state: Mutex::default(), marker_has_come: Condvar::new() }
    }

    fn take_changed_paths(&self) -> Option<BTreeSet<WorkspacePath>> {
        let has_caught_up = self.catch_up();
        let mut state = self.state.lock();
        let changed = std::mem::take(&mut state.changed);
        let is_complete = has_caught_up && !state.has_lost_events;
        drop(state);

        is_complete.then(|| changed.into_iter().map(|path| self.entry_to_reread(path)).collect())
    }

    /// Waits until the events of all earlier changes have come. Returns whether they have.
    fn catch_up(&self) -> bool {
        if !self.send_marker() {
            return false;
        }
        let mut state = self.state.lock();
        let is_waiting =
            |state: &mut InboxState| state.awaited_marker.is_some() && !state.has_lost_events;
        self.marker_has_come.wait_while_for(&mut state, is_waiting, MARKER_TIMEOUT);
        state.awaited_marker.is_none()
    }

    /// Returns whether the marker could be made.
    fn send_marker(&self) -> bool {
        // Inside `.git`, a marker does not disturb the user's editor or dev server.
        let git_folder = self.root.join(".git");
        let has_git_folder = git_folder.symlink_metadata().is_ok_and(|entry| entry.is_dir());
        let folder = if has_git_folder { &git_folder } else { &self.root };
        let marker = folder.join(format!("{MARKER_PREFIX}{}", random_characters::<8>()));

        self.state.lock().awaited_marker = Some(marker.clone());
        std::fs::create_dir(&marker).and_then(|()| std::fs::remove_dir(&marker)).is_ok()
    }

    /// Where case is ignored, a file that is renamed from `a` to `A` still answers to `a`. Only a
    /// new look at its folder shows that this name is gone.
    fn entry_to_reread(&self, path: WorkspacePath) -> WorkspacePath {
        let name_on_disk = platform::name_on_disk(&self.root.join(&path));
        let is_misspelt = name_on_disk.is_some_and(|name| name.as_encoded_bytes() != path.name());
        path.parent().filter(|_| is_misspelt).unwrap_or(path)
    }

    fn receive(&self, event: notify::Result<Event>) {
        let mut state = self.state.lock();
        match event {
            Ok(event) if !event.need_rescan() => {
                for path in &event.paths {
                    self.note(&mut state, event.kind, path);
                }
            }
            _ => state.has_lost_events = true,
        }
        self.marker_has_come.notify_all();
    }

    fn note(&self, state: &mut InboxState, kind: EventKind, absolute: &Path) {
        state.awaited_marker.take_if(|marker| marker == absolute);

        // Windows reports a folder as modified whenever one of its entries is.
        let is_about_content = kind == EventKind::Modify(ModifyKind::Any) && absolute.is_dir();
        if kind.is_access() || is_about_content || state.has_lost_events {
            return;
        }

        let relative = absolute.strip_prefix(&self.root).ok();
        let path = relative.and_then(|relative| {
            WorkspacePath::root().join(relative.as_os_str().as_encoded_bytes())
        });
        let Some((path, folder)) = path.and_then(|path| path.parent().map(|up| (path, up))) else {
            // The root itself has been moved or removed, and the watch may have gone with it.
            state.has_lost_events = true;
            return;
        };

        if state.watched_folders.contains(&folder) && !is_marker(path.name()) {
            state.changed.insert(path.clone());
        }
        // Windows may name a file or its folder by a short name such as `README~1.MD`.
        if path.names().any(platform::is_alias_name) || state.changed.len() > MAX_CHANGED_PATHS {
            state.has_lost_events = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use notify::event::Flag;

    use super::*;

    #[test]
    fn a_marker_that_never_comes_through_calls_for_a_scan_and_is_not_left_behind() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(Inbox::new(folder.path()).take_changed_paths(), None);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn an_error_a_dropped_event_and_a_lost_root_each_count_as_a_loss() {
        let root = Path::new("/project");
        for event in [
            Err(notify::Error::generic("the watch has ended")),
            Ok(Event::new(EventKind::Other).set_flag(Flag::Rescan)),
            Ok(Event::new(EventKind::Any).add_path(root.to_owned())),
        ] {
            let inbox = Inbox::new(root);
            inbox.receive(Ok(Event::new(EventKind::Any).add_path(root.join("file"))));
            assert!(!inbox.state.lock().has_lost_events);
            inbox.receive(event);
            assert!(inbox.state.lock().has_lost_events);
        }
    }
}
