//! Chooses the project's commands that check a change. Most submodules declare one toolchain.

mod cargo;
mod cmake;
mod dotnet;
mod go;
mod java;
mod make;
mod node;
mod packages;
mod php;
mod python;
mod ruby;
mod toolchain;

use std::collections::BTreeSet;
use std::time::Duration;

use workgate_base::error::Result;
use workgate_workspace::{PathMap, Workspace, WorkspacePath};

use self::packages::Packages;
use self::toolchain::{PackageFolder, Toolchain};
use super::change_set::ChangeSet;
use super::{Task, Tasks};
use crate::exec::{CommandRequest, Lifetime};

/// A `PlannedStage` is a command that a run is going to start: a validation stage, or one of a
/// task's criteria.
#[derive(Clone)]
pub struct PlannedStage {
    pub name: String,
    /// The program and its arguments. It is empty for a stage that the project no longer has.
    pub words: Vec<String>,
    pub folder: WorkspacePath,
    /// Whether Workgate has chosen the command, and so knows how it reports.
    pub is_usual: bool,
    /// Whether the stage runs only if the project's own target for it has reported no tests.
    pub is_in_reserve: bool,
    /// The toolchains whose source files it checks. It is `None` for a stage that the user named,
    /// which is taken to check every file.
    toolchains: Option<Vec<&'static Toolchain>>,
}

impl Tasks {
    /// Returns the stages that check a change to the paths. Those that the user named replace all
    /// others.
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
        let mut stages = packages.stages_for(paths.clone());

        // Removing a check must not be a way to pass it. So a stage that the task began with, and
        // that is now gone, is planned without a command.
        let Some(task) = task else { return Ok(stages) };
        for (folder, name) in &task.stages {
            let folder = self.workspace.path(folder)?;
            let is_excused = !paths.clone().any(|path| path.is_within(&folder))
                || task.waived.contains(&waiver_of(name))
                || change_set.files.inside(&folder).next().is_none();
            if !is_excused && !packages.has_stage(&folder, name) {
                stages.push(PlannedStage::new(name, Vec::new(), folder));
            }
        }
        Ok(stages)
    }

    pub(super) fn stages_of_every_package(&self, change_set: &ChangeSet) -> Vec<PlannedStage> {
        self.configured_stages().unwrap_or_else(|| self.packages(change_set).all_stages())
    }

    /// Returns the stages that the user named with `--validation-stage`, if there are any.
    fn configured_stages(&self) -> Option<Vec<PlannedStage>> {
        let chosen = &self.workspace.settings.validation_stage;
        let stages = chosen.iter().map(|stage| {
            PlannedStage::new(&stage.name, stage.words.clone(), WorkspacePath::root())
        });
        (!chosen.is_empty()).then(|| stages.collect())
    }

    fn packages(&self, change_set: &ChangeSet) -> Packages {
        Packages::find(&PackageFolder { path: &WorkspacePath::root(), change_set, tasks: self })
    }
}

impl PlannedStage {
    pub fn new(name: &str, words: Vec<String>, folder: WorkspacePath) -> Self {
        Self {
            name: name.to_owned(),
            words,
            folder,
            is_usual: false,
            is_in_reserve: false,
            toolchains: None,
        }
    }

    /// Returns a text that tells this stage's command from all others.
    pub fn key(&self) -> String {
        format!("{} {:?}", self.folder, self.words)
    }

    pub fn is_test(&self) -> bool {
        self.name == "test"
    }

    pub fn is_build(&self) -> bool {
        self.name == "build" && !self.is_gone()
    }

    /// Whether the stage compiles or type-checks the files that it checks.
    pub fn compiles(&self) -> bool {
        matches!(&*self.name, "build" | "typecheck")
            || (self.is_test() && self.is_usual && self.toolchains().any(|own| own.tests_compile))
    }

    /// Returns the folders to which the stage's runner may write JUnit XML, given all files.
    pub fn report_folders<'a>(
        &self,
        files: impl Iterator<Item = &'a WorkspacePath>,
    ) -> BTreeSet<WorkspacePath> {
        let Some((toolchain, below)) =
            self.toolchains().find_map(|toolchain| Some((toolchain, toolchain.junit_folder?)))
        else {
            return BTreeSet::new();
        };
        // A module of a Gradle build needs no manifest, but has its code in `src`.
        let modules = files.filter(|path| path.is_within(&self.folder)).filter_map(|path| {
            let sources = path.ancestors().find(|folder| folder.name() == b"src");
            if toolchain.has_manifest(path) { path.parent() } else { sources?.parent() }
        });
        modules.filter_map(|module| module.join(below)).collect()
    }

    /// Returns the id by which an agent accepts that the stage is gone, or cannot be relied on.
    pub fn waiver(&self) -> String {
        waiver_of(&self.name)
    }

    /// Returns whether this stage checks the file at `path`.
    pub fn checks(&self, path: &WorkspacePath) -> bool {
        self.builds(path) || (self.toolchains.is_none() && path.is_within(&self.folder))
    }

    /// Returns whether the file is source code of one of this stage's toolchains.
    pub fn builds(&self, path: &WorkspacePath) -> bool {
        path.is_within(&self.folder)
            && self.toolchains().any(|toolchain| toolchain.has_source(path))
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

    pub fn found_no_test(&self, output: &str) -> bool {
        let mut phrases = self.toolchains().flat_map(|toolchain| toolchain.no_tests);
        phrases.any(|phrase| output.contains(phrase))
    }

    /// Returns whether a failure means that the checker is missing or had nothing to do. A shell
    /// exits with 127 if it cannot find a program, and pytest with 5 if it finds no tests.
    pub fn could_not_run(&self, exit_code: Option<i32>, output: &str) -> bool {
        let has_word = |word: &str| self.words.iter().any(|own| own == word);
        let lacks_module =
            |name: &str| has_word(name) && output.contains(&format!("No module named {name}"));
        let mut phrases = self.toolchains().flat_map(|toolchain| toolchain.cannot_run);
        exit_code == Some(127)
            || phrases.any(|phrase| output.contains(phrase))
            || (has_word("pytest") && exit_code == Some(5))
            || ["pytest", "mypy", "ruff"].into_iter().any(lacks_module)
    }

    /// Whether a command that has succeeded says that it has failed after all.
    pub fn hides_a_failure(&self, output: &str) -> bool {
        let mut phrases = self.toolchains().flat_map(|toolchain| toolchain.failed);
        phrases.any(|phrase| output.contains(phrase))
    }

    fn toolchains(&self) -> impl Iterator<Item = &'static Toolchain> {
        self.toolchains.iter().flatten().copied()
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
