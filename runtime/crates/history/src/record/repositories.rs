//! Records what has changed in the refs and indexes of the workspace's repositories.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_workspace::{Repository, WorkspacePath};

use super::Recorder;
use super::authors::Subject;
use super::batch::{NextEntry, list_if_undoable};
use crate::git::read;
use crate::store::changes::{self, Cover};
use crate::store::operations::Operation;
use crate::store::present::IGNORED_FOLDER;
use crate::store::repositories::{self, GitChange, GitItems, GitPart};
use crate::store::{Change, PathState};

/// The workspace's repositories, by the folder at which each begins.
pub(super) type Repositories = BTreeMap<WorkspacePath, Repository>;

impl Recorder {
    /// Adds the changes to `entry`, which has those to the files, or to a new one if they are
    /// someone else's. What is in a repository when it is first seen is no change.
    pub(super) fn record_repositories(
        &self,
        mut entry: NextEntry,
        found: &Repositories,
        context: &CallContext,
    ) -> Result<()> {
        let mut stamps = self.store.read(repositories::stamps)?;
        let mut readings = Vec::new();
        for (folder, repository) in found {
            for part in [GitPart::Refs, GitPart::Index] {
                let stamp = read::stamp(repository, part);
                let known = stamps.remove(&(folder.clone(), part)).flatten();
                if stamp.is_some() && stamp == known {
                    continue;
                }
                // A repository that git cannot read must not keep commands from running.
                match read::items(&self.file_list.git(repository, context), part) {
                    Ok(items) => readings.push((folder, part, stamp, items)),
                    Err(_) => context.check()?,
                }
            }
        }
        if readings.is_empty() && stamps.is_empty() {
            return Ok(());
        }

        self.store.write(Durability::Deferred, |db| {
            for (gone, _) in stamps.keys() {
                self.record_missing_repository(db, gone, &mut entry)?;
            }
            let mut changes = Vec::new();
            for (folder, part, stamp, items) in readings {
                if let Some(old) = repositories::items(db, folder, part)? {
                    changes.extend(differences(folder, part, &old, &items));
                }
                repositories::set_items(db, folder, part, stamp, &items)?;
            }

            if !changes.is_empty() {
                let number = self.entry_for(db, Subject::Git, &mut entry)?;
                repositories::insert_changes(db, number, &changes)?;
                Operation::set_listed(db, number, true)?;
            }
            Ok(())
        })
    }

    /// Notes that a repository was moved or deleted, which undo does not cover.
    fn record_missing_repository(
        &self,
        db: &Connection,
        folder: &WorkspacePath,
        entry: &mut NextEntry,
    ) -> Result<()> {
        let change =
            Change { path: folder.child(".git"), before: IGNORED_FOLDER, after: PathState::Absent };
        changes::insert(
            db,
            self.entry_for(db, Subject::Files, entry)?,
            &change,
            Cover::NotCovered,
        )?;
        entry.iter().try_for_each(|entry| list_if_undoable(db, entry))?;
        repositories::forget(db, folder)
    }
}

fn differences(
    folder: &WorkspacePath,
    part: GitPart,
    old: &GitItems,
    new: &GitItems,
) -> Vec<GitChange> {
    let mut names = BTreeSet::new();
    for (one, other) in [(old, new), (new, old)] {
        let different = one.iter().filter(|(name, value)| other.get(*name) != Some(value));
        names.extend(different.map(|(name, _)| name));
    }

    let changes = names.into_iter().map(|name| GitChange {
        repository: folder.clone(),
        part,
        name: name.clone(),
        before: old.get(name).cloned().unwrap_or_default(),
        after: new.get(name).cloned().unwrap_or_default(),
    });
    changes.collect()
}
