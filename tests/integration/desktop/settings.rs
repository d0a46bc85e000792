//! Showing and changing `config.toml`.

use super::*;

#[test]
fn a_list_keeps_its_comments_is_split_at_commas_and_can_be_empty() {
    let project = Project::new(&[]);
    let file = project.home.join("config.toml");
    project.write(&file, "tools-deny = [\n  'git_history', # too slow\n]\n");
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");
    add_workspace(&pages, &project.root);
    pages.visit("Settings");

    pages.enter("Hidden tools", "exec_comand");
    pages.wait_for("`exec_comand` fits no tool. Did you mean `exec_command`?");
    pages.enter("Hidden tools", "exec_command,apply_patch");
    wait_until(|| pages.count("[aria-label='Remove apply_patch']") == 1);
    assert_eq!(project.serve(&[]).tools().as_array().unwrap().len(), 32);
    assert_has(project.read(&file), "'git_history', # too slow\n  \"exec_command\",\n");

    pages.double_click(&screen, "Remove git_history");
    wait_until(|| !project.read(&file).contains("git_history"));
    pages.choose("Applies to", project.root.to_str().unwrap());
    pages.wait_for("Inherited:");
    pages.activate("Remove apply_patch");
    pages.wait_until_gone("Inherited:");
    wait_until(|| project.read(&file).ends_with("[\"exec_command\"]\n"));
    pages.activate("Remove exec_command");
    pages.wait_for("Set to an empty list");
    wait_until(|| project.read(&file).ends_with("tools-deny = []\n"));
    assert_eq!(project.serve(&[]).tools().as_array().unwrap().len(), 35);
}

#[test]
fn a_bad_value_is_refused_in_plain_words_and_a_mistake_in_the_file_is_pointed_out() {
    let project = Project::new(&[]);
    let file = project.home.join("config.toml");
    project.write(&file, "");
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");
    pages.visit("Settings");

    pages.enter("Budget", "16,000");
    pages.wait_for("Expected a number from 256 to 64000.");
    assert_eq!(pages.evaluate("document.activeElement.value"), "16,000");
    pages.enter("Host ports", "0");
    pages.wait_for("Expected a number from 1 to 65535.");
    assert_eq!(project.read(&file), "");

    pages.visit("Approvals");
    project.write(&file, "teir = 'readonly'\n");
    pages.wait_for("`teir` is not a setting; the nearest is `tier`.");
    project.write(&file, "tier = 'readonly'\n");
    pages.wait_until_gone("No new client");
}
