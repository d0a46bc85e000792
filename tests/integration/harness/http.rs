//! `workgate serve` on a free port, and a minimal HTTP client.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use super::{Reply, Running, TEST_TIMEOUT, Value, json};

/// A server that listens for HTTP until it is dropped.
pub struct Listening {
    /// In the order in which the server announced them.
    pub urls: Vec<String>,
    _process: Running,
}

/// A URL, with the headers that each request to it carries.
#[derive(Clone)]
pub struct Route {
    pub url: String,
    headers: Vec<(&'static str, String)>,
}

impl Listening {
    pub fn start(command: &mut Command, routes: usize) -> Self {
        let mut process = Running::start(command.stderr(Stdio::piped()));
        let mut log =
            BufReader::new(process.0.stderr.take().unwrap()).lines().map_while(Result::ok);
        let urls = log.by_ref().filter_map(|line| Some(line.split_once(" at ")?.1.to_owned()));
        let urls: Vec<_> = urls.filter(|url| url.starts_with("http")).take(routes).collect();
        assert_eq!(urls.len(), routes, "the server ended");
        std::thread::spawn(move || log.for_each(drop));
        Self { urls, _process: process }
    }

    pub fn route(&self, number: usize, token: &str) -> Route {
        Route::to(&self.urls[number]).with("Authorization", format!("Bearer {}", token.trim()))
    }
}

impl Route {
    pub fn to(url: &str) -> Self {
        Self { url: url.to_owned(), headers: Vec::new() }
    }

    pub fn free_port() -> u16 {
        TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
    }

    pub fn with(&self, header: &'static str, value: impl Into<String>) -> Self {
        let mut route = self.clone();
        route.headers.push((header, value.into()));
        route
    }

    /// Another path on the same listener.
    pub fn at(&self, path: &str) -> Self {
        let origin: Vec<_> = self.url.split('/').take(3).collect();
        Self { url: origin.join("/") + path, ..self.clone() }
    }

    /// The status and the body; 0 if nothing listens.
    pub fn send(&self, method: &str, body: &str) -> (u16, String) {
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let mut request = ureq::http::Request::builder().method(method).uri(&self.url);
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let request = request
            .header("Content-Type", "application/json")
            .header("Accept", "application/json, text/event-stream");
        match agent
            .timeout_global(Some(TEST_TIMEOUT))
            .build()
            .new_agent()
            .run(request.body(body).unwrap())
        {
            Ok(mut reply) => (reply.status().as_u16(), reply.body_mut().read_to_string().unwrap()),
            Err(cause) => (0, cause.to_string()),
        }
    }

    pub fn status(&self) -> u16 {
        self.send("GET", "").0
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let (status, body) = self.send("GET", "");
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    /// In the revision that has no sessions.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let parameters = json!({ "name": tool, "arguments": arguments, "_meta": meta });
        let call =
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters });
        let route =
            self.with("MCP-Protocol-Version", "2026-07-28").with("Mcp-Method", "tools/call");
        let (status, body) = route.with("Mcp-Name", tool).send("POST", &call.to_string());
        assert_eq!(status, 200, "{body}");

        let message =
            body.lines().rev().find_map(|line| line.strip_prefix("data:")).unwrap_or(&body);
        Reply(serde_json::from_str::<Value>(message).unwrap()["result"].take())
    }
}
