//! The engine against tree-sitter's own.

use std::collections::BTreeSet;

use tree_sitter::{QueryCursor, StreamingIterator};

use crate::parse::{Deadline, parse};
use crate::tree::Tree;
use crate::{LANGUAGES, Language, language_of};

/// Each as its captures, with their first and last bytes.
type Matches = BTreeSet<BTreeSet<(String, usize, usize)>>;

fn our_matches(language: &'static Language, parsed: &tree_sitter::Tree, source: &str) -> Matches {
    let (compiled, mut matches) = (language.compiled(), Matches::new());
    compiled.query.run(&Tree::copy(parsed, &compiled.vocabulary), source, |captures| {
        let placed = captures.iter().map(|(name, node)| (name, node.byte_range()));
        matches.insert(placed.map(|(name, at)| (name.to_string(), at.start, at.end)).collect());
        Some(())
    });
    matches
}

fn their_matches(query: &tree_sitter::Query, parsed: &tree_sitter::Tree, source: &str) -> Matches {
    let (mut cursor, mut matches) = (QueryCursor::new(), Matches::new());
    cursor.matches(query, parsed.root_node(), source.as_bytes()).for_each(|found| {
        let placed = found.captures().iter().map(|each| {
            let name = query.capture_names()[each.index as usize].to_owned();
            (name, each.node.start_byte(), each.node.end_byte())
        });
        matches.insert(placed.collect());
    });
    matches
}

#[test]
fn each_query_matches_what_tree_sitter_matches() {
    let folders = std::fs::read_dir(".").unwrap().map(|entry| entry.unwrap().path());
    let fixtures: String =
        folders.flat_map(|folder| std::fs::read_to_string(folder.join("fixture.txt"))).collect();
    let marks = regex::Regex::new(r"\[[=>?]\w+\]").unwrap();
    let fixtures = marks.replace_all(&fixtures, "");

    for language in LANGUAGES {
        let grammar = (language.syntax.grammar)();
        let query = tree_sitter::Query::new(&grammar, &language.syntax.query_parts.concat());
        let files = fixtures.split("--- ").filter_map(|file| file.split_once('\n'));
        let is_its = |path: &str| language_of(path.as_bytes()).map(|its| its.name);

        let mut count = 0;
        for (path, source) in files.filter(|(path, _)| is_its(path) == Some(language.name)) {
            let parsed = parse(&grammar, source.as_bytes(), Deadline::new()).unwrap();
            let ours = our_matches(language, &parsed, source);
            let theirs = their_matches(query.as_ref().unwrap(), &parsed, source);
            assert_eq!(Vec::from_iter(ours.symmetric_difference(&theirs)), [] as [&_; 0], "{path}");
            count += ours.len();
        }
        assert!(count > 0, "nothing matched in {}", language.name);
    }
}

#[test]
fn notation_that_is_not_understood_is_refused() {
    let grammar = tree_sitter_python::LANGUAGE.into();
    assert!(super::notation::read(&grammar, &["(call function: (_) @callee)"]).is_some());
    for text in [
        "(no_such_kind)",
        "(expression)",
        "(call no_such_field: (_))",
        "(list (_)+)",
        "((call) (call))",
        "((call) @call (#is? @call \"local\"))",
        "(call",
        ")",
    ] {
        assert!(super::notation::read(&grammar, &[text]).is_none(), "{text}");
    }
}
