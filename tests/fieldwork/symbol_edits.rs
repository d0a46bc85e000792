//! Edits by symbol leave their surroundings alone, for every symbol of the corpora.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use workgate_code::refactor::{EditableSource, Placement};
use workgate_code::syntax;
use workgate_workspace::{ByteEdit, WorkspacePath, splice};

use crate::harness::*;

/// A larger file is generated, and each edit of an item of its lists would parse it again.
const MAX_FILE_BYTES: usize = 150_000;

#[test]
fn in_django() {
    let faults = faults_in(&Project::unpacked(&fixture("django-5.2.7.tar.gz")).path("django"));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn in_the_packages_of_each_language() {
    let corpora = std::fs::read_to_string(repository_file("tests/corpora/packages.txt")).unwrap();
    let names = corpora.lines().filter_map(|line| line.split(' ').nth(1));
    let mut faults = Vec::new();
    let wanted = std::env::var("CORPUS").unwrap_or_default();
    names
        .filter(|name| name.contains(&wanted))
        .for_each(|name| faults.extend(faults_in(&fixture("packages").join(name))));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn faults_in(folder: &Path) -> Vec<String> {
    let check = |(name, (_, bytes)): (PathBuf, (u32, Vec<u8>))| {
        let path = WorkspacePath::root().join(name.to_str()?)?;
        let text = String::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_FILE_BYTES)?;
        let file = SourceFile::new(&path, text.trim_start_matches('\u{feff}'))?;
        let faults = file.faults().into_iter().map(|fault| format!("{path}: {fault}"));
        Some((
            (file.source.facts.shown_symbols().count(), file.is_understood()),
            faults.collect::<Vec<_>>(),
        ))
    };
    let mut files = snapshot_of(folder);
    files.retain(|name, _| !(name.starts_with("dist") && folder.join("src").exists()));
    let (counts, faults): (Vec<_>, Vec<_>) = files.into_par_iter().filter_map(check).unzip();

    let all: usize = counts.iter().map(|(count, _)| count).sum();
    let understood: usize = counts.iter().filter(|(_, is)| *is).map(|(count, _)| count).sum();
    let name = folder.file_name().unwrap().display();
    eprintln!("{name}: {understood} in files without parse errors, of {all} symbols");
    faults.iter().flatten().for_each(|fault| eprintln!("{fault}"));
    assert!(understood > 0);
    faults.concat()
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

            // What the grammar misreads before an edit, it may misread differently after it.
            if !self.is_understood() {
                continue;
            }

            // Each insertion into a list parses the file again, and its middle items are all alike.
            let is_sibling = |other: Option<u32>| {
                let other = other.and_then(|other| facts.symbols.get(other as usize));
                other
                    .is_some_and(|other| other.parent == symbol.parent && other.kind == symbol.kind)
            };
            let is_in_list = self.source.parsed.may_be_list_item(bytes.clone());
            if is_in_list && is_sibling(id.checked_sub(1)) && is_sibling(Some(id + 1)) {
                continue;
            }

            // A copy of the definition is code that fits its place in any language.
            let copy_end = bytes.end + usize::from(self.text[bytes.end..].starts_with(';'));
            let copy = self.text[bytes.start..copy_end].replacen("export default ", "", 1);
            for placement in [Placement::Before, Placement::After] {
                let edit = self.source.edit(symbol, placement, &copy);
                let group = (facts.enclosing(Some(id)).count(), placement == Placement::After);
                insertions
                    .entry(group)
                    .or_default()
                    .insert(edit.range.start, (place.clone(), edit));
            }
        }

        // Parsing is slow, so the edits at one depth are tried together.
        for ((_, is_after), group) in insertions {
            let side = if is_after { "after" } else { "before" };
            let fault = self.first_fault(&group.into_values().collect::<Vec<_>>());
            faults.extend(fault.map(|fault| format!("inserting {side} {fault}")));
        }
        faults
    }

    fn is_understood(&self) -> bool {
        !self.source.parsed.has_errors()
    }

    fn first_fault(&self, insertions: &[(String, ByteEdit)]) -> Option<String> {
        let edits: Vec<_> = insertions.iter().map(|(_, edit)| edit.clone()).collect();
        let overlap = edits.windows(2).any(|pair| pair[1].range.start < pair[0].range.end);
        let harm = if overlap { String::new() } else { self.harm_of(&edits)? };
        if let [(place, _)] = insertions {
            return Some(format!("{place} {harm}"));
        }
        let (first, second) = insertions.split_at(insertions.len() / 2);
        self.first_fault(first).or_else(|| self.first_fault(second))
    }

    /// Says what the edits do to the file's symbols, comments or syntax, if anything.
    fn harm_of(&self, edits: &[ByteEdit]) -> Option<String> {
        let text = String::from_utf8(splice(self.text.as_bytes(), edits.to_vec())).unwrap();
        let after = SourceFile::new(self.path, &text)?;

        let comparison = syntax::compare(self.path, &text, || Some(self.text.to_owned()));
        let is_about_the_copy = |message: &str| message.starts_with("Duplicated export");
        if let Some(error) = comparison.introduced.iter().find(|it| !is_about_the_copy(&it.message))
        {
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
