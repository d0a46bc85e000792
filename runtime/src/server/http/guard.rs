//! What a request passes before its body is read: Host and Origin, the token, and the rate.

use std::num::NonZeroU32;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use governor::{DefaultDirectRateLimiter, RateLimiter};
use url::{Host, Url};
use workgate_base::config::{NameGlob, Token};

use crate::call::Runtime;

const PER_SECOND: NonZeroU32 = NonZeroU32::new(100).expect("it is not zero");
const BURST: NonZeroU32 = NonZeroU32::new(500).expect("it is not zero");

/// The names that the user has allowed, beside those of this machine.
pub struct Hosts(Vec<NameGlob>);

pub struct Lock {
    token: Option<Token>,
    /// Apart, so that those without the token cannot use up the rate of those with it.
    holders: Quota,
    strangers: Quota,
}

#[derive(Clone)]
pub struct Quota(Arc<DefaultDirectRateLimiter>);

/// Keeps a web page from reaching the server through the user's browser.
pub async fn check_hosts(
    State(hosts): State<Arc<Hosts>>,
    request: Request,
    next: Next,
) -> Response {
    let [host, origin] = [HOST, ORIGIN]
        .map(|name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default()));
    let host = host.and_then(|host| Url::parse(&format!("http://{host}")).ok());
    // A page can rebind a name to this machine, but never an address.
    let is_address = |url: &Url| !matches!(url.host(), Some(Host::Domain(_)));
    if !host.is_some_and(|host| is_address(&host) || hosts.allow(&host)) {
        return forbid("Host");
    }
    if origin.is_some_and(|origin| !Url::parse(origin).is_ok_and(|origin| hosts.allow(&origin))) {
        return forbid("Origin");
    }
    next.run(request).await
}

pub async fn check_token(State(lock): State<Arc<Lock>>, request: Request, next: Next) -> Response {
    let presented = request.headers().get(AUTHORIZATION).and_then(|value| {
        let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
    });
    if lock.token.as_ref().is_some_and(|token| !token.admits(presented.unwrap_or_default())) {
        return turn_away(&lock.strangers);
    }
    match lock.holders.refusal() {
        Some(refusal) => refusal,
        None => next.run(request).await,
    }
}

pub fn turn_away(strangers: &Quota) -> Response {
    strangers.refusal().unwrap_or_else(|| {
        let hint = "Send `Authorization: Bearer TOKEN`. `workgate token` prints the token.\n";
        (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], hint).into_response()
    })
}

impl Hosts {
    pub fn of<'a>(runtimes: impl IntoIterator<Item = &'a Arc<Runtime>>) -> Self {
        let projects = runtimes.into_iter().flat_map(|runtime| &runtime.projects);
        Self(projects.flat_map(|project| project.workspace.settings.allowed_host.clone()).collect())
    }

    fn allow(&self, url: &Url) -> bool {
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        is_loopback
            || url.host_str().is_some_and(|name| self.0.iter().any(|glob| glob.matches(name)))
    }
}

impl Lock {
    pub fn new(token: Option<Token>, strangers: Quota) -> Self {
        Self { token, holders: Quota::default(), strangers }
    }
}

impl Quota {
    fn refusal(&self) -> Option<Response> {
        let hint = "Too many requests. Try again in a second.\n";
        let refusal =
            || (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "1")], hint).into_response();
        self.0.check().is_err().then(refusal)
    }
}

impl Default for Quota {
    fn default() -> Self {
        Self(Arc::new(RateLimiter::direct(
            governor::Quota::per_second(PER_SECOND).allow_burst(BURST),
        )))
    }
}

fn forbid(header: &str) -> Response {
    let hint = format!("This {header} is not allowed. Name it with --allowed-host.\n");
    (StatusCode::FORBIDDEN, hint).into_response()
}
