//! Makes the first copy of the workspace, from which the history starts.
//!
//! In a large tree that would take too long, so a clean tracked file at first only refers to git's
//! blob. It is copied in the background while there is room, and at the latest when it changes.

use std::collections::{BTreeMap, HashSet};

use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_workspace::WorkspacePath;
use workgate_workspace::tree::{Listing, ListingEntry};

use super::batch::{MAX_BATCH_PATHS, MAX_STORED_BYTES, PathComparison};
use super::observe::{MAX_KEPT_FILE_BYTES, Observation, stamp_of};
use super::{Backlog, Recorder};
use crate::History;
use crate::git::{self, objects};
use crate::store::present::{self, PresentRow, UNREAD};
use crate::store::{PathState, WriteLock};

/// A tree with more bytes than this takes seconds to copy.
const LARGE_TREE_BYTES: u64 = 64 << 20;

/// Copies of what git has too stop here, and leave the rest of the room to new work.
const MAX_STORED_BYTES_FOR_CLEAN_FILES: u64 = MAX_STORED_BYTES / 4 * 3;

impl History {
    /// Whether the workspace is so large that its first copy refers to git where it can.
    pub fn is_large(&self) -> bool {
        is_large(&self.file_list.listing())
    }

    /// Reads the files that are known by their git blobs alone, and copies them while there is
    /// room.
    pub fn copy_clean_files(&self) -> Result<()> {
        self.recorder.read_clean_files(MAX_STORED_BYTES_FOR_CLEAN_FILES, &CallContext::default())
    }

    /// Works like [`Self::record`], and also makes sure that every file's hash is known. A caller
    /// needs that before it reads a whole state.
    pub fn record_with_hashes(&self, context: &CallContext) -> Result<WriteLock<'_>> {
        drop(self.record(context)?);
        self.recorder.read_clean_files(0, context)?;
        self.record(context)
    }
}

impl Recorder {
    /// Does the next batch of the first copy. Returns whether the copy is complete.
    pub(crate) fn continue_first_copy(
        &self,
        _: &WriteLock<'_>,
        context: &CallContext,
    ) -> Result<bool> {
        if self.has_first_copy()? {
            return Ok(true);
        }

        let mut backlog = self.lock_backlog();
        if backlog.paths.is_empty() {
            self.find_changes(&mut backlog)?;
            if is_large(&backlog.listing) {
                self.refer_to_git(&mut backlog, context)?;
            }
        }
        self.store_batch(&mut backlog, &mut None, context)?;

        if backlog.paths.is_empty() {
            self.store.write(Durability::Deferred, present::set_complete)?;
        }
        Ok(backlog.paths.is_empty())
    }

    /// Gets from git the old content of each changed file that had not been copied yet.
    pub(super) fn fetch_old_contents(
        &self,
        findings: &mut [PathComparison],
        context: &CallContext,
    ) -> Result<()> {
        let mut by_repository = BTreeMap::<_, Vec<&mut Observation>>::new();
        for finding in findings {
            if let Some(old) = finding.old.as_mut().filter(|old| old.row.git_blob.is_some()) {
                let open = |folder| {
                    git::open(&self.workspace, &self.file_list, &folder, context).map(|_| folder)
                };
                by_repository.entry(finding.path.ancestors().find_map(open)).or_default().push(old);
            }
        }

        for (folder, files) in by_repository {
            let ids: Vec<_> = files.iter().filter_map(|old| old.row.git_blob.as_deref()).collect();
            let git = folder
                .and_then(|folder| git::open(&self.workspace, &self.file_list, &folder, context));
            let contents = git.and_then(|git| objects::contents(&git, &ids).ok());
            // A call that ran out of time must not be mistaken for a repository that is gone.
            context.check()?;

            let mut contents = contents.into_iter().flatten();
            for old in files {
                *old = with_content(&old.row, contents.next().flatten());
            }
        }
        Ok(())
    }

    /// Gives each clean tracked file a row that refers to git, and takes it off the backlog. The
    /// smallest of the other files then come first, since there may not be room for all.
    fn refer_to_git(&self, backlog: &mut Backlog, context: &CallContext) -> Result<()> {
        let listing = &backlog.listing;
        let mut rows = Vec::new();
        for repository in listing.repositories.values() {
            let git = self.file_list.git(repository, context);
            // The files of a repository that git cannot read are copied like any others.
            for file in objects::clean_files(&git).unwrap_or_default() {
                if let Some(entry) = listing.entries.get(&file.path)
                    && entry.stamp.size == file.size
                    && let Some(row) = row_in_git(entry, file.blob)
                {
                    rows.push((file.path, row));
                }
            }
        }

        // The listing says all there is to know of a folder, and a large tree has thousands.
        for (path, entry) in &listing.entries {
            if entry.stamp.is_folder() && !entry.is_ignored && entry.stamp.is_settled() {
                let state = PathState::Folder { mode: entry.stamp.mode };
                rows.push((path.clone(), PresentRow::new(state, Some(stamp_of(entry)))));
            }
        }
        rows.sort_by(|(one, _), (other, _)| one.cmp(other));

        self.store.write(Durability::Deferred, |db| {
            // A path that has a row already was patched or copied, and is compared as usual.
            let known = present::stamps(db)?;
            rows.retain(|(path, _)| !known.contains_key(path));
            rows.iter().try_for_each(|(path, row)| present::set(db, path, row))
        })?;

        let done: HashSet<&WorkspacePath> = rows.iter().map(|(path, _)| path).collect();
        backlog.paths.retain(|path| !done.contains(path));
        let size = |path: &WorkspacePath| listing.entries.get(path).map(|entry| entry.stamp.size);
        backlog.paths.make_contiguous().sort_by_cached_key(size);
        Ok(())
    }

    /// Hashes each file that has not been read, and copies it while the store holds less than
    /// `room` bytes. This needs no write lock, since a row is replaced only if it is still the
    /// same.
    fn read_clean_files(&self, room: u64, context: &CallContext) -> Result<()> {
        let rows = self.store.read(present::rows_in_git)?;
        for batch in rows.chunks(MAX_BATCH_PATHS) {
            context.report("reading the project's files");
            context.check()?;

            let mut stored = self.store.read(present::summary)?.stored;
            let mut findings = Vec::new();
            for (path, old) in batch {
                let has_room = stored < room;
                if (has_room || old.is_unread())
                    && let Some(new) = self.read_unchanged_file(path, old, has_room)
                {
                    stored += new.row.stored;
                    findings.push((path, old, new));
                }
            }
            if findings.is_empty() {
                continue;
            }

            self.store.write(Durability::Deferred, |db| {
                for (path, old, new) in findings {
                    if present::row(db, path)?.as_ref() == Some(old) {
                        new.content.iter().try_for_each(|content| content.insert(db))?;
                        present::set(db, path, &new.row)?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Returns `None` if the file has changed, which the next entry will record.
    fn read_unchanged_file(
        &self,
        path: &WorkspacePath,
        row: &PresentRow,
        copies: bool,
    ) -> Option<Observation> {
        let bytes = self.workspace.read(path, MAX_KEPT_FILE_BYTES).ok()?;
        let stamp = self.workspace.stamp(path).ok()??;
        if row.stamp != Some(stamp_of(&ListingEntry { stamp, is_ignored: false })) {
            return None;
        }
        if copies {
            return Observation::of_file(&bytes, stamp.mode, row.stamp);
        }
        let state = PathState::File { hash: Hash::of(&bytes), mode: stamp.mode, size: stamp.size };
        Some(Observation::without_content(PresentRow { state, ..row.clone() }))
    }
}

fn is_large(listing: &Listing) -> bool {
    let sizes = listing.entries.values().map(|entry| entry.stamp.size);
    sizes.filter(|size| *size <= MAX_KEPT_FILE_BYTES).sum::<u64>() > LARGE_TREE_BYTES
}

fn row_in_git(entry: &ListingEntry, blob: String) -> Option<PresentRow> {
    let stamp = entry.stamp;
    if !stamp.is_file() || stamp.size > MAX_KEPT_FILE_BYTES || !stamp.is_settled() {
        return None;
    }
    let state = PathState::File { hash: UNREAD, mode: stamp.mode, size: stamp.size };
    Some(PresentRow { git_blob: Some(blob), ..PresentRow::new(state, Some(stamp_of(entry))) })
}

/// Returns the old side of a change, given what git has for it. Without that, the content is lost.
fn with_content(row: &PresentRow, bytes: Option<Vec<u8>>) -> Observation {
    if let (PathState::File { mode, .. }, Some(bytes)) = (&row.state, bytes)
        && let Some(mut old) = Observation::of_file(&bytes, *mode, row.stamp)
        && (row.is_unread() || old.row.state == row.state)
    {
        // The content is part of the history from here on, and takes no room of the present files.
        old.row.stored = 0;
        return old;
    }
    let lost = PathState::Opaque { fingerprint: row.stamp.unwrap_or_default() };
    let state = if row.is_unread() { lost } else { row.state.clone() };
    Observation::without_content(PresentRow::new(state, row.stamp))
}
