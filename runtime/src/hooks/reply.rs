//! Puts a hook's reply into the form that each client reads.

use serde_json::{Value, json};

use crate::call::Object;
use crate::clients::McpClient;

/// A reply is what a hook wants the client to do.
pub enum Reply {
    /// Go on as if there were no hook.
    Proceed,
    /// Run the tool without asking.
    Allow,
    /// Do not run the tool, and tell the model this reason.
    Deny(String),
    /// Run the tool with this input in place of the model's.
    Rewrite { input: Object, is_approved: bool },
    /// Show this to the model with the tool's result.
    Tell(String),
    /// Do not stop, and tell the model this reason.
    Hold(String),
    /// Show this to the person.
    Warn(String),
}

impl Reply {
    /// Returns the JSON to print for the event of this name, or `None` to print nothing.
    pub fn in_form_of(self, client: McpClient, event: &str) -> Option<Value> {
        match client {
            McpClient::Cursor => self.for_cursor(),
            McpClient::Gemini => self.for_gemini(event),
            McpClient::Copilot | McpClient::Vscode => self.for_copilot(event),
            _ => self.for_claude(event),
        }
    }

    /// Codex and the plugin for opencode read this form too.
    fn for_claude(self, event: &str) -> Option<Value> {
        let fields = match self {
            Self::Proceed => return None,
            Self::Hold(reason) => return Some(json!({ "decision": "block", "reason": reason })),
            Self::Warn(text) => return Some(json!({ "systemMessage": text })),
            Self::Allow => json!({ "permissionDecision": "allow" }),
            Self::Deny(reason) => {
                json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })
            }
            Self::Rewrite { input, is_approved: true } => {
                json!({ "permissionDecision": "allow", "updatedInput": input })
            }
            Self::Rewrite { input, .. } => json!({ "updatedInput": input }),
            Self::Tell(text) => json!({ "additionalContext": text }),
        };
        Some(specific_to(event, fields))
    }

    fn for_gemini(self, event: &str) -> Option<Value> {
        match self {
            Self::Deny(reason) => Some(json!({ "decision": "deny", "reason": reason })),
            Self::Rewrite { input, .. } => Some(specific_to(event, json!({ "tool_input": input }))),
            other => other.for_claude(event),
        }
    }

    /// Copilot and VS Code run each other's hooks, and look for these fields in different places.
    fn for_copilot(self, event: &str) -> Option<Value> {
        let fields = match self {
            Self::Tell(text) => json!({ "additionalContext": text }),
            Self::Hold(reason) => json!({ "decision": "block", "reason": reason }),
            other => return other.for_claude(event),
        };
        let mut reply = fields.clone();
        reply["hookSpecificOutput"] = specific_to(event, fields)["hookSpecificOutput"].take();
        Some(reply)
    }

    fn for_cursor(self) -> Option<Value> {
        Some(match self {
            Self::Proceed | Self::Warn(_) => return None,
            Self::Allow => json!({ "permission": "allow" }),
            Self::Deny(reason) => {
                json!({ "permission": "deny", "agent_message": reason, "user_message": reason })
            }
            Self::Rewrite { input, .. } => json!({ "updated_input": input }),
            Self::Tell(text) => json!({ "additional_context": text }),
            Self::Hold(reason) => json!({ "followup_message": reason }),
        })
    }
}

fn specific_to(event: &str, mut fields: Value) -> Value {
    fields["hookEventName"] = event.into();
    json!({ "hookSpecificOutput": fields })
}
