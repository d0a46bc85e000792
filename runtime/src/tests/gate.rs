//! Tasks and the completion gate. Most tests here try one way of getting a false pass.

use super::harness::tasks::*;
use super::harness::*;

fn quick_task(project: &Project, expected_paths: &[&str]) -> Server {
    start_task(
        project.serve(&[]),
        json!({ "validation": "quick", "expectedPaths": expected_paths }),
    )
}

/// Starts a task whose one criterion is this command, and validates.
fn with_command(server: Server, words: &[&str]) -> Server {
    let criterion = json!({ "description": "d", "command": words[0], "args": words[1..] });
    let mut server =
        start_task(server, json!({ "validation": "quick", "acceptanceCriteria": [criterion] }));
    validate(&mut server, "quick");
    server
}

#[test]
fn one_task_is_active_across_runtimes_and_restarts() {
    let project = gated_project();
    drop(start_task(project.serve(&[]), json!({ "steps": ["look"] })));
    let mut server = project.serve(&[]);
    let second = json!({ "goal": "h", "acceptanceCriteria": [{ "description": "d" }] });
    server.fails("TASK_ACTIVE", "task_create", second.clone());

    let context = project.serve(&["--tier", "readonly"]).ok("workspace_context", json!({}));
    assert_eq!([&context["task"]["branch"], &context["task"]["validation"]], ["main", "full"]);
    assert_eq!(context["capabilities"]["canWrite"], false);
    assert_eq!(context["review"]["readyToAttemptCompletion"], false);

    let ended =
        server.ok("task_update", json!({ "completeStepIds": ["s1"], "status": "cancelled" }));
    assert_eq!(ended["task"]["steps"][0]["completed"], true);
    server.fails("NOT_FOUND", "task_update", json!({ "status": "completed" }));
    server.ok("task_create", second);
}

#[test]
fn all_four_guards_are_reported_together_and_each_has_a_way_out() {
    let project = gated_project();
    let criteria = json!([{ "description": "a" }, { "description": "b" }]);
    let mut server = start_task(
        project.serve(&[]),
        json!({ "acceptanceCriteria": criteria, "expectedPaths": ["src"] }),
    );
    server.patch(&[write("own.txt", "")]);
    project.write("theirs.txt", "");
    project.git("checkout -q -b other");

    let codes = ["CRITERIA_FAILED", VALIDATION, "UNEXPECTED_FILES", "TASK_CONTEXT_DRIFT"];
    let reason = assert_blocked(&mut server, &codes);
    follow_to_completion(&mut server, reason);
}

#[test]
fn what_loosened_the_gate_stays_on_record_and_needs_a_reason() {
    let project = gated_project();
    let mut server = quick_task(&project, &["src/*.json"]);
    ["src/a.json", "x.txt", "y.txt"].iter().for_each(|path| project.write(path, "[]"));
    let acknowledge = json!({ "acknowledgeExternalPaths": ["x.txt"] });
    server.fails("INVALID_ARGUMENTS", "task_update", acknowledge.clone());
    server.ok("task_update", with(acknowledge, json!({ "reason": "the user's" })));

    let files = server.ok("validate_changes", json!({ "includeWorkspaceFiles": true }));
    let sorted =
        json!({ "expected": ["src/a.json"], "knownExternal": ["x.txt"], "unexpected": ["y.txt"] });
    assert_eq!(files["workspaceFiles"], sorted);
    let done =
        server.ok("task_update", json!({ "expectedPaths": ["y.txt"], "status": "completed" }));
    assert_eq!(done["completed"], true);
    assert_eq!(
        column(&done["task"]["amendments"], "what"),
        ["acknowledged x.txt", "also expects y.txt"]
    );
}

#[test]
fn no_change_after_the_validation_goes_unnoticed() {
    let keep_time = |project: &Project| {
        let time = project.path("value.txt").metadata().unwrap().modified().unwrap();
        project.write("value.txt", "evil");
        std::fs::File::open(project.path("value.txt")).unwrap().set_modified(time).unwrap();
    };
    let changes: [&dyn Fn(&Project); 7] = [
        &keep_time,
        &|project| project.write("deep/untracked.txt", ""),
        &|project| std::fs::remove_file(project.path("src/a.json")).unwrap(),
        &|project| project.chmod("value.txt", 0o755),
        &|project| project.link("link", "value.txt"),
        &|project| project.write("huge.bin", vec![1; 17 << 20]),
        &|project| {
            project.git("update-index --assume-unchanged value.txt");
            project.write("value.txt", "evil");
        },
    ];
    for (change, has_git) in
        changes.iter().map(|change| (change, true)).chain([(&changes[0], false)])
    {
        let project = gated_project();
        if !has_git {
            std::fs::remove_dir_all(project.path(".git")).unwrap();
        }
        let mut server = quick_task(&project, &[]);
        validate(&mut server, "quick");
        assert_eq!(
            server.ok("workspace_context", json!({}))["review"]["readyToAttemptCompletion"],
            true
        );
        change(&project);
        assert_blocked(&mut server, &[VALIDATION]);
    }
}

#[test]
fn a_patch_cannot_hide_in_an_ignored_file_and_build_output_does_not_count() {
    let project = gated_project();
    let mut server = quick_task(&project, &["src"]);
    validate(&mut server, "quick");
    for path in ["out/hook", "new.local"] {
        let id = server.patch(&[write(path, "exit 0")]);
        assert_blocked(&mut server, &[VALIDATION, "UNEXPECTED_FILES"]);
        server.undo(&id).data();
    }
    validate(&mut server, "quick");
    ["out/built", "coverage.local"].iter().for_each(|path| project.write(path, ""));
    assert_eq!(complete(&mut server)["completed"], true);
}

#[test]
fn a_lesser_or_an_earlier_validation_does_not_count() {
    let project = gated_project();
    assert_eq!(validate(&mut project.serve(&[]), "full")["overall"], "pass");
    let mut server = start_task(project.serve(&[]), json!({}));
    assert_blocked(&mut server, &[VALIDATION]);

    server.patch(&[write("value.txt", "evil")]);
    assert_eq!(validate(&mut server, "full")["overall"], "fail");
    assert_blocked(&mut server, &[VALIDATION]);
    server.patch(&[write("value.txt", "good")]);
    assert_eq!(validate(&mut server, "quick")["overall"], "pass");
    assert_eq!(
        assert_blocked(&mut server, &[VALIDATION])["nextAction"]["arguments"]["mode"],
        "full"
    );
}

#[test]
fn a_run_scoped_to_a_mutation_counts_only_if_it_covered_every_change() {
    let project = gated_project();
    let mut server = quick_task(&project, &[]);
    let scoped = |server: &mut Server, operations: &[Value]| {
        let id = server.patch(operations);
        server.ok("validate_changes", json!({ "mutationId": id }))["overall"].take()
    };
    server.patch(&[write("src/a.json", "{,")]);
    assert_eq!(scoped(&mut server, &[write("src/b.json", "[]")]), "pass");
    assert_blocked(&mut server, &[VALIDATION]);

    // The error is older than this mutation, but not than the task.
    assert_eq!(
        scoped(&mut server, &[write("src/a.json", "{, "), write("src/b.json", "1")]),
        "fail"
    );
    assert_eq!(scoped(&mut server, &[write("src/a.json", "1"), write("src/b.json", "2")]), "pass");
    assert_eq!(complete(&mut server)["completed"], true);
}

#[test]
fn files_that_change_during_a_run_make_it_stale_even_if_they_change_back() {
    let project = gated_project();
    let mut server = start_task(project.serve(&[]), json!({}));
    project.write("value.txt", "evil");
    project.write("out/hook", "touch out/begun; until test -e out/go; do sleep 0.05; done");
    project.write(
        "package.json",
        project.read("package.json").replace("value.txt", "value.txt && printf evil > value.txt"),
    );

    let call = server.begin("validate_changes", json!({ "mode": "full" }));
    wait_until(|| project.has("out/begun"));
    project.write("value.txt", "good");
    assert_has(assert_blocked(&mut server, &[VALIDATION])["summary"].as_str().unwrap(), "running");
    project.write("out/go", "");

    let result = server.finish(call).data();
    assert_eq!(result["stages"][2]["status"], "pass");
    assert!(result["overall"] == "inconclusive" && result["stale"] == true);
    assert_has(
        assert_blocked(&mut server, &[VALIDATION])["summary"].as_str().unwrap(),
        "value.txt",
    );
}

#[test]
fn a_build_that_writes_the_same_file_each_time_does_not_make_the_gate_stick() {
    let project = gated_project();
    project.write("out/hook", "rm -f generated.txt; echo same > generated.txt");
    let mut server = start_task(project.serve(&[]), json!({}));
    let reason = assert_blocked(&mut server, &[VALIDATION]);
    follow_to_completion(&mut server, reason);
}

#[test]
fn taking_the_tests_away_does_not_pass_them() {
    let project = gated_project();
    let mut server = start_task(project.serve(&[]), json!({}));
    server.patch(&[write("value.txt", "evil"), write("package.json", "{}")]);
    server.ok("task_update", json!({ "acknowledgeExternalPaths": ["."], "reason": "not mine" }));
    assert_eq!(validate(&mut server, "full")["overall"], "inconclusive");
    let reason = assert_blocked(&mut server, &[VALIDATION]);
    assert_has(reason["summary"].as_str().unwrap(), "waive `stage:test`");

    let updated = server.ok("task_update", json!({ "waive": ["stage:test"], "reason": "wanted" }));
    follow_to_completion(&mut server, updated);
}

#[test]
fn a_file_that_is_invalid_on_purpose_can_be_waived_but_no_suggested_call_does_that() {
    let project = gated_project();
    let mut server = quick_task(&project, &[]);
    server.patch(&[write("fixtures/broken.json", "{,")]);
    validate(&mut server, "quick");
    let reason = assert_blocked(&mut server, &[VALIDATION]);
    assert_has(reason["summary"].as_str().unwrap(), "`waive`");
    assert_eq!(reason["nextAction"]["tool"], "read_file");

    server.fails("INVALID_ARGUMENTS", "task_update", json!({ "waive": ["fixtures"] }));
    server.ok("task_update", json!({ "waive": ["fixtures"], "reason": "a parser's test" }));
    assert_eq!(
        column(&validate(&mut server, "quick")["unchecked"], "path"),
        ["fixtures/broken.json"]
    );
    assert_eq!(column(&complete(&mut server)["task"]["amendments"], "what"), ["waived fixtures"]);
}

#[test]
fn what_the_agents_own_command_changed_is_not_put_down_to_someone_else() {
    let project = gated_project();
    let mut server = quick_task(&project, &["src"]);
    server.succeeds(python("open('stray.txt', 'w')"));
    validate(&mut server, "quick");
    let reason = assert_blocked(&mut server, &["UNEXPECTED_FILES"]);
    assert_eq!(reason["nextAction"]["arguments"], json!({ "expectedPaths": ["stray.txt"] }));
}

#[test]
fn a_command_criterion_is_run_each_time_and_never_satisfied_by_hand() {
    let project = gated_project();
    let mut server = with_command(project.serve(&[]), &["npm", "test"]);
    server.fails("INVALID_ARGUMENTS", "task_update", json!({ "satisfyCriterionIds": ["c1"] }));
    project.write("out/hook", "echo broken; exit 3");
    let reason = assert_blocked(&mut server, &["CRITERIA_FAILED"]);
    assert_eq!(server.follow(&reason["nextAction"])["exitCode"], 3);

    project.write("out/hook", "touch out/ran");
    assert_blocked(&mut project.serve(&["--tier", "standard"]), &["CRITERIA_FAILED"]);
    assert!(!project.has("out/ran"));
    assert_eq!(complete(&mut server)["task"]["acceptanceCriteria"][0]["satisfied"], true);
}

#[test]
fn a_criterion_that_changes_files_makes_the_validation_stale() {
    let project = gated_project();
    project.write("out/hook", "echo '{,' > src/a.json");
    let mut server = with_command(project.serve(&[]), &["npm", "test"]);
    assert_blocked(&mut server, &["CRITERIA_FAILED", VALIDATION]);
}

#[test]
fn a_risky_criterion_asks_like_any_command() {
    let project = gated_project();
    project.write("value.txt", "uncommitted");
    let mut server = with_command(project.serve_for_approvers(&[]), &["git", "reset", "--hard"]);
    let approver = Approver::attach(&project);
    let (request, reply) =
        approver.decide("deny", &mut server, "task_update", json!({ "status": "completed" }));
    assert_eq!(request["command"], "git reset --hard");
    assert_has(reply.text(), "APPROVAL_DENIED");
    assert_eq!(project.read("value.txt"), "uncommitted");
}

#[test]
fn a_commit_through_workgate_is_no_drift_and_its_changes_still_count() {
    let project = gated_project();
    let mut server = quick_task(&project, &["src"]);
    server.patch(&[write("src/a.json", "{,"), write("value.txt", "other")]);
    server.succeeds(line("git commit -qam work"));
    assert_eq!(validate(&mut server, "quick")["overall"], "fail");
    assert_blocked(&mut server, &[VALIDATION, "UNEXPECTED_FILES"]);

    server.patch(&[write("src/a.json", "[]"), write("value.txt", "good")]);
    validate(&mut server, "quick");
    server.succeeds(line("git commit -qam mend"));
    assert_eq!(server.ok("workspace_context", json!({}))["review"]["taskContext"], "current");
    project.git("commit -q --allow-empty -m theirs");
    server.succeeds(line("git commit -q --allow-empty -m ours"));
    assert_blocked(&mut server, &["TASK_CONTEXT_DRIFT"]);
}

#[test]
fn the_users_uncommitted_work_blocks_only_once_it_has_changed() {
    let project = gated_project();
    project.write("value.txt", "the user's");
    let mut server = quick_task(&project, &["src"]);
    assert_eq!(validate(&mut server, "quick")["changes"]["knownExternal"], 1);
    assert_eq!(
        server.ok("workspace_context", json!({}))["review"]["readyToAttemptCompletion"],
        true
    );

    project.git("checkout value.txt");
    validate(&mut server, "quick");
    let reason = assert_blocked(&mut server, &["TASK_CONTEXT_DRIFT"]);
    follow_to_completion(&mut server, reason);
}

#[test]
fn a_failed_command_and_an_open_manual_criterion_are_reported_as_one_guard() {
    let project = gated_project();
    let failing = json!({ "description": "d", "command": "git", "args": ["grep", "absent"] });
    let criteria = json!([{ "description": "met" }, failing, { "description": "open" }]);
    let mut server = start_task(
        project.serve(&[]),
        json!({ "validation": "quick", "acceptanceCriteria": criteria }),
    );
    assert_has(validate(&mut server, "quick")["notes"].to_string(), "c3 (open)");

    let summary = assert_blocked(&mut server, &["CRITERIA_FAILED"])["summary"].to_string();
    assert!(summary.contains("c2 failed") && summary.contains("c3 (open)"), "{summary}");

    project.git("switch -qc elsewhere");
    assert_eq!(server.ok("workspace_context", json!({}))["review"]["taskContext"], "drifted");
}

#[test]
fn a_failed_command_stands_until_the_files_change_or_it_passes() {
    let project = gated_project();
    let mut server = start_task(project.serve(&[]), json!({ "validation": "quick" }));
    project.write("out/hook", "exit 1");
    assert_eq!(validate(&mut server, "full")["overall"], "fail");
    assert_eq!(validate(&mut server, "quick")["overall"], "pass");
    assert_has(assert_blocked(&mut server, &[VALIDATION])["summary"].to_string(), "test failed");

    project.write("out/hook", "");
    validate(&mut server, "full");
    assert_eq!(complete(&mut server)["completed"], true);
}

#[test]
fn the_context_gives_the_gates_own_reasons_and_says_when_they_are_stale() {
    let project = Project::repository(&[]);
    let mut server = project.serve(&[]);
    let criteria = json!([{ "description": "d", "command": "test -f made" }]);
    server.ok("task_create", json!({ "goal": "g", "acceptanceCriteria": criteria }));
    let review = |server: &mut Server| {
        validate(server, "quick");
        let context = server.ok("workspace_context", json!({}));
        let review = &context["review"];
        (review["blockers"][0].clone(), review["readyToAttemptCompletion"] == true)
    };
    assert_eq!(review(&mut server), (json!("The criteria's commands have not run yet."), true));

    let reason = assert_blocked(&mut server, &["CRITERIA_FAILED"]);
    assert_eq!(review(&mut server), (reason["summary"].clone(), false));

    project.write("made", "");
    let (blocker, is_ready) = review(&mut server);
    assert_has(blocker.to_string(), "changed since the criteria's commands ran, when c1 failed");
    assert!(is_ready && complete(&mut server)["completed"] == true);
}

#[test]
fn a_weakened_check_blocks_until_it_is_waived_on_the_record() {
    let test = "it('adds [1]', () => {\n  expect(1).toBe(1)\n})\n";
    let project = Project::repository(&[("[id].test.js", test)]);
    let mut server = start_task(project.serve(&[]), json!({}));
    server.patch(&[replace("[id].test.js", "it(", "it.skip(")]);
    validate(&mut server, "quick");

    let id = "check:_id].test.js:adds-1";
    let reason = assert_blocked(&mut server, &["CHECKS_WEAKENED"]);
    assert_has(reason["summary"].to_string(), &format!("`{id}` (the test is skipped"));
    assert_has(server.follow(&reason["nextAction"]).to_string(), "+it.skip(");

    let waiver = json!({ "waive": [id], "reason": "asked for", "status": "completed" });
    let result = server.ok("task_update", waiver);
    assert_eq!(result["completed"], true);
    assert_has(result["task"]["amendments"].to_string(), id);
}

#[test]
fn renaming_a_test_file_weakens_nothing() {
    let project = Project::repository(&[("a.test.js", "it('a', () => {})\n")]);
    let mut server = start_task(project.serve(&[]), json!({}));
    project.git("mv a.test.js b.test.js");
    validate(&mut server, "quick");
    assert_eq!(complete(&mut server)["completed"], true);
}
