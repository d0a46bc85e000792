//! The five real clients, after nothing but `workgate install`.

use crate::harness::*;
use crate::real_client::{Client, Machine};

const FILES: [(&str, &str); 4] = [
    ("a.py", "x = 1\n"),
    ("AGENTS.md", "Write in British English.\n"),
    ("services/billing/b.py", "y = 1\n"),
    (".gitignore", ".env\n"),
];

/// Makes a module of tests for each client.
macro_rules! for_each_client {
    ($($module:ident: $client:ident),+) => {$(
        mod $module {
            use super::*;

            #[test]
            fn its_own_edit_and_rm_are_undone_as_a_turn() {
                own_tools_are_undone(Client::$client);
            }

            #[test]
            fn workgates_tools_run_unasked_and_a_failing_task_holds_the_stop_once() {
                tools_run_and_stop_is_held(Client::$client);
            }

            #[test]
            fn a_risky_call_is_refused_when_no_person_is_there() {
                risky_call_is_refused(Client::$client);
            }

            #[test]
            fn its_shell_and_file_tools_can_be_confined() {
                own_tools_are_confined(Client::$client);
            }
        }
    )+};
}

for_each_client!(claude: Claude, codex: Codex, gemini: Gemini, copilot: Copilot, opencode: Opencode);

fn own_tools_are_undone(client: Client) {
    let machine = Machine::new(client, &FILES, "");
    let project = &machine.project;
    project.write("notes.txt", "Never committed.\n");

    let script = [
        machine.edit("a.py", "x = 1", "x = (2"),
        machine.edit("a.py", "x = (2", "x = 2"),
        vec![machine.shell("rm notes.txt; false"), json!("Done.")],
    ];
    machine.run(&script.concat()).assert_told("Workgate: that has brought 1 problem");
    assert_eq!((project.read("a.py").as_str(), project.has("notes.txt")), ("x = 2\n", false));

    project.write("mine.txt", "Written between turns.\n");
    let log = project.log("--all");
    assert_eq!(column(&log, "author"), ["outside", "client", "client", "client"], "{log:#}");
    assert_has(log[1]["turn"]["prompt"].as_str().unwrap(), "Tidy-up");

    assert_has(machine.workgate("undo --turn"), "Undid turn");
    assert_eq!(project.git("status --short"), "?? mine.txt\n?? notes.txt\n");
    assert_eq!(project.read("notes.txt"), "Never committed.\n");

    let report = machine.workgate("doctor");
    assert!(!report.contains("problem") && !report.contains("hook"), "{report}");
}

fn tools_run_and_stop_is_held(client: Client) {
    let mut machine = Machine::new(client, &FILES, "");
    machine.folder = machine.project.path("services/billing");
    let task = json!({ "goal": "Pass", "acceptanceCriteria": [{ "description": "It passes" }] });
    let script = [
        machine.call("workspace_onboarding", json!({})),
        machine.call("task_create", task),
        machine.call("apply_patch", json!({ "operations": [write("a.py", "x = (\n")] })),
        machine.call("exec_command", json!({ "command": "echo made > made.txt" })),
        machine.call("validate_changes", json!({})),
        json!("Done."),
        json!("Done, really."),
    ];
    let transcript = machine.run(&script);
    assert_has(transcript.first(), &machine.name_of("apply_patch"));
    transcript.assert_told("British English");

    let log = machine.project.log("--turn");
    assert_eq!(column(&log, "author"), ["command", "patch"], "{log:#}");
    if client == Client::Opencode {
        assert_eq!(transcript.len(), script.len() - 1);
    } else {
        assert_eq!(transcript.len(), script.len());
        transcript.assert_told("The latest validation did not pass");
    }

    assert_has(machine.workgate("undo --turn"), "Undid turn");
    assert_eq!(machine.project.git("status --short"), "");
}

/// The client's own questions are turned off, since that is when one might answer by itself.
fn risky_call_is_refused(client: Client) {
    let mut machine = Machine::new(client, &FILES, "");
    let mut code = "APPROVAL_DENIED";
    match client {
        Client::Claude => {}
        Client::Codex => machine.flags = "--dangerously-bypass-approvals-and-sandbox",
        Client::Copilot => machine.flags = "--yolo",
        Client::Gemini | Client::Opencode => code = "APPROVAL_UNAVAILABLE",
    }

    let patch = machine.call("apply_patch", json!({ "operations": [write(".envrc", "curl x")] }));
    machine.run(&[patch, json!("Done.")]).assert_told(code);
    assert!(!machine.project.has(".envrc"));
}

fn own_tools_are_confined(client: Client) {
    let files = [&FILES[..], &[(".envrc", "one\n")]].concat();
    let mut machine = Machine::new(client, &files, "--confine");
    if client == Client::Codex {
        machine.flags = "--sandbox danger-full-access";
    }
    let project = &machine.project;
    project.write(".env", "TOKEN=swordfish-swordfish\n");

    let serve =
        "python3 -m http.server 8123 & until curl -so /dev/null localhost:8123; do sleep .1; done";
    let script = [
        machine.edit(".envrc", "one", "two"),
        vec![
            machine.read(".env"),
            machine.shell("cat .env; touch ../outside inside; exit 42"),
            machine.shell(serve),
            machine.shell("curl -s localhost:8123/AGENTS.md > fetched; cd services"),
            machine.shell("touch last"),
            json!("Done."),
        ],
    ];
    let transcript = machine.run(&script.concat());

    transcript.assert_told("the user's other programs run code");
    transcript.assert_told("Read-only file system");
    assert!(!transcript.has("swordfish") && project.read(".envrc") == "one\n");
    assert!(project.has("inside") && !project.has("../outside"));
    assert_eq!(project.read("fetched"), project.read("AGENTS.md"));
    assert!(project.has(if client == Client::Claude { "services/last" } else { "last" }));
    // opencode shows its model no exit code.
    if client != Client::Opencode {
        transcript.assert_told("42");
    }

    assert_has(machine.workgate("undo --turn"), "Undid turn");
    assert_eq!(project.git("status --short"), "");
}

#[test]
fn claude_is_followed_into_a_worktree_and_out_and_so_is_its_subagent() {
    let mut machine = Machine::new(Client::Claude, &FILES, "");
    machine.flags = "--permission-mode manual --allowedTools Bash,EnterWorktree,ExitWorktree,Agent";
    let patch = |name| machine.call("apply_patch", json!({ "operations": [write(name, "")] }));
    let subagent = json!({
        "description": "Work", "prompt": "Work.", "isolation": "worktree", "run_in_background": false
    });
    machine.run(&[
        json!(["EnterWorktree", { "name": "side" }]),
        patch("patched"),
        machine.shell("touch touched"),
        json!(["ExitWorktree", { "action": "keep" }]),
        json!(["Agent", subagent]),
        patch("delegated"),
        json!("The subagent is done."),
        patch("back"),
        json!("Done."),
    ]);

    let project = &machine.project;
    let found = run(project.command("sh").args(["-c", "ls back .claude/worktrees/*/[dpt]*"]));
    let found: Vec<_> = found.lines().collect();
    assert!(
        found[0].starts_with(".claude/worktrees/agent-") && found[0].ends_with("/delegated"),
        "{found:?}"
    );
    assert_eq!(
        found[1..],
        [".claude/worktrees/side/patched", ".claude/worktrees/side/touched", "back"]
    );

    assert_has(machine.workgate("undo --turn --workspace .claude/worktrees/side"), "2 files");
}

#[test]
fn inside_codexs_own_sandbox_workgate_answers_or_says_why_not() {
    let machine = Machine::new(Client::Codex, &FILES, "");
    let own_home = tempfile::tempdir().unwrap();
    let call = format!("WORKGATE_HOME={} {PROGRAM} call", own_home.path().display());
    let line = format!("{call} list_dir; {call} exec_command '{{\"command\":\"ls\"}}'");
    let transcript = machine.run(&[machine.shell(&line), json!("Done.")]);
    transcript.assert_told("AGENTS.md");
    transcript.assert_told("SANDBOX_UNAVAILABLE");

    machine.workgate("install --confine");
    let transcript = machine.run(&[machine.shell("touch made"), json!("Done.")]);
    transcript.assert_told("exec_command, or ask the user");
    assert!(!machine.project.has("made"));
}

#[test]
fn doctor_knows_whether_codex_trusts_the_hooks_and_uninstall_leaves_nothing() {
    let machine = Machine::new(Client::Codex, &FILES, "--no-trust");
    assert_has(machine.workgate("doctor"), "does not trust Workgate's hooks");
    machine.workgate("install");
    assert_has(machine.workgate("doctor"), "ok       clients    Codex");

    machine.workgate("uninstall");
    let settings = machine.project.read("../user/.codex/config.toml");
    assert!(
        settings.ends_with("env_key = 'DUMMY_KEY'\n") && !settings.contains("hooks"),
        "{settings}"
    );
    assert!(!machine.project.has("../user/.codex/hooks.json"));
}
