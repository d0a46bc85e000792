//! Stores the lasting rules and the audit record of all workspaces, in one database in the
//! Workgate home.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use rusqlite_migration::M;
use serde::{Deserialize, Serialize};
use workgate_base::config::Home;
use workgate_base::database::{Database, Durability, now_millis, timestamp};
use workgate_base::error::{Error, Result};
use workgate_base::hash::Hash;
use workgate_base::redact::redact;
use workgate_base::risk::Category;
use workgate_base::wording;
use workgate_ipc_proto::{ApprovalAnswer, ApprovalDecision, ApprovalRequest, LastingRule};

use super::Caller;

const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("schema/1.sql"))];

/// The audit record keeps this many of the latest decisions.
const MAX_DECISIONS: i64 = 100_000;

/// Each text of a decision is shortened to this size before it is stored.
const MAX_TEXT_BYTES: usize = 2000;

/// This is the database of lasting rules and of decisions about high-risk calls.
pub struct ApprovalStore {
    database: Database,
}

/// A rule is what the user allows by answering "always". It covers the commands that begin with
/// the same words, have the same environment variables, and risk nothing more.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApprovalRule {
    /// The leading words of the command line, such as `npm install`.
    prefix: Vec<String>,
    /// The command's environment variables. Their values are hashed, since they may be secrets.
    variables: BTreeMap<String, String>,
    categories: Vec<Category>,
}

/// This is a row of the `rules` table.
struct StoredRule {
    id: String,
    /// The root of the workspace in which the rule holds.
    workspace: String,
    rule: ApprovalRule,
}

/// This is a row for the `decisions` table, before its texts are redacted and shortened.
struct NewDecision<'a> {
    workspace: &'a str,
    client: &'a str,
    tool: &'a str,
    subject: &'a str,
    verdict: &'a str,
}

impl ApprovalRule {
    pub fn new(
        prefix: &[String],
        variables: &BTreeMap<String, String>,
        categories: &[Category],
    ) -> Self {
        let hashed_variables =
            variables.iter().map(|(name, value)| (name.clone(), Hash::of(value).to_string()));
        Self {
            prefix: prefix.to_vec(),
            variables: hashed_variables.collect(),
            categories: categories.to_vec(),
        }
    }

    /// Whether this rule allows everything that `requested` would allow.
    fn covers(&self, requested: &Self) -> bool {
        requested.prefix == self.prefix
            && requested.variables == self.variables
            && requested.categories.iter().all(|category| self.categories.contains(category))
    }
}

impl fmt::Display for ApprovalRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "`{} …` ({})", self.prefix.join(" "), wording::list(&self.categories))?;
        if !self.variables.is_empty() {
            write!(out, " with the same {}", wording::list(self.variables.keys()))?;
        }
        Ok(())
    }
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

    /// Lists the latest decisions, newest first.
    pub fn decisions(&self, limit: usize) -> Result<Vec<ApprovalDecision>> {
        self.database.read(|db| {
            let mut select = db.prepare("SELECT * FROM decisions ORDER BY number DESC LIMIT ?")?;
            let decisions = select.query_map([limit], |row| {
                Ok(ApprovalDecision {
                    time: timestamp(row.get("time")?),
                    workspace: row.get("workspace")?,
                    client: row.get("client")?,
                    tool: row.get("tool")?,
                    subject: row.get("subject")?,
                    verdict: row.get("verdict")?,
                })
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
        let json = serde_json::to_string(rule).map_err(Error::internal)?;
        let id = workgate_base::id::new_id("rule");
        let values = (id, root.to_string_lossy(), json, now_millis());
        self.database.write(Durability::Synced, |db| {
            db.execute("INSERT OR IGNORE INTO rules VALUES (?, ?, ?, ?)", values)?;
            Ok(())
        })
    }

    /// Adds the decision about a high-risk call to the audit record.
    pub(super) fn record_decision(
        &self,
        root: &Path,
        caller: &Caller,
        subject: &str,
        verdict: &str,
    ) -> Result<()> {
        self.append_decision(&NewDecision {
            workspace: &root.to_string_lossy(),
            client: &caller.client,
            tool: caller.tool,
            subject,
            verdict,
        })
    }

    /// Adds the user's answer to the audit record. An answer counts as a decision even if no call
    /// ever comes back for it.
    pub(super) fn record_answer(
        &self,
        request: &ApprovalRequest,
        answer: ApprovalAnswer,
    ) -> Result<()> {
        let first_effect = request.consequences.lines().next().unwrap_or_default();
        let verdict = format!("the person answered {answer:?}").to_lowercase();
        self.append_decision(&NewDecision {
            workspace: &request.workspace,
            client: &request.client,
            tool: &request.tool,
            subject: request.command.as_deref().unwrap_or(first_effect),
            verdict: &verdict,
        })
    }

    /// Stores a decision with its secrets masked, and deletes those beyond [`MAX_DECISIONS`].
    fn append_decision(&self, decision: &NewDecision<'_>) -> Result<()> {
        let sanitize = |text: &str| wording::shorten(&redact(text), MAX_TEXT_BYTES);
        let workspace = sanitize(decision.workspace);
        let client = sanitize(decision.client);
        let tool = sanitize(decision.tool);
        let subject = sanitize(decision.subject);
        let verdict = sanitize(decision.verdict);

        self.database.write(Durability::Synced, |db| {
            let values = (now_millis(), workspace, client, tool, subject, verdict);
            db.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)?;

            let newest_to_delete = db.last_insert_rowid() - MAX_DECISIONS;
            db.execute("DELETE FROM decisions WHERE number <= ?", [newest_to_delete])?;
            Ok(())
        })
    }

    fn stored_rules(&self) -> Result<Vec<StoredRule>> {
        self.database.read(|db| {
            let mut select =
                db.prepare("SELECT id, workspace, rule FROM rules ORDER BY created")?;
            let mut rules = Vec::new();
            for row in select.query_map([], |row| <(String, String, String)>::try_from(row))? {
                let (id, workspace, json) = row?;
                let rule = serde_json::from_str(&json).map_err(Error::internal)?;
                rules.push(StoredRule { id, workspace, rule });
            }
            Ok(rules)
        })
    }
}
