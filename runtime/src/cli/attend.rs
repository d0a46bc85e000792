//! `workgate attend` is the hidden subcommand that the desktop app starts for its own needs. It
//! ends when its standard input closes, so it never outlives the app.
//!
//! - Without a folder, it answers the app's queries about the home on standard input and output.
//! - With a folder, it runs a runtime that serves only the app, through the local socket.
//! - With a folder and `--http`, that runtime also serves MCP clients over HTTP. It ends with
//!   success when the folder's settings change, so that the app starts it again with the new ones.
//!
//! Either runtime fails when its folder is moved, deleted or replaced.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;

use workgate_base::config::SettingsWatch;
use workgate_base::error::About;
use workgate_ipc_proto::{receive, send};

use super::{CliResult, serve};
use crate::call::Endpoint;
use crate::server::{self, Lifetime, ipc, panel, wait_while};

// The arguments of `workgate attend`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Without a folder, it answers queries about the home on standard input
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    #[arg(long, value_name = "ADDR", value_parser = serve::parse_address, requires = "folder")]
    http: Option<SocketAddr>,
}

pub fn run(Arguments { folder, http }: Arguments) -> CliResult {
    let Some(folder) = folder else { return answer_on_standard_streams() };
    let folders = vec![folder.clone()];
    let settings = super::settings_from_environment()?;

    if http.is_some() {
        let settings_watch = SettingsWatch::start(super::locate_home()?, folder);
        let arguments = serve::Arguments { folders, http, settings, ..Default::default() };
        return serve::serve_http(&arguments, Lifetime::UntilInputEnds, |runtime| {
            runtime.projects[0].workspace.check_root()?;
            Ok(!settings_watch.has_changed())
        });
    }

    let runtime = super::open_runtime(&folders, settings, Endpoint::Desktop)?;
    ipc::listen(&runtime);
    let is_wanted = || runtime.projects[0].workspace.check_root().map(|()| true);
    let result = server::run(Lifetime::UntilInputEnds, async |_| wait_while(is_wanted).await);
    runtime.shut_down();
    Ok(result?)
}

fn answer_on_standard_streams() -> CliResult {
    let home = super::locate_home()?;
    let mut output = io::stdout();
    while let Ok(query) = receive(&mut io::stdin()) {
        let reply = panel::answer(&home, None, query);
        send(&mut output, &reply).about("standard output")?;
        output.flush().about("standard output")?;
    }
    Ok(())
}
