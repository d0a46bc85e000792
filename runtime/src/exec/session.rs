//! Holds the state of a command that this runtime is running.

use std::collections::BTreeMap;
use std::sync::Weak;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use workgate_base::database::Durability;
use workgate_base::error::{Error, Result};
use workgate_base::hash::Hash;
use workgate_base::redact::redact;
use workgate_history::store::Store;
use workgate_history::store::operations::OperationStatus;
use workgate_sandbox::ProcessStopper;

use super::CommandRecord;
use super::code_hook_guard::CodeHooksBeforeRun;
use super::git_queue::GitTurn;
use super::git_writes::GitBeforeRun;
use super::hosts::HostVerdicts;
use super::launch::Audience;
use super::preparation::PreparedCommand;
use super::questions::Questions;
use super::record::CommandDetails;
use super::servers::PublishedPorts;
use super::slots::CommandSlots;
use super::spelling::Spelling;
use super::streams::CommandStreams;
use crate::approval::Caller;

/// A `Session` is the handle on a running command. The command's threads share it with the calls
/// that wait for the command, write to it or stop it.
pub struct Session {
    pub id: String,
    pub summary: String,
    /// The key of the request, by which a repeated call finds the session.
    pub key: Hash,
    /// The command's first program.
    pub prepared: PreparedCommand,
    /// On whose behalf the command asks. The context is cancelled when the command ends.
    pub caller: Caller,
    pub audience: Audience,
    pub spelling: Spelling,
    pub git_before: GitBeforeRun,
    pub hooks_before: CodeHooksBeforeRun,
    pub streams: CommandStreams,
    pub stopper: ProcessStopper,
    /// The command's record, until settling takes it.
    pub record: Mutex<Option<CommandRecord>>,
    /// The helper of each running program, with whether that is on the host's network.
    pub helpers: Mutex<BTreeMap<u32, bool>>,
    /// The place in the queue that the command's programs share while they write to `.git`.
    pub git_turn: Mutex<Weak<GitTurn>>,
    pub shim_slots: CommandSlots,
    pub questions: Questions,
    pub host_verdicts: HostVerdicts,
    pub published_ports: PublishedPorts,
    /// The status that the first request to stop gave. It overrides the exit code.
    pub stopped_as: Mutex<Option<OperationStatus>>,
    pub end: End,
}

/// The end of a command is when it has exited and everything about it is recorded.
#[derive(Default)]
pub struct End {
    has_come: Mutex<bool>,
    announced: Condvar,
}

impl Session {
    /// Stops the command, which will end with `status` unless it had been stopped before.
    pub fn stop(&self, status: OperationStatus) {
        self.stopped_as.lock().get_or_insert(status);
        self.caller.context.cancel();
        self.stopper.stop();
    }

    /// Whether the user has allowed the command, or a part of it, something risky.
    pub fn is_approved(&self) -> bool {
        self.record.lock().as_ref().is_some_and(|record| !record.details.categories.is_empty())
    }

    /// Changes and stores the command's record, unless the command has ended.
    pub fn update(&self, store: &Store, change: impl FnOnce(&mut CommandDetails)) -> Result<()> {
        let mut record = self.record.lock();
        let Some(record) = &mut *record else { return Ok(()) };
        change(&mut record.details);
        store.write(Durability::Deferred, |db| record.save(db))
    }

    /// Tells the agent that a part of the command was refused, and why. Returns the same text
    /// without its hint, for the command itself.
    pub fn note_refusal(&self, store: &Store, what: &str, error: &Error) -> String {
        let reason = error.message.trim_end_matches('.');
        let text = redact(&format!("{what}. {}: {reason}.", error.code.name()));
        // Nobody has refused what a stopped command was still asking for.
        if self.stopped_as.lock().is_none() {
            let note = format!("{text} {}", error.hint);
            // If the store fails, the note is still saved with the command's end.
            let _ = self.update(store, |details| details.add_notes([note]));
        }
        text
    }
}

impl End {
    /// Waits for up to `time`. Returns whether the end has come.
    pub fn wait(&self, time: Duration) -> bool {
        let mut has_come = self.has_come.lock();
        self.announced.wait_while_for(&mut has_come, |has_come| !*has_come, time);
        *has_come
    }

    pub fn announce(&self) {
        *self.has_come.lock() = true;
        self.announced.notify_all();
    }
}
