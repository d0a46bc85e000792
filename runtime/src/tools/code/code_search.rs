//! The `code_search` tool finds definitions by name, and falls back on searching the text.

use workgate_code::index::{Codebase, DefinitionSite, IndexSummary};
use workgate_workspace::search::{LineMatch, TextQuery};
use workgate_workspace::tree::SelectedEntries;

use super::{SYMBOL_COLUMNS, SymbolSummary, current_page, open_index, with_index_summary};
use crate::tools::prelude::*;

/// The `code_search` tool.
pub struct CodeSearch;

/// The arguments say what to look for, how, and where.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A name, its start, or words in it.
    query: String,
    #[serde(default)]
    mode: SearchMode,
    path: Option<String>,
}

// What is searched. `Auto` searches the symbols, and then the text if no symbol matches.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum SearchMode {
    #[default]
    Auto,
    Symbol,
    Text,
}

/// The result holds one page of symbols or of lines, and says which.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    mode_used: SearchMode,
    results: Vec<SearchResult>,
    total_results: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    index: IndexSummary,
    #[serde(skip)]
    window: ReportWindow,
}

/// Either a symbol or a line of text. It is not an enum, as some clients reject unions in a schema.
#[derive(Clone, Serialize, JsonSchema)]
struct SearchResult {
    #[serde(flatten)]
    symbol: Option<SymbolSummary>,
    #[serde(flatten)]
    line: Option<LineMatch>,
}

impl Tool for CodeSearch {
    const NAME: &str = "code_search";
    const DESCRIPTION: &str = "Find definitions by name, best match first; if none fits, lines of \
        text. For a regex, use search_text; for uses, find_references.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const IS_PRELOADED: bool = true;
    const PAGING: Paging = Paging::Items { default: 30 };

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, Arguments { query, mode, path }: Arguments) -> Result<Output> {
        // The text query is built in every mode, since that also refuses an empty query.
        let is_regex = false;
        let is_case_sensitive = false;
        let text_query = TextQuery::new(query.trim(), is_regex, is_case_sensitive, 0)?;
        let (within, stamp) = call.workspace().resolve_existing(path.as_deref())?;

        let code = open_index(call)?;
        let index = code.summary();
        if mode != SearchMode::Text {
            let sites = code.search_symbols(&query, &within);
            if mode == SearchMode::Symbol || !sites.is_empty() {
                return Ok(report_symbols(call, &code, &sites, index));
            }
        }
        // Updates of the index need not wait for the text search.
        drop(code);

        call.workspace().refuse_unsearchable(path.as_deref())?;
        let files = if stamp.is_folder() {
            call.project.tree.files_below(&within, call.context())?
        } else {
            SelectedEntries::one(within, stamp)
        };
        search_lines(call, &text_query, files, index)
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let noun = if self.mode_used == SearchMode::Text { "matching line" } else { "symbol" };
        let symbols = self.results.iter().filter_map(|result| result.symbol.as_ref());
        let lines = self.results.iter().filter_map(|result| result.line.as_ref());
        let view = View::default()
            .text(wording::count(self.total_results, noun))
            .rows(SYMBOL_COLUMNS, symbols.map(SymbolSummary::row))
            .rows(&["place", "text"], lines.map(line_row))
            .notes(&self.notes);
        with_index_summary(view, &self.index)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.results);
    }

    fn window(&self) -> Option<ReportWindow> {
        Some(self.window)
    }
}

fn report_symbols(
    call: &Call<'_>,
    code: &Codebase,
    sites: &[DefinitionSite],
    index: IndexSummary,
) -> Output {
    let places: Vec<_> = sites.iter().map(|site| (code.path(site.file), site.id)).collect();
    let (page, window) = current_page(call, sites, places);

    let symbols = page.iter().map(|site| SymbolSummary::new(code, *site));
    Output {
        mode_used: SearchMode::Symbol,
        results: symbols.map(|symbol| SearchResult { symbol: Some(symbol), line: None }).collect(),
        total_results: sites.len(),
        notes: Vec::new(),
        index,
        window,
    }
}

fn search_lines(
    call: &Call<'_>,
    query: &TextQuery,
    files: SelectedEntries,
    index: IndexSummary,
) -> Result<Output> {
    let findings =
        query.run(&call.project.trigram_filters, files, call.wanted_range(), call.context())?;

    let lines = findings.matches.into_iter();
    Ok(Output {
        mode_used: SearchMode::Text,
        results: lines.map(|line| SearchResult { symbol: None, line: Some(line) }).collect(),
        total_results: findings.total,
        notes: findings.caveats,
        index,
        window: ReportWindow {
            start: call.wanted_range().start,
            ..ReportWindow::versioned_by(findings.counts)
        },
    })
}

fn line_row(found: &LineMatch) -> [String; 2] {
    [format!("{}:{}", found.path, found.line), found.text.trim().to_owned()]
}
