//! Every resolved reference of the project, as links between symbols and files.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_grammars::{Expr, Kind, SymbolId, Usage};

use super::resolver::{Resolver, Thing};
use super::{Codebase, FileId};

/// The files that share one resolver. It is fixed, so that results do not depend on the cores.
const FILES_AT_ONCE: usize = 256;

/// A symbol, or with none the top level of a file.
pub type End = (FileId, Option<SymbolId>);

#[derive(Clone, Copy)]
pub struct Link {
    pub from: End,
    pub to: End,
    pub relation: Relation,
    pub count: u32,
}

/// The most telling comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Import,
    Inherit,
    Call,
    Reference,
}

impl Codebase {
    /// By the file that they come from. They are worked out once for each state of the index.
    pub fn links(&self) -> &[Link] {
        self.links.get_or_init(|| {
            let files: Vec<_> = self.files().collect();
            let links_of = |files: &[FileId]| {
                let mut resolver = Resolver::new(self);
                files
                    .iter()
                    .flat_map(|file| self.links_from(*file, &mut resolver))
                    .collect::<Vec<_>>()
            };
            files.par_chunks(FILES_AT_ONCE).flat_map_iter(links_of).collect()
        })
    }

    fn links_from<'c>(&'c self, file: FileId, resolver: &mut Resolver<'c>) -> Vec<Link> {
        let facts = self.facts(file);
        let (mut links, mut places) = (Vec::<Link>::new(), FxHashMap::default());
        let mut add = |within: Option<SymbolId>, meaning: &[Thing<'c>], relation| {
            let ends =
                meaning.iter().filter(|_| !meaning.contains(&Thing::Doubt)).filter_map(|thing| {
                    match *thing {
                        Thing::Symbol(site, _) if self.symbol(site).is_shown() => {
                            Some((site.file, Some(site.id)))
                        }
                        Thing::File(other) if relation == Relation::Import && other != file => {
                            Some((other, None))
                        }
                        _ => None,
                    }
                });
            for to in ends {
                let place = *places.entry((within, to, relation)).or_insert_with(|| {
                    links.push(Link { from: (file, within), to, relation, count: 0 });
                    links.len() - 1
                });
                links[place].count += 1;
            }
        };

        // The files of one package see each other without depending on each other.
        let is_own_package = |target| match facts.expression(target) {
            Expr::Module(spelling) => facts.text(spelling) == ".",
            _ => false,
        };
        for import in facts.imports.iter().filter(|import| !is_own_package(import.target)) {
            add(None, &resolver.evaluate(file, import.target), Relation::Import);
        }
        for (id, symbol) in (0..)
            .zip(&facts.symbols)
            .filter(|(_, symbol)| !symbol.is_local && !symbol.bases.is_empty())
        {
            let heir = match symbol.kind {
                Kind::Extension => resolver
                    .owners(super::Site { file, id })
                    .iter()
                    .find(|owner| owner.file == file)
                    .map(|owner| owner.id),
                _ => Some(id),
            };
            for base in &symbol.bases {
                add(heir, &resolver.evaluate(file, *base), Relation::Inherit);
            }
        }
        for reference in &facts.references {
            let relation = match reference.usage {
                Usage::Call => Relation::Call,
                Usage::Import => Relation::Import,
                Usage::Reference => Relation::Reference,
            };
            if !self
                .definitions
                .all(facts.last_name(reference.target).unwrap_or_default())
                .is_empty()
                || !self.bindings.all(facts.text(reference.name)).is_empty()
            {
                add(reference.within, &resolver.target_of(file, reference), relation);
            }
        }
        links
    }
}

impl std::fmt::Display for Relation {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}
