//! One file's way from text to facts: parse, copy the tree, run the query, declare what it marks,
//! and then go through the names.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::expression::TypeParameter;
use crate::lines::Lines;
use crate::narrowing::Narrowing;
use crate::parse::{Deadline, parse};
use crate::patterns::Bindings;
use crate::query::Captures;
use crate::scopes::{Origin, ScopeKind, Scopes, Step};
use crate::symbols::Definition;
use crate::syntax::{Compiled, Shape, Syntax};
use crate::tree::{Node, NodeId, Tree};
use crate::*;

pub struct Extraction<'a> {
    pub language: &'static Language,
    pub syntax: &'static Syntax,
    pub compiled: &'static Compiled,
    pub source: &'a str,
    pub lines: Lines,
    pub facts: Facts,
    pub scopes: Scopes<'a>,
    /// The bytes of each symbol's own node, and the symbol in whose text that stands. For a field
    /// that a method makes, this is not its parent.
    pub nodes: Vec<(Range<usize>, Option<SymbolId>)>,
    pub type_parameters: FxHashMap<&'a str, Vec<TypeParameter<'a>>>,
    /// What each function returns, by its first byte.
    pub returns: FxHashMap<usize, Vec<Node<'a>>>,
    /// By the text of what they narrow.
    pub narrowings: FxHashMap<&'a str, Vec<Narrowing<'a>>>,
    /// By the text of what is assigned to, the bytes from which it has a new value.
    pub assignments: FxHashMap<&'a str, Vec<usize>>,
    /// The functions that have the `this` of the code around them.
    pub arrows: FxHashSet<SymbolId>,
    pub conditions: Vec<(Range<usize>, Condition)>,
    /// By the id of a node.
    pub lowered: Vec<Option<ExprId>>,
    pub depth: usize,
    /// By the id of a node, whether no name in it is a reference.
    ignored: Vec<bool>,
    text_ids: FxHashMap<&'a str, TextId>,
    expression_ids: FxHashMap<Expr, ExprId>,
}

/// What the query found, other than scopes.
#[derive(Default)]
pub struct Marks<'a> {
    pub definitions: Vec<Definition<'a>>,
    pub getters: FxHashSet<NodeId>,
    pub bases: Vec<Node<'a>>,
    locals: Vec<(Node<'a>, Origin<'a>)>,
    globals: Vec<Node<'a>>,
    assigned: Vec<Node<'a>>,
    parameters: Vec<Node<'a>>,
    bounds: Vec<(Node<'a>, Node<'a>)>,
    returns: Vec<Node<'a>>,
    directives: Vec<Node<'a>>,
}

impl Language {
    /// `None` if the text takes too long.
    pub fn extract(&'static self, source: &str) -> Option<Facts> {
        let deadline = Deadline::new();
        let expansion = (self.syntax.expand)(source);
        let text = expansion.as_ref().map_or(source.as_bytes(), |expansion| &expansion.text);
        let compiled = self.compiled();
        let tree =
            Tree::copy(&parse(&(self.syntax.grammar)(), text, deadline)?, &compiled.vocabulary);

        let mut file = Extraction {
            language: self,
            syntax: &self.syntax,
            compiled,
            source,
            lines: Lines::of(source),
            facts: Facts::default(),
            scopes: Scopes::default(),
            nodes: Vec::new(),
            type_parameters: FxHashMap::default(),
            returns: FxHashMap::default(),
            narrowings: FxHashMap::default(),
            assignments: FxHashMap::default(),
            arrows: FxHashSet::default(),
            conditions: Vec::new(),
            ignored: vec![false; tree.node_count()],
            lowered: vec![None; tree.node_count()],
            depth: 0,
            text_ids: FxHashMap::default(),
            expression_ids: FxHashMap::default(),
        };
        file.scopes.add(0..source.len(), ScopeKind::Members);
        let mut marks = Marks::default();
        compiled.query.run(&tree, source, |captures| {
            file.note_match(captures, &mut marks);
            deadline.check()
        })?;
        file.declare(
            marks,
            expansion.map(|expansion| expansion.macros).unwrap_or_default(),
            deadline,
        )?;
        file.visit_names(&tree, deadline)?;
        Some(file.finish())
    }
}

impl<'a> Extraction<'a> {
    pub fn text(&self, node: Node<'_>) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn shape(&self, node: Node<'_>) -> Shape {
        self.compiled.shape(node)
    }

    pub fn name(&mut self, text: &'a str) -> TextId {
        if let Some(id) = self.text_ids.get(text) {
            return *id;
        }
        let id = self.add_text(text);
        self.text_ids.insert(text, id);
        id
    }

    pub fn add_text(&mut self, text: &str) -> TextId {
        self.facts.texts.push_str(text);
        self.facts.text_ends.push(self.facts.texts.len() as u32);
        self.facts.text_ends.len() as TextId - 1
    }

    pub fn intern(&mut self, expression: Expr) -> ExprId {
        *self.expression_ids.entry(expression).or_insert_with(|| {
            self.facts.expressions.push(expression);
            self.facts.expressions.len() as ExprId - 1
        })
    }

    pub fn module(&mut self, spelling: &str) -> ExprId {
        let spelling = self.add_text(spelling);
        self.intern(Expr::Module(spelling))
    }

    pub fn namespace(&mut self, spelling: &str) -> ExprId {
        let spelling = self.add_text(spelling);
        self.intern(Expr::Namespace(spelling))
    }

    pub fn member(&mut self, object: ExprId, name: &'a str) -> ExprId {
        let name = self.name(name);
        self.intern(Expr::Member(object, name))
    }

    /// Binds a name, or with none all of the target's, where the node stands.
    pub fn import(&mut self, at: Node<'a>, name: Option<&'a str>, target: ExprId) {
        let offset = at.start_byte();
        if let Some(name) = name.filter(|_| self.scopes.makes_local(at)) {
            return self.scopes.bind_beside(at, name, target);
        }
        let import = Import {
            name: name.map(|name| self.name(name)),
            target,
            line: self.lines.line_of(offset),
            within: self.module_at(offset),
            condition: self.condition_at(offset),
        };
        self.facts.imports.push(import);
    }

    /// Imports what `name` spells, and notes the spelling as a reference to it.
    pub fn import_named(&mut self, name: Node<'a>, alias: Option<Node<'a>>, target: ExprId) {
        self.refer(name.byte_range(), Usage::Import, target);
        self.import(name, Some(self.text(alias.unwrap_or(name))), target);
    }

    pub fn condition_at(&mut self, offset: usize) -> Option<Condition> {
        let around = self.conditions.iter().filter(|(bytes, _)| bytes.contains(&offset));
        let conditions: Vec<_> = around.map(|(_, condition)| *condition).collect();
        conditions.into_iter().reduce(|outer, inner| self.intern(Expr::Either(outer, inner)))
    }

    pub fn ignore(&mut self, node: Node<'_>) {
        self.ignored[node.id() as usize] = true;
    }

    pub fn is_ignored(&self, node: Node<'_>) -> bool {
        self.ignored[node.id() as usize]
    }

    fn note_match(&mut self, captures: &Captures<'a>, marks: &mut Marks<'a>) {
        let part =
            |wanted: &str| captures.iter().find(|(name, _)| *name == wanted).map(|(_, node)| *node);
        for &(capture, node) in captures {
            match capture {
                "scope" => {
                    let end = part("until").unwrap_or(node).end_byte();
                    self.scopes.add(node.start_byte()..end, ScopeKind::Block);
                }
                "scope.function" => self.scopes.add_function(node),
                "scope.members" => self.scopes.add(node.byte_range(), ScopeKind::Members),
                "local" => marks.locals.push((node, origin_of(&part))),
                "global" => marks.globals.push(node),
                "assigned" => marks.assigned.push(node),
                "getter" => drop(marks.getters.insert(node.id())),
                "base" => marks.bases.push(node),
                "parameter" => marks.parameters.push(node),
                "bound" => marks.bounds.extend(part("bounded").map(|name| (name, node))),
                "test" => {
                    let parts = part("subject").zip(part("type"));
                    parts.into_iter().for_each(|(subject, to)| self.narrow(node, subject, to));
                }
                "return" => marks.returns.push(node),
                "directive" => marks.directives.push(node),
                "ignore" => self.ignore(node),
                _ => marks.definitions.extend(Definition::new(capture, node, &part)),
            }
        }
    }

    /// Names are bound before any expression is built, since an expression may use any of them.
    fn declare(
        &mut self,
        mut marks: Marks<'a>,
        macros: Vec<(Range<usize>, Range<usize>)>,
        deadline: Deadline,
    ) -> Option<()> {
        for body in marks.definitions.iter().filter_map(Definition::body_of_members) {
            self.scopes.add(body.byte_range(), ScopeKind::Members);
        }
        self.scopes.nest();
        for name in &marks.globals {
            self.scopes.leave_to_module(name.start_byte(), self.text(*name));
        }
        let defined = self.define(std::mem::take(&mut marks.definitions), deadline)?;
        self.declare_type_parameters(&marks.parameters, &marks.bounds);

        let mut bindings = Bindings::default();
        for (pattern, origin) in std::mem::take(&mut marks.locals) {
            self.bind_pattern(pattern, origin, &mut bindings);
        }
        for value in &marks.returns {
            if let Some(function) = self.scopes.function_at(value.start_byte() - 1) {
                self.returns.entry(function).or_default().push(*value);
            }
        }
        for (name, held) in macros {
            let text = self.name(&self.source[name.clone()]);
            let target = self.intern(Expr::Macro(text));
            self.refer(name, Usage::Call, target);
            self.conditions.push((held, target));
        }
        marks.directives.sort_by_key(|directive| directive.start_byte());
        for directive in &marks.directives {
            (self.syntax.read_directive)(self, *directive);
        }

        self.bind_outside_functions(bindings.outside_functions);
        self.note_assignments(&marks.assigned);

        // Directives may have built expressions before all imports were bound.
        self.lowered.fill(None);
        self.describe(defined, &marks, deadline)?;
        bindings.keys.into_iter().for_each(|key| self.refer_to_key(key));
        Some(())
    }

    fn finish(mut self) -> Facts {
        self.facts.references.sort_by_key(|reference| reference.at);
        self.facts.references.dedup_by_key(|reference| (reference.at, reference.target));
        // A copy has no spare capacity, and the facts of a whole project stay in memory.
        self.facts.clone()
    }
}

/// `part` gives the other captures of a match.
pub fn origin_of<'a>(part: &dyn Fn(&str) -> Option<Node<'a>>) -> Origin<'a> {
    let derived = |capture, step| part(capture).map(|value| (value, vec![step]));
    let derived = derived("elements", Step::Element).or_else(|| derived("entered", Step::Entered));
    let (value, steps) =
        derived.map_or((part("value"), Vec::new()), |(value, steps)| (Some(value), steps));
    Origin { declared_type: part("type"), value, known: None, steps }
}
