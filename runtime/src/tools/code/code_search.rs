use workgate_code::index::Summary;
use workgate_workspace::search::{Match, Query};
use workgate_workspace::tree::Selected;

use super::{Symbol, open_index, page_of, with_index};
use crate::tools::prelude::*;

pub struct CodeSearch;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A name, its start, or words in it.
    query: String,
    #[serde(default)]
    mode: Mode,
    path: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Auto,
    Symbol,
    Text,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    mode_used: Mode,
    results: Vec<Found>,
    total_results: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    index: Summary,
    #[serde(skip)]
    window: Window,
}

/// A symbol or a line.
#[derive(Clone, Serialize, JsonSchema)]
struct Found {
    #[serde(flatten)]
    symbol: Option<Symbol>,
    #[serde(flatten)]
    line: Option<Match>,
}

impl Tool for CodeSearch {
    const NAME: &str = "code_search";
    const DESCRIPTION: &str = "Find definitions by name, best match first; if none fits, lines of \
        text. For a regex, use search_text; for uses, find_references.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Items { default: 30 };

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, Arguments { query, mode, path }: Arguments) -> Result<Output> {
        let text_query = Query::new(query.trim(), false, false, 0)?;
        let (within, stamp) = call.workspace().scope(path.as_deref())?;
        let code = open_index(call)?;
        let index = code.summary();

        let sites = if mode == Mode::Text { Vec::new() } else { code.matching(&query, &within) };
        if mode == Mode::Symbol || !sites.is_empty() {
            let places: Vec<_> = sites.iter().map(|site| (code.path(site.file), site.id)).collect();
            let (page, window) = page_of(call, &sites, places);
            let results = page
                .iter()
                .map(|site| Found { symbol: Some(Symbol::new(&code, *site)), line: None });
            return Ok(Output {
                mode_used: Mode::Symbol,
                results: results.collect(),
                total_results: sites.len(),
                notes: Vec::new(),
                index,
                window,
            });
        }
        drop(code);

        call.workspace().refuse_unsearchable(path.as_deref())?;
        let files = match stamp.is_folder() {
            true => call.project.tree.files_below(&within, call.context())?,
            false => Selected::one(within, stamp),
        };
        let findings =
            text_query.run(&call.project.sieves, files, call.wanted(), call.context())?;
        Ok(Output {
            mode_used: Mode::Text,
            results: findings
                .matches
                .into_iter()
                .map(|line| Found { symbol: None, line: Some(line) })
                .collect(),
            total_results: findings.total,
            notes: findings.caveats,
            index,
            window: Window { start: call.wanted().start, ..Window::over(findings.counts) },
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let noun = if self.mode_used == Mode::Text { "matching line" } else { "symbol" };
        let symbols = self.results.iter().filter_map(|found| found.symbol.as_ref());
        let lines = self.results.iter().filter_map(|found| found.line.as_ref());
        let view = View::default()
            .text(wording::count(self.total_results, noun))
            .rows(super::SYMBOL_COLUMNS, symbols.map(Symbol::row))
            .rows(
                &["place", "text"],
                lines.map(|found| {
                    [format!("{}:{}", found.path, found.line), found.text.trim().to_owned()]
                }),
            );
        with_index(view.notes(&self.notes), &self.index)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.results);
    }

    fn window(&self) -> Option<Window> {
        Some(self.window)
    }
}
