//! What git knows, read-only.

mod differences;
mod git_diff;
mod git_history;
mod git_status;

use workgate_workspace::git::Git;
use workgate_workspace::{LastLink, PathMap, Repository};

pub use self::git_diff::GitDiff;
pub use self::git_history::GitHistory;
pub use self::git_status::GitStatus;
use super::prelude::*;

/// The repositories that the paths concern, each with its share of them: the one that owns a
/// path, or else the outermost ones below it. With no paths, the workspace's.
fn repositories<'a>(
    call: &'a Call<'_>,
    paths: &[WorkspacePath],
) -> Result<Vec<(Git<'a>, Vec<WorkspacePath>)>> {
    let (workspace, listing) = (call.workspace(), call.project.tree.listing());
    let mut shares: Vec<(Git<'a>, Vec<WorkspacePath>)> = Vec::new();
    let mut add = |repository: Repository, path: WorkspacePath| match shares
        .iter_mut()
        .find(|(git, _)| git.repository == repository)
    {
        Some((_, paths)) => paths.push(path),
        None => shares.push((call.project.tree.git(&repository, call.context()), vec![path])),
    };

    let whole = [WorkspacePath::root()];
    for named in if paths.is_empty() { &whole[..] } else { paths } {
        let path = workspace.resolve(named, LastLink::Keep)?;
        let is_ours = |repository: &Repository| {
            repository.top.starts_with(workspace.root())
                || listing.repositories.contains_key(&whole[0])
        };
        // A link belongs to the repository that holds it, wherever it leads.
        let is_folder = workspace.stamp(&path)?.is_some_and(|stamp| stamp.is_folder());
        let folder = if is_folder { path.clone() } else { path.parent().unwrap_or_default() };
        if let Some(owner) = Repository::owning(&workspace.absolute(&folder)).filter(is_ours) {
            add(owner, path);
            continue;
        }
        let is_outermost =
            |top: &WorkspacePath| top.ancestors().all(|up| !listing.repositories.contains_key(&up));
        for (top, repository) in
            listing.repositories.inside(&path).filter(|(top, _)| is_outermost(top))
        {
            add(repository.clone(), top.clone());
        }
    }

    if shares.is_empty() {
        return Err(Error::new(
            Code::NotARepository,
            "no git repository holds this path",
            "operation_read lists what was changed here, and git_diff with a mutationId shows it.",
        ));
    }
    Ok(shares)
}
