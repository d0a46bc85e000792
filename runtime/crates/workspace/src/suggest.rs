//! Builds the error for a missing path, with the names that the caller may have meant.

use std::collections::VecDeque;

use bstr::ByteSlice;
use workgate_base::error::{Code, Error};
use workgate_base::wording;

use super::look_alike::appearance;
use super::{Workspace, WorkspacePath};

/// This bounds the time that a wrong path costs in a huge workspace.
const MAX_ENTRIES_VISITED: usize = 30_000;
const MAX_SUGGESTIONS: usize = 3;
/// A name may have one typo for each this many bytes of its length.
const BYTES_PER_TYPO: usize = 6;
const SKIPPED_FOLDERS: [&[u8]; 4] = [b".git", b"node_modules", b"target", b".venv"];

impl Workspace {
    /// Builds the error for a path that does not exist. Its hint suggests similar paths that do.
    pub fn not_found(&self, path: &WorkspacePath) -> Error {
        let suggestions = match self.correct_spelling(path) {
            Some(corrected) => vec![corrected],
            None => self.entries_with_same_name(path),
        };
        let hint = match &suggestions[..] {
            [] => "Find it with search_files or list_dir.".to_owned(),
            [best, ..] => {
                format!("Did you mean {}?{}", wording::list(&suggestions), spell_out(best, path))
            }
        };
        Error::new(Code::NotFound, format!("{path} does not exist"), hint)
    }

    /// Follows the path, taking at each step the entry whose name is nearly the one given.
    fn correct_spelling(&self, path: &WorkspacePath) -> Option<WorkspacePath> {
        let with_slashes = WorkspacePath::root().join(path.as_bytes().replace("\\", "/"))?;
        let mut found = WorkspacePath::root();
        for name in with_slashes.names().map(normalized) {
            let typos =
                |entry: &WorkspacePath| strsim::osa_distance(&normalized(entry.name()), &name);
            let entries = self.children(&found).ok()?.into_iter().map(|(entry, _)| entry);
            let closest = entries.min_by_key(typos)?;
            if typos(&closest) > name.len() / BYTES_PER_TYPO {
                return None;
            }
            found = closest;
        }
        Some(found)
    }

    /// Finds entries of the same name in other folders, and returns the most similar path first.
    fn entries_with_same_name(&self, path: &WorkspacePath) -> Vec<WorkspacePath> {
        let name = normalized(path.name());
        let mut found = Vec::new();
        let mut folders = VecDeque::from([WorkspacePath::root()]);
        let mut visited = 0;

        while visited < MAX_ENTRIES_VISITED
            && let Some(folder) = folders.pop_front()
        {
            for (entry, stamp) in self.children(&folder).unwrap_or_default() {
                visited += 1;
                if normalized(entry.name()) == name {
                    found.push(entry);
                } else if stamp.is_folder() && !SKIPPED_FOLDERS.contains(&entry.name()) {
                    folders.push_back(entry);
                }
            }
        }

        let wanted = path.to_string();
        found.sort_by_cached_key(|entry| strsim::levenshtein(&entry.to_string(), &wanted));
        found.truncate(MAX_SUGGESTIONS);
        found
    }
}

/// Returns a sentence on the difference between two paths, if that may not be visible.
fn spell_out(existing: &WorkspacePath, given: &WorkspacePath) -> String {
    let [existing, given] = [existing, given].map(|path| path.as_bytes().to_str_lossy());
    let first_difference = existing.chars().zip(given.chars()).find(|(a, b)| a != b);
    let is_plain = first_difference.is_some_and(|(a, b)| a.is_ascii() && b.is_ascii());
    if is_plain || normalized(existing.as_bytes()) != normalized(given.as_bytes()) {
        return String::new();
    }

    let escaped = |text: &str| -> String {
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(byte @ 0..0x80) => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        text.encode_utf16().map(escape).collect()
    };
    format!(
        " It only looks the same: in JSON it is \"{}\", not \"{}\".",
        escaped(&existing),
        escaped(&given)
    )
}

/// Returns a name in a form that compares equal whatever its case, and for names that look alike.
fn normalized(name: &[u8]) -> String {
    appearance(&name.to_str_lossy().to_lowercase()).to_lowercase()
}
