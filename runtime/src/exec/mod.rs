//! Runs the project's commands. Each one needs a permit, runs in the sandbox and is recorded, and
//! its changes to the files can be undone.
//!
//! A command goes through `preparation`, `launch` and `settlement`. While it runs it has a
//! `session`, and consists of one or more programs. Each `program` has a sandbox of its own: the
//! first is what the caller asked for, and the others are started for its `shims`.

mod batch;
mod client_shell;
mod code_hook_guard;
mod commits;
mod consequences;
mod digest;
mod env_files;
mod excerpt;
mod failure_notes;
mod git_guard;
mod git_queue;
mod git_writes;
mod hosts;
mod launch;
mod lookup;
mod needs;
mod output;
mod preparation;
mod program;
mod questions;
mod record;
mod recovery;
mod registries;
mod request;
mod safety_checkpoint;
mod servers;
mod session;
mod settlement;
mod shims;
mod signing;
mod slots;
mod spelling;
mod streams;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{Code, Error, Result};
use workgate_base::instance::Instance;
use workgate_history::History;
use workgate_history::store::Store;
use workgate_history::store::operations::OperationStatus;
use workgate_sandbox::{PendingProcess, Sandbox};
use workgate_workspace::Workspace;
use workgate_workspace::tree::FileList;

pub use self::batch::{EndedCommand, PermittedCommand};
pub use self::client_shell::{ClientLine, LineEnd, OutputSink};
pub use self::digest::OutputMode;
pub use self::excerpt::Excerpt;
use self::git_queue::GitQueue;
use self::launch::{Audience, ReadyCommand};
use self::lookup::InstalledPrograms;
pub use self::output::{CapturedOutput, MAX_CAPTURED_BYTES, Stream};
use self::preparation::PreparedCommand;
pub use self::record::{CommandRecord, commits_after, output_size, running_commands};
pub use self::request::{CommandRequest, Input, Lifetime, allowed_commands};
pub use self::servers::Server;
use self::session::Session;
#[cfg(unix)]
pub use self::shims::is_shim_name;
use self::slots::CommandSlots;
pub use self::slots::MAX_RUNNING_COMMANDS;
use crate::approval::{Approvals, Caller, Confirmation};

/// This service starts, follows and records the commands of one workspace.
pub struct Commands {
    instance: Arc<Instance>,
    sandbox: Arc<Sandbox>,
    approvals: Arc<Approvals>,
    workspace: Arc<Workspace>,
    file_list: Arc<FileList>,
    store: Arc<Store>,
    history: Arc<History>,
    sessions: Sessions,
    git_queue: Arc<GitQueue>,
    installed: InstalledPrograms,
    /// Once a command has run, a process waits here for the next.
    spare_process: Mutex<Option<PendingProcess>>,
}

/// This is what the runtime keeps in memory about the commands that it has started.
#[derive(Default)]
struct Sessions {
    slots: CommandSlots,
    /// The commands of this runtime that have not ended, by id.
    running: Mutex<HashMap<String, Arc<Session>>>,
    /// How many bytes of stdout and of stderr results have covered so far, by command id. An entry
    /// is removed once a result has shown the command's end.
    shown: Mutex<HashMap<String, [usize; 2]>>,
}

impl Commands {
    pub fn new(
        instance: Arc<Instance>,
        sandbox: Arc<Sandbox>,
        approvals: Arc<Approvals>,
        workspace: Arc<Workspace>,
        file_list: Arc<FileList>,
        store: Arc<Store>,
        history: Arc<History>,
    ) -> Self {
        Self {
            instance,
            sandbox,
            approvals,
            workspace,
            file_list,
            store,
            history,
            sessions: Sessions::default(),
            git_queue: Arc::default(),
            installed: InstalledPrograms::default(),
            spare_process: Mutex::default(),
        }
    }

    /// Checks the request, asks for approval if it needs any, and starts the command. Returns the
    /// command's id.
    pub fn start(self: &Arc<Self>, caller: &Caller, request: CommandRequest) -> Result<String> {
        let prepared = self.prepare(request, caller)?;
        if let Some(id) = self.join_repeated_call(&prepared, caller)? {
            return Ok(id);
        }
        let notes = self.refuse_silent_rerun(&prepared.request)?;
        let slot = self.sessions.slots.acquire()?;

        let rule = prepared.rule();
        let describe = || self.consequences(&prepared, &caller.context);
        let workspace = &self.workspace;
        let permit =
            self.approvals.permit(workspace, caller, &prepared.risk, rule.as_ref(), describe)?;
        let start = ReadyCommand { prepared, permit, slot, notes, audience: Audience::Agent };
        Ok(self.launch(start, caller)?.id.clone())
    }

    /// Returns the command's current record.
    pub fn record(&self, id: &str) -> Result<CommandRecord> {
        if self.sessions.get(id).is_none() {
            self.adopt_orphans()?;
        }
        self.store.read(|db| CommandRecord::get(db, id))
    }

    /// Returns standard output and standard error so far. Those of a command that this runtime is
    /// running come from memory, so that it can be followed and killed while the disk is full.
    pub fn outputs(&self, record: &CommandRecord) -> Result<[CapturedOutput; 2]> {
        match self.sessions.get(&record.operation.id) {
            Some(session) => Ok(session.streams.outputs()),
            None => self.store.read(|db| {
                Ok([record.output(db, Stream::Stdout)?, record.output(db, Stream::Stderr)?])
            }),
        }
    }

    /// Returns what `mode` selects of standard output and standard error, in that order. It also
    /// remembers how far each stream had got, so that `OutputMode::Stream` can go on from there.
    pub fn excerpts(&self, record: &CommandRecord, mode: OutputMode) -> Result<[Excerpt; 2]> {
        let [stdout, stderr] = self.outputs(record)?;
        let id = &record.operation.id;
        let mut shown = self.sessions.shown.lock();
        let shown_before = if record.operation.status.is_under_way() {
            shown.insert(id.clone(), [stdout.len(), stderr.len()])
        } else {
            shown.remove(id)
        };
        let [from_stdout, from_stderr] = shown_before.unwrap_or_default();
        Ok([mode.select(&stdout, from_stdout), mode.select(&stderr, from_stderr)])
    }

    /// Blocks until the command has ended or has a question for the agent, `time` has passed, or
    /// the call is over.
    pub fn wait(&self, id: &str, time: Duration, context: &CallContext) -> Result<()> {
        let clock = &self.instance.clock;
        let started = clock.now();
        let time_left = || time.saturating_sub(clock.since(started));
        let own_session = self.sessions.get(id);
        let approval_wait = || {
            let waited = own_session.as_ref().map(|own| own.questions.time_waited(clock.now()));
            waited.unwrap_or_default()
        };

        let waited_before = approval_wait();
        while !time_left().is_zero() && !context.is_over() {
            let interval = time_left().min(POLL_INTERVAL);
            match self.sessions.get(id) {
                Some(session) if session.end.wait(interval) => break,
                Some(session) if session.questions.for_agent().is_some() => break,
                Some(session) => context.report(match session.questions.subject() {
                    Some(_) => "waiting for the user's approval".to_owned(),
                    None => format!("running {}", session.summary),
                }),
                // Another runtime may be running the command, and then only the store can tell.
                None if self.record(id)?.operation.status.is_under_way() => {
                    std::thread::sleep(interval)
                }
                None => break,
            }
        }
        context.add_approval_wait(approval_wait().saturating_sub(waited_before));
        Ok(())
    }

    /// Sends `data` to the command's standard input, and then closes that if `closes` is set.
    pub fn write(&self, id: &str, data: Option<String>, closes: bool) -> Result<()> {
        self.own_session(id)?.streams.write(data, closes)
    }

    /// Stops the command and every process that it started. It is not an error if the command has
    /// already ended.
    pub fn kill(&self, id: &str) -> Result<()> {
        if self.record(id)?.operation.status.is_under_way() {
            self.own_session(id)?.stop(OperationStatus::Cancelled);
        }
        Ok(())
    }

    /// Stops a command whose caller has given up on it. A high-risk command is left to finish,
    /// because it was approved.
    pub fn abandon(&self, id: &str) {
        if let Some(session) = self.sessions.get(id).filter(|session| !session.is_approved()) {
            session.stop(OperationStatus::Cancelled);
        }
    }

    /// Stops every command, and waits up to three seconds in all for their ends to be recorded.
    pub fn shut_down(&self) {
        let sessions = self.sessions.all();
        sessions.iter().for_each(|session| session.stop(OperationStatus::Cancelled));
        let until = Instant::now() + Duration::from_secs(3);
        for session in sessions {
            session.end.wait(until.saturating_duration_since(Instant::now()));
        }
    }

    /// Returns the id of the running command whose call this one repeats, if that must not run
    /// twice.
    ///
    /// A client that timed out repeats its call, but the person approved only one run. And a call
    /// that got a command's question is repeated with the answer.
    fn join_repeated_call(
        &self,
        prepared: &PreparedCommand,
        caller: &Caller,
    ) -> Result<Option<String>> {
        let key = prepared.request.key();
        let is_repeated = |session: &Arc<Session>| {
            session.key == key && (session.is_approved() || session.questions.subject().is_some())
        };
        if let Some(session) = self.sessions.all().into_iter().find(is_repeated) {
            session.questions.confirm(caller);
            return Ok(Some(session.id.clone()));
        }

        let is_late_answer = match caller.confirmation {
            Some(Confirmation::Token(_)) => prepared.request.is_shell_line,
            Some(Confirmation::Declined) => true,
            None => false,
        };
        if is_late_answer && !prepared.risk.is_high() {
            let message = "the command that asked is no longer waiting, so nothing was done";
            let hint =
                "operation_read shows how it ended. To run it again, leave out confirmToken.";
            return Err(Error::new(Code::ApprovalDenied, message, hint));
        }
        Ok(None)
    }

    /// Returns the session of a command that this runtime is running, or an error that says why
    /// there is none.
    fn own_session(&self, id: &str) -> Result<Arc<Session>> {
        if let Some(session) = self.sessions.get(id) {
            return Ok(session);
        }
        let (state, hint) = match self.record(id)?.operation.status {
            status if status.is_under_way() => {
                ("belongs to another client", "Only that one controls it.")
            }
            _ => ("has ended", "action=read still gives its output."),
        };
        Err(Error::new(Code::Conflict, format!("the command {id} {state}"), hint))
    }
}

impl Sessions {
    fn get(&self, id: &str) -> Option<Arc<Session>> {
        self.running.lock().get(id).cloned()
    }

    fn all(&self) -> Vec<Arc<Session>> {
        self.running.lock().values().cloned().collect()
    }
}
