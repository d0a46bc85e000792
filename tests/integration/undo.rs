//! Reversing one mutation.

use crate::harness::*;

#[test]
fn the_user_sees_and_undoes_changes_from_the_command_line() {
    let project = Project::new(&[("a", "one\n")]);
    let mut server = project.serve(&[]);
    let first = server.patch(&[replace("a", "one", "1\x1b[2J")]);
    let second = server.patch(&[write("b", "two\n")]);

    let listed = server.ok("operation_read", json!({ "action": "list" }));
    assert_eq!(json!(column(&listed["operations"], "id")), json!([second, first]));
    assert_eq!(
        server.ok("operation_read", json!({ "action": "get", "operationId": first }))["operation"]
            ["paths"],
        json!(["a"])
    );
    let log = run(project
        .command(PROGRAM)
        .args(["log", "--diff"])
        .env("CLICOLOR_FORCE", "1")
        .env_remove("NO_COLOR"));
    assert_has(log, "\x1b[31m-one\x1b[0m\n\x1b[32m+1\\u{1b}[2J\x1b[0m\n");

    run(project.command(PROGRAM).arg("undo"));
    assert!(!project.has("b"));
    run(project.command(PROGRAM).args(["undo", first.as_str().unwrap()]));
    assert_eq!(project.read("a"), "one\n");
    assert_eq!(project.workgate(&["undo", "m_none"]).status.code(), Some(1));
}

fn workgate(project: &Project, arguments: &str) -> String {
    run(project.command(PROGRAM).args(arguments.split(' ')))
}

#[test]
fn the_command_line_works_on_turns_steps_paths_and_hunks() {
    let lines: String = (1..=20).map(|number| format!("line {number}\r\n")).collect();
    let lines = format!("\u{feff}{lines}");
    let project = Project::repository(&[("a", &lines), ("b", "b\n")]);
    let (agent, mut server) = (Agent::new(&project, "claude-code"), project.serve(&[]));
    agent.prompt("Log in with password=hunter2secret");
    server.patch(&[write("b", "B\n")]);
    agent.prompt("Tidy up");
    server.patch(&[replace("a", "line 2\n", "two\n"), replace("a", "line 19", "nineteen")]);
    server.succeeds(line("git commit -qam tidy"));
    project.write("mine", "");

    let log = project.log("--all");
    assert_eq!(column(&log, "author"), ["outside", "command", "patch", "patch"]);
    assert_eq!((&log[1]["refs"], &log[2]["paths"]), (&json!(["refs/heads/main"]), &json!(["a"])));
    let first_turn = log[3]["turn"]["id"].as_str().unwrap();
    assert!(log[2]["turn"]["id"] != first_turn && !log.to_string().contains("hunter2"), "{log:#}");
    assert_eq!(column(&project.log("--turn"), "author"), ["command", "patch"]);
    assert_eq!(column(&project.log("--path b"), "id"), [log[3]["id"].as_str().unwrap()]);
    assert_has(workgate(&project, "diff --stat"), "modified a +2 −2\n1 file (+2 −2)\n");

    project.write("../turn.diff", workgate(&project, "diff"));
    project.git("apply --reverse --check ../turn.diff");
    assert_has(workgate(&project, "undo --dry-run"), "In git, branch main: ");
    workgate(&project, "undo --steps 2 --path a --hunk 2");
    assert_eq!(project.read("a"), lines.replace("line 2\r", "two\r"));
    workgate(&project, &format!("undo --turn {first_turn}"));
    assert_eq!((project.read("b").as_str(), project.has("mine")), ("b\n", true));
    assert_has(workgate(&project, "log --path b"), "apply_patch  (undone)\n");
}

#[test]
fn a_task_on_django_is_shown_and_undone_without_the_users_edits() {
    let project = Project::unpacked(&fixture("django-5.2.7.tar.gz"));
    project.commit_all_in(".");
    project.git("branch experiment");
    let refs = project.git("for-each-ref");
    let edit_by_hand = |path: &str| project.write(path, format!("# Mine.\n{}", project.read(path)));

    let server = project.serve_with_programs(&[fixture("python/bin")], &["--confirm", "none"]);
    let mut server = tasks::start_task(server, json!({}));
    let text_module = "django/utils/text.py";
    server.patch(&[replace(
        text_module,
        "def slugify(value, allow_unicode=False):",
        "def slugify(value,allow_unicode = True):",
    )]);
    edit_by_hand(text_module);
    server.patch(&[
        write("django/utils/slugs.py", "LIMIT=50\n"),
        delete("django/utils/lorem_ipsum.py"),
    ]);
    edit_by_hand("django/shortcuts.py");
    assert_has(
        server.succeeds(line("ruff format --line-length 120 django/utils")),
        "files reformatted",
    );
    for command in ["git add -A", "git commit -qm slugs", "git branch -D experiment"] {
        server.succeeds(line(command));
    }
    edit_by_hand("django/utils/html.py");

    let diff = workgate(&project, "diff --task");
    assert_has(&diff, "+def slugify(value, allow_unicode=True):");
    assert!(diff.matches("diff --git").count() > 20 && !diff.contains("+# Mine"));
    assert!(!diff.contains("shortcuts.py"));

    project.write("../task.diff", &diff);
    workgate(&project, "undo --task");
    project.git("apply --check ../task.diff");
    assert_eq!(project.git("for-each-ref"), refs);
    let paths = ["django/shortcuts.py", "django/utils/html.py", text_module];
    assert_eq!(project.git("status --short"), paths.map(|path| format!(" M {path}\n")).concat());
    assert_eq!(project.git("diff --numstat"), paths.map(|path| format!("1\t0\t{path}\n")).concat());
}
