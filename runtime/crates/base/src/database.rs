//! Gives access to one SQLite file, which several runtimes may share. The file is opened and
//! migrated on first use, and set aside if it turns out to be damaged. This module
//! also converts the times that rows store.

use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

use crate::config::create_private_folder;
use crate::error::{About, Code, Error, Result};
use crate::platform;

/// The message by which [`Database::with_connection`] recognises a [`damaged_error`].
const DAMAGED_MESSAGE: &str = "the database is damaged";

/// How long a statement waits for another runtime to release the database.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// Work can go on without an expendable database, so that is waited for less.
const BUSY_TIMEOUT_IF_EXPENDABLE: Duration = Duration::from_secs(5);

/// SQLite keeps its write-ahead log in files with these endings, beside the database.
const SIDE_FILE_SUFFIXES: [&str; 2] = ["-wal", "-shm"];

/// A write's durability says which failures it survives once it is committed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// The write survives a loss of power.
    Synced,
    /// The write survives the end of the process. A loss of power may take it back, but only as a
    /// whole.
    Deferred,
}

/// A database is one SQLite file with its migrations. Threads take turns at its one connection.
pub struct Database {
    file: PathBuf,
    migrations: &'static [M<'static>],
    /// The connection, which is `None` until the database is first used.
    open: Mutex<Option<OpenConnection>>,
    /// How often the file has been found to be replaced, deleted or damaged.
    files_lost: AtomicU64,
    /// Whether a damaged file is deleted, rather than kept under another name.
    is_expendable: bool,
}

/// An open connection remembers which file it was made to, so that a replacement is noticed.
struct OpenConnection {
    connection: Connection,
    inode: u64,
}

impl Database {
    /// Describes a database without touching the disk.
    pub fn new(file: PathBuf, migrations: &'static [M<'static>]) -> Self {
        Self {
            file,
            migrations,
            open: Mutex::default(),
            files_lost: AtomicU64::new(0),
            is_expendable: false,
        }
    }

    /// Marks the content as something that can be made again, so that a damaged file is deleted.
    pub fn expendable(self) -> Self {
        Self { is_expendable: true, ..self }
    }

    /// A number that differs once the file has been replaced. It is `None` while there is no file.
    pub fn file_identity(&self) -> Option<u64> {
        // A new file may get the inode of the one that it replaces.
        Some(self.inode()? ^ self.files_lost.load(Ordering::Relaxed).reverse_bits())
    }

    /// Closes the connection. The last runtime to do so folds SQLite's write-ahead log into the
    /// file.
    pub fn close(&self) {
        self.open.lock().take();
    }

    /// The size of the file in bytes, without the write-ahead log. It is 0 if there is no file.
    pub fn size(&self) -> u64 {
        self.file.metadata().map_or(0, |metadata| metadata.len())
    }

    /// Runs `query` in a transaction, so that it sees one consistent state.
    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.with_connection(|connection| query(&*connection.transaction()?))
    }

    /// Runs `change` in a transaction, which an error rolls back.
    pub fn write<T>(
        &self,
        durability: Durability,
        change: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        self.with_connection(|connection| {
            connection.execute_batch(match durability {
                Durability::Synced => "PRAGMA synchronous = FULL",
                Durability::Deferred => "PRAGMA synchronous = NORMAL",
            })?;
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let outcome = change(&transaction)?;
            transaction.commit()?;
            Ok(outcome)
        })
    }

    fn inode(&self) -> Option<u64> {
        platform::stat_at(&self.file).map(|status| status.inode)
    }

    /// Runs `work` on the connection, opening it if need be. If the file turns out to be damaged,
    /// this use fails and the next one starts with an empty database.
    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.open.lock();
        let identity = self.inode();
        // Another runtime may have set the file aside, or the user may have deleted it.
        if slot.take_if(|open| Some(open.inode) != identity).is_some() {
            self.files_lost.fetch_add(1, Ordering::Relaxed);
        }

        let outcome = match &mut *slot {
            Some(open) => work(&mut open.connection),
            None => self.connect().and_then(|open| work(&mut slot.insert(open).connection)),
        };
        match outcome {
            Err(error) if error.message == DAMAGED_MESSAGE => {
                let explanation = self.set_aside(identity);
                *slot = None;
                self.files_lost.fetch_add(1, Ordering::Relaxed);
                Err(explanation?)
            }
            outcome => outcome,
        }
    }

    fn connect(&self) -> Result<OpenConnection> {
        let _folder_lock = self.exclude_other_openers()?;
        self.create_file_if_missing()?;
        self.check_signature()?;

        let mut connection = Connection::open(&self.file)?;
        let timeout = if self.is_expendable { BUSY_TIMEOUT_IF_EXPENDABLE } else { BUSY_TIMEOUT };
        connection.busy_timeout(timeout)?;
        connection.set_prepared_statement_cache_capacity(64);
        self.configure_and_migrate(&mut connection)?;

        let inode = self.inode().unwrap_or_default();
        Ok(OpenConnection { connection, inode })
    }

    /// Creates the file so that only the user can read it. SQLite gives its side files the same
    /// mode.
    #[expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]
    fn create_file_if_missing(&self) -> Result<()> {
        if self.inode().is_none() {
            // Another runtime may still hold the side files of a database that was deleted.
            for suffix in SIDE_FILE_SUFFIXES {
                let _ = std::fs::remove_file(format!("{}{suffix}", self.file.display()));
            }
            let mut options = platform::private_file_options();
            options.write(true).create_new(true);
            options.open(&self.file).about(self.file.display())?;
        }
        Ok(())
    }

    /// Fails unless the file is empty or begins like a database. SQLite would miss such damage
    /// while its log still holds the first page, and would then write over it.
    ///
    /// Only SQLite may open the file: closing any other handle on it would drop the locks of all
    /// this process's connections. It reads an `immutable` file without the log.
    fn check_signature(&self) -> Result<()> {
        let mut address =
            url::Url::from_file_path(&self.file).expect("the home's path is absolute");
        address.set_query(Some("immutable=1"));
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let file_alone = Connection::open_with_flags(address.as_str(), flags)?;

        // Other errors prove nothing, since the file may be incomplete without its log.
        match file_alone.pragma_query(None, "schema_version", |_| Ok(())) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => {
                Err(damaged_error())
            }
            _ => Ok(()),
        }
    }

    /// Sets the pragmas and brings the schema up to date. A newer schema is refused.
    fn configure_and_migrate(&self, connection: &mut Connection) -> Result<()> {
        let version: usize =
            connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version > self.migrations.len() {
            return Err(Error::new(
                Code::Io,
                format!("{} was written by a newer Workgate", self.file.display()),
                "It is untouched. Ask the user to upgrade Workgate.",
            ));
        }

        if version == 0 {
            connection
                .execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
        }
        connection
            .execute_batch("PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 4194304")?;

        let migrations = Migrations::from_slice(self.migrations);
        migrations.to_latest(connection).map_err(|cause| match cause {
            rusqlite_migration::Error::RusqliteError { err, .. } => Error::from(err),
            other => Error::internal(other),
        })
    }

    /// Locks the database's folder until the returned handle is dropped. Two runtimes that start
    /// together must not both create, migrate or rename the file.
    fn exclude_other_openers(&self) -> Result<File> {
        let folder = self.file.parent().expect("a database lies in a folder");
        create_private_folder(folder)?;
        let handle = platform::open_folder_lock(folder).about(folder.display())?;
        handle.lock().about(folder.display())?;
        Ok(handle)
    }

    /// Renames the damaged file, or deletes it if it is expendable. On success, it returns the
    /// error that tells the user what became of the file.
    #[expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]
    fn set_aside(&self, damaged_identity: Option<u64>) -> Result<Error> {
        let _folder_lock = self.exclude_other_openers()?;
        let file = self.file.display().to_string();
        let aside = format!("{file}.{}", crate::id::new_id("damaged"));

        let remove_or_rename = |suffix: &str| {
            if self.is_expendable {
                std::fs::remove_file(format!("{file}{suffix}"))
            } else {
                std::fs::rename(format!("{file}{suffix}"), format!("{aside}{suffix}"))
            }
        };
        // Another runtime may have replaced the file already, and the new one must stay.
        if self.inode() == damaged_identity {
            // The side files may be missing, as they exist only while the database is in use.
            for suffix in SIDE_FILE_SUFFIXES {
                let _ = remove_or_rename(suffix);
            }
            remove_or_rename("").about(&file)?;
        }

        let message = if self.is_expendable {
            format!("{file} was damaged, and is built anew")
        } else {
            format!("{file} was damaged, and has been set aside as {aside}")
        };
        tracing::warn!("{message}");
        Ok(Error::new(
            Code::Io,
            message,
            "Repeat the call, and tell the user that earlier records are no longer available.",
        ))
    }
}

/// The present time in the form in which times are stored: milliseconds since 1970.
pub fn now_millis() -> i64 {
    Timestamp::now().as_millisecond()
}

/// Reads a time that was stored as milliseconds since 1970.
pub fn timestamp(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or_default()
}

/// The error that signals a damaged file. It needs no hint, since it never reaches a caller: the
/// file is set aside, and the error that says so takes its place.
fn damaged_error() -> Error {
    Error::new(Code::Io, DAMAGED_MESSAGE, "")
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        let hint = match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                return damaged_error();
            }
            Some(ErrorCode::DiskFull) => "Ask the user to free some disk space.",
            _ => "Try again. If it keeps failing, ask the user to check the Workgate home.",
        };
        Self::new(Code::Io, format!("Workgate's store failed: {cause}"), hint)
    }
}
