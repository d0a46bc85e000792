//! Translates Svelte's templates.

use std::sync::LazyLock;

use regex::Regex;

use super::markup::{Attribute, Span, Token};
use super::translation::Translation;
use crate::ShorthandForm;

/// The name under which any block, such as `{#if}`, is open.
const BLOCK: &str = "#";

/// Matches what follows `#each`: the container, the variables, and the key in parentheses.
static EACH: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?s)^(?<container>.*)\sas\s(?<variables>.*?)(?:\s\((?<key>.*)\))?\s*$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Matches the word between a promise and the variable for its outcome.
static AWAIT_KEYWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\s(?:then|catch)(?:\s|$)").expect("the pattern is valid"));

pub fn translate<'a>(token: &Token<'a>, translation: &mut Translation<'a>) {
    match token {
        Token::Open(tag) => {
            let is_component = translation.open(tag);
            for attribute in &tag.attributes {
                translate_attribute(attribute, is_component, translation);
            }
            translation.close_if_empty(tag);
        }
        Token::Close(name) => translation.close(*name),
        Token::Code(code) => translate_code(code.trim(), translation),
        Token::RawText(..) => {}
    }
}

fn translate_attribute(
    attribute: &Attribute<'_>,
    is_component: bool,
    translation: &mut Translation<'_>,
) {
    let (directive, name) = match attribute.name.split_once(":") {
        Some((directive, name)) => (directive.text, name.before(&['|'])),
        None => ("", attribute.name),
    };
    let (name, form) = match (directive, &attribute.expressions[..]) {
        ("bind" | "class" | "style", []) if attribute.value.is_none() => {
            (name, Some(ShorthandForm::Directive))
        }
        ("", [only]) if name.text.is_empty() && !only.trim().text.starts_with(['.', '@']) => {
            (only.trim(), Some(ShorthandForm::Braces))
        }
        _ => (name, None),
    };
    if is_component && matches!(directive, "" | "bind") {
        translation.write_property(name, form);
    }
    if let Some(form) = form {
        return translation.write_shorthand_value(name, form);
    }

    match (directive, &attribute.expressions[..]) {
        ("let", [pattern]) => return translation.write_variables(*pattern),
        ("let", _) => return translation.write_variables(name),
        ("use" | "transition" | "in" | "out" | "animate", _) => translation.write_expression(name),
        _ => {}
    }

    for expression in &attribute.expressions {
        translate_code(expression.trim(), translation);
    }
}

/// Translates what stands between braces: an expression, a tag such as `@html`, or a part of a
/// block.
fn translate_code(code: Span<'_>, translation: &mut Translation<'_>) {
    let is_comment = code.text.starts_with("/*") || code.text.starts_with("//");
    if is_comment || !code.text.starts_with(['#', ':', '/', '@']) {
        return translation.write_expression(code.strip_prefix("...").unwrap_or(code));
    }

    let keyword = code.before(&[' ', '\t', '\r', '\n']).text;
    let (_, rest) = code.around(0..keyword.len());
    if keyword.starts_with([':', '/']) {
        translation.close_block(BLOCK);
    }
    if keyword.starts_with([':', '#']) {
        translation.open_block(BLOCK);
    }

    match keyword {
        "#each" => translate_each(rest, translation),
        "#await" => {
            let end = rest.text.len();
            let keyword = AWAIT_KEYWORD.find(rest.text).map_or(end..end, |found| found.range());
            let (promise, variable) = rest.around(keyword);
            translation.write_expression(promise);
            translation.write_variables(variable);
        }
        ":then" | ":catch" => translation.write_variables(rest),
        ":else" => translation.write_expression(rest.trim().strip_prefix("if").unwrap_or(rest)),
        "#snippet" => translation.write_scope("function ", rest, "{"),
        "@const" => translation.write_scope("{ const ", rest, ";"),
        _ => translation.write_expression(rest),
    }
}

fn translate_each(head: Span<'_>, translation: &mut Translation<'_>) {
    let Some(parts) = EACH.captures(head.text) else {
        return translation.write_expression(head);
    };
    let part = |name| parts.name(name).map(|found| head.slice(found.range()));

    if let Some((variables, container)) = part("variables").zip(part("container")) {
        translation.write_loop(variables, container);
    }
    if let Some(key) = part("key") {
        translation.write_expression(key);
    }
}
