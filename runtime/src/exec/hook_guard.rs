//! Sees to it that no command leaves a file from which the user's other programs run code. A mount
//! protects only what exists, and the Landlock fallback has no mounts.

use std::collections::BTreeSet;
use std::path::PathBuf;

use workgate_base::error::Result;
use workgate_base::wording;
use workgate_history::store::Change;
use workgate_history::store::operations::changes_after;
use workgate_workspace::tree::Listing;
use workgate_workspace::{RUNS_CODE, Workspace, WorkspacePath};

use super::{Commands, Record};

pub struct Hooks(Vec<Hook>);

struct Hook {
    path: WorkspacePath,
    inode: Option<u64>,
    /// If it is a link, which a mount cannot keep from being replaced.
    target: Option<PathBuf>,
}

/// Those at the root count even inside an ignored folder, where the listing does not look.
pub fn code_hooks(workspace: &Workspace, listing: &Listing) -> BTreeSet<WorkspacePath> {
    let at_root = RUNS_CODE.iter().filter_map(|hook| WorkspacePath::root().join(hook));
    at_root
        .filter(|hook| workspace.exists(hook))
        .chain(listing.code_hooks.iter().cloned())
        .collect()
}

impl Hooks {
    pub fn of(workspace: &Workspace, listing: &Listing) -> Self {
        let hooks = code_hooks(workspace, listing).into_iter().map(|path| Hook {
            inode: workspace.stamp(&path).ok().flatten().map(|stamp| stamp.inode),
            target: workspace.link_target(&path).ok(),
            path,
        });
        Self(hooks.collect())
    }

    /// One that moved along with its folder is no new one, nor is one that an editor saved anew.
    fn has(&self, hook: &Hook) -> bool {
        let is_it = |old: &Hook| {
            old.path == hook.path
                || (old.inode == hook.inode && old.path.name() == hook.path.name())
        };
        self.0.iter().any(|old| is_it(old) && old.target == hook.target)
    }
}

impl Commands {
    /// Those that appeared during the run, unless a person approved them as part of a patch.
    pub(super) fn new_hooks(&self, record: &Record, before: &Hooks) -> Result<Vec<WorkspacePath>> {
        let now = Hooks::of(&self.workspace, &self.tree.listing());
        let mut new: Vec<_> =
            now.0.into_iter().filter(|hook| !before.has(hook)).map(|hook| hook.path).collect();
        if !new.is_empty() {
            let recorded = self.store.read(|db| changes_after(db, record.operation.number))?;
            new.retain(|hook| recorded.iter().all(|change| !change.path.is_within(hook)));
        }
        Ok(new)
    }

    /// Removes the new hooks and reverses the edits, as a mutation that a person can undo.
    pub(super) fn set_aside(
        &self,
        record: &mut Record,
        new: &[WorkspacePath],
        edits: &[Change],
    ) -> Result<()> {
        let edited = edits.iter().map(|change| &change.path);
        let outside_the_new = edited.filter(|path| new.iter().all(|hook| !path.is_within(hook)));
        let paths = wording::some_of(new.iter().chain(outside_the_new), 10);
        if paths.is_empty() {
            return Ok(());
        }

        let id = self.checkpoints.take_back(&format!("set aside {paths}"), new, edits)?;
        record.details.notes.push(format!(
            "The command wrote {paths}, from which the user's other programs would run code, so \
             that was set aside. Undoing {id} puts it back, with the user's approval."
        ));
        Ok(())
    }
}
