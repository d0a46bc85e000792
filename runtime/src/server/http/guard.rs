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

/// The token that the local listener requires, and its rate limits.
///
/// Requests with and without the token are limited separately, so that callers who lack it cannot
/// use up the allowance of those who have it.
pub struct TokenGuard {
    /// Without a token, every request counts as authenticated.
    token: Option<BearerToken>,
    authenticated_limit: RateLimit,
    unauthenticated_limit: RateLimit,
}

/// A limit on the number of requests per second.
pub struct RateLimit(DefaultDirectRateLimiter);

/// The scheme, host and port at which the caller reaches this listener, from the request's `Host`.
///
/// The listener has no TLS, but whatever is in front of it must, so only loopback counts as HTTP.
#[derive(Clone)]
pub struct PublicOrigin(pub String);

/// This is the answer to a request that is over its rate limit.
pub struct TooManyRequests;

/// This middleware keeps a web page from reaching the server through the user's browser. It gives
/// the requests that it passes on their [`PublicOrigin`].
pub async fn check_host_and_origin(
    State(allowed_hosts): State<Arc<AllowedHosts>>,
    mut request: Request,
    next: Next,
) -> Response {
    let host = header_text(request.headers(), HOST);
    let Some(public_origin) = host.and_then(|host| allowed_hosts.origin_of_host_header(host))
    else {
        return reject_header("Host");
    };
    request.extensions_mut().insert(public_origin);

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
) -> Result<Response, TooManyRequests> {
    let presented = bearer_token(request.headers());
    let is_authenticated = guard.token.as_ref().is_none_or(|token| token.admits(presented));
    if !is_authenticated {
        guard.unauthenticated_limit.count_request()?;
        let hint = "Send `Authorization: Bearer TOKEN`. `workgate token` prints the token.\n";
        return Ok((StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], hint).into_response());
    }
    guard.authenticated_limit.count_request()?;
    Ok(next.run(request).await)
}

/// Returns the request's bearer token, which is empty if it has none.
pub fn bearer_token(headers: &HeaderMap) -> &str {
    match header_text(headers, AUTHORIZATION).and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token.trim(),
        _ => "",
    }
}

pub fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| workgate_base::host::is_loopback(&host))
}

impl AllowedHosts {
    /// Collects the host names that any workspace of these runtimes allows.
    pub fn from_settings_of<'a>(runtimes: impl IntoIterator<Item = &'a Arc<Runtime>>) -> Self {
        let projects = runtimes.into_iter().flat_map(|runtime| &runtime.projects);
        let globs = projects.flat_map(|project| project.workspace.settings.allowed_host.clone());
        Self(globs.collect())
    }

    /// Returns `None` if the host is not allowed.
    fn origin_of_host_header(&self, host: &str) -> Option<PublicOrigin> {
        let mut url = Url::parse(&format!("https://{host}")).ok()?;
        if is_loopback(&url) {
            url = Url::parse(&format!("http://{host}")).ok()?;
        }
        // DNS rebinding lets a page point its own name at this machine, but it cannot do that with
        // an IP address. So every address is allowed here.
        let is_ip_address = !matches!(url.host(), Some(Host::Domain(_)));
        let is_allowed = is_ip_address || self.allows_url(&url);
        is_allowed.then(|| PublicOrigin(url.origin().ascii_serialization()))
    }

    fn allows_origin_header(&self, origin: &str) -> bool {
        Url::parse(origin).is_ok_and(|url| self.allows_url(&url))
    }

    fn allows_url(&self, url: &Url) -> bool {
        is_loopback(url)
            || url.host_str().is_some_and(|name| self.0.iter().any(|glob| glob.matches(name)))
    }
}

impl TokenGuard {
    pub fn new(token: Option<BearerToken>) -> Self {
        Self {
            token,
            authenticated_limit: RateLimit::default(),
            unauthenticated_limit: RateLimit::default(),
        }
    }
}

impl RateLimit {
    pub fn count_request(&self) -> Result<(), TooManyRequests> {
        self.0.check().map_err(|_| TooManyRequests)
    }
}

impl Default for RateLimit {
    fn default() -> Self {
        let quota = Quota::per_second(MAX_REQUESTS_PER_SECOND).allow_burst(MAX_BURST_REQUESTS);
        Self(RateLimiter::direct(quota))
    }
}

impl IntoResponse for TooManyRequests {
    fn into_response(self) -> Response {
        let hint = "Too many requests. Try again in a second.\n";
        (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "1")], hint).into_response()
    }
}

/// Returns a header's value. A value that is not ASCII text counts as empty rather than as absent,
/// so that it fails its check.
fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn reject_header(header: &str) -> Response {
    let hint = format!("This {header} is not allowed. Name it with --allowed-host.\n");
    (StatusCode::FORBIDDEN, hint).into_response()
}
