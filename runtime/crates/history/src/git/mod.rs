//! Reads and writes a repository's refs, stash list and index. All of it goes through git's own
//! commands, since a repository may keep its refs in files or in a reftable.

pub(crate) mod objects;
pub(crate) mod read;
pub(crate) mod write;

use workgate_base::context::CallContext;
use workgate_workspace::git::Git;
use workgate_workspace::tree::FileList;
use workgate_workspace::{Repository, Workspace, WorkspacePath};

/// Among the refs, this one's value is `ref: ` and a branch's full name, or else a commit's id.
pub(crate) const HEAD: &str = "HEAD";

/// Among the refs, this one's value is the whole stash list: a line for each stash, oldest first,
/// with its commit's id and its message.
pub(crate) const STASH: &str = "refs/stash";

/// Returns git for the repository that begins at `folder`, if there is one.
pub(crate) fn open<'a>(
    workspace: &Workspace,
    file_list: &'a FileList,
    folder: &WorkspacePath,
    context: &'a CallContext,
) -> Option<Git<'a>> {
    // Only the workspace's root can lie inside a repository that begins above it.
    let find = if folder.is_root() { Repository::owning } else { Repository::at };
    Some(file_list.git(&find(&workspace.absolute(folder))?, context))
}
