//! The `exec_command` tool starts a shell line or a program in the sandbox, and waits a while for
//! it.

use std::collections::BTreeMap;
use std::time::Duration;

use super::command_report::CommandReport;
use crate::exec::{CommandRequest, Input, Lifetime, OutputMode};
use crate::tools::prelude::*;

/// A call that gives no `waitMs` waits this long for a command to end.
pub const DEFAULT_WAIT_MS: u64 = 10_000;

/// This wait is long enough for a server to fail at its start, or to say where it listens.
const BACKGROUND_WAIT_MS: u64 = 1_500;

pub struct ExecCommand;

/// The arguments give the command, its limits, and how long to wait for it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    /// A bash line. With args, a program's name or path, and no shell.
    command: String,
    #[serde(default)]
    args: Vec<String>,
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    stdin: Option<String>,
    #[serde(default)]
    keep_stdin_open: bool,
    /// All of the network, if the user agrees. HTTP, installs and git need not set it.
    #[serde(default)]
    network: bool,
    /// Then it is ended.
    #[schemars(range(min = 1, max = 600_000))]
    timeout_ms: Option<u64>,
    /// No time limit, for a server. The result gives its URL.
    #[serde(default)]
    background: bool,
    /// Then the call returns and the command goes on. Default 10000.
    #[schemars(range(max = 45_000))]
    wait_ms: Option<u64>,
    #[serde(default)]
    output_mode: OutputMode,
}

impl Tool for ExecCommand {
    const NAME: &str = "exec_command";
    const DESCRIPTION: &str = "Run a shell line or any program, in a sandbox that can write only the \
        workspace. Its changes to files and git are undoable, except in ignored folders. An \
        install, a new host or destructive git waits for the user when it comes up. Where \
        check_exec_environment says `listed`, only its programs run, with args and no shell.";
    const SCOPE: ToolScope = ToolScope::Execution;
    const IS_PRELOADED: bool = true;
    const PAGING: Paging = Paging::Budget;

    type Arguments = Arguments;
    type Output = CommandReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<CommandReport> {
        let commands = &call.project.commands;
        let wait = arguments.wait_time(call);
        let output_mode = arguments.output_mode;

        let id = commands.start(&call.caller, arguments.into_request(call)?)?;
        commands.wait(&id, wait, call.context())?;
        if call.context().is_cancelled() {
            commands.abandon(&id);
        }
        commands.pass_question_on(&id, call.context())?;
        CommandReport::new(call, &id, output_mode)
    }
}

impl Arguments {
    /// Returns how long the call waits before it reports on a command that is still running.
    fn wait_time(&self, call: &Call<'_>) -> Duration {
        if is_one_shot(call) {
            return Duration::MAX;
        }
        let default_wait_ms = if self.background { BACKGROUND_WAIT_MS } else { DEFAULT_WAIT_MS };
        Duration::from_millis(self.wait_ms.unwrap_or(default_wait_ms))
    }

    fn into_request(self, call: &Call<'_>) -> Result<CommandRequest> {
        let (cwd, stamp) = call.workspace().resolve_existing(self.cwd.as_deref())?;
        if !stamp.is_folder() {
            let message = format!("`cwd` is {cwd}, which is not a folder");
            return Err(Error::invalid(message, "Name a folder."));
        }

        let default_limit = Duration::from_secs(call.workspace().settings.command_timeout.0);
        let time_limit = self.timeout_ms.map_or(default_limit, Duration::from_millis);
        Ok(CommandRequest {
            overlay: None,
            turn: None,
            prologue: String::new(),
            is_shell_line: self.args.is_empty(),
            words: [self.command].into_iter().chain(self.args).collect(),
            cwd,
            variables: self.env,
            input: Input::Text {
                text: self.stdin,
                stays_open: self.keep_stdin_open && !is_one_shot(call),
            },
            wants_network: self.network,
            lifetime: if self.background {
                Lifetime::Background
            } else {
                Lifetime::Limited(time_limit)
            },
        })
    }
}

/// Whether this process ends with the call, which is so when the call has no deadline. No later
/// call could then follow the command or write to it, so this one has to see it through.
fn is_one_shot(call: &Call<'_>) -> bool {
    call.context().time_left().is_none()
}
