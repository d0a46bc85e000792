//! `workgate call`

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use workgate_base::config::{Layer, Switch};
use workgate_base::error::{About, Error};

use super::{Failure, Outcome, prompt, say, say_json};
use crate::call::{Endpoint, Invocation, Object, Runtime, Scope};
use crate::server::ipc;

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
    settings: Layer,
}

pub fn run(mut arguments: Arguments) -> Outcome {
    if arguments.arguments == "-" {
        arguments.arguments = std::io::read_to_string(std::io::stdin()).about("standard input")?;
    }
    let fields: Object = serde_json::from_str(&arguments.arguments).map_err(|cause| {
        let hint = r#"Give one JSON object, quoted for your shell: '{"path": "README.md"}'."#;
        Failure::Usage(Error::invalid(
            format!("the arguments are not a JSON object: {cause}"),
            hint,
        ))
    })?;
    if arguments.json {
        arguments.settings.structured = Some(Switch::On);
    }
    let runtime =
        super::open(arguments.workspace.as_slice(), arguments.settings, Endpoint::CommandLine)?;
    invoke(&runtime, &arguments.tool, fields, arguments.json)
}

/// Makes the call for the person at the terminal, and prints what comes of it.
pub fn invoke(runtime: &Arc<Runtime>, tool: &str, arguments: Object, as_json: bool) -> Outcome {
    // A person need not type the prefix.
    let prefixed = runtime.catalog.with_prefix(tool);
    let offer = runtime.catalog.find(tool).or_else(|_| runtime.catalog.find(&prefixed));
    let offer = offer.map_err(Failure::Usage)?;

    let person = prompt::person_at_terminal();
    if person.is_none() && offer.definition.scope != Scope::Readonly {
        ipc::listen(runtime);
    }
    let outcome = runtime.call(&Invocation {
        tool: offer.name.clone(),
        arguments,
        client: "command line".to_owned(),
        person,
        ..Invocation::default()
    });
    runtime.shut_down();

    match outcome {
        Ok(response) if as_json => say_json(&response.structured),
        Ok(response) => say(response.text),
        Err(error) => {
            if as_json {
                let Error { code, message, hint, .. } = &error;
                say_json(&json!({
                    "isError": true,
                    "code": code.name(),
                    "message": message,
                    "hint": hint,
                }));
            }
            return Err(error.into());
        }
    }
    Ok(())
}
