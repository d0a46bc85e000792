//! Replaces a symbol's definition, or inserts code before or after it.

use std::collections::HashSet;

use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_grammars::{Facts, Language, ParsedSource, Symbol, SymbolId, SymbolKind, language_of};
use workgate_workspace::search::check_query_length;
use workgate_workspace::text::Text;
use workgate_workspace::{ByteEdit, WorkspacePath};

use super::placement::{Candidate, Span};
use super::{ambiguous_symbol, have_same_full_name, same_length_text, word_offsets};
use crate::index::{SymbolQuery, facts_of};
use crate::syntax;

/// Code that does not fit beside a definition is tried beside this many statements around it.
const MAX_ENCLOSING_STATEMENTS: usize = 4;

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

/// An editable source is a file's text, parsed for any number of edits by symbol.
pub struct EditableSource<'a> {
    path: &'a WorkspacePath,
    language: &'static Language,
    /// The text, with a stand-in for each byte that is not UTF-8.
    source: String,
    pub facts: Facts,
    pub parsed: ParsedSource,
}

/// This is what a candidate does to the code around it, the least harm first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Harm {
    None,
    /// Only the grammar objects, which it also does to some valid code.
    Doubt,
    LostSymbol,
    SyntaxError,
}

impl SymbolEdit {
    /// Finds the symbol in the text, and works out the edit that puts the new code in place. It
    /// comes with a remark if it drops what the caller may not have seen as part of the symbol.
    pub fn edits_in(&self, text: &Text) -> Result<(Vec<ByteEdit>, Option<String>)> {
        check_query_length(&self.symbol)?;
        text.check_new_text(self.content.as_bytes())?;
        let source =
            EditableSource::new(&self.path, &text.body).ok_or_else(|| self.not_parsed())?;

        let symbol = self.find_symbol(&source.facts)?;
        self.refuse_to_lose_neighbours(&source.facts, symbol)?;
        let edit = source.edit(symbol, self.placement, &self.content);
        Ok((vec![edit], self.remark_on_preamble(&source.source, symbol)))
    }

    /// Says so if a replacement has no comment or decorator where the old definition had one.
    fn remark_on_preamble(&self, source: &str, symbol: &Symbol) -> Option<String> {
        let has_preamble = |code: &str| code.trim_start().starts_with(['#', '/', '@']);
        let old = &source[symbol.bytes.start as usize..symbol.bytes.end as usize];
        let is_dropped = self.placement == Placement::Instead
            && symbol.start_line < symbol.name_at.line
            && has_preamble(old)
            && !has_preamble(&self.content)
            && !self.content.trim().is_empty();

        let first_line = wording::shorten(old.lines().next()?, 60);
        is_dropped
            .then(|| format!("`{first_line}` and the rest above `{}` is gone too", self.symbol))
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
            // In `a = b = 1`, the definition of `b` lies within that of `a`.
            let is_chained = symbol.kind.is_data()
                && other.parent == symbol.parent
                && symbol.bytes.start <= other.bytes.start
                && other.bytes.end == symbol.bytes.end;
            (other.bytes == symbol.bytes || is_chained)
                && other.name != symbol.name
                && other.is_shown()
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
        let hint = match wording::list_at_most(&names, 20) {
            list if list.is_empty() => "No symbol was found in the file. Use replace.".to_owned(),
            list => format!("{guess}The file defines: {list}."),
        };
        Error::new(Code::NotFound, format!("there is no symbol `{}`", self.symbol), hint)
    }
}

impl<'a> EditableSource<'a> {
    /// Returns `None` if no grammar reads the file, or if parsing takes too long.
    pub fn new(path: &'a WorkspacePath, body: &[u8]) -> Option<Self> {
        let language = language_of(path.as_bytes())?;
        let source = same_length_text(body);
        let (facts, parsed) = (facts_of(path, &source)?, language.parse(&source)?);
        Some(Self { path, language, source, facts, parsed })
    }

    /// Returns the edit that puts the code in place. Where there are several ways to do that, it is
    /// the first that harms nothing around it, or else the one that harms least.
    pub fn edit(&self, symbol: &Symbol, placement: Placement, content: &str) -> ByteEdit {
        let mut candidates = self.candidates(symbol, placement, content);

        let changes_nothing = |way: &Candidate| self.source[way.range.clone()] == way.text;
        let mut chosen = candidates.iter().position(changes_nothing);
        if chosen.is_none() && candidates.len() > 1 {
            let mut least = (Harm::SyntaxError, 0);
            for (index, candidate) in candidates.iter().enumerate() {
                least = least.min((self.harm_of(candidate), index));
                if least.0 == Harm::None {
                    break;
                }
            }
            chosen = Some(least.1);
        }

        let Candidate { range, text } = candidates.swap_remove(chosen.unwrap_or(0));
        ByteEdit { range, replacement: text.into() }
    }

    /// Lists the ways to make an edit, the likeliest first. There is at least one.
    fn candidates(&self, symbol: &Symbol, placement: Placement, content: &str) -> Vec<Candidate> {
        let span_of = |bytes| {
            Span::new(self.language, &self.source, &self.parsed, bytes, symbol.kind.is_callable())
        };
        let bytes = symbol.bytes.start as usize..symbol.bytes.end as usize;
        let definition = span_of(bytes.clone());
        let insertions_at = |span: &Span<'_>| match placement {
            Placement::Before => span.insertions_before(content),
            _ => span.insertions_after(content),
        };

        if placement == Placement::Instead {
            return definition.replacements(content);
        }
        if definition.has_room_for(content) {
            return insertions_at(&definition).drain(..1).collect();
        }

        let around = self.parsed.nodes_around(bytes).into_iter().take(MAX_ENCLOSING_STATEMENTS);
        let spans =
            definition.whole_lines().into_iter().chain([definition]).chain(around.map(span_of));
        spans.flat_map(|span| insertions_at(&span)).collect()
    }

    fn harm_of(&self, Candidate { range, text }: &Candidate) -> Harm {
        let edited = [&self.source[..range.start], text, &self.source[range.end..]].concat();
        if !syntax::compare(self.path, &edited, || Some(self.source.clone())).introduced.is_empty()
        {
            return Harm::SyntaxError;
        }

        let after = facts_of(self.path, &edited).unwrap_or_default();
        let names: HashSet<_> = after.shown_symbols().map(|id| after.full_name(id)).collect();
        let is_replaced = |other: &Symbol| {
            range.start <= other.bytes.start as usize && other.bytes.end as usize <= range.end
        };
        let mut others =
            self.facts.shown_symbols().filter(|id| !is_replaced(self.facts.symbol(*id)));
        if !others.all(|id| names.contains(&self.facts.full_name(id))) {
            return Harm::LostSymbol;
        }

        let has_errors = || self.language.parse(&edited).is_none_or(|parsed| parsed.has_errors());
        if !self.parsed.has_errors() && has_errors() { Harm::Doubt } else { Harm::None }
    }
}
