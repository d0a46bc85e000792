//! A syntax tree that is stored as one flat list.
//!
//! Tree-sitter's own tree is made for being edited, and each step to a child, a parent or a field
//! is a search there. So that tree is walked once to make this copy, and the extractor reads the
//! copy.

use std::num::NonZeroU16;
use std::ops::Range;

/// A node's id is its index in source order, in which each node comes just before its descendants.
pub type NodeId = u32;

/// A `Tree` is a read-only copy of a tree-sitter tree.
pub struct Tree {
    vocabulary: &'static Vocabulary,
    /// The nodes, indexed by [`NodeId`].
    records: Vec<NodeRecord>,
}

/// A `Node` is a cheap handle on one node of a [`Tree`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    id: NodeId,
}

/// A vocabulary gives the names of a grammar's node kinds and fields, which a tree stores as ids.
pub struct Vocabulary {
    kinds: Vec<NodeKind>,
    field_names: Vec<String>,
}

/// This describes one kind of node in a grammar.
struct NodeKind {
    name: String,
    /// This is false for punctuation and keywords, which tree-sitter calls anonymous nodes.
    is_named: bool,
}

/// A node record is what a [`Tree`] stores about one node.
struct NodeRecord {
    /// The id that tree-sitter gives the node, by which a query's capture is found in the copy.
    original_id: usize,
    kind_id: u16,
    /// The field of its parent that the node fills, if any.
    field_id: Option<NonZeroU16>,
    /// Whether the node is neither punctuation, a keyword nor a comment.
    is_code: bool,
    bytes: Range<u32>,
    /// The node's parent. The root is its own parent.
    parent: NodeId,
    /// The id after that of the node's last descendant. If the node has a next sibling, this is it.
    subtree_end: NodeId,
}

impl Tree {
    /// Copies a tree in one depth-first walk. `on_node` is shown each original node and its kind.
    pub fn copy<'t>(
        original: &'t tree_sitter::Tree,
        vocabulary: &'static Vocabulary,
        mut on_node: impl FnMut(tree_sitter::Node<'t>, u16),
    ) -> Self {
        let mut records = Vec::with_capacity(original.root_node().descendant_count());
        let mut cursor = original.walk();
        let mut parent: NodeId = 0;
        loop {
            let node = cursor.node();
            let id = records.len() as NodeId;
            let kind_id = node.kind_id();
            on_node(node, kind_id);

            // Tree-sitter counts a node among its own descendants.
            let subtree_size = node.descendant_count() as NodeId;
            records.push(NodeRecord {
                original_id: node.id(),
                kind_id,
                field_id: cursor.field_id(),
                is_code: vocabulary.is_named(kind_id) && !node.is_extra(),
                bytes: node.start_byte() as u32..node.end_byte() as u32,
                parent,
                subtree_end: id + subtree_size,
            });

            if subtree_size > 1 && cursor.goto_first_child() {
                parent = id;
                continue;
            }

            // Climb until there is a next sibling. Checking first whether the parent's subtree ends
            // here spares the cursor a search for a sibling that does not exist.
            while records[parent as usize].subtree_end == id + 1 || !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Self { vocabulary, records };
                }
                parent = records[parent as usize].parent;
            }
        }
    }

    pub fn node_count(&self) -> usize {
        self.records.len()
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { tree: self, id }
    }

    /// Returns the copy of a node of the tree that this one was copied from.
    pub fn copy_of(&self, original: tree_sitter::Node<'_>) -> Node<'_> {
        let start = original.start_byte() as u32;
        let first_candidate = self.records.partition_point(|record| record.bytes.start < start);
        let distance = self.records[first_candidate..]
            .iter()
            .position(|record| record.original_id == original.id())
            .expect("every node was copied");
        self.node((first_candidate + distance) as NodeId)
    }

    /// Calls `enter` for the nodes in source order. It returns whether to visit the node's
    /// descendants too, or `None` to stop the walk, which then returns `None` as well.
    pub fn visit<'a>(&'a self, mut enter: impl FnMut(Node<'a>) -> Option<bool>) -> Option<()> {
        let mut id = 0;
        while let Some(record) = self.records.get(id as usize) {
            let descends = enter(self.node(id))?;
            id = if descends { id + 1 } else { record.subtree_end };
        }
        Some(())
    }
}

impl<'a> Node<'a> {
    pub fn id(self) -> NodeId {
        self.id
    }

    /// Returns the grammar's name for this kind of node, or the empty string for an error node.
    pub fn kind(self) -> &'static str {
        self.tree.vocabulary.kinds.get(usize::from(self.kind_id())).map_or("", |kind| &kind.name)
    }

    pub fn kind_id(self) -> u16 {
        self.record().kind_id
    }

    pub fn start_byte(self) -> usize {
        self.record().bytes.start as usize
    }

    pub fn end_byte(self) -> usize {
        self.record().bytes.end as usize
    }

    pub fn byte_range(self) -> Range<usize> {
        self.start_byte()..self.end_byte()
    }

    pub fn parent(self) -> Option<Self> {
        (self.id > 0).then(|| self.tree.node(self.record().parent))
    }

    /// Returns this node and the nodes around it, innermost first.
    pub fn self_and_ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |inner| inner.parent())
    }

    /// Returns the children, without punctuation, keywords and comments.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        self.all_children().filter(|child| child.record().is_code)
    }

    /// Returns the children, including punctuation, keywords and comments.
    pub fn all_children(self) -> impl Iterator<Item = Self> + Clone {
        self.tree.node(self.id + 1).self_and_siblings_until(self.record().subtree_end)
    }

    /// Returns the first child in the grammar's field of this name.
    pub fn field(self, name: &str) -> Option<Self> {
        let field_names = &self.tree.vocabulary.field_names;
        let has_name = |field_id: NonZeroU16| field_names[usize::from(field_id.get())] == name;
        self.all_children().find(|child| child.record().field_id.is_some_and(has_name))
    }

    /// Returns the body of a definition. Some grammars have no field for it.
    pub fn body(self) -> Option<Self> {
        let is_body = |child: &Self| child.kind().ends_with("_body");
        self.field("body")
            .or_else(|| self.field("accessors"))
            .or_else(|| self.children().find(is_body))
    }

    /// Returns the siblings after this node, without punctuation, keywords and comments.
    pub fn following_siblings(self) -> impl Iterator<Item = Self> {
        let parent = self.tree.node(self.record().parent);
        let siblings = self.self_and_siblings_until(parent.record().subtree_end).skip(1);
        siblings.filter(|sibling| sibling.record().is_code)
    }

    /// Returns the sibling before this node, even if that is punctuation, a keyword or a comment.
    pub fn previous_sibling(self) -> Option<Self> {
        let parent = self.record().parent;
        // The node just before this one is the parent, the sibling or a descendant of the sibling.
        let preceding = self.tree.node(self.id.checked_sub(1)?);
        let mut below_parent = preceding.self_and_ancestors().take_while(|node| node.id != parent);
        below_parent.find(|node| node.record().parent == parent)
    }

    fn record(self) -> &'a NodeRecord {
        &self.tree.records[self.id as usize]
    }

    /// Returns this node and the siblings after it, as long as their ids are less than `end`.
    fn self_and_siblings_until(self, end: NodeId) -> impl Iterator<Item = Self> + Clone {
        let node_before_end = move |id| (id < end).then(|| self.tree.node(id));
        std::iter::successors(node_before_end(self.id), move |sibling| {
            node_before_end(sibling.record().subtree_end)
        })
    }
}

/// Only the ids are compared, so both nodes must belong to the same tree.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Vocabulary {
    pub fn new(grammar: &tree_sitter::Language) -> Self {
        let kind = |id| NodeKind {
            name: grammar.node_kind_for_id(id).unwrap_or_default().to_owned(),
            is_named: grammar.node_kind_is_named(id),
        };
        let field_name = |id| grammar.field_name_for_id(id).unwrap_or_default().to_owned();
        Self {
            kinds: (0..grammar.node_kind_count() as u16).map(kind).collect(),
            // The ids of fields start at 1, so the first name is a placeholder.
            field_names: (0..=grammar.field_count() as u16).map(field_name).collect(),
        }
    }

    /// Returns each kind's name in the order of the ids, with `None` for punctuation and keywords.
    pub fn named_kinds(&self) -> impl Iterator<Item = Option<&str>> {
        self.kinds.iter().map(|kind| kind.is_named.then_some(kind.name.as_str()))
    }

    /// An error node has a kind id past those of the grammar, and counts as named.
    fn is_named(&self, kind_id: u16) -> bool {
        self.kinds.get(usize::from(kind_id)).is_none_or(|kind| kind.is_named)
    }
}
