//! Reads, adds and removes Workgate's entry in a JSON file that may have comments.
//!
//! Text is spliced in and out, so the user's comments and formatting stay byte for byte.
//! `servers_key` is the top-level property whose object holds the client's servers.

use std::cmp::Reverse;

use jsonc_parser::ast::{Object, Value as AstValue};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseResult};
use serde_json::{Value, json};
use workgate_base::error::Result;

use super::{ENTRY_NAME, ServerEntry, malformed_file_error};

pub fn read_entry(text: &str, servers_key: &str) -> Result<Option<ServerEntry>> {
    let root = Value::from(parse(text)?.value.unwrap_or_else(empty_object));
    let Some(entry) = root.get(servers_key).and_then(|servers| servers.get(ENTRY_NAME)) else {
        return Ok(None);
    };
    serde_json::from_value(entry.clone()).map(Some).map_err(malformed_file_error)
}

/// Returns the text with the entry added or updated. Fields that the user has added to the entry
/// are kept. `transport` is the value of the `type` field, for the clients that have one.
pub fn with_entry(
    text: &str,
    servers_key: &str,
    entry: &ServerEntry,
    transport: Option<&str>,
) -> Result<String> {
    // A file that is empty, or has only comments, first needs an object to add to.
    let mut text = match parse(text)?.value {
        Some(_) => text.to_owned(),
        None if text.is_empty() || text.ends_with('\n') => format!("{text}{{}}\n"),
        None => format!("{text}\n{{}}\n"),
    };

    // A new property goes to the front of its object, so the fields are set in reverse order.
    text = with_value(&text, &[servers_key, ENTRY_NAME, "args"], &json!(entry.args))?;
    text = with_value(&text, &[servers_key, ENTRY_NAME, "command"], &json!(entry.command))?;
    if let Some(transport) = transport {
        text = with_value(&text, &[servers_key, ENTRY_NAME, "type"], &json!(transport))?;
    }
    Ok(text)
}

/// Returns the text without the entry and the comma that separated it from its neighbour.
pub fn without_entry(text: &str, servers_key: &str) -> Result<String> {
    let parsed = parse(text)?;
    let servers = parsed.value.as_ref().and_then(|root| root.as_object()?.get_object(servers_key));
    let Some(entry) = servers.and_then(|servers| servers.get(ENTRY_NAME)).map(Ranged::range) else {
        return Ok(text.to_owned());
    };

    let tokens = parsed.tokens.unwrap_or_default();
    let next_token = tokens.iter().find(|token| token.start() >= entry.end);
    let previous_token = tokens.iter().rfind(|token| token.end() <= entry.start);

    // If the entry begins a line, the line break before it is removed too. The exception is where
    // that could pull the text after the entry into a comment on the line above.
    let mut start = entry.start;
    let before_indentation = text[..entry.start].trim_end_matches([' ', '\t']);
    if let Some(lines_above) = before_indentation.strip_suffix('\n') {
        let ends_its_line = text[entry.end..].trim_start_matches([',', ' ']).starts_with('\n');
        let line_above_ends_in_token =
            previous_token.is_some_and(|token| token.end() == lines_above.len());
        if ends_its_line || line_above_ends_in_token {
            start = lines_above.len();
        }
    }

    // The comma after the entry is removed, or else the comma before it.
    let mut removals = Vec::new();
    let mut neighbours = next_token.into_iter().chain(previous_token);
    if let Some(comma) = neighbours.find(|token| token.token == Token::Comma) {
        removals.push(comma.start()..comma.end());
    }
    removals.push(start..entry.end);

    // Removing from the end backwards keeps the earlier offsets valid.
    removals.sort_by_key(|range| Reverse(range.start));
    let mut text = text.to_owned();
    for range in removals {
        text.replace_range(range, "");
    }
    Ok(text)
}

/// Returns the text with `value` at a path of property names, adding any objects that are missing.
fn with_value(text: &str, path: &[&str], value: &Value) -> Result<String> {
    let root = parse(text)?.value.unwrap_or_else(empty_object);
    let mut node = &root;
    for (depth, name) in path.iter().enumerate() {
        let Some(object) = node.as_object() else {
            let location = match path[..depth].last() {
                Some(parent_name) => format!("`{parent_name}`"),
                None => "its top".to_owned(),
            };
            return Err(malformed_file_error(format!("{location} is not an object")));
        };

        let is_last = depth + 1 == path.len();
        match object.get(name) {
            Some(property) => node = &property.value,
            None if is_last => return Ok(with_first_property(text, object, name, value)),
            None => {
                // Adding the object moves the offsets, so the search starts again in the new text.
                let extended = with_first_property(text, object, name, &json!({}));
                return with_value(&extended, path, value);
            }
        }
    }

    let before = &text[..node.start()];
    let after = &text[node.end()..];
    Ok(format!("{before}{}{after}", format_on_one_line(value)))
}

/// Returns the text with a new property at the front of `object`, on a line of its own. The line is
/// indented like that of the present first property, or else one step deeper than the object.
fn with_first_property(text: &str, object: &Object<'_>, name: &str, value: &Value) -> String {
    let object_indentation = indentation_at(text, object.start());
    let sibling_indentation =
        object.properties.first().map(|sibling| indentation_at(text, sibling.start()));
    let indentation = match sibling_indentation {
        Some(indentation) if indentation != object_indentation => indentation.to_owned(),
        _ if object_indentation.contains('\t') => format!("{object_indentation}\t"),
        _ => format!("{object_indentation}  "),
    };

    let ending = if !object.properties.is_empty() {
        ",".to_owned()
    } else if &text[object.start()..object.end()] == "{}" {
        // The closing brace moves to a line of its own.
        format!("\n{object_indentation}")
    } else {
        String::new()
    };

    let (through_brace, rest) = text.split_at(object.start() + 1);
    let property = format!("{}: {}", json!(name), format_on_one_line(value));
    format!("{through_brace}\n{indentation}{property}{ending}{rest}")
}

/// Returns the spaces and tabs at the start of the line that contains the byte at `offset`.
fn indentation_at(text: &str, offset: usize) -> &str {
    let line_start = text[..offset].rfind('\n').map_or(0, |line_break| line_break + 1);
    let from_line_start = &text[line_start..];
    let unindented = from_line_start.trim_start_matches([' ', '\t']);
    &from_line_start[..from_line_start.len() - unindented.len()]
}

/// Formats a value as compact JSON, but with a space after each comma of an array.
fn format_on_one_line(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", workgate_base::wording::list(items)),
        other => other.to_string(),
    }
}

/// Parses JSON with comments and trailing commas. The result's tokens do not include the comments.
fn parse(text: &str) -> Result<ParseResult<'_>> {
    let options = CollectOptions { comments: CommentCollectionStrategy::Separate, tokens: true };
    jsonc_parser::parse_to_ast(text, &options, &workgate_code::syntax::json_dialect(true))
        .map_err(malformed_file_error)
}

/// Returns the object that stands in for the root of a file that has no value.
fn empty_object<'a>() -> AstValue<'a> {
    let range = jsonc_parser::common::Range::new(0, 0);
    AstValue::Object(Object { range, properties: Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_comes_and_goes_without_a_trace() {
        let ours =
            ServerEntry { command: "/a \"b\"".into(), args: vec!["serve".into()], env: None };
        for before in [
            r#"{"s":{"other":{}},"x":1}"#,
            "// top\n{\n\t\"s\": { // here\n\t\t\"other\": {}, /* why */\n\t},\n}",
            "{\n  \"s\": {\n    // none yet\n  }\n}\n",
        ] {
            let installed = with_entry(before, "s", &ours, Some("stdio")).unwrap();
            assert!(read_entry(&installed, "s").unwrap() == Some(ours.clone()), "{installed}");
            assert_eq!(without_entry(&installed, "s").unwrap(), before);
        }
    }

    #[test]
    fn the_last_entry_takes_the_comma_before_it_and_no_comment() {
        let before = "{\"s\": {\"a\": 1, // mine\n  \"workgate\": {} }}";
        assert_eq!(without_entry(before, "s").unwrap(), "{\"s\": {\"a\": 1 // mine\n   }}");
    }
}
