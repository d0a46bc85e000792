//! Describes what is at a path at one time, and encodes that description for the database.

use std::path::PathBuf;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use workgate_base::error::{About, Result};
use workgate_base::hash::Hash;
use workgate_workspace::{FileKind, FileStamp, Workspace, WorkspacePath};

/// The state of one path at one time. The database schema calls this a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PathState {
    Absent,
    Folder {
        mode: u32,
    },
    /// A regular file. Its content is in the store only if it was small enough to keep.
    File {
        hash: Hash,
        mode: u32,
        size: u64,
    },
    Link {
        target: PathBuf,
    },
    /// Something whose content was not read: a huge or special file, or an ignored folder. The
    /// fingerprint stands in for the content when two states are compared.
    Opaque {
        fingerprint: i64,
    },
}

/// The states of one path before and after something changed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: WorkspacePath,
    pub before: PathState,
    pub after: PathState,
}

impl PathState {
    /// Reads the present state of `path` from the disk. A file is read whole, to hash it.
    pub fn observe(workspace: &Workspace, path: &WorkspacePath) -> Result<Self> {
        Self::observe_stamped(workspace, path, workspace.stamp(path)?)
    }

    /// Works like [`Self::observe`], for a caller that already has the path's stamp. `None` means
    /// that nothing is there.
    pub fn observe_stamped(
        workspace: &Workspace,
        path: &WorkspacePath,
        stamp: Option<FileStamp>,
    ) -> Result<Self> {
        let Some(stamp) = stamp else {
            return Ok(Self::Absent);
        };
        let mode = stamp.mode;
        Ok(match stamp.kind {
            FileKind::Directory => Self::Folder { mode },
            FileKind::Symlink => Self::Link { target: workspace.link_target(path)? },
            FileKind::Other => Self::Opaque { fingerprint: stamp.inode.cast_signed() },
            FileKind::File => {
                let (file, _) = workspace.open_file(path)?;
                let (hash, size) = Hash::of_stream(file, |_| Ok(())).about(path)?;
                Self::File { hash, mode, size }
            }
        })
    }

    /// Returns the hash of the content, if this is a regular file.
    pub fn hash(&self) -> Option<Hash> {
        match self {
            Self::File { hash, .. } => Some(*hash),
            _ => None,
        }
    }

    /// Returns the length of the content in bytes, if this is a regular file.
    pub(crate) fn size(&self) -> Option<u64> {
        match self {
            Self::File { size, .. } => Some(*size),
            _ => None,
        }
    }

    /// Returns the permission bits, if this is a regular file.
    pub(crate) fn mode(&self) -> Option<u32> {
        match self {
            Self::File { mode, .. } => Some(*mode),
            _ => None,
        }
    }

    pub fn exists(&self) -> bool {
        *self != Self::Absent
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub(crate) fn is_opaque(&self) -> bool {
        matches!(self, Self::Opaque { .. })
    }

    /// Whether something other than a folder is at the path. A commit moves such a leaf with one
    /// rename.
    pub fn is_leaf(&self) -> bool {
        self.exists() && !self.is_folder()
    }

    /// Encodes the state as a tag byte followed by its fields. SQL queries rely on the tags.
    fn encode(&self) -> Vec<u8> {
        match self {
            Self::Absent => b"-".to_vec(),
            Self::Folder { mode } => [&b"d"[..], &mode.to_le_bytes()].concat(),
            Self::File { hash, mode, size } => {
                [&b"f"[..], &hash.0, &mode.to_le_bytes(), &size.to_le_bytes()].concat()
            }
            Self::Link { target } => [b"l", target.as_os_str().as_encoded_bytes()].concat(),
            Self::Opaque { fingerprint } => [&b"?"[..], &fingerprint.to_le_bytes()].concat(),
        }
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        Some(match bytes.split_first()? {
            (b'-', _) => Self::Absent,
            (b'd', mode) => Self::Folder { mode: u32::from_le_bytes(mode.try_into().ok()?) },
            (b'f', fields) => {
                let (hash, fields) = fields.split_first_chunk()?;
                let (mode, size) = fields.split_first_chunk()?;
                Self::File {
                    hash: Hash(*hash),
                    mode: u32::from_le_bytes(*mode),
                    size: u64::from_le_bytes(size.try_into().ok()?),
                }
            }
            (b'l', target) => Self::Link { target: workgate_base::platform::os_str(target).into() },
            (b'?', fingerprint) => {
                Self::Opaque { fingerprint: i64::from_le_bytes(fingerprint.try_into().ok()?) }
            }
            _ => return None,
        })
    }
}

impl Change {
    /// Whether something other than a folder is at the path before or after the change. Folders
    /// that merely come and go with their files are not worth a line in a result.
    pub fn affects_a_file(&self) -> bool {
        self.before.is_leaf() || self.after.is_leaf()
    }
}

impl ToSql for PathState {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.encode().into())
    }
}

impl FromSql for PathState {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::decode(value.as_blob()?).ok_or(FromSqlError::InvalidType)
    }
}
