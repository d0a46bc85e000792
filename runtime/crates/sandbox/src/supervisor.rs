//! Runs the command inside the helper. It ends everything that the command started when the command
//! exits, when the runtime asks for that, or when the runtime is gone.
//!
//! The runtime asks by closing the socket, which its death does too. The helper then sends
//! `SIGTERM`, and `SIGKILL` a second later.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions};

use super::channel::{self, HelperReply};
use super::{Exit, ProcessTree};

/// How long processes have between `SIGTERM` and `SIGKILL`.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

/// Runs the command, and returns once all its processes are gone. The runtime gets one reply when
/// the command has started, or failed to, and another when it has exited.
pub(crate) fn run(mut command: Command, stdin: OwnedFd, socket: &UnixStream) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        // Orphans become the helper's children, so no process escapes by daemonising.
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        // The command has the helper's uid, but must not reach the channel through /proc.
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    }

    // The command leads a new process group, so that one signal reaches its children too.
    let leader = match command.stdin(stdin).process_group(0).spawn() {
        Ok(child) => Pid::from_child(&child),
        Err(cause) => {
            return channel::send(socket, &HelperReply::NotStarted(cause.to_string()), &[]);
        }
    };
    // `command` holds the reading end of the input pipe. While the helper keeps that open, the
    // runtime cannot learn that the command has stopped reading.
    drop(command);
    release_outputs()?;

    let channel_to_watch = socket.try_clone()?;
    std::thread::spawn(move || terminate_when_closed(channel_to_watch, leader));
    // This fails if the runtime is gone. The channel is then closed, and the thread takes over.
    let _ = channel::send(socket, &HelperReply::Done, &[]);

    let exit = wait_for_leader(leader)?;
    kill_and_reap_remaining(leader);
    channel::send(socket, &HelperReply::Exited(exit), &[])
}

/// Lets go of the command's standard output and error, so that they end when the command does.
pub(crate) fn release_outputs() -> io::Result<()> {
    // Any other file will do. `/dev/null` may be in the middle of being replaced.
    let (nothing, _) = io::pipe()?;
    rustix::stdio::dup2_stdout(&nothing)?;
    Ok(rustix::stdio::dup2_stderr(&nothing)?)
}

/// Waits until the runtime closes the channel, and then ends all of the command's processes.
fn terminate_when_closed(mut socket: UnixStream, leader: Pid) {
    // The runtime sends nothing more, so this read returns only when the channel closes.
    let _ = socket.read(&mut [0]);
    signal_all(leader, Signal::TERM);
    std::thread::sleep(GRACE_PERIOD);
    signal_all(leader, Signal::KILL);
}

/// Waits for the command's first process to exit, and reaps orphans along the way.
fn wait_for_leader(leader: Pid) -> io::Result<Exit> {
    loop {
        let ended = rustix::io::retry_on_intr(|| rustix::process::wait(WaitOptions::empty()))?;
        if let Some((pid, status)) = ended
            && pid == leader
        {
            return Ok(match status.exit_status() {
                Some(code) => Exit::Code(code),
                None => Exit::Signal(status.terminating_signal().unwrap_or_default()),
            });
        }
    }
}

/// Kills whatever the command has left running, until the helper has no children.
fn kill_and_reap_remaining(leader: Pid) {
    loop {
        signal_all(leader, Signal::KILL);
        // Waiting fails once there is no child left to wait for.
        if rustix::io::retry_on_intr(|| rustix::process::wait(WaitOptions::empty())).is_err() {
            return;
        }
    }
}

/// Sends the signal to the command and to all that it started. Failures are ignored, since each
/// means that a process has ended already.
fn signal_all(leader: Pid, signal: Signal) {
    let helper = rustix::process::getpid();
    if helper.is_init() {
        // Signalling "group 1" is `kill(-1)`, which reaches every other process of the helper's
        // PID namespace.
        let _ = rustix::process::kill_process_group(Pid::INIT, signal);
        return;
    }

    let _ = rustix::process::kill_process_group(leader, signal);
    for pid in ProcessTree::of(std::process::id()).ids().filter_map(Pid::from_raw) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}
