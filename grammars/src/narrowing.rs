//! Narrows the type of a value in the code that a type test guards.
//!
//! ```text
//! if isinstance(shape, Circle):
//!     shape.radius    # Here `shape` is a `Circle`, whatever it was declared as.
//! ```
//!
//! A use is matched to a test by its text, so this works for `self.shape` as well as for a local.

use std::ops::Range;

use crate::extract::Extractor;
use crate::syntax::Shape;
use crate::tree::Node;
use crate::{Expr, ExprId};

/// The statements that start with these keywords leave their block.
const EXIT_KEYWORDS: [&str; 5] = ["return", "raise", "throw", "continue", "break"];
/// The kinds of node that start with these are loops.
const LOOP_KIND_PREFIXES: [&str; 4] = ["for", "while", "do_", "generator_expression"];

/// A narrowing is a range of code that runs only if a value has passed a type test.
pub struct Narrowing<'a> {
    bytes: Range<usize>,
    /// The type that was tested for, or a tuple of such types.
    tested_type: Node<'a>,
}

impl<'a> Extractor<'a> {
    /// Records that `test` is true if `subject` has the type `tested_type`. The narrowing applies
    /// to every expression that is spelt like the subject.
    pub(crate) fn record_type_test(
        &mut self,
        test: Node<'a>,
        subject: Node<'a>,
        tested_type: Node<'a>,
    ) {
        let subject_text = self.text(subject);
        let narrowings = self.narrowings.entry(subject_text).or_default();
        for bytes in ranges_guarded_by(test) {
            narrowings.push(Narrowing { bytes, tested_type });
        }
    }

    /// Records where expressions get new values, since that ends a narrowing. `other_targets` are
    /// the targets of assignments that bind no local. Call this once all locals are bound.
    pub(crate) fn record_assignments(&mut self, other_targets: &[Node<'a>]) {
        if self.narrowings.is_empty() {
            return;
        }

        for local in &self.scopes.locals {
            let text = self.text(local.node);
            self.assignments.entry(text).or_default().push(local.visible_from);
        }
        for target in other_targets {
            if let Some(assignment) = target.parent() {
                let text = self.text(*target);
                self.assignments.entry(text).or_default().push(assignment.end_byte());
            }
        }
    }

    /// Lowers the object of a member access. If a type test guards the access, the tested type is
    /// preferred to what is otherwise known of the object.
    pub(crate) fn lower_receiver(&mut self, object: Node<'a>) -> ExprId {
        let unnarrowed = self.lower(object);
        let Some(tested_type) = self.narrowed_type_of(object) else { return unnarrowed };

        let narrowed = if self.shape(tested_type) == Shape::Tuple {
            self.any_of(tested_type.children(), Self::instance_of)
        } else {
            self.instance_of(tested_type)
        };
        self.intern(Expr::Fallback(narrowed, unnarrowed))
    }

    /// Returns the type from the last test that guards this use of an object, unless the object may
    /// have been assigned to since that test.
    fn narrowed_type_of(&self, object: Node<'a>) -> Option<Node<'a>> {
        let offset = object.start_byte();
        let narrowings = self.narrowings.get(self.text(object))?;
        let narrowing = narrowings.iter().rfind(|narrowing| narrowing.bytes.contains(&offset))?;
        let start = narrowing.bytes.start;

        // In a loop, an assignment that stands after the use also runs before its next round.
        let outermost_loop = object
            .self_and_ancestors()
            .take_while(|outer| outer.start_byte() >= start)
            .filter(|outer| is_loop(*outer))
            .last();
        let end = outermost_loop.map_or(offset, Node::end_byte);

        // An assignment to `a` changes `a.b` too, so each prefix of the path is checked.
        let prefixes = std::iter::successors(Some(object), |path| path.children().next());
        let mut assignments =
            prefixes.filter_map(|prefix| self.assignments.get(self.text(prefix))).flatten();
        let is_reassigned = assignments.any(|assigned_at| (start..=end).contains(assigned_at));

        if is_reassigned { None } else { Some(narrowing.tested_type) }
    }
}

/// Returns the ranges of code that run only if a test was true.
///
/// The search climbs from the test through the larger conditions that it is a part of, as long as
/// one outcome of the condition still proves that the test was true.
fn ranges_guarded_by(test: Node<'_>) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut condition = test;
    let mut proving_outcome = true;

    while let Some(outer) = condition.parent() {
        let operator = outer.field("operator").map(Node::kind);
        match (outer.kind(), operator, proving_outcome) {
            ("parenthesized_expression", ..) => {}
            ("not_operator", ..) | (_, Some("!"), _) => proving_outcome = !proving_outcome,
            // The right side of `test && …` and of `!test || …` runs only if the test was true.
            (_, Some("and" | "&&"), true) | (_, Some("or" | "||"), false) => {
                ranges.push(condition.end_byte()..outer.end_byte());
            }
            _ => {
                if let Some(branch) = branch_taken(outer, condition, proving_outcome) {
                    ranges.push(branch);
                }
                break;
            }
        }
        condition = outer;
    }
    ranges
}

/// Returns the code that `branching` goes on to if its condition has this outcome. Returns `None`
/// unless `branching` is an `if`, a loop, an `assert` or the like that has this condition.
fn branch_taken(branching: Node<'_>, condition: Node<'_>, outcome: bool) -> Option<Range<usize>> {
    let end_of_block = branching.parent()?.end_byte();
    if branching.kind() == "assert_statement" {
        let is_asserted = outcome && branching.children().next() == Some(condition);
        return is_asserted.then(|| branching.end_byte()..end_of_block);
    }

    let consequence = match branching.field("condition") {
        Some(field) if field == condition => condition.following_siblings().next()?,
        // Python's `a if condition else b` has no fields, and its condition is in the middle.
        None if branching.kind() == "conditional_expression" => {
            let first = branching.children().next()?;
            if first.following_siblings().next() != Some(condition) {
                return None;
            }
            first
        }
        _ => return None,
    };
    if outcome {
        return Some(consequence.byte_range());
    }

    // After `if condition: return`, the rest of the block runs only if the condition was false.
    let exits = is_exit(consequence) || consequence.children().last().is_some_and(is_exit);
    let start = consequence.end_byte().max(condition.end_byte());
    let end = if exits && !is_loop(branching) { end_of_block } else { branching.end_byte() };
    Some(start..end)
}

fn is_exit(node: Node<'_>) -> bool {
    node.kind().strip_suffix("_statement").is_some_and(|keyword| EXIT_KEYWORDS.contains(&keyword))
}

fn is_loop(node: Node<'_>) -> bool {
    let kind = node.kind();
    LOOP_KIND_PREFIXES.iter().any(|prefix| kind.starts_with(prefix))
        || kind.ends_with("comprehension")
}
