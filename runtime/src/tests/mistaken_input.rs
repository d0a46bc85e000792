//! Input that a model meant otherwise, and input past the limits.

use super::harness::*;

#[test]
fn a_path_that_a_shell_would_read_otherwise_makes_no_file() {
    let project = Project::new(&[("src/a", "")]);
    let (before, mut server) = (project.snapshot(), project.serve(&[]));

    for path in ["~/todo.md", "~", "~ada/todo.md"] {
        server.patch_fails("OUTSIDE_WORKSPACE", &[write(path, "")]);
    }
    let paths =
        ["$HOME/a", "${PWD}/a", "%TEMP%\\a", "C:\\a", "file:///a", "\"a b\"", "src\\b", "docs/"];
    for path in paths {
        server.patch_fails("INVALID_ARGUMENTS", &[write(path, "")]);
        server.patch_fails("INVALID_ARGUMENTS", &[rename("src/a", path)]);
    }
    assert_eq!(project.snapshot(), before);

    for path in ["./~/a", "~$draft.txt", "$id/page.tsx", "a:b"] {
        server.patch(&[write(path, "")]);
        assert!(project.has(path));
    }
}

#[test]
fn an_empty_text_leaves_an_argument_unset_unless_it_is_content() {
    let project = Project::repository(&[("a", "one")]);
    let mut server = project.serve(&[]);
    server.ok("read_file", json!({ "path": "a", "encoding": "", "startLine": "", "paths": "" }));
    server.ok("git_history", json!({ "action": "show", "revision": "", "path": "" }));
    server.ok("git_diff", json!({ "mutationId": "", "mode": "" }));

    let id = server
        .patch(&[with(replace("a", "one", ""), json!({ "encoding": "", "to": "", "cell": 0 }))]);
    assert_eq!(project.read("a"), "");
    server.ok(
        "checkpoint_write",
        json!({ "action": "undo", "mutationId": id, "taskId": "", "checkpointId": "" }),
    );
    assert_eq!(project.read("a"), "one");
}

#[test]
fn a_placeholder_in_place_of_lines_is_pointed_out() {
    let before = "x = 1\n".repeat(90);
    for (last_line, is_placeholder) in [
        ("# ... rest of the code unchanged ...", true),
        ("// … existing methods …", true),
        ("<!-- the other sections remain the same -->", true),
        ("/* rest of file */", true),
        ("# Other modules import this.", false),
        ("...", false),
        ("print('... rest unchanged')", false),
    ] {
        let project = Project::new(&[("a", &before)]);
        let overwrite = write("a", &format!("x = 1\nx = 1\n{last_line}\n"));
        let reply = project.serve(&[]).call("apply_patch", json!({ "operations": [overwrite] }));
        assert_eq!(reply.text().contains("a: 88 lines are gone"), is_placeholder, "{last_line}");
    }
}

#[test]
fn an_overwrite_that_changes_the_line_ends_says_so() {
    let project = Project::new(&[("a", "1\r\n2\r\n")]);
    let mut server = project.serve(&[]);
    let mut notes_after =
        |text| notes(&server.ok("apply_patch", json!({ "operations": [write("a", text)] })));
    assert_eq!(notes_after("3\r\n"), "");
    assert_has(notes_after("3\n"), "a: its line ends were CRLF, and are now LF");
}

#[test]
fn a_huge_text_to_search_for_is_refused_with_the_limit() {
    let project = Project::new(&[("a.py", "def a(): pass\n")]);
    let mut server = project.serve(&[]);
    let huge = "x".repeat(1 << 20);
    let by_regex = with(replace("a.py", &huge, ""), json!({ "regex": true }));
    let by_symbol =
        json!({ "op": "replace_symbol", "path": "a.py", "symbol": huge, "content": "" });
    for (tool, arguments) in [
        ("search_text", json!({ "query": huge })),
        ("code_search", json!({ "query": huge })),
        ("search_files", json!({ "patterns": [huge] })),
        ("find_references", json!({ "symbol": huge })),
        ("apply_patch", json!({ "operations": [by_regex] })),
        ("apply_patch", json!({ "operations": [by_symbol] })),
    ] {
        assert_has(server.fails("TOO_LARGE", tool, arguments), "the limit is 64.0 KiB");
    }
}

#[test]
fn a_request_that_is_too_deep_or_too_long_is_refused_under_its_id() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    let deep = format!("{}{}", "[".repeat(130), "]".repeat(130));
    let long = format!(r#""\"[{}""#, "x".repeat(20 << 20));

    for (argument, limit) in [(deep, "the limit is 100"), (long, "the limit is 16.0 MiB")] {
        let parameters = format!(r#"{{"name": "read_file", "arguments": {{"path": {argument}}}}}"#);
        server.send_line(&format!(
            r#"{{"method": "tools/call", "params": {parameters}, "jsonrpc": "2.0", "id": "last"}}"#
        ));
        assert_has(
            server.next_where(|message| message["id"] == "last")["error"].to_string(),
            limit,
        );
    }
    server.ok("list_dir", json!({}));
}
