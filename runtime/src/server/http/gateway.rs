//! Passes each request of a remote caller on to its workspace, if it has that route's own token or
//! one from [OAuth](super::oauth).

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any};
use axum::{Extension, Router};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tower_service::Service;
use url::Url;
use workgate_base::config::BearerToken;
use workgate_base::error::Error;
use workgate_workspace::Workspace;

use super::guard::{self, PublicOrigin, RateLimit, TooManyRequests};
use super::oauth::{self, Authorizations, OAuthError};
use crate::approval::grants::{GrantStore, Resource};
use crate::call::Runtime;
use crate::server::executor::ShutdownReceiver;

/// The characters that are percent-encoded when a workspace's name is part of a URL.
const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// One workspace on the gateway. Each route has its own runtime, so routes share no sessions,
/// commands or tokens.
pub struct GatewayRoute {
    pub runtime: Arc<Runtime>,
    pub token: BearerToken,
}

/// This is the state that all of a gateway's handlers share.
pub(super) struct Gateway {
    routes: Vec<ServedRoute>,
    pub grants: GrantStore,
    pub authorizations: Authorizations,
    /// The limit on requests that come with no valid token, for all routes together.
    pub unauthenticated_limit: RateLimit,
}

struct ServedRoute {
    route: Arc<GatewayRoute>,
    service: MethodRouter,
    authenticated_limit: RateLimit,
}

/// Builds the router for these routes, of which there must be at least one.
pub(super) fn router(routes: Vec<GatewayRoute>, shutdown: &ShutdownReceiver) -> Router {
    let instance = &routes[0].runtime.instance;
    let grants = GrantStore::new(&instance.home, instance.clock.clone());
    let authorizations = Authorizations::new(instance.clock.clone());
    let routes = routes.into_iter().map(|route| ServedRoute {
        service: super::mcp_service(&route.runtime, shutdown),
        route: Arc::new(route),
        authenticated_limit: RateLimit::default(),
    });

    let gateway = Arc::new(Gateway {
        routes: routes.collect(),
        grants,
        authorizations,
        unauthenticated_limit: RateLimit::default(),
    });
    oauth::routes(&gateway)
        .route("/w/{workspace}/mcp", any(serve_route))
        .route("/w/{workspace}/mcp/", any(serve_route))
        .with_state(gateway)
}

/// Returns the path of the route for a workspace of this name.
pub(super) fn path_of(name: &str) -> String {
    format!("/w/{}/mcp", utf8_percent_encode(name, ESCAPED_IN_URL))
}

impl GatewayRoute {
    pub(super) fn workspace(&self) -> &Workspace {
        &self.runtime.projects[0].workspace
    }

    pub(super) fn resource_at<'a>(&'a self, origin: &'a PublicOrigin) -> Resource<'a> {
        let workspace = self.workspace();
        Resource { origin: &origin.0, root: workspace.root(), tier: workspace.settings.tier }
    }
}

impl Gateway {
    pub fn routes(&self) -> impl Iterator<Item = &Arc<GatewayRoute>> {
        self.routes.iter().map(|served| &served.route)
    }

    /// Returns the route that has this URL for a caller at `origin`. Without a URL, it returns all.
    pub fn routes_at(
        &self,
        url: Option<&str>,
        origin: &PublicOrigin,
    ) -> impl Iterator<Item = &Arc<GatewayRoute>> + use<'_> {
        let name = url.map(|url| name_in(url, origin));
        self.routes().filter(move |route| {
            name.as_ref().is_none_or(|name| *name == Some(route.workspace().name()))
        })
    }

    /// Runs work that may block, such as a use of the database, on another thread.
    pub async fn blocking<T: Send + 'static, E: Into<OAuthError>>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, E> + Send + 'static,
    ) -> Result<T, OAuthError> {
        let gateway = Arc::clone(self);
        let task = tokio::task::spawn_blocking(move || work(&gateway).map_err(Into::into));
        task.await.map_err(Error::internal)?
    }

    fn route_named(&self, name: &str) -> Option<&ServedRoute> {
        self.routes.iter().find(|served| served.route.workspace().name() == name)
    }

    async fn admits(
        self: &Arc<Self>,
        route: &Arc<GatewayRoute>,
        token: &str,
        origin: &PublicOrigin,
    ) -> Result<bool, OAuthError> {
        if route.token.admits(token) {
            return Ok(true);
        }
        let (route, token, origin) = (Arc::clone(route), token.to_owned(), origin.clone());
        self.blocking(move |gateway| gateway.grants.admits(&token, route.resource_at(&origin)))
            .await
    }
}

/// Returns the workspace's name in the URL of a route, unless the URL is of another kind or origin.
fn name_in(url: &str, origin: &PublicOrigin) -> Option<String> {
    let url = Url::parse(url).ok()?;
    if url.origin().ascii_serialization() != origin.0 || url.fragment().is_some() {
        return None;
    }
    let name = url.path().trim_end_matches('/').strip_prefix("/w/")?.strip_suffix("/mcp")?;
    Some(percent_decode_str(name).decode_utf8_lossy().into_owned())
}

/// An unknown workspace gets the same answer as a wrong token, under the same rate limit, so that
/// this tells nobody the workspaces' names.
async fn serve_route(
    State(gateway): State<Arc<Gateway>>,
    Extension(origin): Extension<PublicOrigin>,
    Path(name): Path<String>,
    request: Request,
) -> Result<Response, TooManyRequests> {
    let token = guard::bearer_token(request.headers()).to_owned();
    if let Some(served) = gateway.route_named(&name) {
        // A client that is told 401 would throw away a token that may be good.
        let Ok(is_admitted) = gateway.admits(&served.route, &token, &origin).await else {
            return Ok(StatusCode::INTERNAL_SERVER_ERROR.into_response());
        };
        if is_admitted {
            served.authenticated_limit.count_request()?;
            return Ok(served.service.clone().call(request).await.into_response());
        }
    }

    gateway.unauthenticated_limit.count_request()?;
    let error = if token.is_empty() { "" } else { r#", error="invalid_token""# };
    let metadata = oauth::resource_metadata_url(&origin, &name);
    let challenge = format!(r#"Bearer resource_metadata="{metadata}"{error}"#);
    let hint = "Connect with OAuth, or send the token of `workgate token --gateway DIR`.\n";
    Ok((StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, challenge)], hint).into_response())
}
