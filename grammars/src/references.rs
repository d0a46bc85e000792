//! Walks a file's names, and notes what each one refers to and how.

use std::ops::Range;

use crate::extract::Extraction;
use crate::parse::Deadline;
use crate::syntax::{Part, Shape, is_capitalised};
use crate::tree::{Node, Tree};
use crate::*;

impl<'a> Extraction<'a> {
    pub(crate) fn refer(
        &mut self,
        name: Range<usize>,
        usage: Usage,
        target: ExprId,
    ) -> &mut Reference {
        let text = self.source.get(name.clone()).unwrap_or_default();
        let plain = text.strip_prefix(self.syntax.sigil).unwrap_or(text);
        let within = self.symbols_at(name.start).find(|id| self.facts.symbol(*id).is_shown());
        let reference = Reference {
            name: self.name(plain),
            at: self.lines.position_of(name.end - plain.len()),
            usage,
            shorthand: None,
            target,
            within,
        };
        self.facts.references.push_mut(reference)
    }

    pub(crate) fn visit_names(&mut self, tree: &'a Tree, deadline: Deadline) -> Option<()> {
        tree.visit(|node| {
            if node.id() % 1024 == 0 {
                deadline.check()?;
            }
            let is_a_name = matches!(self.shape(node), Shape::Name | Shape::Shorthand);
            if is_a_name && !self.is_ignored(node) {
                self.visit_name(node);
            }
            Some(!is_a_name && !self.is_ignored(node))
        })
    }

    fn visit_name(&mut self, name: Node<'a>) -> Option<()> {
        let with_type_arguments = |outer: &Node<'a>| {
            self.shape(*outer) == Shape::Generic && Part::First.of(*outer) == Some(name)
        };
        let whole = name.parent().filter(with_type_arguments).unwrap_or(name);
        let parent = whole.parent()?;
        let is_part = |part: Part| part.of(parent) == Some(whole);

        let (target, is_called) = match self.shape(parent) {
            Shape::Tokens => {
                (self.token(name)?, self.source[name.end_byte()..].starts_with(['(', '!']))
            }
            Shape::MemberCall(object, member) if is_part(member) => {
                (self.access(object.of(parent), name)?, true)
            }
            Shape::Member(_, member) if is_part(member) => {
                let path = self.whole_path(parent);
                (self.lower(path), self.is_called(path))
            }
            Shape::Pair(key, _) if is_part(key) => (self.key(name, parent), false),
            _ if self.shape(name) == Shape::Shorthand || self.shape(parent) == Shape::Shorthand => {
                return self.visit_shorthand(name);
            }
            _ => (self.unless_local(name)?, self.is_called(whole)),
        };
        let usage = if is_called { Usage::Call } else { Usage::Reference };
        self.refer(name.byte_range(), usage, target);
        Some(())
    }

    fn visit_shorthand(&mut self, name: Node<'a>) -> Option<()> {
        let key = self.key(name, name);
        self.refer(name.byte_range(), Usage::Reference, key).shorthand = Some(Shorthand::Key);
        let value = self.unless_local(name)?;
        self.refer(name.byte_range(), Usage::Reference, value).shorthand = Some(Shorthand::Value);
        Some(())
    }

    /// `None` for a keyword and for a local, unless an import binds it.
    pub(crate) fn unless_local(&mut self, name: Node<'a>) -> Option<ExprId> {
        let (text, sigil) = (self.text(name), self.syntax.sigil);
        if let Some(locals) = self.locals_named(name) {
            let known = self.scopes.locals[*locals.last()?].origin.known?;
            return (!matches!(self.facts.expression(known), Expr::Symbol(_))).then_some(known);
        }
        if (!sigil.is_empty() && text.starts_with(sigil)) || self.keyword(name).is_some() {
            return None;
        }
        let target = self.lower(name);
        matches!(self.facts.expression(target), Expr::Name(..) | Expr::Macro(_)).then_some(target)
    }

    /// The field that a key sets: of the type that is built around it, or of any.
    fn key(&mut self, name: Node<'a>, entry: Node<'a>) -> ExprId {
        let name = self.name(self.text(name));
        let built = entry.outwards().skip(1).take(2).find_map(|outer| match self.shape(outer) {
            Shape::Call(named) | Shape::New(named) => named.of(outer),
            _ => None,
        });
        let expression = match built {
            // Such a key is an attribute in JSX, and a component gets those as its first argument.
            Some(built) if self.syntax.infers_callbacks && is_capitalised(self.text(built)) => {
                let component = self.lower(built);
                Expr::Member(self.intern(Expr::Argument(component, 0)), name)
            }
            Some(built) => Expr::Key(self.lower(built), name),
            None => Expr::Member(self.intern(Expr::Unknown), name),
        };
        self.intern(expression)
    }

    /// The outermost of the paths that end as `path` does, for they may nest to the right.
    fn whole_path(&self, mut path: Node<'a>) -> Node<'a> {
        while let Some(parent) = path.parent()
            && let Shape::Member(_, member) = self.shape(parent)
            && member.of(parent) == Some(path)
        {
            path = parent;
        }
        path
    }

    fn is_called(&self, mut callee: Node<'a>) -> bool {
        for outer in callee.outwards().skip(1) {
            match self.shape(outer) {
                Shape::Call(part) | Shape::New(part) => return part.of(outer) == Some(callee),
                Shape::Generic if Part::First.of(outer) == Some(callee) => callee = outer,
                // There, `(self.name)()` calls what a field holds.
                Shape::Wrapper(Part::Last) if self.language.lookup.keeps_fields_apart => break,
                Shape::Wrapper(part) | Shape::Awaited(part) if part.of(outer) == Some(callee) => {
                    callee = outer
                }
                _ => break,
            }
        }
        false
    }

    /// Among tokens, only the neighbours tell what a name is.
    fn token(&mut self, name: Node<'a>) -> Option<ExprId> {
        let before = self.source[..name.start_byte()].trim_end();
        if before.ends_with("::") || (before.ends_with('.') && !before.ends_with("..")) {
            return Some(self.tokens_up_to(name, 0));
        }
        self.unless_local(name)
    }

    fn tokens_up_to(&mut self, last: Node<'a>, depth: usize) -> ExprId {
        const LONGEST_CHAIN: usize = 8;
        match last.previous() {
            _ if depth > LONGEST_CHAIN => self.intern(Expr::Unknown),
            Some(callee)
                if self.text(last).starts_with('(') && self.shape(callee) == Shape::Name =>
            {
                let callee = self.tokens_up_to(callee, depth + 1);
                self.intern(Expr::Call(callee))
            }
            Some(separator) if [".", "::"].contains(&separator.kind()) => {
                let object =
                    self.tokens_up_to(separator.previous().unwrap_or(separator), depth + 1);
                self.member(object, self.text(last))
            }
            // A macro may have bound it in a way of its own.
            _ if self.source[last.end_byte()..].starts_with('.') => {
                let (lowered, unknown) = (self.lower(last), self.intern(Expr::Unknown));
                let is_free = matches!(self.facts.expression(lowered), Expr::Name(..));
                if is_free { self.either(lowered, unknown) } else { lowered }
            }
            _ => self.lower(last),
        }
    }
}
