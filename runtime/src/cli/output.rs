//! Writes the subcommands' results to standard output, and the log to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstyle::Style;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;
use workgate_base::redact::redact_bytes;
use workgate_ipc_proto::printable;

/// Prints text, and adds a line break unless it already ends with one.
///
/// The text may come from a file or an agent, so its control characters are escaped for a terminal.
/// A pipe gets the text unchanged.
pub fn print_line(text: impl Display) {
    let mut text = text.to_string();
    if io::stdout().is_terminal() {
        text = printable(&text.replace("\r\n", "\n"));
    }
    let ending = if text.ends_with('\n') { "" } else { "\n" };
    write_or_exit(format_args!("{text}{ending}"), &mut io::stdout());
}

/// Prints one line. The style is applied only on a terminal, and only if `NO_COLOR` is not set.
pub fn print_styled(style: Style, line: &str) {
    write_or_exit(format_args!("{style}{}{style:#}\n", printable(line)), &mut anstream::stdout());
}

/// Prints a value as one line of JSON.
pub fn print_json(data: &impl serde::Serialize) {
    print_line(serde_json::to_string(data).expect("it is plain data"));
}

/// Writes text unescaped, and flushes it.
///
/// If that fails, the program exits without a message. The usual cause is that a reader such as
/// `head` has read enough and closed the pipe.
pub fn write_or_exit(text: impl Display, out: &mut impl Write) {
    if write!(out, "{text}").is_err() || out.flush().is_err() {
        std::process::exit(1);
    }
}

/// Formats a time in the system's time zone, to the second.
pub fn format_local_time(time: jiff::Timestamp) -> String {
    let local_time = time.to_zoned_datetime(jiff::tz::TimeZone::system());
    local_time.strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Sends `tracing` events to standard error: Workgate's own from `INFO` up, and only the errors of
/// its dependencies.
pub fn log_to_stderr() {
    let levels =
        Targets::new().with_target("workgate", LevelFilter::INFO).with_default(LevelFilter::ERROR);
    let format = tracing_subscriber::fmt::layer()
        .without_time()
        .with_target(false)
        .with_writer(|| RedactingStderr);
    tracing_subscriber::registry().with(format.with_filter(levels)).init();
}

/// A writer that masks secrets before it passes a log event on to standard error.
struct RedactingStderr;

impl Write for RedactingStderr {
    /// The formatter writes one whole event at a time, so no secret is split between two calls.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(&redact_bytes(event))?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
