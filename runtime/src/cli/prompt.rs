//! Shows an approval request in a terminal, and reads the user's answer.

use std::fmt::Write;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use workgate_ipc_proto::{ApprovalAnswer, ApprovalRequest, one_line, printable};

use crate::approval::Prompter;

/// The meaning of a line that the user typed in reply to the question.
pub enum TypedReply {
    /// The user has decided.
    Decided(ApprovalAnswer),
    /// The user wants to see the diff before deciding.
    ShowDiff,
}

/// A prompter that asks on this process's standard error, and reads its standard input.
struct TerminalPrompter;

/// Returns a prompter if both standard input and standard error are a terminal.
pub fn terminal_prompter() -> Option<Arc<dyn Prompter>> {
    if io::stdin().is_terminal() && io::stderr().is_terminal() {
        Some(Arc::new(TerminalPrompter))
    } else {
        None
    }
}

impl Prompter for TerminalPrompter {
    fn ask(&self, request: &ApprovalRequest) -> ApprovalAnswer {
        // Anything that was typed before the question appeared is not an answer to it.
        workgate_base::platform::discard_typed_input();
        eprint!("{}{}", describe_request(request), question(request));

        loop {
            let mut line = String::new();
            if io::stdin().read_line(&mut line).is_err() {
                return ApprovalAnswer::Deny;
            }
            if request.expires_at <= jiff::Timestamp::now() {
                return ApprovalAnswer::Deny;
            }
            match parse_reply(&line, request) {
                TypedReply::Decided(answer) => return answer,
                TypedReply::ShowDiff => eprint!("{}{}", printable_diff(request), question(request)),
            }
        }
    }
}

/// Describes who asks, what would happen, and whether it can be undone.
///
/// An agent chooses some of the fields, so each is kept on one line. Otherwise it could pass for a
/// line that Workgate wrote.
pub fn describe_request(request: &ApprovalRequest) -> String {
    let id = one_line(&request.id);
    let client = one_line(&request.client);
    let tool = one_line(&request.tool);
    let workspace = one_line(&request.workspace);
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
    if request.undoable {
        text.push_str("  Its changes to files can be undone.\n");
    } else {
        text.push_str("  It cannot be wholly undone.\n");
    }
    text
}

/// Returns the line that lists the possible replies, and the seconds that are left to give one.
pub fn question(request: &ApprovalRequest) -> String {
    let seconds = request.expires_at.duration_since(jiff::Timestamp::now()).as_secs();
    let always_choice = match &request.rule {
        Some(rule) => format!(", `always` for {}", printable(rule)),
        None => String::new(),
    };
    let diff_choice = if request.diff.is_some() { ", `diff` to look" } else { "" };
    format!("Type `yes` to allow{always_choice}{diff_choice}; anything else denies ({seconds} s): ")
}

/// Returns the request's diff with its control characters escaped, or nothing if it has no diff.
pub fn printable_diff(request: &ApprovalRequest) -> String {
    printable(request.diff.as_deref().unwrap_or_default())
}

/// Interprets a typed line. Allowing takes a whole word, so that a stray key cannot do it.
pub fn parse_reply(line: &str, request: &ApprovalRequest) -> TypedReply {
    match line.trim().to_lowercase().as_str() {
        "diff" if request.diff.is_some() => TypedReply::ShowDiff,
        "yes" => TypedReply::Decided(ApprovalAnswer::Once),
        "always" if request.rule.is_some() => TypedReply::Decided(ApprovalAnswer::Always),
        _ => TypedReply::Decided(ApprovalAnswer::Deny),
    }
}
