//! Reading and judging an agent's work.

use super::*;

#[test]
fn a_task_made_through_hooks_and_tools_is_reviewed_and_the_agent_hears_of_it() {
    let numbered: String = (1..=20).map(|n| format!("value_{n} = {n}\n")).collect();
    let project = Project::repository(&[("app/values.py", &numbered), ("gone.txt", "old\n")]);
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");
    let (agent, mut server) = (Agent::new(&project, "claude-code"), project.serve(&[]));

    agent.prompt("Please raise the limits");
    let command = json!({ "description": "It is ready", "command": "echo 'far from it'; exit 3" });
    server
        .ok("task_create", json!({ "goal": "Raise the limits", "acceptanceCriteria": [command] }));
    let raised = numbered.replace("= 2\n", "= 200\n").replace("= 19\n", "= 1900\n");
    agent.write("app/values.py", &raised);
    server.patch(&[delete("gone.txt"), write("NOTES.md", "Raised.\n")]);
    server.ok("validate_changes", json!({}));
    server.call("task_update", json!({ "status": "completed" }));

    // Nobody has touched the window, so it goes to the work by itself.
    pages.wait_for("3 files");
    pages.wait_for("“It is ready” failed (far from it");
    pages.wait_for("No test was seen to run.");
    assert!(pages.count(".token.number") > 0 && pages.count(".diff-code-edit") > 0);

    pages.press("j");
    wait_until(|| pages.count("[aria-label='app/values.py'][aria-current=true]") == 1);
    pages.press("n");
    wait_until(|| pages.count(".diff-code-selected") == 1);
    pages.press("r");
    let half_raised = raised.replace("= 200", "= 2");
    wait_until(|| project.read("app/values.py") == half_raised);
    pages.wait_for("Waiting for the agent");
    let told = server.call("read_file", json!({ "path": "NOTES.md" }));
    assert_has(told.text(), "The user has reverted the change at line 2 of app/values.py");

    pages.wait_until_gone("value_2 = 200");
    pages.press("n");
    wait_until(|| pages.count(".diff-code-selected") == 1);
    pages.press("c");
    wait_until(|| pages.count("textarea:focus") == 1);
    pages.press(&format!("Too <b>much</b>{ENTER}"));
    pages.wait_for("Too <b>much</b>\n");
    let told = agent.write("later.txt", "more");
    assert_has(told, "removed line 19 of app/values.py (`value_19 = 19`): Too <b>much</b>");
    pages.wait_until_gone("Waiting for the agent");

    pages.press("u");
    wait_until(|| project.read("app/values.py") == raised);
    pages.wait_for("value_2 = 200");
    pages.press("s");
    wait_until(|| pages.count(".diff-split") > 0);
    pages.press("v");
    pages.wait_for("1 viewed");
    agent.write("app/values.py", &format!("{raised}last = 0\n"));
    pages.wait_for("0 viewed");

    pages.wait_for("4 files");
    pages.click("Revert NOTES.md");
    wait_until(|| !project.has("NOTES.md"));
    pages.wait_for("3 files");
    pages.click("Revert all");
    pages.wait_for("No change to a file is left");
    assert_eq!(project.git("status --short"), "");
}

#[test]
fn five_hundred_files_are_rendered_only_as_they_come_into_view() {
    let project = Project::new(&[]);
    let screen = Screen::new(&project);
    let (pages, mut server) = (Pages::open(&screen, "Adwaita"), project.serve(&[]));
    server.succeeds(shell("for n in $(seq 100 599); do seq $n 620 >file_$n.py; done"));

    pages.wait_for("500 files");
    pages.click("file_101.py");
    wait_until(|| pages.count("[aria-label='file_101.py'][aria-current=true]") == 1);
    let end_key = "\u{e010}";
    pages.press(end_key);
    wait_until(|| pages.count("[aria-label='file_599.py'][aria-current=true]") == 1);
    assert!(pages.count("article") < 10 && pages.count("[role=option]") < 100);
}
