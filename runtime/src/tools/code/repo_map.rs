//! The `repo_map` tool ranks the source files by how much the rest of the project depends on them,
//! and shows the most used symbols of each.

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::FxHashMap;
use workgate_code::index::{Codebase, DefinitionSite, FileId, IndexSummary, SymbolQuery};

use super::{SYMBOL_COLUMNS, SymbolSummary, current_page, open_index, with_index_summary};
use crate::tools::prelude::*;

/// Only a few of a file's symbols are shown, so that several files fit on a page.
const MAX_SYMBOLS_PER_FILE: usize = 4;
const MAX_SYMBOLS_PER_FOCUSED_FILE: usize = 10;
const MAX_SIGNATURE_BYTES: usize = 100;

pub struct RepoMap;

/// The arguments can name files and symbols on which to centre the ranking.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    /// Files or folders to rank around.
    #[serde(default)]
    focus_files: Vec<String>,
    #[serde(default)]
    focus_symbols: Vec<String>,
}

/// The result holds one page of the files, with the most important first.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    files: Vec<FileOutline>,
    total_results: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    index: IndexSummary,
    #[serde(skip)]
    window: ReportWindow,
}

/// A source file with its most important symbols.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FileOutline {
    path: WorkspacePath,
    symbols: Vec<SymbolSummary>,
    /// How many symbols the file has in all.
    symbol_count: usize,
}

/// The symbols and files that the arguments name, as the index knows them.
struct Focus {
    symbols: Vec<DefinitionSite>,
    /// The named files, and those that define the named symbols.
    files: BTreeSet<FileId>,
}

/// How much a symbol deserves to be shown. The fields are compared in this order.
#[derive(PartialEq, PartialOrd)]
struct Importance {
    is_in_focus: bool,
    rank: f64,
    is_not_data: bool,
    is_top_level: bool,
}

impl Tool for RepoMap {
    const NAME: &str = "repo_map";
    const DESCRIPTION: &str = "The source files that the rest depends on most, each with its most \
        used symbols. Good for a first look. For a known name, use read_symbol.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let code = open_index(call)?;
        let focus = Focus::find(call, &code, &arguments)?;

        // A file without symbols would have nothing to show.
        let mut ranking = code.rank(&focus.files, call.context())?;
        ranking.files.retain(|file| code.has_symbols(*file));

        let paths: Vec<_> = ranking.files.iter().map(|file| code.path(*file)).collect();
        let (page, window) = current_page(call, &ranking.files, paths);
        let symbol_ranks = ranking.of_symbols_in(page);

        // Each outline loads a file's facts, so they end with the first that cannot fit.
        let mut outlines = Vec::new();
        let mut room = call.wanted_range().len();
        for file in page {
            let outline = FileOutline::new(&code, *file, &focus, &symbol_ranks);
            let rest = room.checked_sub(outline.least_bytes());
            outlines.push(outline);
            let Some(rest) = rest else { break };
            room = rest;
        }
        Ok(Output {
            files: outlines,
            total_results: ranking.files.len(),
            notes: Vec::from_iter(ranking.caveat),
            index: code.summary(),
            window,
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let file_count = wording::count(self.total_results, "source file");
        let symbols = self.files.iter().flat_map(|file| &file.symbols);
        let view = View::default()
            .text(format!("{file_count}, the most important first"))
            .rows(SYMBOL_COLUMNS, symbols.map(SymbolSummary::row))
            .or_as_text(format_by_file(&self.files));
        with_index_summary(view.notes(&self.notes), &self.index, IndexSummary::caveats_on_symbols)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.files);
    }

    fn window(&self) -> Option<ReportWindow> {
        Some(self.window)
    }
}

impl Focus {
    fn find(call: &Call<'_>, code: &Codebase, arguments: &Arguments) -> Result<Self> {
        let mut symbols = Vec::new();
        for symbol in &arguments.focus_symbols {
            let wanted = SymbolQuery { symbol, within: &WorkspacePath::root(), line: None };
            let entities = code.find_all(wanted);
            if entities.is_empty() {
                // This is called for its error, which suggests similar names.
                code.find(wanted)?;
            }
            symbols.extend(entities.iter().map(|entity| entity.main));
        }

        let mut files: BTreeSet<FileId> = symbols.iter().map(|site| site.file).collect();
        for path in &arguments.focus_files {
            let (top, _) = call.workspace().resolve_existing(Some(path))?;
            files.extend(code.files().filter(|file| code.path(*file).is_within(&top)));
        }
        Ok(Self { symbols, files })
    }
}

impl FileOutline {
    /// Picks the file's most important symbols, and lists them in their order in the file.
    fn new(
        code: &Codebase,
        file: FileId,
        focus: &Focus,
        ranks: &FxHashMap<DefinitionSite, f64>,
    ) -> Self {
        let mut sites: Vec<_> =
            code.facts(file).shown_symbols().map(|id| DefinitionSite { file, id }).collect();
        let symbol_count = sites.len();

        let importance = |site: &DefinitionSite| {
            let symbol = code.symbol(*site);
            Importance {
                is_in_focus: focus.symbols.contains(site),
                rank: ranks.get(site).copied().unwrap_or_default(),
                is_not_data: !symbol.kind.is_data(),
                is_top_level: symbol.parent.is_none(),
            }
        };
        sites.sort_by(|a, b| importance(b).partial_cmp(&importance(a)).expect("ranks are numbers"));
        sites.dedup_by_key(|site| code.qualified_name(*site));

        let is_focused = focus.files.contains(&file);
        let limit = if is_focused { MAX_SYMBOLS_PER_FOCUSED_FILE } else { MAX_SYMBOLS_PER_FILE };
        sites.truncate(limit);
        sites.sort_by_key(|site| site.id);

        let mut symbols = Vec::new();
        for site in sites {
            let mut symbol = SymbolSummary::new(code, site);
            symbol.signature = wording::shorten(&symbol.signature, MAX_SIGNATURE_BYTES);
            symbols.push(symbol);
        }
        Self { path: code.path(file).clone(), symbols, symbol_count }
    }

    /// Counts the bytes that the outline takes in every format.
    fn least_bytes(&self) -> usize {
        let signatures = self.symbols.iter().map(|symbol| symbol.signature.len());
        self.path.as_bytes().len() + signatures.sum::<usize>()
    }
}

/// Formats the map for the text format, which names each file once, above its symbols.
fn format_by_file(files: &[FileOutline]) -> String {
    let mut text = String::new();
    for file in files {
        let _ = writeln!(text, "{} ({})", file.path, wording::count(file.symbol_count, "symbol"));
        for symbol in &file.symbols {
            let qualifier = symbol.qualified_name.strip_suffix(&symbol.name).unwrap_or_default();
            let owner = qualifier.replace('.', " › ");
            let _ = writeln!(text, "  {} {owner}{}", symbol.start_line, symbol.signature);
        }
    }
    text
}
