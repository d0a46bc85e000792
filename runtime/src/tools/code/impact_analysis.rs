//! The `impact_analysis` tool follows a symbol's callers, and theirs, to tell what a change to the
//! symbol could break.

use std::collections::{BTreeMap, HashSet};

use workgate_base::context::CallContext;
use workgate_code::index::{
    Codebase, Confidence, DefinitionSite, FoundReference, IndexSummary, LogicalSymbol,
    ReferenceFinder,
};
use workgate_grammars::SymbolId;

use super::{NamedSymbol, SymbolSummary, open_index, with_index_summary};
use crate::tools::prelude::*;

/// The risk is medium from this many affected files, not counting tests.
const MIN_FILES_FOR_MEDIUM_RISK: usize = 3;
/// The risk is high from this many affected files, not counting tests.
const MIN_FILES_FOR_HIGH_RISK: usize = 10;

/// Past the first step, the uses of callers are looked for in at most this many files in all. A
/// file counts once for each caller whose name it has.
const MAX_FILES_SEARCHED: usize = 50_000;

pub struct ImpactAnalysis;

/// The arguments name the symbol, and say how many steps of callers to follow.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(flatten)]
    named: NamedSymbol,
    #[serde(default = "super::default_depth")]
    #[schemars(range(min = 1, max = 10))]
    depth: usize,
}

/// The result lists the affected callers, tests and files, with the nearest first.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    symbol: SymbolSummary,
    risk_level: RiskLevel,
    callers: Vec<AffectedCaller>,
    /// The affected files that are tests.
    related_tests: Vec<WorkspacePath>,
    affected_files: Vec<WorkspacePath>,
    total_results: usize,
    related_test_count: usize,
    affected_file_count: usize,
    /// How many uses past the first step were not followed, because they are only possible.
    unfollowed_count: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    index: IndexSummary,
}

/// A rough grade of a change's risk, which goes by the number of affected files.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum RiskLevel {
    Low,
    Medium,
    High,
}

/// A symbol that uses the analysed one, directly or through others.
#[derive(Clone, Serialize, JsonSchema)]
struct AffectedCaller {
    #[serde(flatten)]
    symbol: SymbolSummary,
    /// The number of steps between the two symbols, which is 1 for a direct use.
    depth: usize,
    confidence: Confidence,
}

/// The callers and files that a search from one symbol has reached, each by its nearest use.
#[derive(Default)]
struct Impact {
    /// The callers, by their paths and ids, since the order of file ids is arbitrary.
    callers: BTreeMap<(WorkspacePath, SymbolId), (Distance, SymbolSummary)>,
    files: BTreeMap<WorkspacePath, Distance>,
    unfollowed_count: usize,
    /// How many callers were not followed, because that would have taken too long.
    unsearched_count: usize,
}

/// A caller is the symbol in which a use stands.
struct Caller {
    symbol: LogicalSymbol,
    summary: SymbolSummary,
    confidence: Confidence,
}

/// How far a use is from the analysed symbol. Any resolved use is nearer than a possible one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    confidence: Confidence,
    depth: usize,
}

impl Tool for ImpactAnalysis {
    const NAME: &str = "impact_analysis";
    const DESCRIPTION: &str = "What a change to a symbol could break: its callers, theirs, and the \
        files and tests among them. For the lines, use find_references.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let code = open_index(call)?;
        let entity = arguments.named.find(call, &code)?;
        let symbol = SymbolSummary::new(&code, entity.main);

        let in_text = code.text_mentions(&symbol.name, call.context())?;
        let mut impact = Impact::trace(&code, call.context(), entity, arguments.depth)?;
        for in_file in &in_text {
            impact.files.insert(
                in_file.path.clone(),
                Distance { confidence: Confidence::Possible, depth: 1 },
            );
        }
        let callers = impact.sorted_callers(&symbol);
        let affected_files = impact.sorted_files();
        let related_tests: Vec<_> =
            affected_files.iter().filter(|path| path.is_test()).cloned().collect();

        Ok(Output {
            symbol,
            risk_level: RiskLevel::for_file_count(affected_files.len() - related_tests.len()),
            total_results: callers.len(),
            related_test_count: related_tests.len(),
            affected_file_count: affected_files.len(),
            unfollowed_count: impact.unfollowed_count,
            notes: Vec::from_iter(impact.caveat()),
            callers,
            related_tests,
            affected_files,
            index: code.summary(),
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let heading = format!(
            "{}: {} in {}, {} with tests",
            self.symbol,
            wording::count(self.total_results, "caller"),
            wording::count(self.affected_file_count, "file"),
            self.related_test_count
        );
        let beside_tests =
            wording::count(self.affected_file_count - self.related_test_count, "file");
        let risk =
            format!("{}, for {beside_tests} beside tests", wording::variant_name(self.risk_level));
        let unfollowed = (self.unfollowed_count > 0).then_some(self.unfollowed_count);
        let rows = self.callers.iter().map(AffectedCaller::row);
        let other_files: Vec<_> =
            self.affected_files.iter().filter(|path| !self.shows_elsewhere(path)).collect();

        let view = View::default()
            .text(heading)
            .field("riskLevel", risk)
            .optional("possible uses of the callers, not followed", unfollowed)
            .rows(&["depth", "confidence", "caller", "place"], rows)
            .list("relatedTests", &self.related_tests)
            .list("other affectedFiles", &other_files);
        with_index_summary(view.notes(&self.notes), &self.index, IndexSummary::caveats_on_uses)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.callers);
        slicer.items(&mut self.related_tests);
        slicer.items(&mut self.affected_files);
    }
}

impl Output {
    /// Whether the view already names this file, as a test or as the place of a caller.
    fn shows_elsewhere(&self, path: &WorkspacePath) -> bool {
        self.related_tests.contains(path)
            || self.callers.iter().any(|caller| caller.symbol.path == *path)
    }
}

impl RiskLevel {
    fn for_file_count(count: usize) -> Self {
        match count {
            ..MIN_FILES_FOR_MEDIUM_RISK => Self::Low,
            MIN_FILES_FOR_MEDIUM_RISK..MIN_FILES_FOR_HIGH_RISK => Self::Medium,
            _ => Self::High,
        }
    }
}

impl AffectedCaller {
    fn row(&self) -> [String; 4] {
        [
            self.depth.to_string(),
            self.confidence.to_string(),
            self.symbol.qualified_name.clone(),
            self.symbol.place(),
        ]
    }
}

impl Impact {
    /// Searches breadth first for the uses of `start`, then for those of its callers, and so on.
    fn trace(
        code: &Codebase,
        context: &CallContext,
        start: LogicalSymbol,
        max_depth: usize,
    ) -> Result<Self> {
        let mut impact = Self::default();
        let mut followed = HashSet::from([start.main]);
        let mut frontier = vec![start];
        let mut files_left = MAX_FILES_SEARCHED;

        for depth in 1..=max_depth {
            let uses = impact.add_uses_of(code, context, &std::mem::take(&mut frontier), depth)?;
            for Caller { symbol, summary, confidence } in callers_of(code, context, &uses)? {
                let (key, distance) =
                    ((summary.path.clone(), symbol.main.id), Distance { confidence, depth });
                let is_to_be_followed = depth < max_depth
                    && confidence == Confidence::Resolved
                    && followed.insert(symbol.main);
                if is_to_be_followed {
                    match files_left.checked_sub(code.count_files_using(&summary.name)) {
                        Some(rest) => {
                            files_left = rest;
                            frontier.push(symbol);
                        }
                        None => impact.unsearched_count += 1,
                    }
                }

                let (nearest, _) = impact.callers.entry(key).or_insert((distance, summary));
                *nearest = distance.min(*nearest);
            }
        }
        Ok(impact)
    }

    /// Finds the uses of some symbols, notes their files, and returns those that count.
    fn add_uses_of(
        &mut self,
        code: &Codebase,
        context: &CallContext,
        symbols: &[LogicalSymbol],
        depth: usize,
    ) -> Result<Vec<FoundReference>> {
        let mut uses = code.map_chunks(symbols, |code, symbols| {
            let mut finder = ReferenceFinder::new(code, context);
            let mut uses = Vec::new();
            for symbol in symbols {
                uses.extend(finder.incoming(symbol)?);
            }
            Ok(uses)
        })?;

        // Uncertain uses this far from the symbol would take in the whole project.
        let is_too_uncertain =
            |found: &mut FoundReference| found.confidence == Confidence::Possible && depth > 1;
        self.unfollowed_count += uses.extract_if(.., is_too_uncertain).count();

        for found in &uses {
            let distance = Distance { confidence: found.confidence, depth };
            let nearest = self.files.entry(code.path(found.file).clone()).or_insert(distance);
            *nearest = distance.min(*nearest);
        }
        Ok(uses)
    }

    /// Lists the callers other than the `analysed` symbol itself. The nearest come first, and among
    /// equals the tests come last.
    fn sorted_callers(&self, analysed: &SymbolSummary) -> Vec<AffectedCaller> {
        let own_place = analysed.place();
        let mut callers = Vec::new();
        for &(Distance { confidence, depth }, ref symbol) in self.callers.values() {
            if symbol.place() != own_place {
                callers.push(AffectedCaller { symbol: symbol.clone(), depth, confidence });
            }
        }

        callers.sort_by_cached_key(|caller| {
            (caller.confidence, caller.depth, caller.symbol.path.is_test())
        });
        callers
    }

    /// Lists the affected files, the nearest first.
    fn sorted_files(&self) -> Vec<WorkspacePath> {
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_by_key(|(_, distance)| **distance);
        files.into_iter().map(|(path, _)| path.clone()).collect()
    }

    fn caveat(&self) -> Option<String> {
        (self.unsearched_count > 0).then(|| {
            let callers = wording::count(self.unsearched_count, "caller");
            format!("Partial: there are so many that the uses of {callers} were not followed.")
        })
    }
}

/// Returns the caller of each use. One at the top level of a file has none.
fn callers_of(
    code: &Codebase,
    context: &CallContext,
    uses: &[FoundReference],
) -> Result<Vec<Caller>> {
    code.map_chunks(uses, |code, uses| {
        context.check()?;
        let caller_of = |found: &FoundReference| {
            let site = DefinitionSite { file: found.file, id: found.reference.within? };
            let symbol = code.logical_symbol(site);
            let summary = SymbolSummary::new(code, symbol.main);
            Some(Caller { symbol, summary, confidence: found.confidence })
        };
        Ok(uses.iter().filter_map(caller_of).collect())
    })
}
