use std::collections::{BTreeMap, BTreeSet};

use petgraph::graph::DiGraph;
use workgate_code::index::{Codebase, FileId, Relation, Site, Summary, Wanted};

use super::{open_index, with_index};
use crate::tools::prelude::*;

/// A cycle is named by at most this many of its nodes, so that it fits on a page.
const LONGEST_CYCLE: usize = 12;

pub struct ProjectGraph;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A module is a folder.
    #[serde(default)]
    level: Level,
    /// A path or a symbol; only what lies within `depth` edges of it is shown.
    focus: Option<String>,
    #[serde(default = "super::impact_analysis::two")]
    #[schemars(range(min = 1, max = 10))]
    depth: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Level {
    #[default]
    Module,
    File,
    Symbol,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    nodes: Vec<String>,
    edges: Vec<Edge>,
    /// Each is a group of nodes that all reach each other.
    cycles: Vec<Vec<String>>,
    node_count: usize,
    total_results: usize,
    cycle_count: usize,
    index: Summary,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Edge {
    from: String,
    to: String,
    #[serde(rename = "type")]
    relation: Relation,
    count: u32,
}

impl Tool for ProjectGraph {
    const NAME: &str = "project_graph";
    const DESCRIPTION: &str = "Which folders, files or symbols depend on which, and the cycles \
        among them. For one symbol's callers, use impact_analysis.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, Arguments { level, focus, depth }: Arguments) -> Result<Output> {
        let code = open_index(call)?;
        let mut edges = level.edges(&code);
        let mut nodes: BTreeSet<_> =
            code.files().filter_map(|file| level.node(&code, (file, None))).collect();
        nodes.extend(edges.iter().flat_map(|edge| [edge.from.clone(), edge.to.clone()]));

        if let Some(focus) = focus {
            let distances = distances(&edges, level.nodes_in_focus(call, &code, &focus)?, depth);
            let distance =
                |edge: &Edge| Some((*distances.get(&edge.from)?, *distances.get(&edge.to)?));
            edges.retain(|edge| distance(edge).is_some());
            edges.sort_by_cached_key(|edge| distance(edge).map(|(from, to)| from + to));
            nodes = distances.into_keys().collect();
        }
        let cycles = cycles(&edges);
        Ok(Output {
            node_count: nodes.len(),
            total_results: edges.len(),
            cycle_count: cycles.len(),
            nodes: nodes.into_iter().collect(),
            edges,
            cycles,
            index: code.summary(),
        })
    }
}

impl Level {
    fn node(self, code: &Codebase, (file, symbol): (FileId, Option<u32>)) -> Option<String> {
        let path = code.path(file);
        Some(match self {
            Self::Module => path.parent()?.to_string(),
            Self::File => path.to_string(),
            Self::Symbol => format!("{path}#{}", code.qualified_name(Site { file, id: symbol? })),
        })
    }

    /// One for each pair of nodes, with its most telling relation; the strongest first.
    fn edges(self, code: &Codebase) -> Vec<Edge> {
        let mut names = rustc_hash::FxHashMap::default();
        let mut name = |(file, symbol): (FileId, Option<u32>)| {
            let end = (file, symbol.filter(|_| self == Self::Symbol));
            names
                .entry(end)
                .or_insert_with(|| self.node(code, end).map(std::rc::Rc::<str>::from))
                .clone()
        };
        let mut pairs = BTreeMap::<_, (Relation, u32)>::new();
        for link in code.links() {
            if let Some(pair) = name(link.from).zip(name(link.to)).filter(|(from, to)| from != to) {
                let (relation, count) = pairs.entry(pair).or_insert((link.relation, 0));
                (*relation, *count) = (link.relation.min(*relation), *count + link.count);
            }
        }
        let edges = pairs.into_iter().map(|((from, to), (relation, count))| Edge {
            from: from.to_string(),
            to: to.to_string(),
            relation,
            count,
        });
        let mut edges: Vec<_> = edges.collect();
        edges.sort_by_key(|edge| std::cmp::Reverse(edge.count));
        edges
    }

    fn nodes_in_focus(self, call: &Call<'_>, code: &Codebase, focus: &str) -> Result<Vec<String>> {
        let (path, symbol) = match focus.split_once('#') {
            _ if call.workspace().scope(Some(focus)).is_ok()
                || focus.contains('/') && !focus.contains('#') =>
            {
                (focus, None)
            }
            Some((path, symbol)) if !path.is_empty() => (path, Some(symbol)),
            _ => (".", Some(focus)),
        };
        let (within, _) = call.workspace().scope(Some(path))?;
        if let Some(symbol) = symbol {
            let site = code.find(Wanted { symbol, within: &within, line: None })?.main;
            return Ok(Vec::from_iter(self.node(code, (site.file, Some(site.id)))));
        }
        let files = code.files().filter(|file| code.path(*file).is_within(&within));
        let ends = files.flat_map(|file| {
            code.facts(file).shown().map(Some).chain([None]).map(move |id| (file, id))
        });
        Ok(ends.filter_map(|end| self.node(code, end)).collect())
    }
}

/// How far each node within reach is from the focus, with the edges or against them. A path never
/// turns, or all that share a dependency would be two steps apart.
fn distances(edges: &[Edge], focus: Vec<String>, depth: usize) -> BTreeMap<String, usize> {
    let mut distances: BTreeMap<_, _> = focus.iter().map(|node| (node.clone(), 0)).collect();
    for is_forwards in [true, false] {
        let mut reached: BTreeSet<_> = focus.iter().collect();
        for distance in 1..=depth {
            let ends = edges
                .iter()
                .map(|Edge { from, to, .. }| if is_forwards { (from, to) } else { (to, from) });
            let steps = ends.filter(|(near, _)| reached.contains(near));
            for far in steps.map(|(_, far)| far).collect::<Vec<_>>() {
                let known = distances.entry(far.clone()).or_insert(distance);
                *known = distance.min(*known);
                reached.insert(far);
            }
        }
    }
    distances
}

fn cycles(edges: &[Edge]) -> Vec<Vec<String>> {
    let (mut graph, mut places) = (DiGraph::<&String, ()>::new(), BTreeMap::new());
    for edge in edges {
        let [from, to] = [&edge.from, &edge.to]
            .map(|node| *places.entry(node).or_insert_with(|| graph.add_node(node)));
        graph.add_edge(from, to, ());
    }
    let groups = petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|group| group.len() > 1);
    let named = groups.map(|group| {
        let mut names: Vec<_> = group.iter().map(|place| graph[*place].clone()).collect();
        names.sort();
        let more = names.drain(LONGEST_CYCLE.min(names.len())..).len();
        names.extend((more > 0).then(|| format!("and {more} more")));
        names
    });
    named.collect::<BTreeSet<_>>().into_iter().collect()
}

impl Report for Output {
    fn view(&self) -> View {
        let rows = self.edges.iter().map(|edge| {
            let count = wording::count(edge.count as usize, "use");
            [edge.from.clone(), edge.relation.to_string(), edge.to.clone(), count]
        });
        let named: BTreeSet<_> =
            self.edges.iter().flat_map(|edge| [&edge.from, &edge.to]).collect();
        let others: Vec<_> = self.nodes.iter().filter(|node| !named.contains(node)).collect();
        let counts =
            [(self.node_count, "node"), (self.total_results, "edge"), (self.cycle_count, "cycle")];
        let view = View::default()
            .text(wording::list(counts.map(|(count, noun)| wording::count(count, noun))));
        let view = self.cycles.iter().fold(view, |view, cycle| view.list("cycle", cycle));
        with_index(
            view.rows(&["from", "type", "to", "count"], rows).list("other nodes", &others),
            &self.index,
        )
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.cycles);
        cutter.items(&mut self.edges);
        cutter.items(&mut self.nodes);
    }
}
