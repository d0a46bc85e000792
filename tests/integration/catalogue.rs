//! Rules that hold for every tool.

use crate::harness::*;

#[test]
fn the_command_line_lists_each_tool_with_its_tiers() {
    let project = Project::new(&[]);
    let tools: Value =
        serde_json::from_slice(&project.workgate(&["tools", "--json"]).stdout).unwrap();
    let import =
        tools.as_array().unwrap().iter().find(|tool| tool["name"] == "import_file").unwrap();
    assert_eq!(import["tiers"], json!(["standard", "full"]));
    assert_eq!(import["_meta"]["openai/fileParams"], json!(["sourceFile"]));
    assert_has(text(&project.workgate(&["completions", "bash"]).stdout), "--tools-deny");
}

#[test]
fn the_reference_of_the_tools_is_up_to_date() {
    let generated = text(&Project::new(&[]).workgate(&["tools", "--markdown"]).stdout);
    let committed = std::fs::read_to_string(repository_file("docs/tools.md")).unwrap();
    assert!(generated == committed, "run: cargo run -- tools --markdown > docs/tools.md");
}
