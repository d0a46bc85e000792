//! `workgate tools`

use std::fmt::Write;

use serde_json::Value;
use workgate_base::config::{Config, Layer};
use workgate_base::error::About;
use workgate_base::wording;

use super::{Failure, Outcome, say, say_json};
use crate::call::{Catalog, Object};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print the catalogue with its schemas
    #[arg(long)]
    json: bool,
    /// Print the reference that is docs/tools.md
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    settings: Layer,
}

pub fn run(arguments: Arguments) -> Outcome {
    let config = Config::load(&super::home()?, arguments.settings).map_err(Failure::Usage)?;
    let mut settings = config.settings_for(&std::env::current_dir().about("the current folder")?);
    settings.computer_use |= arguments.markdown;
    let catalog = Catalog::new(crate::tools::ALL, &[(String::new(), &settings)]);

    if arguments.json {
        say_json(&catalog.with_tiers());
    } else if arguments.markdown {
        say(reference(&catalog));
    } else {
        for offer in &catalog.offers {
            let summary =
                offer.definition.description.split_inclusive(". ").next().unwrap_or_default();
            say(format!(
                "{:24}{:24}{}",
                offer.name,
                wording::list(offer.definition.tiers()).replace(' ', ""),
                summary.trim()
            ));
        }
    }
    Ok(())
}

fn reference(catalog: &Catalog) -> String {
    let mut page = include_str!("tools_introduction.md").to_owned();
    for offer in &catalog.offers {
        let entry = catalog.describe(offer);
        let (name, tiers) = (&offer.name, wording::list(offer.definition.tiers()));
        let _ = write!(
            page,
            "\n## `{name}`\n\n{}\n\nTiers: {tiers}.\n\n",
            offer.definition.description
        );

        let mut rows = String::new();
        argument_rows(&mut rows, "", &offer.input_schema);
        if !rows.is_empty() {
            let _ = writeln!(page, "| argument | type | notes |\n|---|---|---|\n{rows}");
        }
        if let Some(schema) = entry.get("outputSchema") {
            let _ = writeln!(page, "Result: {}.", result_fields(schema));
        }
    }
    page
}

fn argument_rows(rows: &mut String, place: &str, schema: &Object) {
    let required = schema.get("required").and_then(Value::as_array);
    for (name, property) in
        schema.get("properties").and_then(Value::as_object).into_iter().flatten()
    {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let kind = match (&property["enum"], &property["items"]["type"]) {
            (Value::Array(choices), _) => {
                wording::list(choices.iter().map(|choice| format!("`{}`", text(choice))))
            }
            (_, Value::String(item)) => format!("array of {item}s"),
            _ => text(&property["type"]),
        };

        let is_required = required.is_some_and(|names| names.contains(&name.as_str().into()));
        let mut notes = Vec::from_iter(is_required.then(|| "Required.".to_owned()));
        notes.extend(property.get("description").map(text));
        for (keyword, label) in
            [("minimum", "At least"), ("maximum", "At most"), ("default", "Default:")]
        {
            notes.extend(property.get(keyword).map(|value| format!("{label} {}.", text(value))));
        }
        let _ = writeln!(rows, "| `{place}{name}` | {kind} | {} |", notes.join(" "));

        if let Some(inner) = property.get("items").unwrap_or(property).as_object() {
            argument_rows(rows, &format!("{place}{name}."), inner);
        }
    }
}

/// Without the fields that every result may have.
fn result_fields(schema: &Value) -> String {
    let own = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .take_while(|(name, _)| *name != "truncated");
    wording::list(own.map(|(name, property)| {
        let inner = property.get("items").unwrap_or(property)["properties"].as_object();
        match inner.filter(|_| !name.starts_with("nextAction")) {
            Some(inner) => format!("`{name} {{{}}}`", wording::list(inner.keys())),
            None => format!("`{name}`"),
        }
    }))
}
