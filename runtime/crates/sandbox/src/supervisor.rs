//! Runs the command inside the helper, and ends all that it started when it exits, when the
//! runtime asks, or when the runtime is gone.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions};

use super::Exit;
use super::channel::{self, Report};

/// The time between asking processes to end and ending them.
const GRACE: Duration = Duration::from_secs(1);

pub fn run(mut command: Command, stdin: OwnedFd, socket: &UnixStream) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        // Orphans become our children, so none escapes by daemonising.
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        // The command has our uid, but must not reach our end of the channel through /proc.
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    }

    let leader = match command.stdin(stdin).process_group(0).spawn() {
        Ok(child) => Pid::from_child(&child),
        Err(cause) => return channel::send(socket, &Report::NotStarted(cause.to_string()), &[]),
    };
    // While we hold the pipe, the runtime cannot learn that nobody reads it.
    drop(command);

    let mut orders = socket.try_clone()?;
    std::thread::spawn(move || {
        let _ = orders.read(&mut [0]);
        signal_all(leader, Signal::TERM);
        std::thread::sleep(GRACE);
        signal_all(leader, Signal::KILL);
    });
    // A runtime that is gone has closed the channel, so the thread above takes over.
    let _ = channel::send(socket, &Report::Done, &[]);

    let exit = wait_for(leader)?;
    loop {
        signal_all(leader, Signal::KILL);
        if rustix::io::retry_on_intr(|| rustix::process::wait(WaitOptions::empty())).is_err() {
            return channel::send(socket, &Report::Exited(exit), &[]);
        }
    }
}

/// Reaps orphans along the way.
fn wait_for(leader: Pid) -> io::Result<Exit> {
    loop {
        let ended = rustix::io::retry_on_intr(|| rustix::process::wait(WaitOptions::empty()))?;
        if let Some((_, status)) = ended.filter(|(pid, _)| *pid == leader) {
            let signal = || Exit::Signal(status.terminating_signal().unwrap_or_default());
            return Ok(status.exit_status().map_or_else(signal, Exit::Code));
        }
    }
}

/// Failures are ignored: each means that a process has ended already.
fn signal_all(leader: Pid, signal: Signal) {
    let us = rustix::process::getpid();
    if us.is_init() {
        // "Group 1" is -1 to the kernel: every other process of this PID namespace.
        let _ = rustix::process::kill_process_group(Pid::INIT, signal);
        return;
    }
    let _ = rustix::process::kill_process_group(leader, signal);
    for pid in descendants(us) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

/// Empty on systems without Linux's /proc, where the process group has to do.
fn descendants(parent: Pid) -> Vec<Pid> {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|task| std::fs::read_to_string(task.path().join("children")).ok());

    let mut found = Vec::new();
    for list in lists {
        for child in list.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)) {
            found.push(child);
            found.extend(descendants(child));
        }
    }
    found
}
