//! Fetches one file from the public internet, and from nowhere else.

mod address;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, ToSocketAddrs};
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

const MOST_REDIRECTS: usize = 5;
const TIME_LIMIT: Duration = Duration::from_secs(30);

type Lookup = dyn Fn(&str) -> io::Result<Vec<SocketAddr>> + Send + Sync;

pub struct Downloader {
    lookup: Arc<Lookup>,
    is_allowed: fn(std::net::IpAddr) -> bool,
    tls: TlsConfig,
}

pub struct Download {
    /// It has no name, and is gone when it is dropped.
    pub file: File,
    pub hash: Hash,
    pub size: u64,
}

/// Answers every name with the addresses that were checked, so that no second look-up can differ.
#[derive(Debug)]
struct Pinned(Vec<SocketAddr>);

impl Downloader {
    /// `ca_file` is empty, or names one more authority to trust.
    pub fn new(_: &Permit, ca_file: &Path) -> Result<Self> {
        Ok(Self {
            lookup: Arc::new(|host| Ok((host, address::PORT).to_socket_addrs()?.collect())),
            is_allowed: is_public,
            tls: trusting(ca_file)?,
        })
    }

    pub fn fetch(
        &self,
        url: &Url,
        most_bytes: u64,
        folder: &Path,
        context: &CallContext,
    ) -> Result<Download> {
        let deadline =
            Instant::now() + context.time_left().map_or(TIME_LIMIT, |left| left.min(TIME_LIMIT));
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            context.report(format!("downloading from {}", host_of(&url)));
            let response = self.get(&url, deadline)?;
            let location = response.headers().get("location").and_then(|value| value.to_str().ok());
            match location.filter(|_| response.status().is_redirection()) {
                Some(location) => {
                    let next =
                        url.join(location).map_or_else(|_| location.to_owned(), String::from);
                    url = check_url(&next).map_err(|error| error.within("a redirect"))?;
                }
                None if response.status() == 200 => {
                    return save(response.into_body(), most_bytes, folder, context);
                }
                None => {
                    return Err(failure(
                        &url,
                        format!("the server answered {}", response.status()),
                    ));
                }
            }
        }
        Err(failure(&url, format!("more than {MOST_REDIRECTS} redirects")))
    }

    fn get(&self, url: &Url, deadline: Instant) -> Result<ureq::http::Response<ureq::Body>> {
        let time_left = || deadline.saturating_duration_since(Instant::now());
        let addresses = self.resolve(url, time_left())?;
        let config = ureq::Agent::config_builder()
            .https_only(true)
            .max_redirects(0)
            .http_status_as_error(false)
            .proxy(None)
            .user_agent(concat!("workgate/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(time_left()))
            .tls_config(self.tls.clone());
        let agent =
            ureq::Agent::with_parts(config.build(), DefaultConnector::new(), Pinned(addresses));
        agent.get(url.as_str()).call().map_err(|cause| failure(url, cause))
    }

    fn resolve(&self, url: &Url, time: Duration) -> Result<Vec<SocketAddr>> {
        // The system's resolver takes no time limit.
        let (sender, answer) = mpsc::channel();
        let (lookup, host) = (Arc::clone(&self.lookup), host_of(url).to_owned());
        std::thread::spawn(move || sender.send(lookup(host.trim_matches(['[', ']']))));
        let addresses =
            answer.recv_timeout(time).unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        let addresses = addresses.map_err(|cause| failure(url, cause))?;

        match addresses.iter().find(|address| !(self.is_allowed)(address.ip())) {
            Some(_) => Err(address::not_public(host_of(url))),
            None => Ok(addresses),
        }
    }
}

impl Download {
    pub fn verify(&self, expected_sha256: Option<&str>) -> Result<()> {
        if expected_sha256
            .is_none_or(|expected| expected.eq_ignore_ascii_case(&self.hash.to_string()))
        {
            return Ok(());
        }
        let message = format!("the download has sha256 {}, so it was not saved", self.hash);
        Err(Error::new(Code::Conflict, message, "Check the URL and expectedSha256."))
    }
}

impl Resolver for Pinned {
    fn resolve(
        &self,
        _: &ureq::http::Uri,
        _: &ureq::config::Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let mut addresses = self.empty();
        self.0.iter().take(8).for_each(|address| addresses.push(*address));
        if addresses.is_empty() { Err(ureq::Error::HostNotFound) } else { Ok(addresses) }
    }
}

fn save(
    body: ureq::Body,
    most_bytes: u64,
    folder: &Path,
    context: &CallContext,
) -> Result<Download> {
    let too_large = || {
        let message = format!("the download has more than {}", wording::size(most_bytes));
        Error::new(Code::TooLarge, message, "Raise maxBytes, up to 100 MiB.")
    };
    if body.content_length().is_some_and(|length| length > most_bytes) {
        return Err(too_large());
    }

    let mut file = tempfile::tempfile_in(folder).about(folder.display())?;
    let (hash, size) = Hash::of_stream(body.into_reader().take(most_bytes + 1), |piece| {
        context.check().map_err(io::Error::other)?;
        file.write_all(piece)
    })
    .about("the download")?;
    if size > most_bytes { Err(too_large()) } else { Ok(Download { file, hash, size }) }
}

fn trusting(ca_file: &Path) -> Result<TlsConfig> {
    let system = rustls_native_certs::load_native_certs().certs;
    let mut roots: Vec<_> =
        system.iter().map(|root| Certificate::from_der(root).to_owned()).collect();

    if !ca_file.as_os_str().is_empty() {
        let pem = std::fs::read(ca_file).about(ca_file.display())?;
        roots.extend(ureq::tls::parse_pem(&pem).filter_map(|item| match item {
            Ok(PemItem::Certificate(root)) => Some(root),
            _ => None,
        }));
        if roots.len() == system.len() {
            let message = format!("{} holds no certificate", ca_file.display());
            return Err(Error::invalid(message, "Ask the user to give --ca-file a PEM file."));
        }
    }
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
    Ok(config.root_certs(RootCerts::new_with_certs(&roots)).build())
}

/// Messages name only the host: the rest of a signed URL is a secret.
pub fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default()
}

fn failure(url: &Url, cause: impl std::fmt::Display) -> Error {
    Error::new(
        Code::Io,
        format!("the download from {} failed: {cause}", host_of(url)),
        "Check the URL; a signed one may have expired. A private authority needs --ca-file.",
    )
}
