//! Edits by symbol leave their surroundings alone, for every symbol of the corpora.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use workgate_code::refactor::{EditableSource, Placement};
use workgate_code::syntax;
use workgate_workspace::{ByteEdit, WorkspacePath, splice};

use crate::harness::*;

/// A larger file is generated, and each edit of an item of its lists would parse it again.
const MAX_FILE_BYTES: usize = 150_000;

#[test]
fn in_django() {
    check_corpus(&Project::unpacked(&fixture("django-5.2.7.tar.gz")).path("django"));
}

#[test]
fn in_the_packages_of_each_language() {
    let corpora = std::fs::read_to_string(repository_file("tests/corpora/packages.txt")).unwrap();
    let names = corpora.lines().filter_map(|line| line.split(' ').nth(1));
    let wanted = std::env::var("CORPUS").unwrap_or_default();
    let faulty = names.filter(|name| name.contains(&wanted)).filter(|name| {
        std::panic::catch_unwind(|| check_corpus(&fixture("packages").join(name))).is_err()
    });
    assert_eq!(faulty.collect::<Vec<_>>(), [""; 0]);
}

fn check_corpus(folder: &Path) {
    let (mut symbol_count, mut faults) = (0, Vec::new());
    for (name, (_, bytes)) in snapshot_of(folder) {
        let path = WorkspacePath::root().join(name.to_str().unwrap()).unwrap();
        let is_built = name.starts_with("dist");
        let Ok(text) = String::from_utf8(bytes) else { continue };
        if text.len() > MAX_FILE_BYTES || is_built {
            continue;
        }
        if let Some(file) = SourceFile::new(&path, text.trim_start_matches('\u{feff}')) {
            symbol_count += file.source.facts.shown_symbols().count();
            faults.extend(file.faults().into_iter().map(|fault| format!("{path}: {fault}")));
        }
    }

    eprintln!("{}: {symbol_count} symbols, {} faults", folder.display(), faults.len());
    assert!(symbol_count > 0);
    assert!(faults.is_empty(), "{}", faults[..faults.len().min(12)].join("\n"));
}

struct SourceFile<'a> {
    path: &'a WorkspacePath,
    text: &'a str,
    source: EditableSource<'a>,
}

impl<'a> SourceFile<'a> {
    fn new(path: &'a WorkspacePath, text: &'a str) -> Option<Self> {
        Some(Self { path, text, source: EditableSource::new(path, text.as_bytes())? })
    }

    fn faults(&self) -> Vec<String> {
        let facts = &self.source.facts;
        let mut faults = Vec::new();
        let mut insertions = BTreeMap::<_, BTreeMap<_, _>>::new();

        for id in facts.shown_symbols() {
            let symbol = facts.symbol(id);
            let place = format!("{} at line {}", facts.qualified_name(id), symbol.name_at.line);
            let bytes = symbol.bytes.start as usize..symbol.bytes.end as usize;

            // A caller gives back either the definition itself, or its whole lines.
            for content in [&self.text[bytes.clone()], self.lines_around(bytes.clone())] {
                let edit = self.source.edit(symbol, Placement::Instead, content);
                if self.text[edit.range].as_bytes() != edit.replacement {
                    faults.push(format!("replacing {place} by itself changes it"));
                }
            }

            // A copy of the definition is code that fits its place in any language.
            for placement in [Placement::Before, Placement::After] {
                let edit = self.source.edit(symbol, placement, &self.text[bytes.clone()]);
                let group = (facts.enclosing(Some(id)).count(), placement == Placement::After);
                insertions
                    .entry(group)
                    .or_default()
                    .insert(edit.range.start, (place.clone(), edit));
            }
        }

        // Parsing is slow, so the edits at one depth are tried together, and apart only if need be.
        for ((_, is_after), group) in insertions {
            let mut edits: Vec<_> = group.values().map(|(_, edit)| edit.clone()).collect();
            edits.dedup_by(|next, previous| next.range.start < previous.range.end);
            if edits.len() == group.len() && self.harm_of(&edits).is_none() {
                continue;
            }
            let side = if is_after { "after" } else { "before" };
            faults.extend(group.into_values().filter_map(|(place, edit)| {
                Some(format!("inserting {side} {place} {}", self.harm_of(&[edit])?))
            }));
        }
        faults
    }

    /// Says what the edits do to the file's symbols, comments or syntax, if anything.
    fn harm_of(&self, edits: &[ByteEdit]) -> Option<String> {
        let text = String::from_utf8(splice(self.text.as_bytes(), edits.to_vec())).unwrap();
        let after = SourceFile::new(self.path, &text)?;

        let comparison = syntax::compare(self.path, &text, || Some(self.text.to_owned()));
        if let Some(error) = comparison.introduced.first() {
            return Some(format!("breaks the syntax: {error}"));
        }
        if let Some(comment) = self.comments().difference(&after.comments()).next() {
            return Some(format!("changes the comment {comment:?}"));
        }

        let holds_an_edit = |bytes: &Range<usize>| {
            edits
                .iter()
                .any(|edit| bytes.start <= edit.range.start && edit.range.start <= bytes.end)
        };
        let present = after.definitions();
        let names: BTreeSet<_> = present.iter().map(|(name, _)| name).collect();
        let texts: BTreeSet<_> =
            present.iter().map(|(name, bytes)| (name, &text[bytes.clone()])).collect();
        self.definitions().into_iter().find_map(|(name, bytes)| {
            let is_kept = if holds_an_edit(&bytes) {
                names.contains(&name)
            } else {
                texts.contains(&(&name, &self.text[bytes]))
            };
            (!is_kept).then(|| format!("changes {name}"))
        })
    }

    fn definitions(&self) -> Vec<(String, Range<usize>)> {
        let facts = &self.source.facts;
        let definitions = facts.shown_symbols().map(|id| {
            let bytes = &facts.symbol(id).bytes;
            (facts.full_name(id), bytes.start as usize..bytes.end as usize)
        });
        definitions.collect()
    }

    fn comments(&self) -> BTreeSet<&str> {
        self.source.parsed.comments.iter().map(|bytes| &self.text[bytes.clone()]).collect()
    }

    fn lines_around(&self, bytes: Range<usize>) -> &str {
        let start = self.text[..bytes.start].rfind('\n').map_or(0, |newline| newline + 1);
        let rest = self.text[bytes.end..].split_inclusive('\n').next().unwrap_or_default();
        &self.text[start..bytes.end + rest.len()]
    }
}
