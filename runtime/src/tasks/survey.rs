//! The files as they are now, and which of them have changed. Content comes from the disk, by way
//! of the baseline, so it makes no difference who changed it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_history::checkpoints::all_at;
use workgate_history::edit::diff;
use workgate_history::store::operations::Operation;
use workgate_history::store::{Change, Node, blobs};
use workgate_workspace::{WorkspacePath, text};

use super::Tasks;
use super::origin::{Holder, Origin};
use crate::exec::patches_after;

pub struct Survey {
    /// Of every file that counts, so it stays the same over a commit, and returns with an undo.
    pub diff_hash: String,
    /// The files that are not ignored, and ignored ones that a patch has changed.
    pub files: BTreeMap<WorkspacePath, Node>,
    pub changed: BTreeMap<WorkspacePath, Former>,
    /// Those that git could say something of.
    pub heads: Vec<Head>,
    /// What differs from the last commit.
    pub uncommitted: BTreeSet<WorkspacePath>,
    pub latest_operation: i64,
}

/// Where a changed file's earlier content is.
#[derive(Clone)]
pub enum Former {
    Stored(Node),
    Committed(WorkspacePath),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub folder: String,
    pub branch: Option<String>,
    pub commit: Option<String>,
}

#[derive(Default)]
struct Repositories {
    heads: Vec<Head>,
    folders: Vec<WorkspacePath>,
    /// Each with its name in the last commit.
    uncommitted: BTreeMap<WorkspacePath, WorkspacePath>,
}

impl Tasks {
    /// Changes count from the start of the active task, or else from the last commit.
    pub(super) fn survey(&self, context: &CallContext) -> Result<Survey> {
        let repositories = self.repositories(context)?;
        let of_task = self.store.read(|db| Origin::of(db, Holder::Task))?;
        let has_task = of_task.is_some();
        let origin = match of_task {
            None if repositories.folders.iter().any(WorkspacePath::is_root) => None,
            None => Some(self.first_sight(context)?),
            of_task => of_task,
        };

        let (generation, _lock) = self.checkpoints.refresh(context)?;
        let (mut files, earlier, patches, latest_operation) = self.store.read(|db| {
            let (earlier, patches) = match &origin {
                Some(origin) => {
                    (all_at(db, origin.generation)?, patches_after(db, origin.follows)?)
                }
                None => Default::default(),
            };
            Ok((all_at(db, generation)?, earlier, patches, Operation::latest_number(db)?))
        })?;
        let listing = self.tree.listing();
        let is_ignored = |path: &WorkspacePath| {
            let mut outwards = [path.clone()].into_iter().chain(path.ancestors());
            let nearest = outwards.find_map(|each| listing.entries.get(&each));
            nearest.is_some_and(|entry| entry.is_ignored)
        };
        files.retain(|path, node| node.is_leaf() && !is_ignored(path));

        // The earliest comes last, and stays.
        let patches = patches.into_iter().rev().filter(Change::is_of_a_file);
        let patches: BTreeMap<_, _> = patches.map(|change| (change.path, change.before)).collect();
        for path in patches.keys().filter(|path| is_ignored(path)) {
            let node = Node::observe(&self.workspace, path)?;
            files.extend(node.is_leaf().then(|| (path.clone(), node)));
        }

        let mut before: BTreeMap<_, _> =
            earlier.into_iter().filter(|(_, node)| node.is_leaf()).collect();
        let ignored_before = origin.as_ref().map(|origin| &origin.ignored);
        before.retain(|path, _| {
            let was_ignored = ignored_before.is_some_and(|paths| paths.contains(&path.to_string()));
            files.contains_key(path) || !(was_ignored || is_ignored(path))
        });
        let is_unseen = |path: &WorkspacePath| !has_task || is_ignored(path);
        before.extend(patches.into_iter().filter(|(path, _)| is_unseen(path)));

        let mut changed =
            if origin.is_some() { differences(&before, &files) } else { BTreeMap::new() };
        let mut uncommitted = repositories.uncommitted;
        uncommitted.retain(|path, _| !is_ignored(path) && !listing.repositories.contains_key(path));
        if !has_task {
            changed.retain(|path, _| !repositories.folders.iter().any(|top| path.is_within(top)));
            changed.extend(
                uncommitted
                    .iter()
                    .map(|(path, old)| (path.clone(), Former::Committed(old.clone()))),
            );
        }

        Ok(Survey {
            diff_hash: Hash::of(format!("{files:?}")).to_string(),
            files,
            changed,
            heads: repositories.heads,
            uncommitted: uncommitted.into_keys().collect(),
            latest_operation,
        })
    }

    pub(super) fn former_text(&self, former: &Former, context: &CallContext) -> Option<String> {
        let bytes = match former {
            Former::Stored(node) => {
                let hash = node.hash()?;
                self.store.read(|db| blobs::load(db, hash)).ok()?
            }
            Former::Committed(path) => {
                let listing = self.tree.listing();
                let repository = path.ancestors().find_map(|top| listing.repositories.get(&top))?;
                self.tree.git(repository, context).committed(path).ok()?
            }
        };
        text::readable(&bytes).map(Into::into)
    }

    fn repositories(&self, context: &CallContext) -> Result<Repositories> {
        let mut found = Repositories::default();
        for (folder, repository) in self.tree.listing().repositories.clone() {
            let git = self.tree.git(&repository, context);
            let Ok(status) = git.status(&[]) else {
                // Running out of time must not pass for a repository that cannot be read.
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

impl Survey {
    /// Changes with a file's content, mode or absence.
    pub fn fingerprint(&self, path: &WorkspacePath) -> String {
        format!("{:016x}", Hash::of(format!("{:?}", self.files.get(path))).short())
    }
}

/// What each file was before a change. A moved one was its old self.
pub fn formers_of(changes: &[Change]) -> BTreeMap<WorkspacePath, Former> {
    let moved = diff::renames(changes);
    let former = |change: &Change| {
        let node = if moved.contains_key(&change.path) { &change.after } else { &change.before };
        (change.path.clone(), Former::Stored(node.clone()))
    };
    changes.iter().filter(|change| change.is_of_a_file()).map(former).collect()
}

fn differences(
    before: &BTreeMap<WorkspacePath, Node>,
    now: &BTreeMap<WorkspacePath, Node>,
) -> BTreeMap<WorkspacePath, Former> {
    let paths: BTreeSet<_> = before.keys().chain(now.keys()).collect();
    let changes = paths.into_iter().filter_map(|path| {
        let [before, after] =
            [before, now].map(|nodes| nodes.get(path).cloned().unwrap_or(Node::Absent));
        (before != after).then(|| Change { path: path.clone(), before, after })
    });
    formers_of(&changes.collect::<Vec<_>>())
}
