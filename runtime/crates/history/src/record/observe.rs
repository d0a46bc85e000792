//! Reads one path from the disk, as far as that is needed to tell whether it has changed.

use workgate_base::hash::Hash;
use workgate_workspace::tree::{Listing, ListingEntry};
use workgate_workspace::{Workspace, WorkspacePath};

use crate::store::PathState;
use crate::store::blobs::CompressedBlob;
use crate::store::present::{IGNORED_FOLDER, PresentRow};

/// The content of a larger file is not copied beforehand.
pub const MAX_KEPT_FILE_BYTES: u64 = 16 << 20;
const MAX_KEPT_IGNORED_FILE_BYTES: u64 = 4 << 20;

/// A path's row, and the content that has to be stored with it.
pub(super) struct Observation {
    pub row: PresentRow,
    pub content: Option<CompressedBlob>,
}

impl Observation {
    pub(super) fn without_content(row: PresentRow) -> Self {
        Self { row, content: None }
    }

    /// Returns the observation of a file with these bytes, or `None` if they cannot be compressed.
    pub(super) fn of_file(bytes: &[u8], mode: u32, stamp: Option<i64>) -> Option<Self> {
        let content = CompressedBlob::new(bytes).ok()?;
        let row = PresentRow {
            stored: content.stored_size(),
            ..PresentRow::new(content.file_state(mode), stamp)
        };
        Some(Self { row, content: Some(content) })
    }
}

/// Reads a path, unless its stamp shows that `known` still holds.
pub(super) fn observe(
    workspace: &Workspace,
    listing: &Listing,
    path: &WorkspacePath,
    known: Option<&PresentRow>,
) -> Observation {
    let listed = listing.entries.get(path);
    let Some((entry, stamp)) = listed.zip(listed.and_then(|_| workspace.stamp(path).ok()?)) else {
        return Observation::without_content(PresentRow::new(PathState::Absent, None));
    };
    let entry = ListingEntry { stamp, ..*entry };
    if let Some(row) = known.filter(|row| row.stamp == Some(stamp_of(&entry))) {
        return Observation::without_content(row.clone());
    }

    let settled = stamp.settled_fingerprint().map(|_| stamp_of(&entry));
    let plain = |state| Observation::without_content(PresentRow::new(state, settled));
    let unread = PathState::Opaque { fingerprint: stamp.fingerprint() };
    let read_state = || PathState::observe_stamped(workspace, path, Some(stamp)).ok();
    if stamp.is_folder() && entry.is_ignored {
        return plain(IGNORED_FOLDER);
    }
    if !stamp.is_file() {
        return plain(read_state().unwrap_or(unread));
    }

    let restamped = |row: &PresentRow| {
        Observation::without_content(PresentRow { stamp: settled, ..row.clone() })
    };
    let limit = if entry.is_ignored { MAX_KEPT_IGNORED_FILE_BYTES } else { MAX_KEPT_FILE_BYTES };
    let Ok(bytes) = workspace.read(path, limit) else {
        // A patch knows the hash of even a huge file, and the file may be as the patch left it.
        let is_as_left = |row: &&PresentRow| {
            row.state.size() == Some(stamp.size) && read_state().as_ref() == Some(&row.state)
        };
        return known.filter(is_as_left).map_or_else(|| plain(unread), restamped);
    };

    let is_stored_already = |row: &&PresentRow| {
        row.stored > 0
            && row.state
                == PathState::File {
                    hash: Hash::of(&bytes),
                    mode: stamp.mode,
                    size: bytes.len() as u64,
                }
    };
    match known.filter(is_stored_already) {
        Some(row) => restamped(row),
        None => Observation::of_file(&bytes, stamp.mode, settled).unwrap_or_else(|| plain(unread)),
    }
}

/// Returns a fingerprint that changes with the entry's metadata, and with whether it is ignored.
pub(super) fn stamp_of(entry: &ListingEntry) -> i64 {
    entry.stamp.fingerprint() ^ i64::from(entry.is_ignored)
}
