//! One query's view of the index, which loads the facts of a file when it is first asked for them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::platform;
use workgate_grammars::{Facts, Language, Symbol, SymbolId, TextId};
use workgate_workspace::{WorkspacePath, text};

use super::loaded::LoadedFacts;
use super::parts::{NameKey, NameRole, attachment_name};
use super::reading::QUERY_POOL;
use super::state::IndexState;
use super::{FileId, IndexSummary};

/// Work on more items than this is done in chunks. The number is fixed, so that results do not
/// depend on the number of cores.
pub(super) const ITEMS_PER_CHUNK: usize = 256;

const FILES_PER_PAGE: usize = 128;

/// After a query that has done this much [work](WorkCount), freed memory is worth handing back.
const WORK_OF_A_LARGE_QUERY: usize = 10_000;

/// A definition site identifies one definition or declaration in the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DefinitionSite {
    pub file: FileId,
    pub id: SymbolId,
}

/// The codebase is the project as one query sees it, however long that runs.
///
/// It keeps all facts that it has loaded until it is dropped, so that they can be borrowed. Work
/// that may touch any number of files therefore goes through [`Self::map_chunks`].
///
/// The sibling modules add the queries, as further methods.
pub struct Codebase {
    pub(super) state: Arc<IndexState>,
    /// The loaded facts, by file id. They are in pages, so that a new codebase costs little.
    pages: Box<[OnceLock<Box<Page>>]>,
    /// The results of [`Self::files_with`].
    lookups: Mutex<Lookups>,
    /// The files whose facts the query has relied on, whether or not it has loaded them.
    dependencies: Mutex<Vec<FileId>>,
    /// This comes last, since it must be dropped after the facts.
    work_count: Arc<WorkCount>,
}

type Lookups = FxHashMap<(NameKey, NameRole), Arc<[FileId]>>;

type Page = [OnceLock<Arc<LoadedFacts>>; FILES_PER_PAGE];

/// This counts the files that one query has loaded or followed, and the items of its chunks.
#[derive(Default)]
struct WorkCount(AtomicUsize);

impl Codebase {
    pub(super) fn new(state: Arc<IndexState>) -> Self {
        let page_count = state.files.id_count().div_ceil(FILES_PER_PAGE);
        Self {
            pages: (0..page_count).map(|_| OnceLock::new()).collect(),
            state,
            lookups: Mutex::default(),
            dependencies: Mutex::default(),
            work_count: Arc::default(),
        }
    }

    /// Does work on many items, a chunk at a time and on all cores, and joins the results in order.
    /// Each chunk gets a codebase of its own, so the facts that it loads are freed after it.
    pub fn map_chunks<I: Sync, T: Send>(
        &self,
        items: &[I],
        work: impl Fn(&Self, &[I]) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        if items.len() <= ITEMS_PER_CHUNK {
            return work(self, items);
        }
        self.count_work(items.len());
        let chunks = items.par_chunks(ITEMS_PER_CHUNK).map(|chunk| work(&self.fork(), chunk));
        let results: Vec<_> = QUERY_POOL.install(|| chunks.collect::<Result<_>>())?;
        Ok(results.into_iter().flatten().collect())
    }

    pub fn summary(&self) -> IndexSummary {
        self.state.summary()
    }

    /// Fails if the index is still being built, or if the work so far has missed a file's facts.
    /// What must not have gaps calls this when it is done.
    pub(crate) fn check_complete(&self) -> Result<()> {
        let message = match self.state.files.lost().first() {
            Some(path) => format!("the index had lost {path}, and now reads it again"),
            None if self.state.is_complete => return Ok(()),
            None => "the project is still being indexed".to_owned(),
        };
        Err(Error::new(Code::Conflict, message, "Repeat the call in a moment."))
    }

    /// Returns the files that have facts, sorted by path.
    pub fn files(&self) -> impl Iterator<Item = FileId> {
        self.state.files.with_facts()
    }

    /// Returns the id of the file at a path, provided that the file has facts.
    pub(crate) fn id_of(&self, path: &WorkspacePath) -> Option<FileId> {
        self.state.files.id_of(path)
    }

    pub fn path(&self, file: FileId) -> &WorkspacePath {
        &self.state.files.get(file).path
    }

    pub fn language(&self, file: FileId) -> &'static Language {
        self.state.files.get(file).language
    }

    /// Whether a file has any symbol that users see. This loads nothing.
    pub fn has_symbols(&self, file: FileId) -> bool {
        self.state.files.get(file).counts().is_some_and(|counts| counts.symbols > 0)
    }

    pub fn facts(&self, file: FileId) -> &Facts {
        &self.loaded(file).facts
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
        let is_unchanged = self.state.files.entry(path).is_some_and(|entry| entry.hash == hash);

        match text::readable(&bytes) {
            Some(source) if is_unchanged => Ok((source.into_owned(), hash)),
            _ => Err(Error::new(
                Code::Conflict,
                format!("{path} changed just now"),
                "Repeat the call.",
            )),
        }
    }

    /// Returns in how many files a search for the references to a name has to look.
    pub fn count_files_using(&self, name: &str) -> usize {
        self.files_with(NameRole::Use, name).len()
    }

    /// Returns the namespace that a file declares, or the empty string if it declares none.
    pub(super) fn namespace_of(&self, file: FileId) -> &str {
        let facts = self.facts(file);
        facts.namespace.map_or("", |name| facts.text(name))
    }

    /// Returns the files that probably have a name in a role, in the order of their ids. No other
    /// file has it. This loads no facts.
    pub(super) fn files_with(&self, role: NameRole, name: &str) -> Arc<[FileId]> {
        let key = role.key(name);
        let lookup = (key, role);
        if let Some(files) = self.lookups.lock().get(&lookup) {
            return Arc::clone(files);
        }
        let files: Arc<[_]> = self.state.files_with(role, key).into();
        self.lookups.lock().insert(lookup, Arc::clone(&files));
        files
    }

    /// Returns the files that probably have a name in any of the roles, sorted by path.
    pub(super) fn sorted_files_with(&self, roles: &[NameRole], name: &str) -> Vec<FileId> {
        let mut files = Vec::new();
        for role in roles {
            files.extend_from_slice(&self.files_with(*role, name));
        }
        files.sort_by_key(|file| self.path(*file));
        files.dedup();
        files
    }

    /// Returns all the symbols with a name, sorted by path and then in source order.
    pub(super) fn definitions_named(&self, name: &str) -> Vec<DefinitionSite> {
        let files = self.sorted_files_with(&[NameRole::Definition, NameRole::Field], name);
        files.into_iter().flat_map(|file| self.definitions_in(file, name)).collect()
    }

    /// Whether any symbol has a name.
    pub(super) fn defines(&self, name: &str) -> bool {
        [NameRole::Definition, NameRole::Field].into_iter().any(|role| {
            let is_in = |file: &FileId| self.definitions_in(*file, name).next().is_some();
            self.files_with(role, name).iter().any(is_in)
        })
    }

    /// Returns a file's symbols with a name, in source order.
    pub(super) fn definitions_in(
        &self,
        file: FileId,
        name: &str,
    ) -> impl Iterator<Item = DefinitionSite> {
        self.loaded(file).symbols_named(name).map(move |id| DefinitionSite { file, id })
    }

    /// Returns the indexes of a file's imports that bind a name, in source order.
    pub(super) fn imports_in(&self, file: FileId, name: &str) -> impl Iterator<Item = u32> {
        self.loaded(file).imports_named(name)
    }

    /// Returns the id of a name among a file's texts, if a reference or an import there spells it.
    pub(super) fn id_of_used(&self, file: FileId, name: &str) -> Option<TextId> {
        self.loaded(file).id_of_used(name)
    }

    /// Returns the symbols that are written outside of a type with this name, sorted by path and
    /// then in source order.
    pub(super) fn attachments_named(&self, type_name: &str) -> Vec<DefinitionSite> {
        let mut sites = Vec::new();
        for file in self.sorted_files_with(&[NameRole::Attachment], type_name) {
            let facts = self.facts(file);
            for (id, symbol) in (0..).zip(&facts.symbols) {
                if attachment_name(facts, symbol) == Some(type_name) {
                    sites.push(DefinitionSite { file, id });
                }
            }
        }
        sites
    }

    /// Returns the files of a module, given the way in which an import in `from` spells it.
    pub(super) fn locate_module(&self, from: FileId, module: &str) -> Vec<FileId> {
        self.state.locate_module(from, module)
    }

    /// Returns another view of the same state, which has loaded nothing yet.
    pub(super) fn fork(&self) -> Self {
        Self { work_count: Arc::clone(&self.work_count), ..Self::new(Arc::clone(&self.state)) }
    }

    /// Records that what this codebase finds out may change with a file. Loading the file does so.
    pub(super) fn note_dependence_on(&self, file: FileId) {
        self.dependencies.lock().push(file);
    }

    /// Returns the files that this codebase has relied on, in the order of their ids.
    pub(super) fn dependencies(&self) -> Vec<FileId> {
        let mut files = self.dependencies.lock().clone();
        files.sort_unstable();
        files.dedup();
        files
    }

    /// Returns the keys that this codebase has looked up, sorted.
    pub(super) fn keys_looked_up(&self) -> Vec<NameKey> {
        let mut keys: Vec<_> = self.lookups.lock().keys().map(|(key, _)| *key).collect();
        keys.sort_unstable();
        keys
    }

    /// Adds to the query's [`WorkCount`].
    pub(super) fn count_work(&self, items: usize) {
        self.work_count.0.fetch_add(items, Ordering::Relaxed);
    }

    fn loaded(&self, file: FileId) -> &LoadedFacts {
        let new_page = || Box::new([const { OnceLock::new() }; FILES_PER_PAGE]);
        let page = self.pages[file as usize / FILES_PER_PAGE].get_or_init(new_page);
        page[file as usize % FILES_PER_PAGE].get_or_init(|| {
            self.count_work(1);
            self.note_dependence_on(file);
            self.state.files.load(file)
        })
    }
}

impl Drop for WorkCount {
    fn drop(&mut self) {
        if *self.0.get_mut() >= WORK_OF_A_LARGE_QUERY {
            QUERY_POOL.spawn(platform::release_free_memory);
        }
    }
}
