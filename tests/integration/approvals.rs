//! Nothing risky happens without a person.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::harness::*;

/// Returns what appears on the screen, up to one of these endings.
fn read_until(screen: &mut impl Iterator<Item = std::io::Result<u8>>, ends: &[&str]) -> String {
    let mut seen = Vec::new();
    while !ends.iter().any(|end| seen.ends_with(end.as_bytes())) {
        seen.push(screen.next().unwrap().unwrap());
    }
    text(&seen)
}

#[test]
fn a_person_sees_the_consequences_and_a_denied_command_does_nothing() {
    let project = Project::with_uncommitted_work();
    let (approver, mut server) = (Approver::attach(&project), project.serve(&[]));

    let (request, reply) =
        approver.decide("deny", &mut server, "exec_command", line("git reset --hard"));
    assert_has(
        request["consequences"].as_str().unwrap(),
        "discards uncommitted changes in 1 file (+2 −1): a\na checkpoint is taken first",
    );
    assert!(
        request["workspace"] == json!(project.root)
            && request["tool"] == "exec_command"
            && request["expiresAt"].is_string()
    );
    assert!(request["rule"].is_null(), "a destructive command gets no lasting rule");
    reply.error("APPROVAL_DENIED");
    assert_eq!(project.read("a"), "1\nmore\n");

    let (_, reply) =
        approver.decide("allow", &mut server, "exec_command", line("git reset --hard"));
    assert_eq!(project.read("a"), "one\n");
    server.ok(
        "checkpoint_write",
        json!({ "action": "restore", "checkpointId": reply.data()["checkpointId"] }),
    );
    assert_eq!(project.read("a"), "1\nmore\n");

    let audit = text(&project.workgate(&["approvals", "audit"]).stdout);
    assert!(
        audit.contains("APPROVAL_DENIED") && audit.contains("allowed by an approver"),
        "{audit}"
    );
}

#[test]
fn a_repeated_call_joins_the_approved_run_and_a_cancelled_one_withdraws_its_request() {
    let project = Project::new(&[]);
    let (approver, mut server) = (Approver::attach(&project), project.serve(&[]));
    let slow = with(
        networked("import time; open('runs', 'a').write('x'); time.sleep(600)"),
        json!({ "waitMs": 0 }),
    );

    let (_, first) = approver.decide("allow", &mut server, "exec_command", slow.clone());
    assert_eq!(server.exec(slow)["sessionId"], first.data()["sessionId"]);

    let call = server.begin("exec_command", networked("1"));
    let request = approver.next_request();
    assert_has(
        text(&project.workgate(&["approvals", "list"]).stdout),
        request["id"].as_str().unwrap(),
    );
    server.send(json!({ "method": "notifications/cancelled", "params": { "requestId": call } }));
    wait_until(|| project.workgate(&["approvals", "list", "--json"]).stdout.is_empty());
    assert_eq!(
        project.workgate(&["approvals", "allow", request["id"].as_str().unwrap()]).status.code(),
        Some(1)
    );
}

#[test]
fn always_covers_that_prefix_with_those_variables_in_that_workspace_until_revoked() {
    let project = Project::new(&[("sub/f", "")]);
    project.script("node_modules/.bin/pnpm", "true");
    let add = |package: &str| {
        with(line(&format!("pnpm add {package}")), json!({ "env": { "MODE": "ci" } }))
    };
    let (request, _) = Approver::attach(&project).decide(
        "allow --always",
        &mut project.serve(&[]),
        "exec_command",
        add("a"),
    );
    assert_eq!(request["command"], "MODE=ci pnpm add a");

    let mut server = project.serve(&[]);
    server.succeeds(add("a"));
    server.succeeds(with(add("b"), json!({ "cwd": "sub" })));
    for other in [
        line("pnpm add a"),
        with(add("a"), json!({ "args": ["publish"] })),
        with(add("a"), json!({ "env": { "MODE": "x" } })),
    ] {
        server.fails("APPROVAL_UNAVAILABLE", "exec_command", other);
    }
    project.script("sub/node_modules/.bin/pnpm", "true");
    project.serve(&["sub"]).fails("APPROVAL_UNAVAILABLE", "exec_command", add("a"));

    let rule: Value =
        serde_json::from_slice(&project.workgate(&["approvals", "rules", "--json"]).stdout)
            .unwrap();
    run(project.command(PROGRAM).args([
        "approvals",
        "rules",
        "--revoke",
        rule["id"].as_str().unwrap(),
    ]));
    server.fails("APPROVAL_UNAVAILABLE", "exec_command", add("a"));
}

#[test]
fn the_official_client_is_asked_by_elicitation_on_both_revisions() {
    for revision in ["legacy", "2026-07-28"] {
        let project = Project::with_uncommitted_work();
        run(project
            .command("node")
            .arg(repository_file("tests/node/elicit.js"))
            .args([PROGRAM, revision]));
        assert_eq!(project.read("a"), "one\n");
    }
}

#[test]
fn a_confined_process_cannot_answer_even_if_it_reaches_the_socket() {
    let project = Project::new(&[]);
    let (approver, mut server) = (Approver::attach(&project), project.serve(&[]));
    let call = server.begin("exec_command", networked("open('ran', 'w')"));
    let request = approver.next_request();

    // A user namespace of its own, but with the home still in view.
    let mut confined = project.command("unshare");
    confined.args([
        "--user",
        "--map-current-user",
        PROGRAM,
        "approvals",
        "allow",
        request["id"].as_str().unwrap(),
    ]);
    assert_eq!(confined.output().unwrap().status.code(), Some(1));
    approver.answer(&request, "deny");
    server.finish(call).error("APPROVAL_DENIED");
}

#[test]
fn a_yes_that_was_typed_before_the_request_is_no_answer() {
    for wrapper in ["script -qec \"$0 approvals watch\" /dev/null", "$0 approvals watch 2>&1"] {
        let project = Project::with_uncommitted_work();
        let mut command = project.command("sh");
        command.args(["-c", &format!("exec env {wrapper}"), PROGRAM]).env("SHELL", "/bin/sh");
        let mut terminal = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut keyboard, screen) =
            (terminal.stdin.take().unwrap(), terminal.stdout.take().unwrap());
        let mut screen = std::io::BufReader::new(screen).bytes();

        read_until(&mut screen, &["detaches."]);
        keyboard.write_all(b"yes").unwrap();
        let mut server = project.serve(&[]);
        let call = server.begin("exec_command", line("git reset --hard"));
        read_until(&mut screen, &[" s): "]);

        // Anything that is typed in the first 700 ms is ignored anyway.
        let shown_at = std::time::Instant::now();
        wait_until(|| shown_at.elapsed().as_secs() >= 1);
        wait_until(|| {
            keyboard.write_all(b"\n").unwrap();
            !read_until(&mut screen, &[" s): ", "Allowed.", "Denied."]).ends_with(" s): ")
        });
        server.finish(call).error("APPROVAL_DENIED");
        terminal.kill().unwrap();
        terminal.wait().unwrap();
    }
}

#[test]
fn at_a_terminal_only_a_typed_yes_allows() {
    for (arguments, is_own_call) in
        [("approvals watch", false), ("call exec_command \"$CALL\"", true)]
    {
        for (typed, is_allowed) in [(" \n", false), ("yes\n", true)] {
            let project = Project::with_uncommitted_work();
            let reset = line("git reset --hard");
            let mut command = project.command("script");
            command
                .args(["-qec", &format!("{PROGRAM} {arguments}"), "/dev/null"])
                .env("SHELL", "/bin/sh")
                .env("CALL", reset.to_string());
            let mut terminal =
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let (mut keyboard, screen) =
                (terminal.stdin.take().unwrap(), terminal.stdout.take().unwrap());
            let mut screen = std::io::BufReader::new(screen).bytes();
            let mut see = |ends: &[&str]| read_until(&mut screen, ends);

            let mut server = project.serve(&[]);
            let call = (!is_own_call).then(|| {
                see(&["detaches."]);
                server.begin("exec_command", reset)
            });
            assert_has(see(&[" s): "]), "$ git reset --hard");
            // What is typed too soon is asked for again.
            wait_until(|| {
                keyboard.write_all(typed.as_bytes()).unwrap();
                !see(&[" s): ", "Allowed.", "Denied.", "hint:", "succeeded"]).ends_with(" s): ")
            });
            call.map(|call| server.finish(call));

            assert_eq!(project.read("a") == "one\n", is_allowed, "{arguments}");
            let _ = keyboard.write_all(b"\x03");
            terminal.wait().unwrap();
        }
    }
}
