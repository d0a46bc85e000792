//! Records the commits that commands make, so that a task can tell them from anyone else's.

use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_workspace::tree::Listing;
use workgate_workspace::{Repository, WorkspacePath};

use super::Commands;
use super::preparation::PreparedCommand;
use crate::approval::risk::git::makes_a_commit;

/// A `RecordedCommit` says how a command that committed moved a repository's `HEAD`.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedCommit {
    /// The repository's top folder, relative to the workspace.
    pub folder: String,
    /// The commit at `HEAD` before the command, if there was one.
    pub from: Option<String>,
    /// The commit at `HEAD` after the command.
    pub to: String,
}

/// A `PendingCommit` is a repository that a command is about to commit to, with its present `HEAD`.
pub struct PendingCommit {
    folder: WorkspacePath,
    repository: Repository,
    head: Option<String>,
}

impl Commands {
    /// Notes where `HEAD` stands, if the program is a git command that makes a commit.
    pub(super) fn before_commit(
        &self,
        prepared: &PreparedCommand,
        listing: &Listing,
    ) -> Option<PendingCommit> {
        makes_a_commit(prepared.command_line()).then_some(())?;
        let cwd = prepared.working_folder_of_git(&self.workspace)?;
        let mut folders = [cwd.clone()].into_iter().chain(cwd.ancestors());
        let (folder, repository) =
            folders.find_map(|folder| listing.repositories.get_key_value(&folder))?;
        Some(PendingCommit {
            head: self.head_of(repository),
            folder: folder.clone(),
            repository: repository.clone(),
        })
    }

    pub(super) fn after_commit(&self, pending: &PendingCommit) -> Option<RecordedCommit> {
        let to = self.head_of(&pending.repository)?;
        Some(RecordedCommit { folder: pending.folder.to_string(), from: pending.head.clone(), to })
    }

    fn head_of(&self, repository: &Repository) -> Option<String> {
        self.file_list.git(repository, &CallContext::default()).head()
    }
}
