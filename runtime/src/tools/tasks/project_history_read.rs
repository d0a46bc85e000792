//! The `project_history_read` tool searches, reads or verifies the notes that agents left in
//! earlier sessions.

use crate::tasks::notes::{NoteMatch, NoteStore};
use crate::tools::prelude::*;

pub struct ProjectHistoryRead;

/// The arguments choose the action, and the notes that it applies to.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    /// Without it, the latest notes.
    query: Option<String>,
    session_key: Option<String>,
}

// Whether to search the notes, to read all those of one session, or to check the stored ones.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Search,
    Read,
    Verify,
}

/// The result has `matches` for `search`, `text` for `read`, and `issues` for `verify`.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    matches: Option<Vec<NoteMatch>>,
    total_results: Option<usize>,
    text: Option<String>,
    issues: Option<Vec<String>>,
    notes_checked: Option<usize>,
}

impl Tool for ProjectHistoryRead {
    const NAME: &str = "project_history_read";
    const DESCRIPTION: &str = "Notes that agents left in earlier sessions, which may be out of \
        date. For commits, use git_history.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let history = NoteStore(&call.project.store);
        let session_key = arguments.session_key;

        match arguments.action {
            Action::Search => {
                let query = arguments.query.unwrap_or_default();
                let matches = history.search(&query, session_key.as_deref())?;
                let total_results = Some(matches.len());
                Ok(Output { matches: Some(matches), total_results, ..Output::default() })
            }
            Action::Read => {
                let latest_key = history.latest_session()?;
                let session_key = required(session_key.or(latest_key), "sessionKey")?;
                Ok(Output { text: Some(history.read(&session_key)?), ..Output::default() })
            }
            Action::Verify => {
                let (issues, count) = history.verify()?;
                Ok(Output { issues: Some(issues), notes_checked: Some(count), ..Output::default() })
            }
        }
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let matches = self.matches.iter().flatten().cloned();
        let rows = matches.map(|found| [found.session_key, found.time, found.text]);
        let issues = self
            .issues
            .as_ref()
            .map(|issues| if issues.is_empty() { "none".to_owned() } else { issues.join("; ") });

        View::default()
            .optional("matches", self.total_results)
            .rows(&["sessionKey", "time", "text"], rows)
            .optional("notes checked", self.notes_checked)
            .optional("issues", issues)
            .text(self.text.clone().unwrap_or_default())
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        if let Some(matches) = &mut self.matches {
            slicer.items(matches);
        }
        if let Some(issues) = &mut self.issues {
            slicer.items(issues);
        }
        if let Some(text) = &mut self.text {
            slicer.text(text);
        }
    }
}
