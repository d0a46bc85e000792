//! The system's own dialogs. No page can draw over them or press their buttons.

#[cfg(target_os = "linux")]
mod gtk;
#[cfg(not(target_os = "linux"))]
mod portable;

#[cfg(target_os = "linux")]
pub use self::gtk::{close_approval_dialog, pick_folder, show_approval_dialog};
#[cfg(not(target_os = "linux"))]
pub use self::portable::{close_approval_dialog, pick_folder, show_approval_dialog};

/// What the approval dialog says about a request. All of its text is already escaped, so that
/// control characters cannot disguise it.
pub struct DialogContent {
    pub heading: String,
    /// The rows of a small table, each as a label and a value.
    pub facts: Vec<(&'static str, String)>,
    pub command: Option<String>,
    /// What will happen, as a bulleted list.
    pub consequences: String,
    /// Whether the request may be answered with "Always allow".
    pub offers_always: bool,
    pub expires_at: jiff::Timestamp,
}

impl DialogContent {
    fn time_left_text(&self) -> String {
        let seconds = self.expires_at.duration_since(jiff::Timestamp::now()).as_secs().max(0);
        format!("Denied in {seconds} s unless you allow it.")
    }
}
