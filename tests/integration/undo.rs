//! Reversing one mutation.

use crate::harness::*;

#[test]
fn the_user_sees_and_undoes_changes_from_the_command_line() {
    let project = Project::new(&[("a", "one\n")]);
    let mut server = project.serve(&[]);
    let first = server.patch(&[replace("a", "one", "1\x1b[2J")]);
    let second = server.patch(&[write("b", "two\n")]);

    let listed = server.ok("operation_read", json!({ "action": "list" }));
    assert_eq!(json!(column(&listed["operations"], "id")), json!([second, first]));
    assert_eq!(
        server.ok("operation_read", json!({ "action": "get", "operationId": first }))["operation"]
            ["paths"],
        json!(["a"])
    );
    let log = run(project
        .command(PROGRAM)
        .args(["log", "--diff"])
        .env("CLICOLOR_FORCE", "1")
        .env_remove("NO_COLOR"));
    assert_has(log, "\x1b[31m-one\x1b[0m\n\x1b[32m+1\\u{1b}[2J\x1b[0m\n");

    run(project.command(PROGRAM).arg("undo"));
    assert!(!project.has("b"));
    run(project.command(PROGRAM).args(["undo", first.as_str().unwrap()]));
    assert_eq!(project.read("a"), "one\n");
    assert_eq!(project.workgate(&["undo", "m_none"]).status.code(), Some(1));
}
