//! Keeps a trigram filter of each file that has been searched, until the file changes.

use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use workgate_base::context::CallContext;
use workgate_base::error::Result;

use super::trigrams::{Filter, Need};
use crate::tree::{Bookmark, Changes, Listing, Tree};
use crate::{Workspace, WorkspacePath};

pub struct Sieves {
    pub(super) workspace: Arc<Workspace>,
    tree: Arc<Tree>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    bookmark: Bookmark,
    sieves: FxHashMap<WorkspacePath, Sieve>,
}

struct Sieve {
    filter: Filter,
    /// Of the file's stamp, if that can vouch for its content.
    fingerprint: Option<i64>,
}

impl Sieves {
    pub fn new(workspace: Arc<Workspace>, tree: Arc<Tree>) -> Self {
        Self { workspace, tree, known: Mutex::default() }
    }

    /// Drops the files that cannot meet the need.
    pub(super) fn sift(
        &self,
        files: &mut Vec<WorkspacePath>,
        need: &Need,
        context: &CallContext,
    ) -> Result<()> {
        let mut known = self.known.lock();
        let listing = known.forget_changed(&self.tree);
        let may_match = |known: &Known, path: &WorkspacePath| {
            known.sieves.get(path).is_none_or(|sieve| sieve.filter.may_meet(need))
        };
        let all = std::mem::take(files).into_par_iter().with_min_len(512);
        let sieved: &Known = &known;
        files.par_extend(all.filter(|path| may_match(sieved, path)));

        // Nothing would tell of a change in an ignored folder, so what is in one gets no sieve.
        let is_new = |path: &&WorkspacePath| {
            !known.sieves.contains_key(*path) && listing.entries.contains_key(*path)
        };
        let new: Vec<_> = files.iter().filter(is_new).collect();
        let made = new.into_par_iter().filter(|_| !context.is_over());
        let made: Vec<_> = made.filter_map(|path| Some((path.clone(), self.make(path)?))).collect();
        known.sieves.extend(made);

        files.retain(|path| may_match(&known, path));
        context.check()
    }

    fn make(&self, path: &WorkspacePath) -> Option<Sieve> {
        let stamp = self.workspace.stamp(path).ok()??;
        let (fingerprint, limit) =
            (stamp.settled_fingerprint(), self.workspace.settings.max_file_size.0);
        // A write through another of its names may go unreported.
        let filter = match stamp.links > 1 || stamp.size > limit {
            true => Filter::passing_all(),
            false => Filter::of(&self.workspace.read(path, limit).ok()?),
        };
        Some(Sieve { filter, fingerprint })
    }
}

impl Known {
    fn forget_changed(&mut self, tree: &Tree) -> Arc<Listing> {
        let (listing, changes, bookmark) = tree.changes_since(self.bookmark);
        self.bookmark = bookmark;
        match changes {
            Changes::Paths(paths) => paths.iter().for_each(|path| drop(self.sieves.remove(path))),
            Changes::Unknown => self.sieves.retain(|path, sieve| {
                let entry = listing.entries.get(path);
                entry.is_some_and(|entry| sieve.fingerprint == Some(entry.stamp.fingerprint()))
            }),
        }
        listing
    }
}
