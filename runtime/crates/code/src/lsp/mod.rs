//! Language servers: started on demand in the sandbox, told of every change, and stopped when idle.

mod connection;
mod diagnostics;
mod launch;
mod questions;
mod session;
mod table;

use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::clock::Clock;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{Code, Error};
use workgate_sandbox::Sandbox;
use workgate_workspace::tree::Tree;
use workgate_workspace::{Workspace, WorkspacePath};

use self::launch::Launcher;
pub use self::questions::{Finding, Severity, Source};
pub use self::session::{Answer, Session, Unanswered};
use self::table::Server;

const READINESS_LASTS: Duration = Duration::from_secs(20);

pub struct LanguageServers {
    last_readiness: Mutex<Option<(Instant, Vec<Readiness>)>>,
    workspace: Arc<Workspace>,
    tree: Arc<Tree>,
    sandbox: Arc<Sandbox>,
    clock: Clock,
    slots: OnceLock<Vec<(Server, Arc<Slot>)>>,
}

type Slot = Mutex<Option<Session>>;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Readiness {
    pub languages: String,
    pub state: State,
    /// For a missing one, the command that installs it.
    pub install: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Missing,
    Installed,
    Running,
}

impl LanguageServers {
    pub fn new(
        workspace: Arc<Workspace>,
        tree: Arc<Tree>,
        sandbox: Arc<Sandbox>,
        clock: Clock,
    ) -> Self {
        Self {
            workspace,
            tree,
            sandbox,
            clock,
            slots: OnceLock::new(),
            last_readiness: Mutex::default(),
        }
    }

    /// Lends out the file's server, which has heard of every change and has been shown the file.
    pub fn with<T>(
        &self,
        source: Source<'_>,
        context: &CallContext,
        work: impl Fn(&mut Session) -> Answer<T>,
    ) -> Answer<T> {
        let (server, slot) = self.slot_for(source.path).ok_or_else(|| {
            Error::new(
                Code::LspUnavailable,
                format!("no language server is known for {}", source.path),
                "The user can name one with --language-server .EXTENSION=COMMAND.",
            )
        })?;
        let mut held = loop {
            match slot.try_lock_for(POLL_INTERVAL) {
                Some(held) => break held,
                None if context.is_over() => return Err(Unanswered::StillLoading),
                None => {}
            }
        };
        context.report(format!("waiting for the language server for {}", server.languages));

        loop {
            held.take_if(|session| !session.catch_up(&self.tree));
            let is_new = held.is_none();
            let session = match &mut *held {
                Some(session) => session,
                None => {
                    let session = Session::start(self.workspace.clone(), &self.launcher(), server)?;
                    stop_when_idle(
                        Arc::downgrade(slot),
                        session.connection.heard.clone(),
                        self.idle_time(),
                        self.clock.clone(),
                    );
                    held.insert(session)
                }
            };

            let answer =
                session.wait_until(context, |heard| heard.capabilities.is_some()).and_then(|()| {
                    session.show(source.path, source.text);
                    work(session)
                });
            session.last_use = self.clock.now();
            // One that was found to have crashed gets a second life at once.
            if is_new || answer.is_ok() || !session.connection.heard.lock().has_ended {
                return answer;
            }
        }
    }

    /// Its languages, as [`Readiness::languages`] has them.
    pub fn server_name(&self, path: &WorkspacePath) -> Option<&str> {
        self.slot_for(path).map(|(server, _)| server.languages.as_str())
    }

    /// What the silence of the file's server does not vouch for.
    pub fn caveat(&self, path: &WorkspacePath) -> Option<&str> {
        self.slot_for(path)?.0.caveat.as_deref()
    }

    /// For those who poll. Looking for the servers starts programs, so it is not done each time.
    pub fn recent_readiness(&self) -> Vec<Readiness> {
        let mut known = self.last_readiness.lock();
        known.take_if(|(time, _)| self.clock.since(*time) > READINESS_LASTS);
        known.get_or_insert_with(|| (self.clock.now(), self.readiness())).1.clone()
    }

    pub fn readiness(&self) -> Vec<Readiness> {
        let describe = |(server, slot): &(Server, Arc<Slot>)| {
            let is_running = slot.try_lock().is_none_or(|held| {
                held.as_ref().is_some_and(|session| !session.connection.heard.lock().has_ended)
            });
            let state = match is_running {
                true => State::Running,
                false if self.launcher().find(server).is_ok() => State::Installed,
                false => State::Missing,
            };
            let install = (state == State::Missing && server.chosen.is_none())
                .then(|| server.install.clone());
            Readiness { languages: server.languages.clone(), state, install }
        };
        self.slots().iter().map(describe).collect()
    }

    fn slot_for(&self, path: &WorkspacePath) -> Option<&(Server, Arc<Slot>)> {
        self.slots().iter().find(|(server, _)| server.language_of(path).is_some())
    }

    fn slots(&self) -> &[(Server, Arc<Slot>)] {
        let servers = || table::servers(&self.workspace.settings).into_iter();
        self.slots.get_or_init(|| servers().map(|server| (server, Arc::default())).collect())
    }

    fn launcher(&self) -> Launcher<'_> {
        Launcher { workspace: &self.workspace, sandbox: &self.sandbox, tree: &self.tree }
    }

    fn idle_time(&self) -> Duration {
        Duration::from_secs(self.workspace.settings.language_server_idle.0)
    }
}

fn stop_when_idle(
    slot: Weak<Slot>,
    heard: Arc<Mutex<connection::Heard>>,
    idle_time: Duration,
    clock: Clock,
) {
    let mut last_check = clock.now();
    std::thread::spawn(move || {
        while !heard.lock().has_ended {
            clock.sleep_until(last_check + idle_time / 4);
            last_check = clock.now();
            let Some(slot) = slot.upgrade() else { return };
            slot.lock().take_if(|session| clock.since(session.last_use) > idle_time);
        }
    });
}
