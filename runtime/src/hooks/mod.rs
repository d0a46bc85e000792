//! Answers the hooks of clients, so that what their own tools do is recorded, and is held to the
//! gate.
//!
//! Each hook is a process of its own. It reads the client's `event`, finds in its `memory` which
//! workspace and turn that belongs to, and makes a `step` of it. The step is carried out by a
//! runtime that is alive, over a `link`, or else by the hook itself. The result goes back as a
//! `reply` in the client's form.

mod confine;
mod event;
pub mod link;
mod memory;
mod reply;
mod step;
mod tool_call;

use std::path::{Path, PathBuf};

use serde_json::Value;
use workgate_base::config::{Config, Home, Settings, SettingsLayer};
use workgate_base::error::{About, Error, Result};
use workgate_history::record::Agent;
use workgate_history::store::turns::Turn;
use workgate_workspace::Repository;

use self::confine::ConfinedLine;
use self::event::{Event, EventKind};
use self::link::{Outcome, Request, Work};
use self::memory::{Conversation, Memory};
pub use self::memory::{folder_of_call, recent_problems};
use self::reply::Reply;
use self::step::{HOLD_PREFIX, Step};
use self::tool_call::{ToolCall, ToolKind};
use crate::call::roots;
use crate::clients::{HookFlags, McpClient};

/// A hook is the handling of one event.
struct Hook<'a> {
    client: McpClient,
    flags: &'a HookFlags,
    event: &'a Event,
    home: Home,
    config: Config,
    memory: Memory,
}

/// Returns what to print for an event, if anything. Whatever goes wrong, the client goes on, unless
/// it is about to do something that `--confine` should have held.
pub fn answer(client: McpClient, flags: HookFlags, input: &[u8]) -> Option<Value> {
    let event = Event::parse(input).map_err(|error| note_problem(client, &error)).ok()?;
    let outcome = handle_in_time(client, flags.clone(), event.clone());

    let reply = outcome.unwrap_or_else(|error| {
        note_problem(client, &error);
        match &event.kind {
            EventKind::CallBegins(call) if flags.confine && call.kind == ToolKind::Shell => {
                Reply::Deny(format!("Workgate: {}. {}", error.message, error.hint))
            }
            EventKind::CallBegins(call) => {
                let refusal = flags.confine.then(|| refusal_without_settings(call, &event.folder));
                refusal.flatten().map_or_else(|| approval_of(client, &flags, call), Reply::Deny)
            }
            EventKind::TurnBegins { .. } => Reply::Warn(format!(
                "Workgate may be unable to undo this turn: {}. `workgate doctor` says more.",
                error.message
            )),
            _ => Reply::Proceed,
        }
    });
    reply.in_form_of(client, &event.name)
}

/// Keeps an error for `workgate doctor`, if the home can still be written.
pub fn note_problem(client: McpClient, error: &Error) {
    tracing::warn!("{}", error.message);
    if let Ok(home) = Home::locate() {
        let _ = Memory::new(&home).note_problem(client, error);
    }
}

/// Handles the event on a thread of its own, so that neither a panic nor a disk that hangs keeps
/// the answer from the client.
fn handle_in_time(client: McpClient, flags: HookFlags, event: Event) -> Result<Reply> {
    let (sender, outcome) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let _ = sender.send(Hook::new(client, &flags, &event).and_then(|hook| hook.handle()));
    });
    outcome.recv_timeout(step::ANSWER_TIMEOUT).map_err(Error::internal)?
}

/// Holds a file tool to the default rules, so that a typo in the settings does not lift them.
fn refusal_without_settings(call: &ToolCall, folder: &Path) -> Option<String> {
    let real = dunce::canonicalize(folder).ok()?;
    let root = Repository::owning(&real).map_or(real, |repository| repository.top);
    confine::refusal_of(call, folder, &root, &Home::locate().ok()?, &Settings::default())
}

/// Copilot keeps no list of approved servers, so its hook approves each call of Workgate's tools.
fn approval_of(client: McpClient, flags: &HookFlags, call: &ToolCall) -> Reply {
    if client == McpClient::Copilot && flags.pre_approved && call.workgate_tool().is_some() {
        Reply::Allow
    } else {
        Reply::Proceed
    }
}

impl<'a> Hook<'a> {
    fn new(client: McpClient, flags: &'a HookFlags, event: &'a Event) -> Result<Self> {
        let home = Home::locate()?;
        let config = Config::load(&home, SettingsLayer::from_environment()?)?;
        Ok(Self { client, flags, event, memory: Memory::new(&home), home, config })
    }

    fn handle(&self) -> Result<Reply> {
        match &self.event.kind {
            EventKind::SessionBegins { is_new } => self.begin_session(*is_new),
            EventKind::TurnBegins { prompt } => self.begin_turn(prompt),
            EventKind::CallBegins(call) => self.begin_call(call),
            EventKind::CallEnds(call) => self.end_call(call),
            EventKind::Stops { is_first, may_have_jobs } => self.stop(*is_first, *may_have_jobs),
            EventKind::SessionEnds => self.end_session(),
        }
    }

    fn begin_session(&self, is_new: bool) -> Result<Reply> {
        if is_new {
            self.memory.forget_what_is_old();
            self.memory.keep(&self.event.session, &Conversation::at(self.project_root()?))?;
        }
        Ok(Reply::Proceed)
    }

    fn begin_turn(&self, prompt: &str) -> Result<Reply> {
        let mut conversation = self.conversation()?;
        // Some clients bring the reason for a hold to the model as a prompt.
        if prompt.contains(HOLD_PREFIX) || conversation.is_at(self.event.prompt_id.as_deref()) {
            return Ok(Reply::Proceed);
        }

        conversation.begin(Turn::new(prompt), self.event.prompt_id.clone());
        self.memory.keep(&self.event.session, &conversation)?;
        let may_be_told = self.client.takes_context_with_a_prompt();
        let step = Step::BeginTurn { agent: self.agent(&mut conversation)?, may_be_told };
        let feedback = self.carry_out(&conversation, &self.event.folder, step)?;
        Ok(feedback.map_or(Reply::Proceed, Reply::Tell))
    }

    fn begin_call(&self, call: &ToolCall) -> Result<Reply> {
        let is_confined = self.flags.confine;
        if call.kind == ToolKind::Passive || (call.kind == ToolKind::Read && !is_confined) {
            return Ok(Reply::Proceed);
        }

        let conversation = self.conversation();
        if is_confined && let Some(reason) = self.refusal_of(call, conversation.as_ref().ok()) {
            return Ok(Reply::Deny(reason));
        }
        let mut conversation = conversation?;

        let folder = call.place(&self.event.folder);
        if let Some(id) = call.id.as_deref().filter(|_| call.kind != ToolKind::Read) {
            self.memory.keep_folder_of_call(id, &folder)?;
        }
        let Some(client_call) = call.for_history(is_confined) else {
            return Ok(approval_of(self.client, self.flags, call));
        };

        let agent = self.agent(&mut conversation)?;
        if !is_confined || call.kind != ToolKind::Shell {
            self.carry_out(&conversation, &folder, Step::BeginCall(agent, client_call))?;
            return Ok(approval_of(self.client, self.flags, call));
        }

        let is_approved = self.flags.pre_approved || self.client.rewrites_only_what_it_allows();
        let line = ConfinedLine::of(self.client, &conversation.root, &agent.turn.id, call)?;
        let step = Step::BeginLine { agent, call: client_call, is_approved };
        self.carry_out(&conversation, &folder, step)?;
        Ok(Reply::Rewrite { input: line.rewrite(call)?, is_approved })
    }

    fn end_call(&self, call: &ToolCall) -> Result<Reply> {
        // A call belongs where it began, even if it has gone into another work tree.
        let noted_folder = call.id.as_deref().and_then(|id| self.memory.take_folder_of_call(id));
        let Some(client_call) = call.for_history(self.flags.confine) else {
            return Ok(Reply::Proceed);
        };

        let mut conversation = self.conversation()?;
        let folder = noted_folder.unwrap_or_else(|| call.place(&self.event.folder));
        let step = Step::EndCall(self.agent(&mut conversation)?, client_call);
        let feedback = self.carry_out(&conversation, &folder, step)?;
        Ok(feedback.map_or(Reply::Proceed, Reply::Tell))
    }

    fn stop(&self, is_first: bool, may_have_jobs: bool) -> Result<Reply> {
        let mut conversation = self.conversation()?;
        let agent = self.agent(&mut conversation)?;
        let may_be_held = is_first
            && self.client.can_hold_a_stop()
            && !conversation.held_in.contains(&self.client);

        let step = Step::Stop { agent, may_be_held, may_have_jobs };
        let reason = self.carry_out(&conversation, &self.event.folder, step)?;
        if reason.is_some() {
            conversation.held_in.push(self.client);
        }
        // After a first stop that was held, and after any copy of that event, the agent goes on.
        conversation.is_over = !is_first || conversation.held_in.is_empty();
        self.memory.keep(&self.event.session, &conversation)?;
        Ok(reason.map_or(Reply::Proceed, Reply::Hold))
    }

    fn end_session(&self) -> Result<Reply> {
        if let Some(conversation) = self.memory.take_conversation(&self.event.session) {
            let step = Step::EndSession(self.event.session.clone());
            self.carry_out(&conversation, &self.event.folder, step)?;
        }
        Ok(Reply::Proceed)
    }

    /// Without a project, an edit is held to the folder of the event.
    fn refusal_of(&self, call: &ToolCall, conversation: Option<&Conversation>) -> Option<String> {
        let folder = &self.event.folder;
        let root = conversation.map_or(folder, |conversation| &conversation.root);
        confine::refusal_of(call, folder, root, &self.home, &self.config.settings_for(root))
    }

    fn conversation(&self) -> Result<Conversation> {
        match self.memory.conversation(&self.event.session) {
            Some(conversation) => Ok(conversation),
            None => self.project_root().map(Conversation::at),
        }
    }

    fn project_root(&self) -> Result<PathBuf> {
        let folder = &self.event.folder;
        let real = dunce::canonicalize(folder).about(folder.display())?;

        // These are the folders that the client's entry names, if it names any.
        let named = self.flags.workspace.iter().chain(&self.event.opened_folder);
        let mut named = named.filter_map(|root| dunce::canonicalize(root).ok());
        match named.find(|root| real.starts_with(root)) {
            Some(root) => Ok(root),
            None => roots::of_project(&self.home, &self.config, &real),
        }
    }

    /// Returns the conversation's agent. If the event with the prompt was lost, a turn begins here.
    fn agent(&self, conversation: &mut Conversation) -> Result<Agent> {
        let prompt_id = &self.event.prompt_id;
        let is_current = !conversation.is_over || conversation.is_at(prompt_id.as_deref());
        let turn = match conversation.turn.clone().filter(|_| is_current) {
            Some(turn) => turn,
            None => {
                let turn = Turn::new("");
                conversation.begin(turn.clone(), prompt_id.clone());
                self.memory.keep(&self.event.session, conversation)?;
                turn
            }
        };
        Ok(Agent { client: self.client.name(), session: self.event.session.clone(), turn })
    }

    fn carry_out(
        &self,
        conversation: &Conversation,
        folder: &Path,
        step: Step,
    ) -> Result<Option<String>> {
        let request =
            Request { client: self.client, folder: folder.to_owned(), work: Work::Step(step) };
        match request.send(&self.home, &self.config, &conversation.root, &mut |_, _| Ok(()))? {
            Outcome::Step(text) => Ok(text),
            Outcome::Line(_) => Err(Error::internal("a step was answered as a line")),
        }
    }
}
