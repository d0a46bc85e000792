//! Changes the text of a JSON file, which may have comments, as little as new data requires.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};
use workgate_base::error::Result;

use super::{ENTRY_NAME, malformed_file_error};

type Object = serde_json::Map<String, Value>;

pub fn parse(text: &str) -> Result<Value> {
    Ok(parse_tree(text)?.to_serde_value().unwrap_or_default())
}

/// Returns the text with `new` as its data.
pub fn update(text: &str, new: &Value) -> Result<String> {
    let root = parse_tree(text)?;
    match root.object_value().zip(new.as_object()) {
        Some((object, new)) => update_object(&object, new),
        None => root.set_value(input_of(new)),
    }
    Ok(root.to_string())
}

fn update_object(object: &CstObject, new: &Object) {
    for property in object.properties() {
        let name = property.decoded_name().unwrap_or_default();
        let Some(node) = property.value() else { continue };
        match new.get(&name) {
            Some(value) if update_inside(&node, value) => {}
            Some(value) => property.set_value(input_of(value)),
            // An object or a list that has become empty stays if it has a comment of the user's.
            None if name != ENTRY_NAME && has_comment(&node) => {
                let empty = if node.as_array().is_some() { json!([]) } else { json!({}) };
                update_inside(&node, &empty);
            }
            None => property.remove(),
        }
    }

    for (name, value) in new.iter().filter(|(name, _)| object.get(name).is_none()) {
        object.append(name, input_of(value));
    }
}

/// Keeps the items that are the same at the start and at the end, and replaces those between.
fn update_array(array: &CstArray, new: &[Value]) {
    let old = array.elements();
    let is_same = |(old, new): &(&CstNode, &Value)| old.to_serde_value().as_ref() == Some(*new);
    let start = old.iter().zip(new).take_while(is_same).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(is_same).count();

    for (index, value) in new.iter().enumerate().take(new.len() - end).skip(start) {
        array.insert(index, input_of(value));
    }
    old[start..old.len() - end].iter().cloned().for_each(CstNode::remove);
}

/// Gives a node the value, and returns `true`, unless the node has to be replaced for that.
fn update_inside(node: &CstNode, new: &Value) -> bool {
    match (node.as_object(), node.as_array(), new) {
        (Some(object), _, Value::Object(new)) => update_object(&object, new),
        (_, Some(array), Value::Array(new)) => update_array(&array, new),
        _ => return node.to_serde_value().as_ref() == Some(new),
    }
    true
}

/// Whether there is a comment in a value, other than in Workgate's entry.
fn has_comment(node: &CstNode) -> bool {
    let name = node.as_object_prop().and_then(|property| property.decoded_name());
    let is_entry = name.is_some_and(|name| name == ENTRY_NAME);
    node.is_comment() || (!is_entry && node.children().iter().any(has_comment))
}

fn input_of(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input_of).collect()),
        Value::Object(object) => CstInputValue::Object(
            object.iter().map(|(name, value)| (name.clone(), input_of(value))).collect(),
        ),
    }
}

fn parse_tree(text: &str) -> Result<CstRootNode> {
    CstRootNode::parse(text, &workgate_code::syntax::json_dialect(true))
        .map_err(malformed_file_error)
}
