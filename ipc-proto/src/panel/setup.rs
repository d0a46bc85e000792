//! The tools, the settings, and what connects a client.

use serde::{Deserialize, Serialize};

/// One entry in the desktop's catalogue of tools.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ToolSummary {
    pub name: String,
    pub description: String,
    pub scope: String,
    pub tiers: Vec<String>,
}

/// One setting, with its values in one part of `config.toml`: the global part or a workspace's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Setting {
    /// The setting's key in `config.toml`.
    pub key: String,
    pub help: String,
    /// The values to choose from. The list is empty if the setting takes free text.
    pub choices: Vec<String>,
    pub is_list: bool,
    /// Whether the queried part of the file has the key, if only with an empty list.
    #[serde(default)]
    pub is_set: bool,
    /// The values that the queried part of the file sets.
    pub values: Vec<String>,
    /// The values that apply unless the setting `is_set`: the global ones, or the default.
    pub inherited: Vec<String>,
}

impl Setting {
    pub fn values_in_force(&self) -> &[String] {
        if self.is_set { &self.values } else { &self.inherited }
    }
}

/// The configuration that an MCP client needs in order to start Workgate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ClientSetup {
    /// The client's name, as `workgate install` takes it.
    pub client: String,
    /// The client's name, as a person knows it.
    pub title: String,
    /// The path of the client's configuration file.
    pub file: String,
    /// The text to add to that file.
    pub text: String,
    /// The command that writes that file, when it is run in the workspace's folder.
    #[serde(default)]
    pub command: String,
}

/// An MCP client that is on this machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct FoundClient {
    pub client: String,
    pub title: String,
    /// Whether the user's settings for it have Workgate's entry, and hooks if it takes any.
    pub is_set_up: bool,
    /// Whether it serves one fixed folder, and not the project that it has open.
    pub needs_folder: bool,
}
