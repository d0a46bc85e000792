//! Shell lines and any program run, recorded and confined.

use super::harness::*;

#[test]
fn a_line_has_pipes_globs_and_the_program_that_it_built_and_one_undo_takes_it_back() {
    let project =
        Project::repository(&[("src/a.c", "int main(void) { return 3; }"), ("src/b.c", "")]);
    let (before, mut server) = (project.snapshot(), project.serve(&[]));

    let run = server.exec(shell(
        "sed -i s/3/7/ src/*.c && cc -o app src/a.c; ./app; echo \"got $?\" 2>&1 | tr a-z A-Z",
    ));
    assert_eq!((&run["stdout"], &run["risk"]["level"]), (&json!("GOT 7\n"), &json!("low")));
    assert_eq!(server.exec(line("./app x"))["exitCode"], 7);
    server.undo(&run["mutationId"]).data();
    assert_eq!(project.snapshot(), before);

    assert_eq!(server.exec(shell("no-such-program"))["exitCode"], 127);
    server.fails("NOT_FOUND", "exec_command", line("no-such-program x"));
    server.fails("INVALID_ARGUMENTS", "exec_command", shell(" "));
    assert_eq!(server.succeeds(shell("command -v xcodebuild || echo none")), "none\n");
}

#[test]
fn an_operator_among_the_arguments_is_pointed_out() {
    let project = Project::new(&[("build.py", "")]);
    let mut server = project.serve(&[]);
    assert_has(
        notes(&server.exec(line("python3 build.py && python3 check.py"))),
        "No shell read `&&`",
    );
    assert_eq!(notes(&server.exec(line("find . -exec true ;"))), "");
}

#[test]
fn the_allow_list_holds_on_request_and_where_nothing_protects_git() {
    let project = Project::new(&[]);
    for flags in [["--commands", "listed"], ["--sandbox", "off"]] {
        let mut server = project.serve(&flags);
        server.fails("COMMAND_NOT_ALLOWED", "exec_command", shell("true | true"));
        assert_eq!(server.ok("check_exec_environment", json!({}))["commands"], "listed");
        let variables = server.succeeds(python("import os; print(*os.environ)"));
        assert!(!variables.contains("WORKGATE") && !variables.contains("GIT_PROXY"), "{variables}");
    }

    // Without shims, a line is judged by its words beforehand.
    let mut server = project.serve(&["--sandbox", "off", "--commands", "any"]);
    assert_eq!(server.succeeds(shell("echo a | tr a b")), "b\n");
    let refusal =
        server.fails("APPROVAL_UNAVAILABLE", "exec_command", shell("true && git clean -f"));
    assert_has(refusal, "runs without a sandbox");
}

#[test]
fn a_criterion_is_a_line_too() {
    let project = Project::repository(&[("a", "one\n")]);
    let criteria = json!([{ "description": "it says two", "command": "cat a | grep -q two" }]);
    let mut server =
        tasks::start_task(project.serve(&[]), json!({ "acceptanceCriteria": criteria }));
    assert_ne!(tasks::complete(&mut server)["task"]["status"], "completed");

    server.succeeds(shell(
        "echo two > a && git commit -qam one && git commit -q --allow-empty -m two",
    ));
    tasks::validate(&mut server, "full");
    let result = tasks::complete(&mut server);
    assert_eq!(result["task"]["status"], "completed", "{result:#}");
}

#[test]
fn values_from_env_files_are_masked_and_versions_are_not() {
    let project = Project::new(&[("api/.env", "MODE=development\nSHOP=k7Qp2mXw9LrT\n")]);
    let print = shell(r#"cut -d= -f2 api/.env; echo '"jsonwebtoken": "^9.0.2"'"#);
    assert_eq!(
        project.serve(&[]).succeeds(print.clone()),
        "development\n[REDACTED]\n\"jsonwebtoken\": \"^9.0.2\"\n"
    );
    assert_has(project.serve(&["--show-secrets"]).succeeds(print), "k7Qp2mXw9LrT");
}

#[test]
fn a_secret_in_a_command_is_stored_nowhere() {
    let project = Project::new(&[]);
    let mut server = project.serve(&["--trace", "detailed", "--confirm", "none"]);
    let words = [
        "DB_PASS=sesame1",
        "-u",
        "admin:sesame2",
        "--client-secret",
        "sesame3",
        "-H",
        "Cookie: s=sesame4",
    ];
    server.succeeds(json!({ "command": "true", "args": words, "network": true }));
    let text = format!("true {}", shlex::try_join(words).unwrap());
    server.succeeds(with(shell(&text), json!({ "network": true })));
    drop(server);

    for (path, (_, content)) in snapshot_of(&project.home) {
        assert!(!super::harness::text(&content).contains("sesame"), "{}", path.display());
    }
}

#[test]
fn a_command_that_passes_a_limit_is_ended_and_told_which() {
    let project = Project::new(&[]);
    let mut server = project.serve(&["--command-memory", "150", "--command-processes", "20"]);
    let holds = |mebibytes| {
        format!("python3 -c 'import time; a = b\"x\" * ({mebibytes} << 20); time.sleep(600)'")
    };

    for (text, setting) in [
        (format!("{0} & {0}; wait", holds(90)), "--command-memory"),
        ("for n in $(seq 30); do sleep 600 & done; wait".to_owned(), "--command-processes"),
    ] {
        let run = server.exec(shell(&text));
        assert_eq!(run["status"], "failed");
        assert_has(notes(&run), setting);
    }

    // Memory that forked processes share counts once.
    let forks = "import os, time; a = b'x' * (90 << 20); os.fork(); os.fork(); time.sleep(0.5)";
    server.succeeds(python(forks));
}

#[test]
fn a_value_from_an_env_file_is_masked_however_its_lines_end() {
    for line_end in ["\n", "\r\n", "\r"] {
        let text = ["DB_PASSWORD=hunter2hunter2", "API_KEY=abc123def456ghi", ""].join(line_end);
        let project = Project::new(&[(".env", &text)]);
        let printed = project.serve(&[]).succeeds(shell("echo hunter2hunter2 x abc123def456ghi"));
        assert_eq!(printed, "[REDACTED] x [REDACTED]\n");
    }
}
