//! The tools that an endpoint offers, as its settings shape them.

use std::sync::{Arc, OnceLock};

use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};
use workgate_base::config::{Confirm, Settings, Switch, Tier};
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;

use super::{Definition, Object, Paging, Scope};

pub struct Catalog {
    /// By name.
    pub offers: Vec<Offer>,
    all: &'static [Definition],
    prefix: String,
    names: OnceLock<Regex>,
}

pub struct Offer {
    pub definition: &'static Definition,
    pub name: String,
    /// At the highest tier among the workspaces.
    pub scope: Scope,
    pub input_schema: Arc<Object>,
    has_output_schema: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Annotations {
    read_only_hint: bool,
    destructive_hint: bool,
    idempotent_hint: bool,
    open_world_hint: bool,
}

impl Catalog {
    /// Holds what any of the workspaces offers. The first one's settings shape the names.
    pub fn new(all: &'static [Definition], workspaces: &[(String, &Settings)]) -> Self {
        let first = workspaces[0].1;
        let is_offered =
            |tool: &&Definition| workspaces.iter().any(|(_, settings)| tool.is_offered(settings));
        let is_full = workspaces.iter().any(|(_, settings)| settings.tier == Tier::Full);
        let scope_of =
            |tool: &Definition| if is_full { tool.scope_at_full_tier } else { tool.scope };
        let offers = all.iter().filter(is_offered).map(|definition| Offer {
            definition,
            scope: scope_of(definition),
            name: format!("{}{}", first.tool_prefix.0, definition.name),
            input_schema: Arc::new(input_schema(definition, scope_of(definition), workspaces)),
            has_output_schema: first.structured == Switch::On,
        });

        let mut offers: Vec<_> = offers.collect();
        offers.sort_by_key(|offer| offer.definition.name);
        Self { offers, all, prefix: first.tool_prefix.0.clone(), names: OnceLock::new() }
    }

    pub fn find(&self, name: &str) -> Result<&Offer> {
        if let Some(offer) = self.offers.iter().find(|offer| offer.name == name) {
            return Ok(offer);
        }
        let bare = name.strip_prefix(&self.prefix).unwrap_or(name);
        let names = || self.offers.iter().map(|offer| offer.definition.name);
        if self.all.iter().any(|tool| tool.name == bare) && names().all(|offered| offered != bare) {
            return Err(withheld(name));
        }
        let hint = format!(
            "{}The tools are: {}.",
            wording::did_you_mean(bare, names()),
            wording::list(names())
        );
        Err(Error::new(Code::NotFound, format!("there is no tool `{name}`"), hint))
    }

    /// Workgate's own prose, with each tool under the name that the client knows.
    pub fn with_prefix(&self, text: &str) -> String {
        if self.prefix.is_empty() {
            return text.to_owned();
        }
        let names = self.names.get_or_init(|| {
            let names: Vec<_> = self.all.iter().map(|tool| tool.name).collect();
            // Not where it is part of a path, as in a suggestion of `src/read_file.rs`.
            Regex::new(&format!(r"(^|[^\w/.-])({})\b", names.join("|")))
                .expect("names are plain words")
        });
        names.replace_all(text, format!("${{1}}{}${{2}}", self.prefix)).into_owned()
    }

    /// An entry of `tools/list`.
    pub fn describe(&self, offer: &Offer) -> Object {
        let (scope, file_arguments) = (offer.scope, offer.definition.file_arguments);
        let annotations = Annotations {
            read_only_hint: scope == Scope::Readonly,
            destructive_hint: scope.is_destructive(),
            idempotent_hint: scope == Scope::Readonly,
            open_world_hint: scope == Scope::Execution,
        };
        let mut entry = Object::new();
        let mut add = |key: &str, value: Value| entry.insert(key.to_owned(), value);
        add("name", offer.name.as_str().into());
        add("description", self.with_prefix(offer.definition.description).into());
        add("inputSchema", Object::clone(&offer.input_schema).into());
        if offer.has_output_schema {
            add("outputSchema", (offer.definition.output_schema)().into());
        }
        add("annotations", json!(annotations));
        if !file_arguments.is_empty() {
            add("_meta", json!({ "openai/fileParams": file_arguments }));
        }
        entry
    }

    /// The entries of `tools/list`, each with its scope and tiers.
    pub fn with_tiers(&self) -> Vec<Object> {
        let describe = |offer| {
            let mut entry = self.describe(offer);
            entry.insert("scope".into(), json!(offer.scope));
            entry.insert("tiers".into(), json!(offer.definition.tiers()));
            entry
        };
        self.offers.iter().map(describe).collect()
    }
}

pub(super) fn withheld(tool: &str) -> Error {
    Error::new(
        Code::NotFound,
        format!("the user has not enabled the tool `{tool}` here"),
        "Do without it, or ask the user to change --tier, --tools-allow, --tools-deny or its \
         switch.",
    )
}

/// The tool's own arguments, and those that the pipeline takes for it.
fn input_schema(tool: &Definition, scope: Scope, workspaces: &[(String, &Settings)]) -> Object {
    let mut schema = (tool.input_schema)();
    let mut add = |name: &str, property: Value| schema["properties"][name] = property;

    if let Paging::Items { default } = tool.paging {
        add(
            "maxResults",
            json!({ "type": "integer", "minimum": 1, "maximum": 1000, "default": default }),
        );
    }
    if tool.paging != Paging::None {
        add(
            "maxTokens",
            json!({
                "type": "integer",
                "minimum": 256,
                "maximum": 64000,
                "description": "In bytes.",
            }),
        );
    }
    if tool.paging.has_cursor() {
        add("cursor", json!({ "type": "string" }));
    }
    let takes_tokens = |(_, settings): &(_, &Settings)| {
        matches!(settings.confirm, Confirm::Token | Confirm::Elicit)
    };
    if scope.is_destructive() && workspaces.iter().any(takes_tokens) {
        add(
            "confirmToken",
            json!({ "type": "string", "description": "From CONFIRMATION_REQUIRED." }),
        );
    }

    if workspaces.len() > 1 {
        let names: Vec<_> = workspaces.iter().map(|(name, _)| name).collect();
        add("workspace", json!({ "type": "string", "enum": names }));
        if let Value::Array(required) = schema.entry("required").or_insert(json!([])) {
            required.push("workspace".into());
        }
    }
    schema
}
