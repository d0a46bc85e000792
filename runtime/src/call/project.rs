//! One workspace with all the services that work on it.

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
use workgate_workspace::search::Sieves;
use workgate_workspace::tree::Tree;

use crate::approval::{Approvals, Caller, ChangeRequester};
use crate::exec::Commands;
use crate::tasks::Tasks;
use crate::{exec, tasks};

pub struct Project {
    pub workspace: Arc<Workspace>,
    pub tree: Arc<Tree>,
    pub sieves: Sieves,
    pub index: Arc<Index>,
    pub language_servers: Arc<LanguageServers>,
    pub store: Arc<Store>,
    pub editor: Arc<Editor>,
    pub checkpoints: Arc<Checkpoints>,
    pub commands: Arc<Commands>,
    pub tasks: Arc<Tasks>,
    sandbox: Arc<Sandbox>,
    approvals: Arc<Approvals>,
    first_recovery: Once,
    /// Trouble in work that no call was waiting for, until a caller has been told.
    notices: Mutex<Vec<String>>,
}

impl Project {
    /// Does no work yet, so that a handshake waits for nothing.
    pub fn new(
        workspace: Workspace,
        instance: &Arc<Instance>,
        sandbox: &Arc<Sandbox>,
        approvals: &Arc<Approvals>,
    ) -> Self {
        let workspace = Arc::new(workspace);
        let store = Arc::new(Store::new(&instance.home, workspace.root()));
        let tree = Arc::new(Tree::new(workspace.clone(), sandbox.clone()));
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
            sieves: Sieves::new(workspace.clone(), tree.clone()),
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

    /// The caller, as the one that wants a change to this project's files.
    pub fn requester<'a>(&'a self, caller: &'a Caller) -> ChangeRequester<'a> {
        ChangeRequester { approvals: &self.approvals, workspace: &self.workspace, caller }
    }

    /// Sees to it that no call meets a half-applied patch. Trouble with the store must not keep
    /// files from being read, so it becomes a notice.
    pub fn recover(&self, context: &CallContext) {
        let store = &self.store;
        let settle = || self.note(self.editor.lock(context).map(drop));
        self.first_recovery.call_once(|| {
            if store.exists() {
                settle();
            }
        });
        if store.has_open_commit() {
            settle();
        }
    }

    /// Does ahead of time what the first calls would have to wait for.
    pub fn warm_up(&self) {
        let context = CallContext::default();
        self.recover(&context);
        let (sandbox, settings) = (&self.sandbox, &self.workspace.settings);
        let runs_commands = settings.tier == Tier::Full;
        if runs_commands {
            sandbox.enforcement(settings);
            self.note(self.commands.adopt_orphans());
        }
        self.index.complete(drop);
        if runs_commands {
            self.note(self.checkpoints.refresh(&context).map(drop));
            sandbox.search_path();
        }
        if settings.tier > Tier::Readonly {
            self.note(self.tasks.note_first_sight(&context));
        }
    }

    pub fn prune_in_background(&self) {
        if self.store.exists() && self.checkpoints.claim_pruning() {
            let checkpoints = Arc::clone(&self.checkpoints);
            std::thread::spawn(move || {
                if let Err(error) = checkpoints.prune(&CommandsAndTasks) {
                    tracing::warn!("old records could not be pruned: {}", error.message);
                }
            });
        }
    }

    pub fn take_notices(&self) -> Vec<String> {
        let mut notices = std::mem::take(&mut *self.notices.lock());
        notices.extend(self.editor.take_notices());
        notices
    }

    /// For the next result, where this one had no room for them.
    pub fn keep_notices(&self, notices: Vec<String>) {
        self.notices.lock().extend(notices);
    }

    fn note(&self, outcome: Result<()>) {
        let mut notices = self.notices.lock();
        if let Some(error) = outcome.err().filter(|error| !notices.contains(&error.message)) {
            tracing::warn!("{}", error.message);
            notices.push(error.message);
        }
    }
}

/// Tells pruning what the records of commands and tasks hold on to.
struct CommandsAndTasks;

impl OtherRecords for CommandsAndTasks {
    fn pinned_generations(&self, db: &Connection) -> Result<Vec<Generation>> {
        Ok([exec::pinned_generations(db)?, tasks::pinned_generations(db)?].concat())
    }

    fn size_of(&self, db: &Connection, operation: &Operation) -> Result<u64> {
        exec::output_size(db, operation)
    }
}
