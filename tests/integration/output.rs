//! Budgets, cursors, formats, loop warnings and the trace.

use crate::harness::*;

#[test]
fn the_trace_has_phases_rotates_and_gives_statistics_by_tool_and_variant() {
    let project = Project::new(&[]);
    let mut server = project.serve(&["--trace", "basic"]);
    let file = project.home.join("trace.ndjson");
    server.ok("checkpoint_read", json!({ "action": "list" }));
    let first: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    assert!(
        first["arguments"] == json!(["action"]) && first["phases"]["run"].is_number(),
        "{first}"
    );

    std::fs::File::options().append(true).open(&file).unwrap().set_len(2 << 20).unwrap();
    server.ok("checkpoint_read", json!({ "action": "list" }));
    server.fails(
        "NOT_FOUND",
        "checkpoint_read",
        json!({ "action": "read", "checkpointId": "none" }),
    );
    assert_eq!(std::fs::read_to_string(&file).unwrap().lines().count(), 2);

    let statistics: Value =
        serde_json::from_slice(&project.workgate(&["trace", "--json"]).stdout).unwrap();
    let columns = ["variant", "calls", "failures"].map(|name| column(&statistics, name));
    assert_eq!(columns, [["list", "read"], ["2", "1"], ["0", "1"]]);
}
