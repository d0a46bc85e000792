//! Holds commands to the rule about code hooks: a command's change to one is somebody else's work,
//! or it is taken back.
//!
//! It is somebody else's if the hook only moved with its folder, if it had that content before any
//! command gave it that, or if the content comes from a commit that no command made.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use rusqlite::Connection;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_workspace::git::Git;
use workgate_workspace::{Repository, WorkspacePath};

use crate::edit::PlannedEntry;
use crate::store::changes::{self, Cover};
use crate::store::operations::{Author, Operation};
use crate::store::present::IGNORED_FOLDER;
use crate::store::repositories::GitPart;
use crate::store::{Change, PathState, blobs, present, repositories};
use crate::{History, range};

/// These are the changes to code hooks that nobody but a command stands behind.
#[derive(Default)]
pub struct UnapprovedHooks {
    /// The new files and folders.
    pub created: Vec<WorkspacePath>,
    /// The changes to hooks that were there, and to their folders.
    edits: Vec<Change>,
}

impl UnapprovedHooks {
    /// Returns the paths to tell of, in which a new folder stands for its content.
    pub fn paths(&self) -> Vec<&WorkspacePath> {
        let edited = self.edits.iter().filter(|edit| edit.affects_a_file());
        let mut paths: Vec<_> = self.created.iter().chain(edited.map(|edit| &edit.path)).collect();
        paths.sort();
        paths
    }
}

impl History {
    /// Finds what this author has done to code hooks since an operation began, and is still so.
    ///
    /// A change to one of the `read_only` hooks can only be the user's. The commits that a
    /// repository had when it was first seen count as a command's if `is_made_by_a_command`.
    pub fn unapproved_hooks(
        &self,
        since: &Operation,
        author: Author,
        read_only: &[WorkspacePath],
        is_made_by_a_command: &dyn Fn(&Repository) -> bool,
    ) -> Result<UnapprovedHooks> {
        let changes = self.store.read(|db| standing_changes(db, since, author))?;
        if changes.is_empty() {
            return Ok(UnapprovedHooks::default());
        }

        let patched = self.store.read(|db| range::patches_after(db, since.number))?;
        let mut approved: Vec<_> = patched.iter().map(|change| &change.path).collect();
        let mut files = Vec::new();
        let mut folders = Vec::new();
        for change in &changes {
            let is_users = read_only.iter().any(|hook| change.path.is_within(hook));
            // What was never kept cannot be put back.
            if is_users || change.before.is_opaque() || is_part_of_a_move(change, &changes) {
                approved.push(&change.path);
            } else if !change.affects_a_file() || change.after == IGNORED_FOLDER {
                folders.push(change);
            } else if self.is_somebody_elses(change, is_made_by_a_command)? {
                approved.push(&change.path);
            } else {
                files.push(change);
            }
        }

        // A folder goes with the files in it.
        folders.retain(|folder| match folder.after {
            PathState::Absent => files.iter().any(|file| file.path.is_within(&folder.path)),
            _ => {
                !folder.before.exists() && !approved.iter().any(|path| path.is_within(&folder.path))
            }
        });
        let mut unapproved = UnapprovedHooks::default();
        for change in folders.into_iter().chain(files) {
            if change.before.exists() {
                unapproved.edits.push(change.clone());
            } else if !unapproved.created.iter().any(|folder| change.path.is_within(folder)) {
                unapproved.created.push(change.path.clone());
            }
        }
        Ok(unapproved)
    }

    /// Takes the changes back without asking anyone, since that removes a danger. Returns the id of
    /// the mutation that records it.
    pub fn set_aside(&self, summary: &str, hooks: &UnapprovedHooks) -> Result<String> {
        self.editor.transact_without_approval(summary, |plan| {
            for path in &hooks.created {
                for inner in plan.descendants(path)? {
                    plan.remove(&inner)?;
                }
                plan.remove(path)?;
            }
            for edit in &hooks.edits {
                plan.set(&edit.path, PlannedEntry::stored(edit.before.clone()))?;
            }
            Ok(())
        })
    }

    fn is_somebody_elses(
        &self,
        Change { path, after, .. }: &Change,
        is_made_by_a_command: &dyn Fn(&Repository) -> bool,
    ) -> Result<bool> {
        if after.exists() && self.store.read(|db| had_state_without_a_command(db, path, after))? {
            return Ok(true);
        }

        let listing = self.file_list.listing();
        let owner = path.ancestors().find_map(|folder| listing.repositories.get_key_value(&folder));
        let Some((folder, repository)) = owner else { return Ok(false) };
        let context = CallContext::default();
        let git = self.file_list.git(repository, &context);

        let absolute = self.workspace.absolute(path);
        let Some(name) = absolute.strip_prefix(&repository.top).ok().and_then(|name| name.to_str())
        else {
            return Ok(false);
        };
        let trusts_first_state = !is_made_by_a_command(repository);
        let tips = self.tips_of_others(&git, folder, trusts_first_state)?;
        let found = match after.hash() {
            Some(hash) => {
                let content = self.store.read(|db| blobs::load(db, hash));
                content.and_then(|content| has_content(&git, &tips, name, &content))
            }
            None if after.exists() => Ok(false),
            None => is_absent_by_others(&git, &tips, name),
        };
        Ok(found.unwrap_or(false))
    }

    /// Returns the commits that a ref has or had, except those to which a command was the first to
    /// point one. A commit that others made before is still found among their ancestors.
    fn tips_of_others(
        &self,
        git: &Git<'_>,
        folder: &WorkspacePath,
        trusts_first_state: bool,
    ) -> Result<Vec<String>> {
        let mut is_from_others = BTreeMap::new();
        let mut note = |value: &[u8], verdict: bool| {
            for id in value.lines().filter_map(|line| line.split_str(" ").next()) {
                if id.iter().all(u8::is_ascii_hexdigit) {
                    is_from_others.entry(id.to_str_lossy().into_owned()).or_insert(verdict);
                }
            }
        };

        self.store.read(|db| {
            for entry in repositories::entries_with_refs(db, folder)? {
                let is_outside =
                    Operation::with_number(db, entry)?.author() == Some(Author::Outside);
                let mut changes = repositories::changes(db, entry)?;
                changes
                    .retain(|change| change.repository == *folder && change.part == GitPart::Refs);
                changes.iter().for_each(|change| note(&change.before, trusts_first_state));
                changes.iter().for_each(|change| note(&change.after, is_outside));
            }
            Ok(())
        })?;
        let present = git.plumbing(&["rev-parse", "--branches", "--tags", "--remotes"], b"");
        note(&present.unwrap_or_default(), trusts_first_state);

        // A pull points a branch at a remote's commit, which does not make that the command's.
        let remotes = git
            .plumbing(&["for-each-ref", "--format=%(objectname) %(refname)", "refs/remotes"], b"");
        for line in
            remotes.unwrap_or_default().to_str_lossy().lines().filter(|_| trusts_first_state)
        {
            if let Some((id, name)) = line.split_once(' ')
                && let Some(verdict @ false) = is_from_others.get_mut(id)
            {
                let last_update =
                    git.plumbing(&["log", "--walk-reflogs", "-1", "--format=%gs", name, "--"], b"");
                *verdict = last_update.is_ok_and(|reason| !reason.starts_with(b"update by push"));
            }
        }

        is_from_others.retain(|id, verdict| *verdict && !id.is_empty());
        Ok(is_from_others.into_keys().collect())
    }
}

/// Sums up the author's changes to code hooks, and keeps those that nobody has changed again.
fn standing_changes(db: &Connection, since: &Operation, author: Author) -> Result<Vec<Change>> {
    let mut by_path = BTreeMap::<WorkspacePath, Change>::new();
    for entry in since.entries_among(db, since.number..i64::MAX, author)? {
        if entry.author() != Some(author) {
            continue;
        }
        // Of what only came into or went out of view, a new ignored folder is really new.
        let mut in_view = changes::with_cover(db, entry.number, Cover::View)?;
        in_view.retain(|change| change.after == IGNORED_FOLDER);
        let uncovered = changes::with_cover(db, entry.number, Cover::NotCovered)?;

        for change in [changes::undoable(db, entry.number)?, uncovered, in_view].concat() {
            // A link in place of a hook's folder would turn some other file into the hook.
            let is_link = matches!(change.after, PathState::Link { .. });
            if change.path.runs_code() || (is_link && change.path.may_hold_a_code_hook()) {
                let after = change.after.clone();
                by_path.entry(change.path.clone()).or_insert(change).after = after;
            }
        }
    }

    let mut standing = Vec::new();
    for change in by_path.into_values().filter(|change| change.before != change.after) {
        let state = present::row(db, &change.path)?.map_or(PathState::Absent, |row| row.state);
        standing.extend((state == change.after).then_some(change));
    }
    Ok(standing)
}

/// Whether the same hook has gone from one folder and come to another. The root is never one of the
/// two, since it cannot move.
fn is_part_of_a_move(change: &Change, all: &[Change]) -> bool {
    let name_as_hook = |path: &WorkspacePath| {
        let is_holder =
            |folder: &WorkspacePath| !folder.runs_code() && !folder.may_hold_a_code_hook();
        let folder = path.ancestors().find(is_holder).filter(|folder| !folder.is_root())?;
        path.below(&folder).map(<[u8]>::to_vec)
    };
    let Some(name) = name_as_hook(&change.path) else { return false };
    let is_counterpart = |other: &Change| {
        (&other.before, &other.after) == (&change.after, &change.before)
            && name_as_hook(&other.path).as_ref() == Some(&name)
    };
    change.before.exists() != change.after.exists() && all.iter().any(is_counterpart)
}

/// Whether the path had this state before the history began, or got it from a person or a patch.
fn had_state_without_a_command(
    db: &Connection,
    path: &WorkspacePath,
    state: &PathState,
) -> Result<bool> {
    let Some((entry, had_it_before)) = changes::first_with_state(db, path, state)? else {
        return Ok(false);
    };
    let author = Operation::with_number(db, entry)?.author();
    Ok(had_it_before || matches!(author, Some(Author::Outside | Author::Patch)))
}

/// Whether one of the commits, or an ancestor, has this content at the path.
fn has_content(git: &Git<'_>, tips: &[String], path: &str, content: &[u8]) -> Result<bool> {
    // With the path, git converts line ends as it did for the checkout.
    let arguments = ["hash-object", "--stdin", &format!("--path={path}")];
    let blob = git.plumbing_without_filters(&arguments, content)?;

    let wanted = format!("--find-object={}", blob.trim().as_bstr());
    let options = ["log", "-1", "--format=%H", "--full-history", "--ignore-missing", "--stdin"];
    let arguments = [&options[..], &[&wanted, "--", path]].concat();
    // Without any commit to start from, git would take `HEAD`.
    Ok(!tips.is_empty() && !git.plumbing(&arguments, tips.join("\n").as_bytes())?.is_empty())
}

/// Whether `HEAD` lacks the path, and no commit of a command's has removed it.
fn is_absent_by_others(git: &Git<'_>, tips: &[String], path: &str) -> Result<bool> {
    let listing = git.plumbing(&["ls-tree", "HEAD", "--", path], b"")?;
    let excluded: String = tips.iter().map(|tip| format!("^{tip}\n")).collect();
    let arguments = ["rev-list", "-1", "--ignore-missing", "HEAD", "--stdin", "--", path];
    let own_commit = git.plumbing(&arguments, excluded.as_bytes())?;
    Ok(listing.is_empty() && own_commit.is_empty())
}
