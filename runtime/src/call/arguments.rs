//! Checks a call's arguments against the tool's schema. Clients send numbers, booleans and arrays
//! as strings, and `null` for what is unset, so values are first moved toward their declared type.

use std::path::Path;

use serde_json::Value;
use workgate_base::error::{Error, Result};
use workgate_base::hash::Hash;
use workgate_base::wording;

use super::{Object, Offer};

pub struct Arguments {
    /// Those that the tool itself declares.
    pub own: Object,
    pub workspace: Option<String>,
    pub cursor: Option<String>,
    pub confirm_token: Option<String>,
    pub max_tokens: Option<usize>,
    pub max_results: Option<usize>,
}

impl Arguments {
    pub fn check(offer: &Offer, mut own: Object) -> Result<Self> {
        check_object(&mut own, &offer.input_schema, "")?;

        // Clients that must fill in every field send an empty text for one that they do not mean.
        let mut text = |name| {
            own.shift_remove(name)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
        };
        let (workspace, cursor, confirm_token) =
            (text("workspace"), text("cursor"), text("confirmToken"));
        let mut number = |name| own.shift_remove(name)?.as_u64().map(|number| number as usize);
        Ok(Self {
            workspace,
            cursor,
            confirm_token,
            max_tokens: number("maxTokens"),
            max_results: number("maxResults"),
            own,
        })
    }

    /// The same for calls that mean the same, whatever the order and spelling of their values.
    pub fn fingerprint(&self, root: &Path, tool: &str) -> Hash {
        let mut canonical = Value::Object(self.own.clone());
        canonical.sort_all_objects();
        Hash::of(format!("{root:?} {tool} {canonical}"))
    }
}

fn check_object(fields: &mut Object, schema: &Object, place: &str) -> Result<()> {
    fields.retain(|_, value| !value.is_null());
    let properties = schema.get("properties").and_then(Value::as_object);
    let valid =
        || properties.into_iter().flat_map(|properties| properties.keys()).map(String::as_str);

    for (name, value) in fields.iter_mut() {
        let declared = properties.and_then(|properties| properties.get(name));
        let Some(Value::Object(declared)) = declared.or(schema.get("additionalProperties")) else {
            return Err(Error::invalid(
                format!("`{place}{name}` is not an argument"),
                format!(
                    "{}Valid: {}.",
                    wording::did_you_mean(name, valid()),
                    wording::list(valid())
                ),
            ));
        };
        check_value(value, declared, &format!("{place}{name}"))?;
    }

    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    match required.filter_map(Value::as_str).find(|name| !fields.contains_key(*name)) {
        Some(missing) => {
            let choices = properties
                .and_then(|properties| properties[missing].as_object())
                .and_then(choices_of);
            let hint = choices.unwrap_or_else(|| format!("Valid: {}.", wording::list(valid())));
            Err(Error::invalid(format!("`{place}{missing}` is required"), hint))
        }
        None => Ok(()),
    }
}

fn check_value(value: &mut Value, schema: &Object, place: &str) -> Result<()> {
    let declared = schema.get("type").and_then(Value::as_str).unwrap_or_default();
    coerce(value, declared);
    let wrong = |expected: &str, hint: String| {
        Err(Error::invalid(format!("`{place}` must be {expected}"), hint))
    };

    match (declared, value) {
        ("object", Value::Object(fields)) => check_object(fields, schema, &format!("{place}.")),
        ("array", Value::Array(items)) => {
            let item_schema = schema["items"].as_object().expect("every array declares its items");
            let mut items = items.iter_mut().enumerate();
            items.try_for_each(|(index, item)| {
                check_value(item, item_schema, &format!("{place}[{index}]"))
            })
        }
        ("string", value @ Value::String(_)) => {
            match schema.get("enum").and_then(Value::as_array) {
                Some(choices) if !choices.contains(value) => wrong(
                    &format!("a known choice, not {value}"),
                    choices_of(schema).unwrap_or_default(),
                ),
                _ => Ok(()),
            }
        }
        ("integer", Value::Number(number)) if !number.is_f64() => {
            let bound = |keyword| schema.get(keyword)?.as_number()?.as_i128();
            let (least, most) = (bound("minimum").unwrap_or(0), bound("maximum"));
            if number
                .as_i128()
                .is_some_and(|number| number >= least && most.is_none_or(|most| number <= most))
            {
                return Ok(());
            }
            let range =
                most.map_or(format!("at least {least}"), |most| format!("from {least} to {most}"));
            wrong(&range, format!("It was {number}."))
        }
        ("boolean", Value::Bool(_)) => Ok(()),
        (_, value) => {
            let given = wording::shorten(&value.to_string(), 60);
            wrong(&format!("of the type {declared}"), format!("It was {given}."))
        }
    }
}

/// Text is never touched: `"007"` and `"null"` are what the caller wrote.
fn coerce(value: &mut Value, declared: &str) {
    if declared == "string" {
        return;
    }
    if let Value::String(text) = value {
        let text = if declared == "boolean" { &text.to_lowercase() } else { &*text };
        let parsed = serde_json::from_str::<Value>(text).ok();
        if let Some(parsed) =
            parsed.filter(|parsed| declared != "array" || parsed.is_array() || parsed.is_object())
        {
            *value = parsed;
        }
    }
    match (declared, value.as_f64()) {
        ("array", _) if !value.is_array() => *value = vec![value.take()].into(),
        ("integer", Some(number)) if value.is_f64() && number.fract() == 0.0 => {
            *value = (number as i64).into()
        }
        _ => {}
    }
}

fn choices_of(schema: &Object) -> Option<String> {
    let choices = schema.get("enum")?.as_array()?.iter().filter_map(Value::as_str);
    Some(format!("Give one of: {}.", wording::list(choices)))
}
