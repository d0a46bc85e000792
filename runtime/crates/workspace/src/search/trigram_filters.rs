//! Keeps a trigram filter of each file that has been searched, until the file changes. A search
//! then reads only the files whose filters say that they may match.

use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use workgate_base::context::CallContext;
use workgate_base::error::Result;

use super::trigrams::{BloomFilter, RequiredTrigrams};
use crate::tree::{ChangeBookmark, FileList, Listing, ListingChanges};
use crate::{Workspace, WorkspacePath};

/// Checking a filter is so quick that a parallel task gets at least this many files.
const MIN_FILES_PER_TASK: usize = 512;

/// This holds the trigram filters of a workspace's files, which all its searches share.
pub struct TrigramFilters {
    pub(super) workspace: Arc<Workspace>,
    file_list: Arc<FileList>,
    cache: Mutex<FilterCache>,
}

/// The cache holds the filters that have been built, and knows how up to date they are.
#[derive(Default)]
struct FilterCache {
    bookmark: ChangeBookmark,
    filters: FxHashMap<WorkspacePath, TrigramFilter>,
}

/// A trigram filter records which trigrams one version of a file may contain.
struct TrigramFilter {
    trigrams: BloomFilter,
    /// The fingerprint of the file's stamp, if the stamp was old enough to vouch for the content.
    fingerprint: Option<i64>,
}

impl TrigramFilters {
    pub fn new(workspace: Arc<Workspace>, file_list: Arc<FileList>) -> Self {
        Self { workspace, file_list, cache: Mutex::default() }
    }

    /// Removes from `files` the files that are known to lack a text.
    pub fn retain_possible_holders(
        &self,
        files: &mut Vec<WorkspacePath>,
        text: &str,
        context: &CallContext,
    ) -> Result<()> {
        match RequiredTrigrams::of(&regex_syntax::escape(text)) {
            Some(required) if !files.is_empty() => {
                self.retain_candidates(files, &required, context)
            }
            _ => Ok(()),
        }
    }

    /// Removes from `files` the files that are known to lack the required trigrams. Files that have
    /// no filter yet get one on the way.
    pub(super) fn retain_candidates(
        &self,
        files: &mut Vec<WorkspacePath>,
        required: &RequiredTrigrams,
        context: &CallContext,
    ) -> Result<()> {
        let mut guard = self.cache.lock();
        let cache: &mut FilterCache = &mut guard;
        let listing = cache.forget_changed_files(&self.file_list);

        let all_files = std::mem::take(files).into_par_iter().with_min_len(MIN_FILES_PER_TASK);
        files.par_extend(all_files.filter(|path| cache.may_match(path, required)));

        // Nothing would report a change in an ignored folder, so the files in one get no filter.
        let needs_filter = |path: &&WorkspacePath| {
            !cache.filters.contains_key(*path) && listing.entries.contains_key(*path)
        };
        let unfiltered: Vec<_> = files.iter().filter(needs_filter).collect();
        let new_filters: Vec<_> = unfiltered
            .into_par_iter()
            .filter(|_| !context.is_over())
            .filter_map(|path| Some((path.clone(), self.build_filter(path)?)))
            .collect();
        cache.filters.extend(new_filters);

        files.retain(|path| cache.may_match(path, required));
        context.check()
    }

    /// Reads a file and builds its filter. Returns `None` if the file cannot be read.
    fn build_filter(&self, path: &WorkspacePath) -> Option<TrigramFilter> {
        let stamp = self.workspace.stamp(path).ok()??;
        let fingerprint = stamp.settled_fingerprint();
        let size_limit = self.workspace.settings.max_file_size.0;

        // A file with several hard links is always searched, because a write through another of its
        // names may go unreported.
        let trigrams = if stamp.links > 1 || stamp.size > size_limit {
            BloomFilter::passing_all()
        } else {
            BloomFilter::of(&self.workspace.read(path, size_limit).ok()?)
        };
        Some(TrigramFilter { trigrams, fingerprint })
    }
}

impl FilterCache {
    /// Returns whether a file may have the required trigrams. A file without a filter always may.
    fn may_match(&self, path: &WorkspacePath, required: &RequiredTrigrams) -> bool {
        self.filters.get(path).is_none_or(|filter| filter.trigrams.may_contain(required))
    }

    /// Drops the filters of the files that may have changed, and returns the current listing.
    fn forget_changed_files(&mut self, file_list: &FileList) -> Arc<Listing> {
        let (listing, changes, bookmark) = file_list.changes_since(self.bookmark);
        self.bookmark = bookmark;

        match changes {
            ListingChanges::Paths(paths) => {
                for path in &paths {
                    self.filters.remove(path);
                }
            }
            ListingChanges::Unknown => self.filters.retain(|path, filter| {
                let entry = listing.entries.get(path);
                entry.is_some_and(|entry| filter.fingerprint == Some(entry.stamp.fingerprint()))
            }),
        }
        listing
    }
}
