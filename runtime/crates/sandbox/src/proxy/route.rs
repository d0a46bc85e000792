//! Decides where a request to the proxy goes, and connects there. A name is looked up once, and the
//! connection goes to an address that was checked.

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::LazyLock;
use std::time::Duration;

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::proxy::matcher::Matcher;
use workgate_base::address;
use workgate_base::host::Destination;

use super::{HostPolicy, Proxy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// The proxies that the user is behind, as the runtime's own environment names them.
static USERS_PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);

/// A route is a connection on which a request can be passed on.
pub(super) enum Route {
    Direct(TcpStream),
    /// The connection leads to the user's own proxy, which may want a login.
    UsersProxy {
        connection: TcpStream,
        login: Option<HeaderValue>,
    },
}

/// This is why a request has no route.
pub(super) enum RouteError {
    Blocked(String),
    Unreachable(io::Error),
}

impl Proxy {
    /// Connects to the destination if the policy allows it. This blocks while a person is asked.
    pub(super) fn route(
        &self,
        policy: &dyn HostPolicy,
        destination: &Destination,
        scheme: &str,
    ) -> Result<Route, RouteError> {
        // To a command, "localhost" is first of all the loopback that commands share.
        if destination.is_loopback()
            && !policy.lists(destination)
            && let Ok(connection) = self.namespaces.connect(destination.port)
        {
            return Ok(Route::Direct(connection));
        }
        policy.allow(destination).map_err(RouteError::Blocked)?;

        let uri: Uri = format!("{scheme}://{destination}").parse().map_err(io::Error::other)?;
        if let Some(proxy) = USERS_PROXIES.intercept(&uri).filter(|_| !destination.is_loopback()) {
            if proxy.uri().scheme_str() != Some("http") {
                let reason = "the user's own proxy is not a plain HTTP one; pass network: true";
                return Err(io::Error::other(reason).into());
            }
            let port = proxy.uri().port_u16().unwrap_or(80);
            let host = proxy.uri().host().unwrap_or_default();
            let connection = TcpStream::connect(format!("{host}:{port}"))?;
            return Ok(Route::UsersProxy { connection, login: proxy.basic_auth().cloned() });
        }

        let addresses: Vec<SocketAddr> = destination.to_string().to_socket_addrs()?.collect();
        let mut outcome = Err(io::Error::other("the name has no address").into());
        for address in addresses {
            if address::is_private(address.ip()) {
                let private = Destination::of_address(address.ip(), address.port());
                policy.allow_private(destination, &private).map_err(RouteError::Blocked)?;
            }
            match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
                Ok(connection) => return Ok(Route::Direct(connection)),
                Err(cause) => outcome = Err(cause.into()),
            }
        }
        outcome
    }
}

impl From<io::Error> for RouteError {
    fn from(cause: io::Error) -> Self {
        Self::Unreachable(cause)
    }
}
