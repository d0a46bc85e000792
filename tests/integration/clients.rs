//! `workgate install`, `uninstall` and `doctor`.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::harness::*;

/// Each client with its flag, the file of its entry from the project's folder, and its key.
const FILES: [(&str, &str, &str); 17] = [
    ("claude-code", "../user/.claude.json", "mcpServers"),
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
    ("copilot", "../user/.copilot/mcp-config.json", "mcpServers"),
    ("copilot --project", ".github/mcp.json", "mcpServers"),
    ("opencode", "../user/.config/opencode/opencode.json", "mcp"),
    ("opencode --project", "opencode.json", "mcp"),
];

const CLAUDE_SETTINGS: &str = "../user/.claude/settings.json";

fn user(project: &Project) -> PathBuf {
    project.root.with_file_name("user")
}

/// Runs the program for a user of its own, who has no real client on the `PATH`.
fn command(project: &Project, words: &str) -> Command {
    command_of(Path::new(PROGRAM), project, words)
}

fn command_of(program: &Path, project: &Project, words: &str) -> Command {
    let mut command = project.command(program);
    for name in
        ["XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "COPILOT_HOME", "GEMINI_CLI_HOME"]
    {
        command.env_remove(name);
    }
    let programs = project.root.with_file_name("bin");
    if !programs.exists() {
        std::fs::create_dir(&programs).unwrap();
        project.link("../bin/git", run(Command::new("sh").args(["-c", "command -v git"])).trim());
    }
    command.env("HOME", user(project)).env("PATH", programs).args(words.split(' '));
    command
}

fn settings_in(project: &Project, file: &str) -> Value {
    let text = project.read(file);
    if file.ends_with("toml") {
        toml::from_str(&text).unwrap()
    } else {
        serde_json::from_str(&text).unwrap()
    }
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

        let entry = &settings_in(&project, file)[key]["workgate"];
        let words = [&entry["command"], &entry["args"]].into_iter().flat_map(|part| match part {
            Value::Array(words) => words.as_slice(),
            _ => std::slice::from_ref(part),
        });
        let words = words.filter_map(Value::as_str);
        let words =
            words.map(|word| word.replace("${workspaceFolder}", project.root.to_str().unwrap()));
        let words: Vec<_> = words.collect();
        assert!(!(client.ends_with("--project") && printed.contains("pre-approved")), "{printed}");

        let mut server = Server::start(project.command(&words[0]).args(&words[1..]));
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
        assert_has(project.read("../dotfile"), "--client");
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
    let entry = json!({ "command": "/gone/workgate", "args": args, "env": { "A": "1" } });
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

    let settings = settings_in(&project, ".cursor/mcp.json");
    let args =
        json!(["serve", project.root, "--tier", "readonly", "--budget=900", "--client", "cursor"]);
    assert_eq!(settings["mcpServers"]["workgate"]["args"], args);
    assert_eq!(settings["mcpServers"]["workgate"]["env"], entry["env"]);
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
fn installing_over_release_1s_entry_keeps_what_the_user_added_and_leaves_a_wrapper_alone() {
    let project = Project::new(&[]);
    let file = "../user/.claude.json";
    let put_entry = |args: Value| {
        let entry =
            json!({ "command": "old/workgate", "args": args, "env": { "A": "b c" }, "timeout": 9 });
        project.write(file, json!({ "mcpServers": { "workgate": entry } }).to_string());
    };

    put_entry(json!(["serve", "/a", "/b", "--budget", "16000", "--command-timeout", "60"]));
    workgate(&project, "install claude-code --no-trust");
    let args = ["serve", "/a", "/b", "--command-timeout", "60", "--client", "claude-code"];
    let entry = json!({ "command": PROGRAM, "args": args, "env": { "A": "b c" }, "timeout": 9, "type": "stdio" });
    assert_eq!(settings_in(&project, file)["mcpServers"]["workgate"], entry);

    put_entry(json!(["run", "--rm", "workgate"]));
    assert_has(refusal(&project, "install claude-code"), "something other than `workgate serve`");
}

#[test]
fn every_client_that_is_found_is_set_up_and_uninstalling_leaves_no_trace() {
    let project = Project::new(&[(CLAUDE_SETTINGS, "{ }"), ("../user/.config/Claude/log", "")]);
    assert_has(workgate(&project, "uninstall"), "No client has an entry");
    for program in ["gemini", "opencode", "copilot", "code"] {
        project.script(format!("../bin/{program}"), "");
    }
    let before = snapshot_of(&user(&project));

    let report = workgate(&project, "install");
    let after = snapshot_of(&user(&project));
    let changed =
        after.iter().filter(|(path, file)| !file.1.is_empty() && before.get(*path) != Some(file));
    let changed: Vec<_> = changed.map(|(path, _)| user(&project).join(path)).collect();
    assert_eq!((changed.len(), report.matches("  changed ").count()), (9, 9), "{report}");
    changed.iter().for_each(|file| assert_has(&report, file.to_str().unwrap()));
    assert_has(&report, "run `workgate install claude-desktop`");
    assert_has(&report, "are untried");

    workgate(&project, "install --confine");
    workgate(&project, "uninstall");
    assert_eq!(snapshot_of(&user(&project)), before);
}

#[test]
fn what_the_user_adds_after_installing_outlives_uninstalling() {
    let project = Project::new(&[]);
    workgate(&project, "install claude-code");
    let mut settings = settings_in(&project, CLAUDE_SETTINGS);
    let own_hook = json!({ "hooks": [{ "type": "command", "command": "say done" }] });
    settings["hooks"]["Stop"].as_array_mut().unwrap().push(own_hook.clone());
    settings["permissions"]["allow"].as_array_mut().unwrap().push(json!("Read"));
    project.write(CLAUDE_SETTINGS, format!("{settings:#}"));

    workgate(&project, "uninstall claude-code");
    let rest = json!({ "permissions": { "allow": ["Read"] }, "hooks": { "Stop": [own_hook] } });
    assert_eq!(project.read(CLAUDE_SETTINGS), format!("{rest:#}"));

    let (file, own) = ("../user/.codex/config.toml", "# Mine.\nmodel = 'x'\n");
    project.write(file, own);
    assert_has(workgate(&project, "install codex"), "Trust Workgate's hooks under /hooks");
    project.write(file, project.read(file) + "\n# Later.\n[tui]\ntheme = 'dark'\n");
    workgate(&project, "uninstall codex");
    assert_eq!(project.read(file), format!("{own}\n# Later.\n[tui]\ntheme = 'dark'\n"));
}

#[test]
fn hooks_and_trust_can_be_taken_back_and_confinement_stays_until_uninstalling() {
    let project = Project::new(&[]);
    workgate(&project, "install claude-code --confine");
    workgate(&project, "install claude-code --no-trust");
    let settings = project.read(CLAUDE_SETTINGS) + &project.read("../user/.claude.json");
    assert!(!settings.contains("mcp__workgate") && !settings.contains("--pre-approved"));
    assert_has(settings, "hook claude-code --confine");

    workgate(&project, "install claude-code --no-hooks");
    let only_trust = json!({ "permissions": { "allow": ["mcp__workgate"] } });
    assert_eq!(settings_in(&project, CLAUDE_SETTINGS), only_trust);
    assert_has(workgate(&project, "install zed --confine"), "its own shell cannot be confined");

    workgate(&project, "install claude-code --project");
    assert!(!project.read(".claude/settings.local.json").contains("permissions"));
}

#[test]
fn a_clients_own_variables_move_its_files_and_it_passes_workgates_on() {
    let project = Project::new(&[]);
    for (client, variable) in [("gemini", "GEMINI_CLI_HOME"), ("codex", "CODEX_HOME")] {
        run(command(&project, &format!("install {client}")).env(variable, project.path("../moved")));
    }
    assert_has(project.read("../moved/.gemini/settings.json"), "$SSH_AUTH_SOCK");
    let entry = &settings_in(&project, "../moved/config.toml")["mcp_servers"]["workgate"];
    assert_eq!(entry["env_vars"], json!(["WORKGATE_HOME", "SSH_AUTH_SOCK"]));
}

#[test]
fn doctor_says_what_a_client_ignores() {
    let gemini = "../user/.gemini/settings.json";
    let cases = [
        ("claude-code", CLAUDE_SETTINGS, r#"{"disableAllHooks":true}"#, "has all hooks turned off"),
        ("claude-code", ".claude/settings.json", r#"{"disableAllHooks":true}"#, "hooks turned off"),
        ("claude-code --project", "a", "", "ignores the entry until you trust this project"),
        ("claude-code --no-hooks", "a", "", "has no hooks"),
        (
            "codex",
            "../user/.codex/config.toml",
            "mcp_servers.workgate = { enabled = false, command = 'workgate', args = ['serve'] }",
            "turned off",
        ),
        ("codex --project", "a", "", "until you trust this project"),
        ("gemini", gemini, r#"{"mcp":{"allowed":["other"]}}"#, "rules the server out"),
        ("gemini", gemini, "{}", "until you trust this project"),
    ];
    for (client, file, content, finding) in cases {
        let project = Project::new(&[(file, content)]);
        workgate(&project, &format!("install {client}"));
        assert_has(text(&command(&project, "doctor").output().unwrap().stdout), finding);
    }
}

#[test]
fn a_clients_defaults_lie_below_the_settings_file() {
    let project = Project::new(&[]);
    let policy = || {
        let mut server = project.serve(&["--client", "gemini"]);
        server.ok("server_info", json!({}))["runtime"].take()
    };
    assert_eq!(policy()["budget"], 16_000);
    project.write("../home/config.toml", "budget = 900");
    assert_eq!(policy()["budget"], 900);
}

#[test]
fn a_client_in_the_home_folder_or_at_the_root_connects_and_is_told_what_to_do() {
    let project = Project::new(&[("../user/file", "")]);
    for (folder, words) in [(user(&project), "serve --client codex"), ("/".into(), "serve")] {
        let mut server = Server::start(command(&project, words).current_dir(folder));
        assert_has(server.tools().to_string(), "Workgate serves no project");
        let error = server.call("read_file", json!({ "path": "file" })).error("INVALID_ARGUMENTS");
        assert_has(error, "Tell the user");
    }
}

#[test]
fn an_entry_that_the_user_wrote_is_neither_replaced_nor_removed() {
    for entry in [
        json!({ "type": "http", "url": "http://localhost:8787/mcp" }),
        json!({ "command": "/opt/with-env.sh", "args": ["serve"] }),
    ] {
        let settings = json!({ "mcpServers": { "workgate": entry } }).to_string();
        let project = Project::new(&[("../user/.claude.json", &settings)]);
        assert_has(refusal(&project, "install claude-code"), "something other than");
        assert_has(workgate(&project, "uninstall"), "Left the entry");
        assert_eq!(project.read("../user/.claude.json"), settings);
    }
}

#[test]
fn a_hook_is_found_in_a_group_to_which_the_user_has_added_another() {
    let project = Project::new(&[]);
    workgate(&project, "install claude-code --confine");
    let (mut settings, own) =
        (settings_in(&project, CLAUDE_SETTINGS), json!({ "command": "lint" }));
    settings["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().insert(0, own.clone());
    project.write(CLAUDE_SETTINGS, settings.to_string());

    assert_has(workgate(&project, "install claude-code"), "is up to date");
    workgate(&project, "uninstall claude-code");
    let expected = json!({ "hooks": { "PreToolUse": [{ "hooks": [own] }] } });
    assert_eq!(settings_in(&project, CLAUDE_SETTINGS), expected);
}

#[test]
fn comments_in_lists_and_the_users_earlier_choices_stay() {
    let (gemini, codex) = ("../user/.gemini/settings.json", "../user/.codex/config.toml");
    let entry =
        "[mcp_servers.workgate]\ncommand = 'workgate'\nargs = [\n  'serve', # one\n  '/srv',\n]\n";
    let project = Project::new(&[
        (codex, entry),
        (gemini, "{ \"hooks\": { \"BeforeTool\": [\n  // off for now\n] }, \"theme\": 1 }"),
    ]);
    assert_has(workgate(&project, "install codex"), "has Workgate for /srv.");
    assert_has(project.read(codex), "'serve', # one\n  '/srv'");

    workgate(&project, "install gemini");
    project.write(gemini, project.read(gemini).replace("\"trust\": true", "\"trust\": false"));
    assert_has(workgate(&project, "install gemini"), "Allow Workgate's tools");
    workgate(&project, "uninstall gemini");
    assert_has(project.read(gemini), "// off for now");
}

#[test]
fn a_program_from_a_package_is_installed_as_a_copy_that_only_a_newer_one_renews() {
    for (folder, sign) in
        [("_npx/node_modules/@workgate/linux-x64", "x"), ("env/bin", "pyvenv.cfg")]
    {
        let project = Project::new(&[]);
        let packaged = project.root.with_file_name(folder).join("workgate");
        project.write(packaged.with_file_name("..").join(sign), "");
        run(Command::new("cp").arg(PROGRAM).arg(&packaged));
        let start = |words| run(&mut command_of(&packaged, &project, words));
        let (copy, version) =
            (project.home.join("bin/workgate"), project.home.join("bin/workgate.version"));

        assert_has(start("install claude-code --print"), copy.to_str().unwrap());
        assert!(!copy.exists());
        assert_has(start("install claude-code"), "Clients start a copy of this program");
        assert_has(project.read(CLAUDE_SETTINGS), &format!("{} hook claude-code", copy.display()));
        assert_has(start("install claude-code"), "is up to date");

        project.script(&copy, "echo another");
        for (noted, expected) in [("999.0.0", "another"), ("0.0.9-rc.1", "workgate ")] {
            project.write(&version, noted);
            start("install claude-code");
            assert_has(run(Command::new(&copy).arg("--version")), expected);
        }

        project.script(&copy, "echo another");
        project.write(&version, "0.0.9");
        assert_eq!(
            run(&mut command(&project, "--version")),
            run(Command::new(&copy).arg("--version"))
        );
    }
}
