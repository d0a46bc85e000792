use std::fmt::Write;

use workgate_code::index::{FileId, Site, Summary, Wanted};

use super::{SYMBOL_COLUMNS, Symbol, open_index, page_of, with_index};
use crate::tools::prelude::*;

/// So many of a file's symbols are shown that several files fit on a page.
const SYMBOLS_SHOWN: usize = 4;
const SYMBOLS_SHOWN_IN_FOCUS: usize = 10;
const LONGEST_SIGNATURE: usize = 100;

pub struct RepoMap;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    /// Files or folders to rank around.
    #[serde(default)]
    focus_files: Vec<String>,
    #[serde(default)]
    focus_symbols: Vec<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    files: Vec<File>,
    total_results: usize,
    index: Summary,
    #[serde(skip)]
    window: Window,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct File {
    path: WorkspacePath,
    /// The most used ones.
    symbols: Vec<Symbol>,
    symbol_count: usize,
}

impl Tool for RepoMap {
    const NAME: &str = "repo_map";
    const DESCRIPTION: &str = "The source files that the rest depends on most, each with its most \
        used symbols. Good for a first look. For a known name, use read_symbol.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let code = open_index(call)?;
        let mut focus_symbols = Vec::new();
        for symbol in &arguments.focus_symbols {
            let wanted = Wanted { symbol, within: &WorkspacePath::root(), line: None };
            let entities = code.all_named(wanted);
            if entities.is_empty() {
                code.find(wanted)?;
            }
            focus_symbols.extend(entities.iter().map(|entity| entity.main));
        }
        let mut focus: Vec<FileId> = focus_symbols.iter().map(|site| site.file).collect();
        for named in &arguments.focus_files {
            let (top, _) = call.workspace().scope(Some(named))?;
            focus.extend(code.files().filter(|file| code.path(*file).is_within(&top)));
        }
        focus.sort_unstable();
        focus.dedup();

        let mut ranking = code.rank(&focus);
        ranking.files.retain(|file| code.facts(*file).shown().next().is_some());
        let describe = |&file: &FileId| {
            let mut sites: Vec<_> = code.facts(file).shown().map(|id| Site { file, id }).collect();
            let symbol_count = sites.len();
            let worth = |site: &Site| {
                let symbol = code.symbol(*site);
                let rank = ranking.symbols.get(site).copied().unwrap_or_default();
                (
                    focus_symbols.contains(site),
                    rank,
                    !symbol.kind.is_data(),
                    symbol.parent.is_none(),
                )
            };
            sites.sort_by(|a, b| worth(b).partial_cmp(&worth(a)).expect("ranks are numbers"));
            sites.dedup_by_key(|site| code.qualified_name(*site));
            sites.truncate(if focus.contains(&file) {
                SYMBOLS_SHOWN_IN_FOCUS
            } else {
                SYMBOLS_SHOWN
            });
            sites.sort_by_key(|site| site.id);

            let symbols = sites.into_iter().map(|site| Symbol::new(&code, site));
            let shortened = symbols.map(|symbol| Symbol {
                signature: wording::shorten(&symbol.signature, LONGEST_SIGNATURE),
                ..symbol
            });
            File { path: code.path(file).clone(), symbols: shortened.collect(), symbol_count }
        };

        let paths: Vec<_> = ranking.files.iter().map(|file| code.path(*file)).collect();
        let (page, window) = page_of(call, &ranking.files, paths);
        Ok(Output {
            files: page.iter().map(describe).collect(),
            total_results: ranking.files.len(),
            index: code.summary(),
            window,
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let mut text = String::new();
        for file in &self.files {
            let _ =
                writeln!(text, "{} ({})", file.path, wording::count(file.symbol_count, "symbol"));
            for symbol in &file.symbols {
                let owner = symbol
                    .qualified_name
                    .strip_suffix(&symbol.name)
                    .unwrap_or_default()
                    .replace('.', " › ");
                let _ = writeln!(text, "  {} {owner}{}", symbol.start_line, symbol.signature);
            }
        }
        let symbols = self.files.iter().flat_map(|file| &file.symbols);
        let view = View::default()
            .text(format!(
                "{}, the most important first",
                wording::count(self.total_results, "source file")
            ))
            .rows(SYMBOL_COLUMNS, symbols.map(Symbol::row))
            .or_as_text(text);
        with_index(view, &self.index)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.files);
    }

    fn window(&self) -> Option<Window> {
        Some(self.window)
    }
}
