//! Reads a hook's event. One reader takes every client's names, since those do not clash, and since
//! some clients also run the hooks that were written for others.

use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;
use workgate_base::error::{About, Error, Result};
use workgate_base::wording;

use super::tool_call::ToolCall;
use crate::call::Object;

/// An event is what a client tells a hook.
#[derive(Clone)]
pub struct Event {
    /// The client's own name for the event, which a reply repeats.
    pub name: String,
    pub session: String,
    /// The client's id for the prompt that it is working on.
    pub prompt_id: Option<String>,
    /// The folder in which the agent is now.
    pub folder: PathBuf,
    /// The folder that an editor has open.
    pub opened_folder: Option<PathBuf>,
    pub kind: EventKind,
}

#[derive(Clone)]
pub enum EventKind {
    /// A session that is not new has only had its context compacted.
    SessionBegins {
        is_new: bool,
    },
    TurnBegins {
        prompt: String,
    },
    CallBegins(ToolCall),
    CallEnds(ToolCall),
    /// A stop is the first unless the agent has been held already, or was interrupted.
    Stops {
        is_first: bool,
        may_have_jobs: bool,
    },
    SessionEnds,
}

/// These are the fields that any client sends, apart from a tool's input.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    #[serde(alias = "hookEventName")]
    hook_event_name: String,
    #[serde(alias = "sessionId")]
    session_id: Option<String>,
    conversation_id: Option<String>,
    prompt_id: Option<String>,
    turn_id: Option<String>,
    cwd: Option<PathBuf>,
    workspace_roots: Vec<PathBuf>,
    source: Option<String>,
    prompt: Option<String>,
    tool_name: String,
    tool_use_id: Option<String>,
    stop_hook_active: bool,
    status: Option<String>,
    background_tasks: Option<Vec<IgnoredAny>>,
}

/// The input is read by itself, so that a call is still known if a model has made that unreadable.
#[derive(Default, Deserialize)]
struct InputField {
    tool_input: Object,
}

impl Event {
    pub fn parse(input: &[u8]) -> Result<Self> {
        let input = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input);
        let fields: Fields = serde_json::from_slice(input)
            .map_err(|cause| unknown_event(format!("a hook's event could not be read: {cause}")))?;
        let call = || {
            let InputField { tool_input } = serde_json::from_slice(input).unwrap_or_default();
            ToolCall::new(fields.tool_use_id.clone(), &fields.tool_name, tool_input)
        };

        let kind = match fields.hook_event_name.to_ascii_lowercase().as_str() {
            "sessionstart" => {
                EventKind::SessionBegins { is_new: fields.source.as_deref() != Some("compact") }
            }
            "userpromptsubmit" | "beforeagent" | "beforesubmitprompt" => {
                EventKind::TurnBegins { prompt: fields.prompt.unwrap_or_default() }
            }
            "pretooluse" | "beforetool" => EventKind::CallBegins(call()),
            "posttooluse" | "posttoolusefailure" | "aftertool" => EventKind::CallEnds(call()),
            "stop" | "afteragent" => EventKind::Stops {
                is_first: !fields.stop_hook_active
                    && fields.status.is_none_or(|status| status == "completed"),
                may_have_jobs: fields.background_tasks.is_none_or(|jobs| !jobs.is_empty()),
            },
            "sessionend" => EventKind::SessionEnds,
            _ => {
                let name = wording::shorten(&fields.hook_event_name, 80);
                return Err(unknown_event(format!("a hook got the unknown event `{name}`")));
            }
        };

        let opened_folder = fields.workspace_roots.into_iter().next();
        let folder = fields.cwd.filter(|cwd| cwd.is_absolute()).or(opened_folder.clone());
        let folder = folder.map_or_else(std::env::current_dir, Ok).about("the current folder")?;
        let session = fields.conversation_id.or(fields.session_id);
        Ok(Self {
            name: fields.hook_event_name,
            session: session.unwrap_or_else(|| folder.display().to_string()),
            prompt_id: fields.prompt_id.or(fields.turn_id),
            folder,
            opened_folder,
            kind,
        })
    }
}

fn unknown_event(message: String) -> Error {
    Error::invalid(message, "Upgrade Workgate, and run `workgate install` again.")
}

#[cfg(test)]
mod tests {
    use workgate_test_harness::{fuzz, repository_file};

    use super::*;

    #[test]
    fn fuzzed_events_are_understood_or_refused() {
        let recordings = repository_file("tests/integration/hook_events").read_dir().unwrap();
        let mut texts: Vec<_> =
            recordings.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        texts.sort();

        fuzz(&texts.iter().flat_map(|text| text.lines()).collect::<Vec<_>>(), |text| {
            let Ok(event) = Event::parse(text.as_bytes()) else { return };
            assert!(!event.name.is_empty());
            if let EventKind::CallBegins(call) | EventKind::CallEnds(call) = event.kind {
                call.place(&event.folder);
                call.for_history(false);
            }
        });
    }
}
