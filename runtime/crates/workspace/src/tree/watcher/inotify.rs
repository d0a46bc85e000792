//! Watches with Linux's inotify.
//!
//! Linux queues an event before the call that caused it returns. Emptying the queue at the start of
//! a query therefore sees every earlier change, with no thread and no waiting.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use workgate_base::platform;

use super::Watcher;
use crate::WorkspacePath;

/// Opening and reading are not watched, because one search would fill the queue. Closing after
/// a write is watched, because it is the only sign of a write made through a memory map.
const WATCH_FLAGS: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::EXCL_UNLINK)
    .union(WatchFlags::DONT_FOLLOW)
    .union(WatchFlags::ONLYDIR);

/// This watcher is an inotify queue, with one watch on each folder that has been scanned.
struct InotifyWatcher {
    queue: OwnedFd,
    folder_by_watch: HashMap<i32, WorkspacePath>,
    watch_by_folder: HashMap<WorkspacePath, i32>,
}

pub(in crate::tree) fn start(_: &Path) -> Option<Box<dyn Watcher>> {
    Some(Box::new(InotifyWatcher {
        queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
        folder_by_watch: HashMap::new(),
        watch_by_folder: HashMap::new(),
    }))
}

impl Watcher for InotifyWatcher {
    fn watch(&mut self, folder: &WorkspacePath, absolute: &Path) -> bool {
        match inotify::add_watch(&self.queue, absolute, WATCH_FLAGS) {
            Ok(watch) => {
                // A folder that was moved keeps its watch, so its former path is dropped.
                if let Some(former) = self.folder_by_watch.insert(watch, folder.clone()) {
                    self.watch_by_folder.remove(&former);
                }
                self.watch_by_folder.insert(folder.clone(), watch);
                !platform::is_on_remote_disk(absolute)
            }
            // The folder is gone or unreadable, and its parent will report when that changes.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => true,
            Err(_) => false,
        }
    }

    fn unwatch(&mut self, folder: &WorkspacePath) {
        if let Some(watch) = self.watch_by_folder.remove(folder) {
            self.folder_by_watch.remove(&watch);
            // The kernel has already dropped the watch of a deleted folder.
            let _ = inotify::remove_watch(&self.queue, watch);
        }
    }

    fn folder_count(&self) -> usize {
        self.watch_by_folder.len()
    }

    fn take_changed_paths(&mut self) -> Option<BTreeSet<WorkspacePath>> {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut events = inotify::Reader::new(&self.queue, &mut buffer);
        let mut changed = BTreeSet::new();
        let signs_of_loss = ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT;

        loop {
            let event = match events.next() {
                Ok(event) => event,
                Err(Errno::INTR) => continue,
                Err(Errno::AGAIN) => return Some(changed),
                Err(_) => return None,
            };
            if event.events().intersects(signs_of_loss) {
                return None;
            }

            if let Some(folder) = self.folder_by_watch.get(&event.wd())
                && let Some(name) = event.file_name()
            {
                changed.insert(folder.child(OsStr::from_bytes(name.to_bytes())));
            }

            // The watched folder itself is gone, and a new folder may have the same inode.
            if event.events().contains(ReadFlags::IGNORED)
                && let Some(folder) = self.folder_by_watch.remove(&event.wd())
            {
                self.watch_by_folder.remove(&folder);
                changed.insert(folder);
            }
        }
    }
}
