//! Defines the fields that any result may have besides those of its tool's report.

use schemars::JsonSchema;
use serde::Serialize;

use super::loop_detector::LoopWarning;

/// The envelope holds what is added to a tool's own fields: how the result was paged, and advice
/// for the agent. A field that is `None` is left out of the result.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    pub truncated: Option<bool>,
    #[serde(skip)]
    pub is_view_truncated: bool,
    pub next_cursor: Option<String>,
    pub blocked_by_budget: Option<bool>,
    pub minimum_required_bytes: Option<usize>,
    pub loop_warning: Option<LoopWarning>,
    pub notices: Option<Vec<String>>,
}

impl Envelope {
    /// Returns the same facts as lines, for the end of a result's text.
    pub fn text_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.is_view_truncated {
            lines.push(match &self.next_cursor {
                Some(cursor) => format!("[truncated: repeat the call with cursor \"{cursor}\"]"),
                None => "[truncated]".to_owned(),
            });
        }
        if let Some(needed) = self.minimum_required_bytes {
            lines.push(format!(
                "[blockedByBudget: nothing fits; minimumRequiredBytes: {needed}. Raise maxTokens.]"
            ));
        }
        for notice in self.notices.iter().flatten() {
            lines.push(format!("notice: {notice}"));
        }
        if let Some(warning) = &self.loop_warning {
            lines.push(warning.to_string());
        }
        lines
    }
}
