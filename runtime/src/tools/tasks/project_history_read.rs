use crate::tasks::history::{History, Match};
use crate::tools::prelude::*;

pub struct ProjectHistoryRead;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arguments {
    action: Action,
    /// Without it, the latest notes.
    query: Option<String>,
    session_key: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Search,
    Read,
    Verify,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    matches: Option<Vec<Match>>,
    total_results: Option<usize>,
    text: Option<String>,
    issues: Option<Vec<String>>,
    notes_checked: Option<usize>,
}

impl Tool for ProjectHistoryRead {
    const NAME: &str = "project_history_read";
    const DESCRIPTION: &str = "Notes that agents left in earlier sessions, which may be out of \
        date. For commits, use git_history.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let history = History(&call.project.store);
        let session = arguments.session_key.filter(|key| !key.is_empty());
        Ok(match arguments.action {
            Action::Search => {
                let matches =
                    history.search(&arguments.query.unwrap_or_default(), session.as_deref())?;
                Output {
                    total_results: Some(matches.len()),
                    matches: Some(matches),
                    ..Output::default()
                }
            }
            Action::Read => {
                let session = needed(session.or(history.latest_session()?), "sessionKey")?;
                Output { text: Some(history.read(&session)?), ..Output::default() }
            }
            Action::Verify => {
                let (issues, count) = history.verify()?;
                Output { issues: Some(issues), notes_checked: Some(count), ..Output::default() }
            }
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let rows = self
            .matches
            .iter()
            .flatten()
            .cloned()
            .map(|found| [found.session_key, found.time, found.text]);
        let issues = self
            .issues
            .as_ref()
            .map(|issues| if issues.is_empty() { "none".into() } else { issues.join("; ") });
        View::default()
            .optional("matches", self.total_results)
            .rows(&["sessionKey", "time", "text"], rows)
            .optional("notes checked", self.notes_checked)
            .optional("issues", issues)
            .text(self.text.clone().unwrap_or_default())
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        self.matches.iter_mut().for_each(|matches| cutter.items(matches));
        self.issues.iter_mut().for_each(|issues| cutter.items(issues));
        if let Some(text) = &mut self.text {
            cutter.text(text);
        }
    }
}
