//! Runs of the project's commands: permitted, confined, recorded and undoable.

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

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::instance::Instance;
use workgate_history::checkpoints::Checkpoints;
use workgate_history::store::Store;
use workgate_history::store::operations::Status;
use workgate_sandbox::Sandbox;
use workgate_workspace::tree::Tree;
use workgate_workspace::{Workspace, WorkspacePath};

pub use self::batch::Permitted;
pub use self::digest::OutputMode;
pub use self::excerpt::Excerpt;
pub use self::output::{KEPT_BYTES, Kept, Stream};
pub use self::preparation::allowed_commands;
pub use self::record::{Record, commits_after, output_size, patches_after, pinned_generations};
use self::session::Session;
use crate::approval::{Approvals, Caller};

pub const MOST_AT_ONCE: usize = 100;

/// Starts, follows and records the commands of one workspace.
pub struct Commands {
    instance: Arc<Instance>,
    sandbox: Arc<Sandbox>,
    approvals: Arc<Approvals>,
    workspace: Arc<Workspace>,
    tree: Arc<Tree>,
    store: Arc<Store>,
    checkpoints: Arc<Checkpoints>,
    sessions: Sessions,
}

#[derive(Default)]
struct Sessions {
    seats: Mutex<Seat>,
    /// The commands of this runtime that have not ended, by id.
    running: Mutex<HashMap<String, Arc<Session>>>,
    /// How much of each stream results have covered, until one has shown the command's end.
    shown: Mutex<HashMap<String, [usize; 2]>>,
}

/// Each copy counts as one command.
type Seat = Arc<()>;

/// A command as a caller asks for it.
pub struct Request {
    /// The program's name, then its arguments.
    pub words: Vec<String>,
    pub cwd: WorkspacePath,
    pub variables: BTreeMap<String, String>,
    pub stdin: Option<String>,
    pub keeps_stdin_open: bool,
    pub wants_network: bool,
    /// `None` for a server, which runs until it is stopped.
    pub time_limit: Option<Duration>,
}

impl Request {
    /// Equal for requests that would do the same, however long their callers care to wait.
    pub fn key(&self) -> Hash {
        Hash::of(format!(
            "{:?}",
            (&self.words, &self.cwd, &self.variables, &self.stdin, self.wants_network)
        ))
    }

    /// As a person would type it.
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
        tree: Arc<Tree>,
        store: Arc<Store>,
        checkpoints: Arc<Checkpoints>,
    ) -> Self {
        let sessions = Sessions::default();
        Self { instance, sandbox, approvals, workspace, tree, store, checkpoints, sessions }
    }

    /// Checks, asks if it must, and starts the command. Returns its id.
    pub fn start(self: &Arc<Self>, caller: &Caller, request: Request) -> Result<String> {
        let prepared = self.prepare(&request)?;
        // A client that timed out repeats its call, but the person approved one run.
        let twin = || self.sessions.find(|session| session.approved_as == Some(request.key()));
        if let Some(twin) = twin() {
            return Ok(twin.id.clone());
        }
        let earlier_run = self.refuse_silent_rerun(&request)?;
        let seat = self.sessions.take_seat()?;

        let rule = prepared.rule(&request);
        let describe = || self.consequences(&request, &prepared, &caller.context);
        let workspace = &self.workspace;
        let permit =
            self.approvals.permit(workspace, caller, &prepared.risk, Some(&rule), describe)?;
        self.launch(request, prepared, &permit, (seat, earlier_run), &caller.context)
    }

    /// The command's record as it is now, with all output so far.
    pub fn record(&self, id: &str) -> Result<Record> {
        match self.sessions.get(id) {
            Some(session) => session.flush(&self.store)?,
            None => self.adopt_orphans()?,
        }
        self.store.read(|db| Record::get(db, id))
    }

    /// What the mode selects of standard output and standard error.
    pub fn excerpts(&self, record: &Record, mode: OutputMode) -> Result<[Excerpt; 2]> {
        let [stdout, stderr] = self.store.read(|db| {
            Ok([record.output(db, Stream::Stdout)?, record.output(db, Stream::Stderr)?])
        })?;
        let (id, mut shown) = (&record.operation.id, self.sessions.shown.lock());
        let before = match record.operation.status.is_under_way() {
            true => shown.insert(id.clone(), [stdout.len(), stderr.len()]),
            false => shown.remove(id),
        };
        let [from_stdout, from_stderr] = before.unwrap_or_default();
        Ok([mode.select(&stdout, from_stdout), mode.select(&stderr, from_stderr)])
    }

    /// Returns when the command has ended, after `time`, or when the call is over.
    pub fn wait(&self, id: &str, time: Duration, context: &CallContext) -> Result<()> {
        let clock = &self.instance.clock;
        let started = clock.now();
        let time_left = || time.saturating_sub(clock.since(started));
        while !time_left().is_zero() && !context.is_over() {
            let nap = time_left().min(POLL_INTERVAL);
            match self.sessions.get(id) {
                Some(session) if session.wait(nap) => break,
                Some(session) => context.report(format!("running {}", session.summary)),
                // It may be another runtime's.
                None if self.record(id)?.operation.status.is_under_way() => std::thread::sleep(nap),
                None => break,
            }
        }
        Ok(())
    }

    pub fn write(&self, id: &str, data: Option<String>, closes: bool) -> Result<()> {
        self.own_session(id)?.write(data, closes)
    }

    /// Ends the command with all that it started. One that has ended already is no error.
    pub fn kill(&self, id: &str) -> Result<()> {
        if self.record(id)?.operation.status.is_under_way() {
            self.own_session(id)?.stop(Status::Cancelled);
        }
        Ok(())
    }

    /// A caller has given up on the command. One that a person approved is left to finish.
    pub fn abandon(&self, id: &str) {
        if let Some(session) = self.sessions.get(id).filter(|session| session.approved_as.is_none())
        {
            session.stop(Status::Cancelled);
        }
    }

    /// Ends every command, and gives each a moment to be recorded.
    pub fn shut_down(&self) {
        let sessions: Vec<_> = self.sessions.running.lock().values().cloned().collect();
        sessions.iter().for_each(|session| session.stop(Status::Cancelled));
        let until = Instant::now() + Duration::from_secs(3);
        for session in sessions {
            session.wait(until.saturating_duration_since(Instant::now()));
        }
    }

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
    /// Taken before a command starts, so that calls that come at once cannot pass the limit.
    fn take_seat(&self) -> Result<Seat> {
        let seats = self.seats.lock();
        if Arc::strong_count(&seats) <= MOST_AT_ONCE {
            return Ok(Arc::clone(&seats));
        }
        Err(Error::new(
            Code::TooLarge,
            format!("{MOST_AT_ONCE} commands are running, which is the limit"),
            "End some with session_control and action=kill.",
        ))
    }
    fn get(&self, id: &str) -> Option<Arc<Session>> {
        self.running.lock().get(id).cloned()
    }

    fn find(&self, is_it: impl Fn(&Session) -> bool) -> Option<Arc<Session>> {
        self.running.lock().values().find(|session| is_it(session)).cloned()
    }
}
