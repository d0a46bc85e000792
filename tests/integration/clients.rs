//! `workgate install`, `uninstall` and `doctor`.

use std::path::PathBuf;
use std::process::{Command, Output};

use crate::harness::*;

/// Each client with its flag, its file from the project's folder, and its key.
const FILES: [(&str, &str, &str); 12] = [
    ("claude-code --project", ".mcp.json", "mcpServers"),
    ("claude-desktop", "../user/.config/Claude/claude_desktop_config.json", "mcpServers"),
    ("cursor", "../user/.cursor/mcp.json", "mcpServers"),
    ("cursor --project", ".cursor/mcp.json", "mcpServers"),
    ("gemini", "../user/.gemini/settings.json", "mcpServers"),
    ("gemini --project", ".gemini/settings.json", "mcpServers"),
    ("vscode", "../user/.config/Code/User/mcp.json", "servers"),
    ("vscode --project", ".vscode/mcp.json", "servers"),
    ("zed", "../user/.config/zed/settings.json", "context_servers"),
    ("zed --project", ".zed/settings.json", "context_servers"),
    ("codex", "../user/.codex/config.toml", "mcp_servers"),
    ("codex --project", ".codex/config.toml", "mcp_servers"),
];

fn user(project: &Project) -> PathBuf {
    project.root.with_file_name("user")
}

fn command(project: &Project, words: &str) -> Command {
    let mut command = project.command(PROGRAM);
    for name in ["XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"] {
        command.env_remove(name);
    }
    command.env("HOME", user(project)).args(words.split(' '));
    command
}

fn workgate(project: &Project, words: &str) -> String {
    run(&mut command(project, words))
}

fn refusal(project: &Project, words: &str) -> String {
    let Output { status, stdout, stderr } = command(project, words).output().unwrap();
    assert!(!status.success());
    text(&stdout) + &text(&stderr)
}

#[test]
fn each_clients_entry_starts_a_server_for_the_project() {
    for (client, file, key) in FILES {
        let project = Project::new(&[("a", "text")]);
        let printed = workgate(&project, &format!("install {client} --print"));
        assert!(!project.has(file));
        workgate(&project, &format!("install {client}"));
        assert_eq!(project.read(file), printed);

        let settings: Value = if file.ends_with("toml") {
            toml::from_str(&printed).unwrap()
        } else {
            serde_json::from_str(&printed).unwrap()
        };
        let entry = &settings[key]["workgate"];
        let args = entry["args"].as_array().unwrap().iter().map(|word| {
            word.as_str().unwrap().replace("${workspaceFolder}", project.root.to_str().unwrap())
        });
        let args: Vec<_> = args.collect();
        assert_has(args.join(" "), "--budget 16000 --command-timeout 300");

        let mut server =
            Server::start(project.command(entry["command"].as_str().unwrap()).args(args));
        let reply = server.call("read_file", json!({ "path": "a" }));
        let shows_json =
            ["claude-code", "codex", "vscode"].iter().any(|name| client.starts_with(name));
        assert_eq!(reply.0.get("structuredContent").is_none(), shows_json, "{client}");
        assert!(reply.text().ends_with("text"));
    }
}

#[test]
fn the_rest_of_the_file_stays_byte_for_byte_and_a_second_run_changes_nothing() {
    for (client, file, key) in FILES {
        let before = if file.ends_with("toml") {
            format!("\u{feff}# größe\r\nmodel  = 'x'\n[{key}.other]\r\nargs = [ ]\r\n# end\r\n")
        } else {
            format!(
                "\u{feff}// größe\r\n{{\n\t\"{key}\": {{\r\n\
                 \t\t\"other\": {{ }}, /* x */\r\n\t}},\r\n}}"
            )
        };
        let project = Project::new(&[("../dotfile", &before)]);
        std::fs::create_dir_all(project.path(file).parent().unwrap()).unwrap();
        project.link(file, project.root.with_file_name("dotfile"));

        workgate(&project, &format!("install {client}"));
        assert_has(project.read("../dotfile"), "--budget");
        assert_has(workgate(&project, &format!("install {client}")), "up to date");
        workgate(&project, &format!("uninstall {client}"));
        assert_eq!(project.read(file), before, "{client}");
        assert_has(workgate(&project, &format!("uninstall {client}")), "has no entry");
    }
}

#[test]
fn a_file_that_cannot_be_understood_is_left_alone() {
    let cases: [(&str, &str, &[u8]); 5] = [
        ("cursor", ".cursor/mcp.json", b"{ \"mcpServers\": "),
        ("cursor", ".cursor/mcp.json", b"{ \"mcpServers\": [] }"),
        ("cursor", ".cursor/mcp.json", b"// gr\xfcn\n{}"),
        ("codex", ".codex/config.toml", b"[mcp_servers"),
        ("codex", ".codex/config.toml", b"mcp_servers = 1"),
    ];
    for (client, file, content) in cases {
        let project = Project::new(&[]);
        project.write(file, content);
        assert_has(refusal(&project, &format!("install {client} --project")), file);
        assert_eq!(std::fs::read(project.path(file)).unwrap(), content);
    }
}

#[test]
fn doctor_finds_a_moved_program_and_its_remedy_keeps_the_users_policy() {
    let args = ["serve", "/old", "--tier", "readonly", "--budget=900"];
    let entry = json!({ "command": "/gone", "args": args, "env": { "A": "1" } });
    let settings = json!({ "mcpServers": { "workgate": entry } }).to_string();
    let project = Project::new(&[(".cursor/mcp.json", &settings), ("a.vue", "")]);

    let report = refusal(&project, "doctor");
    for part in [
        "ok       sandbox",
        "ok       git",
        "none is attached",
        "no server for vue",
        "starts /gone",
    ] {
        assert_has(&report, part);
    }
    assert_has(&report, "Run `workgate install cursor --project`");
    workgate(&project, "install cursor --project");
    assert_has(workgate(&project, "doctor"), "ok       clients    Cursor");

    let settings: Value = serde_json::from_str(&project.read(".cursor/mcp.json")).unwrap();
    let args = json!([
        "serve",
        project.root,
        "--tier",
        "readonly",
        "--budget=900",
        "--command-timeout",
        "300"
    ]);
    assert_eq!(settings["mcpServers"]["workgate"]["args"], args);
    assert_eq!(settings["mcpServers"]["workgate"]["env"], entry["env"]);
}

#[test]
fn claude_code_is_asked_to_change_its_own_file() {
    let project = Project::new(&[]);
    let install =
        || command(&project, "install claude-code").env("PATH", &project.root).output().unwrap();
    assert_has(text(&install().stderr), "Add --project");

    project.script("claude", "echo \"$@\" >called");
    assert!(install().status.success());
    let expected =
        format!("mcp add --transport stdio --scope user workgate -- {PROGRAM} serve --budget");
    assert_has(project.read("called"), &expected);
}

#[test]
fn every_file_that_a_project_can_register_a_server_in_needs_approval_to_be_patched() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    for (_, file, _) in FILES.iter().filter(|(client, ..)| client.ends_with("--project")) {
        server.patch_fails("APPROVAL_UNAVAILABLE", &[write(file, "{}")]);
    }
}

#[test]
fn installing_again_keeps_the_users_folders_and_variables_and_leaves_a_wrapper_alone() {
    let project = Project::new(&[]);
    let install = |client: &str, file: &str, args: Value| {
        let entry = json!({ "command": "old", "args": args, "env": { "A": "b c" } });
        project.write(file, json!({ "mcpServers": { "workgate": entry } }).to_string());
        let mut command = command(&project, &format!("install {client}"));
        command.env("PATH", &project.root).output().unwrap()
    };

    let file = "../user/.cursor/mcp.json";
    assert!(install("cursor", file, json!(["serve", "/a", "/b"])).status.success());
    assert_has(project.read(file), r#"["serve", "/a", "/b", "--budget""#);
    let refusal = install("cursor", file, json!(["run", "--rm", "workgate"]));
    assert_has(text(&refusal.stderr), "something other than `workgate serve`");

    project.script("claude", "echo \"$@\" >called");
    assert!(install("claude-code", "../user/.claude.json", json!(["serve"])).status.success());
    assert_has(project.read("called"), "workgate --env A=b c -- ");
}
