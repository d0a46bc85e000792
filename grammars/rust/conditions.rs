//! Finds the code that `#[cfg]` leaves out of the usual build, which is taken to be a build of the
//! tests on Linux with all features.
//!
//! Where a name has one definition under `#[cfg(unix)]` and another under `#[cfg(windows)]`, this
//! lets the index prefer the first. See [`crate::Condition`].

use crate::Expr;
use crate::extract::Extractor;
use crate::tree::Node;

/// A predicate with more levels of nesting than this is not evaluated.
const MAX_PREDICATE_DEPTH: usize = 16;

/// The options without a value that are set in the usual build.
const SET_FLAGS: [&str; 3] = ["unix", "test", "debug_assertions"];
/// The keys for which every value counts as set, as in `feature = "json"`.
const ALWAYS_SET_KEYS: [&str; 2] = ["feature", "target_has_atomic"];
/// The values that count as set for any other key, as in `target_os = "linux"`.
const SET_VALUES: [&str; 7] = ["linux", "unix", "x86_64", "64", "little", "gnu", "unwind"];

/// Marks the item after an attribute as left out, if the attribute is a `#[cfg]` that is false.
pub fn read_attribute<'a>(extractor: &mut Extractor<'a>, attribute: Node<'a>) {
    if !starts_with_false_cfg(extractor.text(attribute)) {
        return;
    }

    let item = attribute.following_siblings().find(|next| next.kind() != "attribute_item");
    if let Some(item) = item {
        let never = extractor.intern(Expr::Nothing);
        extractor.conditional_ranges.push((item.byte_range(), never));
    }
}

/// Gives a macro the value `Nothing` if it takes items and has a false `#[cfg]` in its body. Such a
/// macro, like `cfg_windows! { … }`, is taken to put that condition on the items that it is given.
pub fn read_macro_definition<'a>(extractor: &mut Extractor<'a>, definition: Node<'a>) {
    let Some(id) = extractor.symbols_at(definition.start_byte()).next() else { return };

    let text = extractor.text(definition);
    let mut attributes = text.match_indices("#[cfg(").map(|(start, _)| &text[start..]);
    if text.contains(":item") && attributes.any(starts_with_false_cfg) {
        let never = extractor.intern(Expr::Nothing);
        extractor.symbol_mut(id).value = Some(never);
    }
}

fn starts_with_false_cfg(text: &str) -> bool {
    let Some(mut predicate) = text.strip_prefix("#[cfg(") else { return false };
    evaluate_predicate(&mut predicate, 0) == Some(false)
}

/// Evaluates the predicate at the start of `text`, such as `unix` or `any(a, b)`, and advances
/// `text` past it. Returns `None` if the predicate cannot be read.
fn evaluate_predicate(text: &mut &str, depth: usize) -> Option<bool> {
    if depth >= MAX_PREDICATE_DEPTH {
        return None;
    }

    let (word, rest) = text.split_at(text.find(['(', ')', ','])?);
    let Some(operand_list) = rest.strip_prefix('(') else {
        *text = rest;
        return Some(is_set(word));
    };

    *text = operand_list;
    let mut operands = Vec::new();
    loop {
        *text = text.trim_start_matches(|next: char| next == ',' || next.is_whitespace());
        if let Some(after_list) = text.strip_prefix(')') {
            *text = after_list;
            break;
        }
        operands.push(evaluate_predicate(text, depth + 1)?);
    }

    match word.trim() {
        "all" => Some(!operands.contains(&false)),
        "any" => Some(operands.contains(&true)),
        "not" => operands.first().map(|operand| !operand),
        _ => None,
    }
}

/// Whether an option such as `unix` or `target_os = "linux"` is set in the usual build.
fn is_set(option: &str) -> bool {
    match option.split_once('=') {
        None => SET_FLAGS.contains(&option.trim()),
        Some((key, value)) => {
            ALWAYS_SET_KEYS.contains(&key.trim())
                || SET_VALUES.contains(&value.trim().trim_matches('"'))
        }
    }
}
