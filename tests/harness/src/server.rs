//! A minimal MCP client, which holds every result against the schema that its tool declares.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};
use std::thread::JoinHandle;

use crate::{TEST_TIMEOUT, Value, json};

/// The output schema of each tool that a server has listed so far, by the server's program and the
/// tool's name.
static OUTPUT_SCHEMAS: Mutex<BTreeMap<(OsString, String), Value>> = Mutex::new(BTreeMap::new());

/// A client's connection to a server. Dropping it closes the server's input and waits for its end.
pub struct Server {
    host: Host,
    /// The program that was started, which may be an earlier release. It is empty for a thread.
    program: OsString,
    /// `None` once it has been closed.
    input: Option<Box<dyn Write + Send>>,
    incoming: Receiver<Value>,
    /// Messages that came while another was awaited.
    backlog: Vec<Value>,
    next_id: u64,
}

/// What a server runs in.
enum Host {
    Process(Child),
    /// A thread of the test's own process; `None` once it has been joined.
    Thread(Option<JoinHandle<()>>),
}

/// The result of a tool call, as MCP has it.
pub struct Reply(pub Value);

impl Server {
    /// Starts a server's process, and shakes hands with it.
    pub fn start(command: &mut Command) -> Self {
        let mut server = Self::spawn(command);
        server.initialize(json!({}));
        server
    }

    /// Starts a server's process, and sends it nothing yet.
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let input = child.stdin.take().unwrap();
        let output = child.stdout.take().unwrap();
        let mut server = Self::connect(Host::Process(child), input, output);
        server.program = command.get_program().to_owned();
        server
    }

    /// Connects to a server that `thread` runs until its input ends.
    pub fn on_thread(
        thread: JoinHandle<()>,
        input: impl Write + Send + 'static,
        output: impl Read + Send + 'static,
    ) -> Self {
        Self::connect(Host::Thread(Some(thread)), input, output)
    }

    pub fn initialize(&mut self, capabilities: Value) -> Value {
        let client = json!({ "name": "test", "version": "1" });
        let parameters = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": capabilities,
            "clientInfo": client,
        });
        let result = self.request("initialize", parameters);
        self.send(json!({ "method": "notifications/initialized" }));
        result
    }

    pub fn send(&mut self, message: Value) {
        self.send_line(&crate::with(message, json!({ "jsonrpc": "2.0" })).to_string());
    }

    pub fn send_line(&mut self, line: &str) {
        self.input.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn begin_request(&mut self, method: &str, parameters: Value) -> u64 {
        self.next_id += 1;
        self.send(json!({ "id": self.next_id, "method": method, "params": parameters }));
        self.next_id
    }

    pub fn next_where(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.backlog.iter().position(&is_wanted) {
                return self.backlog.remove(index);
            }
            self.backlog
                .push(self.incoming.recv_timeout(TEST_TIMEOUT).expect("the server answers"));
        }
    }

    pub fn finish(&mut self, id: u64) -> Reply {
        let mut message =
            self.next_where(|message| message["id"] == id && message.get("method").is_none());
        assert!(message.get("error").is_none(), "{message}");
        Reply(message["result"].take())
    }

    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        let id = self.begin_request(method, parameters);
        self.finish(id).0
    }

    pub fn tools(&mut self) -> Value {
        self.request("tools/list", json!({}))["tools"].take()
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.begin_request("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        let id = self.begin(tool, arguments);
        let reply = self.finish(id);
        if let Some(data) = reply.0.get("structuredContent") {
            crate::schema::check(data, &self.output_schema(tool), tool);
        }
        reply
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).data()
    }

    /// Returns the text of an error that has to have this code.
    #[track_caller]
    pub fn fails(&mut self, code: &str, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).error(code)
    }

    /// Follows `nextAction`.
    #[track_caller]
    pub fn follow(&mut self, action: &Value) -> Value {
        self.ok(action["tool"].as_str().unwrap(), action["arguments"].clone())
    }

    /// Returns the mutation's id.
    #[track_caller]
    pub fn patch(&mut self, operations: &[Value]) -> Value {
        self.ok("apply_patch", json!({ "operations": operations }))["mutationId"].take()
    }

    #[track_caller]
    pub fn patch_fails(&mut self, code: &str, operations: &[Value]) -> String {
        self.fails(code, "apply_patch", json!({ "operations": operations }))
    }

    pub fn undo(&mut self, id: &Value) -> Reply {
        self.call("checkpoint_write", json!({ "action": "undo", "mutationId": id }))
    }

    #[track_caller]
    pub fn exec(&mut self, arguments: Value) -> Value {
        self.ok("exec_command", arguments)
    }

    /// Returns the standard output of a command that has to succeed.
    #[track_caller]
    pub fn succeeds(&mut self, arguments: Value) -> String {
        let mut run = self.exec(arguments);
        while run["status"] == "running" {
            run = self.session("wait", &run["sessionId"]);
        }
        assert_eq!(run["status"], "succeeded", "{run:#}");
        run["stdout"].as_str().unwrap().to_owned()
    }

    /// Starts a command that goes on, and returns its id once it has printed something.
    pub fn start_in_background(&mut self, arguments: Value) -> Value {
        let arguments = crate::with(arguments, json!({ "background": true, "waitMs": 0 }));
        let id = self.exec(arguments)["sessionId"].take();
        // A line and its end can arrive apart.
        crate::wait_until(|| {
            self.session("status", &id)["stdout"].as_str().unwrap().contains('\n')
        });
        id
    }

    #[track_caller]
    pub fn session(&mut self, action: &str, id: &Value) -> Value {
        self.ok("session_control", json!({ "action": action, "sessionId": id }))
    }

    /// The paths of all files that are not ignored.
    pub fn listed_files(&mut self) -> Vec<String> {
        let search = json!({
            "patterns": ["*"],
            "includeHidden": true,
            "maxResults": 1000,
            "maxTokens": 64_000,
        });
        crate::column(&self.ok("search_files", search)["files"], "path")
    }

    /// Every page of a call.
    pub fn pages(&mut self, tool: &str, mut arguments: Value) -> Vec<Reply> {
        let mut pages = Vec::new();
        loop {
            let page = self.call(tool, arguments.clone());
            arguments["cursor"] = page.data()["nextCursor"].take();
            pages.push(page);
            if arguments["cursor"].is_null() {
                return pages;
            }
        }
    }

    /// The most memory that the server has held, in MiB.
    pub fn peak_memory(&mut self) -> u64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process().id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
    }

    pub fn kill(mut self) {
        self.process().kill().unwrap();
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// The process of a server that has one of its own.
    pub fn process(&mut self) -> &mut Child {
        match &mut self.host {
            Host::Process(child) => child,
            Host::Thread(_) => panic!("this server runs in the test's own process"),
        }
    }

    fn connect(
        host: Host,
        input: impl Write + Send + 'static,
        output: impl Read + Send + 'static,
    ) -> Self {
        let incoming = json_lines(output);
        Self {
            host,
            program: OsString::new(),
            input: Some(Box::new(input)),
            incoming,
            backlog: Vec::new(),
            next_id: 0,
        }
    }

    fn output_schema(&mut self, tool: &str) -> Value {
        let program = self.program.clone();
        let key = |tool: &str| (program.clone(), tool.to_owned());
        let known = |tool: &str| OUTPUT_SCHEMAS.lock().unwrap().get(&key(tool)).cloned();
        if let Some(schema) = known(tool) {
            return schema;
        }
        for entry in self.tools().as_array().unwrap() {
            let name = key(entry["name"].as_str().unwrap());
            OUTPUT_SCHEMAS.lock().unwrap().insert(name, entry["outputSchema"].clone());
        }
        known(tool).expect("a server lists each tool that it runs")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.close_input();
        let has_ended_well = match &mut self.host {
            Host::Process(child) => child.wait().is_ok(),
            Host::Thread(thread) => thread.take().is_some_and(|thread| thread.join().is_ok()),
        };
        assert!(has_ended_well || std::thread::panicking(), "the server did not end well");
    }
}

impl Reply {
    pub fn text(&self) -> &str {
        self.0["content"][0]["text"].as_str().unwrap()
    }

    pub fn is_error(&self) -> bool {
        self.0["isError"] == true
    }

    #[track_caller]
    pub fn data(&self) -> Value {
        assert!(!self.is_error(), "{}", self.text());
        self.0["structuredContent"].clone()
    }

    #[track_caller]
    pub fn error(&self, code: &str) -> String {
        let text = self.text();
        assert!(self.is_error() && text.starts_with(&format!("{code}: ")), "not {code}: {text}");
        assert!(
            text.contains("\nhint: ") && self.0.get("structuredContent").is_none(),
            "{}",
            self.0
        );
        text.to_owned()
    }
}

/// Reads a stream on another thread. Each of its lines has to be JSON.
pub fn json_lines(stream: impl Read + Send + 'static) -> Receiver<Value> {
    let (sender, receiver) = mpsc::channel();
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    std::thread::spawn(move || {
        lines.map(|line| serde_json::from_str(&line).unwrap()).all(|line| sender.send(line).is_ok())
    });
    receiver
}
