//! Stores the facts of each file in `index.db`, where all runtimes of a workspace read them.
//!
//! Everything here can be made again from the workspace, so errors are logged and not returned.
//! Facts that cannot be saved stay in memory, and those that cannot be read are parsed again.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use rusqlite::{Connection, OptionalExtension, Row};
use rusqlite_migration::M;
use rustc_hash::FxHashMap;
use workgate_base::database::{Database, Durability, now_millis};
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_grammars::Facts;
use workgate_workspace::WorkspacePath;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::loaded::LoadedFacts;
use super::parts::{FORMAT, Part};

const MIGRATIONS: &[M<'static>] = &[
    M::up(include_str!("schema/1.sql")),
    M::up(include_str!("schema/2.sql")),
    M::up(include_str!("schema/3.sql")),
];

/// A row is kept for this long after its file has changed, for the queries that began before.
const GRACE_PERIOD: Duration = Duration::from_secs(5 * 60);

/// The facts that were used most stay in memory between queries, up to this size.
const MAX_CACHED_BYTES: u64 = 16 << 20;

/// Rows that other code has made are never used.
static REVISION: LazyLock<i64> = LazyLock::new(|| {
    xxh3_64_with_seed(workgate_grammars::REVISION.as_bytes(), FORMAT).cast_signed()
});

/// The store is the table `files`, with the tables of their parts.
pub(super) struct FactsStore {
    database: Arc<Database>,
    cache: Cache<StoredVersion, Arc<LoadedFacts>, BySize>,
    /// The rows whose parts have turned out to be missing or damaged.
    lost_rows: Mutex<Vec<i64>>,
    has_pruned: AtomicBool,
}

/// A file entry is the result of reading one version of a source file.
#[derive(Clone)]
pub(super) struct FileEntry {
    /// The fingerprint of the file's stamp, if the stamp was old enough to vouch for the content.
    pub fingerprint: Option<i64>,
    /// The hash of the file's content.
    pub hash: Hash,
    /// This is `None` if the file was skipped, and so has no facts.
    pub counts: Option<Counts>,
    pub place: FactsPlace,
}

/// These are the sizes of a file's facts.
#[derive(Clone, Copy)]
pub(super) struct Counts {
    /// The number of symbols that users see.
    pub symbols: u32,
    pub references: u32,
}

/// This says where a file's facts are.
#[derive(Clone)]
pub(super) enum FactsPlace {
    Stored(StoredVersion),
    /// They are of a text that is not on disk, or could not be stored.
    InMemory(Arc<LoadedFacts>),
}

/// A stored version names a row. Its content tells it from a row of that id in another database.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct StoredVersion {
    row: i64,
    content: u64,
}

/// An update is what is to be stored about a file that has been read.
pub(super) enum Update {
    /// The stored entry has the right content, and now this fingerprint.
    Touched(FileEntry),
    Parsed(Box<ParsedFile>),
}

/// A parsed file is a version that the store does not have yet.
pub(super) struct ParsedFile {
    fingerprint: Option<i64>,
    hash: Hash,
    facts: Option<Facts>,
    /// The bytes of each of [`Part::ALL`], or nothing if there are no facts.
    parts: Vec<Vec<u8>>,
}

#[derive(Clone)]
struct BySize;

pub(super) fn database_in(state_folder: &Path) -> Database {
    Database::new(state_folder.join("index.db"), MIGRATIONS).expendable()
}

pub(super) fn ok_or_log<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| tracing::warn!("the stored index: {}", error.message)).ok()
}

impl FactsStore {
    pub(super) fn new(database: Arc<Database>) -> Self {
        // A shard holds only its share of the bytes, and many would be too small for a large file.
        let mut options = OptionsBuilder::new();
        options.shards(2).estimated_items_capacity(4096).weight_capacity(MAX_CACHED_BYTES);
        let options = options.build().expect("the options are valid");
        let (hasher, lifecycle) = (DefaultHashBuilder::default(), DefaultLifecycle::default());
        let cache = Cache::with_options(options, BySize, hasher, lifecycle);
        Self { database, cache, lost_rows: Mutex::default(), has_pruned: AtomicBool::new(false) }
    }

    /// Returns the entries of all files.
    pub(super) fn all_entries(&self) -> FxHashMap<WorkspacePath, FileEntry> {
        let entries = self.database.read(|db| {
            let sql = format!(
                "SELECT {ENTRY_COLUMNS}, path FROM files NOT INDEXED
                 WHERE revision = ? AND replaced IS NULL"
            );
            let mut select = db.prepare(&sql)?;
            let rows = select.query_map([*REVISION], |row| Ok((row.get(5)?, entry_of(row)?)))?;
            Ok(rows.collect::<Result<_, _>>()?)
        });
        ok_or_log(entries).unwrap_or_default()
    }

    /// Returns the entry of each path, in the order of the paths.
    pub(super) fn entries_of(&self, paths: &[WorkspacePath]) -> Vec<Option<FileEntry>> {
        let entries = self.database.read(|db| paths.iter().map(|path| select(db, path)).collect());
        ok_or_log(entries).unwrap_or_else(|| vec![None; paths.len()])
    }

    /// Stores the updates in one transaction, and returns the files' new entries.
    pub(super) fn save(
        &self,
        updates: Vec<(WorkspacePath, Update)>,
    ) -> Vec<(WorkspacePath, FileEntry)> {
        if updates.is_empty() {
            return Vec::new();
        }

        let saved = self.database.write(Durability::Deferred, |db| {
            delete_old_rows(db)?;
            updates
                .iter()
                .map(|(path, update)| Ok((path.clone(), update.save(db, path)?)))
                .collect()
        });
        ok_or_log(saved).unwrap_or_else(|| {
            updates.into_iter().map(|(path, update)| (path, update.into_unsaved_entry())).collect()
        })
    }

    /// Gives up the rows of files that are gone, and all that other revisions have made.
    ///
    /// A runtime does this only once. Two of different revisions would else take turns at pruning
    /// each other's rows, and at making their own again.
    pub(super) fn prune<'a>(&self, gone: impl Iterator<Item = &'a WorkspacePath>) {
        if self.has_pruned.swap(true, Ordering::Relaxed) {
            return;
        }
        ok_or_log(self.database.write(Durability::Deferred, |db| {
            let sql = "UPDATE files INDEXED BY current_files SET replaced = ?
                       WHERE revision != ? AND replaced IS NULL";
            db.execute(sql, [now_millis(), *REVISION])?;
            for path in gone {
                mark_as_replaced(db, path)?;
            }
            delete_old_rows(db)
        }));
    }

    /// Deletes the rows that have failed a query. Returns whether there were any.
    pub(super) fn delete_lost_rows(&self) -> bool {
        let rows = std::mem::take(&mut *self.lost_rows.lock());
        if !rows.is_empty() {
            ok_or_log(self.database.write(Durability::Deferred, |db| {
                let mut delete = db.prepare("DELETE FROM files WHERE id = ?")?;
                Ok(rows.iter().try_for_each(|row| delete.execute([row]).map(drop))?)
            }));
        }
        !rows.is_empty()
    }

    /// Returns a version's facts, or `None` if they are lost.
    pub(super) fn load(&self, version: StoredVersion) -> Option<Arc<LoadedFacts>> {
        let read = || {
            let bytes = self.parts(Part::Facts, &[version]).pop().flatten().ok_or(())?;
            let facts = postcard::from_bytes(&bytes).map_err(drop)?;
            Ok::<_, ()>(Arc::new(LoadedFacts::new(facts)))
        };
        self.cache.get_or_insert_with(&version, read).ok()
    }

    /// Returns one part of each version, or `None` where that is lost.
    pub(super) fn parts(&self, part: Part, versions: &[StoredVersion]) -> Vec<Option<Vec<u8>>> {
        let rows = self.database.read(|db| {
            let sql = format!("SELECT checksum, bytes FROM {} WHERE file = ?", table_of(part));
            let mut select = db.prepare_cached(&sql)?;
            let mut read = |row| select.query_row([row], |row| row.try_into()).optional();
            Ok(versions.iter().map(|version| read(version.row)).collect::<Result<_, _>>()?)
        });
        let rows: Vec<Option<(i64, Vec<u8>)>> =
            ok_or_log(rows).unwrap_or_else(|| vec![None; versions.len()]);

        let check = |(row, version): (Option<(i64, Vec<u8>)>, &StoredVersion)| {
            let sound = row.filter(|(checksum, bytes)| *checksum == version.checksum_of(bytes));
            if sound.is_none() {
                self.lost_rows.lock().push(version.row);
            }
            sound.map(|(_, bytes)| bytes)
        };
        rows.into_iter().zip(versions).map(check).collect()
    }
}

impl FileEntry {
    /// Makes an entry that holds its facts itself. `None` marks a file as skipped.
    pub(super) fn in_memory(fingerprint: Option<i64>, hash: Hash, facts: Option<Facts>) -> Self {
        let counts = facts.as_ref().map(Counts::of);
        let loaded = Arc::new(LoadedFacts::new(facts.unwrap_or_default()));
        Self { fingerprint, hash, counts, place: FactsPlace::InMemory(loaded) }
    }
}

impl Counts {
    fn of(facts: &Facts) -> Self {
        Self {
            symbols: facts.shown_symbols().count() as u32,
            references: facts.references.len() as u32,
        }
    }
}

impl StoredVersion {
    fn checksum_of(self, bytes: &[u8]) -> i64 {
        xxh3_64_with_seed(bytes, self.content ^ REVISION.cast_unsigned()).cast_signed()
    }
}

impl Update {
    /// Packs the parts, which is work that needs no lock on the database.
    pub(super) fn parsed(fingerprint: Option<i64>, hash: Hash, facts: Option<Facts>) -> Self {
        let parts = facts.iter().flat_map(|facts| Part::ALL.map(|part| part.pack(facts))).collect();
        Self::Parsed(Box::new(ParsedFile { fingerprint, hash, facts, parts }))
    }

    fn save(&self, db: &Connection, path: &WorkspacePath) -> Result<FileEntry> {
        let entry = match self {
            Self::Touched(entry) => entry.clone(),
            // Another runtime may have stored the same version meanwhile.
            Self::Parsed(file) => match select(db, path)?.filter(|entry| entry.hash == file.hash) {
                Some(entry) => FileEntry { fingerprint: file.fingerprint, ..entry },
                None => return file.insert(db, path),
            },
        };

        if let FactsPlace::Stored(version) = entry.place {
            let mut update = db.prepare_cached("UPDATE files SET fingerprint = ? WHERE id = ?")?;
            update.execute((entry.fingerprint, version.row))?;
        }
        Ok(entry)
    }

    fn into_unsaved_entry(self) -> FileEntry {
        match self {
            Self::Touched(entry) => entry,
            Self::Parsed(file) => FileEntry::in_memory(file.fingerprint, file.hash, file.facts),
        }
    }
}

impl ParsedFile {
    fn insert(&self, db: &Connection, path: &WorkspacePath) -> Result<FileEntry> {
        mark_as_replaced(db, path)?;

        let Self { fingerprint, hash, .. } = *self;
        let counts = self.facts.as_ref().map(Counts::of);
        let (symbols, references) = counts.map(|it| (it.symbols, it.references)).unzip();
        let sql = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)";
        let values = (path, *REVISION, fingerprint, hash.0, symbols, references);
        let row = db.prepare_cached(sql)?.insert(values)?;

        let version = StoredVersion { row, content: hash.short() };
        for (part, bytes) in Part::ALL.into_iter().zip(&self.parts) {
            let sql = format!("INSERT INTO {} VALUES (?, ?, ?)", table_of(part));
            db.prepare_cached(&sql)?.execute((row, version.checksum_of(bytes), bytes))?;
        }
        Ok(FileEntry { fingerprint, hash, counts, place: FactsPlace::Stored(version) })
    }
}

impl Weighter<StoredVersion, Arc<LoadedFacts>> for BySize {
    fn weight(&self, _: &StoredVersion, loaded: &Arc<LoadedFacts>) -> u64 {
        (size_of::<LoadedFacts>() + loaded.size_in_memory()) as u64
    }
}

/// These are the columns that [`entry_of`] reads.
const ENTRY_COLUMNS: &str = "id, fingerprint, hash, symbol_count, reference_count";

fn entry_of(row: &Row<'_>) -> rusqlite::Result<FileEntry> {
    let (id, fingerprint, hash, symbols, references): (_, _, _, Option<_>, _) = row.try_into()?;
    let hash = Hash(hash);
    Ok(FileEntry {
        fingerprint,
        hash,
        counts: symbols.zip(references).map(|(symbols, references)| Counts { symbols, references }),
        place: FactsPlace::Stored(StoredVersion { row: id, content: hash.short() }),
    })
}

fn select(db: &Connection, path: &WorkspacePath) -> Result<Option<FileEntry>> {
    let sql = format!(
        "SELECT {ENTRY_COLUMNS} FROM files WHERE path = ? AND revision = ? AND replaced IS NULL"
    );
    Ok(db.prepare_cached(&sql)?.query_row((path, *REVISION), entry_of).optional()?)
}

fn mark_as_replaced(db: &Connection, path: &WorkspacePath) -> Result<()> {
    let sql = "UPDATE files SET replaced = ? WHERE path = ? AND revision = ? AND replaced IS NULL";
    db.prepare_cached(sql)?.execute((now_millis(), path, *REVISION))?;
    Ok(())
}

fn delete_old_rows(db: &Connection) -> Result<()> {
    let limit = now_millis() - GRACE_PERIOD.as_millis() as i64;
    db.prepare_cached("DELETE FROM files WHERE replaced < ?")?.execute([limit])?;
    Ok(())
}

fn table_of(part: Part) -> &'static str {
    match part {
        Part::Facts => "facts",
        Part::DefinedNames => "defined_names",
        Part::UsedNames => "used_names",
        Part::Spellings => "spellings",
    }
}
