//! Linux and macOS.

use std::ffi::OsStr;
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

use super::Status;

pub const SEPARATORS: &[u8] = b"/";

pub fn os_str(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

/// Whether the system would take the name for another.
pub fn is_an_alias(_: &[u8]) -> bool {
    false
}

pub fn status_of(metadata: &Metadata) -> Status {
    let time = |seconds: i64, nanos| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
    Status {
        mode: metadata.mode() & 0o7777,
        links: metadata.nlink() as u32,
        inode: metadata.ino(),
        modified: time(metadata.mtime(), metadata.mtime_nsec()),
        changed: time(metadata.ctime(), metadata.ctime_nsec()),
    }
}

/// It can be read only by setting it.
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

/// What these create, only the user can open.
pub fn private_file() -> OpenOptions {
    File::options().mode(0o600).clone()
}

pub fn private_file_beneath() -> cap_std::fs::OpenOptions {
    cap_std::fs::OpenOptions::new().mode(0o600).clone()
}

pub fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

pub fn make_private(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(0o600))
}

/// With these, neither a FIFO nor a terminal holds up the opening.
pub fn without_waiting() -> cap_std::fs::OpenOptions {
    let flags = OFlags::NONBLOCK | OFlags::NOCTTY;
    cap_std::fs::OpenOptions::new().custom_flags(flags.bits().cast_signed()).clone()
}

/// A handle that can be locked in the folder's name.
pub fn lock_of(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

pub fn sync_folder(root: &Dir, folder: &Path) -> io::Result<()> {
    root.open(folder)?.sync_all()
}

pub fn check_writable(root: &Dir, path: &Path) -> io::Result<()> {
    Ok(rustix::fs::accessat(root, path, Access::WRITE_OK, AtFlags::empty())?)
}

pub fn make_link(root: &Dir, target: &Path, link: &Path) -> io::Result<()> {
    root.symlink_contents(target, link)
}

/// Fails where the new name is taken, and as unsupported where it cannot make sure of that.
pub fn rename_to_vacancy(from: (&Dir, &OsStr), to: (&Dir, &OsStr)) -> io::Result<()> {
    match rustix::fs::renameat_with(from.0, from.1, to.0, to.1, RenameFlags::NOREPLACE) {
        // Some network file systems know only the plain rename.
        Err(Errno::INVAL) => Err(io::ErrorKind::Unsupported.into()),
        outcome => Ok(outcome?),
    }
}

pub fn copy_owner(old: &File, new: &File) -> io::Result<()> {
    let (wanted, present) = (old.metadata()?, new.metadata()?);
    let if_different = |wanted: u32, present: u32| (wanted != present).then_some(wanted);
    // Apart, because a user may often set the group but never the owner.
    std::os::unix::fs::fchown(new, None, if_different(wanted.gid(), present.gid()))?;
    std::os::unix::fs::fchown(new, if_different(wanted.uid(), present.uid()), None)
}

pub fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    // A file system without them cannot list them either.
    let names = old.list_xattr().into_iter().flatten();
    let copies = names
        .map(|name| old.get_xattr(&name)?.map_or(Ok(()), |value| new.set_xattr(&name, &value)));
    copies.fold(Ok(()), Result::and)
}

/// False where it cannot be told.
pub fn is_gone(process: u32) -> bool {
    Pid::from_raw(process.cast_signed()).map(rustix::process::test_kill_process)
        == Some(Err(Errno::SRCH))
}

pub fn discard_typed_input() {
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
}
