//! Keeps a copy of every file that is not ignored, and of small ignored files outside ignored
//! folders. A watcher reports a change only when the old bytes are gone; this is where they are.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rayon::prelude::*;
use rusqlite::Connection;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;
use workgate_workspace::tree::{Bookmark, Changes, Listing};

use super::Checkpoints;
use super::generations::{self, Difference, Generation, IGNORED_FOLDER, Row};
use crate::store::blobs::Packed;
use crate::store::{Node, WriteLock};

pub const LARGEST_FILE: u64 = 16 << 20;
const LARGEST_IGNORED_FILE: u64 = 4 << 20;
const MOST_STORED: u64 = 256 << 20;

/// The write lock is given up after this many paths or bytes, so that edits get their turn.
const BATCH_PATHS: usize = 256;
const BATCH_BYTES: u64 = 16 << 20;

/// How far this runtime has carried the tree's changes into the baseline.
#[derive(Default)]
pub struct Progress {
    store: Option<u64>,
    bookmark: Bookmark,
    listing: Arc<Listing>,
    pending: VecDeque<WorkspacePath>,
}

struct Observation {
    row: Row,
    content: Option<Packed>,
}

impl Checkpoints {
    /// Brings the baseline up to date. Nothing prunes the generation while the lock is held.
    pub fn refresh(&self, context: &CallContext) -> Result<(Generation, WriteLock<'_>)> {
        let mut rounds = 0;
        loop {
            let lock = self.editor.lock(context)?;
            let mut progress = self.progress.lock();
            let store = self.store.database().identity();
            if progress.store != store {
                *progress = Progress { store, ..Progress::default() };
            }

            let is_current = progress.pending.is_empty();
            if is_current {
                self.find_changes(&mut progress, context)?;
                rounds += 1;
            }
            // A workspace that never stops changing gets its third round in one go.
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

    /// What has happened since a generation. The lock keeps the changes' content from pruning.
    pub fn difference_since(&self, generation: Generation) -> Result<(Difference, WriteLock<'_>)> {
        let (now, lock) = self.refresh(&CallContext::default())?;
        let difference = self.store.read(|db| generations::difference(db, generation, now))?;
        Ok((difference, lock))
    }

    fn find_changes(&self, progress: &mut Progress, context: &CallContext) -> Result<()> {
        let (listing, changes, bookmark) = self.tree.changes_since(progress.bookmark);
        let paths = match changes {
            Changes::Paths(paths) => paths,
            Changes::Unknown => {
                let mut stamps = self.store.read(generations::stamps)?;
                let mut paths = BTreeSet::new();
                for (path, entry) in &listing.entries {
                    let is_vouched_for = stamps.remove(path) == Some(Some(stamp_of(entry)));
                    paths.extend((!is_vouched_for).then(|| path.clone()));
                }
                paths.into_iter().chain(stamps.into_keys()).collect()
            }
        };

        progress.pending = paths.into_iter().collect();
        let size =
            |path| listing.entries.get(path).map_or(0, |entry| entry.stamp.size.min(LARGEST_FILE));
        if progress.pending.iter().map(size).sum::<u64>() > MOST_STORED {
            self.put_irreplaceable_first(progress.pending.make_contiguous(), &listing, context);
        }
        (progress.listing, progress.bookmark) = (listing, bookmark);
        Ok(())
    }

    /// Not everything may fit, so what git cannot give back goes first, and small before large.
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

    fn store_batch(&self, progress: &mut Progress) -> Result<Generation> {
        let (store, listing) = (&self.store, &*progress.listing);
        let mut bytes = 0;
        let fits = |path: &&WorkspacePath| {
            let had_room = bytes < BATCH_BYTES;
            bytes +=
                listing.entries.get(*path).map_or(0, |entry| entry.stamp.size.min(LARGEST_FILE));
            had_room
        };
        let batch: Vec<_> = progress.pending.iter().take(BATCH_PATHS).take_while(fits).collect();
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
            let mut writer = Writer { db, generation, is_new: false, stored };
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

    fn observe(&self, path: &WorkspacePath, known: Option<&Row>, listing: &Listing) -> Observation {
        let workspace = &self.workspace;
        let plain =
            |node, stamp| Observation { row: Row { node, stamp, stored: 0 }, content: None };
        let listed = listing.entries.get(path);
        let Some((entry, stamp)) = listed.zip(listed.and_then(|_| workspace.stamp(path).ok()?))
        else {
            return plain(Node::Absent, None);
        };
        let entry = workgate_workspace::tree::Entry { stamp, ..*entry };
        let settled = stamp.settled_fingerprint().map(|_| stamp_of(&entry));
        if let Some(row) = known.filter(|row| row.stamp == Some(stamp_of(&entry))) {
            return Observation { row: row.clone(), content: None };
        }

        let unread = Node::Opaque { fingerprint: stamp.fingerprint() };
        let limit = if entry.is_ignored { LARGEST_IGNORED_FILE } else { LARGEST_FILE };
        if stamp.is_folder() && entry.is_ignored {
            plain(IGNORED_FOLDER, settled)
        } else if !stamp.is_file() {
            plain(Node::observe_stamped(workspace, path, Some(stamp)).unwrap_or(unread), settled)
        } else if let Ok(content) = workspace.read(path, limit)
            && let Ok(content) = Packed::new(&*content)
        {
            let row = Row {
                node: content.node(stamp.mode),
                stamp: settled,
                stored: content.stored_size(),
            };
            Observation { row, content: Some(content) }
        } else {
            plain(unread, settled)
        }
    }
}

/// Writes one batch, which is one generation if anything in it has changed.
struct Writer<'a> {
    db: &'a Connection,
    generation: Generation,
    is_new: bool,
    stored: u64,
}

impl Writer<'_> {
    fn write(&mut self, path: &WorkspacePath, known: Option<Row>, new: Observation) -> Result<()> {
        let Observation { mut row, mut content } = new;
        let freed = known.as_ref().map_or(0, |known| known.stored);
        if content.take_if(|_| self.stored - freed + row.stored > MOST_STORED).is_some() {
            let fingerprint = row.node.hash().unwrap_or_default().short().cast_signed();
            (row.node, row.stored) = (Node::Opaque { fingerprint }, 0);
        }

        match known {
            None if !row.node.exists() => Ok(()),
            Some(known) if known.node == row.node && known.stamp == row.stamp => Ok(()),
            Some(known) if known.node == row.node => generations::restamp(self.db, path, row.stamp),
            _ => {
                self.generation += i64::from(!std::mem::replace(&mut self.is_new, true));
                self.stored = self.stored - freed + row.stored;
                content.map_or(Ok(()), |content| content.insert(self.db))?;
                generations::replace(self.db, self.generation, path, &row)
            }
        }
    }
}

/// Changes with the entry, and with whether it is ignored.
fn stamp_of(entry: &workgate_workspace::tree::Entry) -> i64 {
    entry.stamp.fingerprint() ^ i64::from(entry.is_ignored)
}
