//! The `project_history_write` tool leaves a note for later sessions in the project's history.

use workgate_base::hash::Hash;

use crate::tasks::notes::NoteStore;
use crate::tools::prelude::*;

pub struct ProjectHistoryWrite;

/// The arguments name the session, and give the parts of the note.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    session_key: Option<String>,
    title: Option<String>,
    summary: Option<String>,
    #[serde(default)]
    findings: Vec<String>,
    #[serde(default)]
    changes: Vec<String>,
    #[serde(default)]
    tests: Vec<String>,
    #[serde(default)]
    next_steps: Vec<String>,
}

// Either action begins the session if it is new, and records the note if there is one. `Open` needs
// a key or a title. `Checkpoint` needs a note, and by default adds it to the latest session.
#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Open,
    Checkpoint,
}

/// The result gives the key of the session that was written to.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    session_key: String,
    /// Whether the note was there already, or for a call without a note, the session.
    duplicate: bool,
}

impl Tool for ProjectHistoryWrite {
    const NAME: &str = "project_history_write";
    const DESCRIPTION: &str = "Leave notes for later sessions: open with a title, then checkpoint \
        what you learnt. It saves no files; checkpoint_write does.";
    const SCOPE: ToolScope = ToolScope::TaskWrite;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let history = NoteStore(&call.project.store);
        let note = arguments.note();
        let given_key = unless_blank(arguments.session_key);
        let title = unless_blank(arguments.title);

        let key = given_key.or_else(|| title.as_deref().map(key_for_title));
        let session_key = if key.is_none() && arguments.action == Action::Checkpoint {
            required(history.latest_session()?, "sessionKey")?
        } else {
            required(key, "title")?
        };
        if arguments.action == Action::Checkpoint && note.is_empty() {
            let hint = "Give a `summary`, or one of the lists.";
            return Err(Error::invalid("the note is empty", hint));
        }

        let was_open =
            history.open_session(&session_key, title.as_ref().unwrap_or(&session_key))?;
        let duplicate =
            if note.is_empty() { was_open } else { history.add(&session_key, &note)? };
        Ok(Output { session_key, duplicate })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let outcome = if self.duplicate { "It was there already." } else { "Recorded." };
        View::default().text(outcome).field("sessionKey", &self.session_key)
    }
}

impl Arguments {
    /// Writes the note's text: the summary, and then a labelled line for each item of the lists.
    fn note(&self) -> String {
        let lists = [
            ("Finding", &self.findings),
            ("Change", &self.changes),
            ("Test", &self.tests),
            ("Next", &self.next_steps),
        ];

        let mut lines = Vec::from_iter(self.summary.clone());
        for (label, items) in lists {
            for item in items {
                lines.push(format!("{label}: {item}"));
            }
        }
        lines.join("\n").trim().to_owned()
    }
}

fn unless_blank(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

/// Derives a key from 40 bits of the title's hash, so that one title always means one session.
fn key_for_title(title: &str) -> String {
    format!("h{:010x}", Hash::of(title).short() >> 24)
}
