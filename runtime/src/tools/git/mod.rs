//! The tools that ask git about the workspace. None of them changes a repository.

mod diff_report;
mod git_diff;
mod git_history;
mod git_status;

use workgate_workspace::git::Git;
use workgate_workspace::tree::Listing;
use workgate_workspace::{LastLink, PathMap, Repository, Workspace};

pub use self::git_diff::GitDiff;
pub use self::git_history::GitHistory;
pub use self::git_status::GitStatus;
use super::prelude::*;

/// One repository, with those of a call's paths that concern it. There is at least one path.
struct RepositoryPaths<'a> {
    git: Git<'a>,
    paths: Vec<WorkspacePath>,
}

/// Groups paths by repository. A path concerns the repository that owns it, or if none does, the
/// outermost ones below it. No paths at all stand for the whole workspace.
///
/// It is an error if no repository is found, so the result is never empty.
fn group_by_repository<'a>(
    call: &'a Call<'_>,
    paths: &[WorkspacePath],
) -> Result<Vec<RepositoryPaths<'a>>> {
    let workspace = call.workspace();
    let listing = call.project.file_list.listing();
    let whole_workspace = [WorkspacePath::root()];
    let paths = if paths.is_empty() { &whole_workspace[..] } else { paths };

    let mut groups = Vec::new();
    for given_path in paths {
        let path = workspace.resolve(given_path, LastLink::Keep)?;
        if let Some(owner) = owning_repository(workspace, &listing, &path)? {
            add_to_group(call, &mut groups, &owner, path);
            continue;
        }

        for (top, repository) in listing.repositories.inside(&path) {
            let is_nested = top.ancestors().any(|above| listing.repositories.contains_key(&above));
            if !is_nested {
                add_to_group(call, &mut groups, repository, top.clone());
            }
        }
    }

    if groups.is_empty() {
        return Err(Error::new(
            Code::NotARepository,
            "no git repository holds this path",
            "operation_read lists what was changed here, and git_diff with a mutationId shows it.",
        ));
    }
    Ok(groups)
}

/// Finds the nearest repository that holds a path. One that begins above the workspace counts only
/// if the listing has a repository at its root.
fn owning_repository(
    workspace: &Workspace,
    listing: &Listing,
    path: &WorkspacePath,
) -> Result<Option<Repository>> {
    // A link belongs to the repository that holds it, wherever it leads.
    let is_folder = workspace.stamp(path)?.is_some_and(|stamp| stamp.is_folder());
    let folder = if is_folder { path.clone() } else { path.parent().unwrap_or_default() };

    let owner = Repository::owning(&workspace.absolute(&folder));
    Ok(owner.filter(|repository| {
        repository.top.starts_with(workspace.root())
            || listing.repositories.contains_key(&WorkspacePath::root())
    }))
}

/// Adds a path to its repository's group, which is started if there is none yet.
fn add_to_group<'a>(
    call: &'a Call<'_>,
    groups: &mut Vec<RepositoryPaths<'a>>,
    repository: &Repository,
    path: WorkspacePath,
) {
    match groups.iter_mut().find(|group| group.git.repository == *repository) {
        Some(group) => group.paths.push(path),
        None => {
            let git = call.project.file_list.git(repository, call.context());
            groups.push(RepositoryPaths { git, paths: vec![path] });
        }
    }
}
