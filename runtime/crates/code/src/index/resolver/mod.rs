//! Works out what an expression means across files.
//!
//! The resolver is a small type inference that knows when it does not know: whatever it cannot
//! follow becomes [`ResolvedValue::Unknown`], and never a guess. It evaluates an expression from
//! the inside out, and each step gives a list of [`Alternatives`]. For `load().save`:
//!
//! 1. `names` follows scopes and imports from the name `load` to a function's definition.
//! 2. `calls` and `values` find that the function returns an object of the type `User`.
//! 3. `members` looks for `save` in `User` and its ancestors, which `hierarchy` lists.

mod builds;
mod calls;
mod cycles;
mod external;
mod hierarchy;
mod members;
mod names;
mod resolved_value;
mod values;
mod wildcards;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use workgate_base::context::CallContext;
use workgate_grammars::{Expr, ExprId, Reference, SymbolId, SymbolKind, Usage};

use self::cycles::CycleTracker;
pub(super) use self::external::ExternalItem;
use self::hierarchy::TypeHierarchy;
use self::names::NameKind;
pub(super) use self::resolved_value::{Alternatives, ResolvedValue};
use self::resolved_value::{Parameters, limit_size, union_of};
pub(super) use self::wildcards::Includes;
use super::{Codebase, DefinitionSite, FileId};

/// Evaluations are nested no deeper than this, which keeps the stack small.
const MAX_DEPTH: usize = 96;
/// The resolver looks for the end of its call once in this many steps.
const STEPS_PER_CHECK: u32 = 256;

/// The resolver evaluates expressions against one state of the codebase. It caches what it works
/// out, so it is made for one query.
///
/// Once its call is over, everything is unknown to it. So check the context before using a result.
pub(super) struct Resolver<'c> {
    code: &'c Codebase,
    context: &'c CallContext,
    /// The results of [`Self::evaluate`].
    expression_cache: FxHashMap<(FileId, ExprId), Alternatives<'c>>,
    /// The results of [`Self::declared_value`], before type arguments are filled in.
    value_cache: FxHashMap<DefinitionSite, Alternatives<'c>>,
    /// The results of [`Self::hierarchy`].
    hierarchy_cache: FxHashMap<DefinitionSite, Rc<TypeHierarchy<'c>>>,
    /// The results of [`Self::attached_to`].
    attachment_cache: FxHashMap<DefinitionSite, Rc<[DefinitionSite]>>,
    /// For each module, the sources from which it imports every name.
    wildcard_cache: FxHashMap<ModuleScope, Rc<[ResolvedValue<'c>]>>,
    /// The same, for only the module's own imports.
    direct_wildcard_cache: FxHashMap<ModuleScope, Rc<[ResolvedValue<'c>]>>,
    /// The results of [`Self::parts_of`].
    part_cache: FxHashMap<DefinitionSite, Rc<[DefinitionSite]>>,
    cycles: CycleTracker<'c>,
    /// The number of calls of [`Self::descend`] that are in progress.
    depth: usize,
    steps_until_check: u32,
}

/// A module scope is the top level of a file, or the body of a module within a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ModuleScope {
    file: FileId,
    /// The module's symbol, or `None` for the top level.
    module: Option<SymbolId>,
}

impl ModuleScope {
    fn top_level(file: FileId) -> Self {
        Self { file, module: None }
    }

    fn body_of(module: DefinitionSite) -> Self {
        Self { file: module.file, module: Some(module.id) }
    }
}

impl<'c> Resolver<'c> {
    pub(super) fn new(code: &'c Codebase, context: &'c CallContext) -> Self {
        Self {
            code,
            context,
            expression_cache: FxHashMap::default(),
            value_cache: FxHashMap::default(),
            hierarchy_cache: FxHashMap::default(),
            attachment_cache: FxHashMap::default(),
            wildcard_cache: FxHashMap::default(),
            direct_wildcard_cache: FxHashMap::default(),
            part_cache: FxHashMap::default(),
            cycles: CycleTracker::default(),
            depth: 0,
            steps_until_check: STEPS_PER_CHECK,
        }
    }

    /// Returns what a reference may mean. Where several symbols have the name, the usage decides:
    /// in Rust, `list.len()` means the method and `list.len` the field.
    pub(crate) fn target_of(&mut self, file: FileId, reference: &Reference) -> Alternatives<'c> {
        let targets = self.evaluate(file, reference.target);
        match reference.usage {
            Usage::Call => self.narrow_to_callable(targets),
            Usage::Reference => self.prefer_fields(targets),
            Usage::Import => targets,
        }
    }

    /// Returns what an expression of a file may stand for.
    pub(crate) fn evaluate(&mut self, file: FileId, expression: ExprId) -> Alternatives<'c> {
        if let Some(cached) = self.expression_cache.get(&(file, expression)) {
            return cached.clone();
        }

        let work = |this: &mut Self| limit_size(this.evaluate_uncached(file, expression));
        let Some((result, cycle_start)) = self.descend(|this| this.detect_cycle(work)) else {
            return vec![ResolvedValue::Unknown];
        };

        // A result from inside an unfinished cycle of imports may be incomplete.
        if cycle_start.is_none() {
            self.expression_cache.insert((file, expression), result.clone());
        }
        result
    }

    /// Does work that may lead to more of its kind. Every recursion over the project's code passes
    /// through here. Returns `None` if the work is nested too deeply, or the call is over.
    fn descend<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.steps_until_check == 0 && !self.context.is_over() {
            self.steps_until_check = STEPS_PER_CHECK;
        }
        self.steps_until_check = self.steps_until_check.checked_sub(1)?;
        if self.depth > MAX_DEPTH {
            return None;
        }

        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        Some(result)
    }

    /// Evaluates the operands of an expression, and applies the rule for its variant.
    fn evaluate_uncached(&mut self, file: FileId, expression: ExprId) -> Alternatives<'c> {
        let facts = self.code.facts(file);
        let library = &self.code.language(file).library;

        match facts.expression(expression) {
            Expr::Unknown => vec![ResolvedValue::Unknown],
            Expr::Nothing => Vec::new(),
            Expr::Builtin => vec![ResolvedValue::external("")],
            Expr::BuiltinMap => vec![ResolvedValue::external("Map")],
            Expr::Name(name, scope) => {
                self.resolve_name(file, facts.text(name), scope, NameKind::Any)
            }
            Expr::TypeName(name, scope) => {
                self.resolve_name(file, facts.text(name), scope, NameKind::Type)
            }
            Expr::Macro(name) => self.resolve_macro(file, facts.text(name)),
            Expr::Symbol(id) => vec![ResolvedValue::symbol(DefinitionSite { file, id })],
            Expr::Inherited(subtype) => {
                let subtypes = self.evaluate(file, subtype);
                union_of(subtypes, |subtype| match subtype {
                    ResolvedValue::Symbol(site, _) => vec![ResolvedValue::Inherited(site)],
                    _ => vec![ResolvedValue::Unknown],
                })
            }
            Expr::Member(receiver, name) => {
                let receivers = self.evaluate(file, receiver);
                self.resolve_member(file, receivers, facts.text(name))
            }
            Expr::FieldKey(callee, name) => {
                let callees = self.evaluate(file, callee);
                self.resolve_field_key(file, callees, facts.text(name))
            }
            Expr::Call(callee) => self.evaluate_call(file, callee),
            Expr::Function(result, parameters) => {
                let result = self.evaluate(file, result).into();
                let parameters =
                    parameters.map(|tuple| Parameters { file, tuple, substitutions: Vec::new() });
                vec![ResolvedValue::Function { result, parameters }]
            }
            Expr::ExpectedArgument(function, position) => {
                let functions = self.evaluate(file, function);
                self.expected_argument(functions, position)
            }
            Expr::WithTypeArguments(part, type_arguments) => {
                let parts = self.evaluate(file, part);
                let type_arguments = self.evaluate(file, type_arguments);
                self.apply_call_type_arguments(parts, &type_arguments)
            }
            Expr::Instance(of_type) => {
                let types = self.evaluate(file, of_type);
                self.instance_of(library, types)
            }
            Expr::Generic(generic, argument) => {
                let generics = self.evaluate(file, generic);
                let argument = self.evaluate(file, argument);
                union_of(generics, |generic| vec![generic.with_type_argument(argument.clone())])
            }
            Expr::TypeParameter { of: id, position, bound } => {
                let declared_by = DefinitionSite { file, id };
                let bounds = self.evaluate(file, bound).into();
                vec![ResolvedValue::TypeParameter { declared_by, position, bounds }]
            }
            Expr::Content(container) => self.take_from_container(
                file,
                container,
                library.index_result,
                ExternalItem::content,
            ),
            Expr::Element(container) => {
                let take = |item: &ExternalItem<'c>| item.loop_element(library);
                self.take_from_container(file, container, library.loop_item, take)
            }
            Expr::TuplePart(tuple, position) => {
                let tuples = self.evaluate(file, tuple);
                self.tuple_part(tuples, position)
            }
            Expr::Awaited(future) => {
                let futures = self.evaluate(file, future);
                self.await_result(file, futures)
            }
            Expr::Either(first, second) => {
                union_of([first, second], |operand| self.evaluate(file, operand))
            }
            Expr::Fallback(first, fallback) => self.evaluate_with_fallback(file, first, fallback),
            Expr::Guess(guess) => {
                let mut candidates = self.evaluate(file, guess);
                candidates.push(ResolvedValue::Uncertain);
                candidates
            }
            Expr::Module(spelling) => self.resolve_module(file, facts.text(spelling)),
            Expr::Namespace(name) => vec![ResolvedValue::Namespace(facts.text(name))],
            Expr::OwnFile => vec![ResolvedValue::File(file)],
            Expr::ParentModule(module) => {
                let modules = self.evaluate(file, module);
                union_of(modules, |module| self.parent_module(module))
            }
        }
    }

    /// Evaluates `first`, unless only `fallback` leads to something in the project. For example,
    /// Python's `from a import b` means a member of `a`, or else the module `a.b`.
    fn evaluate_with_fallback(
        &mut self,
        file: FileId,
        first: ExprId,
        fallback: ExprId,
    ) -> Alternatives<'c> {
        let first = self.evaluate(file, first);
        if first.iter().any(ResolvedValue::is_in_project) {
            return first;
        }

        let fallback = self.evaluate(file, fallback);
        if fallback.iter().any(ResolvedValue::is_in_project) { fallback } else { first }
    }

    /// Returns the kind of the symbol that a value names, if it names one.
    fn kind_of(&self, value: &ResolvedValue<'c>) -> Option<SymbolKind> {
        value.site().map(|site| self.code.symbol(site).kind)
    }
}
