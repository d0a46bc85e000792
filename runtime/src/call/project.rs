//! Builds the services that work on one workspace, and does their upkeep: recovery, warming up and
//! pruning.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;
use workgate_base::config::Tier;
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::instance::Instance;
use workgate_code::index::Index;
use workgate_code::lsp::LanguageServers;
use workgate_history::edit::Editor;
use workgate_history::record::RunningCommand;
use workgate_history::store::Store;
use workgate_history::store::operations::Operation;
use workgate_history::{History, OtherRecords};
use workgate_sandbox::Sandbox;
use workgate_workspace::search::TrigramFilters;
use workgate_workspace::tree::FileList;
use workgate_workspace::{LastLink, Workspace};

use crate::approval::{Approvals, Caller, ChangeRequester};
use crate::exec::Commands;
use crate::review::FeedbackBox;
use crate::tasks::{CodeServices, Tasks};
use crate::{exec, tasks};

/// How long a call waits for a commit that is under way, before it says who is making it.
const OPEN_COMMIT_WAIT: Duration = Duration::from_secs(5);

/// How long shutting down waits for a commit in progress. If the commit takes longer, the next
/// start rolls it back.
const SHUTDOWN_COMMIT_TIMEOUT: Duration = Duration::from_secs(2);

/// A project is one workspace together with all the services that work on it.
pub struct Project {
    pub workspace: Arc<Workspace>,
    pub file_list: Arc<FileList>,
    pub trigram_filters: Arc<TrigramFilters>,
    pub index: Arc<Index>,
    pub language_servers: Arc<LanguageServers>,
    pub store: Arc<Store>,
    pub editor: Arc<Editor>,
    pub history: Arc<History>,
    pub commands: Arc<Commands>,
    pub tasks: Arc<Tasks>,
    pub feedback: FeedbackBox,
    sandbox: Arc<Sandbox>,
    approvals: Arc<Approvals>,
    /// Whether the journal is known to hold no commit from before this runtime started. Later ones
    /// leave a mark that is quicker to check.
    is_journal_checked: Mutex<bool>,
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
        let file_list = Arc::new(FileList::new(workspace.clone(), sandbox.clone()));
        let trigram_filters = Arc::new(TrigramFilters::new(workspace.clone(), file_list.clone()));
        let index = Arc::new(Index::new(
            workspace.clone(),
            file_list.clone(),
            trigram_filters.clone(),
            store.folder(),
        ));
        let history = Arc::new(History::new(
            workspace.clone(),
            file_list.clone(),
            store.clone(),
            Arc::new(CommandAndTaskRecords(instance.clone())),
            instance.clock.clone(),
        ));
        let commands = Arc::new(Commands::new(
            instance.clone(),
            sandbox.clone(),
            approvals.clone(),
            workspace.clone(),
            file_list.clone(),
            store.clone(),
            history.clone(),
        ));
        let language_servers = Arc::new(LanguageServers::new(
            workspace.clone(),
            file_list.clone(),
            sandbox.clone(),
            instance.home.clone(),
            instance.clock.clone(),
        ));
        let tasks = Arc::new(Tasks::new(
            instance.clone(),
            workspace.clone(),
            file_list.clone(),
            store.clone(),
            history.clone(),
            commands.clone(),
            CodeServices { index: index.clone(), servers: language_servers.clone() },
        ));

        Self {
            trigram_filters,
            workspace,
            file_list,
            index,
            language_servers,
            feedback: FeedbackBox::new(store.clone()),
            store,
            editor: history.editor(),
            history,
            commands,
            tasks,
            sandbox: sandbox.clone(),
            approvals: approvals.clone(),
            is_journal_checked: Mutex::new(false),
            notices: Mutex::default(),
        }
    }

    /// Returns the caller as the requester of a change to this project's files.
    pub fn requester<'a>(&'a self, caller: &'a Caller) -> ChangeRequester<'a> {
        ChangeRequester { approvals: &self.approvals, workspace: &self.workspace, caller }
    }

    /// Waits for a commit that is under way, or settles one that was interrupted, so that no call
    /// meets a half-applied patch. A call that reads `only_file` need not wait for a commit that
    /// leaves it alone. An error in the store must not keep files from being read, so it becomes a
    /// notice.
    pub fn recover(&self, only_file: Option<&str>, context: &CallContext) -> Result<()> {
        if !self.has_commit_from_before() && !self.store.has_open_commit() {
            return Ok(());
        }
        let may_go_on = only_file.is_some_and(|path| self.is_untouched_file(path));
        let patience = context.within(if may_go_on { Duration::ZERO } else { OPEN_COMMIT_WAIT });

        // Taking the write lock is what settles the commit. The lock is released at once.
        let outcome = self.editor.lock(&patience).map(drop);
        if outcome.is_ok() || !patience.is_over() {
            *self.is_journal_checked.lock() = true;
            self.add_notice_on_error(outcome);
        } else if !may_go_on && self.store.has_open_commit() {
            return Err(Error::new(
                Code::Conflict,
                format!("{} is in the middle of a change to the files", self.store.lock_holder()),
                "Try again. If that process is suspended, ask the user to resume it, or to end it, \
                 which rolls the change back.",
            ));
        }
        Ok(())
    }

    /// Does ahead of time what the first calls would have to wait for.
    pub fn warm_up(&self) {
        let context = CallContext::default();
        // The calls themselves report a commit that does not end.
        let _ = self.recover(None, &context);

        let settings = &self.workspace.settings;
        let runs_commands = settings.tier == Tier::Full;
        let makes_changes = settings.tier > Tier::Readonly;
        if runs_commands {
            // The sandbox remembers this answer, as it does the search path below.
            self.sandbox.enforcement(settings);
            self.add_notice_on_error(self.commands.adopt_orphans());
        }
        // A large tree's index takes much longer than its first copy, which commands wait for.
        if makes_changes && self.history.is_large() {
            self.add_notice_on_error(self.history.record(&context).map(drop));
        }
        self.index.update_fully(drop);
        if makes_changes {
            self.add_notice_on_error(self.history.record(&context).map(drop));
        }
        if runs_commands {
            self.sandbox.search_path();
        }
        if makes_changes {
            self.add_notice_on_error(self.tasks.ensure_workspace_start(&context));
            self.add_notice_on_error(self.history.copy_clean_files());
        }
    }

    /// Ends the commands, lets a commit in progress finish, and closes the databases.
    pub fn shut_down(&self) {
        self.commands.shut_down();
        if self.store.has_open_commit() {
            // The write lock becomes free when the commit is done.
            let _ = self.editor.lock(&CallContext::with_timeout(SHUTDOWN_COMMIT_TIMEOUT));
        }
        self.store.close();
        self.index.close();
    }

    /// Starts a thread that deletes old records, if pruning is due.
    pub fn prune_in_background(&self) {
        if self.store.exists() && self.history.claim_pruning() {
            let history = Arc::clone(&self.history);
            std::thread::spawn(move || {
                if let Err(error) = history.prune() {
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

    fn has_commit_from_before(&self) -> bool {
        let mut is_checked = self.is_journal_checked.lock();
        if !*is_checked {
            let found = if self.store.exists() { self.editor.has_journal() } else { Ok(false) };
            *is_checked = !matches!(found, Ok(true));
            self.add_notice_on_error(found.map(drop));
        }
        !*is_checked
    }

    /// Whether the open commit changes neither this file nor the way to it.
    fn is_untouched_file(&self, path: &str) -> bool {
        let check = || -> Result<bool> {
            let named = self.workspace.path(path)?;
            let real = self.workspace.resolve(&named, LastLink::Follow)?;
            Ok(self.workspace.existing_stamp(&real)?.is_file()
                && !self.editor.is_in_open_commit(&named)?
                && !self.editor.is_in_open_commit(&real)?)
        };
        check().unwrap_or(false)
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

/// This answers the `history` crate's questions about commands and tasks.
struct CommandAndTaskRecords(Arc<Instance>);

impl OtherRecords for CommandAndTaskRecords {
    fn running_commands(&self, db: &Connection) -> Result<Vec<RunningCommand>> {
        exec::running_commands(db, &self.0)
    }

    fn active_task(&self, db: &Connection) -> Result<Option<String>> {
        tasks::active_task_id(db)
    }

    fn size_of(&self, db: &Connection, operation: &Operation) -> Result<u64> {
        exec::output_size(db, operation)
    }
}
