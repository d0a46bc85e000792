//! A server in the background is reached by other commands and from the person's browser.

use std::net::{TcpListener, TcpStream};

use super::harness::*;

/// Starts a server on all addresses, and returns its result once it listens.
fn start_server(server: &mut Server, port: u16) -> Value {
    let id = server.start_in_background(python(&format!(
        "import http.server as h; s = h.HTTPServer(('', {port}), h.SimpleHTTPRequestHandler)\n\
         print('up'); s.serve_forever()"
    )));
    server.session("status", &id)
}

/// A port below those that the system hands out, so that no other test gets it meanwhile.
fn free_port(from: u16) -> u16 {
    (from..).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

#[test]
fn a_server_is_published_on_loopback_for_as_long_as_it_runs() {
    let (project, port) = (Project::new(&[("index.html", "hello")]), free_port(21_100));
    let mut server = project.serve(&["--confirm", "none"]);
    let run = start_server(&mut server, port);
    let url = format!("http://localhost:{port}");
    assert_eq!(run["ports"], json!([{ "port": port, "url": url }]));

    assert_eq!(run["nextAction"]["arguments"]["action"], "status");

    assert_has(http_get(&url).unwrap(), "hello");
    assert!(TcpStream::connect(("127.0.0.2", port)).is_err());
    for network in [false, true] {
        let fetch = with(shell(&format!("curl -s {url}")), json!({ "network": network }));
        assert_eq!(server.succeeds(fetch), "hello");
    }

    assert!(server.session("kill", &run["sessionId"])["ports"].is_null());
    wait_until(|| http_get(&url).is_none());
}

#[test]
fn a_port_that_is_taken_or_is_workgates_own_is_published_under_another_number() {
    let project = Project::new(&[("index.html", "hello")]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = free_port(21_200);
    let desktop = json!({ "workspaces": { "/a": { "port": own } } });
    project.write(project.home.join("desktop.json"), desktop.to_string());
    let mut server = project.serve(&[]);

    for port in [taken.local_addr().unwrap().port(), own] {
        let run = start_server(&mut server, port);
        let url = run["ports"][0]["url"].as_str().unwrap();
        assert!(run["ports"][0]["port"] == port && !url.ends_with(&format!(":{port}")), "{run:#}");
        assert_has(http_get(url).unwrap(), "hello");
    }
}

#[test]
fn nothing_is_published_under_the_allow_list() {
    let (project, port) = (Project::new(&[]), free_port(21_300));
    let mut server = project.serve(&["--commands", "listed"]);
    assert!(start_server(&mut server, port)["ports"].is_null());
    assert_eq!(http_get(&format!("http://localhost:{port}")), None);
}
