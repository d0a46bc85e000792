//! From syntax to [`Expr`]: what a node means, with locals replaced by what is known of them.

use std::ops::Range;

use crate::extract::Extraction;
use crate::scopes::{LocalId, Origin, Step};
use crate::syntax::{Part, Shape};
use crate::tree::Node;
use crate::*;

/// Nesting is followed this far, which keeps the stack small.
const DEEPEST: usize = 64;
/// More alternatives than this say nothing of a value.
const MOST_ALTERNATIVES: usize = 8;

pub struct TypeParameter<'a> {
    /// The declaration in which it holds.
    bytes: Range<usize>,
    position: u8,
    bounds: Vec<Node<'a>>,
    value: Option<ExprId>,
}

impl<'a> Extraction<'a> {
    pub(crate) fn lower(&mut self, node: Node<'a>) -> ExprId {
        if let Some(known) = self.lowered[node.id() as usize] {
            return known;
        }
        if self.depth > DEEPEST {
            return self.intern(Expr::Unknown);
        }
        self.depth += 1;
        let expression = (self.syntax.lower)(self, node)
            .or_else(|| self.keyword(node))
            .or_else(|| self.lower_by_shape(node));
        let expression = expression.unwrap_or_else(|| self.intern(Expr::Unknown));
        self.depth -= 1;
        // A name is not kept, since its local may still be in the making.
        if node.children().next().is_some() {
            self.lowered[node.id() as usize] = Some(expression);
        }
        expression
    }

    /// A value of the type that the node spells.
    pub(crate) fn instance(&mut self, spelt_type: Node<'a>) -> ExprId {
        let lowered = self.lower(spelt_type);
        self.intern(Expr::Instance(lowered))
    }

    /// The builtin type that holds these values.
    pub(crate) fn container(&mut self, contents: impl IntoIterator<Item = ExprId>) -> ExprId {
        let builtin = self.intern(Expr::Builtin);
        contents
            .into_iter()
            .fold(builtin, |so_far, content| self.intern(Expr::Generic(so_far, content)))
    }

    pub(crate) fn either(&mut self, first: ExprId, second: ExprId) -> ExprId {
        match (self.facts.expression(first), self.facts.expression(second)) {
            (Expr::Nothing, _) => second,
            (_, Expr::Nothing) => first,
            (Expr::Either(_, last), _) if last == second => first,
            _ if first == second => first,
            _ => self.intern(Expr::Either(first, second)),
        }
    }

    pub(crate) fn any_of<T>(
        &mut self,
        items: impl Iterator<Item = T> + Clone,
        mut value: impl FnMut(&mut Self, T) -> ExprId,
    ) -> ExprId {
        let are_too_many = items.clone().nth(MOST_ALTERNATIVES).is_some();
        let start = self.intern(if are_too_many { Expr::Unknown } else { Expr::Nothing });
        items.take(MOST_ALTERNATIVES).fold(start, |so_far, item| {
            let next = value(self, item);
            self.either(so_far, next)
        })
    }

    pub(crate) fn value_of(&mut self, origin: &Origin<'a>) -> ExprId {
        let declared =
            origin.declared_type.filter(|node| !["var", "auto", "_"].contains(&self.text(*node)));
        let start = match (origin.known, declared, origin.value) {
            (Some(known), ..) => known,
            (_, Some(declared), _) => self.instance(declared),
            (_, _, Some(value)) => self.lower(value),
            _ => self.intern(Expr::Unknown),
        };
        // A loop's variable may be declared with the type of an element.
        let is_done = declared.is_some() && matches!(origin.steps[..], [Step::Element]);
        origin.steps.iter().filter(|_| !is_done).fold(start, |value, step| match *step {
            Step::Position(position) => self.intern(Expr::Position(value, position)),
            Step::Field(name) => self.member(value, name),
            Step::Content => self.intern(Expr::Content(value)),
            Step::Element => self.intern(Expr::Element(value)),
            Step::As(named) => self.lower(named),
            Step::Entered => {
                let enter = self.member(value, "__enter__");
                self.intern(Expr::Call(enter))
            }
        })
    }

    /// What a function is declared to return, or else what it does return.
    pub(crate) fn result_of(&mut self, function: Node<'a>, declared: Option<Node<'a>>) -> ExprId {
        if let Some(declared) = declared {
            return self.instance(declared);
        }
        let body = function.field("body").filter(|_| self.shape(function) == Shape::Lambda);
        let returned =
            self.returns.get(&function.start_byte()).cloned().unwrap_or(Vec::from_iter(body));
        self.any_of(returned.into_iter(), Self::lower)
    }

    /// A name as it is looked up from a place, whatever the locals there are.
    pub(crate) fn free_name(&mut self, text: &'a str, offset: usize) -> ExprId {
        let innermost = || self.symbols_at(offset).next().map(|id| self.facts.symbol(id));
        let sees_members = match self.language.lookup.own_members {
            OwnMembers::Nowhere => false,
            OwnMembers::InEnums => innermost().is_some_and(|own| own.kind == Kind::Variant),
            // In `limit = limit`, the second is an outer one.
            OwnMembers::OutsideMethods => {
                !self.scopes.holds_locals(offset)
                    && innermost().is_none_or(|own| self.facts.text(own.name) != text)
            }
            OwnMembers::Everywhere => true,
        };
        let scope = self.symbols_at(offset).find(|id| {
            let symbol = self.facts.symbol(*id);
            symbol.kind == Kind::Module
                || (sees_members && (symbol.kind.is_type() || symbol.owner.is_some()))
        });
        let name = self.name(text);
        self.intern(Expr::Name(name, scope))
    }

    /// A variable hides no type, but a nested definition or an import does.
    pub(crate) fn locals_named(&self, name: Node<'a>) -> Option<Vec<LocalId>> {
        let locals = self.scopes.lookup(self.text(name), name.start_byte(), self.syntax.hoists)?;
        let is_known = |id: &LocalId| self.scopes.locals[*id].origin.known.is_some();
        (name.kind() != "type_identifier" || locals.iter().any(is_known)).then_some(locals)
    }

    /// `None` if the name is neither a local nor a type parameter.
    pub(crate) fn bound_name(&mut self, name: Node<'a>) -> Option<ExprId> {
        let (text, offset) = (self.text(name), name.start_byte());
        match self.locals_named(name) {
            Some(locals) => Some(self.any_of(locals.into_iter(), Self::value_of_local)),
            None => self.type_parameter(text, offset),
        }
    }

    /// The symbol whose object `this` is: a type, or a method with an owner.
    pub(crate) fn type_at(&self, offset: usize) -> Option<SymbolId> {
        for id in self.symbols_at(offset).filter(|id| !self.arrows.contains(id)) {
            let symbol = self.facts.symbol(id);
            let is_in_a_type =
                symbol.parent.is_some_and(|parent| self.facts.symbol(parent).kind.has_members());
            if symbol.kind.has_members() || symbol.owner.is_some() {
                return Some(id);
            }
            // An object literal's method has a `this` of its own.
            if symbol.kind == Kind::Method && !is_in_a_type {
                return symbol.parent.filter(|parent| {
                    !symbol.is_local && self.facts.symbol(*parent).kind.is_data()
                });
            }
        }
        None
    }

    pub(crate) fn own_type(&mut self, offset: usize) -> ExprId {
        match self.type_at(offset).map(|id| (id, self.facts.symbol(id).owner)) {
            Some((_, Some(owner))) => owner,
            Some((id, None)) => self.intern(Expr::Symbol(id)),
            None => self.intern(Expr::Unknown),
        }
    }

    pub(crate) fn keyword(&mut self, node: Node<'a>) -> Option<ExprId> {
        let (text, offset, syntax) = (self.text(node), node.start_byte(), self.syntax);
        if syntax.this.contains(&text) {
            // A parameter may declare its type.
            let locals = self.scopes.lookup(text, offset, syntax.hoists).unwrap_or_default();
            let declared =
                locals.iter().find_map(|id| self.scopes.locals[*id].origin.declared_type);
            let own = declared
                .map(|declared| self.lower(declared))
                .unwrap_or_else(|| self.own_type(offset));
            Some(self.intern(Expr::Instance(own)))
        } else if syntax.inherited.contains(&text) {
            let own = self.own_type(offset);
            Some(self.intern(Expr::Inherited(own)))
        } else {
            (syntax.own_type.contains(&text) && self.type_at(offset).is_some())
                .then(|| self.own_type(offset))
        }
    }

    pub(crate) fn member_name(&self, name: Node<'a>) -> &'a str {
        let text = self.text(name);
        text.strip_prefix(self.syntax.sigil).unwrap_or(text)
    }

    pub(crate) fn declare_type_parameters(
        &mut self,
        names: &[Node<'a>],
        bounds: &[(Node<'a>, Node<'a>)],
    ) {
        let mut counts = rustc_hash::FxHashMap::<_, u8>::default();
        for name in names {
            let list = name.outwards().find(|outer| {
                ["parameters", "parameter_list"].iter().any(|end| outer.kind().ends_with(end))
                    || outer.parent().and_then(|its| its.field("type_parameters")) == Some(*outer)
            });
            let Some(declaration) = list.and_then(|list| list.parent()) else { continue };

            let count = counts.entry(declaration.id()).or_default();
            let parameter = TypeParameter {
                bytes: declaration.byte_range(),
                position: *count,
                bounds: Vec::new(),
                value: None,
            };
            *count = count.saturating_add(1);
            self.ignore(*name);
            self.type_parameters.entry(self.text(*name)).or_default().push(parameter);
        }
        for (name, bound) in bounds {
            if let Some(parameter) = self.parameter_named(self.text(*name), name.start_byte()) {
                parameter.bounds.push(*bound);
            }
        }
    }

    fn lower_by_shape(&mut self, node: Node<'a>) -> Option<ExprId> {
        let part = |file: &mut Self, part: Part| part.of(node).map(|inner| file.lower(inner));
        let expression = match self.shape(node) {
            Shape::Name | Shape::Shorthand => {
                return self
                    .bound_name(node)
                    .or_else(|| Some(self.free_name(self.text(node), node.start_byte())));
            }
            Shape::Member(object, name) => return self.access(object.of(node), name.of(node)?),
            Shape::MemberCall(object, name) => {
                Expr::Call(self.access(object.of(node), name.of(node)?)?)
            }
            Shape::Call(callee) => match part(self, callee)? {
                callee if matches!(self.facts.expression(callee), Expr::Inherited(_)) => {
                    return Some(callee);
                }
                callee => Expr::Call(callee),
            },
            Shape::New(named) | Shape::Cast(named) => Expr::Instance(part(self, named)?),
            Shape::Wrapper(inner) => return part(self, inner),
            Shape::Content(inner) => Expr::Content(part(self, inner)?),
            Shape::Awaited(inner) => Expr::Awaited(part(self, inner)?),
            Shape::Generic => {
                let base = part(self, Part::First)?;
                return Some(self.with_arguments(base, Part::Last.of(node)?.children()));
            }
            Shape::Literal => Expr::Instance(self.intern(Expr::Builtin)),
            Shape::BuiltinType => Expr::Builtin,
            Shape::Nothing => Expr::Nothing,
            Shape::Tuple => {
                let parts: Vec<_> =
                    node.children().take(MOST_ALTERNATIVES).map(|part| self.lower(part)).collect();
                Expr::Instance(self.container(parts))
            }
            Shape::TupleType => {
                let builtin = self.intern(Expr::Builtin);
                return Some(self.with_arguments(builtin, node.children()));
            }
            Shape::List => {
                let content = self.any_of(node.children(), Self::lower);
                Expr::Instance(self.container([content]))
            }
            Shape::ListType(element) => {
                Expr::Generic(self.intern(Expr::Builtin), self.instance(element.of(node)?))
            }
            Shape::MapType(value) => {
                Expr::Generic(self.intern(Expr::BuiltinMap), self.instance(value.of(node)?))
            }
            Shape::Either([]) => return Some(self.any_of(node.children(), Self::lower)),
            Shape::Either(parts) => {
                let parts = parts.iter().filter_map(|part| part.of(node));
                return Some(self.any_of(parts, Self::lower));
            }
            Shape::FunctionType(result) => {
                let result = self.instance(result.of(node)?);
                self.function(node, result)
            }
            Shape::Lambda => {
                let result = self.result_of(node, node.field("return_type"));
                self.function(node, result)
            }
            Shape::Other | Shape::Record | Shape::Pair(..) | Shape::Tokens => return None,
        };
        Some(self.intern(expression))
    }

    /// Without an object it is a method of the enclosing type, which no local hides.
    pub(crate) fn access(&mut self, object: Option<Node<'a>>, name: Node<'a>) -> Option<ExprId> {
        let Some(object) = object.filter(|object| *object != name) else {
            return Some(self.free_name(self.text(name), name.start_byte()));
        };
        let object = self.receiver(object);
        // C++ nests a path to the right, and puts a template's arguments inside the member.
        let mut access = (object, name);
        loop {
            match self.shape(access.1) {
                Shape::Member(first, rest) => {
                    access = (self.access_step(access.0, first.of(access.1)?), rest.of(access.1)?)
                }
                _ => return Some(self.access_step(access.0, access.1)),
            }
        }
    }

    pub(crate) fn with_arguments(
        &mut self,
        base: ExprId,
        arguments: impl Iterator<Item = Node<'a>>,
    ) -> ExprId {
        let types = arguments.filter(|each| {
            !["lifetime", "visibility_modifier", "attribute_item"].contains(&each.kind())
        });
        types.take(MOST_ALTERNATIVES).fold(base, |so_far, argument| {
            let argument = self.instance(argument);
            self.intern(Expr::Generic(so_far, argument))
        })
    }

    fn access_step(&mut self, object: ExprId, name: Node<'a>) -> ExprId {
        if let (Shape::Generic, Some(plain), Some(arguments)) =
            (self.shape(name), Part::First.of(name), Part::Last.of(name))
        {
            let generic = self.access_step(object, plain);
            return self.with_arguments(generic, arguments.children());
        }
        match self.text(name).parse() {
            Ok(position) => self.intern(Expr::Position(object, position)),
            Err(_) => self.member(object, self.member_name(name)),
        }
    }

    fn value_of_local(&mut self, id: LocalId) -> ExprId {
        if let Some(value) = self.scopes.locals[id].value {
            return value;
        }
        // In a loop, a value may depend on itself.
        self.scopes.locals[id].value = Some(self.intern(Expr::Unknown));
        let local = &self.scopes.locals[id];
        let (name, origin) = (local.name, local.origin.clone());
        let value = match origin.says_nothing() && origin.steps.is_empty() {
            true => self.value_from_its_place(name),
            false => self.value_of(&origin),
        };
        self.scopes.locals[id].value = Some(value);
        value
    }

    fn value_from_its_place(&mut self, name: Node<'a>) -> ExprId {
        let element = self.visited_by(name).map(|origin| self.value_of(&origin));
        match (self.expected_parameter(name), element) {
            (Some(expected), Some(element)) => self.intern(Expr::Otherwise(element, expected)),
            (expected, element) => {
                expected.or(element).unwrap_or_else(|| self.intern(Expr::Unknown))
            }
        }
    }

    /// In `items.map(|item| …)`, the parameter is an element of the receiver.
    pub(crate) fn visited_by(&self, parameter: Node<'a>) -> Option<Origin<'a>> {
        let visits = self.language.library.visits;
        let lambda =
            parameter.outwards().take(4).find(|outer| self.shape(*outer) == Shape::Lambda)?;
        let is_first = !self.source[lambda.start_byte()..parameter.start_byte()].contains(',');

        let call = lambda.parent()?.parent()?;
        let callee = match self.shape(call) {
            Shape::Call(callee) => callee.of(call)?,
            _ => call,
        };
        let (Shape::Member(object, name) | Shape::MemberCall(object, name)) = self.shape(callee)
        else {
            return None;
        };
        let is_visited = is_first && visits.contains(&self.text(name.of(callee)?));
        is_visited.then(|| Origin {
            value: object.of(callee),
            steps: vec![Step::Element],
            ..Origin::default()
        })
    }

    fn parameter_named(&mut self, text: &str, offset: usize) -> Option<&mut TypeParameter<'a>> {
        let declared = self.type_parameters.get_mut(text)?;
        let earlier = declared.partition_point(|parameter| parameter.bytes.start <= offset);
        declared[..earlier].iter_mut().rfind(|parameter| parameter.bytes.contains(&offset))
    }

    fn type_parameter(&mut self, text: &'a str, offset: usize) -> Option<ExprId> {
        let unknown = self.intern(Expr::Unknown);
        let parameter = self.parameter_named(text, offset)?;
        if let Some(value) = parameter.value {
            return Some(value);
        }
        // A bound may name the parameter itself.
        parameter.value = Some(unknown);
        let (bytes, position, bounds) =
            (parameter.bytes.clone(), parameter.position, parameter.bounds.clone());

        let bound = self.any_of(bounds.into_iter(), Self::instance);
        let declares_it = |id: &SymbolId| self.nodes[*id as usize].0 == bytes;
        let of = self.symbols_at(bytes.start).find(declares_it);
        let value =
            self.intern(Expr::Parameter { of: of.unwrap_or(SymbolId::MAX), position, bound });
        self.parameter_named(text, offset)?.value = Some(value);
        Some(value)
    }
}
