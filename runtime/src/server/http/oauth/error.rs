//! The errors of OAuth, which a client gets as JSON and a person as a [page](super::page).

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use workgate_base::error::Error;

/// An OAuth error has one of the standard codes, and says in words what to do about it.
#[derive(Debug, Serialize)]
pub struct OAuthError {
    #[serde(rename = "error")]
    pub code: ErrorCode,
    #[serde(rename = "error_description")]
    pub description: String,
}

/// These are the codes of RFC 6749, RFC 7591 and RFC 8707 that the gateway uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    AccessDenied,
    InvalidClient,
    InvalidClientMetadata,
    InvalidGrant,
    InvalidRedirectUri,
    InvalidRequest,
    InvalidTarget,
    ServerError,
    TemporarilyUnavailable,
    UnsupportedGrantType,
    UnsupportedResponseType,
}

impl ErrorCode {
    pub fn because(self, description: impl Into<String>) -> OAuthError {
        OAuthError { code: self, description: description.into() }
    }

    pub fn status(self) -> StatusCode {
        match self {
            Self::AccessDenied => StatusCode::FORBIDDEN,
            Self::ServerError => StatusCode::INTERNAL_SERVER_ERROR,
            Self::TemporarilyUnavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        }
    }
}

/// The cause may name paths of this machine, so a remote caller is not told it.
impl From<Error> for OAuthError {
    fn from(error: Error) -> Self {
        tracing::warn!("{}", error.message);
        ErrorCode::ServerError.because("The gateway has failed. Its log says why.")
    }
}

impl IntoResponse for OAuthError {
    fn into_response(self) -> Response {
        (self.code.status(), Json(self)).into_response()
    }
}
