//! Reads and writes Workgate's entry in a client's list of servers, which says how to start it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use workgate_base::error::Result;

use super::program::lasting_program;
use super::{ENTRY_NAME, McpClient, is_workgate, malformed_file_error, path_as_utf8, values};

const PRE_APPROVED_FLAG: &str = "--pre-approved";

/// Release 1 wrote these into an entry, where they overrode the user's `config.toml`.
const FLAGS_OF_RELEASE_1: [[&str; 2]; 3] =
    [["--budget", "16000"], ["--command-timeout", "300"], ["--structured", "off"]];

/// An entry is the program and the arguments with which a client starts Workgate.
#[derive(Default)]
pub struct Entry {
    pub program: String,
    pub arguments: Vec<String>,
}

impl McpClient {
    /// Returns the keys at which the client's settings hold Workgate's entry.
    pub(super) fn entry_keys(self) -> [&'static str; 2] {
        let servers = match self {
            Self::Vscode => "servers",
            Self::Zed => "context_servers",
            Self::Codex => "mcp_servers",
            Self::Opencode => "mcp",
            _ => "mcpServers",
        };
        [servers, ENTRY_NAME]
    }
}

impl Entry {
    pub fn read(client: McpClient, settings: &Value) -> Option<Self> {
        let entry =
            Some(values::get(settings, &client.entry_keys())).filter(|entry| !entry.is_null())?;
        // opencode has the program and its arguments in one list.
        let parts = [&entry["command"], &entry["args"]].into_iter();
        let words = parts
            .flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice));
        let mut words = words.filter_map(Value::as_str).map(str::to_owned);
        Some(Self { program: words.next().unwrap_or_default(), arguments: words.collect() })
    }

    /// Builds the entry that starts this program, for `folder` or else for the client's own.
    ///
    /// The arguments of an `existing` entry are kept, since they may be the user's policy. Only its
    /// folders are replaced, and only if `folder` is not among them.
    pub fn new(
        client: McpClient,
        folder: Option<&Path>,
        is_pre_approved: bool,
        existing: Option<Self>,
    ) -> Result<Self> {
        let is_new = existing.is_none();
        existing.iter().try_for_each(Self::refuse_unless_own)?;
        let mut arguments = existing.map_or(vec!["serve".to_owned()], |entry| entry.arguments);

        // Cursor fills in a variable. The others start a server in the open project's folder.
        if let Some(folder) = folder {
            ensure_folder_argument(&mut arguments, path_as_utf8(folder)?);
        } else if client == McpClient::Cursor && is_new {
            ensure_folder_argument(&mut arguments, "${workspaceFolder}".to_owned());
        }

        let mut entry = Self { program: lasting_program()?, arguments };
        if !entry.names_its_client() {
            for flag in FLAGS_OF_RELEASE_1 {
                if let Some(start) = entry.arguments.windows(2).position(|pair| pair == flag) {
                    entry.arguments.drain(start..start + 2);
                }
            }
            entry.arguments.extend(["--client".to_owned(), client.name()]);
        }
        if is_pre_approved != entry.is_pre_approved() {
            entry.arguments.retain(|argument| argument != PRE_APPROVED_FLAG);
            entry.arguments.extend(is_pre_approved.then(|| PRE_APPROVED_FLAG.to_owned()));
        }
        Ok(entry)
    }

    /// Fails for an entry that the user has written, such as one for a wrapper or a URL.
    pub fn refuse_unless_own(&self) -> Result<()> {
        if is_workgate(&self.program) && self.arguments.first().is_some_and(|word| word == "serve")
        {
            return Ok(());
        }
        Err(malformed_file_error("its entry starts something other than `workgate serve`"))
    }

    /// Returns the first folder that the entry names by its absolute path.
    pub fn folder(&self) -> Option<PathBuf> {
        self.arguments.get(1).map(PathBuf::from).filter(|folder| folder.is_absolute())
    }

    /// Whether a release later than the first has written the entry.
    pub fn names_its_client(&self) -> bool {
        self.arguments.iter().any(|argument| argument.split('=').next() == Some("--client"))
    }

    pub fn is_pre_approved(&self) -> bool {
        self.arguments.iter().any(|argument| argument == PRE_APPROVED_FLAG)
    }

    /// Writes the entry. Whatever else the user has put into it stays.
    pub fn write(self, client: McpClient, settings: &mut Value) -> Result<()> {
        let entry = values::get_or_insert(settings, &client.entry_keys(), json!({}))?;
        if client == McpClient::Opencode {
            let words = [vec![self.program], self.arguments].concat();
            values::set(entry, &["command"], json!(words))?;
        } else {
            values::set(entry, &["command"], json!(self.program))?;
            values::set(entry, &["args"], json!(self.arguments))?;
        }

        // Codex and Gemini withhold variables from a server. Codex and Copilot hide its tools until
        // the model searches for them; Claude Code learns from each tool whether to do that.
        let (keys, value): (&[&str], _) = match client {
            McpClient::ClaudeCode | McpClient::Cursor | McpClient::Vscode => {
                (&["type"], json!("stdio"))
            }
            McpClient::Opencode => (&["type"], json!("local")),
            McpClient::Copilot => (&["deferTools"], json!("never")),
            McpClient::Gemini => (&["env", "SSH_AUTH_SOCK"], json!("$SSH_AUTH_SOCK")),
            McpClient::Codex => {
                values::add_item(entry, &["env_vars"], "WORKGATE_HOME")?;
                values::add_item(entry, &["env_vars"], "SSH_AUTH_SOCK")?;
                (&["omit_tools_from"], json!(["deferred"]))
            }
            McpClient::ClaudeDesktop | McpClient::Zed => return Ok(()),
        };
        values::get_or_insert(entry, keys, value).map(drop)
    }
}

/// Makes `folder` the only folder between `serve` and the first flag, unless it is there already.
fn ensure_folder_argument(arguments: &mut Vec<String>, folder: String) {
    if arguments.contains(&folder) {
        return;
    }
    let first_flag = arguments.iter().position(|argument| argument.starts_with("--"));
    let end_of_folders = first_flag.unwrap_or(arguments.len());
    arguments.splice(1..end_of_folders, [folder]);
}
