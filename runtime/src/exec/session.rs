//! Starts a command and follows it while it runs, with threads that feed its input, read its output
//! and enforce its time limit.

use std::io::{PipeWriter, Read, Write};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use workgate_base::clock::Clock;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_history::store::Store;
use workgate_history::store::operations::{Attribution, Operation, OperationKind, OperationStatus};
use workgate_sandbox::{Exit, Process, ProcessStopper};

use super::output::OutputBuffer;
use super::preparation::PreparedCommand;
use super::record::{CommandDetails, save_output};
use super::settlement::StateBeforeRun;
use super::slots::CommandSlot;
use super::{CapturedOutput, CommandRecord, CommandRequest, Commands};
use crate::approval::{Caller, Permit};

/// How long output may wait in memory before it is written to the store.
const FLUSH_INTERVAL: Duration = Duration::from_millis(100);

/// How many writes may be queued for a command that is not reading its input.
const STDIN_BACKLOG: usize = 64;

/// A `Session` is the handle on a command that this runtime is running. The command's threads share
/// it with the calls that wait for the command, write to it or stop it.
pub struct Session {
    pub id: String,
    pub summary: String,
    /// The request's key, if the command is high risk. A repeated call finds the session by it.
    pub approved_as: Option<Hash>,
    /// The number of the command's operation, under which its output is stored.
    operation_number: i64,
    stopper: ProcessStopper,
    /// The queue of the thread that feeds standard input. It is `None` once the input is closed.
    stdin: Mutex<Option<mpsc::SyncSender<String>>>,
    /// The buffers of stdout and stderr, each with whether it has output that is not stored yet.
    buffers: [Mutex<(OutputBuffer, bool)>; 2],
    /// The status that the first request to stop gave. It overrides the exit code.
    stopped_as: Mutex<Option<OperationStatus>>,
    /// Whether the command has ended and been recorded. `ended` is notified when it is set.
    is_over: Mutex<bool>,
    ended: Condvar,
}

impl Commands {
    /// Records the command, starts its process and returns its id. Nothing runs without a `permit`.
    /// A thread follows the command to its end, settles it, and then gives the `slot` back.
    pub(super) fn launch(
        self: &Arc<Self>,
        request: CommandRequest,
        prepared: PreparedCommand,
        permit: &Permit,
        slot: CommandSlot,
        notes: Vec<String>,
        caller: &Caller,
    ) -> Result<String> {
        let context = &caller.context;
        let store = &self.store;
        self.instance.announce()?;
        let mut details = CommandDetails {
            is_in_foreground: request.time_limit.is_some(),
            categories: prepared.risk.categories(),
            checkpoint_id: self.safety_checkpoint(&request, &prepared, context)?,
            notes,
            ..CommandDetails::default()
        };

        let lock = self.history.record(context)?;
        let listing = self.tree.listing();
        let (launch, plan) = self.plan(&request, &prepared, permit, &listing)?;
        let state_before = StateBeforeRun::new(self, &listing, &request, &prepared, permit);
        drop(listing);
        details.may_write_git = state_before.is_git_exposed();

        // The record must be on disk before the command can act. The same sync covers the
        // history's copies of the files that the command may destroy.
        let mut record = store.write(Durability::Synced, |db| {
            let summary = wording::shorten(&redact(&request.line()), 300);
            let attribution =
                Attribution { client: Some(caller.client.clone()), ..Attribution::default() };
            let mut record = CommandRecord {
                operation: Operation::begin(db, OperationKind::Command, &summary, &attribution)?,
                runtime: self.instance.id.clone(),
                key: request.key().to_string(),
                details,
            };
            record.details.is_shared = record.operation.overlaps_another_command(db)?;
            record.save(db).map(|()| record)
        })?;
        drop(lock);

        let deadline = request.time_limit.map(|limit| self.instance.clock.now() + limit);
        let mut process = match self.sandbox.spawn(&self.workspace.settings, launch, plan) {
            Ok(process) => process,
            Err(error) => {
                return store
                    .write(Durability::Deferred, |db| record.operation.delete(db))
                    .and(Err(error));
            }
        };
        record.details.pid = Some(process.id());
        let session = Arc::new(Session::new(
            &record,
            &mut process,
            prepared.risk.is_high().then(|| request.key()),
        ));
        // The command is running even if this write fails, so it has to be followed before the
        // error is returned.
        let status_saved = store.write(Durability::Deferred, |db| {
            record.operation.set_status(db, OperationStatus::Running)?;
            record.save(db)
        });
        let input_sent = session.write(request.stdin, !request.keeps_stdin_open);
        self.sessions.running.lock().insert(session.id.clone(), Arc::clone(&session));

        let commands = Arc::clone(self);
        let id = session.id.clone();
        std::thread::spawn(move || {
            let exit = session.follow(process, deadline, &commands.instance.clock, &commands.store);
            let status = session.stopped_as.lock().unwrap_or(match exit {
                Exit::Code(0) => OperationStatus::Succeeded,
                _ => OperationStatus::Failed,
            });
            record.details.exit = Some(exit);
            commands.settle(record, status, &state_before, &session.outputs());

            drop(slot);
            commands.sessions.running.lock().remove(&session.id);
            *session.is_over.lock() = true;
            session.ended.notify_all();
        });
        status_saved.and(input_sent).map(|()| id)
    }
}

impl Session {
    fn new(record: &CommandRecord, process: &mut Process, approved_as: Option<Hash>) -> Self {
        Self {
            id: record.operation.id.clone(),
            summary: record.operation.summary.clone(),
            approved_as,
            operation_number: record.operation.number,
            stopper: process.stopper(),
            stdin: Mutex::new(process.stdin.take().map(spawn_stdin_writer)),
            buffers: Default::default(),
            stopped_as: Mutex::default(),
            is_over: Mutex::default(),
            ended: Condvar::new(),
        }
    }

    /// Waits for up to `time`. Returns whether the command has ended, with everything about it
    /// recorded.
    pub fn wait(&self, time: Duration) -> bool {
        let mut is_over = self.is_over.lock();
        self.ended.wait_while_for(&mut is_over, |is_over| !*is_over, time);
        *is_over
    }

    /// Stops the command, which will end with `status` unless it had been stopped before.
    pub fn stop(&self, status: OperationStatus) {
        self.stopped_as.lock().get_or_insert(status);
        self.stopper.stop();
    }

    pub fn write(&self, data: Option<String>, closes: bool) -> Result<()> {
        let mut stdin = self.stdin.lock();
        if let Some(data) = data {
            let refuse =
                |state, hint| Err(Error::new(Code::Conflict, format!("its input {state}"), hint));
            match stdin.as_ref().map(|sender| sender.try_send(data)) {
                Some(Ok(())) => {}
                Some(Err(mpsc::TrySendError::Full(_))) => {
                    return refuse("is not being read", "Wait, then try again.");
                }
                _ => return refuse("is closed", "Start the command with keepStdinOpen: true."),
            }
        }
        stdin.take_if(|_| closes);
        Ok(())
    }

    /// Stores each stream that has new output.
    pub fn flush(&self, store: &Store) -> Result<()> {
        for (stream, buffer) in self.buffers.iter().enumerate() {
            // The lock is held during the write, so that older output never overwrites newer
            // output.
            let (buffer, has_new_output) = &mut *buffer.lock();
            if *has_new_output {
                store.write(Durability::Deferred, |db| {
                    save_output(db, self.operation_number, stream, &buffer.captured())
                })?;
                *has_new_output = false;
            }
        }
        Ok(())
    }

    fn outputs(&self) -> [CapturedOutput; 2] {
        self.buffers.each_ref().map(|buffer| buffer.lock().0.captured())
    }

    /// Reads the process's output until it exits, and stops the process at the deadline.
    fn follow(
        &self,
        mut process: Process,
        deadline: Option<Instant>,
        clock: &Clock,
        store: &Store,
    ) -> Exit {
        let (stdout, stderr) = process.take_streams();
        let (sender, exited) = mpsc::channel();

        std::thread::scope(|threads| {
            threads.spawn(|| self.read(0, stdout));
            threads.spawn(|| self.read(1, stderr));
            threads.spawn(move || sender.send(process.wait()));
            loop {
                if let Ok(exit) = exited.recv_timeout(FLUSH_INTERVAL) {
                    return exit;
                }
                if deadline.is_some_and(|deadline| clock.now() >= deadline) {
                    self.stop(OperationStatus::Timeout);
                }
                // If this fails, the output stays in memory and the next flush tries again.
                let _ = self.flush(store);
            }
        })
    }

    fn read(&self, stream: usize, mut pipe: impl Read) {
        let mut chunk = vec![0; 64 << 10];
        loop {
            match pipe.read(&mut chunk) {
                Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return,
                Ok(length) => {
                    let (buffer, has_new_output) = &mut *self.buffers[stream].lock();
                    buffer.push(&chunk[..length]);
                    *has_new_output = true;
                }
            }
        }
    }
}

/// Starts a thread that writes to a command's standard input, and returns its queue. Without the
/// thread, a command that does not read would block the caller.
fn spawn_stdin_writer(mut pipe: PipeWriter) -> mpsc::SyncSender<String> {
    let (sender, inputs) = mpsc::sync_channel::<String>(STDIN_BACKLOG);
    std::thread::spawn(move || {
        inputs.iter().try_for_each(|input| pipe.write_all(input.as_bytes()))
    });
    sender
}
