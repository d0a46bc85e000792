//! Finds where the text of a definition begins and ends, and condenses its head into a signature.

use std::ops::Range;

use crate::SymbolKind;
use crate::extract::Extractor;
use crate::symbols::Definition;
use crate::tree::Node;

const MAX_SIGNATURE_BYTES: usize = 200;
/// A signature is made from at most this much text, which allows for indentation and comments.
const MAX_HEAD_BYTES: usize = 8 * MAX_SIGNATURE_BYTES;
/// A line that starts with one of these is a comment, or a part of one.
const COMMENT_PREFIXES: [&str; 5] = ["# ", "//", "/*", "* ", "*/"];
/// A comment that starts with one of these is about the file, and not about what follows it.
const FILE_COMMENT_PREFIXES: [&str; 3] = ["//!", "/*!", "#!"];
/// So is a comment that has one of these.
const FILE_COMMENT_MARKS: [&str; 7] =
    ["SPDX-", "Copyright", "@license", "-*-", "coding:", "frozen_string_literal", "@ts-nocheck"];

impl<'a> Extractor<'a> {
    /// Returns the bytes of a definition, including its wrappers, decorators and doc comment.
    pub(crate) fn extent_of(&self, definition: Node<'a>) -> Range<usize> {
        let mut outermost = definition;
        while let Some(wrapper) = self.wrapper_of(outermost) {
            outermost = wrapper;
        }

        let mut first = outermost;
        while let Some(previous) = self.comment_or_decorator_before(first) {
            first = previous;
        }

        // The node of a preprocessor directive includes its line break, which is trimmed here.
        let last = self.last_heredoc_of(outermost).unwrap_or(outermost);
        let end = last.start_byte() + self.text(last).trim_end().len();
        let is_directive = outermost.kind().starts_with("preproc_");
        first.start_byte()..if is_directive { end_of_directive(self.source, end) } else { end }
    }

    /// Returns the last here-document that begins in a node. Ruby's come after the node's end.
    fn last_heredoc_of(&self, node: Node<'a>) -> Option<Node<'a>> {
        let last_line = self.text(node).rsplit('\n').next()?;
        let parent = node.parent().filter(|_| last_line.contains("<<"))?;
        let later = parent.all_children().skip_while(|sibling| *sibling != node).skip(1);
        later.take_while(|sibling| sibling.kind() == "heredoc_body").last()
    }

    /// Returns the text before a definition's body, on one line. Without a body, that is all of a
    /// function or method, and the first line of anything else.
    pub(crate) fn signature_of(&self, definition: &Definition<'a>) -> String {
        let node = definition.node;
        let is_function = matches!(definition.kind, SymbolKind::Function | SymbolKind::Method);
        let head = match definition.node_with_body().body() {
            Some(body) => self.source.get(node.start_byte()..body.start_byte()).unwrap_or_default(),
            None if is_function => self.text(node),
            None => self.text(node).lines().next().unwrap_or_default(),
        };

        let mut signature = join_code_lines(&head[..head.floor_char_boundary(MAX_HEAD_BYTES)]);
        signature.truncate(signature.floor_char_boundary(MAX_SIGNATURE_BYTES));
        signature.truncate(signature.trim_end_matches([':', ';', ',', '{', ' ']).len());
        signature
    }

    /// Returns a node's parent if that is a wrapper, such as `export`, around this node alone. The
    /// `const` in `const a = 1, b = 2` belongs to neither definition.
    fn wrapper_of(&self, node: Node<'a>) -> Option<Node<'a>> {
        let parent = node.parent()?;
        if !self.syntax.definition_wrappers.contains(&parent.kind()) {
            return None;
        }

        let same_kind = parent.children().filter(|child| child.kind_id() == node.kind_id());
        (same_kind.count() == 1).then_some(parent)
    }

    /// Returns the decorator or the comment just before a node. A comment counts if it follows a
    /// decorator, or starts its line, has no blank line after it, and is not about the whole file.
    fn comment_or_decorator_before(&self, node: Node<'a>) -> Option<Node<'a>> {
        // A comment at the start of a body that has no brackets stands before that body.
        let previous = node.previous_sibling().or_else(|| {
            let body = node.parent().filter(|outer| outer.kind() == "body_statement");
            body?.previous_sibling()
        })?;
        let is_decorator = |node: Node<'_>| matches!(node.kind(), "decorator" | "attribute_item");
        if !is_decorator(previous) && !previous.kind().ends_with("comment") {
            return None;
        }

        let text_before = self.source.get(..previous.start_byte())?.trim_end_matches([' ', '\t']);
        let starts_line = text_before.is_empty() || text_before.ends_with('\n');

        // The start of a macro that was erased may stand between the two, and is part of neither.
        if !self.source.get(previous.end_byte()..node.start_byte())?.trim().is_empty() {
            return None;
        }
        let text_with_gap = self.source.get(previous.start_byte()..node.start_byte())?;
        let gap = &text_with_gap[text_with_gap.trim_end().len()..];
        let is_adjacent = gap.matches('\n').count() <= 1;
        let is_about_file =
            FILE_COMMENT_PREFIXES.iter().any(|prefix| text_with_gap.starts_with(prefix))
                || FILE_COMMENT_MARKS.iter().any(|mark| text_with_gap.contains(mark));

        let belongs_to_node = is_decorator(previous)
            || previous.previous_sibling().is_some_and(is_decorator)
            || (starts_line && is_adjacent && !is_about_file);
        belongs_to_node.then_some(previous)
    }
}

/// Returns where a `#define` ends whose node ends at `offset`. The grammar stops at the first
/// comment in its body, although code may follow that.
fn end_of_directive(source: &str, offset: usize) -> usize {
    let mut end = offset;
    for line in source[offset..].split_inclusive('\n') {
        end += line.len();
        if !line.trim_end().ends_with('\\') {
            break;
        }
    }

    let rest = source[offset..end].trim();
    let after_comment =
        rest.strip_prefix("/*").map(|rest| rest.split_once("*/").unwrap_or_default().1);
    let is_only_a_comment = rest.starts_with("//") || after_comment == Some("");
    if is_only_a_comment { offset } else { offset.max(source[..end].trim_end().len()) }
}

/// Joins the lines of a definition's head into one, without comments and leading annotations.
fn join_code_lines(head: &str) -> String {
    // A head of one line is code, though it may begin as `# define LIMIT 8` does.
    if !head.trim().contains('\n') {
        return head.trim().to_owned();
    }

    let mut joined = String::new();
    for line in head.lines().map(str::trim) {
        let is_annotation = joined.is_empty() && line.starts_with(['@', '#', '[']);
        let is_comment = COMMENT_PREFIXES.iter().any(|prefix| line.starts_with(prefix));
        if is_annotation || is_comment || line.is_empty() {
            continue;
        }

        if line.starts_with([')', '>']) {
            // A list on one line needs no trailing comma.
            joined.truncate(joined.trim_end_matches(',').len());
        } else if !joined.is_empty() && !joined.ends_with(['(', '<']) {
            joined.push(' ');
        }
        joined.push_str(line);
    }
    joined
}
