//! Finds out a client's name and redirect URIs from its id.
//!
//! An id is either the URL of a document that holds them, or comes from a registration. Anyone may
//! register anything, so a stored registration would prove nothing. Its id holds them itself
//! instead, and no number of registrations can fill the disk or push out another.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;
use workgate_base::config::{NetworkPolicy, Settings};
use workgate_base::id::new_id;
use workgate_base::wording;

use super::error::{ErrorCode, OAuthError};
use crate::download;
use crate::server::http::guard::is_loopback;

const MAX_NAME_BYTES: usize = 80;
const MAX_ID_BYTES: usize = 2000;
const MAX_DOCUMENT_BYTES: u64 = 16 << 10;

/// A client is what the gateway knows about a program that wants to connect.
pub struct Client {
    pub name: String,
    /// The host of the client's metadata document, if it has one.
    pub publisher: Option<String>,
    redirect_uris: Vec<String>,
}

/// These are the fields of a registration or a metadata document that matter here.
///
/// The method of authentication is not among them. ChatGPT's document names `private_key_jwt`, but
/// ChatGPT uses none with a server that offers no other.
#[derive(Deserialize)]
pub struct Metadata {
    client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Vec<String>,
}

/// Registers a client, as RFC 7591 describes. The answer has what was accepted of the request.
pub async fn register(
    request: Result<Json<Metadata>, JsonRejection>,
) -> Result<(StatusCode, Json<Value>), OAuthError> {
    let Json(metadata) =
        request.map_err(|cause| ErrorCode::InvalidClientMetadata.because(cause.body_text()))?;
    let client = Client::of_metadata(metadata, None)?;

    let registration = json!({
        "client_id": client.new_id()?,
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    Ok((StatusCode::CREATED, Json(registration)))
}

/// Whether the settings let the gateway fetch a metadata document.
pub fn can_fetch(settings: &Settings) -> bool {
    settings.network != NetworkPolicy::Off
}

impl Client {
    /// Finds the client with this id. That blocks if the id is a URL.
    pub fn find(id: &str, settings: &Settings) -> Result<Self, OAuthError> {
        if id.len() > MAX_ID_BYTES {
            return Err(ErrorCode::InvalidClient.because("The client's id is too long."));
        }
        if id.contains(':') { Self::fetch(id, settings) } else { Self::decode(id) }
    }

    /// Whether the client has named this redirect URI. One on loopback may have any port, since a
    /// native program takes whichever is free.
    pub fn redirects_to(&self, uri: &str) -> bool {
        let without_port = |uri: &str| {
            let mut url = Url::parse(uri).ok().filter(is_loopback)?;
            url.set_port(None).ok()?;
            Some(url)
        };
        let on_loopback = without_port(uri);
        self.redirect_uris
            .iter()
            .any(|own| own == uri || (on_loopback.is_some() && without_port(own) == on_loopback))
    }

    /// Leaves out the redirect URIs that MCP does not allow, since a client may have others too.
    fn of_metadata(metadata: Metadata, publisher: Option<String>) -> Result<Self, OAuthError> {
        let mut redirect_uris = metadata.redirect_uris;
        redirect_uris.retain(|uri| is_allowed_redirect(uri));
        if redirect_uris.is_empty() {
            return Err(ErrorCode::InvalidRedirectUri.because(
                "A redirect URI must use HTTPS or loopback, and have no fragment or user name.",
            ));
        }

        let name = metadata.client_name.filter(|name| !name.trim().is_empty());
        let name = wording::shorten(name.as_deref().unwrap_or("no name"), MAX_NAME_BYTES);
        Ok(Self { name, publisher, redirect_uris })
    }

    /// Makes an id that [`Self::decode`] reads. A random part tells two equal clients apart.
    fn new_id(&self) -> Result<String, OAuthError> {
        let content = json!([new_id("c"), self.name, self.redirect_uris]);
        let id = URL_SAFE_NO_PAD.encode(content.to_string());
        if id.len() > MAX_ID_BYTES {
            let description = "The redirect URIs are too long. Together they may have 1,000 bytes.";
            return Err(ErrorCode::InvalidClientMetadata.because(description));
        }
        Ok(id)
    }

    fn decode(id: &str) -> Result<Self, OAuthError> {
        let content = URL_SAFE_NO_PAD.decode(id).unwrap_or_default();
        let (_, client_name, redirect_uris): (String, _, _) = serde_json::from_slice(&content)
            .map_err(|_| {
                let description = "The client is not registered. Leave its id and secret empty.";
                ErrorCode::InvalidClient.because(description)
            })?;
        Self::of_metadata(Metadata { client_id: None, client_name, redirect_uris }, None)
    }

    fn fetch(id: &str, settings: &Settings) -> Result<Self, OAuthError> {
        let invalid = |cause: &str| {
            ErrorCode::InvalidClient
                .because(format!("The client's metadata document cannot be used: {cause}."))
        };
        if !can_fetch(settings) {
            return Err(invalid("the network is turned off"));
        }
        let url = download::check_url(id).map_err(|error| invalid(&error.message))?;
        if url.path() == "/" || url.fragment().is_some() || url.as_str() != id {
            return Err(invalid("its URL must be in normal form, with a path and no fragment"));
        }

        // Why a name could not be reached would tell a stranger about this machine's network.
        let document = download::fetch_document(&url, MAX_DOCUMENT_BYTES, &settings.ca_file.0)
            .inspect_err(|error| tracing::warn!("a client's metadata: {}", error.message))
            .map_err(|_| invalid("it could not be fetched, and the gateway's log says why"))?;
        let metadata: Metadata =
            serde_json::from_slice(&document).map_err(|cause| invalid(&cause.to_string()))?;
        if metadata.client_id.as_deref() != Some(id) {
            return Err(invalid("its client_id is not its URL"));
        }
        Self::of_metadata(metadata, Some(download::host_of(&url).to_owned()))
    }
}

fn is_allowed_redirect(uri: &str) -> bool {
    Url::parse(uri).is_ok_and(|url| {
        let is_protected = url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url));
        let has_login = !url.username().is_empty() || url.password().is_some();
        is_protected && !has_login && url.fragment().is_none()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn registered(redirect_uris: &[&str]) -> Result<Client, OAuthError> {
        let metadata = serde_json::from_value(json!({ "redirect_uris": redirect_uris })).unwrap();
        Client::decode(&Client::of_metadata(metadata, None)?.new_id()?)
    }

    #[test]
    fn a_redirect_uri_must_match_exactly_but_for_the_port_on_loopback() {
        let client = registered(&["https://chat.test/back", "http://localhost/back"]).unwrap();
        assert!(client.redirects_to("https://chat.test/back"));
        assert!(client.redirects_to("http://localhost:50123/back"));

        for other in [
            "https://chat.test/back/",
            "https://chat.test/back?next=1",
            "https://chat.test:8443/back",
            "https://chat.test.other.test/back",
            "http://localhost:50123/other",
            "http://localhost:50123/back#part",
            "http://me@localhost/back",
            "http://localhost@other.test/back",
            "",
        ] {
            assert!(!client.redirects_to(other), "{other}");
        }
    }

    #[test]
    fn only_https_and_loopback_are_registered_even_in_an_id_that_was_made_up() {
        for uri in
            ["http://chat.test/", "javascript:1", "https://a@chat.test/", "https://a.test/#a"]
        {
            assert_eq!(registered(&[uri]).err().unwrap().code, ErrorCode::InvalidRedirectUri);
            assert!(!registered(&[uri, "https://chat.test/"]).unwrap().redirects_to(uri));

            let id = URL_SAFE_NO_PAD.encode(json!(["c", "Chat", [uri]]).to_string());
            assert!(Client::decode(&id).is_err());
        }
    }

    #[test]
    fn a_registration_has_a_bounded_size() {
        let uri_of = |length| format!("https://chat.test/{}", "a".repeat(length));
        assert!(registered(&[&uri_of(980)]).is_ok());
        let refusal = registered(&[&uri_of(2000)]).err().unwrap();
        assert_eq!(refusal.code, ErrorCode::InvalidClientMetadata);
    }
}
