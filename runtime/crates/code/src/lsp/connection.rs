//! The protocol's main loop on a thread of its own, with a blocking way to ask and to wait.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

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
use workgate_sandbox::{Process, Stopper};

use super::table::Server;

const LAST_WORDS_KEPT: usize = 600;
const PIPE_SIZE: usize = 64 << 10;

pub struct Connection {
    socket: ServerSocket,
    stopper: Stopper,
    pub heard: Arc<Mutex<Heard>>,
}

/// What the server has said without being asked.
pub struct Heard {
    /// `None` until it has answered `initialize`.
    pub capabilities: Option<Value>,
    pub has_registered_pull: bool,
    pub published: HashMap<PathBuf, Published>,
    /// By the server's own signs, apart from progress.
    pub is_loading: bool,
    progress: HashSet<String>,
    /// When its being busy last began or ended.
    pub last_stir: Instant,
    pub has_ended: bool,
    /// The end of its standard error, or why it refused to start.
    pub last_words: String,
}

pub struct Published {
    pub version: Option<i32>,
    pub time: Instant,
    pub diagnostics: Vec<Diagnostic>,
}

/// A message of the protocol whose parameters are written as JSON, since servers extend them.
struct Loose<M>(PhantomData<M>);

/// Vue's server hands questions about types to its client, and waits for the answer.
struct TsserverResponse;

struct Client {
    server: Server,
    socket: ServerSocket,
    heard: Arc<Mutex<Heard>>,
}

impl Connection {
    pub fn open(mut process: Process, server: &Server, greeting: Value) -> Self {
        let heard = Arc::new(Mutex::new(Heard {
            capabilities: None,
            has_registered_pull: false,
            published: HashMap::new(),
            is_loading: !server.ready.is_empty(),
            progress: HashSet::new(),
            last_stir: Instant::now(),
            has_ended: false,
            last_words: String::new(),
        }));
        let (stdout, stderr) = process.take_streams();
        let stdin = process.stdin.take().expect("it was started with one");
        let (input, output) =
            (Unblock::with_capacity(PIPE_SIZE, stdout), Unblock::with_capacity(PIPE_SIZE, stdin));

        let (main_loop, socket) = MainLoop::new_client(|socket| {
            let mut router =
                Router::new(Client { server: server.clone(), socket, heard: heard.clone() });
            router.unhandled_request(|client, request| {
                std::future::ready(Ok(client.answer(&request)))
            });
            router.unhandled_notification(|client, notification| {
                client.hear(notification);
                ControlFlow::Continue(())
            });
            router
        });
        let connection =
            Self { socket: socket.clone(), stopper: process.stopper(), heard: heard.clone() };

        let (complaints, settings) = (heard.clone(), server.settings.clone());
        let listener = std::thread::spawn(move || keep_last_words(stderr, &complaints));
        std::thread::spawn(move || {
            let serve = async { drop(main_loop.run_buffered(input, output).await) };
            async_io::block_on(future::or(serve, initialize(&socket, &heard, greeting, settings)));
            process.stopper().stop();
            process.wait();
            let _ = listener.join();
            heard.lock().has_ended = true;
        });
        connection
    }

    /// `None` if the time runs out first.
    pub fn request<R: Request>(
        &self,
        parameters: Value,
        context: &CallContext,
    ) -> Option<async_lsp::Result<R::Result>> {
        let time_out = async {
            while !context.is_over() {
                Timer::after(POLL_INTERVAL).await;
            }
            None
        };
        async_io::block_on(future::or(
            async { Some(self.socket.request::<Loose<R>>(parameters).await) },
            time_out,
        ))
    }

    /// A server that is gone shows at the next request.
    pub fn notify<N: Notification>(&self, parameters: Value) {
        let _ = self.socket.notify::<Loose<N>>(parameters);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.stopper.stop();
    }
}

impl Heard {
    pub fn is_busy(&self) -> bool {
        self.capabilities.is_none() || self.is_loading || !self.progress.is_empty()
    }
}

impl Client {
    fn answer(&self, request: &AnyRequest) -> Value {
        let parameters = &request.params;
        match request.method.as_str() {
            "workspace/configuration" => {
                let section_of = |item: &Value| {
                    let names = item["section"].as_str().unwrap_or_default().split('.');
                    let section =
                        names.fold(&self.server.settings, |settings, name| &settings[name]);
                    if section.is_null() { json!({}) } else { section.clone() }
                };
                parameters["items"].as_array().into_iter().flatten().map(section_of).collect()
            }
            "client/registerCapability" => {
                let mut registered = parameters["registrations"].as_array().into_iter().flatten();
                self.heard.lock().has_registered_pull |= registered
                    .any(|each| each["method"] == request::DocumentDiagnosticRequest::METHOD);
                Value::Null
            }
            "window/workDoneProgress/create" => {
                self.heard.lock().last_stir = Instant::now();
                Value::Null
            }
            _ => Value::Null,
        }
    }

    fn hear(&self, AnyNotification { method, params, .. }: AnyNotification) {
        let mut heard = self.heard.lock();
        let was_busy = heard.is_busy();
        match method.as_str() {
            notification::PublishDiagnostics::METHOD => {
                if let Ok(PublishDiagnosticsParams { uri, diagnostics, version }) =
                    serde_json::from_value(params)
                    && let Ok(path) = uri.to_file_path()
                {
                    heard
                        .published
                        .insert(path, Published { version, time: Instant::now(), diagnostics });
                }
            }
            notification::Progress::METHOD => match params["value"]["kind"].as_str() {
                Some("begin") => drop(heard.progress.insert(params["token"].to_string())),
                Some("end") => drop(heard.progress.remove(&params["token"].to_string())),
                _ => {}
            },
            "tsserver/request" => {
                let id = params[0].get(0).unwrap_or(&params[0]);
                let _ = self.socket.notify::<TsserverResponse>(json!([[id, null]]));
            }
            _ => {
                let text = format!("{method} {params}");
                let has_any = |signs: &[String]| signs.iter().any(|sign| text.contains(sign));
                heard.is_loading = has_any(&self.server.busy)
                    || (heard.is_loading && !has_any(&self.server.ready));
            }
        }
        if heard.is_busy() != was_busy {
            heard.last_stir = Instant::now();
        }
    }
}

impl<R: Request> Request for Loose<R> {
    type Params = Value;
    type Result = R::Result;
    const METHOD: &'static str = R::METHOD;
}

impl<N: Notification> Notification for Loose<N> {
    type Params = Value;
    const METHOD: &'static str = N::METHOD;
}

impl Notification for TsserverResponse {
    type Params = Value;
    const METHOD: &'static str = "tsserver/response";
}

/// Returns only if the server refuses.
async fn initialize(socket: &ServerSocket, heard: &Mutex<Heard>, greeting: Value, settings: Value) {
    struct Initialize;

    impl Request for Initialize {
        type Params = Value;
        type Result = Value;
        const METHOD: &'static str = request::Initialize::METHOD;
    }

    let mut answer = match socket.request::<Initialize>(greeting).await {
        Ok(answer) => answer,
        Err(refusal) => return heard.lock().last_words.push_str(&refusal.to_string()),
    };
    let _ = socket.notify::<Loose<notification::Initialized>>(json!({}));
    // An empty one would make some servers forget their options.
    if !settings.is_null() {
        let _ = socket
            .notify::<Loose<notification::DidChangeConfiguration>>(json!({ "settings": settings }));
    }
    {
        let mut heard = heard.lock();
        (heard.capabilities, heard.last_stir) =
            (Some(answer["capabilities"].take()), Instant::now());
    }
    future::pending().await
}

fn keep_last_words(mut stderr: impl Read, heard: &Mutex<Heard>) {
    let mut piece = [0; 4096];
    while let Ok(length @ 1..) = stderr.read(&mut piece) {
        let words = &mut heard.lock().last_words;
        words.push_str(&String::from_utf8_lossy(&piece[..length]));
        words.drain(..words.floor_char_boundary(words.len().saturating_sub(LAST_WORDS_KEPT)));
    }
}
