use workgate_base::hash::Hash;

use crate::tasks::history::History;
use crate::tools::prelude::*;

pub struct ProjectHistoryWrite;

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

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Open,
    Checkpoint,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    session_key: String,
    duplicate: bool,
}

impl Tool for ProjectHistoryWrite {
    const NAME: &str = "project_history_write";
    const DESCRIPTION: &str = "Leave notes for later sessions: open with a title, then checkpoint \
        what you learnt. It saves no files; checkpoint_write does.";
    const SCOPE: Scope = Scope::TaskWrite;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let (history, note) = (History(&call.project.store), arguments.note());
        let [given_key, title] = [arguments.session_key, arguments.title]
            .map(|text| text.filter(|text| !text.trim().is_empty()));
        let key_of_title =
            title.as_ref().map(|title| format!("h{:010x}", Hash::of(title).short() >> 24));
        let session_key = match (given_key.or(key_of_title), &arguments.action) {
            (None, Action::Checkpoint) => needed(history.latest_session()?, "sessionKey")?,
            (key, _) => needed(key, "title")?,
        };
        if arguments.action == Action::Checkpoint && note.is_empty() {
            return Err(Error::invalid(
                "the note is empty",
                "Give a `summary`, or one of the lists.",
            ));
        }

        let was_open = history.open(&session_key, title.as_ref().unwrap_or(&session_key))?;
        let duplicate =
            if note.is_empty() { was_open } else { history.add(&session_key, &note)? };
        Ok(Output { session_key, duplicate })
    }
}

impl Arguments {
    fn note(&self) -> String {
        let lists = [
            ("Finding", &self.findings),
            ("Change", &self.changes),
            ("Test", &self.tests),
            ("Next", &self.next_steps),
        ];
        let lines = lists
            .into_iter()
            .flat_map(|(label, items)| items.iter().map(move |item| format!("{label}: {item}")));
        self.summary
            .clone()
            .into_iter()
            .chain(lines)
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .to_owned()
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let outcome = if self.duplicate { "It was there already." } else { "Recorded." };
        View::default().text(outcome).field("sessionKey", &self.session_key)
    }
}
