//! Parsing within a time limit, and the syntax errors that it finds.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::lines::Lines;
use crate::{Language, Position};

/// Generated files can keep a parser busy for minutes.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const LONGEST_QUOTE: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub at: Position,
    pub message: String,
}

#[derive(Clone, Copy)]
pub(crate) struct Deadline(Instant);

impl Language {
    /// In the order of the text; `None` if that takes too long.
    pub fn syntax_errors(&self, source: &str) -> Option<Vec<SyntaxError>> {
        let (grammar, deadline) = ((self.syntax.grammar)(), Deadline::new());
        let mut tree = parse(&grammar, source.as_bytes(), deadline)?;
        // The fault may be a known gap in the grammar.
        if tree.root_node().has_error()
            && let Some(expansion) = (self.syntax.expand)(source)
        {
            tree = parse(&grammar, &expansion.text, deadline)?;
        }
        let (mut errors, lines) = (Vec::new(), Lines::of(source));
        let never_empty = self.syntax.never_empty;
        visit(tree.root_node(), |node| {
            let message = if node.is_missing() {
                format!("expected `{}`", node.kind())
            } else if node.is_error() {
                let text = source.get(node.byte_range()).unwrap_or_default();
                let line = text.lines().next().unwrap_or_default();
                format!("cannot parse `{}`", &line[..line.floor_char_boundary(LONGEST_QUOTE)])
            } else if never_empty.contains(&node.kind()) && has_only_comments(node) {
                format!("expected a {}", node.kind())
            } else {
                return node.has_error() || !never_empty.is_empty();
            };
            errors.push(SyntaxError { at: lines.position_of(node.start_byte()), message });
            false
        });
        Some(errors)
    }
}

pub(crate) fn parse(
    grammar: &tree_sitter::Language,
    text: &[u8],
    deadline: Deadline,
) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).expect("the grammar fits the library");
    let mut watch = |_: &ParseState| match deadline.check() {
        Some(()) => ControlFlow::Continue(()),
        None => ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut watch);
    let mut read = |offset: usize, _| text.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options))
}

fn has_only_comments(node: Node<'_>) -> bool {
    node.named_children(&mut node.walk()).all(|child| child.is_extra())
}

/// Goes through the nodes in the order of the text, and into those for which `enter` is true.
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

impl Deadline {
    pub fn new() -> Self {
        Self(Instant::now() + TIME_LIMIT)
    }

    pub fn check(self) -> Option<()> {
        (Instant::now() < self.0).then_some(())
    }
}
