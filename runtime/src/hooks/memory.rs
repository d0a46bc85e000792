//! Keeps what hooks must remember from one event to the next, in small files in the home. None of
//! it belongs to one workspace, since a conversation can move between work trees.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use workgate_base::config::{Home, create_private_folder};
use workgate_base::error::{About, Error, Result};
use workgate_base::redact::redact;
use workgate_history::store::turns::Turn;

use crate::clients::McpClient;

/// A file that has not been written for this long is deleted.
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);

/// This is the folder in the home in which hooks keep their state between events.
pub struct Memory(PathBuf);

/// A conversation is one session of a client.
#[derive(Serialize, Deserialize)]
pub struct Conversation {
    /// The workspace in which it began.
    pub root: PathBuf,
    /// Its latest turn.
    pub turn: Option<Turn>,
    prompt_id: Option<String>,
    /// The clients whose hooks have held the turn's stop. An editor may run those of several.
    pub held_in: Vec<McpClient>,
    pub is_over: bool,
}

/// A hook problem is the last thing that went wrong in a client's hooks.
#[derive(Serialize, Deserialize)]
pub struct HookProblem {
    pub client: McpClient,
    pub time: Timestamp,
    pub message: String,
    pub hint: String,
}

/// Returns the folder in which the client was when it announced the call with this id.
pub fn folder_of_call(home: &Home, id: &str) -> Option<PathBuf> {
    read(&Memory::new(home).file("call", id))
}

/// Returns each client's last problem, if that is at most a day old.
pub fn recent_problems(home: &Home) -> Vec<HookProblem> {
    let memory = Memory::new(home);
    let yesterday = Timestamp::now() - Duration::from_secs(24 * 3600);
    let files = McpClient::all().map(|client| memory.file("problem", &client.name()));
    let problems = files.filter_map(|file| read::<HookProblem>(&file));
    problems.filter(|problem| problem.time > yesterday).collect()
}

impl Conversation {
    pub fn at(root: PathBuf) -> Self {
        Self { root, turn: None, prompt_id: None, held_in: Vec::new(), is_over: false }
    }

    pub fn begin(&mut self, turn: Turn, prompt_id: Option<String>) {
        *self = Self { turn: Some(turn), prompt_id, ..Self::at(self.root.clone()) };
    }

    /// Whether the latest turn is known to be that of the prompt with this id.
    pub fn is_at(&self, prompt_id: Option<&str>) -> bool {
        prompt_id.is_some() && self.prompt_id.as_deref() == prompt_id
    }
}

impl Memory {
    pub fn new(home: &Home) -> Self {
        Self(home.hooks_folder())
    }

    pub fn conversation(&self, session: &str) -> Option<Conversation> {
        read(&self.file("session", session))
    }

    pub fn keep(&self, session: &str, conversation: &Conversation) -> Result<()> {
        self.write(&self.file("session", session), conversation)
    }

    pub fn take_conversation(&self, session: &str) -> Option<Conversation> {
        take(&self.file("session", session))
    }

    pub fn keep_folder_of_call(&self, id: &str, folder: &Path) -> Result<()> {
        self.write(&self.file("call", id), &folder)
    }

    pub fn take_folder_of_call(&self, id: &str) -> Option<PathBuf> {
        take(&self.file("call", id))
    }

    pub fn note_problem(&self, client: McpClient, error: &Error) -> Result<()> {
        let message = redact(&error.message);
        let problem =
            HookProblem { client, time: Timestamp::now(), message, hint: error.hint.clone() };
        self.write(&self.file("problem", &client.name()), &problem)
    }

    /// Deletes the files of sessions and calls whose end was never reported.
    pub fn forget_what_is_old(&self) {
        for entry in self.0.read_dir().into_iter().flatten().flatten() {
            let written = entry.metadata().and_then(|file| file.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_AGE)) {
                remove(&entry.path());
            }
        }
    }

    fn file(&self, kind: &str, id: &str) -> PathBuf {
        self.0.join(format!("{kind}-{}.json", Home::name_for(id)))
    }

    /// Replaces a file in one step, since the hooks of parallel calls may be reading it.
    fn write(&self, file: &Path, value: &impl Serialize) -> Result<()> {
        create_private_folder(&self.0)?;
        let bytes = serde_json::to_vec(value).about(file.display())?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.0).about(self.0.display())?;
        draft.write_all(&bytes).about(file.display())?;
        draft.persist(file).about(file.display())?;
        Ok(())
    }
}

/// A file that cannot be read counts as missing, as if its event had been lost.
fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}

fn take<T: DeserializeOwned>(file: &Path) -> Option<T> {
    read(file).inspect(|_| remove(file))
}

#[expect(clippy::disallowed_methods, reason = "these are Workgate's own files")]
fn remove(file: &Path) {
    let _ = std::fs::remove_file(file);
}
