//! Records where a variable gets its value from, and turns that record into an [`Expr`].
//!
//! The two steps are apart because a value can be lowered only after all names have been bound.

use crate::extract::Extractor;
use crate::scopes::LocalId;
use crate::tree::Node;
use crate::{Expr, ExprId};

/// These stand where a type would, but leave it to the compiler to infer the type.
const INFERRED_TYPES: [&str; 3] = ["var", "auto", "_"];

/// A value source is what the text says about the value of a local or a symbol.
///
/// For `name` in `for (id, name) in users`, the `value` is the node `users`, and the `steps` are
/// `Element` and then `TuplePart(1)`.
#[derive(Clone, Default)]
pub struct ValueSource<'a> {
    /// The declared type, which takes precedence over `value`. For a function it is the type of the
    /// result.
    pub declared_type: Option<Node<'a>>,
    /// The expression that the value is taken from.
    pub value: Option<Node<'a>>,
    /// What the name stands for, if an import or a nested definition binds it.
    pub target: Option<ExprId>,
    /// The steps that lead from the whole value to the part that the name is bound to.
    pub steps: Vec<AccessStep<'a>>,
}

/// An access step leads from a value to a part of it, in the way that a pattern or a loop does.
#[derive(Clone, Copy)]
pub enum AccessStep<'a> {
    /// Takes a part of a tuple: `let (a, b) = value`.
    TuplePart(u8),
    /// Takes a field: `const { name } = value`.
    Field(&'a str),
    /// Takes the content of a container: `let Some(content) = value`.
    Content,
    /// Takes an element: `for element in value`.
    Element,
    /// Takes the result of Python's `__enter__`: `with value as entered`.
    Enter,
    /// Treats the value as the struct or variant that a pattern names: `let Point { .. } = value`.
    As(Node<'a>),
}

impl<'a> ValueSource<'a> {
    pub fn from_target(target: ExprId) -> Self {
        Self { target: Some(target), ..Self::default() }
    }

    /// Returns a copy of this source that takes one more step.
    pub fn with_step(&self, step: AccessStep<'a>) -> Self {
        let mut source = self.clone();
        source.steps.push(step);
        source
    }

    /// Whether the text gives no type, value or target for the steps to start from.
    pub fn is_unknown(&self) -> bool {
        self.declared_type.is_none() && self.value.is_none() && self.target.is_none()
    }
}

impl<'a> Extractor<'a> {
    /// Returns the expression for the value that a source describes.
    pub(crate) fn lower_value_source(&mut self, source: &ValueSource<'a>) -> ExprId {
        let declared_type =
            source.declared_type.filter(|node| !INFERRED_TYPES.contains(&self.text(*node)));
        let mut value = if let Some(target) = source.target {
            target
        } else if let Some(declared_type) = declared_type {
            self.instance_of(declared_type)
        } else if let Some(node) = source.value {
            self.lower(node)
        } else {
            self.intern(Expr::Unknown)
        };

        // In `for (User user : users)`, the declared type is already that of an element.
        if declared_type.is_some() && matches!(source.steps[..], [AccessStep::Element]) {
            return value;
        }

        for step in &source.steps {
            value = self.apply_step(value, *step);
        }
        value
    }

    /// Returns the expression for the value that one binding gives a local.
    pub(crate) fn value_of_local(&mut self, id: LocalId) -> ExprId {
        if let Some(value) = self.scopes.locals[id].value {
            return value;
        }

        // In a loop, a value may depend on itself. The placeholder ends that recursion.
        let placeholder = self.intern(Expr::Unknown);
        self.scopes.locals[id].value = Some(placeholder);

        let node = self.scopes.locals[id].node;
        let source = self.scopes.locals[id].source.clone();
        let value = if source.is_unknown() && source.steps.is_empty() {
            self.infer_callback_parameter(node)
        } else {
            self.lower_value_source(&source)
        };
        self.scopes.locals[id].value = Some(value);
        value
    }

    fn apply_step(&mut self, value: ExprId, step: AccessStep<'a>) -> ExprId {
        match step {
            AccessStep::TuplePart(position) => self.intern(Expr::TuplePart(value, position)),
            AccessStep::Field(name) => self.member_expr(value, name),
            AccessStep::Content => self.intern(Expr::Content(value)),
            AccessStep::Element => self.intern(Expr::Element(value)),
            AccessStep::Enter => {
                let method = self.member_expr(value, "__enter__");
                self.intern(Expr::Call(method))
            }
            AccessStep::As(named_type) => self.lower(named_type),
        }
    }
}
