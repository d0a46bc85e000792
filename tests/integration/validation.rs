//! `validate_changes`: what it checks, and what it makes of each outcome.

use crate::harness::*;

fn validate(server: &mut Server, mode: &str) -> Value {
    let arguments = json!({ "mode": mode, "maxTokens": 64000 });
    let mut result = server.ok("validate_changes", arguments);
    while result["status"] == "running" {
        result = server.follow(&result["nextAction"])["validation"].take();
    }
    result
}

/// Each as `name status`, without those that were skipped.
fn stages(result: &Value) -> Vec<String> {
    let [names, states] = ["name", "status"].map(|field| column(&result["stages"], field));
    let ran = names.into_iter().zip(states).filter(|(_, state)| state != "skipped");
    ran.map(|(name, state)| format!("{name} {state}")).collect()
}

fn problems(result: &Value) -> Vec<String> {
    let all = result["stages"].as_array().unwrap().iter();
    let all = all.flat_map(|stage| stage["problems"].as_array().unwrap());
    all.map(|each| format!("{}:{}", each["path"].as_str().unwrap_or("?"), each["line"])).collect()
}

fn package(scripts: Value) -> String {
    json!({ "name": "p", "scripts": scripts }).to_string()
}

#[test]
fn only_the_problems_that_a_change_brought_fail_it_whoever_made_the_change() {
    let files = [("old.py", "def f(:\n    pass\nx = 1\n"), ("a.json", "{}"), ("notes.txt", "")];
    for project in [Project::repository(&files), Project::new(&files)] {
        let mut server = project.serve(&["--tier", "standard"]);
        server.patch(&[replace("old.py", "x = 1", "x = 2"), write("notes.txt", "more")]);
        let passed = validate(&mut server, "quick");
        assert_eq!(passed["overall"], "pass", "{passed:#}");
        assert_eq!(column(&passed["unchecked"], "path"), ["notes.txt", "old.py"]);
        assert_eq!(passed["changes"]["expected"], 2);

        project.write("a.json", "{\n,}");
        project.write("new.rs", "fn f( {}\n");
        let failed = validate(&mut server, "quick");
        assert_eq!(problems(&failed), ["a.json:2", "new.rs:1"]);
        assert_ne!(failed["diffHash"], passed["diffHash"]);
        assert_has(server.follow(&failed["nextAction"])["text"].as_str().unwrap(), ",}");
    }
}

#[test]
fn a_python_block_without_a_body_is_a_syntax_error() {
    let project = Project::repository(&[]);
    project.write("a.py", "def f():\nreturn 1\n");
    assert_eq!(problems(&validate(&mut project.serve(&[]), "quick")), ["a.py:1"]);
}

#[test]
fn a_language_server_adds_new_type_errors_and_overrules_a_gap_in_the_grammar() {
    let project =
        Project::repository(&[("tsconfig.json", "{}"), ("a.ts", "let a: number = '';\n")]);
    let mut server = project.serve_with_language_servers(&["--tier", "standard"]);
    server.patch(&[replace("a.ts", "let a", "\nlet a")]);
    assert_eq!(stages(&validate(&mut server, "quick")), ["syntax pass", "diagnostics pass"]);

    let id = server.patch(&[replace("a.ts", "'';", "'';\nlet b: string = 1;")]);
    assert_eq!(problems(&validate(&mut server, "quick")), ["a.ts:3"]);
    server.undo(&id).data();

    let newer_syntax = [write("b.ts", "export class Box { static accessor item = 1 }\n")];
    let patched = server.ok("apply_patch", json!({ "operations": newer_syntax }));
    assert_eq!(column(&patched["syntaxErrors"], "path"), ["b.ts"]);
    assert_eq!(validate(&mut server, "quick")["overall"], "pass");
}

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
    let project = Project::new(&[("package.json", &package(json!({ "test": "touch ran" })))]);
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
        (&["--stage-timeout", "1"], "sleep 600", "--stage-timeout"),
        (&["--validation-stage", "test=sh -c true"], "true", "COMMAND_NOT_ALLOWED"),
        (&["--validation-stage", "test=git reset --hard"], "true", "APPROVAL_UNAVAILABLE"),
    ] {
        let project = Project::repository(&[("package.json", &package(json!({ "test": script })))]);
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
        ("web/package.json", &package(json!({ "lint": "x", "test": "x", "start": "x" }))),
        ("api/package.json", &package(json!({ "build": "x" }))),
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
fn failures_of_go_and_of_nodes_own_runner_come_with_their_places() {
    let go_test =
        "package a\nimport \"testing\"\nfunc TestA(t *testing.T) {\n\tt.Fatal(\"no\")\n}\n";
    let node_test = "const test = require('node:test');\ntest('a', () => { throw Error('no') });\n";
    let project = Project::repository(&[
        ("go.mod", "module m\n\ngo 1.19\n"),
        ("a/a.go", "package a\n"),
        ("a/a_test.go", go_test),
        ("package.json", &package(json!({ "test": "node --test" }))),
        ("b.test.js", node_test),
    ]);
    let result = validate(&mut project.serve(&[]), "full");
    assert_eq!(
        stages(&result),
        ["syntax pass", "build pass", "lint pass", "test fail", "test fail"]
    );
    let mut places = problems(&result);
    places.dedup();
    assert_eq!(places, ["a/a_test.go:4", "b.test.js:2"]);
}

#[test]
fn a_long_run_goes_on_in_the_background_and_a_retry_joins_it() {
    let test = "echo >> out/runs; until test -e out/go; do sleep 0.1; done";
    let project = Project::repository(&[
        ("package.json", &package(json!({ "test": test }))),
        (".gitignore", "out\n"),
        ("out/runs", ""),
    ]);
    let (mut server, mut other) = (project.serve(&[]), project.serve(&[]));
    let full = json!({ "mode": "full" });
    let first = server.ok("validate_changes", full.clone());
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
    let mut server = project.serve(&flags);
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
