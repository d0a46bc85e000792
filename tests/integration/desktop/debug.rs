//! The trace of calls.

use super::*;

#[test]
fn the_debug_page_switches_the_trace_on_and_follows_ten_thousand_calls() {
    let project = Project::new(&[("a", "text")]);
    let screen = Screen::new(&project);
    let (pages, mut server) = (Pages::open(&screen, "Adwaita"), project.serve(&[]));
    server.tools();
    pages.wait_for("1 client connected");
    pages.visit("Debug");
    pages.click("Detailed");
    wait_until(|| {
        server.call("read_file", json!({ "path": "missing.txt" }));
        project.home.join("trace.ndjson").exists()
    });
    pages.click("Not found");
    pages.wait_for("missing.txt");

    (0..10_000).for_each(|_| drop(server.call("stat_file", json!({ "path": "a" }))));
    server.ok("list_dir", json!({}));
    pages.wait_for("10,00");
    assert!(pages.count("[role=option]") < 100);
    pages.choose("Filter by tool", "list_dir");
    pages.wait_for("1 of 10,00");
}

#[test]
fn a_failure_has_its_message_and_a_wait_for_the_person_is_set_apart() {
    let project = with_uncommitted_work();
    let screen = Screen::new(&project);
    let (pages, mut server) =
        (Pages::open(&screen, "Adwaita"), project.serve(&["--trace", "basic"]));
    pages.visit("Debug");

    server.patch_fails("NO_MATCH", &[replace("a", "three", "four")]);
    pages.wait_for("was not found");
    server.exec(shell("exit 1"));
    pages.wait_for("The command ended with exit code 1.");
    pages.wait_for("Failed");

    let call = reset(&mut server);
    screen.dialog().allow();
    server.finish(call).data();
    pages.wait_for("more for you");
}
