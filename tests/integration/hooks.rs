//! `workgate hook`: what a client's own tools change is recorded, checked and can be undone.

use crate::harness::*;

const FILES: [(&str, &str); 2] = [("a.py", "x = 1\n"), ("b.py", "from a import x\n")];

/// Each of these clients has its events in `hook_events`, as it sent them for a turn that edits
/// `a.py` and then runs `rm notes.txt; false`.
const RECORDED_CLIENTS: [&str; 5] = ["claude-code", "codex", "gemini", "copilot", "opencode"];

/// Plays a recorded turn, with each event sent as often as `copies` says of its name. Returns the
/// authors of the edit and of the deletion.
fn replay(client: &str, copies: impl Fn(&str) -> usize) -> Vec<String> {
    let project = Project::new(&FILES);
    let agent = Agent::new(&project, client);
    // The earlier turn makes the first copy, which nothing else does if the first events are lost.
    agent.prompt("Earlier");
    agent.stop(false);
    project.write("notes.txt", "The person's.\n");

    let events = std::fs::read_to_string(repository_file(&format!(
        "tests/integration/hook_events/{client}.jsonl"
    )));
    for event in events.unwrap().replace("/project", project.root.to_str().unwrap()).lines() {
        let fields: Value = serde_json::from_str(event).unwrap();
        let name = fields["hook_event_name"].as_str().unwrap();
        for _ in 0..copies(name) {
            assert_eq!(Agent::feed(&mut agent.command(), event.as_bytes()), Value::Null, "{event}");
        }

        let input = fields["tool_input"].to_string();
        if name.starts_with("Pre") || name == "BeforeTool" {
            if input.contains("rm notes.txt") {
                std::fs::remove_file(project.path("notes.txt")).unwrap();
            } else if !fields["tool_name"].as_str().unwrap().eq_ignore_ascii_case("read") {
                project.write("a.py", "x = 2\n");
            }
        }
    }

    project.write("later.txt", "The person's too.\n");
    let log = project.log("--all");
    assert_eq!(
        column(&log, "paths"),
        [r#"["later.txt"]"#, r#"["notes.txt"]"#, r#"["a.py"]"#, r#"["notes.txt"]"#]
    );
    let authors = column(&log, "author");
    assert_eq!([&authors[0], &authors[3]], ["outside"; 2], "{log:#}");

    if authors[1..3] == ["client"; 2] {
        run(project.command(PROGRAM).args(["undo", "--turn"]));
    } else {
        for id in &column(&log, "id")[1..3] {
            run(project.command(PROGRAM).args(["undo", id]));
        }
    }
    assert!(
        project.read("a.py") == "x = 1\n" && project.has("notes.txt") && project.has("later.txt")
    );
    vec![authors[2].clone(), authors[1].clone()]
}

#[test]
fn each_clients_recorded_turn_is_undone_whether_its_events_come_once_or_twice() {
    for client in RECORDED_CLIENTS {
        assert_eq!(replay(client, |_| 1), ["client"; 2], "{client}");
        assert_eq!(replay(client, |_| 2), ["client"; 2], "{client}");
    }
}

#[test]
fn a_lost_event_loses_no_change_and_is_never_made_up_for_by_a_guess() {
    let cases = [
        (&["SessionStart", "UserPromptSubmit", "BeforeAgent"][..], "client"),
        (&["Stop", "AfterAgent", "SessionEnd"], "client"),
        (&["PreToolUse", "BeforeTool"], "unknown"),
        (&["PostToolUse", "PostToolUseFailure", "AfterTool"], "unknown"),
    ];
    for client in RECORDED_CLIENTS {
        for (lost, author) in cases {
            let authors = replay(client, |name| usize::from(!lost.contains(&name)));
            assert_eq!(authors, [author; 2], "{client} without {lost:?}");
        }
    }
}

#[test]
fn a_live_runtime_does_the_work_and_its_own_tools_are_not_recorded_twice() {
    let project = Project::repository(&FILES);
    let (agent, mut server) = (Agent::new(&project, "claude-code"), project.serve(&[]));
    agent.prompt("Log in with password=hunter2secret");

    // A hook that can take no lock cannot have recorded anything itself.
    let mut hook = project.workgate_without(&["flock"]);
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": "git switch -c side" } });
    hook.args(["hook", "claude-code"]);
    Agent::feed(&mut hook, &agent.event("PreToolUse", call.clone()));
    project.git("switch -qc side");
    Agent::feed(&mut hook, &agent.event("PostToolUse", call));

    agent.before("mcp__workgate__apply_patch", json!({}));
    server.patch(&[write("c.py", "")]);
    agent.after("mcp__workgate__apply_patch", json!({}));

    let log = project.log("--all");
    assert_eq!(column(&log, "author"), ["patch", "client"], "{log:#}");
    assert_eq!(
        (&log[1]["summary"], &log[1]["client"]),
        (&json!("git switch -c side"), &json!("claude-code"))
    );
    assert!(log[0]["turn"] == log[1]["turn"] && !log.to_string().contains("hunter2"), "{log:#}");

    run(project.command(PROGRAM).args(["undo", "--turn"]));
    assert_eq!(project.git("status --short --branch"), "## main\n");
}

#[test]
fn two_agents_are_undone_apart_and_what_they_do_at_once_is_unknown() {
    let project = Project::repository(&FILES);
    let (first, mut server) = (Agent::new(&project, "claude-code"), project.serve(&[]));
    let mut second = Agent::new(&project, "codex");
    second.session = "second";
    first.prompt("One");
    second.prompt("Two");

    first.write("first.txt", "");
    second.write("second.txt", "");
    first.before("mcp__workgate__apply_patch", json!({}));
    server.patch(&[write("patched.txt", "")]);
    first.after("mcp__workgate__apply_patch", json!({}));

    first.before("Bash", json!({ "command": "make" }));
    second.write("overlap.txt", "");
    second.before("mcp__workgate__exec_command", json!({}));
    let command = server.exec(shell("touch overlap2.txt .envrc"));
    assert_has(notes(&command), "Another agent's tool ran at the same time");
    assert_has(notes(&command), "Tell the user that .envrc changed");
    first.after("Bash", json!({ "command": "make" }));

    let log = project.log("");
    assert_eq!(column(&log, "author"), ["unknown", "unknown", "patch", "client", "client"]);
    let turn = log[4]["turn"]["id"].as_str().unwrap();
    assert_has(run(project.command(PROGRAM).args(["undo", "--turn", turn])), "overlap.txt");
    assert_eq!(
        project.git("status --short"),
        "?? .envrc\n?? overlap.txt\n?? overlap2.txt\n?? second.txt\n"
    );
}

#[test]
fn a_call_that_never_ran_or_left_a_job_makes_no_edit_of_the_persons_the_agents() {
    let project = Project::new(&FILES);
    let agent = Agent::new(&project, "claude-code");
    let author_of_a_save = |name: &str| {
        project.write(name, "");
        project.log("--all")[0]["author"].take()
    };

    agent.prompt("The person declines this one");
    agent.before("Edit", json!({ "file_path": "a.py" }));
    assert_eq!(author_of_a_save("while asked"), "unknown");

    agent.prompt("Start the server");
    assert_eq!(author_of_a_save("between calls"), "outside");
    let server = json!({ "command": "serve", "run_in_background": true });
    agent.before("Bash", server.clone());
    agent.after("Bash", server);
    agent.stop(false);
    assert_eq!(author_of_a_save("beside a job"), "unknown");

    agent.send("SessionEnd", json!({}));
    assert_eq!(author_of_a_save("afterwards"), "outside");
    assert!(!column(&project.log("--all"), "author").contains(&"client".to_owned()));
}

#[test]
fn the_call_of_a_client_that_has_quit_does_not_overlap_with_its_next_session() {
    let project = Project::new(&FILES);
    let (mut agent, mut server) =
        (Agent::new(&project, "codex"), project.serve(&["--client", "codex"]));
    agent.before("Bash", json!({ "command": "sleep 600" }));
    server.close_input();
    server.process().wait().unwrap();

    agent.session = "second";
    agent.write("a.py", "x = 2\n");
    assert_eq!(column(&project.log(""), "author"), ["client"]);
}

#[test]
fn the_model_is_told_what_an_edit_has_broken_and_its_stop_is_held_once() {
    let old_fault = [("old.py", "def f(:\n"), ("ui/real.tsx", ""), ("ui/logo.svg", "")];
    let project = Project::repository(&[&FILES[..], &old_fault].concat());
    let agent = Agent::new(&project, "claude-code");
    agent.prompt("Break things");

    assert_eq!(agent.write("old.py", "def f(:\n# More.\n"), "");
    assert_has(agent.write("data.json", "{"), "data.json:1");
    assert_eq!(agent.write("data.json", "{}"), "");
    assert_has(agent.write("c.py", "from .gone import y\n"), "there is no module `.gone`");
    let imports =
        "import './real.js';\nimport l from './logo.svg?url';\nimport { t } from './$types';\n";
    assert_eq!(agent.write("ui/a.ts", imports), "");
    assert_has(agent.write("ui/b.ts", "import { z } from './nowhere';\n"), "`./nowhere`");
    assert_has(agent.write("a.py", "y = 1\n"), "b.py:1:15: `x` is no longer defined");
    agent.write("gone.py", "y = 1\n");

    let reason = agent.stop(false).unwrap();
    assert_has(&reason, "This turn has left 2 problems");
    assert_eq!(agent.stop(false), None);
    agent.prompt(&reason);
    agent.write("after.txt", "");
    assert_eq!(agent.stop(true), None);
    assert_eq!(project.log("--turn").as_array().unwrap().len(), 9);

    agent.prompt("Only talk");
    assert_eq!(agent.stop(false), None);
}

#[test]
fn a_tasks_blockers_hold_a_stop_in_each_clients_form_unless_it_is_declared_blocked() {
    let project = Project::repository(&FILES);
    let mut server = tasks::start_task(project.serve(&[]), json!({}));
    let stop = |client, event, pointer| {
        let agent = Agent::new(&project, client);
        agent.prompt("Go on");
        agent.send(event, json!({ "status": "completed" })).pointer(pointer).cloned()
    };

    for (client, event, pointer) in [
        ("claude-code", "Stop", "/reason"),
        ("gemini", "AfterAgent", "/reason"),
        ("vscode", "Stop", "/hookSpecificOutput/reason"),
        ("cursor", "stop", "/followup_message"),
    ] {
        assert_has(
            stop(client, event, pointer).unwrap().to_string(),
            "No quick validation has run",
        );
    }
    server.ok("task_update", json!({ "status": "blocked", "reason": "It needs a person." }));
    assert_eq!(stop("claude-code", "Stop", "/reason"), None);
}

#[test]
fn cursors_events_are_understood_and_its_open_folder_is_the_workspace() {
    let project = Project::repository(&[("web/a.json", "{}")]);
    let send = |name: &str, fields: Value| {
        let common = json!({
            "hook_event_name": name, "conversation_id": "c", "workspace_roots": [project.path("web")]
        });
        let event = format!("\u{feff}{}", with(common, fields));
        Agent::feed(&mut Agent::new(&project, "cursor").command(), event.as_bytes())
    };

    let call = json!({ "tool_name": "Write", "tool_use_id": "1", "tool_input": { "file_path": "a.json" } });
    send("beforeSubmitPrompt", json!({ "prompt": "Größe ändern" }));
    send("preToolUse", call.clone());
    project.write("web/a.json", "{");
    assert_has(send("postToolUse", call)["additional_context"].as_str().unwrap(), "a.json:1");
    assert_eq!(project.log("--workspace web")[0]["turn"]["prompt"], "Größe ändern");
}

#[test]
fn whatever_goes_wrong_the_tool_runs_and_doctor_says_why() {
    let project = Project::new(&FILES);
    let mut agent = Agent::new(&project, "copilot");
    let doctor = || text(&project.workgate(&["doctor"]).stdout);
    let call = || json!({ "tool_name": "Bash", "tool_input": { "command": "ls" } });

    for (input, finding) in
        [(&b"\xff{"[..], "could not be read"), (br#"{"hook_event_name":"New"}"#, "event `New`")]
    {
        assert_eq!(Agent::feed(&mut agent.command(), input), Value::Null);
        assert_has(doctor(), finding);
    }
    for arguments in ["nobody", "copilot --new-flag"] {
        assert_eq!(Agent::new(&project, arguments).send("PreToolUse", call()), Value::Null);
    }
    let event = agent.event("PreToolUse", call());
    assert_eq!(Agent::feed(agent.command().env("WORKGATE_TIER", "wrong"), &event), Value::Null);
    assert_has(doctor(), "invalid value 'wrong'");

    agent.folder = "/".into();
    assert_eq!(agent.send("PreToolUse", call()), Value::Null);
    assert_has(doctor(), "/ is not a project's folder");

    agent.folder.clone_from(&project.root);
    std::fs::remove_dir_all(&project.home).unwrap();
    project.write("../home/hooks", "A file in the place of a folder.");
    assert_eq!(agent.send("PreToolUse", call()), Value::Null);
    assert_has(agent.prompt("Go")["systemMessage"].as_str().unwrap(), "unable to undo this turn");
    assert_has(doctor(), "nothing can be recorded");
}

#[test]
fn on_a_full_disk_the_tool_runs_too() {
    let project = Project::new(&FILES);
    std::fs::create_dir(&project.home).unwrap();
    let script = "mount -t tmpfs -o size=16k none \"$WORKGATE_HOME\"; \
        cat /dev/zero >\"$WORKGATE_HOME/filler\"; \"$0\" hook codex && \"$0\" doctor >../report; :";
    let mut command = project.command("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script, PROGRAM]);

    let call = json!({ "tool_name": "Bash", "tool_input": { "command": "ls" } });
    assert_eq!(
        Agent::feed(&mut command, &Agent::new(&project, "codex").event("PreToolUse", call)),
        Value::Null
    );
    assert_has(project.read("../report"), "No space left on device");
}

#[test]
fn copilots_hook_approves_workgates_tools_and_no_others() {
    let project = Project::new(&FILES);
    let agent = Agent::new(&project, "copilot --pre-approved");
    for tool in ["workgate-read_file", "workgate-exec_command"] {
        assert_eq!(agent.before(tool, json!({}))["permissionDecision"], "allow");
    }
    for tool in ["workgate-other-exec_command", "workgate-wipe", "Bash"] {
        assert_eq!(agent.before(tool, json!({})), Value::Null);
    }
    assert_eq!(
        Agent::new(&project, "copilot").before("workgate-read_file", json!({})),
        Value::Null
    );
}

#[test]
fn a_turn_with_only_unknown_changes_is_not_passed_over_for_the_one_before() {
    let project = Project::repository(&FILES);
    let agent = Agent::new(&project, "claude-code");
    agent.prompt("Add");
    agent.write("keep.txt", "good");
    agent.stop(false);
    agent.prompt("Clean up");
    agent.before("Bash", json!({ "command": "rm keep.txt; sleep 100" }));
    project.write("interrupted.txt", "");

    let refusal = text(&project.workgate(&["undo", "--turn"]).stderr);
    assert_has(&refusal, project.log("-n 1")[0]["id"].as_str().unwrap());
    assert_eq!(project.read("keep.txt"), "good");

    let first_turn = project.log("--path keep.txt")[0]["turn"]["id"].take();
    let undone =
        run(project.command(PROGRAM).args(["undo", "--turn", first_turn.as_str().unwrap()]));
    assert_has(undone, "Its prompt was: Add");
}

#[test]
fn calls_without_ids_are_told_apart_and_a_denied_one_claims_nothing_when_it_is_repeated() {
    let project = Project::repository(&FILES);
    let agent = Agent::new(&project, "copilot");
    let send = |event, path| {
        agent.send(event, json!({ "tool_name": "Edit", "tool_input": { "path": path } }));
    };
    agent.prompt("Edit");
    send("PreToolUse", "x/index.ts");
    project.write("mine.md", "the person's");

    let paths = ["x/index.ts", "y/index.ts"];
    paths.iter().for_each(|path| send("PreToolUse", *path));
    for path in paths {
        project.write(path, "");
        send("PostToolUse", path);
    }

    run(project.command(PROGRAM).args(["undo", "--turn"]));
    assert_eq!(project.git("status --short"), "?? mine.md\n");
}

#[test]
fn the_person_is_told_at_the_prompt_that_a_damaged_history_was_set_aside() {
    let project = Project::repository(&FILES);
    let agent = Agent::new(&project, "claude-code");
    agent.prompt("First");
    std::fs::write(project.database(), "not a database at all").unwrap();
    assert_has(agent.prompt("Second")["systemMessage"].as_str().unwrap(), "was damaged");
}

#[test]
fn the_persons_comment_comes_with_a_prompt_or_holds_a_stop() {
    let project = Project::repository(&[("a", "one\n")]);
    let (agent, mut server) = (Agent::new(&project, "claude-code"), project.serve(&[]));
    server.patch(&[replace("a", "one", "two")]);
    let comment = |text: &str| {
        let comment =
            json!({ "path": "a", "line": 1, "isRemoved": false, "code": "", "text": text });
        let work = json!({ "type": "unassigned" });
        let query = json!({ "type": "comment", "workspace": project.root, "work": work, "comment": comment });
        let query = serde_json::from_value(json!({ "type": "panel", "query": query })).unwrap();
        let socket = &workgate_ipc_proto::runtime_sockets(&project.home.join("run"))[0];
        workgate_ipc_proto::RuntimeConnection::connect(socket).unwrap().ask(&query).unwrap();
    };

    comment("Why two?");
    assert_has(agent.prompt("Go on")["hookSpecificOutput"]["additionalContext"].to_string(), "Why");
    comment("Make it three");
    assert_has(agent.stop(false).unwrap(), "Make it three");
    assert_eq!(agent.stop(true), None);
}
