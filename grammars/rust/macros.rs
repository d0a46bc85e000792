//! The grammar leaves a macro's arguments as tokens, though most are ordinary code. Blanking a few
//! characters lets it parse them: `assert!(a.b())` as a call, `cfg_x! { … }` as the items inside.

use tree_sitter::Node;

use crate::parse::{Deadline, parse, visit};
use crate::syntax::Expansion;

const DEEPEST: usize = 6;

pub fn expand(source: &str) -> Option<Expansion> {
    if !["!(", "![", "! {", "!{"].iter().any(|mark| source.contains(mark)) {
        return None;
    }
    let mut expansion = Expansion { text: source.as_bytes().to_vec(), macros: Vec::new() };
    let deadline = Deadline::new();
    let tree = parse(&tree_sitter_rust::LANGUAGE.into(), source.as_bytes(), deadline)?;
    expand_in(tree.root_node(), 0, 0, &mut expansion, deadline);
    Some(expansion)
}

/// `root` was parsed from the text that begins at `offset`.
fn expand_in(
    root: Node<'_>,
    offset: usize,
    depth: usize,
    expansion: &mut Expansion,
    deadline: Deadline,
) {
    visit(root, |node| match node.kind() {
        "macro_invocation" if depth < DEEPEST => {
            expand_one(node, offset, depth, expansion, deadline);
            false
        }
        "macro_definition" | "token_tree" => false,
        _ => true,
    });
}

fn expand_one(
    invocation: Node<'_>,
    offset: usize,
    depth: usize,
    expansion: &mut Expansion,
    deadline: Deadline,
) -> Option<()> {
    let bytes_of = |node: Node<'_>| offset + node.start_byte()..offset + node.end_byte();
    let path = invocation.child_by_field_name("macro")?;
    let name = bytes_of(path.child_by_field_name("name").unwrap_or(path));
    let tokens = invocation.child(invocation.child_count().checked_sub(1)?)?;
    let (whole, arguments) = (bytes_of(invocation), bytes_of(tokens));

    let place = invocation.parent()?.kind();
    let is_among_items = ["source_file", "declaration_list"].contains(&place);
    let blanks = match expansion.text.get(arguments.start)? {
        // No expression may stand there.
        b'(' | b'[' if place == "declaration_list" => return None,
        b'(' => [name.end..arguments.start, whole.end..whole.end],
        b'{' if is_among_items => [whole.start..arguments.start + 1, whole.end - 1..whole.end],
        _ => [whole.start..arguments.start, whole.end..whole.end],
    };
    let mut code = expansion.text[whole.clone()].to_vec();
    for blank in &blanks {
        code[blank.start - whole.start..blank.end - whole.start].fill(b' ');
    }

    code.push(b';');
    let tree = parse(&tree_sitter_rust::LANGUAGE.into(), &code, deadline)?;
    if tree.root_node().has_error() {
        return None;
    }
    for blank in &blanks {
        expansion.text[blank.clone()]
            .iter_mut()
            .filter(|byte| **byte != b'\n')
            .for_each(|byte| *byte = b' ');
    }
    if blanks[0].start == whole.start {
        expansion.macros.push((name, arguments));
    }
    expand_in(tree.root_node(), whole.start, depth + 1, expansion, deadline);
    Some(())
}
