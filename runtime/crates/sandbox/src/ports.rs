//! Carries TCP ports between the host's loopback and the private one that commands share.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::SharedNamespaces;

/// The ports below this one are those of the system's own services.
const FIRST_ORDINARY_PORT: u16 = 1024;

/// The forwarded ports are those that the user's settings carry across.
#[derive(Clone, Default)]
pub struct ForwardedPorts {
    /// The ports of the host that commands may reach.
    pub host: Vec<u16>,
    /// The ports of commands' servers that the host may reach.
    pub published: Vec<u16>,
}

/// A published port leads from the host's loopback to a command's server, until it is dropped.
pub struct PublishedPort {
    /// The port on the host.
    pub port: u16,
    _relays: Vec<Relay>,
}

/// A relay joins each connection to its listener with a new one, until it is dropped.
struct Relay {
    address: SocketAddr,
    is_closed: Arc<AtomicBool>,
}

impl ForwardedPorts {
    /// Starts to forward in both directions. Returns a message for each port that failed.
    #[cfg(target_os = "linux")]
    pub(crate) fn start(&self, namespaces: &Arc<SharedNamespaces>) -> Vec<String> {
        let mut failures = Vec::new();
        for &port in &self.host {
            match namespaces.listen(port) {
                Ok(listener) => relay(listener, move || connect_to_loopback(port), Arc::default()),
                Err(cause) => failures.push(format!("--host-port {port} failed: {cause}")),
            }
        }
        for &port in &self.published {
            let namespaces = Arc::clone(namespaces);
            match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
                Ok(listener) => relay(listener, move || namespaces.connect(port), Arc::default()),
                Err(cause) => failures.push(format!("--publish-port {port} failed: {cause}")),
            }
        }
        failures
    }

    /// Makes a private port reachable from the host. It keeps its number if that is free, and is
    /// neither one of `reserved` nor the number of a service that may only be down for the moment.
    pub(crate) fn publish(
        &self,
        namespaces: &Arc<SharedNamespaces>,
        port: u16,
        reserved: &[u16],
    ) -> io::Result<PublishedPort> {
        if self.published.contains(&port) {
            return Ok(PublishedPort { port, _relays: Vec::new() });
        }

        let may_keep_number =
            port >= FIRST_ORDINARY_PORT && !self.host.contains(&port) && !reserved.contains(&port);
        let same_number = may_keep_number.then(|| listen_on_loopback(port).ok()).flatten();
        let listeners = same_number.map_or_else(|| listen_on_loopback(0), Ok)?;

        let mut relays = Vec::new();
        for listener in listeners {
            let opened = Relay { address: listener.local_addr()?, is_closed: Arc::default() };
            let namespaces = Arc::clone(namespaces);
            relay(listener, move || namespaces.connect(port), Arc::clone(&opened.is_closed));
            relays.push(opened);
        }
        Ok(PublishedPort { port: relays[0].address.port(), _relays: relays })
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        // The connection wakes the relay's thread, which then closes the listener.
        self.is_closed.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

/// Listens on both addresses of "localhost", or only on the first where there is no IPv6.
fn listen_on_loopback(port: u16) -> io::Result<Vec<TcpListener>> {
    let first = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    match TcpListener::bind((IpAddr::from(Ipv6Addr::LOCALHOST), first.local_addr()?.port())) {
        Ok(second) => Ok(vec![first, second]),
        Err(cause) if cause.kind() == io::ErrorKind::AddrInUse => Err(cause),
        Err(_) => Ok(vec![first]),
    }
}

/// Connects to a port on this process's own loopback. It tries IPv4 and then IPv6, since a server
/// on "localhost" may have picked either.
#[cfg(target_os = "linux")]
pub(crate) fn connect_to_loopback(port: u16) -> io::Result<TcpStream> {
    let addresses: [SocketAddr; 2] =
        [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
    TcpStream::connect(&addresses[..])
}

/// Starts a thread that joins each connection to the listener with a new one from `connect`.
fn relay(
    listener: TcpListener,
    connect: impl Fn() -> io::Result<TcpStream> + Send + 'static,
    is_closed: Arc<AtomicBool>,
) {
    std::thread::spawn(move || {
        for client in listener.incoming() {
            if is_closed.load(Ordering::SeqCst) {
                return;
            }
            let Ok(client) = client else {
                std::thread::sleep(crate::ACCEPT_RETRY_PAUSE);
                continue;
            };
            // With no server there, dropping the client is the refusal that it expects.
            if let Ok(server) = connect() {
                let client = Arc::new(client);
                let server = Arc::new(server);
                copy_in_background(Arc::clone(&client), Arc::clone(&server));
                copy_in_background(server, client);
            }
        }
    });
}

/// Starts a thread that copies one direction of a connection until that ends.
fn copy_in_background(from: Arc<TcpStream>, to: Arc<TcpStream>) {
    std::thread::spawn(move || {
        // However one direction ends, the other side learns of it through the shutdown.
        let _ = to.set_nodelay(true);
        let _ = io::copy(&mut &*from, &mut &*to);
        let _ = to.shutdown(Shutdown::Write);
    });
}
