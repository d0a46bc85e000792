//! The tools that answer questions about the project's symbols, from the index or from a language
//! server.

mod code_search;
mod find_references;
mod impact_analysis;
mod lsp_query;
mod project_graph;
mod read_symbol;
mod repo_map;

use workgate_code::index::{Codebase, DefinitionSite, IndexSummary, LogicalSymbol, SymbolQuery};

pub use self::code_search::CodeSearch;
pub use self::find_references::FindReferences;
pub use self::impact_analysis::ImpactAnalysis;
pub use self::lsp_query::LspQuery;
pub use self::project_graph::ProjectGraph;
pub use self::read_symbol::ReadSymbol;
pub use self::repo_map::RepoMap;
use super::prelude::*;

/// The headings for [`SymbolSummary::row`].
const SYMBOL_COLUMNS: &[&str; 3] = &["place", "symbol", "signature"];

// The arguments with which a call names one symbol.
#[derive(Deserialize, JsonSchema)]
struct NamedSymbol {
    /// A name, or Type.member.
    symbol: String,
    /// Where it is defined.
    path: Option<String>,
    /// Tells overloads apart.
    line: Option<u32>,
}

/// A symbol's definition as results show it: its name, signature and place, without its body.
#[derive(Clone, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SymbolSummary {
    path: WorkspacePath,
    name: String,
    qualified_name: String,
    kind: String,
    signature: String,
    start_line: u32,
    end_line: u32,
}

impl NamedSymbol {
    /// Finds the symbol in the index. It is an error if none fits, or if several do.
    fn find(&self, call: &Call<'_>, code: &Codebase) -> Result<LogicalSymbol> {
        let (within, _) = call.workspace().resolve_existing(self.path.as_deref())?;
        code.find(SymbolQuery { symbol: &self.symbol, within: &within, line: self.line })
    }
}

impl SymbolSummary {
    fn new(code: &Codebase, site: DefinitionSite) -> Self {
        let symbol = code.symbol(site);
        Self {
            path: code.path(site.file).clone(),
            name: code.name(site).to_owned(),
            qualified_name: code.qualified_name(site),
            kind: symbol.kind.to_string(),
            signature: code.facts(site.file).text(symbol.signature).to_owned(),
            start_line: symbol.start_line,
            end_line: symbol.end_line,
        }
    }

    /// Summarises any number of definitions, without holding all their files in memory.
    fn of_all(code: &Codebase, sites: &[DefinitionSite]) -> Result<Vec<Self>> {
        code.map_chunks(sites, |code, sites| {
            Ok(sites.iter().map(|site| Self::new(code, *site)).collect())
        })
    }

    /// Formats the file and the lines of the definition, as in `src/main.rs:10-24`.
    fn place(&self) -> String {
        format!("{}:{}-{}", self.path, self.start_line, self.end_line)
    }

    fn row(&self) -> [String; 3] {
        [self.place(), self.qualified_name.clone(), self.signature.clone()]
    }
}

impl std::fmt::Display for SymbolSummary {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {} at {}", self.kind, self.qualified_name, self.place())
    }
}

/// Brings the index up to date, and returns its state at this moment.
fn open_index(call: &Call<'_>) -> Result<Codebase> {
    call.project.index.current_snapshot(call.context())
}

/// Ends a view with the state of the index, so that an answer with gaps does not look complete.
fn with_index_summary(
    view: View,
    index: &IndexSummary,
    caveats: fn(&IndexSummary) -> Vec<String>,
) -> View {
    view.notes(&caveats(index)).detail(|view| view.field("index", index))
}

/// Returns the items that the call's page can use, and the window that says where they lie among
/// all items. A cursor stays valid for as long as `identity` is the same.
fn current_page<'a, T>(
    call: &Call<'_>,
    items: &'a [T],
    identity: impl std::hash::Hash,
) -> (&'a [T], ReportWindow) {
    let wanted = call.wanted_range();
    let start = wanted.start.min(items.len());
    let end = wanted.end.min(items.len());
    (
        &items[start..end],
        ReportWindow { start: wanted.start, ..ReportWindow::versioned_by(identity) },
    )
}

/// Returns how many steps `impact_analysis` and `project_graph` follow unless a call says so.
fn default_depth() -> usize {
    2
}
