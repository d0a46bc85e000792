//! From the definitions that a query marks to symbols.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::extract::{Extraction, Marks, origin_of};
use crate::parse::Deadline;
use crate::scopes::Origin;
use crate::tree::Node;
use crate::*;

pub struct Definition<'a> {
    pub node: Node<'a>,
    name: Node<'a>,
    pub kind: Kind,
    owner: Option<Node<'a>>,
    origin: Origin<'a>,
    is_declaration: bool,
    is_attribute: bool,
}

impl<'a> Definition<'a> {
    /// `part` gives the other captures of the same match.
    pub fn new(
        capture: &str,
        node: Node<'a>,
        part: &dyn Fn(&str) -> Option<Node<'a>>,
    ) -> Option<Self> {
        let (form, kind) =
            capture.split_once('.').or((capture == "attribute").then_some((capture, "field")))?;
        let kind: Result<_, serde::de::value::Error> = Kind::deserialize(kind.into_deserializer());
        Some(Self {
            node,
            name: part("name").map_or_else(|| part("owner"), declared_name)?,
            kind: kind.ok()?,
            owner: part("owner"),
            origin: origin_of(part),
            is_declaration: form == "declaration",
            is_attribute: form == "attribute",
        })
    }

    /// The node that has the body: its own, or that of the function or class which it is given.
    pub fn holder(&self) -> Node<'a> {
        let given = || ["value", "right"].iter().find_map(|field| self.node.field(field));
        (!self.kind.is_data()).then(given).flatten().unwrap_or(self.node)
    }

    pub fn body_of_members(&self) -> Option<Node<'a>> {
        let holds_members = self.kind.has_members() || self.kind == Kind::Module;
        holds_members.then(|| self.holder().field("body")).flatten()
    }
}

/// In C, a name lies inside its pointers, arrays and parentheses, however many those are.
fn declared_name(name: Node<'_>) -> Option<Node<'_>> {
    let mut inner = name;
    while inner.kind().ends_with("_declarator") {
        inner = inner.field("declarator").or_else(|| inner.children().last())?;
    }
    (inner == name || inner.children().next().is_none()).then_some(inner)
}

impl<'a> Extraction<'a> {
    /// Makes symbols of the definitions, and returns each with its symbol. The assignments to one
    /// field share theirs.
    pub(crate) fn define(
        &mut self,
        mut definitions: Vec<Definition<'a>>,
        deadline: Deadline,
    ) -> Option<Vec<(SymbolId, Definition<'a>)>> {
        // Of two patterns that mark one name, the more particular counts.
        let is_plain = |kind: Kind| kind.is_data() || kind == Kind::Type;
        definitions.sort_by_key(|each| {
            let plainness =
                (is_plain(each.kind), each.kind == Kind::Variable, each.origin.says_nothing());
            (each.name.start_byte(), plainness, !each.is_declaration)
        });
        definitions.dedup_by_key(|each| each.name.start_byte());
        definitions
            .sort_by_key(|each| (each.node.start_byte(), std::cmp::Reverse(each.node.end_byte())));

        let (mut defined, mut members) = (Vec::new(), FxHashMap::default());
        for definition in definitions {
            deadline.check()?;
            let (node, name) = (definition.node, self.text(definition.name));
            let is_local = !definition.is_attribute && self.scopes.makes_local(node);
            if is_local && matches!(definition.kind, Kind::Variable | Kind::Constant) {
                self.bind_local(definition.name, definition.origin);
                continue;
            }

            let parent = self.parent_of(&definition);
            let id = match members.get(&(parent, name)) {
                _ if definition.is_attribute && parent.is_none() => continue,
                Some(known) if definition.is_attribute => *known,
                _ => self.add_symbol(&definition, parent, is_local),
            };
            members.entry((parent, name)).or_insert(id);
            self.arrows.extend((definition.holder().kind() == "arrow_function").then_some(id));
            if is_local && !matches!(definition.kind, Kind::Method | Kind::Field | Kind::Extension)
            {
                let target = self.intern(Expr::Symbol(id));
                self.scopes.bind_beside(node, name, target);
            }
            defined.push((id, definition));
        }
        Some(defined)
    }

    /// Fills in what needs the locals and the imports.
    pub(crate) fn describe(
        &mut self,
        defined: Vec<(SymbolId, Definition<'a>)>,
        marks: &Marks<'a>,
        deadline: Deadline,
    ) -> Option<()> {
        for (id, definition) in &defined {
            if let Some(owner) = definition.owner {
                let owner = self.lower(owner);
                let name =
                    self.facts.last_name(owner).unwrap_or(self.text(definition.name)).to_owned();
                if definition.kind == Kind::Extension {
                    self.facts.symbols[*id as usize].name = self.add_text(&name);
                }
                self.facts.symbols[*id as usize].owner = Some(owner);
            }
        }
        let is_typed = |definition: &Definition<'a>| definition.origin.declared_type.is_some();
        let typed = defined.iter().filter(|(_, definition)| is_typed(definition));
        let typed: FxHashSet<_> = typed.map(|(id, _)| *id).collect();
        for (id, definition) in &defined {
            deadline.check()?;
            // A field's declared type counts, whatever is assigned to it.
            if typed.contains(id) && !is_typed(definition) {
                continue;
            }
            let value =
                self.value_given_by(definition, marks.getters.contains(&definition.name.id()));
            let values = self.facts.symbol(*id).value.into_iter().chain(value);
            self.facts.symbols[*id as usize].value =
                values.reduce(|first, second| self.either(first, second));
            self.facts.symbols[*id as usize].condition =
                self.condition_at(definition.node.start_byte());
        }
        for base in &marks.bases {
            let is_an_heir = |id: &SymbolId| self.facts.symbol(*id).kind.has_members();
            // What Go embeds is a field as well.
            let is_no_field = |id: &SymbolId| self.facts.symbol(*id).kind != Kind::Field;
            let heir = self.symbols_at(base.start_byte()).find(is_no_field).filter(is_an_heir);
            if let Some(heir) = heir {
                let base = self.lower(*base);
                self.facts.symbols[heir as usize].bases.push(base);
            }
        }
        Some(())
    }

    /// The symbols whose text holds a byte, innermost first.
    pub(crate) fn symbols_at(&self, offset: usize) -> impl Iterator<Item = SymbolId> {
        let latest = self.nodes.partition_point(|(bytes, _)| bytes.start <= offset).checked_sub(1);
        let outwards =
            std::iter::successors(latest.map(|id| id as SymbolId), |id| self.nodes[*id as usize].1);
        outwards.filter(move |id| {
            let (bytes, written_in) = &self.nodes[*id as usize];
            // What a method assigns to a field is still the method's doing.
            bytes.contains(&offset) && *written_in == self.facts.symbol(*id).parent
        })
    }

    pub(crate) fn module_at(&self, offset: usize) -> Option<SymbolId> {
        self.symbols_at(offset).find(|id| self.facts.symbol(*id).kind == Kind::Module)
    }

    fn parent_of(&self, definition: &Definition<'a>) -> Option<SymbolId> {
        let start = definition.node.start_byte();
        if definition.is_attribute {
            return self.type_at(start).filter(|id| self.facts.symbol(*id).kind.is_type());
        }
        // Names that one statement declares are not each other's members, as in `a = b = 0`.
        self.symbols_at(start).find(|id| {
            let outer = self.facts.symbol(*id).kind;
            let is_its_alias = (outer == Kind::Type && definition.kind.is_type())
                || (outer.is_data() && definition.kind == Kind::Variable);
            self.nodes[*id as usize].0 != definition.node.byte_range() && !is_its_alias
        })
    }

    fn add_symbol(
        &mut self,
        definition: &Definition<'a>,
        parent: Option<SymbolId>,
        is_local: bool,
    ) -> SymbolId {
        let around = parent.map(|id| self.facts.symbol(id));
        let is_member =
            definition.owner.is_some() || around.is_some_and(|around| around.kind.has_members());
        let is_local = is_local || around.is_some_and(|around| around.is_local);
        let kind = match definition.kind {
            Kind::Function if is_member => Kind::Method,
            Kind::Variable if is_member => Kind::Field,
            kind => kind,
        };
        // An extension and an embedded field are named by a use of their type.
        let is_in_its_type = |declared: Node<'a>| definition.name.outwards().any(|n| n == declared);
        if kind != Kind::Extension && !definition.origin.declared_type.is_some_and(is_in_its_type) {
            self.ignore(definition.name);
        }

        let extent = self.extent_of(definition.node);
        let signature = if is_local { String::new() } else { self.signature_of(definition) };
        let name = self.member_name(definition.name);
        let symbol = Symbol {
            name: self.name(name),
            name_at: self.lines.position_of(definition.name.end_byte() - name.len()),
            kind,
            signature: self.add_text(&signature),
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
        };
        let bytes = definition.node.byte_range();
        let written_in =
            if definition.is_attribute { self.symbols_at(bytes.start).next() } else { parent };
        self.nodes.push((bytes, written_in));
        self.facts.symbols.push(symbol);
        self.facts.symbols.len() as SymbolId - 1
    }

    fn value_given_by(&mut self, definition: &Definition<'a>, is_getter: bool) -> Option<ExprId> {
        let Definition { kind, origin, .. } = definition;
        // A variable that holds a function may declare the type of the whole.
        if definition.holder() != definition.node
            && let Some(whole) = definition.node.field("type").filter(|_| kind.is_callable())
        {
            return Some(self.instance(whole));
        }
        match (kind, origin.declared_type) {
            (Kind::Type, Some(aliased)) => Some(self.lower(aliased)),
            (Kind::Macro, _) => None,
            (Kind::Function | Kind::Method, declared) => {
                let result = self.result_of(definition.holder(), declared);
                let function = (!is_getter).then(|| self.function(definition.holder(), result));
                Some(function.map_or(result, |function| self.intern(function)))
            }
            _ => (!origin.says_nothing()).then(|| self.value_of(origin)),
        }
    }
}
