//! Measures what a client pays before its first call: the time to start, the idle memory, and the
//! size of the tool list.

use std::time::Duration;

use crate::client::TimedClient;
use crate::harness::*;
use crate::table::{DEFAULT_ROUNDS, Pair, Row, timed};
use crate::{start_server_filesystem, start_workgate, unpack_django};

pub const START_ROW: &str = "spawn to `tools/list`, with no state yet";

pub fn measure() {
    let django = unpack_django();
    let row = Row { name: START_ROW, yardstick: "server-filesystem", target: Some(0.05) };
    compare_start_times(&django, &[], || start_server_filesystem(&django), &row);

    let empty_project = Project::new(&[]);
    let mut workgate = start_workgate(&empty_project);
    let tools = workgate.tools();
    let row = Row { name: "memory on an empty folder", yardstick: "limit", target: Some(1.0) };
    row.print(Pair { ours: workgate.memory_mib(), theirs: 25.0 }, "MiB");

    print_tool_list_size(&tools);
}

pub fn compare_start_times(
    django: &Project,
    flags: &[&str],
    start_peer: impl Fn() -> TimedClient,
    row: &Row<'_>,
) {
    row.compare_times(DEFAULT_ROUNDS, |round| {
        let fresh_home = django.folder.path().join(format!("home{round}"));
        let mut serve = django.command(PROGRAM);
        serve.arg("serve").args(flags).env("WORKGATE_HOME", fresh_home);
        Pair {
            ours: time_until_tools_are_listed(|| TimedClient::start(&mut serve)),
            theirs: time_until_tools_are_listed(&start_peer),
        }
    });
}

fn print_tool_list_size(tools: &[Value]) {
    let mut bytes = 0_usize;
    for tool in tools {
        for field in ["name", "description", "inputSchema"] {
            bytes += tool[field].to_string().len();
        }
    }

    let name = format!("names, descriptions and input schemas of {} tools", tools.len());
    let row = Row { name: &name, yardstick: "limit", target: Some(1.0) };
    row.print(Pair { ours: bytes as f64 / 1000.0, theirs: 27.0 }, "KB");
}

fn time_until_tools_are_listed(start: impl FnOnce() -> TimedClient) -> Duration {
    // The client outlives the timed closure, so that stopping its server is not timed.
    let (time, _client) = timed(|| {
        let mut client = start();
        assert!(client.tools().iter().any(|tool| tool["name"] == "search_files"));
        client
    });
    time
}
