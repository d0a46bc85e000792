//! The `workgate attend` processes that the app starts for itself. Each exits when its standard
//! input closes, so none outlives the app.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use workgate_ipc_proto::{PanelQuery, PanelReply, receive, send};

use crate::runtimes::into_panel_reply;

/// The least time between two starts of a runtime. It is multiplied by the number of failures in a
/// row, up to [`MAX_BACKOFF_FACTOR`].
const RESTART_DELAY: Duration = Duration::from_secs(2);

const MAX_BACKOFF_FACTOR: u32 = 15;

/// A child process that answers the queries that need only the Workgate home and no workspace, such
/// as those for the settings and the trace. It is started when it is needed.
#[derive(Default)]
pub struct HomeQueryProcess(Mutex<Option<Child>>);

/// A child runtime that is started again if it exits.
#[derive(Default)]
pub struct SupervisedRuntime {
    process: Option<RuntimeProcess>,
    last_start: Option<Instant>,
    /// How many processes in a row have exited. Each makes the delay before the next start longer.
    consecutive_failures: u32,
    /// Why the last process exited or did not start. It is cleared once a new process has outlasted
    /// the restart delay.
    pub failure: Option<String>,
}

/// A runtime's process, and the thread that reads its standard error.
struct RuntimeProcess {
    child: Child,
    /// The thread ends when the stream does, and returns the last error that the process printed.
    error_reader: JoinHandle<Option<String>>,
}

impl HomeQueryProcess {
    /// Sends a query over the process's standard streams, and waits for the reply.
    pub fn ask(&self, query: &PanelQuery) -> Result<PanelReply, String> {
        let mut slot = self.0.lock();
        // A process that has exited is dropped here, so that a new one takes its place.
        slot.take_if(has_exited);
        let child = match &mut *slot {
            Some(child) => child,
            None => slot.insert(spawn_attend(&[], Stdio::inherit())?),
        };

        let input = child.stdin.as_mut().expect("standard input is piped");
        let output = child.stdout.as_mut().expect("standard output is piped");
        let reply = send(input, query).and_then(|()| receive(output));
        into_panel_reply(reply.map_err(|error| format!("`workgate` does not answer: {error}"))?)
    }
}

impl SupervisedRuntime {
    /// Starts `workgate attend` with these arguments, unless it is running or the restart delay has
    /// not passed. The caller must call this repeatedly, as nothing else notices an exit.
    pub fn keep_running(&mut self, arguments: &[&str]) {
        self.record_exit();

        let delay = RESTART_DELAY * self.consecutive_failures.clamp(1, MAX_BACKOFF_FACTOR);
        if self.last_start.is_some_and(|start| start.elapsed() < delay) {
            return;
        }

        if self.is_running() {
            self.failure = None;
            self.consecutive_failures = 0;
        } else {
            self.start(arguments);
        }
    }

    /// Whether the process was running when [`Self::keep_running`] last checked.
    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }

    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(|process| process.child.id())
    }

    /// Stops the process, if there is one, and says why none is to run.
    pub fn give_up(&mut self, reason: String) {
        *self = Self::default();
        self.failure = Some(reason);
    }

    /// If the process has exited, forgets it and keeps its last error as the failure. One that has
    /// ended with success has made way for new settings, and is replaced at once.
    fn record_exit(&mut self) {
        let Some(mut exited) = self.process.take_if(|process| has_exited(&mut process.child))
        else {
            return;
        };
        if exited.child.wait().is_ok_and(|status| status.success()) {
            self.last_start = None;
        } else {
            let last_error = exited.error_reader.join().ok().flatten();
            self.failure = Some(last_error.unwrap_or_else(|| "It ended unexpectedly.".to_owned()));
            self.consecutive_failures += 1;
        }
    }

    fn start(&mut self, arguments: &[&str]) {
        self.last_start = Some(Instant::now());
        match spawn_attend(arguments, Stdio::piped()) {
            Ok(mut child) => {
                let stderr = child.stderr.take().expect("standard error is piped");
                let error_reader = std::thread::spawn(move || read_last_error(stderr));
                self.process = Some(RuntimeProcess { child, error_reader });
            }
            Err(failure) => self.failure = Some(failure),
        }
    }
}

impl Drop for SupervisedRuntime {
    fn drop(&mut self) {
        if let Some(RuntimeProcess { mut child, .. }) = self.process.take() {
            // `wait` first closes the child's standard input, which tells the runtime to exit.
            std::thread::spawn(move || child.wait());
        }
    }
}

/// Whether the child has exited. A child whose status cannot be read counts as exited.
fn has_exited(child: &mut Child) -> bool {
    !matches!(child.try_wait(), Ok(None))
}

/// Reads a runtime's standard error to its end, and returns the last line that reports an error.
fn read_last_error(stderr: ChildStderr) -> Option<String> {
    // Log lines are indented by their level, while an error begins with its code, in capitals.
    let is_error = |line: &String| line.starts_with(|first: char| first.is_uppercase());
    BufReader::new(stderr).lines().map_while(Result::ok).filter(is_error).last()
}

/// Starts `workgate attend`, with pipes for its standard input and output.
fn spawn_attend(arguments: &[&str], stderr: Stdio) -> Result<Child, String> {
    let mut command = workgate_command();
    command.arg("attend").args(arguments);
    spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr))
}

/// Returns a command for the `workgate` beside this app, or else for the one on the PATH.
#[expect(clippy::disallowed_methods, reason = "the runtime is what holds the sandbox")]
pub fn workgate_command() -> Command {
    let name = format!("workgate{}", std::env::consts::EXE_SUFFIX);
    let beside_app = std::env::current_exe().map(|app| app.with_file_name(&name));
    match beside_app {
        Ok(program) if program.exists() => Command::new(program),
        _ => Command::new(name),
    }
}

pub fn spawn(workgate: &mut Command) -> Result<Child, String> {
    workgate.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => "`workgate` is neither beside this app nor on the PATH.".into(),
        _ => format!("`workgate` did not start: {error}"),
    })
}
