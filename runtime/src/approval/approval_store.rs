//! Stores the lasting rules and the audit record of all workspaces, in one database in the
//! Workgate home.

use std::path::Path;

use jiff::Timestamp;
use rusqlite::Connection;
use rusqlite_migration::M;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use workgate_base::clock::Clock;
use workgate_base::config::Home;
use workgate_base::database::{Database, Durability, now_millis, timestamp};
use workgate_base::error::Result;
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_ipc_proto::{ApprovalAnswer, ApprovalDecision, LastingRule, RequestState};

use super::{APPROVAL_LIFETIME, ApprovalRule, Caller};
use crate::json::{from_json, to_json};

pub(super) const MIGRATIONS: &[M<'static>] = &[
    M::up(include_str!("schema/1.sql")),
    M::up(include_str!("schema/2.sql")),
    M::up(include_str!("schema/3.sql")),
];

/// The audit record keeps this many of the latest decisions.
const MAX_DECISIONS: i64 = 100_000;

/// Each text of a decision is shortened to this size before it is stored.
const MAX_TEXT_BYTES: usize = 2000;

/// This is the database of lasting rules and of decisions about high-risk calls.
pub struct ApprovalStore {
    database: Database,
}

/// This is a row of the `rules` table.
struct StoredRule {
    id: String,
    /// The root of the workspace in which the rule holds.
    workspace: String,
    rule: ApprovalRule,
}

/// An action is what a decision is about.
pub(super) struct Action<'a> {
    pub root: &'a Path,
    pub caller: &'a Caller,
    pub subject: &'a str,
}

impl ApprovalStore {
    pub fn new(home: &Home) -> Self {
        Self { database: Database::new(home.authority_file(), MIGRATIONS) }
    }

    /// Lists the rules of all workspaces, oldest first, in the form in which they are shown.
    pub fn rules(&self) -> Result<Vec<LastingRule>> {
        let rules = self.stored_rules()?.into_iter().map(|stored| LastingRule {
            id: stored.id,
            workspace: stored.workspace,
            rule: stored.rule.to_string(),
        });
        Ok(rules.collect())
    }

    /// Deletes a rule. Returns whether there was a rule with this id.
    pub fn revoke(&self, id: &str) -> Result<bool> {
        self.database.write(Durability::Synced, |db| {
            let deleted_rows = db.execute("DELETE FROM rules WHERE id = ?", [id])?;
            Ok(deleted_rows > 0)
        })
    }

    /// Lists the latest decisions, newest first. Nobody is there to record that a request has run
    /// out if its runtime has ended, so that is worked out here.
    pub fn decisions(&self, limit: usize, clock: &Clock) -> Result<Vec<ApprovalDecision>> {
        let now = clock.timestamp().as_millisecond();
        self.database.read(|db| {
            let sql = "SELECT * FROM decisions LEFT JOIN requests ON decision = number
                       ORDER BY number DESC LIMIT ?";
            let mut select = db.prepare(sql)?;
            let decisions = select.query_map([limit], |row| {
                let mut decision = ApprovalDecision {
                    time: timestamp(row.get("time")?),
                    workspace: row.get("workspace")?,
                    client: row.get("client")?,
                    tool: row.get("tool")?,
                    subject: row.get("subject")?,
                    verdict: row.get("verdict")?,
                    state: row.get::<_, Option<String>>("state")?.as_deref().and_then(parse_state),
                };
                if row.get::<_, Option<i64>>("lapses")?.is_some_and(|lapses| lapses <= now) {
                    mark_as_lapsed(&mut decision);
                }
                Ok(decision)
            })?;
            Ok(decisions.collect::<Result<_, _>>()?)
        })
    }

    /// Whether a stored rule of the workspace at `root` allows all that `requested` would.
    pub(super) fn has_rule_covering(&self, root: &Path, requested: &ApprovalRule) -> Result<bool> {
        let root = root.to_string_lossy();
        let rules = self.stored_rules()?;
        Ok(rules.iter().any(|stored| stored.workspace == root && stored.rule.covers(requested)))
    }

    /// Stores a rule for the workspace at `root`, unless the workspace has the same rule already.
    pub(super) fn add_rule(&self, root: &Path, rule: &ApprovalRule) -> Result<()> {
        let json = to_json(rule)?;
        let id = workgate_base::id::new_id("rule");
        let values = (id, root.to_string_lossy(), json, now_millis());
        self.database.write(Durability::Synced, |db| {
            db.execute("INSERT OR IGNORE INTO rules VALUES (?, ?, ?, ?)", values)?;
            Ok(())
        })
    }

    /// Adds a decision about which nobody was asked to the audit record.
    pub(super) fn record_decision(&self, action: &Action<'_>, verdict: &str) -> Result<()> {
        self.database.write(Durability::Synced, |db| append_decision(db, action, verdict).map(drop))
    }

    /// Adds a request to the audit record. It keeps this one record, whatever becomes of it.
    pub(super) fn open_request(
        &self,
        id: &str,
        action: &Action<'_>,
        expires_at: Timestamp,
    ) -> Result<()> {
        self.database.write(Durability::Synced, |db| {
            let decision = append_decision(db, action, "asked, and not answered yet")?;
            let values = (id, decision, expires_at.as_millisecond());
            db.execute("INSERT INTO requests VALUES (?, ?, 'asked', ?)", values)?;
            Ok(())
        })
    }

    /// Records the user's answer, unless the call that it woke has closed the request already.
    pub(super) fn record_answer(
        &self,
        id: &str,
        answer: ApprovalAnswer,
        now: Timestamp,
    ) -> Result<()> {
        let verdict = format!("the person answered {answer:?}").to_lowercase();
        let (state, lapses) = match answer {
            ApprovalAnswer::Deny => (RequestState::Denied, None),
            _ => (RequestState::Approved, Some(now + APPROVAL_LIFETIME)),
        };
        self.database.write(Durability::Synced, |db| {
            let mut is_open =
                db.prepare("SELECT 1 FROM requests WHERE id = ? AND state = 'asked'")?;
            if is_open.exists([id])? {
                update_request(db, id, state, lapses, &verdict)?;
            }
            Ok(())
        })
    }

    /// Gives a request its final state.
    pub(super) fn close_request(&self, id: &str, state: RequestState, verdict: &str) -> Result<()> {
        self.database.write(Durability::Synced, |db| update_request(db, id, state, None, verdict))
    }

    fn stored_rules(&self) -> Result<Vec<StoredRule>> {
        self.database.read(|db| {
            let mut select =
                db.prepare("SELECT id, workspace, rule FROM rules ORDER BY created")?;
            let mut rules = Vec::new();
            for row in select.query_map([], |row| <(String, String, String)>::try_from(row))? {
                let (id, workspace, json) = row?;
                let rule = from_json(&json)?;
                rules.push(StoredRule { id, workspace, rule });
            }
            Ok(rules)
        })
    }
}

/// Stores a decision, and deletes those beyond [`MAX_DECISIONS`]. Returns its number.
fn append_decision(db: &Connection, action: &Action<'_>, verdict: &str) -> Result<i64> {
    let Action { root, caller, subject } = action;
    let [workspace, client, tool, subject, verdict] =
        [&root.to_string_lossy(), &*caller.client, caller.tool, subject, verdict].map(sanitize);
    let values = (now_millis(), workspace, client, tool, subject, verdict);
    db.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)?;

    let number = db.last_insert_rowid();
    db.execute("DELETE FROM decisions WHERE number <= ?", [number - MAX_DECISIONS])?;
    Ok(number)
}

fn update_request(
    db: &Connection,
    id: &str,
    state: RequestState,
    lapses: Option<Timestamp>,
    verdict: &str,
) -> Result<()> {
    let values = (wording::variant_name(state), lapses.map(Timestamp::as_millisecond), id);
    db.execute("UPDATE requests SET state = ?, lapses = ? WHERE id = ?", values)?;
    let sql = "UPDATE decisions SET verdict = ?
               WHERE number = (SELECT decision FROM requests WHERE id = ?)";
    db.execute(sql, (sanitize(verdict), id))?;
    Ok(())
}

fn mark_as_lapsed(decision: &mut ApprovalDecision) {
    if decision.state == Some(RequestState::Asked) {
        decision.state = Some(RequestState::Expired);
        decision.verdict = "asked, and nobody answered in time".to_owned();
    } else {
        decision.state = Some(RequestState::NeverUsed);
        decision.verdict.push_str(", and no call used that");
    }
}

fn parse_state(name: &str) -> Option<RequestState> {
    let parsed: Result<_, serde::de::value::Error> =
        RequestState::deserialize(name.into_deserializer());
    parsed.ok()
}

/// Masks a text's secrets, and shortens it.
fn sanitize(text: &str) -> String {
    wording::shorten(&redact(text), MAX_TEXT_BYTES)
}
