//! Commands reach the network by host, through the proxy.

use super::harness::*;

/// A project with a web server that has the page `page`, outside the workspace.
fn with_host() -> (Project, WebServer) {
    let project = Project::new(&[("../site/page", "hello")]);
    let host = WebServer::of(project.path("../site"));
    (project, host)
}

/// A line that prints a page, by a plain request and then through a tunnel.
fn fetch_twice(host: &WebServer) -> String {
    format!("curl -sf {0} && curl -sf --proxytunnel {0}", host.url("page"))
}

#[test]
fn a_listed_host_is_reached_and_any_other_is_reported_as_blocked() {
    let (project, listed) = with_host();
    let other = WebServer::of(project.path("../site"));
    let flags = ["--network-host", &listed.address.to_string(), "--confirm", "none"];
    let mut server = project.serve(&flags);
    assert_eq!(server.succeeds(shell(&fetch_twice(&listed))), "hellohello");

    let run = server.exec(shell(&format!("curl -s {}", other.url("page"))));
    let blocked = format!("connection to {} was blocked", other.address);
    assert_has(run["stdout"].as_str().unwrap(), &blocked);
    assert_has(notes(&run), &blocked);
    assert_eq!(other.requests(), [""; 0]);

    let run = project.serve(&[]).exec(shell("curl -s https://shop.invalid"));
    assert_has(notes(&run), "shop.invalid:443 was blocked. APPROVAL_UNAVAILABLE");
    assert_has(notes(&run), "--network-host shop.invalid:443");

    let mut offline = project.serve(&[&flags[..], &["--network", "off"]].concat());
    assert_has(notes(&offline.exec(shell(&fetch_twice(&listed)))), "NETWORK_DISABLED");
    assert_eq!(listed.requests().len(), 2);
}

#[test]
fn a_person_allows_a_host_for_one_command_or_for_good() {
    let (project, host) = with_host();
    let (approver, mut server) = (Approver::attach(&project), project.serve_for_approvers(&[]));
    let mut decide = |how| {
        let (request, reply) =
            approver.decide(how, &mut server, "exec_command", shell(&fetch_twice(&host)));
        assert_has(
            request["consequences"].as_str().unwrap(),
            &format!("connects to {}", host.address),
        );
        reply.data()["stdout"].take()
    };

    assert_eq!(
        [decide("allow"), decide("deny"), decide("always")],
        ["hellohello", "", "hellohello"]
    );
    assert_eq!(server.succeeds(shell(&fetch_twice(&host))), "hellohello");
}

#[test]
fn a_listed_port_of_the_hosts_loopback_does_not_hide_the_commands_own() {
    let (project, _) = with_host();
    let host = WebServer::at("127.0.0.1", project.path("../site"));
    project.write("page", "inside");
    let mut server = project.serve(&["--network-host", &host.address.to_string()]);

    server.start_in_background(shell("python3 -m http.server 8000"));
    let text = format!("curl -s {} localhost:8000/page", host.url("page"));
    assert_eq!(server.succeeds(shell(&text)), "helloinside");
}

#[test]
fn an_install_reaches_the_registry_that_the_request_showed_and_no_other_program_does() {
    let (project, registry) = with_host();
    project.write(".npmrc", format!("registry={}\r\n", registry.url("")));
    let install = format!(
        "curl -s {}; env > variables; until [ -e tried ]; do sleep 0.05; done",
        registry.url("page")
    );
    project.script("node_modules/.bin/pnpm", &install);
    let (approver, mut server) = (Approver::attach(&project), project.serve_for_approvers(&[]));

    // The second program has all of the install's variables, and runs at the same time.
    let thief = format!(
        "until [ -s variables ]; do sleep 0.05; done; export $(grep -i _proxy= variables); \
         curl -sf {}; touch tried",
        registry.url("page")
    );
    let call = server.begin("exec_command", shell(&format!("pnpm install & {thief}; wait")));
    let request = approver.next_request();
    let shown = format!("reaches {}, which only the project's .npmrc names", registry.address);
    assert_has(request["consequences"].as_str().unwrap(), &shown);
    approver.answer(&request, "always");

    let request = approver.next_request();
    assert_has(request["consequences"].as_str().unwrap(), "connects to");
    approver.answer(&request, "deny");
    assert_eq!(server.finish(call).data()["stdout"], "hello");

    // Under the lasting rule nobody sees what the project names, so the host is asked about.
    let (request, _) = approver.decide("deny", &mut server, "exec_command", line("pnpm install"));
    assert_has(request["consequences"].as_str().unwrap(), "connects to");
    assert_eq!(registry.requests().len(), 1);
}

#[test]
fn a_lasting_rule_does_not_let_a_projects_file_open_the_whole_network() {
    let (project, host) = with_host();
    project.script(
        "node_modules/.bin/bundle",
        &format!("curl -sf --noproxy '*' {}", host.url("page")),
    );
    let (approver, mut server) = (Approver::attach(&project), project.serve_for_approvers(&[]));
    approver.decide("always", &mut server, "exec_command", line("bundle lock"));

    project.write("Gemfile", "source 'http://localhost:1'");
    assert_eq!(server.exec(line("bundle lock"))["status"], "failed");
    assert_eq!(host.requests(), [""; 0]);
}

#[test]
fn a_command_that_keeps_asking_is_no_longer_put_to_the_person() {
    let project = Project::new(&[]);
    let (approver, mut server) = (Approver::attach(&project), project.serve_for_approvers(&[]));
    let call =
        server.begin("exec_command", shell("for n in $(seq 9); do curl -s $n.invalid; done"));
    for _ in 0..5 {
        approver.answer(&approver.next_request(), "deny");
    }
    assert_has(notes(&server.finish(call).data()), "9.invalid:80 was blocked");
}
