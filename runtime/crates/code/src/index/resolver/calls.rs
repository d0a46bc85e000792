//! Works out what a call returns, and what the called function expects as its arguments.

use workgate_grammars::{Expr, ExprId, StandardLibrary, SymbolKind};

use super::resolved_value::{TypeArguments, substitute, union_of};
use super::{Alternatives, ExternalItem, ResolvedValue, Resolver};
use crate::index::{DefinitionSite, FileId};

impl<'c> Resolver<'c> {
    /// Returns the result of calling the expression `callee`.
    pub(super) fn evaluate_call(&mut self, file: FileId, callee: ExprId) -> Alternatives<'c> {
        let callees = self.evaluate(file, callee);
        let callees = self.narrow_to_callable(callees);

        // A method that returns its own type is taken to return its receiver, which may be of a
        // subtype. So `admin.reload()` is still an `Admin`, although `User` defines `reload`.
        if let Expr::Member(receiver, _) = self.code.facts(file).expression(callee)
            && let [ResolvedValue::Symbol(method, _)] = callees[..]
            && self.returns_own_type(method)
        {
            let receivers = self.evaluate(file, receiver);
            return union_of(self.held_values(receivers), |receiver| match receiver {
                ResolvedValue::Symbol(site, arguments) => {
                    vec![ResolvedValue::Object(site, arguments)]
                }
                ResolvedValue::Inherited(site) => vec![ResolvedValue::Object(site, Vec::new())],
                other => vec![other],
            });
        }

        self.call_result(file, callees)
    }

    /// Of the things that share a name, keeps those that a call can mean.
    pub(super) fn narrow_to_callable(&self, mut values: Alternatives<'c>) -> Alternatives<'c> {
        // If only a field was found, the call means some method that is not known.
        if values.iter().any(|value| self.is_uncallable_field(value)) {
            values.retain(|value| !self.is_uncallable_field(value));
            if values.is_empty() {
                values.push(ResolvedValue::Unknown);
            }
        }

        // A module, a macro or an interface gives way to any other symbol of its name.
        let is_unlikely_callee = |value: &ResolvedValue<'c>| {
            matches!(value, ResolvedValue::File(_))
                || matches!(
                    self.kind_of(value),
                    Some(SymbolKind::Macro | SymbolKind::Module | SymbolKind::Interface)
                )
        };
        if values.iter().any(|value| value.site().is_some() && !is_unlikely_callee(value)) {
            values.retain(|value| !is_unlikely_callee(value));
        }
        values
    }

    /// Returns the value that a function expects as its argument at a position. This is how the
    /// parameters of a callback get their types.
    pub(super) fn expected_argument(
        &mut self,
        functions: Alternatives<'c>,
        position: u8,
    ) -> Alternatives<'c> {
        let functions = self.narrow_to_callable(functions);
        union_of(self.signatures_of(functions), |signature| match signature {
            ResolvedValue::Function { parameters: Some(parameters), .. } => {
                let tuple = self.evaluate(parameters.file, parameters.tuple);
                let mut expected = self.tuple_part(tuple, position);
                for (generic, given) in &parameters.substitutions {
                    expected = substitute(&expected, *generic, given);
                }
                expected
            }
            other => other.unknown_result(),
        })
    }

    /// Replaces a function's own type parameters by the types that a call spells out, which are
    /// given as a tuple. In `parse<User>(text)`, a result of the type `T` becomes a `User`.
    pub(super) fn apply_call_type_arguments(
        &mut self,
        values: Alternatives<'c>,
        type_arguments: &Alternatives<'c>,
    ) -> Alternatives<'c> {
        union_of(values, |value| match value {
            ResolvedValue::TypeParameter { declared_by, position, .. }
                if !self.is_type_definition(declared_by) =>
            {
                self.tuple_part(type_arguments.clone(), position)
            }
            other => vec![other],
        })
    }

    /// Returns an object of the enum to which a variant belongs.
    pub(super) fn enum_object_of(
        &self,
        variant: DefinitionSite,
        arguments: TypeArguments<'c>,
    ) -> Alternatives<'c> {
        match self.code.parent(variant) {
            Some(parent) => vec![ResolvedValue::Object(parent, arguments)],
            None => Vec::new(),
        }
    }

    /// Returns the values of callees, with its signature in the place of each callable object.
    fn signatures_of(&mut self, callees: Alternatives<'c>) -> Alternatives<'c> {
        union_of(self.held_values(callees), |callee| match callee {
            // The value of an interface is its call signature, if it has one.
            ResolvedValue::Object(site, arguments) if self.is_interface(site) => {
                self.declared_value(site, &arguments)
            }
            // The signature of `F: Fn(User) + Send` is among its bounds.
            ResolvedValue::TypeParameter { bounds, .. } if !bounds.is_empty() => bounds.to_vec(),
            other => vec![other],
        })
    }

    /// Returns the result of calling any of the callees from the file `from`.
    fn call_result(&mut self, from: FileId, callees: Alternatives<'c>) -> Alternatives<'c> {
        let library = &self.code.language(from).library;
        union_of(self.signatures_of(callees), |callee| match callee {
            ResolvedValue::Function { result, .. } => result.to_vec(),
            ResolvedValue::Symbol(site, arguments) => self.construct(library, site, arguments),
            ResolvedValue::External(constructor) if (library.is_constructor)(constructor.name) => {
                self.construct_external(library, constructor)
            }
            ResolvedValue::ExternalMember(ExternalItem { name: method, owner, arguments }) => {
                let receiver_type = ExternalItem { name: owner, owner: "", arguments };
                receiver_type.method_result(method, library)
            }
            other => other.unknown_result(),
        })
    }

    /// Returns the result of calling a type or a variant, as in `User()` or `Shape::Circle(1.0)`.
    fn construct(
        &mut self,
        library: &StandardLibrary,
        site: DefinitionSite,
        arguments: TypeArguments<'c>,
    ) -> Alternatives<'c> {
        let kind = self.code.symbol(site).kind;
        if kind == SymbolKind::Variant {
            self.enum_object_of(site, arguments)
        } else if kind.is_type() {
            self.instance_of(library, vec![ResolvedValue::Symbol(site, arguments)])
        } else {
            vec![ResolvedValue::Unknown]
        }
    }

    /// Returns the result of calling an external constructor. That is either the type itself, as in
    /// `dict()`, or a member of the type, as in `Vec::new()`.
    fn construct_external(
        &mut self,
        library: &StandardLibrary,
        constructor: ExternalItem<'c>,
    ) -> Alternatives<'c> {
        let is_the_type =
            constructor.owner.is_empty() || constructor.name.starts_with(char::is_uppercase);
        let name = if is_the_type { constructor.name } else { constructor.owner };
        let constructed_type = ResolvedValue::External(ExternalItem { name, ..constructor });
        self.instance_of(library, vec![constructed_type])
    }

    /// Whether a method's result is an instance of the very type in which it is written.
    fn returns_own_type(&self, method: DefinitionSite) -> bool {
        let facts = self.code.facts(method.file);
        let symbol = self.code.symbol(method);
        let (Some(signature), Some(parent)) = (symbol.value, symbol.parent) else { return false };
        let Expr::Function(result, _) = facts.expression(signature) else { return false };

        match facts.expression(result) {
            Expr::Instance(result_type) | Expr::Call(result_type) => {
                facts.expression(result_type) == Expr::Symbol(parent)
            }
            _ => false,
        }
    }

    fn is_interface(&self, site: DefinitionSite) -> bool {
        self.code.symbol(site).kind == SymbolKind::Interface
    }

    /// Whether the declarer of a type parameter is a type. It may be no symbol at all, because a
    /// signature without a name has none.
    fn is_type_definition(&self, declarer: DefinitionSite) -> bool {
        let symbol = self.code.facts(declarer.file).symbols.get(declarer.id as usize);
        symbol.is_some_and(|symbol| symbol.kind.is_type())
    }
}
