//! Stores which files have which terms. This module owns the tables `texts` and `postings`.
//!
//! SQLite's own full-text index takes several times as long to fill as the rest of the index does.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension};
use rustc_hash::FxHashMap;
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;

use super::words::Term;

/// The ids of a group's files differ only in their last byte.
pub(super) const FILES_PER_GROUP: usize = 256;
const BUCKET_COUNT: usize = 256;

/// A document id identifies a file in these tables.
pub(super) type DocumentId = u32;

/// A strength says how much a file is about a term, from 0 to 255.
pub(super) type Strength = u8;

/// An entry is the four bytes of a term, the last byte of a file's id, and the strength.
type Entry = [u8; 6];

/// This is what is to be stored about one file.
pub(super) struct TextRecord {
    pub fingerprint: Option<i64>,
    pub terms: Vec<(Term, Strength)>,
}

/// This is a change to the rows of one group of files.
struct GroupChange {
    /// Whether a file's old entries are to go, indexed by the last byte of its id.
    is_replaced: [bool; FILES_PER_GROUP],
    /// The new entries, indexed by their bucket.
    added: Vec<Vec<u8>>,
}

pub(super) fn fingerprints(db: &Connection) -> Result<BTreeMap<WorkspacePath, Option<i64>>> {
    let mut select = db.prepare_cached("SELECT path, fingerprint FROM texts")?;
    Ok(select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

/// Returns a file's fingerprint, or `None` if the file is not stored.
pub(super) fn fingerprint(db: &Connection, path: &WorkspacePath) -> Result<Option<Option<i64>>> {
    let mut select = db.prepare_cached("SELECT fingerprint FROM texts WHERE path = ?")?;
    Ok(select.query_row([path], |row| row.get(0)).optional()?)
}

pub(super) fn file_count(db: &Connection) -> Result<usize> {
    Ok(db.query_row("SELECT count(*) FROM texts", [], |row| row.get(0))?)
}

pub(super) fn path_of(db: &Connection, id: DocumentId) -> Result<Option<WorkspacePath>> {
    let mut select = db.prepare_cached("SELECT path FROM texts WHERE id = ?")?;
    Ok(select.query_row([id], |row| row.get(0)).optional()?)
}

/// Replaces what is stored about some files. A file without a record is removed.
pub(super) fn replace(
    db: &Connection,
    files: &[(WorkspacePath, Option<TextRecord>)],
) -> Result<()> {
    let mut changes = BTreeMap::<DocumentId, GroupChange>::new();
    for (path, record) in files {
        let Some(id) = replace_text(db, path, record.as_ref())? else { continue };
        let change = changes.entry(id / FILES_PER_GROUP as DocumentId).or_default();
        change.is_replaced[id as usize % FILES_PER_GROUP] = true;

        for &(term, strength) in record.iter().flat_map(|record| &record.terms) {
            let [a, b, c, d] = term.to_le_bytes();
            change.added[bucket_of(term)].extend([a, b, c, d, id as u8, strength]);
        }
    }
    changes.into_iter().try_for_each(|(group, change)| change.apply(db, group))
}

/// Returns the files that have each of the terms.
pub(super) fn files_with(
    db: &Connection,
    terms: impl Iterator<Item = Term>,
) -> Result<FxHashMap<Term, Vec<(DocumentId, Strength)>>> {
    let last_id: Option<DocumentId> =
        db.query_row("SELECT max(id) FROM texts", [], |row| row.get(0))?;
    let mut found: FxHashMap<_, _> = terms.map(|term| (term, Vec::new())).collect();

    for group in 0..=last_id.unwrap_or(0) / FILES_PER_GROUP as DocumentId {
        let first_id = group * FILES_PER_GROUP as DocumentId;
        for (term, files) in &mut found {
            let row = read_row(db, group, bucket_of(*term))?;
            let of_term = entries(&row).filter(|entry| entry.starts_with(&term.to_le_bytes()));
            files.extend(
                of_term.map(|&[.., id, strength]| (first_id + DocumentId::from(id), strength)),
            );
        }
    }
    Ok(found)
}

impl Default for GroupChange {
    fn default() -> Self {
        Self { is_replaced: [false; FILES_PER_GROUP], added: vec![Vec::new(); BUCKET_COUNT] }
    }
}

impl GroupChange {
    fn apply(self, db: &Connection, group: DocumentId) -> Result<()> {
        let mut replace = db.prepare_cached("REPLACE INTO postings VALUES (?, ?, ?)")?;
        for (bucket, added) in self.added.into_iter().enumerate() {
            let old = read_row(db, group, bucket)?;
            let kept = entries(&old).filter(|&&[.., id, _]| !self.is_replaced[usize::from(id)]);
            let new: Vec<u8> = kept.flatten().copied().chain(added).collect();
            if new != old {
                replace.execute((bucket, group, new))?;
            }
        }
        Ok(())
    }
}

/// Updates or deletes a file's row, and returns its id. A file that had no row and needs none has
/// no id.
fn replace_text(
    db: &Connection,
    path: &WorkspacePath,
    record: Option<&TextRecord>,
) -> Result<Option<DocumentId>> {
    let id = if let Some(record) = record {
        let sql = "INSERT INTO texts (path, fingerprint) VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET fingerprint = ?2 RETURNING id";
        db.prepare_cached(sql)?.query_row((path, record.fingerprint), |row| row.get(0))
    } else {
        let sql = "DELETE FROM texts WHERE path = ? RETURNING id";
        db.prepare_cached(sql)?.query_row([path], |row| row.get(0))
    };
    Ok(id.optional()?)
}

fn read_row(db: &Connection, group: DocumentId, bucket: usize) -> Result<Vec<u8>> {
    let sql = "SELECT entries FROM postings WHERE file_group = ? AND bucket = ?";
    let row = db.prepare_cached(sql)?.query_row((group, bucket), |row| row.get(0));
    Ok(row.optional()?.unwrap_or_default())
}

fn entries(row: &[u8]) -> impl Iterator<Item = &Entry> {
    row.as_chunks().0.iter()
}

fn bucket_of(term: Term) -> usize {
    term as usize % BUCKET_COUNT
}
