//! Runs the project's commands. Each one needs a permit, runs in the sandbox and is recorded, and
//! its changes to the files can be undone.
//!
//! A command goes through `preparation`, then `session` while it runs, then `settlement`.

mod batch;
mod commits;
mod consequences;
mod digest;
mod excerpt;
mod git_guard;
mod hook_guard;
mod output;
mod preparation;
mod record;
mod recovery;
mod session;
mod settlement;
mod slots;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::instance::Instance;
use workgate_history::History;
use workgate_history::store::Store;
use workgate_history::store::operations::OperationStatus;
use workgate_sandbox::Sandbox;
use workgate_workspace::tree::FileList;
use workgate_workspace::{Workspace, WorkspacePath};

pub use self::batch::PermittedCommand;
pub use self::digest::OutputMode;
pub use self::excerpt::Excerpt;
pub use self::output::{CapturedOutput, MAX_CAPTURED_BYTES, Stream};
pub use self::preparation::allowed_commands;
pub use self::record::{CommandRecord, commits_after, output_size, running_commands};
use self::session::Session;
use self::slots::CommandSlots;
pub use self::slots::MAX_RUNNING_COMMANDS;
use crate::approval::{Approvals, Caller};

/// This service starts, follows and records the commands of one workspace.
pub struct Commands {
    instance: Arc<Instance>,
    sandbox: Arc<Sandbox>,
    approvals: Arc<Approvals>,
    workspace: Arc<Workspace>,
    tree: Arc<FileList>,
    store: Arc<Store>,
    history: Arc<History>,
    sessions: Sessions,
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

/// A `CommandRequest` is a command as a caller asks for it, before anything has been checked.
pub struct CommandRequest {
    /// The program's name, then its arguments.
    pub words: Vec<String>,
    pub cwd: WorkspacePath,
    pub variables: BTreeMap<String, String>,
    pub stdin: Option<String>,
    pub keeps_stdin_open: bool,
    pub wants_network: bool,
    /// How long the command may run. It is `None` for a server, which runs until it is stopped.
    pub time_limit: Option<Duration>,
}

impl CommandRequest {
    /// Returns a hash that is equal for requests that would do the same thing, however long their
    /// callers are willing to wait.
    pub fn key(&self) -> Hash {
        Hash::of(format!(
            "{:?}",
            (&self.words, &self.cwd, &self.variables, &self.stdin, self.wants_network)
        ))
    }

    /// Returns the command line as a person would type it into a shell.
    pub fn line(&self) -> String {
        let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let cd = (!self.cwd.is_root()).then(|| format!("cd {} &&", quote(&self.cwd.to_string())));
        let variables =
            self.variables.iter().map(|(name, value)| format!("{name}={}", quote(value)));
        let words = self.words.iter().map(|word| quote(word));
        cd.into_iter().chain(variables).chain(words).collect::<Vec<_>>().join(" ")
    }
}

impl Commands {
    pub fn new(
        instance: Arc<Instance>,
        sandbox: Arc<Sandbox>,
        approvals: Arc<Approvals>,
        workspace: Arc<Workspace>,
        tree: Arc<FileList>,
        store: Arc<Store>,
        history: Arc<History>,
    ) -> Self {
        let sessions = Sessions::default();
        Self { instance, sandbox, approvals, workspace, tree, store, history, sessions }
    }

    /// Checks the request, asks for approval if it needs any, and starts the command. Returns the
    /// command's id.
    pub fn start(self: &Arc<Self>, caller: &Caller, request: CommandRequest) -> Result<String> {
        let prepared = self.prepare(&request)?;
        // A client that timed out repeats its call, but the person approved only one run. The
        // repeated call therefore joins the command that is running.
        let find_duplicate =
            || self.sessions.find(|session| session.approved_as == Some(request.key()));
        if let Some(duplicate) = find_duplicate() {
            return Ok(duplicate.id.clone());
        }
        let rerun_notes = self.refuse_silent_rerun(&request)?;
        let slot = self.sessions.slots.acquire()?;

        let rule = prepared.rule(&request);
        let describe = || self.consequences(&request, &prepared, &caller.context);
        let workspace = &self.workspace;
        let permit =
            self.approvals.permit(workspace, caller, &prepared.risk, Some(&rule), describe)?;
        self.launch(request, prepared, &permit, slot, rerun_notes, caller)
    }

    /// Returns the command's current record, having first stored all of its output so far.
    pub fn record(&self, id: &str) -> Result<CommandRecord> {
        match self.sessions.get(id) {
            Some(session) => session.flush(&self.store)?,
            None => self.adopt_orphans()?,
        }
        self.store.read(|db| CommandRecord::get(db, id))
    }

    /// Returns what `mode` selects of standard output and standard error, in that order. It also
    /// remembers how far each stream had got, so that `OutputMode::Stream` can go on from there.
    pub fn excerpts(&self, record: &CommandRecord, mode: OutputMode) -> Result<[Excerpt; 2]> {
        let [stdout, stderr] = self.store.read(|db| {
            Ok([record.output(db, Stream::Stdout)?, record.output(db, Stream::Stderr)?])
        })?;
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

    /// Blocks until the command has ended, `time` has passed, or the call is over.
    pub fn wait(&self, id: &str, time: Duration, context: &CallContext) -> Result<()> {
        let clock = &self.instance.clock;
        let started = clock.now();
        let time_left = || time.saturating_sub(clock.since(started));
        while !time_left().is_zero() && !context.is_over() {
            let interval = time_left().min(POLL_INTERVAL);
            match self.sessions.get(id) {
                Some(session) if session.wait(interval) => break,
                Some(session) => context.report(format!("running {}", session.summary)),
                // Another runtime may be running the command, and then only the store can tell.
                None if self.record(id)?.operation.status.is_under_way() => {
                    std::thread::sleep(interval)
                }
                None => break,
            }
        }
        Ok(())
    }

    /// Sends `data` to the command's standard input, and then closes that if `closes` is set.
    pub fn write(&self, id: &str, data: Option<String>, closes: bool) -> Result<()> {
        self.own_session(id)?.write(data, closes)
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
        if let Some(session) = self.sessions.get(id).filter(|session| session.approved_as.is_none())
        {
            session.stop(OperationStatus::Cancelled);
        }
    }

    /// Stops every command, and waits up to three seconds in all for their ends to be recorded.
    pub fn shut_down(&self) {
        let sessions: Vec<_> = self.sessions.running.lock().values().cloned().collect();
        sessions.iter().for_each(|session| session.stop(OperationStatus::Cancelled));
        let until = Instant::now() + Duration::from_secs(3);
        for session in sessions {
            session.wait(until.saturating_duration_since(Instant::now()));
        }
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

    fn find(&self, predicate: impl Fn(&Session) -> bool) -> Option<Arc<Session>> {
        self.running.lock().values().find(|session| predicate(session)).cloned()
    }
}
