//! Speaks HTTP with the proxy's clients: it opens a tunnel for `CONNECT`, and passes any other
//! request on.

use std::io;
use std::sync::{Arc, Weak};

use http_body_util::{Either, Empty, Full};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_blocking;
use workgate_base::host::Destination;

use super::route::{Route, RouteError};
use super::{HostPolicy, Proxy};

/// A reply comes from the server, or from the proxy itself.
type Reply = Response<Either<Incoming, Full<Bytes>>>;

/// Serves the listener until a connection finds the proxy gone.
pub(super) fn in_background(listener: std::net::TcpListener, proxy: Weak<Proxy>) -> io::Result<()> {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = executor.block_on(async { TcpListener::from_std(listener) })?;

    std::thread::spawn(move || {
        executor.block_on(async {
            loop {
                let Ok((connection, _)) = listener.accept().await else {
                    tokio::time::sleep(crate::ACCEPT_RETRY_PAUSE).await;
                    continue;
                };
                let Some(proxy) = proxy.upgrade() else { return };
                tokio::spawn(serve_connection(proxy, connection));
            }
        });
    });
    Ok(())
}

async fn serve_connection(proxy: Arc<Proxy>, connection: TcpStream) -> Option<()> {
    let client = connection.peer_addr().ok()?;
    connection.set_nodelay(true).ok()?;
    let finder = Arc::clone(&proxy);
    // A connection that is kept open must not keep the rights of a program that has ended.
    let find_policy = move || finder.policy_of(client).as_ref().map(Arc::downgrade);
    let policy = spawn_blocking(find_policy).await.ok()??;

    let service = service_fn(|request| {
        let proxy = Arc::clone(&proxy);
        let policy = policy.upgrade();
        async move {
            let policy = policy.ok_or(io::ErrorKind::ConnectionAborted)?;
            io::Result::Ok(answer(proxy, policy, request).await)
        }
    });
    let mut server = hyper::server::conn::http1::Builder::new();
    server.preserve_header_case(true);
    server.serve_connection(TokioIo::new(connection), service).with_upgrades().await.ok()
}

async fn answer(
    proxy: Arc<Proxy>,
    policy: Arc<dyn HostPolicy>,
    request: Request<Incoming>,
) -> Reply {
    let is_tunnel = request.method() == Method::CONNECT;
    let Some(destination) = destination_of(request.uri(), is_tunnel) else {
        return own_reply(StatusCode::BAD_REQUEST, "expected CONNECT, or a whole http:// URL");
    };

    let scheme = if is_tunnel { "https" } else { "http" };
    let wanted = destination.clone();
    let route = spawn_blocking(move || proxy.route(&*policy, &wanted, scheme)).await;
    let outcome = match route.unwrap_or_else(|cause| Err(io::Error::other(cause).into())) {
        Ok(route) if is_tunnel => open_tunnel(route, &destination, request).await,
        Ok(route) => pass_on(route, request).await,
        Err(RouteError::Unreachable(cause)) => Err(cause),
        Err(RouteError::Blocked(reason)) => {
            let text = format!("the connection to {destination} was blocked: {reason}");
            return own_reply(StatusCode::FORBIDDEN, &text);
        }
    };
    outcome.unwrap_or_else(|cause| {
        own_reply(StatusCode::BAD_GATEWAY, &format!("{destination} cannot be reached: {cause}"))
    })
}

fn destination_of(uri: &Uri, is_tunnel: bool) -> Option<Destination> {
    let default_port = (!is_tunnel).then_some(80);
    let is_supported = is_tunnel || uri.scheme_str() == Some("http");
    Destination::new(uri.host().filter(|_| is_supported)?, uri.port_u16().or(default_port)?)
}

async fn open_tunnel(
    route: Route,
    destination: &Destination,
    request: Request<Incoming>,
) -> io::Result<Reply> {
    let client = hyper::upgrade::on(request);
    match route {
        Route::Direct(connection) => join_in_background(client, into_async(connection)?),
        Route::UsersProxy { connection, login } => {
            let authority = destination.to_string();
            let request = Request::connect(&authority).header(HOST, &authority);
            let request = request.body(Empty::<Bytes>::new()).map_err(io::Error::other)?;
            let response = send(connection, request, login).await?;
            if !response.status().is_success() {
                return Ok(response.map(Either::Left));
            }
            let server = hyper::upgrade::on(response).await.map_err(io::Error::other)?;
            join_in_background(client, TokioIo::new(server));
        }
    }
    Ok(Response::new(Either::Right(Full::default())))
}

async fn pass_on(route: Route, mut request: Request<Incoming>) -> io::Result<Reply> {
    // The header must name the host that was checked, since a server may serve others too.
    let authority = request.uri().authority().map_or("", |authority| authority.as_str());
    let host = authority.rsplit('@').next().unwrap_or_default();
    let host = HeaderValue::from_str(host).map_err(io::Error::other)?;
    let headers = request.headers_mut();
    headers.insert(HOST, host);
    headers.remove(PROXY_AUTHORIZATION);
    headers.remove("proxy-connection");

    let response = match route {
        Route::Direct(connection) => {
            let path = request.uri().path_and_query().cloned();
            *request.uri_mut() = path.map(Uri::from).unwrap_or_default();
            send(connection, request, None).await?
        }
        Route::UsersProxy { connection, login } => send(connection, request, login).await?,
    };
    Ok(response.map(Either::Left))
}

/// Sends one request over the connection. `login` is for the user's own proxy.
async fn send<B>(
    connection: std::net::TcpStream,
    mut request: Request<B>,
    login: Option<HeaderValue>,
) -> io::Result<Response<Incoming>>
where
    B: Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
{
    request.headers_mut().extend(login.map(|login| (PROXY_AUTHORIZATION, login)));
    let mut client = hyper::client::conn::http1::Builder::new();
    let handshake =
        client.preserve_header_case(true).handshake(TokioIo::new(into_async(connection)?));
    let (mut sender, driver) = handshake.await.map_err(io::Error::other)?;
    tokio::spawn(driver.with_upgrades());
    sender.send_request(request).await.map_err(io::Error::other)
}

fn join_in_background(
    client: OnUpgrade,
    mut server: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) {
    tokio::spawn(async move {
        let mut client = TokioIo::new(client.await.ok()?);
        tokio::io::copy_bidirectional(&mut client, &mut server).await.ok()
    });
}

fn into_async(connection: std::net::TcpStream) -> io::Result<TcpStream> {
    connection.set_nodelay(true)?;
    connection.set_nonblocking(true)?;
    TcpStream::from_std(connection)
}

fn own_reply(status: StatusCode, text: &str) -> Reply {
    let mut reply = Response::new(Either::Right(Full::from(format!("workgate: {text}\n"))));
    *reply.status_mut() = status;
    reply
}
