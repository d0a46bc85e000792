//! Builds a command's view of the file system, in its own mount namespace.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags,
    OpenTreeFlags,
};

use crate::overlay::layer_in;
use crate::plan::{Access, SandboxPlan, TEMP_FOLDERS};

/// The devices that a command gets in its new /dev. Disks are left out, since root could read every
/// hidden file from one.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// The symbolic links in the new /dev, each with its target.
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];

/// A detached tree is a mount of one file or folder that is not attached anywhere yet. It is
/// cloned before anything covers the original or makes it read-only.
struct DetachedTree {
    tree: OwnedFd,
    is_folder: bool,
}

/// A rule mount is one rule of the plan, ready to be mounted.
struct RuleMount<'a> {
    path: &'a Path,
    access: Access,
    /// What to mount at the path. It is `None` for a hidden folder, which gets an empty one.
    tree: Option<DetachedTree>,
}

/// Rebuilds this process's mounts so that they allow only what the plan does.
///
/// It first clones all that must keep its own access, then makes the whole file system read-only,
/// and then mounts the clones on top.
pub(crate) fn apply_plan(plan: &SandboxPlan) -> io::Result<()> {
    // From here on, no mount propagates to or from the host.
    rustix::mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;

    let devices_and_temp_folders = clone_devices_and_temp_folders(plan)?;
    let rule_mounts = prepare_rule_mounts(plan)?;

    make_read_only(CWD, c"/", libc::AT_RECURSIVE)?;
    replace_dev_and_proc()?;

    for (path, tree) in devices_and_temp_folders {
        tree.attach(path)?;
    }
    attach_rule_mounts(rule_mounts)?;
    attach_replacements(plan)
}

fn attach_replacements(plan: &SandboxPlan) -> io::Result<()> {
    // An earlier mount may have taken a file out of view.
    for (number, (file, text)) in plan.replacements().filter(|(file, _)| file.exists()).enumerate()
    {
        let stand_in = format!("/dev/.replacement-{number}");
        fs::write(&stand_in, text)?;
        DetachedTree::of(Path::new(&stand_in))?.read_only()?.attach(file)?;
    }
    Ok(())
}

/// Clones what every command gets, whatever the rules. Each tree comes with the path to mount it
/// at.
fn clone_devices_and_temp_folders(
    plan: &SandboxPlan,
) -> io::Result<Vec<(&'static Path, DetachedTree)>> {
    let mut trees = Vec::new();
    for device in DEVICES.map(Path::new) {
        if device.exists() {
            trees.push((device, DetachedTree::of(device)?));
        }
    }
    for folder in TEMP_FOLDERS.map(Path::new) {
        if exists_without_links(folder) {
            trees.push((folder, DetachedTree::writable(plan, plan.temp_folder(), folder)?));
        }
    }
    Ok(trees)
}

fn prepare_rule_mounts(plan: &SandboxPlan) -> io::Result<Vec<RuleMount<'_>>> {
    let mut mounts = Vec::new();
    for (path, access) in plan.rules() {
        let tree = match access {
            Access::Hidden if path.is_dir() => None,
            Access::Hidden => Some(DetachedTree::of(Path::new("/dev/null"))?.read_only()?),
            Access::ReadOnly => Some(DetachedTree::of(path)?.read_only()?),
            Access::Writable => Some(DetachedTree::writable(plan, path, path)?),
        };
        mounts.push(RuleMount { path, access, tree });
    }
    Ok(mounts)
}

/// Mounts the rules in the plan's order, so that a deeper rule lies on top of a shallower one.
fn attach_rule_mounts(mounts: Vec<RuleMount<'_>>) -> io::Result<()> {
    let mut emptied_folders = Vec::new();
    for RuleMount { path, access, tree } in mounts {
        // An earlier mount may have hidden the path already.
        if access == Access::Hidden && !path.exists() {
            continue;
        }
        match tree {
            Some(tree) => tree.attach(path).map_err(|cause| error_with_path(path, cause))?,
            None => {
                mount_empty(path, c"mode=0755").map_err(|cause| error_with_path(path, cause))?;
                emptied_folders.push(path);
            }
        }
    }

    // These folders become read-only last, since deeper rules had to make mount points in them.
    for folder in emptied_folders {
        make_read_only(CWD, &CString::new(folder.as_os_str().as_encoded_bytes())?, 0)?;
    }
    Ok(())
}

impl DetachedTree {
    /// Clones the file or folder at `path`, with all the mounts below it.
    fn of(path: &Path) -> io::Result<Self> {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE
            | OpenTreeFlags::AT_EMPTY_PATH;
        let tree = open_without_links(path)
            .and_then(|source| Ok(rustix::mount::open_tree(source, c"", flags)?))
            .map_err(|cause| error_with_path(path, cause))?;
        Ok(Self { tree, is_folder: path.is_dir() })
    }

    /// Makes the tree through which a command writes to `source`, and which is to be mounted at
    /// `mount_point`.
    fn writable(plan: &SandboxPlan, source: &Path, mount_point: &Path) -> io::Result<Self> {
        match plan.overlay() {
            Some(overlay) if source.is_dir() => {
                Self::overlaid(source, &layer_in(overlay, mount_point)).map_err(|cause| {
                    io::Error::other(format!("no overlay on {}: {cause}", mount_point.display()))
                })
            }
            // A single file cannot have an overlay.
            Some(_) => Self::of(source)?.read_only(),
            None => Self::of(source),
        }
    }

    /// Makes a tree that shows a folder with a layer on top, which takes all that is written.
    fn overlaid(folder: &Path, layer: &Path) -> io::Result<Self> {
        // A mount that never syncs is volatile, and the kernel uses its work folder only once.
        let work = layer.with_file_name(workgate_base::id::new_id("work"));
        fs::create_dir_all(layer)?;
        fs::create_dir(&work)?;

        let overlay = rustix::mount::fsopen("overlay", FsOpenFlags::FSOPEN_CLOEXEC)?;
        let folders = [
            ("lowerdir", open_without_links(folder)?),
            ("upperdir", File::open(layer)?.into()),
            ("workdir", File::open(work)?.into()),
        ];
        for (option, handle) in &folders {
            // In a path as it is, the kernel would take a colon or a comma for a separator.
            let name = format!("/proc/self/fd/{}", handle.as_raw_fd());
            rustix::mount::fsconfig_set_string(&overlay, *option, name)?;
        }
        for flag in ["userxattr", "volatile"] {
            rustix::mount::fsconfig_set_flag(&overlay, flag)?;
        }
        rustix::mount::fsconfig_create(&overlay)?;

        let flags = FsMountFlags::FSMOUNT_CLOEXEC;
        let tree = rustix::mount::fsmount(&overlay, flags, MountAttrFlags::empty())?;
        Ok(Self { tree, is_folder: true })
    }

    fn read_only(self) -> io::Result<Self> {
        make_read_only(self.tree.as_fd(), c"", libc::AT_EMPTY_PATH | libc::AT_RECURSIVE)?;
        Ok(self)
    }

    /// Mounts the tree at `path`, and first creates the mount point if it is missing.
    fn attach(self, path: &Path) -> io::Result<()> {
        // Only a path below a replaced folder can be missing.
        if !path.exists() && self.is_folder {
            fs::create_dir_all(path)?;
        } else if let Some(parent) = path.parent()
            && !path.exists()
        {
            fs::create_dir_all(parent)?;
            File::create(path)?;
        }

        let flags =
            MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
        Ok(rustix::mount::move_mount(self.tree, c"", open_without_links(path)?, c"", flags)?)
    }
}

/// Mounts a nearly empty /dev with terminals of its own, and a /proc that shows only the command's
/// PID namespace.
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

/// Covers a folder with an empty one that lives in memory.
fn mount_empty(path: &Path, options: &CStr) -> io::Result<()> {
    Ok(rustix::mount::mount("tmpfs", path, "tmpfs", MountFlags::NOSUID, options)?)
}

/// Opens a path, and fails if any part of it is a symbolic link. A plan holds real paths, so such a
/// link must have been put there since, by another command.
fn open_without_links(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

fn exists_without_links(folder: &Path) -> bool {
    open_without_links(folder).is_ok()
}

/// Makes the mount at `path`, relative to `base`, read-only. `flags` are the `AT_*` flags of
/// `mount_setattr`.
fn make_read_only(base: BorrowedFd<'_>, path: &CStr, flags: libc::c_int) -> io::Result<()> {
    let attributes = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let base = base.as_raw_fd();
    let size = size_of_val(&attributes);

    // SAFETY: the path and the attributes outlive the call, and the size is that of the latter.
    let status = unsafe {
        libc::syscall(libc::SYS_mount_setattr, base, path.as_ptr(), flags, &attributes, size)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn error_with_path(path: &Path, cause: io::Error) -> io::Error {
    io::Error::other(format!("{}: {cause}", path.display()))
}
