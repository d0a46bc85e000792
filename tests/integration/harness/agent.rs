//! Plays a client that runs Workgate's hooks, with events in Claude Code's form.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{PROGRAM, Project, Value, json, text};

/// An agent is one session of a client.
#[derive(Clone)]
pub struct Agent<'a> {
    project: &'a Project,
    /// The arguments of `workgate hook`.
    arguments: String,
    pub session: &'static str,
    pub folder: PathBuf,
}

impl<'a> Agent<'a> {
    pub fn new(project: &'a Project, arguments: &str) -> Self {
        let folder = project.root.clone();
        Self { project, arguments: arguments.to_owned(), session: "first", folder }
    }

    pub fn command(&self) -> Command {
        let mut command = self.project.command(PROGRAM);
        command.arg("hook").args(self.arguments.split(' '));
        command
    }

    /// Gives a hook its input, and returns the reply, which is null if it prints nothing.
    pub fn feed(command: &mut Command, input: &[u8]) -> Value {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut hook = piped.spawn().unwrap();
        // A hook with wrong arguments ends without reading.
        let _ = hook.stdin.take().unwrap().write_all(input);

        let output = hook.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        if output.stdout.is_empty() {
            Value::Null
        } else {
            serde_json::from_slice(&output.stdout).unwrap()
        }
    }

    pub fn event(&self, name: &str, mut fields: Value) -> Vec<u8> {
        fields["hook_event_name"] = json!(name);
        fields["session_id"] = json!(self.session);
        fields["cwd"] = json!(self.folder);
        fields.to_string().into_bytes()
    }

    pub fn send(&self, name: &str, fields: Value) -> Value {
        Self::feed(&mut self.command(), &self.event(name, fields))
    }

    pub fn prompt(&self, prompt: &str) -> Value {
        self.send("UserPromptSubmit", json!({ "prompt": prompt }))
    }

    /// Announces a call. Its id is its tool's name, and the reply is the part for this event.
    pub fn before(&self, tool: &str, input: Value) -> Value {
        self.send("PreToolUse", Self::call(tool, input))["hookSpecificOutput"].take()
    }

    /// Ends a call, and returns what the model is told.
    pub fn after(&self, tool: &str, input: Value) -> String {
        let reply = self.send("PostToolUse", Self::call(tool, input));
        reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    /// Writes a file with the client's own tool, and returns what the model is told.
    pub fn write(&self, path: &str, content: &str) -> String {
        let input = json!({ "file_path": path, "content": content });
        assert_eq!(self.before("Write", input.clone()), Value::Null);
        self.project.write(self.folder.join(path), content);
        self.after("Write", input)
    }

    /// Tries to stop, and returns the reason if that is held.
    pub fn stop(&self, was_held: bool) -> Option<String> {
        let reply = self.send("Stop", json!({ "stop_hook_active": was_held }));
        reply["reason"].as_str().filter(|_| reply["decision"] == "block").map(str::to_owned)
    }

    fn call(tool: &str, input: Value) -> Value {
        json!({ "tool_name": tool, "tool_input": input, "tool_use_id": tool })
    }
}
