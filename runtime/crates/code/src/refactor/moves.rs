//! Finds the files whose imports a move makes wrong, and the edits that mend them.
//!
//! This needs no index, and so works while that is still being built. It also sees the imports of
//! style sheets and images, which the index does not keep.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_grammars::{Language, LineIndex, Relocation, StaleImport, language_of};
use workgate_workspace::text::Text;
use workgate_workspace::tree::Listing;
use workgate_workspace::{ByteEdit, Workspace, WorkspacePath, line_ending_at};

use super::same_length_text;
use crate::index::{FileOverlay, OverlaidFile, PARSER_POOL, WorkspaceLayout};

/// These are some moves, and the project as they leave it.
pub struct FileMoves<'a> {
    pub workspace: &'a Arc<Workspace>,
    /// The files on disk.
    pub listing: &'a Listing,
    /// The files that differ from the disk once the moves are made.
    pub overlay: Arc<FileOverlay>,
    /// The new path of each file or folder that has moved, under its old one.
    pub new_paths: BTreeMap<WorkspacePath, WorkspacePath>,
}

/// A stale file has imports that no longer mean what they did.
pub struct StaleFile {
    pub path: WorkspacePath,
    /// The text to which the edits apply.
    pub body: Vec<u8>,
    pub edits: Vec<ByteEdit>,
    pub mended_count: usize,
    /// The lines of the imports that lead nowhere as they stand, or that no edit mends. A file that
    /// could not be parsed has the line 1.
    pub broken_lines: Vec<u32>,
}

impl FileMoves<'_> {
    /// Returns the stale files of the languages whose imports can be mended, sorted by path.
    pub fn stale_files(&self, context: &CallContext) -> Result<Vec<StaleFile>> {
        let files = self.old_paths_by_new();
        let mut before = WorkspaceLayout::new(self.workspace.clone(), self.overlay.clone());
        let mut after = before.clone();
        for (path, old_path) in &files {
            before.add(old_path.to_string(), path.clone());
            after.add(path.to_string(), path.clone());
        }
        let new_paths = self.new_paths.iter().map(|(old, new)| (old.to_string(), new.to_string()));
        let new_paths = new_paths.collect();

        let moved = files.iter().filter(|(path, old_path)| path != old_path);
        let clues = ImporterClues::of(moved.map(|(_, old)| old).chain(self.new_paths.keys()));
        let check = |(path, old_path): (&WorkspacePath, &WorkspacePath)| {
            let language = language_of(path.as_bytes()).filter(|found| found.can_mend_imports())?;
            context.check().ok()?;
            let bytes = self.overlay.read(self.workspace, path).ok()?;
            let body = Text::new(path, &bytes, None).ok()?.body;

            let source = same_length_text(&body);
            if path == old_path && !clues.may_be_importer(path, language, &source) {
                return None;
            }
            let relocation = Relocation { before: &before, after: &after, new_paths: &new_paths };
            let imports = language.stale_imports(&old_path.to_string(), &source, &relocation);
            StaleFile::new(path, body, &source, imports)
        };

        let stale = PARSER_POOL.install(|| files.par_iter().filter_map(check).collect());
        context.check()?;
        Ok(stale)
    }

    /// Lists the project's files after the moves, each with the path that it had before them.
    fn old_paths_by_new(&self) -> BTreeMap<WorkspacePath, WorkspacePath> {
        let worktrees = self.listing.nested_worktrees();
        let is_in_view = |path: &WorkspacePath| {
            let entry = self.listing.entries.get(path);
            entry.is_some_and(|entry| entry.stamp.is_file() && !entry.is_ignored)
                && !worktrees.iter().any(|top| path.is_within(top))
        };
        let on_disk = self.listing.entries.keys().filter(|path| is_in_view(path));
        let mut paths: BTreeSet<_> = on_disk.collect();
        for (path, file) in &self.overlay.0 {
            match file {
                OverlaidFile::Gone => paths.remove(path),
                OverlaidFile::CopyOf(original) if !is_in_view(original) => false,
                _ => paths.insert(path),
            };
        }

        let old_tops: BTreeMap<_, _> = self.new_paths.iter().map(|(old, new)| (new, old)).collect();
        let old_path_of = |path: &WorkspacePath| {
            // Only what differs from the disk can have moved.
            self.overlay.0.get(path)?;
            let mut tops = std::iter::once(path.clone()).chain(path.ancestors());
            tops.find_map(|top| old_tops.get(&top)?.join(path.below(&top)?))
        };
        let shown = paths.into_iter().filter(|path| !self.workspace.hides_as_secret(path));
        shown
            .map(|path| (path.clone(), old_path_of(path).unwrap_or_else(|| path.clone())))
            .collect()
    }
}

impl StaleFile {
    /// Returns `None` if nothing is wrong with the file.
    fn new(
        path: &WorkspacePath,
        body: Vec<u8>,
        source: &str,
        imports: Option<Vec<StaleImport>>,
    ) -> Option<Self> {
        let unparsed = StaleImport { offset: 0, leads_nowhere: false, edits: Vec::new() };
        let imports = imports.unwrap_or_else(|| vec![unparsed]);
        if imports.is_empty() {
            return None;
        }

        let lines = LineIndex::new(source);
        let broken =
            imports.iter().filter(|import| import.leads_nowhere || import.edits.is_empty());
        let mut broken_lines: Vec<_> = broken.map(|import| lines.line_of(import.offset)).collect();
        broken_lines.dedup();
        let mended_count = imports.iter().filter(|import| !import.edits.is_empty()).count();

        let mut edits: Vec<ByteEdit> = Vec::new();
        for edit in imports.into_iter().flat_map(|import| import.edits) {
            // In code that does not parse, two imports may seem to overlap.
            if edits.last().is_none_or(|last| last.range.end <= edit.bytes.start) {
                let text = edit.text.replace('\n', line_ending_at(&body, edit.bytes.start));
                edits.push(ByteEdit { range: edit.bytes, replacement: text.into() });
            }
        }
        Some(Self { path: path.clone(), body, edits, mended_count, broken_lines })
    }
}

/// These are the signs by which a file may import one that has moved. Any other is not parsed.
struct ImporterClues {
    /// The names of the moved files up to their first dot, and those of the folders that they stand
    /// for.
    words: BTreeSet<String>,
    /// The folders that a moved file stands for. The files in them can import it by dots alone.
    folders: BTreeSet<WorkspacePath>,
    has_go: bool,
}

impl ImporterClues {
    fn of<'a>(moved: impl Iterator<Item = &'a WorkspacePath>) -> Self {
        let mut clues = Self { words: BTreeSet::new(), folders: BTreeSet::new(), has_go: false };
        for path in moved {
            let word = first_word(path);
            if let Some(folder) = path.parent()
                && matches!(&*word, "index" | "__init__" | "package")
            {
                clues.words.insert(first_word(&folder));
                clues.folders.insert(folder);
            }
            clues.has_go |= path.has_extension("go");
            clues.words.insert(word);
        }
        clues
    }

    fn may_be_importer(&self, path: &WorkspacePath, language: &Language, source: &str) -> bool {
        if language.family == "go" {
            return self.has_go;
        }
        path.ancestors().any(|folder| self.folders.contains(&folder))
            || words_of(source).any(|word| self.words.contains(word))
    }
}

fn first_word(path: &WorkspacePath) -> String {
    words_of(&String::from_utf8_lossy(path.name())).next().unwrap_or_default().to_owned()
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}
