//! The places that mean a symbol, each with how sure that is. A place whose meaning is unknown is
//! never dropped; only one that is known to mean something else is.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_grammars::{Expr, Kind, Reference, Usage};

use super::resolver::{Foreign, Resolver, Thing};
use super::{Codebase, Entity, FileId, Site};

/// A receiver that may be of more other types than this says little about any one of them.
const MOST_RIVALS: usize = 3;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    Resolved,
    Possible,
}

#[derive(Clone, Copy)]
pub struct Mention<'c> {
    pub file: FileId,
    pub reference: &'c Reference,
    pub confidence: Confidence,
    /// For an outgoing one, what it means.
    pub target: Option<Site>,
    /// Whether its receiver may as well have a namesake from another type.
    pub is_shared: bool,
}

pub struct Finder<'c> {
    code: &'c Codebase,
    resolver: Resolver<'c>,
    context: &'c CallContext,
    kinship: FxHashMap<(Site, Site), bool>,
}

impl<'c> Finder<'c> {
    pub fn new(code: &'c Codebase, context: &'c CallContext) -> Self {
        Self { code, resolver: Resolver::new(code), context, kinship: FxHashMap::default() }
    }

    /// The resolved ones first, and then by place.
    pub fn incoming(&mut self, entity: &Entity) -> Result<Vec<Mention<'c>>> {
        let code = self.code;
        let (mut names, mut mentions) = (vec![code.name(entity.main)], Vec::new());
        let mut done = 0;
        while let Some(&name) = names.get(done) {
            for Site { file, id: spelling } in code.sites(code.mentions.all(name)) {
                if code.language(file).family != code.language(entity.main.file).family {
                    continue;
                }
                self.context.check()?;
                for alias in self.aliases(file, spelling, entity) {
                    names.extend((!names.contains(&alias)).then_some(alias));
                }

                // An import inside a function hands its target on to each use of its alias.
                let facts = code.facts(file);
                let fits = |reference: &&Reference| {
                    reference.name == spelling
                        || facts.last_name_id(reference.target) == Some(spelling)
                };
                for reference in facts.references.iter().filter(fits) {
                    mentions.extend(self.judge(file, reference, entity, done > 0));
                }
            }
            done += 1;
        }

        // In `const { size } = box`, the definition is a key as well, which means something else.
        mentions.retain(|Mention { file, reference, .. }| {
            let is_there =
                |own: &Site| own.file == *file && code.symbol(*own).name_at == reference.at;
            reference.shorthand.is_none() || !entity.sites.iter().any(is_there)
        });

        let place = |mention: &Mention<'c>| (code.path(mention.file), mention.reference.at);
        mentions.sort_by_key(|mention| (place(mention), mention.confidence));
        mentions.dedup_by_key(|mention| place(mention));
        mentions.sort_by_key(|mention| mention.confidence);
        Ok(mentions)
    }

    /// The places in a symbol's text that mean another of the project's symbols, or may.
    pub fn outgoing(&mut self, site: Site) -> Vec<Mention<'c>> {
        let (code, file) = (self.code, site.file);
        let (facts, symbol) = (code.facts(file), code.symbol(site));
        let inside = facts
            .references
            .iter()
            .filter(|reference| (symbol.start_line..=symbol.end_line).contains(&reference.at.line));

        let mut mentions = Vec::new();
        for reference in inside {
            let meaning = self.resolver.target_of(file, reference);
            let target =
                meaning.iter().filter_map(Thing::site).find(|site| code.symbol(*site).is_shown());
            let has_a_namesake = || !code.definitions.all(facts.text(reference.name)).is_empty();
            let confidence = match target {
                Some(_) if !meaning.contains(&Thing::Doubt) => Confidence::Resolved,
                Some(_) => Confidence::Possible,
                None if meaning.contains(&Thing::Unknown) && has_a_namesake() => {
                    Confidence::Possible
                }
                None => continue,
            };
            let target = target.filter(|_| confidence == Confidence::Resolved);
            mentions.push(Mention { file, reference, confidence, target, is_shared: false });
        }
        mentions.sort_by_key(|mention| mention.confidence);
        mentions
    }

    /// What a type or a module declares, wherever that is written.
    pub fn members(&mut self, site: Site) -> Vec<Site> {
        let code = self.code;
        let attached = self.resolver.attached_to(site);
        let (blocks, mut members): (Vec<_>, Vec<_>) =
            attached.iter().partition(|each| code.symbol(**each).kind == Kind::Extension);
        for body in [site].into_iter().chain(blocks) {
            let symbols = code.facts(body.file).shown().map(|id| Site { id, ..body });
            members.extend(symbols.filter(|member| code.parent(*member) == Some(body)));
        }
        members.sort_by_key(|member| (member.file != site.file, code.path(member.file), member.id));
        members
    }

    /// The entity with all that it overrides, all that override those, and so on.
    pub fn family(&mut self, entity: &Entity) -> Result<Entity> {
        let code = self.code;
        let mut others = code.sites(code.definitions.all(code.name(entity.main)));
        others.retain(|other| !entity.sites.contains(other));

        let mut family = entity.clone();
        let mut done = 0;
        while let Some(&member) = family.sites.get(done) {
            self.context.check()?;
            let is_kin = |other: &mut Site| {
                code.are_one(member, *other)
                    || self.overrides(member, *other)
                    || self.overrides(*other, member)
            };
            family.sites.extend(others.extract_if(.., is_kin));
            done += 1;
        }
        Ok(family)
    }

    /// The members that override or implement this one.
    pub fn overriders(&mut self, site: Site) -> Vec<Site> {
        let mut others = self.code.sites(self.code.definitions.all(self.code.name(site)));
        others.retain(|other| self.overrides(*other, site));
        others
    }

    /// The namesakes outside a family that an interface in it may stand for, or the reverse.
    pub fn lookalikes(&mut self, family: &Entity) -> Vec<Site> {
        let mut others = self.code.sites(self.code.definitions.all(self.code.name(family.main)));
        others.retain(|other| {
            !family.sites.contains(other)
                && family.sites.iter().any(|site| self.may_fit(*site, *other))
        });
        others
    }

    /// The members that are named after the entity, as constructors and destructors are.
    pub fn constructors(&mut self, entity: &Entity) -> Vec<Site> {
        let (code, name) = (self.code, self.code.name(entity.main));
        let mut members = code.sites(
            &[code.definitions.all(name), code.definitions.all(&format!("~{name}"))].concat(),
        );
        members.retain(|site| {
            (code.is_named_after_its_type(*site) || code.name(*site) != name)
                && self.resolver.owners(*site).iter().any(|owner| entity.sites.contains(owner))
        });
        members
    }

    /// A symbol that the entity would hide, override or collide with if it had this name.
    pub fn neighbour_named(&mut self, entity: &Entity, name: &str) -> Option<Site> {
        let code = self.code;
        let mut others = code
            .sites(code.definitions.all(name))
            .into_iter()
            .filter(|other| code.symbol(*other).is_shown());
        others.find(|&other| {
            entity.sites.iter().any(|&site| {
                let (owners, other_owners) =
                    (self.resolver.owners(site), self.resolver.owners(other));
                let is_beside =
                    owners == other_owners && (site.file == other.file || !owners.is_empty());
                is_beside || self.overrides(site, other) || self.overrides(other, site)
            })
        })
    }

    /// The names that a file's imports give the entity, where they spell it in one way.
    fn aliases(&mut self, file: FileId, spelling: u32, entity: &Entity) -> Vec<&'c str> {
        let facts = self.code.facts(file);
        let mut aliases = Vec::new();
        for import in &facts.imports {
            if let Some(alias) = import.name.filter(|alias| *alias != spelling)
                && facts.last_name_id(import.target) == Some(spelling)
                && self
                    .resolver
                    .evaluate(file, import.target)
                    .iter()
                    .filter_map(Thing::site)
                    .any(|site| entity.sites.contains(&site))
            {
                aliases.push(facts.text(alias));
            }
        }
        aliases
    }

    fn judge(
        &mut self,
        file: FileId,
        reference: &'c Reference,
        entity: &Entity,
        is_by_alias: bool,
    ) -> Option<Mention<'c>> {
        let meaning = self.resolver.target_of(file, reference);
        let (own, others): (Vec<_>, Vec<_>) =
            meaning.iter().filter_map(Thing::site).partition(|site| entity.sites.contains(site));

        let confidence = if !own.is_empty() {
            if meaning.contains(&Thing::Doubt) || others.len() > MOST_RIVALS {
                Confidence::Possible
            } else {
                Confidence::Resolved
            }
        } else if !is_by_alias
            && meaning.iter().any(|thing| self.may_be(thing, file, reference, entity.main))
        {
            Confidence::Possible
        } else {
            return None;
        };
        Some(Mention { file, reference, confidence, target: None, is_shared: !others.is_empty() })
    }

    /// Whether a place that seems to mean `thing` may reach `wanted` when the code runs.
    fn may_be(
        &mut self,
        thing: &Thing<'c>,
        file: FileId,
        reference: &Reference,
        wanted: Site,
    ) -> bool {
        let (code, facts) = (self.code, self.code.facts(file));
        let is_a_member = matches!(code.symbol(wanted).kind, Kind::Method | Kind::Field);
        let expression = facts.expression(reference.target);
        let is_called_field = reference.usage == Usage::Call
            && code.symbol(wanted).kind == Kind::Field
            && code.language(file).lookup.keeps_fields_apart;
        match thing {
            _ if is_called_field => false,
            Thing::Unknown | Thing::Doubt => match expression {
                Expr::Key(..) => code.symbol(wanted).kind.is_data() && is_a_member,
                Expr::Name(..) | Expr::Macro(_) => {
                    !is_a_member
                        || code.language(file).lookup.own_members
                            == workgate_grammars::OwnMembers::Everywhere
                }
                _ => true,
            },
            Thing::Symbol(other, _) => {
                // `super.name` never reaches an override.
                let is_fixed = match expression {
                    Expr::Member(object, _) => {
                        matches!(facts.expression(object), Expr::Inherited(_))
                    }
                    _ => false,
                };
                self.overrides(*other, wanted)
                    || (!is_fixed
                        && (self.overrides(wanted, *other) || self.may_fit(wanted, *other)))
            }
            // An import that was not found may have been meant for this file.
            Thing::Outside(foreign) if !is_a_member => {
                let stems = code
                    .path(wanted.file)
                    .names()
                    .filter_map(|name| name.split(|byte| *byte == b'.').next());
                stems.rev().take(2).any(|stem| stem == foreign.owner.as_bytes())
            }
            Thing::Outside(foreign) | Thing::Provided(foreign) => {
                is_a_member && self.may_provide(foreign, wanted)
            }
            _ => false,
        }
    }

    fn overrides(&mut self, heir: Site, base: Site) -> bool {
        let is_member = |site: Site| {
            matches!(
                self.code.symbol(site).kind,
                Kind::Method | Kind::Field | Kind::Constant | Kind::Type
            )
        };
        let is_field = |site: Site| self.code.symbol(site).kind == Kind::Field;
        let lookup = self.code.language(heir.file).lookup;
        let is_apart = lookup.keeps_fields_apart && is_field(heir) != is_field(base);
        if !is_member(heir)
            || !is_member(base)
            || is_apart
            || lookup.constructor == Some(self.code.name(heir))
        {
            return false;
        }
        if let Some(known) = self.kinship.get(&(heir, base)) {
            return *known;
        }

        let bases = match self
            .code
            .parent(base)
            .filter(|parent| self.code.symbol(*parent).kind == Kind::Extension)
        {
            // Nothing overrides what a block gives one type.
            Some(_) => Vec::new(),
            None => self.resolver.owners(base),
        };
        let overrides = self.bodies_of(heir).into_iter().any(|body| {
            let lineage = self.resolver.lineage(body);
            bases.iter().any(|base| *base != body && lineage.has(*base))
        });
        *self.kinship.entry((heir, base)).or_insert(overrides)
    }

    /// Where types fit interfaces without saying so, any method may be the one behind an interface.
    fn may_fit(&self, a: Site, b: Site) -> bool {
        let is_member =
            |site: Site| matches!(self.code.symbol(site).kind, Kind::Method | Kind::Field);
        let is_declared = |site: Site| {
            let parent = self.code.parent(site).map(|parent| self.code.symbol(parent).kind);
            matches!(parent, Some(Kind::Interface | Kind::Type))
        };
        let languages = [a, b].map(|site| self.code.language(site.file));
        languages[0].lookup.is_structural
            && languages[0].family == languages[1].family
            && is_member(a)
            && is_member(b)
            && (is_declared(a) || is_declared(b))
    }

    /// Whether a member of a library's type may be the project's, by a trait or an override.
    fn may_provide(&mut self, member: &Foreign<'c>, wanted: Site) -> bool {
        let parent = self.code.parent(wanted).map(|parent| self.code.symbol(parent).kind);
        parent == Some(Kind::Trait)
            || self.resolver.owners(wanted).is_empty()
            || self
                .bodies_of(wanted)
                .into_iter()
                .any(|body| self.resolver.lineage(body).foreign.contains(&member.owner))
    }

    /// What a member inherits through: its block where it has one, else its type.
    fn bodies_of(&mut self, member: Site) -> Vec<Site> {
        match self.code.symbol(member).owner {
            Some(_) => self.resolver.owners(member),
            None => Vec::from_iter(self.code.parent(member)),
        }
    }
}

impl std::fmt::Display for Confidence {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}
