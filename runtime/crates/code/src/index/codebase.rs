//! Holds the facts of all source files in memory, with the tables that lead from a name to them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_grammars::{Expr, Facts, Language, Symbol, SymbolId, language_of};
use workgate_workspace::search::TrigramFilters;
use workgate_workspace::{Workspace, WorkspacePath, text};

use super::layout::WorkspaceLayout;
use super::memo::Memo;
use super::name_table::{NameEntry, NameTable};
use super::unread::UnreadKind;
use super::{DependencyEdge, IndexStatus, IndexSummary};

/// A summary names at most this many of the skipped files.
const MAX_SKIPPED_FILES_LISTED: usize = 3;

/// A blanket implementation, `impl<T> Trait for T`, names no type. It is listed among the
/// attachments under this key.
pub(super) const BLANKET_IMPL_KEY: &str = "";

/// A `FileId` identifies a source file within a [`Codebase`].
///
/// Ids follow the order in which files were first seen, so no answer may depend on their order.
pub type FileId = u32;

/// A definition site identifies one definition or declaration in the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DefinitionSite {
    pub file: FileId,
    pub id: SymbolId,
}

/// A file entry is the result of reading one version of a source file.
#[derive(Clone)]
pub(super) struct FileEntry {
    /// The fingerprint of the file's stamp, if the stamp was old enough to vouch for the content.
    pub fingerprint: Option<i64>,
    /// The hash of the file's content.
    pub hash: Hash,
    /// The file's facts, or `None` if the file was skipped.
    pub facts: Option<Arc<Facts>>,
}

/// This is a source file that the index has seen at some time.
#[derive(Clone)]
pub(super) struct SourceFile {
    pub path: WorkspacePath,
    pub language: &'static Language,
    /// This is `None` once the file is gone. The file keeps its id in case it comes back.
    entry: Option<FileEntry>,
}

/// The codebase is all that the index knows of a project at one moment.
///
/// The sibling modules add the queries, as further methods.
#[derive(Clone)]
pub struct Codebase {
    pub(super) workspace: Arc<Workspace>,
    pub(super) filters: Arc<TrigramFilters>,
    /// The files, indexed by [`FileId`].
    files: Vec<SourceFile>,
    file_ids: BTreeMap<WorkspacePath, FileId>,
    pub(super) layout: WorkspaceLayout,

    /// The symbols, under their names. An entry's index is a symbol id.
    pub(super) definitions: NameTable,
    /// The symbols that are written outside of their type, such as Rust's `impl` blocks and Go's
    /// methods, under the name of that type. An entry's index is a symbol id.
    pub(super) attachments: NameTable,
    /// The imports, under the names that they bind. An entry's index is into the file's imports.
    pub(super) imports: NameTable,
    /// The names that references and imports spell, once for each file. An entry's index is the id
    /// of the name among the file's texts.
    pub(super) used_names: NameTable,

    /// Whether no file is waiting to be read.
    pub(super) is_complete: bool,
    /// The parts of the dependency graph that have been built, by their numbers. They are dropped
    /// when a change may affect them.
    pub(super) cached_edges: Memo<BTreeMap<usize, Arc<[DependencyEdge]>>>,
    /// The results of [`Self::locate_module`], by the importing file and the module's spelling.
    located_modules: Memo<FxHashMap<(FileId, String), Vec<WorkspacePath>>>,

    file_count_by_language: BTreeMap<&'static str, usize>,
    symbol_count: usize,
    /// The source files that are too large, unreadable or too slow to parse.
    pub(super) skipped: BTreeSet<WorkspacePath>,
    /// The source files that no grammar reads, and their number for each extension.
    pub(super) unread: BTreeSet<WorkspacePath>,
    unread_counts: BTreeMap<&'static str, usize>,
    /// The folders that are left out, since they are other work trees of a repository around them.
    pub(super) worktrees: Vec<WorkspacePath>,
}

impl Codebase {
    pub(super) fn new(workspace: Arc<Workspace>, filters: Arc<TrigramFilters>) -> Self {
        Self {
            layout: WorkspaceLayout::new(workspace.clone(), Arc::default()),
            workspace,
            filters,
            files: Vec::new(),
            file_ids: BTreeMap::new(),
            definitions: NameTable::default(),
            attachments: NameTable::default(),
            imports: NameTable::default(),
            used_names: NameTable::default(),
            is_complete: false,
            cached_edges: Memo::default(),
            located_modules: Memo::default(),
            file_count_by_language: BTreeMap::new(),
            symbol_count: 0,
            skipped: BTreeSet::new(),
            unread: BTreeSet::new(),
            unread_counts: BTreeMap::new(),
            worktrees: Vec::new(),
        }
    }

    pub fn summary(&self) -> IndexSummary {
        let languages_in_use = self.file_count_by_language.iter().filter(|(_, count)| **count > 0);
        IndexSummary {
            status: if self.is_complete { IndexStatus::Indexed } else { IndexStatus::Indexing },
            file_count: self.file_count_by_language.values().sum(),
            symbol_count: self.symbol_count,
            languages: languages_in_use.map(|(name, _)| *name).collect(),
            skipped: self.skipped.iter().take(MAX_SKIPPED_FILES_LISTED).cloned().collect(),
            skipped_count: self.skipped.len(),
            unindexed: self.unread_counts.clone(),
            worktrees: self.worktrees.clone(),
        }
    }

    /// Returns the files that have facts, sorted by path.
    pub fn files(&self) -> impl Iterator<Item = FileId> {
        self.file_ids.values().copied().filter(|id| self.has_facts(*id))
    }

    /// Returns the id of the file at a path, provided that the file has facts.
    pub(crate) fn id_of(&self, path: &WorkspacePath) -> Option<FileId> {
        self.file_ids.get(path).copied().filter(|id| self.has_facts(*id))
    }

    pub fn path(&self, file: FileId) -> &WorkspacePath {
        &self.files[file as usize].path
    }

    pub fn language(&self, file: FileId) -> &'static Language {
        self.files[file as usize].language
    }

    pub fn facts(&self, file: FileId) -> &Facts {
        let entry = self.files[file as usize].entry.as_ref();
        entry.and_then(|entry| entry.facts.as_ref()).expect("only files with facts are handed out")
    }

    pub fn symbol(&self, site: DefinitionSite) -> &Symbol {
        self.facts(site.file).symbol(site.id)
    }

    pub fn name(&self, site: DefinitionSite) -> &str {
        self.facts(site.file).name_of(site.id)
    }

    pub fn qualified_name(&self, site: DefinitionSite) -> String {
        self.facts(site.file).qualified_name(site.id)
    }

    /// Returns the namespace that a file declares, or the empty string if it declares none.
    pub(super) fn namespace_of(&self, file: FileId) -> &str {
        let facts = self.facts(file);
        facts.namespace.map_or("", |name| facts.text(name))
    }

    /// Returns the symbol in whose body a symbol is written.
    pub fn parent(&self, site: DefinitionSite) -> Option<DefinitionSite> {
        self.symbol(site).parent.map(|id| DefinitionSite { file: site.file, id })
    }

    /// Reads the text from which a file's facts were taken, and returns it with the hash of its
    /// bytes. It is an error if the file has changed since, as the facts' positions would be wrong.
    pub fn source(&self, file: FileId) -> Result<(String, Hash)> {
        let path = self.path(file);
        let bytes = self.read(path)?;
        let hash = Hash::of(&bytes);
        let is_unchanged = self.entry(path).is_some_and(|entry| entry.hash == hash);

        match text::readable(&bytes) {
            Some(source) if is_unchanged => Ok((source.into_owned(), hash)),
            _ => Err(Error::new(
                Code::Conflict,
                format!("{path} changed just now"),
                "Repeat the call.",
            )),
        }
    }

    /// Returns all the symbols with a name, sorted by path and then in source order.
    pub(super) fn definitions_named(&self, name: &str) -> Vec<DefinitionSite> {
        self.sites_of(self.definitions.get(name))
    }

    /// Returns all the symbols with a name, in no particular order.
    pub(super) fn unsorted_definitions(
        &self,
        name: &str,
    ) -> impl Iterator<Item = DefinitionSite> + use<'_> {
        let entries = self.definitions.get(name).iter();
        entries.map(|entry| DefinitionSite { file: entry.file, id: entry.index })
    }

    /// Returns the symbols that are written outside of a type with this name, sorted by path and
    /// then in source order.
    pub(super) fn attachments_named(&self, type_name: &str) -> Vec<DefinitionSite> {
        self.sites_of(self.attachments.get(type_name))
    }

    /// Returns the symbols that entries point to, sorted by path and then in source order.
    pub(super) fn sites_of(&self, entries: &[NameEntry]) -> Vec<DefinitionSite> {
        let sorted = self.sorted_by_path(entries);
        sorted
            .into_iter()
            .map(|entry| DefinitionSite { file: entry.file, id: entry.index })
            .collect()
    }

    /// Returns entries in an order that does not depend on file ids.
    pub(super) fn sorted_by_path(&self, entries: &[NameEntry]) -> Vec<NameEntry> {
        let mut sorted = entries.to_vec();
        sorted.sort_by_key(|entry| (self.path(entry.file), entry.index));
        sorted
    }

    /// Returns the files of a module, given the way in which an import in `from` spells it.
    pub(super) fn locate_module(&self, from: FileId, module: &str) -> Vec<FileId> {
        let mut located_modules = self.located_modules.lock();
        let paths = located_modules.entry((from, module.to_owned())).or_insert_with(|| {
            let locate = self.language(from).locate;
            let found = locate(&self.path(from).to_string(), module, &self.layout);
            found.iter().filter_map(|path| self.layout.path(path)).cloned().collect()
        });
        paths.iter().filter_map(|path| self.id_of(path)).collect()
    }

    pub(super) fn entry(&self, path: &WorkspacePath) -> Option<&FileEntry> {
        let id = *self.file_ids.get(path)?;
        self.files[id as usize].entry.as_ref()
    }

    /// Returns the paths of all source files and manifests.
    pub(super) fn paths(&self) -> Vec<WorkspacePath> {
        self.layout.paths().into_iter().chain(self.unread.iter().cloned()).collect()
    }

    /// Records that a source file or a manifest may have changed, and whether it now exists.
    pub(super) fn update_layout(&mut self, path: &WorkspacePath, exists: bool) {
        if let Some(UnreadKind { extension }) = UnreadKind::of(path) {
            let count = self.unread_counts.entry(extension).or_default();
            *count += usize::from(exists && self.unread.insert(path.clone()));
            *count -= usize::from(!exists && self.unread.remove(path));
            self.unread_counts.retain(|_, count| *count > 0);
        } else if self.layout.record_change(path, exists) {
            self.located_modules.clear();
            self.cached_edges.clear();
        }
    }

    /// Replaces a source file's entry, and updates the tables. `None` says that the file is gone.
    pub(super) fn set_entry(&mut self, path: &WorkspacePath, entry: Option<FileEntry>) {
        let Some(language) = language_of(path.as_bytes()) else { return };
        let id = *self.file_ids.entry(path.clone()).or_insert_with(|| {
            self.files.push(SourceFile { path: path.clone(), language, entry: None });
            self.files.len() as FileId - 1
        });

        let is_skipped = entry.as_ref().is_some_and(|entry| entry.facts.is_none());
        if is_skipped {
            self.skipped.insert(path.clone());
        } else {
            self.skipped.remove(path);
        }

        let new_facts = entry.as_ref().and_then(|entry| entry.facts.clone());
        let old_entry = std::mem::replace(&mut self.files[id as usize].entry, entry);
        let old_facts = old_entry.and_then(|entry| entry.facts);

        // A file with unchanged content keeps the same `Arc`, and the tables are still right.
        if old_facts.as_ref().map(Arc::as_ptr) == new_facts.as_ref().map(Arc::as_ptr) {
            return;
        }

        self.cached_edges.clear();
        if let Some(facts) = old_facts {
            self.update_name_tables(id, &facts, NameTable::remove);
            self.symbol_count -= facts.shown_symbols().count();
            *self.file_count_by_language.entry(language.name).or_default() -= 1;
        }
        if let Some(facts) = new_facts {
            self.update_name_tables(id, &facts, NameTable::add);
            self.symbol_count += facts.shown_symbols().count();
            *self.file_count_by_language.entry(language.name).or_default() += 1;
        }
    }

    fn has_facts(&self, file: FileId) -> bool {
        self.files[file as usize].entry.as_ref().is_some_and(|entry| entry.facts.is_some())
    }

    /// Applies `update`, which adds or removes one entry, to all of a file's entries in the tables.
    fn update_name_tables(
        &mut self,
        file: FileId,
        facts: &Facts,
        update: fn(&mut NameTable, &str, NameEntry),
    ) {
        for (index, symbol) in (0..).zip(&facts.symbols) {
            let entry = NameEntry { file, index };
            update(&mut self.definitions, facts.text(symbol.name), entry);
            if let Some(key) = attachment_key(facts, symbol) {
                update(&mut self.attachments, key, entry);
            }
        }

        for (index, import) in (0..).zip(&facts.imports) {
            if let Some(name) = import.name {
                update(&mut self.imports, facts.text(name), NameEntry { file, index });
            }
        }

        // A name gets one entry however often the file uses it. `is_seen` is indexed by text id.
        let referenced = facts.references.iter().map(|reference| reference.name);
        let imported = facts.imports.iter().filter_map(|import| facts.last_name_id(import.target));
        let mut is_seen = Vec::new();
        for name in referenced.chain(imported) {
            let position = name as usize;
            if is_seen.len() <= position {
                is_seen.resize(position + 1, false);
            }
            if !is_seen[position] {
                is_seen[position] = true;
                update(&mut self.used_names, facts.text(name), NameEntry { file, index: name });
            }
        }
    }
}

/// Returns the name under which a symbol is listed among the attachments, or `None` if the symbol
/// is not written outside of a type.
fn attachment_key<'a>(facts: &'a Facts, symbol: &Symbol) -> Option<&'a str> {
    let owner = symbol.owner?;
    match facts.expression(owner) {
        Expr::TypeParameter { .. } => Some(BLANKET_IMPL_KEY),
        _ => facts.last_name(owner),
    }
}
