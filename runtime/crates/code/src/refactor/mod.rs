//! Turns changes that need the code's meaning into edits of bytes: those that name a symbol, such
//! as a replacement or a rename, and the mending of imports. Nothing here writes a file.

mod capture;
mod doctests;
mod importer_clues;
mod moves;
mod new_code;
mod placement;
mod places;
mod rename;
mod renamer;
mod symbol_edit;

use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_grammars::{Facts, Position, SymbolId};
use workgate_workspace::WorkspacePath;

pub use self::moves::{FileMoves, StaleFile};
pub use self::rename::{Renaming, UncertainPlacePolicy};
pub use self::renamer::Renamer;
pub use self::symbol_edit::{EditableSource, Placement, SymbolEdit};
use crate::index::{SymbolQuery, facts_of};

/// Finds where a name stands in a text. If `line` is given, only that line is considered. Otherwise
/// the name's definition is preferred, then its first use, and then its first occurrence as a word.
pub fn position_of(
    path: &WorkspacePath,
    text: &str,
    name: &str,
    line: Option<u32>,
) -> Result<Position> {
    let wanted = SymbolQuery { symbol: name, within: path, line: None };
    // With a line the facts are left empty, so that only the search of the text finds anything.
    let facts = facts_of(path, text).filter(|_| line.is_none()).unwrap_or_default();

    let definitions = wanted.definitions_in(&facts);
    if let Some(first) = definitions.first() {
        if !have_same_full_name(&facts, &definitions) {
            return Err(ambiguous_symbol(&facts, name, &definitions));
        }
        return Ok(facts.symbol(*first).name_at);
    }

    let word = wanted.plain_name();
    let first_use = facts.references.iter().find(|reference| facts.text(reference.name) == word);
    if let Some(reference) = first_use {
        return Ok(reference.at);
    }

    let is_on_wanted_line = |position: &Position| line.is_none_or(|line| line == position.line);
    let first_occurrence = word_positions(text, &word).find(is_on_wanted_line);
    first_occurrence.ok_or_else(|| {
        let place = line.map(|line| format!("line {line} of ")).unwrap_or_default();
        Error::new(
            Code::NotFound,
            format!("`{word}` is not in {place}{path}"),
            "code_search finds the file that defines it.",
        )
    })
}

/// Returns the byte offsets at which `word` stands on its own, and not as part of a longer word.
pub(crate) fn word_offsets(text: &str, word: &str) -> impl Iterator<Item = usize> {
    let is_word_character = |character: char| character.is_alphanumeric() || character == '_';
    let starts = text.match_indices(word).map(|(start, _)| start);
    starts.filter(move |start| {
        !word.is_empty()
            && !text[..*start].ends_with(is_word_character)
            && !text[start + word.len()..].starts_with(is_word_character)
    })
}

/// Works like [`word_offsets`], but returns lines and columns.
fn word_positions<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Position> + 'a {
    (1..).zip(text.lines()).flat_map(move |(line, line_text)| {
        word_offsets(line_text, word).map(move |start| {
            let column = line_text[..start].chars().count() as u32 + 1;
            Position { line, column }
        })
    })
}

/// Returns whether the definitions all have one full name, as the overloads of a function do.
fn have_same_full_name(facts: &Facts, definitions: &[SymbolId]) -> bool {
    definitions.windows(2).all(|pair| facts.full_name(pair[0]) == facts.full_name(pair[1]))
}

/// Builds the error for a name that fits several definitions.
fn ambiguous_symbol(facts: &Facts, name: &str, definitions: &[SymbolId]) -> Error {
    let candidates = definitions.iter().map(|id| {
        format!("{} at line {}", facts.qualified_name(*id), facts.symbol(*id).name_at.line)
    });
    Error::new(
        Code::Ambiguous,
        format!("`{name}` fits {}", wording::list_at_most(candidates, 10)),
        "Give the qualified name, or add `line`.",
    )
}

/// Converts a file's bytes to text of the same length, so that offsets hold for both. Each byte
/// that is not valid UTF-8 becomes an underscore.
fn same_length_text(body: &[u8]) -> String {
    let chunks = body.utf8_chunks();
    chunks.flat_map(|chunk| [chunk.valid(), &"____"[..chunk.invalid().len()]]).collect()
}
