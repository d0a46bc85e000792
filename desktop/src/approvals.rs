//! Shows the waiting approval requests to the person, one dialog at a time and the oldest first.

use std::path::Path;
use std::sync::Arc;

use notify_rust::Notification;
use parking_lot::Mutex;
use tauri::{AppHandle, Manager};
use workgate_ipc_proto::{ApprovalRequest, one_line};

use crate::commands::AppState;
use crate::native::{self, DialogContent};

/// The id of the request whose dialog is open.
static SHOWN_REQUEST_ID: Mutex<Option<String>> = Mutex::new(None);

/// Starts the thread that keeps the notifications, the tray's count and the dialog in step with the
/// waiting requests.
pub fn spawn_presenter(app: AppHandle) {
    std::thread::spawn(move || {
        let mut seen: Vec<ApprovalRequest> = Vec::new();
        loop {
            let waiting = app.state::<AppState>().runtimes.wait_for_changed_requests(&seen);
            for request in &waiting {
                if !contains_id(&seen, &request.id) && !request.is_own {
                    send_notification(request);
                }
            }
            crate::tray::show_count(&app, waiting.len());
            update_dialog(&app, &waiting);
            seen = waiting;
        }
    });
}

/// Opens the dialog for a request, in place of any other request's dialog.
pub fn show_dialog(app: &AppHandle, request: ApprovalRequest) {
    *SHOWN_REQUEST_ID.lock() = Some(request.id.clone());

    let content = dialog_content(&request);
    let runtimes = Arc::clone(&app.state::<AppState>().runtimes);
    native::show_approval_dialog(app, content, move |answer| {
        let runtimes = Arc::clone(&runtimes);
        let id = request.id.clone();
        // Sending the answer blocks, and this callback may run on the main thread.
        std::thread::spawn(move || {
            if let Err(failure) = runtimes.answer(&id, answer) {
                eprintln!("workgate-desktop: {failure}");
            }
        });
    });
}

/// Closes the dialog if its request no longer waits. Then, if no dialog is open, opens one for the
/// oldest request.
fn update_dialog(app: &AppHandle, waiting: &[ApprovalRequest]) {
    let ended_id = SHOWN_REQUEST_ID.lock().take_if(|id| !contains_id(waiting, id));
    if ended_id.is_some() {
        native::close_approval_dialog(app);
    }

    let Some(oldest) = waiting.first() else { return };
    let is_dialog_open = SHOWN_REQUEST_ID.lock().is_some();
    if !is_dialog_open {
        show_dialog(app, oldest.clone());
    }
}

fn contains_id(requests: &[ApprovalRequest], id: &str) -> bool {
    requests.iter().any(|request| request.id == id)
}

fn dialog_content(request: &ApprovalRequest) -> DialogContent {
    let heading = match (request.is_own, request.remote) {
        (true, _) => "Confirm what you have asked for",
        (_, true) => "A REMOTE caller asks for something risky",
        _ => "An agent asks for something risky",
    };
    let undo = if request.undoable { "Can be undone" } else { "Cannot be wholly undone" };

    let mut facts = vec![
        ("Workspace", one_line(&request.workspace)),
        ("Client", format!("{} ({})", one_line(&request.client), one_line(&request.tool))),
        ("Undo", undo.to_owned()),
    ];
    if let Some(rule) = &request.rule {
        facts.push(("Always allows", one_line(rule)));
    }

    let effects: Vec<_> =
        request.consequences.lines().map(|effect| format!("• {}", one_line(effect))).collect();
    DialogContent {
        heading: heading.to_owned(),
        facts,
        command: request.command.as_deref().map(one_line),
        consequences: effects.join("\n"),
        offers_always: request.rule.is_some(),
        expires_at: request.expires_at,
    }
}

/// Shows a system notification. It contains no text that an agent chose, and has no buttons.
fn send_notification(request: &ApprovalRequest) {
    let folder = Path::new(&request.workspace).file_name().unwrap_or_default().to_string_lossy();
    // The text goes in the summary, because some systems read a notification's body as markup.
    let summary = format!("An agent in {} waits for your approval", one_line(&folder));
    std::thread::spawn(move || {
        // On a system that shows no notifications, the dialog is enough.
        let _ = Notification::new().appname("Workgate").icon("workgate").summary(&summary).show();
    });
}
