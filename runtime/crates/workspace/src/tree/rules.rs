//! Decides which entries are ignored, in the way that git decides it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::git::Git;
use crate::{FileStamp, PathMap, Repository, Workspace, WorkspacePath};

pub(crate) const IGNORE_FILE: &str = ".gitignore";
const MAX_IGNORE_FILE_BYTES: u64 = 16 << 20;

/// Folders with these names are ignored wherever none of the project's ignore files has a rule.
const BUILD_FOLDERS: [&str; 9] =
    ["node_modules", "target", "build", "dist", ".venv", "venv", ".tox", ".gradle", ".next"];

/// Folders with these names are ignored whatever the project's rules say. Tools fill them unasked,
/// and nobody keeps work there.
const CACHE_FOLDERS: [&str; 4] = ["__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"];

/// This is the set of files that git tracks. It is a map so that [`PathMap`] can find the files
/// inside a folder.
type TrackedFiles = BTreeMap<WorkspacePath, ()>;

/// These are the ignore rules that are in force inside one folder.
#[derive(Clone, Default)]
pub(super) struct IgnoreRules {
    /// The parsed ignore files, outermost first. The last file that has a matching rule decides.
    ignore_files: Arc<Vec<Arc<Gitignore>>>,
    /// Whether any rule comes from a `.gitignore`, which turns [`BUILD_FOLDERS`] off.
    has_project_rules: bool,
    ignores_case: bool,
    /// The folder at which the repository begins, if there is one.
    pub repository: Option<WorkspacePath>,
    /// Whether the folder itself matches a rule, and is entered only for its tracked files.
    is_folder_excluded: bool,
}

/// These are the files outside the watched folders on which a repository's rules depend. No event
/// reports a change to them, so each refresh compares their stamps.
pub(super) struct RuleSources {
    /// The repository's configuration, its exclude files, and the ignore files above the workspace.
    rule_files: Vec<SourceFile>,
    /// Git's index, which says which files are tracked.
    index: SourceFile,
    /// Git lists these files whatever the rules say, so they are never ignored.
    tracked: TrackedFiles,
}

/// This is one file of [`RuleSources`], with the stamp that it had when it was last checked.
struct SourceFile {
    path: PathBuf,
    /// The stamp is `None` if the file was missing.
    stamp: Option<FileStamp>,
}

impl IgnoreRules {
    /// Reads the rules with which a repository starts. The rules of an enclosing repository do not
    /// apply. Returns `None` if the repository ignores the whole workspace, which is then no part
    /// of it.
    pub(crate) fn of_repository(
        workspace: &Workspace,
        folder: &WorkspacePath,
        git: &Git<'_>,
    ) -> Option<(Self, RuleSources)> {
        let repository = &git.repository;
        let rule_files = vec![SourceFile::new(repository.common_dir.join("config"))];
        let index = SourceFile::new(repository.git_dir.join("index"));
        let (settings, tracked) = std::thread::scope(|scope| {
            let settings = scope.spawn(|| git.ignore_settings());
            let tracked = tracked_files(git);
            (settings.join().unwrap_or_default(), tracked)
        });

        let mut sources = RuleSources { rule_files, index, tracked };
        let mut rules = Self {
            ignores_case: settings.ignores_case,
            repository: Some(folder.clone()),
            ..Self::default()
        };

        let files = rules.add_rules_above(repository, workspace.root(), settings.excludes_file)?;
        sources.rule_files.extend(files);
        Some((rules, sources))
    }

    /// Adds the rules that lie outside a folder of the repository, and returns their files. Returns
    /// `None` if they exclude that folder.
    fn add_rules_above(
        &mut self,
        repository: &Repository,
        root: &Path,
        excludes_file: Option<PathBuf>,
    ) -> Option<Vec<SourceFile>> {
        let mut files = Vec::new();
        let global_excludes = excludes_file.or_else(ignore::gitignore::gitconfig_excludes_path);
        let local_excludes = repository.common_dir.join("info/exclude");
        for file in global_excludes.into_iter().chain([local_excludes]) {
            self.add_rules(&repository.top, &read_outside_file(&file));
            files.push(SourceFile::new(file));
        }

        let way_down = root.strip_prefix(&repository.top).unwrap_or(Path::new(""));
        let mut folder = repository.top.clone();
        for name in way_down {
            let file = folder.join(IGNORE_FILE);
            self.has_project_rules |= self.add_rules(&folder, &read_outside_file(&file));
            files.push(SourceFile::new(file));

            folder.push(name);
            if self.excludes_absolute(&folder, true) {
                return None;
            }
        }
        Some(files)
    }

    /// Adds the rules of a `.gitignore` in the workspace. An unreadable file counts as empty.
    pub(crate) fn add_ignore_file(&mut self, workspace: &Workspace, file: &WorkspacePath) {
        let bytes = workspace.read(file, MAX_IGNORE_FILE_BYTES).unwrap_or_default();
        let folder = workspace.absolute(&file.parent().unwrap_or_default());
        self.has_project_rules |= self.add_rules(&folder, &bytes);
    }

    /// Returns the rules that a subfolder inherits.
    pub(crate) fn for_subfolder(&self, workspace: &Workspace, folder: &WorkspacePath) -> Self {
        Self {
            is_folder_excluded: self.is_folder_excluded || self.excludes(workspace, folder, true),
            ..self.clone()
        }
    }

    /// Returns whether an entry of the folder to which these rules belong is ignored, unless git
    /// tracks it.
    pub(super) fn would_ignore(
        &self,
        workspace: &Workspace,
        path: &WorkspacePath,
        is_folder: bool,
    ) -> bool {
        let is_one_of =
            |names: &[&str]| is_folder && names.iter().any(|name| name.as_bytes() == path.name());
        let is_generated =
            is_one_of(&CACHE_FOLDERS) || (!self.has_project_rules && is_one_of(&BUILD_FOLDERS));
        self.is_folder_excluded || is_generated || self.excludes(workspace, path, is_folder)
    }

    /// Returns whether the ignore files exclude a path, whether or not git tracks it.
    fn excludes(&self, workspace: &Workspace, path: &WorkspacePath, is_folder: bool) -> bool {
        !self.ignore_files.is_empty()
            && self.excludes_absolute(&workspace.absolute(path), is_folder)
    }

    fn excludes_absolute(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.ignore_files.iter().rev().map(|file| file.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// Adds the content of an ignore file whose patterns are relative to `folder`. Returns whether
    /// the file held any rule.
    fn add_rules(&mut self, folder: &Path, bytes: &[u8]) -> bool {
        let mut builder = GitignoreBuilder::new(folder);
        let _ = builder.case_insensitive(self.ignores_case);

        let without_bom = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        for line in without_bom.lines() {
            // Braces are ordinary characters to git, so each ends up escaped exactly once.
            let unescaped = line.to_str_lossy().replace("\\{", "{").replace("\\}", "}");
            let escaped = unescaped.replace('{', "\\{").replace('}', "\\}");
            // A line that is not a valid pattern is skipped, as git skips it.
            let _ = builder.add_line(None, &escaped);
        }

        let Some(file) = builder.build().ok().filter(|file| !file.is_empty()) else {
            return false;
        };
        Arc::make_mut(&mut self.ignore_files).push(Arc::new(file));
        true
    }
}

impl RuleSources {
    /// Returns whether the rules that were made from these sources still hold.
    pub(super) fn are_current(&mut self) -> bool {
        !self.rule_files.iter_mut().any(SourceFile::check_for_change)
    }

    pub(super) fn is_or_holds_tracked_file(&self, path: &WorkspacePath) -> bool {
        self.tracked.contains_key(path) || self.tracked.inside(path).next().is_some()
    }

    /// Follows git's index, and returns the files that it has begun or ceased to track.
    pub(super) fn update_tracked_files(&mut self, git: &Git<'_>) -> Vec<WorkspacePath> {
        if !self.index.check_for_change() {
            return Vec::new();
        }
        let earlier = std::mem::replace(&mut self.tracked, tracked_files(git));
        let [earlier, present] =
            [&earlier, &self.tracked].map(|files| BTreeSet::from_iter(files.keys()));
        earlier.symmetric_difference(&present).map(|path| (*path).clone()).collect()
    }
}

impl SourceFile {
    fn new(path: PathBuf) -> Self {
        let stamp = FileStamp::of_outside_file(&path);
        Self { path, stamp }
    }

    /// Returns whether the file has changed since the last check, and remembers its new stamp.
    fn check_for_change(&mut self) -> bool {
        let stamp = FileStamp::of_outside_file(&self.path);
        let has_changed = stamp != self.stamp;
        self.stamp = stamp;
        has_changed
    }
}

pub(crate) fn is_ignored_folder(repository: &Repository, folder: &Path) -> bool {
    IgnoreRules::default().add_rules_above(repository, folder, None).is_none()
}

/// Without a working git nothing counts as tracked, and the ignore files alone decide.
fn tracked_files(git: &Git<'_>) -> TrackedFiles {
    git.tracked().unwrap_or_default().into_iter().map(|path| (path, ())).collect()
}

/// Reads a file that may lie outside the workspace. Anything but a readable regular file counts as
/// empty.
fn read_outside_file(file: &Path) -> Vec<u8> {
    if !file.is_file() {
        return Vec::new();
    }
    std::fs::read(file).unwrap_or_default()
}
