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
/// Each step to a node's parent is a walk down from the root, so no more than these are taken.
const MAX_LEVELS_UP: usize = 16;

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

    /// Whether any of the words at these offsets may be the name of a symbol or an import, as one
    /// in a string, a comment or a function's body is not. Parsing tells that, and costs a new
    /// process a tenth of what the first facts do.
    pub fn may_define_any(&self, source: &str, offsets: &[usize]) -> bool {
        let tree = parse(&(self.syntax.grammar)(), source.as_bytes(), Deadline::new());
        let Some(tree) = tree.filter(|tree| !tree.root_node().has_error() && !self.is_component())
        else {
            return true;
        };

        offsets.iter().any(|&offset| {
            // A method can define a field, as with `self.size = 1` or `@size = 1`.
            let may_be_field = source[..offset].ends_with(['.', '@', '#', '>']);
            let is_inside = |node: Node<'_>| node.byte_range().contains(&offset);
            let rules_out = |node: Node<'_>| {
                let is_function = node.child_by_field_name("parameters").is_some()
                    && ["function", "method"].iter().any(|word| node.kind().contains(word));
                let body = node.child_by_field_name("body").filter(|_| is_function);
                matches!(node.kind(), "comment" | "string_content" | "string_fragment")
                    || (body.is_some_and(is_inside) && !may_be_field)
            };
            let word = tree.root_node().descendant_for_byte_range(offset, offset + 1);
            let mut outer_nodes = std::iter::successors(word, Node::parent).take(MAX_LEVELS_UP);
            !outer_nodes.any(rules_out)
        })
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
