//! Sorts the nodes that a language's query captures by what they are. The meaning of each capture
//! is listed in [`crate::syntax`].

use rustc_hash::FxHashSet;

use crate::extract::Extractor;
use crate::query::Captures;
use crate::scopes::ScopeKind;
use crate::symbols::Definition;
use crate::tree::{Node, NodeId};
use crate::type_parameters::TypeBound;
use crate::values::{AccessStep, ValueSource};

/// These are the captured nodes that cannot be dealt with until the whole query has run, because
/// they depend on the file's scopes or symbols.
#[derive(Default)]
pub struct CapturedNodes<'a> {
    pub definitions: Vec<Definition<'a>>,
    /// The names of the methods that are read like fields.
    pub getters: FxHashSet<NodeId>,
    /// The types that some symbol inherits from.
    pub bases: Vec<Node<'a>>,
    /// The names and patterns that bind locals, each with the source of its value.
    pub locals: Vec<(Node<'a>, ValueSource<'a>)>,
    /// The names in `global` statements.
    pub globals: Vec<Node<'a>>,
    pub assignment_targets: Vec<Node<'a>>,
    /// The names of type parameters, where they are declared.
    pub type_parameters: Vec<Node<'a>>,
    pub bounds: Vec<TypeBound<'a>>,
    pub returned_values: Vec<Node<'a>>,
    /// The names that set fields.
    pub keys: Vec<Node<'a>>,
    /// The imports and the other nodes that the language's own code reads.
    pub directives: Vec<Node<'a>>,
}

impl<'a> Extractor<'a> {
    /// Handles one match of the query. Scopes, type tests and ignored nodes are recorded at once,
    /// and the rest is added to `captured`.
    pub(crate) fn record_match(
        &mut self,
        captures: &Captures<'a>,
        captured: &mut CapturedNodes<'a>,
    ) {
        for &(capture_name, node) in captures {
            match capture_name {
                "scope" => {
                    let end = find_capture(captures, "until").unwrap_or(node).end_byte();
                    self.scopes.add(node.start_byte()..end, ScopeKind::Block);
                }
                "scope.function" => self.scopes.add_function(node),
                "scope.members" => self.scopes.add(node.byte_range(), ScopeKind::Members),
                "local" => captured.locals.push((node, value_source_of(captures))),
                "global" => captured.globals.push(node),
                "assigned" => captured.assignment_targets.push(node),
                "getter" => {
                    captured.getters.insert(node.id());
                }
                "base" => captured.bases.push(node),
                "parameter" => captured.type_parameters.push(node),
                "bound" => {
                    if let Some(parameter_name) = find_capture(captures, "bounded") {
                        captured.bounds.push(TypeBound { parameter_name, bound: node });
                    }
                }
                "test" => {
                    if let Some((subject, tested_type)) = operands_of_test(captures) {
                        self.record_type_test(node, subject, tested_type);
                    }
                }
                "return" => captured.returned_values.push(node),
                "key" => captured.keys.push(node),
                "directive" => captured.directives.push(node),
                "ignore" => self.ignore(node),
                _ => {
                    if let Some(definition) = Definition::from_capture(capture_name, node, captures)
                    {
                        captured.definitions.push(definition);
                    }
                }
            }
        }
    }
}

/// Returns the first node of a match that was captured under a name.
pub fn find_capture<'a>(captures: &Captures<'a>, capture_name: &str) -> Option<Node<'a>> {
    captures.iter().find(|(name, _)| *name == capture_name).map(|(_, node)| *node)
}

/// Returns what a match says about the value of the symbol or local that it declares.
pub fn value_source_of<'a>(captures: &Captures<'a>) -> ValueSource<'a> {
    let (value, steps) = if let Some(container) = find_capture(captures, "elements") {
        (Some(container), vec![AccessStep::Element])
    } else if let Some(context_manager) = find_capture(captures, "entered") {
        (Some(context_manager), vec![AccessStep::Enter])
    } else {
        (find_capture(captures, "value"), Vec::new())
    };
    ValueSource { declared_type: find_capture(captures, "type"), value, target: None, steps }
}

/// Returns the value and the type that a `@test` compares.
fn operands_of_test<'a>(captures: &Captures<'a>) -> Option<(Node<'a>, Node<'a>)> {
    match find_capture(captures, "operands") {
        // Anchors in the query could pick the two as well, but a comment would throw those off.
        Some(list) => list.children().next().zip(list.children().nth(1)),
        None => find_capture(captures, "subject").zip(find_capture(captures, "type")),
    }
}
