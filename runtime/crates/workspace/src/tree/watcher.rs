//! Learns from the kernel which paths have changed.
//!
//! Linux queues an inotify event before the call that caused it returns. Emptying the queue at
//! the start of a query therefore sees every earlier change, with no thread and no waiting.

#[cfg(target_os = "linux")]
pub(super) use self::inotify::Watcher;
#[cfg(not(target_os = "linux"))]
pub(crate) use self::unsupported::Watcher;

#[cfg(target_os = "linux")]
mod inotify {
    use std::collections::{BTreeSet, HashMap};
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use crate::WorkspacePath;

    /// These are the `statfs` magic numbers of the file systems that report every change. Network
    /// and FUSE file systems and WSL's drives do not report what other machines write.
    const LOCAL_FILE_SYSTEMS: [u32; 8] = [
        0xef53,      // ext4
        0x9123_683e, // Btrfs
        0x5846_5342, // XFS
        0x2fc1_2fc1, // ZFS
        0xf2f5_2010, // F2FS
        0xca45_1a4e, // bcachefs
        0x0102_1994, // tmpfs
        0x794c_7630, // overlayfs
    ];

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

    /// A watcher is an inotify queue, with one watch on each folder that has been scanned.
    pub(crate) struct Watcher {
        queue: OwnedFd,
        folder_by_watch: HashMap<i32, WorkspacePath>,
        watch_by_folder: HashMap<WorkspacePath, i32>,
    }

    impl Watcher {
        pub(crate) fn new() -> Option<Self> {
            Some(Self {
                queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
                folder_by_watch: HashMap::new(),
                watch_by_folder: HashMap::new(),
            })
        }

        /// Starts to watch a folder. Returns false if changes in it would go unseen.
        #[must_use]
        pub(crate) fn watch(&mut self, folder: &WorkspacePath, absolute: &Path) -> bool {
            let is_remote = rustix::fs::statfs(absolute)
                .is_ok_and(|system| !LOCAL_FILE_SYSTEMS.contains(&(system.f_type as u32)));
            match inotify::add_watch(&self.queue, absolute, WATCH_FLAGS) {
                Ok(watch) => {
                    // A folder that was moved keeps its watch, so its former path is dropped.
                    if let Some(former) = self.folder_by_watch.insert(watch, folder.clone()) {
                        self.watch_by_folder.remove(&former);
                    }
                    self.watch_by_folder.insert(folder.clone(), watch);
                    !is_remote
                }
                // The folder is gone or unreadable, and its parent will report when that changes.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => true,
                Err(_) => false,
            }
        }

        pub(crate) fn unwatch(&mut self, folder: &WorkspacePath) {
            if let Some(watch) = self.watch_by_folder.remove(folder) {
                self.folder_by_watch.remove(&watch);
                // The kernel has already dropped the watch of a deleted folder.
                let _ = inotify::remove_watch(&self.queue, watch);
            }
        }

        pub(crate) fn folder_count(&self) -> usize {
            self.watch_by_folder.len()
        }

        /// Empties the queue, and returns the paths that have changed since the last call. Returns
        /// `None` if events were lost.
        pub(crate) fn take_changed_paths(&mut self) -> Option<BTreeSet<WorkspacePath>> {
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
}

#[cfg(not(target_os = "linux"))]
mod unsupported {
    use std::collections::BTreeSet;
    use std::path::Path;

    use crate::WorkspacePath;

    /// This stands in for the watcher on other systems, and no value of it can exist. Those systems
    /// deliver events late, so sizes and times are compared instead.
    pub(crate) enum Watcher {}

    impl Watcher {
        pub(crate) fn new() -> Option<Self> {
            None
        }

        pub(crate) fn watch(&mut self, _: &WorkspacePath, _: &Path) -> bool {
            match *self {}
        }

        pub(crate) fn unwatch(&mut self, _: &WorkspacePath) {
            match *self {}
        }

        pub(crate) fn folder_count(&self) -> usize {
            match *self {}
        }

        pub(crate) fn take_changed_paths(&mut self) -> Option<BTreeSet<WorkspacePath>> {
            match *self {}
        }
    }
}
