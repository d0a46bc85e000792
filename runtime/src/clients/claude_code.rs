//! Claude Code keeps a user's servers in a file that it rewrites all the time, so it is asked to
//! make the change itself.

use workgate_base::context::{CALL_DEADLINE, CallContext};
use workgate_base::error::{Code, Error, Result};
use workgate_sandbox::{Environment, Exit, Launch, Sandbox};

use super::{Entry, NAME};

const HINT: &str = "Add --project to use this folder's .mcp.json instead.";

pub fn replace(present: Option<&Entry>, entry: &Entry) -> Result<()> {
    let Some(present) = present else { return add(entry) };
    remove()?;
    add(entry).or_else(|failure| add(present).and(Err(failure)))
}

fn add(entry: &Entry) -> Result<()> {
    let variables = entry.env.iter().flatten().map(|(name, value)| format!("{name}={value}"));
    let variables: Vec<_> = variables.collect();
    let mut words = vec!["add", "--transport", "stdio", "--scope", "user", NAME];
    words.extend(variables.iter().flat_map(|variable| ["--env", variable]).chain(["--"]));
    words.extend([&entry.command].into_iter().chain(&entry.args).map(String::as_str));
    run(&words)
}

pub fn remove() -> Result<()> {
    run(&["remove", "--scope", "user", NAME])
}

fn run(words: &[&str]) -> Result<()> {
    let program = which::which_global("claude")
        .map_err(|_| Error::new(Code::NotFound, "`claude` is not on the PATH", HINT))?;
    let launch = Launch {
        program: program.into(),
        args: ["mcp"].iter().chain(words).map(Into::into).collect(),
        cwd: ".".into(),
        environment: Environment::whole(),
    };
    let output =
        Sandbox::run_trusted(launch)?.collect(&CallContext::with_timeout(CALL_DEADLINE))?;
    if output.exit == Exit::Code(0) {
        return Ok(());
    }
    let complaint = String::from_utf8_lossy(output.stderr.trim_ascii());
    Err(Error::new(Code::Io, format!("`claude mcp {}` failed: {complaint}", words[0]), HINT))
}
