//! `workgate install` puts Workgate into MCP clients' settings, and `workgate uninstall` takes it
//! out. [`crate::clients`] knows the files and their formats.

use std::path::{Path, PathBuf};

use workgate_base::error::{Error, Result};
use workgate_base::wording;
use workgate_ipc_proto::printable;

use super::output::print_line;
use super::{CliError, CliResult};
use crate::clients::{Choices, Installation, McpClient};

// The arguments of both subcommands, which say whose settings to change.
#[derive(clap::Args)]
pub struct Target {
    /// The client [default: every one that is found]
    client: Option<McpClient>,
    /// Use the project's settings files, not the user's
    #[arg(long)]
    project: bool,
    /// The project's folder [default: the current one, or whichever the client has open]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Print the entry, and change nothing
    #[arg(long, requires = "client")]
    print: bool,
}

// The arguments of `workgate install`.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// Add no hooks, so that what the client's own tools change is not recorded as theirs
    #[arg(long)]
    no_hooks: bool,
    /// Let the client go on asking about each of Workgate's calls
    #[arg(long)]
    no_trust: bool,
    /// Also send the client's own shell through the sandbox; stays for as long as the hooks do
    #[arg(long, conflicts_with = "no_hooks")]
    confine: bool,
}

pub fn install(arguments: &Arguments) -> CliResult {
    let Arguments { target, no_hooks, no_trust, confine } = arguments;
    let root = super::canonical_root(target.workspace.as_ref())?;
    let home = super::locate_home()?;

    let installations = target.installations(&root, McpClient::is_found)?;
    if installations.is_empty() {
        let names = wording::list(McpClient::all().map(McpClient::name));
        let hint = format!("Name one of {names}.");
        return Err(CliError::Usage(Error::invalid("no client was found", hint)));
    }

    for_each(&installations, |installation| {
        // An entry without a folder serves whichever project the client has open.
        let names_folder = installation.needs_folder() || target.workspace.is_some();
        let folder = names_folder.then(|| root.clone());
        if target.client.is_none() && names_folder && !target.project && target.workspace.is_none()
        {
            let (title, name) = (installation.client.title(), installation.client.name());
            print_line(format!(
                "{title} serves one folder: run `workgate install {name}` in that."
            ));
            return Ok(());
        }
        if let Some(folder) = &folder {
            home.keep_apart_from(folder).map_err(CliError::Usage)?;
        }

        let choices = Choices { folder, hooks: !no_hooks, trust: !no_trust, confine: *confine };
        if target.print {
            print_line(installation.sample_text(&choices)?);
            return Ok(());
        }

        let installed = installation.install(&home, &choices)?;
        print_line(describe(installation, &installed.choices, installed.changed_files.is_empty()));
        for file in &installed.changed_files {
            print_line(format!("  changed {}", file.display()));
        }
        for remark in &installed.remarks {
            print_line(format!("  → {remark}"));
        }
        Ok(())
    })
}

pub fn uninstall(target: &Target) -> CliResult {
    let root = super::canonical_root(target.workspace.as_ref())?;
    let home = super::locate_home()?;

    let mut has_found_any = false;
    for_each(&target.installations(&root, |_| true)?, |installation| {
        let texts = if target.print {
            installation.present_entry_text()?.into_iter().collect()
        } else {
            let files = installation.uninstall(&home)?;
            let mut lines = Vec::from_iter(
                files.iter().map(|file| format!("Removed from {}.", file.display())),
            );
            if installation.has_entry() {
                let file = installation.entry_file().display();
                lines
                    .push(format!("Left the entry in {file}, which starts something of your own."));
            }
            lines
        };
        has_found_any |= !texts.is_empty();
        if texts.is_empty() && target.client.is_some() {
            print_line(format!(
                "{} has no entry for Workgate.",
                installation.entry_file().display()
            ));
        }
        texts.iter().for_each(print_line);
        Ok(())
    })?;

    if !has_found_any && target.client.is_none() {
        print_line("No client has an entry for Workgate.");
    }
    Ok(())
}

impl Target {
    /// Returns the installation of the named client, or else of each one that `is_wanted`.
    fn installations(
        &self,
        root: &Path,
        is_wanted: fn(McpClient) -> bool,
    ) -> Result<Vec<Installation>, CliError> {
        let of = |client| {
            if self.project {
                Installation::in_project(client, root)
            } else {
                Installation::of_user(client)
            }
        };
        match self.client {
            Some(client) => Ok(vec![of(client).map_err(CliError::Usage)?]),
            None => Ok(McpClient::all().filter(|client| is_wanted(*client)).flat_map(of).collect()),
        }
    }
}

/// Goes on after a failure, so that one client's broken file does not hold up the others.
fn for_each(
    installations: &[Installation],
    mut work: impl FnMut(&Installation) -> CliResult,
) -> CliResult {
    if let [only] = installations {
        return work(only);
    }

    let mut result = Ok(());
    for installation in installations {
        if let Err(CliError::Work(error) | CliError::Usage(error)) = work(installation) {
            eprintln!("{}", printable(&error.to_string()));
            result = Err(CliError::Reported(1));
        }
    }
    result
}

fn describe(installation: &Installation, choices: &Choices, is_unchanged: bool) -> String {
    let title = installation.client.title();
    if is_unchanged {
        return format!("{title} is up to date.");
    }

    let served = match &choices.folder {
        Some(folder) => folder.display().to_string(),
        None => "the project that it has open".to_owned(),
    };
    let mut text = format!("Once restarted, {title} has Workgate for {served}.");
    for (applies, sentence) in [
        (choices.hooks, " What its own tools change can be undone."),
        (choices.trust, " It does not ask about Workgate's calls."),
        (choices.confine, " Its shell runs in Workgate's sandbox."),
    ] {
        text.extend(applies.then_some(sentence));
    }
    text
}
