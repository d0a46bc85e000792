//! Lists the tools that an endpoint offers, with the names and schemas that its settings give them.

use std::sync::{Arc, OnceLock};

use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};
use workgate_base::config::{Confirm, Settings, Switch, Tier};
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;

use super::{Object, Paging, ToolDefinition, ToolScope};

/// The catalog holds the tools that at least one of a runtime's workspaces offers.
pub struct Catalog {
    /// The tools on offer, sorted by name.
    pub offered_tools: Vec<OfferedTool>,
    /// Every tool that Workgate has, whether it is offered or not.
    all_tools: &'static [ToolDefinition],
    /// The text that the user has asked to put before each tool's name. It may be empty.
    prefix: String,
    /// Matches any tool's name in prose. It is compiled when it is first needed.
    tool_name_pattern: OnceLock<Regex>,
}

/// This is a tool as the clients of one endpoint see it.
pub struct OfferedTool {
    pub definition: &'static ToolDefinition,
    /// The tool's name with the prefix.
    pub name: String,
    /// The tool's scope at the highest tier among the workspaces.
    pub scope: ToolScope,
    /// The schema of the tool's own arguments, and of those that the `call` module handles for it.
    pub input_schema: Arc<Object>,
    has_output_schema: bool,
}

/// These are MCP's hints to a client about what a tool may do.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Annotations {
    read_only_hint: bool,
    destructive_hint: bool,
    idempotent_hint: bool,
    open_world_hint: bool,
}

impl Catalog {
    /// Collects the tools that any of the workspaces offers. Each workspace is given by its name
    /// and settings. The first one's settings decide the prefix, and whether results have schemas.
    pub fn new(all_tools: &'static [ToolDefinition], workspaces: &[(String, &Settings)]) -> Self {
        let (_, first_settings) = &workspaces[0];
        let prefix = first_settings.tool_prefix.0.clone();
        let has_full_tier = workspaces.iter().any(|(_, settings)| settings.tier == Tier::Full);

        let mut offered_tools = Vec::new();
        for definition in all_tools {
            if !workspaces.iter().any(|(_, settings)| definition.is_offered(settings)) {
                continue;
            }
            let scope =
                if has_full_tier { definition.scope_at_full_tier } else { definition.scope };
            offered_tools.push(OfferedTool {
                definition,
                name: format!("{prefix}{}", definition.name),
                scope,
                input_schema: Arc::new(input_schema(definition, scope, workspaces)),
                has_output_schema: first_settings.structured == Switch::On,
            });
        }
        offered_tools.sort_by_key(|tool| tool.definition.name);

        Self { offered_tools, all_tools, prefix, tool_name_pattern: OnceLock::new() }
    }

    /// Finds a tool by the name that clients know. The error tells a tool that the user has not
    /// enabled from one that does not exist.
    pub fn find(&self, name: &str) -> Result<&OfferedTool> {
        if let Some(tool) = self.offered_tools.iter().find(|tool| tool.name == name) {
            return Ok(tool);
        }

        let bare_name = name.strip_prefix(&self.prefix).unwrap_or(name);
        let offered_names = || self.offered_tools.iter().map(|tool| tool.definition.name);
        let exists = self.all_tools.iter().any(|tool| tool.name == bare_name);
        let is_offered = offered_names().any(|offered_name| offered_name == bare_name);
        if exists && !is_offered {
            return Err(not_enabled_error(name));
        }

        let suggestion = wording::did_you_mean(bare_name, offered_names());
        let hint = format!("{suggestion}The tools are: {}.", wording::list(offered_names()));
        Err(Error::new(Code::NotFound, format!("there is no tool `{name}`"), hint))
    }

    /// Returns Workgate's own prose with each tool under the name that the client knows.
    pub fn with_prefix(&self, text: &str) -> String {
        if self.prefix.is_empty() {
            return text.to_owned();
        }

        let pattern = self.tool_name_pattern.get_or_init(|| {
            let names: Vec<_> = self.all_tools.iter().map(|tool| tool.name).collect();
            // A name does not count inside a path, as in a suggestion of `src/read_file.rs`.
            Regex::new(&format!(r"(^|[^\w/.-])({})\b", names.join("|")))
                .expect("names are plain words")
        });
        pattern.replace_all(text, format!("${{1}}{}${{2}}", self.prefix)).into_owned()
    }

    /// Returns the tool's entry for MCP's `tools/list`.
    pub fn describe(&self, tool: &OfferedTool) -> Object {
        let definition = tool.definition;
        let annotations = Annotations {
            read_only_hint: tool.scope == ToolScope::Readonly,
            destructive_hint: tool.scope.is_destructive(),
            idempotent_hint: tool.scope == ToolScope::Readonly,
            open_world_hint: tool.scope == ToolScope::Execution || definition.uses_network,
        };

        let mut entry = Object::new();
        let mut add = |key: &str, value: Value| entry.insert(key.to_owned(), value);
        add("name", tool.name.as_str().into());
        add("description", self.with_prefix(definition.description).into());
        add("inputSchema", Object::clone(&tool.input_schema).into());
        if tool.has_output_schema {
            add("outputSchema", (definition.output_schema)().into());
        }
        add("annotations", json!(annotations));

        let mut meta = Object::new();
        if !definition.file_arguments.is_empty() {
            meta.insert("openai/fileParams".to_owned(), json!(definition.file_arguments));
        }
        if definition.is_preloaded {
            meta.insert("anthropic/alwaysLoad".to_owned(), true.into());
        }
        if !meta.is_empty() {
            add("_meta", meta.into());
        }
        entry
    }

    /// Returns all entries of `tools/list`, each with the tool's scope and tiers added.
    pub fn describe_all_with_tiers(&self) -> Vec<Object> {
        let mut entries = Vec::new();
        for tool in &self.offered_tools {
            let mut entry = self.describe(tool);
            entry.insert("scope".into(), json!(tool.scope));
            entry.insert("tiers".into(), json!(tool.definition.tiers()));
            entries.push(entry);
        }
        entries
    }
}

/// Returns the error for a tool that exists, but that the user's settings do not offer.
pub(super) fn not_enabled_error(tool: &str) -> Error {
    Error::new(
        Code::NotFound,
        format!("the user has not enabled the tool `{tool}` here"),
        "Do without it, or ask the user to change --tier, --tools-allow, --tools-deny or its \
         switch.",
    )
}

/// Returns the schema of the tool's own arguments, with those added that the `call` module handles
/// for it: the paging arguments, `confirmToken` and `workspace`.
fn input_schema(
    tool: &ToolDefinition,
    scope: ToolScope,
    workspaces: &[(String, &Settings)],
) -> Object {
    let mut schema = (tool.input_schema)();
    let properties = &mut schema["properties"];

    if let Paging::Items { default } = tool.paging {
        properties["maxResults"] =
            json!({ "type": "integer", "minimum": 1, "maximum": 1000, "default": default });
    }
    if tool.paging != Paging::None {
        properties["maxTokens"] = json!({
            "type": "integer",
            "minimum": 256,
            "maximum": 64000,
            "description": "In bytes.",
        });
    }
    if tool.paging.has_cursor() {
        properties["cursor"] = json!({ "type": "string" });
    }

    let confirms_by_token = workspaces
        .iter()
        .any(|(_, settings)| matches!(settings.confirm, Confirm::Token | Confirm::Elicit));
    if scope.is_destructive() && confirms_by_token {
        properties["confirmToken"] =
            json!({ "type": "string", "description": "From CONFIRMATION_REQUIRED." });
    }

    if workspaces.len() > 1 {
        let names: Vec<_> = workspaces.iter().map(|(name, _)| name).collect();
        properties["workspace"] = json!({ "type": "string", "enum": names });
        if let Value::Array(required) = schema.entry("required").or_insert(json!([])) {
            required.push("workspace".into());
        }
    }
    schema
}
