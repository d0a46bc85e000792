//! Runs a workspace's language servers, and asks them about its code.
//!
//! A server starts in the sandbox when it is first needed, is told of every change on disk before
//! each use, and is stopped when it has been idle for a while. The way in is
//! [`LanguageServers::with_session`].

mod connection;
mod diagnostics;
mod install;
mod last_words;
mod launch;
mod queries;
mod session;
mod table;

use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use schemars::JsonSchema;
use serde::Serialize;
use workgate_base::clock::Clock;
use workgate_base::config::Home;
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{Code, Error};
use workgate_sandbox::Sandbox;
use workgate_workspace::tree::FileList;
use workgate_workspace::{Workspace, WorkspacePath};

use self::connection::ServerNotifications;
pub use self::install::install_server;
use self::launch::Launcher;
pub use self::queries::{AnnotatedLocation, Severity, TextDocument};
pub use self::session::{LspError, LspResult, Session};
use self::table::ServerDefinition;

const STATUS_CACHE_LIFETIME: Duration = Duration::from_secs(20);
/// A server that has not answered in time gets only a short wait, for this long.
const SILENCE_MEMORY: Duration = Duration::from_secs(300);
const SHORT_WAIT: Duration = Duration::from_secs(1);

/// All language servers of one workspace, whether they are running or not.
pub struct LanguageServers {
    workspace: Arc<Workspace>,
    file_list: Arc<FileList>,
    sandbox: Arc<Sandbox>,
    home: Home,
    clock: Clock,
    /// A slot for each known server, built on first use.
    slots: OnceLock<Vec<ServerSlot>>,
    /// The statuses that [`Self::cached_statuses`] last looked up, and when it did so.
    status_cache: Mutex<Option<(Instant, Vec<ServerStatus>)>>,
}

/// A report on whether one language server can be used.
#[derive(Clone, Serialize, JsonSchema)]
pub struct ServerStatus {
    /// The languages that the server handles, separated by spaces. This also serves as its name.
    pub languages: String,
    pub state: ServerState,
    /// The command that installs a missing server, unless the user has chosen another program.
    pub install: Option<String>,
    /// The language to give to [`install_server`], if that is what the command does.
    #[serde(skip)]
    pub installable_as: Option<String>,
}

/// The state of a language server: its program was not found, was found, or is running.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServerState {
    Missing,
    Installed,
    Running,
}

/// A known server, with its session while it runs.
struct ServerSlot {
    definition: ServerDefinition,
    /// A caller holds this lock for as long as it uses the server.
    session: Arc<Mutex<Option<Session>>>,
    /// When the server let a full wait run out, unless it has answered since.
    silent_since: Mutex<Option<Instant>>,
}

impl LanguageServers {
    pub fn new(
        workspace: Arc<Workspace>,
        file_list: Arc<FileList>,
        sandbox: Arc<Sandbox>,
        home: Home,
        clock: Clock,
    ) -> Self {
        Self {
            workspace,
            file_list,
            sandbox,
            home,
            clock,
            slots: OnceLock::new(),
            status_cache: Mutex::default(),
        }
    }

    /// Calls `work` with sole use of the server for `document`, starting that server if need be.
    ///
    /// By then the server has been told of every change on disk, and has the document's text. If a
    /// server that was already running turns out to have crashed, `work` is repeated on a new one.
    pub fn with_session<T>(
        &self,
        document: TextDocument<'_>,
        context: &CallContext,
        work: impl Fn(&mut Session) -> LspResult<T>,
    ) -> LspResult<T> {
        let slot = self.slot_for(document.path).ok_or_else(|| no_server_error(document.path))?;
        let mut current = slot.lock_session(context)?;
        let languages = &slot.definition.languages;
        context.report(format!("waiting for the language server for {languages}"));

        loop {
            // Dropping a session that cannot catch up stops its server.
            if let Some(session) = current.as_mut()
                && !session.catch_up(&self.file_list)
            {
                *current = None;
            }

            let is_new = current.is_none();
            let session = match &mut *current {
                Some(session) => session,
                None => {
                    let session = self.start_session(slot)?;
                    current.insert(session)
                }
            };

            let initialized = session.wait_until(context, ServerNotifications::is_initialized);
            let result = initialized.and_then(|()| {
                session.sync_document(document.path, document.text);
                work(session)
            });
            session.last_use = self.clock.now();

            let should_retry = !is_new && result.is_err() && session.connection.has_ended();
            if !should_retry {
                return result;
            }
        }
    }

    /// Like [`Self::with_session`], for a caller that can do without the answer. Once a server has
    /// let such a call run out of time, the next ones wait only briefly, until it answers again.
    pub fn with_session_unless_silent<T>(
        &self,
        document: TextDocument<'_>,
        context: &CallContext,
        work: impl Fn(&mut Session, &CallContext) -> LspResult<T>,
    ) -> LspResult<T> {
        let slot = self.slot_for(document.path).ok_or_else(|| no_server_error(document.path))?;
        let was_silent =
            slot.silent_since.lock().is_some_and(|time| self.clock.since(time) < SILENCE_MEMORY);
        let short_wait = context.within(SHORT_WAIT);
        let context = if was_silent { &short_wait } else { context };

        match self.with_session(document, context, |session| work(session, context)) {
            Err(LspError::StillLoading) if was_silent => {
                let message = "the server did not answer before, so it was not waited for";
                Err(Error::new(Code::LspUnavailable, message, "lsp_query waits for it.").into())
            }
            result => {
                let is_silent = matches!(result, Err(LspError::StillLoading));
                *slot.silent_since.lock() = is_silent.then(|| self.clock.now());
                result
            }
        }
    }

    /// Returns the name of the server for a file, in the form of [`ServerStatus::languages`].
    pub fn server_name(&self, path: &WorkspacePath) -> Option<&str> {
        self.slot_for(path).map(|slot| slot.definition.languages.as_str())
    }

    /// Returns a note on what the server for a file does not check, so that nobody takes its lack
    /// of diagnostics for more than it means.
    pub fn caveat(&self, path: &WorkspacePath) -> Option<&str> {
        self.slot_for(path)?.definition.caveat.as_deref()
    }

    /// Looks up the status of every known server. Checking for a server can start programs.
    pub fn statuses(&self) -> Vec<ServerStatus> {
        self.slots().iter().map(|slot| self.status_of(slot)).collect()
    }

    /// Returns [`Self::statuses`] from a short-lived cache, for callers that poll.
    pub fn cached_statuses(&self) -> Vec<ServerStatus> {
        let mut cache = self.status_cache.lock();
        if let Some((checked_at, statuses)) = &*cache
            && self.clock.since(*checked_at) <= STATUS_CACHE_LIFETIME
        {
            return statuses.clone();
        }

        let checked_at = self.clock.now();
        let statuses = self.statuses();
        *cache = Some((checked_at, statuses.clone()));
        statuses
    }

    fn status_of(&self, slot: &ServerSlot) -> ServerStatus {
        let definition = &slot.definition;
        let state = if slot.is_running() {
            ServerState::Running
        } else if self.launcher().find_command(definition).is_ok() {
            ServerState::Installed
        } else {
            ServerState::Missing
        };

        let can_suggest_install = state == ServerState::Missing && definition.chosen.is_none();
        let install = can_suggest_install.then(|| definition.install_command());
        let is_installable = can_suggest_install && !definition.packages.is_empty();
        let installable_as = is_installable.then(|| definition.name().to_owned());
        ServerStatus { languages: definition.languages.clone(), state, install, installable_as }
    }

    /// Starts the slot's server, and the thread that stops it once it is idle.
    fn start_session(&self, slot: &ServerSlot) -> LspResult<Session> {
        let session = Session::start(self.workspace.clone(), &self.launcher(), &slot.definition)?;
        spawn_idle_watchdog(
            Arc::downgrade(&slot.session),
            session.connection.notifications.clone(),
            Duration::from_secs(self.workspace.settings.language_server_idle.0),
            self.clock.clone(),
        );
        Ok(session)
    }

    fn slot_for(&self, path: &WorkspacePath) -> Option<&ServerSlot> {
        self.slots().iter().find(|slot| slot.definition.language_of(path).is_some())
    }

    fn slots(&self) -> &[ServerSlot] {
        self.slots.get_or_init(|| {
            table::server_definitions(&self.workspace.settings)
                .into_iter()
                .map(|definition| ServerSlot {
                    definition,
                    session: Arc::default(),
                    silent_since: Mutex::default(),
                })
                .collect()
        })
    }

    fn launcher(&self) -> Launcher<'_> {
        Launcher {
            workspace: &self.workspace,
            sandbox: &self.sandbox,
            file_list: &self.file_list,
            home: &self.home,
        }
    }
}

impl ServerSlot {
    /// Waits until no other caller uses the server, or until the call is over.
    fn lock_session(&self, context: &CallContext) -> LspResult<MutexGuard<'_, Option<Session>>> {
        loop {
            if let Some(guard) = self.session.try_lock_for(POLL_INTERVAL) {
                return Ok(guard);
            }
            if context.is_over() {
                return Err(LspError::StillLoading);
            }
        }
    }

    fn is_running(&self) -> bool {
        // A server that a caller is using counts as running, so this never waits for the lock.
        let Some(current) = self.session.try_lock() else { return true };
        current.as_ref().is_some_and(|session| !session.connection.has_ended())
    }
}

fn no_server_error(path: &WorkspacePath) -> Error {
    Error::new(
        Code::LspUnavailable,
        format!("no language server is known for {path}"),
        "The user can name one with --language-server .EXTENSION=COMMAND.",
    )
}

/// Starts a thread that drops the slot's session, and so stops its server, once it has been unused
/// for `idle_timeout`. The thread ends after that server has ended, or the slot is gone.
fn spawn_idle_watchdog(
    slot: Weak<Mutex<Option<Session>>>,
    notifications: Arc<Mutex<ServerNotifications>>,
    idle_timeout: Duration,
    clock: Clock,
) {
    let mut last_check = clock.now();
    std::thread::spawn(move || {
        while !notifications.lock().has_ended {
            clock.sleep_until(last_check + idle_timeout / 4);
            last_check = clock.now();

            let Some(slot) = slot.upgrade() else { return };
            let mut current = slot.lock();
            if current.as_ref().is_some_and(|session| clock.since(session.last_use) > idle_timeout)
            {
                *current = None;
            }
        }
    });
}
