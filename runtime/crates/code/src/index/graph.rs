//! Builds the project's dependency graph, in which every resolved reference counts towards an edge
//! between two symbols or files.

use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_grammars::{Expr, SymbolId, SymbolKind, Usage};

use super::reading::new_thread_pool;
use super::resolver::{ResolvedValue, Resolver};
use super::{Codebase, DefinitionSite, FileId};

/// This many files share one resolver and its caches. The number is fixed, so that results do not
/// depend on the number of cores.
const FILES_PER_RESOLVER: usize = 256;

/// The graph has its own threads, so that neither a search nor the parser waits for it.
static GRAPH_POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(new_thread_pool);

/// A node of the graph is a symbol of a file, or with `None` the top level of that file.
pub(super) type GraphNode = (FileId, Option<SymbolId>);

/// An edge says that one node of the graph uses another.
#[derive(Clone, Copy)]
pub struct DependencyEdge {
    pub from: GraphNode,
    pub to: GraphNode,
    pub relation: Relation,
    /// The number of uses that the edge stands for.
    pub count: u32,
}

/// A relation is the way in which one node uses another. The most informative sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Import,
    Inherit,
    Call,
    Reference,
}

/// The collector gathers the edges that start in one file.
struct EdgeCollector<'c> {
    code: &'c Codebase,
    file: FileId,
    edges: Vec<DependencyEdge>,
    /// The position in `edges` of the edge with a given start, end and relation.
    positions: FxHashMap<(GraphNode, GraphNode, Relation), usize>,
}

impl Codebase {
    /// Returns all edges of the graph, sorted by the path of the file in which they start. They are
    /// worked out once for each state of the index, and a call that is repeated after it ran out of
    /// time goes on where that one stopped.
    pub fn dependency_edges(&self, context: &CallContext) -> Result<Vec<DependencyEdge>> {
        context.report("following the references between files");
        let files: Vec<_> = self.files().collect();
        let part = |(number, files): (usize, &[FileId])| {
            if let Some(cached) = self.cached_edges.lock().get(&number) {
                return Ok(Arc::clone(cached));
            }
            let edges: Arc<[_]> = self.edges_from(files, context)?.into();
            self.cached_edges.lock().insert(number, Arc::clone(&edges));
            Ok(edges)
        };

        let chunks = files.par_chunks(FILES_PER_RESOLVER).enumerate();
        let parts: Vec<_> = GRAPH_POOL.install(|| chunks.map(part).collect::<Result<_>>())?;
        Ok(parts.concat())
    }

    fn edges_from(&self, files: &[FileId], context: &CallContext) -> Result<Vec<DependencyEdge>> {
        let mut resolver = Resolver::new(self, context);
        let mut edges = Vec::new();
        for &file in files {
            let mut collector = EdgeCollector::new(self, file);
            collector.add_imports(&mut resolver);
            collector.add_inheritance(&mut resolver);
            collector.add_references(&mut resolver);
            edges.extend(collector.edges);
            context.check()?;
        }
        Ok(edges)
    }
}

impl<'c> EdgeCollector<'c> {
    fn new(code: &'c Codebase, file: FileId) -> Self {
        Self { code, file, edges: Vec::new(), positions: FxHashMap::default() }
    }

    fn add_imports(&mut self, resolver: &mut Resolver<'c>) {
        let facts = self.code.facts(self.file);
        for import in &facts.imports {
            // The files of a Go package see each other through an implied import of `.`, but do
            // not depend on each other for that.
            if let Expr::Module(spelling) = facts.expression(import.target)
                && facts.text(spelling) == "."
            {
                continue;
            }

            let targets = resolver.evaluate(self.file, import.target);
            self.add(None, &targets, Relation::Import);
        }
    }

    fn add_inheritance(&mut self, resolver: &mut Resolver<'c>) {
        let file = self.file;
        let facts = self.code.facts(file);
        for (id, symbol) in (0..).zip(&facts.symbols) {
            if symbol.is_local || symbol.bases.is_empty() {
                continue;
            }

            // For `impl Trait for User`, the edge starts at `User` if that is defined in this
            // file, and otherwise at the file's top level.
            let subtype = if symbol.kind == SymbolKind::Extension {
                let owners = resolver.owners(DefinitionSite { file, id });
                owners.into_iter().find(|owner| owner.file == file).map(|owner| owner.id)
            } else {
                Some(id)
            };
            for &base in &symbol.bases {
                let targets = resolver.evaluate(file, base);
                self.add(subtype, &targets, Relation::Inherit);
            }
        }
    }

    fn add_references(&mut self, resolver: &mut Resolver<'c>) {
        let code = self.code;
        let facts = code.facts(self.file);
        for reference in &facts.references {
            // A name that the project neither defines nor imports is not worth resolving.
            let target_name = facts.last_name(reference.target).unwrap_or_default();
            let may_be_in_project = code.definitions.contains(target_name)
                || code.imports.contains(facts.text(reference.name));
            if !may_be_in_project {
                continue;
            }

            let relation = match reference.usage {
                Usage::Call => Relation::Call,
                Usage::Import => Relation::Import,
                Usage::Reference => Relation::Reference,
            };
            let targets = resolver.target_of(self.file, reference);
            self.add(reference.within, &targets, relation);
        }
    }

    /// Counts one use of each target by the symbol `within`, unless the targets are uncertain.
    fn add(&mut self, within: Option<SymbolId>, targets: &[ResolvedValue<'c>], relation: Relation) {
        if targets.contains(&ResolvedValue::Uncertain) {
            return;
        }

        let from = (self.file, within);
        for target in targets {
            let to = match *target {
                ResolvedValue::Symbol(site, _) if self.code.symbol(site).is_shown() => {
                    (site.file, Some(site.id))
                }
                ResolvedValue::File(file) if relation == Relation::Import && file != self.file => {
                    (file, None)
                }
                _ => continue,
            };

            let position = *self.positions.entry((from, to, relation)).or_insert_with(|| {
                self.edges.push(DependencyEdge { from, to, relation, count: 0 });
                self.edges.len() - 1
            });
            self.edges[position].count += 1;
        }
    }
}

impl std::fmt::Display for Relation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
