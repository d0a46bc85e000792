//! `workgate call` makes one tool call, as an MCP client would, and prints the result.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use workgate_base::config::{SettingsLayer, Switch};
use workgate_base::error::{About, Error};

use super::output::{print_json, print_line};
use super::{CliError, CliResult, prompt};
use crate::call::{Endpoint, Invocation, Object, Runtime, ToolScope};
use crate::server::ipc;

// The arguments of `workgate call`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The tool's name; `workgate tools` lists them
    tool: String,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// The project's folder [default: the current one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Print the structured result
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: SettingsLayer,
}

pub fn run(arguments: Arguments) -> CliResult {
    let Arguments { tool, arguments: json_text, workspace, json: as_json, mut settings } =
        arguments;

    let tool_arguments = read_tool_arguments(json_text)?;
    if as_json {
        settings.structured = Some(Switch::On);
    }
    let runtime = super::open_runtime(workspace.as_slice(), settings, Endpoint::CommandLine)?;
    invoke(&runtime, &tool, tool_arguments, as_json)
}

/// Calls a tool on behalf of the user, shuts the runtime down, and prints the result.
pub fn invoke(runtime: &Arc<Runtime>, tool: &str, arguments: Object, as_json: bool) -> CliResult {
    // The user may leave out the configured tool prefix.
    let prefixed_name = runtime.catalog.with_prefix(tool);
    let offer = runtime.catalog.find(tool).or_else(|_| runtime.catalog.find(&prefixed_name));
    let offer = offer.map_err(CliError::Usage)?;

    // Without a terminal to ask at, a risky call needs an approver, which attaches to the socket.
    let prompter = prompt::terminal_prompter();
    if prompter.is_none() && offer.definition.scope != ToolScope::Readonly {
        ipc::listen(runtime);
    }

    let result = runtime.call(&Invocation {
        tool: offer.name.clone(),
        arguments,
        client: "command line".to_owned(),
        prompter,
        ..Invocation::default()
    });
    runtime.shut_down();

    match result {
        Ok(response) if as_json => print_json(&response.structured),
        Ok(response) => print_line(response.text),
        Err(error) => {
            if as_json {
                print_error_as_json(&error);
            }
            return Err(error.into());
        }
    }
    Ok(())
}

/// Parses the tool's arguments from `json_text`, or from standard input if that text is `-`.
fn read_tool_arguments(mut json_text: String) -> Result<Object, CliError> {
    if json_text == "-" {
        json_text = io::read_to_string(io::stdin()).about("standard input")?;
    }
    serde_json::from_str(&json_text).map_err(|cause| {
        let message = format!("the arguments are not a JSON object: {cause}");
        let hint = r#"Give one JSON object, quoted for your shell: '{"path": "README.md"}'."#;
        CliError::Usage(Error::invalid(message, hint))
    })
}

fn print_error_as_json(error: &Error) {
    let Error { code, message, hint, .. } = error;
    print_json(&json!({
        "isError": true,
        "code": code.name(),
        "message": message,
        "hint": hint,
    }));
}
