//! Checks and changes the settings, as far as that needs more than `config.toml` itself.

use std::path::Path;

use clap::ValueEnum;
use workgate_base::config::{Config, Home, NameGlob, SettingsLayer, editing};
use workgate_base::error::{Error, Result};
use workgate_base::wording;
use workgate_ipc_proto::ToolSummary;

use crate::call::{Runtime, ToolDefinition};

const KEYS_WITH_TOOL_NAMES: [&str; 2] = ["tools-allow", "tools-deny"];

/// Reads the settings as a runtime would that starts now.
pub fn load_config(home: &Home) -> Result<Config> {
    Config::load(home, SettingsLayer::from_environment()?)
}

/// Saves what the person has typed. `None` removes the key.
pub fn change(
    home: &Home,
    workspace: Option<&str>,
    key: &str,
    typed: Option<&[String]>,
) -> Result<()> {
    let values = typed.map(|typed| editing::split_entries(key, typed));
    if let Some(globs) = values.as_ref().filter(|_| KEYS_WITH_TOOL_NAMES.contains(&key)) {
        refuse_globs_without_a_tool(home, workspace, key, globs)?;
    }
    editing::change(home, workspace, key, values.as_deref())
}

/// Changes the level of the running runtime. Without one, it saves the level in the settings file,
/// for the runtimes that start later.
pub fn set_trace_level(home: &Home, runtime: Option<&Runtime>, level: String) -> Result<()> {
    let Some(runtime) = runtime else {
        return editing::change(home, None, "trace", Some(&[level]));
    };

    let level = ValueEnum::from_str(&level, false).map_err(Error::internal)?;
    runtime.trace.set_level(level);
    Ok(())
}

/// Describes all tools, whether or not the settings offer them, sorted by name.
pub fn tool_summaries() -> Vec<ToolSummary> {
    let summarize = |tool: &ToolDefinition| ToolSummary {
        name: tool.name.to_owned(),
        description: tool.description.to_owned(),
        scope: wording::variant_name(tool.scope),
        tiers: tool.tiers().iter().map(ToString::to_string).collect(),
    };
    let mut tools: Vec<_> = crate::tools::ALL.iter().map(summarize).collect();
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    tools
}

/// A glob that is in force already is let through, so that it does not keep its list from changing.
fn refuse_globs_without_a_tool(
    home: &Home,
    workspace: Option<&str>,
    key: &str,
    globs: &[String],
) -> Result<()> {
    let described = editing::describe(home, workspace)?;
    let present = described.iter().filter(|setting| setting.key == key);
    let present: Vec<_> = present.flat_map(|setting| setting.values_in_force()).collect();
    let prefix = load_config(home)?.settings_for(Path::new(workspace.unwrap_or(""))).tool_prefix.0;
    let names = || crate::tools::ALL.iter().map(|tool| tool.name);

    for text in globs.iter().filter(|text| !present.contains(text)) {
        let fits = |glob: NameGlob| {
            names().any(|name| glob.matches(name) || glob.matches(&format!("{prefix}{name}")))
        };
        if !text.parse().is_ok_and(fits) {
            let guess = wording::did_you_mean(text, names());
            let message = format!("`{text}` fits no tool. {guess}");
            return Err(Error::invalid(message.trim_end(), "The Debug page lists the tools."));
        }
    }
    Ok(())
}
