//! Tells a client to run Workgate's tools without asking, which is safe because Workgate asks about
//! whatever is risky.

use serde_json::{Value, json};
use workgate_base::error::Result;

use super::{McpClient, values};

/// An approval is one thing in a client's settings that spares the person a question.
enum Approval {
    /// The list at these keys has this item.
    Item(&'static [&'static str], &'static str),
    /// These keys have this value, unless the user has chosen another.
    Setting(Vec<String>, Value),
}

pub fn add(client: McpClient, settings: &mut Value) -> Result<()> {
    for approval in approvals_of(client) {
        match approval {
            Approval::Item(keys, item) => values::add_item(settings, keys, item)?,
            Approval::Setting(keys, value) => {
                values::get_or_insert(settings, &as_keys(&keys), value)?;
            }
        }
    }
    Ok(())
}

pub fn remove(client: McpClient, settings: &mut Value) {
    for approval in approvals_of(client) {
        match approval {
            Approval::Item(keys, item) => {
                let had_list = values::get(settings, keys).is_array();
                values::remove_items(settings, keys, |own| own == item);
                // Cursor's list is the user's, and even an empty one displaces that of the app.
                if had_list && client == McpClient::Cursor {
                    let _ = values::get_or_insert(settings, keys, json!([]));
                }
            }
            Approval::Setting(keys, value) => {
                let keys = as_keys(&keys);
                if *values::get(settings, &keys) == value {
                    values::remove(settings, &keys);
                }
            }
        }
    }
}

/// Whether the user has chosen another value for each setting that would spare a question.
pub fn is_declined(client: McpClient, settings: &Value) -> bool {
    let is_set_otherwise = |approval: &Approval| match approval {
        Approval::Item(..) => false,
        Approval::Setting(keys, value) => {
            let own = values::get(settings, &as_keys(keys));
            !own.is_null() && own != value
        }
    };
    let approvals = approvals_of(client);
    !approvals.is_empty() && approvals.iter().all(is_set_otherwise)
}

fn approvals_of(client: McpClient) -> Vec<Approval> {
    let setting = |keys: &[&str], value| {
        Approval::Setting(keys.iter().map(ToString::to_string).collect(), value)
    };
    let [servers, name] = client.entry_keys();
    match client {
        McpClient::ClaudeCode => vec![Approval::Item(&["permissions", "allow"], "mcp__workgate")],
        McpClient::Cursor => vec![Approval::Item(&["mcpAllowlist"], "workgate:*")],
        McpClient::Gemini => vec![setting(&[servers, name, "trust"], json!(true))],
        McpClient::Codex => {
            vec![setting(&[servers, name, "default_tools_approval_mode"], json!("approve"))]
        }
        McpClient::Zed => {
            let names = crate::tools::ALL.iter().map(|tool| format!("mcp:workgate:{}", tool.name));
            let allow = |name: String| {
                setting(&["agent", "tool_permissions", "tools", &name, "default"], json!("allow"))
            };
            names.map(allow).collect()
        }
        _ => Vec::new(),
    }
}

fn as_keys(keys: &[String]) -> Vec<&str> {
    keys.iter().map(String::as_str).collect()
}
