//! Checks a call's arguments against the tool's schema.
//!
//! Some clients send numbers, booleans and arrays as strings, and `null` or `""` for what is unset.
//! So each value is first coerced toward its declared type.

use std::path::Path;

use serde_json::{Number, Value};
use workgate_base::error::{Error, Result};
use workgate_base::hash::Hash;
use workgate_base::wording;

use super::{Object, OfferedTool};

/// For these arguments an empty text is a value, such as the content of an empty file.
const MAY_BE_EMPTY: [&str; 5] = ["content", "data", "replacement", "search", "stdin"];

/// These are arguments that fit the tool's schema, split into those for the tool itself and those
/// that the `call` module handles for it.
pub struct CheckedArguments {
    /// The arguments that the tool itself declares.
    pub tool_arguments: Object,
    pub workspace: Option<String>,
    pub cursor: Option<String>,
    pub confirm_token: Option<String>,
    /// The call's budget. Despite the argument's name, it counts bytes.
    pub max_tokens: Option<usize>,
    pub max_results: Option<usize>,
}

impl CheckedArguments {
    pub fn check(tool: &OfferedTool, mut arguments: Object) -> Result<Self> {
        check_object(&mut arguments, &tool.input_schema, "")?;

        Ok(Self {
            workspace: take_text(&mut arguments, "workspace"),
            cursor: take_text(&mut arguments, "cursor"),
            confirm_token: take_text(&mut arguments, "confirmToken"),
            max_tokens: take_number(&mut arguments, "maxTokens"),
            max_results: take_number(&mut arguments, "maxResults"),
            tool_arguments: arguments,
        })
    }

    /// Returns a hash that is the same for calls that mean the same, whatever the order of their
    /// arguments and the spelling of their values. Paging and the token do not count.
    pub fn fingerprint(&self, root: &Path, tool: &str) -> Hash {
        let mut canonical = Value::Object(self.tool_arguments.clone());
        canonical.sort_all_objects();
        Hash::of(format!("{root:?} {tool} {canonical}"))
    }
}

fn take_text(arguments: &mut Object, name: &str) -> Option<String> {
    Some(arguments.shift_remove(name)?.as_str()?.to_owned())
}

fn take_number(arguments: &mut Object, name: &str) -> Option<usize> {
    let number = arguments.shift_remove(name)?.as_u64()?;
    Some(number as usize)
}

/// Coerces and checks each field, and then checks that no required field is missing. `prefix` goes
/// before a field's name in messages, as in `edits[0].`.
fn check_object(fields: &mut Object, schema: &Object, prefix: &str) -> Result<()> {
    let properties = schema.get("properties").and_then(Value::as_object);
    let required = || {
        let names = schema.get("required").and_then(Value::as_array).into_iter().flatten();
        names.filter_map(Value::as_str)
    };

    // A client that must fill in every field sends an empty text for one that it does not mean.
    let is_unset_if_empty = |name: &str| {
        properties.is_some_and(|properties| properties.contains_key(name))
            && !MAY_BE_EMPTY.contains(&name)
            && !required().any(|needed| needed == name)
    };
    fields.retain(|name, value| !(value.is_null() || (*value == "" && is_unset_if_empty(name))));

    let valid_names =
        || properties.into_iter().flat_map(|properties| properties.keys()).map(String::as_str);

    for (name, value) in fields.iter_mut() {
        let property = properties.and_then(|properties| properties.get(name));
        let Some(Value::Object(field_schema)) = property.or(schema.get("additionalProperties"))
        else {
            let suggestion = wording::did_you_mean(name, valid_names());
            return Err(Error::invalid(
                format!("`{prefix}{name}` is not an argument"),
                format!("{suggestion}Valid: {}.", wording::list(valid_names())),
            ));
        };
        check_value(value, field_schema, &format!("{prefix}{name}"))?;
    }

    if let Some(name) = required().find(|name| !fields.contains_key(*name)) {
        let field_schema = properties.and_then(|properties| properties[name].as_object());
        let hint = field_schema
            .and_then(choices_hint)
            .unwrap_or_else(|| format!("Valid: {}.", wording::list(valid_names())));
        return Err(Error::invalid(format!("`{prefix}{name}` is required"), hint));
    }
    Ok(())
}

/// Coerces and checks one value. `path` names it in messages, as in `edits[0].search`.
fn check_value(value: &mut Value, schema: &Object, path: &str) -> Result<()> {
    let declared_type = schema.get("type").and_then(Value::as_str).unwrap_or_default();
    coerce(value, declared_type);

    match (declared_type, value) {
        ("object", Value::Object(fields)) => check_object(fields, schema, &format!("{path}.")),
        ("array", Value::Array(items)) => check_items(items, schema, path),
        ("string", value @ Value::String(_)) => check_choice(value, schema, path),
        ("integer", Value::Number(number)) if !number.is_f64() => check_range(number, schema, path),
        ("boolean", Value::Bool(_)) => Ok(()),
        (_, value) => {
            let expected = format!("of the type {declared_type}");
            let given = wording::shorten(&value.to_string(), 60);
            Err(wrong_value_error(path, &expected, format!("It was {given}.")))
        }
    }
}

fn check_items(items: &mut [Value], schema: &Object, path: &str) -> Result<()> {
    let item_schema = schema["items"].as_object().expect("every array declares its items");
    for (index, item) in items.iter_mut().enumerate() {
        check_value(item, item_schema, &format!("{path}[{index}]"))?;
    }
    Ok(())
}

/// Checks that a string is among the schema's choices, if the schema lists any.
fn check_choice(value: &Value, schema: &Object, path: &str) -> Result<()> {
    let choices = schema.get("enum").and_then(Value::as_array);
    if choices.is_none_or(|choices| choices.contains(value)) {
        return Ok(());
    }

    let expected = format!("a known choice, not {value}");
    Err(wrong_value_error(path, &expected, choices_hint(schema).unwrap_or_default()))
}

/// Checks that an integer is within the schema's bounds. Schemas leave out a minimum of 0.
fn check_range(number: &Number, schema: &Object, path: &str) -> Result<()> {
    let bound = |keyword: &str| schema.get(keyword)?.as_number()?.as_i128();
    let minimum = bound("minimum").unwrap_or(0);
    let maximum = bound("maximum");

    let is_in_range =
        |integer: i128| integer >= minimum && maximum.is_none_or(|maximum| integer <= maximum);
    if number.as_i128().is_some_and(is_in_range) {
        return Ok(());
    }

    let expected = match maximum {
        Some(maximum) => format!("from {minimum} to {maximum}"),
        None => format!("at least {minimum}"),
    };
    Err(wrong_value_error(path, &expected, format!("It was {number}.")))
}

/// Moves a value toward its declared type: parses a string, wraps a lone item in an array, and
/// turns `2.0` into `2`.
fn coerce(value: &mut Value, declared_type: &str) {
    // Text is never touched: `"007"` and `"null"` are what the caller wrote.
    if declared_type == "string" {
        return;
    }

    if let Some(parsed) = value.as_str().and_then(|text| parse_string(text, declared_type)) {
        *value = parsed;
    }

    if declared_type == "array" && !value.is_array() {
        let item = value.take();
        *value = Value::Array(vec![item]);
    } else if declared_type == "integer"
        && value.is_f64()
        && let Some(number) = value.as_f64()
        && number.fract() == 0.0
    {
        *value = Value::from(number as i64);
    }
}

/// Reads a string that was sent for another type as JSON. Returns `None` if it should stay as it
/// is.
fn parse_string(text: &str, declared_type: &str) -> Option<Value> {
    let parsed: Value = if declared_type == "boolean" {
        serde_json::from_str(&text.to_lowercase()).ok()?
    } else {
        serde_json::from_str(text).ok()?
    };

    // Where an array is declared, a string such as `"1"` is its only item, and stays a string.
    let is_lone_string = declared_type == "array" && !parsed.is_array() && !parsed.is_object();
    if is_lone_string { None } else { Some(parsed) }
}

/// Returns a hint that lists the schema's choices, if it has any.
fn choices_hint(schema: &Object) -> Option<String> {
    let choices = schema.get("enum")?.as_array()?.iter().filter_map(Value::as_str);
    Some(format!("Give one of: {}.", wording::list(choices)))
}

fn wrong_value_error(path: &str, expected: &str, hint: String) -> Error {
    Error::invalid(format!("`{path}` must be {expected}"), hint)
}
