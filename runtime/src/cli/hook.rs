//! `workgate hook` takes one event of a client's hooks on standard input. It always exits with 0,
//! since clients take other codes for a denial.

use std::io::{self, Read, Write};

use super::CliResult;
use crate::clients::{HookFlags, McpClient};
use crate::hooks;

/// An event repeats a tool's input and output. No client sends nearly this much.
const MAX_EVENT_BYTES: u64 = 256 << 20;

// The arguments of `workgate hook`.
#[derive(clap::Args)]
pub struct Arguments {
    client: McpClient,
    #[command(flatten)]
    flags: HookFlags,
}

pub fn run(Arguments { client, flags }: Arguments) -> CliResult {
    let mut event = Vec::new();
    // What could not be read makes the event invalid, and that is reported.
    let _ = io::stdin().take(MAX_EVENT_BYTES).read_to_end(&mut event);

    if let Some(reply) = hooks::answer(client, flags, &event) {
        let _ = writeln!(io::stdout(), "{reply}");
    }
    Ok(())
}

/// Whether this process was started as a hook, with whatever further arguments.
pub fn is_requested() -> bool {
    std::env::args_os().nth(1).is_some_and(|first| first == "hook")
}
