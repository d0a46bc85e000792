//! Keeps the baseline up to date: a copy of every file that is not ignored, and of small ignored
//! files outside ignored folders. A watcher reports a change only when the old bytes are gone, so
//! they have to be copied beforehand.
//!
//! A file is not read again while its size, inode, mode and times are the same. One that was
//! written within a clock tick of being read is not trusted in this way, and is hashed again.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rayon::prelude::*;
use rusqlite::Connection;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;
use workgate_workspace::tree::{ChangeBookmark, Listing, ListingChanges};

use super::Checkpoints;
use super::generations::{self, BaselineDifference, BaselineRow, Generation, IGNORED_FOLDER};
use crate::store::blobs::CompressedBlob;
use crate::store::{PathState, WriteLock};

/// The baseline does not hold the content of a larger file.
pub const MAX_BASELINE_FILE_BYTES: u64 = 16 << 20;
const MAX_IGNORED_FILE_BYTES: u64 = 4 << 20;
/// The present files of the baseline take at most this many bytes in the store.
const MAX_BASELINE_BYTES: u64 = 256 << 20;

/// The write lock is given up after this many paths or bytes, so that edits get their turn.
const MAX_BATCH_PATHS: usize = 256;
const MAX_BATCH_BYTES: u64 = 16 << 20;

/// How far this runtime has carried the tree's changes into the baseline.
#[derive(Default)]
pub(super) struct RefreshProgress {
    /// The identity of the database file. If the file is replaced, the work starts again.
    store: Option<u64>,
    bookmark: ChangeBookmark,
    listing: Arc<Listing>,
    /// The paths that may have changed, and have yet to be read.
    pending: VecDeque<WorkspacePath>,
}

/// The result of reading one path: its new row, and its content if that was read.
struct PathObservation {
    row: BaselineRow,
    content: Option<CompressedBlob>,
}

impl Checkpoints {
    /// Brings the baseline up to date. Returns its latest generation and the write lock, which
    /// keeps that generation from being pruned.
    pub fn refresh(&self, context: &CallContext) -> Result<(Generation, WriteLock<'_>)> {
        let mut rounds = 0;
        loop {
            let lock = self.editor.lock(context)?;
            let mut progress = self.progress.lock();
            let store = self.store.database().file_identity();
            if progress.store != store {
                *progress = RefreshProgress { store, ..RefreshProgress::default() };
            }

            let is_current = progress.pending.is_empty();
            if is_current {
                self.find_changes(&mut progress, context)?;
                rounds += 1;
            }
            // The third round is stored without giving up the lock, so that the refresh ends even
            // if the workspace never stops changing.
            let mut generation = self.store_batch(&mut progress)?;
            while rounds > 2 && !progress.pending.is_empty() {
                generation = self.store_batch(&mut progress)?;
            }

            if progress.pending.is_empty() {
                // Holding on to the listing would make the tree copy it at its next change.
                progress.listing = Arc::default();
                if is_current {
                    return Ok((generation, lock));
                }
            }
            context.report(format!("saving files for undo, {} to go", progress.pending.len()));
            context.check()?;
        }
    }

    /// Returns the changes since a generation, and the write lock, which keeps their content from
    /// being pruned.
    pub fn difference_since(
        &self,
        generation: Generation,
    ) -> Result<(BaselineDifference, WriteLock<'_>)> {
        let (now, lock) = self.refresh(&CallContext::default())?;
        let difference = self.store.read(|db| generations::difference(db, generation, now))?;
        Ok((difference, lock))
    }

    fn find_changes(&self, progress: &mut RefreshProgress, context: &CallContext) -> Result<()> {
        let (listing, changes, bookmark) = self.tree.changes_since(progress.bookmark);
        let paths = match changes {
            ListingChanges::Paths(paths) => paths,
            ListingChanges::Unknown => {
                let mut stamps = self.store.read(generations::stamps)?;
                let mut paths = BTreeSet::new();
                for (path, entry) in &listing.entries {
                    let is_unchanged = stamps.remove(path) == Some(Some(stamp_of(entry)));
                    if !is_unchanged {
                        paths.insert(path.clone());
                    }
                }
                paths.into_iter().chain(stamps.into_keys()).collect()
            }
        };

        progress.pending = paths.into_iter().collect();
        let size = |path| {
            listing
                .entries
                .get(path)
                .map_or(0, |entry| entry.stamp.size.min(MAX_BASELINE_FILE_BYTES))
        };
        if progress.pending.iter().map(size).sum::<u64>() > MAX_BASELINE_BYTES {
            self.put_irreplaceable_first(progress.pending.make_contiguous(), &listing, context);
        }
        progress.listing = listing;
        progress.bookmark = bookmark;
        Ok(())
    }

    /// Sorts the paths for a baseline in which not all of them may fit: files that git cannot give
    /// back come first, and small files before large ones.
    fn put_irreplaceable_first(
        &self,
        paths: &mut [WorkspacePath],
        listing: &Listing,
        context: &CallContext,
    ) {
        let mut uncommitted = BTreeSet::new();
        for repository in listing.repositories.values() {
            let git = self.tree.git(repository, context);
            let entries = git.status(&[]).map(|status| status.entries).unwrap_or_default();
            uncommitted.extend(entries.into_iter().map(|entry| entry.path));
        }
        paths.sort_by_cached_key(|path| {
            let entry = listing.entries.get(path);
            let is_in_git = entry.is_some_and(|entry| !entry.is_ignored)
                && !uncommitted.contains(path)
                && path.ancestors().any(|folder| listing.repositories.contains_key(&folder));
            (is_in_git, entry.map(|entry| entry.stamp.size))
        });
    }

    fn store_batch(&self, progress: &mut RefreshProgress) -> Result<Generation> {
        let store = &self.store;
        let listing = &*progress.listing;
        let mut bytes = 0;
        let fits = |path: &&WorkspacePath| {
            let had_room = bytes < MAX_BATCH_BYTES;
            bytes += listing
                .entries
                .get(*path)
                .map_or(0, |entry| entry.stamp.size.min(MAX_BASELINE_FILE_BYTES));
            had_room
        };
        let batch: Vec<_> =
            progress.pending.iter().take(MAX_BATCH_PATHS).take_while(fits).collect();
        let ((generation, stored), rows) = store.read(|db| {
            let rows: Result<Vec<_>> =
                batch.iter().map(|path| generations::row(db, path)).collect();
            Ok((generations::state(db)?, rows?))
        })?;
        if batch.is_empty() {
            return Ok(generation);
        }

        let pairs = batch.par_iter().zip(&rows).with_min_len(16);
        let observations: Vec<_> =
            pairs.map(|(path, row)| self.observe(path, row.as_ref(), listing)).collect();
        let generation = store.write(Durability::Deferred, |db| {
            let mut writer = BatchWriter { db, generation, has_new_generation: false, stored };
            for ((path, row), observation) in batch.iter().zip(rows).zip(observations) {
                writer.write(path, row, observation)?;
            }
            generations::set_state(db, writer.generation, writer.stored)?;
            Ok(writer.generation)
        })?;

        let done = batch.len();
        progress.pending.drain(..done);
        Ok(generation)
    }

    fn observe(
        &self,
        path: &WorkspacePath,
        known: Option<&BaselineRow>,
        listing: &Listing,
    ) -> PathObservation {
        let workspace = &self.workspace;
        let plain = |state, stamp| PathObservation {
            row: BaselineRow { state, stamp, stored: 0 },
            content: None,
        };
        let listed = listing.entries.get(path);
        let Some((entry, stamp)) = listed.zip(listed.and_then(|_| workspace.stamp(path).ok()?))
        else {
            return plain(PathState::Absent, None);
        };
        let entry = workgate_workspace::tree::ListingEntry { stamp, ..*entry };
        let settled = stamp.settled_fingerprint().map(|_| stamp_of(&entry));
        if let Some(row) = known.filter(|row| row.stamp == Some(stamp_of(&entry))) {
            return PathObservation { row: row.clone(), content: None };
        }

        let unread = PathState::Opaque { fingerprint: stamp.fingerprint() };
        let limit = if entry.is_ignored { MAX_IGNORED_FILE_BYTES } else { MAX_BASELINE_FILE_BYTES };
        if stamp.is_folder() && entry.is_ignored {
            plain(IGNORED_FOLDER, settled)
        } else if !stamp.is_file() {
            plain(
                PathState::observe_stamped(workspace, path, Some(stamp)).unwrap_or(unread),
                settled,
            )
        } else if let Ok(content) = workspace.read(path, limit)
            && let Ok(content) = CompressedBlob::new(&*content)
        {
            let row = BaselineRow {
                state: content.file_state(stamp.mode),
                stamp: settled,
                stored: content.stored_size(),
            };
            PathObservation { row, content: Some(content) }
        } else {
            plain(unread, settled)
        }
    }
}

/// A writer for one batch of paths. The batch becomes a new generation if any path has changed.
struct BatchWriter<'a> {
    db: &'a Connection,
    generation: Generation,
    has_new_generation: bool,
    stored: u64,
}

impl BatchWriter<'_> {
    fn write(
        &mut self,
        path: &WorkspacePath,
        known: Option<BaselineRow>,
        new: PathObservation,
    ) -> Result<()> {
        let PathObservation { mut row, mut content } = new;
        let freed = known.as_ref().map_or(0, |known| known.stored);
        if content.take_if(|_| self.stored - freed + row.stored > MAX_BASELINE_BYTES).is_some() {
            let fingerprint = row.state.hash().unwrap_or_default().short().cast_signed();
            row.state = PathState::Opaque { fingerprint };
            row.stored = 0;
        }

        match known {
            None if !row.state.exists() => Ok(()),
            Some(known) if known.state == row.state && known.stamp == row.stamp => Ok(()),
            Some(known) if known.state == row.state => {
                generations::restamp(self.db, path, row.stamp)
            }
            _ => {
                if !self.has_new_generation {
                    self.has_new_generation = true;
                    self.generation += 1;
                }
                self.stored = self.stored - freed + row.stored;
                if let Some(content) = content {
                    content.insert(self.db)?;
                }
                generations::replace(self.db, self.generation, path, &row)
            }
        }
    }
}

/// Returns a fingerprint that changes with the entry's metadata, and with whether it is ignored.
fn stamp_of(entry: &workgate_workspace::tree::ListingEntry) -> i64 {
    entry.stamp.fingerprint() ^ i64::from(entry.is_ignored)
}
