//! One SQLite file: opened on first use, migrated, shared between runtimes, and set aside when it
//! turns out to be damaged.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

use crate::config::create_private_folder;
use crate::error::{About, Code, Error, Result};
use crate::platform;

const SIGNATURE: &[u8] = b"SQLite format 3\0";
const DAMAGED: &str = "the database is damaged";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// Survives a loss of power.
    Synced,
    /// Survives the process; a loss of power may take it back whole.
    Deferred,
}

pub struct Database {
    file: PathBuf,
    migrations: &'static [M<'static>],
    open: Mutex<Option<Open>>,
    is_expendable: bool,
}

struct Open {
    connection: Connection,
    inode: u64,
}

impl Database {
    pub fn new(file: PathBuf, migrations: &'static [M<'static>]) -> Self {
        Self { file, migrations, open: Mutex::default(), is_expendable: false }
    }

    /// For a file whose content can be made again, and that is deleted if it is damaged.
    pub fn expendable(self) -> Self {
        Self { is_expendable: true, ..self }
    }

    /// Differs once the file has been replaced; `None` while there is no file.
    pub fn identity(&self) -> Option<u64> {
        platform::status_at(&self.file).map(|status| status.inode)
    }

    /// The last runtime to close the file folds SQLite's log into it.
    pub fn close(&self) {
        self.open.lock().take();
    }

    pub fn size(&self) -> u64 {
        self.file.metadata().map_or(0, |metadata| metadata.len())
    }

    /// Runs `query` against one consistent state.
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

    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.open.lock();
        let identity = self.identity();
        // Another runtime may have set the file aside, or the user deleted it.
        slot.take_if(|open| Some(open.inode) != identity);

        let outcome = match &mut *slot {
            Some(open) => work(&mut open.connection),
            None => self.connect().and_then(|open| work(&mut slot.insert(open).connection)),
        };
        match outcome {
            Err(error) if error.message == DAMAGED => {
                let report = self.set_aside(identity);
                *slot = None;
                Err(report.unwrap_or_else(|failure| failure))
            }
            outcome => outcome,
        }
    }

    fn connect(&self) -> Result<Open> {
        let _alone = self.exclude_other_openers()?;
        if self.identity().is_none() {
            // SQLite gives its side files the mode of this one.
            let mut options = platform::private_file();
            options.write(true).create_new(true);
            options.open(&self.file).about(self.file.display())?;
        }

        // SQLite would miss this while its log still holds the first page, and then write over it.
        let mut start = Vec::new();
        let file = File::open(&self.file).about(self.file.display())?;
        file.take(SIGNATURE.len() as u64).read_to_end(&mut start).about(self.file.display())?;
        if !start.is_empty() && start != SIGNATURE {
            return Err(damaged());
        }

        let mut connection = Connection::open(&self.file)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        connection.set_prepared_statement_cache_capacity(64);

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
        Migrations::from_slice(self.migrations).to_latest(&mut connection).map_err(|cause| {
            match cause {
                rusqlite_migration::Error::RusqliteError { err, .. } => Error::from(err),
                other => Error::internal(other),
            }
        })?;

        let inode = self.identity().unwrap_or_default();
        Ok(Open { connection, inode })
    }

    /// Two runtimes that start together must not both create, migrate or rename the file.
    fn exclude_other_openers(&self) -> Result<File> {
        let folder = self.file.parent().expect("a database lies in a folder");
        create_private_folder(folder)?;
        let handle = platform::lock_of(folder).about(folder.display())?;
        handle.lock().about(folder.display())?;
        Ok(handle)
    }

    /// Returns the error that tells the user what became of the file.
    #[expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]
    fn set_aside(&self, damaged: Option<u64>) -> Result<Error> {
        let _alone = self.exclude_other_openers()?;
        let file = self.file.display().to_string();
        let aside = format!("{file}.{}", crate::id::new_id("damaged"));

        let take_away = |suffix| match self.is_expendable {
            true => std::fs::remove_file(format!("{file}{suffix}")),
            false => std::fs::rename(format!("{file}{suffix}"), format!("{aside}{suffix}")),
        };
        if self.identity() == damaged {
            // The side files exist only while the database is in use.
            let _ = (take_away("-wal"), take_away("-shm"));
            take_away("").about(&file)?;
        }
        let message = match self.is_expendable {
            true => format!("{file} was damaged, and is built anew"),
            false => format!("{file} was damaged, and has been set aside as {aside}"),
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

/// It never reaches a caller: the file is set aside, and the error that says so takes its place.
fn damaged() -> Error {
    Error::new(Code::Io, DAMAGED, "")
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        let hint = match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                return damaged();
            }
            Some(ErrorCode::DiskFull) => "Ask the user to free some disk space.",
            _ => "Try again. If it keeps failing, ask the user to check the Workgate home.",
        };
        Self::new(Code::Io, format!("Workgate's store failed: {cause}"), hint)
    }
}
