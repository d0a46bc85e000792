//! Knows where each client keeps its settings.

use std::path::{Path, PathBuf};

use workgate_base::error::{Error, Result};

use super::McpClient;

/// These are the files of one client in which Workgate has something to write. They need not exist,
/// and need not differ.
pub struct Places {
    /// The file with the list of servers.
    pub entry: PathBuf,
    pub hooks: Option<PathBuf>,
    /// The file that says which tools run without asking. A project has none.
    pub approvals: Option<PathBuf>,
}

impl McpClient {
    /// Whether the client is on the `PATH`, or has left its settings folder.
    pub fn is_found(self) -> bool {
        let program = match self {
            Self::ClaudeCode => "claude".to_owned(),
            Self::Vscode => "code".to_owned(),
            _ => self.name(),
        };
        // Workgate's own hooks for VS Code lie in Copilot's folder.
        let sign = if self == Self::Copilot { "config.json" } else { "" };
        which::which_global(program).is_ok()
            || self.user_folder().is_ok_and(|folder| folder.join(sign).exists())
    }

    /// Returns the files that apply to all of the user's projects.
    pub(super) fn user_places(self) -> Result<Places> {
        let folder = self.user_folder()?;
        let (entry, hooks, approvals) = match self {
            Self::ClaudeCode => (".claude.json", Some("settings.json"), Some("settings.json")),
            Self::ClaudeDesktop => ("claude_desktop_config.json", None, None),
            Self::Cursor => ("mcp.json", Some("hooks.json"), Some("permissions.json")),
            Self::Gemini => ("settings.json", Some("settings.json"), Some("settings.json")),
            Self::Vscode => ("mcp.json", None, None),
            Self::Zed => ("settings.json", None, Some("settings.json")),
            Self::Codex => ("config.toml", Some("hooks.json"), Some("config.toml")),
            Self::Copilot => ("mcp-config.json", Some("hooks/workgate.json"), None),
            Self::Opencode => (opencode_file(&folder), Some("plugins/workgate.js"), None),
        };

        let mut places = Places {
            entry: folder.join(entry),
            hooks: hooks.map(|name| folder.join(name)),
            approvals: approvals.map(|name| folder.join(name)),
        };
        if self == Self::ClaudeCode && path_in_variable("CLAUDE_CONFIG_DIR").is_none() {
            places.entry = folder.with_file_name(entry);
        } else if self == Self::Vscode {
            places.hooks = Some(user_home()?.join(".copilot/hooks/workgate-vscode.json"));
        }
        Ok(places)
    }

    /// Returns the files that apply only to the project at `root`.
    pub(super) fn project_places(self, root: &Path) -> Result<Places> {
        let (entry, hooks) = match self {
            Self::ClaudeCode => (".mcp.json", Some(".claude/settings.local.json")),
            Self::Cursor => (".cursor/mcp.json", Some(".cursor/hooks.json")),
            Self::Gemini => (".gemini/settings.json", Some(".gemini/settings.json")),
            Self::Vscode => (".vscode/mcp.json", Some(".github/hooks/workgate-vscode.json")),
            Self::Zed => (".zed/settings.json", None),
            Self::Codex => (".codex/config.toml", Some(".codex/hooks.json")),
            Self::Copilot => (".github/mcp.json", Some(".github/hooks/workgate.json")),
            Self::Opencode => (opencode_file(root), Some(".opencode/plugins/workgate.js")),
            Self::ClaudeDesktop => {
                let message = "Claude Desktop reads no settings from a project";
                return Err(Error::invalid(message, "Leave out --project."));
            }
        };
        Ok(Places {
            entry: root.join(entry),
            hooks: hooks.map(|name| root.join(name)),
            approvals: None,
        })
    }

    pub(super) fn user_folder(self) -> Result<PathBuf> {
        let home = user_home()?;
        let config = dirs::config_dir().unwrap_or_else(|| home.join(".config"));
        let moved_by = |variable, usual| path_in_variable(variable).unwrap_or(home.join(usual));
        Ok(match self {
            Self::ClaudeCode => moved_by("CLAUDE_CONFIG_DIR", ".claude"),
            Self::ClaudeDesktop => packaged_claude_folder().unwrap_or(config.join("Claude")),
            Self::Cursor => home.join(".cursor"),
            Self::Gemini => moved_by("GEMINI_CLI_HOME", "").join(".gemini"),
            Self::Vscode => config.join("Code/User"),
            Self::Zed if cfg!(target_os = "macos") => home.join(".config/zed"),
            Self::Zed => config.join("zed"),
            Self::Codex => moved_by("CODEX_HOME", ".codex"),
            Self::Copilot => moved_by("COPILOT_HOME", ".copilot"),
            Self::Opencode => moved_by("XDG_CONFIG_HOME", ".config").join("opencode"),
        })
    }
}

impl Places {
    /// Returns each file once, with that of the entry first.
    pub fn all(&self) -> Vec<&Path> {
        let mut files = vec![self.entry.as_path()];
        for file in self.hooks.iter().chain(&self.approvals) {
            if !files.contains(&file.as_path()) {
                files.push(file);
            }
        }
        files
    }
}

/// Windows redirects the files of Claude Desktop to here if it was installed as an MSIX package.
fn packaged_claude_folder() -> Option<PathBuf> {
    let package = path_in_variable("LOCALAPPDATA")?.join("Packages/Claude_pzs8sxrjxfjjc");
    Some(package.join("LocalCache/Roaming/Claude")).filter(|folder| folder.is_dir())
}

fn opencode_file(folder: &Path) -> &'static str {
    if folder.join("opencode.jsonc").exists() { "opencode.jsonc" } else { "opencode.json" }
}

fn user_home() -> Result<PathBuf> {
    std::env::home_dir().ok_or_else(|| Error::invalid("the user has no home folder", "Set HOME."))
}

/// Returns the path in an environment variable, unless the variable is unset or empty.
fn path_in_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
