use std::collections::{BTreeMap, HashSet};

use workgate_code::index::{Confidence, Finder, Site, Summary};

use super::{Named, Symbol, open_index, with_index};
use crate::tools::prelude::*;

/// From this many affected files that are not tests, the risk is medium, and then high.
const MEDIUM_RISK: usize = 3;
const HIGH_RISK: usize = 10;

pub struct ImpactAnalysis;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(flatten)]
    named: Named,
    #[serde(default = "two")]
    #[schemars(range(min = 1, max = 10))]
    depth: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    symbol: Symbol,
    risk_level: Level,
    callers: Vec<Caller>,
    related_tests: Vec<WorkspacePath>,
    affected_files: Vec<WorkspacePath>,
    total_results: usize,
    related_test_count: usize,
    affected_file_count: usize,
    /// Past the first step, uses that are only possible are not followed.
    unfollowed_count: usize,
    index: Summary,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Level {
    Low,
    Medium,
    High,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Caller {
    #[serde(flatten)]
    symbol: Symbol,
    depth: usize,
    confidence: Confidence,
}

pub(super) fn two() -> usize {
    2
}

impl Tool for ImpactAnalysis {
    const NAME: &str = "impact_analysis";
    const DESCRIPTION: &str = "What a change to a symbol could break: its callers, theirs, and the \
        files and tests among them. For the lines, use find_references.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let code = open_index(call)?;
        let entity = arguments.named.find(call, &code)?;
        let mut finder = Finder::new(&code, call.context());

        let symbol = Symbol::new(&code, entity.main);
        let mut followed = HashSet::from([entity.main]);
        let (mut callers, mut files, mut frontier) =
            (BTreeMap::new(), BTreeMap::new(), vec![entity]);
        let mut unfollowed_count = 0;
        for depth in 1..=arguments.depth {
            for entity in std::mem::take(&mut frontier) {
                for mention in finder.incoming(&entity)? {
                    // A guess about a guess would take in the whole project.
                    if mention.confidence == Confidence::Possible && depth > 1 {
                        unfollowed_count += 1;
                        continue;
                    }
                    let nearness = (mention.confidence, depth);
                    let nearer = |known: &mut (Confidence, usize)| *known = nearness.min(*known);
                    files.entry(code.path(mention.file)).and_modify(nearer).or_insert(nearness);

                    let Some(id) = mention.reference.within else { continue };
                    let caller = code.entity(Site { file: mention.file, id });
                    callers
                        .entry((code.path(caller.main.file), caller.main.id, caller.main.file))
                        .and_modify(nearer)
                        .or_insert(nearness);
                    if mention.confidence == Confidence::Resolved && followed.insert(caller.main) {
                        frontier.push(caller);
                    }
                }
            }
        }

        let mut callers: Vec<_> = callers
            .into_iter()
            .map(|((_, id, file), (confidence, depth))| Caller {
                symbol: Symbol::new(&code, Site { file, id }),
                depth,
                confidence,
            })
            .filter(|caller| caller.symbol.place() != symbol.place())
            .collect();
        callers
            .sort_by_key(|caller| (caller.confidence, caller.depth, caller.symbol.path.is_test()));
        let mut files: Vec<_> = files.into_iter().collect();
        files.sort_by_key(|(_, nearness)| *nearness);
        let affected_files: Vec<_> = files.into_iter().map(|(path, _)| path.clone()).collect();
        let related_tests: Vec<_> =
            affected_files.iter().filter(|path| path.is_test()).cloned().collect();

        Ok(Output {
            symbol,
            risk_level: match affected_files.len() - related_tests.len() {
                ..MEDIUM_RISK => Level::Low,
                MEDIUM_RISK..HIGH_RISK => Level::Medium,
                _ => Level::High,
            },
            total_results: callers.len(),
            related_test_count: related_tests.len(),
            affected_file_count: affected_files.len(),
            unfollowed_count,
            callers,
            related_tests,
            affected_files,
            index: code.summary(),
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let rows = self.callers.iter().map(|caller| {
            [
                caller.depth.to_string(),
                caller.confidence.to_string(),
                caller.symbol.qualified_name.clone(),
                caller.symbol.place(),
            ]
        });
        let is_unnamed = |path: &&WorkspacePath| {
            !self.related_tests.contains(path)
                && self.callers.iter().all(|caller| caller.symbol.path != **path)
        };
        let others: Vec<_> = self.affected_files.iter().filter(is_unnamed).collect();
        let beside_tests =
            wording::count(self.affected_file_count - self.related_test_count, "file");
        let unfollowed = (self.unfollowed_count > 0).then_some(self.unfollowed_count);
        let view = View::default()
            .text(format!(
                "{}: {} in {}, {} with tests",
                self.symbol,
                wording::count(self.total_results, "caller"),
                wording::count(self.affected_file_count, "file"),
                self.related_test_count
            ))
            .field(
                "riskLevel",
                format!("{}, for {beside_tests} beside tests", wording::variant(self.risk_level)),
            )
            .optional("possible uses of the callers, not followed", unfollowed)
            .rows(&["depth", "confidence", "caller", "place"], rows)
            .list("relatedTests", &self.related_tests)
            .list("other affectedFiles", &others);
        with_index(view, &self.index)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.callers);
        cutter.items(&mut self.related_tests);
        cutter.items(&mut self.affected_files);
    }
}
