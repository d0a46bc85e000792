//! Holds every result of every test against the schema that its tool declares.

use serde_json::Value;

/// Stricter than a client: a field that the schema does not name is a fault too.
#[track_caller]
pub fn check(value: &Value, schema: &Value, place: &str) {
    let fits = match schema["type"].as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some("integer") => value.is_i64() || value.is_u64(),
        Some("number") => value.is_number(),
        _ => false,
    };
    let is_a_choice = schema["enum"].as_array().is_none_or(|choices| choices.contains(value));
    assert!(fits && is_a_choice, "{place} is {value}, but its schema is {schema}");

    for item in value.as_array().into_iter().flatten() {
        check(item, &schema["items"], place);
    }
    let declared = value.as_object().filter(|_| schema.get("properties").is_some());
    for (name, field) in declared.into_iter().flatten() {
        check(field, &schema["properties"][name], &format!("{place}.{name}"));
    }
}
