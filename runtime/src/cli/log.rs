//! `workgate log`

use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use workgate_base::config::Layer;
use workgate_base::context::CallContext;
use workgate_history::store::operations::{Operation, OperationKind};
use workgate_ipc_proto::printable;

use super::{Outcome, emit, local_time, say};
use crate::call::Endpoint;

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

pub fn run(arguments: Arguments) -> Outcome {
    let runtime = super::open(
        arguments.workspace.as_slice(),
        Layer::from_environment(),
        Endpoint::CommandLine,
    )?;
    let project = &runtime.projects[0];
    let store = &project.store;

    let mut mutations = Vec::new();
    if store.exists() || arguments.id.is_some() {
        project.recover(&CallContext::default());
        project.commands.adopt_orphans()?;
        mutations = store.read(|db| match &arguments.id {
            Some(id) => Ok(vec![Operation::get(db, id)?]),
            None => Operation::all(db),
        })?;
        mutations.retain(|operation| {
            arguments.id.is_some() || operation.kind == OperationKind::Mutation
        });
    }
    if mutations.is_empty() {
        say(format!("No change to {} is on record.", project.workspace.root().display()));
    }

    for mutation in mutations.iter().take(arguments.limit) {
        let files = project
            .checkpoints
            .describe_mutation(&mutation.id, workgate_workspace::git::DiffContext::USUAL)?;
        let heading =
            format!("{}  {}  {}", mutation.id, local_time(mutation.started), mutation.summary);
        show(AnsiColor::Yellow.on_default(), &heading);
        for file in files {
            say(format!(
                "    {} {} +{} −{}",
                file.status, file.path, file.additions, file.deletions
            ));
            if arguments.diff {
                show_diff(&file.patch);
            }
        }
    }
    Ok(())
}

pub fn show_diff(patch: &str) {
    let mut is_in_hunk = false;
    for line in patch.lines() {
        is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff "));
        let style = match line.bytes().next() {
            _ if !is_in_hunk => Style::new().bold(),
            Some(b'@') => AnsiColor::Cyan.on_default(),
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        show(style, line);
    }
}

/// In colour on a terminal, unless `NO_COLOR` is set.
fn show(style: Style, line: &str) {
    emit(format_args!("{style}{}{style:#}\n", printable(line)), &mut anstream::stdout());
}
