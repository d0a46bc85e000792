//! Decides which folder is the workspace of a client that works in some folder.

use std::path::{Path, PathBuf};

use workgate_base::config::{Config, Home, resolve_existing_part};
use workgate_base::error::{About, Error, Result};
use workgate_workspace::Repository;

/// Returns the workspace of a client that was started in `folder`: the top of the repository that
/// holds it, so that the whole project's guidance, checks and history apply.
///
/// The way up ends at a folder that has its own section in `config.toml`, whose policy would be
/// lost. A folder that its repository ignores is a project of its own.
pub fn of_project(home: &Home, config: &Config, folder: &Path) -> Result<PathBuf> {
    let folder = dunce::canonicalize(folder).about(folder.display())?;
    refuse_non_project(home, &folder)?;

    let is_its_project = |repository: &Repository| {
        refuse_non_project(home, &repository.top).is_ok() && !repository.ignores_folder(&folder)
    };
    let Some(repository) = Repository::owning(&folder).filter(is_its_project) else {
        return Ok(folder);
    };
    let is_root =
        |ancestor: &&Path| *ancestor == repository.top || config.has_section_for(ancestor);
    Ok(folder.ancestors().find(is_root).unwrap_or(&folder).to_owned())
}

/// Returns the folder that corresponds to the workspace at `root`, if `path` lies in another of its
/// repository's work trees.
pub fn in_other_work_tree(root: &Path, path: &Path) -> Option<PathBuf> {
    let repository = Repository::owning(root)?;
    let mut other_root = repository.work_tree_holding(&resolve_existing_part(path)?)?;
    other_root.extend(root.strip_prefix(&repository.top).ok()?);
    dunce::canonicalize(&other_root).ok().filter(|real| *real == other_root && real != root)
}

/// Returns the workspace whose history a person in `folder` means: the folder itself, or the
/// project around it if that has the newer history.
pub fn with_history(home: &Home, config: &Config, folder: &Path) -> PathBuf {
    let last_written = |root: &PathBuf| {
        let files = ["state.db", "state.db-wal"].map(|name| home.state_folder(root).join(name));
        files.iter().filter_map(|file| file.metadata().ok()?.modified().ok()).max()
    };
    let project = match Repository::owning(folder) {
        Some(_) => of_project(home, config, folder).ok(),
        None => folder.ancestors().map(Path::to_owned).find(|root| last_written(root).is_some()),
    };
    let candidates = project.into_iter().chain([folder.to_owned()]);
    candidates.max_by_key(last_written).expect("the folder is one of them")
}

/// Whether the folder is the user's home or lies above that, and so holds far more than a project.
pub fn is_no_project(folder: &Path) -> bool {
    let user_home = std::env::home_dir().and_then(|path| dunce::canonicalize(path).ok());
    folder.parent().is_none() || user_home.is_some_and(|path| path.starts_with(folder))
}

fn refuse_non_project(home: &Home, folder: &Path) -> Result<()> {
    if is_no_project(folder) {
        return Err(Error::invalid(
            format!("{} is not a project's folder", folder.display()),
            "Start the client in the folder of a project.",
        ));
    }
    home.keep_apart_from(folder)
}
