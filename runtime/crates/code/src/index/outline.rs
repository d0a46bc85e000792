//! Compares two versions of a file, and lists the symbols that were added, modified or deleted.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use workgate_grammars::{Facts, SymbolId};
use workgate_workspace::WorkspacePath;
use workgate_workspace::git::FileStatus;

use super::reading::facts_of;

/// A symbol change describes one symbol that differs between two versions of a file.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SymbolChange {
    pub name: String,
    pub qualified_name: String,
    pub kind: String,
    pub signature: String,
    /// The symbol's first line in the new text, or in the old text if the symbol was deleted.
    pub start_line: u32,
    pub end_line: u32,
    pub status: FileStatus,
}

/// This is the text by which two versions of a symbol are compared.
struct SymbolText<'a> {
    /// The symbol, or the first of several that have the same full name, as overloads do.
    id: SymbolId,
    /// The symbol's first line, and those of its lines that are neither blank nor in a member.
    lines: Vec<&'a str>,
}

/// Returns the symbols that differ between two texts, sorted by line, or `None` if either text
/// cannot be parsed. A type counts as modified only for a change outside of its members.
pub fn changed_symbols(path: &WorkspacePath, old: &str, new: &str) -> Option<Vec<SymbolChange>> {
    let old_facts = facts_of(path, old)?;
    let new_facts = facts_of(path, new)?;
    let mut old_symbols = symbol_texts(&old_facts, old);
    let new_symbols = symbol_texts(&new_facts, new);

    let mut changes = Vec::new();
    for (name, symbol) in new_symbols {
        match old_symbols.remove(&name) {
            Some(old_symbol) if old_symbol.lines == symbol.lines => {}
            Some(_) => changes.push(describe_change(&new_facts, symbol.id, FileStatus::Modified)),
            None => changes.push(describe_change(&new_facts, symbol.id, FileStatus::Added)),
        }
    }
    for deleted in old_symbols.values() {
        changes.push(describe_change(&old_facts, deleted.id, FileStatus::Deleted));
    }

    changes.sort_by_key(|change| change.start_line);
    // When a whole type was added or deleted, its members are not listed as well.
    changes.dedup_by(|inner, outer| {
        outer.status != FileStatus::Modified
            && inner.status == outer.status
            && inner.end_line <= outer.end_line
            && inner.start_line > outer.start_line
    });
    Some(changes)
}

/// Divides a file's lines among its symbols, and returns each symbol's text under its full name.
fn symbol_texts<'a>(facts: &Facts, source: &'a str) -> BTreeMap<String, SymbolText<'a>> {
    let lines: Vec<&str> = source.lines().collect();
    let full_names: BTreeMap<_, _> =
        facts.shown_symbols().map(|id| (id, facts.full_name(id))).collect();
    let mut texts = BTreeMap::new();

    // A member comes after its parent, so each line ends up with the innermost symbol around it.
    let mut line_owners: Vec<Option<SymbolId>> = vec![None; lines.len()];
    for (&id, full_name) in &full_names {
        let symbol = facts.symbol(id);
        let range = symbol.start_line as usize - 1..lines.len().min(symbol.end_line as usize);

        // The first line always counts for the symbol, even if a member is on the same line.
        let text = texts.entry(full_name.clone()).or_insert(SymbolText { id, lines: Vec::new() });
        let symbol_lines = lines.get(range.clone()).unwrap_or_default();
        if let Some(&first_line) = symbol_lines.first() {
            text.lines.push(first_line);
        }

        // An assignment such as `self.size = 0` defines a field, but stays part of its method.
        let is_data_in_method = symbol.kind.is_data()
            && range.clone().any(|line| {
                line_owners[line].is_some_and(|owner| facts.symbol(owner).kind.is_callable())
            });
        if !is_data_in_method {
            for line in range {
                line_owners[line] = Some(id);
            }
        }
    }

    for (&line, owner) in lines.iter().zip(line_owners) {
        if !line.trim().is_empty()
            && let Some(owner) = owner
            && let Some(text) = texts.get_mut(&full_names[&owner])
        {
            text.lines.push(line);
        }
    }
    texts
}

fn describe_change(facts: &Facts, id: SymbolId, status: FileStatus) -> SymbolChange {
    let symbol = facts.symbol(id);
    SymbolChange {
        name: facts.name_of(id).to_owned(),
        qualified_name: facts.qualified_name(id),
        kind: symbol.kind.to_string(),
        signature: facts.text(symbol.signature).to_owned(),
        start_line: symbol.start_line,
        end_line: symbol.end_line,
        status,
    }
}
