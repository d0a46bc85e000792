//! Finds a query's patterns in a [`Tree`]. Tree-sitter's own engine works only on its own trees,
//! and with it a file took 8 % longer. A test holds the two to the same matches.

mod notation;
#[cfg(test)]
mod tests;

use std::num::NonZeroU16;

use regex::Regex;

use crate::tree::{Node, Tree};

pub struct Query {
    rules: Vec<Rule>,
    /// By the id of a kind, the rules that can begin with it.
    by_kind: Vec<Vec<usize>>,
}

/// The nodes of one match, with the names of their captures.
pub type Captures<'a> = Vec<(&'static str, Node<'a>)>;

/// What is done with each way in which a pattern fits. `None` ends the search.
type Then<'a, 'b> = &'b mut dyn FnMut(&mut Captures<'a>) -> Option<()>;

struct Rule {
    pattern: Pattern,
    /// Each with the capture on whose text it is.
    predicates: Vec<(&'static str, Predicate)>,
}

enum Predicate {
    AnyOf(Vec<String>),
    NoneOf(Vec<String>),
    Matches(Regex),
}

struct Pattern {
    form: Form,
    field: Option<NonZeroU16>,
    captures: Vec<&'static str>,
    is_optional: bool,
    /// Whether it has to be the first child, or to follow the pattern before it at once.
    is_anchored: bool,
}

enum Form {
    /// Without a kind, any node that is code.
    Node {
        kind: Option<u16>,
        lacks: Vec<&'static str>,
        children: Vec<Pattern>,
    },
    Alternatives(Vec<Pattern>),
    /// No more children.
    End,
}

impl Query {
    pub fn new(grammar: &tree_sitter::Language, parts: &[&'static str]) -> Self {
        let rules = notation::read(grammar, parts).expect("a test reads each query");
        let beginning_with =
            |kind| (0..rules.len()).filter(|rule| rules[*rule].pattern.begins_with(kind)).collect();
        let by_kind = (0..grammar.node_kind_count() as u16).map(beginning_with).collect();
        Self { rules, by_kind }
    }

    /// Shows `note` each match, by where it begins, until that returns `None`.
    pub fn run<'a>(
        &self,
        tree: &'a Tree,
        source: &str,
        mut note: impl FnMut(&Captures<'a>) -> Option<()>,
    ) -> Option<()> {
        let mut captures = Vec::new();
        tree.visit(|node| {
            for rule in self.by_kind.get(usize::from(node.kind_id())).into_iter().flatten() {
                let rule = &self.rules[*rule];
                rule.pattern.fit(node, &mut captures, &mut |found| {
                    if rule.accepts(found, source) { note(found) } else { Some(()) }
                })?;
            }
            Some(true)
        })
    }
}

impl Rule {
    fn accepts(&self, captures: &Captures<'_>, source: &str) -> bool {
        self.predicates.iter().all(|(wanted, predicate)| {
            let mut nodes = captures.iter().filter(|(name, _)| name == wanted);
            nodes.all(|(_, node)| predicate.holds(source.get(node.byte_range()).unwrap_or("")))
        })
    }
}

impl Predicate {
    fn holds(&self, text: &str) -> bool {
        match self {
            Self::AnyOf(texts) => texts.iter().any(|each| each == text),
            Self::NoneOf(texts) => texts.iter().all(|each| each != text),
            Self::Matches(regex) => regex.is_match(text),
        }
    }
}

impl Pattern {
    fn begins_with(&self, wanted: u16) -> bool {
        match &self.form {
            Form::Node { kind, .. } => kind.is_none_or(|kind| kind == wanted),
            Form::Alternatives(patterns) => patterns.iter().any(|each| each.begins_with(wanted)),
            Form::End => false,
        }
    }

    /// Leaves the captures as it found them.
    fn fit<'a>(
        &self,
        node: Node<'a>,
        captures: &mut Captures<'a>,
        then: Then<'a, '_>,
    ) -> Option<()> {
        if self.field.is_some() && self.field != node.field_id() {
            return Some(());
        }
        let earlier = captures.len();
        captures.extend(self.captures.iter().map(|name| (*name, node)));
        match &self.form {
            Form::Node { kind, lacks, children }
                if kind
                    .map_or(node.is_code() && !node.is_error(), |kind| kind == node.kind_id())
                    && lacks.iter().all(|field| node.field(field).is_none()) =>
            {
                fit_in_order(children, node.all_children(), captures, then)?;
            }
            Form::Alternatives(patterns) => {
                patterns.iter().try_for_each(|each| each.fit(node, captures, then))?;
            }
            Form::Node { .. } | Form::End => {}
        }
        captures.truncate(earlier);
        Some(())
    }
}

/// Any siblings may stand between those that the patterns take, unless a pattern is anchored.
fn fit_in_order<'a>(
    patterns: &[Pattern],
    siblings: impl Iterator<Item = Node<'a>> + Clone,
    captures: &mut Captures<'a>,
    then: Then<'a, '_>,
) -> Option<()> {
    let Some((first, rest)) = patterns.split_first() else { return then(captures) };
    let mut later = siblings.clone();
    if matches!(first.form, Form::End) {
        return if later.any(Node::is_code) { Some(()) } else { then(captures) };
    }

    let mut has_fitted = false;
    while let Some(node) = later.next() {
        first.fit(node, captures, &mut |captures| {
            has_fitted = true;
            fit_in_order(rest, later.clone(), captures, then)
        })?;
        if first.is_anchored && node.is_code() {
            break;
        }
    }
    if first.is_optional && !has_fitted {
        return fit_in_order(rest, siblings, captures, then);
    }
    Some(())
}
