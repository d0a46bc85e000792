//! Hides how files, names and processes differ between operating systems. The interface uses Unix's
//! notions, and the Windows version stands in for those that Windows lacks.
//!
//! Watching files and confining processes differ too, but have modules of their own.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;

/// This is an open folder, and the name of an entry in it.
pub type NameInFolder<'a> = (&'a cap_std::fs::Dir, &'a std::ffi::OsStr);

/// A file's stat is what the system records about a file or folder, apart from its kind and size.
pub struct FileStat {
    /// The permission bits, without the bits for the kind of file.
    pub mode: u32,
    /// The number of hard links to the file.
    pub links: u32,
    pub inode: u64,
    /// When the content last changed (`mtime`), in nanoseconds since 1970.
    pub modified: i64,
    /// When the content or the metadata last changed (`ctime`), in nanoseconds since 1970.
    pub changed: i64,
}

/// Reads the stat of a path, following links, or returns `None` if that fails. It is meant for
/// paths outside the workspace, since it does not go through the workspace's handle.
pub fn stat_at(path: &std::path::Path) -> Option<FileStat> {
    let metadata = cap_std::fs::Metadata::from_just_metadata(path.metadata().ok()?);
    let stat = stat_of(&metadata);
    #[cfg(windows)]
    let stat = FileStat { inode: file_index(path)?, ..stat };
    Some(stat)
}

fn canonical_name(path: &std::path::Path) -> Option<std::ffi::OsString> {
    let real = path.canonicalize().ok().filter(|_| !path.is_symlink())?;
    real.file_name().map(ToOwned::to_owned)
}

/// Hands freed memory back to the system. glibc would otherwise keep most of it for good.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "the standard library has no such call")]
    // SAFETY: The call takes no pointer, and locks each arena on which it works.
    unsafe {
        libc::malloc_trim(0);
    }
}
