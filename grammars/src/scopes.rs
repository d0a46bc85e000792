//! Keeps track of a file's scopes and their locals, and finds the local that a name means at a
//! given place.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ExprId;
use crate::tree::Node;
use crate::values::{AccessStep, ValueSource};

/// A `LocalId` is an index into [`Scopes::locals`].
pub type LocalId = usize;
/// A `ScopeId` is an index into `Scopes::scopes`.
type ScopeId = usize;

/// This holds all scopes of one file, and the locals that are bound in them.
///
/// Add the scopes first, then call [`Self::link_parents`], and only then bind or look up names.
#[derive(Default)]
pub struct Scopes<'a> {
    /// The scopes. Once linked, they are sorted by their start, each after the scopes around it.
    scopes: Vec<Scope>,
    pub locals: Vec<Local<'a>>,
    /// The bindings of each name in each scope. An empty list means that the scope has declared the
    /// name to be global.
    bindings: FxHashMap<(ScopeId, &'a str), Vec<LocalId>>,
}

/// A scope's kind says what sort of code it is. Of scopes with the same bytes, the one whose kind
/// is listed first is the outer one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScopeKind {
    Block,
    /// A file, or the body of a type or a module, where definitions are members and not locals.
    Members,
    Function,
}

/// A scope is a range of the text in which names can be bound.
struct Scope {
    bytes: Range<usize>,
    /// The offset of a function's body, after its parameters. For other scopes this is their start.
    body_start: usize,
    kind: ScopeKind,
    parent: Option<ScopeId>,
}

/// A `Local` is one binding of a local name: a declaration or an assignment. A variable that is
/// assigned twice has two.
pub struct Local<'a> {
    /// The node that binds the name.
    pub node: Node<'a>,
    /// The offset from which the binding is in effect.
    pub visible_from: usize,
    pub source: ValueSource<'a>,
    /// The lowered value, which is cached here when it is first needed.
    pub value: Option<ExprId>,
}

impl<'a> Scopes<'a> {
    pub fn add(&mut self, bytes: Range<usize>, kind: ScopeKind) {
        self.scopes.push(Scope { body_start: bytes.start, bytes, kind, parent: None });
    }

    pub fn add_function(&mut self, function: Node<'_>) {
        self.scopes.push(Scope {
            bytes: function.byte_range(),
            body_start: function.field("body").unwrap_or(function).start_byte(),
            kind: ScopeKind::Function,
            parent: None,
        });
    }

    /// Sorts the scopes and finds the parent of each. Call this once all scopes have been added.
    pub fn link_parents(&mut self) {
        self.scopes.sort_by_key(|scope| (scope.bytes.start, Reverse(scope.bytes.end), scope.kind));
        for id in 1..self.scopes.len() {
            let start = self.scopes[id].bytes.start;
            let parent = self.ancestors_containing(id - 1, start).next();
            self.scopes[id].parent = parent;
        }
    }

    /// Whether the innermost scope around a byte is one that holds locals.
    pub fn is_in_local_scope(&self, offset: usize) -> bool {
        let innermost = self.scopes_at(offset).next();
        innermost.is_some_and(|scope| self.scopes[scope].kind != ScopeKind::Members)
    }

    /// Whether the name that a node defines is a local. A function's own scope does not count.
    pub fn defines_local(&self, node: Node<'_>) -> bool {
        self.scope_around(node).is_some_and(|scope| self.scopes[scope].kind != ScopeKind::Members)
    }

    /// Returns the first byte of the innermost function around a byte.
    pub fn function_start_at(&self, offset: usize) -> Option<usize> {
        self.function_at(offset).map(|scope| self.scopes[scope].bytes.start)
    }

    /// Binds the name of a nested definition or of an import. The name is visible in all of the
    /// scope around the definition, even before it.
    pub fn bind_definition(&mut self, definition: Node<'a>, name: &'a str, target: ExprId) {
        if let Some(scope) = self.scope_around(definition) {
            self.insert(scope, name, Local::new(definition, 0, ValueSource::from_target(target)));
        }
    }

    /// Binds a variable or a parameter. `name` is the text of `node`.
    pub fn bind_variable(&mut self, node: Node<'a>, name: &'a str, source: ValueSource<'a>) {
        let start = node.start_byte();

        // A JavaScript `var` belongs to its function, whichever block it stands in.
        let grandparent = node.parent().and_then(Node::parent);
        let is_var = grandparent.is_some_and(|outer| outer.kind() == "variable_declaration");
        let function = if is_var { self.function_at(start) } else { None };
        let Some(scope) = function.or_else(|| self.scopes_at(start).next()) else { return };

        // The binding takes effect after its value or its whole parameter, so that the right side
        // of `let x = x.next()` means the earlier `x`.
        let parameter = node.parent().filter(|parent| parent.kind().ends_with("parameter"));
        let visible_from = match source.value.or(parameter) {
            Some(preceding) => preceding.end_byte().max(start),
            None => start,
        };
        self.insert(scope, name, Local::new(node, visible_from, source));
    }

    /// Declares that a name is no local in the innermost scope around a byte, even if it is
    /// assigned there. This is what Python's `global` does.
    pub fn declare_global(&mut self, name: &'a str, offset: usize) {
        let Some(scope) = self.scopes_at(offset).next() else { return };
        self.bindings.insert((scope, name), Vec::new());
    }

    /// Returns the bindings that may have given a name its value at a place, or `None` if the name
    /// is no local there. For `hoists_locals`, see [`crate::syntax::Syntax::hoists_locals`].
    pub fn lookup(
        &self,
        name: &'a str,
        offset: usize,
        hoists_locals: bool,
    ) -> Option<Vec<LocalId>> {
        for scope in self.scopes_at(offset) {
            let Some(bindings) = self.bindings.get(&(scope, name)) else { continue };
            if bindings.is_empty() {
                // The scope has declared the name to be global.
                return None;
            }

            let mut earlier: Vec<_> = bindings
                .iter()
                .copied()
                .filter(|id| self.locals[*id].visible_from <= offset)
                .collect();
            earlier.sort_by_key(|id| self.locals[*id].visible_from);
            if let Some(&latest) = earlier.last() {
                if hoists_locals {
                    return Some(self.reaching_bindings(earlier, offset));
                }
                return Some(vec![latest]);
            }

            // The name is used before all of its bindings in this scope. A hoisted local is visible
            // there too, except in the parameters and in the container of its own loop.
            let is_looped_over = bindings.iter().any(|id| self.locals[*id].loops_over(offset));
            if hoists_locals && !is_looped_over && offset >= self.scopes[scope].body_start {
                return Some(bindings.clone());
            }
        }
        None
    }

    /// Picks the bindings whose value a variable may still have at `offset`. `earlier` holds the
    /// bindings before that place in source order, and is not empty.
    ///
    /// A binding with a declared type settles the matter. Otherwise, the last assignment that
    /// always runs hides all assignments before it.
    fn reaching_bindings(&self, mut earlier: Vec<LocalId>, offset: usize) -> Vec<LocalId> {
        let has_declared_type = |id: &LocalId| self.locals[*id].source.declared_type.is_some();
        if let Some(declared) = earlier.iter().copied().find(has_declared_type) {
            return vec![declared];
        }

        // The first binding hides nothing, so it needs no test.
        let last_certain =
            earlier[1..].iter().rposition(|id| self.locals[*id].always_runs_before(offset));
        let first_reaching = last_certain.map_or(0, |index| index + 1);
        earlier.split_off(first_reaching)
    }

    fn insert(&mut self, scope: ScopeId, name: &'a str, local: Local<'a>) {
        let Some(bindings) = self.bindings.get_mut(&(scope, name)) else {
            self.bindings.insert((scope, name), vec![self.locals.len()]);
            self.locals.push(local);
            return;
        };
        let Some(&latest) = bindings.last() else {
            // The scope has declared the name to be global.
            return;
        };

        if self.locals[latest].node != local.node {
            bindings.push(self.locals.len());
            self.locals.push(local);
        } else if !local.source.is_unknown() {
            // Two patterns of the query matched the same node, and this one tells its value.
            self.locals[latest] = local;
        }
    }

    /// Returns the innermost function around a byte.
    fn function_at(&self, offset: usize) -> Option<ScopeId> {
        self.scopes_at(offset).find(|scope| self.scopes[*scope].kind == ScopeKind::Function)
    }

    /// Returns the innermost scope around a node. If the node is a function, its own is skipped.
    fn scope_around(&self, node: Node<'_>) -> Option<ScopeId> {
        self.scopes_at(node.start_byte()).find(|id| {
            let scope = &self.scopes[*id];
            scope.kind != ScopeKind::Function || scope.bytes != node.byte_range()
        })
    }

    /// Returns the scopes that hold a byte, innermost first.
    fn scopes_at(&self, offset: usize) -> impl Iterator<Item = ScopeId> {
        let started_count = self.scopes.partition_point(|scope| scope.bytes.start <= offset);
        let last_started = started_count.checked_sub(1);
        last_started.into_iter().flat_map(move |scope| self.ancestors_containing(scope, offset))
    }

    /// Goes outwards from a scope, starting with itself, and returns the scopes that hold a byte.
    fn ancestors_containing(&self, scope: ScopeId, offset: usize) -> impl Iterator<Item = ScopeId> {
        let ancestors = std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent);
        ancestors.filter(move |scope| self.scopes[*scope].bytes.contains(&offset))
    }
}

impl<'a> Local<'a> {
    fn new(node: Node<'a>, visible_from: usize, source: ValueSource<'a>) -> Self {
        Self { node, visible_from, source, value: None }
    }

    /// Whether this is the variable of a loop, and the byte lies in the container that the loop
    /// runs over, as the second `item` does in `for item in item.children`.
    fn loops_over(&self, offset: usize) -> bool {
        matches!(self.source.steps[..], [AccessStep::Element, ..])
            && self.source.value.is_some_and(|container| container.byte_range().contains(&offset))
    }

    /// Whether the binding has surely run when a later byte is reached. That is taken to be so if
    /// the innermost block around the binding holds that byte too.
    fn always_runs_before(&self, offset: usize) -> bool {
        let block = self.node.self_and_ancestors().find(|node| is_block(*node));
        block.is_none_or(|block| block.byte_range().contains(&offset))
    }
}

fn is_block(node: Node<'_>) -> bool {
    node.kind().ends_with("block") || node.kind().ends_with("compound_statement")
}
