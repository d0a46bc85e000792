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

use crate::store::operations::{Operation, OperationKind};
use crate::store::{PathState, blobs, changes, marks, present, turns};
use crate::{History, OtherRecords};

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

impl History {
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

    /// Deletes old operations, and then the blobs that are no longer needed.
    pub fn prune(&self) -> Result<()> {
        let _lock = self.editor.lock(&CallContext::default())?;
        self.store.write(Durability::Deferred, |db| {
            let mut sizes = blobs::stored_sizes(db)?;
            drop_old_operations(db, self.clock.timestamp(), &LIMITS, &*self.others, sizes.clone())?;
            // A turn outlives its operations, which may have ended after its last event.
            let long_ago = self.clock.timestamp() - 2 * LIMITS.max_age;
            turns::delete_older_than(db, long_ago.as_millisecond())?;

            let mut states = marks::saved_states(db)?;
            states.extend(present::states(db)?.into_values());
            for entry in Operation::mutations_after(db, 0)? {
                let changes = changes::all(db, entry.number)?.into_iter();
                states.extend(changes.flat_map(|change| [change.before, change.after]));
            }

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
    let mut expired = Vec::new();
    // The entries that stay must be an unbroken line up to the present.
    let mut has_expired_entry = false;
    for operation in Operation::all(db)? {
        total += others.size_of(db, &operation)?;
        for change in changes::all(db, operation.number)? {
            let hashes = [change.before.hash(), change.after.hash()].into_iter().flatten();
            total += hashes.filter_map(|hash| uncounted.remove(&hash)).sum::<u64>();
        }

        let is_mutation = operation.kind == OperationKind::Mutation;
        let is_older_than = |age| operation.ended.is_some_and(|ended| ended + age <= now);
        if is_older_than(limits.max_age)
            || (total > limits.max_bytes && is_older_than(limits.min_age))
            || (is_mutation && has_expired_entry)
        {
            has_expired_entry |= is_mutation;
            expired.push(operation);
        }
    }

    for operation in expired.iter().rev() {
        marks::absorb(db, operation.number, &changes::all(db, operation.number)?)?;
        operation.delete(db)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use workgate_base::config::Home;
    use workgate_workspace::WorkspacePath;

    use super::*;
    use crate::store::changes::Cover;
    use crate::store::operations::{Attribution, OperationStatus};
    use crate::store::{Change, Store};
    use crate::test_support::NoOtherRecords;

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
                let mut operation =
                    Operation::begin(db, OperationKind::Mutation, name, &Attribution::default())?;
                let path = WorkspacePath::root().child("f");
                let change = Change { path, before, after: PathState::Absent };
                changes::insert(db, operation.number, &change, Cover::Undoable)?;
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
