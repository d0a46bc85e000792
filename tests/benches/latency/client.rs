//! An MCP client that times only the wire: from the first byte sent to the last one received.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use crate::harness::{Reply, Running, Value, json};

/// A server that uses no processor time for this long counts as idle.
const IDLE_INTERVAL: Duration = Duration::from_millis(500);

/// A client of one MCP server on stdio. Dropping it stops the server.
pub struct TimedClient {
    server: Running,
    output: BufReader<ChildStdout>,
}

impl TimedClient {
    /// Starts a server, and completes the MCP handshake with it.
    pub fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = Running::start(command);
        let output = BufReader::with_capacity(1 << 20, server.0.stdout.take().unwrap());
        let mut client = Self { server, output };

        let parameters = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": { "name": "benchmark", "version": "1" },
        });
        client.request("initialize", parameters);
        client.send("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n");
        client
    }

    pub fn tools(&mut self) -> Vec<Value> {
        let (_, mut result) = self.request("tools/list", json!({}));
        serde_json::from_value(result["tools"].take()).unwrap()
    }

    /// Calls a tool, and returns how long the reply took together with the reply.
    pub fn call(&mut self, tool: &str, arguments: Value) -> (Duration, Reply) {
        let parameters = json!({ "name": tool, "arguments": arguments });
        let (time, result) = self.request("tools/call", parameters);
        (time, Reply(result))
    }

    /// Returns the server's resident memory, plus the heaps and stacks of all its descendants. The
    /// descendants' code is left out, because it is the server's own and would count twice.
    pub fn memory_mib(&self) -> f64 {
        let server_pid = self.server.0.id().to_string();
        let mut kibibytes = status_field_kib(&server_pid, "VmRSS:");

        let mut descendants = child_pids(&server_pid);
        while let Some(pid) = descendants.pop() {
            kibibytes += status_field_kib(&pid, "RssAnon:");
            descendants.extend(child_pids(&pid));
        }
        kibibytes / 1024.0
    }

    /// Returns the memory that the server shares with no other process.
    pub fn private_memory_mib(&self) -> f64 {
        let pid = self.server.0.id().to_string();
        let private = |field| field_kib(&format!("/proc/{pid}/smaps_rollup"), field);
        (private("Private_Clean:") + private("Private_Dirty:")) / 1024.0
    }

    /// Returns the most resident memory that the server has had.
    pub fn peak_memory_mib(&self) -> f64 {
        status_field_kib(&self.server.0.id().to_string(), "VmHWM:") / 1024.0
    }

    /// Waits until the server's work in the background has ended.
    pub fn wait_until_idle(&self) {
        loop {
            let before = self.processor_time_fields();
            std::thread::sleep(IDLE_INTERVAL);
            if self.processor_time_fields() == before {
                return;
            }
        }
    }

    /// Returns the server's `utime` and `stime` from `/proc`, joined as text to be compared.
    fn processor_time_fields(&self) -> String {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.server.0.id())).unwrap();
        // The program's name is in parentheses, and may itself contain spaces.
        let fields_after_name = stat.rsplit(") ").next().unwrap();
        fields_after_name.split(' ').skip(11).take(2).collect()
    }

    /// Sends a request, and skips messages until its result arrives. The time includes neither
    /// building the request nor parsing the result.
    fn request(&mut self, method: &str, parameters: Value) -> (Duration, Value) {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": parameters });
        let request = format!("{request}\n");

        let started = Instant::now();
        self.send(&request);
        loop {
            let mut line = String::new();
            self.output.read_line(&mut line).unwrap();
            let time = started.elapsed();

            let mut message: Value = serde_json::from_str(&line).expect("the server answers");
            assert!(message.get("error").is_none(), "{message}");
            if let Some(result) = message.get_mut("result") {
                return (time, result.take());
            }
        }
    }

    fn send(&mut self, line: &str) {
        self.server.0.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
    }
}

fn status_field_kib(pid: &str, field: &str) -> f64 {
    field_kib(&format!("/proc/{pid}/status"), field)
}

/// Reads a size from a line such as `VmRSS: 1234 kB`. A missing line is 0.
fn field_kib(file: &str, field: &str) -> f64 {
    let status = std::fs::read_to_string(file).unwrap();
    match status.lines().find_map(|line| line.strip_prefix(field)) {
        Some(size) => size.trim_matches([' ', '\t', 'k', 'B']).parse().unwrap(),
        None => 0.0,
    }
}

/// Lists the children of all of a process's threads.
fn child_pids(pid: &str) -> Vec<String> {
    let mut pids = Vec::new();
    for thread in std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten() {
        let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        pids.extend(children.split_whitespace().map(str::to_owned));
    }
    pids
}
