//! What the file system says of an entry, which is enough to tell that it has changed.

use std::time::{Duration, SystemTime};

use cap_std::fs::Metadata;
use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};
use workgate_base::error::{Error, Result};
use workgate_base::platform;
use workgate_base::platform::Status;

use super::WorkspacePath;

const NANOS: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    File,
    Directory,
    Symlink,
    /// A FIFO, socket or device.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub kind: Kind,
    pub size: u64,
    /// Permission bits only.
    pub mode: u32,
    pub links: u32,
    pub inode: u64,
    /// Nanoseconds since 1970, like `changed`.
    pub modified: i64,
    /// Unlike `modified`, no program can set this back.
    pub changed: i64,
}

impl Kind {
    pub fn expect_file(self, path: &WorkspacePath) -> Result<()> {
        let (what, hint) = match self {
            Self::File => return Ok(()),
            Self::Directory => ("a folder", "Name a file in it; list_dir shows them."),
            Self::Symlink => ("a link", "stat_file shows its target."),
            Self::Other => ("a FIFO, socket or device", "Only regular files have content."),
        };
        Err(Error::invalid(format!("{path} is {what}, not a file"), hint))
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl Stamp {
    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Directory
    }

    pub fn is_file(&self) -> bool {
        self.kind == Kind::File
    }

    /// The stamp in eight bytes, for storing.
    pub fn fingerprint(&self) -> i64 {
        let mut hasher = Sha256::new();
        for number in [self.size, self.inode, u64::from(self.mode)] {
            hasher.update(number.to_le_bytes());
        }
        hasher.update(self.modified.to_le_bytes());
        hasher.update(self.changed.to_le_bytes());
        i64::from_le_bytes(*hasher.finalize().first_chunk().expect("a hash has 32 bytes"))
    }

    /// The fingerprint, if it can vouch for content that is read from now on. It cannot while a
    /// second write might still fall into the same tick of the file system's clock.
    pub fn settled_fingerprint(&self) -> Option<i64> {
        let counts_whole_seconds = self.changed % NANOS == 0;
        let tick = Duration::from_millis(if counts_whole_seconds { 2000 } else { 20 });
        let changed = SystemTime::UNIX_EPOCH + Duration::from_nanos(self.changed.unsigned_abs());
        let is_settled = changed.elapsed().is_ok_and(|age| age > tick);
        is_settled.then(|| self.fingerprint())
    }
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        let kind = match metadata.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Directory,
            kind if kind.is_symlink() => Kind::Symlink,
            _ => Kind::Other,
        };
        let Status { mode, links, inode, modified, changed } = platform::status_of(metadata);
        Self { kind, size: metadata.len(), mode, links, inode, modified, changed }
    }
}
