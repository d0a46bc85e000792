//! What a callback's parameters are, where only the place in which it stands declares that.

use crate::extract::Extraction;
use crate::syntax::Shape;
use crate::tree::Node;
use crate::*;

impl<'a> Extraction<'a> {
    /// A function with its result, and with its parameters where callbacks may need them.
    pub(crate) fn function(&mut self, function: Node<'a>, result: ExprId) -> Expr {
        let parameters = self.syntax.infers_callbacks.then(|| self.parameters_of(function));
        let types = parameters.into_iter().flatten().map(|each| each.field("type"));
        let types: Vec<_> = types.collect();
        if types.iter().all(Option::is_none) {
            return Expr::Function(result, None);
        }
        let value_of = |declared: Option<Node<'a>>| match declared {
            Some(declared) => self.instance(declared),
            None => self.intern(Expr::Unknown),
        };
        let values: Vec<_> = types.into_iter().map(value_of).collect();
        Expr::Function(result, Some(self.tuple(values)))
    }

    /// `None` unless the name is a parameter of a callback whose type is declared somewhere.
    pub(crate) fn expected_parameter(&mut self, name: Node<'a>) -> Option<ExprId> {
        let outwards = self.syntax.infers_callbacks.then(|| name.outwards())?;
        let callback = outwards.take(4).find(|outer| self.shape(*outer) == Shape::Lambda)?;
        let position = match callback.field("parameter") {
            Some(only) => (only == name).then_some(0)?,
            None => {
                self.parameters_of(callback).iter().position(|each| Some(*each) == name.parent())?
            }
        };
        let expected = self.expected_of(callback)?;
        Some(self.intern(Expr::Argument(expected, position.try_into().ok()?)))
    }

    /// The type of the variable that a value is given to, or of the parameter that it is passed as.
    fn expected_of(&mut self, value: Node<'a>) -> Option<ExprId> {
        let holder = value.parent()?;
        if let Some(declared) = holder.field("type") {
            return Some(self.instance(declared));
        }
        let call = holder.parent().filter(|_| holder.kind() == "arguments")?;
        let position = holder.children().position(|argument| argument == value)?;
        let callee = match self.shape(call) {
            Shape::Call(callee) => self.lower(callee.of(call)?),
            Shape::New(class) => {
                let class = self.lower(class.of(call)?);
                self.member(class, self.language.lookup.constructor?)
            }
            _ => return None,
        };
        let expected = self.intern(Expr::Argument(callee, position.try_into().ok()?));
        Some(self.with_types_of(call, expected))
    }

    /// Something from a callee's signature, with the types that the call spells out.
    pub(crate) fn with_types_of(&mut self, call: Node<'a>, part: ExprId) -> ExprId {
        let Some(given) = call.field("type_arguments") else { return part };
        let given: Vec<_> = given.children().map(|argument| self.instance(argument)).collect();
        let given = self.tuple(given);
        self.intern(Expr::Given(part, given))
    }

    /// Those that a caller passes, which `this` is not.
    fn parameters_of(&self, function: Node<'a>) -> Vec<Node<'a>> {
        let is_passed = |parameter: &Node<'a>| {
            let pattern = parameter.field("pattern");
            pattern.is_none_or(|pattern| !self.syntax.this.contains(&self.text(pattern)))
        };
        let list = function.field("parameters");
        list.into_iter().flat_map(Node::children).filter(is_passed).collect()
    }

    fn tuple(&mut self, parts: Vec<ExprId>) -> ExprId {
        let container = self.container(parts);
        self.intern(Expr::Instance(container))
    }
}
