//! A server and its hooks follow the client's folder, but only within the served repository.

use crate::harness::*;

const WORKTREE: &str = ".claude/worktrees/side";

fn project_with_a_worktree() -> Project {
    let project = Project::repository(&[("a", "1"), ("sub/b", "1"), (".gitignore", ".claude\n")]);
    project.git(&format!("worktree add -q {WORKTREE}"));
    project
}

/// Patches a file as Claude Code does: after a hook, and with the hook's id.
fn patch_after_hook(server: &mut Server, agent: &Agent<'_>, path: &str) {
    let tool = "mcp__workgate__apply_patch";
    agent.before(tool, json!({}));
    let call = json!({
        "name": "apply_patch",
        "arguments": { "operations": [write(path, "")] },
        "_meta": { "claudecode/toolUseId": tool },
    });
    let id = server.begin_request("tools/call", call);
    server.finish(id).data();
    agent.after(tool, json!({}));
}

#[test]
fn calls_and_hooks_follow_an_agent_into_a_worktree_and_out_again() {
    let project = project_with_a_worktree();
    let (mut agent, mut server) =
        (Agent::new(&project, "claude-code --confine"), project.serve(&[]));
    agent.prompt("Work aside");

    agent.folder = project.path(WORKTREE).join("sub");
    patch_after_hook(&mut server, &agent, "patched");
    agent.write("b", "2");
    agent.folder.clone_from(&project.root);
    patch_after_hook(&mut server, &agent, "back");

    let log = project.log(&format!("--workspace {WORKTREE}"));
    assert_eq!(column(&log, "paths"), [r#"["sub/b"]"#, r#"["patched"]"#]);
    assert_eq!(log[0]["turn"]["prompt"], "Work aside");
    assert_eq!(column(&project.log("--all"), "paths"), [r#"["back"]"#]);
}

#[test]
fn roots_lead_into_the_repositorys_own_worktrees_and_nowhere_else() {
    let project = project_with_a_worktree();
    project.write("../other/a", "");
    project.commit_all_in("../other");
    project.write("forged/.git", "gitdir: ../.git\n");

    let mut server = Server::spawn(project.command(PROGRAM).args(["serve", "sub"]));
    server.initialize(json!({ "roots": {} }));
    for (root, served) in
        [(WORKTREE, &*format!("{WORKTREE}/sub")), ("../other", "sub"), ("forged", "sub")]
    {
        let call = server.begin("server_info", json!({}));
        let question = server.next_where(|message| message["method"] == "roots/list");
        let roots =
            json!({ "roots": [{ "uri": format!("file://{}", project.path(root).display()) }] });
        server.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": roots }));
        assert_eq!(
            server.finish(call).data()["workspaces"][0]["path"],
            json!(project.path(served))
        );
    }
}

#[test]
fn a_server_that_was_pointed_at_another_worktree_stays_there() {
    let project = project_with_a_worktree();
    let mut server = project.serve(&[WORKTREE]);
    patch_after_hook(&mut server, &Agent::new(&project, "claude-code"), "pinned");
    assert!(project.has(&format!("{WORKTREE}/pinned")));
}

#[test]
fn a_client_in_a_subfolder_gets_the_repositorys_guidance_checks_and_history() {
    let project = tasks::gated_project();
    project.write("AGENTS.md", "Keep it short.");
    let in_subfolder = |arguments: &[&str]| {
        let mut command = project.command(PROGRAM);
        command.args(arguments).current_dir(project.path("src"));
        command
    };
    let mut server = Server::start(&mut in_subfolder(&["serve", "--client", "gemini"]));
    assert_has(server.call("workspace_onboarding", json!({})).text(), "Keep it short.");

    let mut agent = Agent::new(&project, "claude-code");
    agent.folder = project.path("src");
    agent.write("../value.txt", "bad");
    assert_eq!(server.ok("validate_changes", json!({ "mode": "full" }))["overall"], "fail");

    run(&mut in_subfolder(&["undo", "--turn"]));
    assert_eq!(project.read("value.txt"), "good");
}

#[test]
fn a_subfolder_that_is_ignored_or_has_its_own_settings_stays_the_workspace() {
    let project = tasks::gated_project();
    let section = format!("[workspace.'{}']\ntier = 'readonly'", project.path("src").display());
    project.write("../home/config.toml", section);

    for folder in ["src", "out"] {
        let mut command = project.command(PROGRAM);
        command.args(["serve", "--client", "gemini"]).current_dir(project.path(folder));
        assert_eq!(
            Server::start(&mut command).ok("server_info", json!({}))["workspaces"][0]["name"],
            folder
        );
    }
}
