//! The source files and manifests among which imports are looked for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use workgate_grammars::language_of;
use workgate_workspace::{Workspace, WorkspacePath};

const MANIFEST_ENDINGS: [&str; 3] = [".json", "Cargo.toml", "go.mod"];

pub struct Layout {
    workspace: Arc<Workspace>,
    paths: BTreeMap<String, WorkspacePath>,
    by_name: FxHashMap<String, BTreeSet<String>>,
    manifests: Mutex<FxHashMap<String, Option<String>>>,
}

pub fn is_of_interest(path: &WorkspacePath) -> bool {
    language_of(path.as_bytes()).is_some() || is_manifest(path)
}

fn is_manifest(path: &WorkspacePath) -> bool {
    MANIFEST_ENDINGS.iter().any(|ending| path.as_bytes().ends_with(ending.as_bytes()))
}

impl Layout {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self {
            workspace,
            paths: BTreeMap::new(),
            by_name: FxHashMap::default(),
            manifests: Mutex::default(),
        }
    }

    pub fn paths(&self) -> Vec<WorkspacePath> {
        self.paths.values().cloned().collect()
    }

    pub fn path(&self, text: &str) -> Option<&WorkspacePath> {
        self.paths.get(text)
    }

    /// Notes that a file may have changed. Returns whether an import may now lead elsewhere.
    pub fn note(&mut self, path: &WorkspacePath, exists: bool) -> bool {
        let text = path.to_string();
        let was_read = self.manifests.get_mut().remove(&text).is_some();
        let namesakes = self.by_name.entry(name_of(&text).to_owned()).or_default();
        let came_or_went = if exists {
            namesakes.insert(text.clone());
            self.paths.insert(text, path.clone()).is_none()
        } else {
            namesakes.remove(&text);
            self.paths.remove(&text).is_some()
        };
        came_or_went || was_read
    }
}

impl workgate_grammars::Layout for Layout {
    fn has_file(&self, path: &str) -> bool {
        self.paths.contains_key(path)
    }

    fn files_in(&self, folder: &str) -> Vec<String> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from_there = self.paths.range(prefix.clone()..).map(|(path, _)| path);
        let below = from_there.take_while(|path| path.starts_with(&prefix));
        below.filter(|path| !path[prefix.len()..].contains('/')).cloned().collect()
    }

    fn files_ending(&self, ending: &str) -> Vec<String> {
        let fits = |path: &&String| {
            path.strip_suffix(ending).is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        self.by_name.get(name_of(ending)).into_iter().flatten().filter(fits).cloned().collect()
    }

    fn manifest(&self, path: &str) -> Option<String> {
        let read = || self.workspace.read_text(self.paths.get(path)?);
        self.manifests.lock().entry(path.to_owned()).or_insert_with(read).clone()
    }
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
