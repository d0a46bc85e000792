//! The store holds what Workgate remembers of one workspace, in SQLite under the Workgate home.
//! Blobs live in the same database as the records that refer to them, so one sync makes both
//! durable.

pub mod blobs;
pub(crate) mod changes;
mod checkpoints;
mod location;
mod lock;
pub(crate) mod marks;
pub mod operations;
mod path_state;
pub(crate) mod present;
pub(crate) mod repositories;
pub(crate) mod tool_uses;
pub mod turns;
pub(crate) mod undos;

use std::path::{Path, PathBuf};

use parking_lot::Once;
use rusqlite::Connection;
use rusqlite_migration::M;
use workgate_base::config::Home;
use workgate_base::context::CallContext;
use workgate_base::database::{Database, Durability};
use workgate_base::error::Result;

pub use self::checkpoints::Checkpoint;
use self::lock::LockFile;
pub use self::lock::WriteLock;
pub use self::marks::{Mark, States, present_states};
pub use self::path_state::{Change, PathState};
pub use self::repositories::GitChange;
pub use self::undos::undone_entries;

const MIGRATIONS: &[M<'static>] = &[
    M::up(include_str!("schema/1.sql")),
    M::up(include_str!("schema/2.sql")),
    M::up(include_str!("schema/3.sql")),
    M::up(include_str!("schema/4.sql")),
];

/// One workspace's database and write lock, which all runtimes on that workspace share.
pub struct Store {
    folder: PathBuf,
    root: PathBuf,
    /// Makes the first holder of the lock note where the workspace is.
    location_note: Once,
    database: Database,
    lock: LockFile,
}

impl Store {
    /// Makes the store of the workspace at `root`. Nothing is created until it is used.
    pub fn new(home: &Home, root: &Path) -> Self {
        let folder = home.state_folder(root);
        location::follow_rename(&folder, root);
        Self {
            root: root.to_owned(),
            location_note: Once::new(),
            database: Database::new(folder.join("state.db"), MIGRATIONS),
            lock: LockFile::new(folder.join("write.lock")),
            folder,
        }
    }

    /// Returns the folder in the Workgate home that holds the database and the lock file.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether the database has been created. Reading from the store would create it.
    pub fn exists(&self) -> bool {
        self.database.file_identity().is_some()
    }

    /// Runs `query` against one consistent state of the database.
    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.database.read(query)
    }

    /// Runs `change` in a transaction, which an error rolls back.
    pub fn write<T>(
        &self,
        durability: Durability,
        change: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        self.database.write(durability, change)
    }

    pub fn close(&self) {
        self.database.close();
    }

    pub(crate) fn database(&self) -> &Database {
        &self.database
    }

    /// Takes the write lock. This waits until no other call, in any runtime, is changing the
    /// workspace or pruning the store.
    pub fn lock(&self, context: &CallContext) -> Result<WriteLock<'_>> {
        let lock = self.lock.acquire(context)?;
        self.location_note.call_once(|| location::note(&self.folder, &self.root));
        Ok(lock)
    }

    /// Whether a commit is under way, or was when its runtime died.
    pub fn has_open_commit(&self) -> bool {
        self.lock.has_commit_mark()
    }

    /// Names whoever holds the write lock, as far as that is known.
    pub fn lock_holder(&self) -> String {
        self.lock.holder()
    }
}

/// Implements `Display`, `ToSql` and `FromSql` for enums, using the variants' serde names as text.
macro_rules! stored_by_name {
    ($($name:ident),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, out)
            }
        }

        impl rusqlite::ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<rusqlite::types::ToSqlOutput<'_>> {
                Ok(self.to_string().into())
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(
                value: rusqlite::types::ValueRef<'_>,
            ) -> rusqlite::types::FromSqlResult<Self> {
                let name = serde::de::value::StrDeserializer::new(value.as_str()?);
                serde::Deserialize::deserialize(name).map_err(|_: serde::de::value::Error| {
                    rusqlite::types::FromSqlError::InvalidType
                })
            }
        }
    )+};
}

use stored_by_name;
