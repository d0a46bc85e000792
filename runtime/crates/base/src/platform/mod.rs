//! What files, names and processes are like on this system. Unix's notions are the common ones, and
//! Windows stands in for those that it lacks. Watching and confining have modules of their own.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;

/// What the system tells of an entry, beside its kind and size.
pub struct Status {
    pub mode: u32,
    pub links: u32,
    pub inode: u64,
    /// Nanoseconds since 1970, like `changed`.
    pub modified: i64,
    pub changed: i64,
}

/// Of an entry outside the workspace, after following links.
pub fn status_at(path: &std::path::Path) -> Option<Status> {
    Some(status_of(&cap_std::fs::Metadata::from_just_metadata(path.metadata().ok()?)))
}
