//! Which entries are ignored, decided as git decides it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use cap_std::fs::Metadata;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::git::Git;
use crate::{PathMap, Stamp, Workspace, WorkspacePath};

pub const IGNORE_FILE: &str = ".gitignore";

/// Skipped where no ignore file says anything.
const BUILD_FOLDERS: [&str; 13] = [
    "node_modules",
    "target",
    "build",
    "dist",
    ".venv",
    "venv",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".gradle",
    ".next",
];

/// The rules in force inside one folder.
#[derive(Clone, Default)]
pub struct Rules {
    /// The last one that matches decides.
    files: Arc<Vec<Arc<Gitignore>>>,
    has_project_rules: bool,
    ignores_case: bool,
    /// Git lists what it tracks, whatever the rules say.
    tracked: Arc<BTreeMap<WorkspacePath, ()>>,
    /// The folder is ignored, and entered only for the sake of tracked files.
    is_excluded: bool,
}

/// The files outside the watched tree that a repository's rules were read from.
#[derive(Default)]
pub struct Sources {
    rules: Vec<Source>,
    index: Option<Source>,
    tracked: Arc<BTreeMap<WorkspacePath, ()>>,
}

struct Source {
    file: PathBuf,
    seen: Option<Stamp>,
}

impl Rules {
    /// The rules with which a repository starts. Those of a repository around it do not apply.
    /// `None` if it ignores the whole workspace, which is then no part of it.
    pub fn of_repository(workspace: &Workspace, git: &Git<'_>) -> Option<(Self, Sources)> {
        let repository = &git.repository;
        let mut sources = Sources {
            rules: vec![Source::new(repository.common_dir.join("config"))],
            index: Some(Source::new(repository.git_dir.join("index"))),
            ..Sources::default()
        };
        sources.tracked = tracked_exceptions(git);
        let settings = git.ignore_settings();
        let mut rules = Self {
            ignores_case: settings.ignores_case,
            tracked: Arc::clone(&sources.tracked),
            ..Self::default()
        };

        let global = settings.excludes_file.or_else(ignore::gitignore::gitconfig_excludes_path);
        for file in global.into_iter().chain([repository.common_dir.join("info/exclude")]) {
            rules.add(&repository.top, &read_outside(&file));
            sources.rules.push(Source::new(file));
        }

        let mut folder = repository.top.clone();
        for name in workspace.root().strip_prefix(&repository.top).into_iter().flatten() {
            let file = folder.join(IGNORE_FILE);
            rules.has_project_rules |= rules.add(&folder, &read_outside(&file));
            sources.rules.push(Source::new(file));

            folder.push(name);
            if rules.match_absolute(&folder, true) {
                return None;
            }
        }
        Some((rules, sources))
    }

    pub fn add_ignore_file(&mut self, workspace: &Workspace, file: &WorkspacePath) {
        let bytes = workspace.read(file, 16 << 20).unwrap_or_default();
        let folder = workspace.absolute(&file.parent().unwrap_or_default());
        self.has_project_rules |= self.add(&folder, &bytes);
    }

    /// The rules that a subfolder inherits.
    pub fn inside(&self, workspace: &Workspace, folder: &WorkspacePath) -> Self {
        Self {
            is_excluded: self.is_excluded || self.match_against(workspace, folder, true),
            ..self.clone()
        }
    }

    pub fn ignore(&self, workspace: &Workspace, path: &WorkspacePath, is_folder: bool) -> bool {
        let is_build_folder = is_folder
            && !self.has_project_rules
            && BUILD_FOLDERS.iter().any(|name| name.as_bytes() == path.name());
        let is_tracked =
            || self.tracked.contains_key(path) || self.tracked.inside(path).next().is_some();
        (self.is_excluded || is_build_folder || self.match_against(workspace, path, is_folder))
            && !is_tracked()
    }

    fn match_against(&self, workspace: &Workspace, path: &WorkspacePath, is_folder: bool) -> bool {
        !self.files.is_empty() && self.match_absolute(&workspace.absolute(path), is_folder)
    }

    fn match_absolute(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.files.iter().rev().map(|file| file.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// Returns whether the file held any rule.
    fn add(&mut self, folder: &Path, bytes: &[u8]) -> bool {
        let mut builder = GitignoreBuilder::new(folder);
        // Like git, pass over a line that makes no sense.
        let _ = builder.case_insensitive(self.ignores_case);
        for line in bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).lines() {
            // To git, braces are ordinary characters.
            let line = line.to_str_lossy().replace("\\{", "{").replace("\\}", "}");
            let _ = builder.add_line(None, &line.replace('{', "\\{").replace('}', "\\}"));
        }
        let Some(file) = builder.build().ok().filter(|file| !file.is_empty()) else {
            return false;
        };
        Arc::make_mut(&mut self.files).push(Arc::new(file));
        true
    }
}

impl Sources {
    /// Whether the rules made from these sources still hold.
    pub fn are_current(&mut self, git: &Git<'_>) -> bool {
        // The index is rewritten all the time, and seldom in a way that matters here.
        let has_new_index = self.index.as_mut().is_some_and(Source::has_changed);
        let tracks_the_same = !has_new_index || tracked_exceptions(git) == self.tracked;
        tracks_the_same && !self.rules.iter_mut().any(Source::has_changed)
    }
}

impl Source {
    fn new(file: PathBuf) -> Self {
        let mut source = Self { file, seen: None };
        source.has_changed();
        source
    }

    fn has_changed(&mut self) -> bool {
        let now =
            self.file.metadata().ok().map(|file| Stamp::from(&Metadata::from_just_metadata(file)));
        std::mem::replace(&mut self.seen, now) != now
    }
}

/// Without a working git nothing counts as tracked, and the ignore files alone decide.
fn tracked_exceptions(git: &Git<'_>) -> Arc<BTreeMap<WorkspacePath, ()>> {
    let paths = git.tracked_but_ignored(&BUILD_FOLDERS).unwrap_or_default();
    Arc::new(paths.into_iter().map(|path| (path, ())).collect())
}

fn read_outside(file: &Path) -> Vec<u8> {
    file.is_file().then(|| std::fs::read(file).ok()).flatten().unwrap_or_default()
}
