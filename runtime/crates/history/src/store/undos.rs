//! Stores which entries each undo took back. This module owns the table `undos`.

use std::collections::{BTreeMap, HashSet};

use rusqlite::Connection;
use workgate_base::error::Result;

pub(crate) fn insert(db: &Connection, undo: i64, entries: &[i64]) -> Result<()> {
    let mut insert = db.prepare_cached("INSERT INTO undos VALUES (?, ?)")?;
    for entry in entries {
        insert.execute((undo, entry))?;
    }
    Ok(())
}

/// Returns the entries that have been undone, and not redone.
pub fn undone_entries(db: &Connection) -> Result<HashSet<i64>> {
    entries_without_effect(db, &HashSet::new())
}

/// Returns the entries that whoever takes back the `selected` ones can pass over: those that are
/// undone and will stay so, and the selected undos that took back only selected entries.
pub(crate) fn entries_without_effect(
    db: &Connection,
    selected: &HashSet<i64>,
) -> Result<HashSet<i64>> {
    let mut targets_by_undo = BTreeMap::<i64, Vec<i64>>::new();
    let mut select = db.prepare_cached("SELECT undo, entry FROM undos")?;
    for row in select.query_map([], |row| row.try_into())? {
        let (undo, entry) = row?;
        targets_by_undo.entry(undo).or_default().push(entry);
    }

    // The newest undo comes first, since it decides whether an earlier one still counts.
    let mut without_effect = HashSet::new();
    for (undo, targets) in targets_by_undo.into_iter().rev() {
        if without_effect.contains(&undo) {
            continue;
        }
        if !selected.contains(&undo) {
            without_effect.extend(targets);
        } else if targets.iter().all(|target| selected.contains(target)) {
            without_effect.extend(targets);
            without_effect.insert(undo);
        }
    }
    Ok(without_effect)
}
