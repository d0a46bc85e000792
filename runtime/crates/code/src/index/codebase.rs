//! The facts of all files, with the tables that lead from a name to them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_grammars::{Expr, Facts, Language, Symbol, SymbolId, language_of};
use workgate_workspace::{Workspace, WorkspacePath, text};

use super::layout::Layout;
use super::postings::{Posting, Postings};
use super::{Link, Status, Summary};

const MOST_SKIPPED_NAMED: usize = 3;

/// Ids follow the order in which files were first seen, so no answer may depend on their order.
pub type FileId = u32;

/// One definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub file: FileId,
    pub id: SymbolId,
}

#[derive(Clone)]
pub struct Entry {
    /// Of the file's stamp, if that can vouch for its content.
    pub fingerprint: Option<i64>,
    pub hash: Hash,
    /// `None` for a file that was skipped.
    pub facts: Option<Arc<Facts>>,
}

pub struct File {
    pub path: WorkspacePath,
    pub language: &'static Language,
    /// `None` once the file is gone. Its id is kept for its return.
    entry: Option<Entry>,
}

pub struct Codebase {
    workspace: Arc<Workspace>,
    files: Vec<File>,
    ids: BTreeMap<WorkspacePath, FileId>,
    pub(super) layout: Layout,
    /// Symbols by their name.
    pub(super) definitions: Postings,
    /// Symbols that are written outside of their type, by that type's name; an empty one for
    /// `impl<T> … for T`.
    pub(super) attachments: Postings,
    /// Imports by the name that they bind.
    pub(super) bindings: Postings,
    /// The names that references and imports spell.
    pub(super) mentions: Postings,
    pub(super) is_complete: bool,
    pub(super) links: OnceLock<Vec<Link>>,
    modules: Mutex<FxHashMap<(FileId, String), Vec<WorkspacePath>>>,
    files_by_language: BTreeMap<&'static str, usize>,
    symbol_count: usize,
    skipped: BTreeSet<WorkspacePath>,
}

impl Codebase {
    pub(super) fn new(workspace: Arc<Workspace>) -> Self {
        Self {
            layout: Layout::new(workspace.clone()),
            workspace,
            files: Vec::new(),
            ids: BTreeMap::new(),
            definitions: Postings::default(),
            attachments: Postings::default(),
            bindings: Postings::default(),
            mentions: Postings::default(),
            is_complete: false,
            links: OnceLock::new(),
            modules: Mutex::default(),
            files_by_language: BTreeMap::new(),
            symbol_count: 0,
            skipped: BTreeSet::new(),
        }
    }

    pub fn summary(&self) -> Summary {
        let present = self.files_by_language.iter().filter(|(_, count)| **count > 0);
        Summary {
            status: if self.is_complete { Status::Indexed } else { Status::Indexing },
            file_count: self.files_by_language.values().sum(),
            symbol_count: self.symbol_count,
            languages: present.map(|(name, _)| *name).collect(),
            skipped: self.skipped.iter().take(MOST_SKIPPED_NAMED).cloned().collect(),
            skipped_count: self.skipped.len(),
        }
    }

    /// The files that have facts, by path.
    pub fn files(&self) -> impl Iterator<Item = FileId> {
        self.ids.values().copied().filter(|id| self.has_facts(*id))
    }

    pub fn id_of(&self, path: &WorkspacePath) -> Option<FileId> {
        self.ids.get(path).copied().filter(|id| self.has_facts(*id))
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

    pub fn symbol(&self, site: Site) -> &Symbol {
        self.facts(site.file).symbol(site.id)
    }

    pub fn name(&self, site: Site) -> &str {
        self.facts(site.file).name_of(site.id)
    }

    pub fn qualified_name(&self, site: Site) -> String {
        self.facts(site.file).qualified_name(site.id)
    }

    pub fn parent(&self, site: Site) -> Option<Site> {
        self.symbol(site).parent.map(|id| Site { id, ..site })
    }

    /// The text from which a file's facts were taken, and the hash of its bytes.
    pub fn source(&self, file: FileId) -> Result<(String, Hash)> {
        let path = self.path(file);
        let bytes = self.workspace.read(path, self.workspace.settings.max_file_size.0)?;
        let hash = Hash::of(&bytes);
        match text::readable(&bytes) {
            Some(source) if self.entry(path).is_some_and(|entry| entry.hash == hash) => {
                Ok((source.into_owned(), hash))
            }
            _ => Err(Error::new(
                Code::Conflict,
                format!("{path} changed just now"),
                "Repeat the call.",
            )),
        }
    }

    /// The symbols in a list of postings, by path and place.
    pub(super) fn sites(&self, postings: &[Posting]) -> Vec<Site> {
        let mut sites: Vec<_> = postings.iter().map(|&(file, id)| Site { file, id }).collect();
        sites.sort_by_key(|site| (self.path(site.file), site.id));
        sites
    }

    /// The files of a module, as an import in `from` spells it.
    pub(super) fn locate(&self, from: FileId, module: &str) -> Vec<FileId> {
        let mut modules = self.modules.lock();
        let paths = modules.entry((from, module.to_owned())).or_insert_with(|| {
            let found =
                (self.language(from).locate)(&self.path(from).to_string(), module, &self.layout);
            found.iter().filter_map(|path| self.layout.path(path)).cloned().collect()
        });
        paths.iter().filter_map(|path| self.id_of(path)).collect()
    }

    pub(super) fn entry(&self, path: &WorkspacePath) -> Option<&Entry> {
        self.files[*self.ids.get(path)? as usize].entry.as_ref()
    }

    pub(super) fn note_presence(&mut self, path: &WorkspacePath, exists: bool) {
        if self.layout.note(path, exists) {
            self.modules.get_mut().clear();
            self.links.take();
        }
    }

    pub(super) fn set(&mut self, path: &WorkspacePath, entry: Option<Entry>) {
        let Some(language) = language_of(path.as_bytes()) else { return };
        let id = *self.ids.entry(path.clone()).or_insert_with(|| {
            self.files.push(File { path: path.clone(), language, entry: None });
            self.files.len() as FileId - 1
        });
        match &entry {
            Some(Entry { facts: None, .. }) => self.skipped.insert(path.clone()),
            _ => self.skipped.remove(path),
        };

        let new = entry.as_ref().and_then(|entry| entry.facts.clone());
        let old =
            std::mem::replace(&mut self.files[id as usize].entry, entry).and_then(|old| old.facts);
        if old.as_ref().map(Arc::as_ptr) == new.as_ref().map(Arc::as_ptr) {
            return;
        }
        self.links.take();
        if let Some(old) = old {
            self.post(id, &old, Postings::remove);
            self.symbol_count -= old.shown().count();
            *self.files_by_language.entry(language.name).or_default() -= 1;
        }
        if let Some(new) = new {
            self.post(id, &new, Postings::add);
            self.symbol_count += new.shown().count();
            *self.files_by_language.entry(language.name).or_default() += 1;
        }
    }

    fn has_facts(&self, file: FileId) -> bool {
        self.files[file as usize].entry.as_ref().is_some_and(|entry| entry.facts.is_some())
    }

    /// Adds all of a file's postings, or removes them.
    fn post(&mut self, file: FileId, facts: &Facts, change: fn(&mut Postings, &str, Posting)) {
        for (id, symbol) in (0..).zip(&facts.symbols) {
            change(&mut self.definitions, facts.text(symbol.name), (file, id));
            let owner = symbol.owner.and_then(|owner| match facts.expression(owner) {
                Expr::Parameter { .. } => Some(""),
                _ => facts.last_name(owner),
            });
            owner.into_iter().for_each(|name| change(&mut self.attachments, name, (file, id)));
        }
        for (number, import) in (0..).zip(&facts.imports) {
            if let Some(name) = import.name {
                change(&mut self.bindings, facts.text(name), (file, number));
            }
        }

        let imported = facts.imports.iter().filter_map(|import| facts.last_name_id(import.target));
        let mut is_posted = Vec::new();
        for name in facts.references.iter().map(|reference| reference.name).chain(imported) {
            is_posted.resize(is_posted.len().max(name as usize + 1), false);
            if !std::mem::replace(&mut is_posted[name as usize], true) {
                change(&mut self.mentions, facts.text(name), (file, name));
            }
        }
    }
}
