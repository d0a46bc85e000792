//! Reading, listing and searching.

use crate::harness::*;

#[test]
fn a_few_lines_of_a_huge_log_are_read_in_flat_memory() {
    let project = Project::new(&[(
        "log",
        &(1..3000).map(|number| format!("line {number}\n")).collect::<String>(),
    )]);
    std::fs::File::options()
        .append(true)
        .open(project.path("log"))
        .unwrap()
        .set_len(2 << 30)
        .unwrap();
    let mut server = project.serve(&[]);

    let read = server.ok("read_file", json!({ "path": "log", "startLine": 10, "endLine": 12 }));
    assert_eq!(read["text"], "line 10\nline 11\nline 12\n");
    assert!(read.get("sha256").is_none() && read.get("totalLines").is_none());
    assert_has(server.fails("TOO_LARGE", "read_file", json!({ "path": "log" })), "startLine");
    assert!(server.peak_memory() < 200);
}

#[test]
fn a_folder_that_cannot_be_read_is_named_until_it_can() {
    let project = Project::new(&[("closed/a", "needle")]);
    project.chmod("closed", 0);
    // In a namespace that maps nobody, not even root may pass a folder's mode.
    let mut command = project.command("unshare");
    let mut server =
        Server::start(command.args(["--user", PROGRAM, "serve", "--tier", "readonly"]));
    let calls = [
        ("search_text", json!({ "query": "needle" })),
        ("search_text", json!({ "query": "needle", "includeIgnored": true })),
        ("code_search", json!({ "query": "needle" })),
        ("search_files", json!({ "patterns": "a" })),
        ("list_dir", json!({ "path": "closed" })),
    ];
    for (tool, arguments) in calls.clone() {
        assert_has(server.call(tool, arguments).text(), "Incomplete: could not read closed.");
    }

    project.chmod("closed", 0o755);
    for (tool, arguments) in calls {
        let found = server.ok(tool, arguments);
        assert_eq!((&found["totalResults"], &found["notes"]), (&json!(1), &Value::Null));
    }
}
