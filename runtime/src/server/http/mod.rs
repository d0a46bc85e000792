//! MCP over streamable HTTP: the local listener, and the gateway for callers from elsewhere. Which
//! of the two a request meets depends on the socket alone, never on what the request says.

mod admin;
mod guard;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Path, Request};
use axum::http::request::Parts;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{any, get};
use axum::serve::ListenerExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::task::JoinSet;
use tower_service::Service;
use workgate_base::config::Token;
use workgate_base::error::{About, Code, Error, Result};

use self::guard::{Hosts, Lock, Quota};
use super::executor::{self, Closing, Lifetime};
use super::mcp::{Context, Handler};
use crate::call::Runtime;

const LARGEST_BODY: usize = 8 << 20;

/// A person may leave an agent open overnight, and clients do not expect to lose their session.
const IDLE_SESSION: Duration = Duration::from_secs(24 * 60 * 60);

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub enum Listener {
    /// With no token, anyone on this machine may call.
    Local { address: SocketAddr, runtime: Arc<Runtime>, token: Option<Token> },
    /// Each route is a runtime of its own, so they share no sessions, commands or tokens.
    Gateway { address: SocketAddr, routes: Vec<(Arc<Runtime>, Token)> },
}

pub fn serve(listeners: Vec<Listener>, lifetime: Lifetime) -> Result<()> {
    executor::run(lifetime, async |closing| {
        let mut servers = JoinSet::new();
        for listener in listeners {
            let socket = bind(listener.address()).await?;
            listener.announce(socket.local_addr().about("the listener")?);
            let socket = socket.tap_io(|connection| drop(connection.set_nodelay(true)));
            let routes = listener.into_router(&closing);
            let routes = routes.into_make_service_with_connect_info::<SocketAddr>();
            servers.spawn(axum::serve(socket, routes).into_future());
        }
        let ended = servers.join_next().await.expect("there is a listener");
        ended.map_err(Error::internal)?.about("the listener")
    })
}

pub(super) fn is_from_elsewhere(context: &Context) -> bool {
    let request = context.extensions.get::<Parts>();
    let peer = request.and_then(|parts| parts.extensions.get::<ConnectInfo<SocketAddr>>());
    peer.is_some_and(|peer| !peer.ip().to_canonical().is_loopback())
}

impl Listener {
    fn address(&self) -> SocketAddr {
        match self {
            Self::Local { address, .. } | Self::Gateway { address, .. } => *address,
        }
    }

    fn announce(&self, bound: SocketAddr) {
        match self {
            Self::Local { .. } => tracing::info!("Serving MCP at http://{bound}/mcp"),
            Self::Gateway { routes, .. } => {
                for workspace in routes.iter().map(|(route, _)| &route.projects[0].workspace) {
                    let (name, tier) = (workspace.name(), workspace.settings.tier);
                    let name = utf8_percent_encode(&name, ESCAPED);
                    tracing::info!("Serving the {tier} tier at http://{bound}/w/{name}/mcp");
                }
            }
        }
    }

    fn into_router(self, closing: &Closing) -> Router {
        let strangers = Quota::default();
        let locked = |routes: Router, token| {
            let lock = Arc::new(Lock::new(token, strangers.clone()));
            routes.layer(from_fn_with_state(lock, guard::check_token))
        };

        let (routes, hosts) = match self {
            Self::Local { runtime, token, .. } => {
                let routes = admin::routes(&runtime).route_service("/mcp", mcp(&runtime, closing));
                (locked(routes, token), Hosts::of([&runtime]))
            }
            Self::Gateway { routes, .. } => {
                let hosts = Hosts::of(routes.iter().map(|(runtime, _)| runtime));
                let routes = routes.into_iter().map(|(runtime, token)| {
                    let service = Router::new().fallback_service(mcp(&runtime, closing));
                    (runtime.projects[0].workspace.name(), locked(service, Some(token)))
                });
                (by_workspace(routes.collect(), strangers.clone()), hosts)
            }
        };
        let routes = routes.route("/healthz", get("ok\n"));
        routes.layer(from_fn_with_state(Arc::new(hosts), guard::check_hosts))
    }
}

/// An unknown name gets the answer of a wrong token, so that names cannot be found by trying.
fn by_workspace(routes: Vec<(String, Router)>, strangers: Quota) -> Router {
    let dispatch = async move |Path(name): Path<String>, request: Request| match routes
        .into_iter()
        .find(|(known, _)| *known == name)
    {
        Some((_, mut route)) => route.call(request).await.into_response(),
        None => guard::turn_away(&strangers),
    };
    Router::new().route("/w/{workspace}/mcp", any(dispatch))
}

fn mcp(
    runtime: &Arc<Runtime>,
    closing: &Closing,
) -> StreamableHttpService<Handler, LocalSessionManager> {
    let (runtime, is_closing) = (Arc::clone(runtime), closing.clone());
    let handler = move || Ok(Handler { runtime: runtime.clone(), is_closing: is_closing.clone() });

    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(IDLE_SESSION);
    // The guard checks Host and Origin, for all routes alike.
    let mut config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    config.max_request_body_bytes = LARGEST_BODY;
    StreamableHttpService::new(handler, Arc::new(sessions), config)
}

async fn bind(address: SocketAddr) -> Result<tokio::net::TcpListener> {
    tokio::net::TcpListener::bind(address).await.map_err(|cause| {
        let hint = "Choose another port, or 0 for any that is free.";
        Error::new(Code::Io, format!("cannot listen on {address}: {cause}"), hint)
    })
}
