//! Keeps a trigram filter of each file that has been searched, until the file changes. A search
//! then reads only the files whose filters say that they may match.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use workgate_base::context::CallContext;
use workgate_base::error::Result;

use super::TextQuery;
use super::trigrams::{BloomFilter, RequiredTrigrams};
use crate::tree::{ChangeBookmark, FileList, ListingChanges, ListingEntry};
use crate::{Workspace, WorkspacePath};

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
    /// Each file of the listing that is not ignored, with its filter if that has been built.
    filters: BTreeMap<WorkspacePath, Option<TrigramFilter>>,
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

    /// Returns the files that are not ignored, less those that are known not to match a query.
    /// They are sorted by path.
    pub fn candidates_for(&self, query: &TextQuery) -> Vec<WorkspacePath> {
        let mut cache = self.cache.lock();
        cache.follow_changes(&self.file_list);

        let required = query.required_trigrams.as_ref();
        let candidates = cache.filters.iter().filter(|(_, filter)| {
            filter
                .as_ref()
                .zip(required)
                .is_none_or(|(it, required)| it.trigrams.may_contain(required))
        });
        candidates.map(|(path, _)| path.clone()).collect()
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
        let mut cache = self.cache.lock();
        cache.follow_changes(&self.file_list);

        // A file that the cache does not list gets no filter, as nothing may report its changes.
        let mut unfiltered = Vec::new();
        files.retain(|path| match cache.filters.get(path) {
            Some(Some(filter)) => filter.trigrams.may_contain(required),
            Some(None) => {
                unfiltered.push(path.clone());
                true
            }
            None => true,
        });
        if unfiltered.is_empty() {
            return Ok(());
        }

        let new_filters: Vec<_> = unfiltered
            .into_par_iter()
            .filter(|_| !context.is_over())
            .map(|path| (self.build_filter(&path), path))
            .collect();
        cache.filters.extend(new_filters.into_iter().map(|(filter, path)| (path, filter)));

        files.retain(|path| {
            let filter = cache.filters.get(path).and_then(Option::as_ref);
            filter.is_none_or(|filter| filter.trigrams.may_contain(required))
        });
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
    /// Lists the files that are there now, and drops the filters of those that may have changed.
    fn follow_changes(&mut self, file_list: &FileList) {
        let (listing, changes, bookmark) = file_list.changes_since(self.bookmark);
        self.bookmark = bookmark;
        let is_listed = |entry: &ListingEntry| entry.stamp.is_file() && !entry.is_ignored;

        if let ListingChanges::Paths(paths) = changes {
            for path in paths {
                if listing.entries.get(&path).is_some_and(is_listed) {
                    self.filters.insert(path, None);
                } else {
                    self.filters.remove(&path);
                }
            }
            return;
        }

        let mut earlier = std::mem::take(&mut self.filters);
        let files = listing.entries.iter().filter(|(_, entry)| is_listed(entry));
        let with_filters = files.map(|(path, entry)| {
            let is_current = |it: &TrigramFilter| it.fingerprint == Some(entry.stamp.fingerprint());
            (path.clone(), earlier.remove(path).flatten().filter(is_current))
        });
        self.filters = with_filters.collect();
    }
}
