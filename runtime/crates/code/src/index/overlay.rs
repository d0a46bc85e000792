//! Shows the project as a patch that is still being planned will leave it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_grammars::language_of;
use workgate_workspace::{Workspace, WorkspacePath, text};

use super::reading::{PARSER_POOL, facts_of};
use super::state::IndexState;
use super::store::FileEntry;
use super::{Codebase, is_covered};

/// An overlay holds the files that differ from the disk.
#[derive(Clone, Default)]
pub struct FileOverlay(pub BTreeMap<WorkspacePath, OverlaidFile>);

/// This says what will be at one path.
#[derive(Clone)]
pub enum OverlaidFile {
    Gone,
    /// The content that another path has on disk.
    CopyOf(WorkspacePath),
    Bytes(Arc<Vec<u8>>),
}

impl FileOverlay {
    /// Reads a file as it will be.
    pub(crate) fn read(&self, workspace: &Workspace, path: &WorkspacePath) -> Result<Vec<u8>> {
        let limit = workspace.settings.max_file_size.0;
        match self.0.get(path) {
            None => workspace.read(path, limit),
            Some(OverlaidFile::Gone) => Err(workspace.not_found(path)),
            Some(OverlaidFile::CopyOf(original)) => workspace.read(original, limit),
            Some(OverlaidFile::Bytes(bytes)) => Ok(bytes.to_vec()),
        }
    }
}

impl Codebase {
    /// Returns a copy of the codebase in which these files take the place of the present ones.
    pub(crate) fn overlaid_with(&self, overlay: &FileOverlay) -> Self {
        let mut state = IndexState::clone(&self.state);
        Arc::make_mut(&mut state.layout.overlay).0.extend(overlay.0.clone());

        let files: Vec<_> = overlay.0.iter().filter(|(path, _)| is_covered(path)).collect();
        for (path, file) in &files {
            state.update_layout(path, !matches!(file, OverlaidFile::Gone));
        }

        let read_entry = |path: &WorkspacePath| {
            language_of(path.as_bytes())?;
            let bytes = overlay.read(&self.state.workspace, path).ok()?;
            let facts = text::readable(&bytes).and_then(|source| facts_of(path, &source));
            Some(FileEntry::in_memory(None, Hash::of(&bytes), facts))
        };
        let entries = files.into_par_iter().map(|(path, _)| (path.clone(), read_entry(path)));
        state.set_entries(PARSER_POOL.install(|| entries.collect::<Vec<_>>()));
        Self::new(Arc::new(state))
    }

    /// Reads a file as this codebase has it.
    pub(crate) fn read(&self, path: &WorkspacePath) -> Result<Vec<u8>> {
        self.state.layout.overlay.read(&self.state.workspace, path)
    }
}
