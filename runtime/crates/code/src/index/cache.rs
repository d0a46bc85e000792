//! The facts of each file in SQLite, for the next start and for other runtimes. All of it can be
//! made again, so trouble here costs time and nothing else.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use rusqlite::{Connection, OptionalExtension};
use rusqlite_migration::M;
use workgate_base::database::{Database, Durability};
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_grammars::{Facts, REVISION};
use workgate_workspace::WorkspacePath;

const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("schema/1.sql"))];

pub struct Cache(Database);

pub struct Row {
    pub fingerprint: Option<i64>,
    pub hash: Hash,
    packed: Vec<u8>,
    seal: i64,
}

impl Row {
    pub fn new(fingerprint: Option<i64>, hash: Hash, facts: Option<&Facts>) -> Self {
        let pack = |facts| postcard::to_stdvec(facts).expect("facts are plain data");
        let packed = facts.map(pack).unwrap_or_default();
        Self { fingerprint, hash, seal: seal_of(hash, &packed), packed }
    }

    /// False if the row is damaged, or was written by another version.
    pub fn is_sound(&self) -> bool {
        self.seal == seal_of(self.hash, &self.packed)
    }

    pub fn facts(&self) -> Option<Facts> {
        postcard::from_bytes(&self.packed).ok()
    }
}

impl Cache {
    pub fn new(state_folder: &Path) -> Self {
        Self(Database::new(state_folder.join("index.db"), MIGRATIONS).expendable())
    }

    pub fn close(&self) {
        self.0.close();
    }

    pub fn rows(&self, paths: &[WorkspacePath]) -> Vec<Option<Row>> {
        let rows = self.0.read(|db| paths.iter().map(|path| row(db, path)).collect());
        logged(rows).unwrap_or_else(|| paths.iter().map(|_| None).collect())
    }

    pub fn save(&self, rows: &[(&WorkspacePath, Row)]) {
        if rows.is_empty() {
            return;
        }
        logged(self.0.write(Durability::Deferred, |db| {
            let mut insert = db.prepare_cached("REPLACE INTO files VALUES (?, ?, ?, ?, ?)")?;
            for (path, row) in rows {
                insert.execute((path, row.fingerprint, row.hash.0, &row.packed, row.seal))?;
            }
            Ok(())
        }));
    }

    pub fn keep_only(&self, is_kept: impl Fn(&WorkspacePath) -> bool) {
        if self.0.identity().is_none() {
            return;
        }
        logged(self.0.write(Durability::Deferred, |db| {
            let mut select = db.prepare("SELECT path FROM files")?;
            let paths: Vec<_> =
                select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
            for path in paths.iter().filter(|path| !is_kept(path)) {
                db.prepare_cached("DELETE FROM files WHERE path = ?")?.execute([path])?;
            }
            Ok(())
        }));
    }
}

fn row(db: &Connection, path: &WorkspacePath) -> Result<Option<Row>> {
    let sql = "SELECT fingerprint, hash, facts, seal FROM files WHERE path = ?";
    let found = db.prepare_cached(sql)?.query_row([path], |row| {
        let (fingerprint, hash, packed, seal) = row.try_into()?;
        Ok(Row { fingerprint, hash: Hash(hash), packed, seal })
    });
    Ok(found.optional()?)
}

fn seal_of(hash: Hash, packed: &[u8]) -> i64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((REVISION, hash, packed)).cast_signed()
}

fn logged<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| tracing::warn!("the stored index: {}", error.message)).ok()
}
