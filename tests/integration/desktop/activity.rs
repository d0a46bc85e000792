//! The timeline, and stopping and undoing from it.

use super::*;

#[test]
fn stop_ends_a_command_and_undo_works_after_the_agent_has_gone() {
    let project = Project::repository(&[("a", "one\n"), ("b", "kept\n")]);
    let screen = Screen::new(&project);
    let (pages, mut server) = (Pages::open(&screen, "Adwaita"), project.serve(&[]));
    server.patch(&[replace("a", "one", "<img src=x> \u{202e}"), delete("b")]);
    let sleeper =
        server.start_in_background(python("import time; print('dozing'); time.sleep(600)"));

    pages.visit("Activity");
    pages.click("python3");
    pages.click("Stop");
    wait_until(|| server.session("status", &sleeper)["status"] == "cancelled");

    drop(server);
    pages.click("a, b");
    pages.wait_for("<img src=x> \\u{202e}");
    // A stand-in has to start first.
    wait_until(|| {
        if pages.text().contains("Undo\n") && !project.has("b") {
            pages.click("Undo");
        }
        project.has("b")
    });
    pages.wait_for("Undo in a, b");
    pages.wait_for("· Undone");
    assert_eq!((project.read("a"), project.read("b")), ("one\n".into(), "kept\n".into()));
}

#[test]
fn stop_ends_a_validation_in_the_middle_of_a_stage() {
    let project = Project::repository(&[("slow.py", "import time; time.sleep(600)\n")]);
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");
    let mut server = project.serve(&["--validation-stage", "test=python3 slow.py"]);

    let call = server.begin("validate_changes", json!({ "mode": "full" }));
    pages.visit("Activity");
    pages.wait_for("slow.py");
    pages.click("Full validation");
    pages.wait_for("syntax");
    pages.click("Stop");
    assert_has(server.finish(call).text(), "it was stopped");
    wait_until(|| pages.text().matches("· Stopped").count() == 2);
    assert!(!pages.text().contains("Failed"));
}

#[test]
fn a_dev_server_is_linked_and_a_double_click_on_stop_undoes_nothing() {
    let project = Project::repository(&[("index.html", "hello")]);
    let screen = Screen::new(&project);
    let (pages, mut server) = (Pages::open(&screen, "Adwaita"), project.serve(&[]));
    let opened = project.folder.path().join("opened");
    let browser = format!("echo \"$1\" >'{}'", opened.display());
    project.script(project.folder.path().join("bin/xdg-open"), &browser);

    let id = server.start_in_background(python(
        "import http.server as h; s = h.HTTPServer(('', 0), h.SimpleHTTPRequestHandler)\n\
         print('up'); s.serve_forever()",
    ));
    let url = server.session("status", &id)["ports"][0]["url"].as_str().unwrap().to_owned();
    project.write("mine.txt", "saved meanwhile");

    pages.visit("Activity");
    pages.click("python3");
    wait_until(|| pages.text().matches(&url).count() == 2);
    pages.evaluate("document.querySelector('.pane > .cluster button').click()");
    wait_until(|| opened.exists() && project.read(&opened).trim() == url);

    pages.double_click(&screen, "Stop");
    pages.wait_for("· mine.txt");
    assert_eq!(server.session("status", &id)["status"], "cancelled");
    assert!(project.has("mine.txt") && !pages.text().contains("may be yours"));

    wait_until(|| {
        pages.click("Undo");
        pages.text().contains("Some of these changes may be yours")
    });
    assert!(project.has("mine.txt"));
}

#[test]
fn an_undo_by_force_is_worded_as_the_persons_own_act() {
    let project = Project::repository(&[("a", "one\r\nend\r\n")]);
    let screen = Screen::new(&project);
    let (pages, mut server) = (Pages::open(&screen, "Adwaita"), project.serve(&[]));
    server.patch(&[replace("a", "one", "two")]);
    project.write("a", "mine\r\nend\r\n");

    pages.visit("Activity");
    pages.wait_for("two");
    assert!(!pages.text().contains(['\\', '␍']));
    pages.click("Undo");
    pages.click("Overwrite them");

    let dialog = screen.dialog();
    pages.evaluate("document.querySelector('[aria-label=Approvals]').click()");
    pages.wait_for("Confirm your own undo");
    dialog.allow();
    wait_until(|| project.read("a") == "one\r\nend\r\n");
}

#[test]
fn the_timeline_is_grouped_can_be_searched_and_goes_back_to_the_start() {
    let project = Project::new(&[]);
    let screen = Screen::new(&project);
    let (pages, mut server) = (Pages::open(&screen, "Adwaita"), project.serve(&[]));
    let criteria = json!([{ "description": "It is there" }]);
    server.ok("task_create", json!({ "goal": "Begin the diary", "acceptanceCriteria": criteria }));
    server.patch(&[write("diary/first.txt", "1")]);
    server.ok("task_update", json!({ "status": "cancelled" }));
    (0..230).for_each(|day| drop(server.patch(&[write(&format!("day-{day}"), "x")])));
    let agent = Agent::new(&project, "claude-code");
    agent.prompt("Add an index");
    agent.write("index.txt", "all days");

    pages.visit("Activity");
    pages.wait_for("Add an index");
    pages.wait_for("index.txt");
    pages.wait_for("· claude-code");
    wait_until(|| {
        pages.evaluate("document.querySelector('[role=listbox]').scrollTop = 1e6");
        pages.text().contains("Begin the diary")
    });

    pages.enter("Search the timeline", "FIRST.t");
    wait_until(|| pages.count("[role=option]") == 1);
    pages.wait_for("diary/first.txt");
    pages.enter("Search the timeline", "an index");
    pages.wait_until_gone("diary/first.txt");
    wait_until(|| pages.count("[role=option]") == 1);
}
