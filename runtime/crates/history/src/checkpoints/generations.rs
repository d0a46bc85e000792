//! Stores the baseline: every state of every path, with the generations in which that state held. A
//! snapshot is therefore just a number, and comparing two reads only the rows that changed.
//!
//! This module owns the tables `baseline` and `baseline_state`.

use std::collections::{BTreeMap, HashMap};

use rusqlite::{Connection, OptionalExtension};
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;

use crate::store::{Change, PathState};

/// The number of a snapshot of the baseline. It rises with each batch of changes that is stored.
pub type Generation = i64;

/// The state that stands for a folder whose content the baseline does not follow.
pub(crate) const IGNORED_FOLDER: PathState = PathState::Opaque { fingerprint: 0 };

/// The baseline's present record of one path.
#[derive(Clone)]
pub(super) struct BaselineRow {
    pub state: PathState,
    /// A fingerprint of the path's metadata, which shows whether the path has changed. `None` means
    /// that the path must be read again.
    pub stamp: Option<i64>,
    /// The number of bytes that the file's content takes in the store.
    pub stored: u64,
}

/// The changes to the workspace between two generations of the baseline.
#[derive(Default)]
pub struct BaselineDifference {
    pub changes: Vec<Change>,
    /// Paths that changed, or may have, in a way that cannot be taken back.
    pub not_covered: Vec<WorkspacePath>,
}

/// Returns the latest generation, and the number of bytes that its files take in the store.
pub(super) fn state(db: &Connection) -> Result<(Generation, u64)> {
    Ok(db.prepare_cached("SELECT * FROM baseline_state")?.query_row([], |row| row.try_into())?)
}

pub(crate) fn set_state(db: &Connection, generation: Generation, stored: u64) -> Result<()> {
    db.prepare_cached("UPDATE baseline_state SET generation = ?, stored = ?")?
        .execute((generation, stored))?;
    Ok(())
}

pub(super) fn row(db: &Connection, path: &WorkspacePath) -> Result<Option<BaselineRow>> {
    let sql = "SELECT node, stamp, stored FROM baseline WHERE path = ? AND until IS NULL";
    let found = db.prepare_cached(sql)?.query_row([path], |row| {
        Ok(BaselineRow { state: row.get(0)?, stamp: row.get(1)?, stored: row.get(2)? })
    });
    Ok(found.optional()?)
}

pub(super) fn stamps(db: &Connection) -> Result<HashMap<WorkspacePath, Option<i64>>> {
    let mut select = db.prepare_cached("SELECT path, stamp FROM baseline WHERE until IS NULL")?;
    Ok(select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

pub(crate) fn restamp(db: &Connection, path: &WorkspacePath, stamp: Option<i64>) -> Result<()> {
    db.prepare_cached("UPDATE baseline SET stamp = ? WHERE path = ? AND until IS NULL")?
        .execute((stamp, path))?;
    Ok(())
}

/// Ends the path's present row at `generation`, and begins `new` there unless the path is absent.
pub(super) fn replace(
    db: &Connection,
    generation: Generation,
    path: &WorkspacePath,
    new: &BaselineRow,
) -> Result<()> {
    db.prepare_cached("UPDATE baseline SET until = ? WHERE path = ? AND until IS NULL")?
        .execute((generation, path))?;
    if new.state.exists() {
        db.prepare_cached("INSERT INTO baseline VALUES (?, ?, NULL, ?, ?, ?)")?
            .execute((path, generation, &new.state, new.stamp, new.stored))?;
    }
    Ok(())
}

pub(crate) fn state_at(
    db: &Connection,
    generation: Generation,
    path: &WorkspacePath,
) -> Result<PathState> {
    let sql = "SELECT node FROM baseline
               WHERE path = ?1 AND since <= ?2 AND (until IS NULL OR until > ?2)";
    let found = db.prepare_cached(sql)?.query_row((path, generation), |row| row.get(0));
    Ok(found.optional()?.unwrap_or(PathState::Absent))
}

/// Returns the state of every path that existed in a generation.
pub fn all_states_at(
    db: &Connection,
    generation: Generation,
) -> Result<BTreeMap<WorkspacePath, PathState>> {
    let sql = "SELECT path, node FROM baseline WHERE since <= ?1 AND (until IS NULL OR until > ?1)";
    let mut select = db.prepare_cached(sql)?;
    Ok(select.query_map([generation], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

/// Returns the present paths whose content the baseline does not hold. Files come first, since the
/// user is less surprised that an ignored folder is left out.
pub(crate) fn opaque_paths(db: &Connection) -> Result<Vec<WorkspacePath>> {
    let sql = "SELECT path FROM baseline INDEXED BY baseline_opaque
               WHERE until IS NULL AND node < X'40' AND node > X'3F' ORDER BY node = ?, path";
    let mut select = db.prepare_cached(sql)?;
    Ok(select.query_map([IGNORED_FOLDER], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub(crate) fn paths_changed_since(
    db: &Connection,
    generation: Generation,
) -> Result<Vec<WorkspacePath>> {
    let sql = "SELECT path FROM baseline INDEXED BY baseline_since WHERE since > ?1 UNION ALL
               SELECT path FROM baseline INDEXED BY baseline_until WHERE until > ?1";
    let mut select = db.prepare_cached(sql)?;
    let mut paths: Vec<_> =
        select.query_map([generation], |row| row.get(0))?.collect::<Result<_, _>>()?;
    paths.sort_unstable();
    paths.dedup();
    Ok(paths)
}

pub(super) fn difference(
    db: &Connection,
    from: Generation,
    to: Generation,
) -> Result<BaselineDifference> {
    let mut difference = BaselineDifference::default();
    for path in paths_changed_since(db, from)? {
        let before = state_at(db, from, &path)?;
        let after = state_at(db, to, &path)?;
        // A file was neither created nor deleted if its folder merely stopped or started being
        // ignored.
        let is_out_of_view = |state: &PathState, generation| -> Result<bool> {
            Ok(!state.exists() && is_in_an_opaque_folder(db, generation, &path)?)
        };
        let is_new_build_output = !before.exists() && after == IGNORED_FOLDER;
        if before == after
            || is_new_build_output
            || is_out_of_view(&before, from)?
            || is_out_of_view(&after, to)?
        {
            continue;
        }

        // A stored file can be brought back even if the file that replaced it could not be stored.
        if before.is_opaque() || after == IGNORED_FOLDER || (after.is_opaque() && !before.exists())
        {
            difference.not_covered.push(path);
        } else {
            difference.changes.push(Change { path, before, after });
        }
    }
    Ok(difference)
}

/// Returns every state in the table, past or present.
pub(crate) fn all_states(db: &Connection) -> Result<Vec<PathState>> {
    let mut select = db.prepare("SELECT node FROM baseline")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// Deletes the past states that are part of none of these generations.
pub(crate) fn keep_only(db: &Connection, pinned: &[Generation]) -> Result<()> {
    let sql = "DELETE FROM baseline WHERE until IS NOT NULL AND NOT EXISTS (
                   SELECT 1 FROM json_each(?) WHERE since <= value AND value < until
               )";
    db.execute(sql, [format!("{pinned:?}")])?;
    Ok(())
}

fn is_in_an_opaque_folder(
    db: &Connection,
    generation: Generation,
    path: &WorkspacePath,
) -> Result<bool> {
    for folder in path.ancestors() {
        match state_at(db, generation, &folder)? {
            PathState::Absent => {}
            nearest => return Ok(nearest == IGNORED_FOLDER),
        }
    }
    Ok(false)
}
