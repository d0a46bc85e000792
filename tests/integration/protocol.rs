//! MCP on standard input and output.

use crate::harness::*;

fn sleeper(mark: &str) -> Value {
    with(
        line("python3"),
        json!({ "args": ["-c", "import time; print('up'); time.sleep(600)", mark] }),
    )
}

#[test]
fn the_instructions_fit_what_clients_keep_and_their_start_stands_alone() {
    let project = Project::new(&[]);
    let result = Server::spawn(project.command(PROGRAM).arg("serve")).initialize(json!({}));
    let instructions = result["instructions"].as_str().unwrap();

    assert!(instructions.len() <= 2048);
    let first_paragraph = instructions.split("\n\n").next().unwrap();
    assert!(first_paragraph.len() <= 512 && first_paragraph.contains("apply_patch"));
}

#[test]
fn a_client_may_begin_with_discover() {
    let project = Project::new(&[("a", "text")]);
    let mut server = Server::spawn(project.command(PROGRAM).arg("serve"));
    let meta = json!({ "_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }});

    assert_has(server.request("server/discover", meta.clone()).to_string(), "workspace_onboarding");
    let call = with(meta, json!({ "name": "read_file", "arguments": { "path": "a" } }));
    assert_eq!(server.request("tools/call", call)["structuredContent"]["text"], "text");
}

#[test]
fn a_long_call_reports_progress_and_cancelling_it_ends_its_command() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    let mark = project.root.display().to_string();
    let call = json!({
        "name": "exec_command",
        "arguments": sleeper(&mark),
        "_meta": { "progressToken": "p" },
    });
    let id = server.begin_request("tools/call", call);

    server.next_where(|message| {
        message["params"]["message"]
            .as_str()
            .is_some_and(|text| text.starts_with("running python3"))
    });
    assert!(is_running(&mark));
    server.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    wait_until(|| {
        column(&server.ok("operation_read", json!({ "action": "list" }))["operations"], "status")
            == ["cancelled"]
    });
    assert!(!is_running(&mark));
}

#[test]
fn closing_the_input_ends_the_server_its_calls_and_its_commands() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    let mark = project.root.display().to_string();
    server.begin("exec_command", sleeper(&mark));
    wait_until(|| is_running(&mark));

    server.close_input();
    assert!(server.process().wait().unwrap().success());
    assert!(!is_running(&mark));
    assert_eq!(std::fs::read_dir(project.home.join("run")).unwrap().count(), 0);
}

#[test]
fn a_call_that_is_piped_in_is_answered_although_the_input_has_ended() {
    let project = Project::new(&[("a", "text")]);
    let mut server = project.serve(&[]);
    let id = server.begin("read_file", json!({ "path": "a" }));
    server.close_input();
    assert_eq!(server.finish(id).data()["text"], "text");
}

#[test]
fn one_call_from_the_command_line_exits_by_its_outcome() {
    let project = Project::new(&[("a", "text")]);
    let exit = |arguments: &[&str]| project.workgate(arguments).status.code().unwrap();
    assert_eq!(exit(&["call", "read_file", r#"{"path":"b"}"#]), 1);
    assert_eq!(exit(&["call", "read_file", "{path"]), 2);
    assert_eq!(exit(&["call", "read_fil"]), 2);

    let slow = with(python("import time; time.sleep(0.2); print('done')"), json!({ "waitMs": 0 }));
    let output = project.workgate(&["call", "exec_command", &slow.to_string(), "--json"]);
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["stdout"], "done\n");
}

#[test]
fn the_server_describes_itself() {
    let project = Project::new(&[("src/a", "")]);
    let info =
        project.serve(&["--tier", "standard"]).ok("server_info", json!({ "detail": "full" }));
    assert_eq!((&info["tier"], &info["endpoint"]), (&json!("standard"), &json!("stdio")));
    assert_eq!(info["runtime"]["commandExecutionEnabled"], false);
    assert_eq!(column(&info["workspaces"], "name"), ["project"]);
}
