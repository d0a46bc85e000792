//! The entry in a file of JSON with comments. Text is spliced in and out, so all other bytes stay.

use jsonc_parser::ast::{Object, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseResult};
use serde_json::{Value, json};
use workgate_base::error::Result;

use super::{Entry, NAME, misshapen};

pub fn entry(text: &str, key: &str) -> Result<Option<Entry>> {
    let top = Value::from(parse(text)?.value.unwrap_or_else(empty_object));
    let entry = top.get(key).and_then(|servers| servers.get(NAME));
    entry.map(|entry| serde_json::from_value(entry.clone()).map_err(misshapen)).transpose()
}

/// Fields that the user has added to the entry stay.
pub fn with_entry(text: &str, key: &str, entry: &Entry, kind: Option<&str>) -> Result<String> {
    let mut text = match parse(text)?.value {
        Some(_) => text.to_owned(),
        None if text.is_empty() || text.ends_with('\n') => format!("{text}{{}}\n"),
        None => format!("{text}\n{{}}\n"),
    };
    // A new property comes first in its object.
    let fields = [("args", json!(entry.args)), ("command", json!(entry.command))];
    for (name, value) in fields.into_iter().chain(kind.map(|kind| ("type", json!(kind)))) {
        text = with_value(&text, &[key, NAME, name], &value)?;
    }
    Ok(text)
}

pub fn without_entry(text: &str, key: &str) -> Result<String> {
    let parsed = parse(text)?;
    let servers = parsed.value.as_ref().and_then(|top| top.as_object()?.get_object(key));
    let Some(entry) = servers.and_then(|servers| servers.get(NAME)).map(Ranged::range) else {
        return Ok(text.to_owned());
    };

    let tokens = parsed.tokens.unwrap_or_default();
    let after = tokens.iter().find(|token| token.start() >= entry.end);
    let before = tokens.iter().rfind(|token| token.end() <= entry.start);
    let comma = after.into_iter().chain(before).find(|token| token.token == Token::Comma);

    // Its line goes with it, unless that would pull what follows into a comment above.
    let rest = text[entry.end..].trim_start_matches([',', ' ']);
    let line_start = text[..entry.start].trim_end_matches([' ', '\t']).strip_suffix('\n');
    let is_below_token = |above: &str| before.is_some_and(|token| token.end() == above.len());
    let start = line_start.filter(|above| rest.starts_with('\n') || is_below_token(above));

    let mut cuts = Vec::from_iter(comma.map(|comma| comma.start()..comma.end()));
    cuts.push(start.map_or(entry.start, str::len)..entry.end);
    cuts.sort_by_key(|cut| std::cmp::Reverse(cut.start));
    let mut text = text.to_owned();
    cuts.into_iter().for_each(|cut| text.replace_range(cut, ""));
    Ok(text)
}

fn with_value(text: &str, path: &[&str], value: &Value) -> Result<String> {
    let top = parse(text)?.value.unwrap_or_else(empty_object);
    let mut node = &top;
    for (depth, name) in path.iter().enumerate() {
        let Some(object) = node.as_object() else {
            let place = path[..depth].last().map_or("its top".into(), |name| format!("`{name}`"));
            return Err(misshapen(format!("{place} is not an object")));
        };
        match object.get(name) {
            Some(property) => node = &property.value,
            None if depth + 1 == path.len() => return Ok(with_property(text, object, name, value)),
            None => return with_value(&with_property(text, object, name, &json!({})), path, value),
        }
    }
    Ok([&text[..node.start()], &in_one_line(value), &text[node.end()..]].concat())
}

fn with_property(text: &str, object: &Object<'_>, name: &str, value: &Value) -> String {
    let indentation_at = |offset: usize| {
        let line = &text[text[..offset].rfind('\n').map_or(0, |end| end + 1)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    };
    let outer = indentation_at(object.start());
    let of_sibling = object.properties.first().map(|first| indentation_at(first.start()));
    let inner = match of_sibling.filter(|inner| *inner != outer) {
        Some(inner) => inner.to_owned(),
        None if outer.contains('\t') => format!("{outer}\t"),
        None => format!("{outer}  "),
    };
    let ending = match &text[object.start()..object.end()] {
        _ if of_sibling.is_some() => ",".to_owned(),
        "{}" => format!("\n{outer}"),
        _ => String::new(),
    };
    let (head, tail) = text.split_at(object.start() + 1);
    format!("{head}\n{inner}{}: {}{ending}{tail}", json!(name), in_one_line(value))
}

fn in_one_line(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", workgate_base::wording::list(items)),
        other => other.to_string(),
    }
}

fn parse(text: &str) -> Result<ParseResult<'_>> {
    let collected = CollectOptions { comments: CommentCollectionStrategy::Separate, tokens: true };
    jsonc_parser::parse_to_ast(text, &collected, &workgate_code::syntax::json_dialect(true))
        .map_err(misshapen)
}

fn empty_object<'a>() -> Node<'a> {
    Node::Object(Object { range: jsonc_parser::common::Range::new(0, 0), properties: Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_comes_and_goes_without_a_trace() {
        let ours = Entry { command: "/a \"b\"".into(), args: vec!["serve".into()], env: None };
        for before in [
            r#"{"s":{"other":{}},"x":1}"#,
            "// top\n{\n\t\"s\": { // here\n\t\t\"other\": {}, /* why */\n\t},\n}",
            "{\n  \"s\": {\n    // none yet\n  }\n}\n",
        ] {
            let installed = with_entry(before, "s", &ours, Some("stdio")).unwrap();
            assert!(entry(&installed, "s").unwrap() == Some(ours.clone()), "{installed}");
            assert_eq!(without_entry(&installed, "s").unwrap(), before);
        }
    }

    #[test]
    fn the_last_entry_takes_the_comma_before_it_and_no_comment() {
        let before = "{\"s\": {\"a\": 1, // mine\n  \"workgate\": {} }}";
        assert_eq!(without_entry(before, "s").unwrap(), "{\"s\": {\"a\": 1 // mine\n   }}");
    }
}
