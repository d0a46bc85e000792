//! Finds references in code that a grammar leaves as plain text, such as the body of a C macro or a
//! Python type in quotes.

use std::sync::LazyLock;

use regex::Regex;

use crate::extract::Extractor;
use crate::tree::Node;
use crate::{Expr, Usage};

/// Matches one token, and captures it as `name` if it is an identifier. Strings, characters,
/// comments and numbers are matched too, so that no identifier is found inside them.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let skipped = r#"\w*"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//[^\n]*|/\*.*?\*/|\d\w*"#;
    Regex::new(&format!(r"(?s){skipped}|(?<name>\w+)")).expect("it is valid")
});

/// A word is an identifier in unparsed text. Only the text around it hints at how it is used.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub name: &'a str,
    /// The offset of the word in the file.
    start: usize,
    /// The unparsed text before the word, without trailing whitespace.
    pub before: &'a str,
    /// The unparsed text after the word.
    pub after: &'a str,
}

/// This says whether a [`Word`] is known to be a reference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    Certain,
    /// The word may be mere text. The index never grades such a reference as `resolved`, so no
    /// rename goes by it.
    Guess,
}

impl<'a> Word<'a> {
    /// Makes a word whose surrounding text says nothing about it.
    pub fn without_context(name: &'a str, start: usize) -> Self {
        Self { name, start, before: "", after: "" }
    }

    pub fn is_called(self) -> bool {
        self.after.starts_with('(')
    }

    fn is_member(self) -> bool {
        self.before.ends_with('.') || self.before.ends_with("->")
    }
}

impl<'a> Extractor<'a> {
    /// Returns the identifiers in the text of a node.
    pub(crate) fn words_in(&self, node: Node<'a>) -> impl Iterator<Item = Word<'a>> + use<'a> {
        let text = self.text(node);
        let names = TOKEN.captures_iter(text).filter_map(|token| token.name("name"));
        names.map(move |name| Word {
            name: name.as_str(),
            start: node.start_byte() + name.start(),
            before: text[..name.start()].trim_end(),
            after: &text[name.end()..],
        })
    }

    /// Records a word as a reference. After `.` or `->`, it is a member of an unknown object.
    pub(crate) fn add_word_reference(&mut self, word: Word<'a>, certainty: Certainty) {
        let target = if word.is_member() {
            let object = self.intern(Expr::Unknown);
            self.member_expr(object, word.name)
        } else {
            let name = self.free_name(word.name, word.start);
            match certainty {
                Certainty::Certain => name,
                Certainty::Guess => self.intern(Expr::Guess(name)),
            }
        };

        let usage = if word.is_called() { Usage::Call } else { Usage::Reference };
        self.add_reference(word.start..word.start + word.name.len(), usage, target);
    }
}
