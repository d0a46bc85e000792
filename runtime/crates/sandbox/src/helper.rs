//! This is the entry point of the program when it runs as a helper, which confines and supervises a
//! command for the runtime.
//!
//! The helper is a fresh process because a process with threads cannot enter a user namespace, and
//! because forking a runtime with a large heap is slow.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use super::channel::{self, HelperReply, HelperRequest};
use super::{Confinement, process, supervisor};

/// The first argument, by which the program knows that it is to be a helper.
pub(crate) const ARGUMENT: &str = "--sandbox-helper";

/// Whether this process was started as a helper. If so, it must run [`main`] and nothing else.
pub fn is_requested() -> bool {
    std::env::args_os().nth(1).is_some_and(|first| first == ARGUMENT)
}

/// Serves the runtime over the socket that is this process's standard input. Returns the exit code.
pub fn main() -> u8 {
    let Ok(socket) = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from) else {
        return 1;
    };
    match serve_request(&socket) {
        Ok(()) => 0,
        Err(cause) => {
            // If this fails too, the runtime is gone.
            let _ = channel::send(&socket, &HelperReply::Failed(cause.to_string()), &[]);
            1
        }
    }
}

/// Carries out the runtime's first request, which decides what this helper is for.
fn serve_request(socket: &UnixStream) -> io::Result<()> {
    // In a session of its own, the command has no terminal to type into, and no signal that is
    // meant for the runtime ends the helper before it has cleaned up.
    rustix::process::setsid()?;

    match channel::receive(socket)? {
        (HelperRequest::Run { launch, confinement }, mut handles) if !handles.is_empty() => {
            let stdin = handles.remove(0);
            let namespaces = handles;

            let mut command = launch.map(process::command_for);
            if let Some(confinement) = confinement {
                confine(command.as_mut(), &confinement, namespaces)?;
            }
            match command {
                Some(command) => supervisor::run(command, stdin, socket),
                None => channel::send(socket, &HelperReply::Done, &[]),
            }
        }
        #[cfg(target_os = "linux")]
        (HelperRequest::MakeNamespaces, _) => super::linux::keep_namespaces(socket),
        _ => Err(io::ErrorKind::InvalidInput.into()),
    }
}

/// Sets up the confinement for the command. Without a command, it only proves that this works.
#[cfg(target_os = "linux")]
fn confine(
    command: Option<&mut Command>,
    confinement: &Confinement,
    namespaces: Vec<OwnedFd>,
) -> io::Result<()> {
    super::linux::confine(command, confinement, namespaces)
}

/// Replaces the command with one that runs it through `sandbox-exec`.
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
