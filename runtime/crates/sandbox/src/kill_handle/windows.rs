//! On Windows, a job object holds the command, and ends it when the job's handle is closed.

use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle};
pub(crate) use std::os::windows::io::{BorrowedHandle as Handle, OwnedHandle};
use std::process::{Child, ExitStatus, Stdio};

use parking_lot::Mutex;
use win32job::{ExtendedLimitInfo, Job};

use crate::{Confinement, Exit, LaunchSpec, process};

/// A kill handle owns the command's job object, until the command is killed or has exited.
pub(crate) struct KillHandle(Mutex<Option<Job>>);

/// A starter holds the command's standard output and error until it is started.
pub(crate) struct Starter([Stdio; 2]);

impl Starter {
    pub(crate) fn new(outputs: [Stdio; 2]) -> io::Result<Self> {
        Ok(Self(outputs))
    }

    /// Starts the command in a new job. Windows has no sandbox, so a confinement is refused.
    pub(crate) fn start(
        self,
        launch: LaunchSpec,
        confinement: Option<Confinement>,
        stdin: OwnedHandle,
        _: &[Handle<'_>],
    ) -> io::Result<(Child, KillHandle)> {
        if confinement.is_some() {
            return Err(io::ErrorKind::Unsupported.into());
        }

        let Self([stdout, stderr]) = self;
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let mut command = process::command_for(launch);
        let mut child = command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()?;

        // A process that has ended already cannot be assigned, which is no failure.
        if let Err(cause) = job.assign_process(child.as_raw_handle() as isize)
            && child.try_wait()?.is_none()
        {
            child.kill()?;
            return Err(cause.into());
        }
        Ok((child, KillHandle(Mutex::new(Some(job)))))
    }
}

impl KillHandle {
    /// Closes the job, which ends every process in it.
    pub(crate) fn kill(&self) {
        self.0.lock().take();
    }

    /// Waits for the command to exit, and then ends whatever it left running. Returns `None` if the
    /// command was killed, or if waiting failed.
    pub(crate) fn wait(&self, mut command: Child) -> Option<Exit> {
        let status = command.wait().ok();
        let was_killed = self.0.lock().take().is_none();
        // A process that the job ended has the exit code 0, which must not pass for success.
        if was_killed { None } else { status.map(Exit::from) }
    }
}

pub(crate) fn own_stdin() -> io::Result<OwnedHandle> {
    io::stdin().as_handle().try_clone_to_owned()
}

/// Always `None`, since Windows has no signals.
pub(crate) fn signal_of(_: ExitStatus) -> Option<i32> {
    None
}
