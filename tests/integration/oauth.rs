//! OAuth on the gateway: with the official clients, through a tunnel, and with steps done wrong.

use crate::harness::*;

/// This runs in namespaces of its own, where a public address is just another name for loopback.
const THROUGH_A_TUNNEL: &str = r#"set -e
    ip link set lo up; ip address add 100.200.0.1/32 dev lo; mount --bind ../hosts /etc/hosts
    "$1" approvals watch --json > ../requests &
    "$1" serve --gateway 8788 --allowed-host tunnel.test --ca-file "$PWD/../certificate.pem" &
    node "$2/tunnel.js" ../certificate.pem ../key.pem 8788 &
    until curl --silent --fail --cacert ../certificate.pem https://tunnel.test/healthz &&
        ! "$1" doctor | grep -q 'no approver'; do sleep 0.1; done
    export NODE_EXTRA_CA_CERTS=../certificate.pem
    node "$2/oauth.js" "$1" https://tunnel.test/w/project/mcp https://chat.test/client.json"#;

fn project() -> Project {
    let project = Project::new(&[("a", "text")]);
    project.write("../other/b", "");
    project
}

/// Serves the project as the first route, and another folder as the second.
fn start_gateway(project: &Project, flags: &[&str]) -> Listening {
    let mut serve = project.command(PROGRAM);
    Listening::start(serve.args(["serve", ".", "../other", "--gateway"]).args(flags), 2)
}

fn listed_grants(project: &Project) -> Vec<Value> {
    let lines = run(project.command(PROGRAM).args(["approvals", "grants", "--json"]));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_refused(answer: &Answer, reason: &str) {
    assert_eq!((answer.status, answer.field("error").as_str()), (400, "invalid_grant"));
    assert_has(answer.field("error_description"), reason);
}

#[test]
fn the_typescript_client_connects_refreshes_and_is_shut_out() {
    let project = project();
    let (gateway, _approver) = (start_gateway(&project, &["0"]), Approver::attach(&project));
    let script = repository_file("tests/node/oauth.js");
    assert_has(
        run(project.command("node").arg(script).args([PROGRAM, &gateway.urls[0]])),
        "shut out",
    );
}

#[test]
fn the_python_client_connects_refreshes_and_is_shut_out() {
    let project = project();
    let (gateway, _approver) = (start_gateway(&project, &["0"]), Approver::attach(&project));
    let mut python = project.command("python3");
    python.arg(repository_file("tests/python/oauth.py")).env("PYTHONPATH", fixture("python-sdk"));
    assert_has(run(python.args([PROGRAM, &gateway.urls[0]])), "shut out");
}

#[test]
fn a_client_with_a_metadata_document_connects_through_a_tunnel() {
    let project = project();
    let names = ["tunnel.test", "chat.test"];
    let identity = rcgen::generate_simple_self_signed(names.map(str::to_owned)).unwrap();
    project.write("../certificate.pem", identity.cert.pem());
    project.write("../key.pem", identity.signing_key.serialize_pem());
    project.write("../hosts", format!("100.200.0.1 {}\n", names.join(" ")));

    let mut unshare = project.command("timeout");
    unshare.args(["--signal=KILL", "100", "unshare", "--map-root-user", "--net", "--pid"]);
    unshare.args(["--mount-proc", "--kill-child", "sh", "-c", THROUGH_A_TUNNEL, "sh", PROGRAM]);
    for proxy in ["https_proxy", "HTTPS_PROXY"] {
        unshare.env_remove(proxy);
    }
    assert_has(run(unshare.arg(repository_file("tests/node"))), "shut out");
    assert_has(
        project.read("../requests"),
        "the client's name is the one that chat.test publishes",
    );
}

#[test]
fn the_urls_follow_the_allowed_host_and_reveal_no_route() {
    let project = project();
    let gateway = start_gateway(&project, &["0", "--allowed-host", "tunnel.test"]);
    let route = Route::to(&gateway.urls[0]).with("Host", "Tunnel.test:443");

    let server = route.at("/.well-known/oauth-authorization-server").json();
    assert_eq!(server["issuer"], "https://tunnel.test");
    assert_eq!(server["token_endpoint"], "https://tunnel.test/oauth/token");
    assert_eq!(server["client_id_metadata_document_supported"], true);

    let client = OAuthClient::register(&gateway.urls[0], "Chat");
    for path in ["/w/project/mcp", "/w/no%20such/mcp"] {
        let metadata = format!("/.well-known/oauth-protected-resource{path}");
        assert_eq!(route.at(&metadata).json()["resource"], format!("https://tunnel.test{path}"));
        let challenge = format!(r#"Bearer resource_metadata="{}""#, route.at(&metadata).url);
        assert_eq!(client.get(path).headers["www-authenticate"], challenge);

        let foreign = Route::to(&gateway.urls[0]).with("Host", "evil.test");
        assert_eq!(foreign.at(&metadata).status(), 403);
    }
}

#[test]
fn only_the_person_at_the_approver_grants_whatever_the_settings_say() {
    let project = project();
    let gateway = start_gateway(&project, &["0", "--confirm", "none"]);
    let client = OAuthClient::register(&gateway.urls[0], "Chat\n  - harmless");
    let page = client.begin(&[]);
    assert_eq!(page.status, 503);
    assert_has(page.body, "workgate approvals watch");

    let approver = Approver::attach(&project);
    let page = client.begin(&[]);
    let request = approver.next_request();
    assert_eq!((&request["workspace"], &request["rule"]), (&json!(project.root), &Value::Null));
    let shown = run(project.command(PROGRAM).args(["approvals", "list"]));
    assert_has(&shown, r"from Chat\n  - harmless (connect)");
    assert_has(&shown, "gives chat.test the readonly tier");
    assert_has(&shown, &format!("shows the code {}\n", page.between(r#"class="code">"#, "<")));
    assert_eq!(client.post(page.between("url=", "\""), "allow=yes").status, 405);

    approver.answer(&request, "deny");
    let origin = Route::to(&gateway.urls[0]).at("").url;
    let expected = [("error", "access_denied"), ("iss", &origin), ("state", "a b&c")];
    let expected = expected.map(|(name, value)| (name.to_owned(), value.to_owned()));
    assert_eq!(client.go_on(&page).redirect_parameters(), expected.into());
    assert_eq!(listed_grants(&project), [] as [Value; 0]);

    let page = client.begin(&[]);
    approver.answer(&approver.next_request(), "allow");
    assert!(client.go_on(&page).redirect_parameters().contains_key("code"));
    assert_eq!(client.go_on(&page).status, 403, "one consent gives one code");
    let audit = run(project.command(PROGRAM).args(["approvals", "audit"]));
    assert_has(audit, "the readonly tier for chat.test\n    allowed by an approver");
}

#[test]
fn a_wrong_request_gets_a_page_and_troubles_nobody() {
    let project = project();
    let (gateway, _approver) = (start_gateway(&project, &["0"]), Approver::attach(&project));
    let client = OAuthClient::register(&gateway.urls[0], "Chat");
    let no_route = gateway.urls[0].replace("project", "nothing");

    for (change, error) in [
        (("redirect_uri", "https://evil.test/back"), "invalid_redirect_uri"),
        (("client_id", "unknown"), "invalid_client"),
        (("client_id", "https://127.0.0.1/client.json"), "not public"),
        (("client_id", "http://chat.test/client.json"), "not HTTPS"),
        (("code_challenge_method", "plain"), "PKCE with S256"),
        (("code_challenge", ""), "missing field `code_challenge`"),
        (("response_type", "token"), "unsupported_response_type"),
        (("resource", ""), "has named no resource"),
        (("resource", &no_route), "invalid_target"),
        (("resource", "https://evil.test/w/project/mcp"), "invalid_target"),
    ] {
        let page = client.begin(&[change]);
        assert_eq!((page.status, page.headers.get("location")), (400, None));
        assert_has(page.body, error);
    }
    assert_has(text(&project.workgate(&["approvals", "list"]).stdout), "No request is waiting");
}

#[test]
fn the_only_route_needs_no_name_and_a_url_may_end_in_a_slash() {
    let project = project();
    let gateway = Listening::start(project.command(PROGRAM).args(["serve", "--gateway", "0"]), 1);
    let client = OAuthClient::register(&format!("{}/", gateway.urls[0]), "Chat");
    let approver = Approver::attach(&project);

    let page = client.begin(&[("resource", "")]);
    approver.answer(&approver.next_request(), "allow");
    let code = &client.go_on(&page).redirect_parameters()["code"];
    assert!(client.is_admitted(&client.redeem(code, &[])));
}

#[test]
fn requests_and_registrations_are_bounded() {
    let project = project();
    let (gateway, approver) = (start_gateway(&project, &["0"]), Approver::attach(&project));
    let client = OAuthClient::register(&gateway.urls[0], "Chat");
    let tokens = client.redeem(&client.code(&approver), &[]);

    let statuses: Vec<_> = (0..10).map(|_| client.begin(&[]).status).collect();
    assert_eq!(statuses, [[200; 8].as_slice(), &[503; 2]].concat());

    let register = Route::to(&gateway.urls[0]).at("/oauth/register");
    let metadata = json!({ "redirect_uris": [REDIRECT_URI], "other": "x".repeat(20_000) });
    assert_has(register.send("POST", &metadata.to_string()).1, "invalid_client_metadata");
    let metadata = json!({ "redirect_uris": [REDIRECT_URI] }).to_string();
    assert!((0..20_000).any(|_| register.send("POST", &metadata).0 == 429));
    assert!(client.is_admitted(&client.refresh(&tokens, &[])), "strangers shut nobody out");
}

#[test]
fn a_code_needs_its_own_verifier_client_and_route_and_a_replay_ends_the_grant() {
    let project = project();
    let (gateway, approver) = (start_gateway(&project, &["0"]), Approver::attach(&project));
    let client = OAuthClient::register(&gateway.urls[0], "Chat");
    let other = OAuthClient::register(&gateway.urls[1], "Chat");
    let code = client.code(&approver);

    for (change, reason) in [
        (("code_verifier", VERIFIER.to_lowercase().as_str()), "code_verifier"),
        (("redirect_uri", "https://chat.test/elsewhere"), "redirect_uri"),
        (("client_id", &other.id), "another client"),
        (("resource", &gateway.urls[1]), "another resource"),
    ] {
        assert_refused(&client.redeem(&code, &[change]), reason);
    }
    assert_eq!(client.redeem(&code, &[("code_verifier", "")]).field("error"), "invalid_request");

    let tokens = client.redeem(&code, &[]);
    assert_eq!(tokens.headers["cache-control"], "no-store");
    assert!(client.is_admitted(&tokens));
    assert!(!other.is_admitted(&tokens), "the token is for another route");
    assert_refused(&client.refresh(&tokens, &[("resource", &gateway.urls[1])]), "another resource");

    assert_refused(&client.redeem(&code, &[]), "used before");
    assert!(!client.is_admitted(&tokens));
}

#[test]
fn a_refresh_token_works_once_and_no_secret_is_stored() {
    let project = project();
    let (gateway, approver) = (start_gateway(&project, &["0"]), Approver::attach(&project));
    let client = OAuthClient::register(&gateway.urls[0], "Chat");
    let first = client.redeem(&client.code(&approver), &[]);
    let second = client.refresh(&first, &[("resource", "")]);
    assert!(client.is_admitted(&second));

    let secrets = second.field("access_token") + "." + &second.field("refresh_token");
    for file in ["authority.db", "authority.db-wal"] {
        let stored = text(&std::fs::read(project.home.join(file)).unwrap());
        assert!(!secrets.split('.').any(|secret| stored.contains(secret)));
    }

    assert_refused(&client.refresh(&first, &[]), "used before");
    assert!(!client.is_admitted(&second));
    assert_refused(&client.refresh(&second, &[]), "revoked");
}

#[test]
fn a_client_revokes_its_grant_with_either_token() {
    let project = project();
    let (gateway, approver) = (start_gateway(&project, &["0"]), Approver::attach(&project));
    let client = OAuthClient::register(&gateway.urls[0], "Chat");
    let bystander = client.redeem(&client.code(&approver), &[]);

    for kind in ["access_token", "refresh_token"] {
        let tokens = client.redeem(&client.code(&approver), &[]);
        assert_eq!(
            client.post("/oauth/revoke", &format!("token={}", tokens.field(kind))).status,
            200
        );
        assert!(!client.is_admitted(&tokens));
        assert_refused(&client.refresh(&tokens, &[]), "revoked");
    }
    assert_eq!(client.post("/oauth/revoke", "token=unknown").status, 200);
    assert!(client.is_admitted(&bystander));
    assert_eq!(listed_grants(&project).len(), 1);
}

#[test]
fn a_grant_outlasts_a_restart_but_not_a_raised_tier() {
    let (project, port) = (project(), Route::free_port().to_string());
    let (gateway, approver) = (start_gateway(&project, &[&port]), Approver::attach(&project));
    let client = OAuthClient::register(&gateway.urls[0], "Chat");
    let tokens = client.redeem(&client.code(&approver), &[]);
    drop(gateway);

    let gateway = start_gateway(&project, &[&port]);
    let tokens = client.refresh(&tokens, &[]);
    let patch = json!({ "operations": [write("a", "")] });
    client.route_with(&tokens).call("apply_patch", patch).error("NOT_FOUND");
    drop(gateway);

    let _gateway = start_gateway(&project, &[&port, "--gateway-tier", "standard"]);
    assert!(!client.is_admitted(&tokens));
    assert_refused(&client.refresh(&tokens, &[]), "lower tier");
    assert!(client.is_admitted(&client.redeem(&client.code(&approver), &[])));
}

#[test]
fn with_the_network_off_no_metadata_document_is_offered_or_fetched() {
    let project = project();
    let (gateway, _approver) =
        (start_gateway(&project, &["0", "--network", "off"]), Approver::attach(&project));
    let server = Route::to(&gateway.urls[0]).at("/.well-known/oauth-authorization-server").json();
    assert_eq!(server["client_id_metadata_document_supported"], false);

    let client = OAuthClient::register(&gateway.urls[0], "Chat");
    let page = client.begin(&[("client_id", "https://chat.test/client.json")]);
    assert_has(page.body, "the network is turned off");
}
