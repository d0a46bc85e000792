//! Commands whose runtime died.

use crate::harness::*;

#[test]
fn only_a_dead_runtimes_command_becomes_unknown_and_it_is_not_rerun_in_silence() {
    let project = Project::new(&[("a", "one")]);
    let migration =
        python("import time; open('a', 'w').write('two'); print('half way'); time.sleep(600)");
    let mut first = project.serve(&[]);
    let id = first.start_in_background(migration.clone());

    let mut second = project.serve(&[]);
    assert_eq!(second.session("status", &id)["status"], "running");
    second.fails("CONFLICT", "session_control", json!({ "action": "kill", "sessionId": id }));
    // Output is stored a moment after it has been printed.
    wait_until(|| project.stored_number("SELECT coalesce(sum(length(head)), 0) FROM outputs") == 9);
    first.kill();

    let orphan = second.session("status", &id);
    assert_eq!(
        (&orphan["status"], &orphan["stdout"]),
        (&json!("outcome_unknown"), &json!("half way\n"))
    );
    assert_has(second.fails("CONFLICT", "exec_command", migration.clone()), "reobserve");
    second.undo(&orphan["mutationId"]).error("APPROVAL_UNAVAILABLE");
    run(project.command(PROGRAM).args(["undo", orphan["mutationId"].as_str().unwrap()]));
    assert_eq!(project.read("a"), "one");

    let observed = second.follow(&orphan["nextAction"])["operation"].take();
    assert!(observed["status"] == "outcome_unknown" && observed["observation"].is_string());
    assert_has(
        second.exec(with(migration, json!({ "waitMs": 0 })))["notes"].to_string(),
        "outcome is unknown",
    );
}

#[test]
fn reconciling_needs_an_observation_a_reason_and_a_person() {
    let project = Project::new(&[]);
    let mut first = project.serve(&[]);
    let id = first.start_in_background(python("import time; print('up'); time.sleep(600)"));
    first.kill();
    // Its id now belongs to a process that is alive: this one.
    let update = "UPDATE commands SET details = json_set(details, '$.pid', ?)";
    rusqlite::Connection::open(project.database())
        .unwrap()
        .execute(update, [std::process::id()])
        .unwrap();

    let mut server = project.serve(&[]);
    let unreasoned = json!({ "action": "reconcile", "operationId": id, "status": "succeeded" });
    let reconcile = with(unreasoned.clone(), json!({ "reason": "the table is there" }));
    assert_has(
        server.fails("CONFLICT", "operation_recovery", reconcile.clone()),
        "reobserve first",
    );
    let observed =
        server.call("operation_recovery", json!({ "action": "reobserve", "operationId": id }));
    assert!(
        observed.text().contains("outcome_unknown") && observed.text().contains("proves nothing")
    );
    server.fails("INVALID_ARGUMENTS", "operation_recovery", unreasoned);
    server.fails("APPROVAL_UNAVAILABLE", "operation_recovery", reconcile.clone());

    let (request, reply) =
        Approver::attach(&project).decide("allow", &mut server, "operation_recovery", reconcile);
    assert_has(request["consequences"].as_str().unwrap(), "the table is there");
    assert_eq!(reply.data()["operation"]["status"], "succeeded");
}

#[test]
fn the_recovery_view_hides_short_commands_that_succeeded() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    server.succeeds(python("1"));
    let failing =
        server.exec(with(python("exit(2)"), json!({ "waitMs": 0 })))["operationId"].take();

    let awaited = server
        .ok("operation_read", json!({ "action": "get", "operationId": failing, "waitMs": 45_000 }));
    assert_eq!(awaited["operation"]["exitCode"], 2);
    let mut statuses = |view| {
        column(
            &server.ok("operation_read", json!({ "action": "list", "view": view }))["operations"],
            "status",
        )
    };
    assert_eq!(statuses("recovery"), ["failed"]);
    assert_eq!(statuses("all"), ["failed", "succeeded"]);
}
