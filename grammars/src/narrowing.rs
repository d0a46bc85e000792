//! Where a test such as `isinstance` or `instanceof` has settled the type of a value.

use std::ops::Range;

use crate::extract::Extraction;
use crate::syntax::Shape;
use crate::tree::Node;
use crate::*;

const EXITS: [&str; 5] = ["return", "raise", "throw", "continue", "break"];

pub struct Narrowing<'a> {
    bytes: Range<usize>,
    /// A type, or a tuple of them.
    to: Node<'a>,
}

impl<'a> Extraction<'a> {
    /// `subject` stands for all that is spelt like it.
    pub(crate) fn narrow(&mut self, test: Node<'a>, subject: Node<'a>, to: Node<'a>) {
        let narrowings = self.passed(test).into_iter().map(|bytes| Narrowing { bytes, to });
        self.narrowings.entry(self.text(subject)).or_default().extend(narrowings);
    }

    /// What a node means as the object of a member.
    pub(crate) fn receiver(&mut self, object: Node<'a>) -> ExprId {
        let declared = self.lower(object);
        let tested = match self.tested_type_of(object) {
            None => return declared,
            Some(to) if self.shape(to) == Shape::Tuple => {
                self.any_of(to.children(), Self::instance)
            }
            Some(to) => self.instance(to),
        };
        self.intern(Expr::Otherwise(tested, declared))
    }

    /// Call it once all locals are bound. `targets` are what is assigned to besides those.
    pub(crate) fn note_assignments(&mut self, targets: &[Node<'a>]) {
        if self.narrowings.is_empty() {
            return;
        }
        let locals = self.scopes.locals.iter().map(|local| (local.name, local.from));
        let others =
            targets.iter().filter_map(|target| Some((*target, target.parent()?.end_byte())));
        for (target, from) in locals.chain(others) {
            self.assignments.entry(self.text(target)).or_default().push(from);
        }
    }

    fn tested_type_of(&self, object: Node<'a>) -> Option<Node<'a>> {
        let (tests, offset) = (self.narrowings.get(self.text(object))?, object.start_byte());
        let latest = tests.iter().rfind(|each| each.bytes.contains(&offset))?;

        // In a loop, what stands after a use comes before it as well.
        let inside = object.outwards().take_while(|outer| outer.start_byte() >= latest.bytes.start);
        let reach = inside.filter(|outer| is_a_loop(*outer)).last().map_or(offset, Node::end_byte);
        // `a.b` changes with `a`.
        let path = std::iter::successors(Some(object), |path| path.children().next());
        let mut assignments =
            path.filter_map(|part| self.assignments.get(self.text(part))).flatten();
        (!assignments.any(|from| (latest.bytes.start..=reach).contains(from))).then_some(latest.to)
    }

    /// The code that runs only if the test was passed.
    fn passed(&self, test: Node<'a>) -> Vec<Range<usize>> {
        // `proof` is the outcome of `condition` from which that follows.
        let (mut ranges, mut condition, mut proof) = (Vec::new(), test, true);
        while let Some(outer) = condition.parent() {
            match (outer.kind(), outer.field("operator").map(Node::kind), proof) {
                ("parenthesized_expression", ..) => {}
                ("not_operator", ..) | (_, Some("!"), _) => proof = !proof,
                (_, Some("and" | "&&"), true) | (_, Some("or" | "||"), false) => {
                    ranges.push(condition.end_byte()..outer.end_byte());
                }
                _ => {
                    ranges.extend(branch_of(outer, condition, proof));
                    break;
                }
            }
            condition = outer;
        }
        ranges
    }
}

fn is_a_loop(node: Node<'_>) -> bool {
    ["for", "while", "do_", "generator_expression"]
        .iter()
        .any(|start| node.kind().starts_with(start))
        || node.kind().ends_with("comprehension")
}

/// What a statement or an expression goes on to if its condition has this outcome.
fn branch_of(choice: Node<'_>, condition: Node<'_>, outcome: bool) -> Option<Range<usize>> {
    let end_of_block = choice.parent()?.end_byte();
    if choice.kind() == "assert_statement" {
        let is_asserted = outcome && choice.children().next() == Some(condition);
        return is_asserted.then(|| choice.end_byte()..end_of_block);
    }
    let consequence = match choice.field("condition") {
        Some(its) if its == condition => condition.following().next()?,
        // Python's has the condition in the middle.
        None if choice.kind() == "conditional_expression" => {
            choice.children().next().filter(|first| first.following().next() == Some(condition))?
        }
        _ => return None,
    };
    let is_an_exit = |last: Node<'_>| {
        last.kind().strip_suffix("_statement").is_some_and(|verb| EXITS.contains(&verb))
    };
    let leaves = is_an_exit(consequence) || consequence.children().last().is_some_and(is_an_exit);
    let end = if leaves && !is_a_loop(choice) { end_of_block } else { choice.end_byte() };
    let otherwise = consequence.end_byte().max(condition.end_byte())..end;
    Some(if outcome { consequence.byte_range() } else { otherwise })
}
