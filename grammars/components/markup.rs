//! Splits a component's markup into tags and expressions.
//!
//! An HTML parser cannot do that, since an expression may hold `<`, `>` and quotes.

use std::ops::Range;

/// A span is a part of the source that knows its place.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub text: &'a str,
    pub start: usize,
}

/// A token is a piece of markup that may have code in it. Plain text and comments make none.
pub enum Token<'a> {
    Open(Tag<'a>),
    /// An end tag, with its name.
    Close(Span<'a>),
    /// What stands between the braces of an interpolation.
    Code(Span<'a>),
    /// An element whose content is no markup, such as `script`.
    RawText(Tag<'a>, Span<'a>),
}

/// This is a start tag.
pub struct Tag<'a> {
    pub name: Span<'a>,
    pub attributes: Vec<Attribute<'a>>,
    /// Whether no end tag follows, as for `<br>` and `<Icon />`.
    pub is_empty: bool,
}

pub struct Attribute<'a> {
    /// The name is empty for an attribute that is only an expression, such as `{...rest}`.
    pub name: Span<'a>,
    /// The value, without its quotes.
    pub value: Option<Span<'a>>,
    /// What stands between single braces in the attribute.
    pub expressions: Vec<Span<'a>>,
}

/// This says how a framework marks the code in its markup.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interpolation {
    /// `{code}`, in text and in tags.
    Braces,
    /// `{{ code }}`, in text only.
    DoubleBraces,
}

const VOID_ELEMENTS: [&str; 13] = [
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track",
    "wbr",
];

/// The scanner holds the markup that is still to be read.
struct Scanner<'a> {
    rest: Span<'a>,
    interpolation: Interpolation,
}

/// Returns the tokens of the markup that begins at the offset `start`.
pub fn tokens(source: &str, start: usize, interpolation: Interpolation) -> Vec<Token<'_>> {
    let mut scanner = Scanner { rest: Span { text: &source[start..], start }, interpolation };
    let mut tokens = Vec::new();
    while !scanner.rest.text.is_empty() {
        tokens.extend(scanner.token());
        scanner.take_until(|character| matches!(character, '<' | '{'));
    }
    tokens
}

impl<'a> Span<'a> {
    pub fn bytes(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// Returns the part with these offsets in the span's own text.
    pub fn slice(self, bytes: Range<usize>) -> Self {
        Self { start: self.start + bytes.start, text: &self.text[bytes] }
    }

    pub fn trim(self) -> Self {
        let start = self.text.len() - self.text.trim_start().len();
        self.slice(start..start + self.text.trim().len())
    }

    pub fn strip_prefix(self, prefix: &str) -> Option<Self> {
        self.text.starts_with(prefix).then(|| self.slice(prefix.len()..self.text.len()))
    }

    /// Returns what stands between `open` and `close`, if the span begins and ends with those.
    pub fn inside(self, open: &str, close: &str) -> Option<Self> {
        let rest = self.strip_prefix(open)?;
        Some(rest.slice(0..rest.text.strip_suffix(close)?.len()))
    }

    /// Returns the parts before and after some of the span's bytes.
    pub fn around(self, separator: Range<usize>) -> (Self, Self) {
        (self.slice(0..separator.start), self.slice(separator.end..self.text.len()))
    }

    pub fn split_once(self, separator: &str) -> Option<(Self, Self)> {
        let start = self.text.find(separator)?;
        Some(self.around(start..start + separator.len()))
    }

    /// Returns the part before the first of these characters, or else the whole span.
    pub fn before(self, characters: &[char]) -> Self {
        self.slice(0..self.text.find(characters).unwrap_or(self.text.len()))
    }
}

impl<'a> Tag<'a> {
    pub fn value_of(&self, name: &str) -> Option<&'a str> {
        let attribute = self.attributes.iter().find(|attribute| attribute.name.text == name)?;
        Some(attribute.value?.text)
    }

    fn has_raw_text(&self) -> bool {
        let is_other_language = self.value_of("lang").is_some_and(|language| language != "html");
        let name = self.name.text;
        !self.is_empty
            && (matches!(name, "script" | "style") || (name == "template" && is_other_language))
    }
}

impl<'a> Scanner<'a> {
    /// Reads at least one character, and returns the token that it begins, if any.
    fn token(&mut self) -> Option<Token<'a>> {
        if self.eat("<!--") {
            self.take_through("-->");
            None
        } else if self.eat("</") {
            Some(Token::Close(self.take_through(">").trim()))
        } else if self.eat("<") {
            self.rest.text.starts_with(char::is_alphabetic).then(|| self.element())
        } else if self.interpolation == Interpolation::DoubleBraces && self.eat("{{") {
            Some(Token::Code(self.take_through("}}")))
        } else if let Some(code) = self.braced_code() {
            Some(Token::Code(code))
        } else {
            self.take(self.rest.text.ceil_char_boundary(1));
            None
        }
    }

    /// Reads a start tag from its name on, and the element's content if that is raw text.
    fn element(&mut self) -> Token<'a> {
        let name = self.take_until(|next| next.is_whitespace() || matches!(next, '/' | '>'));
        let is_empty = VOID_ELEMENTS.contains(&name.text);
        let mut tag = Tag { name, attributes: Vec::new(), is_empty };

        loop {
            self.take_until(|next| !next.is_whitespace());
            tag.is_empty |= self.rest.text.starts_with("/>");
            if self.eat(">") || self.rest.text.is_empty() {
                break;
            } else if !self.eat("/") {
                tag.attributes.push(self.attribute());
            }
        }

        if !tag.has_raw_text() {
            return Token::Open(tag);
        }
        Token::RawText(tag, self.take_through(&format!("</{}", name.text)))
    }

    fn attribute(&mut self) -> Attribute<'a> {
        let mut attribute = Attribute { name: self.take(0), value: None, expressions: Vec::new() };
        if let Some(code) = self.braced_code() {
            attribute.expressions.push(code);
            return attribute;
        }

        attribute.name = self.take_until(|next| next.is_whitespace() || "=/>".contains(next));
        self.take_until(|next| !next.is_whitespace());
        if self.eat("=") {
            self.take_until(|next| !next.is_whitespace());
            attribute.value = Some(self.value(&mut attribute.expressions));
        }
        attribute
    }

    /// Reads an attribute's value, and adds the code in it to `expressions`.
    fn value(&mut self, expressions: &mut Vec<Span<'a>>) -> Span<'a> {
        let quote = ["\"", "'", "`"].into_iter().find(|quote| self.eat(quote));
        let ends_value = |next: char| match quote {
            Some(quote) => quote.starts_with(next),
            None => next.is_whitespace() || next == '>',
        };
        let has_code = self.interpolation == Interpolation::Braces;

        let whole = self.rest;
        loop {
            self.take_until(|next| ends_value(next) || (has_code && next == '{'));
            let Some(code) = self.braced_code() else { break };
            expressions.push(code);
        }

        let value = whole.slice(0..self.rest.start - whole.start);
        self.eat(quote.unwrap_or_default());
        value
    }

    /// Reads `{code}`, if that comes next and the framework has it.
    fn braced_code(&mut self) -> Option<Span<'a>> {
        if self.interpolation != Interpolation::Braces || !self.eat("{") {
            return None;
        }
        let code = self.take(length_of_code(self.rest.text));
        self.eat("}");
        Some(code)
    }

    fn eat(&mut self, expected: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(expected) else { return false };
        self.rest = rest;
        true
    }

    fn take(&mut self, length: usize) -> Span<'a> {
        let (taken, rest) = self.rest.around(length..length);
        self.rest = rest;
        taken
    }

    fn take_until(&mut self, is_end: impl Fn(char) -> bool) -> Span<'a> {
        self.take(self.rest.text.find(is_end).unwrap_or(self.rest.text.len()))
    }

    /// Reads past the next `end`, and returns what came before it.
    fn take_through(&mut self, end: &str) -> Span<'a> {
        let taken = self.take(self.rest.text.find(end).unwrap_or(self.rest.text.len()));
        self.eat(end);
        taken
    }
}

/// Returns the offset of the first `}` that closes nothing in the text, or else its length.
fn length_of_code(text: &str) -> usize {
    let mut depth = 0_usize;
    let mut offset = 0;
    while let Some(distance) = text[offset..].find(['{', '}', '"', '\'', '/']) {
        let (before, rest) = text.split_at(offset + distance);
        match rest.as_bytes()[0] {
            b'}' if depth == 0 => return before.len(),
            b'}' => depth -= 1,
            b'{' => depth += 1,
            _ => {}
        }
        offset = before.len() + length_of_string_or_comment(before, rest).unwrap_or(1);
    }
    text.len()
}

/// Measures the string or block comment with which `rest` begins. Astro's code has markup in it,
/// where a quote may be an apostrophe. So a string must end on its line, and follow no letter.
fn length_of_string_or_comment(before: &str, rest: &str) -> Option<usize> {
    if let Some(comment) = rest.strip_prefix("/*") {
        return Some(comment.find("*/").map_or(rest.len(), |end| end + "/**/".len()));
    }

    let quote = rest.bytes().next().filter(|quote| b"\"'".contains(quote))?;
    if before.ends_with(char::is_alphanumeric) {
        return None;
    }
    let mut line = rest.bytes().enumerate().skip(1).take_while(|(_, byte)| *byte != b'\n');
    while let Some((offset, byte)) = line.next() {
        if byte == quote {
            return Some(offset + 1);
        } else if byte == b'\\' {
            line.next();
        }
    }
    None
}
