//! Reads and writes Workgate's hooks in a client's settings.

use std::path::PathBuf;

use clap::Parser;
use serde_json::{Value, json};
use workgate_base::error::{Error, Result};

use super::program::lasting_program;
use super::{McpClient, is_workgate, path_as_utf8, values};

/// opencode has plugins in place of hooks. This one passes its events on as Claude Code would.
const OPENCODE_PLUGIN: &str = include_str!("opencode_plugin.js");
/// The plugin's first line, which Workgate writes, begins with these words.
const PLUGIN_COMMAND: &str = "const COMMAND = ";

/// This ending of a hook's line means the same to `sh` and to PowerShell.
const ALWAYS_SUCCEED: &str = "; exit 0";

const TIMEOUT_SECONDS: u32 = 30;

// The flags of `workgate hook`, which `workgate install` chooses.
#[derive(Clone, Default, clap::Args)]
pub struct HookFlags {
    /// Send the client's shell through the sandbox, and keep its file tools from secrets and hooks
    #[arg(long)]
    pub confine: bool,
    /// Let Workgate's tools and confined shell lines run without the client's question
    #[arg(long)]
    pub pre_approved: bool,
    /// The folder that the client's entry for Workgate names
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
}

// A hook command is the line by which a client starts one of Workgate's hooks.
#[derive(Parser)]
#[command(no_binary_name = true)]
pub struct HookCommand {
    pub program: String,
    #[arg(value_parser = ["hook"])]
    subcommand: String,
    client: McpClient,
    #[command(flatten)]
    pub flags: HookFlags,
}

/// This is the index of an item in an event's list, and that of a hook in the item if it is a
/// group.
pub struct HookPosition {
    pub item: usize,
    pub in_group: usize,
}

impl McpClient {
    /// Returns the client's names for the events that Workgate needs.
    fn hook_events(self) -> Vec<&'static str> {
        let names = match self {
            Self::Codex => "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop SessionEnd",
            Self::Gemini => "SessionStart BeforeAgent BeforeTool AfterTool AfterAgent SessionEnd",
            Self::Vscode => "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop",
            Self::Cursor => {
                "sessionStart beforeSubmitPrompt preToolUse postToolUse postToolUseFailure stop \
                 sessionEnd"
            }
            _ => {
                "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop \
                 SessionEnd"
            }
        };
        names.split(' ').collect()
    }

    /// Whether an event's list holds groups of hooks, and not the hooks themselves.
    fn groups_hooks(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Gemini)
    }
}

/// Returns the command of Workgate's hooks, if the settings have any.
pub fn read(client: McpClient, settings: &Value) -> Option<HookCommand> {
    if let Some(plugin) = settings.as_str() {
        let words = plugin.lines().next()?.strip_prefix(PLUGIN_COMMAND)?.trim_end_matches(';');
        return HookCommand::of_words(serde_json::from_str(words).ok()?);
    }
    let lists =
        client.hook_events().into_iter().filter_map(|event| settings["hooks"][event].as_array());
    lists.flatten().flat_map(hooks_in).find_map(HookCommand::of_hook)
}

/// Returns the events for which the settings lack Workgate's hook.
pub fn missing_events(client: McpClient, settings: &Value) -> Vec<&'static str> {
    let mut events = client.hook_events();
    events.retain(|event| !settings.is_string() && position(settings, event).is_none());
    events
}

/// Returns each event with Workgate's hook, and the hook's place there.
pub fn positions(client: McpClient, settings: &Value) -> Vec<(&'static str, HookPosition)> {
    let events = client.hook_events().into_iter();
    events.filter_map(|event| Some((event, position(settings, event)?))).collect()
}

pub fn write(client: McpClient, flags: &HookFlags, settings: &mut Value) -> Result<()> {
    let words = words_of(client, flags)?;
    if client == McpClient::Opencode {
        *settings = format!("{PLUGIN_COMMAND}{};\n\n{OPENCODE_PLUGIN}", json!(words)).into();
        return Ok(());
    }

    let mut command = shlex::try_join(words.iter().map(String::as_str)).map_err(Error::internal)?;
    // Copilot denies every tool if a hook fails, as it would once this program is gone.
    if matches!(client, McpClient::Copilot | McpClient::Vscode) && !flags.confine {
        command += ALWAYS_SUCCEED;
    }
    if !client.groups_hooks() {
        values::get_or_insert(settings, &["version"], json!(1))?;
    }

    for event in client.hook_events() {
        let timeout = match (client, event) {
            (McpClient::Gemini, _) => TIMEOUT_SECONDS * 1000,
            // Codex allows no more here.
            (McpClient::Codex, "SessionEnd") => 3,
            _ => TIMEOUT_SECONDS,
        };
        let hook = json!({ "type": "command", "command": command, "timeout": timeout });
        if let Some(group) = shared_group(settings, event) {
            values::put_item(group, &["hooks"], hook, is_ours)?;
        } else {
            let item = if client.groups_hooks() { json!({ "hooks": [hook] }) } else { hook };
            values::put_item(settings, &["hooks", event], item, is_ours)?;
        }
    }
    Ok(())
}

pub fn remove(client: McpClient, settings: &mut Value) {
    if read(client, settings).is_none() {
        return;
    }
    for event in client.hook_events() {
        if let Some(group) = shared_group(settings, event) {
            values::remove_items(group, &["hooks"], is_ours);
        }
        values::remove_items(settings, &["hooks", event], is_ours);
    }
    if settings.is_string() || *settings == json!({ "version": 1 }) {
        *settings = Value::Null;
    }
}

impl HookCommand {
    fn of_hook(hook: &Value) -> Option<Self> {
        let line = hook["command"].as_str()?;
        Self::of_words(shlex::split(
            line.trim_end_matches(ALWAYS_SUCCEED).trim_end_matches(" || exit 0"),
        )?)
    }

    fn of_words(words: Vec<String>) -> Option<Self> {
        Self::try_parse_from(words).ok().filter(|command| is_workgate(&command.program))
    }
}

fn words_of(client: McpClient, flags: &HookFlags) -> Result<Vec<String>> {
    let mut words = vec![lasting_program()?, "hook".to_owned(), client.name()];
    words.extend(flags.confine.then(|| "--confine".to_owned()));
    words.extend(flags.pre_approved.then(|| "--pre-approved".to_owned()));
    if let Some(folder) = &flags.workspace {
        words.extend(["--workspace".to_owned(), path_as_utf8(folder)?]);
    }
    Ok(words)
}

fn position(settings: &Value, event: &str) -> Option<HookPosition> {
    settings["hooks"][event].as_array()?.iter().enumerate().find_map(|(item, value)| {
        Some(HookPosition { item, in_group: hooks_in(value).iter().position(is_ours)? })
    })
}

/// Returns the group with Workgate's hook for an event, if the user has added hooks to that.
fn shared_group<'a>(settings: &'a mut Value, event: &str) -> Option<&'a mut Value> {
    let item = position(settings, event)?.item;
    Some(&mut settings["hooks"][event][item]).filter(|group| !is_ours(group))
}

/// Returns the hooks of an item in an event's list, which is a hook or a group of them.
fn hooks_in(item: &Value) -> &[Value] {
    item["hooks"].as_array().map_or(std::slice::from_ref(item), Vec::as_slice)
}

/// Whether an item holds Workgate's hook and no other.
fn is_ours(item: &Value) -> bool {
    matches!(hooks_in(item), [only] if HookCommand::of_hook(only).is_some())
}
