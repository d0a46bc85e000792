//! The view of a project's files that a language needs to find an imported module, and functions
//! for working with their paths.

use std::sync::Arc;

use serde_json::Value;

/// A project layout tells which files a project has, so that this crate needs no I/O of its own.
/// All paths are relative to the project's root, with `/` between their components.
pub trait ProjectLayout {
    fn has_file(&self, path: &str) -> bool;

    /// Returns the files that lie directly in a folder.
    fn files_in(&self, folder: &str) -> Vec<String>;

    /// Returns the files whose path ends with these whole components. The ending `b/c.h` matches
    /// `a/b/c.h`, but not `ab/c.h`.
    fn files_ending(&self, ending: &str) -> Vec<String>;

    /// Returns the text of a manifest, such as `go.mod`, or of a source file.
    fn manifest(&self, path: &str) -> Option<String>;

    /// Returns the content of a manifest in JSON, in which comments are allowed.
    fn json_manifest(&self, path: &str) -> Option<Arc<Value>>;
}

/// Returns the folder that holds a path. The project's root is the empty string.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Returns the last component of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Returns the folders that hold a path, nearest first, ending with the root.
pub(crate) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| {
        (!folder.is_empty()).then(|| folder_of(folder))
    })
}

/// Appends a relative path to a folder, and resolves `.` and `..`.
pub(crate) fn join(folder: &str, relative: &str) -> String {
    let mut components = Vec::new();
    for component in folder.split('/').chain(relative.split('/')) {
        match component {
            "" | "." => {}
            ".." => {
                components.pop();
            }
            _ => components.push(component),
        }
    }
    components.join("/")
}

/// Returns the rest of a path below a folder.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// Returns the first candidate that exists, as the list of a module's files. The list is empty if
/// none exists.
pub(crate) fn first_existing(
    candidates: impl IntoIterator<Item = String>,
    layout: &dyn ProjectLayout,
) -> Vec<String> {
    Vec::from_iter(candidates.into_iter().find(|path| layout.has_file(path)))
}

/// Serves as [`crate::Language::locate`] for languages that import namespaces and not files.
pub(crate) fn locate_nothing(_: &str, _: &str, _: &dyn ProjectLayout) -> Vec<String> {
    Vec::new()
}
