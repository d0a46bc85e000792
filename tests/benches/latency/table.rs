//! Times Workgate against a yardstick, and prints the figures as the rows of a Markdown table.

use std::time::{Duration, Instant};

/// The usual number of rounds for a row. It is odd, so that the median is one of the times.
pub const DEFAULT_ROUNDS: usize = 21;

/// A description of one row of the table.
pub struct Row<'a> {
    /// What the row measures.
    pub name: &'a str,
    /// What Workgate is compared with: another program, a fixed limit, or a smaller project.
    pub yardstick: &'a str,
    /// The highest ratio of Workgate's figure to the yardstick's that meets the row's target.
    pub target: Option<f64>,
}

/// One measurement of Workgate, and the matching one of its yardstick.
pub struct Pair<T> {
    pub ours: T,
    pub theirs: T,
}

pub fn print_header() {
    println!("| measured | Workgate | yardstick | ratio | target |\n|---|---|---|---|---|");
}

impl Row<'_> {
    /// Calls `time_round` with the number of each round, and prints the median times. Each round
    /// times both sides, so that whatever else the machine does slows both alike.
    pub fn compare_times(&self, rounds: usize, time_round: impl FnMut(usize) -> Pair<Duration>) {
        let times: Vec<_> = (0..rounds).map(time_round).collect();
        let ours = median_milliseconds(times.iter().map(|pair| pair.ours).collect());
        let theirs = median_milliseconds(times.iter().map(|pair| pair.theirs).collect());
        self.print(Pair { ours, theirs }, "ms");
    }

    /// Prints the row with these figures, and marks it if their ratio misses the target.
    pub fn print(&self, figures: Pair<f64>, unit: &str) {
        let ratio = figures.ours / figures.theirs;
        let verdict = match self.target {
            Some(target) if ratio <= target => format!("{target}"),
            Some(target) => format!("{target}, **missed**"),
            None => String::new(),
        };

        let Self { name, yardstick, .. } = self;
        let ours = format_figure(figures.ours, unit);
        let theirs = format_figure(figures.theirs, unit);
        println!("| {name} | {ours} | {yardstick}: {theirs} | {ratio:.3} | {verdict} |");
    }
}

/// Runs `work`, and returns how long it took together with its result.
pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let started = Instant::now();
    let outcome = work();
    (started.elapsed(), outcome)
}

fn median_milliseconds(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}

/// Formats a figure with about three significant digits.
fn format_figure(figure: f64, unit: &str) -> String {
    let decimals: usize = if figure < 10.0 {
        2
    } else if figure < 100.0 {
        1
    } else {
        0
    };
    format!("{figure:.decimals$} {unit}")
}
