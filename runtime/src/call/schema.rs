//! Schemas that every client can read: flat objects, with one `type` for each property. Unions,
//! `$ref`, `null` types, boolean schemas, `format` and `$schema` each break some client.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::Value;

use super::Object;
use super::page::Envelope;

const KEPT_KEYWORDS: [&str; 10] = [
    "type",
    "description",
    "enum",
    "properties",
    "required",
    "items",
    "additionalProperties",
    "minimum",
    "maximum",
    "default",
];

pub fn of<T: JsonSchema>() -> Object {
    let mut schema = generate::<T>();
    simplify(&mut schema, true);
    schema.shift_remove("description");
    schema.entry("properties").or_insert_with(|| Object::new().into());
    schema
}

/// Nothing is required, since a result that the budget blocks has none of the tool's fields.
pub fn of_output<T: JsonSchema>() -> Object {
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Whole<T> {
        #[serde(flatten)]
        report: T,
        #[serde(flatten)]
        envelope: Envelope,
    }

    let mut schema = generate::<Whole<T>>();
    simplify(&mut schema, false);
    schema
}

/// As JSON, in which a field without a value is left out, as the schemas promise.
pub fn fields_of(data: &impl Serialize) -> Object {
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(drop_nulls),
            Value::Object(fields) => fields.retain(|_, value| {
                drop_nulls(value);
                !value.is_null()
            }),
            _ => {}
        }
    }

    let mut value = serde_json::to_value(data).expect("reports are plain data");
    drop_nulls(&mut value);
    match value {
        Value::Object(fields) => fields,
        _ => Object::new(),
    }
}

fn generate<T: JsonSchema>() -> Object {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    std::mem::take(schema.ensure_object())
}

fn simplify(schema: &mut Object, is_input: bool) {
    // An `Option`, or an enum whose variants have comments.
    for keyword in ["anyOf", "oneOf"] {
        let Some(Value::Array(choices)) = schema.shift_remove(keyword) else { continue };
        for mut choice in choices.into_iter().filter(|choice| choice["type"] != "null") {
            let Some(choice) = choice.as_object_mut() else { continue };
            if keyword == "oneOf" {
                choice.shift_remove("description");
            }
            simplify(choice, is_input);
            for (key, value) in std::mem::take(choice) {
                match (schema.get_mut(&key), value) {
                    (Some(Value::Array(names)), Value::Array(more)) => names.extend(more),
                    (Some(_), _) => {}
                    (None, value) => drop(schema.insert(key, value)),
                }
            }
        }
    }
    if let Some(name) = schema.shift_remove("const") {
        schema.insert("enum".into(), vec![name].into());
    }

    schema.retain(|keyword, value| {
        match (keyword.as_str(), &mut *value) {
            ("type", Value::Array(types)) => {
                *value = types.iter().find(|name| *name != "null").cloned().into()
            }
            ("enum", Value::Array(names)) => names.retain(|name| !name.is_null()),
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            ("items" | "additionalProperties", Value::Object(inner)) => simplify(inner, is_input),
            ("properties", Value::Object(properties)) => {
                properties
                    .values_mut()
                    .filter_map(Value::as_object_mut)
                    .for_each(|inner| simplify(inner, is_input));
            }
            _ => {}
        }
        // A default of nothing, and a minimum of none, are bytes in every prompt that say nothing.
        let says_nothing = value.is_null()
            || value.is_boolean()
            || (keyword == "minimum" && *value == 0)
            || (keyword == "default"
                && !(value.is_string() || value.as_u64().is_some_and(|number| number > 0)));
        let guides_a_caller = matches!(
            keyword.as_str(),
            "description" | "required" | "minimum" | "maximum" | "default"
        );
        KEPT_KEYWORDS.contains(&keyword.as_str()) && !says_nothing && (is_input || !guides_a_caller)
    });
}
