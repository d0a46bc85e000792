//! Runs a line for a client's own shell, which expects more than `exec_command` gives: output as it
//! comes, the folder in which the line ends, and jobs that outlive the line.
//!
//! A sandbox ends with its shell. So a trap makes the shell report the line's end in a file, and
//! then wait for its jobs as a background command.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};
use workgate_base::config::Tier;
use workgate_base::context::CallContext;
use workgate_base::error::{About, Code, Error, Result};
use workgate_base::id::new_id;
use workgate_base::platform;
use workgate_history::store::turns::Turn;
use workgate_sandbox::Exit;

use super::session::Session;
use super::{CapturedOutput, CommandRequest, Commands, Lifetime, Stream};
use crate::approval::Caller;

/// How often new output is passed on.
const TICK: Duration = Duration::from_millis(50);
/// A job that ends within this time of its line counts as a part of it.
const GRACE_FOR_JOBS: Duration = Duration::from_millis(200);
const MAX_REPORT_BYTES: u64 = 64 << 10;

/// This is a line that a client's shell tool was asked to run.
#[derive(Clone, Serialize, Deserialize)]
pub struct ClientLine {
    pub text: String,
    pub folder: PathBuf,
    /// The id of the turn that the line belongs to.
    pub turn: Option<String>,
    /// Whether the client runs the whole line in the background.
    pub is_in_background: bool,
}

/// This is how a line has ended.
#[derive(Serialize, Deserialize)]
pub struct LineEnd {
    pub exit_code: u8,
    /// The shell's folder at the end, if it reported that.
    pub folder: Option<PathBuf>,
    pub notes: Vec<String>,
    /// If the line has left jobs running, this tells the model how to reach them.
    pub jobs: Option<String>,
}

/// A sink takes a line's output. It is also called with no text, and fails once the client is gone.
pub type OutputSink<'a> = &'a mut dyn FnMut(Stream, &str) -> io::Result<()>;

/// This is what the shell's trap has written.
struct ShellReport {
    exit_code: u8,
    has_jobs: bool,
    folder: String,
}

/// A relay passes on the output that has not been passed on yet.
struct Relay<'a> {
    sink: OutputSink<'a>,
    /// The number of bytes of stdout and of stderr that are done.
    offsets: [usize; 2],
}

impl Commands {
    /// Fails if a client's shell lines cannot be run in the sandbox here.
    pub fn check_client_shell(&self) -> Result<()> {
        let settings = &self.workspace.settings;
        let enforcement = self.sandbox.enforcement(settings);
        let reason = if settings.tier < Tier::Full {
            format!("the tier is `{}`", settings.tier)
        } else if !enforcement.mechanism.protects_parts_of_the_workspace() {
            enforcement.shortfall.unwrap_or_default()
        } else if !self.allows_any_command(false) {
            "`commands` is `listed`".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::new(
            Code::SandboxUnavailable,
            format!("a shell line cannot be confined here: {reason}"),
            "Use Workgate's exec_command, or ask the user to run `workgate doctor`.",
        ))
    }

    /// Runs a line until it has ended, and passes its output on with the secrets masked.
    pub fn run_for_client(
        self: &Arc<Self>,
        client: &str,
        line: ClientLine,
        sink: OutputSink<'_>,
    ) -> Result<LineEnd> {
        self.check_client_shell()?;
        let temp_folder = self.instance.temp_folder()?;
        let temp_folder = Dir::open_ambient_dir(&temp_folder, cap_std::ambient_authority())
            .about(temp_folder.display())?;
        let report_file = new_id(".workgate");

        let request = CommandRequest {
            cwd: self.workspace.confine(line.folder.as_os_str().as_encoded_bytes())?,
            words: vec![line.text],
            is_shell_line: true,
            turn: line.turn,
            prologue: prologue(&report_file),
            lifetime: if line.is_in_background {
                Lifetime::Background
            } else {
                Lifetime::Unlimited
            },
            ..CommandRequest::default()
        };
        // No call comes back with a token, so the questions go to an approver.
        let caller = Caller {
            tool: "run",
            client: client.to_owned(),
            is_person: true,
            fingerprint: request.key(),
            ..Caller::default()
        };
        let id = self.start(&caller, request)?;

        let read_report = || ShellReport::read(&temp_folder, &report_file);
        let mut relay = Relay { sink, offsets: [0, 0] };
        let outcome = match self.sessions.get(&id) {
            Some(session) => self.follow_line(&session, &mut relay, read_report),
            None => Ok(()),
        };
        let report = read_report();
        #[expect(clippy::disallowed_methods, reason = "this is Workgate's own file")]
        let _ = temp_folder.remove_file(&report_file);
        if outcome.is_err() {
            self.abandon(&id);
        }
        outcome?;
        self.end_of_line(&id, report, relay)
    }

    /// Passes output on until the command has ended, or only the line's jobs are left of it.
    fn follow_line(
        &self,
        session: &Session,
        relay: &mut Relay<'_>,
        read_report: impl Fn() -> Option<ShellReport>,
    ) -> Result<()> {
        let is_awaited = session.prepared.request.lifetime != Lifetime::Background;
        let mut jobs_since = None;
        while !session.end.wait(TICK) {
            relay.pass_on(session.streams.outputs(), false)?;
            if is_awaited && read_report().is_some_and(|report| report.has_jobs) {
                let since = jobs_since.get_or_insert_with(Instant::now);
                if since.elapsed() >= GRACE_FOR_JOBS && self.move_to_background(session)? {
                    break;
                }
            } else if is_awaited && self.has_outlived_its_turn(session)? {
                // Clients let a slow line run on, and what changes from now on may be the person's.
                self.move_to_background(session)?;
            }
        }
        Ok(())
    }

    fn has_outlived_its_turn(&self, session: &Session) -> Result<bool> {
        let turn = session.record.lock().as_ref().and_then(|record| {
            record.operation.attribution.turn.clone().filter(|_| record.details.is_in_foreground)
        });
        turn.map_or(Ok(false), |id| Ok(!self.store.read(|db| Turn::is_under_way(db, &id))?))
    }

    /// Settles what a command has done so far, and goes on with it as one in the background.
    /// Returns `false` if it has ended meanwhile.
    fn move_to_background(&self, session: &Session) -> Result<bool> {
        drop(self.history.record(&CallContext::default())?);
        let Some(mut record) = session.record.lock().clone() else { return Ok(false) };
        self.guard_code_hooks(&mut record, &session.hooks_before)?;

        session.update(&self.store, |details| {
            details.add_notes(record.details.notes);
            details.is_in_foreground = false;
        })?;
        Ok(session.record.lock().is_some())
    }

    fn end_of_line(
        &self,
        id: &str,
        report: Option<ShellReport>,
        mut relay: Relay<'_>,
    ) -> Result<LineEnd> {
        let record = self.record(id)?;
        let outputs = self.outputs(&record)?;
        relay.pass_on(outputs, true)?;

        let jobs = record.operation.status.is_under_way().then(|| {
            let servers = self.servers(id).into_iter();
            let urls = servers.map(|server| format!(" The user reaches one at {}.", server.url));
            format!(
                "The line's jobs go on as {id}. Workgate's session_control reads their output and \
                 stops them.{}",
                urls.collect::<String>()
            )
        });
        let reported_code = report.as_ref().map(|report| report.exit_code);
        Ok(LineEnd {
            exit_code: record.details.exit.map(Exit::shell_code).or(reported_code).unwrap_or(1),
            folder: report.map(|report| report.folder.into()),
            notes: record.details.notes,
            jobs,
        })
    }
}

impl ShellReport {
    /// Returns `None` until the whole report is there. The command could have written anything.
    fn read(folder: &Dir, name: &str) -> Option<Self> {
        let file = folder.open_with(name, platform::nonblocking_open_options().read(true)).ok()?;
        let text = io::read_to_string(file.take(MAX_REPORT_BYTES)).ok()?;
        let [jobs, exit_code, folder, ""] = text.split('\0').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            exit_code: exit_code.parse().ok()?,
            has_jobs: !jobs.is_empty(),
            folder: folder.to_owned(),
        })
    }
}

impl Relay<'_> {
    /// An unfinished line is held back unless it `is_last`, since a secret in it may be masked yet.
    fn pass_on(&mut self, outputs: [CapturedOutput; 2], is_last: bool) -> Result<()> {
        for (stream, captured) in [Stream::Stdout, Stream::Stderr].into_iter().zip(outputs) {
            let offset = &mut self.offsets[stream as usize];
            let text = captured.excerpt_from(*offset).to_string();
            let held = if is_last { "" } else { text.rsplit('\n').next().unwrap_or_default() };

            (self.sink)(stream, &text[..text.len() - held.len()]).about("the client's shell")?;
            *offset = captured.len().saturating_sub(held.len());
        }
        Ok(())
    }
}

/// Returns the commands that make a shell write a [`ShellReport`] and wait for its jobs at its end.
/// They have no line break, so that the numbers in the shell's errors stay right.
fn prologue(report_file: &str) -> String {
    let report = r#"{ jobs -p; printf "\0%s\0%s\0" $workgate_code "$PWD"; } >|"$workgate_file""#;
    format!(
        "workgate_file=$TMPDIR/{report_file}; \
         trap '{{ workgate_code=$?; set +ex; }} 2>/dev/null; {report}; wait; exit $workgate_code' EXIT; "
    )
}
