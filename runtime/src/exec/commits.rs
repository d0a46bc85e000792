//! Notes the commits that commands make, so that a task can tell them from anyone else's.

use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_workspace::tree::Listing;
use workgate_workspace::{Repository, WorkspacePath};

use super::preparation::working_folder_of_git;
use super::{Commands, Request};
use crate::approval::risk::CommandLine;
use crate::approval::risk::git::makes_a_commit;

#[derive(Clone, Serialize, Deserialize)]
pub struct Commit {
    /// Where the repository begins.
    pub folder: String,
    pub from: Option<String>,
    pub to: String,
}

/// A repository that a command is about to commit to.
pub struct Committing {
    folder: WorkspacePath,
    repository: Repository,
    head: Option<String>,
}

impl Commands {
    pub(super) fn before_commit(&self, request: &Request, listing: &Listing) -> Option<Committing> {
        makes_a_commit(CommandLine(&request.words)).then_some(())?;
        let cwd = working_folder_of_git(&self.workspace, request)?;
        let mut folders = [cwd.clone()].into_iter().chain(cwd.ancestors());
        let (folder, repository) =
            folders.find_map(|folder| listing.repositories.get_key_value(&folder))?;
        Some(Committing {
            head: self.head_of(repository),
            folder: folder.clone(),
            repository: repository.clone(),
        })
    }

    pub(super) fn after_commit(&self, before: &Committing) -> Option<Commit> {
        let to = self.head_of(&before.repository)?;
        Some(Commit { folder: before.folder.to_string(), from: before.head.clone(), to })
    }

    fn head_of(&self, repository: &Repository) -> Option<String> {
        self.tree.git(repository, &CallContext::default()).head()
    }
}
