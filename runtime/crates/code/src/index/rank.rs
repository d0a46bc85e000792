//! How much each file and symbol matters: PageRank over the links between files.

use rustc_hash::FxHashMap;

use super::{Codebase, FileId, Site};

const DAMPING: f64 = 0.85;
/// With a focus, the walk returns to it sooner, so that its neighbours outrank the project's core.
const FOCUSED_DAMPING: f64 = 0.5;
const ROUNDS: usize = 30;
/// Tests are many, and say less than other code about what a project is built on.
const WEIGHT_OF_TESTS: f64 = 0.1;

pub struct Ranking {
    /// The most important first.
    pub files: Vec<FileId>,
    /// The rank that flows into each symbol from other files.
    pub symbols: FxHashMap<Site, f64>,
}

impl Codebase {
    pub fn rank(&self, focus: &[FileId]) -> Ranking {
        let files: Vec<_> = self.files().collect();
        let size = files.iter().max().map_or(0, |last| *last as usize + 1);
        let links = || self.links().iter().filter(|link| link.from.0 != link.to.0);

        let mut flows = Vec::new();
        for link in links() {
            let (from, to, weight) =
                (link.from.0 as usize, link.to.0 as usize, f64::from(link.count).sqrt());
            flows.push((from, to, weight));
            // What uses the focus matters to it as well.
            flows.extend(focus.contains(&link.to.0).then_some((to, from, weight / 2.0)));
        }
        let mut outflow = vec![0.0; size];
        flows.iter().for_each(|&(from, _, weight)| outflow[from] += weight);

        let mut start = vec![0.0; size];
        for &file in &files {
            let weight = if self.path(file).is_test() { WEIGHT_OF_TESTS } else { 1.0 };
            start[file as usize] =
                weight / files.len() as f64 / if focus.is_empty() { 1.0 } else { 100.0 };
        }
        focus.iter().for_each(|file| start[*file as usize] = 1.0 / focus.len() as f64);

        let damping = if focus.is_empty() { DAMPING } else { FOCUSED_DAMPING };
        let mut ranks = start.clone();
        for _ in 0..ROUNDS {
            let mut next: Vec<_> = start.iter().map(|share| share * (1.0 - damping)).collect();
            for &(from, to, weight) in &flows {
                next[to] += damping * ranks[from] * weight / outflow[from];
            }
            ranks = next;
        }

        let mut symbols = FxHashMap::default();
        for link in links() {
            let (from, (file, symbol)) = (link.from.0 as usize, link.to);
            let flow = ranks[from] * f64::from(link.count).sqrt() / outflow[from];
            symbol
                .into_iter()
                .for_each(|id| *symbols.entry(Site { file, id }).or_default() += flow);
        }
        let mut files = files;
        files.sort_by(|a, b| {
            let by_rank = ranks[*b as usize].total_cmp(&ranks[*a as usize]);
            focus.contains(b).cmp(&focus.contains(a)).then(by_rank)
        });
        Ranking { files, symbols }
    }
}
