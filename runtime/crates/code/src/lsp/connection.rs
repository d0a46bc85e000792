//! The connection to one language server's process.
//!
//! The protocol's async main loop runs on a thread of its own, and records what the server reports
//! in [`ServerNotifications`]. Callers get blocking methods for requests and notifications.

use std::collections::{HashMap, HashSet};
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_io::Timer;
use async_lsp::lsp_types::notification::Notification;
use async_lsp::lsp_types::request::Request;
use async_lsp::lsp_types::{Diagnostic, PublishDiagnosticsParams, Url, notification, request};
use async_lsp::router::Router;
use async_lsp::{AnyNotification, AnyRequest, MainLoop, ServerSocket};
use blocking::Unblock;
use futures_lite::future;
use parking_lot::Mutex;
use serde_json::{Value, json};
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_sandbox::{Process, ProcessStopper};

use super::last_words::LastWords;
use super::launch::Subproject;
use super::table::ServerDefinition;

/// A server's `ready` text is that of some versions only. So one that has not sent it counts as
/// loaded all the same once it has been silent for this long.
const SILENCE_MEANING_READY: Duration = Duration::from_secs(10);
const DYING_TIMEOUT: Duration = Duration::from_millis(500);
const PIPE_BUFFER_BYTES: usize = 64 << 10;

/// A connection to a running language server. Dropping it stops the server.
pub(super) struct Connection {
    socket: ServerSocket,
    stopper: ProcessStopper,
    pub(crate) notifications: Arc<Mutex<ServerNotifications>>,
    pub(crate) last_words: LastWords,
}

/// Everything that a server has reported about itself, apart from its answers to queries.
///
/// The connection's threads keep this up to date, and a session polls it.
pub(super) struct ServerNotifications {
    /// The server's capabilities, or `None` until it has answered `initialize`.
    pub capabilities: Option<Value>,
    /// Whether the server has registered for `textDocument/diagnostic` requests since it started.
    pub(crate) has_registered_pull_diagnostics: bool,
    /// The diagnostics that the server last published for each file, keyed by absolute path.
    pub(crate) published_diagnostics: HashMap<PathBuf, PublishedDiagnostics>,
    /// How far the server has loaded the project, going by the `ready` and `busy` texts of its
    /// definition. Progress reports do not affect this.
    loading: Loading,
    last_message: Instant,
    /// The tokens of the progress reports that have begun and not yet ended.
    active_progress_tokens: HashSet<String>,
    /// When the server last became busy or idle, finished initializing, or announced new progress.
    pub(crate) last_activity: Instant,
    /// Whether the server's process has ended.
    pub(crate) has_ended: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Loading {
    /// The server is expected to say this many more times that it is ready, once for each folder.
    Presumed(usize),
    /// The server has said that it is busy.
    Announced,
    Done,
}

/// The content of one `textDocument/publishDiagnostics` notification.
pub(super) struct PublishedDiagnostics {
    /// The version of the document that was checked, if the server says.
    pub version: Option<i32>,
    pub(crate) received_at: Instant,
    pub diagnostics: Vec<Diagnostic>,
}

/// The handler for the requests and notifications that a server sends to Workgate.
struct ServerMessageHandler {
    definition: ServerDefinition,
    subprojects: Vec<Subproject>,
    socket: ServerSocket,
    notifications: Arc<Mutex<ServerNotifications>>,
    last_words: LastWords,
}

/// The protocol's message `M` with plain JSON for its parameters. Servers extend the protocol with
/// fields that the typed parameters lack.
struct WithJsonParams<M>(PhantomData<M>);

/// The `initialize` request, with plain JSON for both its parameters and its result.
struct JsonInitialize;

/// The reply to a `tsserver/request` notification. Vue's server passes questions about types to its
/// client in that way, and waits for this reply.
struct TsserverResponse;

impl Connection {
    /// Starts talking to a server's process. This returns at once, and the server is initialized in
    /// the background.
    pub(super) fn open(
        mut process: Process,
        definition: &ServerDefinition,
        subprojects: Vec<Subproject>,
        initialize_parameters: Value,
    ) -> Self {
        let folder_count = initialize_parameters["workspaceFolders"].as_array().map_or(1, Vec::len);
        let notifications =
            Arc::new(Mutex::new(ServerNotifications::new(definition, folder_count)));
        let last_words = LastWords::default();

        let (stdout, stderr) = process.take_streams();
        let stdin = process.stdin.take().expect("it was started with one");
        let from_server = Unblock::with_capacity(PIPE_BUFFER_BYTES, last_words.watch(stdout));
        let to_server = Unblock::with_capacity(PIPE_BUFFER_BYTES, stdin);

        let (main_loop, socket) = MainLoop::new_client(|socket| {
            let handler = ServerMessageHandler {
                definition: definition.clone(),
                subprojects,
                socket,
                notifications: notifications.clone(),
                last_words: last_words.clone(),
            };
            handler.into_router()
        });
        let connection = Self {
            socket: socket.clone(),
            stopper: process.stopper(),
            notifications: notifications.clone(),
            last_words: last_words.clone(),
        };

        let stderr_reader = {
            let last_words = last_words.clone();
            std::thread::spawn(move || last_words.add_all(stderr))
        };
        let settings = definition.settings.clone();
        std::thread::spawn(move || {
            // This blocks until the server's streams close, or the server refuses to initialize.
            let exchange_messages = async {
                let _ = main_loop.run_buffered(from_server, to_server).await;
            };
            let handshake = async {
                let refusal = initialize(&socket, &notifications, initialize_parameters, settings);
                last_words.add(&refusal.await.to_string());
            };
            async_io::block_on(future::or(exchange_messages, handshake));

            // A server that is dying may not have said why yet.
            let given_up = Instant::now() + DYING_TIMEOUT;
            while !stderr_reader.is_finished() && Instant::now() < given_up {
                std::thread::sleep(POLL_INTERVAL);
            }
            process.stopper().stop();
            process.wait();
            // The error output must be complete by the time that a session sees `has_ended`.
            let _ = stderr_reader.join();
            notifications.lock().has_ended = true;
        });
        connection
    }

    /// Sends a request and waits for the response. Returns `None` if the call is over first.
    pub(super) fn request<R: Request>(
        &self,
        parameters: Value,
        context: &CallContext,
    ) -> Option<async_lsp::Result<R::Result>> {
        let response = async { Some(self.socket.request::<WithJsonParams<R>>(parameters).await) };
        let timeout = async {
            while !context.is_over() {
                Timer::after(POLL_INTERVAL).await;
            }
            None
        };
        async_io::block_on(future::or(response, timeout))
    }

    /// Sends a notification. If the server has ended, that is left for the next request to find.
    pub(crate) fn notify<N: Notification>(&self, parameters: Value) {
        let _ = self.socket.notify::<WithJsonParams<N>>(parameters);
    }

    /// Returns whether the server's process has ended. This locks `notifications`.
    pub(crate) fn has_ended(&self) -> bool {
        self.notifications.lock().has_ended
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.stopper.stop();
    }
}

impl ServerNotifications {
    fn new(definition: &ServerDefinition, folder_count: usize) -> Self {
        Self {
            capabilities: None,
            has_registered_pull_diagnostics: false,
            published_diagnostics: HashMap::new(),
            // A server that is known to say when it is ready counts as loading until it does.
            loading: if definition.ready.is_empty() {
                Loading::Done
            } else {
                Loading::Presumed(folder_count)
            },
            last_message: Instant::now(),
            active_progress_tokens: HashSet::new(),
            last_activity: Instant::now(),
            has_ended: false,
        }
    }

    pub(crate) fn is_initialized(&self) -> bool {
        self.capabilities.is_some()
    }

    /// Returns whether the server is initializing, loading, or reporting progress on some work.
    pub(crate) fn is_busy(&self) -> bool {
        !self.is_initialized() || self.is_loading() || !self.active_progress_tokens.is_empty()
    }

    pub(crate) fn is_loading(&self) -> bool {
        match self.loading {
            Loading::Presumed(_) => self.last_message.elapsed() < SILENCE_MEANING_READY,
            Loading::Announced => true,
            Loading::Done => false,
        }
    }

    /// Notes that the server has sent something, which does not end an earlier long silence.
    fn note_message(&mut self) {
        if self.is_initialized() && self.active_progress_tokens.is_empty() && !self.is_loading() {
            self.loading = Loading::Done;
        }
        self.last_message = Instant::now();
    }

    pub(crate) fn has_been_idle_for(&self, duration: Duration) -> bool {
        !self.is_busy() && self.last_activity.elapsed() > duration
    }

    /// Returns whether the server answers requests for diagnostics, which the protocol calls
    /// pulling them.
    pub(crate) fn supports_pull_diagnostics(&self) -> bool {
        let capabilities = self.capabilities.as_ref();
        self.has_registered_pull_diagnostics
            || capabilities.is_some_and(|offered| offered["diagnosticProvider"].is_object())
    }

    fn record_diagnostics(&mut self, parameters: Value) {
        if let Ok(PublishDiagnosticsParams { uri, diagnostics, version }) =
            serde_json::from_value(parameters)
            && let Ok(path) = uri.to_file_path()
        {
            let published =
                PublishedDiagnostics { version, received_at: Instant::now(), diagnostics };
            self.published_diagnostics.insert(path, published);
        }
    }

    fn record_progress(&mut self, parameters: &Value) {
        match parameters["value"]["kind"].as_str() {
            Some("begin") => {
                self.active_progress_tokens.insert(parameters["token"].to_string());
            }
            Some("end") => {
                self.active_progress_tokens.remove(&parameters["token"].to_string());
            }
            _ => {}
        }
    }

    /// Updates `loading` if a notification's text has one of the server's `busy` or `ready`
    /// markers. The protocol has no standard way for a server to say that it has loaded a project.
    fn record_loading_markers(&mut self, text: &str, definition: &ServerDefinition) {
        let contains_any = |markers: &[String]| markers.iter().any(|marker| text.contains(marker));
        if contains_any(&definition.busy) {
            self.loading = Loading::Announced;
        } else if contains_any(&definition.ready) {
            self.loading = match self.loading {
                Loading::Presumed(count @ 2..) => Loading::Presumed(count - 1),
                _ => Loading::Done,
            };
        }
    }
}

impl ServerMessageHandler {
    /// Makes a router without typed handlers, so that every message reaches this handler as JSON.
    fn into_router(self) -> Router<Self> {
        let mut router = Router::new(self);
        router.unhandled_request(|handler, request| {
            std::future::ready(Ok(handler.handle_request(&request)))
        });
        router.unhandled_notification(|handler, notification| {
            handler.handle_notification(notification);
            ControlFlow::Continue(())
        });
        router
    }

    /// Returns the result for a request from the server. Unknown requests succeed with `null`.
    fn handle_request(&self, request: &AnyRequest) -> Value {
        let parameters = &request.params;
        match request.method.as_str() {
            "workspace/configuration" => {
                let items = parameters["items"].as_array().into_iter().flatten();
                items.map(|item| self.settings_section(item)).collect()
            }
            "client/registerCapability" => {
                let pull_method = request::DocumentDiagnosticRequest::METHOD;
                let mut registrations =
                    parameters["registrations"].as_array().into_iter().flatten();
                if registrations.any(|registration| registration["method"] == pull_method) {
                    self.notifications.lock().has_registered_pull_diagnostics = true;
                }
                Value::Null
            }
            "window/workDoneProgress/create" => {
                self.notifications.lock().last_activity = Instant::now();
                Value::Null
            }
            _ => Value::Null,
        }
    }

    fn handle_notification(&self, AnyNotification { method, params, .. }: AnyNotification) {
        let mut notifications = self.notifications.lock();
        let was_busy = notifications.is_busy();
        notifications.note_message();

        match method.as_str() {
            notification::PublishDiagnostics::METHOD => notifications.record_diagnostics(params),
            notification::Progress::METHOD => notifications.record_progress(&params),
            "tsserver/request" => {
                // There is no tsserver to pass the question to, so the reply is always empty.
                let id = params[0].get(0).unwrap_or(&params[0]);
                let _ = self.socket.notify::<TsserverResponse>(json!([[id, null]]));
            }
            _ => {
                let is_error = method.starts_with("window/") && params["type"] == 1;
                if let Some(message) = params["message"].as_str().filter(|_| is_error) {
                    self.last_words.add(&format!("{message}\n"));
                }
                let text = format!("{method} {params}");
                notifications.record_loading_markers(&text, &self.definition);
            }
        }

        if notifications.is_busy() != was_busy {
            notifications.last_activity = Instant::now();
        }
    }

    /// Returns the part of the server's settings that one item of a `workspace/configuration`
    /// request names by a dotted path. A part that is not set is an empty object.
    fn settings_section(&self, item: &Value) -> Value {
        let scope =
            item["scopeUri"].as_str().and_then(|uri| Url::parse(uri).ok()?.to_file_path().ok());
        let is_scope = |subproject: &&Subproject| Some(&subproject.folder) == scope.as_ref();
        let subproject = self.subprojects.iter().find(is_scope);

        let mut section = subproject.map_or(&self.definition.settings, |found| &found.settings);
        for name in item["section"].as_str().unwrap_or_default().split('.') {
            section = &section[name];
        }
        if section.is_null() { json!({}) } else { section.clone() }
    }
}

impl<R: Request> Request for WithJsonParams<R> {
    type Params = Value;
    type Result = R::Result;
    const METHOD: &'static str = R::METHOD;
}

impl<N: Notification> Notification for WithJsonParams<N> {
    type Params = Value;
    const METHOD: &'static str = N::METHOD;
}

impl Request for JsonInitialize {
    type Params = Value;
    type Result = Value;
    const METHOD: &'static str = request::Initialize::METHOD;
}

impl Notification for TsserverResponse {
    type Params = Value;
    const METHOD: &'static str = "tsserver/response";
}

/// Performs the protocol's handshake, and records the server's capabilities.
///
/// The connection ends when this future completes, so it completes only if the server refuses.
async fn initialize(
    socket: &ServerSocket,
    notifications: &Mutex<ServerNotifications>,
    parameters: Value,
    settings: Value,
) -> async_lsp::Error {
    let mut response = match socket.request::<JsonInitialize>(parameters).await {
        Ok(response) => response,
        Err(error) => return error,
    };

    let _ = socket.notify::<WithJsonParams<notification::Initialized>>(json!({}));
    // Sending empty settings would make some servers forget their initialization options.
    if !settings.is_null() {
        let parameters = json!({ "settings": settings });
        let _ = socket.notify::<WithJsonParams<notification::DidChangeConfiguration>>(parameters);
    }

    // The block releases the lock before the endless wait.
    {
        let mut notifications = notifications.lock();
        notifications.capabilities = Some(response["capabilities"].take());
        notifications.last_activity = Instant::now();
        notifications.last_message = Instant::now();
    }
    future::pending().await
}
