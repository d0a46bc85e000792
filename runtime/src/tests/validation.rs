//! `validate_changes`: what it checks, and what it makes of each outcome.

use super::harness::tasks::*;
use super::harness::*;

#[test]
fn more_files_than_the_limit_need_a_full_run() {
    let project = Project::repository(&[]);
    (0..201).for_each(|number| project.write(format!("{number}.json"), "{}"));
    let mut server = project.serve(&[]);

    let quick = validate(&mut server, "quick");
    assert_eq!(quick["overall"], "inconclusive");
    assert_eq!(server.follow(&quick["nextAction"])["overall"], "pass");
    project.write("99.json", "{");
    assert_eq!(problems(&validate(&mut server, "full")), ["99.json:1"]);
}

#[test]
fn below_the_full_tier_no_command_runs() {
    let project = Project::new(&[("package.json", &package_json(json!({ "test": "touch ran" })))]);
    let mut server = project.serve(&["--tier", "standard"]);
    let blocked = validate(&mut server, "full");
    assert_eq!(blocked["blocked"], true);
    assert_eq!(blocked["policy"], "full-validation-requires-command-execution");
    assert_eq!(server.follow(&blocked["nextAction"])["overall"], "pass");

    let criteria = json!([{ "description": "d", "command": "npm", "args": ["test"] }]);
    let task = json!({ "goal": "g", "acceptanceCriteria": criteria });
    assert_has(server.fails("INVALID_ARGUMENTS", "task_create", task), "--tier full");
    assert!(!project.has("ran"));
}

#[test]
fn a_stage_that_cannot_run_or_finish_is_inconclusive() {
    for (flags, script, reason) in [
        (&[][..], "no-such-runner", "not found"),
        (
            &["--validation-stage", "test=sh -c true", "--commands", "listed"],
            "true",
            "COMMAND_NOT_ALLOWED",
        ),
        (&["--validation-stage", "test=git reset --hard"], "true", "APPROVAL_UNAVAILABLE"),
    ] {
        let project =
            Project::repository(&[("package.json", &package_json(json!({ "test": script })))]);
        let result = validate(&mut project.serve(flags), "full");
        assert_eq!(result["overall"], "inconclusive", "{result:#}");
        assert_has(result["stages"][2]["reason"].as_str().unwrap(), reason);
    }
}

#[test]
fn in_a_monorepo_the_packages_that_changed_run_with_their_own_manager() {
    let project = Project::repository(&[
        ("package.json", r#"{ "packageManager": "pnpm@9.0.0" }"#),
        (".gitignore", "node_modules\n"),
        ("web/package.json", &package_json(json!({ "lint": "x", "test": "x", "start": "x" }))),
        ("api/package.json", &package_json(json!({ "build": "x" }))),
    ]);
    project.script("node_modules/.bin/pnpm", "exit 0");
    let mut server = project.serve(&[]);
    let mut commands = || column(&validate(&mut server, "full")["stages"], "command").split_off(2);

    project.write("web/src/a.js", "");
    assert_eq!(commands(), ["cd web && pnpm run lint", "cd web && pnpm run test"]);
    project.write("shared.json", "{}");
    assert_eq!(commands().len(), 3);
}

#[test]
fn a_patch_and_its_validation_are_one_call_and_the_third_failure_warns() {
    let project = Project::repository(&[]);
    let mut server = project.serve(&[]);
    let both =
        server.ok("change_apply_and_validate", json!({ "operations": [write("a.json", "{")] }));
    assert_eq!(both["validation"]["overall"], "fail");
    assert_eq!(both["nextAction"]["arguments"]["path"], "a.json");
    assert_eq!(project.read("a.json"), "{");

    assert!(validate(&mut server, "quick").get("loopWarning").is_none());
    assert_eq!(validate(&mut server, "full")["loopWarning"]["pattern"], "failed_validation");
}

#[test]
fn the_pages_of_a_result_are_of_one_run() {
    let project = Project::repository(&[]);
    (0..40).for_each(|number| project.write(format!("{number}.json"), "{"));
    let pages = project.serve(&[]).pages("validate_changes", json!({ "maxTokens": 2000 }));
    let pages: Vec<_> = pages.iter().map(Reply::data).collect();
    assert!(
        pages.len() > 1 && pages.iter().all(|page| page["operationId"] == pages[0]["operationId"])
    );
    assert_eq!(pages.iter().flat_map(problems).count(), 40);
}

#[test]
fn risky_stages_are_asked_about_together_and_a_refusal_spares_the_others() {
    let project = Project::repository(&[("a", "one")]);
    let stages_given = ["first=git clean -f", "second=git reset --hard", "third=git status"];
    let flags: Vec<_> =
        stages_given.iter().flat_map(|stage| ["--validation-stage", stage]).collect();
    let mut server = project.serve_for_approvers(&flags);
    let approver = Approver::attach(&project);

    for (answer, verdict) in [("deny", "inconclusive"), ("allow", "pass")] {
        let call = server.begin("validate_changes", json!({ "mode": "full" }));
        let request = approver.next_request();
        assert_eq!(request["command"], "git clean -f\ngit reset --hard");
        approver.answer(&request, answer);
        let expected =
            [format!("first {verdict}"), format!("second {verdict}"), "third pass".into()];
        assert_eq!(stages(&server.finish(call).data())[1..], expected);
    }
}

#[test]
fn a_runner_that_finds_no_test_has_not_passed_any() {
    let scripts = package_json(json!({ "test": "node --test" }));
    let project = Project::repository(&[("package.json", &scripts)]);
    let stage = validate(&mut project.serve(&[]), "full")["stages"][2].take();
    assert_eq!(
        (&stage["status"], &stage["reason"]),
        (&json!("skipped"), &json!("the runner found no test"))
    );
}
