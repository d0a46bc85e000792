//! Parses text within a time limit, and lists the syntax errors that the parser finds.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::lines::LineIndex;
use crate::{Language, Position};

/// Work on a file is given up after this long, since a generated file can take minutes to parse.
const FILE_TIMEOUT: Duration = Duration::from_secs(5);
/// An error message quotes at most this much of the code that could not be parsed.
const MAX_QUOTE_BYTES: usize = 40;

/// A syntax error is a place where a text does not fit its language's grammar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub at: Position,
    /// The line on which the text that could not be parsed ends.
    pub last_line: u32,
    pub message: String,
}

/// A deadline is the time at which the work on one file is given up.
#[derive(Clone, Copy)]
pub(crate) struct Deadline(Instant);

impl Language {
    /// Returns the syntax errors of a text in source order, or `None` if parsing takes too long.
    pub fn syntax_errors(&self, source: &str) -> Option<Vec<SyntaxError>> {
        let grammar = (self.syntax.grammar)();
        let deadline = Deadline::new();
        let mut tree = parse(&grammar, source.as_bytes(), deadline)?;

        // The code may be valid, and fall into a gap in the grammar that preprocessing avoids.
        if tree.root_node().has_error()
            && let Some(preprocessed) = (self.syntax.preprocess)(source)
        {
            tree = parse(&grammar, &preprocessed.text, deadline)?;
        }

        let lines = LineIndex::new(source);
        let mut errors = Vec::new();
        visit(tree.root_node(), |node| {
            let Some(message) = error_message(node, source) else { return node.has_error() };
            let at = lines.position_of(node.start_byte());
            errors.push(SyntaxError {
                at,
                last_line: lines.position_of(node.end_byte()).line,
                message,
            });
            false
        });
        Some(errors)
    }
}

impl Deadline {
    pub fn new() -> Self {
        Self(Instant::now() + FILE_TIMEOUT)
    }

    /// Returns `None` once the deadline has passed, so that a caller can give up with `?`.
    pub fn check(self) -> Option<()> {
        (Instant::now() < self.0).then_some(())
    }
}

/// Parses a text. Returns `None` if the deadline passes first.
pub(crate) fn parse(
    grammar: &tree_sitter::Language,
    text: &[u8],
    deadline: Deadline,
) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).expect("the grammar fits the library");

    let mut check_deadline = |_: &ParseState| match deadline.check() {
        Some(()) => ControlFlow::Continue(()),
        None => ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut check_deadline);
    let mut read_from = |offset: usize, _| text.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read_from, None, Some(options))
}

/// Calls `enter` for the nodes of a tree-sitter tree in source order. It returns whether to visit
/// the node's descendants too.
pub(crate) fn visit<'a>(root: Node<'a>, mut enter: impl FnMut(Node<'a>) -> bool) {
    let mut cursor = root.walk();
    loop {
        if enter(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}

/// Describes what is wrong with a node. Returns `None` if the node itself is not an error.
fn error_message(node: Node<'_>, source: &str) -> Option<String> {
    if node.is_missing() {
        Some(format!("expected `{}`", node.kind()))
    } else if node.is_error() {
        let text = source.get(node.byte_range()).unwrap_or_default();
        let first_line = text.lines().next().unwrap_or_default();
        let quote = &first_line[..first_line.floor_char_boundary(MAX_QUOTE_BYTES)];
        Some(format!("cannot parse `{quote}`"))
    } else {
        None
    }
}
