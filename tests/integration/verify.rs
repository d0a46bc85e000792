//! `workgate verify` gives the gate's verdict from a terminal.

use crate::harness::tasks::*;
use crate::harness::*;

/// Returns the exit code and all that was printed.
fn verify(project: &Project, flags: &[&str]) -> (i32, String) {
    let output = project.workgate(&[&["verify"], flags].concat());
    (output.status.code().unwrap(), format!("{}{}", text(&output.stdout), text(&output.stderr)))
}

#[test]
fn the_exit_code_tells_a_pass_from_a_failure_and_from_no_verdict() {
    let project = gated_project();
    assert_eq!(verify(&project, &[]).0, 0);

    project.write("value.txt", "evil");
    let (code, printed) = verify(&project, &[]);
    assert_eq!(code, 1);
    assert_has(printed, "test fail `npm run test`");
    assert_eq!(verify(&project, &["--quick"]).0, 0);

    project.write("out/hook", "no-such-runner");
    let (code, printed) = verify(&project, &["--json"]);
    let verdict: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!((code, &verdict["overall"]), (3, &json!("inconclusive")));
}

#[test]
fn a_branch_is_judged_by_what_it_did_since_it_left_another() {
    let test = |name: &str| format!("def test_{name}():\n    assert {name}\n");
    let project = Project::repository(&[("test_a.py", &test("a")), ("old.json", "{ broken")]);
    project.git("branch work");
    project.write("test_b.py", test("b"));
    project.git("add -A");
    project.git("commit -qm later");
    project.git("switch -q work");

    project.git("mv old.json moved.json");
    project.git("commit -qm move");
    assert_eq!(verify(&project, &["--quick", "--against", "main"]).0, 0);

    project.write("test_a.py", "");
    project.git("commit -qam empty");
    assert_eq!(verify(&project, &["--quick"]).0, 0);
    project.write("new.json", "{");
    let (code, printed) = verify(&project, &["--quick", "--against", "main"]);
    assert_eq!(code, 1);
    assert_has(&printed, "weakened `check:test_a.py:test_a`");
    assert_has(&printed, "new.json:1");

    let (code, printed) = verify(&project, &["--against", "mian"]);
    assert_eq!(code, 2);
    assert_has(printed, "there is no commit `mian`");
}
