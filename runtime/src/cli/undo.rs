//! `workgate undo` reverses one recorded change to the workspace's files, by default the latest.
//!
//! The tier does not apply here, because it limits agents and this is the user's own command.

use std::path::PathBuf;

use workgate_base::config::SettingsLayer;
use workgate_base::error::Result;
use workgate_history::edit::{EditMode, Mutation, diff};

use super::output::print_line;
use super::{CliResult, log, prompt};
use crate::approval::Caller;
use crate::call::{Endpoint, Project};
use crate::server::ipc;

// The arguments of `workgate undo`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A mutation's id from `workgate log` [default: the last]
    id: Option<String>,
    /// Overwrite later edits that conflict; they are kept, so this can be undone too
    #[arg(long)]
    force: bool,
    /// Show the diff, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The project's folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> CliResult {
    let folders = arguments.workspace.as_slice();
    let runtime =
        super::open_runtime(folders, SettingsLayer::from_environment(), Endpoint::CommandLine)?;
    let caller = Caller {
        tool: "undo",
        client: "command line".to_owned(),
        needs_approver: true,
        prompter: prompt::terminal_prompter(),
        ..Caller::default()
    };
    // Without a terminal to ask at, a risky undo needs an approver, which attaches to the socket.
    if caller.prompter.is_none() {
        ipc::listen(&runtime);
    }

    let result = undo(&runtime.projects[0], &caller, &arguments);
    runtime.shut_down();
    let (undone_id, reversal) = result?;

    if let Some(reversal_id) = &reversal.id {
        let tally = diff::summarize(&reversal.files);
        print_line(format!("Undid {undone_id} in {tally}\nTo redo: workgate undo {reversal_id}"));
    } else if arguments.dry_run {
        for file in &reversal.files {
            log::print_diff(&file.patch);
        }
    } else {
        print_line(format!("Nothing to do: the files are as they were before {undone_id}."));
    }
    for note in &reversal.notes {
        print_line(note);
    }
    Ok(())
}

/// Returns the id of the mutation that was undone, and the new mutation that reverses it.
fn undo(project: &Project, caller: &Caller, arguments: &Arguments) -> Result<(String, Mutation)> {
    // Settle what dead runtimes left unfinished first, since that may be the latest change.
    project.recover(&caller.context);
    project.commands.adopt_orphans()?;

    let id = match &arguments.id {
        Some(id) => id.clone(),
        None => project.checkpoints.latest_mutation()?.id,
    };
    let requester = project.requester(caller);
    let mode = EditMode::dry_run_if(arguments.dry_run);
    let reversal = project.checkpoints.undo(&requester, &id, &[], arguments.force, mode)?;
    Ok((id, reversal))
}
