//! The socket between the runtime and one helper. It is the helper's standard input, and its
//! closing, for whatever reason, tells the helper to end everything.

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

use super::{Confinement, Exit, Launch};

const HANDLE_SPACE: usize = rustix::cmsg_space!(ScmRights(4));

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Comes with the command's standard input, then the namespaces to join. With nothing to
    /// launch, it only proves that the confinement can be set up.
    Run { launch: Option<Launch>, confinement: Option<Confinement> },
    /// Answered with the new user and network namespaces. The helper then stays for the next two.
    MakeNamespaces,
    /// Answered with a socket that listens on the private loopback.
    Listen { port: u16 },
    /// Answered with a connection to the private loopback.
    Connect { port: u16 },
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Done,
    Failed(String),
    /// The confinement is in place, but the program could not be executed.
    NotStarted(String),
    Exited(Exit),
}

pub fn send(
    mut socket: &UnixStream,
    message: &impl Serialize,
    handles: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); HANDLE_SPACE];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    if !handles.is_empty() {
        attached.push(SendAncillaryMessage::ScmRights(handles));
    }
    // Descriptors cannot travel without a byte to carry them.
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut attached, SendFlags::empty())?;
    workgate_ipc_proto::send(&mut socket, message)
}

pub fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); HANDLE_SPACE];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        let mut carrier = [0];
        let buffers = &mut [IoSliceMut::new(&mut carrier)];
        rustix::net::recvmsg(socket, buffers, &mut attached, CLOSE_ON_EXEC)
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

/// Gives an order and waits until it has been carried out.
pub fn request(
    socket: &UnixStream,
    order: &Order,
    handles: &[BorrowedFd<'_>],
) -> io::Result<Vec<OwnedFd>> {
    send(socket, order, handles)?;
    match receive(socket)? {
        (Report::Done, handles) => Ok(handles),
        (Report::Failed(reason), _) => Err(io::Error::other(reason)),
        (Report::NotStarted(reason), _) => Err(io::Error::new(io::ErrorKind::NotFound, reason)),
        (Report::Exited(_), _) => Err(io::ErrorKind::InvalidData.into()),
    }
}

/// Where the system offers it, no other thread's child can catch a descriptor in between.
#[cfg(target_os = "linux")]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::CMSG_CLOEXEC;
#[cfg(not(target_os = "linux"))]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::empty();
