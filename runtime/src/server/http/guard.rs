//! The checks that a request must pass before its body is read: first its Host and Origin headers,
//! then its bearer token, then the rate limit.

use std::num::NonZeroU32;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use url::{Host, Url};
use workgate_base::config::{BearerToken, NameGlob};

use crate::call::Runtime;

const MAX_REQUESTS_PER_SECOND: NonZeroU32 = NonZeroU32::new(100).expect("it is not zero");
const MAX_BURST_REQUESTS: NonZeroU32 = NonZeroU32::new(500).expect("it is not zero");

/// The host names that the user has allowed with `--allowed-host`. Loopback is always allowed.
pub struct AllowedHosts(Vec<NameGlob>);

/// The token that a set of routes requires, and the rate limits on those routes.
///
/// Requests with and without the token are limited separately, so that callers who lack it cannot
/// use up the allowance of those who have it.
pub struct TokenGuard {
    /// Without a token, every request counts as authenticated.
    token: Option<BearerToken>,
    authenticated_limit: RateLimit,
    unauthenticated_limit: RateLimit,
}

/// A limit on the number of requests per second. Its clones share one allowance.
#[derive(Clone)]
pub struct RateLimit(Arc<DefaultDirectRateLimiter>);

/// This middleware keeps a web page from reaching the server through the user's browser.
pub async fn check_host_and_origin(
    State(allowed_hosts): State<Arc<AllowedHosts>>,
    request: Request,
    next: Next,
) -> Response {
    let host = header_text(request.headers(), HOST);
    if !host.is_some_and(|host| allowed_hosts.allows_host_header(host)) {
        return reject_header("Host");
    }

    // Programs other than browsers usually send no Origin, so that header may be absent.
    let origin = header_text(request.headers(), ORIGIN);
    if origin.is_some_and(|origin| !allowed_hosts.allows_origin_header(origin)) {
        return reject_header("Origin");
    }

    next.run(request).await
}

/// This middleware passes a request on if it has the right token and is within the rate limit.
pub async fn check_token(
    State(guard): State<Arc<TokenGuard>>,
    request: Request,
    next: Next,
) -> Response {
    let presented = bearer_token(request.headers()).unwrap_or_default();
    let is_authenticated = guard.token.as_ref().is_none_or(|token| token.admits(presented));
    if !is_authenticated {
        return reject_unauthenticated(&guard.unauthenticated_limit);
    }
    if !guard.authenticated_limit.try_acquire() {
        return too_many_requests();
    }
    next.run(request).await
}

/// Answers a request that lacks the right token with 401, or with 429 once `limit` is used up.
pub fn reject_unauthenticated(limit: &RateLimit) -> Response {
    if !limit.try_acquire() {
        return too_many_requests();
    }
    let hint = "Send `Authorization: Bearer TOKEN`. `workgate token` prints the token.\n";
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], hint).into_response()
}

impl AllowedHosts {
    /// Collects the host names that any workspace of these runtimes allows.
    pub fn from_settings_of<'a>(runtimes: impl IntoIterator<Item = &'a Arc<Runtime>>) -> Self {
        let projects = runtimes.into_iter().flat_map(|runtime| &runtime.projects);
        let globs = projects.flat_map(|project| project.workspace.settings.allowed_host.clone());
        Self(globs.collect())
    }

    fn allows_host_header(&self, host: &str) -> bool {
        let Ok(url) = Url::parse(&format!("http://{host}")) else { return false };
        // DNS rebinding lets a page point its own name at this machine, but it cannot do that with
        // an IP address. So every address is allowed here.
        let is_ip_address = !matches!(url.host(), Some(Host::Domain(_)));
        is_ip_address || self.allows_url(&url)
    }

    fn allows_origin_header(&self, origin: &str) -> bool {
        Url::parse(origin).is_ok_and(|url| self.allows_url(&url))
    }

    fn allows_url(&self, url: &Url) -> bool {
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

impl TokenGuard {
    /// The caller supplies `unauthenticated_limit`, because all routes of a listener share it.
    pub fn new(token: Option<BearerToken>, unauthenticated_limit: RateLimit) -> Self {
        Self { token, authenticated_limit: RateLimit::default(), unauthenticated_limit }
    }
}

impl RateLimit {
    /// Counts one request, and returns whether it is within the limit.
    fn try_acquire(&self) -> bool {
        self.0.check().is_ok()
    }
}

impl Default for RateLimit {
    fn default() -> Self {
        let quota = Quota::per_second(MAX_REQUESTS_PER_SECOND).allow_burst(MAX_BURST_REQUESTS);
        Self(Arc::new(RateLimiter::direct(quota)))
    }
}

/// Returns a header's value. A value that is not ASCII text counts as empty rather than as absent,
/// so that it fails its check.
fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header_text(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn reject_header(header: &str) -> Response {
    let hint = format!("This {header} is not allowed. Name it with --allowed-host.\n");
    (StatusCode::FORBIDDEN, hint).into_response()
}

fn too_many_requests() -> Response {
    let hint = "Too many requests. Try again in a second.\n";
    (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "1")], hint).into_response()
}
