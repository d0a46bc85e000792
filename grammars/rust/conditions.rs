//! Which code `#[cfg]` leaves out of the usual build: that for tests on Linux, with all features.

use crate::Expr;
use crate::extract::Extraction;
use crate::tree::Node;

pub fn read_attribute<'a>(file: &mut Extraction<'a>, attribute: Node<'a>) {
    if is_left_out(file.text(attribute))
        && let Some(item) = attribute.following().find(|next| next.kind() != "attribute_item")
    {
        let never = file.intern(Expr::Nothing);
        file.conditions.push((item.byte_range(), never));
    }
}

/// A macro may do nothing but put a condition on the items that it is given.
pub fn read_macro<'a>(file: &mut Extraction<'a>, definition: Node<'a>) {
    let text = file.text(definition);
    let mut attributes = text.match_indices("#[cfg(").map(|(start, _)| &text[start..]);
    let id = file.symbols_at(definition.start_byte()).next();
    if let Some(id) = id.filter(|_| text.contains(":item") && attributes.any(is_left_out)) {
        file.facts.symbols[id as usize].value = Some(file.intern(Expr::Nothing));
    }
}

fn is_left_out(attribute: &str) -> bool {
    attribute.strip_prefix("#[cfg(").and_then(|mut rest| holds(&mut rest, 0)) == Some(false)
}

/// Reads one predicate off the start of the text.
fn holds(text: &mut &str, depth: usize) -> Option<bool> {
    const DEEPEST: usize = 16;
    let (word, rest) = text.split_at(text.find(['(', ')', ',']).filter(|_| depth < DEEPEST)?);
    *text = rest;
    let Some(inside) = rest.strip_prefix('(') else { return Some(is_set(word)) };

    *text = inside;
    let mut parts = Vec::new();
    loop {
        *text = text.trim_start_matches(|letter: char| letter == ',' || letter.is_whitespace());
        match text.strip_prefix(')') {
            Some(after) => break *text = after,
            None => parts.push(holds(text, depth + 1)?),
        }
    }
    match word.trim() {
        "all" => Some(!parts.contains(&false)),
        "any" => Some(parts.contains(&true)),
        "not" => parts.first().map(|part| !part),
        _ => None,
    }
}

fn is_set(option: &str) -> bool {
    match option.split_once('=') {
        None => ["unix", "test", "debug_assertions"].contains(&option.trim()),
        Some((key, _)) if ["feature", "target_has_atomic"].contains(&key.trim()) => true,
        Some((_, value)) => ["linux", "unix", "x86_64", "64", "little", "gnu", "unwind"]
            .contains(&value.trim().trim_matches('"')),
    }
}
