//! The result of the tools that show changed files.

use rayon::prelude::*;
use workgate_code::index::{SymbolChange, changed_symbols};
use workgate_workspace::git::FileDiff;

use crate::tools::prelude::*;

/// Of one file, so that it fits on a page.
const MOST_SYMBOLS: usize = 12;

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Differences {
    files: Vec<File>,
    total_results: usize,
    diff: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct File {
    #[serde(flatten)]
    diff: FileDiff,
    symbols: Option<Vec<SymbolChange>>,
    /// How many more have changed.
    more_symbols: Option<usize>,
}

impl Differences {
    pub fn new(files: Vec<FileDiff>, has_patch: bool) -> Self {
        let diff = has_patch.then(|| files.iter().map(|file| file.patch.as_str()).collect());
        let files: Vec<_> = files.into_iter().map(|diff| File::new(diff, None)).collect();
        Self { total_results: files.len(), files, diff }
    }

    /// The patches have to hold whole files.
    pub fn with_symbols(call: &Call<'_>, files: Vec<FileDiff>) -> Result<Self> {
        let (context, limit) = (call.context(), call.workspace().settings.max_file_size.0);
        let describe = |diff: FileDiff| {
            context.check()?;
            let texts = Some(diff.texts())
                .filter(|texts| texts.iter().all(|text| text.len() as u64 <= limit));
            let symbols = texts.and_then(|[old, new]| changed_symbols(&diff.path, &old, &new));
            Ok(File::new(diff, Some(symbols.unwrap_or_default())))
        };
        let files: Vec<_> = files.into_par_iter().map(describe).collect::<Result<_>>()?;
        Ok(Self { total_results: files.len(), files, diff: None })
    }

    pub fn add_to(&self, view: View) -> View {
        let rows = self.files.iter().map(|File { diff, symbols, more_symbols }| {
            let path = diff
                .from
                .as_ref()
                .map_or(diff.path.to_string(), |from| format!("{from} → {}", diff.path));
            let symbols = symbols
                .iter()
                .flatten()
                .map(|symbol| format!("{} {}", symbol.status, symbol.qualified_name));
            let symbols =
                wording::list(symbols.chain(more_symbols.map(|more| format!("{more} more"))));
            [
                diff.status.to_string(),
                path,
                format!("+{} −{}", diff.additions, diff.deletions),
                symbols,
            ]
        });
        view.text(format!("{} changed", wording::count(self.total_results, "file")))
            .rows(&["status", "path", "lines", "symbols"], rows)
            .text(self.diff.clone().unwrap_or_default())
    }
}

impl File {
    fn new(diff: FileDiff, mut symbols: Option<Vec<SymbolChange>>) -> Self {
        let many = symbols.as_mut().filter(|symbols| symbols.len() > MOST_SYMBOLS);
        let more_symbols = many.map(|symbols| symbols.drain(MOST_SYMBOLS..).len());
        Self { diff: FileDiff { patch: String::new(), ..diff }, symbols, more_symbols }
    }
}

impl Report for Differences {
    fn view(&self) -> View {
        self.add_to(View::default())
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.files);
        if let Some(diff) = &mut self.diff {
            cutter.text(diff);
        }
    }
}
