//! `workgate tools` prints the tools that the current settings offer: as a short list, as JSON with
//! their schemas, or as the Markdown reference `docs/tools.md`.

use std::fmt::Write;

use serde_json::Value;
use workgate_base::config::{Config, SettingsLayer};
use workgate_base::error::About;
use workgate_base::wording;

use super::output::{print_json, print_line};
use super::{CliError, CliResult};
use crate::call::{Catalog, Object};

/// The JSON Schema keywords that the reference mentions, each with the words that introduce it.
const NOTED_KEYWORDS: [(&str, &str); 3] =
    [("minimum", "At least"), ("maximum", "At most"), ("default", "Default:")];

// The arguments of `workgate tools`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Print the catalogue with its schemas
    #[arg(long)]
    json: bool,
    /// Print the reference that is docs/tools.md
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    settings: SettingsLayer,
}

pub fn run(arguments: Arguments) -> CliResult {
    let home = super::locate_home()?;
    let config = Config::load(&home, arguments.settings).map_err(CliError::Usage)?;
    let current_folder = std::env::current_dir().about("the current folder")?;
    let mut settings = config.settings_for(&current_folder);
    if arguments.markdown {
        // The reference covers `computer_use` even where the settings leave it off.
        settings.computer_use = true;
    }
    let catalog = Catalog::new(crate::tools::ALL, &[(String::new(), &settings)]);

    if arguments.json {
        print_json(&catalog.describe_all_with_tiers());
    } else if arguments.markdown {
        print_line(markdown_reference(&catalog));
    } else {
        print_summaries(&catalog);
    }
    Ok(())
}

/// Prints a line for each tool, with its name, its tiers and the first sentence of its description.
fn print_summaries(catalog: &Catalog) {
    for offer in &catalog.offered_tools {
        let tiers = wording::list(offer.definition.tiers()).replace(' ', "");
        let first_sentence =
            offer.definition.description.split_inclusive(". ").next().unwrap_or_default();
        print_line(format!("{:24}{tiers:24}{}", offer.name, first_sentence.trim()));
    }
}

fn markdown_reference(catalog: &Catalog) -> String {
    let mut page = include_str!("tools_introduction.md").to_owned();
    for offer in &catalog.offered_tools {
        let name = &offer.name;
        let description = offer.definition.description;
        let tiers = wording::list(offer.definition.tiers());
        let _ = write!(page, "\n## `{name}`\n\n{description}\n\nTiers: {tiers}.\n\n");

        let mut rows = String::new();
        write_argument_rows(&mut rows, "", &offer.input_schema);
        if !rows.is_empty() {
            let _ = writeln!(page, "| argument | type | notes |\n|---|---|---|\n{rows}");
        }

        let entry = catalog.describe(offer);
        if let Some(schema) = entry.get("outputSchema") {
            let _ = writeln!(page, "Result: {}.", list_result_fields(schema));
        }
    }
    page
}

/// Appends a table row for each property of an object's schema, and for the properties nested in
/// it. `prefix` is the dotted path of that object, such as `operations.`.
fn write_argument_rows(rows: &mut String, prefix: &str, schema: &Object) {
    let Some(properties) = schema.get("properties").and_then(Value::as_object) else { return };
    let required_names = schema.get("required").and_then(Value::as_array);

    for (name, property) in properties {
        let is_required = required_names.is_some_and(|names| names.contains(&name.as_str().into()));
        let mut notes = Vec::new();
        if is_required {
            notes.push("Required.".to_owned());
        }
        if let Some(description) = property.get("description") {
            notes.push(unquoted(description));
        }
        for (keyword, label) in NOTED_KEYWORDS {
            if let Some(value) = property.get(keyword) {
                notes.push(format!("{label} {}.", unquoted(value)));
            }
        }

        let type_text = describe_type(property);
        let _ = writeln!(rows, "| `{prefix}{name}` | {type_text} | {} |", notes.join(" "));

        if let Some(nested) = element_schema(property).as_object() {
            write_argument_rows(rows, &format!("{prefix}{name}."), nested);
        }
    }
}

fn describe_type(property: &Value) -> String {
    if let Value::Array(choices) = &property["enum"] {
        wording::list(choices.iter().map(|choice| format!("`{}`", unquoted(choice))))
    } else if let Value::String(item_type) = &property["items"]["type"] {
        format!("array of {item_type}s")
    } else {
        unquoted(&property["type"])
    }
}

/// Lists the fields of a tool's result, with one level of nested fields in braces.
fn list_result_fields(schema: &Value) -> String {
    let mut fields = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        // The fields that any result may have come last, and `truncated` is the first of them.
        if name == "truncated" {
            break;
        }
        match element_schema(property)["properties"].as_object() {
            Some(nested) if !name.starts_with("nextAction") => {
                fields.push(format!("`{name} {{{}}}`", wording::list(nested.keys())));
            }
            _ => fields.push(format!("`{name}`")),
        }
    }
    wording::list(fields)
}

/// Returns the schema of an array's items, or the schema itself if it is not that of an array.
fn element_schema(schema: &Value) -> &Value {
    schema.get("items").unwrap_or(schema)
}

/// Formats a value as JSON, except that a string has no quotes.
fn unquoted(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
