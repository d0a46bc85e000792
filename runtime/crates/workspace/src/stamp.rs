//! Describes a file system entry by its metadata, which is enough to tell that the entry has
//! changed without reading it.

use std::path::Path;
use std::time::{Duration, SystemTime};

use cap_std::fs::Metadata;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::error::{Error, Result};
use workgate_base::hash::Hash;
use workgate_base::platform;
use workgate_base::platform::FileStat;

use super::WorkspacePath;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// This is the type of a file system entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    /// The entry is a FIFO, socket or device.
    Other,
}

/// A stamp is the metadata of a file, folder or link at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    pub kind: FileKind,
    pub size: u64,
    /// The permission bits, without the bits for the file type.
    pub mode: u32,
    /// The number of hard links to the file.
    pub links: u32,
    pub inode: u64,
    /// The time of the last write, in nanoseconds since 1970.
    pub modified: i64,
    /// The time of the last change to content or metadata, in nanoseconds since 1970. Unlike
    /// `modified`, no program can set it back.
    pub changed: i64,
}

impl FileKind {
    /// Fails unless this is a regular file. The error says what `path` is instead.
    pub(crate) fn expect_file(self, path: &WorkspacePath) -> Result<()> {
        let (what, hint) = match self {
            Self::File => return Ok(()),
            Self::Directory => ("a folder", "Name a file in it; list_dir shows them."),
            Self::Symlink => ("a link", "stat_file shows its target."),
            Self::Other => ("a FIFO, socket or device", "Only regular files have content."),
        };
        Err(Error::invalid(format!("{path} is {what}, not a file"), hint))
    }
}

impl std::fmt::Display for FileKind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl FileStamp {
    /// Returns the stamp of a file that may lie outside the workspace, following links.
    pub fn of_outside_file(file: &Path) -> Option<Self> {
        Some(Self::from(&Metadata::from_just_metadata(file.metadata().ok()?)))
    }

    pub fn is_folder(&self) -> bool {
        self.kind == FileKind::Directory
    }

    pub fn is_file(&self) -> bool {
        self.kind == FileKind::File
    }

    /// Hashes the stamp into eight bytes, for storing.
    pub fn fingerprint(&self) -> i64 {
        let numbers = [
            self.size.to_le_bytes(),
            self.inode.to_le_bytes(),
            u64::from(self.mode).to_le_bytes(),
            self.modified.to_le_bytes(),
            self.changed.to_le_bytes(),
        ];
        Hash::of(numbers.as_flattened()).short().cast_signed()
    }

    /// Returns the fingerprint if the stamp [is settled](Self::is_settled).
    pub fn settled_fingerprint(&self) -> Option<i64> {
        self.is_settled().then(|| self.fingerprint())
    }

    /// Whether the stamp can vouch for content that is read from now on. It cannot while the last
    /// change is so recent that a second write might fall into the same tick of the file system's
    /// clock, and so leave the stamp as it is.
    pub fn is_settled(&self) -> bool {
        let counts_whole_seconds = self.changed % NANOS_PER_SECOND == 0;
        let tick = Duration::from_millis(if counts_whole_seconds { 2000 } else { 20 });
        let changed = SystemTime::UNIX_EPOCH + Duration::from_nanos(self.changed.unsigned_abs());
        changed.elapsed().is_ok_and(|age| age > tick)
    }
}

impl From<&Metadata> for FileStamp {
    fn from(metadata: &Metadata) -> Self {
        let kind = match metadata.file_type() {
            kind if kind.is_file() => FileKind::File,
            kind if kind.is_dir() => FileKind::Directory,
            kind if kind.is_symlink() => FileKind::Symlink,
            _ => FileKind::Other,
        };
        let FileStat { mode, links, inode, modified, changed } = platform::stat_of(metadata);
        Self { kind, size: metadata.len(), mode, links, inode, modified, changed }
    }
}
