//! Which symbols differ between two versions of a file.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use workgate_grammars::Facts;
use workgate_workspace::WorkspacePath;
use workgate_workspace::git::FileStatus;

use super::reading::facts_of;

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SymbolChange {
    pub name: String,
    pub qualified_name: String,
    pub kind: String,
    pub signature: String,
    /// In the new text; for a deleted symbol, in the old.
    pub start_line: u32,
    pub end_line: u32,
    pub status: FileStatus,
}

/// A symbol with its own lines, which are those that none of its members has.
struct Outlined<'a> {
    id: u32,
    lines: Vec<&'a str>,
}

/// By line. A type counts as modified only for a change outside of its members.
pub fn changed_symbols(path: &WorkspacePath, old: &str, new: &str) -> Option<Vec<SymbolChange>> {
    let (old_facts, new_facts) = (facts_of(path, old)?, facts_of(path, new)?);
    let (mut before, after) = (outline(&old_facts, old), outline(&new_facts, new));

    let mut changes = Vec::new();
    for (name, symbol) in after {
        match before.remove(&name) {
            Some(earlier) if earlier.lines == symbol.lines => {}
            Some(_) => changes.push(describe(&new_facts, symbol.id, FileStatus::Modified)),
            None => changes.push(describe(&new_facts, symbol.id, FileStatus::Added)),
        }
    }
    changes.extend(before.values().map(|gone| describe(&old_facts, gone.id, FileStatus::Deleted)));
    changes.sort_by_key(|change| change.start_line);
    // A type that came or went stands for its members.
    changes.dedup_by(|inner, outer| {
        outer.status != FileStatus::Modified
            && inner.status == outer.status
            && inner.end_line <= outer.end_line
            && inner.start_line > outer.start_line
    });
    Some(changes)
}

fn outline<'a>(facts: &Facts, source: &'a str) -> BTreeMap<String, Outlined<'a>> {
    let lines: Vec<_> = source.lines().collect();
    let mut owners = vec![None; lines.len()];
    let mut symbols = BTreeMap::new();
    let names: BTreeMap<_, _> = facts.shown().map(|id| (id, facts.full_name(id))).collect();
    for (id, name) in &names {
        let symbol = facts.symbol(*id);
        let range = symbol.start_line as usize - 1..lines.len().min(symbol.end_line as usize);
        let own = lines.get(range.clone()).unwrap_or_default();
        let outlined =
            symbols.entry(name.clone()).or_insert(Outlined { id: *id, lines: Vec::new() });
        outlined.lines.extend(own.first());
        // An assignment to a field is still part of the method that makes it.
        let is_in_a_method = range.clone().any(|line| {
            owners[line].is_some_and(|owner| {
                symbol.kind.is_data() && facts.symbol(owner).kind.is_callable()
            })
        });
        if !is_in_a_method {
            range.for_each(|line| owners[line] = Some(*id));
        }
    }
    for (line, owner) in lines.iter().zip(owners).filter(|(line, _)| !line.trim().is_empty()) {
        if let Some(outlined) = owner.and_then(|owner| symbols.get_mut(&names[&owner])) {
            outlined.lines.push(line);
        }
    }
    symbols
}

fn describe(facts: &Facts, id: u32, status: FileStatus) -> SymbolChange {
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
