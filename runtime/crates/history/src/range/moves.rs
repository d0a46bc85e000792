//! Finds the files that a change has moved, also where it edited them on the way.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;
use rusqlite::Connection;
use workgate_base::hash::Hash;
use workgate_workspace::WorkspacePath;

use crate::edit::diff;
use crate::store::{Change, PathState, blobs};

/// With more pairs of removed and added files than this, only unedited moves are found.
const MAX_COMPARED_PAIRS: usize = 100_000;

/// Maps the new path of each moved file to its old one. An edited file counts as moved if it has at
/// least half the lines of a removed one, and is looked for only if `is_wanted` takes either path.
pub(crate) fn find<'a>(
    db: &Connection,
    changes: &'a [Change],
    is_wanted: impl Fn(&WorkspacePath) -> bool,
) -> HashMap<&'a WorkspacePath, &'a WorkspacePath> {
    let mut moves = diff::find_renames(changes);
    let paired: HashSet<_> = moves.iter().flat_map(|(new, old)| [*new, *old]).collect();
    let unpaired = || changes.iter().filter(|change| !paired.contains(&change.path));
    let mut removed: Vec<_> =
        unpaired().filter(|change| change.before.is_leaf() && !change.after.is_leaf()).collect();
    let added: Vec<_> =
        unpaired().filter(|change| !change.before.is_leaf() && change.after.is_leaf()).collect();
    if removed.len() * added.len() > MAX_COMPARED_PAIRS {
        return moves;
    }

    let mut lines = LineSets { db, known: HashMap::new() };
    for new in added {
        let candidates = removed.iter().enumerate();
        let best = candidates
            .filter(|(_, old)| is_wanted(&new.path) || is_wanted(&old.path))
            .map(|(index, old)| (lines.percent_kept(&old.before, &new.after), index))
            .max();
        if let Some((50.., index)) = best {
            moves.insert(&new.path, &removed.remove(index).path);
        }
    }
    moves
}

/// Holds the hashes of the lines of each stored file that has been looked at.
struct LineSets<'a> {
    db: &'a Connection,
    known: HashMap<Hash, HashSet<u64>>,
}

impl LineSets<'_> {
    /// Returns how many of the old file's different lines the new one has, in percent.
    fn percent_kept(&mut self, old: &PathState, new: &PathState) -> usize {
        let Some((old, new)) = old.hash().zip(new.hash()) else { return 0 };
        for hash in [old, new] {
            self.known.entry(hash).or_insert_with(|| {
                let content = blobs::load(self.db, hash).unwrap_or_default();
                let lines = content.lines().filter(|line| !line.trim().is_empty());
                lines.map(|line| Hash::of(line).short()).collect()
            });
        }
        let (old, new) = (&self.known[&old], &self.known[&new]);
        100 * old.intersection(new).count() / old.len().max(1)
    }
}
