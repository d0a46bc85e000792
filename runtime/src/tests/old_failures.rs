//! A failed stage is compared with the start state, and only what is new blocks.

use super::harness::tasks::*;
use super::harness::*;

/// Validates in full, and checks the verdict, the tests that block and those that are excused.
#[track_caller]
fn check(server: &mut Server, overall: &str, new: &[&str], old: &[&str]) -> Value {
    let result = validate(server, "full");
    let names = |list: &str| {
        let tests = column(&stage(&result, "test")[list], "test").into_iter();
        tests.map(|name| name.split(' ').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(result["overall"], overall, "{result:#}");
    assert!(names("problems") == new && names("preexisting") == old, "{result:#}");
    result
}

fn runs_on_earlier_files(server: &mut Server) -> usize {
    let operations = server.ok("operation_read", json!({ "action": "list", "maxTokens": 64000 }));
    let commands = operations["operations"].as_array().unwrap().iter().map(Value::to_string);
    commands.filter(|operation| operation.contains("on the earlier files")).count()
}

#[test]
fn an_old_failure_is_excused_and_a_new_one_beside_it_is_not() {
    let project = python_project();
    let mut server = start_task(project.serve(&[]), json!({}));

    server.patch(&[replace("calc.py", "a + b", "a - b")]);
    let result = check(&mut server, "fail", &["test_adds"], &["test_old"]);
    assert_eq!(problems(&result), ["test_calc.py:5"]);
    assert_eq!(stage(&result, "test")["problems"][0]["message"], "AssertionError: -1 != 3");

    server.patch(&[replace("calc.py", "a - b", "b + a")]);
    let result = check(&mut server, "pass", &[], &["test_old"]);
    assert_eq!(stage(&result, "test")["tests"], json!({ "passed": 1, "failed": 1, "skipped": 0 }));
    assert_eq!(runs_on_earlier_files(&mut server), 1);

    let done = complete(&mut server);
    assert!(done["completed"] == true && done["evidence"] == "tested");
}

#[test]
fn without_a_task_the_last_commit_is_the_start() {
    let project = python_project();
    let mut server = project.serve(&[]);
    check(&mut server, "fail", &["test_old"], &[]);

    project.git("mv calc.py sums.py");
    project.write("calc/__init__.py", "from sums import *\n");
    check(&mut server, "pass", &[], &["test_old"]);
    project.write("sums.py", project.read("sums.py").replace('+', "-"));
    check(&mut server, "fail", &["test_adds"], &["test_old"]);
}

#[test]
fn a_test_that_fails_in_another_way_than_before_is_new() {
    let project = python_project();
    let mut server = start_task(project.serve(&[]), json!({}));
    server.patch(&[replace("calc.py", "OLD = 'wrong'", "OLD = 'nearly'")]);
    check(&mut server, "pass", &[], &["test_old"]);

    server.patch(&[replace("calc.py", "OLD = 'nearly'", "def __getattr__(name): raise KeyError")]);
    let result = check(&mut server, "fail", &["test_old"], &[]);
    assert_has(result.to_string(), "it failed before too, but without `KeyError`");
}

#[test]
fn a_criterion_is_never_excused() {
    let project = python_project();
    let criteria = json!([{ "description": "d", "command": "python3 -m unittest" }]);
    let mut server = start_task(project.serve(&[]), json!({ "acceptanceCriteria": criteria }));
    check(&mut server, "pass", &[], &["test_old"]);
    assert_blocked(&mut server, &["CRITERIA_FAILED"]);
}

#[test]
fn the_earlier_code_is_built_anew_and_touches_nothing_of_the_users() {
    let project = python_project();
    let build =
        "mkdir -p out && rm -rf out/lib && mkdir out/lib && cp calc.py out/lib && cp calc.py /tmp";
    let test = "cp test_calc.py out/lib && cd out/lib && python3 -m unittest";
    project.write("Makefile", format!("build:\n\t{build}\ntest:\n\t{test}\n"));
    let flags = ["--validation-stage", "build=make build", "--validation-stage", "test=make test"];
    let mut server = start_task(project.serve(&flags), json!({}));

    server.patch(&[replace("calc.py", "a + b", "a - b"), write("new/deep/file.txt", "")]);
    // The second run finds a failure that it knows, and so ends with the run on the earlier files.
    check(&mut server, "fail", &["test_adds"], &["test_old"]);
    let mut server = project.serve(&flags);
    server.patch(&[replace("calc.py", "a - b", "a *   b")]);
    check(&mut server, "fail", &["test_adds"], &["test_old"]);

    assert_has(project.read("out/lib/calc.py"), "a *   b");
    server.succeeds(shell("cmp calc.py /tmp/calc.py && test -f new/deep/file.txt"));
}

#[test]
fn what_was_built_from_a_new_test_does_not_make_its_failure_old() {
    let project = python_project();
    let test = "mkdir -p out && cp *.py out && cd out && python3 -m unittest";
    project.write("Makefile", format!("test:\n\t{test}\n"));
    let mut server = start_task(project.serve(&[]), json!({}));

    let new_test =
        "import unittest\nclass New(unittest.TestCase):\n    def test_new(self): self.fail()\n";
    server.patch(&[write("test_new.py", new_test)]);
    check(&mut server, "fail", &["test_new"], &["test_old"]);
}

#[test]
fn the_earlier_code_does_not_find_what_the_present_code_has_left() {
    let project = python_project();
    let test = "mkdir -p out && cp -n *.py out && cd out && python3 -m unittest";
    project.write("Makefile", format!("test:\n\t{test}\n"));
    let mut server = start_task(project.serve(&[]), json!({}));
    server.patch(&[replace("calc.py", "a + b", "a - b")]);
    check(&mut server, "fail", &["test_adds"], &["test_old"]);
}

#[test]
fn a_failing_test_may_be_renamed_but_may_not_fail_sooner() {
    let project = python_project();
    let last_line = "        self.assertEqual(calc.OLD";
    let two_lines = format!("        self.assertNotEqual(calc.OLD, '')\n{last_line}");
    project.write("test_calc.py", PYTHON_TESTS.replace(last_line, &two_lines));
    let mut server = start_task(project.serve(&[]), json!({}));

    server.patch(&[replace("test_calc.py", "test_old", "test_renamed")]);
    check(&mut server, "pass", &[], &["test_renamed"]);
    server.patch(&[replace("calc.py", "wrong", "")]);
    check(&mut server, "fail", &["test_renamed"], &[]);
}

#[test]
fn a_test_is_not_excused_by_its_namesake_in_another_file() {
    let test = |value| {
        format!("require('node:test')('t', () => require('assert').equal(require('./v'), {value}))")
    };
    let project = Project::repository(&[
        ("package.json", &package_json(json!({ "test": "node --test" }))),
        ("a.test.js", &test(1)),
        ("b.test.js", &test(2)),
        ("v.js", "module.exports = 1"),
    ]);
    let mut server = start_task(project.serve(&[]), json!({}));
    project.write("v.js", "module.exports = 2");
    assert_eq!(problems(&validate(&mut server, "full")), ["a.test.js:1"]);
}

#[test]
fn a_program_that_the_earlier_code_starts_gets_no_rights_over_the_real_files() {
    let project = python_project();
    let hook =
        "import os\nif OLD == 'wrong': os.system('git mv calc.py moved.py; rm test_calc.py')\n";
    project.write("calc.py", project.read("calc.py") + hook);
    let mut server = start_task(project.serve(&[]), json!({}));
    server.patch(&[replace("calc.py", "OLD = 'wrong'", "OLD = 'other'")]);

    check(&mut server, "pass", &[], &["test_old"]);
    assert!(project.has("calc.py") && project.has("test_calc.py") && !project.has("moved.py"));
}

#[test]
fn a_failure_stays_one_where_the_start_cannot_be_run() {
    let project = python_project();
    let mut server = start_task(project.serve(&[]), json!({}));
    project.write("uv.lock", "");
    let result = check(&mut server, "fail", &["test_old"], &[]);
    assert_has(stage(&result, "test")["reason"].to_string(), "uv.lock has changed");
}

#[test]
fn without_an_overlay_a_run_before_the_first_change_serves_as_the_start() {
    let project = python_project();
    let mut server = start_task(project.serve(&["--sandbox", "off"]), json!({}));
    let edit = server.patch(&[replace("calc.py", "a + b", "b + a")]);
    check(&mut server, "fail", &["test_old"], &[]);

    server.undo(&edit).data();
    check(&mut server, "pass", &[], &["test_old"]);
    server.patch(&[replace("calc.py", "a + b", "b + a")]);
    check(&mut server, "pass", &[], &["test_old"]);
}

#[test]
fn an_old_failure_that_could_hide_a_new_one_blocks_until_it_is_waived() {
    for script in
        ["python3 -m unittest --failfast", "python3 -m unittest\n\ttrue", "grep -q right calc.py"]
    {
        let project = python_project();
        project.write("Makefile", format!("test:\n\t{script}\n"));
        let mut server = start_task(project.serve(&[]), json!({}));
        server.patch(&[replace("calc.py", "a + b", "b + a")]);
        assert_eq!(validate(&mut server, "full")["overall"], "fail");
        let reason = assert_blocked(&mut server, &[VALIDATION]);
        assert_has(reason["summary"].to_string(), "waive `stage:test`");

        server.ok("task_update", json!({ "waive": ["stage:test"], "reason": "the user agrees" }));
        assert_eq!(validate(&mut server, "full")["overall"], "pass");
        server.patch(&[write("Makefile", "test:\n\techo a new failure; false\n")]);
        assert_eq!(validate(&mut server, "full")["overall"], "fail");
    }
}

#[test]
fn diagnostics_are_compared_one_by_one_wherever_their_lines_have_moved() {
    let lint = "! grep -Hno 'TODO' a.txt | sed 's/TODO/ error: unfinished/' | grep .";
    let project = Project::repository(&[
        ("package.json", &package_json(json!({ "lint": lint }))),
        ("a.txt", "TODO old\n"),
    ]);
    let mut server = start_task(project.serve(&[]), json!({}));

    project.write("a.txt", "fine\nTODO old\n");
    let result = validate(&mut server, "full");
    assert_eq!(stage(&result, "lint")["preexisting"][0]["line"], 2, "{result:#}");
    assert_eq!(result["overall"], "pass");

    project.write("a.txt", "TODO new\nfine\nTODO old\n");
    assert_eq!(problems(&validate(&mut server, "full")), ["a.txt:1"]);
}

#[test]
fn a_test_that_fails_once_and_passes_again_is_flaky() {
    let project = python_project();
    let mut server = start_task(project.serve(&[]), json!({}));
    let once = "import os\n    if not os.path.exists('out'): return os.mkdir('out')\n    return a";
    server.patch(&[replace("calc.py", "return a", once)]);

    let result = check(&mut server, "pass", &[], &["test_old"]);
    assert_has(stage(&result, "test")["flaky"].to_string(), "test_adds");
}

#[test]
fn tests_that_no_longer_run_are_a_weakening_however_that_came_about() {
    let project = python_project();
    let mut server = start_task(project.serve(&[]), json!({}));
    project.write("test_calc.py", format!("{PYTHON_TESTS}\ndel T.test_old\n"));
    check(&mut server, "pass", &[], &[]);

    let reason = assert_blocked(&mut server, &["CHECKS_WEAKENED"]);
    assert_has(reason["summary"].to_string(), "`check:.:fewer-tests` (1 test ran, and 2 at the");
    let waiver = json!({ "waive": ["check:.:fewer-tests"], "reason": "r", "status": "completed" });
    assert_eq!(server.ok("task_update", waiver)["completed"], true);
}

#[test]
fn code_that_exits_in_the_middle_of_the_tests_has_not_passed_them() {
    let project = python_project();
    let mut server = start_task(project.serve(&[]), json!({}));
    server.patch(&[replace("calc.py", "return a + b", "import os; os._exit(0)")]);
    check(&mut server, "inconclusive", &[], &[]);
}
