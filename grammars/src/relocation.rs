//! Finds the imports that a move of files has made wrong, and works out how to mend them.
//!
//! An import is located among the files as they were, and its target is followed to its new path.
//! Each language then spells that path in the import's own style. A new spelling counts only if
//! locating it among the files as they are gives the target again.

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::Node;

use crate::components::VUE;
use crate::layout::{folder_of, folders_above, join};
use crate::{Language, ParsedSource, ProjectLayout, language_of};

const MARKUP_ENDINGS: [&str; 5] = [".css", ".scss", ".sass", ".less", ".html"];

/// A relocation is a project before and after some of its files have moved.
pub struct Relocation<'a> {
    pub before: &'a dyn ProjectLayout,
    pub after: &'a dyn ProjectLayout,
    /// The new path of each file or folder that has moved, under its old one.
    pub new_paths: &'a BTreeMap<String, String>,
}

/// A stale import is one that no longer means what it did.
pub struct StaleImport {
    pub offset: usize,
    /// Whether it led to a file of the project, and now leads to none.
    pub leads_nowhere: bool,
    /// The edits that mend it. There are none if it cannot be mended.
    pub edits: Vec<TextEdit>,
    /// What is wrong, if that is not that an import has lost its target.
    pub remark: Option<&'static str>,
}

/// An edit is a range of a text, and what takes its place. That has `\n` for its line ends.
pub struct TextEdit {
    pub bytes: Range<usize>,
    pub text: String,
}

/// An importer is a source file whose imports are checked. It may have moved itself.
pub(crate) struct Importer<'a> {
    pub old_path: &'a str,
    pub new_path: &'a str,
    pub language: &'a Language,
    pub source: &'a str,
    pub parsed: &'a ParsedSource,
    pub relocation: &'a Relocation<'a>,
}

/// Returns the language by whose rules a file's imports are mended, if they can be. A style sheet
/// or a page is read as a component is, whose markup may have both.
pub fn language_of_imports(path: &[u8]) -> Option<&'static Language> {
    let is_markup = MARKUP_ENDINGS.iter().any(|ending| path.ends_with(ending.as_bytes()));
    let language = if is_markup { &VUE } else { language_of(path)? };
    language.syntax.find_stale_imports.map(|_| language)
}

impl Language {
    /// Returns the stale imports of the file that was at `old_path`, in source order. Returns
    /// `None` if the language cannot tell, or if parsing takes too long.
    pub fn stale_imports(
        &self,
        old_path: &str,
        source: &str,
        relocation: &Relocation<'_>,
    ) -> Option<Vec<StaleImport>> {
        let find = self.syntax.find_stale_imports?;
        let parsed = &self.parse(source)?;
        let new_path = &relocation.path_after(old_path);

        let importer = Importer { old_path, new_path, language: self, source, parsed, relocation };
        let mut imports = find(&importer);
        imports.sort_by_key(|import| import.offset);
        Some(imports)
    }
}

impl Relocation<'_> {
    /// Returns the path that a file or folder has after the move.
    pub(crate) fn path_after(&self, path: &str) -> String {
        let moved = std::iter::once(path)
            .chain(folders_above(path))
            .find_map(|top| Some(join(self.new_paths.get(top)?, &path[top.len()..])));
        moved.unwrap_or_else(|| path.to_owned())
    }
}

impl StaleImport {
    /// Makes an import that is mended by giving `bytes` a new spelling, if there is one.
    pub(crate) fn respelt(bytes: Range<usize>, leads_nowhere: bool, text: Option<String>) -> Self {
        let offset = bytes.start;
        let edits = Vec::from_iter(text.map(|text| TextEdit { bytes, text }));
        Self { offset, leads_nowhere, edits, remark: None }
    }

    /// Makes a place that no edit can mend.
    pub fn unmendable(offset: usize, remark: &'static str) -> Self {
        Self { offset, leads_nowhere: false, edits: Vec::new(), remark: Some(remark) }
    }
}

impl<'a> Importer<'a> {
    pub fn text(&self, node: Node<'_>) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn has_changed_folder(&self) -> bool {
        folder_of(self.old_path) != folder_of(self.new_path)
    }
}

/// Returns how many levels lead up from a folder to the nearest one that holds `path`, and the rest
/// of `path` below that.
pub(crate) fn route_between(folder: &str, path: &str) -> (usize, String) {
    let [from, to] = [folder, path]
        .map(|path| path.split('/').filter(|name| !name.is_empty()).collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    (from.len() - shared, to[shared..].join("/"))
}
