//! Keeps a client's file as it was before Workgate was installed in it. If nobody else has changed
//! the file since, uninstalling puts that back byte for byte, or deletes a file that was not there.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use workgate_base::config::{Home, create_private_folder, replace_atomically};
use workgate_base::error::{About, Result};
use workgate_base::hash::Hash;

/// A backup belongs to one of a client's files. It need not exist.
pub struct Backup {
    original: PathBuf,
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Content {
    /// The text before, or `None` if there was no file.
    before: Option<String>,
    /// The hash of the file as Workgate last left it.
    after: String,
}

#[expect(clippy::disallowed_methods, reason = "`workgate install` made what is removed here")]
impl Backup {
    pub fn of(home: &Home, original: &Path) -> Self {
        Self { original: original.to_owned(), folder: home.backups_folder() }
    }

    /// Runs `change`, which says whether it has changed the file, and remembers the way back. If
    /// the file `has_workgate` already, that is known only from an earlier backup.
    pub fn keep_across(
        &self,
        has_workgate: bool,
        change: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        let way_back = if has_workgate { self.current() } else { Some(self.of_present_file()) };
        let folders = self.original.ancestors().skip(1);
        let new_folders: Vec<_> = folders.take_while(|folder| !folder.exists()).collect();
        if !change()? {
            return Ok(false);
        }

        self.discard();
        let content = way_back.map(|content| Content { after: self.hash_of_original(), ..content });
        // Without a backup, uninstalling still takes Workgate's parts out one by one.
        if let Err(error) = self.save(content, &new_folders) {
            tracing::warn!("no backup was kept: {}", error.message);
        }
        Ok(true)
    }

    /// Puts the file back as it was. Returns `false` if the backup is missing or out of date.
    pub fn restore(&self) -> Result<bool> {
        let Some(content) = self.current() else { return Ok(false) };
        let outcome = match &content.before {
            Some(text) => replace_atomically(&self.original, text),
            None => std::fs::remove_file(&self.original),
        };
        outcome.about(self.original.display()).map(|()| true)
    }

    /// Removes the folders above the file that Workgate has made, as far as they are empty.
    pub fn remove_new_folders(&self) {
        for folder in self.original.ancestors().skip(1) {
            let mark = self.mark_of(folder);
            if mark.exists() && std::fs::remove_dir(folder).is_ok() {
                let _ = std::fs::remove_file(mark);
            }
        }
    }

    pub fn discard(&self) {
        let _ = std::fs::remove_file(self.file());
    }

    fn current(&self) -> Option<Content> {
        let content: Content = serde_json::from_slice(&std::fs::read(self.file()).ok()?).ok()?;
        (content.after == self.hash_of_original()).then_some(content)
    }

    fn of_present_file(&self) -> Content {
        Content { before: std::fs::read_to_string(&self.original).ok(), after: String::new() }
    }

    fn save(&self, content: Option<Content>, new_folders: &[&Path]) -> Result<()> {
        create_private_folder(&self.folder)?;
        for folder in new_folders {
            replace_atomically(&self.mark_of(folder), "").about(self.folder.display())?;
        }

        let Some(content) = content else { return Ok(()) };
        let text = serde_json::to_string(&content).about(self.original.display())?;
        replace_atomically(&self.file(), &text).about(self.folder.display())
    }

    /// A new folder has a mark of its own, since the files of several clients may come to share it.
    fn mark_of(&self, folder: &Path) -> PathBuf {
        self.folder.join(Home::name_for(folder)).with_extension("folder")
    }

    fn hash_of_original(&self) -> String {
        Hash::of(std::fs::read(&self.original).unwrap_or_default()).to_string()
    }

    fn file(&self) -> PathBuf {
        self.folder.join(Home::name_for(&self.original)).with_extension("json")
    }
}
