//! The steps that tests of validation and of the completion gate share.

use crate::{Project, Server, Value, column, json, with};

pub const VALIDATION: &str = "VALIDATION_STALE_OR_FAILED";

/// A project whose test passes while `value.txt` says `good`, and runs `out/hook` first.
pub fn gated_project() -> Project {
    Project::repository(&[
        ("package.json", r#"{ "scripts": { "test": "sh out/hook && grep -q good value.txt" } }"#),
        (".gitignore", "out/\n*.local\n"),
        ("out/hook", ""),
        ("value.txt", "good"),
        ("src/a.json", "{}"),
        ("src/b.json", "{}"),
    ])
}

/// Starts a task with one manual criterion, which is satisfied. `more` adds to its arguments.
pub fn start_task(mut server: Server, more: Value) -> Server {
    let task = json!({ "goal": "g", "acceptanceCriteria": [{ "description": "d" }] });
    server.ok("task_create", with(task, more));
    server.call("task_update", json!({ "satisfyCriterionIds": ["c1"] }));
    server
}

pub fn complete(server: &mut Server) -> Value {
    server.ok("task_update", json!({ "status": "completed" }))
}

/// Tries to complete the task, which these guards must block. Returns the first of the reasons.
#[track_caller]
pub fn assert_blocked(server: &mut Server, codes: &[&str]) -> Value {
    let mut result = complete(server);
    assert_eq!(column(&result["blockingReasons"], "code"), codes, "{result:#}");
    assert!(result["completed"] == false && result["task"]["status"] == "running");
    result["blockingReasons"][0].take()
}

/// Each block has a way out, which its suggested calls lead to.
#[track_caller]
pub fn follow_to_completion(server: &mut Server, mut result: Value) {
    for _ in 0..12 {
        if result["completed"] == true {
            return;
        }
        assert!(result["nextAction"].is_object(), "{result:#}");
        result = server.follow(&result["nextAction"]);
    }
    panic!("the gate sticks: {result:#}");
}

/// Validates the changes, and waits for the end of the run.
pub fn validate(server: &mut Server, mode: &str) -> Value {
    let arguments = json!({ "mode": mode, "maxTokens": 64000 });
    let mut result = server.ok("validate_changes", arguments);
    while result["status"] == "running" {
        result = server.follow(&result["nextAction"])["validation"].take();
    }
    result
}

/// The stages of a validation as `name status`, without those that were skipped.
pub fn stages(result: &Value) -> Vec<String> {
    let [names, states] = ["name", "status"].map(|field| column(&result["stages"], field));
    let ran = names.into_iter().zip(states).filter(|(_, state)| state != "skipped");
    ran.map(|(name, state)| format!("{name} {state}")).collect()
}

/// The problems of a validation as `path:line`.
pub fn problems(result: &Value) -> Vec<String> {
    let all = result["stages"].as_array().unwrap().iter();
    let all = all.flat_map(|stage| stage["problems"].as_array().unwrap());
    all.map(|each| format!("{}:{}", each["path"].as_str().unwrap_or("?"), each["line"])).collect()
}

/// The text of a `package.json` with these scripts.
pub fn package_json(scripts: Value) -> String {
    json!({ "name": "p", "scripts": scripts }).to_string()
}

/// The tests of [`python_project`]. `test_old` fails from the start.
pub const PYTHON_TESTS: &str = "import unittest, calc

class T(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(calc.add(1, 2), 3)

    def test_old(self):
        self.assertEqual(calc.OLD, 'right')
";

/// A project with tests for Python's own runner.
pub fn python_project() -> Project {
    Project::repository(&[
        ("calc.py", "OLD = 'wrong'\n\ndef add(a, b):\n    return a + b\n"),
        ("test_calc.py", PYTHON_TESTS),
        (".gitignore", "out/\n__pycache__\n"),
    ])
}

/// The stage of a validation with this name.
pub fn stage<'a>(result: &'a Value, name: &str) -> &'a Value {
    let mut all = result["stages"].as_array().unwrap().iter();
    all.find(|stage| stage["name"] == name).unwrap_or_else(|| panic!("{result:#}"))
}
