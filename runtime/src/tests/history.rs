//! The notes that agents leave for later sessions.

use super::harness::*;

fn search(server: &mut Server, query: &str) -> Vec<String> {
    let found = server.ok("project_history_read", json!({ "action": "search", "query": query }));
    column(&found["matches"], "text")
}

#[test]
fn notes_are_stored_once_outside_the_project_and_found_after_a_restart() {
    let project = Project::new(&[]);
    let mut server = project.serve(&["--tier", "standard"]);
    let mut write = |arguments: &Value| server.ok("project_history_write", arguments.clone());

    let open = json!({ "action": "open", "title": "Checkout" });
    let key = write(&open)["sessionKey"].take();
    let note = json!({
        "action": "checkpoint",
        "sessionKey": key,
        "summary": "The tax is rounded twice, with password=hunter2secret",
        "findings": ["税率は設定ファイルにある", "see cart.total(\"x\") OR y"],
    });
    let duplicates = [&open, &note, &note].map(|arguments| write(arguments)["duplicate"].take());
    assert_eq!(duplicates, [true, false, true]);
    drop(server);

    let mut server = project.serve(&["--tier", "readonly"]);
    for query in ["ROUNDED tax", "設定ファイル", "税率", "total(\"x\") OR", "y"] {
        assert_eq!(search(&mut server, query).len(), 1, "{query}");
    }
    assert_eq!(search(&mut server, "rounded shipping"), [""; 0]);
    assert_eq!(search(&mut server, "").len(), 2);

    let read = server.ok("project_history_read", json!({ "action": "read", "sessionKey": key }));
    let text = read["text"].as_str().unwrap();
    assert!(text.contains("# Checkout") && !text.contains("hunter2"), "{text}");
    assert!(project.snapshot().is_empty());
}

#[test]
fn a_note_that_was_altered_is_reported() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    server.ok("project_history_write", json!({ "action": "open", "title": "Checkout" }));
    let mut issues =
        || server.ok("project_history_read", json!({ "action": "verify" }))["issues"].take();
    assert_eq!(issues(), json!([]));

    let database = rusqlite::Connection::open(project.database()).unwrap();
    database.execute("UPDATE notes SET text = 'other'", []).unwrap();
    assert_has(issues().to_string(), "not as it was written");
}
