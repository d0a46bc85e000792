//! Defines what an answer of "always" allows.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use workgate_base::hash::Hash;
use workgate_base::host::Destination;
use workgate_base::redact::redact;
use workgate_base::risk::Category;
use workgate_base::wording;

/// A rule is what the user allows by answering "always". It covers the commands that begin with
/// the same words, have the same environment variables, and risk nothing more. Or else it covers
/// any command's connections to one host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApprovalRule {
    /// The leading words of the command line, such as `npm install`.
    prefix: Vec<String>,
    /// The command's environment variables. Their values are hashed, since they may be secrets.
    variables: BTreeMap<String, String>,
    categories: Vec<Category>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    host: Option<String>,
}

impl ApprovalRule {
    /// Returns `None` if the words hold a secret, which must not be stored.
    pub fn for_command(
        prefix: &[String],
        variables: &BTreeMap<String, String>,
        categories: &[Category],
    ) -> Option<Self> {
        let text = prefix.join(" ");
        let hashed_variables =
            variables.iter().map(|(name, value)| (name.clone(), Hash::of(value).to_string()));
        (redact(&text) == text).then(|| Self {
            prefix: prefix.to_vec(),
            variables: hashed_variables.collect(),
            categories: categories.to_vec(),
            host: None,
        })
    }

    pub fn for_host(destination: &Destination) -> Self {
        Self {
            prefix: Vec::new(),
            variables: BTreeMap::new(),
            categories: vec![Category::NetworkAccess],
            host: Some(destination.to_string()),
        }
    }

    /// Whether this rule allows everything that `requested` would allow.
    pub(super) fn covers(&self, requested: &Self) -> bool {
        requested.prefix == self.prefix
            && requested.host == self.host
            && requested.variables == self.variables
            && requested.categories.iter().all(|category| self.categories.contains(category))
    }
}

impl fmt::Display for ApprovalRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(host) = &self.host {
            return write!(out, "connections to {host}");
        }
        write!(out, "`{} …` ({})", self.prefix.join(" "), wording::list(&self.categories))?;
        if !self.variables.is_empty() {
            write!(out, " with the same {}", wording::list(self.variables.keys()))?;
        }
        Ok(())
    }
}
