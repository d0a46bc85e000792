//! The command line. Exit code 1 means that the work failed, and 2 that it could not begin.

mod approvals;
mod attend;
mod call;
mod completions;
mod doctor;
mod index;
mod install;
mod log;
mod prompt;
mod serve;
mod token;
mod tools;
mod trace;
mod undo;
mod watch;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Parser, Subcommand};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;
use workgate_base::clock::Clock;
use workgate_base::config::{Config, Home, Layer};
use workgate_base::error::{About, Error};
use workgate_base::redact::redact_bytes;
use workgate_ipc_proto::printable;

use crate::call::{Endpoint, Runtime};

/// A local MCP server through which coding agents read, patch and run a project.
#[derive(Parser)]
#[command(name = "workgate", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve MCP on standard input and output, or over HTTP
    Serve(serve::Arguments),
    /// Enter Workgate into an MCP client's settings
    Install(install::Target),
    /// Take Workgate out of an MCP client's settings
    Uninstall(install::Target),
    /// Check this machine's set-up, and say how to mend it
    Doctor(doctor::Arguments),
    /// Print the bearer token of the HTTP listener, or of a route of the gateway
    Token(token::Arguments),
    /// Serve the desktop app, which starts this by itself
    #[command(hide = true)]
    Attend(attend::Arguments),
    /// Make one tool call
    Call(call::Arguments),
    /// List the tools
    Tools(tools::Arguments),
    /// Bring the code index up to date
    Index(index::Arguments),
    /// Show what changed in this workspace
    Log(log::Arguments),
    /// Reverse one change, by default the last
    Undo(undo::Arguments),
    /// Answer requests for risky actions, and manage lasting rules
    #[command(subcommand)]
    Approvals(approvals::Command),
    /// Show statistics of the traced calls
    Trace(trace::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
}

enum Failure {
    Usage(Error),
    Work(Error),
}

type Outcome = Result<(), Failure>;

/// Runs the `workgate` program.
pub fn main() -> ExitCode {
    #[cfg(unix)]
    if workgate_sandbox::helper::is_requested() {
        return workgate_sandbox::helper::main();
    }
    let command = Cli::parse().command;
    log_to_stderr();

    let outcome = match command {
        Command::Serve(arguments) => serve::run(arguments),
        Command::Install(target) => install::run(&target),
        Command::Uninstall(target) => install::remove(&target),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Token(arguments) => token::run(&arguments),
        Command::Attend(arguments) => attend::run(arguments),
        Command::Call(arguments) => call::run(arguments),
        Command::Tools(arguments) => tools::run(arguments),
        Command::Index(arguments) => index::run(&arguments),
        Command::Log(arguments) => log::run(arguments),
        Command::Undo(arguments) => undo::run(arguments),
        Command::Approvals(command) => approvals::run(command),
        Command::Trace(arguments) => trace::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
    };
    let (error, code) = match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Work(error)) => (error, 1),
        Err(Failure::Usage(error)) => (error, 2),
    };
    eprintln!("{}", printable(&error.to_string()));
    ExitCode::from(code)
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Work(error)
    }
}

fn home() -> Result<Home, Failure> {
    Home::locate().map_err(Failure::Usage)
}

fn open(folders: &[PathBuf], settings: Layer, endpoint: Endpoint) -> Result<Arc<Runtime>, Failure> {
    let home = home()?;
    let config = Config::load(&home, settings).map_err(Failure::Usage)?;
    let settings_for = |root: &_| config.settings_for(root);
    let runtime =
        Runtime::new(crate::tools::ALL, home, folders, settings_for, endpoint, Clock::default());
    runtime.map(Arc::new).map_err(Failure::Usage)
}

/// The real path of a folder that the user has named, or of the current one.
fn root_of(folder: Option<&PathBuf>) -> Result<PathBuf, Failure> {
    let folder = folder.map_or(".".as_ref(), PathBuf::as_path);
    dunce::canonicalize(folder.join(".")).about(folder.display()).map_err(Failure::Usage)
}

/// Prints text that may come from a file or an agent. A terminal gets it defused, a pipe as it is.
fn say(text: impl Display) {
    let mut text = text.to_string();
    if io::stdout().is_terminal() {
        text = printable(&text.replace("\r\n", "\n"));
    }
    let ending = if text.ends_with('\n') { "" } else { "\n" };
    emit(format_args!("{text}{ending}"), &mut io::stdout());
}

/// A reader that has had enough, such as `head`, ends the program without a complaint.
fn emit(text: impl Display, out: &mut impl Write) {
    if write!(out, "{text}").and_then(|()| out.flush()).is_err() {
        std::process::exit(1);
    }
}

fn say_json(data: &impl serde::Serialize) {
    say(serde_json::to_string(data).expect("it is plain data"));
}

fn local_time(time: jiff::Timestamp) -> impl Display {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

fn log_to_stderr() {
    struct Redacted;

    impl Write for Redacted {
        /// The formatter hands over one whole event at a time.
        fn write(&mut self, event: &[u8]) -> io::Result<usize> {
            io::stderr().write_all(&redact_bytes(event)).map(|()| event.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let levels =
        Targets::new().with_target("workgate", LevelFilter::INFO).with_default(LevelFilter::ERROR);
    let format =
        tracing_subscriber::fmt::layer().without_time().with_target(false).with_writer(|| Redacted);
    tracing_subscriber::registry().with(format.with_filter(levels)).init();
}
