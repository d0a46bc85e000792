//! Creates the user and network namespaces that a runtime's commands share.
//!
//! One helper, the *keeper*, stays inside the namespaces. It makes sockets there and passes them to
//! the runtime, which copies the data.

use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::thread::UnshareFlags;

use crate::channel::{HelperReply, HelperRequest};
use crate::ports::connect_to_loopback;
use crate::{channel, kill_handle};

/// The shared namespaces are the user and network namespaces of all commands of one runtime.
/// Sharing them lets one command reach a server that another has started.
pub(crate) struct SharedNamespaces {
    /// The channel to the keeper. The lock keeps each request together with its reply.
    keeper: Mutex<UnixStream>,
    handles: Vec<OwnedFd>,
}

impl SharedNamespaces {
    /// Starts the keeper, and has it create the namespaces.
    pub(crate) fn new() -> io::Result<Arc<Self>> {
        let (mut keeper, socket) = kill_handle::start_helper([Stdio::null(), Stdio::null()])?;
        let keeper_pid = keeper.id();
        // This thread reaps the keeper when it exits.
        std::thread::spawn(move || keeper.wait());

        let handles = channel::request(&socket, &HelperRequest::MakeNamespaces, &[])?;
        map_ids(keeper_pid)?;
        Ok(Arc::new(Self { handles, keeper: Mutex::new(socket) }))
    }

    /// The descriptors by which a helper joins: the user namespace, then the network namespace.
    pub(crate) fn handles(&self) -> Vec<BorrowedFd<'_>> {
        self.handles.iter().map(AsFd::as_fd).collect()
    }

    /// Opens a port on the private loopback. With port 0, the system picks one.
    pub(crate) fn listen(&self, port: u16) -> io::Result<TcpListener> {
        self.request_socket(&HelperRequest::Listen { port }).map(TcpListener::from)
    }

    pub(crate) fn connect(&self, port: u16) -> io::Result<TcpStream> {
        self.request_socket(&HelperRequest::Connect { port }).map(TcpStream::from)
    }

    /// Has the keeper make a socket inside the network namespace.
    fn request_socket(&self, request: &HelperRequest) -> io::Result<OwnedFd> {
        let mut handles = channel::request(&self.keeper.lock(), request, &[])?;
        handles.pop().ok_or_else(|| io::ErrorKind::InvalidData.into())
    }
}

/// This is the keeper's work. It creates the namespaces, and then makes sockets in them until the
/// runtime closes the channel.
pub(crate) fn keep_namespaces(socket: &UnixStream) -> io::Result<()> {
    super::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET)?;
    bring_up_loopback()?;

    let user = File::open("/proc/self/ns/user")?;
    let network = File::open("/proc/self/ns/net")?;
    channel::send(socket, &HelperReply::Done, &[user.as_fd(), network.as_fd()])?;

    while let Ok((request, _)) = channel::receive(socket) {
        let outcome = match request {
            HelperRequest::Listen { port } => {
                TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map(OwnedFd::from)
            }
            HelperRequest::Connect { port } => connect_to_loopback(port).map(OwnedFd::from),
            _ => Err(io::ErrorKind::InvalidInput.into()),
        };
        match outcome {
            Ok(new_socket) => channel::send(socket, &HelperReply::Done, &[new_socket.as_fd()])?,
            Err(cause) => channel::send(socket, &HelperReply::Failed(cause.to_string()), &[])?,
        }
    }
    Ok(())
}

/// Maps user and group ids to themselves in the keeper's user namespace.
///
/// Root may map all ids, and has to: in a container, the project often belongs to someone else.
/// Any other user may map only their own.
fn map_ids(keeper_pid: u32) -> io::Result<()> {
    let uid = rustix::process::geteuid().as_raw();
    let gid = rustix::process::getegid().as_raw();
    // The kernel lets an ordinary user write `gid_map` only once `setgroups` is denied.
    fs::write(format!("/proc/{keeper_pid}/setgroups"), "deny")?;

    for (file, own_id) in [("uid_map", uid), ("gid_map", gid)] {
        let runtime_map = fs::read_to_string(format!("/proc/self/{file}"))?;
        let map_of_all_ids: String = runtime_map.lines().filter_map(identity_mapping).collect();

        let keeper_file = format!("/proc/{keeper_pid}/{file}");
        if fs::write(&keeper_file, map_of_all_ids).is_err() {
            fs::write(&keeper_file, format!("{own_id} {own_id} 1"))?;
        }
    }
    Ok(())
}

/// Turns a line of the runtime's own id map into one that maps the same range of ids to itself.
/// A line holds the first id inside the namespace, the first id outside it, and a count.
fn identity_mapping(line: &str) -> Option<String> {
    let mut numbers = line.split_whitespace();
    let first = numbers.next()?;
    let count = numbers.nth(1)?;
    Some(format!("{first} {first} {count}\n"))
}

/// Turns the loopback interface on, since it is down in a new network namespace.
fn bring_up_loopback() -> io::Result<()> {
    let any_socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    let mut request = libc::ifreq {
        ifr_name: [0; libc::IFNAMSIZ],
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as libc::c_short },
    };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));

    // SAFETY: this request takes a pointer to an `ifreq`, of which it reads the name and flags.
    match unsafe { libc::ioctl(any_socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
