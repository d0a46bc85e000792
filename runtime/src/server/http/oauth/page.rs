//! The pages that the browser shows during an authorization. None has a form or a script.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY};
use axum::response::{Html, IntoResponse, Response};
use workgate_base::wording;

use super::error::OAuthError;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";

/// A page tells the person how their request stands.
pub enum Page {
    /// The person is being asked. The browser goes on to wait for their answer.
    Waiting {
        ticket: String,
        check_code: String,
    },
    Failed(OAuthError),
}

impl From<OAuthError> for Page {
    fn from(error: OAuthError) -> Self {
        Self::Failed(error)
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let (status, head, body) = match self {
            Self::Waiting { ticket, check_code } => {
                let next = format!("{}?ticket={ticket}", super::WAIT);
                let head = format!(r#"<meta http-equiv="refresh" content="1; url={next}">"#);
                let body = format!(
                    r#"<h1>Answer on your computer</h1>
                    <p>The Workgate app, or <code>workgate approvals watch</code>, is asking you
                    whether to let this client in. Allow it only if the question has this code:</p>
                    <p class="code">{check_code}</p>
                    <p>This page then goes on by itself. If not, <a href="{next}">go on</a>.</p>"#
                );
                (StatusCode::OK, head, body)
            }
            Self::Failed(OAuthError { code, description }) => {
                // A description may quote what a stranger has sent.
                let description = description.replace('&', "&amp;").replace('<', "&lt;");
                let name = wording::variant_name(code);
                let body = format!("<h1>Not connected</h1><p>{description}</p><code>{name}</code>");
                (code.status(), String::new(), body)
            }
        };

        let html = format!(include_str!("page.html"), head = head, body = body);
        let headers = [(CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "no-referrer")];
        (status, headers, Html(html)).into_response()
    }
}
