//! Infers the parameters of a callback from the place in which the callback stands.
//!
//! There are two ways to do so. In `users.map(user => …)`, the parameter is an element of `users`,
//! because the standard library's `map` is known to visit each element. In `onSave(user => …)`, the
//! parameter has the type that the signature of `onSave` declares for it. The second way is used
//! only for languages that set [`crate::syntax::Syntax::infers_callback_types`].

use crate::extract::Extractor;
use crate::patterns::position_in_tuple;
use crate::syntax::Shape;
use crate::tree::Node;
use crate::values::{AccessStep, ValueSource};
use crate::{Expr, ExprId};

/// The search for a parameter's lambda looks at this many nodes, starting with the parameter.
const MAX_NODES_TO_LAMBDA: usize = 4;
/// An expected type is passed down through at most this many nested lambdas and objects.
const MAX_EXPECTATION_STEPS: usize = 6;

impl<'a> Extractor<'a> {
    /// Returns the expression for a function with this result. It includes the parameters only if
    /// the types of callbacks may be inferred from them.
    pub(crate) fn function_expr(&mut self, function: Node<'a>, result: ExprId) -> ExprId {
        let parameters =
            if self.syntax.infers_callback_types { self.lower_parameters(function) } else { None };
        self.intern(Expr::Function(result, parameters))
    }

    /// Returns the value of a local for which the text gives neither a type nor a value. It is
    /// `Unknown` unless the local is a parameter of a callback.
    pub(crate) fn infer_callback_parameter(&mut self, name: Node<'a>) -> ExprId {
        let element = self.visited_element(name).map(|source| self.lower_value_source(&source));
        let expected = self.expected_parameter(name);
        match (element, expected) {
            (Some(element), Some(expected)) => self.intern(Expr::Fallback(element, expected)),
            (Some(value), None) | (None, Some(value)) => value,
            (None, None) => self.intern(Expr::Unknown),
        }
    }

    /// Returns the source "an element of `items`" for the parameter `item` in a call such as
    /// `items.map(|item| …)` or `items.fold(0, |sum, item| …)`. Returns `None` for any other node.
    pub(crate) fn visited_element(&self, parameter: Node<'a>) -> Option<ValueSource<'a>> {
        let lambda = self.lambda_around(parameter)?;
        let before = &self.source[lambda.start_byte()..parameter.start_byte()];
        let passing_methods = match before.matches(',').count() {
            0 => self.language.library.visitor_methods,
            1 => self.language.library.folding_methods,
            _ => return None,
        };

        // The lambda may stand in a list of arguments, or directly in the call.
        let is_wrapper = |node: &Node<'a>| matches!(self.shape(*node), Shape::Wrapper(_));
        let is_call =
            |node: &Node<'a>| matches!(self.shape(*node), Shape::Call(_) | Shape::MemberCall(..));
        let outer_nodes = lambda.self_and_ancestors().skip(1).skip_while(is_wrapper);
        let call = outer_nodes.take(2).find(is_call)?;
        let callee = match self.shape(call) {
            Shape::Call(callee) => callee.of(call)?,
            _ => call,
        };
        let (Shape::Member(object, method) | Shape::MemberCall(object, method)) =
            self.shape(callee)
        else {
            return None;
        };

        if !passing_methods.contains(&self.text(method.of(callee)?)) {
            return None;
        }
        Some(ValueSource {
            value: object.of(callee),
            steps: vec![AccessStep::Element],
            ..ValueSource::default()
        })
    }

    /// Applies the type arguments that a call spells out, as `parse<User>(text)` does, to a part of
    /// the callee's signature. Returns the part unchanged if the call has none.
    pub(crate) fn with_type_arguments(
        &mut self,
        list: Option<Node<'a>>,
        signature_part: ExprId,
    ) -> ExprId {
        let Some(list) = list else { return signature_part };
        let arguments: Vec<_> = list.children().map(|node| self.instance_of(node)).collect();
        let tuple = self.container_of(arguments);
        self.intern(Expr::WithTypeArguments(signature_part, tuple))
    }

    /// Returns a tuple of a function's parameters, or `None` if none of them has a declared type.
    fn lower_parameters(&mut self, function: Node<'a>) -> Option<ExprId> {
        // In Rust's `Fn(&User)`, a parameter is a type without a name.
        let is_a_type = matches!(self.shape(function), Shape::FunctionType(_));
        let type_of = |parameter: Node<'a>| {
            let is_nameless = is_a_type && parameter.field("pattern").is_none();
            if is_nameless { Some(parameter) } else { parameter.field("type") }
        };
        let types: Vec<_> = self.passed_parameters(function).into_iter().map(type_of).collect();
        if types.iter().all(Option::is_none) {
            return None;
        }

        let mut values = Vec::new();
        for declared_type in types {
            values.push(match declared_type {
                Some(declared_type) => self.instance_of(declared_type),
                None => self.intern(Expr::Unknown),
            });
        }
        Some(self.container_of(values))
    }

    /// Returns the value that a callback's parameter has according to the type that is expected of
    /// the callback. Returns `None` if the name is no such parameter, or if no type is expected.
    fn expected_parameter(&mut self, name: Node<'a>) -> Option<ExprId> {
        if !self.syntax.infers_callback_types {
            return None;
        }

        let callback = self.lambda_around(name)?;
        let position = match callback.field("parameter") {
            // In `user => …`, the only parameter is not in a list.
            Some(only) if only == name => 0,
            Some(_) => return None,
            None => {
                let list = callback.field("parameters")?;
                let binds_name = |whole: &Node<'a>| *whole == name || Some(*whole) == name.parent();
                let position = position_in_tuple(list, list.children().find(binds_name)?);
                let has_this = list.children().next().is_some_and(|first| self.is_receiver(first));
                position.checked_sub(has_this.into())?
            }
        };

        let expected_callback = self.expected_value(callback, MAX_EXPECTATION_STEPS)?;
        Some(self.intern(Expr::ExpectedArgument(expected_callback, position)))
    }

    /// Returns what is expected in the place of a node, going by what it is assigned to, passed as
    /// or returned from.
    fn expected_value(&mut self, node: Node<'a>, steps_left: usize) -> Option<ExprId> {
        let steps_left = steps_left.checked_sub(1)?;
        let parent = node.parent()?;
        if let Some(declared_type) = parent.field("type") {
            return Some(self.instance_of(declared_type));
        }

        match parent.kind() {
            "arguments" => self.expected_argument(parent, node),
            "assignment_expression" => Some(self.lower(parent.field("left")?)),
            "pair" | "parenthesized_expression" => self.expected_value(parent, steps_left),
            "object" => {
                let key = node.field("key").or(node.field("name"))?;
                let object = self.expected_value(parent, steps_left)?;
                Some(self.member_expr(object, self.text(key)))
            }
            "return_statement" => {
                let is_function = |outer: &Node<'a>| {
                    self.is_callback(*outer) || outer.field("parameters").is_some()
                };
                self.expected_result(parent.self_and_ancestors().find(is_function)?, steps_left)
            }
            _ if self.shape(parent) == Shape::Lambda => self.expected_result(parent, steps_left),
            _ => None,
        }
    }

    /// Returns what a function is expected to return.
    fn expected_result(&mut self, function: Node<'a>, steps_left: usize) -> Option<ExprId> {
        if let Some(return_type) = function.field("return_type") {
            return Some(self.instance_of(return_type));
        }
        let expected_function = self.expected_value(function, steps_left)?;
        Some(self.intern(Expr::Call(expected_function)))
    }

    /// Returns what a callee expects in the place of one argument of a list.
    fn expected_argument(&mut self, list: Node<'a>, argument: Node<'a>) -> Option<ExprId> {
        let call = list.parent()?;
        let position = list.children().position(|other| other == argument)?;
        let callee = match self.shape(call) {
            Shape::Call(callee) => self.lower(callee.of(call)?),
            Shape::New(class) => {
                let class = self.lower(class.of(call)?);
                let constructor_name = self.language.lookup.constructor?;
                self.member_expr(class, constructor_name)
            }
            _ => return None,
        };

        let position = u8::try_from(position).ok()?;
        let expected = self.intern(Expr::ExpectedArgument(callee, position));
        Some(self.with_type_arguments(call.field("type_arguments"), expected))
    }

    fn lambda_around(&self, parameter: Node<'a>) -> Option<Node<'a>> {
        let mut nearby = parameter.self_and_ancestors().take(MAX_NODES_TO_LAMBDA);
        nearby.find(|outer| self.is_callback(*outer))
    }

    /// Whether a node is a lambda, or a method in the literal of an object.
    fn is_callback(&self, node: Node<'a>) -> bool {
        self.shape(node) == Shape::Lambda
            || (node.kind() == "method_definition"
                && node.parent().is_some_and(|outer| outer.kind() == "object"))
    }

    /// Returns the parameters for which a caller passes arguments, which leaves out `this`.
    fn passed_parameters(&self, function: Node<'a>) -> Vec<Node<'a>> {
        let Some(list) = function.field("parameters") else { return Vec::new() };
        let is_passed =
            |node: &Node<'a>| node.kind() != "attribute_item" && !self.is_receiver(*node);
        list.children().filter(is_passed).collect()
    }

    fn is_receiver(&self, parameter: Node<'a>) -> bool {
        let is_this = |pattern: Node<'a>| self.syntax.this_keywords.contains(&self.text(pattern));
        parameter.kind() == "self_parameter" || parameter.field("pattern").is_some_and(is_this)
    }
}
