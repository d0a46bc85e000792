//! The endpoints at which a client gets tokens, and gives them up.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::rejection::FormRejection;
use axum::{Extension, Form, Json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::{ErrorCode, OAuthError};
use crate::approval::grants::{ACCESS_TOKEN_LIFETIME, Exchange, Refusal, Tokens};
use crate::server::http::gateway::Gateway;
use crate::server::http::guard::PublicOrigin;

/// These are the parameters of a token request. Which ones it needs depends on its `grant_type`.
#[derive(Deserialize)]
pub struct TokenRequest {
    grant_type: String,
    client_id: Option<String>,
    resource: Option<String>,
    code: Option<String>,
    code_verifier: Option<String>,
    redirect_uri: Option<String>,
    refresh_token: Option<String>,
}

#[derive(Deserialize)]
pub struct RevocationRequest {
    token: String,
}

/// Gives new tokens for a code or a refresh token.
pub async fn exchange(
    State(gateway): State<Arc<Gateway>>,
    Extension(origin): Extension<PublicOrigin>,
    form: Result<Form<TokenRequest>, FormRejection>,
) -> Result<Json<Value>, OAuthError> {
    let Form(request) = form?;
    let tokens = gateway.blocking(move |gateway| request.redeem(gateway, &origin)).await?;

    Ok(Json(json!({
        "token_type": "Bearer",
        "access_token": tokens.access,
        "expires_in": ACCESS_TOKEN_LIFETIME.as_secs(),
        "refresh_token": tokens.refresh,
    })))
}

/// Ends the grant of a token. As RFC 7009 asks, an unknown token is no error.
pub async fn revoke(
    State(gateway): State<Arc<Gateway>>,
    form: Result<Form<RevocationRequest>, FormRejection>,
) -> Result<(), OAuthError> {
    let Form(RevocationRequest { token }) = form?;
    gateway.blocking(move |gateway| gateway.grants.revoke_by_token(&token)).await
}

impl TokenRequest {
    fn redeem(&self, gateway: &Gateway, origin: &PublicOrigin) -> Result<Tokens, OAuthError> {
        let exchange = match self.grant_type.as_str() {
            "authorization_code" => Exchange::Code {
                code: required("code", &self.code)?,
                verifier: required("code_verifier", &self.code_verifier)?,
                redirect_uri: self.redirect_uri.as_deref(),
            },
            "refresh_token" => {
                Exchange::Refresh { token: required("refresh_token", &self.refresh_token)? }
            }
            _ => {
                let description = "grant_type must be authorization_code or refresh_token.";
                return Err(ErrorCode::UnsupportedGrantType.because(description));
            }
        };

        let routes = gateway.routes_at(self.resource.as_deref(), origin);
        let resources: Vec<_> = routes.map(|route| route.resource_at(origin)).collect();

        let client_id = required("client_id", &self.client_id)?;
        Ok(gateway.grants.exchange(client_id, &exchange, &resources)??)
    }
}

fn required<'a>(name: &str, value: &'a Option<String>) -> Result<&'a str, OAuthError> {
    value.as_deref().ok_or_else(|| ErrorCode::InvalidRequest.because(format!("{name} is missing.")))
}

impl From<FormRejection> for OAuthError {
    fn from(cause: FormRejection) -> Self {
        ErrorCode::InvalidRequest.because(cause.body_text())
    }
}

/// Every refusal is `invalid_grant`, the one code after which clients ask for a new grant.
impl From<Refusal> for OAuthError {
    fn from(refusal: Refusal) -> Self {
        ErrorCode::InvalidGrant.because(match refusal {
            Refusal::Unknown => "The grant is unknown, has expired or was revoked.",
            Refusal::Reused => "This was used before, so its grant has been revoked.",
            Refusal::OtherClient => "The grant belongs to another client.",
            Refusal::OtherRequest => "code_verifier or redirect_uri does not belong to this code.",
            Refusal::OtherResource => "The grant is for another resource, or for a lower tier.",
        })
    }
}
