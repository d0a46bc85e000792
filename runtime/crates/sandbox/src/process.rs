//! The runtime's hold on a process that it has started.

use std::io::{self, PipeWriter, Read};
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};

use serde::{Deserialize, Serialize};
use workgate_base::context::{CallContext, POLL_INTERVAL};
use workgate_base::error::{About, Code, Error, Result};

use super::leash::{self, Handle, Leash};
use super::{Confinement, Launch};

/// The most that [`Process::collect`] holds of one stream.
const MOST_COLLECTED: u64 = 128 << 20;
const KILLED: Exit = Exit::Signal(9);

pub struct Process {
    child: Child,
    /// `None` for a process that was started directly.
    leash: Option<Arc<Leash>>,
    pub stdin: Option<PipeWriter>,
}

/// Ends a process and everything that it started, from any thread.
#[derive(Clone)]
pub struct Stopper(Option<Arc<Leash>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

pub struct Output {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Process {
    pub(super) fn start(
        launch: Launch,
        confinement: Option<Confinement>,
        namespaces: &[Handle<'_>],
    ) -> Result<Self> {
        let program = launch.program.display().to_string();
        let (its_stdin, stdin) = io::pipe().about(&program)?;
        let (child, leash) =
            Leash::start(launch, confinement, its_stdin, namespaces).map_err(|cause| {
                let (code, hint) = match cause.kind() {
                    io::ErrorKind::NotFound => {
                        (Code::Io, "Check that it, and its interpreter, exist.")
                    }
                    _ => (Code::SandboxUnavailable, "Tell the user; nothing was run."),
                };
                Error::new(code, format!("{program} did not start: {cause}"), hint)
            })?;
        Ok(Self { child, leash: Some(Arc::new(leash)), stdin: Some(stdin) })
    }

    pub(super) fn start_directly(launch: Launch) -> Result<Self> {
        let program = launch.program.display().to_string();
        let mut command = command_for(launch);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(Self { child: command.spawn().about(program)?, leash: None, stdin: None })
    }

    /// The id of the helper, which lives exactly as long as the command does.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stopper(&self) -> Stopper {
        Stopper(self.leash.clone())
    }

    pub fn take_streams(&mut self) -> (ChildStdout, ChildStderr) {
        let streams = self.child.stdout.take().zip(self.child.stderr.take());
        streams.expect("the streams are piped, and taken once")
    }

    /// Returns once the process and all that it started are gone.
    pub fn wait(mut self) -> Exit {
        match &self.leash {
            Some(leash) => leash.wait(&mut self.child).unwrap_or(KILLED),
            None => self.child.wait().map_or(KILLED, Exit::from),
        }
    }

    /// Runs the process to its end with no input, and returns what it wrote.
    pub fn collect(mut self, context: &CallContext) -> Result<Output> {
        self.stdin = None;
        let (stdout, stderr) = self.take_streams();
        let (sender, finished) = mpsc::channel();
        let stderr = std::thread::spawn(|| read_bounded(stderr));
        std::thread::spawn(move || sender.send(read_bounded(stdout)));

        let stdout = loop {
            match finished.recv_timeout(POLL_INTERVAL) {
                Ok(read) => break read,
                Err(_) if context.is_over() => break context.check().map(|()| Vec::new()),
                Err(_) => {}
            }
        };
        if stdout.is_err() {
            self.stopper().stop();
            if self.leash.is_none() {
                let _ = self.child.kill();
            }
        }
        Ok(Output {
            exit: self.wait(),
            stdout: stdout?,
            stderr: stderr.join().expect("reading does not panic")?,
        })
    }
}

impl Stopper {
    pub fn stop(&self) {
        self.0.iter().for_each(|leash| leash.pull());
    }
}

impl Exit {
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(code),
            Self::Signal(_) => None,
        }
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        let signal = || Self::Signal(leash::signal_of(status).unwrap_or_default());
        status.code().map_or_else(signal, Self::Code)
    }
}

pub(super) fn command_for(launch: Launch) -> Command {
    let mut command = Command::new(launch.program);
    command.args(launch.args).current_dir(launch.cwd);
    command.env_clear().envs(launch.environment.into_pairs());
    command
}

fn read_bounded(stream: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(MOST_COLLECTED).read_to_end(&mut bytes).about("a program's output")?;
    if bytes.len() as u64 == MOST_COLLECTED {
        let message =
            format!("the output exceeds {}", workgate_base::wording::size(MOST_COLLECTED));
        return Err(Error::new(Code::TooLarge, message, "Ask about fewer paths."));
    }
    Ok(bytes)
}
