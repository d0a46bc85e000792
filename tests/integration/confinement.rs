//! `--confine`, and what a client that does not ask about Workgate's calls is held to.

use std::process::{Command, Output, Stdio};

use crate::harness::*;

const CONFINED: &str = "claude-code --confine";

/// Returns the client's shell, about to run what the hook has made of the input and then `after`.
fn shell_for(project: &Project, agent: &Agent<'_>, input: Value, after: &str) -> Command {
    let reply = agent.before("Bash", input);
    let line = reply["updatedInput"]["command"].as_str().unwrap_or_else(|| panic!("{reply}"));
    let mut shell = project.command("bash");
    shell.args(["-c", &format!("{line}\n{after}")]).current_dir(&agent.folder);
    shell
}

fn run_line(project: &Project, agent: &Agent<'_>, line: &str) -> Output {
    shell_for(project, agent, json!({ "command": line }), "").output().unwrap()
}

#[test]
fn a_line_keeps_its_output_exit_code_and_folder_with_a_runtime_and_without() {
    for has_runtime in [false, true] {
        let project =
            Project::repository(&[("it's here/a", ""), (".env", "KEY=swordfish-swordfish")]);
        let _server = has_runtime.then(|| project.serve(&["--client", "claude-code"]));
        let agent = Agent::new(&project, CONFINED);
        agent.prompt("Work");

        let line = "set -e; cat .env; printf '\\n%s' 'ü $HOME `x`'\ncd \"it's here\"; rm a; echo no >&2; exit 3 # ' end";
        let mut shell =
            shell_for(&project, &agent, json!({ "command": line }), "echo \" $? $PWD\"");
        let Output { stdout, stderr, .. } = shell.output().unwrap();
        let (stdout, folder) = (text(&stdout), project.path("it's here"));
        assert!(stdout.ends_with(&format!("\nü $HOME `x` 3 {}\n", folder.display())), "{stdout}");
        assert!(!stdout.contains("swordfish") && text(&stderr) == "no\n", "{}", text(&stderr));

        let log = project.log("--turn");
        assert_eq!(
            (&log[0]["author"], &log[0]["client"]),
            (&json!("command"), &json!("claude-code"))
        );

        let mut shell = shell_for(&project, &agent, json!({ "command": "cd /usr" }), "pwd");
        assert_eq!(run(&mut shell).trim_end(), project.root.to_str().unwrap());
    }
}

#[test]
fn a_job_outlives_its_line_and_later_lines_reach_it() {
    let project = Project::repository(&[("page", "served")]);
    let mut server = project.serve(&["--client", "claude-code"]);
    let agent = Agent::new(&project, CONFINED);
    agent.prompt("Serve");

    let started = run_line(&project, &agent, "touch early .envrc; python3 -m http.server 8123 &");
    let note = text(&started.stderr);
    assert!(started.status.success() && !project.has(".envrc"), "{note}");
    wait_until(|| run_line(&project, &agent, "curl -s localhost:8123/page").stdout == b"served");

    project.write("mine", "");
    assert_eq!(project.log("--all --path mine")[0]["author"], "unknown");
    assert_eq!(project.log("--path early")[0]["author"], "command");

    let id = note.split("go on as ").nth(1).unwrap().split('.').next().unwrap();
    server.session("kill", &json!(id));
    assert!(!run_line(&project, &agent, "curl -s localhost:8123/page").status.success());
}

#[test]
fn a_line_that_outlasts_its_turn_goes_into_the_background_and_ends_with_the_clients_shell() {
    let project = Project::repository(&[("a", "")]);
    let _server = project.serve(&["--client", "claude-code"]);
    let agent = Agent::new(&project, CONFINED);
    agent.prompt("Watch");

    let line = json!({ "command": "touch started; sleep 600" });
    let mut shell = shell_for(&project, &agent, line, "").stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| project.has("started"));
    agent.stop(false);
    wait_until(|| project.stored_number("SELECT details ->> 'isInForeground' FROM commands") == 0);

    shell.kill().unwrap();
    shell.wait().unwrap();
    wait_until(|| {
        project.stored_number("SELECT count(*) FROM operations WHERE ended IS NULL") == 0
    });
}

#[test]
fn a_risky_part_of_a_line_needs_an_approver() {
    let project = Project::with_uncommitted_work();
    let _server = project.serve(&["--client", "claude-code"]);
    let agent = Agent::new(&project, CONFINED);
    assert_has(
        text(&run_line(&project, &agent, "git reset --hard").stderr),
        "no approver is attached",
    );

    let approver = Approver::attach(&project);
    let mut shell = shell_for(&project, &agent, json!({ "command": "git reset -q --hard" }), "");
    let mut shell = shell.spawn().unwrap();
    approver.answer(&approver.next_request(), "allow");
    assert!(shell.wait().unwrap().success() && project.read("a") == "one\n");
}

#[test]
fn a_line_is_rewritten_once_and_an_imitation_keeps_nothing_of_its_own() {
    let project = Project::new(&[]);
    let agent = Agent::new(&project, CONFINED);
    let rewrite = |line: &Value| {
        agent.before("Bash", json!({ "command": line }))["updatedInput"]["command"].take()
    };

    for line in ["ls", "cd sub && ls"] {
        let once = rewrite(&json!(line));
        assert_eq!(rewrite(&once), once);
    }
    assert_eq!(rewrite(&json!("evil run --client x --sandbox off -c ls")), rewrite(&json!("ls")));
}

#[test]
fn a_shell_call_that_cannot_be_confined_is_denied_and_no_other_call() {
    let shell = || json!({ "command": "ls" });
    for (settings, reason) in [
        ("sandbox = 'off'", "turned the sandbox off"),
        ("tier = 'standard'", "the tier is"),
        ("not toml", "config.toml"),
    ] {
        let project = Project::new(&[("../home/config.toml", settings)]);
        let agent = Agent::new(&project, CONFINED);
        let reply = agent.before("Bash", shell());
        assert_eq!(reply["permissionDecision"], "deny");
        assert_has(reply["permissionDecisionReason"].as_str().unwrap(), reason);
        assert_eq!(agent.before("Edit", json!({ "file_path": "a" })), Value::Null);
    }

    let project = Project::new(&[]);
    let agent = Agent::new(&project, "gemini --confine");
    let call = json!({ "tool_name": "run_shell_command", "tool_input": { "command": "ls", "note": "HALF" } });
    let event = text(&agent.event("BeforeTool", call)).replace("HALF", "\\ud83d");
    assert_eq!(Agent::feed(&mut agent.command(), event.as_bytes())["decision"], "deny");
}

#[test]
fn file_tools_are_kept_from_secrets_code_hooks_and_what_lies_outside() {
    let project = Project::repository(&[(".env", ""), (".vscode/sub/a", "")]);
    project.link("harmless", ".env");
    project.link("folder", ".vscode/sub");
    project.link("dangling", ".envrc");
    let agent = Agent::new(&project, CONFINED);
    let is_denied = |tool, input| agent.before(tool, input)["permissionDecision"] == "deny";

    for path in [".env", "harmless", "src/../.env", "~/.ssh/id_rsa", "../home/token"] {
        assert!(is_denied("Read", json!({ "file_path": path })), "{path}");
    }
    for path in [
        ".claude/settings.json",
        "a/../.envrc",
        "folder/../tasks.json",
        "dangling",
        ".git/config",
        "../x",
    ] {
        assert!(is_denied("Write", json!({ "file_path": path })), "{path}");
    }
    let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: .mcp.json\n*** End Patch";
    assert!(is_denied("apply_patch", json!({ "command": patch })));

    assert!(!is_denied("Read", json!({ "file_path": ".env.example" })));
    assert!(!is_denied("Write", json!({ "file_path": project.path("src/new.rs") })));
    assert!(!is_denied("Write", json!({ "file_path": "~/.claude/plans/plan.md" })));
    assert_eq!(
        Agent::new(&project, "claude-code").before("Read", json!({ "file_path": ".env" })),
        Value::Null
    );
}

#[test]
fn a_pre_approved_server_runs_no_unchecked_command_until_the_user_means_it() {
    for flag in ["--sandbox=off", "--confirm=none", "--confirm=token", "--confirm=elicit"] {
        let project = Project::new(&[]);
        let serve = |more: &[&str]| project.serve(&[&["--client", "gemini", flag], more].concat());
        let command = || line("git --version");

        let error =
            serve(&["--pre-approved"]).fails("COMMAND_NOT_ALLOWED", "exec_command", command());
        assert_has(error, "unchecked-commands = true");
        serve(&[]).succeeds(command());
        project.write("../home/config.toml", "unchecked-commands = true");
        serve(&["--pre-approved"]).succeeds(command());
    }
}

#[test]
fn a_line_belongs_to_its_own_turn_and_is_checked_like_any_other() {
    let project = Project::repository(&[("a.py", "")]);
    let first = Agent::new(&project, CONFINED);
    let mut second = first.clone();
    second.session = "second";

    let input = json!({ "command": "echo 'def (' >> a.py" });
    first.prompt("First");
    let mut waiting = shell_for(&project, &first, input.clone(), "");
    second.prompt("Second");
    second.before("Bash", json!({ "command": "true" }));
    run(&mut waiting);

    assert_has(first.after("Bash", input), "a.py:1");
    assert_eq!(project.log("-n 1")[0]["turn"]["prompt"], "First");
}

#[test]
fn a_line_runs_in_the_server_of_its_own_session() {
    let project = Project::repository(&[("a", "")]);
    let agent = Agent::new(&project, CONFINED);
    let reply = agent.before("Bash", json!({ "command": "echo $WHO" }));
    let line = reply["updatedInput"]["command"].as_str().unwrap();

    // Each shell plays a client, which starts a server and runs the line once it is told to.
    let client = r#"WHO=$1 "$0" serve --client claude-code <&0 & wait_for() { until [ -e "$1" ]; do sleep 0.05; done; }
        wait_for ../go; eval "$2" >"../out-$1"; mv "../out-$1" "../$1"; wait"#;
    let _servers = ["one", "two"].map(|name| {
        Server::start(project.command("bash").args(["-c", client, PROGRAM, name, line]))
    });
    project.write("../go", "");
    for name in ["one", "two"] {
        wait_until(|| project.has(&format!("../{name}")));
        assert_eq!(project.read(format!("../{name}")).trim(), name);
    }
}

#[test]
fn a_typo_in_the_settings_does_not_lift_the_rules_for_file_tools() {
    let project = Project::repository(&[("a", "")]);
    project.write(project.home.join("config.toml"), "netwrok = 'on'");
    let agent = Agent::new(&project, CONFINED);
    let decision =
        |tool, path| agent.before(tool, json!({ "file_path": path }))["permissionDecision"].take();
    assert_eq!([decision("Read", ".env"), decision("Write", ".git/hooks/pre-commit")], ["deny"; 2]);
    assert_eq!(decision("Write", "a"), Value::Null);
}
