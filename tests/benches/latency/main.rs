//! Measures Workgate beside comparable programs, in one run, on the Django source distribution.
//! Each row also checks that the two sides' answers agree. `docs/performance.md` has the method and
//! the figures.

#![expect(
    clippy::disallowed_methods,
    clippy::print_stdout,
    clippy::unwrap_used,
    reason = "a benchmark"
)]

mod changes;
mod client;
mod code;
mod files;
#[expect(dead_code, unused_imports, reason = "the benchmark needs only part of it")]
#[path = "../../integration/harness/mod.rs"]
mod harness;
mod hooks;
mod jobs;
mod large;
mod native;
mod release;
mod start;
mod table;
mod validation;

use std::ffi::OsStr;
use std::process::Command;

use self::client::TimedClient;
use self::harness::*;

/// The groups of rows, each with the command-line argument that selects it.
const GROUPS: [(&str, fn()); 13] = [
    ("start", start::measure),
    ("files", files::measure),
    ("changes", changes::measure),
    ("hooks", hooks::measure),
    ("validation", validation::measure),
    ("release", release::measure),
    ("index", code::measure_cold_index),
    ("questions", code::measure_questions),
    ("symbols", code::measure_symbol_queries),
    ("scale", code::measure_scaling),
    ("native", native::measure),
    ("large", large::measure),
    ("jobs", jobs::measure),
];

fn main() {
    let chosen_groups: Vec<_> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let is_known = |argument: &String| GROUPS.iter().any(|(name, _)| name == argument);
    assert!(
        chosen_groups.iter().all(is_known),
        "the groups are {:?}",
        GROUPS.map(|(name, _)| name)
    );

    table::print_header();
    for (name, measure) in GROUPS {
        if chosen_groups.is_empty() || chosen_groups.iter().any(|argument| argument == name) {
            measure();
        }
    }
}

fn unpack_django() -> Project {
    Project::unpacked(&fixture("django-5.2.7.tar.gz"))
}

/// Starts Workgate, and waits until it has built its index and its first copy.
fn start_workgate(project: &Project) -> TimedClient {
    let client = TimedClient::start(project.command(PROGRAM).args(["serve"]));
    client.wait_until_idle();
    client
}

/// Builds the command for a program in `tests/peers`.
fn peer_command(project: &Project, program: &str) -> Command {
    offline_command(project, repository_file("tests/peers/node_modules").join(program))
}

/// Builds a command that has no network, and its telemetry off.
fn offline_command(project: &Project, program: impl AsRef<OsStr>) -> Command {
    let mut command = project.command("unshare");
    command.args(["--map-root-user", "--net"]).arg(program);
    command.env("HOME", project.folder.path()).env("DO_NOT_TRACK", "1");
    command.env("CODEGRAPH_TELEMETRY", "0").env("CODEGRAPH_NO_UPDATE_CHECK", "1");
    command
}

/// Starts MCP's reference file server, `server-filesystem`, on the project.
fn start_server_filesystem(project: &Project) -> TimedClient {
    TimedClient::start(peer_command(project, ".bin/mcp-server-filesystem").arg("."))
}

/// Adds a token budget that holds the whole answer. The budget differs in each round, because
/// Workgate adds a warning to a call that is repeated exactly.
fn unpaged(arguments: Value, round: usize) -> Value {
    with(arguments, json!({ "maxTokens": 64_000 - round }))
}
