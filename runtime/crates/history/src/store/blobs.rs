//! Stores file contents as blobs, which are compressed and named by their hash so that equal
//! contents are stored once. This module owns the table `blobs`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{self, Read, Write};

use rusqlite::Connection;
use sha2::{Digest, Sha256};
use workgate_base::error::{About, Code, Error, Result};
use workgate_base::hash::Hash;
use zstd::bulk::Compressor;

use super::PathState;

thread_local! {
    /// Each thread reuses its compressor, because making one costs more than compressing a typical
    /// source file.
    static COMPRESSOR: RefCell<Compressor<'static>> =
        RefCell::new(Compressor::new(1).expect("1 is a level of compression"));
}

/// A file's content that has been hashed and compressed, and is ready to be stored. Compressing is
/// a step of its own so that it can be done outside the database's write lock.
pub struct CompressedBlob {
    /// The hash of the uncompressed content.
    pub hash: Hash,
    /// The length of the uncompressed content in bytes.
    size: u64,
    /// The content in pieces, each of which is compressed separately and becomes one row.
    pieces: Vec<Vec<u8>>,
}

impl CompressedBlob {
    pub fn new(content: impl Read) -> io::Result<Self> {
        let mut pieces = Vec::new();
        let (hash, size) = Hash::of_stream(content, |piece| {
            pieces.push(COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(piece))?);
            Ok(())
        })?;
        Ok(Self { hash, size, pieces })
    }

    /// Returns the state of a file that has this content and the given mode.
    pub(crate) fn file_state(&self, mode: u32) -> PathState {
        PathState::File { hash: self.hash, mode, size: self.size }
    }

    /// Returns the number of bytes that the content takes when compressed.
    pub(crate) fn stored_size(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.len() as u64).sum()
    }

    /// Stores the blob, unless it is stored already.
    pub fn insert(&self, db: &Connection) -> Result<()> {
        let mut insert = db.prepare_cached("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)")?;
        for (number, piece) in self.pieces.iter().enumerate() {
            insert.execute((self.hash.0, number, piece))?;
        }
        Ok(())
    }
}

pub fn contains(db: &Connection, hash: Hash) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?")?.exists([hash.0])?)
}

/// Writes the content of a blob to `out`. Fails if the blob is missing or does not match its hash,
/// in which case part of it may have been written.
pub fn copy(db: &Connection, hash: Hash, out: &mut impl Write) -> Result<()> {
    let mut select = db.prepare_cached("SELECT data FROM blobs WHERE hash = ? ORDER BY piece")?;
    let mut hasher = Sha256::new();
    for piece in select.query_map([hash.0], |row| row.get::<_, Vec<u8>>(0))? {
        let bytes = zstd::decode_all(&*piece?).about("stored content")?;
        hasher.update(&bytes);
        out.write_all(&bytes).about("stored content")?;
    }

    if Hash(hasher.finalize().into()) == hash {
        return Ok(());
    }
    Err(Error::new(
        Code::NotFound,
        "the content is not in the store",
        "It was too large to keep, or has been pruned. Git or a backup may have it.",
    ))
}

/// Reads the whole content of a blob into memory.
pub fn load(db: &Connection, hash: Hash) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    copy(db, hash, &mut bytes)?;
    Ok(bytes)
}

/// Returns the number of bytes that a blob takes in the store, which is 0 if it is not there.
pub(crate) fn stored_size(db: &Connection, hash: Hash) -> Result<u64> {
    let sql = "SELECT coalesce(sum(length(data)), 0) FROM blobs WHERE hash = ?";
    Ok(db.prepare_cached(sql)?.query_row([hash.0], |row| row.get(0))?)
}

/// Returns the number of bytes that each blob takes in the store.
pub(crate) fn stored_sizes(db: &Connection) -> Result<HashMap<Hash, u64>> {
    let mut select = db.prepare("SELECT hash, sum(length(data)) FROM blobs GROUP BY hash")?;
    let sizes = select.query_map([], |row| Ok((Hash(row.get(0)?), row.get(1)?)))?;
    Ok(sizes.collect::<Result<_, _>>()?)
}

pub(crate) fn delete(db: &Connection, hash: Hash) -> Result<()> {
    db.prepare_cached("DELETE FROM blobs WHERE hash = ?")?.execute([hash.0])?;
    Ok(())
}
