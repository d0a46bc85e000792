//! Where a definition begins and ends, and its signature.

use std::ops::Range;

use crate::Kind;
use crate::extract::Extraction;
use crate::symbols::Definition;
use crate::tree::Node;

const LONGEST_SIGNATURE: usize = 200;

impl<'a> Extraction<'a> {
    /// The bytes of a definition, with its decorators and its doc comment.
    pub(crate) fn extent_of(&self, node: Node<'a>) -> Range<usize> {
        let envelope = |inner: &Node<'a>| {
            let outer =
                inner.parent().filter(|outer| self.syntax.envelopes.contains(&outer.kind()))?;
            let is_alone =
                outer.children().filter(|other| other.kind_id() == inner.kind_id()).count() == 1;
            is_alone.then_some(outer)
        };
        let whole = std::iter::successors(Some(node), envelope).last().unwrap_or(node);
        let first = std::iter::successors(Some(whole), |next| self.preamble_of(*next))
            .last()
            .unwrap_or(whole);

        // A preprocessor's line takes its line end along.
        first.start_byte()..whole.start_byte() + self.text(whole).trim_end().len()
    }

    /// All before the body, on one line; without a body, the first line.
    pub(crate) fn signature_of(&self, definition: &Definition<'a>) -> String {
        let (node, kind) = (definition.node, definition.kind);
        let text = match definition.holder().field("body") {
            Some(body) => self.source.get(node.start_byte()..body.start_byte()).unwrap_or_default(),
            None if kind.is_callable() && kind != Kind::Macro => self.text(node),
            None => self.text(node).lines().next().unwrap_or_default(),
        };
        let text = &text[..text.floor_char_boundary(8 * LONGEST_SIGNATURE)];

        let mut signature = String::new();
        for line in text.lines().map(str::trim) {
            let is_annotation = signature.is_empty()
                && line.starts_with(['@', '#'])
                && line.len() < text.trim().len();
            let is_comment =
                ["# ", "//", "/*", "* ", "*/"].iter().any(|mark| line.starts_with(mark));
            if is_annotation || is_comment || line.is_empty() {
                continue;
            }
            if line.starts_with([')', '>']) {
                signature.truncate(signature.trim_end_matches(',').len());
            } else if !signature.is_empty() && !signature.ends_with(['(', '<']) {
                signature.push(' ');
            }
            signature.push_str(line);
        }
        signature.truncate(signature.floor_char_boundary(LONGEST_SIGNATURE));
        signature.truncate(signature.trim_end_matches([':', ';', ',', '{', ' ']).len());
        signature
    }

    /// The comment or decorator on the lines just before a node.
    fn preamble_of(&self, next: Node<'a>) -> Option<Node<'a>> {
        let before = next.previous()?;
        let (kind, start) = (before.kind(), before.start_byte());
        let is_comment = kind.ends_with("comment");
        if !is_comment && !["decorator", "attribute_item"].contains(&kind) {
            return None;
        }
        let earlier = self.source.get(..start)?.trim_end_matches([' ', '\t']);
        let is_alone = earlier.is_empty() || earlier.ends_with('\n');
        let between = self.source.get(start..next.start_byte())?;
        let is_adjacent = between[between.trim_end().len()..].matches('\n').count() <= 1;
        let is_about_the_file = ["//!", "/*!", "#!"].iter().any(|mark| between.starts_with(mark));
        (!is_comment || (is_adjacent && is_alone && !is_about_the_file)).then_some(before)
    }
}
