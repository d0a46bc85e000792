//! A syntax tree as one list. Tree-sitter's own is made for being edited: each step to a child, a
//! parent or a field is a search there. So it is gone through once, and all reading uses this copy.

use std::num::NonZeroU16;
use std::ops::Range;

/// A node's place in the order of the text, in which each comes before all that it holds.
pub type NodeId = u32;

pub struct Tree {
    vocabulary: &'static Vocabulary,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    id: NodeId,
}

/// What a grammar's numbers stand for.
pub struct Vocabulary {
    kinds: Vec<Kind>,
    fields: Vec<String>,
}

struct Kind {
    name: String,
    is_named: bool,
}

struct Entry {
    kind: u16,
    field: Option<NonZeroU16>,
    is_code: bool,
    bytes: Range<u32>,
    /// The root is its own.
    parent: NodeId,
    /// The first node that it does not hold.
    after: NodeId,
}

impl Tree {
    pub fn copy(original: &tree_sitter::Tree, vocabulary: &'static Vocabulary) -> Self {
        let mut entries = Vec::with_capacity(original.root_node().descendant_count());
        let (mut cursor, mut parent) = (original.walk(), 0);
        loop {
            let (node, id) = (cursor.node(), entries.len() as NodeId);
            let (kind, size) = (node.kind_id(), node.descendant_count() as NodeId);
            entries.push(Entry {
                kind,
                field: cursor.field_id(),
                is_code: vocabulary.is_named(kind) && !node.is_extra(),
                bytes: node.start_byte() as u32..node.end_byte() as u32,
                parent,
                after: id + size,
            });
            if size > 1 && cursor.goto_first_child() {
                parent = id;
                continue;
            }
            // The count spares the cursor a search for a sibling that is not there.
            while entries[parent as usize].after == id + 1 || !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Self { vocabulary, entries };
                }
                parent = entries[parent as usize].parent;
            }
        }
    }

    pub fn node_count(&self) -> usize {
        self.entries.len()
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { tree: self, id }
    }

    /// Goes through the nodes in the order of the text, and into those for which `enter` is true.
    pub fn visit<'a>(&'a self, mut enter: impl FnMut(Node<'a>) -> Option<bool>) -> Option<()> {
        let mut id = 0;
        while let Some(entry) = self.entries.get(id as usize) {
            id = if enter(self.node(id))? { id + 1 } else { entry.after };
        }
        Some(())
    }
}

impl<'a> Node<'a> {
    pub fn id(self) -> NodeId {
        self.id
    }

    pub fn kind(self) -> &'static str {
        self.tree.vocabulary.kinds.get(usize::from(self.kind_id())).map_or("", |kind| &kind.name)
    }

    pub fn kind_id(self) -> u16 {
        self.entry().kind
    }

    /// The field of its parent that it fills.
    pub fn field_id(self) -> Option<NonZeroU16> {
        self.entry().field
    }

    /// Whether it is neither punctuation, a keyword nor a comment.
    pub fn is_code(self) -> bool {
        self.entry().is_code
    }

    /// What the parser could not read has a kind past the grammar's own.
    pub fn is_error(self) -> bool {
        usize::from(self.kind_id()) >= self.tree.vocabulary.kinds.len()
    }

    pub fn start_byte(self) -> usize {
        self.entry().bytes.start as usize
    }

    pub fn end_byte(self) -> usize {
        self.entry().bytes.end as usize
    }

    pub fn byte_range(self) -> Range<usize> {
        self.start_byte()..self.end_byte()
    }

    pub fn parent(self) -> Option<Self> {
        (self.id > 0).then(|| self.tree.node(self.entry().parent))
    }

    /// Itself and the nodes around it, innermost first.
    pub fn outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |inner| inner.parent())
    }

    /// Those that are code.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        self.all_children().filter(|child| child.is_code())
    }

    pub fn all_children(self) -> impl Iterator<Item = Self> + Clone {
        self.tree.node(self.id + 1).siblings_until(self.entry().after)
    }

    pub fn field(self, name: &str) -> Option<Self> {
        let fields = &self.tree.vocabulary.fields;
        let is_it = |field: NonZeroU16| fields[usize::from(field.get())] == name;
        self.all_children().find(|child| child.field_id().is_some_and(is_it))
    }

    /// The siblings after it that are [`Self::children`] of its parent.
    pub fn following(self) -> impl Iterator<Item = Self> {
        let end = self.tree.node(self.entry().parent).entry().after;
        self.siblings_until(end).skip(1).filter(|sibling| sibling.is_code())
    }

    /// The sibling before it, of whatever kind.
    pub fn previous(self) -> Option<Self> {
        let (parent, before) = (self.entry().parent, self.id.checked_sub(1)?);
        let mut inside = self.tree.node(before).outwards().take_while(|each| each.id != parent);
        inside.find(|each| each.entry().parent == parent)
    }

    fn entry(self) -> &'a Entry {
        &self.tree.entries[self.id as usize]
    }

    fn siblings_until(self, end: NodeId) -> impl Iterator<Item = Self> + Clone {
        let at = move |id| (id < end).then(|| self.tree.node(id));
        std::iter::successors(at(self.id), move |sibling| at(sibling.entry().after))
    }
}

/// Among the nodes of one tree.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Vocabulary {
    pub fn of(grammar: &tree_sitter::Language) -> Self {
        let kind = |id| Kind {
            name: grammar.node_kind_for_id(id).unwrap_or_default().to_owned(),
            is_named: grammar.node_kind_is_named(id),
        };
        let field = |id| grammar.field_name_for_id(id).unwrap_or_default().to_owned();
        Self {
            kinds: (0..grammar.node_kind_count() as u16).map(kind).collect(),
            fields: (0..=grammar.field_count() as u16).map(field).collect(),
        }
    }

    /// By id; `None` for punctuation and keywords.
    pub fn named_kinds(&self) -> impl Iterator<Item = Option<&str>> {
        self.kinds.iter().map(|kind| kind.is_named.then_some(&*kind.name))
    }

    fn is_named(&self, kind: u16) -> bool {
        self.kinds.get(usize::from(kind)).is_none_or(|kind| kind.is_named)
    }
}
