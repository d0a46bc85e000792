//! `workgate trace` prints, for each tool, how many calls were traced, how many of them failed and
//! how long they took.

use workgate_ipc_proto::CallStatistics;

use super::CliResult;
use super::output::{print_json, print_line};
use crate::call::trace::Trace;

// The arguments of `workgate trace`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> CliResult {
    let home = super::locate_home()?;
    let statistics = Trace::new(&home).statistics(|_| true);

    if arguments.json {
        print_json(&statistics);
    } else if statistics.is_empty() {
        print_line("No call has been traced. Start Workgate with --trace basic.");
    } else {
        print_table(statistics);
    }
    Ok(())
}

fn print_table(statistics: Vec<CallStatistics>) {
    print_line(format!(
        "{:24}{:14}{:>7}{:>10}{:>10}{:>10}",
        "tool", "variant", "calls", "failures", "p50 ms", "p95 ms"
    ));
    for CallStatistics { tool, variant, calls, failures, p50_ms, p95_ms } in statistics {
        let variant = variant.unwrap_or_default();
        print_line(format!(
            "{tool:24}{variant:14}{calls:7}{failures:10}{p50_ms:10.2}{p95_ms:10.2}"
        ));
    }
}
