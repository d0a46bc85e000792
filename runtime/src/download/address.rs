//! Decides which URLs may be downloaded: those that use HTTPS on its usual port, and name a public
//! host.

use std::net::IpAddr;

use url::{Host, Url};
use workgate_base::address::is_public;
use workgate_base::error::{Error, Result};

pub const HTTPS_PORT: u16 = 443;

/// Parses a URL, and checks all that can be told without a look-up. The addresses of a host name
/// are checked later, when the name is resolved.
pub fn check_url(text: &str) -> Result<Url> {
    let refuse = |problem: &str| {
        let hint = "Give an https:// URL of a public host, on port 443, without a user name.";
        Err(Error::invalid(format!("the URL {problem}"), hint))
    };
    let Ok(url) = Url::parse(text) else {
        return refuse("is not valid");
    };
    let literal_address = match url.host() {
        Some(Host::Ipv4(address)) => Some(IpAddr::V4(address)),
        Some(Host::Ipv6(address)) => Some(IpAddr::V6(address)),
        _ => None,
    };

    if url.scheme() != "https" {
        refuse("is not HTTPS")
    } else if url.port_or_known_default() != Some(HTTPS_PORT) {
        refuse("has another port than 443")
    } else if !url.username().is_empty() || url.password().is_some() {
        refuse("holds credentials")
    } else if literal_address.is_some_and(|address| !is_public(address)) {
        Err(not_public_error(super::host_of(&url)))
    } else {
        Ok(url)
    }
}

pub fn not_public_error(host: &str) -> Error {
    Error::invalid(
        format!("{host} is, or resolves to, an address that is not public"),
        "Only the public internet can be reached. Ask the user to fetch the file.",
    )
}
