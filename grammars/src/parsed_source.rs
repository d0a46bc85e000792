//! Tells where a text's comments, strings and statements are, for code that edits the text.

use std::borrow::Cow;
use std::ops::Range;

use tree_sitter::{Node, Tree};

use crate::Language;
use crate::parse::{Deadline, parse, visit};
use crate::typescript::{TSX, TYPESCRIPT};

/// A node whose kind has one of these words is a literal that may run over several lines.
const STRING_WORDS: [&str; 4] = ["string", "heredoc", "nowdoc", "regex"];

/// A parsed source is the syntax tree of one text. Of a component it covers only the scripts.
pub struct ParsedSource {
    tree: Tree,
    /// The comments in source order, without the line end after them.
    pub comments: Vec<Range<usize>>,
    /// The strings in source order. Python's docstrings are not among them, as their indentation
    /// means nothing.
    pub strings: Vec<Range<usize>>,
}

impl Language {
    /// Parses a text. Returns `None` if that takes too long.
    pub fn parse(&self, source: &str) -> Option<ParsedSource> {
        let (language, code) = self.code_in(source);
        let preprocessed = (language.syntax.preprocess)(&code);
        let text = preprocessed.as_ref().map_or(code.as_bytes(), |changed| &changed.text);
        let tree = parse(&(language.syntax.grammar)(), text, Deadline::new())?;

        let (mut comments, mut strings) = (Vec::new(), Vec::new());
        visit(tree.root_node(), |node| {
            let bytes = node.byte_range();
            if node.kind().ends_with("comment") {
                let length = source.get(bytes.clone()).unwrap_or_default().trim_end().len();
                comments.push(bytes.start..bytes.start + length);
            } else if node.is_named() && STRING_WORDS.iter().any(|word| node.kind().contains(word))
            {
                strings.extend((!self.is_docstring(node)).then_some(bytes));
            } else {
                return true;
            }
            false
        });
        Some(ParsedSource { tree, comments, strings })
    }

    /// Returns the language and the text to parse. A component's markup is blanked out.
    fn code_in<'a>(&'a self, source: &'a str) -> (&'a Self, Cow<'a, str>) {
        if !self.is_component() {
            return (self, Cow::Borrowed(source));
        }

        let scripts = self.scripts(source);
        let mut code = String::new();
        for script in &scripts {
            let markup = source[code.len()..script.bytes.start].bytes();
            code.extend(markup.map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
            code.push_str(&source[script.bytes.clone()]);
        }
        let has_jsx = scripts.iter().any(|script| script.may_have_jsx);
        (if has_jsx { &TSX } else { &TYPESCRIPT }, Cow::Owned(code))
    }

    fn is_docstring(&self, string: Node<'_>) -> bool {
        let is_whole_statement =
            |parent: Node<'_>| parent.kind() == "expression_statement" && parent.child_count() == 1;
        self.family == "python" && string.parent().is_some_and(is_whole_statement)
    }
}

impl ParsedSource {
    /// Whether the grammar could not read some of the text.
    pub fn has_errors(&self) -> bool {
        self.root().has_error()
    }

    /// Returns the bytes of the nodes that hold more than this range, innermost first. The whole
    /// text is not among them.
    pub fn nodes_around(&self, bytes: Range<usize>) -> Vec<Range<usize>> {
        let mut ranges: Vec<_> = self.ancestors(bytes).map(|node| node.byte_range()).collect();
        ranges.dedup();
        ranges
    }

    /// Whether the code in this range may be an item of a list, and not a statement.
    pub fn may_be_list_item(&self, bytes: Range<usize>) -> bool {
        self.ancestors(bytes).next().is_some_and(|list| {
            let mut cursor = list.walk();
            let kinds: Vec<_> =
                list.children(&mut cursor).take(64).map(|child| child.kind()).collect();
            let field_count = kinds.iter().filter(|kind| **kind == "field_declaration").count();
            list.kind().contains("enum")
                || list.kind().ends_with("parameters")
                || list.kind() == "object"
                || field_count == 1
                || kinds.contains(&",")
                || kinds.contains(&"(")
        })
    }

    pub(crate) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    fn ancestors(&self, bytes: Range<usize>) -> impl Iterator<Item = Node<'_>> {
        let innermost = self.root().descendant_for_byte_range(bytes.start, bytes.end);
        let outward = std::iter::successors(innermost, Node::parent);
        outward.filter(move |node| node.byte_range() != bytes && *node != self.root())
    }
}
