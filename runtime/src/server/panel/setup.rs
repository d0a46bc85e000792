//! Finds and connects MCP clients, and lists the language servers.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use workgate_base::clock::Clock;
use workgate_base::config::Home;
use workgate_base::error::{About, Error, Result};
use workgate_ipc_proto::{ClientSetup, FoundClient, LanguageServer, PanelReply};

use super::settings::load_config;
use super::status::describe_server;
use crate::call::{Endpoint, Runtime};
use crate::clients::{Choices, Installation, McpClient};

pub fn found_clients() -> Result<Vec<FoundClient>> {
    let describe = |client: McpClient| {
        let installation = Installation::of_user(client)?;
        Ok(FoundClient {
            client: client.name(),
            title: client.title().to_owned(),
            is_set_up: installation.is_complete(),
            needs_folder: installation.needs_folder(),
        })
    };
    McpClient::all().filter(|client| client.is_found()).map(describe).collect()
}

/// Sets a client up for all of the user's projects, as a bare `workgate install` does.
pub fn connect(home: &Home, client: &str, workspace: Option<String>) -> Result<PanelReply> {
    let client = McpClient::from_str(client, false).map_err(Error::internal)?;
    let installation = Installation::of_user(client)?;

    let folder = workspace.filter(|_| installation.needs_folder()).map(PathBuf::from);
    match &folder {
        Some(folder) => home.keep_apart_from(folder)?,
        None if installation.needs_folder() => {
            let message = format!("{} serves one folder, so add that first", client.title());
            return Err(Error::invalid(message, "Name a workspace."));
        }
        None => {}
    }

    let choices = Choices { folder, hooks: true, trust: true, confine: false };
    let installed = installation.install(home, &choices)?;
    let files = installed.changed_files.iter().map(|file| file.display().to_string());
    Ok(PanelReply::Connect { files: files.collect(), remarks: installed.remarks })
}

/// Returns, for each MCP client, the settings that make it start Workgate for the folder `root`.
pub fn client_setups(root: &Path) -> Result<Vec<ClientSetup>> {
    let mut setups = Vec::new();
    for client in McpClient::all() {
        let (installation, flag) = match Installation::in_project(client, root) {
            Ok(in_project) => (in_project, " --project"),
            Err(_) => (Installation::of_user(client)?, ""),
        };
        let choices = Choices { folder: Some(root.to_owned()), ..Choices::default() };
        setups.push(ClientSetup {
            command: format!("workgate install {}{flag}", client.name()),
            client: client.name(),
            title: client.title().to_owned(),
            text: installation.sample_text(&choices)?,
            file: installation.entry_file().display().to_string(),
        });
    }
    Ok(setups)
}

/// Looks for the servers from an empty folder, since the person may have no workspace yet.
pub fn language_servers(home: &Home) -> Result<Vec<LanguageServer>> {
    let config = load_config(home)?;
    let no_project = tempfile::tempdir().about("the temp folder")?;
    let folders = [no_project.path().to_owned()];
    let settings_for = |root: &Path| config.settings_for(root);
    let runtime = Runtime::new(
        &[],
        home.clone(),
        &folders,
        settings_for,
        Endpoint::Desktop,
        Clock::default(),
    )?;

    let statuses = runtime.projects[0].language_servers.statuses();
    runtime.shut_down();
    Ok(statuses.into_iter().map(describe_server).collect())
}
