//! What the desktop app shows of an agent's work, and how the person's feedback reaches the agent.

use super::harness::*;

/// Asks as the app does, and returns the reply. That of a refusal is its reason.
fn ask(project: &Project, kind: &str, fields: Value) -> Value {
    let query = with(json!({ "type": kind, "workspace": project.root }), fields);
    let mut reply = ask_runtime(project, &json!({ "type": "panel", "query": query }));
    if reply["type"] == "refused" { reply["reason"].take() } else { reply["reply"].take() }
}

/// Asks about the latest piece of work.
fn ask_about_work(project: &Project, kind: &str, fields: Value) -> Value {
    let work = ask(project, "work", json!({}))["pieces"][0]["title"]["id"].take();
    ask(project, kind, with(json!({ "work": work }), fields))
}

fn first_file(project: &Project) -> Value {
    ask_about_work(project, "changes", json!({}))["changes"]["files"][0].take()
}

fn comment(project: &Project, text: &str) -> Value {
    let comment =
        json!({ "path": "a", "line": 1, "isRemoved": false, "code": "two", "text": text });
    ask_about_work(project, "comment", json!({ "comment": comment }))
}

fn evidence(project: &Project) -> String {
    ask_about_work(project, "review", json!({}))["review"]["evidence"].to_string()
}

#[test]
fn a_revert_takes_back_only_what_was_shown_and_keeps_the_persons_edits() {
    let project = Project::new(&[("a", "one\n\n\n\n\n\n\n\nend\n")]);
    let mut server = project.serve_for_approvers(&[]);
    server.patch(&[replace("a", "one", "two")]);
    let revert = |file: &Value| {
        let part = json!({ "type": "file", "path": "a", "version": file["version"] });
        ask_about_work(&project, "revert", json!({ "part": part, "force": false }))
    };

    let seen = first_file(&project);
    server.patch(&[replace("a", "two", "three")]);
    assert_has(revert(&seen).to_string(), "has changed that meanwhile");
    assert_eq!(first_file(&project)["hasChangedSince"], false);

    project.write("a", project.read("a").replace("end", "mine"));
    assert_eq!(first_file(&project)["hasChangedSince"], true);
    assert_eq!(revert(&first_file(&project))["hasChangedFiles"], true);
    assert_eq!(project.read("a"), "one\n\n\n\n\n\n\n\nmine\n");

    let refusal = server.patch_fails("NO_MATCH", &[replace("a", "three", "four")]);
    assert_has(refusal, "notice: The user has reverted the changes to a.");
}

#[test]
fn a_comment_is_told_once_and_waits_for_a_result_that_has_room() {
    let project = Project::new(&[("a", "one\n")]);
    let mut server = project.serve_for_approvers(&[]);
    server.patch(&[replace("a", "one", "two")]);
    let mut read =
        |budget: usize| server.ok("read_file", json!({ "path": "a", "maxTokens": budget }));

    assert_has(comment(&project, " ").to_string(), "the comment is empty");
    assert_has(comment(&project, &"é".repeat(1001)).to_string(), "2000 fit");
    comment(&project, "Never mind");
    comment(&project, &"Почему? ".repeat(50));
    assert_eq!(ask(&project, "withdrawComment", json!({ "id": 1 }))["type"], "done");

    comment(&project, "Short");
    let cramped = read(400);
    assert_eq!(cramped["text"], "two\n");
    assert_eq!(cramped["notices"], json!(["The user comments on line 1 of a (`two`): Short"]));
    let notices = read(4000)["notices"].take();
    assert_eq!(notices.as_array().unwrap().len(), 1);
    assert_has(notices[0].as_str().unwrap(), "The user comments on line 1 of a (`two`): Почему?");
    assert!(read(4001)["notices"].is_null());
    assert_has(ask(&project, "withdrawComment", json!({ "id": 2 })).to_string(), "told already");
}

#[test]
fn a_comment_outlasts_a_call_that_is_cancelled() {
    let project = Project::new(&[("a", "one\n")]);
    let mut server = project.serve_for_approvers(&[]);
    server.patch(&[replace("a", "one", "two")]);
    let latest_status = || ask(&project, "activity", json!({}))["operations"][0]["status"].take();

    let call = server.begin("exec_command", with(line("sleep 600"), json!({ "waitMs": 45_000 })));
    wait_until(|| latest_status() == "running");
    comment(&project, "Stop that");
    server.send(json!({ "method": "notifications/cancelled", "params": { "requestId": call } }));
    wait_until(|| latest_status() == "cancelled");
    assert_has(server.call("list_dir", json!({})).text(), "Stop that");
}

#[test]
fn hunks_count_as_in_the_diff_and_reverting_all_does_not_bring_one_back() {
    let lines: String = (1..=30).map(|number| format!("{number}\n")).collect();
    let project = Project::new(&[("a", &format!("\u{feff}{lines}"))]);
    let mut server = project.serve_for_approvers(&[]);
    server.succeeds(shell("seq 30 | sed s/^15/x/ | sed s/^30/y/ >a"));
    let revert =
        |part: Value| ask_about_work(&project, "revert", json!({ "part": part, "force": false }));

    let version = &first_file(&project)["version"];
    revert(json!({ "type": "hunk", "path": "a", "version": version, "number": 2, "line": 15 }));
    assert_eq!(project.read("a"), lines.replace("30", "y"));

    let version = &ask_about_work(&project, "changes", json!({}))["changes"]["version"];
    revert(json!({ "type": "all", "version": version }));
    let review = ask_about_work(&project, "review", json!({}))["review"].take();
    assert_eq!(column(&review["feedback"], "isUndone"), ["false", "false"]);
}

#[test]
fn a_commit_is_reverted_only_once_it_has_been_shown_and_then_both_sides_are_told() {
    let project = Project::repository(&[("a", "one\n")]);
    let mut server = project.serve_for_approvers(&[]);
    server.patch(&[replace("a", "one", "two")]);
    let version = || ask_about_work(&project, "changes", json!({}))["changes"]["version"].take();
    let revert = |version: Value| {
        let part = json!({ "type": "all", "version": version });
        ask_about_work(&project, "revert", json!({ "part": part, "force": false })).to_string()
    };

    let seen = version();
    server.succeeds(line("git commit -qam two"));
    assert_has(revert(seen), "has changed that meanwhile");
    assert_has(revert(version()), "In git, ");
    assert_has(server.call("list_dir", json!({})).text(), "the changes to a (in git, ");
}

#[test]
fn work_that_the_person_has_rewritten_gets_no_credit_for_a_later_check() {
    let project = Project::repository(&[("a.py", "x = 1\n")]);
    let mut server = project.serve_for_approvers(&[]);
    server.patch(&[replace("a.py", "1", "(")]);
    project.write("a.py", "x = 2\n");
    assert_eq!(server.ok("validate_changes", json!({}))["overall"], "pass");
    assert_has(evidence(&project), "has not checked these changes");
}

#[test]
fn a_finished_task_keeps_its_evidence_until_the_person_reverts_a_part() {
    let test = "import unittest, app\n\nclass T(unittest.TestCase):\n    \
                def test_old(self):\n        self.fail('for years')\n";
    let files = [("app.py", "x = 1\n"), ("test_app.py", test), (".gitignore", "__pycache__\n")];
    let project = Project::repository(&files);
    let mut server =
        project.serve_for_approvers(&["--validation-stage", "test=python3 -m unittest -v"]);
    let criteria = json!([{ "description": "x is 2" }]);
    server.ok("task_create", json!({ "goal": "Raise x", "acceptanceCriteria": criteria }));
    let more = format!("{test}\n    def test_new(self):\n        self.assertEqual(app.x, 2)\n");
    let broken = write("sample.json", "{");
    server.patch(&[replace("app.py", "1", "2"), replace("test_app.py", test, &more), broken]);
    assert_has(evidence(&project), "has not checked these changes");

    server.ok("task_update", json!({ "waive": ["sample.json"], "reason": "It is a bad sample" }));
    server.ok("validate_changes", json!({ "mode": "full" }));
    server.ok("validate_changes", json!({ "mode": "quick" }));
    server.ok("task_update", json!({ "status": "failed" }));
    for words in [
        "1 test passed.",
        "1 failure from before this work",
        "1 new test failed without the change",
        "waived a check: “It is a bad sample”",
    ] {
        assert_has(evidence(&project), words);
    }

    let part =
        json!({ "type": "file", "path": "app.py", "version": first_file(&project)["version"] });
    ask_about_work(&project, "revert", json!({ "part": part, "force": false }));
    assert_has(evidence(&project), "Files have changed since");
    assert!(!evidence(&project).contains("\"good\""));
}

#[test]
fn a_commands_row_holds_its_changes_and_a_search_reaches_past_the_limit() {
    let project = Project::new(&[]);
    let mut server = project.serve_for_approvers(&[]);
    server.succeeds(shell("touch {a,b,c,d,Zebra}"));
    server.patch(&[write("e", "")]);
    let rows = |fields| ask(&project, "activity", fields);

    assert_eq!(column(&rows(json!({}))["operations"], "kind"), ["mutation", "command"]);
    assert_eq!(rows(json!({ "limit": 1 }))["hasMore"], true);
    assert_eq!(rows(json!({ "limit": 2 }))["hasMore"], false);
    server.succeeds(shell("touch $(echo odd)ity a1 a2 a3"));
    let found = rows(json!({ "limit": 1, "search": "ODDITY" }))["operations"].take();
    assert_eq!((&found[0]["paths"], &found[0]["changedFiles"]), (&json!(["oddity"]), &json!(4)));
}

#[test]
fn the_trace_leaves_out_the_time_that_a_person_takes() {
    let (project, clock) = (Project::with_uncommitted_work(), TestClock::default());
    let approver = Approver::attach(&project);
    let mut server = project.serve_on_clock(&clock, &["--trace", "basic"]);

    let call = server.begin("exec_command", line("git reset --hard"));
    let request = approver.next_request();
    clock.advance(std::time::Duration::from_secs(20));
    approver.answer(&request, "allow");
    server.finish(call).data();

    let traced = ask(&project, "trace", json!({}))["calls"][0].take();
    assert!(traced["waitedMs"].as_f64() >= Some(20_000.0), "{traced}");
    assert_eq!(traced["durationMs"], 0.0, "the clock's 20 s are more than the call really took");
}
