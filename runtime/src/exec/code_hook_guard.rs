//! Takes back what a command has done to code hooks without approval. A code hook is a file or
//! folder from which the user's other programs run code, such as `.envrc` or `.vscode`.
//!
//! The sandbox alone is not enough: a mount protects only what exists, git has to write the tracked
//! hooks, and the Landlock fallback has no mounts.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use workgate_base::error::Result;
use workgate_base::wording;
use workgate_history::range::patches_after;
use workgate_history::store::Change;
use workgate_history::store::operations::Author;
use workgate_workspace::tree::Listing;
use workgate_workspace::{CODE_HOOKS, Repository, Workspace, WorkspacePath};

use super::git_writes::repository_inode;
use super::record::is_repository_made_by_a_command;
use super::{CommandRecord, Commands};

/// Returns the paths of the workspace's code hooks. The hooks at the root count even inside an
/// ignored folder, where the listing does not look.
pub fn code_hooks(workspace: &Workspace, listing: &Listing) -> BTreeSet<WorkspacePath> {
    let mut hooks = unseen_hooks(workspace, listing);
    hooks.extend(listing.code_hooks.iter().cloned());
    hooks
}

/// Returns the hooks at the root that the history does not see, such as `hooks.json` in an ignored
/// `.cursor`.
fn unseen_hooks(workspace: &Workspace, listing: &Listing) -> BTreeSet<WorkspacePath> {
    let is_in_ignored_folder = |hook: &WorkspacePath| {
        let folder = hook.parent().and_then(|folder| listing.entries.get(&folder));
        folder.is_some_and(|folder| folder.is_ignored || !folder.stamp.is_folder())
    };
    let at_root = CODE_HOOKS.iter().filter_map(|hook| WorkspacePath::root().join(hook));
    at_root.filter(|hook| is_in_ignored_folder(hook) && workspace.exists(hook)).collect()
}

/// This is what a command found of the code hooks when it started.
pub struct CodeHooksBeforeRun {
    all: BTreeSet<WorkspacePath>,
    /// The hooks that mounts keep the command from writing, so that a change there is the user's.
    /// Each has the inode of its folder, since a mount would move away along with that.
    read_only: Mutex<BTreeMap<WorkspacePath, Option<u64>>>,
}

impl CodeHooksBeforeRun {
    /// Notes what a git of the command has changed. A mount is gone once git has replaced its file.
    pub fn expose(&self, changes: &[Change]) {
        let is_changed =
            |hook: &WorkspacePath| changes.iter().any(|change| change.path.is_within(hook));
        self.read_only.lock().retain(|hook, _| !is_changed(hook));
    }
}

impl Commands {
    /// `is_exposed` says whether the command's first program can write the tracked hooks.
    pub(super) fn hooks_before_run(&self, is_exposed: bool) -> CodeHooksBeforeRun {
        let all = code_hooks(&self.workspace, &self.file_list.listing());
        // A mount cannot keep a link from being replaced.
        let is_read_only =
            |hook: &&WorkspacePath| !is_exposed && self.workspace.link_target(hook).is_err();
        let read_only =
            all.iter().filter(is_read_only).map(|hook| (hook.clone(), self.inode_of_folder(hook)));
        CodeHooksBeforeRun { read_only: Mutex::new(read_only.collect()), all }
    }

    /// Takes back the unapproved changes of a command that has ended, as a mutation that a person
    /// can undo. Those whose author is unknown may be the person's, and are only named.
    pub(super) fn guard_code_hooks(
        &self,
        record: &mut CommandRecord,
        before: &CodeHooksBeforeRun,
    ) -> Result<()> {
        if record.details.is_in_foreground {
            self.guard_changes_by(Author::Command, record, before)?;
        }
        self.guard_changes_by(Author::Unknown, record, before)
    }

    fn guard_changes_by(
        &self,
        author: Author,
        record: &mut CommandRecord,
        before: &CodeHooksBeforeRun,
    ) -> Result<()> {
        let is_made_by_a_command = |repository: &Repository| {
            let Some(identity) = repository_inode(repository) else { return true };
            record.details.new_repositories.get(&identity).copied().unwrap_or_else(|| {
                self.store.read(|db| is_repository_made_by_a_command(db, identity)).unwrap_or(true)
            })
        };
        let mut read_only = before.read_only.lock().clone();
        read_only.retain(|hook, folder| *folder == self.inode_of_folder(hook));
        let read_only: Vec<_> = read_only.into_keys().collect();

        let mut hooks = self.history.unapproved_hooks(
            &record.operation,
            author,
            &read_only,
            &is_made_by_a_command,
        )?;

        let unseen = unseen_hooks(&self.workspace, &self.file_list.listing());
        for hook in unseen.difference(&before.all) {
            let patched = self.store.read(|db| patches_after(db, record.operation.number))?;
            let is_covered = hooks.created.iter().any(|folder| hook.is_within(folder));
            if !is_covered && patched.iter().all(|change| !change.path.is_within(hook)) {
                hooks.created.push(hook.clone());
            }
        }

        let paths = wording::list_at_most(hooks.paths(), 10);
        if paths.is_empty() {
            return Ok(());
        }
        let note = if author == Author::Command {
            let id = self.history.set_aside(&format!("set aside {paths}"), &hooks)?;
            format!(
                "The command wrote {paths}, from which the user's other programs would run code, so \
                 that was set aside. Undoing {id} puts it back, with the user's approval."
            )
        } else {
            format!(
                "Tell the user that {paths} changed while this command ran, and that other programs \
                 run code from there. It was left as it is, since it may be the user's own work."
            )
        };
        record.details.notes.push(note);
        Ok(())
    }

    fn inode_of_folder(&self, hook: &WorkspacePath) -> Option<u64> {
        Some(self.workspace.stamp(&hook.parent()?).ok()??.inode)
    }
}
