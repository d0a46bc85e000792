//! Which of the project's commands check a change.

mod cargo;
mod go;
mod node;
mod python;

use std::collections::BTreeSet;
use std::time::Duration;

use workgate_base::error::Result;
use workgate_workspace::{PathMap, Workspace, WorkspacePath};

use super::survey::Survey;
use super::{Task, Tasks};
use crate::exec::Request;

const TOOLCHAINS: [Toolchain; 4] = [cargo::CARGO, go::GO, node::NODE, python::PYTHON];

#[derive(Clone)]
pub struct Planned {
    pub name: String,
    /// Empty for a stage that the project no longer has.
    pub words: Vec<String>,
    pub folder: WorkspacePath,
    /// `None` for a stage that the user named, which is taken to check everything.
    toolchain: Option<usize>,
}

struct Toolchain {
    /// The files that make a folder one of its packages.
    manifests: &'static [&'static str],
    extensions: &'static [&'static str],
    /// Each stage's name and command line, in order.
    stages: fn(&Folder<'_>) -> Vec<(&'static str, String)>,
}

/// A package's folder, as a toolchain looks at it.
struct Folder<'a> {
    path: &'a WorkspacePath,
    survey: &'a Survey,
    tasks: &'a Tasks,
}

struct Package {
    folder: WorkspacePath,
    toolchain: usize,
    stages: Vec<Planned>,
}

impl Tasks {
    /// Those of the packages that own the paths; with no paths, those of the outermost packages.
    pub(super) fn stages_for<'a>(
        &self,
        survey: &Survey,
        paths: impl Iterator<Item = &'a WorkspacePath> + Clone,
        task: Option<&Task>,
    ) -> Result<Vec<Planned>> {
        if let Some(chosen) = self.chosen_stages() {
            return Ok(chosen);
        }
        let packages = self.packages(survey);
        let mut chosen: BTreeSet<_> =
            paths.clone().flat_map(|path| owners(&packages, path)).collect();
        if chosen.is_empty() {
            chosen.extend(outermost(&packages, &WorkspacePath::root()));
        }
        let mut stages: Vec<_> =
            chosen.into_iter().flat_map(|place| packages[place].stages.clone()).collect();

        // Taking a check away must not be a way to pass it.
        let Some(task) = task else { return Ok(stages) };
        for (folder, name) in &task.stages {
            let folder = self.workspace.path(folder)?;
            let is_it = |stage: &Planned| stage.folder == folder && stage.name == *name;
            let is_excused = !paths.clone().any(|path| path.is_within(&folder))
                || task.waived.contains(&waiver_of(name))
                || survey.files.inside(&folder).next().is_none();
            if !is_excused && !packages.iter().flat_map(|package| &package.stages).any(is_it) {
                stages.push(Planned::new(name, Vec::new(), folder));
            }
        }
        Ok(stages)
    }

    pub(super) fn stages_of_every_package(&self, survey: &Survey) -> Vec<Planned> {
        let found =
            || self.packages(survey).into_iter().flat_map(|package| package.stages).collect();
        self.chosen_stages().unwrap_or_else(found)
    }

    fn chosen_stages(&self) -> Option<Vec<Planned>> {
        let chosen = &self.workspace.settings.validation_stage;
        let stages = chosen
            .iter()
            .map(|stage| Planned::new(&stage.name, stage.words.clone(), WorkspacePath::root()));
        (!chosen.is_empty()).then(|| stages.collect())
    }

    /// Those that have any stage, by folder.
    fn packages(&self, survey: &Survey) -> Vec<Package> {
        let mut folders = BTreeSet::new();
        for path in survey.files.keys() {
            let is_its = |toolchain: &Toolchain| {
                toolchain.manifests.iter().any(|name| name.as_bytes() == path.name())
            };
            folders.extend(path.parent().zip(TOOLCHAINS.iter().position(is_its)));
        }
        // Python needs no manifest to have tests.
        let python = TOOLCHAINS.len() - 1;
        let is_owned = |path: &WorkspacePath| {
            path.ancestors().any(|folder| folders.contains(&(folder, python)))
        };
        if survey.files.keys().any(|path| python::is_test(path) && !is_owned(path)) {
            folders.insert((WorkspacePath::root(), python));
        }

        let packages = folders.into_iter().map(|(folder, toolchain)| {
            let lines =
                (TOOLCHAINS[toolchain].stages)(&Folder { path: &folder, survey, tasks: self });
            let plan = |(name, line): (_, String)| Planned {
                toolchain: Some(toolchain),
                ..Planned::new(name, line.split(' ').map(str::to_owned).collect(), folder.clone())
            };
            Package { stages: lines.into_iter().map(plan).collect(), folder, toolchain }
        });
        packages.filter(|package| !package.stages.is_empty()).collect()
    }
}

impl Planned {
    pub fn new(name: &str, words: Vec<String>, folder: WorkspacePath) -> Self {
        Self { name: name.to_owned(), words, folder, toolchain: None }
    }

    pub fn checks(&self, path: &WorkspacePath) -> bool {
        path.is_within(&self.folder)
            && self.toolchain.is_none_or(|own| toolchain_of(path) == Some(own))
    }

    pub fn is_gone(&self) -> bool {
        self.words.is_empty()
    }

    pub fn why_it_is_missed(&self) -> String {
        format!(
            "`{}` had this stage when the task began. Bring it back; or, if the user wants it \
             gone, waive `{}` with task_update",
            self.folder,
            waiver_of(&self.name)
        )
    }

    /// Whether its failure would only make the later stages fail alike.
    pub fn is_a_precondition(&self) -> bool {
        self.name == "build" || (self.name == "typecheck" && self.words[0] == "cargo")
    }

    /// Whether a failure says that the checker is missing or had nothing to do.
    pub fn could_not_run(&self, exit_code: Option<i32>, output: &str) -> bool {
        let has_word = |word: &str| self.words.iter().any(|each| each == word);
        let lacks_module =
            |name: &str| has_word(name) && output.contains(&format!("No module named {name}"));
        exit_code == Some(127)
            || (has_word("pytest") && exit_code == Some(5))
            || ["pytest", "mypy", "ruff"].into_iter().any(lacks_module)
    }
}

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        self.path.join(name).is_some_and(|path| self.tasks.workspace.exists(&path))
    }

    fn read(&self, name: &str) -> String {
        let text = self.path.join(name).and_then(|path| self.tasks.workspace.read_text(&path));
        text.unwrap_or_default()
    }

    /// Asks this folder, then each one above it.
    fn find_upwards<T>(&self, mut find: impl FnMut(&Folder<'_>) -> Option<T>) -> Option<T> {
        let mut folders = [self.path.clone()].into_iter().chain(self.path.ancestors());
        folders.find_map(|path| find(&Folder { path: &path, ..*self }))
    }
}

/// A stage or a criterion as a command.
pub fn check_request(workspace: &Workspace, words: Vec<String>, cwd: WorkspacePath) -> Request {
    // Bytecode that git does not ignore would make the run stale.
    let is_python =
        words.first().is_some_and(|name| ["python", "python3", "pytest"].contains(&&**name));
    Request {
        variables: is_python
            .then(|| ("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned()))
            .into_iter()
            .collect(),
        words,
        cwd,
        stdin: None,
        keeps_stdin_open: false,
        wants_network: false,
        time_limit: Some(Duration::from_secs(workspace.settings.stage_timeout.0)),
    }
}

fn waiver_of(stage: &str) -> String {
    format!("stage:{stage}")
}

fn toolchain_of(path: &WorkspacePath) -> Option<usize> {
    let extension = path.name().rsplit(|byte| *byte == b'.').next()?;
    TOOLCHAINS
        .iter()
        .position(|toolchain| toolchain.extensions.iter().any(|each| each.as_bytes() == extension))
}

/// The nearest package of the file's own toolchain, or else of any. A file above all packages,
/// such as their shared settings, belongs to those below it.
fn owners(packages: &[Package], path: &WorkspacePath) -> Vec<usize> {
    let nearest = |toolchain: Option<usize>| {
        path.ancestors().find_map(|folder| {
            let is_it = |package: &Package| {
                package.folder == folder && toolchain.is_none_or(|own| own == package.toolchain)
            };
            let here: Vec<_> =
                (0..packages.len()).filter(|place| is_it(&packages[*place])).collect();
            (!here.is_empty()).then_some(here)
        })
    };
    nearest(toolchain_of(path))
        .or_else(|| nearest(None))
        .unwrap_or_else(|| outermost(packages, &path.parent().unwrap_or_default()))
}

fn outermost(packages: &[Package], folder: &WorkspacePath) -> Vec<usize> {
    let is_outermost = |package: &Package| {
        let holds_it = |outer: &Package| {
            outer.toolchain == package.toolchain
                && outer.folder != package.folder
                && package.folder.is_within(&outer.folder)
        };
        package.folder.is_within(folder) && !packages.iter().any(holds_it)
    };
    (0..packages.len()).filter(|place| is_outermost(&packages[*place])).collect()
}
