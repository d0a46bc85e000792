//! Changes Workgate's entry among the user's servers in Claude Code, by running `claude mcp`.
//!
//! Claude Code rewrites the file that holds those servers all the time, so Workgate does not edit
//! that file itself.

use workgate_base::context::{CALL_DEADLINE, CallContext};
use workgate_base::error::{Code, Error, Result};
use workgate_sandbox::{Environment, Exit, LaunchSpec, Sandbox};

use super::{ENTRY_NAME, ServerEntry};

const FAILURE_HINT: &str = "Add --project to use this folder's .mcp.json instead.";

/// Adds `entry` in place of the `existing` one. If adding fails, the existing entry is restored.
pub fn replace_entry(existing: Option<&ServerEntry>, entry: &ServerEntry) -> Result<()> {
    let Some(existing) = existing else { return add_entry(entry) };

    remove_entry()?;
    if let Err(error) = add_entry(entry) {
        add_entry(existing)?;
        return Err(error);
    }
    Ok(())
}

pub fn remove_entry() -> Result<()> {
    run_claude_mcp(&["remove", "--scope", "user", ENTRY_NAME])
}

fn add_entry(entry: &ServerEntry) -> Result<()> {
    let assignments: Vec<String> =
        entry.env.iter().flatten().map(|(name, value)| format!("{name}={value}")).collect();

    let mut arguments = vec!["add", "--transport", "stdio", "--scope", "user", ENTRY_NAME];
    for assignment in &assignments {
        arguments.extend(["--env", assignment.as_str()]);
    }
    arguments.extend(["--", entry.command.as_str()]);
    arguments.extend(entry.args.iter().map(String::as_str));
    run_claude_mcp(&arguments)
}

fn run_claude_mcp(arguments: &[&str]) -> Result<()> {
    let program = which::which_global("claude")
        .map_err(|_| Error::new(Code::NotFound, "`claude` is not on the PATH", FAILURE_HINT))?;
    let launch = LaunchSpec {
        program: program.into(),
        args: ["mcp"].iter().chain(arguments).map(Into::into).collect(),
        cwd: ".".into(),
        environment: Environment::unfiltered(),
    };

    let process = Sandbox::run_trusted(launch)?;
    let output = process.collect_output(&CallContext::with_timeout(CALL_DEADLINE))?;
    if output.exit == Exit::Code(0) {
        return Ok(());
    }

    let stderr = String::from_utf8_lossy(output.stderr.trim_ascii());
    let message = format!("`claude mcp {}` failed: {stderr}", arguments[0]);
    Err(Error::new(Code::Io, message, FAILURE_HINT))
}
