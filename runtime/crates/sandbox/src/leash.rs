//! What ties a command to the runtime: when it is pulled, or the runtime is gone, the command ends
//! with all that it started.

pub use self::system::*;

/// A helper holds the command, and is told by a socket.
#[cfg(unix)]
mod system {
    use std::io::{self, PipeReader};
    use std::net::Shutdown;
    pub use std::os::fd::BorrowedFd as Handle;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::net::UnixStream;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Child, Command, ExitStatus, Stdio};

    use crate::channel::{Order, Report};
    use crate::{Confinement, Exit, Launch, channel, helper};

    pub struct Leash(UnixStream);

    impl Leash {
        pub fn start(
            launch: Launch,
            confinement: Option<Confinement>,
            stdin: PipeReader,
            namespaces: &[Handle<'_>],
        ) -> io::Result<(Child, Self)> {
            let (mut child, socket) = start_helper(Stdio::piped)?;
            let order = Order::Run { launch: Some(launch), confinement };
            let handles = [&[stdin.as_fd()], namespaces].concat();
            if let Err(cause) = channel::request(&socket, &order, &handles) {
                drop(socket);
                return child.wait().and(Err(cause));
            }
            Ok((child, Self(socket)))
        }

        pub fn pull(&self) {
            // It fails only when the helper is gone already.
            let _ = self.0.shutdown(Shutdown::Write);
        }

        pub fn wait(&self, helper: &mut Child) -> Option<Exit> {
            match (channel::receive(&self.0), helper.wait()) {
                (Ok((Report::Exited(exit), _)), _) => Some(exit),
                _ => None,
            }
        }
    }

    pub fn signal_of(status: ExitStatus) -> Option<i32> {
        status.signal()
    }

    /// The helper gets none of the command's variables: `LD_PRELOAD` would run unconfined in it.
    pub fn start_helper(output: fn() -> Stdio) -> io::Result<(Child, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        // This link stays right when the file is replaced by an upgrade.
        let program = match cfg!(target_os = "linux") {
            true => "/proc/self/exe".into(),
            false => std::env::current_exe()?,
        };
        let mut command = Command::new(program);
        command.arg0("workgate").arg(helper::ARGUMENT).env_clear().current_dir("/");
        command.stdin(OwnedFd::from(theirs)).stdout(output()).stderr(output());
        Ok((command.spawn()?, ours))
    }
}

/// A job holds the command, and ends it when its handle is closed.
#[cfg(windows)]
mod system {
    use std::io::{self, PipeReader};
    use std::os::windows::io::AsRawHandle;
    pub use std::os::windows::io::BorrowedHandle as Handle;
    use std::process::{Child, ExitStatus, Stdio};

    use parking_lot::Mutex;
    use win32job::{ExtendedLimitInfo, Job};

    use crate::{Confinement, Exit, Launch, process};

    pub struct Leash(Mutex<Option<Job>>);

    impl Leash {
        pub fn start(
            launch: Launch,
            confinement: Option<Confinement>,
            stdin: PipeReader,
            _: &[Handle<'_>],
        ) -> io::Result<(Child, Self)> {
            if confinement.is_some() {
                return Err(io::ErrorKind::Unsupported.into());
            }
            let job =
                Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
            let mut command = process::command_for(launch);
            let mut child =
                command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            match job.assign_process(child.as_raw_handle() as isize) {
                // One that has ended already cannot be assigned.
                Err(cause) if child.try_wait()?.is_none() => child.kill().and(Err(cause.into())),
                _ => Ok((child, Self(Mutex::new(Some(job))))),
            }
        }

        pub fn pull(&self) {
            self.0.lock().take();
        }

        pub fn wait(&self, command: &mut Child) -> Option<Exit> {
            let status = command.wait().ok();
            // One that the job ended has the code 0.
            self.0.lock().take().and(status.map(Exit::from))
        }
    }

    pub fn signal_of(_: ExitStatus) -> Option<i32> {
        None
    }
}
