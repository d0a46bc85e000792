//! The MCP clients that `workgate install` knows: where each keeps its list of servers, and how
//! Workgate's entry in that list is read, written and removed.

mod claude_code;
mod json;
mod toml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use workgate_base::config::{read_text, rewrite};
use workgate_base::error::{About, Error, Result};

/// The name under which Workgate appears in a client's list of servers.
const ENTRY_NAME: &str = "workgate";

// An MCP client whose settings Workgate can change. Doc comments on the variants would become part
// of the help.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum McpClient {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Gemini,
    Vscode,
    Zed,
    Codex,
}

/// A file in which a client lists its MCP servers. The file need not exist yet.
pub struct ClientSettingsFile {
    pub client: McpClient,
    pub path: PathBuf,
    /// Whether the file belongs to one project, rather than to the user.
    is_project_file: bool,
}

/// An entry in a client's list of servers, which tells the client how to start the server.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
// `expecting` is what the error about a malformed entry calls this type.
#[serde(default, expecting = "struct Entry")]
pub struct ServerEntry {
    pub command: String,
    pub args: Vec<String>,
    /// The environment variables that the user has added. Workgate keeps them, and adds none.
    pub env: Option<BTreeMap<String, String>>,
}

impl McpClient {
    /// Returns the client's name as its makers write it.
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::Cursor => "Cursor",
            Self::Gemini => "Gemini CLI",
            Self::Vscode => "VS Code",
            Self::Zed => "Zed",
            Self::Codex => "Codex",
        }
    }

    /// Returns the settings file that applies to all of the user's projects.
    pub fn user_settings_file(self) -> Result<ClientSettingsFile> {
        let (Some(home), Some(config)) = (dirs::home_dir(), dirs::config_dir()) else {
            return Err(Error::invalid("the user has no home folder", "Set HOME."));
        };
        let path = match self {
            Self::ClaudeCode => {
                let folder = path_in_variable("CLAUDE_CONFIG_DIR").unwrap_or(home);
                folder.join(".claude.json")
            }
            Self::ClaudeDesktop => config.join("Claude/claude_desktop_config.json"),
            Self::Cursor => home.join(".cursor/mcp.json"),
            Self::Gemini => home.join(".gemini/settings.json"),
            Self::Vscode => config.join("Code/User/mcp.json"),
            Self::Zed if cfg!(target_os = "macos") => home.join(".config/zed/settings.json"),
            Self::Zed => config.join("zed/settings.json"),
            Self::Codex => {
                let folder = path_in_variable("CODEX_HOME").unwrap_or(home.join(".codex"));
                folder.join("config.toml")
            }
        };
        Ok(ClientSettingsFile { client: self, path, is_project_file: false })
    }

    /// Returns the settings file that applies only to the project at `root`.
    pub fn project_settings_file(self, root: &Path) -> Result<ClientSettingsFile> {
        let relative_path = match self {
            Self::ClaudeCode => ".mcp.json",
            Self::Cursor => ".cursor/mcp.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Vscode => ".vscode/mcp.json",
            Self::Zed => ".zed/settings.json",
            Self::Codex => ".codex/config.toml",
            Self::ClaudeDesktop => {
                let message = "Claude Desktop reads no settings from a project";
                return Err(Error::invalid(message, "Leave out --project."));
            }
        };
        let path = root.join(relative_path);
        Ok(ClientSettingsFile { client: self, path, is_project_file: true })
    }

    /// Returns the top-level key under which the client's settings list the servers.
    fn servers_key(self) -> &'static str {
        match self {
            Self::Vscode => "servers",
            Self::Zed => "context_servers",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        }
    }

    /// Returns the flags, each with its value, that an entry gets unless it already has them.
    fn default_flags(self) -> Vec<(&'static str, &'static str)> {
        let mut flags = vec![("--budget", "16000"), ("--command-timeout", "300")];
        // If a result has both text and JSON, these clients show the model the JSON, which is the
        // longer of the two.
        if matches!(self, Self::ClaudeCode | Self::Codex | Self::Vscode) {
            flags.push(("--structured", "off"));
        }
        flags
    }
}

impl ClientSettingsFile {
    /// Reads Workgate's entry from the file, if it has one.
    pub fn read_entry(&self) -> Result<Option<ServerEntry>> {
        let text = read_text(&self.path)?;
        let servers_key = self.client.servers_key();
        let entry = match self.client {
            McpClient::Codex => toml::read_entry(&text, servers_key),
            _ => json::read_entry(&text, servers_key),
        };
        entry.map_err(|error| error.within(self.path.display()))
    }

    /// Returns whether the entry has to name a folder. That is so in a project's file, and for the
    /// clients that have no open project for the server to follow.
    pub fn needs_folder(&self) -> bool {
        self.is_project_file || matches!(self.client, McpClient::ClaudeDesktop | McpClient::Zed)
    }

    /// Builds the entry that starts this program for `folder`.
    ///
    /// The arguments of an `existing` entry are kept, since they may be the user's policy. Only its
    /// folders are replaced, and only if `folder` is not among them.
    pub fn build_entry(
        &self,
        folder: Option<&Path>,
        existing: Option<&ServerEntry>,
    ) -> Result<ServerEntry> {
        let mut args = match existing {
            Some(entry) => entry.args.clone(),
            None => vec!["serve".to_owned()],
        };
        if args.first().is_none_or(|subcommand| subcommand != "serve") {
            let problem = "its entry starts something other than `workgate serve`";
            return Err(malformed_file_error(problem).within(self.path.display()));
        }

        // These two clients fill in a variable for the open project. The others need no argument,
        // because they start a server in that project's folder.
        let has_folder_variable = matches!(self.client, McpClient::Cursor | McpClient::Vscode);
        if let Some(folder) = folder {
            ensure_folder_argument(&mut args, path_as_utf8(folder)?);
        } else if has_folder_variable && existing.is_none() {
            ensure_folder_argument(&mut args, "${workspaceFolder}".to_owned());
        }

        for (flag, value) in self.client.default_flags() {
            // The user may have written the flag as `--flag=value`.
            let is_present = args.iter().any(|argument| argument.split('=').next() == Some(flag));
            if !is_present {
                args.extend([flag.to_owned(), value.to_owned()]);
            }
        }

        let program = std::env::current_exe().about("the path of this program")?;
        let env = existing.and_then(|entry| entry.env.clone());
        Ok(ServerEntry { command: path_as_utf8(&program)?, args, env })
    }

    /// Returns the text of a settings file that holds nothing but this entry.
    pub fn sample_text(&self, entry: &ServerEntry) -> Result<String> {
        self.with_entry("", entry)
    }

    /// Adds or updates Workgate's entry. Returns whether anything changed.
    pub fn install(&self, folder: Option<&Path>) -> Result<bool> {
        let existing = self.read_entry()?;
        let entry = self.build_entry(folder, existing.as_ref())?;
        if existing.as_ref() == Some(&entry) {
            return Ok(false);
        }

        if self.is_managed_by_claude_code() {
            claude_code::replace_entry(existing.as_ref(), &entry)?;
            return Ok(true);
        }
        rewrite(&self.path, |text| self.with_entry(text, &entry))
    }

    /// Removes Workgate's entry. Returns whether there was one.
    pub fn uninstall(&self) -> Result<bool> {
        if self.read_entry()?.is_none() {
            return Ok(false);
        }

        if self.is_managed_by_claude_code() {
            claude_code::remove_entry()?;
            return Ok(true);
        }
        rewrite(&self.path, |text| self.without_entry(text))
    }

    fn with_entry(&self, text: &str, entry: &ServerEntry) -> Result<String> {
        let servers_key = self.client.servers_key();
        match self.client {
            McpClient::Codex => toml::with_entry(text, servers_key, entry),
            McpClient::ClaudeCode | McpClient::Cursor | McpClient::Vscode => {
                json::with_entry(text, servers_key, entry, Some("stdio"))
            }
            _ => json::with_entry(text, servers_key, entry, None),
        }
    }

    fn without_entry(&self, text: &str) -> Result<String> {
        let servers_key = self.client.servers_key();
        match self.client {
            McpClient::Codex => toml::without_entry(text, servers_key),
            _ => json::without_entry(text, servers_key),
        }
    }

    /// Returns whether changes to the file must go through [`claude_code`].
    fn is_managed_by_claude_code(&self) -> bool {
        self.client == McpClient::ClaudeCode && !self.is_project_file
    }
}

/// Makes `folder` the only folder between `serve` and the first flag, unless `args` has it already.
fn ensure_folder_argument(args: &mut Vec<String>, folder: String) {
    if args.contains(&folder) {
        return;
    }
    let first_flag = args.iter().position(|argument| argument.starts_with("--"));
    let end_of_folders = first_flag.unwrap_or(args.len());
    args.splice(1..end_of_folders, [folder]);
}

/// Returns the path in an environment variable, unless the variable is unset or empty.
fn path_in_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn path_as_utf8(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        let message = format!("{} is not UTF-8, which clients' files need", path.display());
        Error::invalid(message, "Rename it.")
    })
}

fn malformed_file_error(cause: impl std::fmt::Display) -> Error {
    Error::invalid(
        cause.to_string().trim_end(),
        "The file was left as it is. Correct it, or add by hand what --print shows.",
    )
}
