//! Lists the source files that the index knows, and fetches what is stored about each.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use workgate_base::hash::Hash;
use workgate_grammars::{Language, language_of};
use workgate_workspace::search::BloomFilter;
use workgate_workspace::{Workspace, WorkspacePath, text};

use super::facts_of;
use super::loaded::LoadedFacts;
use super::parts::{NameKey, Part, unpack_keys};
use super::store::{Counts, FactsPlace, FactsStore, FileEntry};

/// A `FileId` identifies a source file within the index.
///
/// Ids follow the order in which files were first seen, so no answer may depend on their order.
pub type FileId = u32;

/// These are all source files that the index has seen at some time.
#[derive(Clone)]
pub(super) struct SourceFiles {
    workspace: Arc<Workspace>,
    store: Arc<FactsStore>,
    /// The files, indexed by [`FileId`].
    files: Vec<SourceFile>,
    ids: BTreeMap<WorkspacePath, FileId>,
    /// The files whose facts are lost, and could not be made again. Copies share this.
    lost: Arc<Mutex<BTreeSet<WorkspacePath>>>,
}

#[derive(Clone)]
pub(super) struct SourceFile {
    pub path: WorkspacePath,
    pub language: &'static Language,
    /// This is `None` once the file is gone. The file keeps its id in case it comes back.
    pub entry: Option<FileEntry>,
    /// The trigrams of the file's [`Part::Spellings`], once a search has read those.
    pub spelling_filter: OnceLock<BloomFilter>,
}

impl SourceFiles {
    pub(super) fn new(workspace: Arc<Workspace>, store: Arc<FactsStore>) -> Self {
        Self { workspace, store, files: Vec::new(), ids: BTreeMap::new(), lost: Arc::default() }
    }

    /// Returns a number that is higher than every id.
    pub(super) fn id_count(&self) -> usize {
        self.files.len()
    }

    pub(super) fn get(&self, file: FileId) -> &SourceFile {
        &self.files[file as usize]
    }

    pub(super) fn entry(&self, path: &WorkspacePath) -> Option<&FileEntry> {
        self.get(*self.ids.get(path)?).entry.as_ref()
    }

    /// Returns the files that have facts, sorted by path.
    pub(super) fn with_facts(&self) -> impl Iterator<Item = FileId> {
        self.ids.values().copied().filter(|file| self.get(*file).counts().is_some())
    }

    /// Returns the id of the file at a path, provided that the file has facts.
    pub(super) fn id_of(&self, path: &WorkspacePath) -> Option<FileId> {
        self.ids.get(path).copied().filter(|file| self.get(*file).counts().is_some())
    }

    /// Returns the file at a path, which is added if it is new. Returns `None` for a path that is
    /// not that of a source file.
    pub(super) fn get_or_add(&mut self, path: &WorkspacePath) -> Option<(FileId, &mut SourceFile)> {
        let language = language_of(path.as_bytes())?;
        let id = *self.ids.entry(path.clone()).or_insert_with(|| {
            let (path, spelling_filter) = (path.clone(), OnceLock::new());
            self.files.push(SourceFile { path, language, entry: None, spelling_filter });
            self.files.len() as FileId - 1
        });
        Some((id, &mut self.files[id as usize]))
    }

    pub(super) fn load(&self, file: FileId) -> Arc<LoadedFacts> {
        match self.place_of(file) {
            FactsPlace::InMemory(loaded) => Arc::clone(loaded),
            FactsPlace::Stored(version) => {
                self.store.load(*version).unwrap_or_else(|| self.parse_again(file))
            }
        }
    }

    /// Returns one part of each of the files, without loading their facts.
    pub(super) fn parts(&self, part: Part, files: &[FileId]) -> Vec<Vec<u8>> {
        let versions = files.iter().filter_map(|file| match self.place_of(*file) {
            FactsPlace::Stored(version) => Some(*version),
            FactsPlace::InMemory(_) => None,
        });
        let mut stored = self.store.parts(part, &Vec::from_iter(versions)).into_iter();

        let part_of = |file: &FileId| match self.place_of(*file) {
            FactsPlace::InMemory(loaded) => part.pack(&loaded.facts),
            FactsPlace::Stored(_) => {
                let bytes = stored.next().flatten();
                bytes.unwrap_or_else(|| part.pack(&self.parse_again(*file).facts))
            }
        };
        files.iter().map(part_of).collect()
    }

    /// Returns the keys in one part of the files that have an id in the range, each with its file.
    pub(super) fn keys(&self, part: Part, ids: Range<FileId>) -> Vec<(NameKey, FileId)> {
        let has_facts =
            |id: &FileId| self.files.get(*id as usize).is_some_and(|file| file.counts().is_some());
        let files: Vec<_> = ids.filter(has_facts).collect();

        let mut keys = Vec::new();
        for (bytes, file) in self.parts(part, &files).iter().zip(files) {
            keys.extend(unpack_keys(bytes).map(|key| (key, file)));
        }
        keys
    }

    /// Returns the files that queries have taken as empty, because their facts were lost.
    pub(super) fn lost(&self) -> BTreeSet<WorkspacePath> {
        self.lost.lock().clone()
    }

    fn place_of(&self, file: FileId) -> &FactsPlace {
        &self.get(file).entry.as_ref().expect("only files with facts are handed out").place
    }

    /// Lets a query go on although the store has lost a file's facts. The index reads the file anew
    /// before the next query.
    fn parse_again(&self, file: FileId) -> Arc<LoadedFacts> {
        let SourceFile { path, entry, .. } = self.get(file);
        let bytes = self.workspace.read(path, self.workspace.settings.max_file_size.0).ok();
        let is_the_same = |bytes: &_| entry.as_ref().is_some_and(|it| it.hash == Hash::of(bytes));
        let facts =
            bytes.filter(is_the_same).and_then(|bytes| facts_of(path, &text::readable(&bytes)?));

        if facts.is_none() {
            self.lost.lock().insert(path.clone());
        }
        Arc::new(LoadedFacts::new(facts.unwrap_or_default()))
    }
}

impl SourceFile {
    /// Returns `None` if the file is gone or was skipped.
    pub(super) fn counts(&self) -> Option<Counts> {
        self.entry.as_ref()?.counts
    }
}
