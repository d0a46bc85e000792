//! Answers the desktop's pages. The tier does not apply: it limits agents, and this is the user.

mod activity;

use std::path::Path;

use clap::ValueEnum;
use workgate_base::config::{Home, Token, editing};
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording::variant;
use workgate_code::index::Status;
use workgate_ipc_proto::{
    ClientSetup, LanguageServer, PanelQuery, PanelReply, Reply, RuntimeStatus, ToolSummary,
    WorkspaceStatus,
};

use crate::approval::Ledger;
use crate::call::trace::Trace;
use crate::call::{Definition, Project, Runtime};
use crate::clients::Client;

/// Of operations, and of decisions.
const MOST_LISTED: usize = 200;

/// Without a runtime, it answers what the home alone can tell.
pub fn answer(home: &Home, runtime: Option<&Runtime>, query: PanelQuery) -> Reply {
    match reply_to(home, runtime, query) {
        Ok(reply) => Reply::Panel { reply },
        Err(error) => {
            Reply::Refused { reason: format!("{}: {}", error.code.name(), error.message) }
        }
    }
}

pub fn workspace_statuses(runtime: &Runtime) -> Vec<WorkspaceStatus> {
    let describe = |project: &Project| {
        let settings = &project.workspace.settings;
        let (enforcement, index) =
            (runtime.sandbox.enforcement(settings), project.index.progress());
        let servers =
            project.language_servers.recent_readiness().into_iter().map(|server| LanguageServer {
                languages: server.languages,
                state: variant(server.state),
                install: server.install,
            });
        let guarantees = enforcement.mechanism.guarantees(settings);
        WorkspaceStatus {
            path: project.workspace.root().display().to_string(),
            tier: settings.tier.to_string(),
            network: settings.network.to_string(),
            confirm: settings.confirm.to_string(),
            is_indexing: index.status == Status::Indexing,
            indexed_files: index.file_count,
            indexed_symbols: index.symbol_count,
            sandbox: variant(enforcement.mechanism),
            guarantees: guarantees.map(|(promise, holds)| (promise.to_owned(), holds)).into(),
            shortfall: enforcement.shortfall,
            language_servers: servers.collect(),
        }
    };
    in_place(runtime).map(describe).collect()
}

fn in_place(runtime: &Runtime) -> impl Iterator<Item = &Project> {
    runtime.projects.iter().filter(|project| project.workspace.check_root().is_ok())
}

fn reply_to(home: &Home, runtime: Option<&Runtime>, query: PanelQuery) -> Result<PanelReply> {
    let elsewhere = || Error::new(Code::NotFound, "this runtime does not serve that folder", "");
    let project = |root: &str| {
        let mut projects = runtime.into_iter().flat_map(in_place);
        projects.find(|project| project.workspace.root() == Path::new(root)).ok_or_else(elsewhere)
    };
    let done = |()| PanelReply::Done;

    Ok(match query {
        PanelQuery::Status => {
            PanelReply::Status { runtime: status(runtime.ok_or_else(elsewhere)?) }
        }
        PanelQuery::Activity { workspace } => activity::timeline(project(&workspace)?)?,
        PanelQuery::Detail { workspace, id } => {
            PanelReply::Detail { detail: activity::detail(project(&workspace)?, &id)? }
        }
        PanelQuery::Stop { workspace, id } => done(activity::stop(project(&workspace)?, &id)?),
        PanelQuery::Undo { workspace, id, force } => {
            activity::undo(project(&workspace)?, &id, force)?
        }
        PanelQuery::Ledger => {
            let ledger = Ledger::new(home);
            PanelReply::Ledger { decisions: ledger.decisions(MOST_LISTED)?, rules: ledger.rules()? }
        }
        PanelQuery::Revoke { id } => done(Ledger::new(home).revoke(&id).map(drop)?),
        PanelQuery::Trace { after } => {
            let (calls, position) = Trace::new(home).calls_after(after.as_deref());
            PanelReply::Trace { calls, position }
        }
        PanelQuery::Statistics => {
            PanelReply::Statistics { statistics: Trace::new(home).statistics(|_| true) }
        }
        PanelQuery::SetTrace { level } => done(match runtime {
            Some(runtime) => ValueEnum::from_str(&level, false)
                .map(|level| runtime.trace.set_level(level))
                .map_err(Error::internal),
            None => editing::change(home, None, "trace", &[level]),
        }?),
        PanelQuery::Tools => PanelReply::Tools { tools: tools() },
        PanelQuery::Settings { workspace } => PanelReply::Settings {
            file: home.settings_file().display().to_string(),
            settings: editing::describe(home, workspace.as_deref())?,
        },
        PanelQuery::ChangeSetting { workspace, key, values } => {
            done(editing::change(home, workspace.as_deref(), &key, &values)?)
        }
        PanelQuery::Clients { workspace } => PanelReply::Clients { clients: clients(&workspace)? },
        PanelQuery::Token => PanelReply::Token { token: Token::of_local_listener(home).value()? },
    })
}

fn status(runtime: &Runtime) -> RuntimeStatus {
    RuntimeStatus {
        pid: std::process::id(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        endpoint: runtime.endpoint.to_string(),
        clients: runtime.clients(),
        workspaces: workspace_statuses(runtime),
    }
}

fn tools() -> Vec<ToolSummary> {
    let describe = |tool: &Definition| ToolSummary {
        name: tool.name.to_owned(),
        description: tool.description.to_owned(),
        scope: variant(tool.scope),
        tiers: tool.tiers().iter().map(ToString::to_string).collect(),
    };
    let mut tools: Vec<_> = crate::tools::ALL.iter().map(describe).collect();
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    tools
}

fn clients(workspace: &str) -> Result<Vec<ClientSetup>> {
    let root = Path::new(workspace);
    let describe = |client: &Client| {
        let registry = client.project_registry(root).or_else(|_| client.user_registry())?;
        Ok(ClientSetup {
            client: variant(client),
            title: client.title().to_owned(),
            text: registry.sample(&registry.entry_for(Some(root), None)?)?,
            file: registry.file.display().to_string(),
        })
    };
    Client::value_variants().iter().map(describe).collect()
}
