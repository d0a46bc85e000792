//! The list of changed files that `git_diff` returns, and that `git_history` shows for a commit.

use rayon::prelude::*;
use workgate_code::index::{SymbolChange, changed_symbols};
use workgate_workspace::git::FileDiff;

use crate::tools::prelude::*;

/// No more of a file's changed symbols are listed, so that its entry fits on a page.
const MAX_SYMBOLS_PER_FILE: usize = 12;

/// A report of changed files, which can also give their patches or name their changed symbols.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiffReport {
    files: Vec<ChangedFile>,
    total_results: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    /// The patches of all the files, one after the other.
    diff: Option<String>,
    /// Whether the patches name every file, so that the text needs no list of them.
    #[serde(skip)]
    is_diff_complete: bool,
}

/// One file of a [`DiffReport`], without its patch.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ChangedFile {
    #[serde(flatten)]
    diff: FileDiff,
    symbols: Option<Vec<SymbolChange>>,
    /// How many symbols have changed besides the listed ones.
    more_symbols: Option<usize>,
}

impl DiffReport {
    /// Reports only the files, with their counts of added and deleted lines.
    pub fn files_only(files: Vec<FileDiff>) -> Self {
        Self::of(files.into_iter().map(|diff| ChangedFile::new(diff, None)).collect())
    }

    fn of(files: Vec<ChangedFile>) -> Self {
        Self {
            total_results: files.len(),
            files,
            notes: Vec::new(),
            diff: None,
            is_diff_complete: false,
        }
    }

    pub fn with_patches(files: Vec<FileDiff>) -> Self {
        let patches: String = files.iter().map(|file| file.patch.as_str()).collect();
        let is_diff_complete = files.iter().all(|file| !file.patch.is_empty());
        Self { diff: Some(patches), is_diff_complete, ..Self::files_only(files) }
    }

    /// Names each file's changed symbols. The old and new texts are taken from the patches, which
    /// therefore have to hold whole files.
    pub fn with_symbols(call: &Call<'_>, files: Vec<FileDiff>) -> Result<Self> {
        let context = call.context();
        let size_limit = call.workspace().settings.max_file_size.0;

        let describe = |diff: FileDiff| -> Result<ChangedFile> {
            context.check()?;
            let symbols = symbols_changed_by(&diff, size_limit);
            Ok(ChangedFile::new(diff, Some(symbols)))
        };
        files.into_par_iter().map(describe).collect::<Result<_>>().map(Self::of)
    }

    pub fn with_notes(self, notes: Vec<String>) -> Self {
        Self { notes, ..self }
    }

    /// Appends the report to the view of a result that contains it.
    pub fn add_to(&self, view: View) -> View {
        let listed = self.files.iter().filter(|_| !self.is_diff_complete);

        view.text(format!("{} changed", wording::count(self.total_results, "file")))
            .rows(&["status", "path", "lines", "symbols"], listed.map(ChangedFile::row))
            .notes(&self.notes)
            .text(self.diff.as_deref().map(without_needless_headers).unwrap_or_default())
    }
}

impl Report for DiffReport {
    fn view(&self) -> View {
        self.add_to(View::default())
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.notes);
        slicer.items(&mut self.files);
        if let Some(diff) = &mut self.diff {
            let length = diff.len();
            slicer.text(diff);
            self.is_diff_complete &= diff.len() == length;
        }
    }
}

impl ChangedFile {
    fn new(diff: FileDiff, mut symbols: Option<Vec<SymbolChange>>) -> Self {
        let mut more_symbols = None;
        if let Some(symbols) = &mut symbols
            && symbols.len() > MAX_SYMBOLS_PER_FILE
        {
            more_symbols = Some(symbols.len() - MAX_SYMBOLS_PER_FILE);
            symbols.truncate(MAX_SYMBOLS_PER_FILE);
        }
        Self { diff: FileDiff { patch: String::new(), ..diff }, symbols, more_symbols }
    }

    fn row(&self) -> [String; 4] {
        let diff = &self.diff;
        let path = wording::moved(diff.from.as_ref(), &diff.path);
        let lines = format!("+{} −{}", diff.additions, diff.deletions);

        let mut symbols = Vec::new();
        for symbol in self.symbols.iter().flatten() {
            symbols.push(format!("{} {}", symbol.status, symbol.qualified_name));
        }
        if let Some(more) = self.more_symbols {
            symbols.push(format!("{more} more"));
        }
        [diff.status.to_string(), path, lines, wording::list(symbols)]
    }
}

/// Lists the symbols that a diff changes, or none if the file is too large or cannot be parsed.
fn symbols_changed_by(diff: &FileDiff, size_limit: u64) -> Vec<SymbolChange> {
    let [old, new] = diff.texts();
    if old.len() as u64 > size_limit || new.len() as u64 > size_limit {
        return Vec::new();
    }
    changed_symbols(&diff.path, &old, &new).unwrap_or_default()
}

/// Leaves out the ids of git's objects, and a `diff --git` line that the next two only repeat.
/// `git apply` does without both.
fn without_needless_headers(diff: &str) -> String {
    let mut lines =
        diff.split_inclusive('\n').filter(|line| !line.starts_with("index ")).peekable();
    let mut text = String::new();
    // After a file with no hunks, git would take the next names for part of that file's header.
    let mut follows_a_hunk = true;
    while let Some(line) = lines.next() {
        let is_repeated = line.starts_with("diff --git ")
            && follows_a_hunk
            && lines.peek().is_some_and(|next| next.starts_with("--- "));
        if !is_repeated {
            text.push_str(line);
        }
        follows_a_hunk = line.starts_with([' ', '+', '-', '\\']);
    }
    text
}
