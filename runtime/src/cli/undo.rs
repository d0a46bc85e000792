//! `workgate undo` reverses recorded changes to the workspace, by default the latest.
//!
//! The tier does not apply here, because it limits agents and this is the user's own command.

use workgate_base::error::Result;
use workgate_history::edit::{EditMode, Mutation, diff};
use workgate_history::range::Range;
use workgate_history::store::GitChange;
use workgate_history::store::turns::Turn;
use workgate_history::undo::UndoOptions;

use super::diff::print_diff;
use super::output::print_line;
use super::range::{PlaceFlags, RangeFlags, settle_history};
use super::{CliResult, prompt};
use crate::approval::Caller;
use crate::call::Project;
use crate::server::ipc;

// The arguments of `workgate undo`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A mutation's id from `workgate log` [default: the last]
    #[arg(conflicts_with = "range")]
    id: Option<String>,
    #[command(flatten)]
    range: RangeFlags,
    /// Only this hunk of the one --path's diff, counted from 1; can be repeated
    #[arg(long = "hunk", value_name = "N", requires = "paths")]
    hunks: Vec<usize>,
    /// Overwrite later edits that conflict; they are kept, so this can be undone too
    #[arg(long)]
    force: bool,
    /// Show the diff, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    place: PlaceFlags,
}

pub fn run(arguments: Arguments) -> CliResult {
    let runtime = arguments.place.open_runtime()?;
    let caller = Caller {
        tool: "undo",
        client: "command line".to_owned(),
        is_person: true,
        prompter: prompt::terminal_prompter(),
        ..Caller::default()
    };
    // Without a terminal to ask at, a risky undo needs an approver, which attaches to the socket.
    if caller.prompter.is_none() {
        ipc::listen(&runtime);
    }

    let result = undo(&runtime.projects[0], &caller, &arguments);
    let prompt = result.as_ref().ok().and_then(|(range, _)| prompt_of(&runtime.projects[0], range));
    runtime.shut_down();
    let (range, reversal) = result?;

    if reversal.id.is_some() {
        print_line(format!("Undid {range} in {}", diff::summarize(&reversal.files)));
    } else if reversal.changes.is_empty() && reversal.git.is_empty() {
        print_line(format!("Nothing to do: the files are as they were before {range}."));
    } else {
        reversal.files.iter().for_each(|file| print_diff(&file.patch));
    }
    if let Some(prompt) = prompt {
        print_line(format!("Its prompt was: {prompt}"));
    }
    for change in GitChange::describe(&reversal.git) {
        print_line(format!("In git, {change}"));
    }
    if let Some(id) = &reversal.id {
        print_line(format!("To redo: workgate undo {id}"));
    }
    reversal.notes.iter().for_each(print_line);
    Ok(())
}

/// Returns the range that was undone, and the new mutation that reverses it.
fn undo(project: &Project, caller: &Caller, arguments: &Arguments) -> Result<(Range, Mutation)> {
    settle_history(project)?;
    let range = match arguments.range.resolve(project, arguments.id.as_ref())? {
        Some(range) => range,
        None => project.history.latest_mutation()?,
    };
    let options = UndoOptions {
        paths: arguments.place.paths(project)?,
        hunks: arguments.hunks.clone(),
        force: arguments.force,
        mode: EditMode::dry_run_if(arguments.dry_run),
    };
    let reversal = project.history.undo(&project.requester(caller), &range, &options)?;
    Ok((range, reversal))
}

fn prompt_of(project: &Project, range: &Range) -> Option<String> {
    let Range::Turn(id) = range else { return None };
    let turn = project.store.read(|db| Turn::find(db, id)).ok()??;
    Some(turn.prompt.replace('\n', " ")).filter(|prompt| !prompt.is_empty())
}
