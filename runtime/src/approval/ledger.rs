//! Lasting rules and the audit record, for all workspaces, in the Workgate home.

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
use workgate_ipc_proto::{Answer, Decision, LastingRule, Request};

use super::Caller;

const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("schema/1.sql"))];
const MOST_DECISIONS: i64 = 100_000;

pub struct Ledger(Database);

/// Allows the commands that begin alike, have the same variables, and risk nothing more.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    prefix: Vec<String>,
    /// The values are hashed, since they may be secrets.
    variables: BTreeMap<String, String>,
    categories: Vec<Category>,
}

impl Rule {
    pub fn new(
        prefix: &[String],
        variables: &BTreeMap<String, String>,
        categories: &[Category],
    ) -> Self {
        let hashed =
            variables.iter().map(|(name, value)| (name.clone(), Hash::of(value).to_string()));
        Self {
            prefix: prefix.to_vec(),
            variables: hashed.collect(),
            categories: categories.to_vec(),
        }
    }

    fn covers(&self, wanted: &Self) -> bool {
        wanted.prefix == self.prefix
            && wanted.variables == self.variables
            && wanted.categories.iter().all(|category| self.categories.contains(category))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "`{} …` ({})", self.prefix.join(" "), wording::list(&self.categories))?;
        if !self.variables.is_empty() {
            write!(out, " with the same {}", wording::list(self.variables.keys()))?;
        }
        Ok(())
    }
}

impl Ledger {
    pub fn new(home: &Home) -> Self {
        Self(Database::new(home.authority_file(), MIGRATIONS))
    }

    pub(super) fn has_rule(&self, root: &Path, wanted: &Rule) -> Result<bool> {
        let root = root.to_string_lossy();
        Ok(self
            .all_rules()?
            .iter()
            .any(|(_, workspace, rule)| *workspace == root && rule.covers(wanted)))
    }

    pub(super) fn add_rule(&self, root: &Path, rule: &Rule) -> Result<()> {
        let rule = serde_json::to_string(rule).map_err(Error::internal)?;
        let values =
            (workgate_base::id::new_id("rule"), root.to_string_lossy(), rule, now_millis());
        self.0.write(Durability::Synced, |db| {
            db.execute("INSERT OR IGNORE INTO rules VALUES (?, ?, ?, ?)", values)?;
            Ok(())
        })
    }

    pub fn rules(&self) -> Result<Vec<LastingRule>> {
        let stored = self.all_rules()?.into_iter().map(|(id, workspace, rule)| LastingRule {
            id,
            workspace,
            rule: rule.to_string(),
        });
        Ok(stored.collect())
    }

    /// Returns whether there was such a rule.
    pub fn revoke(&self, id: &str) -> Result<bool> {
        self.0.write(Durability::Synced, |db| {
            Ok(db.execute("DELETE FROM rules WHERE id = ?", [id])? > 0)
        })
    }

    pub(super) fn record(
        &self,
        root: &Path,
        caller: &Caller,
        subject: &str,
        verdict: &str,
    ) -> Result<()> {
        self.append([&root.to_string_lossy(), &caller.client, caller.tool, subject, verdict])
    }

    /// A person's answer counts as a decision even if no call ever comes back for it.
    pub(super) fn record_answer(&self, request: &Request, answer: Answer) -> Result<()> {
        let first_effect = request.consequences.lines().next().unwrap_or_default();
        let subject = request.command.as_deref().unwrap_or(first_effect);
        let verdict = format!("the person answered {answer:?}").to_lowercase();
        self.append([&request.workspace, &request.client, &request.tool, subject, &verdict])
    }

    /// The latest decisions, newest first.
    pub fn decisions(&self, most: usize) -> Result<Vec<Decision>> {
        self.0.read(|db| {
            let mut select = db.prepare("SELECT * FROM decisions ORDER BY number DESC LIMIT ?")?;
            let decisions = select.query_map([most], |row| {
                Ok(Decision {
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

    fn append(&self, texts: [&str; 5]) -> Result<()> {
        let [workspace, client, tool, subject, verdict] =
            texts.map(|text| wording::shorten(&redact(text), 2000));
        self.0.write(Durability::Synced, |db| {
            let values = (now_millis(), workspace, client, tool, subject, verdict);
            db.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)?;
            let oldest = db.last_insert_rowid() - MOST_DECISIONS;
            db.execute("DELETE FROM decisions WHERE number <= ?", [oldest])?;
            Ok(())
        })
    }

    fn all_rules(&self) -> Result<Vec<(String, String, Rule)>> {
        self.0.read(|db| {
            let mut select =
                db.prepare("SELECT id, workspace, rule FROM rules ORDER BY created")?;
            let mut rules = Vec::new();
            for row in select.query_map([], |row| <(String, String, String)>::try_from(row))? {
                let (id, workspace, rule) = row?;
                rules.push((id, workspace, serde_json::from_str(&rule).map_err(Error::internal)?));
            }
            Ok(rules)
        })
    }
}
