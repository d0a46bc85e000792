//! What a person means by one symbol: a definition with its prototypes, overloads and accessors.

use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_grammars::{Facts, Kind, SymbolId};
use workgate_workspace::WorkspacePath;

use super::{Codebase, FileId, Site};

const MOST_CANDIDATES_NAMED: usize = 12;

#[derive(Clone)]
pub struct Entity {
    /// The one that is shown: the definition, where there is one.
    pub main: Site,
    pub sites: Vec<Site>,
}

/// A symbol as a caller names it.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// A plain or a qualified name.
    pub symbol: &'a str,
    /// The file of the definition, or a folder above it.
    pub within: &'a WorkspacePath,
    /// Any line of the definition.
    pub line: Option<u32>,
}

impl Wanted<'_> {
    pub fn plain_name(self) -> String {
        dotted(self.symbol).rsplit('.').next().unwrap_or_default().to_owned()
    }

    /// The definitions in one file that fit. There, `add` means the function and not the method,
    /// which can be called `Node.add`.
    pub fn definitions_in(self, facts: &Facts) -> Vec<SymbolId> {
        let (name, dotted) = (self.plain_name(), dotted(self.symbol));
        let mut found: Vec<_> = facts
            .shown()
            .filter(|id| facts.name_of(*id) == name && self.fits(facts, *id, &dotted))
            .collect();
        if found.iter().any(|id| facts.qualified_name(*id) == dotted) {
            found.retain(|id| facts.qualified_name(*id) == dotted);
        }
        found
    }

    fn fits(self, facts: &Facts, id: SymbolId, dotted: &str) -> bool {
        let symbol = facts.symbol(id);
        symbol.is_shown()
            && self.line.is_none_or(|line| (symbol.start_line..=symbol.end_line).contains(&line))
            && (!dotted.contains('.')
                || format!(".{}", facts.full_name(id)).ends_with(&format!(".{dotted}")))
    }
}

impl Codebase {
    /// The one entity that fits.
    pub fn find(&self, wanted: Wanted<'_>) -> Result<Entity> {
        let mut entities = self.all_named(wanted);
        if let [first, others @ ..] = &entities[..]
            && !others.is_empty()
            && others.iter().all(|other| other.main.file == first.main.file)
        {
            let preferred = wanted.definitions_in(self.facts(first.main.file));
            entities.retain(|entity| preferred.contains(&entity.main.id));
        }

        match entities.len() {
            0 => Err(self.no_such_symbol(wanted)),
            1 => Ok(entities.remove(0)),
            _ => Err(self.ambiguous(wanted.symbol, entities.iter().map(|entity| entity.main))),
        }
    }

    /// Every entity that fits, by path.
    pub fn all_named(&self, wanted: Wanted<'_>) -> Vec<Entity> {
        let dotted = dotted(wanted.symbol);
        let name = dotted.rsplit('.').next().unwrap_or_default();
        let fits = |site: &Site| {
            self.path(site.file).is_within(wanted.within)
                && wanted.fits(self.facts(site.file), site.id, &dotted)
        };
        let mut sites: Vec<_> =
            self.sites(self.definitions.all(name)).into_iter().filter(fits).collect();
        // A constructor that has its class's name is asked for as `Point.Point`.
        if name == dotted && !sites.iter().all(|site| self.is_named_after_its_type(*site)) {
            sites.retain(|site| !self.is_named_after_its_type(*site));
        }
        sites.sort_by_key(|site| self.remoteness(*site));

        let mut entities: Vec<Entity> = Vec::new();
        let mut taken = rustc_hash::FxHashSet::default();
        for site in sites {
            if !taken.contains(&site) {
                let mut entity = self.entity(site);
                if wanted.line.is_some() || self.path(site.file) == wanted.within {
                    entity.main = site;
                }
                taken.extend(entity.sites.iter().copied());
                entities.push(entity);
            }
        }
        entities
    }

    pub fn entity(&self, site: Site) -> Entity {
        let name = self.name(site);
        let mut sites = match self.language(site.file).lookup.is_linked {
            true => self.sites(self.definitions.all(name)),
            false => {
                self.definitions.in_file(name, site.file).map(|id| Site { id, ..site }).collect()
            }
        };
        sites.retain(|other| self.are_one(site, *other));
        let defined = sites.iter().copied().filter(|other| !self.symbol(*other).is_declaration);
        let main = defined.min_by_key(|other| (other.file != site.file, self.remoteness(*other)));
        Entity { main: main.unwrap_or(site), sites }
    }

    /// A body says more than its prototype, and a method more than a field that binds it.
    fn remoteness(&self, site: Site) -> impl Ord + use<> {
        (self.symbol(site).is_declaration, self.symbol(site).kind == Kind::Field)
    }

    /// The line at which a file's top level defines or imports a name.
    pub fn line_binding(&self, file: FileId, name: &str) -> Option<u32> {
        let facts = self.facts(file);
        let symbols = self.definitions.in_file(name, file).map(|id| facts.symbol(id));
        let defined = symbols.filter(|symbol| {
            symbol.is_shown() && symbol.parent.is_none() && symbol.owner.is_none()
        });
        let imported =
            self.bindings.in_file(name, file).map(|number| facts.imports[number as usize].line);
        defined.map(|symbol| symbol.name_at.line).chain(imported).next()
    }

    fn ambiguous(&self, name: &str, sites: impl ExactSizeIterator<Item = Site>) -> Error {
        let count = sites.len();
        let candidates = sites.map(|site| {
            let symbol = self.symbol(site);
            let (name, path) = (self.qualified_name(site), self.path(site.file));
            format!("\n{} {name} at {path}:{}", symbol.kind, symbol.name_at.line)
        });
        Error::new(
            Code::Ambiguous,
            format!(
                "`{name}` fits {count} symbols:{}",
                wording::some_of(candidates, MOST_CANDIDATES_NAMED)
            )
            .replace(", \n", "\n"),
            "Give the qualified name, or add the definition's `path`, and if need be its `line`.",
        )
    }

    pub(super) fn are_one(&self, a: Site, b: Site) -> bool {
        let (first, second) = (self.symbol(a), self.symbol(b));
        if a == b || !first.is_shown() || !second.is_shown() || self.name(a) != self.name(b) {
            return a == b;
        }
        if a.file == b.file {
            let is_apart = self.language(a.file).lookup.keeps_fields_apart
                && (first.kind == Kind::Field) != (second.kind == Kind::Field);
            let facts = self.facts(a.file);
            return !is_apart && facts.full_name(a.id) == facts.full_name(b.id);
        }
        let is_split = first.is_declaration
            || second.is_declaration
            || (first.kind == Kind::Module && second.kind == Kind::Module);
        is_split
            && self.is_linked(a)
            && self.is_linked(b)
            && self.qualified_name(a) == self.qualified_name(b)
    }

    /// Whether other files can mean it without having seen it.
    pub(super) fn is_linked(&self, site: Site) -> bool {
        let symbol = self.symbol(site);
        let is_private = symbol.kind != Kind::Method
            && self.facts(site.file).text(symbol.signature).starts_with("static ");
        self.language(site.file).lookup.is_linked && !is_private
    }

    pub(super) fn is_named_after_its_type(&self, site: Site) -> bool {
        let (facts, symbol) = (self.facts(site.file), self.symbol(site));
        let owner = symbol.owner.and_then(|owner| facts.last_name(owner));
        symbol.kind == Kind::Method
            && self.language(site.file).lookup.own_members
                == workgate_grammars::OwnMembers::Everywhere
            && owner.or(symbol.parent.map(|parent| facts.name_of(parent))) == Some(self.name(site))
    }

    fn no_such_symbol(&self, wanted: Wanted<'_>) -> Error {
        let everywhere = WorkspacePath::root();
        let near = self.matching(&wanted.plain_name(), &everywhere).into_iter().take(5);
        let near: Vec<_> = near
            .map(|site| format!("{} in {}", self.qualified_name(site), self.path(site.file)))
            .collect();

        let place =
            if wanted.within.is_root() { String::new() } else { format!(" in {}", wanted.within) };
        let line = wanted.line.map(|line| format!(" at line {line}")).unwrap_or_default();
        let mut hint = self.summary().caveats();
        hint.push(match near.is_empty() {
            true => "Locals and libraries' symbols are not indexed. Try search_text.".to_owned(),
            false => format!("Did you mean: {}?", wording::list(near)),
        });
        Error::new(
            Code::NotFound,
            format!("there is no symbol `{}`{place}{line}", wanted.symbol),
            hint.join(" "),
        )
    }
}

/// A qualified name as any language spells it, in the one spelling that results have.
pub(super) fn dotted(name: &str) -> String {
    let name = name.trim().trim_end_matches("()");
    name.replace("::", ".").replace(['\\', '/'], ".")
}
