use std::collections::BTreeMap;
use std::time::Duration;

use super::run::RunReport;
use crate::exec::{OutputMode, Request};
use crate::tools::prelude::*;

pub const DEFAULT_WAIT_MS: u64 = 10_000;

/// Long enough for a server to fail at its start, or to say where it listens.
const BACKGROUND_WAIT_MS: u64 = 1_500;

pub struct ExecCommand;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    /// A program's name alone, such as npm, pytest, cargo or git.
    command: String,
    #[serde(default)]
    args: Vec<String>,
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    stdin: Option<String>,
    #[serde(default)]
    keep_stdin_open: bool,
    /// Asks the user. Installs and git fetches need not set it.
    #[serde(default)]
    network: bool,
    /// Then it is ended.
    #[schemars(range(min = 1, max = 600_000))]
    timeout_ms: Option<u64>,
    /// No time limit, for a server.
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
    const DESCRIPTION: &str = "Run an allowed program, without a shell, in a sandbox that can \
        write only the workspace. Its changes to files are undoable, except in ignored folders. \
        Installs, the network and destructive git ask the user. To read, search or edit, use the \
        file tools.";
    const SCOPE: Scope = Scope::Execution;
    const PAGING: Paging = Paging::Budget;

    type Arguments = Arguments;
    type Output = RunReport;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<RunReport> {
        let (commands, context) = (&call.project.commands, call.context());
        let (cwd, stamp) = call.workspace().scope(arguments.cwd.as_deref())?;
        if !stamp.is_folder() {
            return Err(Error::invalid(
                format!("`cwd` is {cwd}, which is not a folder"),
                "Name a folder.",
            ));
        }
        let default_limit = Duration::from_secs(call.workspace().settings.command_timeout.0);
        let time_limit = arguments.timeout_ms.map_or(default_limit, Duration::from_millis);
        // Without a deadline this process ends with the call, so the call sees the command out.
        let is_one_shot = context.time_left().is_none();

        let id = commands.start(
            &call.caller,
            Request {
                words: [arguments.command].into_iter().chain(arguments.args).collect(),
                cwd,
                variables: arguments.env,
                stdin: arguments.stdin,
                keeps_stdin_open: arguments.keep_stdin_open && !is_one_shot,
                wants_network: arguments.network,
                time_limit: (!arguments.background).then_some(time_limit),
            },
        )?;

        let default_wait = if arguments.background { BACKGROUND_WAIT_MS } else { DEFAULT_WAIT_MS };
        let wait = Duration::from_millis(arguments.wait_ms.unwrap_or(default_wait));
        commands.wait(&id, if is_one_shot { Duration::MAX } else { wait }, context)?;
        if context.is_cancelled() {
            commands.abandon(&id);
        }
        RunReport::new(call, &id, arguments.output_mode)
    }
}
