//! The dialogs on macOS and Windows. The app cannot close those systems' message boxes, so a box
//! may outlast its request. The runtime then ignores the answer.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rfd::{MessageButtons, MessageDialog, MessageDialogResult, MessageLevel};
use tauri::AppHandle;
use workgate_ipc_proto::ApprovalAnswer;

use super::DialogContent;

/// A click on Allow that comes sooner than this was meant for something else, and so denies.
const MIN_READING_TIME: Duration = Duration::from_secs(1);

/// A message box does not scroll, and a request that cannot be shown whole cannot be allowed in it.
const MAX_TEXT_BYTES: usize = 1500;

/// Opens a message box on a new thread, and calls `on_answer` with the person's answer. A request
/// that is too long to show gets only a notice, and stays unanswered.
pub fn show_approval_dialog(
    _: &AppHandle,
    content: DialogContent,
    on_answer: impl Fn(ApprovalAnswer) + Send + 'static,
) {
    let mut text = message_text(&content);
    let buttons = if text.len() <= MAX_TEXT_BYTES {
        // Enter presses the first button and Escape the last, so Allow stands between them.
        MessageButtons::YesNoCancelCustom("Deny".into(), "Allow".into(), "Cancel".into())
    } else {
        text = "It is too long for this dialog. Use `workgate approvals list`.".to_owned();
        MessageButtons::Ok
    };

    std::thread::spawn(move || {
        let dialog = MessageDialog::new()
            .set_level(MessageLevel::Warning)
            .set_title(&content.heading)
            .set_description(text)
            .set_buttons(buttons);
        let shown_at = Instant::now();
        match dialog.show() {
            MessageDialogResult::Custom(label)
                if label == "Allow" && shown_at.elapsed() > MIN_READING_TIME =>
            {
                on_answer(ApprovalAnswer::Once);
            }
            MessageDialogResult::Ok => {}
            _ => on_answer(ApprovalAnswer::Deny),
        }
    });
}

/// Does nothing, because only the person can close a message box.
pub fn close_approval_dialog(_: &AppHandle) {}

/// Lets the person choose a folder, and blocks until they have chosen or cancelled.
pub fn pick_folder(_: &AppHandle) -> Option<PathBuf> {
    rfd::FileDialog::new().set_title("Add a folder").pick_folder()
}

fn message_text(content: &DialogContent) -> String {
    let mut lines: Vec<String> =
        content.facts.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    if let Some(command) = &content.command {
        lines.push(command.clone());
    }
    lines.push(content.consequences.clone());
    if content.offers_always {
        lines.push("To allow it always, answer in `workgate approvals watch`.".to_owned());
    }
    lines.push(content.time_left_text());
    lines.join("\n")
}
