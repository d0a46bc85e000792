//! `workgate install` adds Workgate's entry to an MCP client's settings file, and
//! `workgate uninstall` removes it. [`crate::clients`] knows the files and their formats.

use std::path::{Path, PathBuf};

use super::output::print_line;
use super::{CliError, CliResult};
use crate::clients::{ClientSettingsFile, McpClient};

// The arguments of both subcommands, which say which settings file to change.
#[derive(clap::Args)]
pub struct Target {
    client: McpClient,
    /// Use the project's settings file, not the user's
    #[arg(long)]
    project: bool,
    /// The project's folder [default: the current one, or whichever the client has open]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Print the entry, and change nothing
    #[arg(long)]
    print: bool,
}

pub fn install(target: &Target) -> CliResult {
    let root = super::canonical_root(target.workspace.as_ref())?;
    let file = target.settings_file(&root)?;

    // An entry without a folder serves whichever project the client has open.
    let names_folder = file.needs_folder() || target.workspace.is_some();
    let folder = names_folder.then_some(root.as_path());
    if let Some(folder) = folder {
        super::locate_home()?.keep_apart_from(folder).map_err(CliError::Usage)?;
    }

    if target.print {
        let entry = file.build_entry(folder, None)?;
        print_line(file.sample_text(&entry)?);
        return Ok(());
    }

    let has_changed = file.install(folder)?;
    let path = file.path.display();
    if has_changed {
        let title = target.client.title();
        let served = match folder {
            Some(folder) => folder.display().to_string(),
            None => "the project that it has open".to_owned(),
        };
        print_line(format!(
            "Entered into {path}. Once restarted, {title} has Workgate for {served}."
        ));
    } else {
        print_line(format!("{path} is up to date."));
    }
    Ok(())
}

pub fn uninstall(target: &Target) -> CliResult {
    let root = super::canonical_root(target.workspace.as_ref())?;
    let file = target.settings_file(&root)?;

    let path = file.path.display();
    match file.read_entry()? {
        None => print_line(format!("{path} has no entry for Workgate.")),
        Some(entry) if target.print => print_line(file.sample_text(&entry)?),
        Some(_) => {
            file.uninstall()?;
            print_line(format!("Removed from {path}."));
        }
    }
    Ok(())
}

impl Target {
    fn settings_file(&self, root: &Path) -> Result<ClientSettingsFile, CliError> {
        let file = if self.project {
            self.client.project_settings_file(root)
        } else {
            self.client.user_settings_file()
        };
        file.map_err(CliError::Usage)
    }
}
