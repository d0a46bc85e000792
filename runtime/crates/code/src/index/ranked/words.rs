//! Splits code and prose into words, and reduces each word to a term that its other forms share.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

/// A longer run of letters or digits is data, such as a hash.
const MAX_WORD_BYTES: usize = 32;
const MAX_NUMBER_BYTES: usize = 4;

/// A term is the hash of a word's stem, so `hashed` and `Hashing` have the same one.
pub(super) type Term = u32;

/// A beginning is the first two letters of a word, which its stem has too. All words that are not
/// ASCII share one.
pub(super) type Beginning = Option<[u8; 2]>;

/// A vocabulary finds the terms of words. It remembers them, since stemming is slow.
#[derive(Default)]
pub(super) struct Vocabulary(FxHashMap<Box<str>, Term>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum CharacterKind {
    Capital,
    /// Any letter that is neither a capital nor an ideograph, and any accent.
    Small,
    Digit,
    /// Chinese and Japanese have no spaces, so each of their characters counts as a word.
    Ideograph,
    Other,
}

impl Vocabulary {
    pub(super) fn term(&mut self, word: &str) -> Term {
        if let Some(term) = self.0.get(word) {
            return *term;
        }
        let term = term_of_stem(&stem(word));
        self.0.insert(word.into(), term);
        term
    }
}

pub(super) fn stem(word: &str) -> String {
    let normalized: String = word.to_lowercase().nfc().collect();
    Stemmer::create(Algorithm::English).stem(&normalized).into_owned()
}

pub(super) fn beginning_of(word: &str) -> Beginning {
    let letters = word.as_bytes().first_chunk().filter(|_| word.is_ascii())?;
    Some(letters.map(|letter| letter.to_ascii_lowercase()))
}

pub(super) fn term_of_stem(stem: &str) -> Term {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(stem) as Term
}

/// Returns the words of a text, with identifiers taken apart: `parseHTTPHeader` and
/// `parse_http_header` both have three. A lone letter or digit is no word.
pub(super) fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            text = text.trim_start_matches(|next| CharacterKind::of(next) == CharacterKind::Other);
            let kind = CharacterKind::of(text.chars().next()?);
            let (word, rest) = text.split_at(length_of_word(text, kind));
            text = rest;

            let limit =
                if kind == CharacterKind::Digit { MAX_NUMBER_BYTES } else { MAX_WORD_BYTES };
            if (2..=limit).contains(&word.len()) {
                return Some(word);
            }
        }
    })
}

/// Measures the word with which a text begins. `kind` is that of its first character.
fn length_of_word(text: &str, kind: CharacterKind) -> usize {
    let end_of_run = |start: usize, kind: CharacterKind| {
        let rest = text[start..].trim_start_matches(|next| CharacterKind::of(next) == kind);
        text.len() - rest.len()
    };

    match kind {
        CharacterKind::Ideograph => text.ceil_char_boundary(1),
        CharacterKind::Capital => {
            let capitals_end = end_of_run(0, kind);
            let end = end_of_run(capitals_end, CharacterKind::Small);
            let last_capital = text.floor_char_boundary(capitals_end - 1);

            // In `HTTPHeader` the last capital begins the next word, but not so in `URLs`.
            let is_one_word = last_capital == 0 || matches!(&text[capitals_end..end], "" | "s");
            if is_one_word { end } else { last_capital }
        }
        _ => end_of_run(0, kind),
    }
}

impl CharacterKind {
    fn of(character: char) -> Self {
        match character {
            'a'..='z' => Self::Small,
            'A'..='Z' => Self::Capital,
            '0'..='9' => Self::Digit,
            '\0'..='\x7f' => Self::Other,
            '\u{300}'..='\u{36f}' => Self::Small,
            '\u{3040}'..='\u{9fff}' => Self::Ideograph,
            _ if character.is_uppercase() => Self::Capital,
            _ if character.is_alphabetic() => Self::Small,
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_and_prose_of_any_script_are_split_into_words() {
        let text = "parseHTTPHeader(a, URLs) MAX_SIZE sha256 1234567 „Größe“ ПарольХэш 密码";
        let found: Vec<_> = words(text).collect();
        let expected = "parse HTTP Header URLs MAX SIZE sha 256 Größe Пароль Хэш 密 码";
        assert_eq!(found.join(" "), expected);
    }

    #[test]
    fn the_forms_of_a_word_share_a_term() {
        let mut vocabulary = Vocabulary::default();
        for (one, other) in [("hashed", "Hashing"), ("URLs", "url"), ("cafe\u{301}", "CAFÉ")] {
            assert_eq!(vocabulary.term(one), vocabulary.term(other));
        }
        assert_ne!(vocabulary.term("hash"), vocabulary.term("has"));
    }
}
