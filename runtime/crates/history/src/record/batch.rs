//! Reads a batch of the paths that may have changed, and stores what it finds in one transaction.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rusqlite::Connection;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;
use workgate_workspace::tree::Listing;

use super::authors::Subject;
use super::observe::{MAX_KEPT_FILE_BYTES, Observation, observe};
use super::{Backlog, Recorder};
use crate::store::changes::{self, Cover};
use crate::store::operations::Operation;
use crate::store::present::{self, IGNORED_FOLDER, PresentRow};
use crate::store::{Change, PathState, blobs};

/// The present files take at most this many bytes in the store.
pub(super) const MAX_STORED_BYTES: u64 = 256 << 20;

/// A batch ends after this many paths or bytes, which bounds its memory.
pub(super) const MAX_BATCH_PATHS: usize = 256;
const MAX_BATCH_BYTES: u64 = 16 << 20;

/// The entry that a recording adds its changes to. It is made when the first change is found.
pub(super) type NextEntry = Option<Operation>;

/// One path of a batch: what the last entry knew of it, and what is there now.
pub(super) struct PathComparison {
    pub path: WorkspacePath,
    pub old: Option<Observation>,
    pub new: Observation,
}

impl Recorder {
    /// Records the next paths of the backlog, and takes them off it if that succeeds.
    pub(super) fn store_batch(
        &self,
        backlog: &mut Backlog,
        entry: &mut NextEntry,
        context: &CallContext,
    ) -> Result<()> {
        context.report(format!("saving files for undo, {} to go", backlog.paths.len()));
        let batch = self.store.read(|db| next_batch(db, backlog))?;
        let batch_length = batch.len();

        let listing = &*backlog.listing;
        let look = |(path, known): (WorkspacePath, Option<PresentRow>)| {
            let new = observe(&self.workspace, listing, &path, known.as_ref());
            let is_as_known = known.as_ref().map_or(!new.row.state.exists(), |row| *row == new.row);
            (!is_as_known).then(|| PathComparison {
                path,
                old: known.map(Observation::without_content),
                new,
            })
        };
        // A few paths are not worth waiting for the threads, which may be busy with the index.
        let mut findings: Vec<_> = if batch_length < 32 {
            batch.into_iter().filter_map(look).collect()
        } else {
            batch.into_par_iter().with_min_len(16).filter_map(look).collect()
        };
        self.fetch_old_contents(&mut findings, context)?;

        if !findings.is_empty() {
            let revealed = &mut backlog.revealed_folders;
            *entry = self.store.write(Durability::Deferred, |db| {
                let mut entry = entry.clone();
                self.store_findings(db, findings, listing, revealed, &mut entry)?;
                Ok(entry)
            })?;
        }
        backlog.paths.drain(..batch_length);
        Ok(())
    }

    fn store_findings(
        &self,
        db: &Connection,
        findings: Vec<PathComparison>,
        listing: &Listing,
        revealed_folders: &mut BTreeSet<WorkspacePath>,
        entry: &mut NextEntry,
    ) -> Result<()> {
        let summary = present::summary(db)?;
        let mut stored = summary.stored;
        for PathComparison { path, old, mut new } in findings {
            stored -= old.as_ref().map_or(0, |old| old.row.stored);
            if new.content.is_some() && stored + new.row.stored > MAX_STORED_BYTES {
                new = without_room(new.row, old.as_ref());
            }
            stored += new.row.stored;
            for content in old.iter().chain([&new]).filter_map(|side| side.content.as_ref()) {
                content.insert(db)?;
            }
            present::set(db, &path, &new.row)?;

            // What the first copy finds has been there all along.
            if old.is_none() && !summary.is_complete {
                continue;
            }
            let before = old.map_or(PathState::Absent, |old| old.row.state);
            let change = Change { path, before, after: new.row.state };
            if change.before != change.after {
                if change.before == IGNORED_FOLDER && change.after.is_folder() {
                    revealed_folders.insert(change.path.clone());
                }
                let cover = cover_of(db, &change, listing, revealed_folders)?;
                changes::insert(db, self.entry_for(db, Subject::Files, entry)?, &change, cover)?;
            }
        }
        entry.as_ref().map_or(Ok(()), |entry| list_if_undoable(db, entry))
    }
}

/// Lists an entry only if it has a change that can be taken back.
pub(super) fn list_if_undoable(db: &Connection, entry: &Operation) -> Result<()> {
    let is_undoable = changes::any_within(db, entry.number, &WorkspacePath::root())?;
    Operation::set_listed(db, entry.number, is_undoable)
}

/// Returns the first paths of the backlog, each with its row.
fn next_batch(
    db: &Connection,
    backlog: &Backlog,
) -> Result<Vec<(WorkspacePath, Option<PresentRow>)>> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    for path in backlog.paths.iter().take(MAX_BATCH_PATHS) {
        let known = present::row(db, path)?;
        let old_size = known.as_ref().and_then(|row| row.state.size());
        let new_size = backlog.listing.entries.get(path).map(|entry| entry.stamp.size);
        bytes += old_size.max(new_size).unwrap_or(0).min(MAX_KEPT_FILE_BYTES);
        batch.push((path.clone(), known));
        if bytes >= MAX_BATCH_BYTES {
            break;
        }
    }
    Ok(batch)
}

/// Returns what is stored of a file for whose content there is no room.
fn without_room(row: PresentRow, old: Option<&Observation>) -> Observation {
    let fingerprint = row.state.hash().unwrap_or_default().short().cast_signed();
    let row = match old.filter(|old| old.row.state == row.state) {
        Some(unchanged) => PresentRow { stamp: row.stamp, ..unchanged.row.clone() },
        None => PresentRow::new(PathState::Opaque { fingerprint }, row.stamp),
    };
    Observation::without_content(row)
}

fn cover_of(
    db: &Connection,
    Change { path, before, after }: &Change,
    listing: &Listing,
    revealed_folders: &BTreeSet<WorkspacePath>,
) -> Result<Cover> {
    // A file was neither created nor deleted if its folder merely stopped or started being ignored.
    let was_out_of_view = || path.ancestors().any(|folder| revealed_folders.contains(&folder));
    let is_out_of_view = || {
        let nearest = path.ancestors().find_map(|folder| listing.entries.get(&folder));
        nearest.is_some_and(|folder| folder.is_ignored && folder.stamp.is_folder())
    };
    let is_new_build_output = !before.exists() && *after == IGNORED_FOLDER;
    if is_new_build_output
        || (!before.exists() && was_out_of_view())
        || (!after.exists() && is_out_of_view())
    {
        return Ok(Cover::View);
    }

    // A kept file can be brought back even if the file that replaced it could not be kept.
    let was_kept = match before {
        PathState::File { hash, .. } => blobs::contains(db, *hash)?,
        other => !other.is_opaque(),
    };
    let is_only_copy = *after == IGNORED_FOLDER || (after.is_opaque() && !before.exists());
    Ok(if was_kept && !is_only_copy { Cover::Undoable } else { Cover::NotCovered })
}
