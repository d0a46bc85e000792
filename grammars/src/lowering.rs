//! Lowers syntax nodes to expressions.
//!
//! To *lower* a node is to translate it from its language's syntax into an [`Expr`], and to drop
//! all that does not help to find a definition. Locals are replaced by what is known of their
//! values. After `user = load(path)`, the node `user.name` is lowered to
//! `Member(Call(Name("load")), "name")`.

use crate::extract::Extractor;
use crate::syntax::{ChildSelector, Shape};
use crate::tree::Node;
use crate::{Expr, ExprId};

/// Nodes that are nested deeper than this are lowered to `Unknown`, which keeps the stack small.
const MAX_DEPTH: usize = 64;
/// At most this many alternatives, parts of a tuple or type arguments are lowered. More
/// alternatives than this say nothing useful about a value.
const MAX_OPERANDS: usize = 8;
/// These kinds of node may stand in a list of types without being types.
const NON_TYPE_KINDS: [&str; 3] = ["lifetime", "visibility_modifier", "attribute_item"];

impl<'a> Extractor<'a> {
    /// Returns the expression for what a node means, which is `Unknown` if no rule applies.
    pub(crate) fn lower(&mut self, node: Node<'a>) -> ExprId {
        if let Some(cached) = self.lowered[node.id() as usize] {
            return cached;
        }

        let expression = self.descend(|this| {
            (this.syntax.lower_special_case)(this, node)
                .or_else(|| this.lower_keyword(node))
                .or_else(|| this.lower_by_shape(node))
        });

        // A leaf is not cached: it may name a local whose value is still a placeholder.
        let is_leaf = node.children().next().is_none();
        if !is_leaf {
            self.lowered[node.id() as usize] = Some(expression);
        }
        expression
    }

    /// Lowers something that may have more of its kind inside it. Every recursion over nodes passes
    /// through here. The result is `Unknown` if there is none, or if the nesting is too deep.
    pub(crate) fn descend(&mut self, lower: impl FnOnce(&mut Self) -> Option<ExprId>) -> ExprId {
        self.lowering_depth += 1;
        let expression = if self.lowering_depth > MAX_DEPTH { None } else { lower(self) };
        self.lowering_depth -= 1;
        expression.unwrap_or_else(|| self.intern(Expr::Unknown))
    }

    /// Returns the expression for a value of the type that a node spells.
    pub(crate) fn instance_of(&mut self, type_node: Node<'a>) -> ExprId {
        let lowered = self.lower(type_node);
        self.intern(Expr::Instance(lowered))
    }

    /// Returns the expression for a built-in container that holds these values. A tuple has one for
    /// each of its parts, and a list or an optional value has one for all of its content.
    pub(crate) fn container_of(&mut self, contents: impl IntoIterator<Item = ExprId>) -> ExprId {
        let mut container_type = self.intern(Expr::Builtin);
        for content in contents {
            container_type = self.intern(Expr::Generic(container_type, content));
        }
        self.intern(Expr::Instance(container_type))
    }

    /// Returns the expression for one of two alternatives. It leaves out an alternative that is
    /// `Nothing`, or that repeats the one before it.
    pub(crate) fn either(&mut self, first: ExprId, second: ExprId) -> ExprId {
        match (self.facts.expression(first), self.facts.expression(second)) {
            (Expr::Nothing, _) => second,
            (_, Expr::Nothing) => first,
            (Expr::Either(_, last), _) if last == second => first,
            _ if first == second => first,
            _ => self.intern(Expr::Either(first, second)),
        }
    }

    /// Lowers each item, and returns the expression for any one of the results. If there are too
    /// many items, `Unknown` stands for the rest.
    pub(crate) fn any_of<T>(
        &mut self,
        items: impl Iterator<Item = T> + Clone,
        mut lower_item: impl FnMut(&mut Self, T) -> ExprId,
    ) -> ExprId {
        let has_too_many = items.clone().nth(MAX_OPERANDS).is_some();
        let mut combined = self.intern(if has_too_many { Expr::Unknown } else { Expr::Nothing });
        for item in items.take(MAX_OPERANDS) {
            let alternative = lower_item(self, item);
            combined = self.either(combined, alternative);
        }
        combined
    }

    /// Returns the expression for a function's result. That is a value of its declared return type
    /// if it has one, and otherwise any of the values that it returns.
    pub(crate) fn lower_function_result(
        &mut self,
        function: Node<'a>,
        return_type: Option<Node<'a>>,
    ) -> ExprId {
        if let Some(return_type) = return_type {
            return self.instance_of(return_type);
        }

        let returned = match self.returned_values.get(&function.start_byte()) {
            Some(values) => values.clone(),
            // A lambda without a `return` gives the value of its body.
            None if self.shape(function) == Shape::Lambda => Vec::from_iter(function.field("body")),
            None => Vec::new(),
        };
        self.any_of(returned.into_iter(), Self::lower)
    }

    /// Lowers `object.member`. Without an object, as in Java's `save()`, the name is looked up from
    /// the enclosing type, and no local hides it.
    pub(crate) fn lower_member_access(
        &mut self,
        object: Option<Node<'a>>,
        member: Node<'a>,
    ) -> Option<ExprId> {
        // If the member is the only child, the selector for the object may have picked it too.
        let Some(object) = object.filter(|object| *object != member) else {
            return Some(self.free_name(self.text(member), member.start_byte()));
        };

        // C++ nests a path to the right, so the member of `a::b::c` is the path `b::c`.
        let mut accessed = self.lower_receiver(object);
        let mut remaining = member;
        while let Shape::Member(first, rest) = self.shape(remaining) {
            accessed = self.access_member(accessed, first.of(remaining)?);
            remaining = rest.of(remaining)?;
        }
        Some(self.access_member(accessed, remaining))
    }

    /// Lowers a node by the rule for its shape. Returns `None` if the shape has no value, or if the
    /// node lacks a child that the rule needs.
    fn lower_by_shape(&mut self, node: Node<'a>) -> Option<ExprId> {
        let expression = match self.shape(node) {
            Shape::Name | Shape::Shorthand => self.lower_name(node),
            Shape::Member(object, member) => {
                self.lower_member_access(object.of(node), member.of(node)?)?
            }
            Shape::MemberCall(object, member) => {
                let method = self.lower_member_access(object.of(node), member.of(node)?)?;
                self.intern(Expr::Call(method))
            }
            Shape::Call(callee) => {
                let callee = self.lower(callee.of(node)?);
                match self.facts.expression(callee) {
                    // Python's `super()` means what a bare `super` does in other languages.
                    Expr::Inherited(_) => callee,
                    _ => self.intern(Expr::Call(callee)),
                }
            }
            Shape::New(named_type) | Shape::Cast(named_type) => {
                self.instance_of(named_type.of(node)?)
            }
            Shape::Wrapper(inner) => self.lower(inner.of(node)?),
            Shape::Content(container) => {
                let container = self.lower(container.of(node)?);
                self.intern(Expr::Content(container))
            }
            Shape::Awaited(future) => {
                let future = self.lower(future.of(node)?);
                self.intern(Expr::Awaited(future))
            }
            Shape::Generic => {
                let generic = self.lower(ChildSelector::First.of(node)?);
                let argument_list = ChildSelector::Last.of(node)?;
                self.apply_type_arguments(generic, argument_list)
            }
            Shape::Literal => {
                let builtin = self.intern(Expr::Builtin);
                self.intern(Expr::Instance(builtin))
            }
            Shape::BuiltinType => self.intern(Expr::Builtin),
            Shape::Nothing => self.intern(Expr::Nothing),
            Shape::Tuple => {
                let parts: Vec<_> =
                    node.children().take(MAX_OPERANDS).map(|part| self.lower(part)).collect();
                self.container_of(parts)
            }
            Shape::TupleType => {
                let builtin = self.intern(Expr::Builtin);
                self.apply_type_arguments(builtin, node)
            }
            Shape::List => {
                let content = self.any_of(node.children(), Self::lower);
                self.container_of([content])
            }
            Shape::ListType(element_type) => {
                let list = self.intern(Expr::Builtin);
                let element = self.instance_of(element_type.of(node)?);
                self.intern(Expr::Generic(list, element))
            }
            Shape::MapType(value_type) => {
                let map = self.intern(Expr::BuiltinMap);
                let value = self.instance_of(value_type.of(node)?);
                self.intern(Expr::Generic(map, value))
            }
            Shape::Either([]) => self.any_of(node.children(), Self::lower),
            Shape::Either(selectors) => {
                let alternatives = selectors.iter().filter_map(|selector| selector.of(node));
                self.any_of(alternatives, Self::lower)
            }
            Shape::FunctionType(return_type) => {
                let result = self.any_of(return_type.of(node).into_iter(), Self::instance_of);
                self.function_expr(node, result)
            }
            Shape::Lambda => {
                let result = self.lower_function_result(node, node.field("return_type"));
                self.function_expr(node, result)
            }
            Shape::Other | Shape::Record | Shape::Pair(..) | Shape::Tokens => return None,
        };
        Some(expression)
    }

    /// Returns the expression for one member of an object that has been lowered already.
    fn access_member(&mut self, object: ExprId, member: Node<'a>) -> ExprId {
        // C++ puts a template's arguments inside the member, as `get<int>` is in `a.get<int>`.
        if self.shape(member) == Shape::Generic
            && let Some(name) = ChildSelector::First.of(member)
            && let Some(argument_list) = ChildSelector::Last.of(member)
        {
            let generic = self.access_member(object, name);
            return self.apply_type_arguments(generic, argument_list);
        }

        // A member that is a number, as in `pair.0`, is a part of a tuple.
        match self.text(member).parse() {
            Ok(position) => self.intern(Expr::TuplePart(object, position)),
            Err(_) => self.member_expr(object, self.text_without_sigil(member)),
        }
    }

    /// Gives a generic type the children of `argument_list` as its arguments.
    pub(crate) fn apply_type_arguments(
        &mut self,
        generic: ExprId,
        argument_list: Node<'a>,
    ) -> ExprId {
        let types = argument_list.children().filter(|node| !NON_TYPE_KINDS.contains(&node.kind()));

        let mut applied = generic;
        for type_node in types.take(MAX_OPERANDS) {
            let argument = self.instance_of(type_node);
            applied = self.intern(Expr::Generic(applied, argument));
        }
        applied
    }
}
