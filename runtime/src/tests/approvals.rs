//! Nothing risky happens without a person.

use super::harness::*;

#[test]
fn without_an_approver_what_is_risky_is_refused_at_once_and_the_rest_runs() {
    let project = Project::with_uncommitted_work();
    project.script("node_modules/.bin/tsc", "true");
    ["yarn", "cargo", "python", "npx"]
        .iter()
        .for_each(|tool| project.script(format!("node_modules/.bin/{tool}"), "true"));
    let mut server = project.serve(&[]);

    for risky in [
        "git -C . reset --hard",
        "python -m pip install x",
        "cargo +nightly install x",
        "npm --prefix a i",
        "git checkout -- a",
        "git stash drop",
        "git branch -D b",
        "yarn",
        "npx cowsay",
        "cargo publish",
    ] {
        assert_has(
            server.fails("APPROVAL_UNAVAILABLE", "exec_command", line(risky)),
            "workgate approvals watch",
        );
    }
    for harmless in ["npx --version", "npx tsc", "git clean -n", "git status", "npm test"] {
        assert_eq!(server.exec(line(harmless))["risk"]["level"], "low", "{harmless}");
    }
    assert_eq!(project.read("a"), "1\nmore\n");
}

#[test]
fn an_edit_while_the_request_is_open_is_a_conflict_and_survives() {
    let project = Project::with_uncommitted_work();
    project.write(".envrc", "old");
    let (approver, mut server) = (Approver::attach(&project), project.serve_for_approvers(&[]));

    for (target, tool, arguments) in [
        ("a", "exec_command", line("git reset --hard")),
        (".envrc", "apply_patch", json!({ "operations": [write(".envrc", "new")] })),
    ] {
        let call = server.begin(tool, arguments);
        let request = approver.next_request();
        server.patch(&[write("other", target)]);
        project.write(target, "2\nmine\n");
        approver.answer(&request, "allow");
        server.finish(call).error("CONFLICT");
        assert_eq!(project.read(target), "2\nmine\n");
    }
}

#[test]
fn a_token_is_good_for_one_use_of_one_call_in_one_process() {
    let project = Project::new(&[(".vscode/a", ""), (".vscode/b", "")]);
    let mut server = project.serve(&["--confirm", "token"]);
    let deleting = |name: &str| json!({ "operations": [delete(&format!(".vscode/{name}"))] });

    let token = token_in(&server.fails("CONFIRMATION_REQUIRED", "apply_patch", deleting("a")));
    server.fails("APPROVAL_DENIED", "apply_patch", with(deleting("b"), token.clone()));
    project.serve(&["--confirm", "token"]).fails(
        "APPROVAL_DENIED",
        "apply_patch",
        with(deleting("a"), token.clone()),
    );
    assert!(project.has(".vscode/a") && project.has(".vscode/b"));

    server.ok("apply_patch", with(deleting("a"), token.clone()));
    project.write(".vscode/a", "");
    server.fails("APPROVAL_DENIED", "apply_patch", with(deleting("a"), token));
}

#[test]
fn elicitation_falls_back_to_a_token_and_auto_repeat_trusts_only_the_same_call() {
    let project = Project::new(&[]);
    let mut server = project.serve(&["--confirm", "elicit", "--confirm-repeat", "auto"]);
    let token = token_in(&server.fails("CONFIRMATION_REQUIRED", "exec_command", networked("1")));
    server.succeeds(with(networked("1"), token));
    server.succeeds(networked("1"));
    server.fails("CONFIRMATION_REQUIRED", "exec_command", networked("2"));
}

#[test]
fn a_reset_that_would_lose_a_file_too_large_to_keep_is_not_called_undoable() {
    let project = Project::repository(&[("data", "small")]);
    project.write("data", vec![0; 17 << 20]);
    let mut server = project.serve_for_approvers(&[]);
    let approver = Approver::attach(&project);

    let call = server.begin("exec_command", line("git reset --hard"));
    let request = approver.next_request();
    assert_eq!(request["undoable"], false);
    assert_has(request["consequences"].as_str().unwrap(), "too large to keep, 1 file: data");
    approver.answer(&request, "deny");
    server.finish(call).error("APPROVAL_DENIED");
}

#[test]
fn local_or_elicit_asks_the_approver_or_else_the_clients_user_and_never_the_model() {
    let project = Project::new(&[]);
    let risky = || json!({ "operations": [write(".envrc", "")] });
    let flags = ["--confirm", "local_or_elicit"];
    let error = project.serve(&flags).fails("APPROVAL_UNAVAILABLE", "apply_patch", risky());
    assert!(!error.contains("confirmToken"), "{error}");

    let mut server = project.serve_with_capabilities(json!({ "elicitation": {} }), &flags);
    let mut answer_with = |key: &str, answer: Value| {
        let call = server.begin("apply_patch", risky());
        let question = server.next_where(|message| message["method"] == "elicitation/create");
        assert_has(question["params"]["message"].as_str().unwrap(), "writes .envrc");
        server.send(json!({ "jsonrpc": "2.0", "id": question["id"], key: answer }));
        server.finish(call)
    };
    let failure = json!({ "code": -32601, "message": "no such method" });
    assert!(!answer_with("error", failure).error("APPROVAL_UNAVAILABLE").contains("confirmToken"));
    answer_with("result", json!({ "action": "cancel" })).error("APPROVAL_DENIED");
    answer_with("result", json!({ "action": "accept", "content": { "allow": false } }))
        .error("APPROVAL_DENIED");
    assert!(!project.has(".envrc"));
    answer_with("result", json!({ "action": "accept", "content": { "allow": true } })).data();

    let approver = Approver::attach(&project);
    let removal = json!({ "operations": [write(".envrc", "other")] });
    approver.decide("deny", &mut server, "apply_patch", removal).1.error("APPROVAL_DENIED");
}
