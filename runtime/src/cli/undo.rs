//! `workgate undo`

use std::path::PathBuf;

use workgate_base::config::Layer;
use workgate_history::edit::{Mode, diff};

use super::{Outcome, prompt, say};
use crate::approval::Caller;
use crate::call::Endpoint;
use crate::server::ipc;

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

/// The tier does not apply: it limits agents, and this is the user.
pub fn run(arguments: Arguments) -> Outcome {
    let runtime = super::open(
        arguments.workspace.as_slice(),
        Layer::from_environment(),
        Endpoint::CommandLine,
    )?;
    let project = &runtime.projects[0];
    let caller = Caller {
        tool: "undo",
        client: "command line".to_owned(),
        needs_approver: true,
        person: prompt::person_at_terminal(),
        ..Caller::default()
    };
    if caller.person.is_none() {
        ipc::listen(&runtime);
    }

    let undo = || -> workgate_base::error::Result<_> {
        project.recover(&caller.context);
        project.commands.adopt_orphans()?;
        let id = arguments
            .id
            .map_or_else(|| project.checkpoints.latest_mutation().map(|last| last.id), Ok)?;
        let mutation = project.checkpoints.undo(
            &project.requester(&caller),
            &id,
            &[],
            arguments.force,
            Mode::dry_if(arguments.dry_run),
        )?;
        Ok((id, mutation))
    };
    let outcome = undo();
    runtime.shut_down();

    let (id, mutation) = outcome?;
    match &mutation.id {
        Some(new) => say(format!(
            "Undid {id} in {}\nTo redo: workgate undo {new}",
            diff::tally(&mutation.files)
        )),
        None if arguments.dry_run => {
            mutation.files.iter().for_each(|file| super::log::show_diff(&file.patch))
        }
        None => say(format!("Nothing to do: the files are as they were before {id}.")),
    }
    mutation.notes.iter().for_each(say);
    Ok(())
}
