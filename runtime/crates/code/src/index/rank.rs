//! Ranks files and symbols by how much they matter, with PageRank over the dependencies between
//! files. A file ranks high if files of high rank use it.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use workgate_base::context::CallContext;
use workgate_base::error::Result;

use super::{Codebase, DefinitionSite, DependencyEdge, DependencyGraph, FileId};

/// In each iteration, a file passes this share of its rank on to the files that it uses.
const DAMPING: f64 = 0.85;
/// With a focus, less rank is passed on, so that the focus's neighbours outrank the project's core.
const FOCUSED_DAMPING: f64 = 0.5;
const ITERATIONS: usize = 30;
/// Tests are many, and say less than other code about what a project is built on.
const TEST_FILE_WEIGHT: f64 = 0.1;
/// With a focus, the initial rank of every other file is divided by this.
const UNFOCUSED_DIVISOR: f64 = 100.0;

/// A ranking says which files and symbols of a project matter most.
pub struct Ranking {
    /// All files. Those in the focus come first, and then the others by falling rank.
    pub files: Vec<FileId>,
    /// This says so if the ranks rest on only a part of the project.
    pub caveat: Option<String>,
    /// The edges between different files.
    edges: Vec<DependencyEdge>,
    /// The rank that a file passes along an edge of weight 1, indexed by file id.
    rank_per_weight: Vec<f64>,
}

/// A flow is a path along which one file passes rank to another. Its ends are file ids.
struct Flow {
    from: usize,
    to: usize,
    weight: f64,
}

impl Ranking {
    /// Returns the rank that flows from other files into each symbol of these files.
    pub fn of_symbols_in(&self, files: &[FileId]) -> FxHashMap<DefinitionSite, f64> {
        let files: FxHashSet<_> = files.iter().collect();
        let mut ranks = FxHashMap::default();
        for edge in self.edges.iter().filter(|edge| files.contains(&edge.to.0)) {
            let (file, Some(id)) = edge.to else { continue };
            let inflow = self.rank_per_weight[edge.from.0 as usize] * weight_of(edge);
            *ranks.entry(DefinitionSite { file, id }).or_insert(0.0) += inflow;
        }
        ranks
    }
}

impl Codebase {
    /// Ranks the project as seen from the files in `focus`, or as a whole if that is empty.
    pub fn rank(&self, focus: &BTreeSet<FileId>, context: &CallContext) -> Result<Ranking> {
        let DependencyGraph { mut edges, caveat } = self.dependency_graph(focus, context)?;
        edges.retain(|edge| edge.from.0 != edge.to.0);

        // The vectors below are indexed by file id.
        let mut files: Vec<_> = self.files().collect();
        let id_count = files.iter().max().map_or(0, |highest| *highest as usize + 1);

        let flows = flows_along(&edges, focus);
        let mut total_outflow = vec![0.0; id_count];
        for flow in &flows {
            total_outflow[flow.from] += flow.weight;
        }

        let initial_ranks = self.initial_ranks(&files, focus, id_count);
        let damping = if focus.is_empty() { DAMPING } else { FOCUSED_DAMPING };
        let ranks = page_rank(&initial_ranks, &flows, &total_outflow, damping);

        let rank_per_weight = divide(&ranks, &total_outflow);

        files.sort_by(|a, b| {
            let by_focus = focus.contains(b).cmp(&focus.contains(a));
            let by_rank = ranks[*b as usize].total_cmp(&ranks[*a as usize]);
            by_focus.then(by_rank)
        });
        Ok(Ranking { files, caveat, edges, rank_per_weight })
    }

    /// Returns the rank that each file has before any has been passed on.
    fn initial_ranks(
        &self,
        files: &[FileId],
        focus: &BTreeSet<FileId>,
        id_count: usize,
    ) -> Vec<f64> {
        let divisor = if focus.is_empty() { 1.0 } else { UNFOCUSED_DIVISOR };
        let mut ranks = vec![0.0; id_count];
        for &file in files {
            let weight = if self.path(file).is_test() { TEST_FILE_WEIGHT } else { 1.0 };
            ranks[file as usize] = weight / files.len() as f64 / divisor;
        }
        for &file in focus {
            ranks[file as usize] = 1.0 / focus.len() as f64;
        }
        ranks
    }
}

fn flows_along(edges: &[DependencyEdge], focus: &BTreeSet<FileId>) -> Vec<Flow> {
    let mut flows = Vec::new();
    for edge in edges {
        let from = edge.from.0 as usize;
        let to = edge.to.0 as usize;
        let weight = weight_of(edge);
        flows.push(Flow { from, to, weight });

        // The files that use the focus matter to it as well, so some rank flows back to them.
        if focus.contains(&edge.to.0) {
            flows.push(Flow { from: to, to: from, weight: weight / 2.0 });
        }
    }
    flows
}

/// Returns the rank of each file after a fixed number of iterations. A file divides the rank that
/// it passes on among its flows, in proportion to their weights.
fn page_rank(initial: &[f64], flows: &[Flow], total_outflow: &[f64], damping: f64) -> Vec<f64> {
    let mut ranks = initial.to_vec();
    for _ in 0..ITERATIONS {
        let mut next: Vec<f64> = initial.iter().map(|rank| rank * (1.0 - damping)).collect();
        let rank_per_weight = divide(&ranks, total_outflow);
        for flow in flows {
            next[flow.to] += damping * rank_per_weight[flow.from] * flow.weight;
        }
        ranks = next;
    }
    ranks
}

fn divide(ranks: &[f64], total_outflow: &[f64]) -> Vec<f64> {
    ranks.iter().zip(total_outflow).map(|(rank, outflow)| rank / outflow).collect()
}

/// Returns an edge's weight, to which each further reference adds less than the one before.
fn weight_of(edge: &DependencyEdge) -> f64 {
    f64::from(edge.count).sqrt()
}
