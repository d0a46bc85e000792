//! Where a type's members come from: its own body, blocks elsewhere, and what it inherits.

use std::rc::Rc;

use workgate_grammars::Kind;

use super::thing::{Arguments, substitute_each};
use super::{Resolver, Thing};
use crate::index::{FileId, Site};

/// Beyond this, a hierarchy is generated or runs in circles.
const MOST_ANCESTORS: usize = 256;

#[derive(Default)]
pub struct Lineage<'c> {
    /// In the order of look-up, beginning with the type itself.
    pub ancestors: Vec<Ancestor<'c>>,
    /// The names of what it inherits from libraries.
    pub foreign: Vec<&'c str>,
}

#[derive(Clone)]
pub struct Ancestor<'c> {
    pub site: Site,
    /// In terms of the type's own parameters.
    pub arguments: Arguments<'c>,
    /// Whether it is looked into together with the one before.
    pub is_peer: bool,
}

impl Lineage<'_> {
    pub fn has(&self, site: Site) -> bool {
        self.ancestors.iter().any(|ancestor| ancestor.site == site)
    }
}

impl<'c> Resolver<'c> {
    pub fn lineage(&mut self, site: Site) -> Rc<Lineage<'c>> {
        if let Some(known) = self.lineages.get(&site) {
            return Rc::clone(known);
        }
        let own = vec![Ancestor { site, arguments: Vec::new(), is_peer: false }];
        self.lineages
            .insert(site, Rc::new(Lineage { ancestors: own.clone(), foreign: Vec::new() }));

        let mut lineage = Lineage { ancestors: own, foreign: Vec::new() };
        self.afresh(|this| {
            this.add_extensions(site, &mut lineage);
            for heir in lineage.ancestors.clone() {
                this.add_bases(&heir, &mut lineage);
            }
            this.add_blankets(site.file, &mut lineage);
        });
        Rc::clone(self.lineages.entry(site).insert_entry(Rc::new(lineage)).get())
    }

    /// What the project adds to a library's type.
    pub(super) fn lineage_of_foreign(&mut self, from: FileId, name: &'c str) -> Lineage<'c> {
        let mut lineage = Lineage { ancestors: Vec::new(), foreign: vec![name] };
        let attached = if name.is_empty() { &[] } else { self.code.attachments.all(name) };
        for site in self.code.sites(attached) {
            if self.code.symbol(site).kind == Kind::Extension && self.owners(site).is_empty() {
                lineage.ancestors.push(Ancestor { site, arguments: Vec::new(), is_peer: true });
            }
        }
        for heir in lineage.ancestors.clone() {
            self.add_bases(&heir, &mut lineage);
        }
        self.add_blankets(from, &mut lineage);
        lineage
    }

    /// The project's types that a member or an extension belongs to.
    pub fn owners(&mut self, site: Site) -> Vec<Site> {
        match (self.code.symbol(site).owner, self.code.parent(site)) {
            (Some(owner), _) => {
                self.evaluate(site.file, owner).iter().filter_map(Thing::site).collect()
            }
            (None, Some(parent)) if self.code.symbol(parent).kind == Kind::Extension => {
                self.owners(parent)
            }
            (None, parent) => Vec::from_iter(parent),
        }
    }

    /// The members and extensions that are written outside of a type.
    pub fn attached_to(&mut self, site: Site) -> Rc<[Site]> {
        if let Some(known) = self.attachments.get(&site) {
            return Rc::clone(known);
        }
        self.attachments.insert(site, Rc::default());
        let mut attached = self.code.sites(self.code.attachments.all(self.code.name(site)));
        attached.retain(|each| {
            let owners = self.afresh(|this| this.owners(*each));
            owners.iter().any(|owner| self.code.are_one(*owner, site))
        });
        Rc::clone(self.attachments.entry(site).insert_entry(attached.into()).get())
    }

    /// A type's own blocks come with it, and those for its traits after it.
    fn add_extensions(&mut self, site: Site, lineage: &mut Lineage<'c>) {
        let code = self.code;
        let mut extensions = self.attached_to(site).to_vec();
        extensions.retain(|each| code.symbol(*each).kind == Kind::Extension);
        let is_for_a_trait = |each: &Site| !code.symbol(*each).bases.is_empty();
        extensions.sort_by_key(is_for_a_trait);

        let first_for_a_trait = extensions.iter().position(is_for_a_trait);
        for (place, extension) in extensions.into_iter().enumerate() {
            let arguments = self.arguments_of_extension(extension, site);
            let is_peer = Some(place) != first_for_a_trait;
            lineage.ancestors.push(Ancestor { site: extension, arguments, is_peer });
        }
    }

    /// In `impl<T> Pair<u8, T>`, the block's first parameter is the type's second.
    fn arguments_of_extension(&mut self, extension: Site, of_type: Site) -> Arguments<'c> {
        let owner =
            self.code.symbol(extension).owner.map(|owner| self.evaluate(extension.file, owner));
        let Some(Thing::Symbol(_, given)) =
            owner.and_then(|owner| owner.into_iter().find(Thing::is_ours))
        else {
            return Vec::new();
        };
        let mut arguments: Arguments<'c> = Vec::new();
        for (place, argument) in (0..).zip(given) {
            if let [Thing::Parameter { of, position, bound }] = &*argument
                && *of == extension
            {
                let position = usize::from(*position);
                arguments.resize(arguments.len().max(position + 1), [Thing::Unknown].into());
                arguments[position] =
                    [Thing::Parameter { of: of_type, position: place, bound: bound.clone() }]
                        .into();
            }
        }
        arguments
    }

    fn add_bases(&mut self, heir: &Ancestor<'c>, lineage: &mut Lineage<'c>) {
        let library = &self.code.language(heir.site.file).library;
        for base in &self.code.symbol(heir.site).bases {
            let base = self.evaluate(heir.site.file, *base);
            for object in self.instance(library, base) {
                let (base, given) = match object {
                    Thing::Object(base, given) if !self.code.are_one(base, heir.site) => {
                        (base, given)
                    }
                    Thing::OutsideObject(foreign) => {
                        lineage.foreign.push(foreign.name);
                        continue;
                    }
                    _ => continue,
                };
                let given = substitute_each(&given, heir.site, &heir.arguments);
                let inherited = self.lineage(base);
                lineage.foreign.extend(&inherited.foreign);

                // In a diamond, the shared ancestor comes after both of its heirs.
                let own = lineage.ancestors.first().map(|own| own.site);
                lineage
                    .ancestors
                    .retain(|known| Some(known.site) == own || !inherited.has(known.site));
                let room = MOST_ANCESTORS.saturating_sub(lineage.ancestors.len());
                lineage.ancestors.extend(inherited.ancestors.iter().take(room).map(|ancestor| {
                    let arguments = match ancestor.site == base {
                        true => given.clone(),
                        false => substitute_each(&ancestor.arguments, base, &given),
                    };
                    Ancestor { arguments, ..*ancestor }
                }));
            }
        }
        lineage.foreign.sort_unstable();
        lineage.foreign.dedup();
    }

    /// `impl<T: Read> ReadExt for T` holds for whatever has all of its bounds.
    fn add_blankets(&mut self, from: FileId, lineage: &mut Lineage<'c>) {
        let code = self.code;
        let is_visible =
            |site: &Site| code.language(site.file).family == code.language(from).family;
        for site in code.sites(code.attachments.all("")).into_iter().filter(is_visible) {
            let owner = code.symbol(site).owner.map(|owner| self.evaluate(site.file, owner));
            let Some([Thing::Parameter { bound, .. }]) = owner.as_deref() else { continue };
            let is_met = |bound: &Thing<'c>| match bound {
                Thing::Object(needed, _) => Some(lineage.has(*needed)),
                Thing::OutsideObject(needed) => {
                    lineage.foreign.contains(&needed.name).then_some(true)
                }
                _ => None,
            };
            let verdicts: Vec<_> = bound.iter().filter_map(is_met).collect();
            if verdicts.is_empty() || verdicts.contains(&false) {
                continue;
            }

            let blanket = Ancestor { site, arguments: Vec::new(), is_peer: false };
            let mut added = Lineage { ancestors: vec![blanket.clone()], foreign: Vec::new() };
            self.add_bases(&blanket, &mut added);
            // One that hands a trait on to references of its types adds nothing.
            if added.ancestors.get(1).is_some_and(|implemented| !lineage.has(implemented.site)) {
                added.ancestors.retain(|ancestor| !lineage.has(ancestor.site));
                lineage.ancestors.append(&mut added.ancestors);
            }
        }
    }
}
