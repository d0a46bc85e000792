//! A language's query. It is tried only where a pattern can begin, which spares it a walk.

use tree_sitter::{QueryCursor, StreamingIterator};

use crate::tree::{Node, NodeId, Tree, Vocabulary};

pub struct Query {
    patterns: tree_sitter::Query,
    /// By the id of a kind, whether a pattern begins with it.
    roots: Vec<bool>,
}

/// The nodes of one match, with the names of their captures.
pub type Captures<'a> = [(&'static str, Node<'a>)];

impl Query {
    pub fn new(grammar: &tree_sitter::Language, vocabulary: &Vocabulary, source: &str) -> Self {
        let patterns =
            tree_sitter::Query::new(grammar, source).expect("a test compiles each query");
        let roots = roots_of(source);
        let is_a_kind = |root: &&str| vocabulary.named_kinds().any(|kind| kind == Some(root));
        assert!(
            roots.iter().all(is_a_kind)
                && (0..patterns.pattern_count()).all(|index| patterns.is_pattern_rooted(index)),
            "each pattern has to begin with one node, of a kind that it names"
        );
        let is_a_root = |kind: Option<&str>| kind.is_some_and(|kind| roots.contains(&kind));
        Self { patterns, roots: vocabulary.named_kinds().map(is_a_root).collect() }
    }

    pub fn can_begin_with(&self, kind: u16) -> bool {
        self.roots.get(usize::from(kind)).is_some_and(|begins| *begins)
    }

    /// Shows `note` each match that begins at one of `roots`, until that returns `None`.
    pub fn run<'a>(
        &'static self,
        roots: &[(tree_sitter::Node<'_>, NodeId)],
        tree: &'a Tree,
        source: &str,
        mut note: impl FnMut(&Captures<'a>) -> Option<()>,
    ) -> Option<()> {
        let (names, mut captures) = (self.patterns.capture_names(), Vec::new());
        let mut cursor = QueryCursor::new();
        cursor.set_max_start_depth(Some(0));
        for (root, id) in roots {
            let mut matches = cursor.matches(&self.patterns, *root, source.as_bytes());
            while let Some(found) = matches.next() {
                captures.clear();
                captures.extend(found.captures().iter().filter_map(|capture| {
                    Some((names[capture.index as usize], tree.node(*id).copy_of(capture.node)?))
                }));
                note(&captures)?;
            }
        }
        Some(())
    }
}

/// The kinds of node that a query names outside of any other. Tree-sitter does not tell them.
fn roots_of(query: &str) -> Vec<&str> {
    let (mut roots, mut letters) = (Vec::new(), query.char_indices());
    // For each parenthesis that is open, whether it is more than a group.
    let mut open: Vec<bool> = Vec::new();
    while let Some((at, letter)) = letters.next() {
        match letter {
            ';' => drop(letters.find(|(_, letter)| *letter == '\n')),
            '"' => {
                while let Some((_, '\\')) = letters.find(|(_, letter)| ['"', '\\'].contains(letter))
                {
                    letters.next();
                }
            }
            '(' => {
                let word = query[at + 1..].split([' ', '\n', '(', ')', '[']).next().unwrap_or("");
                let is_a_node = !word.is_empty() && !word.starts_with('#');
                roots.extend((is_a_node && !open.contains(&true)).then_some(word));
                open.push(!word.is_empty());
            }
            ')' => drop(open.pop()),
            _ => {}
        }
    }
    roots
}
