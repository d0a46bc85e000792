//! Runs a language's query with tree-sitter's engine, and gives the matches as nodes of a [`Tree`].

use std::ops::ControlFlow;

use regex::Regex;
use tree_sitter::{QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator};

use crate::parse::Deadline;
use crate::tree::{Node, Tree, Vocabulary};

/// The compiled patterns of a language's `.scm` files.
pub struct Query {
    patterns: tree_sitter::Query,
    /// Whether any pattern begins with a kind of node, indexed by the id of the kind.
    is_root_kind: Vec<bool>,
}

/// The nodes of one match, each with the name of its capture.
pub type Captures<'a> = [(&'static str, Node<'a>)];

impl Query {
    pub fn new(grammar: &tree_sitter::Language, vocabulary: &Vocabulary, source: &str) -> Self {
        let patterns =
            tree_sitter::Query::new(grammar, source).expect("a test compiles each query");

        let root_kinds = root_kinds(source);
        for root in &root_kinds {
            let is_a_kind = vocabulary.named_kinds().any(|kind| kind == Some(root));
            assert!(is_a_kind, "a pattern must begin with a named kind of node, not with {root}");
        }
        let is_root = |kind: Option<&str>| kind.is_some_and(|kind| root_kinds.contains(&kind));
        Self { patterns, is_root_kind: vocabulary.named_kinds().map(is_root).collect() }
    }

    /// Whether a match can begin at a node of this kind.
    pub fn can_begin_at(&self, kind_id: u16) -> bool {
        self.is_root_kind.get(usize::from(kind_id)) == Some(&true)
    }

    /// Calls `on_match` for each match that begins at one of `roots`, with its nodes taken from
    /// `copy`. Returns `None` if the deadline passed first.
    ///
    /// Given the whole tree, the engine would walk it a second time, which makes a file take about
    /// a seventh longer. So the roots are picked out while the tree is copied.
    pub fn for_each_match<'a>(
        &'static self,
        roots: &[tree_sitter::Node<'_>],
        copy: &'a Tree,
        source: &str,
        deadline: Deadline,
        mut on_match: impl FnMut(&Captures<'a>),
    ) -> Option<()> {
        let mut check_deadline = |_: &QueryCursorState| match deadline.check() {
            Some(()) => ControlFlow::Continue(()),
            None => ControlFlow::Break(()),
        };
        let mut cursor = QueryCursor::new();
        cursor.set_max_start_depth(Some(0));
        let names = self.patterns.capture_names();
        let mut captures = Vec::new();

        for root in roots {
            let options = QueryCursorOptions::new().progress_callback(&mut check_deadline);
            let mut matches =
                cursor.matches_with_options(&self.patterns, *root, source.as_bytes(), options);

            while let Some(found) = matches.next() {
                // To tree-sitter a comment is a named node, so the wildcard `(_)` matches one too.
                let is_by_chance = |node: tree_sitter::Node<'_>| node.is_extra() && node != *root;
                if found.captures().iter().any(|capture| is_by_chance(capture.node)) {
                    continue;
                }
                captures.clear();
                for capture in found.captures() {
                    captures.push((names[capture.index as usize], copy.copy_of(capture.node)));
                }
                on_match(&captures);
            }
            deadline.check()?;
        }
        Some(())
    }
}

/// The nodes that a query names outside of any other node. Tree-sitter has no call that tells them.
fn root_kinds(query: &str) -> Vec<&str> {
    // A comment, a string, an opening parenthesis with the word after it, or a closing one.
    let token = Regex::new(r#";.*|"(?:\\.|[^"\\])*"|\([#\w]*|\)"#).expect("the pattern is valid");

    let mut roots = Vec::new();
    // For each open parenthesis, whether it begins a node or a predicate, and not just a group.
    let mut open: Vec<bool> = Vec::new();
    for token in token.find_iter(query).map(|token| token.as_str()) {
        let is_outermost = !open.contains(&true);
        if let Some(word) = token.strip_prefix('(') {
            if is_outermost && !word.is_empty() && !word.starts_with('#') {
                roots.push(word);
            }
            open.push(!word.is_empty());
        } else if token == ")" {
            open.pop();
        } else if is_outermost && token.starts_with('"') {
            roots.push(token);
        }
    }
    roots
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_roots_of_groups_and_alternatives_are_found_past_comments_and_strings() {
        let query = r#"
            ; (not_this)
            (call function: (name) ")") @call
            ([(string) (raw_string)] @text (#match? @text "\\("))
            "return" @keyword
        "#;
        assert_eq!(super::root_kinds(query), ["call", "string", "raw_string", "\"return\""]);
    }
}
