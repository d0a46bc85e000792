//! The program in its role as helper. A fresh process is used because a threaded one cannot enter
//! a user namespace, and because forking a runtime with a large heap is slow.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Command, ExitCode};

use super::channel::{self, Order, Report};
use super::{Confinement, process, supervisor};

/// The first argument that selects this role.
pub(crate) const ARGUMENT: &str = "--sandbox-helper";

/// Whether this process was started as a helper. If so, it must run [`main`] and nothing else.
pub fn is_requested() -> bool {
    std::env::args_os().nth(1).is_some_and(|first| first == ARGUMENT)
}

pub fn main() -> ExitCode {
    let Ok(socket) = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from) else {
        return ExitCode::FAILURE;
    };
    match obey(&socket) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            // If this fails too, the runtime is gone.
            let _ = channel::send(&socket, &Report::Failed(cause.to_string()), &[]);
            ExitCode::FAILURE
        }
    }
}

fn obey(socket: &UnixStream) -> io::Result<()> {
    // Out of the runtime's session there is no terminal to type into, and no signal meant for
    // the runtime ends the helper before it has cleaned up.
    rustix::process::setsid()?;

    match channel::receive(socket)? {
        (Order::Run { launch, confinement }, mut handles) if !handles.is_empty() => {
            let stdin = handles.remove(0);
            let mut command = launch.map(process::command_for);
            if let Some(confinement) = confinement {
                confine(command.as_mut(), &confinement, handles)?;
            }
            match command {
                Some(command) => supervisor::run(command, stdin, socket),
                None => channel::send(socket, &Report::Done, &[]),
            }
        }
        #[cfg(target_os = "linux")]
        (Order::MakeNamespaces, _) => super::linux::keep_namespaces(socket),
        _ => Err(io::ErrorKind::InvalidInput.into()),
    }
}

#[cfg(target_os = "linux")]
fn confine(
    command: Option<&mut Command>,
    confinement: &Confinement,
    namespaces: Vec<OwnedFd>,
) -> io::Result<()> {
    super::linux::confine(command, confinement, namespaces)
}

#[cfg(target_os = "macos")]
fn confine(
    command: Option<&mut Command>,
    confinement: &Confinement,
    _: Vec<OwnedFd>,
) -> io::Result<()> {
    if let Some(command) = command {
        *command = super::seatbelt::wrap(command, &confinement.plan);
    }
    Ok(())
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn confine(_: Option<&mut Command>, _: &Confinement, _: Vec<OwnedFd>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
