//! Stores the turns of conversations. This module owns the table `turns`.

use std::ops::RangeInclusive;

use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::database::now_millis;
use workgate_base::error::Result;
use workgate_base::id::new_id;
use workgate_base::redact::redact;
use workgate_base::wording;

use super::operations::Operation;

const MAX_PROMPT_BYTES: usize = 200;

/// A turn is what an agent does about one prompt of the person's.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Turn {
    pub id: String,
    /// The start of the prompt, without secrets.
    pub prompt: String,
}

impl Turn {
    /// Makes a turn, which is stored in a workspace when its first event arrives there.
    pub fn new(prompt: &str) -> Self {
        Self { id: new_id("u"), prompt: wording::shorten(&redact(prompt), MAX_PROMPT_BYTES) }
    }

    pub fn find(db: &Connection, id: &str) -> Result<Option<Self>> {
        let mut select = db.prepare_cached("SELECT prompt FROM turns WHERE id = ?")?;
        let prompt = select.query_row([id], |row| row.get(0)).optional()?;
        Ok(prompt.map(|prompt| Self { id: id.to_owned(), prompt }))
    }

    pub fn is_under_way(db: &Connection, id: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM turns WHERE id = ? AND last_entry IS NULL";
        Ok(db.prepare_cached(sql)?.exists([id])?)
    }

    /// Makes this the one turn of the session that is under way.
    pub(crate) fn carry_on(&self, db: &Connection, session: &str) -> Result<()> {
        end_all_of(db, session)?;
        let mut upsert = db.prepare_cached(
            "INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, NULL, ?)
             ON CONFLICT (id) DO UPDATE SET last_entry = NULL, heard = excluded.heard",
        )?;
        let follows = Operation::latest_number(db)?;
        upsert.execute((&self.id, &self.prompt, session, follows, now_millis()))?;
        Ok(())
    }
}

pub(crate) fn end_all_of(db: &Connection, session: &str) -> Result<()> {
    let sql = "UPDATE turns SET last_entry = ? WHERE last_entry IS NULL AND session = ?";
    db.prepare_cached(sql)?.execute((Operation::latest_number(db)?, session))?;
    Ok(())
}

/// Returns the id of the turn under way that was last heard from.
pub(crate) fn latest_under_way(db: &Connection) -> Result<Option<String>> {
    let sql = "SELECT id FROM turns WHERE last_entry IS NULL ORDER BY heard DESC LIMIT 1";
    Ok(db.prepare_cached(sql)?.query_row([], |row| row.get(0)).optional()?)
}

/// Returns the id of the latest turn that was under way when an operation began.
pub(crate) fn latest_around(db: &Connection, number: i64) -> Result<Option<String>> {
    let sql = "SELECT id FROM turns WHERE follows < ?1 AND coalesce(last_entry, ?1) >= ?1
               ORDER BY heard DESC LIMIT 1";
    Ok(db.prepare_cached(sql)?.query_row([number], |row| row.get(0)).optional()?)
}

/// Returns the numbers of the operations that began during a turn, whoever made them.
pub(crate) fn numbers_during(db: &Connection, id: &str) -> Result<Option<RangeInclusive<i64>>> {
    let sql = "SELECT follows + 1, coalesce(last_entry, ?) FROM turns WHERE id = ?";
    let mut select = db.prepare_cached(sql)?;
    Ok(select.query_row((i64::MAX, id), |row| Ok(row.get(0)?..=row.get(1)?)).optional()?)
}

/// Deletes the turns that have not been heard from since this time, in milliseconds.
pub(crate) fn delete_older_than(db: &Connection, time: i64) -> Result<()> {
    db.execute("DELETE FROM turns WHERE heard < ?", [time])?;
    Ok(())
}
