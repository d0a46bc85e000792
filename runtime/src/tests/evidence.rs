//! A verdict says how much was checked, and which new tests prove the change.

use super::harness::tasks::*;
use super::harness::*;

fn by_file(result: &Value) -> Vec<String> {
    let [paths, levels] =
        ["path", "evidence"].map(|field| column(&result["evidenceByFile"], field));
    paths.into_iter().zip(levels).map(|(path, level)| format!("{path} {level}")).collect()
}

#[test]
fn the_evidence_is_the_weakest_over_the_source_files() {
    let project = python_project();
    let mut server = project.serve(&[]);
    project.write("notes.md", "");
    assert_eq!(validate(&mut server, "quick")["evidence"], "none");

    server.patch(&[replace("calc.py", "wrong", "right")]);
    let quick = validate(&mut server, "quick");
    assert!(
        quick["evidence"] == "parsed" && by_file(&quick) == ["calc.py parsed", "notes.md none"]
    );
    assert_eq!(validate(&mut server, "full")["evidence"], "tested");

    project.write("page.css", "a {");
    let text = server.call("validate_changes", json!({ "mode": "full" })).text().to_owned();
    assert_has(&text, "2 passed");
    assert_has(text, "evidence: none (none: page.css; tested: calc.py)");
}

#[test]
fn a_run_without_tests_is_not_tested() {
    for (scripts, evidence) in [
        (json!({ "test": "node --test" }), "parsed"),
        (json!({ "test": "echo fine" }), "parsed"),
        (json!({ "test": "echo fine", "build": "true" }), "built"),
    ] {
        let project = Project::repository(&[("package.json", &package_json(scripts))]);
        project.write("a.js", "");
        let result = validate(&mut project.serve(&[]), "full");
        assert!(result["overall"] == "pass" && result["evidence"] == evidence, "{result:#}");
    }
}

#[test]
fn the_usual_tests_run_if_the_projects_own_target_reports_none() {
    for (recipe, ran) in
        [("echo a demo", &["test pass"; 2][..]), ("python3 -m unittest", &["test pass"])]
    {
        let project = python_project();
        project.write("Makefile", format!("test:\n\t{recipe}\n"));
        project.write("calc.py", project.read("calc.py").replace("wrong", "right"));
        let result = validate(&mut project.serve(&[]), "full");
        assert!(stages(&result)[1..] == *ran && result["evidence"] == "tested", "{result:#}");
    }
}

#[test]
fn a_task_needs_as_much_evidence_as_the_user_requires() {
    let project = python_project();
    let server = project.serve(&["--require-evidence", "tested"]);
    let mut server = start_task(server, json!({ "validation": "quick" }));
    server.patch(&[replace("calc.py", "wrong", "right")]);
    validate(&mut server, "quick");

    let reason = assert_blocked(&mut server, &["EVIDENCE_TOO_WEAK"]);
    assert_has(reason["summary"].to_string(), "calc.py (parsed)");
    follow_to_completion(&mut server, reason);
}

#[test]
fn a_new_test_is_proven_if_it_fails_on_the_earlier_code() {
    let project = python_project();
    let mut server = start_task(project.serve(&[]), json!({}));
    let more = "
    def test_rounds(self):
        self.assertEqual(calc.add(0.1, 0.2), 0.3)

    def test_idle(self):
        self.assertTrue(calc.add)
";
    let of_new_module = "import unittest, extra

class U(unittest.TestCase):
    def test_extra(self):
        self.assertTrue(extra.VALUE)
";
    server.patch(&[
        replace("calc.py", "a + b", "round(a + b, 2)"),
        write("extra.py", "VALUE = 1\n"),
        write("test_calc.py", &format!("{PYTHON_TESTS}{more}")),
        write("test_extra.py", of_new_module),
    ]);

    let result = validate(&mut server, "full");
    let proven = ["test_calc.py::test_rounds", "test_extra.py::test_extra"];
    assert_eq!(result["provenTests"], json!(proven), "{result:#}");
    assert_has(notes(&result), "without the change: test_calc.py::test_idle.");
    assert_eq!(complete(&mut server)["completed"], true);
}
