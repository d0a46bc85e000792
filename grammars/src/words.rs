//! Names in code that a grammar leaves as text, such as a macro's body or a type in quotes.

use std::sync::LazyLock;

use regex::Regex;

use crate::extract::Extraction;
use crate::tree::Node;
use crate::*;

/// Strings, characters and comments are matched too, so that no word is found in them.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let skipped = r#"\w*"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//[^\n]*|/\*.*?\*/|\d\w*"#;
    Regex::new(&format!(r"(?s){skipped}|(?<name>\w+)")).expect("it is valid")
});

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub name: &'a str,
    start: usize,
    /// The code on each side. What is before it ends with no space.
    pub before: &'a str,
    pub after: &'a str,
}

impl<'a> Word<'a> {
    pub fn by_itself(name: &'a str, start: usize) -> Self {
        Self { name, start, before: "", after: "" }
    }

    pub fn is_called(self) -> bool {
        self.after.starts_with('(')
    }
}

impl<'a> Extraction<'a> {
    pub(crate) fn names_in(&self, code: Node<'a>) -> impl Iterator<Item = Word<'a>> + use<'a> {
        let text = self.text(code);
        TOKEN.captures_iter(text).filter_map(|token| token.name("name")).map(move |name| Word {
            name: name.as_str(),
            start: code.start_byte() + name.start(),
            before: text[..name.start()].trim_end(),
            after: &text[name.end()..],
        })
    }

    /// A guess is never `resolved`, so no rename goes by it.
    pub(crate) fn refer_to_word(&mut self, word: Word<'a>, is_sure: bool) {
        let target = if word.before.ends_with('.') || word.before.ends_with("->") {
            let object = self.intern(Expr::Unknown);
            self.member(object, word.name)
        } else if is_sure {
            self.free_name(word.name, word.start)
        } else {
            let guess = self.free_name(word.name, word.start);
            self.intern(Expr::Guess(guess))
        };
        let usage = if word.is_called() { Usage::Call } else { Usage::Reference };
        self.refer(word.start..word.start + word.name.len(), usage, target);
    }
}
