//! `workgate attend`: what the desktop starts for itself. It ends when its input does, so it never
//! outlives the app.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;

use workgate_base::config::Layer;
use workgate_base::error::About;
use workgate_ipc_proto::{receive, send};

use super::{Outcome, serve};
use crate::call::Endpoint;
use crate::server::{Lifetime, idle, ipc, panel};

#[derive(clap::Args)]
pub struct Arguments {
    /// Without a folder, it answers queries about the home on standard input
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    #[arg(long, value_name = "ADDR", value_parser = serve::address, requires = "folder")]
    http: Option<SocketAddr>,
}

pub fn run(Arguments { folder, http }: Arguments) -> Outcome {
    let Some(folder) = folder else { return answer_on_standard_streams() };
    let (folders, settings) = (vec![folder], Layer::from_environment());
    if http.is_some() {
        let arguments = serve::Arguments { folders, http, settings, ..Default::default() };
        return serve::listen(&arguments, Lifetime::UntilInputEnds);
    }

    let runtime = super::open(&folders, settings, Endpoint::Desktop)?;
    ipc::listen(&runtime);
    let outcome = idle(Lifetime::UntilInputEnds, || runtime.projects[0].workspace.check_root());
    runtime.shut_down();
    Ok(outcome?)
}

fn answer_on_standard_streams() -> Outcome {
    let (home, mut output) = (super::home()?, io::stdout());
    while let Ok(query) = receive(&mut io::stdin()) {
        let sent = send(&mut output, &panel::answer(&home, None, query));
        sent.and_then(|()| output.flush()).about("standard output")?;
    }
    Ok(())
}
