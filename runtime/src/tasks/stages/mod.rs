//! Chooses the project's commands that check a change. Each submodule finds the stages of one
//! toolchain's packages.

mod cargo;
mod go;
mod node;
mod python;

use std::collections::BTreeSet;
use std::time::Duration;

use workgate_base::error::Result;
use workgate_workspace::{PathMap, Workspace, WorkspacePath};

use super::change_set::ChangeSet;
use super::{Task, Tasks};
use crate::exec::{CommandRequest, Lifetime};

/// The toolchains, which other types refer to by index. Python must stay last, as `packages` relies
/// on that.
const TOOLCHAINS: [Toolchain; 4] = [cargo::CARGO, go::GO, node::NODE, python::PYTHON];

/// A `PlannedStage` is a command that a run is going to start: a validation stage, or one of a
/// task's criteria.
#[derive(Clone)]
pub struct PlannedStage {
    pub name: String,
    /// The program and its arguments. It is empty for a stage that the project no longer has.
    pub words: Vec<String>,
    pub folder: WorkspacePath,
    /// The index in `TOOLCHAINS`. It is `None` for a stage that the user named, which is taken to
    /// check every file.
    toolchain: Option<usize>,
}

/// A `Toolchain` says how to recognise one language's packages and how to check them.
struct Toolchain {
    /// The names of the files that make a folder a package of this toolchain.
    manifests: &'static [&'static str],
    /// The extensions of the source files that this toolchain's stages check.
    extensions: &'static [&'static str],
    /// Returns the name and the command line of each of a package's stages, in order.
    stages: fn(&PackageFolder<'_>) -> Vec<(&'static str, String)>,
}

/// A `PackageFolder` lets a toolchain look at the files in a package's folder and above it.
struct PackageFolder<'a> {
    path: &'a WorkspacePath,
    change_set: &'a ChangeSet,
    tasks: &'a Tasks,
}

/// A `Package` is a folder that one toolchain checks, with its stages.
struct Package {
    folder: WorkspacePath,
    /// The index in `TOOLCHAINS`.
    toolchain: usize,
    stages: Vec<PlannedStage>,
}

impl Tasks {
    /// Returns the stages of the packages that own the paths, or of the outermost packages if no
    /// package does. Stages that the user named replace all others.
    pub(super) fn stages_for<'a>(
        &self,
        change_set: &ChangeSet,
        paths: impl Iterator<Item = &'a WorkspacePath> + Clone,
        task: Option<&Task>,
    ) -> Result<Vec<PlannedStage>> {
        if let Some(chosen) = self.configured_stages() {
            return Ok(chosen);
        }
        let packages = self.packages(change_set);
        let mut chosen: BTreeSet<_> =
            paths.clone().flat_map(|path| owners(&packages, path)).collect();
        if chosen.is_empty() {
            chosen.extend(outermost(&packages, &WorkspacePath::root()));
        }
        let mut stages: Vec<_> =
            chosen.into_iter().flat_map(|index| packages[index].stages.clone()).collect();

        // Removing a check must not be a way to pass it. So a stage that the task began with, and
        // that is now gone, is planned without a command.
        let Some(task) = task else { return Ok(stages) };
        for (folder, name) in &task.stages {
            let folder = self.workspace.path(folder)?;
            let is_same_stage =
                |stage: &PlannedStage| stage.folder == folder && stage.name == *name;
            let is_excused = !paths.clone().any(|path| path.is_within(&folder))
                || task.waived.contains(&waiver_of(name))
                || change_set.files.inside(&folder).next().is_none();
            if !is_excused
                && !packages.iter().flat_map(|package| &package.stages).any(is_same_stage)
            {
                stages.push(PlannedStage::new(name, Vec::new(), folder));
            }
        }
        Ok(stages)
    }

    pub(super) fn stages_of_every_package(&self, change_set: &ChangeSet) -> Vec<PlannedStage> {
        let found =
            || self.packages(change_set).into_iter().flat_map(|package| package.stages).collect();
        self.configured_stages().unwrap_or_else(found)
    }

    /// Returns the stages that the user named with `--validation-stage`, if there are any.
    fn configured_stages(&self) -> Option<Vec<PlannedStage>> {
        let chosen = &self.workspace.settings.validation_stage;
        let stages = chosen.iter().map(|stage| {
            PlannedStage::new(&stage.name, stage.words.clone(), WorkspacePath::root())
        });
        (!chosen.is_empty()).then(|| stages.collect())
    }

    /// Returns the packages that have at least one stage, sorted by folder.
    fn packages(&self, change_set: &ChangeSet) -> Vec<Package> {
        let mut folders = BTreeSet::new();
        for path in change_set.files.keys() {
            let has_this_manifest = |toolchain: &Toolchain| {
                toolchain.manifests.iter().any(|name| name.as_bytes() == path.name())
            };
            folders.extend(path.parent().zip(TOOLCHAINS.iter().position(has_this_manifest)));
        }
        // Python needs no manifest to have tests. A test outside every Python package makes the
        // root a package.
        let python = TOOLCHAINS.len() - 1;
        let is_owned = |path: &WorkspacePath| {
            path.ancestors().any(|folder| folders.contains(&(folder, python)))
        };
        if change_set.files.keys().any(|path| python::is_test(path) && !is_owned(path)) {
            folders.insert((WorkspacePath::root(), python));
        }

        let packages = folders.into_iter().map(|(folder, toolchain)| {
            let lines = (TOOLCHAINS[toolchain].stages)(&PackageFolder {
                path: &folder,
                change_set,
                tasks: self,
            });
            let plan = |(name, line): (_, String)| PlannedStage {
                toolchain: Some(toolchain),
                ..PlannedStage::new(
                    name,
                    line.split(' ').map(str::to_owned).collect(),
                    folder.clone(),
                )
            };
            Package { stages: lines.into_iter().map(plan).collect(), folder, toolchain }
        });
        packages.filter(|package| !package.stages.is_empty()).collect()
    }
}

impl PlannedStage {
    pub fn new(name: &str, words: Vec<String>, folder: WorkspacePath) -> Self {
        Self { name: name.to_owned(), words, folder, toolchain: None }
    }

    /// Returns whether this stage checks the file at `path`.
    pub fn checks(&self, path: &WorkspacePath) -> bool {
        path.is_within(&self.folder)
            && self.toolchain.is_none_or(|own| toolchain_of(path) == Some(own))
    }

    pub fn is_gone(&self) -> bool {
        self.words.is_empty()
    }

    /// Explains to the agent what to do about a stage that is gone.
    pub fn missing_stage_message(&self) -> String {
        format!(
            "`{}` had this stage when the task began. Bring it back; or, if the user wants it \
             gone, waive `{}` with task_update",
            self.folder,
            waiver_of(&self.name)
        )
    }

    /// Returns whether a failure of this stage would only make the later stages fail in the same
    /// way.
    pub fn is_a_precondition(&self) -> bool {
        self.name == "build" || (self.name == "typecheck" && self.words[0] == "cargo")
    }

    /// Returns whether a failure means that the checker is missing or had nothing to do. A shell
    /// exits with 127 if it cannot find a program, and pytest with 5 if it finds no tests.
    pub fn could_not_run(&self, exit_code: Option<i32>, output: &str) -> bool {
        let has_word = |word: &str| self.words.iter().any(|own| own == word);
        let lacks_module =
            |name: &str| has_word(name) && output.contains(&format!("No module named {name}"));
        exit_code == Some(127)
            || (has_word("pytest") && exit_code == Some(5))
            || ["pytest", "mypy", "ruff"].into_iter().any(lacks_module)
    }
}

impl PackageFolder<'_> {
    fn has(&self, name: &str) -> bool {
        self.path.join(name).is_some_and(|path| self.tasks.workspace.exists(&path))
    }

    fn read(&self, name: &str) -> String {
        let text = self.path.join(name).and_then(|path| self.tasks.workspace.read_text(&path));
        text.unwrap_or_default()
    }

    /// Calls `find` on this folder and then on each folder above it, and returns the first answer.
    fn find_upwards<T>(&self, mut find: impl FnMut(&PackageFolder<'_>) -> Option<T>) -> Option<T> {
        let mut folders = [self.path.clone()].into_iter().chain(self.path.ancestors());
        folders.find_map(|path| find(&PackageFolder { path: &path, ..*self }))
    }
}

/// Builds the request that runs a stage or a criterion. One word alone is a shell line.
pub fn stage_request(
    workspace: &Workspace,
    words: Vec<String>,
    cwd: WorkspacePath,
) -> CommandRequest {
    // Python must not write bytecode, which would make the run stale unless git ignores it.
    let is_python = |word: &str| ["python", "python3", "pytest"].contains(&word);
    let is_python = words.first().is_some_and(|first| first.split_whitespace().any(is_python));
    CommandRequest {
        variables: is_python
            .then(|| ("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned()))
            .into_iter()
            .collect(),
        is_shell_line: words.len() == 1,
        words,
        cwd,
        lifetime: Lifetime::Limited(Duration::from_secs(workspace.settings.stage_timeout.0)),
        ..CommandRequest::default()
    }
}

fn waiver_of(stage: &str) -> String {
    format!("stage:{stage}")
}

fn toolchain_of(path: &WorkspacePath) -> Option<usize> {
    let extension = path.name().rsplit(|byte| *byte == b'.').next()?;
    TOOLCHAINS.iter().position(|toolchain| {
        toolchain.extensions.iter().any(|known| known.as_bytes() == extension)
    })
}

/// Returns the indices of the packages that own a file: the nearest package of the file's own
/// toolchain, or else the nearest of any toolchain. A file above all packages, such as their shared
/// settings, belongs to the packages below it.
fn owners(packages: &[Package], path: &WorkspacePath) -> Vec<usize> {
    let nearest = |toolchain: Option<usize>| {
        path.ancestors().find_map(|folder| {
            let is_owner = |package: &Package| {
                package.folder == folder && toolchain.is_none_or(|own| own == package.toolchain)
            };
            let here: Vec<_> =
                (0..packages.len()).filter(|index| is_owner(&packages[*index])).collect();
            (!here.is_empty()).then_some(here)
        })
    };
    nearest(toolchain_of(path))
        .or_else(|| nearest(None))
        .unwrap_or_else(|| outermost(packages, &path.parent().unwrap_or_default()))
}

/// Returns the indices of the packages within `folder` that lie inside no other package of the same
/// toolchain.
fn outermost(packages: &[Package], folder: &WorkspacePath) -> Vec<usize> {
    let is_outermost = |package: &Package| {
        let holds_it = |outer: &Package| {
            outer.toolchain == package.toolchain
                && outer.folder != package.folder
                && package.folder.is_within(&outer.folder)
        };
        package.folder.is_within(folder) && !packages.iter().any(holds_it)
    };
    (0..packages.len()).filter(|index| is_outermost(&packages[*index])).collect()
}
