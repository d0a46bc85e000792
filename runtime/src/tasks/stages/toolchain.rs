//! Says what a toolchain has to declare, and what it can look at to do so.

use workgate_workspace::{PathMap, WorkspacePath};

use crate::tasks::Tasks;
use crate::tasks::change_set::ChangeSet;

/// A `Toolchain` says how to recognise one kind of package and how to check it.
pub struct Toolchain {
    /// The names of the files that make a folder a package. A leading `*` matches any start.
    pub manifests: &'static [&'static str],
    /// The extensions of the source files that this toolchain's stages check.
    pub extensions: &'static [&'static str],
    /// Returns a package's checks, in order.
    pub checks: fn(&PackageFolder<'_>) -> Vec<Check>,
    /// Whether the first package is a part of the second, which lies above it and builds it.
    pub is_part_of: fn(&PackageFolder<'_>, &PackageFolder<'_>) -> bool,
    pub links: fn(&PackageFolder<'_>) -> Links,
    pub reach: Reach,
    /// The phrases by which a command says that it lacks something, and so has checked nothing.
    pub cannot_run: &'static [&'static str],
    /// The phrases by which a runner that succeeds without a report says that it found no test.
    pub no_tests: &'static [&'static str],
    /// The phrases by which a runner that exits with 0 says that it has failed.
    pub failed: &'static [&'static str],
    /// Whether the usual test command compiles the code first.
    pub tests_compile: bool,
    /// The folder in a package to which its runner writes JUnit XML, if it prints no full report.
    pub junit_folder: Option<&'static str>,
}

/// A `Check` is a stage as a toolchain describes it.
#[derive(Clone)]
pub struct Check {
    pub name: &'static str,
    /// The program and its arguments, or a shell line alone.
    pub words: Vec<String>,
    /// Whether this is one of the project's own scripts or targets.
    pub is_projects_own: bool,
}

/// The links of a package are the name by which others depend on it, and the names that it uses.
#[derive(Default)]
pub struct Links {
    pub name: Option<String>,
    pub dependencies: Vec<String>,
}

/// A reach says which of the packages inside a package its checks may cover too.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    None,
    SameToolchain,
    Any,
}

/// A `PackageFolder` lets a toolchain look at the files in a package's folder and above it.
#[derive(Clone, Copy)]
pub struct PackageFolder<'a> {
    pub path: &'a WorkspacePath,
    pub change_set: &'a ChangeSet,
    pub tasks: &'a Tasks,
}

impl Toolchain {
    /// What a toolchain is like where it does not say otherwise.
    pub const PLAIN: Self = Self {
        manifests: &[],
        extensions: &[],
        checks: |_| Vec::new(),
        is_part_of: |_, _| false,
        links: |_| Links::default(),
        reach: Reach::None,
        cannot_run: &[],
        no_tests: &[],
        failed: &[],
        tests_compile: false,
        junit_folder: None,
    };

    pub fn has_manifest(&self, path: &WorkspacePath) -> bool {
        self.manifests.iter().any(|name| match name.strip_prefix('*') {
            Some(end) => path.name().ends_with(end.as_bytes()),
            None => path.name() == name.as_bytes(),
        })
    }

    pub fn has_source(&self, path: &WorkspacePath) -> bool {
        let extension = path.name().rsplit(|byte| *byte == b'.').next();
        self.extensions.iter().any(|known| Some(known.as_bytes()) == extension)
    }
}

impl Check {
    /// Makes the check that is usual for a toolchain, from words that have no spaces in them.
    pub fn usual(name: &'static str, line: &str) -> Self {
        Self { name, words: line.split(' ').map(str::to_owned).collect(), is_projects_own: false }
    }

    /// Like [`Self::usual`], for one of the project's own scripts or targets.
    pub fn own(name: &'static str, line: &str) -> Self {
        Self { is_projects_own: true, ..Self::usual(name, line) }
    }

    pub fn in_a_shell(name: &'static str, line: String) -> Self {
        Self { name, words: vec![line], is_projects_own: false }
    }

    pub fn with(mut self, argument: impl Into<String>) -> Self {
        self.words.push(argument.into());
        self
    }
}

impl Links {
    /// Reads a manifest that has a `name`, and its dependencies as the keys of these tables.
    pub fn in_json(manifest: &serde_json::Value, tables: &[&str]) -> Self {
        let tables = tables.iter().filter_map(|table| manifest[table].as_object());
        Self {
            name: manifest["name"].as_str().map(str::to_owned),
            dependencies: tables.flat_map(|table| table.keys().cloned()).collect(),
        }
    }
}

impl<'a> PackageFolder<'a> {
    pub fn at<'b>(&self, path: &'b WorkspacePath) -> PackageFolder<'b>
    where
        'a: 'b,
    {
        PackageFolder { path, ..*self }
    }

    pub fn has(&self, name: &str) -> bool {
        self.path.join(name).is_some_and(|path| self.tasks.workspace.exists(&path))
    }

    /// Returns a file's text, which is empty if there is no such file.
    pub fn read(&self, name: impl AsRef<[u8]>) -> String {
        let text = self.path.join(name).and_then(|path| self.tasks.workspace.read_text(&path));
        text.unwrap_or_default()
    }

    /// Returns the files below the folder that are not ignored.
    pub fn files(&self) -> impl Iterator<Item = &'a WorkspacePath> {
        self.change_set.files.inside(self.path).map(|(path, _)| path)
    }

    /// Returns the way from an outer folder to this one, such as `crates/core`.
    pub fn path_from(&self, outer: &PackageFolder<'_>) -> String {
        String::from_utf8_lossy(self.path.below(outer.path).unwrap_or_default()).into_owned()
    }

    /// Calls `find` on this folder and then on each folder above it, and returns the first answer.
    pub fn find_upwards<T>(
        &self,
        mut find: impl FnMut(&PackageFolder<'_>) -> Option<T>,
    ) -> Option<T> {
        let mut folders = [self.path.clone()].into_iter().chain(self.path.ancestors());
        folders.find_map(|path| find(&self.at(&path)))
    }
}
