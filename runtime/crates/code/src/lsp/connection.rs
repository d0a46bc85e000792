//! The connection to one language server's process.
//!
//! The protocol's async main loop runs on a thread of its own, and records what the server reports
//! in [`ServerNotifications`]. Callers get blocking methods for requests and notifications.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_io::Timer;
use async_lsp::lsp_types::notification::Notification;
use async_lsp::lsp_types::request::Request;
use async_lsp::lsp_types::{Diagnostic, PublishDiagnosticsParams, notification, request};
use async_lsp::router::Router;
use async_lsp::{AnyNotification, AnyRequest, MainLoop, ServerSocket};
use blocking::Unblock;
use futures_lite::future;
use parking_lot::Mutex;
use serde_json::{Value, json};
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_sandbox::{Process, ProcessStopper};

use super::table::ServerDefinition;

/// How much of the end of a server's standard error is kept, to explain why it stopped.
const MAX_ERROR_OUTPUT_BYTES: usize = 600;
const PIPE_BUFFER_BYTES: usize = 64 << 10;

/// A connection to a running language server. Dropping it stops the server.
pub(super) struct Connection {
    socket: ServerSocket,
    stopper: ProcessStopper,
    pub(crate) notifications: Arc<Mutex<ServerNotifications>>,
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
    /// Whether the server is loading the project, going by the `ready` and `busy` texts of its
    /// definition. Progress reports do not affect this.
    pub(crate) is_loading: bool,
    /// The tokens of the progress reports that have begun and not yet ended.
    active_progress_tokens: HashSet<String>,
    /// When the server last became busy or idle, finished initializing, or announced new progress.
    pub(crate) last_activity: Instant,
    /// Whether the server's process has ended.
    pub(crate) has_ended: bool,
    /// The end of the server's standard error, and its error if it refused to initialize.
    pub(crate) error_output: String,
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
    socket: ServerSocket,
    notifications: Arc<Mutex<ServerNotifications>>,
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
        initialize_parameters: Value,
    ) -> Self {
        let notifications = Arc::new(Mutex::new(ServerNotifications::new(definition)));

        let (stdout, stderr) = process.take_streams();
        let stdin = process.stdin.take().expect("it was started with one");
        let from_server = Unblock::with_capacity(PIPE_BUFFER_BYTES, stdout);
        let to_server = Unblock::with_capacity(PIPE_BUFFER_BYTES, stdin);

        let (main_loop, socket) = MainLoop::new_client(|socket| {
            let handler = ServerMessageHandler {
                definition: definition.clone(),
                socket,
                notifications: notifications.clone(),
            };
            handler.into_router()
        });
        let connection = Self {
            socket: socket.clone(),
            stopper: process.stopper(),
            notifications: notifications.clone(),
        };

        let stderr_reader = {
            let notifications = notifications.clone();
            std::thread::spawn(move || record_error_output(stderr, &notifications))
        };
        let settings = definition.settings.clone();
        std::thread::spawn(move || {
            // This blocks until the server's streams close, or the server refuses to initialize.
            let exchange_messages = async {
                let _ = main_loop.run_buffered(from_server, to_server).await;
            };
            let handshake = initialize(&socket, &notifications, initialize_parameters, settings);
            async_io::block_on(future::or(exchange_messages, handshake));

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
    fn new(definition: &ServerDefinition) -> Self {
        Self {
            capabilities: None,
            has_registered_pull_diagnostics: false,
            published_diagnostics: HashMap::new(),
            // A server that is known to say when it is ready counts as loading until it does.
            is_loading: !definition.ready.is_empty(),
            active_progress_tokens: HashSet::new(),
            last_activity: Instant::now(),
            has_ended: false,
            error_output: String::new(),
        }
    }

    pub(crate) fn is_initialized(&self) -> bool {
        self.capabilities.is_some()
    }

    /// Returns whether the server is initializing, loading, or reporting progress on some work.
    pub(crate) fn is_busy(&self) -> bool {
        !self.is_initialized() || self.is_loading || !self.active_progress_tokens.is_empty()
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

    /// Updates `is_loading` if a notification's text has one of the server's `busy` or `ready`
    /// markers. The protocol has no standard way for a server to say that it has loaded a project.
    fn record_loading_markers(&mut self, text: &str, definition: &ServerDefinition) {
        let contains_any = |markers: &[String]| markers.iter().any(|marker| text.contains(marker));
        if contains_any(&definition.busy) {
            self.is_loading = true;
        } else if self.is_loading && contains_any(&definition.ready) {
            self.is_loading = false;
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

        match method.as_str() {
            notification::PublishDiagnostics::METHOD => notifications.record_diagnostics(params),
            notification::Progress::METHOD => notifications.record_progress(&params),
            "tsserver/request" => {
                // There is no tsserver to pass the question to, so the reply is always empty.
                let id = params[0].get(0).unwrap_or(&params[0]);
                let _ = self.socket.notify::<TsserverResponse>(json!([[id, null]]));
            }
            _ => {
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
        let mut section = &self.definition.settings;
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
) {
    let mut response = match socket.request::<JsonInitialize>(parameters).await {
        Ok(response) => response,
        Err(error) => {
            notifications.lock().error_output.push_str(&error.to_string());
            return;
        }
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
    }
    future::pending().await
}

/// Reads a server's standard error until it closes, and keeps the end of it.
fn record_error_output(mut stderr: impl Read, notifications: &Mutex<ServerNotifications>) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = stderr.read(&mut buffer) {
        let output = &mut notifications.lock().error_output;
        output.push_str(&String::from_utf8_lossy(&buffer[..length]));

        let excess_bytes = output.len().saturating_sub(MAX_ERROR_OUTPUT_BYTES);
        let keep_from = output.floor_char_boundary(excess_bytes);
        output.drain(..keep_from);
    }
}
