//! Builds a command's view of the file system, in its own mount namespace.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::mount::{MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};

use crate::plan::{Access, SandboxPlan, TEMP_FOLDERS};

/// Disks are left out: root could read every hidden file from one.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];

/// A copy of part of the tree, taken before anything covers it or makes it read-only.
struct Detached {
    tree: OwnedFd,
    is_folder: bool,
}

pub fn arrange(plan: &SandboxPlan) -> io::Result<()> {
    rustix::mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;

    let mut shared = Vec::new();
    for device in DEVICES.iter().filter(|device| Path::new(device).exists()) {
        shared.push((Path::new(device), Detached::of(Path::new(device))?));
    }
    for folder in TEMP_FOLDERS.map(Path::new).into_iter().filter(|folder| is_real(folder)) {
        shared.push((folder, Detached::of(plan.temp())?));
    }
    let mut rules = Vec::new();
    for (path, access) in plan.rules() {
        let copy = match access {
            Access::Hidden if path.is_dir() => None,
            Access::Hidden => Some(Detached::of(Path::new("/dev/null"))?.read_only()?),
            Access::ReadOnly => Some(Detached::of(path)?.read_only()?),
            Access::Writable => Some(Detached::of(path)?),
        };
        rules.push((path, access, copy));
    }

    make_read_only(CWD, c"/", libc::AT_RECURSIVE)?;
    replace_dev_and_proc()?;
    for (path, copy) in shared {
        copy.attach(path)?;
    }

    let mut covers = Vec::new();
    for (path, access, copy) in rules {
        match copy {
            _ if access == Access::Hidden && !path.exists() => {}
            Some(copy) => copy.attach(path).map_err(|cause| about(path, cause))?,
            None => {
                mount_empty(path, c"mode=0755").map_err(|cause| about(path, cause))?;
                covers.push(path);
            }
        }
    }
    // Only now, since deeper rules needed to make their mount points in them.
    for cover in covers {
        make_read_only(CWD, &CString::new(cover.as_os_str().as_encoded_bytes())?, 0)?;
    }
    Ok(())
}

impl Detached {
    fn of(path: &Path) -> io::Result<Self> {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE
            | OpenTreeFlags::AT_EMPTY_PATH;
        let tree = open_without_links(path)
            .and_then(|source| Ok(rustix::mount::open_tree(source, c"", flags)?));
        Ok(Self { tree: tree.map_err(|cause| about(path, cause))?, is_folder: path.is_dir() })
    }

    fn read_only(self) -> io::Result<Self> {
        make_read_only(self.tree.as_fd(), c"", libc::AT_EMPTY_PATH | libc::AT_RECURSIVE)?;
        Ok(self)
    }

    fn attach(self, path: &Path) -> io::Result<()> {
        // Only a path below a replaced folder can be missing.
        if !path.exists() && self.is_folder {
            fs::create_dir_all(path)?;
        } else if let Some(parent) = path.parent().filter(|_| !path.exists()) {
            fs::create_dir_all(parent)?;
            File::create(path)?;
        }
        let flags =
            MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
        Ok(rustix::mount::move_mount(self.tree, c"", open_without_links(path)?, c"", flags)?)
    }
}

fn replace_dev_and_proc() -> io::Result<()> {
    mount_empty(Path::new("/dev"), c"mode=0755")?;
    fs::create_dir("/dev/shm")?;
    fs::create_dir("/dev/pts")?;
    let options = c"newinstance,ptmxmode=0666";
    rustix::mount::mount("devpts", "/dev/pts", "devpts", MountFlags::NOSUID, options)?;
    for (link, target) in DEVICE_LINKS {
        symlink(target, link)?;
    }

    // Containers that mask parts of /proc forbid a new one. The old one then stays, read-only,
    // and the user namespace still keeps other processes' files and memory out of reach.
    let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC | MountFlags::RDONLY;
    let _ = rustix::mount::mount("proc", "/proc", "proc", flags, None);
    Ok(())
}

fn mount_empty(path: &Path, options: &CStr) -> io::Result<()> {
    Ok(rustix::mount::mount("tmpfs", path, "tmpfs", MountFlags::NOSUID, options)?)
}

/// A plan holds real paths, so a link on the way was put there since, by another command.
fn open_without_links(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

fn is_real(folder: &Path) -> bool {
    open_without_links(folder).is_ok()
}

fn make_read_only(base: BorrowedFd<'_>, path: &CStr, flags: libc::c_int) -> io::Result<()> {
    let attributes = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let (base, size) = (base.as_raw_fd(), size_of_val(&attributes));
    // SAFETY: the path and the attributes outlive the call, and the size is that of the latter.
    let status = unsafe {
        libc::syscall(libc::SYS_mount_setattr, base, path.as_ptr(), flags, &attributes, size)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn about(path: &Path, cause: io::Error) -> io::Error {
    io::Error::other(format!("{}: {cause}", path.display()))
}
