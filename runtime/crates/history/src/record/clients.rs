//! Records what the tools of clients change, from the events that their hooks report.
//!
//! The hook before a tool does not prove that it runs, since the client may still deny the call or
//! wait for the person. So what changes after that hook is `unknown` at first, and becomes the
//! client's when the hook after the tool arrives. A lost event therefore leaves a change `unknown`,
//! and one that comes twice does nothing more.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use workgate_base::context::CallContext;
use workgate_base::database::{Durability, now_millis};
use workgate_base::error::Result;

use crate::History;
use crate::range::NetChange;
use crate::store::operations::{Author, Operation};
use crate::store::tool_uses::{self, ToolState, ToolUse};
use crate::store::turns::{self, Turn};

/// An agent is one conversation in a client, at its present turn.
#[derive(Clone, Serialize, Deserialize)]
pub struct Agent {
    pub client: String,
    pub session: String,
    pub turn: Turn,
}

/// This describes one call of a tool in a client.
#[derive(Clone, Serialize, Deserialize)]
pub struct ClientCall {
    /// The same for the events before and after the call.
    pub key: String,
    pub summary: String,
    pub kind: ClientCallKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClientCallKind {
    /// The client does the work, and waits for it.
    Foreground,
    /// The client starts a job that outlasts the call.
    Background,
    /// Workgate does the work, and needs to know only whose turn that is.
    ByWorkgate,
    /// The same, for a line of the client's shell that is sent through the sandbox.
    ConfinedLine,
}

impl ClientCallKind {
    fn is_in_workgate(self) -> bool {
        matches!(self, Self::ByWorkgate | Self::ConfinedLine)
    }
}

impl History {
    /// Begins the agent's turn. What has changed until now is not a part of it.
    pub fn begin_turn(&self, agent: &Agent, context: &CallContext) -> Result<()> {
        let _lock = self.record(context)?;
        self.store.write(Durability::Deferred, |db| {
            tool_uses::forget_calls_of(db, &agent.session)?;
            agent.turn.carry_on(db, &agent.session)
        })
    }

    /// Saves the files as they are before a call.
    pub fn begin_call(
        &self,
        agent: &Agent,
        call: &ClientCall,
        context: &CallContext,
    ) -> Result<()> {
        let latest_entry = self.store.read(Operation::latest_number)?;
        // Workgate's own tools record first, and a patch need not wait for the first copy.
        let is_by_client = !call.kind.is_in_workgate();
        let _lock = is_by_client.then(|| self.record(context)).transpose()?;

        // The tool may destroy the only other copy of what has just been recorded.
        let has_recorded = self.store.read(Operation::latest_number)? > latest_entry;
        let durability = if has_recorded { Durability::Synced } else { Durability::Deferred };
        self.store.write(durability, |db| {
            agent.turn.carry_on(db, &agent.session)?;
            tool_use_of(db, agent, call)?.save(db)
        })
    }

    /// Records what a call has changed, and returns that.
    pub fn end_call(
        &self,
        agent: &Agent,
        call: &ClientCall,
        context: &CallContext,
    ) -> Result<NetChange> {
        let known = self.store.read(|db| ToolUse::find(db, &agent.session, &call.key))?;
        let was_announced = known.is_some();
        let mut tool_use = match known {
            Some(known) => known,
            None => self.store.read(|db| tool_use_of(db, agent, call))?,
        };
        match tool_use.state {
            ToolState::Announced => {}
            ToolState::InBackground | ToolState::Ended => return Ok(NetChange::default()),
            ToolState::InWorkgate => {
                tool_use.state = ToolState::Ended;
                // Workgate's tools report on their changes themselves.
                let is_line = call.kind == ClientCallKind::ConfinedLine;
                return self.store.write(Durability::Deferred, |db| {
                    tool_use.save(db)?;
                    let entries = entries_during(db, &tool_use, Author::Command)?;
                    NetChange::of(db, if is_line { &entries } else { &[] })
                });
            }
        }

        // However old the call is, it has been running until now.
        tool_use.started = now_millis();
        self.store.write(Durability::Deferred, |db| {
            if !was_announced {
                agent.turn.carry_on(db, &agent.session)?;
            }
            tool_use.save(db)
        })?;

        let _lock = self.record(context)?;
        tool_use.state = match call.kind {
            ClientCallKind::Background => ToolState::InBackground,
            _ => ToolState::Ended,
        };
        self.store.write(Durability::Deferred, |db| {
            tool_use.save(db)?;
            // Without the event before the call, the changes may as well be older than it.
            let entries = if was_announced { claim_entries(db, &tool_use)? } else { Vec::new() };
            NetChange::of(db, &entries)
        })
    }

    /// Ends the session's turn. What changes from now on is the person's, unless the session
    /// `may_have_jobs` that it has left running.
    pub fn end_turn(
        &self,
        session: &str,
        may_have_jobs: bool,
        context: &CallContext,
    ) -> Result<()> {
        let _lock = self.record_if_copied(context)?;
        self.store.write(Durability::Deferred, |db| {
            tool_uses::forget_calls_of(db, session)?;
            if !may_have_jobs {
                tool_uses::forget_jobs_of(db, session)?;
            }
            turns::end_all_of(db, session)
        })
    }

    /// Stops waiting for the calls of a client that has quit, so that its next session's changes
    /// are not taken for an overlap with them.
    pub fn give_up_on_client(&self, client: &str) -> Result<()> {
        self.store.write(Durability::Deferred, |db| tool_uses::give_up_on(db, client))
    }
}

fn tool_use_of(db: &Connection, agent: &Agent, call: &ClientCall) -> Result<ToolUse> {
    Ok(ToolUse {
        session: agent.session.clone(),
        key: call.key.clone(),
        turn: agent.turn.id.clone(),
        client: agent.client.clone(),
        summary: call.summary.clone(),
        state: if call.kind.is_in_workgate() {
            ToolState::InWorkgate
        } else {
            ToolState::Announced
        },
        follows: Operation::latest_number(db)?,
        started: now_millis(),
    })
}

/// Gives a call the entries that were made while no other turn had a tool running.
fn claim_entries(db: &Connection, tool_use: &ToolUse) -> Result<Vec<Operation>> {
    let mut entries = entries_during(db, tool_use, Author::Unknown)?;
    for entry in &mut entries {
        entry.set_author(db, Author::Client, &tool_use.summary)?;
    }
    Ok(entries)
}

/// Returns the entries by this author that a call's turn has had since the call began.
fn entries_during(db: &Connection, tool_use: &ToolUse, author: Author) -> Result<Vec<Operation>> {
    let mut entries = Operation::mutations_after(db, tool_use.follows)?;
    entries.retain(|entry| {
        entry.is_entry()
            && entry.author() == Some(author)
            && entry.attribution.turn.as_ref() == Some(&tool_use.turn)
    });
    Ok(entries)
}
