//! Builds the arguments of common tool calls.

use serde_json::{Value, json};

pub fn replace(path: &str, search: &str, replacement: &str) -> Value {
    json!({ "op": "replace", "path": path, "search": search, "replacement": replacement })
}

pub fn write(path: &str, content: &str) -> Value {
    json!({ "op": "write", "path": path, "content": content, "overwrite": true })
}

pub fn delete(path: &str) -> Value {
    json!({ "op": "delete", "path": path, "recursive": true })
}

pub fn rename(from: &str, to: &str) -> Value {
    json!({ "op": "move", "from": from, "to": to })
}

/// The arguments of `exec_command` for a line whose words are separated by spaces.
pub fn line(words: &str) -> Value {
    let words: Vec<_> = words.split(' ').collect();
    json!({ "command": words[0], "args": words[1..], "waitMs": 45_000, "timeoutMs": 120_000 })
}

/// The arguments of `exec_command` for a shell line.
pub fn shell(text: &str) -> Value {
    json!({ "command": text, "waitMs": 45_000, "timeoutMs": 120_000, "maxTokens": 8000 })
}

pub fn python(code: &str) -> Value {
    with(line("python3"), json!({ "args": ["-c", code] }))
}

/// The arguments of `exec_command` for Python code that asks for the network, and so is risky.
pub fn networked(code: &str) -> Value {
    with(python(code), json!({ "network": true }))
}

/// The object with more fields.
pub fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

pub fn rename_symbol(path: &str, symbol: &str, new_name: &str) -> Value {
    json!({ "op": "rename_symbol", "path": path, "symbol": symbol, "newName": new_name })
}

/// Python code that prints a line and then runs until it is stopped.
pub const SLEEP: &str = "import time; print('up'); time.sleep(600)";

/// The arguments of `exec_command` for a process that ignores `SIGTERM`, and whose child leaves its
/// session. The child has `mark` among its arguments.
pub fn stubborn_processes(mark: &str) -> Value {
    python(&format!(
        "import os, signal, subprocess, sys\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\n\
         subprocess.Popen([sys.executable, '-c', {SLEEP:?}, {mark:?}], \
         start_new_session=True).wait()"
    ))
}

/// The argument that confirms a call with the token in its error.
pub fn token_in(error: &str) -> Value {
    json!({
        "confirmToken": error.lines().find_map(|line| line.strip_prefix("confirmToken: ")).unwrap(),
    })
}
