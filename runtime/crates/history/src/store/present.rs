//! Stores the files as the last entry left them. This module owns the tables `present` and
//! `present_summary`.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, Row};
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_workspace::WorkspacePath;

use super::{Change, PathState, blobs};

/// The state that stands for a folder whose content the history does not follow.
pub(crate) const IGNORED_FOLDER: PathState = PathState::Opaque { fingerprint: 0 };

/// The hash of a file that is known by its git blob alone, and has not been read. It never gets
/// into an entry.
pub(crate) const UNREAD: Hash = Hash([0; 32]);

/// The record of one path.
#[derive(Clone, PartialEq)]
pub(crate) struct PresentRow {
    pub state: PathState,
    /// A fingerprint of the path's metadata, which shows whether the path has changed. `None` means
    /// that the path must be read again.
    pub stamp: Option<i64>,
    /// The number of bytes that the file's content takes in the store.
    pub stored: u64,
    /// The id under which git has the file's content, if the store does not have it yet.
    pub git_blob: Option<String>,
}

/// What is known of the table as a whole.
pub(crate) struct PresentSummary {
    /// Whether the first copy has been made, so that a path without a row did not exist.
    pub is_complete: bool,
    /// The number of bytes that the files take in the store.
    pub stored: u64,
}

impl PresentRow {
    /// Makes a row that has no content in the store or in git.
    pub(crate) fn new(state: PathState, stamp: Option<i64>) -> Self {
        Self { state, stamp, stored: 0, git_blob: None }
    }

    pub(crate) fn is_unread(&self) -> bool {
        self.state.hash() == Some(UNREAD)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            state: row.get(1)?,
            stamp: row.get(2)?,
            stored: row.get(3)?,
            git_blob: row.get(4)?,
        })
    }
}

pub(crate) fn summary(db: &Connection) -> Result<PresentSummary> {
    let mut select = db.prepare_cached("SELECT is_complete, stored FROM present_summary")?;
    let (is_complete, stored) = select.query_row([], |row| row.try_into())?;
    Ok(PresentSummary { is_complete, stored })
}

pub(crate) fn set_complete(db: &Connection) -> Result<()> {
    db.execute("UPDATE present_summary SET is_complete = true", [])?;
    Ok(())
}

pub(crate) fn row(db: &Connection, path: &WorkspacePath) -> Result<Option<PresentRow>> {
    let mut select = db.prepare_cached("SELECT * FROM present WHERE path = ?")?;
    Ok(select.query_row([path], PresentRow::from_row).optional()?)
}

/// Stores a path's row, or deletes it if the path is absent.
pub(crate) fn set(db: &Connection, path: &WorkspacePath, row: &PresentRow) -> Result<()> {
    if !row.state.exists() {
        db.prepare_cached("DELETE FROM present WHERE path = ?")?.execute([path])?;
        return Ok(());
    }
    let sql = "INSERT INTO present VALUES (?1, ?2, ?3, ?4, ?5)
               ON CONFLICT DO UPDATE SET node = ?2, stamp = ?3, stored = ?4, git_blob = ?5";
    db.prepare_cached(sql)?.execute((path, &row.state, row.stamp, row.stored, &row.git_blob))?;
    Ok(())
}

/// Takes on the states that Workgate's own changes have left.
pub(crate) fn apply<'a>(
    db: &Connection,
    changes: impl IntoIterator<Item = &'a Change>,
) -> Result<()> {
    for Change { path, after, .. } in changes {
        let stored = after.hash().map_or(Ok(0), |hash| blobs::stored_size(db, hash))?;
        set(db, path, &PresentRow { stored, ..PresentRow::new(after.clone(), None) })?;
    }
    Ok(())
}

pub(crate) fn stamps(db: &Connection) -> Result<BTreeMap<WorkspacePath, Option<i64>>> {
    let mut select = db.prepare_cached("SELECT path, stamp FROM present")?;
    Ok(select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

/// Returns the paths that must be read again, whether or not a change to them is reported.
pub(crate) fn unstamped_paths(db: &Connection) -> Result<Vec<WorkspacePath>> {
    let mut select = db.prepare_cached("SELECT path FROM present WHERE stamp IS NULL")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// Returns the rows of the files whose content only git has, sorted by path.
pub(crate) fn rows_in_git(db: &Connection) -> Result<Vec<(WorkspacePath, PresentRow)>> {
    let mut select = db.prepare_cached("SELECT * FROM present WHERE git_blob IS NOT NULL")?;
    let rows = select.query_map([], |row| Ok((row.get(0)?, PresentRow::from_row(row)?)))?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// Returns the state of every path that exists.
pub(crate) fn states(db: &Connection) -> Result<BTreeMap<WorkspacePath, PathState>> {
    let mut select = db.prepare_cached("SELECT path, node FROM present")?;
    Ok(select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

/// Returns the paths whose content is not kept. Files come first, since the user is less surprised
/// that an ignored folder is left out.
pub(crate) fn opaque_paths(db: &Connection) -> Result<Vec<WorkspacePath>> {
    let sql = "SELECT path FROM present INDEXED BY present_opaque
               WHERE node < X'40' AND node > X'3F' ORDER BY node = ?, path";
    let mut select = db.prepare_cached(sql)?;
    Ok(select.query_map([IGNORED_FOLDER], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
