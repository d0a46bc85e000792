//! Tasks and the completion gate. Most tests here try one way of getting a false pass.

use crate::harness::tasks::*;
use crate::harness::*;

fn mend_a_real_project(
    project: Project,
    mut server: Server,
    path: &str,
    [right, wrong]: [&str; 2],
) {
    assert_eq!(project.read(path).matches(right).count(), 1);
    project.write(path, project.read(path).replace(right, wrong));
    project.commit_all_in(".");

    let task =
        json!({ "goal": "Mend it", "acceptanceCriteria": [{ "description": "Tests pass" }] });
    server.ok("task_create", with(task, json!({ "expectedPaths": [path] })));
    let result = validate(&mut server, "full");
    let old_failure = &stage(&result, "test")["preexisting"][0];
    assert!(old_failure["test"].is_string() && old_failure["line"].is_number(), "{result:#}");
    assert_has(notes(&result), "still fail");

    let mut patched =
        server.ok("apply_patch", json!({ "operations": [replace(path, wrong, right)] }));
    follow_to_completion(&mut server, json!({ "nextAction": patched["nextActions"][0].take() }));
    assert_eq!(project.git("status --short"), format!(" M {path}\n"));
}

#[test]
fn a_node_package_goes_from_a_failing_test_to_a_completed_task() {
    let project = Project::package("deep-is");
    project.write(".gitignore", "node_modules\n");
    project.link("node_modules", repository_file("tests/node/node_modules"));
    let server = project.serve(&[]);
    mend_a_real_project(
        project,
        server,
        "index.js",
        ["return areZerosEqual(", "return !areZerosEqual("],
    );
}

#[test]
fn a_python_package_goes_from_a_failing_test_to_a_completed_task() {
    let project = Project::package("inflection");
    let server =
        Server::start(project.command(PROGRAM).arg("serve").env("PYTHONPATH", fixture("python")));
    let change = ["word.replace('_', '-')", "word.replace('_', '+')"];
    mend_a_real_project(project, server, "inflection/__init__.py", change);
}

#[test]
fn a_rust_crate_goes_from_a_failing_test_to_a_completed_task() {
    let project = Project::package("heck");
    project.write(".gitignore", "target\nCargo.lock\n");
    let server = project.serve(&[]);
    mend_a_real_project(project, server, "src/kebab.rs", ["write!(f, \"-\")", "write!(f, \"+\")"]);
}

#[test]
fn a_run_whose_runtime_died_has_not_passed() {
    let project = gated_project();
    project.write("out/hook", "touch out/begun; sleep 600");
    let mut server = start_task(project.serve(&[]), json!({}));
    server.begin("validate_changes", json!({ "mode": "full" }));
    wait_until(|| project.has("out/begun"));
    server.kill();

    project.write("out/hook", "");
    let mut server = project.serve(&[]);
    let reason = assert_blocked(&mut server, &[VALIDATION]);
    assert_has(reason["summary"].as_str().unwrap(), "interrupted");
    follow_to_completion(&mut server, reason);
}

#[test]
fn stages_for_one_language_do_not_vouch_for_a_file_in_another() {
    let project = gated_project();
    let mut server = start_task(project.serve(&[]), json!({}));
    server.patch(&[write("native.c", "int main(void) { return undeclared; }\n")]);
    assert_eq!(validate(&mut server, "full")["stages"][1]["status"], "fail");
    assert_blocked(&mut server, &[VALIDATION]);
}

#[test]
fn a_nested_python_package_does_not_hide_the_tests_above_it() {
    let project = Project::repository(&[("examples/setup.py", ""), ("test_a.py", "")]);
    let mut command = project.command(PROGRAM);
    let mut server = Server::start(command.arg("serve").env("PYTHONPATH", fixture("python")));
    server.patch(&[write("test_a.py", "def test_it():\n    assert False\n")]);
    assert_eq!(validate(&mut server, "full")["overall"], "fail");
}
