//! What the index and the language servers know of the project's symbols.

mod code_search;
mod find_references;
mod impact_analysis;
mod lsp_query;
mod project_graph;
mod read_symbol;
mod repo_map;

use workgate_code::index::{Codebase, Entity, Site, Snapshot, Summary, Wanted};

pub use self::code_search::CodeSearch;
pub use self::find_references::FindReferences;
pub use self::impact_analysis::ImpactAnalysis;
pub use self::lsp_query::LspQuery;
pub use self::project_graph::ProjectGraph;
pub use self::read_symbol::ReadSymbol;
pub use self::repo_map::RepoMap;
use super::prelude::*;

/// How a call names one symbol.
#[derive(Deserialize, JsonSchema)]
struct Named {
    /// A name, or Type.member.
    symbol: String,
    /// Where it is defined.
    path: Option<String>,
    /// Tells overloads apart.
    line: Option<u32>,
}

#[derive(Clone, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Symbol {
    path: WorkspacePath,
    name: String,
    qualified_name: String,
    kind: String,
    signature: String,
    start_line: u32,
    end_line: u32,
}

impl Named {
    fn find(&self, call: &Call<'_>, code: &Codebase) -> Result<Entity> {
        let (within, _) = call.workspace().scope(self.path.as_deref())?;
        code.find(Wanted { symbol: &self.symbol, within: &within, line: self.line })
    }
}

impl Symbol {
    fn new(code: &Codebase, site: Site) -> Self {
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

    fn place(&self) -> String {
        format!("{}:{}-{}", self.path, self.start_line, self.end_line)
    }

    fn row(&self) -> [String; 3] {
        [self.place(), self.qualified_name.clone(), self.signature.clone()]
    }
}

impl std::fmt::Display for Symbol {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {} at {}", self.kind, self.qualified_name, self.place())
    }
}

const SYMBOL_COLUMNS: &[&str; 3] = &["place", "symbol", "signature"];

fn open_index<'a>(call: &'a Call<'_>) -> Result<Snapshot<'a>> {
    call.project.index.current(call.context())
}

/// Ends the view of every answer from the index.
fn with_index(view: View, index: &Summary) -> View {
    view.notes(&index.caveats()).detail(|view| view.field("index", index))
}

/// The part of a long list that a page can use, and its window.
fn page_of<'a, T>(
    call: &Call<'_>,
    all: &'a [T],
    identity: impl std::hash::Hash,
) -> (&'a [T], Window) {
    let wanted = call.wanted();
    let page = &all[wanted.start.min(all.len())..wanted.end.min(all.len())];
    (page, Window { start: wanted.start, ..Window::over(identity) })
}
