//! `workgate completions` prints the script with which a shell completes Workgate's arguments.

use clap::CommandFactory;

use super::output::print_line;
use super::{Cli, CliResult};

// The arguments of `workgate completions`.
#[derive(clap::Args)]
pub struct Arguments {
    shell: clap_complete::Shell,
}

pub fn run(arguments: &Arguments) -> CliResult {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "workgate", &mut script);
    print_line(String::from_utf8_lossy(&script));
    Ok(())
}
