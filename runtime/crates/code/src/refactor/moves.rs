//! Finds the files whose imports a move makes wrong, and the edits that mend them.
//!
//! This needs no index, and so works while that is still being built. It also sees the imports of
//! style sheets and images, which the index does not keep.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_grammars::{LineIndex, Relocation, StaleImport, language_of_imports};
use workgate_workspace::text::Text;
use workgate_workspace::tree::Listing;
use workgate_workspace::{ByteEdit, Workspace, WorkspacePath, line_ending_at};

use super::importer_clues::ImporterClues;
use super::same_length_text;
use crate::index::{FileOverlay, OverlaidFile, PARSER_POOL, WorkspaceLayout, is_indexable};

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
    /// The first import that leads nowhere as it stands or that no edit mends, as `path:line`.
    pub broken_place: Option<String>,
}

impl FileMoves<'_> {
    /// Returns the stale files of the languages whose imports can be mended, sorted by path.
    pub fn stale_files(&self, context: &CallContext) -> Result<Vec<StaleFile>> {
        let files = self.old_paths_by_new();
        let mut before = WorkspaceLayout::new(self.workspace.clone(), self.overlay.clone());
        let mut after = before.clone();
        for (path, old_path) in &files {
            before.add(&old_path.to_string(), path.clone());
            after.add(&path.to_string(), path.clone());
        }
        let new_paths = self.new_paths.iter().map(|(old, new)| (old.to_string(), new.to_string()));
        let new_paths = new_paths.collect();

        let moved = files.iter().filter(|(path, old_path)| path != old_path);
        let mut clues = ImporterClues::of(moved.map(|(_, old)| old).chain(self.new_paths.keys()));
        clues.add_names_from_manifests(files.values(), &before);
        let check = |(path, old_path): (&WorkspacePath, &WorkspacePath)| {
            let language = language_of_imports(path.as_bytes())?;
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
            entry.is_some_and(|entry| is_indexable(path, entry, &worktrees))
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
        let imports =
            imports.unwrap_or_else(|| vec![StaleImport::unmendable(0, "it could not be parsed")]);
        if imports.is_empty() {
            return None;
        }

        let broken = imports.iter().find(|import| import.leads_nowhere || import.edits.is_empty());
        let broken_place = broken.map(|import| {
            let line = LineIndex::new(source).line_of(import.offset);
            let remark = import.remark.map(|remark| format!(" ({remark})")).unwrap_or_default();
            format!("{path}:{line}{remark}")
        });
        let mended_count = imports.iter().filter(|import| !import.edits.is_empty()).count();

        let mut edits: Vec<ByteEdit> = Vec::new();
        for edit in imports.into_iter().flat_map(|import| import.edits) {
            // In code that does not parse, two imports may seem to overlap.
            let is_in_order = edits.last().is_none_or(|last| last.range.end <= edit.bytes.start);
            if is_in_order && source[edit.bytes.clone()] != edit.text {
                let text = edit.text.replace('\n', line_ending_at(&body, edit.bytes.start));
                edits.push(ByteEdit { range: edit.bytes, replacement: text.into() });
            }
        }
        Some(Self { path: path.clone(), body, edits, mended_count, broken_place })
    }
}
