//! Carries messages and file descriptors over the socket between the runtime and one helper or
//! shim.
//!
//! A helper's socket is the helper's standard input. When it closes, for whatever reason, the
//! helper ends everything that it started.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::FdFlags;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Confinement, Exit, LaunchSpec};

/// The size of a buffer for the file descriptors of one message, of which there are at most four.
const HANDLE_BUFFER_BYTES: usize = rustix::cmsg_space!(ScmRights(4));

/// Linux can mark descriptors as close-on-exec while it receives them. That leaves no moment in
/// which a child that another thread starts could inherit one.
#[cfg(target_os = "linux")]
const RECEIVE_FLAGS: RecvFlags = RecvFlags::CMSG_CLOEXEC;
#[cfg(not(target_os = "linux"))]
const RECEIVE_FLAGS: RecvFlags = RecvFlags::empty();

/// A helper request is a message from the runtime to a helper.
#[derive(Serialize, Deserialize)]
pub(crate) enum HelperRequest {
    /// Asks the helper to run a command. The attached descriptors are the command's standard
    /// input, then the namespaces to join. With nothing to launch, the helper only proves that
    /// the confinement can be set up.
    Run { launch: Option<LaunchSpec>, confinement: Option<Box<Confinement>> },
    /// Asks for new user and network namespaces, which come attached to the reply. The helper
    /// then stays inside them, to serve `Listen` and `Connect`.
    MakeNamespaces,
    /// Asks for a socket that listens on the private loopback.
    Listen { port: u16 },
    /// Asks for a connection to the private loopback.
    Connect { port: u16 },
}

/// A helper reply is a message from a helper to the runtime.
#[derive(Serialize, Deserialize)]
pub(crate) enum HelperReply {
    /// The request was carried out. For a command, this means that it has started.
    Done,
    /// The helper failed, for the given reason.
    Failed(String),
    /// The confinement is in place, but the program could not be executed.
    NotStarted(String),
    /// The command, and all that it started, has ended. This follows an earlier `Done`.
    Exited(Exit),
}

/// Sends a message, with file descriptors attached to it.
pub(crate) fn send(
    mut socket: &UnixStream,
    message: &impl Serialize,
    handles: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); HANDLE_BUFFER_BYTES];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    if !handles.is_empty() {
        attached.push(SendAncillaryMessage::ScmRights(handles));
    }
    // Descriptors cannot travel without a byte to carry them.
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut attached, SendFlags::empty())?;
    workgate_ipc_proto::send(&mut socket, message)
}

/// Waits for a message, and returns it with the file descriptors that were attached to it.
pub(crate) fn receive<T: DeserializeOwned>(
    mut socket: &UnixStream,
) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); HANDLE_BUFFER_BYTES];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        let mut carrier = [0];
        let buffers = &mut [IoSliceMut::new(&mut carrier)];
        rustix::net::recvmsg(socket, buffers, &mut attached, RECEIVE_FLAGS)
    })?;

    let mut handles = Vec::new();
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            handles.extend(received);
        }
    }
    for handle in &handles {
        rustix::io::fcntl_setfd(handle, FdFlags::CLOEXEC)?;
    }
    Ok((workgate_ipc_proto::receive(&mut socket)?, handles))
}

/// Sends a request and waits until it has been carried out. Returns the descriptors that came with
/// the reply. A program that could not be executed gives an error of the kind `NotFound`.
pub(crate) fn request(
    socket: &UnixStream,
    request: &HelperRequest,
    handles: &[BorrowedFd<'_>],
) -> io::Result<Vec<OwnedFd>> {
    send(socket, request, handles)?;
    match receive(socket)? {
        (HelperReply::Done, handles) => Ok(handles),
        (HelperReply::Failed(reason), _) => Err(io::Error::other(reason)),
        (HelperReply::NotStarted(reason), _) => {
            Err(io::Error::new(io::ErrorKind::NotFound, reason))
        }
        (HelperReply::Exited(_), _) => Err(io::ErrorKind::InvalidData.into()),
    }
}
