//! The store holds what Workgate remembers of one workspace, in SQLite under the Workgate home.
//! Blobs live in the same database as the records that refer to them, so one sync makes both
//! durable.

pub mod blobs;
mod lock;
pub mod operations;
mod path_state;

use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite_migration::M;
use workgate_base::config::Home;
use workgate_base::context::CallContext;
use workgate_base::database::{Database, Durability};
use workgate_base::error::Result;

use self::lock::LockFile;
pub use self::lock::WriteLock;
pub use self::path_state::{Change, PathState};

const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("schema/1.sql"))];

/// One workspace's database and write lock, which all runtimes on that workspace share.
pub struct Store {
    folder: PathBuf,
    database: Database,
    lock: LockFile,
}

impl Store {
    /// Makes the store of the workspace at `root`. Nothing on disk is touched until it is used.
    pub fn new(home: &Home, root: &Path) -> Self {
        let folder = home.state_folder(root);
        Self {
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
        self.lock.acquire(context)
    }

    /// Whether a commit is under way, or was when its runtime died.
    pub fn has_open_commit(&self) -> bool {
        self.lock.has_commit_mark()
    }
}
