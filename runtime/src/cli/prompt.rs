//! Puts a request to the person at a terminal.

use std::fmt::Write;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use workgate_ipc_proto::{Answer, Request, one_line, printable};

use crate::approval::Person;

struct Terminal;

pub fn person_at_terminal() -> Option<Arc<dyn Person>> {
    (io::stdin().is_terminal() && io::stderr().is_terminal()).then(|| Arc::new(Terminal) as _)
}

impl Person for Terminal {
    fn ask(&self, request: &Request) -> Answer {
        // What was typed before the question is no answer to it.
        workgate_base::platform::discard_typed_input();
        eprint!("{}{}", describe(request), question(request));
        loop {
            let mut line = String::new();
            match io::stdin().read_line(&mut line).map(|_| interpret(&line, request)) {
                Ok(_) if request.expires_at <= jiff::Timestamp::now() => return Answer::Deny,
                Ok(Some(answer)) => return answer,
                Ok(None) => eprint!("{}{}", diff(request), question(request)),
                Err(_) => return Answer::Deny,
            }
        }
    }
}

pub fn describe(request: &Request) -> String {
    let [id, client, tool, workspace] =
        [&request.id, &request.client, &request.tool, &request.workspace]
            .map(|text| one_line(text));

    let mut text = format!("\nRequest {id} from {client} ({tool}) in {workspace}\n");
    if request.remote {
        text.push_str("  The caller is REMOTE: it is not on this machine.\n");
    }
    if let Some(command) = &request.command {
        let _ = writeln!(text, "  $ {}", one_line(command));
    }
    for effect in request.consequences.lines() {
        let _ = writeln!(text, "  - {}", one_line(effect));
    }
    text + if request.undoable {
        "  Its changes to files can be undone.\n"
    } else {
        "  It cannot be wholly undone.\n"
    }
}

pub fn question(request: &Request) -> String {
    let seconds = request.expires_at.duration_since(jiff::Timestamp::now()).as_secs();
    let always = request.rule.as_ref().map(|rule| format!(", `always` for {}", printable(rule)));
    let diff = request.diff.as_ref().map_or("", |_| ", `diff` to look");
    format!(
        "Type `yes` to allow{}{diff}; anything else denies ({seconds} s): ",
        always.unwrap_or_default()
    )
}

pub fn diff(request: &Request) -> String {
    printable(request.diff.as_deref().unwrap_or_default())
}

/// `None` asks for the diff. Allowing takes a whole word, so that no stray key does it.
pub fn interpret(line: &str, request: &Request) -> Option<Answer> {
    match line.trim().to_lowercase().as_str() {
        "diff" if request.diff.is_some() => None,
        "yes" => Some(Answer::Once),
        "always" if request.rule.is_some() => Some(Answer::Always),
        _ => Some(Answer::Deny),
    }
}
