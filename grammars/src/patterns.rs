//! Binds each name in a pattern to its part of the value. In `let (id, User { name }) = row`, the
//! local `id` is part 0 of `row`, and the local `name` is the field `name` of a `User`.

use rustc_hash::FxHashSet;

use crate::extract::Extractor;
use crate::syntax::{ChildSelector, Shape, is_capitalised};
use crate::tree::Node;
use crate::values::{AccessStep, ValueSource};
use crate::{Shorthand, ShorthandForm, Usage};

/// This is the work that patterns leave to be done once all imports are known.
#[derive(Default)]
pub struct DeferredBindings<'a> {
    /// The fields that patterns name, each of which becomes a reference.
    pub keys: Vec<PatternKey<'a>>,
    /// The names that are bound outside any function, each with the source of its value.
    pub outside_functions: Vec<(Node<'a>, ValueSource<'a>)>,
}

/// A pattern key is the name of a field in a pattern, such as `x` in `let Point { x: left } = p`.
pub struct PatternKey<'a> {
    name: Node<'a>,
    /// The way from the matched value to the field.
    source: ValueSource<'a>,
    shorthand: Option<Shorthand>,
}

/// These are the patterns that are still to be bound, each with the source of its value.
type PendingPatterns<'a> = Vec<(Node<'a>, ValueSource<'a>)>;

impl<'a> Extractor<'a> {
    /// Binds all names in a pattern. `source` describes the value that the whole pattern matches.
    pub(crate) fn bind_pattern(
        &mut self,
        pattern: Node<'a>,
        source: ValueSource<'a>,
        deferred: &mut DeferredBindings<'a>,
    ) {
        // In `pairs.map(|(a, b)| …)`, the pattern matches an element of `pairs`. A parameter that
        // is a plain name is inferred only when it is used, and may then get an expected type too.
        let source = if source.is_unknown() && self.shape(pattern) != Shape::Name {
            self.visited_element(pattern).unwrap_or(source)
        } else {
            source
        };

        let mut pending = vec![(pattern, source)];
        while let Some((node, source)) = pending.pop() {
            match self.shape(node) {
                Shape::Name | Shape::Shorthand => self.bind_name(node, source, deferred),
                // This parameter only declares the type of `this`.
                Shape::Other if node.kind() == "this" => self.bind_name(node, source, deferred),
                Shape::Wrapper(inner) => {
                    if let Some(inner) = inner.of(node) {
                        pending.push((inner, source));
                    }
                }
                Shape::Tuple => self.split_tuple_pattern(node, source, &mut pending),
                Shape::Record => self.split_record_pattern(node, source, &mut pending, deferred),
                // These bind no name: `a.b`, `a[0]`, `1` and `f()`.
                Shape::Member(..) | Shape::Content(_) | Shape::Literal | Shape::Call(_) => {}
                // The names in any other pattern are bound to unknown values.
                _ => pending.extend(subpatterns(node).map(|part| (part, ValueSource::default()))),
            }
        }
    }

    /// Binds a name as a local variable, and keeps that occurrence from counting as a reference.
    pub(crate) fn bind_local(&mut self, name: Node<'a>, source: ValueSource<'a>) {
        self.ignore(name);
        let text = self.text(name);
        self.scopes.bind_variable(name, text, source);
    }

    /// Binds the names that patterns introduce outside any function, such as the variable of a loop
    /// in a script. A name is skipped if it would hide a symbol or an import.
    pub(crate) fn bind_outside_functions(&mut self, mut names: Vec<(Node<'a>, ValueSource<'a>)>) {
        if names.is_empty() {
            return;
        }

        // Each entry is a name with the symbol that contains it, which is `None` at the top level.
        let mut taken = FxHashSet::default();
        for symbol in &self.facts.symbols {
            taken.insert((symbol.parent, self.facts.text(symbol.name)));
        }
        for import in &self.facts.imports {
            if let Some(name) = import.name {
                taken.insert((import.within, self.facts.text(name)));
            }
        }

        names.retain(|(name, _)| {
            let text = self.text(*name);
            let mut parents = self.symbols_at(name.start_byte()).map(Some).chain([None]);
            !self.is_ignored(*name) && !parents.any(|parent| taken.contains(&(parent, text)))
        });
        for (name, source) in names {
            self.bind_local(name, source);
        }
    }

    /// Records the key in a pattern as a reference to the field that it names.
    pub(crate) fn add_pattern_key_reference(&mut self, key: PatternKey<'a>) {
        let target = self.lower_value_source(&key.source);
        let reference = self.add_reference(key.name.byte_range(), Usage::Reference, target);
        reference.shorthand = key.shorthand;
    }

    fn bind_name(
        &mut self,
        name: Node<'a>,
        source: ValueSource<'a>,
        deferred: &mut DeferredBindings<'a>,
    ) {
        if self.syntax.has_constant_patterns && is_capitalised(self.text(name)) {
            return;
        }

        if self.scopes.is_in_local_scope(name.start_byte()) {
            self.bind_local(name, source);
        } else {
            deferred.outside_functions.push((name, source));
        }
    }

    /// Queues the parts of a pattern such as `(a, b)`, `Pair(a, b)` or `Some(a)`.
    fn split_tuple_pattern(
        &self,
        pattern: Node<'a>,
        source: ValueSource<'a>,
        pending: &mut PendingPatterns<'a>,
    ) {
        if self.names_container_variant(pattern) {
            for part in subpatterns(pattern) {
                pending.push((part, source.with_step(AccessStep::Content)));
            }
            return;
        }

        // With a rest pattern, as in `(first, .., last)` or `first, *rest`, positions are unknown.
        let text = self.text(pattern);
        let has_rest = text.contains("..") || text.contains('*');
        let tuple = as_named_type(source, pattern);
        for part in subpatterns(pattern).take(usize::from(u8::MAX)) {
            let part_source = if has_rest {
                ValueSource::default()
            } else {
                tuple.with_step(AccessStep::TuplePart(position_in_tuple(pattern, part)))
            };
            pending.push((part, part_source));
        }
    }

    /// Queues the fields of a pattern such as `Point { x, y: top }`, and notes their keys.
    fn split_record_pattern(
        &mut self,
        pattern: Node<'a>,
        source: ValueSource<'a>,
        pending: &mut PendingPatterns<'a>,
        deferred: &mut DeferredBindings<'a>,
    ) {
        let record = as_named_type(source, pattern);
        for field in subpatterns(pattern) {
            let (key, value_pattern) = self.key_and_value_pattern(field);
            let Some(key) = key else {
                pending.push((value_pattern, ValueSource::default()));
                continue;
            };

            let field_source = record.with_step(AccessStep::Field(self.text(key)));
            let shorthand = (key == value_pattern).then_some(Shorthand::Key(ShorthandForm::Field));
            deferred.keys.push(PatternKey { name: key, source: field_source.clone(), shorthand });
            self.ignore(key);
            pending.push((value_pattern, field_source));
        }
    }

    /// Whether a tuple pattern names a variant such as `Some` or `Result::Ok`.
    fn names_container_variant(&self, pattern: Node<'a>) -> bool {
        let Some(path) = pattern.field("type") else { return false };
        let variant = self.text(path).rsplit("::").next();
        variant.is_some_and(|variant| self.syntax.container_variants.contains(&variant))
    }

    /// Splits one field of a record pattern into its key, if that is a plain name, and the pattern
    /// for its value. For a shorthand field, both are the same node.
    fn key_and_value_pattern(&self, field: Node<'a>) -> (Option<Node<'a>>, Node<'a>) {
        let key = match self.shape(field) {
            Shape::Pair(key, _) | Shape::Wrapper(key) => key.of(field),
            _ => Some(field),
        };
        let value_pattern = match self.shape(field) {
            Shape::Pair(_, value) => value.of(field).or(ChildSelector::Last.of(field)),
            _ => key,
        };

        let plain_key =
            key.filter(|key| matches!(self.shape(*key), Shape::Name | Shape::Shorthand));
        (plain_key, value_pattern.unwrap_or(field))
    }
}

/// Returns the children of a pattern, without the type that it names, as `Point { x }` does.
fn subpatterns(pattern: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let named_type = pattern.field("type");
    pattern.children().filter(move |child| Some(*child) != named_type)
}

/// Treats a value as the struct or variant that a pattern names, if the pattern names one.
fn as_named_type<'a>(mut source: ValueSource<'a>, pattern: Node<'a>) -> ValueSource<'a> {
    if let Some(named_type) = pattern.field("type") {
        source.steps.push(AccessStep::As(named_type));
    }
    source
}

/// Returns the position of a part in a tuple pattern. It counts the commas before the part, because
/// a `_` takes up a position without being one of the [`Node::children`].
pub fn position_in_tuple<'a>(tuple: Node<'a>, part: Node<'a>) -> u8 {
    let preceding = tuple.all_children().take_while(|child| *child != part);
    preceding.filter(|child| child.kind() == ",").count() as u8
}
