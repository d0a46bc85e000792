//! The queries that the desktop's pages send to a runtime, and the data in the replies. A workspace
//! is named by the path of its folder.

mod activity;
mod records;
mod review;
mod setup;
mod status;

use serde::{Deserialize, Serialize};

pub use self::activity::*;
pub use self::records::*;
pub use self::review::*;
pub use self::setup::*;
pub use self::status::*;

/// A query from one of the desktop's pages. A query that asks for data gets the [`PanelReply`] of
/// the same name, and the others get [`PanelReply::Done`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum PanelQuery {
    /// Asks for the runtime's own status.
    Status,
    /// Asks for a workspace's active task, and its latest operations: `limit` of them, by default
    /// 200. A `search` selects them by their files, commands, prompts and goals.
    Activity { workspace: String, search: Option<String>, limit: Option<usize> },
    /// Asks what the operation with this `id` changed and printed.
    Detail { workspace: String, id: String },
    /// Stops the running command or validation with this `id`.
    Stop { workspace: String, id: String },
    /// Undoes the mutation with this `id`. With `force`, later edits that conflict are
    /// overwritten; they are kept in the history, so undoing the undo brings them back.
    Undo { workspace: String, id: String, force: bool },
    /// Asks for the pieces of work that can be reviewed.
    Work { workspace: String },
    /// Asks for the net change of a piece of work, or for that of one of its files.
    Changes { workspace: String, work: WorkId, path: Option<String> },
    /// Asks how a piece of work was checked, and what the person has done about it.
    Review { workspace: String, work: WorkId },
    /// Takes back a part of a piece of work, and gets [`PanelReply::Undo`].
    Revert { workspace: String, work: WorkId, part: RevertedPart, force: bool },
    /// Marks a file as viewed for as long as it has this version. `None` removes the mark.
    MarkViewed { workspace: String, work: WorkId, path: String, version: Option<String> },
    /// Leaves a comment for the agent.
    Comment { workspace: String, work: WorkId, comment: LineComment },
    /// Removes the comment with this `id`, unless an agent has been told of it.
    WithdrawComment { workspace: String, id: i64 },
    /// Asks for the past approval decisions, the lasting rules and the grants.
    Ledger,
    /// Removes the lasting rule with this `id`.
    Revoke { id: String },
    /// Ends the grant with this `id`.
    RevokeGrant { id: String },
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
    /// Writes a setting to `config.toml`. With no values, the key is removed, unless it is to be
    /// an empty list.
    ChangeSetting {
        workspace: Option<String>,
        key: String,
        values: Vec<String>,
        #[serde(default)]
        may_be_empty: bool,
    },
    /// Asks whether a runtime could start with `config.toml` as it is.
    SettingsProblem,
    /// Asks for the MCP clients that are on this machine.
    FoundClients,
    /// Does what `workgate install` does for this client. Only one that cannot follow its open
    /// project is bound to the `workspace`.
    Connect { client: String, workspace: Option<String> },
    /// Asks for the language servers, as a project with no settings of its own finds them.
    LanguageServers,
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
    /// Lists operations, newest first. With `has_more`, a higher limit gives older ones.
    Activity {
        operations: Vec<Operation>,
        task: Option<Task>,
        #[serde(default)]
        has_more: bool,
    },
    Detail {
        detail: OperationDetail,
    },
    /// The undo has ended. The `notes` describe whatever was not restored exactly.
    Undo {
        has_changed_files: bool,
        notes: Vec<String>,
    },
    /// Lists the pieces of work, the one with the latest change first.
    Work {
        pieces: Vec<Work>,
    },
    Changes {
        changes: WorkChanges,
    },
    Review {
        review: Review,
    },
    /// Lists the latest 200 decisions, newest first, and all lasting rules and grants.
    Ledger {
        decisions: Vec<ApprovalDecision>,
        rules: Vec<LastingRule>,
        #[serde(default)]
        grants: Vec<Grant>,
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
    SettingsProblem {
        problem: Option<String>,
    },
    FoundClients {
        clients: Vec<FoundClient>,
    },
    /// The client's files have been changed. The `remarks` say what is left to the person.
    Connect {
        files: Vec<String>,
        remarks: Vec<String>,
    },
    LanguageServers {
        servers: Vec<LanguageServer>,
    },
    Clients {
        clients: Vec<ClientSetup>,
    },
    Token {
        token: String,
    },
}

impl PanelQuery {
    /// Returns the workspace whose history the query concerns, and which a runtime must serve.
    pub fn served_workspace(&self) -> Option<&str> {
        match self {
            Self::Activity { workspace, .. }
            | Self::Detail { workspace, .. }
            | Self::Stop { workspace, .. }
            | Self::Undo { workspace, .. }
            | Self::Work { workspace }
            | Self::Changes { workspace, .. }
            | Self::Review { workspace, .. }
            | Self::Revert { workspace, .. }
            | Self::MarkViewed { workspace, .. }
            | Self::Comment { workspace, .. }
            | Self::WithdrawComment { workspace, .. } => Some(workspace),
            _ => None,
        }
    }
}
