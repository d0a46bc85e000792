//! Rules that hold for every tool.

use super::harness::*;

fn names(flags: &[&str]) -> Vec<String> {
    column(&Project::new(&[]).serve(flags).tools(), "name")
}

fn check_schema(schema: &Value, place: &str) {
    let keywords = schema.as_object().unwrap_or_else(|| panic!("{place} is a boolean schema"));
    assert!(schema["type"].is_string() && schema["type"] != "null", "{place} needs one type");
    for forbidden in
        ["$ref", "$defs", "$schema", "format", "anyOf", "oneOf", "allOf", "const", "nullable"]
    {
        assert!(!keywords.contains_key(forbidden), "{place} has {forbidden}");
    }
    assert!(schema["type"] != "array" || keywords.contains_key("items"), "{place} needs items");

    let properties = schema["properties"].as_object().into_iter().flatten();
    for (name, inner) in properties.chain(
        keywords
            .iter()
            .filter(|(key, _)| ["items", "additionalProperties"].contains(&key.as_str())),
    ) {
        check_schema(inner, &format!("{place}.{name}"));
    }
}

#[test]
fn every_tool_has_portable_schemas_four_hints_and_a_pointer_to_another_tool() {
    let tools = Project::new(&[]).serve(&["--confirm", "token"]).tools();
    let names = column(&tools, "name");
    assert!(names.is_sorted());

    for (tool, name) in tools.as_array().unwrap().iter().zip(&names) {
        for schema in [&tool["inputSchema"], &tool["outputSchema"]] {
            assert!(schema["type"] == "object" && schema["properties"].is_object(), "{name}");
            check_schema(schema, name);
        }
        for hint in ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"] {
            assert!(tool["annotations"][hint].is_boolean(), "{name} {hint}");
        }
        let description = tool["description"].as_str().unwrap();
        assert!(description.len() <= 2048);
        let names_another = names.iter().any(|other| other != name && description.contains(other));
        assert!(names_another || description.contains("file tools"), "{name}");
    }
}

#[test]
fn each_tier_offers_only_what_its_scope_allows() {
    let project = Project::new(&[("a", "x")]);
    let mut readonly = project.serve(&["--tier", "readonly"]);
    assert!(
        readonly
            .tools()
            .as_array()
            .unwrap()
            .iter()
            .all(|tool| tool["annotations"]["readOnlyHint"] == true)
    );
    assert_has(readonly.patch_fails("NOT_FOUND", &[delete("a")]), "--tier");
    assert!(project.has("a"));

    let (standard, full) = (names(&["--tier", "standard"]), names(&[]));
    let only_full: Vec<_> = full.iter().filter(|name| !standard.contains(name)).collect();
    assert_eq!(only_full, ["exec_command", "operation_recovery", "session_control"]);
    assert_eq!([names(&["--tier", "readonly"]).len(), standard.len(), full.len()], [23, 32, 35]);
}

#[test]
fn a_tools_hints_say_the_most_that_it_can_do_at_the_tier() {
    for (tier, runs_commands) in [("standard", false), ("full", true)] {
        let tools = Project::new(&[]).serve(&["--tier", tier]).tools();
        for name in ["validate_changes", "task_update"] {
            let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
            assert_eq!(tool["annotations"]["destructiveHint"], runs_commands);
            assert_eq!(tool["annotations"]["openWorldHint"], runs_commands);
        }
    }
}

#[test]
fn what_a_model_reads_of_the_tools_fits_into_27_kb() {
    let tools = Project::new(&[]).serve(&[]).tools();
    let fields = ["name", "description", "inputSchema"].map(|field| column(&tools, field).concat());
    assert!(fields.concat().len() <= 27_000, "{}", fields.concat().len());
}

#[test]
fn deny_wins_over_allow() {
    assert_eq!(
        names(&["--tools-allow", "git_*,read_file", "--tools-deny", "*_diff,*history"]),
        ["git_status", "read_file"]
    );
}

#[test]
fn the_prefix_is_in_names_descriptions_hints_and_suggested_calls() {
    let project = Project::new(&[]);
    let mut server = project.serve(&["--tool-prefix", "wg_"]);
    let tools = server.tools();
    assert!(column(&tools, "name").iter().all(|name| name.starts_with("wg_")));
    assert_has(column(&tools, "description").concat(), "use wg_search_text");
    assert_has(
        server.fails("NOT_FOUND", "wg_read_file", json!({ "path": "a" })),
        "wg_search_files",
    );

    let mutation =
        server.ok("wg_apply_patch", json!({ "operations": [write("a", "read_file\n")] }));
    assert_has(server.follow(&mutation["nextActions"][1])["diff"].as_str().unwrap(), "+read_file");
    server.follow(&mutation["nextActions"][2]);
    assert!(!project.has("a"));
}

#[test]
fn values_are_moved_toward_their_type_but_text_never_is() {
    let project = Project::new(&[("007", "a\nb\n")]);
    let mut server = project.serve(&[]);
    let read = server.ok(
        "read_file",
        json!({ "path": "007", "startLine": "2", "endLine": 2.0, "encoding": null }),
    );
    assert_eq!(read["text"], "b\n");
    for patterns in [json!("[\"007\"]"), json!("007")] {
        assert_eq!(
            server.ok(
                "search_files",
                json!({
                    "patterns": patterns,
                    "includeHidden": "True",
                })
            )["totalResults"],
            1
        );
    }

    server.ok(
        "apply_patch",
        json!({ "operations": json!([write("j", "[1, null]")]).to_string(), "dryRun": "false" }),
    );
    assert_eq!(project.read("j"), "[1, null]");
}

#[test]
fn a_wrong_argument_is_answered_with_what_is_valid() {
    let project = Project::new(&[]);
    let mut server = project.serve(&[]);
    let mut refusal = |tool, arguments| server.fails("INVALID_ARGUMENTS", tool, arguments);

    let misspelt = refusal("read_file", json!({ "path": "a", "start_line": 1 }));
    assert_has(
        misspelt,
        "Did you mean `startLine`? Valid: path, paths, startLine, endLine, lineNumbers, pages,",
    );
    assert_has(
        refusal("apply_patch", json!({ "operations": [{ "op": "edit" }] })),
        "write, replace, delete",
    );
    assert_has(
        refusal("apply_patch", json!({ "operations": [{ "op": "write", "path": "a" }] })),
        "operation 1: `content`",
    );
    assert_has(refusal("apply_patch", json!({ "operations": vec![delete("a"); 101] })), "1 to 100");
    assert_has(refusal("search_text", json!({ "query": "a", "contextLines": 6 })), "from 0 to 5");
    assert_has(refusal("read_file", json!({ "path": "a", "maxTokens": 255 })), "from 256 to 64000");
    assert_has(refusal("read_file", json!({})), "`path` is required");
}

#[test]
fn several_workspaces_are_told_apart_by_name_and_keep_their_own_tier() {
    let project = Project::new(&[("api/f", "api"), ("web/f", "web")]);
    std::fs::create_dir(&project.home).unwrap();
    let settings = format!("[workspace.'{}']\ntier = 'readonly'", project.path("web").display());
    std::fs::write(project.home.join("config.toml"), settings).unwrap();
    let mut server = project.serve(&["api", "web"]);

    assert_eq!(server.ok("read_file", json!({ "workspace": "web", "path": "f" }))["text"], "web");
    assert_has(server.fails("INVALID_ARGUMENTS", "read_file", json!({ "path": "f" })), "api, web");
    server.fails(
        "OUTSIDE_WORKSPACE",
        "read_file",
        json!({ "workspace": "web", "path": "../api/f" }),
    );
    server.fails(
        "NOT_FOUND",
        "apply_patch",
        json!({ "workspace": "web", "operations": [delete("f")] }),
    );

    let mutation =
        server.ok("apply_patch", json!({ "workspace": "api", "operations": [delete("f")] }));
    server.follow(&mutation["nextActions"][2]);
    assert_eq!(project.read("api/f"), "api");
}
