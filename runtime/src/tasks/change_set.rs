//! Finds the files as they are now, and which of them have changed. The content comes from the
//! disk, by way of the history, so it makes no difference who changed it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_history::edit::diff;
use workgate_history::range::patches_after;
use workgate_history::store::operations::Operation;
use workgate_history::store::{Change, PathState, blobs, present_states};
use workgate_workspace::git::short_id;
use workgate_workspace::git::{Git, Revision};
use workgate_workspace::{WorkspacePath, text};

use super::Tasks;
use super::task_start::{StartOwner, TaskStart};

/// A `ChangeSet` is the present state of the workspace's files and repositories, and the list of
/// files that have changed.
#[derive(Clone)]
pub struct ChangeSet {
    /// A hash of all of `files`. A commit therefore leaves it the same, and an undo brings an
    /// earlier value back.
    pub diff_hash: String,
    /// The files that are not ignored, and ignored ones that a patch has changed.
    pub files: BTreeMap<WorkspacePath, PathState>,
    /// The files that were added, changed or deleted, each with where to find its earlier content.
    pub changed: BTreeMap<WorkspacePath, EarlierContent>,
    /// The head of each repository whose status git could read.
    pub heads: Vec<Head>,
    /// The paths that differ from the last commit.
    pub uncommitted: BTreeSet<WorkspacePath>,
    /// The number of the newest operation when the files were read.
    pub latest_operation: i64,
    /// The [`Tasks::sum_of_stamps`] just before the files were read.
    pub sum_of_stamps: i64,
}

/// An `EarlierContent` says where to find what a changed file held before.
#[derive(Clone)]
pub enum EarlierContent {
    /// The file had this state, whose content is among the store's blobs.
    Stored(PathState),
    /// The content is in this commit, under this path.
    Committed(Revision, WorkspacePath),
}

/// A `Head` is the branch and the commit that one repository has checked out.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub folder: String,
    pub branch: Option<String>,
    pub commit: Option<String>,
}

/// `RepositoryStatus` is what `git status` says of all the workspace's repositories that it can
/// read.
#[derive(Default)]
struct RepositoryStatus {
    heads: Vec<Head>,
    /// The top folder of each repository.
    folders: Vec<WorkspacePath>,
    /// The uncommitted paths, each with the path that the file has in the last commit.
    uncommitted: BTreeMap<WorkspacePath, WorkspacePath>,
}

impl Tasks {
    /// Reads the present state. Changes count from the start of the active task. Without a task
    /// they count from the last commit, and outside a repository from the workspace's start.
    pub(super) fn change_set(&self, context: &CallContext) -> Result<ChangeSet> {
        let repositories = self.repository_status(context)?;
        let start_of_task = self.store.read(|db| TaskStart::of(db, StartOwner::Task))?;
        let has_task = start_of_task.is_some();
        let start = match start_of_task {
            None if repositories.folders.iter().any(WorkspacePath::is_root) => None,
            None => Some(self.workspace_start(context)?),
            start_of_task => start_of_task,
        };

        let sum_of_stamps = self.sum_of_stamps();
        let _lock = self.history.record_with_hashes(context)?;
        let (mut files, earlier, patches, latest_operation) = self.store.read(|db| {
            let (earlier, patches) = match &start {
                Some(start) => (start.mark.states(db)?, patches_after(db, start.follows)?),
                None => Default::default(),
            };
            Ok((present_states(db)?, earlier, patches, Operation::latest_number(db)?))
        })?;
        let listing = self.file_list.listing();
        let is_ignored = |path: &WorkspacePath| {
            let mut outwards = [path.clone()].into_iter().chain(path.ancestors());
            let nearest = outwards.find_map(|ancestor| listing.entries.get(&ancestor));
            nearest.is_some_and(|entry| entry.is_ignored)
        };
        files.retain(|path, node| node.is_leaf() && !is_ignored(path));

        // The order is reversed so that the map keeps each path's state before its earliest patch.
        let patches = patches.into_iter().rev().filter(Change::affects_a_file);
        let patches: BTreeMap<_, _> = patches.map(|change| (change.path, change.before)).collect();
        for path in patches.keys().filter(|path| is_ignored(path)) {
            let node = PathState::observe(&self.workspace, path)?;
            files.extend(node.is_leaf().then(|| (path.clone(), node)));
        }

        let mut before: BTreeMap<_, _> =
            earlier.into_iter().filter(|(_, node)| node.is_leaf()).collect();
        let ignored_before = start.as_ref().map(|start| &start.ignored);
        before.retain(|path, _| {
            let was_ignored = ignored_before.is_some_and(|paths| paths.contains(&path.to_string()));
            files.contains_key(path) || !(was_ignored || is_ignored(path))
        });
        let counts_from_patch = |path: &WorkspacePath| !has_task || is_ignored(path);
        before.extend(patches.into_iter().filter(|(path, _)| counts_from_patch(path)));

        let mut changed =
            if start.is_some() { differences(&before, &files) } else { BTreeMap::new() };
        let mut uncommitted = repositories.uncommitted;
        uncommitted.retain(|path, _| !is_ignored(path) && !listing.repositories.contains_key(path));
        if !has_task {
            changed.retain(|path, _| !repositories.folders.iter().any(|top| path.is_within(top)));
            changed.extend(uncommitted.iter().map(|(path, old)| {
                (path.clone(), EarlierContent::Committed(Revision::head(), old.clone()))
            }));
        }

        Ok(ChangeSet {
            diff_hash: Hash::of(format!("{files:?}")).to_string(),
            files,
            changed,
            heads: repositories.heads,
            uncommitted: uncommitted.into_keys().collect(),
            latest_operation,
            sum_of_stamps,
        })
    }

    /// Returns a number that changes with every write to a file, and is quicker to get than a
    /// change set.
    pub(super) fn sum_of_stamps(&self) -> i64 {
        let listing = self.file_list.listing();
        // A folder's times change whenever a build makes something ignored in it.
        let files = listing.entries.values().filter(|entry| !entry.stamp.is_folder());
        files.fold(0, |sum, entry| sum.wrapping_add(entry.stamp.fingerprint()))
    }

    /// Like [`Self::change_set`], with the changes counted from where HEAD left the revision. Other
    /// repositories than the root's count from their last commits.
    pub(super) fn change_set_against(
        &self,
        revision: &Revision,
        context: &CallContext,
    ) -> Result<ChangeSet> {
        let listing = self.file_list.listing();
        let Some(repository) = listing.repositories.get(&WorkspacePath::root()) else {
            let hint = "Name no revision, to check what has changed since Workgate first saw it.";
            return Err(Error::invalid("the project is not in a git repository", hint));
        };
        let git = self.file_list.git(repository, context);
        let start = git.fork_point(revision)?;

        let mut change_set = self.change_set(context)?;
        let is_nested = |path: &WorkspacePath| {
            listing.repositories.keys().any(|top| !top.is_root() && path.is_within(top))
        };
        let uncommitted = change_set.uncommitted.iter().map(|path| (path.clone(), path.clone()));
        let changed = uncommitted.chain(git.paths_changed_since(&start)?).map(|(path, old)| {
            let commit = if is_nested(&path) { Revision::head() } else { start.clone() };
            (path, EarlierContent::Committed(commit, old))
        });
        change_set.changed = changed.collect();
        Ok(change_set)
    }

    /// Returns a changed file's earlier text, or `None` if it did not exist or cannot be read as
    /// text.
    pub(super) fn earlier_text(
        &self,
        earlier_content: &EarlierContent,
        context: &CallContext,
    ) -> Option<String> {
        let bytes = match earlier_content {
            EarlierContent::Stored(node) => {
                let hash = node.hash()?;
                self.store.read(|db| blobs::load(db, hash)).ok()?
            }
            EarlierContent::Committed(commit, path) => {
                self.git_of(path, context).ok()?.committed_content(commit, path).ok()?
            }
        };
        text::readable(&bytes).map(Into::into)
    }

    /// Returns git for the repository that holds a path.
    pub(super) fn git_of<'a>(
        &'a self,
        path: &WorkspacePath,
        context: &'a CallContext,
    ) -> Result<Git<'a>> {
        let listing = self.file_list.listing();
        let repository = path.ancestors().find_map(|top| listing.repositories.get(&top));
        let is_gone = || Error::new(Code::NotFound, format!("{path} is in no repository"), "");
        Ok(self.file_list.git(repository.ok_or_else(is_gone)?, context))
    }

    fn repository_status(&self, context: &CallContext) -> Result<RepositoryStatus> {
        let mut found = RepositoryStatus::default();
        for (folder, repository) in self.file_list.listing().repositories.clone() {
            let git = self.file_list.git(&repository, context);
            let Ok(status) = git.status(&[]) else {
                // A call that ran out of time must not be mistaken for a repository that cannot be
                // read.
                context.check()?;
                continue;
            };
            for entry in status.entries {
                found.uncommitted.extend(entry.from.clone().map(|from| (from.clone(), from)));
                found.uncommitted.insert(entry.path.clone(), entry.from.unwrap_or(entry.path));
            }
            found.heads.push(Head {
                folder: folder.to_string(),
                branch: status.branch,
                commit: status.head,
            });
            found.folders.push(folder);
        }
        Ok(found)
    }
}

impl ChangeSet {
    /// Whether the file has come from another path, whose content counts as its earlier one.
    pub fn is_moved(&self, path: &WorkspacePath) -> bool {
        match self.changed.get(path) {
            Some(EarlierContent::Stored(state)) => self.files.get(path) == Some(state),
            Some(EarlierContent::Committed(_, old_path)) => old_path != path,
            None => false,
        }
    }

    /// Returns a short hash that changes when the file's content or mode does, or when the file
    /// appears or disappears.
    pub fn fingerprint(&self, path: &WorkspacePath) -> String {
        format!("{:016x}", Hash::of(format!("{:?}", self.files.get(path))).short())
    }
}

/// Returns the earlier content of each changed file. A file that was moved counts as having had the
/// same content before, so that its old problems are not taken for new ones.
pub fn earlier_contents(changes: &[Change]) -> BTreeMap<WorkspacePath, EarlierContent> {
    let moved = diff::find_renames(changes);
    let earlier_content = |change: &Change| {
        let node = if moved.contains_key(&change.path) { &change.after } else { &change.before };
        (change.path.clone(), EarlierContent::Stored(node.clone()))
    };
    changes.iter().filter(|change| change.affects_a_file()).map(earlier_content).collect()
}

fn differences(
    before: &BTreeMap<WorkspacePath, PathState>,
    now: &BTreeMap<WorkspacePath, PathState>,
) -> BTreeMap<WorkspacePath, EarlierContent> {
    let paths: BTreeSet<_> = before.keys().chain(now.keys()).collect();
    let changes = paths.into_iter().filter_map(|path| {
        let before = before.get(path).cloned().unwrap_or(PathState::Absent);
        let after = now.get(path).cloned().unwrap_or(PathState::Absent);
        (before != after).then(|| Change { path: path.clone(), before, after })
    });
    earlier_contents(&changes.collect::<Vec<_>>())
}

impl std::fmt::Display for Head {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let commit = self.commit.as_deref().map_or("no commit", short_id);
        write!(out, "{} at {commit}", self.branch.as_deref().unwrap_or("a detached HEAD"))?;
        if self.folder == "." { Ok(()) } else { write!(out, " in {}", self.folder) }
    }
}
