//! Answers the queries of the desktop app's pages.
//!
//! The tier does not apply here, because it limits agents and these queries come from the user.

mod activity;

use std::path::Path;
use std::sync::Arc;

use clap::ValueEnum;
use workgate_base::clock::Clock;
use workgate_base::config::{BearerToken, Home, editing};
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_code::index::IndexStatus;
use workgate_ipc_proto::{
    ClientSetup, LanguageServer, PanelQuery, PanelReply, Reply, RuntimeStatus, ToolSummary,
    WorkspaceStatus,
};

use crate::approval::ApprovalStore;
use crate::call::trace::Trace;
use crate::call::{Project, Runtime, ToolDefinition};
use crate::clients::{Choices, Installation, McpClient};

/// The most operations, or approval decisions, that one reply lists.
const MAX_LISTED_ITEMS: usize = 200;

/// Answers one query, and turns an error into a refusal. Without a runtime, only the queries that
/// need nothing but the home succeed.
pub fn answer(home: &Home, runtime: Option<&Runtime>, query: PanelQuery) -> Reply {
    match try_answer(home, runtime, query) {
        Ok(reply) => Reply::Panel { reply },
        Err(error) => {
            Reply::Refused { reason: format!("{}: {}", error.code.name(), error.message) }
        }
    }
}

/// Describes each of the runtime's workspaces whose folder is still in place.
pub fn workspace_statuses(runtime: &Runtime) -> Vec<WorkspaceStatus> {
    projects_in_place(runtime).map(|project| workspace_status(runtime, &project)).collect()
}

fn try_answer(home: &Home, runtime: Option<&Runtime>, query: PanelQuery) -> Result<PanelReply> {
    let reply = match query {
        PanelQuery::Status => {
            let runtime = runtime.ok_or_else(not_served_error)?;
            PanelReply::Status { runtime: runtime_status(runtime) }
        }
        PanelQuery::Activity { workspace } => {
            let project = &find_project(runtime, &workspace)?;
            activity::timeline(project)?
        }
        PanelQuery::Detail { workspace, id } => {
            let project = &find_project(runtime, &workspace)?;
            PanelReply::Detail { detail: activity::detail(project, &id)? }
        }
        PanelQuery::Stop { workspace, id } => {
            let project = &find_project(runtime, &workspace)?;
            activity::stop(project, &id)?;
            PanelReply::Done
        }
        PanelQuery::Undo { workspace, id, force } => {
            let project = &find_project(runtime, &workspace)?;
            activity::undo(project, &id, force)?
        }
        PanelQuery::Ledger => {
            let store = ApprovalStore::new(home);
            let decisions = store.decisions(MAX_LISTED_ITEMS, &Clock::default())?;
            PanelReply::Ledger { decisions, rules: store.rules()? }
        }
        PanelQuery::Revoke { id } => {
            ApprovalStore::new(home).revoke(&id)?;
            PanelReply::Done
        }
        PanelQuery::Trace { after } => {
            let (calls, position) = Trace::new(home).calls_after(after.as_deref());
            PanelReply::Trace { calls, position }
        }
        PanelQuery::Statistics => {
            PanelReply::Statistics { statistics: Trace::new(home).statistics(|_| true) }
        }
        PanelQuery::SetTrace { level } => {
            set_trace_level(home, runtime, level)?;
            PanelReply::Done
        }
        PanelQuery::Tools => PanelReply::Tools { tools: tool_summaries() },
        PanelQuery::Settings { workspace } => PanelReply::Settings {
            file: home.settings_file().display().to_string(),
            settings: editing::describe(home, workspace.as_deref())?,
        },
        PanelQuery::ChangeSetting { workspace, key, values } => {
            editing::change(home, workspace.as_deref(), &key, &values)?;
            PanelReply::Done
        }
        PanelQuery::Clients { workspace } => {
            PanelReply::Clients { clients: client_setups(Path::new(&workspace))? }
        }
        PanelQuery::Token => {
            PanelReply::Token { token: BearerToken::of_local_listener(home).value()? }
        }
    };
    Ok(reply)
}

/// Returns the projects whose folders have not been moved, deleted or replaced.
fn projects_in_place(runtime: &Runtime) -> impl Iterator<Item = Arc<Project>> {
    runtime.open_projects().into_iter().filter(|project| project.workspace.check_root().is_ok())
}

fn find_project(runtime: Option<&Runtime>, root: &str) -> Result<Arc<Project>> {
    let runtime = runtime.ok_or_else(not_served_error)?;
    projects_in_place(runtime)
        .find(|project| project.workspace.root() == Path::new(root))
        .ok_or_else(not_served_error)
}

fn not_served_error() -> Error {
    Error::new(Code::NotFound, "this runtime does not serve that folder", "")
}

fn runtime_status(runtime: &Runtime) -> RuntimeStatus {
    RuntimeStatus {
        pid: std::process::id(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        endpoint: runtime.endpoint.to_string(),
        clients: runtime.clients(),
        workspaces: workspace_statuses(runtime),
    }
}

fn workspace_status(runtime: &Runtime, project: &Project) -> WorkspaceStatus {
    let settings = &project.workspace.settings;
    let enforcement = runtime.sandbox.enforcement(settings);
    let guarantees = enforcement.mechanism.guarantees(settings);
    let index_progress = project.index.progress();

    let mut language_servers = Vec::new();
    for server in project.language_servers.cached_statuses() {
        language_servers.push(LanguageServer {
            languages: server.languages,
            state: wording::variant_name(server.state),
            install: server.install,
        });
    }

    WorkspaceStatus {
        path: project.workspace.root().display().to_string(),
        tier: settings.tier.to_string(),
        network: settings.network.to_string(),
        confirm: settings.confirm.to_string(),
        is_indexing: index_progress.status == IndexStatus::Indexing,
        indexed_files: index_progress.file_count,
        indexed_symbols: index_progress.symbol_count,
        sandbox: wording::variant_name(enforcement.mechanism),
        guarantees: guarantees.map(|(promise, holds)| (promise.to_owned(), holds)).into(),
        shortfall: enforcement.shortfall,
        language_servers,
    }
}

/// Changes the level of the running runtime. Without one, it saves the level in the settings file,
/// for the runtimes that start later.
fn set_trace_level(home: &Home, runtime: Option<&Runtime>, level: String) -> Result<()> {
    let Some(runtime) = runtime else { return editing::change(home, None, "trace", &[level]) };

    let level = ValueEnum::from_str(&level, false).map_err(Error::internal)?;
    runtime.trace.set_level(level);
    Ok(())
}

/// Describes all tools, whether or not the settings offer them, sorted by name.
fn tool_summaries() -> Vec<ToolSummary> {
    let summarize = |tool: &ToolDefinition| ToolSummary {
        name: tool.name.to_owned(),
        description: tool.description.to_owned(),
        scope: wording::variant_name(tool.scope),
        tiers: tool.tiers().iter().map(ToString::to_string).collect(),
    };
    let mut tools: Vec<_> = crate::tools::ALL.iter().map(summarize).collect();
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    tools
}

/// Returns, for each MCP client, the settings that make it start Workgate for the folder `root`.
fn client_setups(root: &Path) -> Result<Vec<ClientSetup>> {
    let mut setups = Vec::new();
    for client in McpClient::all() {
        let installation =
            Installation::in_project(client, root).or_else(|_| Installation::of_user(client))?;
        let choices = Choices { folder: Some(root.to_owned()), ..Choices::default() };
        setups.push(ClientSetup {
            client: client.name(),
            title: client.title().to_owned(),
            text: installation.sample_text(&choices)?,
            file: installation.entry_file().display().to_string(),
        });
    }
    Ok(setups)
}
