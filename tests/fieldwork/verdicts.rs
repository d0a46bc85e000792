//! The gate agrees with real projects' own test commands, on a harmless change and on faults.

use std::path::Path;

use crate::harness::tasks::*;
use crate::harness::*;
use crate::user::User;

/// Makes each edit to `file` in a task of its own. The first is harmless, and the others break what
/// the project's `own_command` checks.
fn compare(source: &Path, own_command: &str, file: &str, edits: &[(&str, &str)]) {
    let project = Project::copy_of(source);
    project.write(".gitignore", "target\nCargo.lock\n");
    project.commit_all_in(".");
    let mut user = User::with(project);
    assert!(user.terminal(own_command).status.success());
    let mut server = user.serve();

    for (index, (old, new)) in edits.iter().enumerate() {
        server = start_task(server, json!({}));
        let edit = server.patch(&[replace(file, old, new)]);
        let is_harmless = index == 0;
        assert_eq!(user.terminal(own_command).status.success(), is_harmless, "{new}");

        let result = validate(&mut server, "full");
        assert_eq!(result["overall"], if is_harmless { "pass" } else { "fail" }, "{result:#}");
        assert_eq!(complete(&mut server)["completed"], is_harmless);
        if !is_harmless {
            server.ok("task_update", json!({ "status": "cancelled" }));
        }
        server.undo(&edit).data();
    }
}

#[test]
fn rake() {
    let old = "def sync_locked?\n    sync_mode != UN";
    let edits = [
        (old, "def sync_locked?\n    UN != sync_mode"),
        ("def sync_synchronize(", "def sync_synchronise("),
    ];
    compare(&fixture("field/projects/ruby-sync"), "rake test", "lib/sync.rb", &edits);
}

#[test]
fn cmake() {
    let old = "bool IsTrue(bool condition) { return condition; }";
    let edits = [
        (old, "bool IsTrue(bool condition) { return !!condition; }"),
        (old, "bool IsTrue(bool condition) { return conditon; }"),
    ];
    let own_command = "cmake -B ~/build -DBUILD_GMOCK=OFF && make -C ~/build";
    let source = fixture("packages/googletest/usr/src/googletest");
    compare(&source, own_command, "googletest/src/gtest.cc", &edits);
}

#[test]
fn make_and_ctest() {
    let project = Project::new(&[
        ("src/a.c", "int main(void) { return 0; }\n"),
        ("Makefile", "target: src/a.c\n\tcc -o target src/a.c\ncheck: target\n\t./target\n"),
    ]);
    let edits = [("return 0", "return 1 - 1"), ("return 0", "return 1"), ("return 0", "return x")];
    compare(&project.root, "make -B check", "src/a.c", &edits);

    std::fs::remove_file(project.root.join("Makefile")).unwrap();
    let lists = "project(p C)\nenable_testing()\nadd_executable(a src/a.c)\nadd_test(a a)\n";
    project.write("CMakeLists.txt", lists);
    compare(&project.root, "cmake -B ~/build && make -C ~/build all test", "src/a.c", &edits);
}

#[test]
fn unittest() {
    let test = "import unittest, a\n\n\
        class T(unittest.TestCase):\n    def test(self): self.assertTrue(a.VALUE)\n";
    let project = Project::new(&[("a.py", "VALUE = 1\n"), ("tests/test_a.py", test)]);
    let own_command = "python3 -B -m unittest tests/test_a.py";
    compare(&project.root, own_command, "a.py", &[("1", "2"), ("1", "0"), ("VALUE", "OTHER")]);
}
