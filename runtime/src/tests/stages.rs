//! Which of a project's commands a change gets. Stand-ins take the toolchains' places, and
//! `tests/field` runs real ones.

use super::harness::tasks::*;
use super::harness::*;

const PROGRAMS: &str = "bundle cargo cmake composer ctest dotnet go gradle make mvn npm phpunit \
    python3 rake rspec ruby tsc";

/// Changes a file of the project, and checks how the stages' commands begin.
#[track_caller]
fn check(files: &[(&str, &str)], changed: &str, expected: &[&str]) {
    let project =
        Project::repository(&[files, &[(".gitignore", "node_modules\n.venv\n")]].concat());
    for program in PROGRAMS.split(' ') {
        project.script(format!("node_modules/.bin/{program}"), "true");
    }
    project.write(".venv/bin/activate", "");
    project.write(changed, "\n\n");

    let result = validate(&mut project.serve(&[]), "full");
    let commands = column(&result["stages"], "command").split_off(2);
    let are_expected = commands.len() == expected.len()
        && commands.iter().zip(expected).all(|(command, start)| {
            command.trim_start_matches("PYTHONDONTWRITEBYTECODE=1 ").starts_with(start)
        });
    assert!(are_expected, "{commands:#?}");
}

#[test]
fn a_node_package_is_checked_by_its_dependents_and_the_root() {
    let files = [
        ("package.json", r#"{ "scripts": { "//": ["a note"], "test": "x" } }"#),
        ("p/a/package.json", r#"{ "name": "a", "scripts": { "lint": "x" } }"#),
        ("p/b/package.json", r#"{ "name": "b", "dependencies": { "a": "*" } }"#),
        ("p/c/package.json", r#"{ "devDependencies": { "b": "*" }, "scripts": { "test": "x" } }"#),
        ("p/d/package.json", r#"{ "name": "d", "scripts": { "test": "x" } }"#),
    ];
    let all = ["cd p/a && npm run lint", "cd p/c && npm run test", "npm run test"];
    check(&files, "p/a/a.js", &all);
    check(&files, "p/b/b.js", &all[1..]);
}

#[test]
fn typescript_is_checked_by_the_projects_own_scripts_or_by_the_projects_that_it_lists() {
    let references =
        r#"{ "files": [], /* a */ "references": [{ "path": "./tsconfig.app.json" }] }"#;
    for (settings, scripts, expected) in [
        ("{}", json!({}), &["tsc --noEmit"][..]),
        ("{}", json!({ "test": "x" }), &["npm run test"]),
        (references, json!({ "build": "tsc -b" }), &["npm run build"]),
        (references, json!({ "build": "x" }), &["tsc --noEmit -p ./tsconfig.app.json", "npm"]),
    ] {
        let files = [("package.json", &*package_json(scripts)), ("tsconfig.json", settings)];
        check(&files, "a.css", expected);
    }
}

#[test]
fn a_cargo_workspace_is_checked_whole_and_once() {
    let files = [
        ("Cargo.toml", "[workspace]\nexclude = ['x']"),
        ("a/Cargo.toml", "[package]\nname = 'a'"),
        ("x/Cargo.toml", "[package]\nname = 'x'\n[dependencies]\na = { path = '../a' }"),
    ];
    let all =
        ["cargo check --tests --workspace", "cargo test", "cd x && cargo c", "cd x && cargo t"];
    check(&files, "a/lib.rs", &all);
    check(&files, "x/lib.rs", &all[2..]);
}

#[test]
fn a_go_module_is_checked_by_those_that_require_it_and_by_its_own_targets() {
    let files = [
        ("go.mod", "// The module of the app\r\nmodule example.org/m\r\n"),
        ("Makefile", "V := 1\n.PHONY: lint\nall test: x\n\tlint: no"),
        ("n/go.mod", "module example.org/m/n\nrequire example.org/m v0.0.0"),
    ];
    let nested = ["cd n && go build", "cd n && go vet", "cd n && go test"];
    check(
        &files,
        "a.txt",
        &[&["go build", "go vet", "make --keep-going test", "go test"][..], &nested].concat(),
    );
}

#[test]
fn c_is_built_from_the_top_of_its_project() {
    let cmake = [("CMakeLists.txt", "project(p)"), ("s/CMakeLists.txt", ""), ("s/a.c", "")];
    check(&cmake, "s/a.c", &["cmake -S . -B", "cd \"${TMPDIR"]);

    let make = [("Makefile", "all:\n\t$(MAKE) -C s\ncheck:"), ("s/Makefile", ""), ("s/a.c", "")];
    check(&make, "s/a.c", &["make --keep-going", "make --keep-going check"]);
    check(&[("Makefile", "deploy:")], "a.txt", &[]);
}

#[test]
fn modules_of_java_and_dotnet_are_built_together() {
    let maven = [("pom.xml", "<module>m</module>"), ("m/pom.xml", ""), ("own/pom.xml", "")];
    check(&maven, "m/a.txt", &["mvn --batch-mode"]);
    check(&maven, "own/a.txt", &["cd own && mvn"]);
    check(&[("settings.gradle", ""), ("m/build.gradle.kts", "")], "m/a.txt", &["gradle "]);

    let solution = [("My App.sln", r#""a\A.csproj""#), ("a/A.csproj", "")];
    check(&solution, "a/a.txt", &["dotnet build --nologo './My App.sln'", "dotnet test"]);
    let projects = [("a/A.csproj", ""), ("t/T.csproj", r#"Include="..\a\A.csproj""#)];
    check(&projects, "a/a.txt", &["cd a", "cd a", "cd t && dotnet build", "cd t && dotnet test"]);
}

#[test]
fn php_and_ruby_run_their_own_scripts_first() {
    let scripts = ("composer.json", r#"{ "scripts": { "test": ["a", "b"] } }"#);
    check(&[scripts, ("phpunit.xml", "")], "a.txt", &["composer run-script"]);
    check(&[("composer.json", "{}"), ("phpunit.xml.dist", "")], "a.txt", &["phpunit"]);

    let rake = [("Rakefile", "Rake::TestTask.new"), ("Gemfile.lock", "")];
    check(&rake, "a.txt", &["bundle exec rake test"]);
    check(&[("Gemfile", ""), ("spec/a_spec.rb", "")], "a.txt", &["rspec"]);
    check(&[("a.gemspec", ""), ("test/a_test.rb", "")], "a.txt", &["ruby -Ilib"]);
}

#[test]
fn python_tests_get_the_runner_that_they_were_written_for() {
    let unittest = ("tests/test_a.py", "import unittest");
    check(&[unittest], "a.txt", &["python3 -m unittest discover -s tests"]);
    check(&[unittest, ("tests/test_b.py", "def test(): 1")], "a.txt", &["python3 -m pytest"]);
    check(&[("manage.py", "import django")], "a.txt", &["python3 manage.py test"]);
    check(&[unittest, ("tests/runtests.py", "")], "a.txt", &["python3 tests/runtests.py"]);
}
