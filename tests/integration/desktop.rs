//! The real app under Xvfb, with real runtimes. With `SCREENSHOTS` set to a folder, the tour leaves
//! a picture of each page there.

use std::path::Path;

use crate::harness::*;

const DIALOG: &str = "Workgate approval";

fn with_uncommitted_work() -> Project {
    let project = Project::repository(&[("a", "one\n")]);
    project.write("a", "two\n");
    project
}

fn reset(server: &mut Server) -> u64 {
    server.begin("exec_command", line("git reset --hard"))
}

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
fn stop_ends_a_command_and_undo_works_after_the_agent_has_gone() {
    let project = Project::repository(&[("a", "one\n"), ("b", "kept\n")]);
    let screen = Screen::new(&project);
    let (pages, mut server) = (Pages::open(&screen, "Adwaita"), project.serve(&[]));
    server.patch(&[replace("a", "one", "<img src=x> \u{202e}"), delete("b")]);
    let sleeper =
        server.start_in_background(python("import time; print('dozing'); time.sleep(600)"));

    pages.click("Activity");
    pages.click("python3");
    pages.click("Stop");
    wait_until(|| server.session("status", &sleeper)["status"] == "cancelled");

    drop(server);
    pages.click("apply_patch");
    pages.wait_for("<img src=x> \\u{202e}");
    wait_until(|| {
        pages.click("Undo");
        project.has("b")
    });
    assert_eq!((project.read("a"), project.read("b")), ("one\n".into(), "kept\n".into()));
}

#[test]
fn the_debug_page_switches_the_trace_on_and_follows_ten_thousand_calls() {
    let project = Project::new(&[("a", "text")]);
    let screen = Screen::new(&project);
    let (pages, mut server) = (Pages::open(&screen, "Adwaita"), project.serve(&[]));
    server.tools();
    pages.wait_for("1 client connected");
    pages.click("Debug");
    pages.click("Detailed");
    wait_until(|| {
        server.call("read_file", json!({ "path": "missing.txt" }));
        project.home.join("trace.ndjson").exists()
    });
    pages.click("NOT_FOUND");
    pages.wait_for("missing.txt");

    (0..10_000).for_each(|_| drop(server.call("stat_file", json!({ "path": "a" }))));
    server.ok("list_dir", json!({}));
    pages.wait_for("10,00");
    assert!(
        pages.evaluate("document.querySelectorAll('[role=option]').length").as_u64() < Some(100)
    );
    pages.choose("Filter by tool", "list_dir");
    pages.wait_for("1 of 10,00");
}

#[test]
fn a_folder_is_added_given_a_tier_and_served_over_http_by_an_endpoint_that_comes_back() {
    let project = Project::new(&[("a", "text")]);
    let settings = project.home.join("config.toml");
    project.write(&settings, "# mine\r\nbudget = 900 # why\r\n");
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");

    pages.enter("Folder path", project.root.to_str().unwrap());
    pages.choose("Tier", "readonly");
    wait_until(|| project.read(&settings).contains("tier = \"readonly\"\r\n"));
    assert!(project.read(&settings).starts_with("# mine\r\nbudget = 900 # why\r\n"));

    let port = Route::free_port();
    pages.enter("Port", &port.to_string());
    let token = run(project.command(PROGRAM).arg("token"));
    let route = Route::to(&format!("http://127.0.0.1:{port}/mcp"));
    let route = route.with("Authorization", format!("Bearer {}", token.trim()));
    wait_until(|| route.at("/healthz").status() == 200);
    assert_eq!(route.call("server_info", json!({})).data()["tier"], "readonly");

    let overview = "window.__TAURI_INTERNALS__.invoke('overview')";
    let endpoint = || {
        let runtimes = pages.evaluate(overview)["workspaces"][0]["runtimes"].take();
        runtimes.as_array()?.iter().find(|each| each["endpoint"] == "http")?["pid"].as_u64()
    };
    wait_until(|| endpoint().is_some());
    let first = endpoint().unwrap();
    run(project.command("sh").args(["-c", &format!("kill -9 {first}")]));
    wait_until(|| {
        endpoint().is_some_and(|now| now != first) && route.at("/healthz").status() == 200
    });

    // The button moves when the notice of the failure goes.
    wait_until(|| !pages.text().contains("Restarting"));
    pages.click("Stop endpoint");
    pages.wait_for("Start endpoint");
    wait_until(|| route.at("/healthz").status() == 0);
}

#[test]
fn every_page_shows_its_part_of_a_piece_of_work_in_both_themes() {
    for (theme, name) in [("Adwaita", "light"), ("Adwaita:dark", "dark")] {
        let project = Project::package("inflection");
        project.commit_all_in(".");
        project.write(project.home.join("config.toml"), "trace = 'detailed'\n");
        let screen = Screen::new(&project);
        let pages = Pages::open(&screen, theme);
        let photograph = |title: &str, page: &str| {
            if let Some(folder) = std::env::var_os("SCREENSHOTS") {
                let file = Path::new(&folder).join(format!("{page}-{name}.png"));
                screen.photograph(screen.window(title).id(), &file);
            }
        };
        let visit = |page: &str, words: &str, suffix: &str| {
            pages.click(page);
            pages.wait_for(words);
            photograph("Workgate", &format!("{page}{suffix}"));
        };
        let is_dark = pages.evaluate("matchMedia('(prefers-color-scheme: dark)').matches");
        assert_eq!(is_dark, name == "dark");
        for (page, advice) in [
            ("Workspaces", "Add"),
            ("Activity", "workspace"),
            ("Approvals", "request"),
            ("Debug", "call"),
        ] {
            visit(page, advice, "-empty");
        }

        let mut server = project.serve(&[]);
        let criteria = json!([{ "description": "Spaces become dashes too" }]);
        server.ok(
            "task_create",
            json!({ "goal": "Let dasherize handle spaces", "acceptanceCriteria": criteria }),
        );
        server.ok("find_references", json!({ "symbol": "dasherize" }));
        server.succeeds(line("git status --short"));
        let new = "re.sub(r'[_ ]+', '-', word.strip())";
        server.patch(&[replace("inflection/__init__.py", "word.replace('_', '-')", new)]);
        server.ok("validate_changes", json!({}));

        visit("Workspaces", "Commands write only to the workspace", "");
        pages.click("Activity");
        pages.click("apply_patch");
        pages.wait_for("word.strip()");
        visit("Activity", "Spaces become dashes too", "");
        pages.click("Debug");
        pages.click("find_references");
        visit("Debug", "dasherize", "");
        visit("Statistics", "p95", "");
        visit("Settings", "Repeated calls", "");

        let call = reset(&mut server);
        let dialog = screen.dialog();
        photograph(DIALOG, "Dialog");
        screen.xdotool(&format!("windowminimize --sync {}", dialog.id()));
        visit("Approvals", "git reset --hard", "");
        pages.click("Deny");
        server.finish(call).error("APPROVAL_DENIED");
    }
}

#[test]
fn the_unpacked_package_runs_elsewhere_and_cannot_be_steered() {
    let project = with_uncommitted_work();
    let (folder, screen) = (project.folder.path(), Screen::new(&project));
    let mut package = project.command(repository_file("desktop/package"));
    let deb = run(package.arg(PROGRAM).arg(fixture("app-shipped")).arg(folder));
    run(project.command("dpkg-deb").args(["-x", deb.trim()]).arg(folder));
    assert_has(project.read("../usr/share/applications/workgate.desktop"), "Icon=workgate");
    assert!(project.has("../usr/share/icons/hicolor/scalable/apps/workgate.svg"));

    let mut app = screen.command(folder.join("usr/bin/workgate-desktop"));
    let app = screen.start(app.env("TAURI_WEBVIEW_AUTOMATION", "true"));
    let variables = std::fs::read(format!("/proc/{}/environ", app.0.id())).unwrap();
    assert!(!text(&variables).contains("AUTOMATION"));

    let mut server = Server::start(project.command(folder.join("usr/bin/workgate")).arg("serve"));
    let call = reset(&mut server);
    screen.dialog().allow();
    assert_eq!(server.finish(call).data()["changedFiles"], json!(["a"]));
}

#[test]
fn stop_ends_a_validation_in_the_middle_of_a_stage() {
    let project = Project::repository(&[("slow.py", "import time; time.sleep(600)\n")]);
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");
    let mut server = project.serve(&["--validation-stage", "test=python3 slow.py"]);

    let call = server.begin("validate_changes", json!({ "mode": "full" }));
    pages.click("Activity");
    pages.wait_for("slow.py");
    pages.click("full validation");
    pages.wait_for("syntax");
    pages.click("Stop");
    assert_has(server.finish(call).text(), "it was stopped");
}

#[test]
fn the_app_serves_the_folder_and_the_endpoint_that_release_1_remembered() {
    let project = release::Release::first().unpack();
    let known_folders = project.home.join("desktop.json");
    let port = Route::free_port();
    project.write(
        &known_folders,
        project.read(&known_folders).replace(": 8765", &format!(": {port}")),
    );

    let screen = Screen::new(&project);
    let _app = screen.start_app();
    let token = project.read(project.home.join("token"));
    let route = Route::to(&format!("http://127.0.0.1:{port}/mcp"))
        .with("Authorization", format!("Bearer {}", token.trim()));
    wait_until(|| route.at("/healthz").status() == 200);
    assert_eq!(route.call("read_file", json!({ "path": "report.txt" })).data()["text"], "made");
}
