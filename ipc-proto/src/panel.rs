//! The queries that the desktop's pages send to a runtime, and the data in the replies. A workspace
//! is named by the path of its folder.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A query from one of the desktop's pages. A query that asks for data gets the [`PanelReply`] of
/// the same name, and the others get [`PanelReply::Done`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum PanelQuery {
    /// Asks for the runtime's own status.
    Status,
    /// Asks for a workspace's latest operations and its active task.
    Activity { workspace: String },
    /// Asks what the operation with this `id` changed and printed.
    Detail { workspace: String, id: String },
    /// Stops the running command or validation with this `id`.
    Stop { workspace: String, id: String },
    /// Undoes the mutation with this `id`. With `force`, later edits that conflict are
    /// overwritten; they are kept in the history, so undoing the undo brings them back.
    Undo { workspace: String, id: String, force: bool },
    /// Asks for the past approval decisions and the lasting rules.
    Ledger,
    /// Removes the lasting rule with this `id`.
    Revoke { id: String },
    /// Asks for the traced calls since an earlier reply's `position`, or for all that are kept.
    Trace { after: Option<String> },
    /// Asks for counts and timings of the traced calls.
    Statistics,
    /// Sets the trace level. Unlike other settings, it also reaches runtimes that are running.
    SetTrace { level: String },
    /// Asks for the list of all tools.
    Tools,
    /// Asks for a workspace's own settings, or for the global ones if `workspace` is `None`.
    Settings { workspace: Option<String> },
    /// Writes a setting to `config.toml`. With no values, the key is removed.
    ChangeSetting { workspace: Option<String>, key: String, values: Vec<String> },
    /// Asks for the configuration that connects each known MCP client to a workspace.
    Clients { workspace: String },
    /// Asks for the bearer token of the HTTP endpoints.
    Token,
}

/// A runtime's reply to a [`PanelQuery`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum PanelReply {
    Done,
    Status {
        runtime: RuntimeStatus,
    },
    /// Lists the latest 200 operations, newest first.
    Activity {
        operations: Vec<Operation>,
        task: Option<Task>,
    },
    Detail {
        detail: OperationDetail,
    },
    /// The undo has ended. The `notes` describe whatever was not restored exactly.
    Undo {
        has_changed_files: bool,
        notes: Vec<String>,
    },
    /// Lists the latest 200 decisions, newest first, and all lasting rules.
    Ledger {
        decisions: Vec<ApprovalDecision>,
        rules: Vec<LastingRule>,
    },
    /// Lists calls, oldest first. The next query passes `position` as its `after`.
    Trace {
        calls: Vec<TracedCall>,
        position: String,
    },
    Statistics {
        statistics: Vec<CallStatistics>,
    },
    Tools {
        tools: Vec<ToolSummary>,
    },
    Settings {
        file: String,
        settings: Vec<Setting>,
    },
    Clients {
        clients: Vec<ClientSetup>,
    },
    Token {
        token: String,
    },
}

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
    pub workspaces: Vec<WorkspaceStatus>,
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
}

/// A language server that a workspace can use, and whether it is ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LanguageServer {
    /// The languages that the server handles, separated by spaces.
    pub languages: String,
    /// One of `missing`, `installed` or `running`.
    pub state: String,
    /// The command that installs the server, if it is missing.
    pub install: Option<String>,
}

/// One row of a workspace's timeline: a mutation of files, a command or a validation run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    pub id: String,
    /// One of `mutation`, `command` or `validation`.
    pub kind: String,
    /// One of `queued`, `running`, `succeeded`, `failed`, `cancelled`, `timeout` or
    /// `outcome_unknown`.
    pub status: String,
    pub summary: String,
    #[cfg_attr(test, ts(type = "string"))]
    pub started: Timestamp,
    pub duration_ms: Option<i64>,
    /// The mutation that Undo would reverse. A command's mutation appears here, and is not listed
    /// as an operation of its own.
    pub mutation_id: Option<String>,
    pub changed_files: usize,
}

/// What an [`Operation`] changed, printed and found. Fields that do not apply to its kind are
/// empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct OperationDetail {
    /// The changes as a diff in git's format. It is empty if there are none.
    pub diff: String,
    pub stdout: String,
    pub stderr: String,
    pub exit_code: Option<i32>,
    pub stages: Vec<Stage>,
    /// Remarks for the person, such as which files an undo would not cover.
    pub notes: Vec<String>,
}

/// The result of one stage of a validation run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Stage {
    pub name: String,
    /// One of `pass`, `fail`, `inconclusive`, `skipped` or `pending`.
    pub status: String,
    pub problems: Vec<String>,
}

/// The task that an agent is working on, and how close it is to passing the completion gate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Task {
    pub goal: String,
    pub status: String,
    /// The description of each criterion, paired with whether it is met.
    pub criteria: Vec<(String, bool)>,
    /// The reasons why the gate would not let the task be completed now.
    pub blockers: Vec<String>,
    /// How the agent has loosened the gate, and what it has noted.
    pub amendments: Vec<String>,
}

/// A record of whether a risky action was allowed, and by whom or what.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ApprovalDecision {
    #[cfg_attr(test, ts(type = "string"))]
    pub time: Timestamp,
    pub workspace: String,
    pub client: String,
    pub tool: String,
    /// The action that was decided on, such as a command line.
    pub subject: String,
    /// What was decided: `allowed by …`, `the person answered …`, or an error's code and message.
    pub verdict: String,
    /// How far the request has got, if anybody was asked.
    #[serde(default)]
    pub state: Option<RequestState>,
}

/// The state of a request for approval. The first two give way to one of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum RequestState {
    Asked,
    /// The person has said yes, and no call has acted on that yet.
    Approved,
    Used,
    NeverUsed,
    Denied,
    Expired,
    /// The call or command ended before anybody answered.
    Withdrawn,
}

/// A standing permission that a person gave by answering a request with "always".
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LastingRule {
    pub id: String,
    pub workspace: String,
    pub rule: String,
}

/// The record of one tool call. Each line of the trace file is one of these, as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TracedCall {
    #[cfg_attr(test, ts(type = "string"))]
    pub time: Timestamp,
    pub workspace: String,
    pub client: String,
    pub tool: String,
    /// The value of the argument that selects what the tool does, such as `action` or `mode`.
    pub variant: Option<String>,
    /// Either `ok`, or the code of the call's error.
    pub status: String,
    pub duration_ms: f64,
    /// The milliseconds spent in each phase. A call that fails does not reach every phase.
    pub phases: BTreeMap<CallPhase, f64>,
    /// The length of the response's text, or of the error's.
    pub bytes: usize,
    /// The arguments' names, or in a detailed trace the names with their redacted values.
    #[cfg_attr(test, ts(type = "unknown"))]
    pub arguments: serde_json::Value,
}

/// A step of a tool call that the trace times: reading the arguments, running the tool, or
/// rendering its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum CallPhase {
    Arguments,
    Run,
    Render,
}

/// The counts and timings of the traced calls that share a tool and a variant.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct CallStatistics {
    pub tool: String,
    pub variant: Option<String>,
    pub calls: usize,
    pub failures: usize,
    pub p50_ms: f64,
    pub p95_ms: f64,
}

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
    /// The values that the queried part of the file sets. The list is empty if it sets none.
    pub values: Vec<String>,
    /// The values that apply while `values` is empty: the global ones, or the default.
    pub inherited: Vec<String>,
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
}
