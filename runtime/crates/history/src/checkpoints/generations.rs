//! The baseline's table. It holds every state of every path with the generations in which that
//! state held, so a snapshot is a number and comparing two costs only what changed.

use std::collections::{BTreeMap, HashMap};

use rusqlite::{Connection, OptionalExtension};
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;

use crate::store::{Change, Node};

pub type Generation = i64;

/// Stands for a folder whose content the baseline does not follow.
pub const IGNORED_FOLDER: Node = Node::Opaque { fingerprint: 0 };

/// The present state of one path.
#[derive(Clone)]
pub struct Row {
    pub node: Node,
    pub stamp: Option<i64>,
    /// The bytes that its content takes in the store.
    pub stored: u64,
}

/// What happened to the workspace since some generation.
#[derive(Default)]
pub struct Difference {
    pub changes: Vec<Change>,
    /// Paths that changed, or may have, in a way that cannot be taken back.
    pub not_covered: Vec<WorkspacePath>,
}

/// The latest generation, and the bytes that its files take.
pub fn state(db: &Connection) -> Result<(Generation, u64)> {
    Ok(db.prepare_cached("SELECT * FROM baseline_state")?.query_row([], |row| row.try_into())?)
}

pub fn set_state(db: &Connection, generation: Generation, stored: u64) -> Result<()> {
    db.prepare_cached("UPDATE baseline_state SET generation = ?, stored = ?")?
        .execute((generation, stored))?;
    Ok(())
}

pub fn row(db: &Connection, path: &WorkspacePath) -> Result<Option<Row>> {
    let sql = "SELECT node, stamp, stored FROM baseline WHERE path = ? AND until IS NULL";
    let found = db.prepare_cached(sql)?.query_row([path], |row| {
        Ok(Row { node: row.get(0)?, stamp: row.get(1)?, stored: row.get(2)? })
    });
    Ok(found.optional()?)
}

pub fn stamps(db: &Connection) -> Result<HashMap<WorkspacePath, Option<i64>>> {
    let mut select = db.prepare_cached("SELECT path, stamp FROM baseline WHERE until IS NULL")?;
    Ok(select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

pub fn restamp(db: &Connection, path: &WorkspacePath, stamp: Option<i64>) -> Result<()> {
    db.prepare_cached("UPDATE baseline SET stamp = ? WHERE path = ? AND until IS NULL")?
        .execute((stamp, path))?;
    Ok(())
}

/// Ends the path's present state, and begins this one.
pub fn replace(
    db: &Connection,
    generation: Generation,
    path: &WorkspacePath,
    new: &Row,
) -> Result<()> {
    db.prepare_cached("UPDATE baseline SET until = ? WHERE path = ? AND until IS NULL")?
        .execute((generation, path))?;
    if new.node.exists() {
        db.prepare_cached("INSERT INTO baseline VALUES (?, ?, NULL, ?, ?, ?)")?
            .execute((path, generation, &new.node, new.stamp, new.stored))?;
    }
    Ok(())
}

pub fn node_at(db: &Connection, generation: Generation, path: &WorkspacePath) -> Result<Node> {
    let sql = "SELECT node FROM baseline
               WHERE path = ?1 AND since <= ?2 AND (until IS NULL OR until > ?2)";
    let found = db.prepare_cached(sql)?.query_row((path, generation), |row| row.get(0));
    Ok(found.optional()?.unwrap_or(Node::Absent))
}

pub fn all_at(db: &Connection, generation: Generation) -> Result<BTreeMap<WorkspacePath, Node>> {
    let sql = "SELECT path, node FROM baseline WHERE since <= ?1 AND (until IS NULL OR until > ?1)";
    let mut select = db.prepare_cached(sql)?;
    Ok(select.query_map([generation], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

/// Files first: an ignored folder is less of a surprise.
pub fn opaque_now(db: &Connection) -> Result<Vec<WorkspacePath>> {
    let sql = "SELECT path FROM baseline INDEXED BY baseline_opaque
               WHERE until IS NULL AND node < X'40' AND node > X'3F' ORDER BY node = ?, path";
    let mut select = db.prepare_cached(sql)?;
    Ok(select.query_map([IGNORED_FOLDER], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub fn paths_changed_since(db: &Connection, generation: Generation) -> Result<Vec<WorkspacePath>> {
    let sql = "SELECT path FROM baseline INDEXED BY baseline_since WHERE since > ?1 UNION ALL
               SELECT path FROM baseline INDEXED BY baseline_until WHERE until > ?1";
    let mut select = db.prepare_cached(sql)?;
    let mut paths: Vec<_> =
        select.query_map([generation], |row| row.get(0))?.collect::<Result<_, _>>()?;
    paths.sort_unstable();
    paths.dedup();
    Ok(paths)
}

pub fn difference(db: &Connection, from: Generation, to: Generation) -> Result<Difference> {
    let mut difference = Difference::default();
    for path in paths_changed_since(db, from)? {
        let (before, after) = (node_at(db, from, &path)?, node_at(db, to, &path)?);
        // A file that comes into view because an ignore rule went was not created, nor the reverse.
        let is_out_of_view = |node: &Node, generation| -> Result<bool> {
            Ok(!node.exists() && is_in_an_opaque_folder(db, generation, &path)?)
        };
        let is_new_build_output = !before.exists() && after == IGNORED_FOLDER;
        if before == after
            || is_new_build_output
            || is_out_of_view(&before, from)?
            || is_out_of_view(&after, to)?
        {
            continue;
        }

        // What replaced a known file does not matter to getting that file back.
        if before.is_opaque() || after == IGNORED_FOLDER || (after.is_opaque() && !before.exists())
        {
            difference.not_covered.push(path);
        } else {
            difference.changes.push(Change { path, before, after });
        }
    }
    Ok(difference)
}

/// Every state in the table, past or present.
pub fn all_nodes(db: &Connection) -> Result<Vec<Node>> {
    let mut select = db.prepare("SELECT node FROM baseline")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// Deletes the past states that are part of none of these generations.
pub fn keep_only(db: &Connection, pinned: &[Generation]) -> Result<()> {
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
        match node_at(db, generation, &folder)? {
            Node::Absent => {}
            nearest => return Ok(nearest == IGNORED_FOLDER),
        }
    }
    Ok(false)
}
