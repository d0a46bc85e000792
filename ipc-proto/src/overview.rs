//! The summary of all runtimes that the desktop's shell gathers for its pages. It never crosses a
//! socket, but is defined here so that its TypeScript types are generated with the others.

use serde::Serialize;

use crate::{ApprovalRequest, RuntimeStatus};

/// Everything that the desktop knows about its workspaces and their waiting requests.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Overview {
    pub workspaces: Vec<WorkspaceOverview>,
    /// The waiting requests of all runtimes, oldest first.
    pub requests: Vec<ApprovalRequest>,
    /// The language servers that the app is installing, or has tried to.
    pub installations: Vec<ServerInstallation>,
    /// Why the app could not read its saved list of workspaces.
    pub failure: Option<String>,
}

/// One workspace that the desktop knows, with the runtimes that serve it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceOverview {
    pub path: String,
    /// The runtimes that serve the workspace, those with clients first. Each status lists only this
    /// workspace, even if its runtime serves others.
    pub runtimes: Vec<RuntimeStatus>,
    /// Why no runtime could be started for the workspace.
    pub failure: Option<String>,
    pub endpoint: Option<EndpointOverview>,
    /// The port that the workspace's endpoint has had, or else one that no workspace has.
    pub suggested_port: u16,
}

/// An HTTP endpoint that the app keeps running, at `http://127.0.0.1:PORT/mcp`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct EndpointOverview {
    pub port: u16,
    pub is_running: bool,
    /// Why the endpoint's process ended. It is cleared once the endpoint is running again.
    pub failure: Option<String>,
}

/// How far the installation of one language server has got.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ServerInstallation {
    pub language: String,
    pub state: InstallationState,
    /// The latest lines that the installer has printed.
    pub output: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum InstallationState {
    Running,
    Succeeded,
    Failed,
}
