//! Tells from the parse tree alone that a word defines nothing. That spares a short-lived process
//! the compiling of the language's query, which a file's facts need.

use tree_sitter::Node;

use crate::Language;
use crate::parse::{Deadline, parse};

/// Each step to a node's parent is a walk down from the root, so no more than these are taken.
const MAX_LEVELS_UP: usize = 16;

const PROSE_KINDS: [&str; 3] = ["comment", "string_content", "string_fragment"];

impl Language {
    /// Whether any of the words at these offsets may be the name of a symbol or an import. One in a
    /// string or a comment is not, nor is a local in a function's body.
    pub fn may_define_any(&self, source: &str, offsets: &[usize]) -> bool {
        if self.is_component() {
            return true;
        }
        match parse(&(self.syntax.grammar)(), source.as_bytes(), Deadline::new()) {
            Some(tree) if !tree.root_node().has_error() => {
                offsets.iter().any(|offset| may_define(tree.root_node(), source, *offset))
            }
            _ => true,
        }
    }
}

fn may_define(root: Node<'_>, source: &str, offset: usize) -> bool {
    let word = root.descendant_for_byte_range(offset, offset + 1);
    let outer_nodes = || std::iter::successors(word, Node::parent).take(MAX_LEVELS_UP);
    if outer_nodes().any(|node| PROSE_KINDS.contains(&node.kind())) {
        return false;
    }

    // A method can define a field, as with `self.size = 1` or `@size = 1`.
    let may_be_field = source[..offset].ends_with(['.', '@', '#', '>']);
    let mut bodies = outer_nodes().filter_map(body_of_function);
    may_be_field || !bodies.any(|body| body.byte_range().contains(&offset))
}

fn body_of_function(node: Node<'_>) -> Option<Node<'_>> {
    let is_function = ["function", "method"].iter().any(|word| node.kind().contains(word))
        && node.child_by_field_name("parameters").is_some();
    node.child_by_field_name("body").filter(|_| is_function)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_word_that_other_files_can_name_may_define_something() {
        let python = crate::language_of(b"a.py").unwrap();
        let source = "LIMIT = 'text'  # remark\ndef load(self):\n    local = self.field = 1\n";
        let may_define = |word: &&str| python.may_define_any(source, &[source.find(word).unwrap()]);

        let words = ["LIMIT", "text", "remark", "load", "local", "field"];
        let defining: Vec<_> = words.into_iter().filter(may_define).collect();
        assert_eq!(defining, ["LIMIT", "load", "field"]);
    }
}
