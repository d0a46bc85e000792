//! `workgate diff` shows the net change that agents made in a range, as a diff that git can apply.

use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};
use workgate_base::error::Result;
use workgate_history::edit::diff;
use workgate_history::range::Range;
use workgate_ipc_proto::printable;
use workgate_workspace::git::{DiffContext, FileDiff};

use super::CliResult;
use super::output::{print_line, print_styled, write_or_exit};
use super::range::{PlaceFlags, RangeFlags, settle_history};
use crate::call::Project;

// The arguments of `workgate diff`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A mutation's id [default: the active task, else the last turn, else the last change]
    #[arg(conflicts_with = "range")]
    id: Option<String>,
    #[command(flatten)]
    range: RangeFlags,
    /// List the files and count their lines, without the diff
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    place: PlaceFlags,
}

pub fn run(arguments: Arguments) -> CliResult {
    let runtime = arguments.place.open_runtime()?;
    let project = &runtime.projects[0];
    settle_history(project)?;

    let range = match arguments.range.resolve(project, arguments.id.as_ref())? {
        Some(range) => range,
        None => default_range(project)?,
    };
    let paths = arguments.place.paths(project)?;
    let net = project.store.read(|db| range.net_change(db))?;
    let files = project
        .store
        .read(|db| Ok(net.diffs(db, &project.workspace, &paths, DiffContext::USUAL)))?;

    if arguments.stat {
        files.iter().for_each(print_file_line);
        print_line(diff::tally(&files));
    } else if io::stdout().is_terminal() {
        files.iter().for_each(|file| print_diff(&file.patch));
    } else {
        files.iter().for_each(|file| write_or_exit(&file.patch, &mut io::stdout()));
    }

    // These go to standard error, so that standard output stays a patch.
    for note in net.notes(&paths) {
        eprintln!("{}", printable(&note));
    }
    Ok(())
}

/// Prints a file's status, its path and how many lines it gained and lost.
pub fn print_file_line(file: &FileDiff) {
    print_line(format!(
        "    {} {} +{} −{}",
        file.status, file.path, file.additions, file.deletions
    ));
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

fn default_range(project: &Project) -> Result<Range> {
    match project.tasks.active()? {
        Some(task) => Ok(Range::Task(task.id)),
        None => project.history.latest_turn().or_else(|_| project.history.latest_mutation()),
    }
}
