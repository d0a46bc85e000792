//! Translates Vue's templates.

use std::sync::LazyLock;

use regex::Regex;

use super::markup::{Attribute, Span, Tag, Token};
use super::translation::{Translation, camel_case};
use crate::ShorthandForm;

/// Matches the word between a loop's variables and its container.
static LOOP_KEYWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\s(?:in|of)\s").expect("the pattern is valid"));

/// Matches `v-bind(color)` in a style sheet, and captures the expression.
static STYLE_BINDING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"v-bind\(\s*(?:'([^']*)'|"([^"]*)"|([^)]*))"#).expect("the pattern is valid")
});

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+").expect("the pattern is valid"));

/// A directive is an attribute such as `v-on:click.stop`, which has the name `on` and the argument
/// `click`.
struct Directive<'a> {
    name: &'a str,
    argument: Option<Span<'a>>,
}

pub fn translate<'a>(token: &Token<'a>, translation: &mut Translation<'a>) {
    match token {
        Token::Open(tag) => translate_tag(tag, translation),
        Token::Close(name) => translation.close(*name),
        Token::Code(code) => translation.write_expression(*code),
        Token::RawText(tag, style) if tag.name.text == "style" => {
            for binding in STYLE_BINDING.captures_iter(style.text) {
                for expression in binding.iter().skip(1).flatten() {
                    translation.write_expression(style.slice(expression.range()));
                }
            }
        }
        // In a template of another language, such as Pug, any word may be code.
        Token::RawText(tag, template) if tag.name.text == "template" => {
            for word in WORD.find_iter(template.text) {
                translation.write_guess(word.as_str(), template.slice(word.range()));
            }
        }
        Token::RawText(..) => {}
    }
}

fn translate_tag<'a>(tag: &Tag<'a>, translation: &mut Translation<'a>) {
    let is_component = translation.open(tag);

    // A loop's variables are visible in most attributes, and a slot's in none.
    let mut attributes: Vec<_> =
        tag.attributes.iter().map(|attribute| (Directive::of(attribute), attribute)).collect();
    attributes.sort_by_key(|(directive, _)| match directive.as_ref().map(|known| known.name) {
        Some("if" | "else-if") => 0,
        Some("for") => 1,
        Some("slot") => 3,
        _ => 2,
    });

    for (directive, attribute) in attributes {
        let property = match &directive {
            Some(Directive { name: "bind" | "model", argument }) => *argument,
            Some(_) => None,
            None => Some(attribute.name),
        };
        if let Some(property) = property.filter(|_| is_component) {
            let is_shorthand = directive.is_some() && attribute.value.is_none();
            translation.write_property(property, is_shorthand.then_some(ShorthandForm::Binding));
        }

        match (directive, attribute.value) {
            (Some(directive), _) => directive.translate(attribute, translation),
            // The element is put into the variable of that name, if there is one.
            (None, Some(name)) if attribute.name.text == "ref" => {
                translation.write_guess(name.text, name);
            }
            (None, _) => {}
        }
    }
    translation.close_if_empty(tag);
}

impl<'a> Directive<'a> {
    fn of(attribute: &Attribute<'a>) -> Option<Self> {
        let spelling = attribute.name;
        let shorthands = [(":", "bind"), (".", "bind"), ("@", "on"), ("#", "slot")];
        let shorthand = shorthands
            .into_iter()
            .find_map(|(sign, name)| Some((name, Some(spelling.strip_prefix(sign)?))));

        let (name, argument) = match shorthand {
            Some(parts) => parts,
            None if spelling.text == "slot-scope" => ("slot", None),
            None => {
                let rest = spelling.strip_prefix("v-")?;
                (rest.before(&[':', '.']).text, rest.split_once(":").map(|(_, after)| after))
            }
        };

        let without_modifiers = |argument: Span<'a>| match argument.text.rfind(']') {
            Some(end) => argument.slice(0..end + 1),
            None => argument.before(&['.']),
        };
        Some(Self { name, argument: argument.map(without_modifiers) })
    }

    fn translate(self, attribute: &Attribute<'a>, translation: &mut Translation<'a>) {
        if let Some(expression) = self.argument.and_then(|argument| argument.inside("[", "]")) {
            translation.write_expression(expression);
        }
        // `v-focus` is the project's own directive if there is a variable `vFocus`.
        if !matches!(self.name, "bind" | "on" | "slot" | "for" | "if" | "else" | "model") {
            translation.write_guess(&camel_case(&format!("v-{}", self.name)), attribute.name);
        }

        match (self.name, self.argument, attribute.value) {
            ("for", _, Some(value)) => {
                let Some(keyword) = LOOP_KEYWORD.find(value.text) else { return };
                let (variables, container) = value.around(keyword.range());
                let variables = variables.trim().inside("(", ")").unwrap_or(variables);
                translation.write_loop(variables, container);
            }
            ("slot", _, Some(patterns)) => translation.write_variables(patterns),
            ("on", Some(_), Some(statements)) => translation.write("{", statements, "}"),
            ("bind", Some(name), None) => {
                translation.write_shorthand_value(name, ShorthandForm::Binding)
            }
            (_, _, Some(expression)) => translation.write_expression(expression),
            (_, _, None) => {}
        }
    }
}
