//! Binds the names of a pattern, each to its part of the value.

use rustc_hash::FxHashSet;

use crate::extract::Extraction;
use crate::scopes::{Origin, Step};
use crate::syntax::{Part, Shape, is_capitalised};
use crate::tree::Node;
use crate::{Shorthand, Usage};

/// What patterns leave to be done once all imports are known.
#[derive(Default)]
pub struct Bindings<'a> {
    pub keys: Vec<Key<'a>>,
    pub outside_functions: Vec<(Node<'a>, Origin<'a>)>,
}

/// A field that a pattern names, and where its value comes from.
pub struct Key<'a> {
    name: Node<'a>,
    origin: Origin<'a>,
    shorthand: Option<Shorthand>,
}

impl<'a> Extraction<'a> {
    pub(crate) fn bind_pattern(
        &mut self,
        pattern: Node<'a>,
        origin: Origin<'a>,
        later: &mut Bindings<'a>,
    ) {
        // A plain parameter gets its value when it is used, and may have a type from its place.
        let takes_apart = origin.says_nothing() && self.shape(pattern) != Shape::Name;
        let element = takes_apart.then(|| self.visited_by(pattern)).flatten();
        let mut pending = vec![(pattern, element.unwrap_or(origin))];
        while let Some((node, origin)) = pending.pop() {
            // In `Some(x)` and `Point { x }`, the type.
            let named_type = node.field("type");
            let parts = || node.children().filter(|child| Some(*child) != named_type);
            let narrowed =
                named_type.map_or_else(|| origin.clone(), |named| origin.then(Step::As(named)));

            match self.shape(node) {
                Shape::Name | Shape::Shorthand => self.bind_name(node, origin, later),
                // A parameter that only declares what `this` is.
                Shape::Other if node.kind() == "this" => self.bind_name(node, origin, later),
                Shape::Wrapper(part) => pending.extend(part.of(node).map(|inner| (inner, origin))),
                Shape::Tuple if named_type.is_some_and(|named| self.is_a_container(named)) => {
                    pending.extend(parts().map(|inner| (inner, origin.then(Step::Content))));
                }
                Shape::Tuple => {
                    let has_a_gap = self.text(node).contains("..") || self.text(node).contains('*');
                    // An unnamed `_` takes up a position too.
                    let position = |part: Node<'a>| {
                        node.all_children()
                            .take_while(|each| *each != part)
                            .filter(|each| each.kind() == ",")
                            .count()
                    };
                    pending.extend(parts().take(usize::from(u8::MAX)).map(
                        |part| match has_a_gap {
                            true => (part, Origin::default()),
                            false => (part, narrowed.then(Step::Position(position(part) as u8))),
                        },
                    ));
                }
                Shape::Record => {
                    for field in parts() {
                        let (name, inner) = self.parts_of_field(field);
                        let origin = name.map_or_else(Origin::default, |name| {
                            narrowed.then(Step::Field(self.text(name)))
                        });
                        let shorthand = (name == Some(inner)).then_some(Shorthand::Key);
                        later.keys.extend(name.map(|name| Key {
                            name,
                            origin: origin.clone(),
                            shorthand,
                        }));
                        name.into_iter().for_each(|name| self.ignore(name));
                        pending.push((inner, origin));
                    }
                }
                Shape::Member(..) | Shape::Content(_) | Shape::Literal | Shape::Call(_) => {}
                _ => pending.extend(parts().map(|inner| (inner, Origin::default()))),
            }
        }
    }

    pub(crate) fn refer_to_key(&mut self, key: Key<'a>) {
        let target = self.value_of(&key.origin);
        self.refer(key.name.byte_range(), Usage::Reference, target).shorthand = key.shorthand;
    }

    /// The variable of a script's loop, say. It must hide no symbol and no import.
    pub(crate) fn bind_outside_functions(&mut self, mut names: Vec<(Node<'a>, Origin<'a>)>) {
        if names.is_empty() {
            return;
        }
        let facts = &self.facts;
        let symbols = facts.symbols.iter().map(|symbol| (symbol.parent, symbol.name));
        let imports = facts.imports.iter().filter_map(|import| Some((import.within, import.name?)));
        let taken: FxHashSet<_> =
            symbols.chain(imports).map(|(parent, name)| (parent, facts.text(name))).collect();
        names.retain(|(name, _)| {
            let mut around = self.symbols_at(name.start_byte()).map(Some).chain([None]);
            !self.is_ignored(*name) && !around.any(|body| taken.contains(&(body, self.text(*name))))
        });
        names.into_iter().for_each(|(name, origin)| self.bind_local(name, origin));
    }

    fn bind_name(&mut self, name: Node<'a>, origin: Origin<'a>, later: &mut Bindings<'a>) {
        if self.syntax.matches_constants && is_capitalised(self.text(name)) {
            return;
        }
        match self.scopes.holds_locals(name.start_byte()) {
            true => self.bind_local(name, origin),
            false => later.outside_functions.push((name, origin)),
        }
    }

    pub(crate) fn bind_local(&mut self, name: Node<'a>, origin: Origin<'a>) {
        self.ignore(name);
        self.scopes.bind(name, self.text(name), origin);
    }

    fn is_a_container(&self, named: Node<'a>) -> bool {
        self.text(named)
            .rsplit("::")
            .next()
            .is_some_and(|name| self.syntax.containers.contains(&name))
    }

    /// The name of a field, if it has one, and the pattern for its value.
    fn parts_of_field(&self, field: Node<'a>) -> (Option<Node<'a>>, Node<'a>) {
        let name = match self.shape(field) {
            Shape::Pair(key, _) | Shape::Wrapper(key) => key.of(field),
            _ => Some(field),
        };
        let inner = match self.shape(field) {
            Shape::Pair(_, value) => value.of(field).or(Part::Last.of(field)),
            _ => name,
        };
        let is_plain =
            |name: &Node<'a>| matches!(self.shape(*name), Shape::Name | Shape::Shorthand);
        (name.filter(is_plain), inner.unwrap_or(field))
    }
}
