//! The dialog, its notification, and the page of requests and decisions.

use super::*;

#[test]
fn a_reset_runs_after_a_click_on_allow_and_after_nothing_else() {
    let project = with_uncommitted_work();
    let screen = Screen::new(&project);
    let (_app, mut server) = (screen.start_app(), project.serve(&[]));

    let call = reset(&mut server);
    screen.dialog().deny();
    assert_has(server.finish(call).error("APPROVAL_DENIED"), "the user said no");

    for keys in ["Return", "Escape", "Right Right space", "Tab Tab Tab End KP_Enter Escape"] {
        let call = reset(&mut server);
        screen.window(DIALOG).focus();
        // From its first moment on, until it takes the keys.
        wait_until(|| {
            screen.xdotool(&format!("key {keys} sleep 0.1"));
            screen.find(DIALOG).is_none()
        });
        server.finish(call).error("APPROVAL_DENIED");
    }
    assert_eq!(project.read("a"), "two\n");

    let call = reset(&mut server);
    screen.dialog().allow();
    assert_eq!(server.finish(call).data()["status"], "succeeded");
    assert_eq!(project.read("a"), "one\n");
}

#[test]
fn the_dialog_closes_when_its_request_is_cancelled_or_answered_elsewhere() {
    let project = with_uncommitted_work();
    let screen = Screen::new(&project);
    let (_app, mut server) = (screen.start_app(), project.serve(&[]));
    let wait_until_closed = || wait_until(|| screen.find(DIALOG).is_none());

    let call = reset(&mut server);
    screen.window(DIALOG);
    server.send(json!({ "method": "notifications/cancelled", "params": { "requestId": call } }));
    wait_until_closed();

    let approver = Approver::attach(&project);
    let call = reset(&mut server);
    screen.window(DIALOG);
    approver.answer(&approver.next_request(), "deny");
    server.finish(call).error("APPROVAL_DENIED");
    wait_until_closed();
    assert_eq!(project.read("a"), "two\n");
}

#[test]
fn approvals_outlast_the_window_and_a_restart_of_either_side() {
    let project = with_uncommitted_work();
    let screen = Screen::new(&project);
    let mut server = project.serve(&[]);
    let app = screen.start_app();
    screen.window("Workgate").focus();
    screen.xdotool("key alt+F4");
    wait_until(|| screen.find("Workgate").is_none());

    let call = reset(&mut server);
    screen.window(DIALOG);
    // A second launch ends at once, and the first shows its window.
    run(&mut screen.command(screen.install("app-shipped")));
    screen.window("Workgate");

    drop(app);
    wait_until(|| screen.find(DIALOG).is_none());
    let _app = screen.start_app();
    screen.dialog().deny();
    server.finish(call).error("APPROVAL_DENIED");

    reset(&mut server);
    screen.window(DIALOG);
    server.kill();
    wait_until(|| screen.find(DIALOG).is_none());

    let mut server = project.serve(&[]);
    let call = reset(&mut server);
    screen.dialog();
    wait_until(|| {
        screen.xdotool("key ctrl+alt+y sleep 0.2").is_empty() && screen.find(DIALOG).is_none()
    });
    assert_eq!(server.finish(call).data()["status"], "succeeded");
}

#[test]
fn an_agents_request_is_announced_on_the_session_bus_and_shows_what_will_be_lost() {
    let project = with_uncommitted_work();
    let (screen, log) = (Screen::new(&project), project.folder.path().join("bus.log"));
    let _bus = screen.start_bus(&log);
    let (pages, mut server) = (Pages::open(&screen, "Adwaita"), project.serve(&[]));
    pages.visit("Approvals");

    let first = reset(&mut server);
    wait_until(|| project.read(&log).contains("An agent in project waits for your approval"));
    assert!(!project.read(&log).contains("reset"), "an agent's words are left out");
    pages.wait_for("git reset --hard");
    assert_eq!(pages.evaluate("document.querySelector('.diff-code-delete').innerText"), "two");

    let second = server.begin("exec_command", line("git reset --hard HEAD"));
    wait_until(|| pages.count(".request") == 2);
    // The dialog would be in the pointer's way.
    screen.xdotool(&format!("windowmove --sync {} 0 700", screen.window(DIALOG).id()));
    pages.double_click(&screen, "Deny");
    server.finish(first).error("APPROVAL_DENIED");
    screen.dialog().allow();
    assert_eq!(server.finish(second).data()["status"], "succeeded");

    pages.wait_for("Allowed by you");
    assert_eq!(pages.count(".decision"), 2);
    assert!(!pages.text().contains("APPROVAL"));
    assert_eq!(project.read(&log).matches("waits for your approval").count(), 2);
}

#[test]
fn a_remote_client_is_let_in_at_the_dialog_and_shut_out_on_the_page() {
    let project = Project::new(&[]);
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");
    let gateway = Listening::start(project.command(PROGRAM).args(["serve", "--gateway", "0"]), 1);
    let client = OAuthClient::register(&gateway.urls[0], "<b>Chat</b>");
    pages.visit("Approvals");

    let page = client.begin(&[]);
    pages.wait_for(page.between(r#"class="code">"#, "<"));
    screen.dialog().allow();
    let tokens = client.redeem(&client.go_on(&page).redirect_parameters()["code"], &[]);
    assert!(client.is_admitted(&tokens));

    pages.wait_for("<b>Chat</b> at chat.test has the readonly tier");
    pages.click("Revoke <b>Chat</b>");
    pages.wait_until_gone("has the readonly tier");
    assert!(!client.is_admitted(&tokens));
}

/// This takes a minute, since the real program's time-outs go by the real clock.
#[test]
fn a_late_answer_an_expired_request_and_a_silent_client_are_each_shown_as_that() {
    let project = with_uncommitted_work();
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");
    add_workspace(&pages, &project.root);
    start_endpoint(&pages, &project).1.call("server_info", json!({}));
    pages.wait_for("1 client connected");

    let (approver, mut server) = (Approver::attach(&project), project.serve(&[]));
    let overwrite = |path| json!({ "operations": [write(path, "{}")] });
    let late = server.begin("apply_patch", overwrite(".mcp.json"));
    let request = approver.next_request();
    server.begin("apply_patch", overwrite(".vscode/tasks.json"));
    server.finish(late).error("APPROVAL_PENDING");
    approver.answer(&request, "allow");

    pages.wait_for("(idle)");
    pages.wait_for("1 client connected");
    pages.visit("Approvals");
    pages.wait_for("Allowed, not yet run");
    pages.wait_for("Expired");
    assert_eq!(pages.count(".decision"), 2);
}
