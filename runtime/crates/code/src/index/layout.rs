//! Lists the source files and manifests among which each language looks for imported modules.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use serde_json::Value;
use workgate_grammars::{file_name, folder_of, language_of};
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
    paths: FxHashMap<Arc<str>, WorkspacePath>,
    paths_by_file_name: PathGroups,
    paths_by_folder: PathGroups,
    /// Each manifest that has been asked for, or `None` if it could not be read.
    manifest_texts: Memo<FxHashMap<String, Option<String>>>,
    json_manifests: Memo<FxHashMap<String, Option<Arc<Value>>>>,
}

/// These are the paths, grouped by a part of them. Most queries need no groups, so they are made
/// when they are first asked for.
#[derive(Clone, Default)]
struct PathGroups(OnceLock<Arc<PathsByPart>>);

type PathsByPart = FxHashMap<Box<str>, Vec<Arc<str>>>;

pub(crate) fn is_source_or_manifest(path: &WorkspacePath) -> bool {
    language_of(path.as_bytes()).is_some() || is_manifest(path)
}

impl WorkspaceLayout {
    pub(crate) fn new(workspace: Arc<Workspace>, overlay: Arc<FileOverlay>) -> Self {
        Self {
            workspace,
            overlay,
            paths: FxHashMap::default(),
            paths_by_file_name: PathGroups::default(),
            paths_by_folder: PathGroups::default(),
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

        let was_added_or_removed =
            if exists { self.add(&text, path.clone()) } else { self.remove(&text) };
        was_added_or_removed || was_consulted
    }

    /// Makes the file at `path` known under the string `text`. Returns whether that is new.
    pub(crate) fn add(&mut self, text: &str, path: WorkspacePath) -> bool {
        let is_new = self.paths.insert(text.into(), path).is_none();
        if is_new {
            self.forget_groups();
        }
        is_new
    }

    fn remove(&mut self, text: &str) -> bool {
        let was_there = self.paths.remove(text).is_some();
        if was_there {
            self.forget_groups();
        }
        was_there
    }

    fn forget_groups(&mut self) {
        self.paths_by_file_name.0.take();
        self.paths_by_folder.0.take();
    }
}

impl PathGroups {
    /// Returns the layout's paths of which `part_of` gives this part, sorted.
    fn get(&self, layout: &WorkspaceLayout, part_of: fn(&str) -> &str, part: &str) -> &[Arc<str>] {
        let groups = self.0.get_or_init(|| {
            let mut groups = PathsByPart::default();
            for path in layout.paths.keys() {
                groups.entry(part_of(path).into()).or_default().push(Arc::clone(path));
            }
            groups.values_mut().for_each(|paths| paths.sort_unstable());
            Arc::new(groups)
        });
        groups.get(part).map_or(&[], Vec::as_slice)
    }
}

impl workgate_grammars::ProjectLayout for WorkspaceLayout {
    fn has_file(&self, path: &str) -> bool {
        self.paths.contains_key(path)
    }

    fn files_in(&self, folder: &str) -> Vec<String> {
        self.paths_by_folder.get(self, folder_of, folder).iter().map(ToString::to_string).collect()
    }

    fn files_ending(&self, ending: &str) -> Vec<String> {
        let same_name = self.paths_by_file_name.get(self, file_name, file_name(ending)).iter();
        same_name
            .filter(|path| ends_with_components(path, ending))
            .map(ToString::to_string)
            .collect()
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

/// Whether a path ends with these whole components. `a/b/c.h` ends with `b/c.h`; `ab/c.h` does not.
fn ends_with_components(path: &str, ending: &str) -> bool {
    path.strip_suffix(ending).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}
