//! Names the machines that commands connect to, and the patterns that allow them.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use url::{Host, Url};

use crate::address;

/// A destination is the host and port that a command wants to connect to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

/// A host pattern is `HOST`, `*.DOMAIN` or either of them with `:PORT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPattern {
    host: Host,
    /// Whether the pattern stands for the names below `host`, and not for `host` itself.
    is_wildcard: bool,
    /// The one port that is allowed, or `None` for any.
    port: Option<u16>,
}

impl Destination {
    /// Returns `None` if `host` is neither a name nor an address.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: parse_host(host)?, port })
    }

    pub fn of_address(address: IpAddr, port: u16) -> Self {
        let host = match address.to_canonical() {
            IpAddr::V4(address) => Host::Ipv4(address),
            IpAddr::V6(address) => Host::Ipv6(address),
        };
        Self { host, port }
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.host)
    }

    /// Whether the host is a private address itself, and not only a name that may lead to one.
    pub fn is_private(&self) -> bool {
        match self.host {
            Host::Domain(_) => self.is_loopback(),
            Host::Ipv4(address) => address::is_private(address.into()),
            Host::Ipv6(address) => address::is_private(address.into()),
        }
    }
}

impl HostPattern {
    /// Returns the pattern for the server that a URL names. Git's `user@host:path` counts as one.
    pub fn of_url(text: &str) -> Option<Self> {
        let (host, port) = if text.contains("://") {
            // Cargo and pip put a prefix before the scheme, as in `sparse+https`.
            let scheme_start = text[..text.find("://")?].rfind('+').map_or(0, |plus| plus + 1);
            let url = Url::parse(&text[scheme_start..]).ok()?;
            (parse_host(url.host_str()?)?, url.port_or_known_default())
        } else {
            let (login, _) = text.split_once(':').filter(|(login, _)| !login.contains('/'))?;
            (parse_host(login.rsplit('@').next()?)?, None)
        };
        Some(Self { host, is_wildcard: false, port })
    }

    pub fn matches(&self, destination: &Destination) -> bool {
        let matches_host = match (&self.host, &destination.host) {
            (Host::Domain(domain), Host::Domain(name)) if self.is_wildcard => {
                name.strip_suffix(domain).is_some_and(|subdomain| subdomain.ends_with('.'))
            }
            (own, other) => own == other,
        };
        matches_host && self.port.is_none_or(|port| port == destination.port)
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.host)
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let text = text.trim();
            let (name, port) = match text.rsplit_once(':') {
                Some((name, port)) if !text.ends_with(']') => (name, Some(port.parse().ok()?)),
                _ => (text, None),
            };
            let domain = name.strip_prefix("*.");
            let host = parse_host(domain.unwrap_or(name))?;
            let is_valid = domain.is_none() || matches!(host, Host::Domain(_));
            is_valid.then_some(Self { host, is_wildcard: domain.is_some(), port })
        };
        parse().ok_or_else(|| format!("expected HOST, *.DOMAIN or HOST:PORT, not `{text}`"))
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.host, self.port)
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", if self.is_wildcard { "*." } else { "" }, self.host)?;
        match self.port {
            None | Some(443) => Ok(()),
            Some(port) => write!(out, ":{port}"),
        }
    }
}

/// Brings a host into its one spelling: lower case, no final dot, and an address in its usual form.
fn parse_host(text: &str) -> Option<Host> {
    let host = Host::parse(text.strip_suffix('.').unwrap_or(text)).ok()?;
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    match &host {
        Host::Domain(name) if name.len() > 253 || !name.bytes().all(is_name_byte) => None,
        _ => Some(host),
    }
}

pub fn is_loopback(host: &Host<impl AsRef<str>>) -> bool {
    match host {
        Host::Domain(name) => name.as_ref() == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_its_host_in_any_spelling_and_no_other() {
        for (pattern, host, port, expected) in [
            ("example.test", "Example.TEST.", 22, true),
            ("example.test", "a.example.test", 443, false),
            ("*.example.test", "a.b.example.test", 443, true),
            ("*.example.test", "example.test", 443, false),
            ("*.example.test", "badexample.test", 443, false),
            ("example.test:8443", "example.test", 443, false),
            ("127.0.0.1:81", "0x7f.1", 81, true),
            ("[::1]", "[0::1]", 81, true),
            ("bücher.test", "xn--bcher-kva.test", 80, true),
        ] {
            let destination = Destination::new(host, port).unwrap();
            let is_match = pattern.parse::<HostPattern>().unwrap().matches(&destination);
            assert_eq!(is_match, expected, "{pattern} and {destination}");
        }
        for text in ["", "*", "*.", "*.10.0.0.1", "a:b", "https://a.test", "a.test/b", "a b"] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_server_is_taken_from_each_kind_of_url() {
        for (url, expected) in [
            ("https://me:pw@a.test/b", Some("a.test")),
            ("sparse+http://a.test/index/", Some("a.test:80")),
            ("ssh://git@a.test:2222/b", Some("a.test:2222")),
            ("git@a.test:b/c.git", Some("a.test")),
            ("../b:c", None),
            ("file:///b", None),
        ] {
            let pattern = HostPattern::of_url(url).map(|pattern| pattern.to_string());
            assert_eq!(pattern.as_deref(), expected, "{url}");
        }
    }
}
