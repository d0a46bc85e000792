//! What was written against release 1 keeps working, and what it stored opens whole. Its routes
//! and `desktop.json` need the real programs, and so are held in `tests/integration`.

use clap::{CommandFactory, Parser};

use super::harness::release::{Release, assert_keeps_shape, assert_keeps_values};
use super::harness::*;
use crate::cli::Cli;

/// Release 1's project and home, served at the time when they were recorded. By now their records
/// would be old enough to be pruned.
fn reopen(release: &Release) -> (Project, Server) {
    let project = release.unpack();
    let recorded_at = release.recording["time"].as_str().unwrap().parse().unwrap();
    let server = project.serve_on_clock(&TestClock::starting_at(recorded_at), &[]);
    (project, server)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Asserts that a schema still has each property and choice, takes each value that it took, and
/// gives each argument its old default.
fn assert_only_grown(today: &Value, old: &Value, place: &str) {
    assert_eq!(today["type"], old["type"], "the type of {place}");
    assert!(old["default"].is_null() || today["default"] == old["default"], "{place}'s default");

    let keeps_choices = items(&old["enum"]).iter().all(|old| items(&today["enum"]).contains(old));
    let limits_free_text = old["enum"].is_null() && !today["enum"].is_null();
    assert!(today["enum"].is_null() || keeps_choices && !limits_free_text, "{place}'s choices");

    for name in items(&today["required"]) {
        assert!(items(&old["required"]).contains(name), "{place} now requires {name}");
    }

    let minimum = |schema: &Value| schema["minimum"].as_f64().unwrap_or(f64::MIN);
    let maximum = |schema: &Value| schema["maximum"].as_f64().unwrap_or(f64::MAX);
    assert!(minimum(today) <= minimum(old) && maximum(today) >= maximum(old), "{place}'s range");

    for (name, property) in old["properties"].as_object().into_iter().flatten() {
        assert_only_grown(&today["properties"][name], property, &format!("{place}.{name}"));
    }
    for keyword in ["items", "additionalProperties"] {
        if old[keyword].is_object() {
            assert_only_grown(&today[keyword], &old[keyword], place);
        }
    }
}

#[test]
fn each_tool_stays_in_its_tiers_and_its_schemas_only_grow() {
    let project = Project::new(&[]);
    let old_tools = Release::first().items("tools.jsonl");

    for tier in ["readonly", "standard", "full"] {
        let flags = ["--tier", tier, "--computer-use", "--confirm", "token"];
        let tools = project.serve(&flags).tools();
        for old in old_tools.iter().filter(|old| items(&old["tiers"]).contains(&json!(tier))) {
            let name = old["name"].as_str().unwrap();
            let tool = items(&tools).iter().find(|tool| tool["name"] == name);
            let tool = tool.unwrap_or_else(|| panic!("{name} is gone from the {tier} tier"));

            // The schemas were recorded at the full tier, where some tools take a token.
            if tier == "full" {
                assert_only_grown(&tool["inputSchema"], &old["inputSchema"], name);
                assert_only_grown(&tool["outputSchema"], &old["outputSchema"], name);
            }
        }
    }
}

#[test]
fn each_command_line_is_still_understood() {
    let recorded = Release::first().lines("command-lines.txt");
    // The help does not list what the desktop app starts.
    let hidden = ["attend", "attend folder", "attend folder --http 8787"];

    for line in recorded.iter().map(String::as_str).chain(hidden) {
        let words = shlex::split(&format!("workgate {line}")).unwrap();
        if let Err(error) = Cli::try_parse_from(words) {
            panic!("workgate {line}: {error}");
        }
    }
}

#[test]
fn each_environment_variable_is_still_read() {
    let program = Cli::command();
    let flags = program.find_subcommand("serve").unwrap().get_arguments();
    let variables: Vec<_> = flags.filter_map(|flag| flag.get_env()?.to_str()).collect();

    for name in Release::first().lines("variables.txt") {
        assert!(variables.contains(&name.as_str()), "{name} is no longer read");
    }
}

#[test]
fn its_patches_commands_checkpoints_task_and_notes_read_as_they_did() {
    let release = Release::first();
    let (_project, mut server) = reopen(&release);

    for answer in release.items("answers.jsonl") {
        let tool = answer["tool"].as_str().unwrap();
        let result = server.ok(tool, answer["arguments"].clone());
        assert_keeps_values(&result, &answer["result"], &format!("{tool} {}", answer["arguments"]));
    }
}

#[test]
fn its_patches_and_its_commands_change_can_be_undone() {
    let release = Release::first();
    let (project, mut server) = reopen(&release);

    for name in ["edit", "commandsChange", "tidying"] {
        server.undo(&release.recording["ids"][name]).data();
    }
    assert_eq!(project.git("status --short"), "");
}

#[test]
fn its_checkpoints_can_be_restored() {
    let release = Release::first();
    let (project, mut server) = reopen(&release);
    let mut restore = |name: &str| {
        let id = &release.recording["ids"][name];
        server.ok("checkpoint_write", json!({ "action": "restore", "checkpointId": id }));
    };

    restore("partialCheckpoint");
    assert_eq!(project.read("prices.txt"), "tea 2\ncoffee 3\n");
    assert!(project.has("report.txt"));
    restore("wholeCheckpoint");
    assert_eq!(project.git("status --short"), "");
}

#[test]
fn its_active_task_can_be_completed_on_the_validation_that_it_ran() {
    let (_project, mut server) = reopen(&Release::first());
    assert_eq!(tasks::complete(&mut server)["completed"], true);
}

#[test]
fn its_lasting_rule_and_its_decisions_are_kept() {
    let release = Release::first();
    let (project, mut server) = reopen(&release);

    let stored = ask_runtime(&project, &json!({ "type": "panel", "query": { "type": "ledger" } }));
    let recorded = release.relocated(&release.recording["ledger"], &project);
    assert_keeps_values(&stored, &recorded, "ledger");

    assert_eq!(server.succeeds(line("pnpm add milk")), "added\n");
    server.fails("APPROVAL_UNAVAILABLE", "exec_command", line("pnpm publish"));
}

#[test]
fn each_setting_in_its_file_is_kept() {
    let release = Release::first();
    let (project, _server) = reopen(&release);

    let query = json!({ "type": "settings", "workspace": "/elsewhere" });
    let reply = ask_runtime(&project, &json!({ "type": "panel", "query": query }));
    let settings = items(&reply["reply"]["settings"]);
    for recorded in items(&release.recording["settings"]) {
        let setting = settings.iter().find(|setting| setting["key"] == recorded["key"]);
        assert_eq!(setting.map(|setting| &setting["values"]), Some(&recorded["values"]));
    }
}

#[test]
fn its_approvers_are_understood_and_get_the_fields_that_they_know() {
    let release = Release::first();
    let (project, mut server) = reopen(&release);

    // A runtime lists a client once that has asked for something.
    server.tools();
    for message in release.items("messages.jsonl") {
        let reply = ask_runtime(&project, &release.relocated(&message["query"], &project));
        assert_keeps_shape(&reply, &message["reply"], &message["query"].to_string());
    }

    let approver = Approver::attach(&project);
    let call = server.begin("exec_command", line("pnpm publish"));
    let request = approver.next_request();
    let waiting = ask_runtime(&project, &json!({ "type": "poll", "seen": null, "waitMs": 0 }));
    assert_keeps_shape(&waiting, &release.recording["waitingRequest"], "poll");
    approver.answer(&request, "always");
    assert_eq!(server.finish(call).data()["status"], "succeeded");
}
