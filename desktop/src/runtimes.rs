//! Finds and polls every runtime that uses this Workgate home, whoever started it.
//!
//! The app keeps three connections to each: for requests, for status, and for `computer_use` jobs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tauri::AppHandle;
use workgate_ipc_proto::{
    ApprovalAnswer, ApprovalRequest, PanelQuery, PanelReply, Query, Reply, RuntimeConnection,
    RuntimeStatus, runtime_sockets,
};

/// How long a runtime may hold back its reply to a poll for requests or jobs.
const LONG_POLL_MS: u32 = 30_000;

const STATUS_INTERVAL: Duration = Duration::from_secs(1);

/// The live runtimes, each with the status and the waiting requests that it last reported.
#[derive(Default)]
pub struct RuntimeRegistry {
    /// The state of each runtime, keyed by the path of its socket.
    runtimes: Mutex<BTreeMap<PathBuf, RuntimeState>>,
    /// This is notified after every update of a runtime's state.
    state_changed: Condvar,
    /// The workspaces of newly found runtimes, until [`Self::take_new_workspaces`] collects them.
    new_workspaces: Mutex<Vec<String>>,
}

/// What one runtime last reported.
#[derive(Default)]
struct RuntimeState {
    /// The status is `None` before the runtime's first reply, and after its socket has closed.
    status: Option<RuntimeStatus>,
    requests: Vec<ApprovalRequest>,
}

impl RuntimeRegistry {
    /// Looks for runtimes that are not known yet, and starts a thread to follow each.
    pub fn discover(self: &Arc<Self>, run_folder: &Path, app: &AppHandle) {
        for socket in runtime_sockets(run_folder) {
            let is_known = self.runtimes.lock().contains_key(&socket);
            if is_known || !is_listening(&socket) {
                continue;
            }
            self.runtimes.lock().insert(socket.clone(), RuntimeState::default());

            let registry = Arc::clone(self);
            let app = app.clone();
            std::thread::spawn(move || registry.follow(&socket, &app));
        }
    }

    /// Returns the waiting requests of all runtimes, oldest first.
    pub fn requests(&self) -> Vec<ApprovalRequest> {
        sorted_requests(&self.runtimes.lock())
    }

    /// Blocks until the waiting requests differ from `seen`, and returns them, oldest first.
    pub fn wait_for_changed_requests(&self, seen: &[ApprovalRequest]) -> Vec<ApprovalRequest> {
        let mut runtimes = self.runtimes.lock();
        loop {
            let requests = sorted_requests(&runtimes);
            if !have_same_ids(&requests, seen) {
                return requests;
            }
            self.state_changed.wait(&mut runtimes);
        }
    }

    /// Sends an answer to the runtime that holds the request. An answer that comes too late is
    /// dropped without an error, because the runtime has refused the request by then.
    pub fn answer(&self, id: &str, answer: ApprovalAnswer) -> Result<(), String> {
        let holds_request =
            |runtime: &RuntimeState| runtime.requests.iter().any(|request| request.id == id);
        let query = Query::Answer { id: id.to_owned(), answer };
        for socket in self.sockets_where(holds_request) {
            ask_once(&socket, &query)?;
        }
        Ok(())
    }

    pub fn sockets_serving(&self, workspace: &str) -> Vec<PathBuf> {
        self.sockets_where(|runtime| runtime.status_for(workspace).is_some())
    }

    pub fn all_sockets(&self) -> Vec<PathBuf> {
        self.sockets_where(|_| true)
    }

    /// Returns the status of each runtime that serves the workspace, those with clients first.
    pub fn statuses_serving(&self, workspace: &str) -> Vec<RuntimeStatus> {
        let mut statuses: Vec<_> = self
            .runtimes
            .lock()
            .values()
            .filter_map(|runtime| runtime.status_for(workspace))
            .collect();
        statuses.sort_by_key(|status| status.clients.is_empty());
        statuses
    }

    /// Whether a command of some runtime is serving at this address.
    pub fn has_dev_server(&self, url: &str) -> bool {
        let runtimes = self.runtimes.lock();
        let statuses = runtimes.values().filter_map(|runtime| runtime.status.as_ref());
        let workspaces = statuses.flat_map(|status| &status.workspaces);
        workspaces.flat_map(|workspace| &workspace.dev_servers).any(|server| server.url == url)
    }

    /// Returns the workspaces of the runtimes that have appeared since the last call.
    pub fn take_new_workspaces(&self) -> Vec<String> {
        std::mem::take(&mut self.new_workspaces.lock())
    }

    fn sockets_where(&self, is_wanted: impl Fn(&RuntimeState) -> bool) -> Vec<PathBuf> {
        let runtimes = self.runtimes.lock();
        runtimes
            .iter()
            .filter(|(_, runtime)| is_wanted(runtime))
            .map(|(socket, _)| socket.clone())
            .collect()
    }

    /// Polls one runtime until its socket stops listening, and then forgets it.
    ///
    /// The status, the screen jobs and the approval requests each have a connection of their own,
    /// so that nothing holds up a request.
    fn follow(&self, socket: &Path, app: &AppHandle) {
        std::thread::scope(|threads| {
            threads.spawn(|| {
                keep_connected(socket, |connection| self.follow_status(socket, connection, app));
            });
            threads.spawn(|| {
                keep_connected(socket, |connection| self.follow_jobs(connection, app));
            });
            keep_connected(socket, |connection| self.follow_requests(socket, connection));
            self.update(socket, |runtime| runtime.status = None);
        });
        self.runtimes.lock().remove(socket);
    }

    /// Keeps a runtime's waiting requests up to date, until the connection fails.
    fn follow_requests(&self, socket: &Path, mut connection: RuntimeConnection) {
        let mut seen = None;
        while let Ok(Reply::Requests { revision, requests }) =
            connection.ask(&Query::Poll { seen, wait_ms: LONG_POLL_MS })
        {
            seen = Some(revision);
            self.update(socket, |runtime| runtime.requests = requests);
        }
        self.update(socket, |runtime| runtime.requests.clear());
    }

    /// Keeps a runtime's status up to date, until the connection fails.
    fn follow_status(&self, socket: &Path, mut connection: RuntimeConnection, app: &AppHandle) {
        let query = Query::Panel { query: PanelQuery::Status };
        while let Ok(Reply::Panel { reply: PanelReply::Status { runtime: status } }) =
            connection.ask(&query)
        {
            self.record_status(socket, status);
            std::thread::sleep(STATUS_INTERVAL);

            // Nobody sees the status while the window is hidden, so the runtime is not asked.
            while !crate::window::is_shown(app) && is_listening(socket) {
                std::thread::sleep(STATUS_INTERVAL);
            }
        }
    }

    /// Performs a runtime's `computer_use` jobs, until the connection fails.
    fn follow_jobs(&self, mut connection: RuntimeConnection, app: &AppHandle) {
        let query = Query::NextJob { wait_ms: LONG_POLL_MS };
        while let Ok(Reply::Job { job }) = connection.ask(&query) {
            if let Some(job) = job {
                let outcome = crate::screen::perform(&job, self, app);
                // An error can be ignored: if the runtime is gone, the next poll fails too.
                let _ = connection.ask(&Query::JobDone { id: job.id, outcome });
            }
        }
    }

    /// Stores a runtime's status, and reports the workspaces that it has not had before as new,
    /// unless the runtime is one of the app's own stand-ins.
    fn record_status(&self, socket: &Path, status: RuntimeStatus) {
        self.update(socket, |runtime| {
            if !status.is_stand_in() {
                let paths = status.workspaces.iter().map(|workspace| workspace.path.clone());
                let new_paths = paths.filter(|path| runtime.status_for(path).is_none());
                self.new_workspaces.lock().extend(new_paths);
            }
            runtime.status = Some(status);
        });
    }

    fn update(&self, socket: &Path, change: impl FnOnce(&mut RuntimeState)) {
        if let Some(runtime) = self.runtimes.lock().get_mut(socket) {
            change(runtime);
        }
        self.state_changed.notify_all();
    }
}

/// Sends a page's query to the runtime at this socket, over a new connection.
pub fn ask_panel(socket: &Path, query: PanelQuery) -> Result<PanelReply, String> {
    into_panel_reply(ask_once(socket, &Query::Panel { query })?)
}

/// Unwraps the reply to a page's query. Any other reply becomes a message for the person.
pub fn into_panel_reply(reply: Reply) -> Result<PanelReply, String> {
    match reply {
        Reply::Panel { reply } => Ok(reply),
        Reply::Refused { reason } => Err(reason),
        _ => Err("The runtime's reply makes no sense. It may be of another version.".to_owned()),
    }
}

impl RuntimeState {
    /// Returns the runtime's status with every other workspace left out, or `None` if the runtime
    /// does not serve this workspace.
    fn status_for(&self, workspace: &str) -> Option<RuntimeStatus> {
        let status = self.status.as_ref()?;
        let served = status.workspaces.iter().find(|served| served.path == workspace)?;
        Some(RuntimeStatus { workspaces: vec![served.clone()], ..status.clone() })
    }
}

/// Calls `use_connection` with one connection after another, for as long as the socket listens. A
/// failed connection does not mean that the runtime is gone, since it may only be suspended.
fn keep_connected(socket: &Path, use_connection: impl Fn(RuntimeConnection)) {
    while let Ok(connection) = RuntimeConnection::connect(socket) {
        use_connection(connection);
        std::thread::sleep(crate::POLL_INTERVAL);
    }
}

fn is_listening(socket: &Path) -> bool {
    RuntimeConnection::connect(socket).is_ok()
}

/// Sends one query over a new connection.
fn ask_once(socket: &Path, query: &Query) -> Result<Reply, String> {
    let reply = RuntimeConnection::connect(socket).and_then(|mut connection| connection.ask(query));
    reply.map_err(|error| format!("The runtime does not answer: {error}"))
}

/// Gathers the requests of all runtimes. Every request has the same lifetime, so the order of
/// expiry is also the order of age.
fn sorted_requests(runtimes: &BTreeMap<PathBuf, RuntimeState>) -> Vec<ApprovalRequest> {
    let mut requests: Vec<_> =
        runtimes.values().flat_map(|runtime| runtime.requests.clone()).collect();
    requests.sort_by_key(|request| request.expires_at);
    requests
}

fn have_same_ids(left: &[ApprovalRequest], right: &[ApprovalRequest]) -> bool {
    let left_ids = left.iter().map(|request| &request.id);
    let right_ids = right.iter().map(|request| &request.id);
    left_ids.eq(right_ids)
}
