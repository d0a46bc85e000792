//! The commands in real projects' READMEs end in the sandbox as they do in a terminal.

use std::path::Path;

use crate::harness::*;
use crate::user::{User, run_inside};

/// Runs the lines on two copies of a project. Each comes with its exit code, and with how often a
/// person is asked. Its commands must be in the README, except those in braces, which only supply
/// what the README takes for granted.
fn compare(source: &Path, readme: &str, lines: &[(&str, i32, usize)]) {
    let new_user = || {
        let project = Project::copy_of(source);
        project.commit_all_in(".");
        User::with(project)
    };
    let (outside, mut inside) = (new_user(), new_user());
    let readme = inside.project.read(readme);
    let mut server = inside.serve();

    for &(line, exit_code, questions) in lines {
        for command in line.split(" && ").filter(|command| !command.starts_with('{')) {
            assert_has(&readme, command);
        }
        let in_terminal = outside.terminal(line);
        assert_eq!(in_terminal.status.code(), Some(exit_code), "{line}: {in_terminal:?}");

        let run = run_inside(&mut server, line);
        assert_eq!(run["exitCode"], exit_code, "{line}: {run:#}");
        let requests = inside.take_requests();
        assert_eq!(requests.len(), questions, "{line}: {requests:#?}");
    }
}

#[test]
fn npm() {
    let lines = [("npm test", 127, 0), ("{ npm install; } && npm test", 0, 1)];
    compare(&fixture("packages/deep-is"), "README.markdown", &lines);
}

#[test]
fn python() {
    let lines = [
        ("{ python() { python3 \"$@\"; }; } && python -m venv .venv", 0, 0),
        // The source distribution lacks this file.
        ("source .venv/bin/activate && pip install -r tests/requirements.txt", 1, 0),
        ("source .venv/bin/activate && pip install -e .", 0, 1),
        ("{ .venv/bin/pip install pytest pytest-cov; }", 0, 1),
        ("source .venv/bin/activate && pytest", 0, 0),
    ];
    compare(&fixture("field/projects/parse"), "README.rst", &lines);
}

#[test]
fn cargo() {
    let lines = [
        ("cargo install rustfilt", 0, 1),
        ("rustfilt -i mangled.txt -o demangled.txt", 1, 0),
        ("{ echo _ZN3foo3barE > mangled.txt; } && rustfilt -i mangled.txt -o demangled.txt", 0, 0),
    ];
    compare(&fixture("field/projects/rustfilt"), "README.md", &lines);
}

#[test]
fn go() {
    let lines = [
        ("{ cd $(mktemp -d); go mod init a; } && go get github.com/BurntSushi/toml@latest", 0, 1),
        ("go install github.com/BurntSushi/toml/cmd/tomlv@latest", 0, 1),
        ("tomlv some-toml-file.toml", 1, 0),
        ("{ echo a=1 > some-toml-file.toml; } && tomlv some-toml-file.toml", 0, 0),
    ];
    compare(&fixture("field/projects/golang-toml"), "README.md", &lines);
}

#[test]
fn cmake() {
    let lines = [
        ("mkdir build && cd build && cmake .. -DBUILD_GMOCK=OFF", 0, 0),
        ("cd build && make && { ctest; }", 0, 0),
        ("cd build && make install", 2, 0),
    ];
    compare(&fixture("packages/googletest/usr/src/googletest"), "googletest/README.md", &lines);
}

#[test]
fn ruby() {
    let lines = [("bin/setup", 0, 1), ("rake test", 0, 0), ("gem install sync", 0, 1)];
    compare(&fixture("field/projects/ruby-sync"), "README.md", &lines);
}
