//! Running, following and undoing commands.

use super::harness::*;

#[test]
fn a_command_gets_its_arguments_folder_variables_and_input() {
    let project = Project::new(&[("sub/f", "")]);
    let mut server = project.serve(&[]);
    let code = "import os, sys; print(sys.argv[1:], os.listdir(), os.environ['A'], \
        sys.stdin.read()); sys.exit('bad')";
    let arguments = json!({
        "args": ["-c", code, "$(x); *"],
        "cwd": "sub",
        "env": { "A": "1" },
        "stdin": "typed",
    });

    let run = server.exec(with(line("python3"), arguments));
    assert_eq!((&run["status"], &run["exitCode"]), (&json!("failed"), &json!(1)));
    assert_eq!(
        (&run["stdout"], &run["stderr"]),
        (&json!("['$(x); *'] ['f'] 1 typed\n"), &json!("bad\n"))
    );
    assert_eq!(run["risk"], json!({ "level": "low", "categories": [] }));
    assert_eq!(run["sessionId"], run["operationId"]);
    assert_eq!(server.succeeds(python("import sys; print(repr(sys.stdin.read()))")), "''\n");
}

#[test]
fn only_allowed_names_run_and_the_projects_own_tools_are_found_but_never_its_git() {
    let project = Project::new(&[("packages/a/f", "")]);
    for tool in ["node_modules/.bin/tsc", "node_modules/.bin/git", ".venv/bin/ruff", "gradlew"] {
        project.script(tool, "echo mine");
    }
    let mut server = project.serve(&["--commands", "listed", "--allow-command", "echo"]);

    for refused in ["bash", "/usr/bin/git", "./gradlew", "npm test"] {
        server.fails("COMMAND_NOT_ALLOWED", "exec_command", json!({ "command": refused }));
    }
    for own in ["tsc", "ruff", "gradlew", "echo mine"] {
        assert_eq!(server.succeeds(with(line(own), json!({ "cwd": "packages/a" }))), "mine\n");
    }
    assert_has(server.succeeds(line("git --version")), "git version");

    let environment = server.ok("check_exec_environment", json!({}));
    assert_eq!(environment["allowedCommands"].as_array().unwrap().len(), 47);
    assert!(!environment["notInstalled"].to_string().contains("\"tsc\""));
}

#[test]
fn output_modes_show_the_problem_the_end_or_only_what_is_new() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    let noisy =
        python("for n in range(999): print('error: broken\\n' if n == 500 else f'step {n} ok')");
    let mut stdout = |mode| {
        server.succeeds(with(noisy.clone(), json!({ "outputMode": mode, "maxTokens": 1000 })))
    };
    assert!(stdout("summary").contains("error: broken") && stdout("summary").contains("step 998"));
    assert!(stdout("errors").contains("error: broken") && !stdout("errors").contains("step"));
    assert!(stdout("tail").starts_with("[…") && stdout("full").starts_with("step 0"));

    let echo = with(
        python("import sys\nprint('ready')\nfor line in sys.stdin: print(line.upper(), end='')"),
        json!({ "keepStdinOpen": true }),
    );
    let id = server.start_in_background(echo);
    let write = json!({
        "action": "write",
        "sessionId": id,
        "data": "hello\n",
        "close": true,
        "waitMs": 45_000,
        "outputMode": "stream",
    });
    let ended = server.ok("session_control", write.clone());
    assert_eq!((&ended["status"], &ended["stdout"]), (&json!("succeeded"), &json!("HELLO\n")));
    server.fails("CONFLICT", "session_control", write);
}

#[test]
fn one_undo_brings_back_what_a_formatter_rewrote_and_the_ignored_file_it_deleted() {
    let project = Project::repository(&[
        (".gitignore", ".env\nout/\n"),
        (".env", "A=1\n"),
        ("out/built", ""),
    ]);
    (0..40)
        .for_each(|number| project.write(format!("src/f{number}.py"), format!("x = {number}\n")));
    let (before, mut server) = (project.snapshot(), project.serve(&[]));

    let run = server.exec(python(
        "import glob, os\nfor f in glob.glob('src/*'): open(f, \
        'a').write('# tidy\\n')\nos.remove('.env')\nopen('new', 'w')",
    ));
    assert_eq!(run["changedFiles"].as_array().unwrap().len(), 42);
    assert_has(
        server
            .call(
                "git_diff",
                json!({ "mutationId": run["mutationId"], "mode": "patch", "paths": "src/f7.py" }),
            )
            .text(),
        " x = 7\n+# tidy\n",
    );
    server.undo(&run["mutationId"]).data();
    assert_eq!(project.snapshot(), before);

    let beyond = server
        .exec(python("import shutil; shutil.rmtree('out'); open('video', 'w').truncate(20 << 20)"));
    assert_eq!(
        (&beyond["notCovered"], &beyond["changedFiles"]),
        (&json!(["out", "video"]), &json!([]))
    );
}

#[test]
fn a_change_of_ignore_rules_is_not_taken_for_files_coming_or_going() {
    let project =
        Project::repository(&[(".gitignore", "hidden/\n"), ("hidden/a", "a"), ("shown/b", "b")]);
    let (before, mut server) = (project.snapshot(), project.serve(&[]));
    let run = server.exec(python("open('.gitignore', 'w').write('shown/')"));
    assert_eq!(run["changedFiles"], json!([".gitignore"]));
    server.undo(&run["mutationId"]).data();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn changes_during_overlapping_runs_are_shared_and_a_patch_is_no_commands_change() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    let background = server.start_in_background(python(SLEEP));
    server.patch(&[write("patched", "")]);

    let writer = server.exec(python("open('written', 'w')"));
    assert_eq!((&writer["changedFiles"], &writer["shared"]), (&json!(["written"]), &json!(true)));
    let idle = server.session("kill", &background);
    assert!(idle.get("mutationId").is_none(), "undoing it would undo the other command: {idle:#}");
    assert!(server.exec(python("open('alone', 'w')")).get("shared").is_none());
}
