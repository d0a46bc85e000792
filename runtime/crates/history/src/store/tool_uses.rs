//! Stores the calls of tools that clients' hooks have announced. This module owns the table
//! `tool_uses`.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Row};
use serde::{Deserialize, Serialize};
use workgate_base::database::now_millis;
use workgate_base::error::Result;

/// No client waits longer than this for a command. An older call has probably been interrupted.
const MAX_WAIT: Duration = Duration::from_secs(10 * 60);
/// A call or a job whose end is never reported is forgotten after this long.
const MAX_AGE: Duration = Duration::from_secs(8 * 3600);

/// A tool use is one call of a tool in a client, from the hook before it on.
pub(crate) struct ToolUse {
    pub session: String,
    /// What tells the call from the session's others.
    pub key: String,
    pub turn: String,
    pub client: String,
    pub summary: String,
    pub state: ToolState,
    /// The number of the newest operation when the call began.
    pub follows: i64,
    /// The time at which it began, in milliseconds.
    pub started: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ToolState {
    /// The tool runs, or waits for the person's permission, or was denied without a word.
    Announced,
    /// The tool does its work through Workgate, which records that itself.
    InWorkgate,
    /// The call has returned, and has left a job running.
    InBackground,
    Ended,
}

impl ToolUse {
    pub(crate) fn find(db: &Connection, session: &str, key: &str) -> Result<Option<Self>> {
        let sql = "SELECT * FROM tool_uses WHERE session = ? AND key = ?";
        Ok(db.prepare_cached(sql)?.query_row([session, key], Self::from_row).optional()?)
    }

    /// Returns the calls of all sessions that have not ended, oldest first.
    pub(crate) fn unfinished(db: &Connection) -> Result<Vec<Self>> {
        let sql = "SELECT * FROM tool_uses WHERE state != 'ended' AND started > ? ORDER BY rowid";
        let mut select = db.prepare_cached(sql)?;
        Ok(select.query_map([time_ago(MAX_AGE)], Self::from_row)?.collect::<Result<_, _>>()?)
    }

    pub(crate) fn save(&self, db: &Connection) -> Result<()> {
        let Self { session, key, turn, client, summary, state, follows, started } = self;
        db.prepare_cached("INSERT OR REPLACE INTO tool_uses VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?
            .execute((session, key, turn, client, summary, state, follows, started))?;
        Ok(())
    }

    /// Whether an agent is likely to be waiting for the call now.
    pub(crate) fn is_awaited(&self) -> bool {
        self.state != ToolState::InBackground && self.started > time_ago(MAX_WAIT)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (session, key, turn, client, summary, state, follows, started) = row.try_into()?;
        Ok(Self { session, key, turn, client, summary, state, follows, started })
    }
}

/// Forgets a session's calls, apart from those that have left a job running.
pub(crate) fn forget_calls_of(db: &Connection, session: &str) -> Result<()> {
    let sql = "DELETE FROM tool_uses WHERE session = ? AND state != 'in_background' OR started < ?";
    db.prepare_cached(sql)?.execute((session, time_ago(MAX_AGE)))?;
    Ok(())
}

pub(crate) fn forget_jobs_of(db: &Connection, session: &str) -> Result<()> {
    let sql = "DELETE FROM tool_uses WHERE session = ? AND state = 'in_background'";
    db.prepare_cached(sql)?.execute([session])?;
    Ok(())
}

/// Makes all of a client's calls too old to be awaited.
pub(crate) fn give_up_on(db: &Connection, client: &str) -> Result<()> {
    let sql = "UPDATE tool_uses SET started = min(started, ?) WHERE client = ?";
    db.execute(sql, (time_ago(MAX_WAIT), client))?;
    Ok(())
}

fn time_ago(age: Duration) -> i64 {
    now_millis() - age.as_secs().cast_signed() * 1000
}

super::stored_by_name!(ToolState);
