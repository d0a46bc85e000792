//! The MCP clients that Workgate can enter itself into: where each keeps its servers, and in what
//! shape.

mod claude_code;
mod json;
mod toml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use workgate_base::config::{read_text, rewrite};
use workgate_base::error::{About, Error, Result};

/// The name of the entry.
const NAME: &str = "workgate";

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Gemini,
    Vscode,
    Zed,
    Codex,
}

/// One file of one client.
pub struct Registry {
    pub client: Client,
    pub file: PathBuf,
    is_the_projects: bool,
}

/// How a client starts the server.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub command: String,
    pub args: Vec<String>,
    /// The user's own, which Workgate only keeps.
    pub env: Option<BTreeMap<String, String>>,
}

impl Client {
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

    /// The file that holds for all of the user's projects.
    pub fn user_registry(self) -> Result<Registry> {
        let homeless = || Error::invalid("the user has no home folder", "Set HOME.");
        let (home, settings) = dirs::home_dir().zip(dirs::config_dir()).ok_or_else(homeless)?;
        let chosen = |name| std::env::var_os(name).filter(|set| !set.is_empty()).map(PathBuf::from);
        let file = match self {
            Self::ClaudeCode => chosen("CLAUDE_CONFIG_DIR").unwrap_or(home).join(".claude.json"),
            Self::ClaudeDesktop => settings.join("Claude/claude_desktop_config.json"),
            Self::Cursor => home.join(".cursor/mcp.json"),
            Self::Gemini => home.join(".gemini/settings.json"),
            Self::Vscode => settings.join("Code/User/mcp.json"),
            Self::Zed if cfg!(target_os = "macos") => home.join(".config/zed/settings.json"),
            Self::Zed => settings.join("zed/settings.json"),
            Self::Codex => chosen("CODEX_HOME").unwrap_or(home.join(".codex")).join("config.toml"),
        };
        Ok(Registry { client: self, file, is_the_projects: false })
    }

    pub fn project_registry(self, root: &Path) -> Result<Registry> {
        let file = match self {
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
        Ok(Registry { client: self, file: root.join(file), is_the_projects: true })
    }

    fn servers_key(self) -> &'static str {
        match self {
            Self::Vscode => "servers",
            Self::Zed => "context_servers",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        }
    }

    fn default_flags(self) -> Vec<[&'static str; 2]> {
        let mut flags = vec![["--budget", "16000"], ["--command-timeout", "300"]];
        // Given both, these show the model the JSON, which is the longer of the two.
        if matches!(self, Self::ClaudeCode | Self::Codex | Self::Vscode) {
            flags.push(["--structured", "off"]);
        }
        flags
    }
}

impl Registry {
    pub fn entry(&self) -> Result<Option<Entry>> {
        let (text, key) = (read_text(&self.file)?, self.client.servers_key());
        let entry = match self.client {
            Client::Codex => toml::entry(&text, key),
            _ => json::entry(&text, key),
        };
        entry.map_err(|error| error.within(self.file.display()))
    }

    /// Whether the entry has to name a folder, because the client has no open project to follow.
    pub fn needs_folder(&self) -> bool {
        self.is_the_projects || matches!(self.client, Client::ClaudeDesktop | Client::Zed)
    }

    /// The arguments of a present entry stay, since they may be the user's policy. Only its folders
    /// give way, to one that it does not serve.
    pub fn entry_for(&self, folder: Option<&Path>, present: Option<&Entry>) -> Result<Entry> {
        let mut args = present.map_or_else(|| vec!["serve".to_owned()], |entry| entry.args.clone());
        if args.first().is_none_or(|first| first != "serve") {
            let error = misshapen("its entry starts something other than `workgate serve`");
            return Err(error.within(self.file.display()));
        }
        // The others start a server in the project's folder.
        let names_the_open_one = matches!(self.client, Client::Cursor | Client::Vscode);
        let open_one =
            (names_the_open_one && present.is_none()).then(|| "${workspaceFolder}".into());
        let folder = folder.map(text_of).transpose()?.or(open_one);
        if let Some(folder) = folder.filter(|folder| !args.contains(folder)) {
            let first_flag = args.iter().position(|word| word.starts_with("--"));
            args.splice(1..first_flag.unwrap_or(args.len()), [folder]);
        }
        for flag in self.client.default_flags() {
            if !args.iter().any(|word| word.split('=').next() == Some(flag[0])) {
                args.extend(flag.map(str::to_owned));
            }
        }
        let program = std::env::current_exe().about("the path of this program")?;
        let env = present.and_then(|entry| entry.env.clone());
        Ok(Entry { command: text_of(&program)?, args, env })
    }

    /// A file with nothing but this entry.
    pub fn sample(&self, entry: &Entry) -> Result<String> {
        self.with_entry("", entry)
    }

    /// Returns whether anything changed.
    pub fn install(&self, folder: Option<&Path>) -> Result<bool> {
        let present = self.entry()?;
        let entry = self.entry_for(folder, present.as_ref())?;
        if present.as_ref() == Some(&entry) {
            return Ok(false);
        }
        if self.is_kept_by_its_client() {
            return claude_code::replace(present.as_ref(), &entry).map(|()| true);
        }
        rewrite(&self.file, |text| self.with_entry(text, &entry))
    }

    /// Returns whether there was an entry.
    pub fn uninstall(&self) -> Result<bool> {
        let key = self.client.servers_key();
        match self.entry()? {
            None => Ok(false),
            Some(_) if self.is_kept_by_its_client() => claude_code::remove().map(|()| true),
            Some(_) if self.client == Client::Codex => {
                rewrite(&self.file, |text| toml::without_entry(text, key))
            }
            Some(_) => rewrite(&self.file, |text| json::without_entry(text, key)),
        }
    }

    fn with_entry(&self, text: &str, entry: &Entry) -> Result<String> {
        let key = self.client.servers_key();
        match self.client {
            Client::Codex => toml::with_entry(text, key, entry),
            Client::ClaudeCode | Client::Cursor | Client::Vscode => {
                json::with_entry(text, key, entry, Some("stdio"))
            }
            _ => json::with_entry(text, key, entry, None),
        }
    }

    fn is_kept_by_its_client(&self) -> bool {
        self.client == Client::ClaudeCode && !self.is_the_projects
    }
}

fn text_of(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        let message = format!("{} is not UTF-8, which clients' files need", path.display());
        Error::invalid(message, "Rename it.")
    })
}

fn misshapen(cause: impl std::fmt::Display) -> Error {
    Error::invalid(
        cause.to_string().trim_end(),
        "The file was left as it is. Correct it, or add by hand what --print shows.",
    )
}
