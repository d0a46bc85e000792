//! `workgate index` brings a project's code index up to date, and prints a summary of it.

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use super::CliResult;
use super::output::print_line;
use crate::call::Endpoint;

// The arguments of `workgate index`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> CliResult {
    let folders = arguments.folder.as_slice();
    let runtime =
        super::open_runtime(folders, super::settings_from_environment()?, Endpoint::CommandLine)?;
    let index = &runtime.projects[0].index;

    // The bar is drawn only on a terminal.
    let style =
        ProgressStyle::with_template("indexing {wide_bar} {percent}%").expect("it is valid");
    let bar = ProgressBar::new(0).with_style(style);
    index.update_fully(|files_left| {
        // The index reports only what is left, so the largest count so far serves as the total.
        let files_left = files_left as u64;
        let total = bar.length().unwrap_or(0).max(files_left);
        bar.set_length(total);
        bar.set_position(total - files_left);
    });
    bar.finish_and_clear();

    let summary = index.summary();
    runtime.shut_down();
    print_line(&summary);
    for caveat in summary.caveats_on_symbols() {
        print_line(caveat);
    }

    // Freeing a large index piece by piece would only delay the exit.
    std::mem::forget(runtime);
    Ok(())
}
