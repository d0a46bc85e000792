//! Turns one file's text into [`Facts`]. The steps are:
//!
//! 1. Parse the text, and copy the tree into a form that is fast to read (`parse`, `tree`).
//! 2. Run the language's query, and collect the nodes that it captures (`captures`).
//! 3. Declare the symbols, locals and imports (`symbols`, `patterns`, `scopes`).
//! 4. Work out each symbol's value as an [`Expr`] (`symbols`, `lowering`).
//! 5. Walk all remaining names, and record what each refers to (`references`).
//!
//! The steps share an [`Extractor`], to which those modules add their own methods.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::captures::CapturedNodes;
use crate::lines::LineIndex;
use crate::narrowing::Narrowing;
use crate::parse::{Deadline, parse};
use crate::patterns::DeferredBindings;
use crate::scopes::{ScopeKind, Scopes};
use crate::symbols::{Definition, SymbolSpan};
use crate::syntax::{CompiledSyntax, ErasedMacro, Shape, Syntax};
use crate::tree::{Node, Tree};
use crate::type_parameters::TypeParameter;
use crate::{Condition, Expr, ExprId, Facts, Import, Language, SymbolId, TextId, Usage};

/// An extractor holds the facts of one file while they are being built, along with the working
/// state that is needed only until then. The lifetime is that of the file's text and tree.
pub struct Extractor<'a> {
    pub language: &'static Language,
    pub syntax: &'static Syntax,
    pub compiled: &'static CompiledSyntax,
    /// The file's original text, even if a preprocessed text was parsed.
    pub source: &'a str,
    pub lines: LineIndex,
    pub facts: Facts,
    pub scopes: Scopes<'a>,
    /// Where each symbol is written, indexed by [`SymbolId`].
    pub symbol_spans: Vec<SymbolSpan>,
    /// The file's type parameters, grouped by name.
    pub type_parameters: FxHashMap<&'a str, Vec<TypeParameter<'a>>>,
    /// The values that each function returns, keyed by the function's first byte.
    pub returned_values: FxHashMap<usize, Vec<Node<'a>>>,
    /// What type tests have established, keyed by the text of the tested expression.
    pub narrowings: FxHashMap<&'a str, Vec<Narrowing<'a>>>,
    /// The offsets at which an expression gets a new value, keyed by the text of the expression.
    pub assignments: FxHashMap<&'a str, Vec<usize>>,
    /// The symbols that are arrow functions, and so share the `this` of the code around them.
    pub arrow_functions: FxHashSet<SymbolId>,
    /// The byte ranges that a build may leave out, each with the condition that decides it.
    pub conditional_ranges: Vec<(Range<usize>, Condition)>,
    /// The cached results of [`Self::lower`], indexed by node id.
    pub lowered: Vec<Option<ExprId>>,
    /// How many calls of [`Self::lower`] are in progress.
    pub lowering_depth: usize,
    /// Whether the walk for references skips a node, indexed by node id.
    ignored: Vec<bool>,
    /// The ids of the strings that [`Self::intern_text`] has stored.
    text_ids: FxHashMap<&'a str, TextId>,
    /// The ids of the expressions that [`Self::intern`] has stored.
    expression_ids: FxHashMap<Expr, ExprId>,
}

impl Language {
    /// Extracts the facts of a file from its text. Returns `None` if that takes too long.
    pub fn extract(&'static self, source: &str) -> Option<Facts> {
        if let Some(framework) = self.syntax.framework {
            return framework.extract(source);
        }

        let deadline = Deadline::new();
        let preprocessed = (self.syntax.preprocess)(source);
        let text = match &preprocessed {
            Some(preprocessed) => preprocessed.text.as_slice(),
            None => source.as_bytes(),
        };
        let parsed = parse(&(self.syntax.grammar)(), text, deadline)?;

        // The query is compiled only now, so that other threads can parse while the first compiles.
        let compiled = self.compiled.get_or_init(|| self.syntax.compile());
        let mut roots = Vec::new();
        let tree = Tree::copy(&parsed, &compiled.vocabulary, |node, kind_id| {
            if compiled.query.can_begin_at(kind_id) {
                roots.push(node);
            }
        });

        let mut extractor = Extractor::new(self, compiled, source, tree.node_count());
        let mut captured = CapturedNodes::default();
        compiled.query.for_each_match(&roots, &tree, source, deadline, |captures| {
            extractor.record_match(captures, &mut captured);
        })?;
        drop(parsed);

        let erased_macros =
            preprocessed.map(|preprocessed| preprocessed.erased_macros).unwrap_or_default();
        extractor.declare_captured(captured, erased_macros, deadline)?;
        extractor.collect_references(&tree, deadline)?;
        Some(extractor.finish())
    }
}

impl<'a> Extractor<'a> {
    pub fn text(&self, node: Node<'_>) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// Returns the text of a name without the language's sigil, so `size` for PHP's `$size`.
    pub fn text_without_sigil(&self, name: Node<'_>) -> &'a str {
        self.text(name).trim_start_matches(self.syntax.sigils)
    }

    pub fn shape(&self, node: Node<'_>) -> Shape {
        self.compiled.shape(node)
    }

    /// Returns the id of a string, and stores the string only the first time.
    pub fn intern_text(&mut self, text: &'a str) -> TextId {
        if let Some(id) = self.text_ids.get(text) {
            return *id;
        }
        let id = self.facts.add_text(text);
        self.text_ids.insert(text, id);
        id
    }

    /// Returns the id of an expression, and stores the expression only the first time.
    pub fn intern(&mut self, expression: Expr) -> ExprId {
        let add = || self.facts.add_expression(expression);
        *self.expression_ids.entry(expression).or_insert_with(add)
    }

    /// Returns an expression for the module that an import spells in this way.
    pub fn module_expr(&mut self, spelling: &str) -> ExprId {
        let spelling = self.facts.add_text(spelling);
        self.intern(Expr::Module(spelling))
    }

    /// Returns an expression for the namespace with this full name.
    pub fn namespace_expr(&mut self, name: &str) -> ExprId {
        let name = self.facts.add_text(name);
        self.intern(Expr::Namespace(name))
    }

    /// Returns the expression `object.name`.
    pub fn member_expr(&mut self, object: ExprId, name: &'a str) -> ExprId {
        let name = self.intern_text(name);
        self.intern(Expr::Member(object, name))
    }

    /// Binds a name to `target` in the scope where `node` stands. Without a name, this imports all
    /// names of the target. A name that is imported inside a function becomes a local.
    pub fn add_import(&mut self, node: Node<'a>, name: Option<&'a str>, target: ExprId) {
        if let Some(name) = name
            && self.scopes.defines_local(node)
        {
            self.scopes.bind_definition(node, name, target);
            return;
        }

        let offset = node.start_byte();
        let import = Import {
            name: name.map(|name| self.intern_text(name)),
            target,
            line: self.lines.line_of(offset),
            within: self.module_at(offset),
            condition: self.condition_at(offset),
        };
        self.facts.imports.push(import);
    }

    /// Records an import of the form `name as alias`, in which the alias is optional. The name also
    /// counts as a reference to the target.
    pub fn add_named_import(&mut self, name: Node<'a>, alias: Option<Node<'a>>, target: ExprId) {
        self.add_reference(name.byte_range(), Usage::Import, target);
        let bound_name = self.text(alias.unwrap_or(name));
        self.add_import(name, Some(bound_name), target);
    }

    /// Combines the conditions of all conditional ranges that hold a byte.
    pub fn condition_at(&mut self, offset: usize) -> Option<Condition> {
        let conditions: Vec<_> = self
            .conditional_ranges
            .iter()
            .filter(|(bytes, _)| bytes.contains(&offset))
            .map(|(_, condition)| *condition)
            .collect();
        conditions.into_iter().reduce(|outer, inner| self.intern(Expr::Either(outer, inner)))
    }

    /// Makes the walk for references skip a node and all names in it. This is for names that are
    /// declared there, and for those whose references have been recorded in another way.
    pub fn ignore(&mut self, node: Node<'_>) {
        self.ignored[node.id() as usize] = true;
    }

    pub fn is_ignored(&self, node: Node<'_>) -> bool {
        self.ignored[node.id() as usize]
    }

    fn new(
        language: &'static Language,
        compiled: &'static CompiledSyntax,
        source: &'a str,
        node_count: usize,
    ) -> Self {
        // The outermost scope is the file.
        let mut scopes = Scopes::default();
        scopes.add(0..source.len(), ScopeKind::Members);

        Self {
            language,
            syntax: &language.syntax,
            compiled,
            source,
            lines: LineIndex::new(source),
            facts: Facts::default(),
            scopes,
            symbol_spans: Vec::new(),
            type_parameters: FxHashMap::default(),
            returned_values: FxHashMap::default(),
            narrowings: FxHashMap::default(),
            assignments: FxHashMap::default(),
            arrow_functions: FxHashSet::default(),
            conditional_ranges: Vec::new(),
            lowered: vec![None; node_count],
            lowering_depth: 0,
            ignored: vec![false; node_count],
            text_ids: FxHashMap::default(),
            expression_ids: FxHashMap::default(),
        }
    }

    /// Makes symbols, locals and imports of what the query captured. Returns `None` if the deadline
    /// passes. All names are bound before values are worked out, since a value may use any of them.
    fn declare_captured(
        &mut self,
        mut captured: CapturedNodes<'a>,
        erased_macros: Vec<ErasedMacro>,
        deadline: Deadline,
    ) -> Option<()> {
        self.complete_scopes(&captured);
        let definitions = std::mem::take(&mut captured.definitions);
        let symbols = self.declare_symbols(definitions, deadline)?;
        self.declare_type_parameters(&captured.type_parameters, &captured.bounds);

        let mut deferred = DeferredBindings::default();
        for (pattern, source) in std::mem::take(&mut captured.locals) {
            self.bind_pattern(pattern, source, &mut deferred);
        }
        self.record_returned_values(&captured.returned_values);
        self.record_erased_macros(erased_macros);

        captured.directives.sort_by_key(|directive| directive.start_byte());
        for directive in &captured.directives {
            (self.syntax.read_directive)(self, *directive);
        }

        self.bind_outside_functions(deferred.outside_functions);
        self.record_assignments(&captured.assignment_targets);

        // A directive may have lowered nodes before all imports were bound, so the cache is stale.
        self.lowered.fill(None);
        self.complete_symbols(&symbols, &captured, deadline)?;
        for key in deferred.keys {
            self.add_pattern_key_reference(key);
        }
        for key in captured.keys {
            self.add_key_reference(key);
        }
        Some(())
    }

    /// Adds the bodies of types and modules to the scopes that the query captured, links all scopes
    /// to their parents, and applies the `global` statements.
    fn complete_scopes(&mut self, captured: &CapturedNodes<'a>) {
        for body in captured.definitions.iter().filter_map(Definition::body_with_members) {
            self.scopes.add(body.byte_range(), ScopeKind::Members);
        }
        self.scopes.link_parents();

        for global in &captured.globals {
            let name = self.text(*global);
            self.scopes.declare_global(name, global.start_byte());
        }
    }

    /// Files each returned value under the function that returns it.
    fn record_returned_values(&mut self, values: &[Node<'a>]) {
        for value in values {
            // The search starts just before the value, which may be a function itself.
            let just_before = value.start_byte().saturating_sub(1);
            if let Some(function_start) = self.scopes.function_start_at(just_before) {
                self.returned_values.entry(function_start).or_default().push(*value);
            }
        }
    }

    /// Records a call of each macro that preprocessing erased. The macro also becomes the condition
    /// of the code in its arguments, since it may wrap that code in a `#[cfg]`.
    fn record_erased_macros(&mut self, erased_macros: Vec<ErasedMacro>) {
        let source = self.source;
        for ErasedMacro { name, arguments } in erased_macros {
            let name_id = self.intern_text(&source[name.clone()]);
            let target = self.intern(Expr::Macro(name_id));
            self.add_reference(name, Usage::Call, target);
            self.conditional_ranges.push((arguments, target));
        }
    }

    fn finish(mut self) -> Facts {
        self.facts.references.sort_by_key(|reference| reference.at);
        self.facts.references.dedup_by_key(|reference| (reference.at, reference.target));
        // The facts of a whole project stay in memory, and a clone has no spare capacity.
        self.facts.clone()
    }
}
