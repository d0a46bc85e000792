//! `workgate run` runs a program or a shell line as `exec_command` does, on this process's own
//! streams, and ends with its exit code.
//!
//! It never asks on its own terminal, since an agent may be the one who types there.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use workgate_base::config::SettingsLayer;
use workgate_base::error::{About, Code, Error, Result};
use workgate_ipc_proto::printable;
use workgate_sandbox::Exit;

use super::{CliError, CliResult, client_line};
use crate::approval::Caller;
use crate::call::{Endpoint, Runtime};
use crate::clients::McpClient;
use crate::exec::{ClientLine, CommandRequest, Input, Lifetime};
use crate::server::{self, ipc};

/// The exit codes by which a shell says that a program may not run, that it was not found, and that
/// it was interrupted.
const REFUSED: u8 = 126;
const NOT_FOUND: u8 = 127;
const INTERRUPTED: u8 = 130;

// The arguments of `workgate run`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A shell line to run, in place of a program
    #[arg(short = 'c', value_name = "LINE", conflicts_with = "words", allow_hyphen_values = true)]
    line: Option<String>,
    /// The program and its arguments, after --
    #[arg(value_name = "PROGRAM", trailing_var_arg = true, required_unless_present = "line")]
    words: Vec<String>,
    /// The project's folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// The client whose shell this runs for
    #[arg(long, hide = true, requires = "line")]
    client: Option<McpClient>,
    /// The turn in which that client was asked to
    #[arg(long, hide = true, requires = "client")]
    turn: Option<String>,
    /// That client runs the line in the background
    #[arg(long, hide = true, requires = "client")]
    background: bool,
    /// Where to write the folder in which the line ends
    #[arg(long, hide = true, requires = "client", value_name = "FILE")]
    folder_to: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsLayer,
}

pub fn run(arguments: Arguments) -> CliResult {
    let Arguments { line, words, workspace, client, turn, background, folder_to, settings } =
        arguments;
    let runtime = super::open_runtime(workspace.as_slice(), settings, Endpoint::CommandLine)?;
    let folder = std::env::current_dir().about("the current folder")?;

    let own_runtime = Arc::clone(&runtime);
    let work = move || match (client, line) {
        (Some(client), Some(text)) => {
            let line = ClientLine { text, folder, turn, is_in_background: background };
            client_line::run(&own_runtime, client, line, folder_to.as_deref())
        }
        (_, line) => run_to_end(&own_runtime, line, words, &folder),
    };

    // A signal ends the wait, and shutting down then stops and records the command.
    let mut exit_code = INTERRUPTED;
    let outcome = server::run(server::Lifetime::UntilSignal, async |_| {
        exit_code = tokio::task::spawn_blocking(work).await.map_err(Error::internal)??;
        Ok(())
    });
    runtime.shut_down();

    if let Err(error) = outcome {
        eprintln!("workgate: {}", printable(&error.to_string()));
        exit_code = if error.code == Code::NotFound { NOT_FOUND } else { REFUSED };
    }
    if exit_code == 0 { Ok(()) } else { Err(CliError::Reported(exit_code)) }
}

/// Runs the line, or else the words, prints the notes on that, and returns its exit code.
fn run_to_end(
    runtime: &Arc<Runtime>,
    line: Option<String>,
    words: Vec<String>,
    folder: &Path,
) -> Result<u8> {
    ipc::listen(runtime);
    let project = &runtime.projects[0];
    let request = CommandRequest {
        is_shell_line: line.is_some(),
        words: line.map_or(words, |line| vec![line]),
        cwd: project.workspace.confine(folder.as_os_str().as_encoded_bytes()).unwrap_or_default(),
        input: Input::Attached,
        lifetime: Lifetime::Unlimited,
        ..CommandRequest::default()
    };
    let caller = &Caller {
        tool: "run",
        client: "command line".to_owned(),
        is_person: true,
        fingerprint: request.key(),
        ..Caller::default()
    };

    let commands = &project.commands;
    project.recover(None, &caller.context)?;
    let id = commands.start(caller, request)?;
    commands.wait(&id, Duration::MAX, &caller.context)?;

    let details = commands.record(&id)?.details;
    for note in details.notes.iter().chain(&project.take_notices()) {
        eprintln!("workgate: {}", printable(note));
    }
    Ok(details.exit.map_or(REFUSED, Exit::shell_code))
}
