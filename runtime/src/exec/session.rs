//! A running command: the threads that feed it, read it and watch its time.

use std::io::{PipeWriter, Read, Write};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use workgate_base::clock::Clock;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_history::store::Store;
use workgate_history::store::operations::{Operation, OperationKind, Status};
use workgate_sandbox::{Exit, Process, Stopper};

use super::output::Capture;
use super::preparation::Prepared;
use super::record::{Details, save_output};
use super::settlement::Before;
use super::{Commands, Kept, Record, Request};
use crate::approval::Permit;

/// How long output may wait in memory before it is written to the store.
const FLUSH_INTERVAL: Duration = Duration::from_millis(100);

/// How many writes may wait for a command that does not read.
const STDIN_BACKLOG: usize = 64;

pub struct Session {
    pub id: String,
    pub summary: String,
    /// The request's key, if it was high risk.
    pub approved_as: Option<Hash>,
    number: i64,
    stopper: Stopper,
    stdin: Mutex<Option<mpsc::SyncSender<String>>>,
    /// Each with whether it has news for the store.
    captures: [Mutex<(Capture, bool)>; 2],
    stopped_as: Mutex<Option<Status>>,
    is_over: Mutex<bool>,
    ended: Condvar,
}

impl Commands {
    /// Nothing runs without a permit.
    pub(super) fn launch(
        self: &Arc<Self>,
        request: Request,
        prepared: Prepared,
        permit: &Permit,
        (seat, notes): (super::Seat, Vec<String>),
        context: &CallContext,
    ) -> Result<String> {
        let store = &self.store;
        self.instance.announce()?;
        let details = Details {
            categories: prepared.risk.categories(),
            checkpoint_id: self.safety_checkpoint(&request, &prepared, context)?,
            notes,
            ..Details::default()
        };

        let (generation, lock) = self.checkpoints.refresh(context)?;
        let listing = self.tree.listing();
        let (launch, plan) = self.plan(&request, &prepared, permit, &listing)?;
        let before = Before::new(self, &listing, &request, &prepared, permit);
        drop(listing);

        // On disk before the command can act, along with the files that it may destroy.
        let mut record = store.write(Durability::Synced, |db| {
            let summary = wording::shorten(&redact(&request.line()), 300);
            let mut record = Record {
                operation: Operation::begin(db, OperationKind::Command, &summary)?,
                runtime: self.instance.id.clone(),
                key: request.key().to_string(),
                generation: Some(generation),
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
        // The command runs whether or not this is noted, and so has to be followed.
        let noted = store.write(Durability::Deferred, |db| {
            record.operation.set_status(db, Status::Running)?;
            record.save(db)
        });
        let fed = session.write(request.stdin, !request.keeps_stdin_open);
        self.sessions.running.lock().insert(session.id.clone(), Arc::clone(&session));

        let (commands, id) = (Arc::clone(self), session.id.clone());
        std::thread::spawn(move || {
            let exit = session.follow(process, deadline, &commands.instance.clock, &commands.store);
            let status = session.stopped_as.lock().unwrap_or(match exit {
                Exit::Code(0) => Status::Succeeded,
                _ => Status::Failed,
            });
            record.details.exit = Some(exit);
            commands.settle(record, status, &before, &session.outputs());

            drop(seat);
            commands.sessions.running.lock().remove(&session.id);
            *session.is_over.lock() = true;
            session.ended.notify_all();
        });
        noted.and(fed).map(|()| id)
    }
}

impl Session {
    fn new(record: &Record, process: &mut Process, approved_as: Option<Hash>) -> Self {
        Self {
            id: record.operation.id.clone(),
            summary: record.operation.summary.clone(),
            approved_as,
            number: record.operation.number,
            stopper: process.stopper(),
            stdin: Mutex::new(process.stdin.take().map(feed)),
            captures: Default::default(),
            stopped_as: Mutex::default(),
            is_over: Mutex::default(),
            ended: Condvar::new(),
        }
    }

    /// Returns whether the command has ended, with everything about it recorded.
    pub fn wait(&self, time: Duration) -> bool {
        let mut is_over = self.is_over.lock();
        self.ended.wait_while_for(&mut is_over, |is_over| !*is_over, time);
        *is_over
    }

    pub fn stop(&self, status: Status) {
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

    pub fn flush(&self, store: &Store) -> Result<()> {
        for (stream, capture) in self.captures.iter().enumerate() {
            // Held while it is written, so that an older state never overwrites a newer one.
            let (capture, has_news) = &mut *capture.lock();
            if *has_news {
                store.write(Durability::Deferred, |db| {
                    save_output(db, self.number, stream, &capture.kept())
                })?;
                *has_news = false;
            }
        }
        Ok(())
    }

    fn outputs(&self) -> [Kept; 2] {
        self.captures.each_ref().map(|capture| capture.lock().0.kept())
    }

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
                    self.stop(Status::Timeout);
                }
                // The output stays in memory, and the next flush tries again.
                let _ = self.flush(store);
            }
        })
    }

    fn read(&self, stream: usize, mut pipe: impl Read) {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match pipe.read(&mut buffer) {
                Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return,
                Ok(length) => {
                    let (capture, has_news) = &mut *self.captures[stream].lock();
                    capture.push(&buffer[..length]);
                    *has_news = true;
                }
            }
        }
    }
}

/// A thread of its own, since a command that does not read would block whoever writes.
fn feed(mut pipe: PipeWriter) -> mpsc::SyncSender<String> {
    let (sender, inputs) = mpsc::sync_channel::<String>(STDIN_BACKLOG);
    std::thread::spawn(move || {
        inputs.iter().try_for_each(|input| pipe.write_all(input.as_bytes()))
    });
    sender
}
