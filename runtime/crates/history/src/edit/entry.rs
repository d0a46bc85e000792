//! Describes what a plan will put at one path, and where the content for it comes from.

use std::fs::File;
use std::sync::{Arc, LazyLock};

use workgate_base::hash::Hash;
use workgate_workspace::WorkspacePath;

use crate::store::PathState;

static UMASK: LazyLock<u32> = LazyLock::new(workgate_base::platform::umask);

/// The state that a plan will give one path, with all that a commit needs to bring it about.
#[derive(Clone)]
pub struct PlannedEntry {
    pub state: PathState,
    pub content: ContentSource,
    /// The file on disk that this entry is an edited or moved version of. The new file keeps that
    /// file's owner and attributes.
    pub origin: Option<WorkspacePath>,
}

/// The place from which a planned file's bytes are read.
#[derive(Clone)]
pub enum ContentSource {
    /// The bytes are in memory.
    Bytes(Arc<Vec<u8>>),
    /// The bytes are in a file of the workspace, as it is before the commit.
    Disk(WorkspacePath),
    /// The bytes are in an open file outside the workspace, such as a download.
    Spooled(Arc<File>),
    /// The bytes are in the store, under the hash in the entry's state. Entries that have no
    /// content use this variant too.
    Stored,
}

impl PlannedEntry {
    /// Makes an entry whose content, if it has any, comes from the store.
    pub fn stored(state: PathState) -> Self {
        Self { state, content: ContentSource::Stored, origin: None }
    }

    /// Makes a folder with the default mode.
    pub fn folder() -> Self {
        Self::stored(PathState::Folder { mode: 0o777 & !*UMASK })
    }

    /// Works like [`Self::with_content`], for bytes that are in memory.
    pub(crate) fn with_bytes(self, bytes: Vec<u8>) -> Self {
        let hash = Hash::of(&bytes);
        let size = bytes.len() as u64;
        self.with_content(hash, size, ContentSource::Bytes(Arc::new(bytes)))
    }

    /// Returns a file with the given content. If this entry is a regular file, the result keeps its
    /// mode and origin. Otherwise the result is a new file with the default mode.
    pub fn with_content(self, hash: Hash, size: u64, content: ContentSource) -> Self {
        let (mode, origin) = match self.state {
            PathState::File { mode, .. } => (mode, self.origin),
            _ => (0o666 & !*UMASK, None),
        };
        Self { state: PathState::File { hash, mode, size }, content, origin }
    }
}
