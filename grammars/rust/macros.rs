//! Rewrites the uses of macros so that the grammar parses their arguments.
//!
//! The grammar leaves a macro's arguments as tokens, although most are ordinary code. Replacing a
//! few characters with spaces turns them into code that it can parse:
//!
//! | source | parsed as |
//! |---|---|
//! | `assert!(a.b())` | the call `assert (a.b())` |
//! | `vec![a, b]` | the array `[a, b]` |
//! | `cfg_unix! { fn f() {} }` among items | the item `fn f() {}` |
//! | `block! { a.b() }` elsewhere | the block `{ a.b() }` |
//!
//! A use is left as it is if the result would have a syntax error.

use std::ops::Range;

use tree_sitter::Node;

use crate::parse::{Deadline, parse, visit};
use crate::syntax::{ErasedMacro, PreprocessedSource};

/// Macros inside macros are rewritten to this many levels. Deeper ones are left as tokens.
const MAX_MACRO_DEPTH: usize = 6;

/// A rewriter holds the text while the uses of macros in it are blanked out.
struct MacroRewriter {
    output: PreprocessedSource,
    deadline: Deadline,
}

/// These are the two ranges to blank out in one use of a macro. Either may be empty.
struct Blanks {
    before_code: Range<usize>,
    after_code: Range<usize>,
}

/// Returns the source with its macros rewritten. Returns `None` if the source seems to use no
/// macro, or takes too long to parse.
pub fn preprocess(source: &str) -> Option<PreprocessedSource> {
    if !["!(", "![", "! {", "!{"].iter().any(|opening| source.contains(opening)) {
        return None;
    }

    let mut rewriter =
        MacroRewriter { output: PreprocessedSource::unchanged(source), deadline: Deadline::new() };
    let tree = parse(&tree_sitter_rust::LANGUAGE.into(), source.as_bytes(), rewriter.deadline)?;
    rewriter.rewrite_all(tree.root_node(), 0, 0);
    Some(rewriter.output)
}

impl MacroRewriter {
    /// Rewrites the macros in a tree that was parsed from the text that starts at `offset`. `depth`
    /// is the number of macros around that text.
    fn rewrite_all(&mut self, root: Node<'_>, offset: usize, depth: usize) {
        visit(root, |node| match node.kind() {
            "macro_invocation" if depth < MAX_MACRO_DEPTH => {
                self.rewrite_invocation(node, offset, depth);
                false
            }
            "macro_definition" | "token_tree" => false,
            _ => true,
        });
    }

    /// Rewrites one use of a macro, and then the macros in its arguments. Returns `None` if the use
    /// is left as it is.
    fn rewrite_invocation(
        &mut self,
        invocation: Node<'_>,
        offset: usize,
        depth: usize,
    ) -> Option<()> {
        let bytes_of = |node: Node<'_>| offset + node.start_byte()..offset + node.end_byte();
        let path = invocation.child_by_field_name("macro")?;
        let token_tree = invocation.child(invocation.child_count().checked_sub(1)?)?;
        let whole = bytes_of(invocation);
        let name = bytes_of(path.child_by_field_name("name").unwrap_or(path));
        let arguments = bytes_of(token_tree);

        let parent_kind = invocation.parent()?.kind();
        let is_among_items = matches!(parent_kind, "source_file" | "declaration_list");
        let nothing = whole.end..whole.end;
        let blanks = match self.output.text.get(arguments.start)? {
            // No expression may stand in the body of an `impl`, a trait or a module.
            b'(' | b'[' if parent_kind == "declaration_list" => return None,
            b'(' => Blanks { before_code: name.end..arguments.start, after_code: nothing },
            b'{' if is_among_items => Blanks {
                before_code: whole.start..arguments.start + 1,
                after_code: whole.end - 1..whole.end,
            },
            _ => Blanks { before_code: whole.start..arguments.start, after_code: nothing },
        };

        let tree = self.parse_with_blanks(&whole, &blanks)?;
        if tree.root_node().has_error() {
            return None;
        }

        self.blank_out(&blanks.before_code);
        self.blank_out(&blanks.after_code);
        let erases_name = blanks.before_code.start == whole.start;
        if erases_name {
            self.output.erased_macros.push(ErasedMacro { name, arguments });
        }

        self.rewrite_all(tree.root_node(), whole.start, depth + 1);
        Some(())
    }

    /// Parses a copy of one use of a macro, with the blanks applied, as a file of its own.
    fn parse_with_blanks(
        &self,
        invocation: &Range<usize>,
        blanks: &Blanks,
    ) -> Option<tree_sitter::Tree> {
        let mut code = self.output.text[invocation.clone()].to_vec();
        for blank in [&blanks.before_code, &blanks.after_code] {
            code[blank.start - invocation.start..blank.end - invocation.start].fill(b' ');
        }

        // A `;` after items would make an expression of the last, if that is a macro too.
        let are_items = !blanks.after_code.is_empty();
        code.extend((!are_items).then_some(b';'));
        parse(&tree_sitter_rust::LANGUAGE.into(), &code, self.deadline)
    }

    /// Replaces bytes of the output with spaces, but keeps their line breaks.
    fn blank_out(&mut self, bytes: &Range<usize>) {
        for byte in &mut self.output.text[bytes.clone()] {
            if *byte != b'\n' {
                *byte = b' ';
            }
        }
    }
}
