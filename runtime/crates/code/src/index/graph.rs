//! Builds the project's dependency graph, in which every resolved reference counts towards an edge
//! between two symbols or files.
//!
//! The graph is built in parts, which are kept until a change affects them. Of a very large project
//! only a sample of the files is followed, which bounds both the time and the memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_grammars::{Expr, SymbolId, SymbolKind, Usage};
use xxhash_rust::xxh3::xxh3_64;

use super::parts::{NameKey, NameRole};
use super::reading::QUERY_POOL;
use super::resolver::{ResolvedValue, Resolver};
use super::{Codebase, DefinitionSite, FileId};

/// This many files make a part, and share one resolver and its caches.
const FILES_PER_PART: usize = 64;

/// A sample has no more references than about this.
const MAX_REFERENCES: usize = 3_000_000;
/// Beside a sample, this many files of a focus are followed.
const MAX_FOCUSED_FILES: usize = 512;

/// The graph is the edges of a project, or of a sample of its files.
pub struct DependencyGraph {
    pub edges: Vec<DependencyEdge>,
    /// This tells a caller what is missing, if not all files were followed.
    pub caveat: Option<String>,
}

/// These are the parts of the graph that have been built, by their numbers.
#[derive(Default)]
pub(super) struct GraphParts(BTreeMap<usize, Arc<GraphPart>>);

/// A part has the edges that start in some files, and knows what they were worked out from.
struct GraphPart {
    files: Vec<FileId>,
    edges: Vec<DependencyEdge>,
    /// These two are sorted.
    dependencies: Vec<FileId>,
    keys_looked_up: Vec<NameKey>,
}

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
    /// Returns the graph. If it is of a sample, the files in `focus` are followed too. A call that
    /// is repeated after it ran out of time goes on where that one stopped.
    pub fn dependency_graph(
        &self,
        focus: &BTreeSet<FileId>,
        context: &CallContext,
    ) -> Result<DependencyGraph> {
        context.report("following the references between files");

        // The sample goes by the paths, so that it stays the same through edits.
        let share = self.state.reference_count.div_ceil(MAX_REFERENCES).next_power_of_two() as u64;
        let is_in_sample =
            |file: &FileId| xxh3_64(self.path(*file).as_bytes()).is_multiple_of(share);
        let (sample, mut others): (Vec<_>, Vec<_>) = self.files().partition(is_in_sample);
        let file_count = sample.len() + others.len();
        self.count_work(file_count);
        others.retain(|file| focus.contains(file));
        others.truncate(MAX_FOCUSED_FILES);

        let chunks = sample.chunks(FILES_PER_PART).chain(others.chunks(FILES_PER_PART));
        let parts = Vec::from_iter(chunks).into_par_iter().enumerate();
        let parts = parts.map(|(number, files)| self.graph_part(number, files, context));
        let parts: Vec<_> = QUERY_POOL.install(|| parts.collect::<Result<_>>())?;

        let followed_count = sample.len() + others.len();
        let caveat = (followed_count < file_count).then(|| {
            format!(
                "Partial: the project is so large that only the uses in {followed_count} of its \
                 {file_count} source files were followed: one in {share}, and up to \
                 {MAX_FOCUSED_FILES} of a focus. find_references looks in all."
            )
        });
        let edges: Vec<_> = parts.iter().map(|part| part.edges.as_slice()).collect();
        Ok(DependencyGraph { edges: edges.concat(), caveat })
    }

    fn graph_part(
        &self,
        number: usize,
        files: &[FileId],
        context: &CallContext,
    ) -> Result<Arc<GraphPart>> {
        let built = self.state.graph_parts.lock().0.get(&number).cloned();
        if let Some(part) = built.filter(|part| part.files == files) {
            return Ok(part);
        }

        let code = self.fork();
        let mut resolver = Resolver::new(&code, context);
        let mut edges = Vec::new();
        for &file in files {
            let mut collector = EdgeCollector::new(&code, file);
            collector.add_imports(&mut resolver);
            collector.add_inheritance(&mut resolver);
            collector.add_references(&mut resolver);
            edges.extend(collector.edges);
            context.check()?;
        }
        edges.shrink_to_fit();

        let part = Arc::new(GraphPart {
            files: files.to_vec(),
            edges,
            dependencies: code.dependencies(),
            keys_looked_up: code.keys_looked_up(),
        });
        self.state.graph_parts.lock().0.insert(number, Arc::clone(&part));
        Ok(part)
    }
}

impl GraphParts {
    /// Drops the parts that have read a changed file, or would now find one under a `gained` key.
    pub(super) fn drop_affected(&mut self, changed: &[FileId], gained: &[NameKey]) {
        self.0.retain(|_, part| {
            !changed.iter().any(|file| part.dependencies.binary_search(file).is_ok())
                && !gained.iter().any(|key| part.keys_looked_up.binary_search(key).is_ok())
        });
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
            let is_anywhere = |role, name| !code.files_with(role, name).is_empty();
            let may_be_in_project = is_anywhere(NameRole::Definition, target_name)
                || is_anywhere(NameRole::Field, target_name)
                || is_anywhere(NameRole::Import, facts.text(reference.name));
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
