//! Stores what each entry of the history did to the files. This module owns the table `changes`.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;

use super::{Change, PathState};

/// Selects an entry's changes to files. The two bytes are the tags of an absent path and a folder.
const FILES_OF_ENTRY: &str = "FROM changes WHERE operation = ? AND cover = 'undoable' AND NOT
    (substr(before, 1, 1) IN (X'2D', X'64') AND substr(after, 1, 1) IN (X'2D', X'64'))";

/// Says whether a recorded change can be taken back.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cover {
    Undoable,
    /// The path changed, but its content was not kept or undoing it could destroy the only copy.
    NotCovered,
    /// Only the history's view changed, as when a folder stops or starts being ignored.
    View,
}

super::stored_by_name!(Cover);

/// Adds a change to an entry, or replaces the one that it has for that path.
pub(crate) fn insert(db: &Connection, entry: i64, change: &Change, cover: Cover) -> Result<()> {
    let mut insert = db.prepare_cached("REPLACE INTO changes VALUES (?, ?, ?, ?, ?)")?;
    insert.execute((entry, &change.path, &change.before, &change.after, cover))?;
    Ok(())
}

pub(crate) fn delete_all(db: &Connection, entry: i64) -> Result<()> {
    db.prepare_cached("DELETE FROM changes WHERE operation = ?")?.execute([entry])?;
    Ok(())
}

/// Returns an entry's changes that have this cover, sorted by path.
pub(crate) fn with_cover(db: &Connection, entry: i64, cover: Cover) -> Result<Vec<Change>> {
    let sql = "SELECT path, before, after FROM changes
               WHERE operation = ? AND cover = ? ORDER BY path";
    let mut select = db.prepare_cached(sql)?;
    let changes = select.query_map((entry, cover), |row| {
        Ok(Change { path: row.get(0)?, before: row.get(1)?, after: row.get(2)? })
    })?;
    Ok(changes.collect::<Result<_, _>>()?)
}

/// Returns the changes of an entry that can be taken back, sorted by path.
pub(crate) fn undoable(db: &Connection, entry: i64) -> Result<Vec<Change>> {
    with_cover(db, entry, Cover::Undoable)
}

/// Counts an entry's changes that can be taken back and [affect a file](Change::affects_a_file).
pub(crate) fn count_files(db: &Connection, entry: i64) -> Result<usize> {
    let sql = format!("SELECT count(*) {FILES_OF_ENTRY}");
    Ok(db.prepare_cached(&sql)?.query_row([entry], |row| row.get(0))?)
}

/// Returns the first of those files whose paths contain `part`, in either case of ASCII.
pub(crate) fn first_files(
    db: &Connection,
    entry: i64,
    part: &str,
    limit: usize,
) -> Result<Vec<WorkspacePath>> {
    let sql = format!(
        "SELECT path {FILES_OF_ENTRY} AND instr(lower(CAST(path AS TEXT)), lower(?))
         ORDER BY path LIMIT ?"
    );
    let mut select = db.prepare_cached(&sql)?;
    Ok(select.query_map((entry, part, limit), |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// Whether an entry has a change at or below `top` that can be taken back.
pub(crate) fn any_within(db: &Connection, entry: i64, top: &WorkspacePath) -> Result<bool> {
    // `0` is the byte after `/`, and no path sorts after two bytes of 0xFF.
    let bound = |last: &[u8]| [top.as_bytes(), last].concat();
    let (start, end) =
        if top.is_root() { (Vec::new(), vec![0xFF; 2]) } else { (bound(b"/"), bound(b"0")) };
    let sql = "SELECT 1 FROM changes WHERE operation = ?1 AND cover = 'undoable'
               AND path >= ?2 AND path < ?4 AND (path = ?2 OR path >= ?3)";
    Ok(db.prepare_cached(sql)?.exists((entry, top, start, end))?)
}

/// Returns, for each path that the entries after `entry` changed, the state that it had at `entry`.
pub(crate) fn states_replaced_after(
    db: &Connection,
    entry: i64,
) -> Result<BTreeMap<WorkspacePath, PathState>> {
    let sql = "SELECT path, before FROM changes WHERE operation > ? ORDER BY operation";
    let mut select = db.prepare_cached(sql)?;
    let mut states = BTreeMap::new();
    for row in select.query_map([entry], |row| row.try_into())? {
        let (path, before) = row?;
        states.entry(path).or_insert(before);
    }
    Ok(states)
}

/// Returns all of an entry's changes, whatever their cover.
pub(crate) fn all(db: &Connection, entry: i64) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for cover in [Cover::Undoable, Cover::NotCovered, Cover::View] {
        changes.extend(with_cover(db, entry, cover)?);
    }
    Ok(changes)
}

/// Returns the first entry in which a path had this state, with whether it had it before that
/// entry.
pub(crate) fn first_with_state(
    db: &Connection,
    path: &WorkspacePath,
    state: &PathState,
) -> Result<Option<(i64, bool)>> {
    let sql = "SELECT operation, before = ?2 FROM changes
               WHERE path = ?1 AND ?2 IN (before, after) ORDER BY operation LIMIT 1";
    Ok(db.prepare_cached(sql)?.query_row((path, state), |row| row.try_into()).optional()?)
}
