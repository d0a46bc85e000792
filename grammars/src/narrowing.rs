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

    fn tested_type_of(&self, object: Node<'a>) -> Option<Node<'a>> {
        let (text, offset) = (self.text(object), object.start_byte());
        let latest =
            self.narrowings.get(text)?.iter().rfind(|each| each.bytes.contains(&offset))?;
        (!self.scopes.is_assigned_between(text, latest.bytes.start, offset)).then_some(latest.to)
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

/// What a statement or an expression goes on to if its condition has this outcome.
fn branch_of(choice: Node<'_>, condition: Node<'_>, outcome: bool) -> Option<Range<usize>> {
    let end_of_block = choice.parent()?.end_byte();
    if choice.kind() == "assert_statement" {
        return outcome.then(|| choice.end_byte()..end_of_block);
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
    let end = if leaves { end_of_block } else { choice.end_byte() };
    let otherwise = consequence.end_byte().max(condition.end_byte())..end;
    Some(if outcome { consequence.byte_range() } else { otherwise })
}
