//! `workgate token` prints the bearer token that HTTP clients must send, and can renew it.

use std::path::PathBuf;

use workgate_base::config::BearerToken;

use super::CliResult;
use super::output::print_line;

// The arguments of `workgate token`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The token of this folder's route on the gateway
    #[arg(long, value_name = "DIR")]
    gateway: Option<PathBuf>,
    /// Make a new one; servers that are running refuse the old one at once
    #[arg(long)]
    renew: bool,
}

pub fn run(arguments: &Arguments) -> CliResult {
    let home = super::locate_home()?;
    let token = match &arguments.gateway {
        Some(folder) => BearerToken::of_route(&home, &super::canonical_root(Some(folder))?),
        None => BearerToken::of_local_listener(&home),
    };

    // Reading a token that does not exist creates it, so discarding the old one is enough.
    if arguments.renew {
        token.discard()?;
    }
    print_line(token.value()?);
    Ok(())
}
