//! Finds the ignored files that were written after a time, such as what was built from the present
//! code. The earlier code must not find those, or a new failure could pass for an old one.

use std::time::SystemTime;

use workgate_workspace::WorkspacePath;

use super::Tasks;

/// The folders of dependencies, which the earlier code needs as they are.
const DEPENDENCY_FOLDERS: [&str; 6] =
    ["node_modules", "vendor", ".bundle", ".yarn", ".gradle", ".git"];

/// A folder with one of these files is a Python environment, or a cache whose tool knows what is
/// out of date in it, such as Cargo's `target`.
const SELF_KEEPING_MARKS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

impl Tasks {
    pub(super) fn ignored_files_written_after(&self, time: SystemTime) -> Vec<WorkspacePath> {
        let root = self.workspace.handle();
        let listing = self.file_list.listing();
        let ignored = listing.entries.iter().filter(|(_, entry)| entry.is_ignored);
        let mut unvisited: Vec<_> = ignored.map(|(path, _)| path.clone()).collect();

        let mut found = Vec::new();
        while let Some(path) = unvisited.pop() {
            let Ok(metadata) = root.symlink_metadata(&path) else { continue };
            let is_kept = DEPENDENCY_FOLDERS.iter().any(|name| name.as_bytes() == path.name());
            let has_mark = || SELF_KEEPING_MARKS.iter().any(|mark| root.exists(path.child(mark)));
            if is_kept {
                continue;
            } else if !metadata.is_dir() {
                let is_later = metadata.modified().is_ok_and(|own| own.into_std() >= time);
                found.extend(is_later.then_some(path));
            } else if !has_mark() {
                let entries = root.read_dir(&path).into_iter().flatten().flatten();
                unvisited.extend(entries.map(|entry| path.child(entry.file_name())));
            }
        }
        found
    }
}
