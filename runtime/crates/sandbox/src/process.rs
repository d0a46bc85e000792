//! Lets the runtime read from, wait for and stop a process that it has started.

use std::io::{self, PipeWriter, Read};
use std::path::PathBuf;
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};

use serde::{Deserialize, Serialize};
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{About, Code, Error, Result};

use super::kill_handle::{self, Handle, KillHandle, OwnedHandle, Starter};
use super::{Confinement, LaunchSpec};

/// The size at which [`Process::collect_output`] gives up on a stream.
const MAX_COLLECTED_BYTES: u64 = 128 << 20;

/// The exit that is reported when the real one cannot be learnt, as when the helper was killed.
const KILLED: Exit = Exit::Signal(9);

/// A process is a running program, as the runtime sees it.
pub struct Process {
    /// On Unix this is the helper, unless the program was started directly.
    child: Child,
    /// The means to end the program and all that it started. It is `None` for a program that was
    /// started directly.
    kill_handle: Option<Arc<KillHandle>>,
    /// The pipe to the program's standard input. Dropping it ends the input.
    pub stdin: Option<PipeWriter>,
}

/// A pending process has its streams, but no program yet. Its helper takes milliseconds to load,
/// so a caller does well to make it early.
pub struct PendingProcess {
    starter: Starter,
    input: OwnedHandle,
    stdin: Option<PipeWriter>,
}

/// The streams of a program are the files that it gets as its standard input, output and error. For
/// each that is `None`, it gets a pipe to the runtime.
#[derive(Default)]
pub struct Streams {
    pub stdin: Option<OwnedHandle>,
    pub stdout: Option<OwnedHandle>,
    pub stderr: Option<OwnedHandle>,
}

/// A process stopper ends a process and everything that it started, from any thread. It has no
/// effect on a process that was started directly.
#[derive(Clone)]
pub struct ProcessStopper(Option<Arc<KillHandle>>);

/// An exit says how a process ended: by itself with a code, or through a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

/// A process's output is all that it wrote, together with how it ended.
pub struct ProcessOutput {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl PendingProcess {
    /// Makes one whose three streams are pipes to the runtime.
    pub fn piped() -> Result<Self> {
        Self::new(Streams::default())
    }

    pub fn new(streams: Streams) -> Result<Self> {
        let (input, stdin) = match streams.stdin {
            Some(input) => (input, None),
            None => {
                let (reader, writer) = io::pipe().about("a program's input")?;
                (reader.into(), Some(writer))
            }
        };
        let outputs =
            [streams.stdout, streams.stderr].map(|given| given.map_or(Stdio::piped(), Stdio::from));
        let starter = Starter::new(outputs).map_err(|cause| start_error("the sandbox", &cause))?;
        Ok(Self { starter, input, stdin })
    }

    /// Starts a program under a [`KillHandle`], confined if a confinement is given. `namespaces`
    /// are the ones that it joins on Linux.
    pub(super) fn start(
        self,
        launch: LaunchSpec,
        confinement: Option<Confinement>,
        namespaces: &[Handle<'_>],
    ) -> Result<Process> {
        let program = launch.program.display().to_string();
        let (child, kill_handle) = self
            .starter
            .start(launch, confinement, self.input, namespaces)
            .map_err(|cause| start_error(&program, &cause))?;
        Ok(Process { child, kill_handle: Some(Arc::new(kill_handle)), stdin: self.stdin })
    }
}

impl Process {
    /// Starts a program as a plain child, with no helper and no confinement.
    pub(super) fn start_directly(launch: LaunchSpec) -> Result<Self> {
        let program = launch.program.display().to_string();
        let mut command = command_for(launch);
        let (stdin_reader, stdin) = io::pipe().about(&program)?;
        command.stdin(stdin_reader).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(Self { child: command.spawn().about(program)?, kill_handle: None, stdin: Some(stdin) })
    }

    /// The process id. Where there is a helper, it is the helper's id, as the helper lives exactly
    /// as long as the command does.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stopper(&self) -> ProcessStopper {
        ProcessStopper(self.kill_handle.clone())
    }

    /// Takes the pipes of standard output and standard error. It panics if it is called twice.
    pub fn take_streams(&mut self) -> (ChildStdout, ChildStderr) {
        let streams = self.child.stdout.take().zip(self.child.stderr.take());
        streams.expect("the streams are piped, and taken once")
    }

    /// Waits until the process and all that it started are gone.
    pub fn wait(mut self) -> Exit {
        match &self.kill_handle {
            Some(kill_handle) => kill_handle.wait(self.child).unwrap_or(KILLED),
            None => self.child.wait().map_or(KILLED, Exit::from),
        }
    }

    /// Runs the process to its end with no input, and returns what it wrote. If the call is over
    /// first, or standard output is too large, the process is stopped.
    pub fn collect_output(mut self, context: &CallContext) -> Result<ProcessOutput> {
        self.stdin = None;
        let (stdout, stderr) = self.take_streams();
        let (stdout_sender, stdout_receiver) = mpsc::channel();
        let stderr_reader = std::thread::spawn(|| read_bounded(stderr));
        std::thread::spawn(move || stdout_sender.send(read_bounded(stdout)));

        let stdout = wait_for_stream(&stdout_receiver, context);
        if stdout.is_err() {
            self.kill();
        }

        // The process is reaped before any error is returned.
        let exit = self.wait();
        let stdout = stdout?;
        let stderr = stderr_reader.join().expect("reading does not panic")?;
        Ok(ProcessOutput { exit, stdout, stderr })
    }

    fn kill(&mut self) {
        match &self.kill_handle {
            Some(kill_handle) => kill_handle.kill(),
            None => {
                let _ = self.child.kill();
            }
        }
    }
}

impl Streams {
    /// The program reads this process's own standard input.
    pub fn with_own_stdin() -> io::Result<Self> {
        Ok(Self { stdin: Some(kill_handle::own_stdin()?), ..Self::default() })
    }
}

impl ProcessStopper {
    /// Starts to end the process, and returns without waiting for that.
    pub fn stop(&self) {
        if let Some(kill_handle) = &self.0 {
            kill_handle.kill();
        }
    }
}

impl Exit {
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(code),
            Self::Signal(_) => None,
        }
    }

    /// The exit code by which a shell would report this.
    pub fn shell_code(self) -> u8 {
        match self {
            Self::Code(code) => u8::try_from(code).unwrap_or(u8::MAX),
            Self::Signal(signal) => u8::try_from(128 + signal).unwrap_or(u8::MAX),
        }
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Code(code),
            None => Self::Signal(kill_handle::signal_of(status).unwrap_or_default()),
        }
    }
}

/// Returns a path by which this program can be started again.
pub(super) fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        // This link still leads to the running program after an upgrade has replaced its file.
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    }
}

/// Builds the command for a launch spec. The command inherits no variables.
pub(super) fn command_for(launch: LaunchSpec) -> Command {
    let mut command = Command::new(launch.program);
    command.args(launch.args).current_dir(launch.cwd);
    command.env_clear().envs(launch.environment.into_pairs());
    command
}

fn start_error(program: &str, cause: &io::Error) -> Error {
    let (code, hint) = match cause.kind() {
        io::ErrorKind::NotFound => (Code::Io, "Check that it, and its interpreter, exist."),
        _ => (Code::SandboxUnavailable, "Tell the user; nothing was run."),
    };
    Error::new(code, format!("{program} did not start: {cause}"), hint)
}

/// Waits for another thread to send what it has read, and fails if the call is over first.
fn wait_for_stream(
    receiver: &mpsc::Receiver<Result<Vec<u8>>>,
    context: &CallContext,
) -> Result<Vec<u8>> {
    loop {
        if let Ok(outcome) = receiver.recv_timeout(POLL_INTERVAL) {
            return outcome;
        }
        context.check()?;
    }
}

/// Reads a stream to its end, and fails if it reaches [`MAX_COLLECTED_BYTES`].
fn read_bounded(stream: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(MAX_COLLECTED_BYTES).read_to_end(&mut bytes).about("a program's output")?;
    if bytes.len() as u64 == MAX_COLLECTED_BYTES {
        let message =
            format!("the output exceeds {}", workgate_base::wording::size(MAX_COLLECTED_BYTES));
        return Err(Error::new(Code::TooLarge, message, "Ask about fewer paths."));
    }
    Ok(bytes)
}
