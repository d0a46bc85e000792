//! Stores which files the person has marked as viewed. This module owns the table `viewed_files`.

use std::collections::BTreeMap;

use rusqlite::Connection;
use workgate_base::database::now_millis;
use workgate_base::error::Result;
use workgate_ipc_proto::WorkId;

use super::retention_limit;
use crate::json::to_json;

/// Marks this version of a file's change as viewed. `None` removes the mark.
pub fn mark(db: &Connection, work: &WorkId, path: &str, version: Option<&str>) -> Result<()> {
    let work = to_json(work)?;
    let sql = "DELETE FROM viewed_files WHERE work = ? AND path = ? OR created < ?";
    db.execute(sql, (&work, path, retention_limit()))?;

    if let Some(version) = version {
        let values = (&work, path, version, now_millis());
        db.execute("INSERT INTO viewed_files VALUES (?, ?, ?, ?)", values)?;
    }
    Ok(())
}

/// Returns the version at which each file of the work was viewed, by its path.
pub fn versions(db: &Connection, work: &WorkId) -> Result<BTreeMap<String, String>> {
    let mut select = db.prepare_cached("SELECT path, version FROM viewed_files WHERE work = ?")?;
    Ok(select.query_map([to_json(work)?], |row| row.try_into())?.collect::<Result<_, _>>()?)
}
