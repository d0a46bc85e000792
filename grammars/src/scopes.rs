//! The locals of a file's functions, and which of them a name at some place means.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ExprId;
use crate::tree::Node;

pub type LocalId = usize;

#[derive(Default)]
pub struct Scopes<'a> {
    /// By their start, each after those around it.
    scopes: Vec<Scope>,
    pub locals: Vec<Local<'a>>,
    /// An empty list is a name that the scope leaves to the module.
    by_name: FxHashMap<(usize, &'a str), Vec<LocalId>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScopeKind {
    Function,
    Block,
    /// A file, or the body of a type or a module, where definitions are members, not locals.
    Members,
}

struct Scope {
    bytes: Range<usize>,
    /// Where a function's parameters end.
    body_start: usize,
    kind: ScopeKind,
    parent: Option<usize>,
}

/// One declaration of, or assignment to, a local.
pub struct Local<'a> {
    pub name: Node<'a>,
    /// The byte from which it holds.
    pub from: usize,
    pub origin: Origin<'a>,
    /// Its value, once that has been asked for.
    pub value: Option<ExprId>,
}

/// What the text says of a value.
#[derive(Clone, Default)]
pub struct Origin<'a> {
    pub declared_type: Option<Node<'a>>,
    pub value: Option<Node<'a>>,
    /// What an import or a nested definition binds.
    pub known: Option<ExprId>,
    /// How a pattern gets from that to the value.
    pub steps: Vec<Step<'a>>,
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Position(u8),
    Field(&'a str),
    Content,
    Element,
    Entered,
    /// The pattern names the struct or variant that the value is.
    As(Node<'a>),
}

impl<'a> Origin<'a> {
    pub fn known(target: ExprId) -> Self {
        Self { known: Some(target), ..Self::default() }
    }

    pub fn then(&self, step: Step<'a>) -> Self {
        let mut origin = self.clone();
        origin.steps.push(step);
        origin
    }

    pub fn says_nothing(&self) -> bool {
        self.declared_type.is_none() && self.value.is_none() && self.known.is_none()
    }
}

impl<'a> Local<'a> {
    fn loops_over(&self, offset: usize) -> bool {
        matches!(self.origin.steps[..], [Step::Element, ..])
            && self.origin.value.is_some_and(|elements| elements.byte_range().contains(&offset))
    }

    fn new(name: Node<'a>, from: usize, origin: Origin<'a>) -> Self {
        Self { name, from, origin, value: None }
    }
}

impl<'a> Scopes<'a> {
    pub fn add(&mut self, bytes: Range<usize>, kind: ScopeKind) {
        self.scopes.push(Scope { body_start: bytes.start, bytes, kind, parent: None });
    }

    pub fn add_function(&mut self, node: Node<'_>) {
        let (bytes, kind) = (node.byte_range(), ScopeKind::Function);
        let body_start = node.field("body").unwrap_or(node).start_byte();
        self.scopes.push(Scope { bytes, body_start, kind, parent: None });
    }

    /// Call it once all scopes have been added.
    pub fn nest(&mut self) {
        self.scopes.sort_by_key(|scope| {
            (scope.bytes.start, std::cmp::Reverse(scope.bytes.end), scope.kind)
        });
        for index in 1..self.scopes.len() {
            let parent = self.outwards_from(index - 1, self.scopes[index].bytes.start).next();
            self.scopes[index].parent = parent;
        }
    }

    pub fn holds_locals(&self, offset: usize) -> bool {
        self.around(offset)
            .next()
            .is_some_and(|scope| self.scopes[scope].kind != ScopeKind::Members)
    }

    /// Whether what the node defines is a local. A scope that the node itself is does not count.
    pub fn makes_local(&self, node: Node<'_>) -> bool {
        self.outside(node).is_some_and(|scope| self.scopes[scope].kind != ScopeKind::Members)
    }

    /// The start of the innermost function around a byte.
    pub fn function_at(&self, offset: usize) -> Option<usize> {
        let mut scopes = self.around(offset).map(|scope| &self.scopes[scope]);
        scopes.find(|scope| scope.kind == ScopeKind::Function).map(|scope| scope.bytes.start)
    }

    /// Binds the name of a nested definition, which holds in all of the scope around that.
    pub fn bind_beside(&mut self, definition: Node<'a>, text: &'a str, target: ExprId) {
        if let Some(scope) = self.outside(definition) {
            self.insert(scope, text, Local::new(definition, 0, Origin::known(target)));
        }
    }

    pub fn bind(&mut self, name: Node<'a>, text: &'a str, origin: Origin<'a>) {
        let is_a_function = |scope: &usize| self.scopes[*scope].kind == ScopeKind::Function;
        // A `var` holds in all of its function.
        let is_var = name.outwards().nth(2).is_some_and(|its| its.kind() == "variable_declaration");
        let function = is_var.then(|| self.around(name.start_byte()).find(is_a_function)).flatten();
        let Some(scope) = function.or_else(|| self.around(name.start_byte()).next()) else {
            return;
        };
        // `let x = x.next()` means the earlier `x` on its right.
        let parameter = name.parent().filter(|parent| parent.kind().ends_with("parameter"));
        let from = origin.value.or(parameter).map_or(0, Node::end_byte).max(name.start_byte());
        self.insert(scope, text, Local::new(name, from, origin));
    }

    pub fn leave_to_module(&mut self, offset: usize, text: &'a str) {
        let scope = self.around(offset).next();
        self.by_name.extend(scope.map(|scope| ((scope, text), Vec::new())));
    }

    /// The assignments that may have given a name its value at a place; `None` if it is no local.
    pub fn lookup(&self, text: &'a str, offset: usize, hoists: bool) -> Option<Vec<LocalId>> {
        for scope in self.around(offset) {
            let Some(all) = self.by_name.get(&(scope, text)) else { continue };
            let mut earlier: Vec<_> =
                all.iter().copied().filter(|id| self.locals[*id].from <= offset).collect();
            earlier.sort_by_key(|id| self.locals[*id].from);

            match earlier.last() {
                _ if all.is_empty() => return None,
                Some(last) if !hoists => return Some(vec![*last]),
                Some(_) => return Some(self.reaching(earlier, offset)),
                None if all.iter().any(|id| self.locals[*id].loops_over(offset)) => {}
                None if hoists && offset >= self.scopes[scope].body_start => {
                    return Some(all.clone());
                }
                None => {}
            }
        }
        None
    }

    /// A declared type settles it. Otherwise, the last assignment that always runs hides all
    /// before it.
    fn reaching(&self, mut earlier: Vec<LocalId>, offset: usize) -> Vec<LocalId> {
        if let Some(declared) =
            earlier.iter().find(|id| self.locals[**id].origin.declared_type.is_some())
        {
            return vec![*declared];
        }
        let always_runs = |id: &LocalId| {
            let is_block = |node: &Node<'_>| {
                ["block", "compound_statement"].iter().any(|end| node.kind().ends_with(end))
            };
            let block = self.locals[*id].name.outwards().find(is_block);
            block.is_none_or(|block| block.byte_range().contains(&offset))
        };
        let first = earlier[1..].iter().rposition(always_runs).map_or(0, |place| place + 1);
        earlier.split_off(first)
    }

    fn insert(&mut self, scope: usize, text: &'a str, local: Local<'a>) {
        let Some(known) = self.by_name.get_mut(&(scope, text)) else {
            self.by_name.insert((scope, text), vec![self.locals.len()]);
            return self.locals.push(local);
        };
        match known.last().map(|last| &mut self.locals[*last]) {
            None => {}
            // Two patterns of a query may mark one name; the one that says more counts.
            Some(last) if last.name == local.name && local.origin.says_nothing() => {}
            Some(last) if last.name == local.name => *last = local,
            Some(_) => {
                known.push(self.locals.len());
                self.locals.push(local);
            }
        }
    }

    fn outside(&self, node: Node<'_>) -> Option<usize> {
        self.around(node.start_byte()).find(|scope| {
            let Scope { bytes, kind, .. } = &self.scopes[*scope];
            *kind != ScopeKind::Function || *bytes != node.byte_range()
        })
    }

    fn around(&self, offset: usize) -> impl Iterator<Item = usize> {
        let latest =
            self.scopes.partition_point(|scope| scope.bytes.start <= offset).checked_sub(1);
        latest.into_iter().flat_map(move |latest| self.outwards_from(latest, offset))
    }

    fn outwards_from(&self, scope: usize, offset: usize) -> impl Iterator<Item = usize> {
        let chain = std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent);
        chain.filter(move |scope| self.scopes[*scope].bytes.contains(&offset))
    }
}
