//! Removes the code hooks that a command leaves behind. A code hook is a file or folder from which
//! the user's other programs run code, such as `.envrc` or `.vscode`.
//!
//! The sandbox alone is not enough: a mount protects only what exists, and the Landlock fallback
//! has no mounts.

use std::collections::BTreeSet;
use std::path::PathBuf;

use workgate_base::error::Result;
use workgate_base::wording;
use workgate_history::range::patches_after;
use workgate_history::store::Change;
use workgate_workspace::tree::Listing;
use workgate_workspace::{CODE_HOOKS, Workspace, WorkspacePath};

use super::{CommandRecord, Commands};

/// `CodeHooks` lists the code hooks that the workspace had at one moment.
pub struct CodeHooks(Vec<CodeHook>);

/// A `CodeHook` is one hook, with what is needed to recognise it after a run.
struct CodeHook {
    path: WorkspacePath,
    inode: Option<u64>,
    /// The hook's target if it is a symbolic link. A mount cannot keep a link from being replaced.
    target: Option<PathBuf>,
}

/// Returns the paths of the workspace's code hooks. The hooks at the root count even inside an
/// ignored folder, where the listing does not look.
pub fn code_hooks(workspace: &Workspace, listing: &Listing) -> BTreeSet<WorkspacePath> {
    let at_root = CODE_HOOKS.iter().filter_map(|hook| WorkspacePath::root().join(hook));
    at_root
        .filter(|hook| workspace.exists(hook))
        .chain(listing.code_hooks.iter().cloned())
        .collect()
}

impl CodeHooks {
    pub fn of(workspace: &Workspace, listing: &Listing) -> Self {
        let hooks = code_hooks(workspace, listing).into_iter().map(|path| CodeHook {
            inode: workspace.stamp(&path).ok().flatten().map(|stamp| stamp.inode),
            target: workspace.link_target(&path).ok(),
            path,
        });
        Self(hooks.collect())
    }

    /// Returns whether `hook` was already there. A hook that moved along with its folder is not
    /// new, and neither is a hook that an editor saved again under a new inode.
    fn has(&self, hook: &CodeHook) -> bool {
        let is_same_hook = |old: &CodeHook| {
            old.path == hook.path
                || (old.inode == hook.inode && old.path.name() == hook.path.name())
        };
        self.0.iter().any(|old| is_same_hook(old) && old.target == hook.target)
    }
}

impl Commands {
    /// Returns the hooks that appeared during the run, except those that a person approved as part
    /// of a patch.
    pub(super) fn new_hooks(
        &self,
        record: &CommandRecord,
        before: &CodeHooks,
    ) -> Result<Vec<WorkspacePath>> {
        let now = CodeHooks::of(&self.workspace, &self.tree.listing());
        let mut new: Vec<_> =
            now.0.into_iter().filter(|hook| !before.has(hook)).map(|hook| hook.path).collect();
        if !new.is_empty() {
            let recorded = self.store.read(|db| patches_after(db, record.operation.number))?;
            new.retain(|hook| recorded.iter().all(|change| !change.path.is_within(hook)));
        }
        Ok(new)
    }

    /// Removes the `new` hooks and reverses the `edits` of existing hooks. This is recorded as a
    /// mutation, which a person can undo. After a background command they may be the person's, and
    /// are only named.
    pub(super) fn set_aside(
        &self,
        record: &mut CommandRecord,
        new: &[WorkspacePath],
        edits: &[Change],
    ) -> Result<()> {
        let edited = edits.iter().map(|change| &change.path);
        let outside_the_new = edited.filter(|path| new.iter().all(|hook| !path.is_within(hook)));
        let paths = wording::list_at_most(new.iter().chain(outside_the_new), 10);
        if paths.is_empty() {
            return Ok(());
        }

        if !record.details.is_in_foreground {
            record.details.notes.push(format!(
                "Tell the user that {paths} changed while this command ran, and that other programs \
                 run code from there. It was left as it is, since it may be the user's own work."
            ));
            return Ok(());
        }

        let id = self.history.revert_without_approval(&format!("set aside {paths}"), new, edits)?;
        record.details.notes.push(format!(
            "The command wrote {paths}, from which the user's other programs would run code, so \
             that was set aside. Undoing {id} puts it back, with the user's approval."
        ));
        Ok(())
    }
}
