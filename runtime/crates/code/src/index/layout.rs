//! Lists the source files and manifests among which each language looks for imported modules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;
use workgate_grammars::language_of;
use workgate_workspace::{Workspace, WorkspacePath, text};

use super::FileOverlay;
use super::memo::Memo;

/// A file whose path has one of these endings may say where imports lead.
const MANIFEST_ENDINGS: [&str; 3] = [".json", "Cargo.toml", "go.mod"];

/// The layout holds the paths of a workspace's source files and manifests. It answers the questions
/// that the grammars crate, which does no I/O, asks while it locates a module.
#[derive(Clone)]
pub(crate) struct WorkspaceLayout {
    workspace: Arc<Workspace>,
    /// The files that differ from the disk.
    pub(super) overlay: Arc<FileOverlay>,
    /// Each path, under the string by which the grammars crate knows it.
    paths: BTreeMap<String, WorkspacePath>,
    paths_by_file_name: FxHashMap<String, BTreeSet<String>>,
    /// Each manifest that has been asked for, or `None` if it could not be read.
    manifest_texts: Memo<FxHashMap<String, Option<String>>>,
    json_manifests: Memo<FxHashMap<String, Option<Arc<Value>>>>,
}

pub(crate) fn is_source_or_manifest(path: &WorkspacePath) -> bool {
    language_of(path.as_bytes()).is_some() || is_manifest(path)
}

impl WorkspaceLayout {
    pub(crate) fn new(workspace: Arc<Workspace>, overlay: Arc<FileOverlay>) -> Self {
        Self {
            workspace,
            overlay,
            paths: BTreeMap::new(),
            paths_by_file_name: FxHashMap::default(),
            manifest_texts: Memo::default(),
            json_manifests: Memo::default(),
        }
    }

    pub(super) fn paths(&self) -> Vec<WorkspacePath> {
        self.paths.values().cloned().collect()
    }

    /// Returns the path that a string from the grammars crate stands for, if that file exists.
    pub(super) fn path(&self, text: &str) -> Option<&WorkspacePath> {
        self.paths.get(text)
    }

    /// Records that a file may have changed. Returns whether an import may now lead elsewhere,
    /// which is so if the file was added or removed, or is a manifest that has been consulted.
    pub(crate) fn record_change(&mut self, path: &WorkspacePath, exists: bool) -> bool {
        let text = path.to_string();
        let was_consulted = self.manifest_texts.lock().remove(&text).is_some();
        self.json_manifests.lock().remove(&text);

        let was_added_or_removed = if exists {
            self.add(text, path.clone())
        } else {
            if let Some(same_name) = self.paths_by_file_name.get_mut(file_name(&text)) {
                same_name.remove(&text);
            }
            self.paths.remove(&text).is_some()
        };
        was_added_or_removed || was_consulted
    }

    /// Makes the file at `path` known under the string `text`. Returns whether that is new.
    pub(crate) fn add(&mut self, text: String, path: WorkspacePath) -> bool {
        let same_name = self.paths_by_file_name.entry(file_name(&text).to_owned()).or_default();
        same_name.insert(text.clone());
        self.paths.insert(text, path).is_none()
    }
}

impl workgate_grammars::ProjectLayout for WorkspaceLayout {
    fn has_file(&self, path: &str) -> bool {
        self.paths.contains_key(path)
    }

    fn files_in(&self, folder: &str) -> Vec<String> {
        // The paths are sorted, so those below the folder are next to each other.
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from_prefix_on = self.paths.range(prefix.clone()..).map(|(path, _)| path);
        let below_folder = from_prefix_on.take_while(|path| path.starts_with(&prefix));
        below_folder.filter(|path| !path[prefix.len()..].contains('/')).cloned().collect()
    }

    fn files_ending(&self, ending: &str) -> Vec<String> {
        let Some(same_name) = self.paths_by_file_name.get(file_name(ending)) else {
            return Vec::new();
        };
        same_name.iter().filter(|path| ends_with_components(path, ending)).cloned().collect()
    }

    fn manifest(&self, path: &str) -> Option<String> {
        let read = || {
            let bytes = self.overlay.read(&self.workspace, self.paths.get(path)?).ok()?;
            Some(text::readable(&bytes)?.into_owned())
        };
        self.manifest_texts.lock().entry(path.to_owned()).or_insert_with(read).clone()
    }

    fn json_manifest(&self, path: &str) -> Option<Arc<Value>> {
        self.paths.get(path)?;
        let parse = || {
            let text = self.manifest(path)?;
            jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok().map(Arc::new)
        };
        self.json_manifests.lock().entry(path.to_owned()).or_insert_with(parse).clone()
    }
}

fn is_manifest(path: &WorkspacePath) -> bool {
    MANIFEST_ENDINGS.iter().any(|ending| path.as_bytes().ends_with(ending.as_bytes()))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a path ends with these whole components. `a/b/c.h` ends with `b/c.h`; `ab/c.h` does not.
fn ends_with_components(path: &str, ending: &str) -> bool {
    path.strip_suffix(ending).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}
