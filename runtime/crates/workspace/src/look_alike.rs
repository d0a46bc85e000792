//! Compares names by how they look. A caller retypes a name from a listing or a screenshot, and
//! cannot see a composed accent, a narrow space or a letter of another script.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Returns a form of a text that all texts which look like it share. ASCII stays as it is, since in
/// code `l` and `1` are told apart.
pub(crate) fn appearance(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }

    let mut appearance = String::new();
    for character in text.nfkd() {
        match character {
            '\0'..='\x7f' => appearance.push(character),
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe0f}' | '\u{feff}' => {}
            _ => appearance.extend(unicode_security::skeleton(character.encode_utf8(&mut [0; 4]))),
        }
    }
    appearance.into()
}
