//! The error for a missing path, with the names that the caller may have meant.

use std::collections::VecDeque;

use bstr::ByteSlice;
use unicode_normalization::UnicodeNormalization;
use workgate_base::error::{Code, Error};
use workgate_base::wording;

use super::{Workspace, WorkspacePath};

/// Bounds the time that a wrong path costs in a huge tree.
const MOST_ENTRIES_SEEN: usize = 30_000;
const NOT_WORTH_ENTERING: [&[u8]; 4] = [b".git", b"node_modules", b"target", b".venv"];

impl Workspace {
    pub fn not_found(&self, path: &WorkspacePath) -> Error {
        let near = match self.respell(path) {
            Some(respelt) => vec![respelt],
            None => self.namesakes(path),
        };
        let hint = if near.is_empty() {
            "Find it with search_files or list_dir.".to_owned()
        } else {
            format!("Did you mean {}?", wording::list(near))
        };
        Error::new(Code::NotFound, format!("{path} does not exist"), hint)
    }

    /// Follows the path, taking at each step the entry whose name is nearly the one given.
    fn respell(&self, path: &WorkspacePath) -> Option<WorkspacePath> {
        let with_slashes = WorkspacePath::root().join(path.as_bytes().replace("\\", "/"))?;
        let mut found = WorkspacePath::root();
        for name in with_slashes.names().map(folded) {
            let slips = |entry: &WorkspacePath| strsim::osa_distance(&folded(entry.name()), &name);
            let entries = self.children(&found).ok()?.into_iter().map(|(entry, _)| entry);
            found = entries.min_by_key(slips).filter(|entry| slips(entry) <= name.len() / 6)?;
        }
        Some(found)
    }

    /// Entries of the same name in other folders, those with the most similar path first.
    fn namesakes(&self, path: &WorkspacePath) -> Vec<WorkspacePath> {
        let name = folded(path.name());
        let mut found = Vec::new();
        let mut folders = VecDeque::from([WorkspacePath::root()]);
        let mut seen = 0;

        while let Some(folder) = folders.pop_front().filter(|_| seen < MOST_ENTRIES_SEEN) {
            for (entry, stamp) in self.children(&folder).unwrap_or_default() {
                seen += 1;
                if folded(entry.name()) == name {
                    found.push(entry);
                } else if stamp.is_folder() && !NOT_WORTH_ENTERING.contains(&entry.name()) {
                    folders.push_back(entry);
                }
            }
        }

        let wanted = path.to_string();
        found.sort_by_cached_key(|entry| strsim::levenshtein(&entry.to_string(), &wanted));
        found.truncate(3);
        found
    }
}

fn folded(name: &[u8]) -> String {
    name.to_str_lossy().to_lowercase().nfc().collect()
}
