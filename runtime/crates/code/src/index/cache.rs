//! Stores the facts of each file in SQLite, for the next start and for other runtimes.
//!
//! Everything here can be made again from the workspace, so a failure costs only time. Errors are
//! logged and never returned.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension};
use rusqlite_migration::M;
use workgate_base::database::{Database, Durability};
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_grammars::{Facts, REVISION};
use workgate_workspace::WorkspacePath;

const MIGRATIONS: &[M<'static>] =
    &[M::up(include_str!("schema/1.sql")), M::up(include_str!("schema/2.sql"))];

/// The cache is the table `files` of `index.db`, which has one row for each source file.
pub(super) struct FactsCache(pub Arc<Database>);

/// A row holds the facts of one file, and identifies the content from which they were made.
pub(super) struct CacheRow {
    /// The fingerprint of the file's stamp, if the stamp was old enough to vouch for the content.
    pub fingerprint: Option<i64>,
    /// The hash of the file's content.
    pub hash: Hash,
    /// The facts in postcard's format. This is empty for a file that could not be parsed.
    packed_facts: Vec<u8>,
    /// The result of [`checksum_of`] when the row was made. Its column is named `seal`.
    checksum: i64,
}

pub(super) fn database_in(state_folder: &Path) -> Database {
    Database::new(state_folder.join("index.db"), MIGRATIONS).expendable()
}

impl CacheRow {
    pub(super) fn new(fingerprint: Option<i64>, hash: Hash, facts: Option<&Facts>) -> Self {
        let packed_facts = match facts {
            Some(facts) => postcard::to_stdvec(facts).expect("facts are plain data"),
            None => Vec::new(),
        };
        let checksum = checksum_of(hash, &packed_facts);
        Self { fingerprint, hash, packed_facts, checksum }
    }

    /// Whether the row is undamaged, and was written with the present revision of the grammars.
    pub(crate) fn is_valid(&self) -> bool {
        self.checksum == checksum_of(self.hash, &self.packed_facts)
    }

    pub(super) fn facts(&self) -> Option<Facts> {
        postcard::from_bytes(&self.packed_facts).ok()
    }
}

impl FactsCache {
    /// Returns the row of each path, in the order of the paths. If the database cannot be read,
    /// every path gets `None`.
    pub(super) fn load(&self, paths: &[WorkspacePath]) -> Vec<Option<CacheRow>> {
        let rows = self.0.read(|db| paths.iter().map(|path| select_row(db, path)).collect());
        ok_or_log(rows).unwrap_or_else(|| paths.iter().map(|_| None).collect())
    }

    /// Writes rows in one transaction, replacing any that their paths already have.
    pub(super) fn save(&self, rows: &[(&WorkspacePath, CacheRow)]) {
        if rows.is_empty() {
            return;
        }

        let outcome = self.0.write(Durability::Deferred, |db| {
            let mut insert = db.prepare_cached("REPLACE INTO files VALUES (?, ?, ?, ?, ?)")?;
            for (path, row) in rows {
                let values = (path, row.fingerprint, row.hash.0, &row.packed_facts, row.checksum);
                insert.execute(values)?;
            }
            Ok(())
        });
        ok_or_log(outcome);
    }

    /// Deletes the rows of the paths that `should_keep` rejects.
    pub(super) fn retain(&self, should_keep: impl Fn(&WorkspacePath) -> bool) {
        let database_exists = self.0.file_identity().is_some();
        if !database_exists {
            return;
        }

        let outcome = self.0.write(Durability::Deferred, |db| {
            let mut select = db.prepare("SELECT path FROM files")?;
            let paths: Vec<WorkspacePath> =
                select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
            for path in paths.iter().filter(|path| !should_keep(path)) {
                db.prepare_cached("DELETE FROM files WHERE path = ?")?.execute([path])?;
            }
            Ok(())
        });
        ok_or_log(outcome);
    }
}

fn select_row(db: &Connection, path: &WorkspacePath) -> Result<Option<CacheRow>> {
    let sql = "SELECT fingerprint, hash, facts, seal FROM files WHERE path = ?";
    let found = db.prepare_cached(sql)?.query_row([path], |row| {
        let (fingerprint, hash, packed_facts, checksum) = row.try_into()?;
        Ok(CacheRow { fingerprint, hash: Hash(hash), packed_facts, checksum })
    });
    Ok(found.optional()?)
}

/// Returns a checksum of a row's content. It includes the revision of the grammars, so that facts
/// from another revision are rejected just as damaged ones are.
fn checksum_of(hash: Hash, packed_facts: &[u8]) -> i64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    hasher.hash_one((REVISION, hash, packed_facts)).cast_signed()
}

pub(super) fn ok_or_log<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| tracing::warn!("the stored index: {}", error.message)).ok()
}
