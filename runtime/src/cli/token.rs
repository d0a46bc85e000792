//! `workgate token`

use std::path::PathBuf;

use workgate_base::config::Token;

use super::{Outcome, say};

#[derive(clap::Args)]
pub struct Arguments {
    /// The token of this folder's route on the gateway
    #[arg(long, value_name = "DIR")]
    gateway: Option<PathBuf>,
    /// Make a new one; servers that are running refuse the old one at once
    #[arg(long)]
    renew: bool,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let home = super::home()?;
    let token = match &arguments.gateway {
        Some(folder) => Token::of_route(&home, &super::root_of(Some(folder))?),
        None => Token::of_local_listener(&home),
    };
    if arguments.renew {
        token.discard()?;
    }
    say(token.value()?);
    Ok(())
}
