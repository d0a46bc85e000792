//! Records a command, starts it, and follows it to its end on a thread that enforces its limits.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use workgate_base::context::CallContext;
use workgate_base::database::Durability;
use workgate_base::error::{About, Result};
use workgate_base::redact::redact;
use workgate_base::wording;
use workgate_history::store::operations::{Operation, OperationKind, OperationStatus};
use workgate_sandbox::{Exit, LimitWatch, PendingProcess, Process, Streams};

use super::git_writes::GitBeforeRun;
use super::preparation::PreparedCommand;
use super::program::Program;
use super::record::CommandDetails;
use super::session::Session;
use super::shims::ParentProgram;
use super::slots::CommandSlot;
use super::spelling::Spelling;
use super::streams::CommandStreams;
use super::{CommandRecord, Commands, Input, Lifetime, Stream};
use crate::approval::risk::git::GitDirAccess;
use crate::approval::{Caller, Permit};

/// How often a running command is looked after. Its output waits in memory for that long.
const TICK: Duration = Duration::from_millis(100);

/// A look at a command's processes begins no sooner than this many times the last one's duration
/// after that began, which bounds the cost.
const INSPECTION_SPACING: u32 = 40;

/// A command is ready once it has its permit and its slot.
pub struct ReadyCommand {
    pub prepared: PreparedCommand,
    pub permit: Permit,
    pub slot: CommandSlot,
    pub notes: Vec<String>,
    pub audience: Audience,
}

/// The audience of a command is who waits for it, and reads its output.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// An agent's calls follow the command, and so can carry a question to the user.
    Agent,
    /// The gate reads all of the output once the command has ended.
    Gate,
}

impl Commands {
    /// Records the command, starts its first program and returns its session. A thread follows the
    /// command to its end, settles it, and then gives its slot back.
    pub(super) fn launch(
        self: &Arc<Self>,
        start: ReadyCommand,
        caller: &Caller,
    ) -> Result<Arc<Session>> {
        let ReadyCommand { mut prepared, permit, slot, notes, audience } = start;
        prepared.narrow_to(&permit);
        let store = &self.store;
        let writes_git = prepared.needs.git > GitDirAccess::Read;
        let git_turn = writes_git.then(|| self.git_queue.wait_for_turn(&caller.context));
        let git_turn = git_turn.transpose()?.map(Arc::new);

        let (input, closes_input, pending) = match &prepared.request.input {
            Input::Text { text, stays_open } => {
                let spare = self.spare_process.lock().take();
                (text.clone(), !stays_open, spare.map_or_else(PendingProcess::piped, Ok)?)
            }
            Input::Attached => {
                let streams = Streams::with_own_stdin().about("standard input")?;
                (None, true, PendingProcess::new(streams)?)
            }
        };
        let launch = self.launch_of(&prepared, &permit, false)?;
        let (mut record, git_before) = self.begin_record(&prepared, notes, caller)?;
        let hooks_before = self.hooks_before_run(git_before.is_exposed());
        let secrets = self.secrets_in_env_files();

        let started = self.instance.clock.now();
        let (mut program, mut process) = match self.spawn(launch, pending) {
            Ok(running) => running,
            Err(error) => {
                let removal = store.write(Durability::Deferred, |db| record.operation.delete(db));
                return removal.and(Err(error));
            }
        };
        record.details.pid = Some(process.id());
        // The command is running even if this write fails, so it has to be followed before the
        // error is returned.
        let status_saved = store.write(Durability::Deferred, |db| {
            record.operation.set_status(db, OperationStatus::Running)?;
            record.save(db)
        });

        let id = record.operation.id.clone();
        let session = Arc::new(Session {
            id: id.clone(),
            summary: record.operation.summary.clone(),
            key: prepared.request.key(),
            spelling: Spelling::of(&prepared.request),
            prepared,
            caller: Caller {
                context: CallContext::default(),
                confirmation: None,
                ..caller.clone()
            },
            audience,
            git_before,
            hooks_before,
            streams: CommandStreams::new(
                record.operation.number,
                process.stdin.take(),
                &secrets,
                audience,
            ),
            stopper: process.stopper(),
            record: Mutex::new(Some(record)),
            helpers: Mutex::default(),
            git_turn: Mutex::new(git_turn.as_ref().map(Arc::downgrade).unwrap_or_default()),
            shim_slots: Default::default(),
            questions: Default::default(),
            host_verdicts: Default::default(),
            published_ports: Default::default(),
            stopped_as: Mutex::default(),
            end: Default::default(),
        });
        self.admit(&mut program, &session);
        let input_sent = session.streams.write(input, closes_input);
        self.sessions.running.lock().insert(id, Arc::clone(&session));

        let handle = Arc::clone(&session);
        let commands = Arc::clone(self);
        std::thread::spawn(move || {
            commands.see_to_the_end(&session, (program, process), &permit, started);

            drop((slot, git_turn));
            commands.sessions.running.lock().remove(&session.id);
            session.end.announce();

            let spare = PendingProcess::piped().ok();
            *commands.spare_process.lock() = spare;
        });
        status_saved.and(input_sent).map(|()| handle)
    }

    /// Follows the command's first program and serves its shims until it exits, and then settles
    /// the command.
    fn see_to_the_end(
        self: &Arc<Self>,
        session: &Arc<Session>,
        (program, process): (Program, Process),
        permit: &Permit,
        started: Instant,
    ) {
        let parent = ParentProgram {
            session,
            program: &program,
            prepared: &session.prepared,
            permit,
            is_below_git_hook: false,
        };
        let exit = self.serve_shims_during(parent, || {
            let exit = self.follow(session, process, started);
            // Nobody is left to act on an answer.
            session.caller.context.cancel();
            exit
        });
        drop(program);
        self.finish(session, exit);
    }

    /// Records what has changed so far, and then that the command is about to start.
    fn begin_record(
        &self,
        prepared: &PreparedCommand,
        mut notes: Vec<String>,
        caller: &Caller,
    ) -> Result<(CommandRecord, GitBeforeRun)> {
        let request = &prepared.request;
        self.instance.announce()?;
        let checkpoint_id = self.safety_checkpoint(prepared, &caller.context)?;
        notes.extend(request.note_on_operators());

        let _lock = self.history.record(&caller.context)?;
        let git_before = self.git_before_run(prepared);
        let details = CommandDetails {
            is_in_foreground: request.lifetime != Lifetime::Background,
            may_write_git: git_before.is_exposed(),
            categories: prepared.risk.categories(),
            checkpoint_id,
            notes,
            ..CommandDetails::default()
        };

        // The record must be on disk before the command can act. The same sync covers the
        // history's copies of the files that the command may destroy.
        let record = self.store.write(Durability::Synced, |db| {
            let line = redact(&request.line()).replace('\n', " ⏎ ");
            let place = if request.overlay.is_some() { "on the earlier files: " } else { "" };
            let summary = wording::shorten(&format!("{place}{line}"), 300);
            let mut attribution = self.history.attribute_call(db, &caller.client)?;
            attribution.turn = request.turn.clone().or(attribution.turn);
            let mut record = CommandRecord {
                operation: Operation::begin(db, OperationKind::Command, &summary, &attribution)?,
                runtime: self.instance.id.clone(),
                key: request.key().to_string(),
                details,
            };
            record.details.is_shared = record.operation.overlaps_another_command(db)?;
            record.save(db).map(|()| record)
        })?;
        Ok((record, git_before))
    }

    /// Reads the process's output until it exits, and meanwhile holds the command to its limits.
    fn follow(&self, session: &Session, mut process: Process, started: Instant) -> Exit {
        let (stdout, stderr) = process.take_streams();
        let is_passed_on = matches!(session.prepared.request.input, Input::Attached);
        let (sender, exited) = mpsc::channel();

        let mut limits = None;
        let mut next_inspection = Instant::now();
        std::thread::scope(|threads| {
            threads.spawn(|| session.streams.read(Stream::Stdout, stdout, is_passed_on));
            threads.spawn(|| session.streams.read(Stream::Stderr, stderr, is_passed_on));
            threads.spawn(move || sender.send(process.wait()));
            loop {
                if let Ok(exit) = exited.recv_timeout(TICK) {
                    // The kernel may have ended the command since the last look.
                    if let Some(limits) = &mut limits {
                        self.enforce_limits(session, limits);
                    }
                    return exit;
                }

                let now = self.instance.clock.now();
                if let Lifetime::Limited(limit) = session.prepared.request.lifetime
                    && now >= started + limit + session.questions.time_waited(now)
                {
                    session.stop(OperationStatus::Timeout);
                }
                let inspection_start = Instant::now();
                if inspection_start >= next_inspection {
                    let settings = &self.workspace.settings;
                    self.enforce_limits(
                        session,
                        limits.get_or_insert_with(|| LimitWatch::new(settings)),
                    );
                    self.publish_servers(session);
                    next_inspection =
                        inspection_start + inspection_start.elapsed() * INSPECTION_SPACING;
                }
                // If this fails, the output stays in memory and the next flush tries again.
                let _ = session.streams.flush(&self.store);
            }
        })
    }

    fn enforce_limits(&self, session: &Session, limits: &mut LimitWatch) {
        let helpers: Vec<u32> = session.helpers.lock().keys().copied().collect();
        if let Some(limit) = limits.check(&helpers) {
            session.stop(OperationStatus::Failed);
            // If the store fails, the note is still saved with the command's end.
            let _ =
                session.update(&self.store, |details| details.add_notes([limits.explain(limit)]));
        }
    }

    /// Takes away what the command was allowed, and settles it.
    fn finish(&self, session: &Session, exit: Exit) {
        session.published_ports.withdraw();

        let status = session.stopped_as.lock().unwrap_or(match exit {
            Exit::Code(0) => OperationStatus::Succeeded,
            _ => OperationStatus::Failed,
        });
        let mut record = session.record.lock().take().expect("a command ends once");
        record.details.exit = Some(exit);
        self.settle(session, record, status);
    }
}
