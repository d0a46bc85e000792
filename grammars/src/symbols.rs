//! Turns the definitions that a query captured into symbols.
//!
//! This takes two passes. The first creates the symbols, with their names and places. The second
//! runs once all locals and imports are bound, and adds owners, values, conditions and bases.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::captures::{CapturedNodes, find_capture, value_source_of};
use crate::extract::Extractor;
use crate::parse::Deadline;
use crate::query::Captures;
use crate::tree::Node;
use crate::values::ValueSource;
use crate::{Expr, ExprId, Symbol, SymbolId, SymbolKind};

/// A definition holds the nodes of one query match that defines or declares a name. Most
/// definitions become a [`Symbol`], but a variable inside a function becomes a local.
pub struct Definition<'a> {
    /// The node of the whole definition.
    pub node: Node<'a>,
    name: Node<'a>,
    pub kind: SymbolKind,
    /// The type that the definition belongs to, if it is written outside that type.
    owner: Option<Node<'a>>,
    source: ValueSource<'a>,
    is_declaration: bool,
    /// Whether this is a field that a method creates, as in `self.size = 0`.
    is_attribute: bool,
}

/// A symbol's span says where the symbol is written.
pub struct SymbolSpan {
    /// The bytes of the definition's own node. Unlike [`Symbol::bytes`], they are not extended to
    /// the comments, decorators and wrappers around it.
    pub bytes: Range<usize>,
    /// The symbol in whose text the definition stands. That is its parent, except for a field that
    /// a method creates, which is written in the method and has the type as its parent.
    written_in: Option<SymbolId>,
}

impl<'a> Definition<'a> {
    /// Makes a definition of a node that was captured under a name such as `definition.function`.
    /// `captures` is the whole match. Returns `None` if the capture defines nothing.
    pub fn from_capture(
        capture_name: &str,
        node: Node<'a>,
        captures: &Captures<'a>,
    ) -> Option<Self> {
        let (form, kind_name) = match capture_name {
            "attribute" => ("attribute", "field"),
            _ => capture_name.split_once('.')?,
        };
        let kind: Result<_, serde::de::value::Error> =
            SymbolKind::deserialize(kind_name.into_deserializer());

        let owner = find_capture(captures, "owner");
        let name = match find_capture(captures, "name") {
            Some(name) => name_inside_declarators(name)?,
            // An extension, such as `impl User`, has no name other than its owner's.
            None => owner?,
        };
        Some(Self {
            node,
            name,
            kind: kind.ok()?,
            owner,
            source: value_source_of(captures),
            is_declaration: form == "declaration",
            is_attribute: form == "attribute",
        })
    }

    /// Returns the node that has the body. That is the definition's own node, unless a function or
    /// a class is assigned to the name, as in `const load = () => {}`.
    pub fn node_with_body(&self) -> Node<'a> {
        if self.kind.is_data() {
            return self.node;
        }
        self.node.field("value").or_else(|| self.node.field("right")).unwrap_or(self.node)
    }

    /// Returns the body of a type, an extension or a module, and `None` for other definitions.
    pub fn body_with_members(&self) -> Option<Node<'a>> {
        if self.kind.has_members() || self.kind == SymbolKind::Module {
            self.node_with_body().body()
        } else {
            None
        }
    }

    fn has_declared_type(&self) -> bool {
        self.source.declared_type.is_some()
    }

    /// Whether the name is a use of a type as well, as in `impl User` and in Go's embedded fields.
    fn name_is_type_reference(&self) -> bool {
        let contains_name =
            |outer: Node<'a>| self.name.self_and_ancestors().any(|node| node == outer);
        self.kind == SymbolKind::Extension || self.source.declared_type.is_some_and(contains_name)
    }
}

impl<'a> Extractor<'a> {
    /// Makes symbols of the definitions, and returns each definition with the id of its symbol. All
    /// assignments to one field share a symbol. Returns `None` if the deadline passes.
    pub(crate) fn declare_symbols(
        &mut self,
        mut definitions: Vec<Definition<'a>>,
        deadline: Deadline,
    ) -> Option<Vec<(SymbolId, Definition<'a>)>> {
        keep_most_specific(&mut definitions);
        // In this order, each definition comes before the definitions inside it.
        definitions.sort_by_key(|definition| {
            (definition.node.start_byte(), Reverse(definition.node.end_byte()))
        });

        let mut symbols = Vec::new();
        let mut ids_by_parent_and_name = FxHashMap::default();
        for definition in definitions {
            deadline.check()?;
            let kind = definition.kind;
            let name = self.text(definition.name);
            let is_local = !definition.is_attribute && self.scopes.defines_local(definition.node);
            if is_local && matches!(kind, SymbolKind::Variable | SymbolKind::Constant) {
                self.bind_local(definition.name, definition.source);
                continue;
            }

            let parent = self.parent_of(&definition);
            if definition.is_attribute && parent.is_none() {
                continue;
            }
            let id = match ids_by_parent_and_name.get(&(parent, name)) {
                Some(existing) if definition.is_attribute => *existing,
                _ => self.add_symbol(&definition, parent, is_local),
            };
            ids_by_parent_and_name.entry((parent, name)).or_insert(id);

            if definition.node_with_body().kind() == "arrow_function" {
                self.arrow_functions.insert(id);
            }

            // A function or type inside a function is found through the scopes, like a variable.
            let binds_name =
                !matches!(kind, SymbolKind::Method | SymbolKind::Field | SymbolKind::Extension);
            if is_local && binds_name {
                let target = self.intern(Expr::Symbol(id));
                self.scopes.bind_definition(definition.node, name, target);
            }
            symbols.push((id, definition));
        }
        Some(symbols)
    }

    /// Fills in the parts of the symbols that are expressions. Call this once all locals and
    /// imports are bound. Returns `None` if the deadline passes.
    pub(crate) fn complete_symbols(
        &mut self,
        symbols: &[(SymbolId, Definition<'a>)],
        captured: &CapturedNodes<'a>,
        deadline: Deadline,
    ) -> Option<()> {
        // The owners come first, because the meaning of `this` in a value depends on them.
        for (id, definition) in symbols {
            self.set_owner(*id, definition);
        }

        let with_declared_type: FxHashSet<SymbolId> = symbols
            .iter()
            .filter(|(_, definition)| definition.has_declared_type())
            .map(|(id, _)| *id)
            .collect();
        for (id, definition) in symbols {
            deadline.check()?;
            // If a field has a declared type, the values that are assigned to it do not count.
            if with_declared_type.contains(id) && !definition.has_declared_type() {
                continue;
            }

            let is_getter = captured.getters.contains(&definition.name.id());
            if let Some(value) = self.value_of_definition(definition, is_getter) {
                self.add_possible_value(*id, value);
            }
            let condition = self.condition_at(definition.node.start_byte());
            self.symbol_mut(*id).condition = condition;
        }

        for base in &captured.bases {
            self.add_base(*base);
        }
        Some(())
    }

    /// Returns the symbols whose text holds a byte, innermost first.
    pub(crate) fn symbols_at(&self, offset: usize) -> impl Iterator<Item = SymbolId> {
        let started_count = self.symbol_spans.partition_point(|span| span.bytes.start <= offset);
        let last_started = started_count.checked_sub(1).map(|index| index as SymbolId);
        let candidates =
            std::iter::successors(last_started, |id| self.symbol_spans[*id as usize].written_in);

        candidates.filter(move |id| {
            let span = &self.symbol_spans[*id as usize];
            // The code in `self.size = measure()` belongs to the method, and not to the field.
            span.bytes.contains(&offset) && span.written_in == self.facts.symbol(*id).parent
        })
    }

    /// Returns the innermost module whose text holds a byte, not counting the file itself.
    pub(crate) fn module_at(&self, offset: usize) -> Option<SymbolId> {
        self.symbols_at(offset).find(|id| self.facts.symbol(*id).kind == SymbolKind::Module)
    }

    pub(crate) fn symbol_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.facts.symbols[id as usize]
    }

    fn parent_of(&self, definition: &Definition<'a>) -> Option<SymbolId> {
        let start = definition.node.start_byte();
        if definition.is_attribute {
            return self.this_symbol_at(start).filter(|id| self.facts.symbol(*id).kind.is_type());
        }

        // Names that one statement declares are not each other's members. Examples are `int a, b;`,
        // `typedef struct a {…} b;` and `a = b = 0`.
        self.symbols_at(start).find(|id| {
            let outer_kind = self.facts.symbol(*id).kind;
            let is_same_node =
                self.symbol_spans[*id as usize].bytes == definition.node.byte_range();
            let is_alias = (outer_kind == SymbolKind::Type && definition.kind.is_type())
                || (outer_kind.is_data() && definition.kind == SymbolKind::Variable);
            !is_same_node && !is_alias
        })
    }

    fn add_symbol(
        &mut self,
        definition: &Definition<'a>,
        parent: Option<SymbolId>,
        is_local: bool,
    ) -> SymbolId {
        let parent_symbol = parent.map(|id| self.facts.symbol(id));
        let is_local = is_local || parent_symbol.is_some_and(|symbol| symbol.is_local);
        let is_member = definition.owner.is_some()
            || parent_symbol.is_some_and(|symbol| symbol.kind.has_members());
        let kind = match definition.kind {
            SymbolKind::Function if is_member => SymbolKind::Method,
            SymbolKind::Variable if is_member => SymbolKind::Field,
            kind => kind,
        };

        if !definition.name_is_type_reference() {
            self.ignore(definition.name);
        }

        let extent = self.extent_of(definition.node);
        let signature = if is_local { String::new() } else { self.signature_of(definition) };
        let name = self.text_without_sigil(definition.name);
        let symbol = Symbol {
            name: self.intern_text(name),
            name_at: self.lines.position_of(definition.name.end_byte() - name.len()),
            kind,
            signature: self.facts.add_text(&signature),
            bytes: extent.start as u32..extent.end as u32,
            start_line: self.lines.line_of(extent.start),
            end_line: self.lines.line_of(extent.end),
            parent,
            owner: None,
            value: None,
            bases: Vec::new(),
            condition: None,
            is_declaration: definition.is_declaration,
            is_local,
            lacks_export: (self.syntax.lacks_export)(definition.node),
        };

        let bytes = definition.node.byte_range();
        let written_in =
            if definition.is_attribute { self.symbols_at(bytes.start).next() } else { parent };
        self.symbol_spans.push(SymbolSpan { bytes, written_in });
        self.facts.symbols.push(symbol);
        self.facts.symbols.len() as SymbolId - 1
    }

    /// Sets a symbol's owner, if its definition names one. An extension also takes the owner's
    /// bare name, so that `impl<T> list::List<T>` is called `List`.
    fn set_owner(&mut self, id: SymbolId, definition: &Definition<'a>) {
        let Some(owner) = definition.owner else { return };
        let owner = self.lower(owner);

        if definition.kind == SymbolKind::Extension {
            let name = self.facts.last_name(owner).unwrap_or(self.text(definition.name)).to_owned();
            let name_id = self.facts.add_text(&name);
            self.symbol_mut(id).name = name_id;
        }
        self.symbol_mut(id).owner = Some(owner);
    }

    /// Adds an alternative to a symbol's value. A field gets one from each assignment.
    fn add_possible_value(&mut self, id: SymbolId, value: ExprId) {
        let combined = match self.facts.symbol(id).value {
            Some(earlier) => self.either(earlier, value),
            None => value,
        };
        self.symbol_mut(id).value = Some(combined);
    }

    /// Adds a base to the type or extension in whose text the base is named.
    fn add_base(&mut self, base: Node<'a>) {
        // A type that a Go struct embeds is a field too, so the search passes over fields.
        let enclosing = self
            .symbols_at(base.start_byte())
            .find(|id| self.facts.symbol(*id).kind != SymbolKind::Field);

        if let Some(id) = enclosing
            && self.facts.symbol(id).kind.has_members()
        {
            let base = self.lower(base);
            self.symbol_mut(id).bases.push(base);
        }
    }

    /// Works out what one definition says about its symbol's [`Symbol::value`].
    fn value_of_definition(
        &mut self,
        definition: &Definition<'a>,
        is_getter: bool,
    ) -> Option<ExprId> {
        let node_with_body = definition.node_with_body();

        // In `const load: Loader = () => {}`, the variable declares the type of the whole function.
        if node_with_body != definition.node
            && definition.kind.is_callable()
            && let Some(function_type) = definition.node.field("type")
        {
            return Some(self.instance_of(function_type));
        }

        match (definition.kind, definition.source.declared_type) {
            (SymbolKind::Type, Some(aliased)) => Some(self.lower(aliased)),
            (SymbolKind::Macro, _) => None,
            (SymbolKind::Function | SymbolKind::Method, return_type) => {
                let result = self.lower_function_result(node_with_body, return_type);
                if is_getter {
                    Some(result)
                } else {
                    Some(self.function_expr(node_with_body, result))
                }
            }
            _ if definition.source.is_unknown() => None,
            _ => Some(self.lower_value_source(&definition.source)),
        }
    }
}

/// Keeps one definition for each name in the text. Several patterns of a query may match one name:
/// `const load = () => {}` is a variable, a constant and a function, and the function is kept.
fn keep_most_specific(definitions: &mut Vec<Definition<'_>>) {
    definitions.sort_by_key(|definition| {
        // `false` sorts first, so each of these counts against a definition, in this order.
        let drawbacks = (
            definition.kind.is_data() || definition.kind == SymbolKind::Type,
            definition.kind == SymbolKind::Variable,
            definition.source.is_unknown(),
            definition.owner.is_none(),
            !definition.is_declaration,
        );
        (definition.name.start_byte(), drawbacks)
    });
    definitions.dedup_by_key(|definition| definition.name.start_byte());
}

/// Finds the name inside any number of C declarators, such as `items` in `(*items)[4]`. Any other
/// node is the name itself. Returns `None` if the declarators hold more than a plain name.
fn name_inside_declarators(node: Node<'_>) -> Option<Node<'_>> {
    let mut inner = node;
    while inner.kind().ends_with("_declarator") {
        inner = inner.field("declarator").or_else(|| inner.children().last())?;
    }

    let is_leaf = inner.children().next().is_none();
    (inner == node || is_leaf).then_some(inner)
}
