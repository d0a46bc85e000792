//! Measures a full validation that passes, beside the project's own command.

use std::process::Command;

use crate::client::TimedClient;
use crate::harness::*;
use crate::table::{Pair, Row, timed};
use crate::unpack_django;

pub fn measure() {
    let command = "python3 tests/runtests.py --parallel 1 queries utils_tests.test_text";
    let name = "a full validation, with 500 of Django's tests";
    compare(name, &unpack_django(), "django/utils/text.py", command);

    let name = "a full validation of a small package";
    compare(name, &Project::package("inflection"), "inflection/__init__.py", "python3 -m pytest");
}

/// Adds a line to the file in each round, and then lets both sides run the tests.
fn compare(name: &str, project: &Project, file: &str, line: &str) {
    let command = |program: &str| -> Command {
        let mut command = project.command(program);
        let libraries = std::env::join_paths([fixture("python"), project.root.clone()]).unwrap();
        command.env("PYTHONPATH", libraries);
        command
    };
    let run_tests = || run(command("sh").args(["-c", line]));
    project.write(".gitignore", "__pycache__\n.pytest_cache\n");
    project.commit_all_in(".");
    run_tests();

    let stage = format!("test={line}");
    let mut workgate =
        TimedClient::start(command(PROGRAM).args(["serve", "--validation-stage", &stage]));
    let task = json!({ "goal": "g", "acceptanceCriteria": [{ "description": "d" }] });
    workgate.call("task_create", task).1.data();
    workgate.wait_until_idle();

    Row { name, yardstick: "the tests alone", target: Some(1.1) }.compare_times(11, |round| {
        project.write(file, format!("{}# {round}\n", project.read(file)));
        let (our_time, reply) = workgate.call("validate_changes", json!({ "mode": "full" }));
        let result = reply.data();
        assert!(result["overall"] == "pass" && result["evidence"] == "tested", "{result:#}");

        Pair { ours: our_time, theirs: timed(run_tests).0 }
    });
}
