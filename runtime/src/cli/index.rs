//! `workgate index`

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};
use workgate_base::config::Layer;

use super::{Outcome, say};
use crate::call::Endpoint;

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let runtime =
        super::open(arguments.folder.as_slice(), Layer::from_environment(), Endpoint::CommandLine)?;
    let index = &runtime.projects[0].index;

    // It draws only on a terminal.
    let style =
        ProgressStyle::with_template("indexing {wide_bar} {percent}%").expect("it is valid");
    let bar = ProgressBar::new(0).with_style(style);
    index.complete(|left| {
        let most = bar.length().unwrap_or(0).max(left as u64);
        bar.set_length(most);
        bar.set_position(most - left as u64);
    });
    bar.finish_and_clear();

    let summary = index.summary();
    runtime.shut_down();
    say(&summary);
    summary.caveats().iter().for_each(say);
    // Freeing a large index piece by piece would only delay the exit.
    std::mem::forget(runtime);
    Ok(())
}
