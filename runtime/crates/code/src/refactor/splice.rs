//! Replaces a symbol, or puts code beside it.

use std::ops::Range;

use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_grammars::{Facts, Symbol, language_of};
use workgate_workspace::text::Text;
use workgate_workspace::{ByteEdit, WorkspacePath, line_ending_at};

use super::layout::{indent_of, reindented};
use super::{ambiguous, as_source};
use crate::index::{Wanted, facts_of};

pub struct Splice {
    pub path: WorkspacePath,
    pub symbol: String,
    pub line: Option<u32>,
    pub placement: Placement,
    pub content: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    Instead,
    Before,
    After,
}

impl Splice {
    /// Finds the symbol in the text, and works out the edit that puts the new code in place.
    pub fn edit_in(&self, text: &Text) -> Result<ByteEdit> {
        text.accept(self.content.as_bytes())?;
        let source = as_source(&text.body);
        let facts = facts_of(&self.path, &source).ok_or_else(|| {
            let why = if language_of(self.path.as_bytes()).is_some() {
                "it is too slow to parse"
            } else {
                "its language is not indexed"
            };
            Error::invalid(format!("it cannot be edited by symbol: {why}"), "Use the replace op.")
        })?;
        let symbol = self.find(&facts)?;

        let (range, new) = self.edit(&source, symbol);
        let ending = line_ending_at(&text.body, range.start.min(symbol.bytes.start as usize));
        Ok(ByteEdit { range, replacement: new.replace('\n', ending).into_bytes() })
    }

    fn find<'f>(&self, facts: &'f Facts) -> Result<&'f Symbol> {
        let mut found = Wanted { symbol: &self.symbol, within: &self.path, line: self.line }
            .definitions_in(facts);
        let is_one =
            found.windows(2).all(|pair| facts.full_name(pair[0]) == facts.full_name(pair[1]));
        // New code goes around all overloads, and in the place of the one that has a body.
        match self.placement {
            Placement::Before if is_one => found.truncate(1),
            Placement::After if is_one => drop(found.drain(..found.len().saturating_sub(1))),
            _ if found.iter().any(|id| !facts.symbol(*id).is_declaration) => {
                found.retain(|id| !facts.symbol(*id).is_declaration)
            }
            _ => {}
        }
        match found[..] {
            [only] => Ok(facts.symbol(only)),
            [] => {
                let names: Vec<_> = facts.shown().map(|id| facts.qualified_name(id)).collect();
                let guess = wording::did_you_mean(&self.symbol, names.iter().map(String::as_str));
                let hint = format!("{guess}The file defines: {}.", wording::some_of(&names, 20));
                Err(Error::new(
                    Code::NotFound,
                    format!("there is no symbol `{}`", self.symbol),
                    hint,
                ))
            }
            _ => Err(ambiguous(facts, &self.symbol, &found)),
        }
    }

    fn edit(&self, source: &str, symbol: &Symbol) -> (Range<usize>, String) {
        let (start, end) = (symbol.bytes.start as usize, symbol.bytes.end as usize);
        let line_start = source[..start].rfind('\n').map_or(0, |end| end + 1);
        let (before, rest) =
            (&source[line_start..start], source[end..].lines().next().unwrap_or_default());
        let uses_tabs = source.contains("\n\t") && !source.contains("\n  ");
        let code = reindented(&self.content, indent_of(before), uses_tabs);

        // New code keeps the distance that the symbol keeps from what is before it.
        let blank_lines =
            source[..line_start].lines().rev().take_while(|line| line.trim().is_empty()).count();
        let is_a_block = symbol.start_line < symbol.end_line || symbol.kind.is_callable();
        let gap = "\n".repeat(1 + blank_lines.clamp(usize::from(is_a_block), 2));

        match self.placement {
            Placement::Before if before.trim().is_empty() => {
                (line_start..line_start, format!("{code}{gap}"))
            }
            Placement::Before => (start..start, format!("{} ", code.trim())),
            Placement::After if rest.contains('}') => (end..end, format!(" {}", code.trim())),
            Placement::After => (end + rest.len()..end + rest.len(), format!("{gap}{code}")),
            Placement::Instead
                if code.is_empty()
                    && before.trim().is_empty()
                    && rest.trim_matches([';', ',', ' ']).is_empty() =>
            {
                let next_line =
                    source[end..].find('\n').map_or(source.len(), |length| end + length + 1);
                (line_start..next_line, code)
            }
            // A caller who read whole lines gives back what shares them with the symbol.
            Placement::Instead => {
                let code = code.trim_start();
                let code = code.strip_prefix(before.trim_start()).unwrap_or(code);
                let separator =
                    rest.get(..1).filter(|mark| [";", ","].contains(mark)).unwrap_or_default();
                let code = code
                    .strip_suffix(rest.trim_end())
                    .or(code.strip_suffix(separator))
                    .unwrap_or(code);
                (start..end, code.to_owned())
            }
        }
    }
}
