//! `workgate log` lists the recorded changes to a workspace's files, optionally with their diffs.

use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use workgate_base::config::SettingsLayer;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_history::store::operations::{Operation, OperationKind};
use workgate_ipc_proto::printable;
use workgate_workspace::git::DiffContext;

use super::CliResult;
use super::output::{format_local_time, print_line, write_or_exit};
use crate::call::{Endpoint, Project};

// The arguments of `workgate log`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Show only this mutation
    id: Option<String>,
    /// Show each change's diff
    #[arg(short = 'p', long, visible_alias = "patch")]
    diff: bool,
    /// How many changes to show
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: usize,
    /// The project's folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> CliResult {
    let folders = arguments.workspace.as_slice();
    let runtime =
        super::open_runtime(folders, SettingsLayer::from_environment(), Endpoint::CommandLine)?;
    let project = &runtime.projects[0];

    let mutations = load_mutations(project, arguments.id.as_deref())?;
    if mutations.is_empty() {
        print_line(format!("No change to {} is on record.", project.workspace.root().display()));
    }

    for mutation in mutations.iter().take(arguments.limit) {
        let files = project.checkpoints.describe_mutation(&mutation.id, DiffContext::USUAL)?;
        let started = format_local_time(mutation.started);
        let heading = format!("{}  {started}  {}", mutation.id, mutation.summary);
        print_styled(AnsiColor::Yellow.on_default(), &heading);

        for file in files {
            print_line(format!(
                "    {} {} +{} −{}",
                file.status, file.path, file.additions, file.deletions
            ));
            if arguments.diff {
                print_diff(&file.patch);
            }
        }
    }
    Ok(())
}

/// Prints a unified diff, with its file headers in bold and its hunks in colour.
pub fn print_diff(patch: &str) {
    let mut is_in_hunk = false;
    for line in patch.lines() {
        if line.starts_with("@@") {
            is_in_hunk = true;
        } else if line.starts_with("diff ") {
            is_in_hunk = false;
        }

        let style = match line.bytes().next() {
            _ if !is_in_hunk => Style::new().bold(),
            Some(b'@') => AnsiColor::Cyan.on_default(),
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        print_styled(style, line);
    }
}

/// Loads the operation with the given id, or all mutations if there is no id.
fn load_mutations(project: &Project, id: Option<&str>) -> Result<Vec<Operation>> {
    // Reading would create the database, which an empty list does not need.
    if !project.store.exists() && id.is_none() {
        return Ok(Vec::new());
    }

    // Settle what dead runtimes left unfinished first, so that the log includes it.
    project.recover(&CallContext::default());
    project.commands.adopt_orphans()?;

    if let Some(id) = id {
        let operation = project.store.read(|db| Operation::get(db, id))?;
        return Ok(vec![operation]);
    }
    let mut operations = project.store.read(Operation::all)?;
    operations.retain(|operation| operation.kind == OperationKind::Mutation);
    Ok(operations)
}

/// Prints one line. The style is applied only on a terminal, and only if `NO_COLOR` is not set.
fn print_styled(style: Style, line: &str) {
    write_or_exit(format_args!("{style}{}{style:#}\n", printable(line)), &mut anstream::stdout());
}
