//! What happens when time runs out. The tests move the runtime's clock, and never wait for it.

use std::time::Duration;

use workgate_base::context::CALL_DEADLINE;

use super::harness::tasks::*;
use super::harness::*;

/// A project whose test script notes each of its runs, and goes on until `out/go` exists.
fn project_with_a_waiting_test() -> Project {
    let test = "echo >> out/runs; until test -e out/go; do sleep 0.1; done";
    Project::repository(&[
        ("package.json", &package_json(json!({ "test": test }))),
        (".gitignore", "out\n"),
        ("out/runs", ""),
    ])
}

#[test]
fn a_late_approval_runs_nothing_until_one_retry_uses_it_and_silence_is_a_refusal() {
    let project = Project::new(&[]);
    let clock = TestClock::default();
    let approver = Approver::attach(&project);
    let mut server = project.serve_on_clock(&clock, &[]);
    let late = networked("open('ran', 'a').write('x')");
    let unanswered = networked("open('never', 'w')");

    let first = server.begin("exec_command", late.clone());
    let request = approver.next_request();
    let second = server.begin("exec_command", unanswered.clone());
    approver.next_request();
    clock.advance(CALL_DEADLINE);
    server.finish(first).error("APPROVAL_PENDING");
    server.finish(second).error("APPROVAL_PENDING");

    approver.answer(&request, "allow");
    let retry = server.begin("exec_command", unanswered);
    clock.advance(Duration::from_secs(60) - CALL_DEADLINE);
    assert_has(server.finish(retry).error("APPROVAL_DENIED"), "nobody answered");
    assert!(!project.has("ran") && !project.has("never"));

    drop(approver);
    server.succeeds(late.clone());
    server.fails("APPROVAL_UNAVAILABLE", "exec_command", late);
    assert_eq!(project.read("ran"), "x");
}

#[test]
fn a_command_that_reaches_its_time_limit_ends_with_all_that_it_started() {
    for sandbox in ["required", "off"] {
        let project = Project::new(&[]);
        let clock = TestClock::default();
        let mut server = project.serve_on_clock(&clock, &["--sandbox", sandbox]);
        let mark = project.root.display().to_string();

        let limits = json!({ "timeoutMs": 500_000, "waitMs": 0 });
        let id = server.exec(with(stubborn_processes(&mark), limits))["sessionId"].take();
        wait_until(|| is_running(&mark));

        clock.advance(Duration::from_secs(500));
        assert_eq!(server.session("wait", &id)["status"], "timeout");
        assert!(!is_running(&mark));
    }
}

#[test]
fn a_stage_that_reaches_its_time_limit_is_inconclusive() {
    let project = project_with_a_waiting_test();
    let clock = TestClock::default();
    let mut server = project.serve_on_clock(&clock, &["--stage-timeout", "20"]);

    let call = server.begin("validate_changes", json!({ "mode": "full" }));
    wait_until(|| project.read("out/runs") == "\n");
    clock.advance(Duration::from_secs(20));

    let result = server.finish(call).data();
    assert_eq!(result["overall"], "inconclusive", "{result:#}");
    assert_has(result["stages"][2]["reason"].as_str().unwrap(), "--stage-timeout");
}

#[test]
fn a_long_validation_goes_on_in_the_background_and_a_retry_joins_it() {
    let project = project_with_a_waiting_test();
    let clock = TestClock::default();
    let mut server = project.serve_on_clock(&clock, &[]);
    let mut other = project.serve(&[]);
    let full = json!({ "mode": "full" });

    let call = server.begin("validate_changes", full.clone());
    wait_until(|| project.read("out/runs") == "\n");
    clock.advance(CALL_DEADLINE);
    let first = server.finish(call).data();
    assert_eq!([&first["overall"], &first["status"]], ["inconclusive", "running"]);

    let waiting = other.begin("operation_read", first["nextAction"]["arguments"].clone());
    project.write("out/go", "");
    let waited = other.finish(waiting).data();
    assert_eq!(waited["operation"]["kind"], "validation");
    assert_eq!(waited["validation"]["overall"], "pass");
    assert_eq!(server.ok("validate_changes", full)["operationId"], first["operationId"]);
    assert_eq!(project.read("out/runs"), "\n");
}

#[test]
fn the_gate_does_not_wait_for_a_validation_of_files_that_have_changed_since() {
    let project = project_with_a_waiting_test();
    let clock = TestClock::default();
    let mut server = start_task(project.serve_on_clock(&clock, &[]), json!({}));

    let call = server.begin("validate_changes", json!({ "mode": "full" }));
    wait_until(|| project.read("out/runs") == "\n");
    clock.advance(CALL_DEADLINE);
    assert_eq!(server.finish(call).data()["status"], "running");

    let mut verdict = || complete(&mut server).to_string();
    assert_has(verdict(), "Validation is still running.");
    project.write("later.txt", "");
    assert_has(verdict(), "Files have changed since the running validation began.");
    project.write("out/go", "");
}

#[test]
fn a_language_server_stops_once_it_has_been_idle_for_long() {
    let project = Project::new(&[("a.conf", "")]);
    let clock = TestClock::default();
    let mark = project.root.display().to_string();
    // Any program that keeps running will do, since nothing here needs an answer.
    let choice = format!(".conf=python3 -c 'import time; time.sleep(600)' {mark}");
    let flags = ["--language-server", &choice, "--language-server-idle", "3600"];
    let mut server = project.serve_on_clock(&clock, &flags);

    server.ok("lsp_query", json!({ "path": "a.conf", "operation": "diagnostics", "waitMs": 0 }));
    wait_until(|| is_running(&mark));
    clock.advance(Duration::from_secs(3601));
    wait_until(|| !is_running(&mark));
}

#[test]
fn a_language_server_that_does_not_answer_is_waited_for_only_once() {
    let project = Project::repository(&[]);
    let clock = TestClock::default();
    let mark = project.root.display().to_string();
    let choice = format!(".conf=python3 -c 'import time; time.sleep(600)' {mark}");
    let mut server = project.serve_on_clock(&clock, &["--language-server", &choice]);
    project.write("a.conf", "");

    let call = server.begin("validate_changes", json!({}));
    wait_until(|| is_running(&mark));
    clock.advance(Duration::from_secs(25));
    assert_has(server.finish(call).data()["unchecked"].to_string(), "does not answer");

    let again = server.ok("validate_changes", json!({}));
    assert_has(again["unchecked"].to_string(), "it was not waited for");
}

/// The app's dialog, like any approver's prompt, closes when its request leaves this list.
#[test]
fn an_approver_that_waits_for_news_learns_that_a_request_has_expired() {
    let project = Project::new(&[]);
    let clock = TestClock::default();
    let approver = Approver::attach(&project);
    let mut server = project.serve_on_clock(&clock, &[]);
    let poll = |seen: &Value| {
        ask_runtime(&project, &json!({ "type": "poll", "seen": seen, "waitMs": 60_000 }))
    };

    let call = server.begin("exec_command", networked("1"));
    approver.next_request();
    clock.advance(CALL_DEADLINE);
    server.finish(call).error("APPROVAL_PENDING");
    let shown = poll(&Value::Null);
    assert_eq!(shown["requests"].as_array().unwrap().len(), 1);

    std::thread::scope(|threads| {
        let news = threads.spawn(|| poll(&shown["revision"]));
        clock.advance(Duration::from_secs(60) - CALL_DEADLINE);
        assert_eq!(news.join().unwrap()["requests"], json!([]));
    });
}
