//! Running, following and undoing commands.

use crate::harness::*;

#[test]
fn tools_on_the_login_shells_path_are_found_and_a_miss_shows_the_path() {
    let (project, user) = (Project::new(&[]), folder_outside());
    project.script(user.path().join("tools/deno"), "echo found");
    project.write(user.path().join(".profile"), "echo Welcome; PATH=$HOME/tools:$PATH");
    let mut command = project.command(PROGRAM);
    let mut server = Server::start(
        command
            .arg("serve")
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", user.path())
            .env("SHELL", "/bin/sh"),
    );

    assert_eq!(server.succeeds(line("deno")), "found\n");
    assert_has(
        server.fails("NOT_FOUND", "exec_command", line("xcodebuild")),
        "PATH searched: /usr/bin, /bin",
    );
}

#[test]
fn children_get_no_secret_variable_unless_it_is_passed_and_nothing_waits_for_a_key() {
    let project = Project::repository(&[("a", &"line\n".repeat(500))]);
    let mut command = project.command(PROGRAM);
    command.args(["serve", "--pass-env", "NPM_*"]).env("GIT_PAGER", "sleep 600").env_remove("CI");
    command.envs([
        ("X_API_KEY", "1"),
        ("NPM_TOKEN", "1"),
        ("X_URL", "db://me:pw@host"),
        ("X_PLAIN", "1"),
    ]);
    let mut server = Server::start(&mut command);

    let code = "import os; print([name for name in ['X_API_KEY', 'NPM_TOKEN', 'X_URL', \
        'X_PLAIN', 'CI'] if name in os.environ])";
    assert_eq!(server.succeeds(python(code)), "['NPM_TOKEN', 'X_PLAIN', 'CI']\n");
    assert_has(server.succeeds(line("git log -p")), "+line");
    assert_eq!(
        server.succeeds(python(r"print('1/2\r2/2\n\x1b[31mDB_PASS' + 'WORD=hunter22\x1b[0m')")),
        "2/2\nDB_PASSWORD=[REDACTED]\n"
    );
}

#[test]
fn two_gigabytes_of_output_leave_their_start_their_end_and_a_count() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    let code = "import os\nos.write(1, b'FIRST\\n')\nblock = (b'.' * 999 + b'\\n') * 1000\n\
                for _ in range(2000): os.write(1, block)\nos.write(1, b'LAST\\n')\nos._exit(4)";
    let mut run = server.exec(with(python(code), json!({ "timeoutMs": 600_000 })));
    while run["status"] == "running" {
        run = server.session("wait", &run["sessionId"]);
    }

    let stdout = run["stdout"].as_str().unwrap();
    assert!(
        stdout.starts_with("FIRST\n") && stdout.ends_with("\nLAST\n") && run["exitCode"] == 4,
        "{run}"
    );
    let omitted = stdout
        .lines()
        .find_map(|line| line.strip_prefix("[… ")?.strip_suffix(" bytes omitted]"))
        .unwrap();
    let shown: usize =
        stdout.lines().filter(|line| !line.starts_with('[')).map(|line| line.len() + 1).sum();
    assert_eq!(omitted.parse::<usize>().unwrap() + shown, 2_000_000_011);
    assert!(server.peak_memory() < 200);

    let (mut kept, mut offset) = (0, json!(0));
    while offset != 2_000_000_011 {
        let read = json!({
            "action": "read",
            "sessionId": run["sessionId"],
            "offset": offset,
            "maxTokens": 64_000,
        });
        let page = server.ok("session_control", read);
        (kept, offset) = (kept + page["text"].as_str().unwrap().len(), page["nextOffset"].clone());
    }
    assert_eq!(kept, 256 << 10);
}

#[test]
fn a_kill_or_the_runtimes_death_ends_the_whole_tree() {
    for sandbox in ["required", "off"] {
        let project = Project::new(&[]);
        let mark = project.root.display().to_string();
        let stubborn = stubborn_processes(&mark);
        let mut server = project.serve(&["--sandbox", sandbox]);

        let id = server.start_in_background(stubborn.clone());
        assert!(is_running(&mark));
        assert_eq!(server.session("kill", &id)["status"], "cancelled");
        assert!(!is_running(&mark));

        server.start_in_background(stubborn);
        server.kill();
        wait_until(|| !is_running(&mark));
    }
}

#[test]
fn the_hundred_and_first_command_is_refused() {
    let project = Project::new(&[]);
    let mut server = project.serve(&["--allow-command", "sleep"]);
    let sleep = with(line("sleep 600"), json!({ "background": true, "waitMs": 0 }));
    let calls: Vec<_> = (0..110).map(|_| server.begin("exec_command", sleep.clone())).collect();
    let refused: Vec<_> =
        calls.into_iter().map(|call| server.finish(call)).filter(Reply::is_error).collect();
    assert_eq!(refused.len(), 10);
    refused[0].error("TOO_LARGE");
}
