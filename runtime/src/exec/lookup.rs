//! Finds programs, and tells the user's own from the project's.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_workspace::{Workspace, WorkspacePath};

use super::Commands;
use crate::approval::risk;

/// The folders in which package managers install a project's own tools.
const PROJECT_BINS: [&str; 5] =
    ["node_modules/.bin", ".venv/bin", ".venv/Scripts", "venv/bin", "vendor/bin"];
/// The programs that are scripts in the project, and so are not looked for on the search path.
const WRAPPER_SCRIPTS: [&str; 2] = ["gradlew", "mvnw"];

/// This remembers which of the programs that get a shim the user has installed.
#[derive(Default)]
pub struct InstalledPrograms(Mutex<Option<CachedSearch>>);

/// These are the programs that were found. The list is valid until a folder's time changes.
struct CachedSearch {
    folder_times: Vec<Option<SystemTime>>,
    found: Vec<&'static str>,
}

impl Commands {
    /// Finds the program that `name` stands for in `cwd`. The project's own tools come first,
    /// nearest folder first, but git is never taken from among them.
    pub fn find_program(&self, name: &str, cwd: &WorkspacePath) -> Result<PathBuf> {
        let workspace = &*self.workspace;
        match name {
            "git" => workgate_workspace::git::program(workspace, &self.sandbox),
            // Only the sandbox can tell whether a path exists, since it has a /tmp of its own.
            _ if name.contains(std::path::is_separator) => Ok(workspace.absolute(cwd).join(name)),
            _ if WRAPPER_SCRIPTS.contains(&name) => {
                find_in_folders(name, &folders_up_from(workspace, cwd))
            }
            _ => find_in_folders(
                name,
                &[&project_bins(workspace, cwd), self.sandbox.search_path()].concat(),
            ),
        }
    }

    /// Finds the shell for a line, which is bash if the user has it.
    pub(super) fn find_shell(&self) -> Result<PathBuf> {
        let folders = self.own_search_path();
        find_in_folders("bash", &folders).or_else(|_| find_in_folders("sh", &folders))
    }

    /// Returns the folders of the user's own programs.
    pub(super) fn own_search_path(&self) -> Vec<PathBuf> {
        let is_outside = |folder: &&PathBuf| !folder.starts_with(self.workspace.root());
        self.sandbox.search_path().iter().filter(is_outside).cloned().collect()
    }

    /// Whether the user has installed the program. Only such a one gets a login or writes `.git`.
    pub(super) fn is_users_own(&self, program: &Path) -> bool {
        let is_on_path =
            self.sandbox.search_path().iter().any(|folder| Some(&**folder) == program.parent());
        is_on_path && self.workspace.is_external_program(program)
    }

    /// Returns the programs that get a shim. One that is not installed gets none, or `command -v`
    /// would find it.
    pub(super) fn installed_programs(&self, project_bins: &[PathBuf]) -> Vec<String> {
        let folders = self.sandbox.search_path();
        let is_in = |folders: &[PathBuf], name: &str| {
            folders.iter().any(|folder| folder.join(name).is_file())
        };
        let time_of = |folder: &PathBuf| folder.metadata().ok()?.modified().ok();
        let folder_times: Vec<_> = folders.iter().map(time_of).collect();

        let mut search = self.installed.0.lock();
        search.take_if(|search| search.folder_times != folder_times);
        let search = search.get_or_insert_with(|| {
            let names = risk::shimmed_programs().into_iter();
            CachedSearch {
                folder_times,
                found: names.filter(|name| is_in(folders, name)).collect(),
            }
        });

        let mut names = risk::shimmed_programs();
        names.retain(|name| search.found.contains(name) || is_in(project_bins, name));
        names.into_iter().map(str::to_owned).collect()
    }
}

/// Returns the absolute paths of `cwd` and of each folder above it, up to the workspace's root.
pub(super) fn folders_up_from(workspace: &Workspace, cwd: &WorkspacePath) -> Vec<PathBuf> {
    [cwd.clone()]
        .into_iter()
        .chain(cwd.ancestors())
        .map(|folder| workspace.absolute(&folder))
        .collect()
}

/// Returns the existing folders of project tools at or above `cwd`, nearest first.
pub(super) fn project_bins(workspace: &Workspace, cwd: &WorkspacePath) -> Vec<PathBuf> {
    let folders = folders_up_from(workspace, cwd).into_iter();
    folders
        .flat_map(|folder| PROJECT_BINS.map(|bin| folder.join(bin)))
        .filter(|bin| bin.is_dir())
        .collect()
}

fn find_in_folders(name: &str, folders: &[PathBuf]) -> Result<PathBuf> {
    let in_folder = |folder: &PathBuf| which::which(folder.join(name)).ok();
    folders.iter().find_map(in_folder).ok_or_else(|| {
        let searched = wording::list(folders.iter().map(|folder| folder.display()));
        let hint = match name {
            "python" | "pip" => format!("Try {name}3."),
            _ => {
                "If the project provides it, install the project's dependencies; else ask the user."
                    .into()
            }
        };
        Error::new(
            Code::NotFound,
            format!("`{name}` was not found. PATH searched: {searched}"),
            hint,
        )
    })
}
