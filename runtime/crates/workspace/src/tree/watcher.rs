//! Learns from the kernel which paths have changed.
//!
//! Linux queues an inotify event before the call that caused it returns. Emptying the queue at
//! the start of a query therefore sees every earlier change, with no thread and no waiting.

#[cfg(target_os = "linux")]
pub use self::inotify::Watcher;
#[cfg(not(target_os = "linux"))]
pub use self::unsupported::Watcher;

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

    /// ext4, Btrfs, XFS, ZFS, F2FS, bcachefs, tmpfs and overlayfs. Network and FUSE file systems
    /// and WSL's drives do not report what other machines write.
    const LOCAL_FILE_SYSTEMS: [u32; 8] = [
        0xef53,
        0x9123_683e,
        0x5846_5342,
        0x2fc1_2fc1,
        0xf2f5_2010,
        0xca45_1a4e,
        0x0102_1994,
        0x794c_7630,
    ];

    /// Not opening and reading, or one search would fill the queue. Closing after a write is
    /// the only sign of one made through a memory map.
    const EVENTS: WatchFlags = WatchFlags::CREATE
        .union(WatchFlags::DELETE)
        .union(WatchFlags::MOVE)
        .union(WatchFlags::MODIFY)
        .union(WatchFlags::ATTRIB)
        .union(WatchFlags::CLOSE_WRITE)
        .union(WatchFlags::EXCL_UNLINK)
        .union(WatchFlags::DONT_FOLLOW)
        .union(WatchFlags::ONLYDIR);

    pub struct Watcher {
        queue: OwnedFd,
        folders: HashMap<i32, WorkspacePath>,
        watches: HashMap<WorkspacePath, i32>,
    }

    impl Watcher {
        pub fn new() -> Option<Self> {
            Some(Self {
                queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
                folders: HashMap::new(),
                watches: HashMap::new(),
            })
        }

        /// False if changes in the folder would go unseen.
        #[must_use]
        pub fn watch(&mut self, folder: &WorkspacePath, absolute: &Path) -> bool {
            let is_remote = rustix::fs::statfs(absolute)
                .is_ok_and(|system| !LOCAL_FILE_SYSTEMS.contains(&(system.f_type as u32)));
            match inotify::add_watch(&self.queue, absolute, EVENTS) {
                Ok(watch) => {
                    // A folder that was moved keeps its watch.
                    if let Some(former) = self.folders.insert(watch, folder.clone()) {
                        self.watches.remove(&former);
                    }
                    self.watches.insert(folder.clone(), watch);
                    !is_remote
                }
                // It is gone or closed to us, and its parent will report when that changes.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => true,
                Err(_) => false,
            }
        }

        pub fn unwatch(&mut self, folder: &WorkspacePath) {
            if let Some(watch) = self.watches.remove(folder) {
                self.folders.remove(&watch);
                // The kernel has already dropped the watch of a deleted folder.
                let _ = inotify::remove_watch(&self.queue, watch);
            }
        }

        pub fn count(&self) -> usize {
            self.watches.len()
        }

        /// The paths that changed since the last call; `None` if events were lost.
        pub fn drain(&mut self) -> Option<BTreeSet<WorkspacePath>> {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            let mut changed = BTreeSet::new();
            let lost = ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT;
            loop {
                match events.next() {
                    Ok(event) if event.events().intersects(lost) => return None,
                    Ok(event) => {
                        let named = self.folders.get(&event.wd()).zip(event.file_name());
                        changed.extend(named.map(|(folder, name)| {
                            folder.child(OsStr::from_bytes(name.to_bytes()))
                        }));
                        // The folder itself is gone, and a new one may have its very inode.
                        if event.events().contains(ReadFlags::IGNORED)
                            && let Some(folder) = self.folders.remove(&event.wd())
                        {
                            self.watches.remove(&folder);
                            changed.insert(folder);
                        }
                    }
                    Err(Errno::INTR) => {}
                    Err(Errno::AGAIN) => return Some(changed),
                    Err(_) => return None,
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

    /// Other systems deliver events late, so sizes and times are compared instead.
    pub enum Watcher {}

    impl Watcher {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn watch(&mut self, _: &WorkspacePath, _: &Path) -> bool {
            match *self {}
        }

        pub fn unwatch(&mut self, _: &WorkspacePath) {
            match *self {}
        }

        pub fn count(&self) -> usize {
            match *self {}
        }

        pub fn drain(&mut self) -> Option<BTreeSet<WorkspacePath>> {
            match *self {}
        }
    }
}
