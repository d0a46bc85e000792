//! `workgate language-servers` lists the language servers, and installs one under the home.

use workgate_base::error::About;
use workgate_base::wording;
use workgate_code::lsp::install_server;

use super::CliResult;
use super::output::print_line;
use crate::call::Endpoint;

// The arguments of `workgate language-servers`.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Install a pinned version of a language's server in the Workgate home
    Install {
        /// A language, as the list names it
        language: String,
    },
}

pub fn run(arguments: Arguments) -> CliResult {
    let Some(Action::Install { language }) = arguments.action else { return list() };
    let packages = install_server(&super::locate_home()?, &language)?;
    print_line(format!("Installed {packages}."));
    Ok(())
}

/// Lists the servers as the project in the current folder finds them, if that is one.
fn list() -> CliResult {
    let open = |folders: &[_]| {
        super::open_runtime(folders, super::settings_from_environment()?, Endpoint::CommandLine)
    };
    let no_project = tempfile::tempdir().about("the temp folder")?;
    let runtime = open(&[]).or_else(|_| open(&[no_project.path().to_owned()]))?;
    let statuses = runtime.projects[0].language_servers.statuses();
    runtime.shut_down();

    for status in statuses {
        let (state, remedy) =
            (wording::variant_name(status.state), status.install.unwrap_or_default());
        print_line(format!("{:<22} {state:<10} {remedy}", status.languages).trim_end());
    }
    Ok(())
}
