//! Translates Astro's templates. The markup inside an expression is left to the grammar of JSX.

use std::ops::Range;

use super::markup::{Span, Tag, Token};
use super::translation::Translation;
use crate::ShorthandForm;

const FENCE: &str = "---";

/// Returns the bytes of the script between the two fences with which a component may begin.
pub fn frontmatter(source: &str) -> Option<Range<usize>> {
    let rest = source.trim_start().strip_prefix(FENCE)?;
    let start = source.len() - rest.len();
    let length = rest.find(&format!("\n{FENCE}"))?;
    Some(start..start + length)
}

pub fn translate<'a>(token: &Token<'a>, translation: &mut Translation<'a>) {
    match token {
        Token::Open(tag) => {
            let is_component = translation.open(tag);
            translate_attributes(tag, is_component, translation);
            translation.close_if_empty(tag);
        }
        Token::Close(name) => translation.close(*name),
        Token::Code(code) => write_code(*code, translation),
        Token::RawText(tag, _) => translate_attributes(tag, false, translation),
    }
}

fn translate_attributes(tag: &Tag<'_>, is_component: bool, translation: &mut Translation<'_>) {
    for attribute in &tag.attributes {
        if is_component {
            translation.write_property(attribute.name, None);
        }

        for code in attribute.expressions.iter().map(|code| code.trim()) {
            if let Some(spread) = code.strip_prefix("...") {
                write_code(spread, translation);
            } else if attribute.name.text.is_empty() {
                translation.write_shorthand_value(code, ShorthandForm::Braces);
                translation.write_property(code, Some(ShorthandForm::Braces));
            } else {
                write_code(code, translation);
            }
        }
    }
}

/// Braces may hold only a comment, which is valid in a list but not in parentheses.
fn write_code(code: Span<'_>, translation: &mut Translation<'_>) {
    translation.write("[", code, "];");
}
