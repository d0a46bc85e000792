//! What a runtime says of itself and of its workspaces.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A description of one runtime process, with its clients and workspaces.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RuntimeStatus {
    pub pid: u32,
    pub version: String,
    /// How clients reach the runtime: `stdio`, `http`, `gateway` or `command line`. It is
    /// `desktop` for a runtime that the app has started and that serves no client.
    pub endpoint: String,
    /// The names that the runtime's MCP clients give themselves.
    pub clients: Vec<String>,
    /// Those of the `clients` that have been silent for a while, and may have gone.
    #[serde(default)]
    pub idle_clients: Vec<String>,
    pub workspaces: Vec<WorkspaceStatus>,
}

impl RuntimeStatus {
    /// Whether the app has started the runtime only to answer its pages.
    pub fn is_stand_in(&self) -> bool {
        self.endpoint == "desktop"
    }
}

/// The state of a workspace in one runtime: its policy, index, sandbox and language servers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceStatus {
    pub path: String,
    pub tier: String,
    pub network: String,
    pub confirm: String,
    pub is_indexing: bool,
    pub indexed_files: usize,
    pub indexed_symbols: usize,
    /// The mechanism: `namespaces`, `landlock`, `seatbelt`, `off` or `unavailable`.
    pub sandbox: String,
    /// Each guarantee that the sandbox is meant to give, paired with whether it holds here.
    pub guarantees: Vec<(String, bool)>,
    /// Why a stronger sandbox mechanism is not in use.
    pub shortfall: Option<String>,
    pub language_servers: Vec<LanguageServer>,
    /// When an agent last changed something that is still on record.
    #[cfg_attr(test, ts(type = "string | null"))]
    pub latest_work: Option<Timestamp>,
    #[serde(default)]
    pub dev_servers: Vec<DevServer>,
}

/// An address at which the person reaches what a command of this runtime serves.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct DevServer {
    pub command_id: String,
    pub url: String,
}

/// A language server that a workspace can use, and whether it is ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct LanguageServer {
    /// The languages that the server handles, separated by spaces.
    pub languages: String,
    /// One of `missing`, `installed` or `running`.
    pub state: String,
    /// The command that installs the server, if it is missing.
    pub install: Option<String>,
    /// The argument of `workgate language-servers install`, if that is the command.
    pub installable_as: Option<String>,
}
