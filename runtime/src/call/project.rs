//! Builds the services that work on one workspace, and does their upkeep: recovery, warming up and
//! pruning.

use std::sync::Arc;

use parking_lot::{Mutex, Once};
use rusqlite::Connection;
use workgate_base::config::Tier;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::instance::Instance;
use workgate_code::index::Index;
use workgate_code::lsp::LanguageServers;
use workgate_history::checkpoints::{Checkpoints, Generation, OtherRecords};
use workgate_history::edit::Editor;
use workgate_history::store::Store;
use workgate_history::store::operations::Operation;
use workgate_sandbox::Sandbox;
use workgate_workspace::Workspace;
use workgate_workspace::search::TrigramFilters;
use workgate_workspace::tree::FileList;

use crate::approval::{Approvals, Caller, ChangeRequester};
use crate::exec::Commands;
use crate::tasks::Tasks;
use crate::{exec, tasks};

/// A project is one workspace together with all the services that work on it.
pub struct Project {
    pub workspace: Arc<Workspace>,
    pub tree: Arc<FileList>,
    pub trigram_filters: TrigramFilters,
    pub index: Arc<Index>,
    pub language_servers: Arc<LanguageServers>,
    pub store: Arc<Store>,
    pub editor: Arc<Editor>,
    pub checkpoints: Arc<Checkpoints>,
    pub commands: Arc<Commands>,
    pub tasks: Arc<Tasks>,
    sandbox: Arc<Sandbox>,
    approvals: Arc<Approvals>,
    /// Makes the first caller of [`Self::recover`] settle what an earlier runtime may have left.
    first_recovery: Once,
    /// Messages about errors in work that no call was waiting for. They are kept until a result
    /// has carried them to a caller.
    notices: Mutex<Vec<String>>,
}

impl Project {
    /// Connects the services to each other. They do no work yet, so that a client's handshake
    /// waits for nothing.
    pub fn new(
        workspace: Workspace,
        instance: &Arc<Instance>,
        sandbox: &Arc<Sandbox>,
        approvals: &Arc<Approvals>,
    ) -> Self {
        let workspace = Arc::new(workspace);
        let store = Arc::new(Store::new(&instance.home, workspace.root()));
        let tree = Arc::new(FileList::new(workspace.clone(), sandbox.clone()));
        let index = Arc::new(Index::new(workspace.clone(), tree.clone(), store.folder()));
        let editor = Arc::new(Editor::new(workspace.clone(), store.clone()));
        let checkpoints = Arc::new(Checkpoints::new(
            workspace.clone(),
            tree.clone(),
            store.clone(),
            editor.clone(),
            instance.clock.clone(),
        ));
        let commands = Arc::new(Commands::new(
            instance.clone(),
            sandbox.clone(),
            approvals.clone(),
            workspace.clone(),
            tree.clone(),
            store.clone(),
            checkpoints.clone(),
        ));
        let language_servers = Arc::new(LanguageServers::new(
            workspace.clone(),
            tree.clone(),
            sandbox.clone(),
            instance.clock.clone(),
        ));
        let tasks = Arc::new(Tasks::new(
            instance.clone(),
            workspace.clone(),
            tree.clone(),
            store.clone(),
            checkpoints.clone(),
            commands.clone(),
            language_servers.clone(),
        ));

        Self {
            trigram_filters: TrigramFilters::new(workspace.clone(), tree.clone()),
            workspace,
            tree,
            index,
            language_servers,
            store,
            editor,
            checkpoints,
            commands,
            tasks,
            sandbox: sandbox.clone(),
            approvals: approvals.clone(),
            first_recovery: Once::new(),
            notices: Mutex::default(),
        }
    }

    /// Returns the caller as the requester of a change to this project's files.
    pub fn requester<'a>(&'a self, caller: &'a Caller) -> ChangeRequester<'a> {
        ChangeRequester { approvals: &self.approvals, workspace: &self.workspace, caller }
    }

    /// Settles any commit that was interrupted, so that no call meets a half-applied patch. An
    /// error in the store must not keep files from being read, so it becomes a notice.
    pub fn recover(&self, context: &CallContext) {
        self.first_recovery.call_once(|| {
            if self.store.exists() {
                self.settle_open_commit(context);
            }
        });
        if self.store.has_open_commit() {
            self.settle_open_commit(context);
        }
    }

    /// Does ahead of time what the first calls would have to wait for.
    pub fn warm_up(&self) {
        let context = CallContext::default();
        self.recover(&context);

        let settings = &self.workspace.settings;
        let runs_commands = settings.tier == Tier::Full;
        if runs_commands {
            // The sandbox remembers this answer, as it does the search path below.
            self.sandbox.enforcement(settings);
            self.add_notice_on_error(self.commands.adopt_orphans());
        }
        self.index.update_fully(drop);
        if runs_commands {
            self.add_notice_on_error(self.checkpoints.refresh(&context).map(drop));
            self.sandbox.search_path();
        }
        if settings.tier > Tier::Readonly {
            self.add_notice_on_error(self.tasks.ensure_workspace_start(&context));
        }
    }

    /// Starts a thread that deletes old records, if pruning is due.
    pub fn prune_in_background(&self) {
        if self.store.exists() && self.checkpoints.claim_pruning() {
            let checkpoints = Arc::clone(&self.checkpoints);
            std::thread::spawn(move || {
                if let Err(error) = checkpoints.prune(&CommandAndTaskRecords) {
                    tracing::warn!("old records could not be pruned: {}", error.message);
                }
            });
        }
    }

    /// Removes and returns the notices that no caller has been told yet.
    pub fn take_notices(&self) -> Vec<String> {
        let mut notices = std::mem::take(&mut *self.notices.lock());
        notices.extend(self.editor.take_notices());
        notices
    }

    /// Keeps notices for the next result, because the present one had no room for them.
    pub fn put_back_notices(&self, notices: Vec<String>) {
        self.notices.lock().extend(notices);
    }

    fn settle_open_commit(&self, context: &CallContext) {
        // Taking the write lock is what settles the commit. The lock is released at once.
        let outcome = self.editor.lock(context).map(drop);
        self.add_notice_on_error(outcome);
    }

    /// Logs an error and keeps it as a notice, unless the same notice is waiting already.
    fn add_notice_on_error(&self, outcome: Result<()>) {
        let mut notices = self.notices.lock();
        if let Err(error) = outcome
            && !notices.contains(&error.message)
        {
            tracing::warn!("{}", error.message);
            notices.push(error.message);
        }
    }
}

/// This tells pruning what the records of commands and tasks hold on to.
struct CommandAndTaskRecords;

impl OtherRecords for CommandAndTaskRecords {
    fn pinned_generations(&self, db: &Connection) -> Result<Vec<Generation>> {
        let mut generations = exec::pinned_generations(db)?;
        generations.extend(tasks::pinned_generations(db)?);
        Ok(generations)
    }

    fn size_of(&self, db: &Connection, operation: &Operation) -> Result<u64> {
        exec::output_size(db, operation)
    }
}
