//! The user and network namespaces that a runtime's commands share, and the ports that are
//! carried across. A helper stays inside to make sockets there, which the runtime then uses.

use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::thread::UnshareFlags;

use crate::channel::{Order, Report};
use crate::{Ports, channel, leash};

pub struct Namespaces {
    keeper: Mutex<UnixStream>,
    handles: Vec<OwnedFd>,
}

impl Namespaces {
    pub fn new() -> io::Result<Arc<Self>> {
        let (mut keeper, socket) = leash::start_helper(Stdio::null)?;
        let process = keeper.id();
        std::thread::spawn(move || keeper.wait());

        let handles = channel::request(&socket, &Order::MakeNamespaces, &[])?;
        map_ids(process)?;
        Ok(Arc::new(Self { handles, keeper: Mutex::new(socket) }))
    }

    /// The user namespace, then the network namespace.
    pub fn handles(&self) -> Vec<BorrowedFd<'_>> {
        self.handles.iter().map(AsFd::as_fd).collect()
    }

    /// Starts carrying connections across, and returns a message for each port that failed.
    pub fn forward(self: &Arc<Self>, ports: &Ports) -> Vec<String> {
        let mut failures = Vec::new();
        for &port in &ports.host {
            match self.socket(&Order::Listen { port }) {
                Ok(listener) => relay(listener.into(), move || connect(port)),
                Err(cause) => failures.push(format!("--host-port {port} failed: {cause}")),
            }
        }
        for &port in &ports.published {
            let inside = Arc::clone(self);
            let connect = move || inside.socket(&Order::Connect { port }).map(TcpStream::from);
            match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
                Ok(listener) => relay(listener, connect),
                Err(cause) => failures.push(format!("--publish-port {port} failed: {cause}")),
            }
        }
        failures
    }

    fn socket(&self, order: &Order) -> io::Result<OwnedFd> {
        let mut handles = channel::request(&self.keeper.lock(), order, &[])?;
        handles.pop().ok_or_else(|| io::ErrorKind::InvalidData.into())
    }
}

/// Runs in the helper, until the runtime closes the channel.
pub fn keep_namespaces(socket: &UnixStream) -> io::Result<()> {
    super::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET)?;
    raise_loopback()?;

    let (user, network) = (File::open("/proc/self/ns/user")?, File::open("/proc/self/ns/net")?);
    channel::send(socket, &Report::Done, &[user.as_fd(), network.as_fd()])?;

    while let Ok((order, _)) = channel::receive(socket) {
        let made = match order {
            Order::Listen { port } => {
                TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map(OwnedFd::from)
            }
            Order::Connect { port } => connect(port).map(OwnedFd::from),
            _ => Err(io::ErrorKind::InvalidInput.into()),
        };
        match made {
            Ok(made) => channel::send(socket, &Report::Done, &[made.as_fd()])?,
            Err(cause) => channel::send(socket, &Report::Failed(cause.to_string()), &[])?,
        }
    }
    Ok(())
}

/// Every id stays what it is. Root may map them all, and has to: in a container, the project
/// often belongs to someone else. Any other user may map only their own.
fn map_ids(process: u32) -> io::Result<()> {
    let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    fs::write(format!("/proc/{process}/setgroups"), "deny")?;

    for (file, own) in [("uid_map", uid), ("gid_map", gid)] {
        let ours = fs::read_to_string(format!("/proc/self/{file}"))?;
        let ranges = ours.lines().filter_map(|range| {
            let mut numbers = range.split_whitespace();
            let (first, count) = (numbers.next()?, numbers.nth(1)?);
            Some(format!("{first} {first} {count}\n"))
        });
        let write = |map: String| fs::write(format!("/proc/{process}/{file}"), map);
        write(ranges.collect()).or_else(|_| write(format!("{own} {own} 1")))?;
    }
    Ok(())
}

fn raise_loopback() -> io::Result<()> {
    let any_socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    let mut request = libc::ifreq {
        ifr_name: [0; libc::IFNAMSIZ],
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as libc::c_short },
    };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
    // SAFETY: this request takes a pointer to an `ifreq`, of which it reads the name and flags.
    match unsafe { libc::ioctl(any_socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A server on "localhost" may have picked either family.
fn connect(port: u16) -> io::Result<TcpStream> {
    let addresses: [SocketAddr; 2] =
        [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
    TcpStream::connect(&addresses[..])
}

fn relay(listener: TcpListener, connect: impl Fn() -> io::Result<TcpStream> + Send + 'static) {
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            // With no server there, dropping the client is the refusal that it expects.
            if let Ok(server) = connect() {
                let (client, server) = (Arc::new(client), Arc::new(server));
                pour(Arc::clone(&client), Arc::clone(&server));
                pour(server, client);
            }
        }
    });
}

fn pour(from: Arc<TcpStream>, to: Arc<TcpStream>) {
    std::thread::spawn(move || {
        // However one direction ends, the other side learns of it through the shutdown.
        let _ = to.set_nodelay(true);
        let _ = io::copy(&mut &*from, &mut &*to);
        let _ = to.shutdown(Shutdown::Write);
    });
}
