//! The list of workspaces, and their endpoints.

use super::*;

#[test]
fn a_folder_is_added_given_a_tier_and_served_over_http_by_an_endpoint_that_comes_back() {
    let project = Project::new(&[("a", "text")]);
    let settings = project.home.join("config.toml");
    project.write(&settings, "# mine\r\nbudget = 900 # why\r\n");
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");

    add_workspace(&pages, &project.root);
    let (port, route) = start_endpoint(&pages, &project);
    assert_eq!(route.call("server_info", json!({})).data()["tier"], "full");
    pages.choose("Tier", "readonly");
    wait_until(|| project.read(&settings).contains("tier = \"readonly\"\r\n"));
    assert!(project.read(&settings).starts_with("# mine\r\nbudget = 900 # why\r\n"));

    wait_until(|| {
        let (_, catalogue) = route.at("/admin/api/workspaces").send("GET", "");
        catalogue.contains(r#""tier":"readonly""#)
    });
    assert_eq!(route.call("server_info", json!({})).data()["tier"], "readonly");

    let overview = "window.__TAURI_INTERNALS__.invoke('overview')";
    let endpoint = || {
        let runtimes = pages.evaluate(overview)["workspaces"][0]["runtimes"].take();
        let is_wanted = |each: &&Value| {
            each["endpoint"] == "http" && each["workspaces"][0]["tier"] == "readonly"
        };
        runtimes.as_array()?.iter().find(is_wanted)?["pid"].as_u64()
    };
    wait_until(|| endpoint().is_some());
    let first = endpoint().unwrap();
    run(project.command("sh").args(["-c", &format!("kill -9 {first}")]));
    wait_until(|| {
        endpoint().is_some_and(|now| now != first) && route.at("/healthz").status() == 200
    });

    // The button moves when the notice of the failure goes.
    pages.wait_for("Running");
    pages.click("Stop endpoint");
    pages.wait_for("Start endpoint");
    wait_until(|| route.at("/healthz").status() == 0);
    assert_eq!(pages.evaluate("document.querySelector('.port').value"), port.to_string());
}

#[test]
fn two_folders_of_one_name_are_told_apart_and_share_neither_a_port_nor_a_clients_file() {
    let project = Project::new(&[]);
    let [one, two] = ["one/app", "two/app"].map(|name| project.path(name));
    [&one, &two].iter().for_each(|folder| project.write(folder.join("a"), ""));
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");

    add_workspace(&pages, &one);
    let (port, route) = start_endpoint(&pages, &project);
    pages.wait_for("Running");
    std::fs::remove_dir_all(&one).unwrap();
    pages.wait_for("Not running");
    wait_until(|| route.at("/healthz").status() == 0);
    project.write(one.join("a"), "cloned anew");
    wait_until(|| route.at("/healthz").status() == 200);
    assert_eq!(route.call("read_file", json!({ "path": "a" })).data()["text"], "cloned anew");

    add_workspace(&pages, &two);
    pages.wait_for("\none/app\n");
    pages.wait_for("\ntwo/app\n");
    pages.enter("Port", &port.to_string());
    pages.wait_for(&format!("Port {port} belongs to {}", one.display()));

    let command = "workgate install claude-code --project";
    pages.wait_for(&format!("run {command} in"));
    for folder in [one, two] {
        run(screen.command(PROGRAM).args(command.split(' ').skip(1)).current_dir(&folder));
        assert!(folder.join(".mcp.json").exists());
    }
}

#[test]
fn a_project_shows_its_present_sandbox_and_stays_while_it_has_a_client() {
    let project = Project::new(&[]);
    let screen = Screen::new(&project);
    let pages = Pages::open(&screen, "Adwaita");
    add_workspace(&pages, &project.root);
    pages.wait_for("Commands are confined");
    project.write(project.home.join("config.toml"), "sandbox = 'off'\n");
    pages.wait_for("The sandbox is off");
    assert_eq!(pages.count(".checklist .good"), 0);

    let mut server = project.serve(&[]);
    server.tools();
    pages.wait_for("1 client connected");
    pages.click("Remove from list");
    pages.wait_for("It stays in the list while a client is connected.");
    assert_has(project.read(project.home.join("desktop.json")), project.root.to_str().unwrap());

    drop(server);
    pages.wait_for("No client connected");
    wait_until(|| {
        pages.evaluate("document.querySelector('.pane-header button')?.click()");
        pages.text().contains("No workspaces yet")
    });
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
