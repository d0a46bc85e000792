//! Release 1's routes keep working, with the tokens that it stored. The rest of what it promises is
//! held by the quick lane, and by a test of the app.

use crate::harness::release::{Release, assert_keeps_shape};
use crate::harness::*;

#[test]
fn its_routes_answer_with_the_fields_that_they_had_to_the_tokens_that_it_stored() {
    let release = Release::first();
    let project = release.unpack();
    let local_token = project.read(project.home.join("token"));
    let gateway_token = project.read(project.database().with_file_name("gateway-token"));

    let mut serve = project.command(PROGRAM);
    let server = Listening::start(serve.args(["serve", "--http", "0", "--gateway", "0"]), 2);
    let local = server.route(0, &local_token).at("/mcp");
    let gateway = server.route(1, &gateway_token).at("/w/project/mcp");

    for route in [&local, &gateway] {
        assert_eq!(route.at("/healthz").status(), 200);
        let read = route.call("read_file", json!({ "path": "report.txt" }));
        assert_eq!(read.data()["text"], "made");
    }
    for recorded in release.items("routes.jsonl") {
        let path = recorded["path"].as_str().unwrap();
        assert_keeps_shape(&local.at(path).json(), &recorded["body"], path);
    }
}
