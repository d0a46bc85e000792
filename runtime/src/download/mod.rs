//! Fetches one file from the public internet, and from nowhere else.
//!
//! The download runs outside the sandbox, so a URL must not be able to reach this machine or its
//! network. Every redirect is therefore checked like the first URL, and a connection goes only to
//! addresses that were checked.

mod address;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use url::Url;
use workgate_base::address::is_public;
use workgate_base::context::CallContext;
use workgate_base::error::{About, Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::wording;

pub use self::address::check_url;
use crate::approval::Permit;

const MAX_REDIRECTS: usize = 5;

/// At most this many of a host's addresses are tried.
const MAX_ADDRESSES: usize = 8;

/// The time for a whole download, with its look-ups and redirects.
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(30);

/// The time for fetching a document, for which a person waits in a browser.
const DOCUMENT_TIMEOUT: Duration = Duration::from_secs(10);

/// This is a function that resolves a host name to its addresses.
type HostLookup = dyn Fn(&str) -> io::Result<Vec<SocketAddr>> + Send + Sync;

/// A downloader fetches files over HTTPS. Its look-up and its test of addresses are fields so that
/// the tests can point it at a server of their own.
pub struct Downloader {
    lookup: Arc<HostLookup>,
    is_address_allowed: fn(IpAddr) -> bool,
    tls: TlsConfig,
}

/// A download is a file that has been fetched completely, but is not yet in the workspace.
pub struct Download {
    /// A temporary file without a name, which is gone when it is dropped.
    pub file: File,
    pub hash: Hash,
    pub size: u64,
}

/// This resolver answers every name with the addresses that were checked, so that no second
/// look-up can give others.
#[derive(Debug)]
struct PinnedResolver(Vec<SocketAddr>);

/// Fetches a small document that must come from this very URL, so no redirect is followed. `url`
/// must have passed [`check_url`].
pub fn fetch_document(url: &Url, max_bytes: u64, ca_file: &Path) -> Result<Vec<u8>> {
    Downloader::trusting(ca_file)?.fetch_document(url, max_bytes)
}

impl Downloader {
    /// `ca_file` is either empty, or a PEM file of authorities to trust besides the system's.
    pub fn new(_: &Permit, ca_file: &Path) -> Result<Self> {
        Self::trusting(ca_file)
    }

    fn trusting(ca_file: &Path) -> Result<Self> {
        Ok(Self {
            lookup: Arc::new(|host| Ok((host, address::HTTPS_PORT).to_socket_addrs()?.collect())),
            is_address_allowed: is_public,
            tls: tls_config(ca_file)?,
        })
    }

    /// Downloads `url`, which must have passed [`check_url`], to a temporary file in `folder`.
    pub fn fetch(
        &self,
        url: &Url,
        max_bytes: u64,
        folder: &Path,
        context: &CallContext,
    ) -> Result<Download> {
        let timeout = context.time_left().unwrap_or(DOWNLOAD_TIMEOUT).min(DOWNLOAD_TIMEOUT);
        let deadline = Instant::now() + timeout;

        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            context.report(format!("downloading from {}", host_of(&url)));
            let response = self.get(&url, deadline)?;
            let status = response.status();

            if let Some(location) = redirect_location(&response) {
                url = check_redirect(&url, location)?;
            } else if status == 200 {
                return save_to_temp_file(response.into_body(), max_bytes, folder, context);
            } else {
                return Err(download_error(&url, format!("the server answered {status}")));
            }
        }
        Err(download_error(&url, format!("more than {MAX_REDIRECTS} redirects")))
    }

    fn fetch_document(&self, url: &Url, max_bytes: u64) -> Result<Vec<u8>> {
        let mut response = self.get(url, Instant::now() + DOCUMENT_TIMEOUT)?;
        if response.status() != 200 {
            return Err(download_error(url, format!("the server answered {}", response.status())));
        }
        let body = response.body_mut().with_config().limit(max_bytes);
        body.read_to_vec().map_err(|error| download_error(url, error))
    }

    /// Sends one request. It follows no redirect and uses no proxy, since either would connect to
    /// an address that was not checked.
    fn get(&self, url: &Url, deadline: Instant) -> Result<ureq::http::Response<ureq::Body>> {
        let time_left = || deadline.saturating_duration_since(Instant::now());
        let resolver = PinnedResolver(self.resolve_and_check(url, time_left())?);

        let config = ureq::Agent::config_builder()
            .https_only(true)
            .max_redirects(0)
            .http_status_as_error(false)
            .proxy(None)
            .user_agent(concat!("workgate/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(time_left()))
            .tls_config(self.tls.clone())
            .build();
        let agent = ureq::Agent::with_parts(config, DefaultConnector::new(), resolver);
        agent.get(url.as_str()).call().map_err(|error| download_error(url, error))
    }

    /// Returns the addresses of the URL's host. Fails if even one of them is not allowed.
    fn resolve_and_check(&self, url: &Url, timeout: Duration) -> Result<Vec<SocketAddr>> {
        // The system's resolver takes no time limit, so it runs on a thread that can be abandoned.
        // A URL writes an IPv6 address in brackets, which the resolver does not take.
        let (sender, receiver) = mpsc::channel();
        let lookup = Arc::clone(&self.lookup);
        let host = host_of(url).to_owned();
        std::thread::spawn(move || sender.send(lookup(host.trim_matches(['[', ']']))));

        let outcome =
            receiver.recv_timeout(timeout).unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        let addresses = outcome.map_err(|error| download_error(url, error))?;

        if addresses.iter().all(|address| (self.is_address_allowed)(address.ip())) {
            Ok(addresses)
        } else {
            Err(address::not_public_error(host_of(url)))
        }
    }
}

impl Download {
    /// Checks the download against the hash that the caller expects, if the caller gave one.
    pub fn verify(&self, expected_sha256: Option<&str>) -> Result<()> {
        let Some(expected) = expected_sha256 else {
            return Ok(());
        };
        if expected.eq_ignore_ascii_case(&self.hash.to_string()) {
            return Ok(());
        }

        let message = format!("the download has sha256 {}, so it was not saved", self.hash);
        Err(Error::new(Code::Conflict, message, "Check the URL and expectedSha256."))
    }
}

impl Resolver for PinnedResolver {
    fn resolve(
        &self,
        _: &ureq::http::Uri,
        _: &ureq::config::Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let mut addresses = self.empty();
        for address in self.0.iter().take(MAX_ADDRESSES) {
            addresses.push(*address);
        }
        if addresses.is_empty() { Err(ureq::Error::HostNotFound) } else { Ok(addresses) }
    }
}

/// Returns the URL's host. Messages name only the host, since the rest of a signed URL is a secret.
pub fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default()
}

/// Returns where the response redirects to, or `None` if it is not a redirect that says so.
fn redirect_location(response: &ureq::http::Response<ureq::Body>) -> Option<&str> {
    if !response.status().is_redirection() {
        return None;
    }
    response.headers().get("location")?.to_str().ok()
}

/// Resolves a redirect's `location` against the URL that sent it, and checks the new URL.
fn check_redirect(from: &Url, location: &str) -> Result<Url> {
    let target = match from.join(location) {
        Ok(url) => String::from(url),
        Err(_) => location.to_owned(),
    };
    check_url(&target).map_err(|error| error.within("a redirect"))
}

fn save_to_temp_file(
    body: ureq::Body,
    max_bytes: u64,
    folder: &Path,
    context: &CallContext,
) -> Result<Download> {
    if body.content_length().is_some_and(|length| length > max_bytes) {
        return Err(too_large_error(max_bytes));
    }

    // A server need not announce the length. One byte past the limit shows that there is too much.
    let mut file = tempfile::tempfile_in(folder).about(folder.display())?;
    let reader = body.into_reader().take(max_bytes + 1);
    let (hash, size) = Hash::of_stream(reader, |chunk| {
        context.check().map_err(io::Error::other)?;
        file.write_all(chunk)
    })
    .about("the download")?;

    if size > max_bytes {
        return Err(too_large_error(max_bytes));
    }
    Ok(Download { file, hash, size })
}

/// Returns a configuration that trusts the system's authorities, and those in `ca_file` unless
/// that path is empty.
fn tls_config(ca_file: &Path) -> Result<TlsConfig> {
    let system_roots = rustls_native_certs::load_native_certs().certs;
    let mut roots: Vec<_> =
        system_roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();

    if !ca_file.as_os_str().is_empty() {
        let pem = std::fs::read(ca_file).about(ca_file.display())?;
        for item in ureq::tls::parse_pem(&pem) {
            if let Ok(PemItem::Certificate(root)) = item {
                roots.push(root);
            }
        }
        if roots.len() == system_roots.len() {
            let message = format!("{} holds no certificate", ca_file.display());
            return Err(Error::invalid(message, "Ask the user to give --ca-file a PEM file."));
        }
    }

    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
    Ok(config.root_certs(RootCerts::new_with_certs(&roots)).build())
}

fn too_large_error(max_bytes: u64) -> Error {
    let message = format!("the download has more than {}", wording::size(max_bytes));
    Error::new(Code::TooLarge, message, "Raise maxBytes, up to 100 MiB.")
}

fn download_error(url: &Url, cause: impl std::fmt::Display) -> Error {
    Error::new(
        Code::Io,
        format!("the download from {} failed: {cause}", host_of(url)),
        "Check the URL; a signed one may have expired. A private authority needs --ca-file.",
    )
}
