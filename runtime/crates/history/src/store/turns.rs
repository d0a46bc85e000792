//! Stores the turns of conversations. This module owns the table `turns`.

use rusqlite::{Connection, OptionalExtension, Row};
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::error::Result;
use workgate_base::id::new_id;
use workgate_base::redact::redact;
use workgate_base::wording;

const MAX_PROMPT_BYTES: usize = 200;

/// A turn is what an agent does about one prompt of the person's.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Turn {
    pub id: String,
    /// The start of the prompt, without secrets.
    pub prompt: String,
}

impl Turn {
    pub(crate) fn begin(db: &Connection, prompt: &str) -> Result<Self> {
        let prompt = wording::shorten(&redact(prompt), MAX_PROMPT_BYTES);
        let turn = Self { id: new_id("u"), prompt };
        db.execute("INSERT INTO turns VALUES (NULL, ?, ?)", [&turn.id, &turn.prompt])?;
        Ok(turn)
    }

    pub fn find(db: &Connection, id: &str) -> Result<Option<Self>> {
        let mut select = db.prepare_cached("SELECT id, prompt FROM turns WHERE id = ?")?;
        Ok(select.query_row([id], Self::from_row).optional()?)
    }

    pub(crate) fn latest(db: &Connection) -> Result<Option<Self>> {
        let sql = "SELECT id, prompt FROM turns ORDER BY number DESC LIMIT 1";
        Ok(db.prepare_cached(sql)?.query_row([], Self::from_row).optional()?)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self { id: row.get(0)?, prompt: row.get(1)? })
    }
}
