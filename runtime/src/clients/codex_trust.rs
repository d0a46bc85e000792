//! Has Codex trust Workgate's hooks. It skips any other hook without a word, and knows a trusted
//! one by a hash that only Codex itself can work out.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use heck::ToSnakeCase;
use serde::Deserialize;
use serde_json::{Value, json};
use workgate_base::error::Result;
use workgate_sandbox::{Environment, LaunchSpec, Sandbox};

use super::hook_settings::HookPosition;
use super::{Installation, McpClient, hook_settings, values};

pub const REMEDY: &str =
    "Trust Workgate's hooks under /hooks in Codex, which skips them until then.";

const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
const REQUEST_ID: u32 = 2;

/// This is a hook as Codex lists it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedHook {
    key: String,
    current_hash: String,
    trust_status: String,
    enabled: bool,
}

impl ListedHook {
    pub fn runs(&self) -> bool {
        self.enabled && self.trust_status == "trusted"
    }
}

/// Returns Workgate's hooks as Codex sees them, or `None` if Codex cannot be asked or sees none.
pub fn hooks_to_trust(installation: &Installation) -> Option<Vec<ListedHook>> {
    let keys = keys_of(installation).ok()?;
    let folder = installation.project.clone().or_else(std::env::home_dir)?;
    let answer = ask_codex("hooks/list", &json!({ "cwds": [folder] }))?;

    let mut hooks = Vec::<ListedHook>::deserialize(&answer["data"][0]["hooks"]).ok()?;
    hooks.retain(|hook| keys.contains(&hook.key));
    Some(hooks).filter(|hooks| !hooks.is_empty())
}

pub fn add(hooks: &[ListedHook], settings: &mut Value) -> Result<()> {
    hooks.iter().try_for_each(|hook| {
        let keys = ["hooks", "state", &hook.key, "trusted_hash"];
        values::set(settings, &keys, json!(hook.current_hash))
    })
}

/// Removes the trust in Workgate's hooks, which must still be in their file.
pub fn remove(installation: &Installation, settings: &mut Value) -> Result<()> {
    if installation.client == McpClient::Codex {
        for key in keys_of(installation)? {
            values::remove(settings, &["hooks", "state", &key]);
        }
    }
    Ok(())
}

/// Returns the keys by which Codex knows the hooks, such as `/…/hooks.json:pre_tool_use:0:0`.
fn keys_of(installation: &Installation) -> Result<Vec<String>> {
    let file = installation.places.hooks.clone().unwrap_or_default();
    let real_file = file.parent().and_then(|folder| dunce::canonicalize(folder).ok());
    let files: Vec<PathBuf> =
        real_file.map(|folder| folder.join("hooks.json")).into_iter().chain([file]).collect();

    let mut keys = Vec::new();
    for (event, HookPosition { item, in_group }) in
        hook_settings::positions(McpClient::Codex, &installation.hook_settings()?)
    {
        let event = event.to_snake_case();
        keys.extend(
            files.iter().map(|file| format!("{}:{event}:{item}:{in_group}", file.display())),
        );
    }
    Ok(keys)
}

/// Makes one request of `codex app-server`, which ends when its input does.
fn ask_codex(method: &str, parameters: &Value) -> Option<Value> {
    let launch = LaunchSpec {
        program: which::which_global("codex").ok()?.into(),
        args: vec!["app-server".into()],
        cwd: std::env::home_dir()?.into(),
        environment: Environment::unfiltered(),
    };
    let mut process = Sandbox::run_trusted(launch).ok()?;
    let mut input = process.stdin.take()?;
    let (output, mut errors) = process.take_streams();

    let client = json!({ "name": "workgate", "version": env!("CARGO_PKG_VERSION") });
    for message in [
        json!({ "id": 1, "method": "initialize", "params": { "clientInfo": client } }),
        json!({ "method": "initialized" }),
        json!({ "id": REQUEST_ID, "method": method, "params": parameters }),
    ] {
        writeln!(input, "{message}").ok()?;
    }

    let (sender, answer) = mpsc::channel();
    std::thread::spawn(move || std::io::copy(&mut errors, &mut std::io::sink()));
    std::thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(std::io::Result::ok);
        let messages = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        messages
            .filter(|message| message["id"] == REQUEST_ID)
            .try_for_each(|found| sender.send(found))
    });
    let mut answer = answer.recv_timeout(ANSWER_TIMEOUT).ok()?;

    drop(input);
    process.wait();
    Some(answer["result"].take())
}
