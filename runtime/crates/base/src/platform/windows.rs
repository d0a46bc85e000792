//! Windows has no modes, inodes or time of change. A mode says only whether a file is read-only,
//! the time of creation stands for the inode, and privacy is inherited from the user's profile.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
pub use std::os::windows::fs::symlink_file as symlink;
use std::path::Path;
use std::time::UNIX_EPOCH;

use cap_std::fs::{Dir, Metadata};
use cap_std::time::SystemTime;

use super::Status;

pub const SEPARATORS: &[u8] = b"/\\";

/// Bytes that are not text name nothing here.
pub fn os_str(bytes: &[u8]) -> &OsStr {
    OsStr::new(str::from_utf8(bytes).unwrap_or("\0"))
}

/// Each of `.git.`, `.git::$INDEX_ALLOCATION` and `GIT~1` means `.git`.
pub fn is_an_alias(name: &[u8]) -> bool {
    let is_short =
        name.len() <= 12 && name.array_windows().any(|pair| matches!(pair, [b'~', b'1'..=b'9']));
    is_short || name.contains(&b':') || matches!(name, [.., b'.' | b' '])
}

pub fn status_of(metadata: &Metadata) -> Status {
    let nanos = |time: io::Result<SystemTime>| {
        let age = time.ok().and_then(|time| time.into_std().duration_since(UNIX_EPOCH).ok());
        age.unwrap_or_default().as_nanos() as u64
    };
    let mode = match metadata.permissions().readonly() {
        _ if metadata.is_dir() => 0o755,
        true => 0o444,
        false => 0o644,
    };
    let modified = nanos(metadata.modified()).cast_signed();
    Status { mode, links: 1, inode: nanos(metadata.created()), modified, changed: modified }
}

pub fn umask() -> u32 {
    0o022
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

pub fn set_folder_mode(_: &Dir, _: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

pub fn private_file() -> OpenOptions {
    File::options()
}

pub fn private_file_beneath() -> cap_std::fs::OpenOptions {
    cap_std::fs::OpenOptions::new()
}

pub fn private_folder() -> DirBuilder {
    DirBuilder::new()
}

pub fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn without_waiting() -> cap_std::fs::OpenOptions {
    cap_std::fs::OpenOptions::new()
}

/// A folder cannot be locked.
pub fn lock_of(folder: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(folder.join("folder.lock"))
}

/// Nor can it be synced.
pub fn sync_folder(_: &Dir, _: &Path) -> io::Result<()> {
    Ok(())
}

pub fn check_writable(root: &Dir, path: &Path) -> io::Result<()> {
    match root.metadata(path)?.permissions().readonly() {
        true => Err(io::ErrorKind::PermissionDenied.into()),
        false => Ok(()),
    }
}

pub fn make_link(root: &Dir, target: &Path, link: &Path) -> io::Result<()> {
    root.symlink_file(target, link)
}

pub fn rename_to_vacancy(_: (&Dir, &OsStr), _: (&Dir, &OsStr)) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// A new file takes its owner and its access list from its folder.
pub fn copy_owner(_: &File, _: &File) -> io::Result<()> {
    Ok(())
}

pub fn copy_attributes(_: &File, _: &File) -> io::Result<()> {
    Ok(())
}

/// A command's job ends with the runtime that held it.
pub fn is_gone(_: u32) -> bool {
    true
}

/// The standard library cannot, so an answer that was typed ahead counts.
pub fn discard_typed_input() {}
