//! A minimal client of the language server protocol, which asks a type checker where names are
//! defined.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::harness::{Project, Value, fixture, json, language_server, rust_library_source, with};
use crate::{FileLine, SourcePosition};

/// A running language server whose answers count as the truth. Dropping the value kills the server.
pub struct TypeChecker {
    child: Child,
    output: BufReader<ChildStdout>,
    root: PathBuf,
    next_id: u64,
}

impl TypeChecker {
    pub fn for_language(project: &Project, language: &str) -> Self {
        let root = project.root.clone();
        match language {
            "python" => {
                let mut command = project.command(language_server("pyright-langserver"));
                Self::start(command.arg("--stdio"), root, &json!({}))
            }
            "typescript" => {
                let mut command = project.command(language_server("../typescript7/bin/tsc"));
                Self::start(command.args(["--lsp", "--stdio"]), root, &json!({}))
            }
            "go" => Self::start(project.command("gopls").env("GOPROXY", "off"), root, &json!({})),
            "c" | "cpp" => {
                let mut command = project.command("clangd");
                Self::start(command.arg("--background-index=false"), root, &json!({}))
            }
            "java" => {
                let mut command = project.command(fixture("jdtls/bin/jdtls"));
                let search_path = format!("{}:/usr/bin:/bin", fixture("jdtls/bin").display());
                command.env("CONDA_PREFIX", fixture("jdtls")).env("PATH", search_path);
                command.env("JAVA_HOME", fixture("jdtls/lib/jvm"));
                command.arg("-data").arg(project.folder.path().join("jdtls"));
                let options = json!({ "settings": { "java.project.sourcePaths": ["."] } });
                Self::start(&mut command, root, &options)
            }
            _ => {
                // By default it sets `miri` too, which no usual build does.
                let cargo = json!({
                    "features": "all",
                    "cfgs": ["debug_assertions"],
                    "sysrootSrc": rust_library_source(),
                });
                let options = json!({ "cargo": cargo, "checkOnSave": false });
                Self::start(&mut project.command("/usr/bin/rust-analyzer"), root, &options)
            }
        }
    }

    /// Returns the definitions of the name at each position. All positions must be in one file,
    /// whose text is `source`.
    pub fn definitions(
        &mut self,
        language: &str,
        source: &str,
        positions: &[SourcePosition],
    ) -> Vec<Vec<FileLine>> {
        let uri = self.uri(&positions[0].path);
        let document = json!({ "uri": uri, "languageId": language, "version": 1, "text": source });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));

        let lines: Vec<_> = source.lines().collect();
        let mut answers = Vec::new();
        for position in positions {
            answers.push(self.definitions_at(position, lines[position.line as usize - 1]));
        }

        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri } }));
        answers
    }

    fn start(command: &mut Command, root: PathBuf, options: &Value) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut checker = Self { child, output, root, next_id: 0 };

        let uri = checker.uri("");
        let parameters = json!({
            "processId": std::process::id(),
            "rootUri": uri,
            "workspaceFolders": [{ "uri": uri, "name": "corpus" }],
            "capabilities": { "experimental": { "serverStatusNotification": true } },
            "initializationOptions": options,
        });
        let result = checker.request("initialize", parameters);
        checker.notify("initialized", json!({}));

        // These two give incomplete answers until they have loaded the project.
        let name = result["serverInfo"]["name"].as_str().unwrap_or_default();
        if name == "rust-analyzer" {
            while checker.receive()["params"]["quiescent"] != true {}
        } else if name.starts_with("JDT") {
            while checker.receive()["params"]["type"] != "ServiceReady" {}
        }
        checker
    }

    /// Asks where the name at a position is defined. `line_text` is the position's line.
    fn definitions_at(&mut self, position: &SourcePosition, line_text: &str) -> Vec<FileLine> {
        // The protocol counts from 0, and measures a line in UTF-16 code units.
        let characters_before = line_text.chars().take(position.column as usize - 1);
        let character: usize = characters_before.map(char::len_utf16).sum();
        let parameters = json!({
            "textDocument": { "uri": self.uri(&position.path) },
            "position": { "line": position.line - 1, "character": character },
        });

        let result = self.request("textDocument/definition", parameters);
        let locations = result.as_array().into_iter().flatten();
        locations.map(|location| self.file_line_of(location)).collect()
    }

    /// Converts a `Location` of the protocol to the line at which it starts.
    fn file_line_of(&self, location: &Value) -> FileLine {
        let root_uri = self.uri("");
        let Some(path) = location["uri"].as_str().unwrap().strip_prefix(&root_uri) else {
            return (String::new(), 0);
        };
        let line = location["range"]["start"]["line"].as_u64().unwrap() as u32 + 1;
        (path.to_owned(), line)
    }

    fn uri(&self, path: &str) -> String {
        format!("file://{}/{path}", self.root.display())
    }

    /// Sends a request, and skips other messages until its result arrives.
    fn request(&mut self, method: &str, parameters: Value) -> Value {
        self.next_id += 1;
        self.send(json!({ "id": self.next_id, "method": method, "params": parameters }));
        loop {
            let mut message = self.receive();
            if message["id"] == self.next_id && message.get("method").is_none() {
                return message["result"].take();
            }
        }
    }

    fn notify(&mut self, method: &str, parameters: Value) {
        self.send(json!({ "method": method, "params": parameters }));
    }

    fn send(&mut self, message: Value) {
        let body = with(message, json!({ "jsonrpc": "2.0" })).to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.child.stdin.as_mut().unwrap().write_all(frame.as_bytes()).unwrap();
    }

    /// Reads the next message. If it is a request from the server, this also answers it with
    /// `null`, so that the server does not wait.
    fn receive(&mut self) -> Value {
        let headers =
            self.output.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let length =
            headers.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).last();
        let mut body = vec![0; length.expect("the checker is running")];
        self.output.read_exact(&mut body).unwrap();

        let message: Value = serde_json::from_slice(&body).unwrap();
        let is_request = message.get("id").is_some() && message.get("method").is_some();
        if is_request {
            self.send(json!({ "id": message["id"], "result": null }));
        }
        message
    }
}

impl Drop for TypeChecker {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}
