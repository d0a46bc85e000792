//! Implements the platform interface for Linux and macOS.

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
pub use std::os::unix::fs::symlink;
use std::os::unix::fs::{DirBuilderExt, MetadataExt as _, OpenOptionsExt as _, PermissionsExt};
use std::path::Path;

use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptionsExt};
use rustix::fs::{Access, AtFlags, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use rustix::process::Pid;
use xattr::FileExt;

use super::{FileStat, NameInFolder};

/// The bytes that separate the names in a path.
pub const SEPARATORS: &[u8] = b"/";

pub fn os_str(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

/// Whether the system would take this file name for a different one. Only Windows has such aliases.
pub fn is_alias_name(_: &[u8]) -> bool {
    false
}

/// Returns the name of an existing entry as its folder lists it, where the system also finds it by
/// other spellings. A link has none, and on Linux nothing has.
pub fn name_on_disk(path: &Path) -> Option<OsString> {
    if cfg!(target_os = "linux") { None } else { super::canonical_name(path) }
}

/// Whether other machines may change this folder, of which no watcher would hear. That is so on
/// network and FUSE file systems, and on the drives of WSL.
#[cfg(target_os = "linux")]
pub fn is_on_remote_disk(folder: &Path) -> bool {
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
    rustix::fs::statfs(folder)
        .is_ok_and(|system| !LOCAL_FILE_SYSTEMS.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn is_on_remote_disk(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|system| system.f_flags & MNT_LOCAL == 0)
}

/// Whether two names mean the same environment variable.
pub fn is_same_variable(a: &OsStr, b: &OsStr) -> bool {
    a == b
}

/// Prepares for a new file to take the place of a program that may be running, which Unix allows.
pub fn make_way_for_new_program(_: &Path) {}

pub fn stat_of(metadata: &Metadata) -> FileStat {
    let to_nanos =
        |seconds: i64, nanos| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
    FileStat {
        mode: metadata.mode() & 0o7777,
        links: metadata.nlink() as u32,
        inode: metadata.ino(),
        modified: to_nanos(metadata.mtime(), metadata.mtime_nsec()),
        changed: to_nanos(metadata.ctime(), metadata.ctime_nsec()),
    }
}

/// Returns the process's umask. The system reveals it only when a new one is set, so this sets a
/// strict mask and restores the old one at once.
pub fn umask() -> u32 {
    let mask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
    rustix::process::umask(mask);
    mask.bits() as _
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

pub fn set_folder_mode(root: &Dir, folder: &Path, mode: u32) -> io::Result<()> {
    root.set_permissions(folder, cap_std::fs::Permissions::from_std(Permissions::from_mode(mode)))
}

/// Options for creating a file that only the user can open.
pub fn private_file_options() -> OpenOptions {
    File::options().mode(0o600).clone()
}

/// Like [`private_file_options`], for a file that is created beneath a [`Dir`] handle.
pub fn private_file_options_beneath() -> cap_std::fs::OpenOptions {
    cap_std::fs::OpenOptions::new().mode(0o600).clone()
}

/// A builder for folders that only the user can open.
pub fn private_folder_builder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

/// Lets only the user open an existing file or socket.
pub fn make_private(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(0o600))
}

/// Options with which opening a file does not block, even if it is a FIFO or a terminal.
pub fn nonblocking_open_options() -> cap_std::fs::OpenOptions {
    let flags = OFlags::NONBLOCK | OFlags::NOCTTY;
    cap_std::fs::OpenOptions::new().custom_flags(flags.bits().cast_signed()).clone()
}

/// Opens a handle whose lock stands for a lock on the folder. The caller still has to lock it.
pub fn open_folder_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// Flushes the folder's entries to disk, so that new and renamed files survive a loss of power.
pub fn sync_folder(root: &Dir, folder: &Path) -> io::Result<()> {
    root.open(folder)?.sync_all()
}

pub fn check_writable(root: &Dir, path: &Path) -> io::Result<()> {
    Ok(rustix::fs::accessat(root, path, Access::WRITE_OK, AtFlags::empty())?)
}

/// Creates a symbolic link at `link` that points to `target`.
pub fn make_link(root: &Dir, target: &Path, link: &Path) -> io::Result<()> {
    root.symlink_contents(target, link)
}

/// Renames a file, and fails if the new name is taken.
///
/// The error is `Unsupported` where the file system cannot guarantee that nothing is replaced.
pub fn rename_without_replacing(from: NameInFolder<'_>, to: NameInFolder<'_>) -> io::Result<()> {
    rename_with(from, to, RenameFlags::NOREPLACE)
}

/// Makes two files trade places in one step. The error is `Unsupported` where that cannot be done.
pub fn exchange(first: NameInFolder<'_>, second: NameInFolder<'_>) -> io::Result<()> {
    rename_with(first, second, RenameFlags::EXCHANGE)
}

fn rename_with(from: NameInFolder<'_>, to: NameInFolder<'_>, flags: RenameFlags) -> io::Result<()> {
    let (from_folder, from_name) = from;
    let (to_folder, to_name) = to;
    match rustix::fs::renameat_with(from_folder, from_name, to_folder, to_name, flags) {
        // Some file systems know only the plain rename.
        Err(Errno::INVAL | Errno::NOTSUP) => Err(io::ErrorKind::Unsupported.into()),
        outcome => Ok(outcome?),
    }
}

/// Gives the new file the group and the owner of the old one.
pub fn copy_owner(old: &File, new: &File) -> io::Result<()> {
    let wanted = old.metadata()?;
    let present = new.metadata()?;
    let if_different = |wanted: u32, present: u32| (wanted != present).then_some(wanted);

    // The group is set by itself and first, because a user may often set it but never the owner.
    std::os::unix::fs::fchown(new, None, if_different(wanted.gid(), present.gid()))?;
    std::os::unix::fs::fchown(new, if_different(wanted.uid(), present.uid()), None)
}

/// Copies the old file's extended attributes to the new one. It tries all of them, and then
/// returns the first failure.
pub fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    // A file system without extended attributes cannot list them either.
    let Ok(names) = old.list_xattr() else {
        return Ok(());
    };

    let mut outcome: io::Result<()> = Ok(());
    for name in names {
        let copied = copy_attribute(old, new, &name);
        outcome = outcome.and(copied);
    }
    outcome
}

/// Whether it is certain that no process has this id. When in doubt, the answer is `false`.
pub fn is_process_gone(process_id: u32) -> bool {
    let Some(pid) = Pid::from_raw(process_id.cast_signed()) else {
        return false;
    };
    rustix::process::test_kill_process(pid) == Err(Errno::SRCH)
}

/// Discards what the user has typed ahead at the terminal, so that it cannot answer a prompt.
pub fn discard_typed_input() {
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
}

fn copy_attribute(old: &File, new: &File, name: &OsStr) -> io::Result<()> {
    match old.get_xattr(name)? {
        Some(value) => new.set_xattr(name, &value),
        None => Ok(()),
    }
}
