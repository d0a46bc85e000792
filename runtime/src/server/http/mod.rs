//! Serves MCP over streamable HTTP, on the local listener and on the gateway for remote callers.
//!
//! Which of the two handles a request depends only on the socket that it arrives at, never on
//! anything that the request says.

mod admin;
mod body_limits;
mod guard;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Path, Request};
use axum::http::request::Parts;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, any, any_service, get};
use axum::serve::ListenerExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::task::JoinSet;
use tower_service::Service;
use workgate_base::config::BearerToken;
use workgate_base::error::{About, Code, Error, Result};

use self::guard::{AllowedHosts, RateLimit, TokenGuard};
use super::executor::{self, Lifetime, ShutdownReceiver};
use super::mcp::{McpContext, McpHandler};
use crate::call::Runtime;

/// A person may leave an agent open overnight, and clients do not expect to lose their session.
const SESSION_IDLE_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// The characters that are percent-encoded when a workspace's name is printed as part of a URL.
const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// An address to listen on, with what is served there.
pub enum Listener {
    /// Serves one runtime at `/mcp`, and the admin API. Without a token, anyone on this machine may
    /// call.
    Local { address: SocketAddr, runtime: Arc<Runtime>, token: Option<BearerToken> },
    /// Serves each route at `/w/WORKSPACE/mcp`, for a tunnel or proxy.
    Gateway { address: SocketAddr, routes: Vec<GatewayRoute> },
}

/// One workspace on the gateway. Each route has its own runtime, so routes share no sessions,
/// commands or tokens.
pub struct GatewayRoute {
    pub runtime: Arc<Runtime>,
    pub token: BearerToken,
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
                    let workspace = &route.runtime.projects[0].workspace;
                    let tier = workspace.settings.tier;
                    let name = workspace.name();
                    let name = utf8_percent_encode(&name, ESCAPED_IN_URL);
                    tracing::info!("Serving the {tier} tier at http://{bound}/w/{name}/mcp");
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
                (gateway_router(routes, shutdown), allowed_hosts)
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
    require_token(router, token, RateLimit::default())
}

/// Builds the router that passes each request on to the route of the workspace in its URL.
///
/// An unknown workspace gets the same answer as a wrong token, under the same rate limit, so that
/// the workspaces' names cannot be found by guessing.
fn gateway_router(routes: Vec<GatewayRoute>, shutdown: &ShutdownReceiver) -> Router {
    let unauthenticated_limit = RateLimit::default();

    let mut named_routers: Vec<(String, Router)> = Vec::new();
    for GatewayRoute { runtime, token } in routes {
        let router = Router::new().fallback_service(mcp_service(&runtime, shutdown));
        let router = require_token(router, Some(token), unauthenticated_limit.clone());
        named_routers.push((runtime.projects[0].workspace.name(), router));
    }

    // axum clones a handler for each request, so this one may consume what it captures.
    let dispatch = async move |Path(requested): Path<String>, request: Request| {
        let found = named_routers.into_iter().find(|(name, _)| *name == requested);
        match found {
            Some((_, mut router)) => router.call(request).await.into_response(),
            None => guard::reject_unauthenticated(&unauthenticated_limit),
        }
    };
    Router::new().route("/w/{workspace}/mcp", any(dispatch))
}

/// Puts the token check and the rate limits in front of all routes of `router`.
fn require_token(
    router: Router,
    token: Option<BearerToken>,
    unauthenticated_limit: RateLimit,
) -> Router {
    let token_guard = Arc::new(TokenGuard::new(token, unauthenticated_limit));
    router.layer(from_fn_with_state(token_guard, guard::check_token))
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
