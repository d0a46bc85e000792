//! `workgate log` lists the recorded changes to a workspace, optionally with their diffs.

use anstyle::AnsiColor;
use jiff::Timestamp;
use rusqlite::Connection;
use serde::Serialize;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::wording;
use workgate_history::range::{self, NetChange, Range};
use workgate_history::store::operations::{Author, Operation};
use workgate_history::store::{GitChange, undone_entries};
use workgate_workspace::WorkspacePath;
use workgate_workspace::git::DiffContext;

use super::CliResult;
use super::diff::{print_diff, print_file_line};
use super::output::{format_local_time, print_json, print_line, print_styled};
use super::range::{PlaceFlags, RangeFlags, settle_history};
use crate::call::Project;
use crate::tools::Authorship;

/// The log names this many of a change's files, and counts the others, unless it shows their diffs.
const MAX_LISTED_FILES: usize = 100;
/// One line of `--json` lists at most this many paths.
const MAX_PATHS_IN_JSON: usize = 10_000;

// The arguments of `workgate log`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Show only this mutation
    #[arg(conflicts_with = "range")]
    id: Option<String>,
    #[command(flatten)]
    range: RangeFlags,
    /// Show each change's diff
    #[arg(short = 'p', long, visible_alias = "patch")]
    diff: bool,
    /// Print an object of JSON for each change
    #[arg(long, conflicts_with = "diff")]
    json: bool,
    /// Also show what was changed outside Workgate
    #[arg(long)]
    all: bool,
    /// How many changes to show [default: 20, or all of a range]
    #[arg(short = 'n', long)]
    limit: Option<usize>,
    #[command(flatten)]
    place: PlaceFlags,
}

/// One line of `workgate log --json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonLine<'a> {
    id: &'a str,
    time: Timestamp,
    summary: &'a str,
    #[serde(flatten)]
    authorship: Authorship,
    paths: Vec<&'a WorkspacePath>,
    /// The number of changed files, which can be more than `paths` has.
    path_count: usize,
    refs: Vec<String>,
}

pub fn run(arguments: Arguments) -> CliResult {
    let runtime = arguments.place.open_runtime()?;
    let project = &runtime.projects[0];
    let paths = arguments.place.paths(project)?;

    let mutations = load_mutations(project, &arguments, &paths)?;
    if mutations.is_empty() {
        if !arguments.json {
            let whole = project.workspace.root().display().to_string();
            let place = if paths.is_empty() { whole } else { wording::list(&paths) };
            print_line(format!("No change to {place} is on record."));
        }
        return Ok(());
    }

    let undone = project.store.read(undone_entries)?;
    for mutation in &mutations {
        project.store.read(|db| {
            let authorship = Authorship::of(db, mutation, &undone)?;
            let net = NetChange::of(db, &mutation.entries(db)?)?;
            if arguments.json {
                print_as_json(mutation, authorship, &net);
            } else {
                print_heading(mutation, &authorship);
                print_changes(db, project, &net, &paths, arguments.diff);
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Returns the mutations to show, newest first.
fn load_mutations(
    project: &Project,
    arguments: &Arguments,
    paths: &[WorkspacePath],
) -> Result<Vec<Operation>> {
    let store = &project.store;
    if store.exists() {
        settle_history(project)?;
        if arguments.all {
            project.history.record_if_copied(&CallContext::default())?;
        }
    }

    let range = arguments.range.resolve(project, arguments.id.as_ref())?;
    let (mutations, usual_limit) = match &range {
        Some(range) => (store.read(|db| range.mutations(db))?, usize::MAX),
        // Reading would create the database, which an empty list does not need.
        None if !store.exists() => return Ok(Vec::new()),
        None => (store.read(|db| Operation::mutations_after(db, 0))?, 20),
    };

    let mut shown = Vec::new();
    for mutation in mutations.into_iter().rev() {
        if shown.len() == arguments.limit.unwrap_or(usual_limit) {
            break;
        }
        let is_listed = mutation.is_listed_by_default()
            || (arguments.all && mutation.is_listed)
            || matches!(range, Some(Range::Mutation(_)));
        if is_listed
            && (paths.is_empty() || store.read(|db| range::touches(db, &mutation, paths))?)
        {
            shown.push(mutation);
        }
    }
    Ok(shown)
}

fn print_as_json(mutation: &Operation, authorship: Authorship, net: &NetChange) {
    print_json(&JsonLine {
        id: &mutation.id,
        time: mutation.started,
        summary: &mutation.summary,
        authorship,
        paths: net.files().take(MAX_PATHS_IN_JSON).collect(),
        path_count: net.files().count(),
        refs: GitChange::ref_names(&net.git),
    });
}

fn print_heading(mutation: &Operation, authorship: &Authorship) {
    let started = format_local_time(mutation.started);
    let mut heading = format!("{}  {started}  {}", mutation.id, mutation.summary);
    if authorship.author == Author::Unknown {
        heading.push_str("  (this command's work, or yours)");
    }
    if authorship.undone {
        heading.push_str("  (undone)");
    }
    print_styled(AnsiColor::Yellow.on_default(), &heading);
}

fn print_changes(
    db: &Connection,
    project: &Project,
    net: &NetChange,
    paths: &[WorkspacePath],
    shows_diffs: bool,
) {
    let selected = || net.files().filter(|path| path.is_selected_by(paths));
    let unlisted =
        if shows_diffs { 0 } else { selected().count().saturating_sub(MAX_LISTED_FILES) };
    let first_files: Vec<_> = selected().take(MAX_LISTED_FILES).cloned().collect();
    let listed = if unlisted > 0 { &first_files } else { paths };

    for file in net.diffs(db, &project.workspace, listed, DiffContext::USUAL) {
        print_file_line(&file);
        if shows_diffs {
            print_diff(&file.patch);
        }
    }
    if unlisted > 0 {
        print_line(format!("    and {}", wording::count(unlisted, "more file")));
    }
    for change in GitChange::describe(&net.git) {
        print_line(format!("    git {change}"));
    }
}
