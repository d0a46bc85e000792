//! Writes the TypeScript module that stands for a component, and remembers where in the component
//! each piece of it comes from.

use heck::{ToLowerCamelCase, ToUpperCamelCase};

use super::Script;
use super::markup::{Span, Tag};
use crate::lines::LineIndex;
use crate::words::Certainty;
use crate::{Expr, Facts, Shorthand, ShorthandForm};

/// An end tag closes an element only if that is among this many of the innermost open ones.
const MAX_UNCLOSED_ELEMENTS: usize = 64;

/// A translation is the module while it is being written.
pub struct Translation<'a> {
    source: &'a str,
    text: String,
    /// The parts of `text` that stand for something in the source, in order.
    pieces: Vec<Piece>,
    /// The offset in `text` at which the template's function begins.
    template_start: usize,
    /// The names of the open elements, outermost first, each with the code that ends its scopes.
    open_elements: Vec<(&'a str, String)>,
}

/// A piece is a part of the translation that stands for a part of the source.
struct Piece {
    start: usize,
    end: usize,
    /// The offset in the source.
    origin: usize,
    certainty: Certainty,
    shorthand: Option<Shorthand>,
}

impl<'a> Translation<'a> {
    /// Copies the scripts, and begins the template's function.
    pub fn new(source: &'a str, scripts: &[Script]) -> Self {
        let mut translation = Self {
            source,
            text: String::new(),
            pieces: Vec::new(),
            template_start: 0,
            open_elements: Vec::new(),
        };
        for Script { bytes, .. } in scripts {
            let script = Span { text: &source[bytes.clone()], start: bytes.start };
            translation.write("", script, ";");
        }

        translation.template_start = translation.text.len();
        translation.text += "() => {\n";
        translation
    }

    /// Writes some of the component's code between two texts of our own.
    pub fn write(&mut self, before: &str, code: Span<'_>, after: &str) {
        self.text += before;
        self.add_piece(code.text, code.start, Certainty::Certain);
        // The code may end with a line comment.
        self.text += "\n";
        self.text += after;
    }

    pub fn write_expression(&mut self, code: Span<'_>) {
        if !code.text.trim().is_empty() {
            self.write("(", code, ");");
        }
    }

    /// Writes a name that may be meant at a place, which may also be mere text.
    pub fn write_guess(&mut self, name: &str, place: Span<'_>) {
        if is_identifier(name) {
            self.add_piece(name, place.start, Certainty::Guess);
            self.text += ";\n";
        }
    }

    /// Writes the name of an attribute as the key of a property that a component is given. If the
    /// attribute is a shorthand, `form` says of which form.
    pub fn write_property(&mut self, name: Span<'_>, form: Option<ShorthandForm>) {
        let key = camel_case(name.text);
        if is_identifier(&key) {
            self.text += "({";
            self.add_piece(&key, name.start, Certainty::Certain).shorthand =
                form.map(Shorthand::Key);
            self.text += ": 0});\n";
        }
    }

    /// Writes the name of an attribute as the value for which it is a shorthand.
    pub fn write_shorthand_value(&mut self, name: Span<'_>, form: ShorthandForm) {
        let value = camel_case(name.text);
        if is_identifier(&value) {
            let piece = self.add_piece(&value, name.start, Certainty::Certain);
            piece.shorthand = Some(Shorthand::Value(form));
            self.text += ";\n";
        }
    }

    /// Begins an element, and writes a call of its component if it is one. Returns whether it is.
    pub fn open(&mut self, tag: &Tag<'a>) -> bool {
        self.open_block(tag.name.text);
        self.write_component(tag.name, "();")
    }

    /// Ends an element that has no end tag. Call this once its attributes are written.
    pub fn close_if_empty(&mut self, tag: &Tag<'_>) {
        if tag.is_empty {
            self.close_block(tag.name.text);
        }
    }

    pub fn close(&mut self, name: Span<'_>) {
        self.close_block(name.text);
        self.write_component(name, ";");
    }

    /// Begins a part of the template, which can be given scopes.
    pub fn open_block(&mut self, name: &'a str) {
        self.open_elements.push((name, String::new()));
    }

    /// Ends the innermost block with this name, and all that is still open inside it.
    pub fn close_block(&mut self, name: &str) {
        let mut innermost = self.open_elements.iter().rev().take(MAX_UNCLOSED_ELEMENTS);
        if let Some(distance) = innermost.position(|(open, _)| *open == name) {
            self.close_from(self.open_elements.len() - 1 - distance);
        }
    }

    /// Writes code that opens one brace, which is closed with the innermost block.
    pub fn write_scope(&mut self, before: &str, code: Span<'_>, after: &str) {
        if let Some((_, ending)) = self.open_elements.last_mut() {
            *ending += "};\n";
            self.write(before, code, after);
        }
    }

    /// Binds the first of the `variables` to an element of the `container`, and any others to
    /// unknown values, until the innermost block ends.
    pub fn write_loop(&mut self, variables: Span<'_>, container: Span<'_>) {
        self.write("for (const [", variables, "] of ");
        self.write_scope("[[(", container, ")[0]]]) {");
    }

    /// Binds the names in a list of patterns to unknown values, until the innermost block ends.
    pub fn write_variables(&mut self, patterns: Span<'_>) {
        self.write_scope("(", patterns, ") => {");
    }

    /// Ends the template, and returns the module's text.
    pub fn finish(&mut self) -> &str {
        self.close_from(0);
        self.text += "};\n";
        &self.text
    }

    /// Returns the line of the module at which the scripts have ended.
    pub fn first_line_of_template(&self) -> u32 {
        self.text[..self.template_start].lines().count() as u32
    }

    /// Changes all places in the module's facts to those in the source, and drops the references
    /// that only the translation has.
    pub fn move_to_source(&self, facts: &mut Facts) {
        let (own_lines, source_lines) = (LineIndex::new(&self.text), LineIndex::new(self.source));

        for symbol in &mut facts.symbols {
            // The `;` that was written after a script may have ended the script's last statement.
            let up_to_its_end = &self.text[..symbol.bytes.end as usize];
            let own_end =
                up_to_its_end.strip_suffix("\n;").unwrap_or(up_to_its_end).trim_end().len();
            let [start, end] =
                [symbol.bytes.start as usize, own_end].map(|offset| self.origin_of(offset));
            let name_offset = self.origin_of(own_lines.offset_of(symbol.name_at));
            symbol.name_at = source_lines.position_of(name_offset);
            symbol.bytes = start as u32..end.max(start) as u32;
            symbol.start_line = source_lines.line_of(start);
            symbol.end_line = source_lines.line_of(end.max(start));
        }
        for import in &mut facts.imports {
            let line_start = own_lines.start_of_line(import.line);
            import.line = source_lines.line_of(self.origin_of(line_start));
        }

        for mut reference in std::mem::take(&mut facts.references) {
            let offset = own_lines.offset_of(reference.at);
            let Some(piece) = self.piece_before(offset).filter(|piece| offset < piece.end) else {
                continue;
            };
            if piece.certainty == Certainty::Guess {
                reference.target = facts.add_expression(Expr::Guess(reference.target));
            }
            reference.shorthand = piece.shorthand.or(reference.shorthand);
            reference.at = source_lines.position_of(self.origin_of(offset));
            facts.references.push(reference);
        }
        facts.references.sort_by_key(|reference| reference.at);
    }

    /// Writes the name of a tag and then `after`, if the name is that of a component.
    fn write_component(&mut self, name: Span<'_>, after: &str) -> bool {
        let is_path = name.text.split('.').all(is_identifier);
        if is_path && (name.text.starts_with(char::is_uppercase) || name.text.contains('.')) {
            self.write("", name, after);
            true
        } else if name.text.contains('-') {
            self.write_guess(&name.text.to_upper_camel_case(), name);
            true
        } else {
            false
        }
    }

    fn close_from(&mut self, depth: usize) {
        for (_, ending) in self.open_elements.drain(depth..).rev() {
            self.text += &ending;
        }
    }

    fn add_piece(&mut self, code: &str, origin: usize, certainty: Certainty) -> &mut Piece {
        let start = self.text.len();
        self.text += code;
        let end = self.text.len();
        self.pieces.push_mut(Piece { start, end, origin, certainty, shorthand: None })
    }

    /// Returns the last piece that begins at or before an offset of the module.
    fn piece_before(&self, offset: usize) -> Option<&Piece> {
        self.pieces[..self.pieces.partition_point(|piece| piece.start <= offset)].last()
    }

    /// Returns the place in the source for an offset of the module. For text of our own, that is
    /// the end of the piece before it.
    fn origin_of(&self, offset: usize) -> usize {
        let origin = |piece: &Piece| piece.origin + offset.min(piece.end) - piece.start;
        self.source.floor_char_boundary(self.piece_before(offset).map_or(0, origin))
    }
}

/// Returns the name in code for one in markup, such as `itemCount` for `item-count`.
pub fn camel_case(name: &str) -> String {
    if name.contains('-') { name.to_lower_camel_case() } else { name.to_owned() }
}

fn is_identifier(text: &str) -> bool {
    let is_letter = |character: char| character.is_alphabetic() || "_$".contains(character);
    text.starts_with(is_letter) && text.chars().all(|next| is_letter(next) || next.is_numeric())
}
