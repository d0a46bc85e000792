//! Derives schemas that every client can read: flat objects, with one `type` for each property.
//! Unions, `$ref`, `null` types, boolean schemas, `format` and `$schema` each break some client.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::Value;

use super::Object;
use super::envelope::Envelope;

/// The keywords that describe a value's shape. Every schema keeps them.
const SHAPE_KEYWORDS: [&str; 5] = ["type", "enum", "properties", "items", "additionalProperties"];

/// The keywords that guide a caller. Only input schemas keep them.
const GUIDANCE_KEYWORDS: [&str; 5] = ["description", "required", "minimum", "maximum", "default"];

/// This says whether a schema describes a tool's arguments or its result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SchemaKind {
    Input,
    Output,
}

/// Returns the schema of a tool's arguments. It always has `properties`, and has no description of
/// its own, since the tool has one.
pub fn of_input<T: JsonSchema>() -> Object {
    let mut schema = generate::<T>();
    simplify(&mut schema, SchemaKind::Input);
    schema.shift_remove("description");
    schema.entry("properties").or_insert_with(|| Object::new().into());
    schema
}

/// Returns the schema of a tool's result, which is its report and the [`Envelope`]. No field is
/// required, since a result that the budget blocks has none of the report's fields.
pub fn of_output<T: JsonSchema>() -> Object {
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    struct ReportWithEnvelope<T> {
        #[serde(flatten)]
        report: T,
        #[serde(flatten)]
        envelope: Envelope,
    }

    let mut schema = generate::<ReportWithEnvelope<T>>();
    simplify(&mut schema, SchemaKind::Output);
    schema
}

/// Serializes a struct as JSON. Fields without a value are left out, as the schemas allow no null.
pub fn fields_of(data: &impl Serialize) -> Object {
    let mut value = serde_json::to_value(data).expect("reports are plain data");
    remove_null_fields(&mut value);
    match value {
        Value::Object(fields) => fields,
        _ => Object::new(),
    }
}

fn remove_null_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_null_fields),
        Value::Object(fields) => fields.retain(|_, value| {
            remove_null_fields(value);
            !value.is_null()
        }),
        _ => {}
    }
}

/// Returns the schema that `schemars` derives, with nested types written out instead of `$ref`.
fn generate<T: JsonSchema>() -> Object {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    std::mem::take(schema.ensure_object())
}

/// Reduces a schema, and all the schemas within it, to what every client can read.
fn simplify(schema: &mut Object, kind: SchemaKind) {
    // `schemars` writes `anyOf` for an `Option`, and `oneOf` for an enum with documented variants.
    flatten_union(schema, "anyOf", kind);
    flatten_union(schema, "oneOf", kind);

    if let Some(only_value) = schema.shift_remove("const") {
        schema.insert("enum".into(), Value::Array(vec![only_value]));
    }

    schema.retain(|keyword, value| {
        simplify_keyword(keyword, value, kind);
        is_keyword_kept(keyword, kind) && !says_nothing(keyword, value)
    });
}

/// Replaces the union under `keyword` with the merged keywords of its choices other than null.
fn flatten_union(schema: &mut Object, keyword: &str, kind: SchemaKind) {
    let Some(Value::Array(choices)) = schema.shift_remove(keyword) else {
        return;
    };

    for choice in choices {
        if choice["type"] == "null" {
            continue;
        }
        let Value::Object(mut choice) = choice else {
            continue;
        };

        // One variant's description must not become that of the whole enum.
        if keyword == "oneOf" {
            choice.shift_remove("description");
        }
        simplify(&mut choice, kind);
        merge_keywords(schema, choice);
    }
}

/// Adds the keywords of `other` to `schema`. Where both have a keyword, lists are joined, and any
/// other value in `schema` stays.
fn merge_keywords(schema: &mut Object, other: Object) {
    for (keyword, value) in other {
        if let Some(existing) = schema.get_mut(&keyword) {
            if let (Value::Array(items), Value::Array(more_items)) = (existing, value) {
                items.extend(more_items);
            }
        } else {
            schema.insert(keyword, value);
        }
    }
}

/// Simplifies the value of one keyword: removes null as a choice, puts a description on one line,
/// and descends into nested schemas.
fn simplify_keyword(keyword: &str, value: &mut Value, kind: SchemaKind) {
    match (keyword, &mut *value) {
        ("type", Value::Array(types)) => {
            let first_type = types.iter().find(|name| *name != "null").cloned();
            *value = first_type.unwrap_or(Value::Null);
        }
        ("enum", Value::Array(choices)) => choices.retain(|choice| !choice.is_null()),
        ("description", Value::String(text)) => *text = text.replace('\n', " "),
        ("items" | "additionalProperties", Value::Object(nested)) => simplify(nested, kind),
        ("properties", Value::Object(properties)) => {
            for property in properties.values_mut().filter_map(Value::as_object_mut) {
                simplify(property, kind);
            }
        }
        _ => {}
    }
}

fn is_keyword_kept(keyword: &str, kind: SchemaKind) -> bool {
    SHAPE_KEYWORDS.contains(&keyword)
        || (kind == SchemaKind::Input && GUIDANCE_KEYWORDS.contains(&keyword))
}

/// Whether a keyword would cost bytes in every prompt and tell the model nothing, like a minimum of
/// 0 or a default that is an empty list. Nulls and booleans never stay.
fn says_nothing(keyword: &str, value: &Value) -> bool {
    if value.is_null() || value.is_boolean() {
        return true;
    }

    match keyword {
        "minimum" => *value == 0,
        "default" => {
            let is_positive_integer = value.as_u64().is_some_and(|number| number > 0);
            !value.is_string() && !is_positive_integer
        }
        _ => false,
    }
}
