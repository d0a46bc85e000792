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

/// A starter is a helper that waits for its command. It ends if it is dropped without one.
pub(crate) struct Starter(Option<(Child, UnixStream)>);

impl Starter {
    /// Starts the helper, whose standard output and error the command is going to share.
    pub(crate) fn new(outputs: [Stdio; 2]) -> io::Result<Self> {
        Ok(Self(Some(start_helper(outputs)?)))
    }

    /// Waits until the helper has started the command. The returned child is the helper.
    pub(crate) fn start(
        mut self,
        launch: LaunchSpec,
        confinement: Option<Confinement>,
        stdin: OwnedFd,
        namespaces: &[Handle<'_>],
    ) -> io::Result<(Child, KillHandle)> {
        let (_, socket) = self.0.as_ref().expect("a starter has its helper until it is used up");
        let request =
            HelperRequest::Run { launch: Some(launch), confinement: confinement.map(Box::new) };
        channel::request(socket, &request, &[&[stdin.as_fd()], namespaces].concat())?;

        let (helper, socket) = self.0.take().expect("it is still there");
        Ok((helper, KillHandle(socket)))
    }
}

impl Drop for Starter {
    fn drop(&mut self) {
        if let Some((mut helper, socket)) = self.0.take() {
            // Closing the socket makes the helper exit, so that it can be reaped.
            drop(socket);
            let _ = helper.wait();
        }
    }
}

impl KillHandle {
    /// Tells the helper to end the command. Only the sending half of the socket is closed, so that
    /// the helper can still report the exit.
    pub(crate) fn kill(&self) {
        // This fails only when the helper is gone already.
        let _ = self.0.shutdown(Shutdown::Write);
    }

    /// Waits for the command to end, and reaps the helper. Returns `None` if the helper did not
    /// report an exit.
    pub(crate) fn wait(&self, mut helper: Child) -> Option<Exit> {
        let Ok((HelperReply::Exited(exit), _)) = channel::receive(&self.0) else {
            let _ = helper.wait();
            return None;
        };
        // The command's processes are gone, but the kernel takes a while over its namespaces.
        std::thread::spawn(move || helper.wait());
        Some(exit)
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
    let mut command = Command::new(crate::process::own_program()?);
    command.arg0("workgate").arg(helper::ARGUMENT).env_clear().current_dir("/");
    command.stdin(OwnedFd::from(helper_end)).stdout(stdout).stderr(stderr);
    Ok((command.spawn()?, runtime_end))
}
