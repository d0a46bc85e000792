//! Serves MCP over streamable HTTP, on the local listener and on the gateway for remote callers.
//!
//! Which of the two handles a request depends only on the socket that it arrives at, never on
//! anything that the request says.

mod admin;
mod body_limits;
mod gateway;
mod guard;
mod oauth;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::request::Parts;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{MethodRouter, any_service, get};
use axum::serve::ListenerExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::task::JoinSet;
use workgate_base::config::BearerToken;
use workgate_base::error::{About, Code, Error, Result};

pub use self::gateway::GatewayRoute;
use self::guard::{AllowedHosts, TokenGuard};
use super::executor::{self, Lifetime, ShutdownReceiver};
use super::mcp::{McpContext, McpHandler};
use crate::call::Runtime;

/// A person may leave an agent open overnight, and clients do not expect to lose their session.
const SESSION_IDLE_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// An address to listen on, with what is served there.
pub enum Listener {
    /// Serves one runtime at `/mcp`, and the admin API. Without a token, anyone on this machine may
    /// call.
    Local { address: SocketAddr, runtime: Arc<Runtime>, token: Option<BearerToken> },
    /// Serves each route at `/w/WORKSPACE/mcp`, and OAuth, for a tunnel or proxy.
    Gateway { address: SocketAddr, routes: Vec<GatewayRoute> },
}

/// Serves on all listeners while `is_wanted`, until one of them fails or the lifetime is over.
pub fn serve(
    listeners: Vec<Listener>,
    lifetime: Lifetime,
    is_wanted: impl Fn() -> Result<bool>,
) -> Result<()> {
    executor::run(lifetime, async |shutdown| {
        let mut servers = JoinSet::new();
        for listener in listeners {
            let socket = bind(listener.address()).await?;
            listener.log_urls(socket.local_addr().about("the listener")?);
            let socket = socket.tap_io(|connection| {
                let _ = connection.set_nodelay(true);
            });

            let router = listener.into_router(&shutdown);
            let service = router.into_make_service_with_connect_info::<SocketAddr>();
            servers.spawn(axum::serve(socket, service).into_future());
        }

        tokio::select! {
            Some(ended) = servers.join_next() => {
                ended.map_err(Error::internal)?.about("the listener")
            }
            outcome = executor::wait_while(is_wanted) => outcome,
        }
    })
}

/// Returns whether an MCP request came over HTTP from an address other than loopback.
pub(super) fn is_from_another_machine(mcp: &McpContext) -> bool {
    let request = mcp.extensions.get::<Parts>();
    let peer = request.and_then(|parts| parts.extensions.get::<ConnectInfo<SocketAddr>>());
    peer.is_some_and(|peer| !peer.ip().to_canonical().is_loopback())
}

impl Listener {
    fn address(&self) -> SocketAddr {
        match self {
            Self::Local { address, .. } | Self::Gateway { address, .. } => *address,
        }
    }

    /// Logs the URLs that clients can use. `bound` has the real port, even if port 0 was asked for.
    fn log_urls(&self, bound: SocketAddr) {
        match self {
            Self::Local { .. } => tracing::info!("Serving MCP at http://{bound}/mcp"),
            Self::Gateway { routes, .. } => {
                for route in routes {
                    let tier = route.workspace().settings.tier;
                    let path = gateway::path_of(&route.workspace().name());
                    tracing::info!("Serving the {tier} tier at http://{bound}{path}");
                }
            }
        }
    }

    fn into_router(self, shutdown: &ShutdownReceiver) -> Router {
        let (router, allowed_hosts) = match self {
            Self::Local { runtime, token, .. } => {
                let allowed_hosts = AllowedHosts::from_settings_of([&runtime]);
                (local_router(&runtime, token, shutdown), allowed_hosts)
            }
            Self::Gateway { routes, .. } => {
                let runtimes = routes.iter().map(|route| &route.runtime);
                let allowed_hosts = AllowedHosts::from_settings_of(runtimes);
                (gateway::router(routes, shutdown), allowed_hosts)
            }
        };

        // A layer covers only the routes that were added before it. So the health check needs no
        // token, but its Host and Origin are checked.
        let router = router.route("/healthz", get("ok\n"));
        router.layer(from_fn_with_state(Arc::new(allowed_hosts), guard::check_host_and_origin))
    }
}

fn local_router(
    runtime: &Arc<Runtime>,
    token: Option<BearerToken>,
    shutdown: &ShutdownReceiver,
) -> Router {
    let router = admin::routes(runtime).route("/mcp", mcp_service(runtime, shutdown));
    router.layer(from_fn_with_state(Arc::new(TokenGuard::new(token)), guard::check_token))
}

fn mcp_service(runtime: &Arc<Runtime>, shutdown: &ShutdownReceiver) -> MethodRouter {
    let runtime = Arc::clone(runtime);
    let shutdown = shutdown.clone();
    let new_handler =
        move || Ok(McpHandler { runtime: runtime.clone(), shutdown: shutdown.clone() });

    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(SESSION_IDLE_TIMEOUT);

    // rmcp's own check of the host is off, because `guard` checks Host and Origin for all routes.
    let mut config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    config.max_request_body_bytes = body_limits::MAX_BODY_BYTES;

    let service = StreamableHttpService::new(new_handler, Arc::new(sessions), config);
    any_service(service).layer(from_fn(body_limits::check_body))
}

async fn bind(address: SocketAddr) -> Result<tokio::net::TcpListener> {
    tokio::net::TcpListener::bind(address).await.map_err(|cause| {
        let hint = "Choose another port, or 0 for any that is free.";
        Error::new(Code::Io, format!("cannot listen on {address}: {cause}"), hint)
    })
}
