//! The first start, and the packaged app.

use super::*;

#[test]
fn the_first_start_connects_a_client_and_installs_a_language_server() {
    let project = Project::new(&[]);
    let user = project.folder.path().join("user");
    project.write(user.join(".claude/settings.json"), "{}");
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");

    pages.click("Connect Claude Code");
    pages.wait_for("Restart Claude Code to finish.");
    pages.wait_for("Set up");
    assert_has(project.read(user.join(".claude.json")), "--pre-approved");
    assert_has(project.read(user.join(".claude/settings.json")), "PostToolUse");

    // An installation waits for this lock, so its progress is sure to be seen.
    let servers = project.home.join("language-servers");
    std::fs::create_dir_all(&servers).unwrap();
    let lock = std::fs::File::open(servers).unwrap();
    lock.lock().unwrap();
    pages.click("Install dockerfile");
    pages.wait_for("Installing");
    lock.unlock().unwrap();
    pages.wait_for("dockerfile\nInstalled");
    let listed = run(project.command(PROGRAM).arg("language-servers"));
    assert_has(listed.lines().find(|line| line.starts_with("dockerfile")).unwrap(), "installed");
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
