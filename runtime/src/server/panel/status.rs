//! Describes a runtime and its workspaces.

use std::sync::Arc;

use workgate_base::config::Settings;
use workgate_base::wording;
use workgate_code::index::IndexStatus;
use workgate_code::lsp::ServerStatus;
use workgate_history::store::operations::Operation;
use workgate_ipc_proto::{DevServer, LanguageServer, RuntimeStatus, WorkspaceStatus};

use super::settings::load_config;
use crate::call::{Endpoint, Project, Runtime};

pub fn runtime_status(runtime: &Runtime) -> RuntimeStatus {
    RuntimeStatus {
        pid: std::process::id(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        endpoint: runtime.endpoint.to_string(),
        clients: runtime.clients(),
        idle_clients: runtime.idle_clients(),
        workspaces: workspace_statuses(runtime),
    }
}

/// Describes each of the runtime's workspaces whose folder is still in place.
pub fn workspace_statuses(runtime: &Runtime) -> Vec<WorkspaceStatus> {
    projects_in_place(runtime).map(|project| workspace_status(runtime, &project)).collect()
}

/// Returns the projects whose folders have not been moved, deleted or replaced.
pub fn projects_in_place(runtime: &Runtime) -> impl Iterator<Item = Arc<Project>> {
    runtime.open_projects().into_iter().filter(|project| project.workspace.check_root().is_ok())
}

pub fn describe_server(server: ServerStatus) -> LanguageServer {
    let ServerStatus { languages, state, install, installable_as } = server;
    LanguageServer { languages, state: wording::variant_name(state), install, installable_as }
}

fn workspace_status(runtime: &Runtime, project: &Project) -> WorkspaceStatus {
    let settings = &settings_to_show(runtime, project);
    let enforcement = runtime.sandbox.enforcement(settings);
    let guarantees = enforcement.mechanism.guarantees(settings);
    let index_progress = project.index.progress();
    let language_servers = project.language_servers.cached_statuses();

    let store = &project.store;
    let latest_work = store.exists().then(|| store.read(Operation::time_of_latest_work));
    let dev_servers = project.commands.all_servers().into_iter();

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
        language_servers: language_servers.into_iter().map(describe_server).collect(),
        latest_work: latest_work.and_then(Result::ok).flatten(),
        dev_servers: dev_servers
            .map(|(command_id, server)| DevServer { command_id, url: server.url })
            .collect(),
    }
}

/// A runtime that serves only the app shows the settings that a client would get now. Its own are
/// those of its start, and hold for no agent.
fn settings_to_show(runtime: &Runtime, project: &Project) -> Settings {
    let is_stand_in = runtime.endpoint == Endpoint::Desktop;
    match is_stand_in.then(|| load_config(&runtime.instance.home)) {
        Some(Ok(config)) => config.settings_for(project.workspace.root()),
        _ => project.workspace.settings.clone(),
    }
}
