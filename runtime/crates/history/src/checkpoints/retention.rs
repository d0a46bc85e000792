//! Prunes the store to keep its size bounded. Pruning takes the write lock, so it cannot delete
//! content from under an undo or a restore that holds the lock.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rusqlite::Connection;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_base::hash::Hash;

use super::{Checkpoint, CheckpointScope, Checkpoints, Generation, generations};
use crate::store::operations::Operation;
use crate::store::{PathState, blobs, operations};

/// What pruning needs to know of the records that higher layers keep in the same database.
pub trait OtherRecords {
    /// Returns the generations of the baseline that those records refer to, and that must stay.
    fn pinned_generations(&self, db: &Connection) -> Result<Vec<Generation>>;

    /// Returns the bytes that those records take for an operation. They are deleted along with it.
    fn size_of(&self, db: &Connection, operation: &Operation) -> Result<u64>;
}

/// The limits that decide which finished operations are deleted from the log.
struct RetentionLimits {
    /// A younger operation stays, whatever its size.
    min_age: Duration,
    /// An older operation is always deleted.
    max_age: Duration,
    /// The oldest operations are deleted until the others take at most this many bytes.
    max_bytes: u64,
}

const LIMITS: RetentionLimits = RetentionLimits {
    min_age: Duration::from_secs(30 * 60),
    max_age: Duration::from_secs(7 * 24 * 3600),
    max_bytes: 1 << 30,
};

const PRUNE_INTERVAL: Duration = Duration::from_secs(15 * 60);
const PRUNE_AFTER_GROWTH_BYTES: u64 = 64 << 20;

/// The time at which this runtime last began to prune, and the database's size in bytes then.
pub(super) struct LastPruning {
    time: Instant,
    size: u64,
}

impl Checkpoints {
    /// Whether [`Self::prune`] should run now. Only one caller is told so.
    pub fn claim_pruning(&self) -> bool {
        let size = self.store.database().size();
        let mut last = self.last_pruning.lock();
        let is_due = last.as_ref().is_none_or(|last| {
            self.clock.since(last.time) > PRUNE_INTERVAL
                || size > last.size + PRUNE_AFTER_GROWTH_BYTES
        });
        if is_due {
            *last = Some(LastPruning { time: self.clock.now(), size });
        }
        is_due
    }

    /// Deletes old operations, then the past states of the baseline that nothing refers to, and
    /// then the blobs that are no longer needed.
    pub fn prune(&self, others: &dyn OtherRecords) -> Result<()> {
        let _lock = self.editor.lock(&CallContext::default())?;
        self.store.write(Durability::Deferred, |db| {
            let mut sizes = blobs::stored_sizes(db)?;
            drop_old_operations(db, self.clock.timestamp(), &LIMITS, others, sizes.clone())?;

            let mut pinned = others.pinned_generations(db)?;
            let mut states = operations::all_states(db)?;
            for checkpoint in Checkpoint::all(db)? {
                match checkpoint.scope {
                    CheckpointScope::Workspace(generation) => pinned.push(generation),
                    CheckpointScope::Paths(_) => {
                        states.extend(checkpoint.entries(db)?.into_values())
                    }
                }
            }
            generations::keep_only(db, &pinned)?;
            states.extend(generations::all_states(db)?);

            let in_use: HashSet<Hash> = states.iter().filter_map(PathState::hash).collect();
            sizes.retain(|hash, _| !in_use.contains(hash));
            for hash in sizes.keys() {
                blobs::delete(db, *hash)?;
            }
            // This pragma frees one page for each row that is fetched, so all rows are fetched.
            db.prepare("PRAGMA incremental_vacuum")?
                .query_map([], |_| Ok(()))?
                .try_for_each(|step| step)?;
            Ok(())
        })
    }
}

/// Deletes the operations that are past the limits. `uncounted` holds the size of each blob, which
/// is counted once, for the newest operation that needs it.
fn drop_old_operations(
    db: &Connection,
    now: Timestamp,
    limits: &RetentionLimits,
    others: &dyn OtherRecords,
    mut uncounted: HashMap<Hash, u64>,
) -> Result<()> {
    let mut total = 0;
    for operation in Operation::all(db)? {
        total += others.size_of(db, &operation)?;
        for change in operation.changes(db)? {
            let hashes = [change.before.hash(), change.after.hash()].into_iter().flatten();
            total += hashes.filter_map(|hash| uncounted.remove(&hash)).sum::<u64>();
        }
        let is_older_than = |age| operation.ended.is_some_and(|ended| ended + age <= now);
        if is_older_than(limits.max_age)
            || (total > limits.max_bytes && is_older_than(limits.min_age))
        {
            operation.delete(db)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use workgate_base::config::Home;
    use workgate_workspace::WorkspacePath;

    use super::*;
    use crate::store::operations::{OperationKind, OperationStatus};
    use crate::store::{Change, Store};

    struct NoOtherRecords;

    impl OtherRecords for NoOtherRecords {
        fn pinned_generations(&self, _: &Connection) -> Result<Vec<Generation>> {
            Ok(Vec::new())
        }

        fn size_of(&self, _: &Connection, _: &Operation) -> Result<u64> {
            Ok(0)
        }
    }

    /// Records three finished mutations of 100 bytes each, and names those that outlive the limits.
    fn survivors(min_age: Duration, max_bytes: u64) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(&Home::at(folder.path()).unwrap(), "/project".as_ref());
        let limits = RetentionLimits { min_age, max_bytes, ..LIMITS };

        let outcome = store.write(Durability::Deferred, |db| {
            let mut sizes = HashMap::new();
            for name in ["oldest", "middle", "newest"] {
                let hash = Hash::of(name);
                let before = PathState::File { hash, mode: 0, size: 0 };
                let mut operation = Operation::begin(db, OperationKind::Mutation, name)?;
                operation.set_changes(
                    db,
                    [&Change {
                        path: WorkspacePath::root().child("f"),
                        before,
                        after: PathState::Absent,
                    }],
                )?;
                operation.set_status(db, OperationStatus::Succeeded)?;
                sizes.insert(hash, 100);
            }
            drop_old_operations(db, Timestamp::now(), &limits, &NoOtherRecords, sizes)?;
            Operation::all(db)
        });
        outcome.unwrap().into_iter().map(|operation| operation.summary).collect()
    }

    #[test]
    fn past_the_size_limit_the_oldest_records_go_but_never_recent_ones() {
        assert_eq!(survivors(Duration::ZERO, 250), ["newest", "middle"]);
        assert_eq!(survivors(LIMITS.min_age, 0).len(), 3);
    }
}
