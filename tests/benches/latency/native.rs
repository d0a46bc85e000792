//! Measures Workgate beside the peers that are written in Rust too.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::changes::{committed_django, compare_edits};
use crate::client::TimedClient;
use crate::files::{compare_reading, places_in};
use crate::harness::*;
use crate::start::{START_ROW, compare_start_times};
use crate::table::{Pair, Row};
use crate::{offline_command, start_workgate, unpaged};

const SEARCH_ROUNDS: usize = 101;

pub fn measure() {
    let django = committed_django();
    compare_with_file_server(&django);

    let mut workgate = start_workgate(&django);
    let mut node = offline_command(&django, "node");
    node.arg(repository_file("tests/node/fff-server.js"));
    let library = repository_file("tests/peers/node_modules/@ff-labs/fff-node/dist/index.js");
    let mut fff = TimedClient::start(node.arg(library));
    fff.wait_until_idle();

    for (name, query, mode, target) in [
        ("a literal on 4 lines", "get_default_timezone_name", "plain", 0.5),
        (r"the regex `def \w+_cache\(`", r"def \w+_cache\(", "regex", 0.5),
        ("a literal on 341 lines", "get_queryset", "plain", 0.2),
    ] {
        let row = Row { name, yardstick: "fff", target: Some(target) };
        let regex = mode == "regex";
        let ours =
            json!({ "query": query, "regex": regex, "caseSensitive": true, "maxResults": 1000 });
        row.compare_times(SEARCH_ROUNDS, |round| {
            let (our_time, reply) = workgate.call("search_text", unpaged(ours.clone(), round));
            let (_, Reply(theirs)) = fff.call("grep", json!({ "query": query, "mode": mode }));
            assert_eq!(places_in(&reply.data()["matches"]), places_in(&theirs["places"]));
            Pair { ours: our_time, theirs: own_time_of(&theirs) }
        });
    }

    let row = Row { name: "the glob `**/models.py`", yardstick: "fff", target: Some(0.3) };
    let ours = json!({ "patterns": ["**/models.py"], "maxResults": 1000 });
    row.compare_times(SEARCH_ROUNDS, |round| {
        let (our_time, reply) = workgate.call("search_files", unpaged(ours.clone(), round));
        let (_, Reply(theirs)) = fff.call("glob", json!({ "pattern": "**/models.py" }));
        let paths_in = |list| BTreeSet::from_iter(column(list, "path"));
        assert_eq!(paths_in(&reply.data()["files"]), paths_in(&theirs["places"]));
        Pair { ours: our_time, theirs: own_time_of(&theirs) }
    });
}

fn compare_with_file_server(django: &Project) {
    let row = |name, target| Row { name, yardstick: "rust-mcp-filesystem", target: Some(target) };
    // `unshare` would be a good part of this peer's start. It opens no connection.
    let start_peer = || {
        let mut command = django.command(fixture("native-peer/bin/rust-mcp-filesystem"));
        TimedClient::start(command.arg("--allow-write").arg(&django.root))
    };
    compare_start_times(django, &[], start_peer, &row(START_ROW, 1.0));
    let lean = Row { target: None, ..row("the same, without schemas of results", 1.0) };
    compare_start_times(django, &["--structured", "off"], start_peer, &lean);

    let (mut workgate, mut peer) = (start_workgate(django), start_peer());
    compare_reading(django, &mut workgate, &mut peer, &row("read a 15 KB file", 0.8));
    compare_edits(django, &mut workgate, &mut peer, &row("a one-line edit, ours synced", 2.0));
}

fn own_time_of(result: &Value) -> Duration {
    Duration::from_secs_f64(result["seconds"].as_f64().unwrap())
}
