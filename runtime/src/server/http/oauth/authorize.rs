//! Serves the browser during an authorization. It can only ask and wait: the answer is given at an
//! approver.
//!
//! Since anyone can register a redirect URI, the browser is sent to one only after the person has
//! answered. Every other outcome is a page.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;
use tokio::sync::watch;
use url::Url;
use workgate_base::id::random_characters;

use super::authorizations::Authorization;
use super::client::Client;
use super::error::{ErrorCode, OAuthError};
use super::page::Page;
use crate::approval::grants::{Grantee, redirect_host};
use crate::approval::{Consent, ConsentQuestion};
use crate::server::http::GatewayRoute;
use crate::server::http::gateway::Gateway;
use crate::server::http::guard::PublicOrigin;

/// How long the browser's request is held while there is no answer. Proxies end longer ones.
const MAX_WAIT: Duration = Duration::from_secs(20);

/// The length of a SHA-256 hash in base 64.
const CHALLENGE_LENGTH: usize = 43;

const MAX_STATE_BYTES: usize = 4096;

/// These are the parameters of an authorization request. A `scope` is ignored.
#[derive(Deserialize)]
pub struct Parameters {
    response_type: String,
    client_id: String,
    redirect_uri: String,
    code_challenge: String,
    code_challenge_method: String,
    resource: Option<String>,
    state: Option<String>,
}

#[derive(Deserialize)]
pub struct WaitParameters {
    ticket: String,
}

/// Checks a request, and asks the person about it. Returns the page on which the browser waits.
pub async fn begin(
    State(gateway): State<Arc<Gateway>>,
    Extension(origin): Extension<PublicOrigin>,
    query: Result<Query<Parameters>, QueryRejection>,
) -> Result<Page, Page> {
    let Query(parameters) =
        query.map_err(|cause| ErrorCode::InvalidRequest.because(cause.body_text()))?;
    parameters.check()?;

    // These two come first, so that a name can be tried only where a hit would alert the person.
    if !gateway.routes().all(|route| route.runtime.approvals.has_approver()) {
        return Err(Page::from(ErrorCode::TemporarilyUnavailable.because(
            "Nobody can be asked. On the gateway's machine, open the Workgate app or run \
             `workgate approvals watch`. Then load this page again.",
        )));
    }
    let ticket = gateway.authorizations.reserve().ok_or_else(|| {
        let description = "Too many requests have been made. Try again in a few minutes.";
        ErrorCode::TemporarilyUnavailable.because(description)
    })?;
    let route = find_route(&gateway, parameters.resource.as_deref(), &origin)?;
    let client = find_client(&gateway, route, &parameters).await?;
    let authorization = Arc::new(ask_the_person(route, origin, client, parameters));
    gateway.authorizations.fill(&ticket, Arc::clone(&authorization));
    Ok(Page::Waiting { ticket, check_code: authorization.check_code.clone() })
}

/// Sends the browser back to the client once the person has answered, and else has it wait on.
pub async fn wait(
    State(gateway): State<Arc<Gateway>>,
    Query(WaitParameters { ticket }): Query<WaitParameters>,
) -> Result<Response, Page> {
    let authorization = gateway.authorizations.get(&ticket).ok_or_else(request_is_over)?;
    let mut receiver = authorization.consent.clone();
    let _ = tokio::time::timeout(MAX_WAIT, receiver.wait_for(Option::is_some)).await;

    let consent = *receiver.borrow();
    let answer = match consent {
        None => {
            let check_code = authorization.check_code.clone();
            return Ok(Page::Waiting { ticket, check_code }.into_response());
        }
        Some(Consent::Given) if gateway.authorizations.release(&ticket) => {
            ("code", create_grant(&gateway, Arc::clone(&authorization)).await?)
        }
        Some(Consent::Denied) => ("error", "access_denied".to_owned()),
        Some(Consent::Given | Consent::Unanswered) => return Err(request_is_over().into()),
    };
    Ok(redirect_with(answer, &authorization).into_response())
}

impl Parameters {
    fn check(&self) -> Result<(), OAuthError> {
        if self.response_type != "code" {
            return Err(ErrorCode::UnsupportedResponseType.because("response_type must be code."));
        }
        if self.code_challenge_method != "S256" || self.code_challenge.len() != CHALLENGE_LENGTH {
            return Err(ErrorCode::InvalidRequest.because("The client must use PKCE with S256."));
        }
        if self.state.as_ref().is_some_and(|state| state.len() > MAX_STATE_BYTES) {
            let description = format!("state may have at most {MAX_STATE_BYTES} bytes.");
            return Err(ErrorCode::InvalidRequest.because(description));
        }
        Ok(())
    }
}

/// Some clients name no resource, which will do where there is only one.
fn find_route<'a>(
    gateway: &'a Gateway,
    resource: Option<&str>,
    origin: &PublicOrigin,
) -> Result<&'a Arc<GatewayRoute>, OAuthError> {
    let routes: Vec<_> = gateway.routes_at(resource, origin).collect();
    let description = match routes[..] {
        [route] => return Ok(route),
        [] => format!("The server's URL must be {}/w/FOLDER/mcp.", origin.0),
        _ => "The client has named no resource. Give it a gateway with only one folder.".to_owned(),
    };
    Err(ErrorCode::InvalidTarget.because(description))
}

/// Finds the request's client, and checks that the redirect URI is one of its own.
async fn find_client(
    gateway: &Arc<Gateway>,
    route: &Arc<GatewayRoute>,
    parameters: &Parameters,
) -> Result<Client, OAuthError> {
    let (route, id) = (Arc::clone(route), parameters.client_id.clone());
    let client = gateway.blocking(move |_| Client::find(&id, &route.workspace().settings)).await?;

    if !client.redirects_to(&parameters.redirect_uri) {
        let description = "The client has not registered this redirect URI.";
        return Err(ErrorCode::InvalidRedirectUri.because(description));
    }
    Ok(client)
}

/// Starts to ask, on a thread of its own.
fn ask_the_person(
    route: &Arc<GatewayRoute>,
    origin: PublicOrigin,
    client: Client,
    parameters: Parameters,
) -> Authorization {
    let check_code = new_check_code();
    let question = ConsentQuestion {
        client: client.name.clone(),
        publisher: client.publisher,
        redirect_host: redirect_host(&parameters.redirect_uri),
        check_code: check_code.clone(),
    };

    let (sender, consent) = watch::channel(None);
    let asking_route = Arc::clone(route);
    std::thread::spawn(move || {
        let approvals = &asking_route.runtime.approvals;
        let outcome = approvals.ask_for_consent(asking_route.workspace(), &question);
        let outcome = outcome.inspect_err(|error| tracing::warn!("{}", error.message));
        sender.send_replace(Some(outcome.unwrap_or(Consent::Unanswered)));
    });

    let Parameters { client_id, redirect_uri, code_challenge: challenge, state, .. } = parameters;
    let grantee = Grantee { client_id, client: client.name, redirect_uri, challenge };
    Authorization { route: Arc::clone(route), origin, grantee, state, check_code, consent }
}

/// Stores the grant, and returns its code.
async fn create_grant(
    gateway: &Arc<Gateway>,
    authorization: Arc<Authorization>,
) -> Result<String, OAuthError> {
    let create = move |gateway: &Gateway| {
        let Authorization { route, origin, grantee, .. } = &*authorization;
        gateway.grants.create(grantee, route.resource_at(origin))
    };
    gateway.blocking(create).await
}

fn redirect_with((name, value): (&str, String), authorization: &Authorization) -> Redirect {
    let uri = &authorization.grantee.redirect_uri;
    let mut url = Url::parse(uri).expect("a registered redirect URI is valid");
    url.query_pairs_mut()
        .append_pair(name, &value)
        .extend_pairs(authorization.state.iter().map(|state| ("state", state)))
        .append_pair("iss", &authorization.origin.0);
    Redirect::to(url.as_str())
}

/// Returns a code such as `4K9X-2MFA`.
fn new_check_code() -> String {
    format!("{}-{}", random_characters::<4>(), random_characters::<4>()).to_uppercase()
}

fn request_is_over() -> OAuthError {
    ErrorCode::AccessDenied
        .because("This request has expired or been used. Connect again from the client.")
}
