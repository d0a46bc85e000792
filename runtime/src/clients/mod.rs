//! The MCP clients that Workgate knows: what each can do, and how `workgate install` sets it up.
//!
//! An [`Installation`] says what belongs into a client's files, as changes to their data. A
//! `settings_file` carries such a change over into the text, in `json` or `toml`.

mod backup;
mod checks;
mod codex_trust;
mod entry;
mod hook_settings;
mod installation;
mod json;
mod places;
mod pre_approval;
mod program;
mod settings_file;
mod toml;
mod values;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use workgate_base::config::{BoundedNumber, Confirm, SettingsLayer, Switch};
use workgate_base::error::{Error, Result};

pub use self::checks::Finding;
pub use self::hook_settings::HookFlags;
pub use self::installation::{Choices, Installation};
pub use self::program::{own_program, upgrade_copy};

/// The name under which Workgate appears in a client's list of servers.
const ENTRY_NAME: &str = "workgate";

// An MCP client whose settings Workgate can change. Doc comments on the variants would become part
// of the help.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum McpClient {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Gemini,
    Vscode,
    Zed,
    Codex,
    Copilot,
    Opencode,
}

impl McpClient {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    /// Returns the client's name on Workgate's command line.
    pub fn name(self) -> String {
        workgate_base::wording::variant_name(self)
    }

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
            Self::Copilot => "Copilot CLI",
            Self::Opencode => "opencode",
        }
    }

    /// Returns the settings that suit the client. The user's own go before them.
    pub fn default_settings(self) -> SettingsLayer {
        // If a result has both text and JSON, these show the model the JSON, which is longer.
        let shows_json = matches!(self, Self::ClaudeCode | Self::Codex | Self::Vscode);
        // These have been seen to put a server's question to a person, and to decline it headless.
        let asks_a_person = matches!(self, Self::ClaudeCode | Self::Codex | Self::Copilot);
        SettingsLayer {
            budget: Some(BoundedNumber(16_000)),
            command_timeout: Some(BoundedNumber(300)),
            structured: shows_json.then_some(Switch::Off),
            confirm: asks_a_person.then_some(Confirm::LocalOrElicit),
            ..SettingsLayer::default()
        }
    }

    pub fn can_hold_a_stop(self) -> bool {
        self != Self::Opencode
    }

    /// Whether a hook can add to what the model reads with a prompt.
    pub fn takes_context_with_a_prompt(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Gemini)
    }

    /// Whether a `cd` in one call of the shell tool lasts until the next.
    pub fn keeps_its_shells_folder(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Cursor | Self::Vscode)
    }

    /// Whether a hook that changes a call's input must also allow the call.
    pub fn rewrites_only_what_it_allows(self) -> bool {
        self == Self::Codex
    }
}

fn path_as_utf8(path: &std::path::Path) -> Result<String> {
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

/// Whether a program in a client's settings is Workgate, wherever it has moved since.
fn is_workgate(program: &str) -> bool {
    let name = std::path::Path::new(program).file_name().unwrap_or_default();
    name.to_string_lossy().contains("workgate") || own_program().is_ok_and(|own| own == program)
}
