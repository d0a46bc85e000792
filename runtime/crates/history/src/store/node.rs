//! The state of one path at one time, and how it is stored.

use std::path::PathBuf;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use workgate_base::error::{About, Result};
use workgate_base::hash::Hash;
use workgate_workspace::{Kind, Stamp, Workspace, WorkspacePath};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Absent,
    Folder {
        mode: u32,
    },
    /// The content is in the store only if it was small enough to keep.
    File {
        hash: Hash,
        mode: u32,
        size: u64,
    },
    Link {
        target: PathBuf,
    },
    /// Something whose content was not read: a huge or special file, or an ignored folder.
    Opaque {
        fingerprint: i64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: WorkspacePath,
    pub before: Node,
    pub after: Node,
}

impl Node {
    /// What is at `path` now, read from the disk.
    pub fn observe(workspace: &Workspace, path: &WorkspacePath) -> Result<Self> {
        Self::observe_stamped(workspace, path, workspace.stamp(path)?)
    }

    pub fn observe_stamped(
        workspace: &Workspace,
        path: &WorkspacePath,
        stamp: Option<Stamp>,
    ) -> Result<Self> {
        let Some(stamp) = stamp else {
            return Ok(Self::Absent);
        };
        let mode = stamp.mode;
        Ok(match stamp.kind {
            Kind::Directory => Self::Folder { mode },
            Kind::Symlink => Self::Link { target: workspace.link_target(path)? },
            Kind::Other => Self::Opaque { fingerprint: stamp.inode.cast_signed() },
            Kind::File => {
                let (file, _) = workspace.open_file(path)?;
                let (hash, size) = Hash::of_stream(file, |_| Ok(())).about(path)?;
                Self::File { hash, mode, size }
            }
        })
    }

    pub fn hash(&self) -> Option<Hash> {
        match self {
            Self::File { hash, .. } => Some(*hash),
            _ => None,
        }
    }

    pub fn exists(&self) -> bool {
        *self != Self::Absent
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn is_opaque(&self) -> bool {
        matches!(self, Self::Opaque { .. })
    }

    /// Whether this is something other than a folder, and so is moved by one rename.
    pub fn is_leaf(&self) -> bool {
        self.exists() && !self.is_folder()
    }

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
    /// Folders that merely come and go with their files are not worth a line of a result.
    pub fn is_of_a_file(&self) -> bool {
        self.before.is_leaf() || self.after.is_leaf()
    }
}

impl ToSql for Node {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.encode().into())
    }
}

impl FromSql for Node {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::decode(value.as_blob()?).ok_or(FromSqlError::InvalidType)
    }
}
