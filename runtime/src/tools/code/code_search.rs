//! The `code_search` tool finds definitions by name, lines by their text, or the code that answers
//! a question.

use std::fmt::Write;
use std::time::Instant;

use workgate_code::index::{Codebase, DefinitionSite, IndexSummary, Passage};
use workgate_workspace::search::{LineMatch, TextQuery};

use super::{SYMBOL_COLUMNS, SymbolSummary, current_page, open_index, with_index_summary};
use crate::tools::files::SearchReach;
use crate::tools::prelude::*;

/// A question gets this many results, unless the call asks for a number.
const DEFAULT_RANKED_RESULTS: usize = 10;

pub struct CodeSearch;

/// The arguments say what to look for, how, and where.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A name, its start, words in it, or a question.
    query: String,
    #[serde(default)]
    mode: SearchMode,
    path: Option<String>,
}

// What is searched. `Auto` tries the other three in their order, until one finds something.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum SearchMode {
    #[default]
    Auto,
    Symbol,
    Text,
    Ranked,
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
#[derive(Clone, Default, Serialize, JsonSchema)]
struct SearchResult {
    #[serde(flatten)]
    symbol: Option<SymbolSummary>,
    #[serde(flatten)]
    line: Option<LineMatch>,
    /// The lines of a ranked result that fit the question best.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<Vec<NumberedLine>>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct NumberedLine {
    line: u32,
    text: String,
}

impl Tool for CodeSearch {
    const NAME: &str = "code_search";
    const DESCRIPTION: &str = "Find code by name, or by a question such as \"where are passwords \
        hashed\"; best first. For a regex, use search_text; for uses, find_references.";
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
        let (within, _) = call.workspace().resolve_existing(path.as_deref())?;
        let is_done = |output: &Output| mode != SearchMode::Auto || output.total_results > 0;

        let started = Instant::now();
        let code = open_index(call)?;
        if matches!(mode, SearchMode::Auto | SearchMode::Symbol) {
            let sites = code.search_symbols(&query, &within, call.context())?;
            let output = report_symbols(call, &code, &sites);
            if is_done(&output) {
                return Ok(output);
            }
        }

        call.workspace().refuse_unsearchable(path.as_deref())?;
        let mut notes = Vec::new();
        if matches!(mode, SearchMode::Auto | SearchMode::Text) {
            let output = search_lines(call, &text_query, path.clone(), code.summary())?;
            let is_chance =
                mode == SearchMode::Auto && is_chance_match(call, &query, path, &output)?;
            if is_done(&output) && !is_chance {
                return Ok(output);
            }

            notes = output.notes;
            if is_chance {
                let lines = wording::count(output.total_results, "line");
                notes.push(format!("In another case, this text is on {lines}: see mode \"text\"."));
            }
        }

        let index = &call.project.index;
        let ranking = index.search_by_words(&code, &query, &within, started, call.context());
        let (passages, status) = match ranking {
            // That no name and no line matches is still worth knowing.
            Err(cause) if mode == SearchMode::Auto && !call.context().is_over() => {
                notes.push(format!("The search by words has failed: {}.", cause.message));
                (Vec::new(), code.summary().status)
            }
            ranking => ranking?,
        };
        let mut output = report_passages(call, &code, passages);
        output.index.status = status;
        Ok(Output { notes, ..output })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let count = |noun| wording::count(self.total_results, noun);
        let symbols = self.results.iter().filter_map(|result| result.symbol.as_ref());
        let lines = self.results.iter().filter_map(|result| result.line.as_ref());

        let view = match self.mode_used {
            SearchMode::Text => View::default()
                .text(count("matching line"))
                .rows(&["place", "text"], lines.map(line_row)),
            SearchMode::Ranked => View::default()
                .text(format!("{} with some of these words, the best first", count("place")))
                .rows(
                    &["place", "symbol", "signature", "lines"],
                    self.results.iter().filter_map(passage_row),
                )
                .or_as_text(format_passages(&self.results)),
            _ => View::default()
                .text(count("symbol"))
                .rows(SYMBOL_COLUMNS, symbols.map(SymbolSummary::row)),
        };

        let has_missed_name = self.mode_used == SearchMode::Symbol && self.total_results == 0;
        let caveats =
            if has_missed_name { IndexSummary::caveats_on_symbols } else { IndexSummary::caveats };
        with_index_summary(view.notes(&self.notes), &self.index, caveats)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.results);
    }

    fn window(&self) -> Option<ReportWindow> {
        Some(self.window)
    }
}

impl Output {
    fn new(
        mode_used: SearchMode,
        results: Vec<SearchResult>,
        total_results: usize,
        index: IndexSummary,
        window: ReportWindow,
    ) -> Self {
        Self { mode_used, results, total_results, notes: Vec::new(), index, window }
    }
}

fn report_symbols(call: &Call<'_>, code: &Codebase, sites: &[DefinitionSite]) -> Output {
    let places: Vec<_> = sites.iter().map(|site| (code.path(site.file), site.id)).collect();
    let (page, window) = current_page(call, sites, places);

    let result = |site: &DefinitionSite| SearchResult {
        symbol: Some(SymbolSummary::new(code, *site)),
        ..SearchResult::default()
    };
    Output::new(
        SearchMode::Symbol,
        page.iter().map(result).collect(),
        sites.len(),
        code.summary(),
        window,
    )
}

fn search_lines(
    call: &Call<'_>,
    query: &TextQuery,
    path: Option<String>,
    index: IndexSummary,
) -> Result<Output> {
    let findings = SearchReach::below(path).search_text(call, query, &[])?;
    let window = ReportWindow {
        start: call.wanted_range().start,
        ..ReportWindow::versioned_by(findings.counts)
    };

    let result = |line| SearchResult { line: Some(line), ..SearchResult::default() };
    let results = findings.matches.into_iter().map(result).collect();
    Ok(Output {
        notes: findings.caveats,
        ..Output::new(SearchMode::Text, results, findings.total, index, window)
    })
}

/// Whether the lines that were found have a phrase of plain words, but none as it was typed. Such a
/// query is a question that some document happens to contain.
fn is_chance_match(
    call: &Call<'_>,
    query: &str,
    path: Option<String>,
    found: &Output,
) -> Result<bool> {
    let query = query.trim();
    let is_phrase =
        query.contains(' ') && query.chars().all(|next| next == ' ' || next.is_alphabetic());
    if !is_phrase || found.total_results == 0 {
        return Ok(false);
    }

    let (is_regex, is_case_sensitive) = (false, true);
    let as_typed = TextQuery::new(query, is_regex, is_case_sensitive, 0)?;
    Ok(SearchReach::below(path).search_text(call, &as_typed, &[])?.total == 0)
}

fn report_passages(call: &Call<'_>, code: &Codebase, mut passages: Vec<Passage>) -> Output {
    if !call.has_max_results {
        passages.truncate(DEFAULT_RANKED_RESULTS);
    }
    let places: Vec<_> = passages.iter().map(|passage| (&passage.path, &passage.lines)).collect();
    let (page, window) = current_page(call, &passages, places);

    let result = |passage: &Passage| {
        let lines =
            passage.best_lines.iter().cloned().map(|(line, text)| NumberedLine { line, text });
        SearchResult {
            symbol: Some(summary_of(code, passage)),
            line: None,
            lines: Some(lines.collect()),
        }
    };
    Output::new(
        SearchMode::Ranked,
        page.iter().map(result).collect(),
        passages.len(),
        code.summary(),
        window,
    )
}

/// Lines that are in no symbol go by the name of their file, and have the kind `text`.
fn summary_of(code: &Codebase, passage: &Passage) -> SymbolSummary {
    if let Some(site) = passage.symbol {
        return SymbolSummary::new(code, site);
    }
    let name = String::from_utf8_lossy(passage.path.name()).into_owned();
    SymbolSummary {
        path: passage.path.clone(),
        qualified_name: name.clone(),
        name,
        kind: "text".to_owned(),
        signature: String::new(),
        start_line: *passage.lines.start(),
        end_line: *passage.lines.end(),
    }
}

fn line_row(found: &LineMatch) -> [String; 2] {
    [format!("{}:{}", found.path, found.line), found.text.trim().to_owned()]
}

fn passage_row(result: &SearchResult) -> Option<[String; 4]> {
    let [place, name, signature] = result.symbol.as_ref()?.row();
    let lines = result.lines.iter().flatten().map(|best| format!("{}: {}", best.line, best.text));
    Some([place, name, signature, lines.collect::<Vec<_>>().join("\n")])
}

/// Formats each passage as one line, with its best lines below it.
fn format_passages(results: &[SearchResult]) -> String {
    let mut text = String::new();
    for result in results {
        let Some(symbol) = &result.symbol else { continue };
        let qualifier = symbol.qualified_name.strip_suffix(&symbol.name).unwrap_or_default();
        let heading =
            format!("{} {}{}", symbol.place(), qualifier.replace('.', " › "), symbol.signature);
        let _ = writeln!(text, "{}", heading.trim_end());
        for NumberedLine { line, text: code } in result.lines.iter().flatten() {
            let _ = writeln!(text, "  {line}: {code}");
        }
    }
    text
}
