//! The Tauri commands, which are all that the pages can ask of the app. No command allows an
//! approval request: only the native dialog can do that.
//!
//! `pages/shell.ts` calls the commands by the names of their functions and arguments.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tauri::ipc::Invoke;
use tauri::{AppHandle, Manager};
use workgate_ipc_proto::{ApprovalAnswer, Overview, PanelQuery, PanelReply};

use crate::children::HomeQueryProcess;
use crate::installer::ServerInstaller;
use crate::native;
use crate::runtimes::{RuntimeRegistry, ask_panel};
use crate::workspaces::Workspaces;

const NO_RUNTIME_MESSAGE: &str = "No runtime serves this folder just now.";

/// The handle of the last copy. It is kept because, on X11, copied text lasts only as long as its
/// owner.
static CLIPBOARD: Mutex<Option<arboard::Clipboard>> = Mutex::new(None);

/// The state that Tauri shares between the commands and the app's background threads.
pub struct AppState {
    pub runtimes: Arc<RuntimeRegistry>,
    pub workspaces: Workspaces,
    pub home_queries: HomeQueryProcess,
    pub installer: ServerInstaller,
}

/// Returns the handler that dispatches a page's call to its command.
pub fn handler() -> impl Fn(Invoke) -> bool {
    tauri::generate_handler![
        add_workspace,
        ask,
        copy,
        deny,
        forget_workspace,
        install_server,
        open_dev_server,
        overview,
        quit,
        review,
        set_endpoint
    ]
}

#[tauri::command]
async fn overview(app: AppHandle) -> Result<Overview, String> {
    run_blocking(app, |state, _| {
        Ok(Overview {
            workspaces: state.workspaces.overview(&state.runtimes),
            requests: state.runtimes.requests(),
            installations: state.installer.overview(),
            failure: state.workspaces.load_failure.clone(),
        })
    })
    .await
}

/// Forwards a page's query to a process that can answer it.
#[tauri::command]
async fn ask(app: AppHandle, query: PanelQuery) -> Result<PanelReply, String> {
    run_blocking(app, move |state, _| state.route(&query)).await
}

/// Adds a folder to the list of workspaces. With no path, the person picks the folder in a dialog.
#[tauri::command]
async fn add_workspace(app: AppHandle, path: Option<PathBuf>) -> Result<(), String> {
    run_blocking(app, move |state, app| {
        let Some(folder) = path.or_else(|| native::pick_folder(app)) else { return Ok(()) };
        state.workspaces.add(&folder)
    })
    .await
}

#[tauri::command]
async fn forget_workspace(app: AppHandle, path: String) -> Result<(), String> {
    run_blocking(app, move |state, _| state.workspaces.forget(&path, &state.runtimes)).await
}

/// Starts a workspace's HTTP endpoint on a port, or stops it if `port` is `None`.
#[tauri::command]
async fn set_endpoint(
    app: AppHandle,
    path: String,
    port: Option<NonZeroU16>,
) -> Result<(), String> {
    run_blocking(app, move |state, _| state.workspaces.set_port(&path, port.map(u16::from))).await
}

/// Starts to install a language's server. The overview has the progress.
#[tauri::command]
async fn install_server(app: AppHandle, language: String) -> Result<(), String> {
    run_blocking(app, move |state, _| state.installer.start(language)).await
}

/// Opens a dev server in the person's browser. A page cannot have any other address opened.
#[tauri::command]
async fn open_dev_server(app: AppHandle, url: String) -> Result<(), String> {
    run_blocking(app, move |state, _| {
        if !state.runtimes.has_dev_server(&url) {
            return Err("That server is no longer running.".to_owned());
        }
        open::that_detached(&url).map_err(|error| format!("No browser could be opened: {error}"))
    })
    .await
}

/// Denies the approval request with this id.
#[tauri::command]
async fn deny(app: AppHandle, id: String) -> Result<(), String> {
    run_blocking(app, move |state, _| state.runtimes.answer(&id, ApprovalAnswer::Deny)).await
}

/// Opens the native dialog for the approval request with this id, if it is still waiting.
#[tauri::command]
fn review(app: AppHandle, id: String) {
    let requests = app.state::<AppState>().runtimes.requests();
    if let Some(request) = requests.into_iter().find(|request| request.id == id) {
        crate::approvals::show_dialog(&app, request);
    }
}

/// Copies text to the system's clipboard.
#[tauri::command]
fn copy(text: String) -> Result<(), String> {
    set_clipboard_text(text).map_err(|error| format!("It could not be copied: {error}"))
}

#[tauri::command]
fn quit(app: AppHandle) {
    app.exit(0);
}

impl AppState {
    /// Sends a query to the process or processes that it concerns.
    fn route(&self, query: &PanelQuery) -> Result<PanelReply, String> {
        match (query, query.served_workspace()) {
            // Only the runtime that started a command can stop it, and that may be any of them.
            (PanelQuery::Stop { workspace, .. }, _) => self.ask_every_runtime(workspace, query),
            (PanelQuery::SetTrace { .. }, _) => self.set_trace_everywhere(query),
            (_, Some(workspace)) => self.ask_one_runtime(workspace, query),
            (_, None) => self.home_queries.ask(query),
        }
    }

    /// Asks one runtime that serves the workspace. They all share its history.
    fn ask_one_runtime(&self, workspace: &str, query: &PanelQuery) -> Result<PanelReply, String> {
        let sockets = self.runtimes.sockets_serving(workspace);
        match sockets.first() {
            Some(socket) => ask_panel(socket, query.clone()),
            None => Err(NO_RUNTIME_MESSAGE.to_owned()),
        }
    }

    /// Asks every runtime that serves the workspace. Returns the first success, or else the last
    /// failure.
    fn ask_every_runtime(&self, workspace: &str, query: &PanelQuery) -> Result<PanelReply, String> {
        let sockets = self.runtimes.sockets_serving(workspace);
        let replies = sockets.iter().map(|socket| ask_panel(socket, query.clone()));
        replies.reduce(Result::or).unwrap_or_else(|| Err(NO_RUNTIME_MESSAGE.to_owned()))
    }

    /// Saves the trace level as a setting, and then passes it to every running runtime.
    fn set_trace_everywhere(&self, query: &PanelQuery) -> Result<PanelReply, String> {
        let reply = self.home_queries.ask(query)?;
        for socket in self.runtimes.all_sockets() {
            // A runtime that does not answer is exiting, and its successor reads the setting.
            let _ = ask_panel(&socket, query.clone());
        }
        Ok(reply)
    }
}

fn set_clipboard_text(text: String) -> Result<(), arboard::Error> {
    let mut slot = CLIPBOARD.lock();
    let clipboard = slot.insert(arboard::Clipboard::new()?);
    clipboard.set_text(text)
}

/// Runs work that may block on a thread of its own, so that it holds up neither the thread that
/// draws the window nor those that carry its messages.
async fn run_blocking<T: Send + 'static>(
    app: AppHandle,
    work: impl FnOnce(&AppState, &AppHandle) -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    let task = tauri::async_runtime::spawn_blocking(move || work(&app.state(), &app));
    task.await.map_err(|error| error.to_string())?
}
