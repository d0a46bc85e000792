//! Makes the gateway its own OAuth authorization server, as MCP's specification describes one.
//!
//! A client finds the endpoints through the two metadata documents, and says who it is
//! ([`client`]). It sends its user's browser to [`authorize`], where the browser waits while the
//! person answers at this machine's approver. The client then exchanges the code at [`token`].
//!
//! Every client is a public one, so it proves itself with PKCE and never with a secret.

mod authorizations;
mod authorize;
mod client;
mod error;
mod page;
mod token;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::HeaderValue;
use axum::http::header::CACHE_CONTROL;
use axum::middleware::{map_request_with_state, map_response};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde_json::{Value, json};

pub(super) use self::authorizations::Authorizations;
pub(super) use self::error::OAuthError;
use super::gateway::{self, Gateway};
use super::guard::{PublicOrigin, TooManyRequests};

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const SERVER_METADATA: &str = "/.well-known/oauth-authorization-server";
const REGISTER: &str = "/oauth/register";
const AUTHORIZE: &str = "/oauth/authorize";
const WAIT: &str = "/oauth/wait";
const TOKEN: &str = "/oauth/token";
const REVOKE: &str = "/oauth/revoke";

const MAX_BODY_BYTES: usize = 16 << 10;

pub(super) fn routes(gateway: &Arc<Gateway>) -> Router<Arc<Gateway>> {
    let for_anyone = Router::new()
        .route(&format!("{RESOURCE_METADATA}/w/{{workspace}}/mcp"), get(resource_metadata))
        .route(SERVER_METADATA, get(server_metadata))
        .route(REGISTER, post(client::register))
        .route(AUTHORIZE, get(authorize::begin))
        .route(WAIT, get(authorize::wait))
        .route_layer(map_request_with_state(Arc::clone(gateway), limit_rate));

    // These two have no rate limit, or strangers could use it up and keep a client from refreshing.
    for_anyone
        .route(TOKEN, post(token::exchange))
        .route(REVOKE, post(token::revoke))
        .route_layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .route_layer(map_response(forbid_caching))
}

pub(super) fn resource_metadata_url(origin: &PublicOrigin, workspace: &str) -> String {
    format!("{}{RESOURCE_METADATA}{}", origin.0, gateway::path_of(workspace))
}

/// Serves the document of RFC 9728. It is served for any name, so that it reveals none.
async fn resource_metadata(
    Extension(PublicOrigin(origin)): Extension<PublicOrigin>,
    request: Request,
) -> Json<Value> {
    // A client compares the resource with its own URL, so the name keeps the client's spelling.
    let route = request.uri().path().trim_start_matches(RESOURCE_METADATA);
    Json(json!({
        "resource": format!("{origin}{route}"),
        "resource_name": "Workgate",
        "authorization_servers": [origin],
        "bearer_methods_supported": ["header"],
    }))
}

/// Serves the document of RFC 8414.
async fn server_metadata(
    State(gateway): State<Arc<Gateway>>,
    Extension(PublicOrigin(origin)): Extension<PublicOrigin>,
) -> Json<Value> {
    let can_fetch = gateway.routes().all(|route| client::can_fetch(&route.workspace().settings));
    Json(json!({
        "issuer": origin,
        "registration_endpoint": format!("{origin}{REGISTER}"),
        "authorization_endpoint": format!("{origin}{AUTHORIZE}"),
        "token_endpoint": format!("{origin}{TOKEN}"),
        "revocation_endpoint": format!("{origin}{REVOKE}"),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        // The tier says what a grant allows. Some clients expect a refresh token only with this.
        "scopes_supported": ["offline_access"],
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": can_fetch,
    }))
}

async fn limit_rate(
    State(gateway): State<Arc<Gateway>>,
    request: Request,
) -> Result<Request, TooManyRequests> {
    gateway.unauthenticated_limit.count_request()?;
    Ok(request)
}

async fn forbid_caching(mut response: Response) -> Response {
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
