//! Walks the names in a file, and records for each what it refers to and how it is used.

use std::ops::Range;

use crate::extract::Extractor;
use crate::parse::Deadline;
use crate::syntax::{ChildSelector, Shape, is_capitalised};
use crate::tree::{Node, NodeId, Tree};
use crate::{Expr, ExprId, Reference, Shorthand, ShorthandForm, Usage};

/// The walk reads the clock only at the nodes whose id is a multiple of this.
const DEADLINE_CHECK_INTERVAL: NodeId = 1024;
/// A chain such as `a.b().c` among unparsed tokens is followed back for this many steps.
const MAX_TOKEN_CHAIN_STEPS: usize = 8;

impl<'a> Extractor<'a> {
    /// Records the name in these bytes as a reference to `target`, and returns the new reference.
    pub(crate) fn add_reference(
        &mut self,
        bytes: Range<usize>,
        usage: Usage,
        target: ExprId,
    ) -> &mut Reference {
        let text = self.source.get(bytes.clone()).unwrap_or_default();
        let name = text.trim_start_matches(self.syntax.sigils);
        let within = self.symbols_at(bytes.start).find(|id| self.facts.symbol(*id).is_shown());

        let reference = Reference {
            name: self.intern_text(name),
            at: self.lines.position_of(bytes.end - name.len()),
            usage,
            shorthand: None,
            target,
            within,
        };
        self.facts.references.push_mut(reference)
    }

    /// Records a name that sets a field, as in `User(name = "Ada")`.
    pub(crate) fn add_key_reference(&mut self, key: Node<'a>) {
        let field = self.target_of_key(key, key.parent().unwrap_or(key));
        self.add_reference(key.byte_range(), Usage::Reference, field);
        self.ignore(key);
    }

    /// Records the references of all names that are not ignored. Returns `None` if the deadline
    /// passes.
    pub(crate) fn collect_references(&mut self, tree: &'a Tree, deadline: Deadline) -> Option<()> {
        tree.visit(|node| {
            if node.id() % DEADLINE_CHECK_INTERVAL == 0 {
                deadline.check()?;
            }
            if self.is_ignored(node) {
                return Some(false);
            }

            let is_name = matches!(self.shape(node), Shape::Name | Shape::Shorthand);
            if is_name {
                self.visit_name(node);
            }
            Some(!is_name)
        })
    }

    /// Records the reference that a name makes, going by the node around the name. Returns `None`
    /// if it makes none, as the name of a local variable does not.
    fn visit_name(&mut self, name: Node<'a>) -> Option<()> {
        // In `load<User>()`, it is the name together with its type arguments that is called.
        let whole = match name.parent() {
            Some(outer) if self.adds_type_arguments_to(outer, name) => outer,
            _ => name,
        };
        let parent = whole.parent()?;
        let selects_name = |selector: ChildSelector| selector.of(parent) == Some(whole);

        let (target, is_called) = match self.shape(parent) {
            Shape::Tokens => {
                let target = self.target_of_token(name)?;
                (target, self.source[name.end_byte()..].starts_with(['(', '!']))
            }
            Shape::MemberCall(object, member) if selects_name(member) => {
                (self.lower_member_access(object.of(parent), name)?, true)
            }
            Shape::Member(_, member) if selects_name(member) => {
                let path = self.whole_path(parent);
                (self.lower(path), self.is_called(path))
            }
            Shape::Pair(key, _) if selects_name(key) => (self.target_of_key(name, parent), false),
            _ if self.shape(name) == Shape::Shorthand || self.shape(parent) == Shape::Shorthand => {
                self.visit_shorthand(name);
                return Some(());
            }
            _ => (self.target_of_bare_name(name)?, self.is_called(whole)),
        };

        let usage = if is_called { Usage::Call } else { Usage::Reference };
        self.add_reference(name.byte_range(), usage, target);
        Some(())
    }

    /// Records `x` in `Point { x }` as a reference to the field, and as another to the value unless
    /// that is a local.
    fn visit_shorthand(&mut self, name: Node<'a>) {
        let field = self.target_of_key(name, name);
        let reference = self.add_reference(name.byte_range(), Usage::Reference, field);
        reference.shorthand = Some(Shorthand::Key(ShorthandForm::Field));

        if let Some(value) = self.target_of_bare_name(name) {
            let reference = self.add_reference(name.byte_range(), Usage::Reference, value);
            reference.shorthand = Some(Shorthand::Value(ShorthandForm::Field));
        }
    }

    /// Returns what a name that stands by itself refers to. Returns `None` for a keyword, for a
    /// type parameter, and for a local that no import binds.
    fn target_of_bare_name(&mut self, name: Node<'a>) -> Option<ExprId> {
        if let Some(locals) = self.locals_named(name) {
            let latest = *locals.last()?;
            let target = self.scopes.locals[latest].source.target?;
            let is_nested_definition = matches!(self.facts.expression(target), Expr::Symbol(_));
            return if is_nested_definition { None } else { Some(target) };
        }

        let is_variable = self.text(name).starts_with(self.syntax.sigils);
        if is_variable || self.lower_keyword(name).is_some() {
            return None;
        }

        let target = self.lower(name);
        let is_looked_up = self.facts.last_name(target) == Some(self.text(name))
            || matches!(self.facts.expression(target), Expr::Macro(_));
        is_looked_up.then_some(target)
    }

    /// Returns the field that a key sets. `entry` is the node of the key with its value. The field
    /// belongs to the type that is called or constructed around the entry, or else to any type.
    fn target_of_key(&mut self, key: Node<'a>, entry: Node<'a>) -> ExprId {
        let name = self.intern_text(self.text(key));
        let mut parent_and_grandparent = entry.self_and_ancestors().skip(1).take(2);
        let callee = parent_and_grandparent.find_map(|outer| match self.shape(outer) {
            Shape::Call(callee) | Shape::New(callee) => callee.of(outer),
            _ => None,
        });

        let field = match callee {
            // The key is an attribute in JSX, as in `<Avatar size={2} />`. A component gets its
            // attributes as the members of its first argument.
            Some(callee)
                if entry.kind() == "jsx_attribute" && is_capitalised(self.text(callee)) =>
            {
                let component = self.lower(callee);
                let attributes = self.intern(Expr::ExpectedArgument(component, 0));
                Expr::Member(attributes, name)
            }
            Some(callee) => Expr::FieldKey(self.lower(callee), name),
            None => Expr::Member(self.intern(Expr::Unknown), name),
        };
        self.intern(field)
    }

    /// Returns the outermost path that ends with `path`. C++ nests paths to the right, so `b::c`
    /// may be only the end of `a::b::c`.
    fn whole_path(&self, mut path: Node<'a>) -> Node<'a> {
        while let Some(parent) = path.parent()
            && let Shape::Member(_, member) = self.shape(parent)
            && member.of(parent) == Some(path)
        {
            path = parent;
        }
        path
    }

    /// Whether a node is called or constructed, looking through type arguments and wrappers.
    fn is_called(&self, node: Node<'a>) -> bool {
        let mut inner = node;
        while let Some(outer) = inner.parent() {
            let selector = match self.shape(outer) {
                Shape::Call(callee) | Shape::New(callee) => return callee.of(outer) == Some(inner),
                Shape::Generic => ChildSelector::First,
                // Where a field and a method can share a name, the parentheses in `(self.name)()`
                // say that the field is read. It is the field's value that is called.
                Shape::Wrapper(ChildSelector::Last) if self.language.lookup.keeps_fields_apart => {
                    return false;
                }
                Shape::Wrapper(selector) | Shape::Awaited(selector) => selector,
                _ => return false,
            };
            if selector.of(outer) != Some(inner) {
                return false;
            }
            inner = outer;
        }
        false
    }

    /// Whether `outer` is `name` with type arguments, as `List<User>` is for `List`.
    fn adds_type_arguments_to(&self, outer: Node<'a>, name: Node<'a>) -> bool {
        self.shape(outer) == Shape::Generic && ChildSelector::First.of(outer) == Some(name)
    }

    /// Returns what a name among unparsed tokens refers to. Only its neighbours can tell whether it
    /// is a member.
    fn target_of_token(&mut self, name: Node<'a>) -> Option<ExprId> {
        let before = self.source[..name.start_byte()].trim_end();
        let is_member =
            before.ends_with("::") || (before.ends_with('.') && !before.ends_with(".."));
        if is_member {
            Some(self.lower_token_chain(name, 0))
        } else {
            self.target_of_bare_name(name)
        }
    }

    /// Lowers a chain of tokens such as `a.b().c` by reading backwards from its last token.
    fn lower_token_chain(&mut self, last: Node<'a>, steps_taken: usize) -> ExprId {
        if steps_taken > MAX_TOKEN_CHAIN_STEPS {
            return self.intern(Expr::Unknown);
        }

        if let Some(previous) = last.previous_sibling() {
            if self.text(last).starts_with('(') && self.shape(previous) == Shape::Name {
                let callee = self.lower_token_chain(previous, steps_taken + 1);
                return self.intern(Expr::Call(callee));
            }
            if matches!(previous.kind(), "." | "::") {
                let end_of_object = previous.previous_sibling().unwrap_or(previous);
                let object = self.lower_token_chain(end_of_object, steps_taken + 1);
                return self.member_expr(object, self.text(last));
            }
        }

        let first = self.lower(last);
        if !self.source[last.end_byte()..].starts_with('.') {
            return first;
        }

        // A name before a dot that is no known local may be one that the macro itself binds.
        let unknown = self.intern(Expr::Unknown);
        let is_free_name = matches!(self.facts.expression(first), Expr::Name(..));
        if is_free_name { self.either(first, unknown) } else { first }
    }
}
