//! Implements the platform interface for Windows. `unix.rs` says what each function is for.
//!
//! Windows has no modes, inodes or `ctime`. So a mode says only whether a file is read-only, in a
//! listing the time of creation stands in for the inode, and files are private because they inherit
//! that from the user's profile.

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
pub use std::os::windows::fs::symlink_file as symlink;
use std::path::{Component, Path, Prefix};
use std::time::UNIX_EPOCH;

use cap_std::fs::{Dir, Metadata};
use cap_std::time::SystemTime;

use super::{FileStat, NameInFolder};
use crate::id::new_id;

pub const SEPARATORS: &[u8] = b"/\\";

/// Bytes that are not UTF-8 cannot name a file on Windows, so they become a name that no file has.
pub fn os_str(bytes: &[u8]) -> &OsStr {
    OsStr::new(str::from_utf8(bytes).unwrap_or("\0"))
}

/// Whether Windows would take this file name for a different one. For example, each of `.git.`,
/// `.git::$INDEX_ALLOCATION` and `GIT~1` means `.git`.
pub fn is_alias_name(name: &[u8]) -> bool {
    let is_short_name =
        name.len() <= 12 && name.array_windows().any(|pair| matches!(pair, [b'~', b'1'..=b'9']));
    let names_a_stream = name.contains(&b':');
    let has_ignored_ending = matches!(name, [.., b'.' | b' ']);
    is_short_name || names_a_stream || has_ignored_ending
}

pub fn name_on_disk(path: &Path) -> Option<OsString> {
    super::canonical_name(path)
}

/// The folder's path must be a real one. That of a mapped drive or of WSL then names a server.
pub fn is_on_remote_disk(folder: &Path) -> bool {
    let Some(Component::Prefix(prefix)) = folder.components().next() else { return true };
    !matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_))
}

pub fn is_same_variable(a: &OsStr, b: &OsStr) -> bool {
    a.eq_ignore_ascii_case(b)
}

/// A running program cannot be replaced or removed, but it can be renamed. It is removed when the
/// next one makes way.
#[expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]
pub fn make_way_for_new_program(program: &Path) {
    const EXTENSION: &str = "old";

    let _ = std::fs::rename(
        program,
        program.with_file_name(new_id("program")).with_extension(EXTENSION),
    );
    for entry in program.with_file_name("").read_dir().into_iter().flatten().flatten() {
        if entry.path().extension().is_some_and(|extension| extension == EXTENSION) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

pub fn stat_of(metadata: &Metadata) -> FileStat {
    let to_nanos = |time: io::Result<SystemTime>| {
        let age = time.ok().and_then(|time| time.into_std().duration_since(UNIX_EPOCH).ok());
        age.unwrap_or_default().as_nanos() as u64
    };
    let mode = if metadata.is_dir() {
        0o755
    } else if metadata.permissions().readonly() {
        0o444
    } else {
        0o644
    };
    let modified = to_nanos(metadata.modified()).cast_signed();
    FileStat { mode, links: 1, inode: to_nanos(metadata.created()), modified, changed: modified }
}

/// Returns what tells a file from all others on its disk. Only an open file has that.
pub(super) fn file_index(path: &Path) -> Option<u64> {
    let handle = winapi_util::Handle::from_path_any(path).ok()?;
    Some(winapi_util::file::information(handle).ok()?.file_index())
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

pub fn private_file_options() -> OpenOptions {
    File::options()
}

pub fn private_file_options_beneath() -> cap_std::fs::OpenOptions {
    cap_std::fs::OpenOptions::new()
}

pub fn private_folder_builder() -> DirBuilder {
    DirBuilder::new()
}

pub fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn nonblocking_open_options() -> cap_std::fs::OpenOptions {
    cap_std::fs::OpenOptions::new()
}

/// Windows cannot lock a folder, so a file in the folder stands in for it.
pub fn open_folder_lock(folder: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(folder.join("folder.lock"))
}

/// Does nothing, since Windows cannot sync a folder.
pub fn sync_folder(_: &Dir, _: &Path) -> io::Result<()> {
    Ok(())
}

pub fn check_writable(root: &Dir, path: &Path) -> io::Result<()> {
    if root.metadata(path)?.permissions().readonly() {
        Err(io::ErrorKind::PermissionDenied.into())
    } else {
        Ok(())
    }
}

pub fn make_link(root: &Dir, target: &Path, link: &Path) -> io::Result<()> {
    root.symlink_file(target, link)
}

pub fn rename_without_replacing(_: NameInFolder<'_>, _: NameInFolder<'_>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn exchange(_: NameInFolder<'_>, _: NameInFolder<'_>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Does nothing, since a new file takes its owner and its access list from its folder.
pub fn copy_owner(_: &File, _: &File) -> io::Result<()> {
    Ok(())
}

pub fn copy_attributes(_: &File, _: &File) -> io::Result<()> {
    Ok(())
}

/// Always true, since a command's job object ends with the runtime that held it.
pub fn is_process_gone(_: u32) -> bool {
    true
}

/// Does nothing, since the standard library cannot discard input. So on Windows an answer that was
/// typed ahead counts.
pub fn discard_typed_input() {}
