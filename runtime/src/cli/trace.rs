//! `workgate trace`

use workgate_ipc_proto::Statistic;

use super::{Outcome, say, say_json};
use crate::call::trace::Trace;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let statistics = Trace::new(&super::home()?).statistics(|_| true);
    if arguments.json {
        say_json(&statistics);
    } else if statistics.is_empty() {
        say("No call has been traced. Start Workgate with --trace basic.");
    } else {
        say(format!(
            "{:24}{:14}{:>7}{:>10}{:>10}{:>10}",
            "tool", "variant", "calls", "failures", "p50 ms", "p95 ms"
        ));
        for Statistic { tool, variant, calls, failures, p50_ms, p95_ms } in statistics {
            let variant = variant.unwrap_or_default();
            say(format!("{tool:24}{variant:14}{calls:7}{failures:10}{p50_ms:10.2}{p95_ms:10.2}"));
        }
    }
    Ok(())
}
