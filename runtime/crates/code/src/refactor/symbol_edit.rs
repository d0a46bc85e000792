//! Replaces a symbol's definition, or inserts code before or after it.

use std::ops::Range;

use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_grammars::{Facts, Symbol, SymbolId, SymbolKind, language_of};
use workgate_workspace::text::Text;
use workgate_workspace::{ByteEdit, WorkspacePath, line_ending_at};

use super::layout::{indent_of, reindented};
use super::{ambiguous_symbol, have_same_full_name, same_length_text, word_offsets};
use crate::index::{SymbolQuery, facts_of};

/// This is a request to put new code in place of a symbol's definition, or next to it.
pub struct SymbolEdit {
    pub path: WorkspacePath,
    /// The symbol's plain or qualified name.
    pub symbol: String,
    /// Any line of the definition, to choose between symbols of the same name.
    pub line: Option<u32>,
    pub placement: Placement,
    /// The new code, with any indentation.
    pub content: String,
}

/// This says where the new code goes, relative to the symbol.
#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    Instead,
    Before,
    After,
}

/// This is a range of the source and the text that takes its place, with `\n` for line endings.
struct Replacement {
    range: Range<usize>,
    text: String,
}

/// This is a symbol's definition in its source, with the text that shares its first and last lines.
struct DefinitionSpan<'a> {
    source: &'a str,
    symbol: &'a Symbol,
    start: usize,
    end: usize,
    /// The offset of the line on which the definition begins.
    line_start: usize,
    /// The text before the definition on its first line.
    leading: &'a str,
    /// The text after the definition on its last line.
    trailing: &'a str,
}

impl SymbolEdit {
    /// Finds the symbol in the text, and works out the edit that puts the new code in place.
    pub fn edit_in(&self, text: &Text) -> Result<ByteEdit> {
        text.check_new_text(self.content.as_bytes())?;
        let source = same_length_text(&text.body);
        let facts = facts_of(&self.path, &source).ok_or_else(|| self.not_parsed())?;
        let span = DefinitionSpan::new(&source, self.find_symbol(&facts)?);
        self.refuse_to_lose_neighbours(&facts, span.symbol)?;

        let uses_tabs = source.contains("\n\t") && !source.contains("\n  ");
        let code = reindented(&self.content, indent_of(span.leading), uses_tabs);
        let replacement = match self.placement {
            Placement::Instead => span.replace_with(&code),
            Placement::Before => span.insert_before(&code),
            Placement::After => span.insert_after(&code),
        };

        let line_ending = line_ending_at(&text.body, replacement.range.start.min(span.start));
        let bytes = replacement.text.replace('\n', line_ending).into_bytes();
        Ok(ByteEdit { range: replacement.range, replacement: bytes })
    }

    fn find_symbol<'f>(&self, facts: &'f Facts) -> Result<&'f Symbol> {
        let wanted = SymbolQuery { symbol: &self.symbol, within: &self.path, line: self.line };
        let mut found = wanted.definitions_in(facts);

        // A method may keep its result in a field of its own name, as in `@total ||= …`.
        let are_overloads = have_same_full_name(facts, &found);
        let is_field = |id: &SymbolId| facts.symbol(*id).kind == SymbolKind::Field;
        if are_overloads && self.line.is_none() && !found.iter().all(is_field) {
            found.retain(|id| !is_field(id));
        }

        // An insertion goes before or after all overloads. Otherwise a definition with a body is
        // preferred to a declaration.
        if are_overloads && self.placement == Placement::Before {
            found.truncate(1);
        } else if are_overloads && self.placement == Placement::After {
            let last = found.len().saturating_sub(1);
            found.drain(..last);
        } else if found.iter().any(|id| !facts.symbol(*id).is_declaration) {
            found.retain(|id| !facts.symbol(*id).is_declaration);
        }

        match found[..] {
            [only] => Ok(facts.symbol(only)),
            [] => Err(self.not_found(facts)),
            _ => Err(ambiguous_symbol(facts, &self.symbol, &found)),
        }
    }

    /// Fails for a replacement of `a` in `int a, b;` that has no `b`.
    fn refuse_to_lose_neighbours(&self, facts: &Facts, symbol: &Symbol) -> Result<()> {
        let neighbours = facts.symbols.iter().filter(|other| {
            other.bytes == symbol.bytes && other.name != symbol.name && other.is_shown()
        });
        let lost: Vec<_> = neighbours
            .map(|other| facts.text(other.name))
            .filter(|name| word_offsets(&self.content, name).next().is_none())
            .collect();
        if self.placement != Placement::Instead || lost.is_empty() {
            return Ok(());
        }
        Err(Error::invalid(
            format!("the declaration of `{}` also defines {}", self.symbol, wording::list(lost)),
            "Keep those in `content`, or use the replace op.",
        ))
    }

    /// Builds the error for a file whose symbols could not be read.
    fn not_parsed(&self) -> Error {
        let why = if language_of(self.path.as_bytes()).is_some() {
            "it is too slow to parse"
        } else {
            "its language is not indexed"
        };
        Error::invalid(format!("it cannot be edited by symbol: {why}"), "Use the replace op.")
    }

    /// Builds the error for a symbol that the file does not define.
    fn not_found(&self, facts: &Facts) -> Error {
        let names: Vec<_> = facts.shown_symbols().map(|id| facts.qualified_name(id)).collect();
        let guess = wording::did_you_mean(&self.symbol, names.iter().map(String::as_str));
        let hint = format!("{guess}The file defines: {}.", wording::list_at_most(&names, 20));
        Error::new(Code::NotFound, format!("there is no symbol `{}`", self.symbol), hint)
    }
}

impl<'a> DefinitionSpan<'a> {
    fn new(source: &'a str, symbol: &'a Symbol) -> Self {
        let start = symbol.bytes.start as usize;
        let end = symbol.bytes.end as usize;
        let line_start = source[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let leading = &source[line_start..start];
        let trailing = source[end..].lines().next().unwrap_or_default();
        Self { source, symbol, start, end, line_start, leading, trailing }
    }

    /// Puts the code on lines of its own, unless the definition shares its line with earlier code.
    fn insert_before(&self, code: &str) -> Replacement {
        if self.begins_its_line() {
            Replacement::insertion(self.line_start, format!("{code}{}", self.gap()))
        } else {
            Replacement::insertion(self.start, format!("{} ", code.trim()))
        }
    }

    /// Puts the code on lines of its own, unless an enclosing block may close on the definition's
    /// last line. The code would then end up outside that block.
    fn insert_after(&self, code: &str) -> Replacement {
        if self.trailing.contains('}') {
            Replacement::insertion(self.end, format!(" {}", code.trim()))
        } else {
            let line_end = self.end + self.trailing.len();
            Replacement::insertion(line_end, format!("{}{code}", self.gap()))
        }
    }

    /// Replaces the definition. Empty code deletes it, with its lines if it has them to itself.
    fn replace_with(&self, code: &str) -> Replacement {
        let ends_its_line = self.trailing.trim_matches([';', ',', ' ']).is_empty();
        if code.is_empty() && self.begins_its_line() && ends_its_line {
            let next_line = match self.source[self.end..].find('\n') {
                Some(distance) => self.end + distance + 1,
                None => self.source.len(),
            };
            return Replacement { range: self.line_start..next_line, text: String::new() };
        }

        // A caller who read whole lines gives back the text that shares them with the definition.
        // That text stays in the file, so it is taken off the new code.
        let code = code.trim_start();
        let code = code.strip_prefix(self.leading.trim_start()).unwrap_or(code);
        let separator =
            self.trailing.get(..1).filter(|mark| [";", ","].contains(mark)).unwrap_or_default();
        let code = code
            .strip_suffix(self.trailing.trim_end())
            .or(code.strip_suffix(separator))
            .unwrap_or(code);
        Replacement { range: self.start..self.end, text: code.to_owned() }
    }

    fn begins_its_line(&self) -> bool {
        self.leading.trim().is_empty()
    }

    /// Returns the line breaks between the definition and inserted code. They leave as many blank
    /// lines as the definition has above it: at most two, and at least one next to a function or a
    /// definition of several lines.
    fn gap(&self) -> String {
        let lines_above = self.source[..self.line_start].lines().rev();
        let blank_lines = lines_above.take_while(|line| line.trim().is_empty()).count();
        let is_block =
            self.symbol.start_line < self.symbol.end_line || self.symbol.kind.is_callable();
        "\n".repeat(1 + blank_lines.clamp(usize::from(is_block), 2))
    }
}

impl Replacement {
    fn insertion(offset: usize, text: String) -> Self {
        Self { range: offset..offset, text }
    }
}
