//! Works out what an expression means across files. It is a small type inference that knows when
//! it does not know: whatever it cannot follow becomes [`Thing::Unknown`], never a guess.

mod cycles;
mod lineage;
mod members;
mod names;
mod thing;
mod values;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use workgate_grammars::{Condition, Expr, ExprId, Kind, Reference, Usage};

use self::cycles::{Step, Trail};
use self::lineage::Lineage;
pub use self::thing::{Foreign, Meaning, Thing};
use self::thing::{flat_map, prefer};
use super::{Codebase, FileId, Site};

/// Chains of definitions are followed this far, which keeps the stack small.
const DEEPEST: usize = 96;

/// A file's top level, or the body of a module in it.
type Place = (FileId, Option<u32>);

/// It remembers what it has worked out, so it serves one query.
pub struct Resolver<'c> {
    code: &'c Codebase,
    expressions: FxHashMap<(FileId, ExprId), Meaning<'c>>,
    values: FxHashMap<Site, Meaning<'c>>,
    lineages: FxHashMap<Site, Rc<Lineage<'c>>>,
    attachments: FxHashMap<Site, Rc<[Site]>>,
    wildcards: FxHashMap<Place, Rc<[Thing<'c>]>>,
    trail: Trail<'c>,
    depth: usize,
}

impl<'c> Resolver<'c> {
    pub fn new(code: &'c Codebase) -> Self {
        Self {
            code,
            expressions: FxHashMap::default(),
            values: FxHashMap::default(),
            lineages: FxHashMap::default(),
            attachments: FxHashMap::default(),
            wildcards: FxHashMap::default(),
            trail: Trail::default(),
            depth: 0,
        }
    }

    /// Of the things that have the reference's name, those that can be used in its way.
    pub fn target_of(&mut self, file: FileId, reference: &Reference) -> Meaning<'c> {
        let meaning = self.evaluate(file, reference.target);
        match reference.usage {
            Usage::Call => self.callable(meaning),
            Usage::Reference => self.prefer_fields(meaning),
            Usage::Import => meaning,
        }
    }

    pub fn evaluate(&mut self, file: FileId, expression: ExprId) -> Meaning<'c> {
        if let Some(known) = self.expressions.get(&(file, expression)) {
            return known.clone();
        }
        if self.depth > DEEPEST {
            return vec![Thing::Unknown];
        }

        self.depth += 1;
        let (meaning, knot) = self.noting_knots(|this| this.evaluate_anew(file, expression));
        self.depth -= 1;
        if knot.is_none() {
            self.expressions.insert((file, expression), meaning.clone());
        }
        meaning
    }

    fn evaluate_anew(&mut self, file: FileId, expression: ExprId) -> Meaning<'c> {
        let (facts, library) = (self.code.facts(file), &self.code.language(file).library);
        let mut of = |inner| self.evaluate(file, inner);

        match facts.expression(expression) {
            Expr::Unknown => vec![Thing::Unknown],
            Expr::Nothing => Vec::new(),
            Expr::Builtin => vec![Thing::Outside(Foreign::named(""))],
            Expr::BuiltinMap => vec![Thing::Outside(Foreign::named("Map"))],
            Expr::Name(name, scope) => self.name(file, facts.text(name), scope),
            Expr::Macro(name) => self.macro_named(file, facts.text(name)),
            Expr::Symbol(id) => vec![Thing::symbol(Site { file, id })],
            Expr::Inherited(heir) => flat_map(of(heir), |thing| match thing {
                Thing::Symbol(site, _) => vec![Thing::Inherited(site)],
                _ => vec![Thing::Unknown],
            }),
            Expr::Member(object, name) => {
                let object = of(object);
                self.member(file, object, facts.text(name))
            }
            Expr::Key(built, name) => {
                let built = of(built);
                self.key(file, built, facts.text(name))
            }
            Expr::Call(callee) => self.call_expression(file, callee),
            Expr::Function(result, parameters) => {
                vec![Thing::Function(of(result).into(), parameters.map(|tuple| (file, tuple)))]
            }
            Expr::Argument(function, position) => {
                let function = of(function);
                self.argument(function, position)
            }
            Expr::Given(expected, types) => {
                let (expected, types) = (of(expected), of(types));
                self.given(expected, &types)
            }
            Expr::Instance(of_type) => {
                let of_type = of(of_type);
                self.instance(library, of_type)
            }
            Expr::Generic(generic, argument) => {
                let (generic, argument) = (of(generic), of(argument));
                flat_map(generic, |thing| vec![thing.with_argument(argument.clone())])
            }
            Expr::Parameter { of: id, position, bound } => {
                vec![Thing::Parameter { of: Site { file, id }, position, bound: of(bound).into() }]
            }
            Expr::Content(container) => self.take_out(file, container, Foreign::content),
            Expr::Element(container) => {
                self.take_out(file, container, |container| container.element(library))
            }
            Expr::Position(tuple, position) => {
                let tuple = of(tuple);
                self.position(tuple, position)
            }
            Expr::Awaited(future) => {
                let future = of(future);
                self.awaited(file, future)
            }
            Expr::Either(first, second) => flat_map([first, second], of),
            Expr::Otherwise(first, second) => {
                let (first, is_ours) =
                    (of(first), |meaning: &Meaning<'c>| meaning.iter().any(Thing::is_ours));
                if is_ours(&first) {
                    first
                } else {
                    Some(of(second)).filter(is_ours).unwrap_or(first)
                }
            }
            Expr::Guess(guess) => [of(guess), vec![Thing::Doubt]].concat(),
            Expr::Module(spelling) => self.module(file, facts.text(spelling)),
            Expr::Namespace(name) => vec![Thing::Namespace(facts.text(name))],
            Expr::OwnFile => vec![Thing::File(file)],
            Expr::ParentModule(module) => flat_map(of(module), |module| self.parent_module(module)),
        }
    }

    fn follow_import(&mut self, file: FileId, number: u32) -> Meaning<'c> {
        let target = self.code.facts(file).imports[number as usize].target;
        self.once(Step::Import(file, number), |this| this.evaluate(file, target))
    }

    fn is_left_out(&mut self, file: FileId, condition: Condition) -> bool {
        let code = self.code;
        match code.facts(file).expression(condition) {
            Expr::Either(outer, inner) => {
                self.is_left_out(file, outer) || self.is_left_out(file, inner)
            }
            Expr::Macro(name) => {
                let nearest = self.nearest_macro(file, code.facts(file).text(name));
                nearest.is_some_and(|site| code.symbol(site).value.is_some())
            }
            other => other == Expr::Nothing,
        }
    }

    /// Code that the usual build leaves out gives way to code that it has, but is not ruled out.
    fn prefer_active<T>(
        &mut self,
        items: &mut Vec<T>,
        condition_of: impl Fn(&T) -> (FileId, Option<Condition>),
    ) -> Option<Thing<'c>> {
        let count = items.len();
        if count > 1 {
            prefer(items, |item| {
                let (file, condition) = condition_of(item);
                condition.is_none_or(|condition| !self.is_left_out(file, condition))
            });
        }
        (items.len() < count).then_some(Thing::Unknown)
    }

    /// Marks a meaning that holds several entities, of which only one can be meant.
    fn with_doubt_if_several(&self, mut meaning: Meaning<'c>) -> Meaning<'c> {
        let is_rival = |a: Site, b: Site| {
            let kinds = [a, b].map(|site| self.code.symbol(site).kind);
            kinds[0].is_callable() == kinds[1].is_callable()
                && kinds[0].is_type() == kinds[1].is_type()
                && !self.code.are_one(a, b)
        };
        let sites: Vec<_> = meaning.iter().filter_map(Thing::site).collect();
        if sites.iter().any(|site| is_rival(sites[0], *site)) {
            meaning.push(Thing::Doubt);
        }
        meaning
    }

    fn kind_of(&self, thing: &Thing<'c>) -> Option<Kind> {
        thing.site().map(|site| self.code.symbol(site).kind)
    }
}
