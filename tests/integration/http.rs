//! The HTTP listener, its admin API, and the gateway.

use std::os::unix::fs::PermissionsExt;

use crate::harness::*;

fn listen(project: &Project, flags: &[&str]) -> (Listening, Route) {
    let server =
        Listening::start(project.command(PROGRAM).args(["serve", "--http", "0"]).args(flags), 1);
    let route = server.route(0, &token(project, &[]));
    (server, route)
}

fn token(project: &Project, flags: &[&str]) -> String {
    run(project.command(PROGRAM).arg("token").args(flags))
}

#[test]
fn nothing_but_health_is_served_without_the_token() {
    let project = Project::new(&[("a", "text")]);
    let (server, route) = listen(&project, &[]);
    assert_eq!(route.call("read_file", json!({ "path": "a" })).data()["text"], "text");
    assert_eq!(project.home.join("token").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let almost = token(&project, &[]).trim()[1..].to_owned();
    for stranger in [Route::to(&route.url), server.route(0, &almost), server.route(0, "")] {
        assert_eq!(stranger.send("POST", "{}").0, 401);
        assert_eq!(stranger.at("/admin/api/workspaces").status(), 401);
        assert_eq!(stranger.at("/healthz").status(), 200);
    }

    let renewed = server.route(0, &token(&project, &["--renew"]));
    assert_eq!(route.at("/admin/api/workspaces").status(), 401);
    assert_eq!(renewed.at("/admin/api/workspaces").status(), 200);
}

#[test]
fn a_token_may_be_given_but_not_a_weak_one_nor_none_beyond_loopback() {
    let project = Project::new(&[]);
    let serve = |token: &str| {
        let mut command = project.command(PROGRAM);
        command.args(["serve", "--http", "0"]).env("WORKGATE_TOKEN", token);
        command
    };
    let server = Listening::start(&mut serve("0123456789abcdef"), 1);
    assert_eq!(server.route(0, "0123456789abcdef").at("/admin/api/workspaces").status(), 200);
    assert!(!project.home.join("token").exists());

    assert_eq!(serve("short").output().unwrap().status.code(), Some(2));
    let open = project.workgate(&["serve", "--http", "0.0.0.0:0", "--no-auth"]);
    assert_has(text(&open.stderr), "would open 0.0.0.0:0 to other machines");
}

#[test]
fn a_foreign_host_or_origin_is_refused_unless_it_is_named() {
    let project = Project::new(&[]);
    let (_server, route) = listen(&project, &["--allowed-host", "*.tunnel.test"]);
    let status =
        |header, value: &str| route.at("/admin/api/workspaces").with(header, value).status();

    for host in ["evil.test", "localhost.evil.test", "tunnel.test.evil.test"] {
        assert_eq!(
            (status("Host", host), status("Origin", &format!("https://{host}"))),
            (403, 403)
        );
    }
    for host in ["localhost:1", "[::1]:1", "A.Tunnel.test"] {
        assert_eq!(
            (status("Host", host), status("Origin", &format!("https://{host}"))),
            (200, 200)
        );
    }
    assert_eq!((status("Origin", "null"), status("Origin", "http://192.0.2.1")), (403, 403));
}

#[test]
fn bodies_and_rates_are_bounded_and_strangers_do_not_use_up_the_owners_rate() {
    let project = Project::new(&[]);
    let (_server, route) = listen(&project, &[]);
    let (status, complaint) = route.send("POST", &" ".repeat(9 << 20));
    // The server may hang up before the client has finished sending.
    assert!(status == 413 || complaint.contains("io: "), "{status} {complaint}");
    let nested = "[".repeat(500) + &"]".repeat(500);
    let (status, refusal) =
        route.send("POST", &format!(r#"{{"method": "ping", "params": {nested}, "id": 7}}"#));
    assert_eq!(status, 400);
    assert_has(&refusal, r#""id":7"#);
    assert_has(&refusal, "the limit is 100");

    assert!((0..20_000).any(|_| Route::to(&route.url).status() == 429));
    assert!(!route.call("server_info", json!({})).is_error());
    assert!((0..20_000).any(|_| route.status() == 429));
}

#[test]
fn the_admin_api_tells_tools_workspaces_and_statistics_and_takes_no_orders() {
    let project = Project::new(&[]);
    let (_server, route) = listen(&project, &["--trace", "basic"]);
    route.call("list_dir", json!({}));
    let admin = |name: &str| route.at(&format!("/admin/api/{name}"));

    let tools = admin("tool-catalog").json()["tools"].take();
    assert_eq!(tools.as_array().unwrap().len(), 35);
    assert_eq!(
        (&tools[0]["name"], &tools[0]["tiers"]),
        (&json!("apply_patch"), &json!(["standard", "full"]))
    );
    assert_eq!(admin("workspaces").json()["workspaces"][0]["path"], json!(project.root));
    assert_eq!(column(&admin("trace-statistics").json()["statistics"], "tool"), ["list_dir"]);
    assert_eq!(admin("workspaces").send("POST", "{}").0, 405);
}

#[test]
fn a_route_of_the_gateway_has_its_own_token_and_tier_and_sees_nothing_of_the_others() {
    let outside = folder_outside();
    let (project, private) = (Project::new(&[]), outside.path().join("my notes"));
    project.write(private.join("plan"), "private words");
    let section = format!("[workspace.{:?}]\ngateway-tier = 'full'", project.root);
    project.write(project.home.join("config.toml"), section);
    let mut serve = project.command(PROGRAM);
    serve.args(["serve", "--http", "0", "--gateway", "0", "--trace", "basic", "."]).arg(&private);
    let server = Listening::start(&mut serve, 3);

    let tokens = [&[][..], &["--gateway", "."], &["--gateway", private.to_str().unwrap()]]
        .map(|flags| token(&project, flags));
    let [local, code, notes] = [0, 1, 2].map(|number| server.route(number, &tokens[number]));
    assert!(notes.url.ends_with("/w/my%20notes/mcp"));
    for (route, token) in [(0, 1), (1, 0), (1, 2), (2, 1)] {
        assert_eq!(server.route(route, &tokens[token]).send("POST", "{}").0, 401);
    }
    assert_eq!(code.at("/w/other/mcp").status(), 401);
    for path in ["/mcp", "/admin/api/workspaces"] {
        assert_eq!(server.route(1, &tokens[0]).at(path).with("Host", "localhost").status(), 404);
    }
    assert_eq!(local.at("/w/project/mcp").status(), 404);

    assert_eq!(notes.call("read_file", json!({ "path": "plan" })).data()["text"], "private words");
    notes.call("apply_patch", json!({ "operations": [write("a", "")] })).error("NOT_FOUND");

    let peek = code
        .call("exec_command", python(&format!("print(open({:?}).read())", private.join("plan"))));
    assert_has(peek.data()["stderr"].as_str().unwrap(), "FileNotFoundError");
    let id = json!({ "action": "get", "operationId": peek.data()["operationId"] });
    notes.call("operation_read", id).error("NOT_FOUND");
    let info = code.call("server_info", json!({ "detail": "full" })).data();
    assert_eq!(column(&info["workspaces"], "name"), ["project"]);
    assert_eq!(column(&info["statistics"], "tool"), ["exec_command"]);
}

#[test]
fn a_remote_caller_is_named_as_such_and_cannot_confirm_for_itself() {
    let project = Project::repository(&[("a", "one")]);
    project.write("a", "two");
    let flags = [
        "serve",
        "--gateway",
        "0",
        "--gateway-tier",
        "full",
        "--confirm",
        "none",
        "--computer-use",
    ];
    let server = Listening::start(project.command(PROGRAM).args(flags), 1);
    let route = server.route(0, &token(&project, &["--gateway", "."]));
    route.call("exec_command", line("git reset --hard")).error("APPROVAL_UNAVAILABLE");
    route.call("computer_use", json!({ "action": "status" })).error("NOT_FOUND");

    let approver = Approver::attach(&project);
    let call = std::thread::spawn(move || route.call("exec_command", line("git reset --hard")));
    let request = approver.next_request();
    assert_eq!(request["remote"], true);
    approver.answer(&request, "allow");
    assert_eq!(call.join().unwrap().data()["status"], "succeeded");
    assert_eq!(project.read("a"), "one");
}

#[test]
fn routes_may_not_lie_inside_each_other() {
    let project = Project::new(&[("inner/a", "")]);
    let refusal = project.workgate(&["serve", "--gateway", "0", ".", "inner"]);
    assert_has(text(&refusal.stderr), "Routes must be apart");
}
