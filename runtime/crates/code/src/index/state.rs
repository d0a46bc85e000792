//! What the index keeps in memory between queries: which files there are, and which of them have
//! which names. Their facts stay in the store.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use workgate_workspace::search::TrigramFilters;
use workgate_workspace::{Workspace, WorkspacePath};

use super::files::SourceFiles;
use super::graph::GraphParts;
use super::layout::WorkspaceLayout;
use super::memo::Memo;
use super::name_table::NameTable;
use super::parts::{NameKey, NameRole, Part};
use super::resolver::Includes;
use super::store::{FactsStore, FileEntry};
use super::unread::UnreadKind;
use super::{FileId, IndexStatus, IndexSummary};

/// A summary names at most this many of the skipped files.
const MAX_SKIPPED_FILES_LISTED: usize = 3;

/// Imports that were located are forgotten once there are this many.
const MAX_LOCATED_MODULES: usize = 50_000;

/// The state is all that the index knows of a project at one moment.
#[derive(Clone)]
pub(super) struct IndexState {
    pub workspace: Arc<Workspace>,
    pub filters: Arc<TrigramFilters>,
    pub files: SourceFiles,
    pub layout: WorkspaceLayout,
    defined_names: NameTable,
    used_names: NameTable,

    /// Whether no file is waiting to be read.
    pub is_complete: bool,
    /// The parts of the dependency graph that have been built, and that no change has affected.
    pub graph_parts: Memo<GraphParts>,
    /// The results of [`Self::locate_module`], by the importing file and the module's spelling.
    located_modules: Memo<FxHashMap<(FileId, String), Vec<FileId>>>,
    /// What the files include. It is `None` for one whose wildcard imports have to be evaluated.
    pub includes: Memo<FxHashMap<FileId, Option<Includes>>>,

    file_count_by_language: BTreeMap<&'static str, usize>,
    symbol_count: usize,
    pub reference_count: usize,
    /// The source files that are too large, unreadable or too slow to parse.
    pub skipped: BTreeSet<WorkspacePath>,
    /// The source files that no grammar reads, and their number for each extension.
    pub unread: BTreeSet<WorkspacePath>,
    unread_counts: BTreeMap<&'static str, usize>,
    /// The folders that are left out, since they are other work trees of a repository around them.
    pub worktrees: Vec<WorkspacePath>,
}

impl IndexState {
    pub(super) fn new(
        workspace: Arc<Workspace>,
        filters: Arc<TrigramFilters>,
        store: Arc<FactsStore>,
    ) -> Self {
        Self {
            files: SourceFiles::new(workspace.clone(), store),
            layout: WorkspaceLayout::new(workspace.clone(), Arc::default()),
            workspace,
            filters,
            defined_names: NameTable::default(),
            used_names: NameTable::default(),
            is_complete: false,
            graph_parts: Memo::default(),
            located_modules: Memo::default(),
            includes: Memo::default(),
            file_count_by_language: BTreeMap::new(),
            symbol_count: 0,
            reference_count: 0,
            skipped: BTreeSet::new(),
            unread: BTreeSet::new(),
            unread_counts: BTreeMap::new(),
            worktrees: Vec::new(),
        }
    }

    pub(super) fn summary(&self) -> IndexSummary {
        let languages_in_use = self.file_count_by_language.iter().filter(|(_, count)| **count > 0);
        let skipped = &self.skipped | &self.files.lost();
        IndexSummary {
            status: if self.is_complete { IndexStatus::Indexed } else { IndexStatus::Indexing },
            file_count: self.file_count_by_language.values().sum(),
            symbol_count: self.symbol_count,
            languages: languages_in_use.map(|(name, _)| *name).collect(),
            skipped: skipped.iter().take(MAX_SKIPPED_FILES_LISTED).cloned().collect(),
            skipped_count: skipped.len(),
            unindexed: self.unread_counts.clone(),
            worktrees: self.worktrees.clone(),
        }
    }

    /// Returns the files that have a key of this role, in the order of their ids.
    pub(super) fn files_with(&self, role: NameRole, key: NameKey) -> Vec<FileId> {
        let (table, part) = match role {
            NameRole::Use => (&self.used_names, Part::UsedNames),
            _ => (&self.defined_names, Part::DefinedNames),
        };
        table.files_with(key, |ids| self.files.keys(part, ids))
    }

    /// Returns the files of a module, given the way in which an import in `from` spells it.
    pub(super) fn locate_module(&self, from: FileId, module: &str) -> Vec<FileId> {
        let key = (from, module.to_owned());
        if let Some(files) = self.located_modules.lock().get(&key) {
            return files.clone();
        }

        let importer = self.files.get(from);
        let paths = (importer.language.locate)(&importer.path.to_string(), module, &self.layout);
        let id_of = |path: &String| self.files.id_of(self.layout.path(path)?);
        let files: Vec<_> = paths.iter().filter_map(id_of).collect();

        let mut located_modules = self.located_modules.lock();
        if located_modules.len() == MAX_LOCATED_MODULES {
            located_modules.clear();
        }
        located_modules.insert(key, files.clone());
        files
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
            self.forget_where_imports_lead();
        }
    }

    /// Replaces the entries of source files. `None` says that a file is gone.
    pub(super) fn set_entries(
        &mut self,
        entries: impl IntoIterator<Item = (WorkspacePath, Option<FileEntry>)>,
    ) {
        let changed = entries.into_iter().filter_map(|(path, entry)| self.set_entry(&path, entry));
        let mut changed: Vec<_> = changed.collect();
        changed.sort_unstable();
        changed.dedup();

        let files = &self.files;
        // The graph never asks which files use a name, so only the other gains matter to it.
        self.used_names.update(&changed, |ids| files.keys(Part::UsedNames, ids));
        let gained = self.defined_names.update(&changed, |ids| files.keys(Part::DefinedNames, ids));
        self.graph_parts.lock().drop_affected(&changed, &gained);
    }

    /// Returns the file's id if its facts have changed.
    fn set_entry(&mut self, path: &WorkspacePath, entry: Option<FileEntry>) -> Option<FileId> {
        if entry.as_ref().is_some_and(|entry| entry.counts.is_none()) {
            self.skipped.insert(path.clone());
        } else {
            self.skipped.remove(path);
        }

        let (id, file) = self.files.get_or_add(path)?;
        let facts_in = |entry: &Option<FileEntry>| {
            entry.as_ref().and_then(|entry| Some((entry.hash, entry.counts?)))
        };
        let (old, new) = (facts_in(&file.entry), facts_in(&entry));
        file.entry = entry;
        file.spelling_filter.take();
        self.includes.lock().remove(&id);

        let file_count = self.file_count_by_language.entry(file.language.name).or_default();
        if let Some((_, counts)) = old {
            *file_count -= 1;
            self.symbol_count -= counts.symbols as usize;
            self.reference_count -= counts.references as usize;
        }
        if let Some((_, counts)) = new {
            *file_count += 1;
            self.symbol_count += counts.symbols as usize;
            self.reference_count += counts.references as usize;
        }

        if old.is_some() != new.is_some() {
            self.forget_where_imports_lead();
        }
        (old.map(|(hash, _)| hash) != new.map(|(hash, _)| hash)).then_some(id)
    }

    fn forget_where_imports_lead(&mut self) {
        self.located_modules.clear();
        self.includes.clear();
        self.graph_parts.clear();
    }
}
