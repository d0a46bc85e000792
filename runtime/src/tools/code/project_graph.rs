//! The `project_graph` tool shows which folders, files or symbols depend on which, and the cycles
//! among them. A node of the graph is identified by its name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;
use workgate_code::index::{
    Codebase, DefinitionSite, DependencyEdge, FileId, IndexSummary, Relation, SymbolQuery,
};
use workgate_grammars::SymbolId;

use super::{open_index, with_index_summary};
use crate::tools::prelude::*;

/// A cycle is named by at most this many of its nodes, so that it fits on a page.
const MAX_NODES_SHOWN_PER_CYCLE: usize = 12;

pub struct ProjectGraph;

/// The arguments say what a node is, and which part of the graph to show.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A module is a folder.
    #[serde(default)]
    level: Granularity,
    /// A path or a symbol; only what lies within `depth` edges of it is shown.
    focus: Option<String>,
    #[serde(default = "super::default_depth")]
    #[schemars(range(min = 1, max = 10))]
    depth: usize,
}

// What one node of the graph stands for.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Granularity {
    #[default]
    Module,
    File,
    Symbol,
}

/// The result holds the graph's nodes, edges and cycles.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    nodes: Vec<String>,
    edges: Vec<Edge>,
    /// Each cycle is a group of nodes that all reach each other.
    cycles: Vec<Vec<String>>,
    node_count: usize,
    total_results: usize,
    cycle_count: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    index: IndexSummary,
}

/// The dependency of one node on another, which sums up all the links between the two.
#[derive(Clone, Serialize, JsonSchema)]
struct Edge {
    from: String,
    to: String,
    /// The most telling relation among the links.
    #[serde(rename = "type")]
    relation: Relation,
    /// How many uses the links stand for.
    count: u32,
}

/// One end of a link in the index: a symbol in a file, or with `None` the file's top level.
type LinkEnd = (FileId, Option<SymbolId>);

impl Tool for ProjectGraph {
    const NAME: &str = "project_graph";
    const DESCRIPTION: &str = "Which folders, files or symbols depend on which, and the cycles \
        among them. For one symbol's callers, use impact_analysis.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, Arguments { level, focus, depth }: Arguments) -> Result<Output> {
        let code = open_index(call)?;
        let focus = focus.map(|focus| level.ends_in_focus(call, &code, &focus)).transpose()?;
        let focused_files = focus.iter().flatten().map(|(file, _)| *file).collect();
        let graph = code.dependency_graph(&focused_files, call.context())?;
        let mut edges = level.edges(&code, &graph.edges);

        let nodes: Vec<String> = match focus {
            None => level.all_nodes(&code, &edges),
            Some(focus) => {
                let focus_nodes: Vec<_> =
                    focus.into_iter().filter_map(|end| level.node_name(&code, end)).collect();
                let distances = distances_from(&focus_nodes, &edges, depth);
                keep_edges_in_reach(&mut edges, &distances);
                distances.into_keys().collect()
            }
        };
        let cycles = find_cycles(&edges);

        Ok(Output {
            node_count: nodes.len(),
            total_results: edges.len(),
            cycle_count: cycles.len(),
            nodes,
            edges,
            cycles,
            notes: Vec::from_iter(graph.caveat),
            index: code.summary(),
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let counts = [
            wording::count(self.node_count, "node"),
            wording::count(self.total_results, "edge"),
            wording::count(self.cycle_count, "cycle"),
        ];
        let mut view = View::default().text(wording::list(counts));
        for cycle in &self.cycles {
            view = view.list("cycle", cycle);
        }

        let nodes_of_edges: BTreeSet<_> =
            self.edges.iter().flat_map(|edge| [&edge.from, &edge.to]).collect();
        let other_nodes: Vec<_> =
            self.nodes.iter().filter(|node| !nodes_of_edges.contains(node)).collect();
        view = view
            .rows(&["from", "type", "to", "count"], self.edges.iter().map(Edge::row))
            .list("other nodes", &other_nodes);
        with_index_summary(view.notes(&self.notes), &self.index, IndexSummary::caveats_on_symbols)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.cycles);
        slicer.items(&mut self.edges);
        slicer.items(&mut self.nodes);
    }
}

impl Edge {
    fn row(&self) -> [String; 4] {
        let count = wording::count(self.count as usize, "use");
        [self.from.clone(), self.relation.to_string(), self.to.clone(), count]
    }
}

impl Granularity {
    /// Names the node to which an end belongs. Among symbols, a file's top level has no node.
    fn node_name(self, code: &Codebase, (file, symbol): LinkEnd) -> Option<String> {
        let path = code.path(file);
        Some(match self {
            Self::Module => path.parent()?.to_string(),
            Self::File => path.to_string(),
            Self::Symbol => {
                format!("{path}#{}", code.qualified_name(DefinitionSite { file, id: symbol? }))
            }
        })
    }

    /// Lists the nodes by name: every folder or file, but only the symbols that have an edge.
    fn all_nodes(self, code: &Codebase, edges: &[Edge]) -> Vec<String> {
        let mut nodes: BTreeSet<_> =
            code.files().filter_map(|file| self.node_name(code, (file, None))).collect();
        nodes.extend(edges.iter().flat_map(|edge| [edge.from.clone(), edge.to.clone()]));
        nodes.into_iter().collect()
    }

    /// Merges the index's links into one edge for each pair of nodes, with the most used first.
    fn edges(self, code: &Codebase, links: &[DependencyEdge]) -> Vec<Edge> {
        // There are far more links than nodes, so the names are cached.
        let mut names: FxHashMap<LinkEnd, Option<Rc<str>>> = FxHashMap::default();
        let mut cached_name = |(file, symbol): LinkEnd| {
            let end = if self == Self::Symbol { (file, symbol) } else { (file, None) };
            names.entry(end).or_insert_with(|| self.node_name(code, end).map(Rc::from)).clone()
        };

        let mut totals = BTreeMap::<_, (Relation, u32)>::new();
        for link in links {
            if let (Some(from), Some(to)) = (cached_name(link.from), cached_name(link.to))
                && from != to
            {
                // Relations are ordered with the most telling first.
                let (relation, count) = totals.entry((from, to)).or_insert((link.relation, 0));
                *relation = link.relation.min(*relation);
                *count += link.count;
            }
        }

        let mut edges = Vec::new();
        for ((from, to), (relation, count)) in totals {
            edges.push(Edge { from: from.to_string(), to: to.to_string(), relation, count });
        }
        edges.sort_by_key(|edge| Reverse(edge.count));
        edges
    }

    /// Returns what `focus` stands for: a symbol, or all that lies within a path.
    fn ends_in_focus(self, call: &Call<'_>, code: &Codebase, focus: &str) -> Result<Vec<LinkEnd>> {
        let (path, symbol) = split_focus(call, focus);
        let (within, _) = call.workspace().resolve_existing(Some(path))?;
        if let Some(symbol) = symbol {
            let site = code.find(SymbolQuery { symbol, within: &within, line: None })?.main;
            return Ok(vec![(site.file, Some(site.id))]);
        }

        let mut ends = Vec::new();
        for file in code.files().filter(|file| code.path(*file).is_within(&within)) {
            ends.push((file, None));
            if self == Self::Symbol {
                ends.extend(code.facts(file).shown_symbols().map(|id| (file, Some(id))));
            }
        }
        Ok(ends)
    }
}

/// Splits a focus into a path and a symbol. It can be a path, a symbol, or `path#symbol`.
fn split_focus<'a>(call: &Call<'_>, focus: &'a str) -> (&'a str, Option<&'a str>) {
    let exists = call.workspace().resolve_existing(Some(focus)).is_ok();
    let looks_like_path = focus.contains('/') && !focus.contains('#');
    if exists || looks_like_path {
        return (focus, None);
    }

    match focus.split_once('#') {
        Some((path, symbol)) if !path.is_empty() => (path, Some(symbol)),
        _ => (".", Some(focus)),
    }
}

/// Measures how far each node within `depth` steps is from the focus. A route runs either with the
/// edges or against them. If it could turn, all nodes that share a dependency would be two steps
/// apart.
fn distances_from(focus: &[String], edges: &[Edge], depth: usize) -> BTreeMap<String, usize> {
    let mut distances: BTreeMap<_, _> = focus.iter().map(|node| (node.clone(), 0)).collect();
    for is_forwards in [true, false] {
        let mut reached: BTreeSet<_> = focus.iter().collect();
        for distance in 1..=depth {
            let steps = edges
                .iter()
                .map(|Edge { from, to, .. }| if is_forwards { (from, to) } else { (to, from) });
            let next_nodes: Vec<_> =
                steps.filter(|(near, _)| reached.contains(near)).map(|(_, far)| far).collect();

            for node in next_nodes {
                let shortest = distances.entry(node.clone()).or_insert(distance);
                *shortest = distance.min(*shortest);
                reached.insert(node);
            }
        }
    }
    distances
}

/// Keeps the edges whose ends both have a distance, and puts those nearest to the focus first.
fn keep_edges_in_reach(edges: &mut Vec<Edge>, distances: &BTreeMap<String, usize>) {
    let distance = |edge: &Edge| {
        let from = *distances.get(&edge.from)?;
        let to = *distances.get(&edge.to)?;
        Some(from + to)
    };
    edges.retain(|edge| distance(edge).is_some());
    edges.sort_by_cached_key(distance);
}

/// Finds the strongly connected components of more than one node, each as a sorted list of names.
fn find_cycles(edges: &[Edge]) -> Vec<Vec<String>> {
    let mut graph = DiGraph::<&String, ()>::new();
    let mut indices = BTreeMap::new();
    for edge in edges {
        let from = *indices.entry(&edge.from).or_insert_with(|| graph.add_node(&edge.from));
        let to = *indices.entry(&edge.to).or_insert_with(|| graph.add_node(&edge.to));
        graph.add_edge(from, to, ());
    }

    let mut cycles = BTreeSet::new();
    for component in petgraph::algo::kosaraju_scc(&graph) {
        if component.len() > 1 {
            let names = component.iter().map(|index| graph[*index].clone()).collect();
            cycles.insert(abridge_cycle(names));
        }
    }
    cycles.into_iter().collect()
}

/// Sorts a cycle's names, and replaces those past the limit with their count.
fn abridge_cycle(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    if names.len() > MAX_NODES_SHOWN_PER_CYCLE {
        let more = names.len() - MAX_NODES_SHOWN_PER_CYCLE;
        names.truncate(MAX_NODES_SHOWN_PER_CYCLE);
        names.push(format!("and {more} more"));
    }
    names
}
