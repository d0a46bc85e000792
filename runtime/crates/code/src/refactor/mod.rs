//! Edits by symbol, lowered to edits of bytes.

mod layout;
mod rename;
mod sites;
mod splice;

use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_grammars::{Facts, Position, SymbolId};
use workgate_workspace::WorkspacePath;

pub use self::rename::{Renaming, Uncertain};
pub use self::sites::Renamer;
pub use self::splice::{Placement, Splice};
use crate::index::{Wanted, facts_of};

/// Where a name stands in a text: on the given line, or at its definition, or where it is first
/// used.
pub fn position_of(
    path: &WorkspacePath,
    text: &str,
    name: &str,
    line: Option<u32>,
) -> Result<Position> {
    let wanted = Wanted { symbol: name, within: path, line: None };
    let facts = facts_of(path, text).filter(|_| line.is_none()).unwrap_or_default();
    let definitions = wanted.definitions_in(&facts);
    if let Some(first) = definitions.first() {
        let is_one = definitions.iter().all(|id| facts.full_name(*id) == facts.full_name(*first));
        return if is_one {
            Ok(facts.symbol(*first).name_at)
        } else {
            Err(ambiguous(&facts, name, &definitions))
        };
    }

    let word = wanted.plain_name();
    let used = facts.references.iter().find(|reference| facts.text(reference.name) == word);
    let lines =
        (1..).zip(text.lines()).filter(|(number, _)| line.is_none_or(|line| line == *number));
    let mut written = lines.filter_map(|(line, text)| {
        let start = occurrences(text, &word).next()?;
        Some(Position { line, column: text[..start].chars().count() as u32 + 1 })
    });
    used.map(|reference| reference.at).or_else(|| written.next()).ok_or_else(|| {
        let place = line.map(|line| format!("line {line} of ")).unwrap_or_default();
        Error::new(
            Code::NotFound,
            format!("`{word}` is not in {place}{path}"),
            "code_search finds the file that defines it.",
        )
    })
}

/// The offsets at which a word stands on its own.
fn occurrences(text: &str, word: &str) -> impl Iterator<Item = usize> {
    let is_in_a_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let starts = text.match_indices(word).map(|(start, _)| start);
    starts.filter(move |start| {
        !word.is_empty()
            && !text[..*start].ends_with(is_in_a_word)
            && !text[start + word.len()..].starts_with(is_in_a_word)
    })
}

fn ambiguous(facts: &Facts, name: &str, definitions: &[SymbolId]) -> Error {
    let candidates = definitions.iter().map(|id| {
        format!("{} at line {}", facts.qualified_name(*id), facts.symbol(*id).name_at.line)
    });
    Error::new(
        Code::Ambiguous,
        format!("`{name}` fits {}", wording::some_of(candidates, 10)),
        "Give the qualified name, or add `line`.",
    )
}

/// A body as text of the same length, whatever its bytes are.
fn as_source(body: &[u8]) -> String {
    let chunks = body.utf8_chunks();
    chunks.flat_map(|chunk| [chunk.valid(), &"____"[..chunk.invalid().len()]]).collect()
}
