//! Keeps the store bounded. It works under the write lock, which a running undo or restore holds.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rusqlite::Connection;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_base::hash::Hash;

use super::{Checkpoint, Checkpoints, Extent, Generation, generations};
use crate::store::operations::Operation;
use crate::store::{Node, blobs, operations};

/// What pruning needs to know of the records that higher layers keep in the same database.
pub trait OtherRecords {
    /// The generations of the baseline that those records refer to, and that must stay.
    fn pinned_generations(&self, db: &Connection) -> Result<Vec<Generation>>;

    /// The bytes that those records take for an operation. They are deleted along with it.
    fn size_of(&self, db: &Connection, operation: &Operation) -> Result<u64>;
}

struct Limits {
    /// Within this time a record stays, whatever its size.
    shortest_life: Duration,
    longest_life: Duration,
    most_bytes: u64,
}

const LIMITS: Limits = Limits {
    shortest_life: Duration::from_secs(30 * 60),
    longest_life: Duration::from_secs(7 * 24 * 3600),
    most_bytes: 1 << 30,
};

const PRUNE_AFTER_TIME: Duration = Duration::from_secs(15 * 60);
const PRUNE_AFTER_GROWTH: u64 = 64 << 20;

pub struct Pruning {
    time: Instant,
    size: u64,
}

impl Checkpoints {
    /// Whether [`Self::prune`] should run now. Only one caller is told so.
    pub fn claim_pruning(&self) -> bool {
        let size = self.store.database().size();
        let mut last = self.last_pruning.lock();
        let is_due = last.as_ref().is_none_or(|last| {
            self.clock.since(last.time) > PRUNE_AFTER_TIME || size > last.size + PRUNE_AFTER_GROWTH
        });
        if is_due {
            *last = Some(Pruning { time: self.clock.now(), size });
        }
        is_due
    }

    pub fn prune(&self, others: &dyn OtherRecords) -> Result<()> {
        let _lock = self.editor.lock(&CallContext::default())?;
        self.store.write(Durability::Deferred, |db| {
            let mut sizes = blobs::stored_sizes(db)?;
            drop_old_operations(db, self.clock.timestamp(), &LIMITS, others, sizes.clone())?;

            let mut pinned = others.pinned_generations(db)?;
            let mut nodes = operations::all_nodes(db)?;
            for checkpoint in Checkpoint::all(db)? {
                match checkpoint.extent {
                    Extent::Whole(generation) => pinned.push(generation),
                    Extent::Paths(_) => nodes.extend(checkpoint.entries(db)?.into_values()),
                }
            }
            generations::keep_only(db, &pinned)?;
            nodes.extend(generations::all_nodes(db)?);

            let in_use: HashSet<Hash> = nodes.iter().filter_map(Node::hash).collect();
            sizes.retain(|hash, _| !in_use.contains(hash));
            for hash in sizes.keys() {
                blobs::delete(db, *hash)?;
            }
            // It frees one page for each row that is fetched.
            db.prepare("PRAGMA incremental_vacuum")?
                .query_map([], |_| Ok(()))?
                .try_for_each(|step| step)?;
            Ok(())
        })
    }
}

/// `uncounted` holds the size of each blob, which counts for the newest record that needs it.
fn drop_old_operations(
    db: &Connection,
    now: Timestamp,
    limits: &Limits,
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
        let is_older_than = |life| operation.ended.is_some_and(|ended| ended + life <= now);
        if is_older_than(limits.longest_life)
            || (total > limits.most_bytes && is_older_than(limits.shortest_life))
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
    use crate::store::operations::{OperationKind, Status};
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

    /// How many of three finished mutations, of 100 bytes each, outlive the limits.
    fn survivors(shortest_life: Duration, most_bytes: u64) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(&Home::at(folder.path()).unwrap(), "/project".as_ref());
        let limits = Limits { shortest_life, most_bytes, ..LIMITS };

        let outcome = store.write(Durability::Deferred, |db| {
            let mut sizes = HashMap::new();
            for name in ["oldest", "middle", "newest"] {
                let hash = Hash::of(name);
                let before = Node::File { hash, mode: 0, size: 0 };
                let mut operation = Operation::begin(db, OperationKind::Mutation, name)?;
                operation.set_changes(
                    db,
                    [&Change {
                        path: WorkspacePath::root().child("f"),
                        before,
                        after: Node::Absent,
                    }],
                )?;
                operation.set_status(db, Status::Succeeded)?;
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
        assert_eq!(survivors(LIMITS.shortest_life, 0).len(), 3);
    }
}
