//! On Unix, a helper process runs the command, and ends it when the socket to the runtime closes.

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
pub(crate) use std::os::fd::{BorrowedFd as Handle, OwnedFd as OwnedHandle};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};

use crate::channel::{HelperReply, HelperRequest};
use crate::{Confinement, Exit, LaunchSpec, channel, helper};

/// A kill handle is the runtime's end of the socket to a command's helper.
pub(crate) struct KillHandle(UnixStream);

impl KillHandle {
    /// Starts a helper, and waits until it has started the command. The returned child is the
    /// helper, whose standard output and error the command shares.
    pub(crate) fn start(
        launch: LaunchSpec,
        confinement: Option<Confinement>,
        stdin: OwnedFd,
        outputs: [Stdio; 2],
        namespaces: &[Handle<'_>],
    ) -> io::Result<(Child, Self)> {
        let (mut child, socket) = start_helper(outputs)?;
        let request = HelperRequest::Run { launch: Some(launch), confinement };
        let handles = [&[stdin.as_fd()], namespaces].concat();

        if let Err(cause) = channel::request(&socket, &request, &handles) {
            // Closing the socket makes sure that the helper exits, so that it can be reaped.
            drop(socket);
            child.wait()?;
            return Err(cause);
        }
        Ok((child, Self(socket)))
    }

    /// Tells the helper to end the command. Only the sending half of the socket is closed, so that
    /// the helper can still report the exit.
    pub(crate) fn kill(&self) {
        // This fails only when the helper is gone already.
        let _ = self.0.shutdown(Shutdown::Write);
    }

    /// Waits for the command to end, and reaps the helper. Returns `None` if the helper did not
    /// report an exit.
    pub(crate) fn wait(&self, helper: &mut Child) -> Option<Exit> {
        let reply = channel::receive(&self.0);
        let _ = helper.wait();
        match reply {
            Ok((HelperReply::Exited(exit), _)) => Some(exit),
            _ => None,
        }
    }
}

pub(crate) fn own_stdin() -> io::Result<OwnedFd> {
    io::stdin().as_fd().try_clone_to_owned()
}

/// The signal that ended a process, if one did.
pub(crate) fn signal_of(status: ExitStatus) -> Option<i32> {
    status.signal()
}

/// Starts this program again as a helper, and returns it with the socket to it. `outputs` are the
/// helper's standard output and error.
///
/// The helper gets none of the command's variables, since `LD_PRELOAD` would run unconfined in it.
pub(crate) fn start_helper([stdout, stderr]: [Stdio; 2]) -> io::Result<(Child, UnixStream)> {
    let (runtime_end, helper_end) = UnixStream::pair()?;
    let program = if cfg!(target_os = "linux") {
        // This link still leads to the running program after an upgrade has replaced its file.
        "/proc/self/exe".into()
    } else {
        std::env::current_exe()?
    };

    let mut command = Command::new(program);
    command.arg0("workgate").arg(helper::ARGUMENT).env_clear().current_dir("/");
    command.stdin(OwnedFd::from(helper_end)).stdout(stdout).stderr(stderr);
    Ok((command.spawn()?, runtime_end))
}
