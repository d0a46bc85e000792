//! Measures reading a file, searching text, and finding files by name.

use std::collections::BTreeSet;

use crate::client::TimedClient;
use crate::harness::*;
use crate::table::{DEFAULT_ROUNDS, Pair, Row, timed};
use crate::{start_server_filesystem, start_workgate, unpack_django, unpaged};

const FILE_OF_15_KB: &str = "django/core/handlers/base.py";

pub fn measure() {
    let django = unpack_django();
    let mut workgate = start_workgate(&django);
    let mut filesystem = start_server_filesystem(&django);

    let row = Row { name: "read a 15 KB file", yardstick: "server-filesystem", target: Some(0.5) };
    compare_reading(&django, &mut workgate, &mut filesystem, &row);

    let row =
        Row { name: "all 341 lines with `get_queryset`", yardstick: "`rg`", target: Some(0.1) };
    compare_text_search(&django, &mut workgate, &row, "get_queryset");

    let row = Row { name: "a regex with no literal", yardstick: "`rg`", target: Some(1.0) };
    compare_text_search(&django, &mut workgate, &row, r"\b[A-Z]{4,}[a-z]{9,}\b");

    compare_name_search(&django, &mut workgate);
}

pub fn compare_reading(
    django: &Project,
    workgate: &mut TimedClient,
    filesystem: &mut TimedClient,
    row: &Row<'_>,
) {
    // This many rounds give Node the time to compile the peer's code.
    row.compare_times(501, |round| {
        let (our_time, our_reply) =
            workgate.call("read_file", unpaged(json!({ "path": FILE_OF_15_KB }), round));
        let (their_time, their_reply) =
            filesystem.call("read_text_file", json!({ "path": django.path(FILE_OF_15_KB) }));

        assert_eq!(our_reply.data()["text"], their_reply.text());
        Pair { ours: our_time, theirs: their_time }
    });
}

fn compare_text_search(django: &Project, workgate: &mut TimedClient, row: &Row<'_>, pattern: &str) {
    let query =
        json!({ "query": pattern, "regex": true, "caseSensitive": true, "maxResults": 1000 });
    row.compare_times(DEFAULT_ROUNDS, |round| {
        let (our_time, our_reply) = workgate.call("search_text", unpaged(query.clone(), round));
        let (their_time, their_output) = timed(|| run(django.command("rg").args(["-n", pattern])));

        let their_places: BTreeSet<_> = their_output.lines().map(place_of_ripgrep_match).collect();
        assert_eq!(places_in(&our_reply.data()["matches"]), their_places);
        Pair { ours: our_time, theirs: their_time }
    });
}

fn compare_name_search(django: &Project, workgate: &mut TimedClient) {
    let query = json!({ "patterns": ["models.py"], "maxResults": 1000 });
    let row =
        Row { name: "files named `models.py`", yardstick: "`rg --files`", target: Some(0.05) };
    row.compare_times(DEFAULT_ROUNDS, |round| {
        let (our_time, our_reply) = workgate.call("search_files", unpaged(query.clone(), round));
        let (their_time, their_output) =
            timed(|| run(django.command("rg").args(["--files", "-g", "models.py"])));

        let our_paths = BTreeSet::from_iter(column(&our_reply.data()["files"], "path"));
        let their_paths: BTreeSet<_> = their_output.lines().map(str::to_owned).collect();
        assert_eq!(our_paths, their_paths);
        Pair { ours: our_time, theirs: their_time }
    });
}

/// Returns the `PATH:LINE` of each item in a list.
pub fn places_in(list: &Value) -> BTreeSet<String> {
    let paths_and_lines = column(list, "path").into_iter().zip(column(list, "line"));
    paths_and_lines.map(|(path, line)| format!("{path}:{line}")).collect()
}

/// Cuts ripgrep's `PATH:LINE:TEXT` down to `PATH:LINE`.
pub fn place_of_ripgrep_match(output_line: &str) -> String {
    output_line.split(':').take(2).collect::<Vec<_>>().join(":")
}
