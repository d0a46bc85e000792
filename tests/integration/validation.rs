//! `validate_changes`: what it checks, and what it makes of each outcome.

use crate::harness::tasks::*;
use crate::harness::*;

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
fn a_language_server_adds_new_type_errors() {
    let project =
        Project::repository(&[("tsconfig.json", "{}"), ("a.ts", "let a: number = '';\n")]);
    let mut server = project.serve_with_language_servers(&["--tier", "standard"]);
    server.patch(&[replace("a.ts", "let a", "\nlet a")]);
    assert_eq!(stages(&validate(&mut server, "quick")), ["syntax pass", "diagnostics pass"]);

    server.patch(&[replace("a.ts", "'';", "'';\nlet b: string = 1;")]);
    let failed = validate(&mut server, "quick");
    assert!(problems(&failed) == ["a.ts:3"] && failed["evidence"] == "built");
}

#[test]
fn a_language_server_overrules_a_gap_in_the_grammar() {
    let project = Project::repository(&[]);
    let mut server = project.serve_with_language_servers(&["--tier", "standard"]);
    let rare_syntax = [write("a.c", "long double typedef wide;\n")];
    let patched = server.ok("apply_patch", json!({ "operations": rare_syntax }));
    assert_eq!(patched["syntaxErrors"][0]["path"], "a.c");
    assert_eq!(validate(&mut server, "quick")["overall"], "pass");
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
        ("package.json", &package_json(json!({ "test": "node --test" }))),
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
