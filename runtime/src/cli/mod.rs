//! The command line: parses the arguments and runs one subcommand, each of which has its own file.
//!
//! Exit code 1 means that the work failed, and 2 that it could not begin.
//!
//! Clap turns the doc comments on its types into help text, so notes for programmers on those types
//! are plain `//` comments.

mod approvals;
mod attend;
mod call;
mod client_line;
mod completions;
mod diff;
mod doctor;
mod hook;
mod index;
mod install;
mod language_servers;
mod log;
mod output;
mod prompt;
mod range;
mod run;
mod serve;
mod token;
mod tools;
mod trace;
mod undo;
mod verify;
mod watch;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Parser, Subcommand};
use workgate_base::clock::Clock;
use workgate_base::config::{Config, Home, SettingsLayer};
use workgate_base::error::{About, Error};
use workgate_ipc_proto::printable;

use crate::call::{Endpoint, Runtime};

/// A local MCP server through which coding agents read, patch and run a project.
#[derive(Parser)]
#[command(name = "workgate", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

// The subcommands of `workgate`, in the order in which the help lists them.
#[derive(Subcommand)]
enum Command {
    /// Serve MCP on standard input and output, or over HTTP
    Serve(serve::Arguments),
    /// Enter Workgate and its hooks into MCP clients' settings
    Install(install::Arguments),
    /// Take Workgate out of MCP clients' settings
    Uninstall(install::Target),
    /// Take one event of a client's hooks on standard input; clients start this by themselves
    Hook(hook::Arguments),
    /// Check this machine's set-up, and say how to mend it
    Doctor(doctor::Arguments),
    /// Print the bearer token of the HTTP listener, or of a route of the gateway
    Token(token::Arguments),
    /// Serve the desktop app, which starts this by itself
    #[command(hide = true)]
    Attend(attend::Arguments),
    /// Make one tool call
    Call(call::Arguments),
    /// Run a program or a shell line in the sandbox, recorded and undoable
    Run(run::Arguments),
    /// Check what has changed with the project's own checks, as the completion gate does
    Verify(verify::Arguments),
    /// List the tools
    Tools(tools::Arguments),
    /// Bring the code index up to date
    Index(index::Arguments),
    /// List the language servers, or install one
    LanguageServers(language_servers::Arguments),
    /// Show what changed in this workspace
    Log(log::Arguments),
    /// Show what agents changed in a task, a turn or some steps, as one diff
    Diff(diff::Arguments),
    /// Reverse a change or a range of them, by default the last change
    Undo(undo::Arguments),
    /// Answer requests for risky actions, and manage lasting rules and remote clients
    #[command(subcommand)]
    Approvals(approvals::Command),
    /// Show statistics of the traced calls
    Trace(trace::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
}

/// The reason why a subcommand failed. The variant decides the exit code.
enum CliError {
    /// The work could not begin, because of a bad argument or setting, for example. Exits with 2.
    Usage(Error),
    /// The work began and failed. Exits with 1. `?` converts a plain [`Error`] to this variant.
    Work(Error),
    /// The work has ended with this code, and the reason has been printed already.
    Reported(u8),
}

/// The result of running a subcommand.
type CliResult = Result<(), CliError>;

/// Runs the `workgate` program.
pub fn main() -> ExitCode {
    if let Some(exit_code) = serve_as_a_child() {
        return exit_code.into();
    }

    output::log_to_stderr();
    if let Err(error) = crate::clients::upgrade_copy() {
        tracing::warn!("clients go on starting an older Workgate: {}", error.message);
    }

    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) if hook::is_requested() => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };

    let (error, exit_code) = match run_subcommand(command) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(CliError::Reported(exit_code)) => return ExitCode::from(exit_code),
        Err(CliError::Work(error)) => (error, 1),
        Err(CliError::Usage(error)) => (error, 2),
    };
    eprintln!("{}", printable(&error.to_string()));
    ExitCode::from(exit_code)
}

/// A runtime starts this same program as the sandbox's helper, as a shim, and to decode a file. If
/// this process is one of those, it does that work and returns its exit code.
pub(crate) fn serve_as_a_child() -> Option<u8> {
    if let Some(exit_code) = crate::decode::serve_if_requested() {
        return Some(exit_code);
    }

    #[cfg(unix)]
    {
        use workgate_sandbox::{helper, shim};

        if helper::is_requested() {
            return Some(helper::main());
        }
        if let Some(name) = shim::requested_name().filter(|name| crate::exec::is_shim_name(name)) {
            return Some(shim::main(&name));
        }
    }
    None
}

impl From<Error> for CliError {
    fn from(error: Error) -> Self {
        Self::Work(error)
    }
}

fn run_subcommand(command: Command) -> CliResult {
    match command {
        Command::Serve(arguments) => serve::run(arguments),
        Command::Install(arguments) => install::install(&arguments),
        Command::Uninstall(target) => install::uninstall(&target),
        Command::Hook(arguments) => hook::run(arguments),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Token(arguments) => token::run(&arguments),
        Command::Attend(arguments) => attend::run(arguments),
        Command::Call(arguments) => call::run(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::Verify(arguments) => verify::run(arguments),
        Command::Tools(arguments) => tools::run(arguments),
        Command::Index(arguments) => index::run(&arguments),
        Command::LanguageServers(arguments) => language_servers::run(arguments),
        Command::Log(arguments) => log::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Undo(arguments) => undo::run(arguments),
        Command::Approvals(command) => approvals::run(command),
        Command::Trace(arguments) => trace::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
    }
}

fn locate_home() -> Result<Home, CliError> {
    Home::locate().map_err(CliError::Usage)
}

fn settings_from_environment() -> Result<SettingsLayer, CliError> {
    SettingsLayer::from_environment().map_err(CliError::Usage)
}

/// Creates a runtime for the given folders, or for the current folder if there are none.
fn open_runtime(
    folders: &[PathBuf],
    settings: SettingsLayer,
    endpoint: Endpoint,
) -> Result<Arc<Runtime>, CliError> {
    let home = locate_home()?;
    let config = Config::load(&home, settings).map_err(CliError::Usage)?;
    open_runtime_with(home, &config, folders, endpoint)
}

fn open_runtime_with(
    home: Home,
    config: &Config,
    folders: &[PathBuf],
    endpoint: Endpoint,
) -> Result<Arc<Runtime>, CliError> {
    let settings_for = |root: &Path| config.settings_for(root);
    let runtime =
        Runtime::new(crate::tools::ALL, home, folders, settings_for, endpoint, Clock::default());
    runtime.map(Arc::new).map_err(CliError::Usage)
}

/// Returns the canonical path of a folder that the user has named, or of the current folder.
fn canonical_root(folder: Option<&PathBuf>) -> Result<PathBuf, CliError> {
    let folder = folder.map_or(Path::new("."), PathBuf::as_path);
    dunce::canonicalize(folder.join(".")).about(folder.display()).map_err(CliError::Usage)
}
