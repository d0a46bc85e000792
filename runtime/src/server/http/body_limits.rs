//! Holds the body of an MCP request to the limits on its length and depth.

use axum::Json;
use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;

use crate::server::request_limits::IncomingMessage;

pub const MAX_BODY_BYTES: usize = 8 << 20;

/// A body that is too long is read on for its id, but no further than this.
const MAX_SCANNED_BYTES: usize = 8 * MAX_BODY_BYTES;

/// This middleware passes a request on if its body is within the limits.
pub async fn check_body(request: Request, next: Next) -> Response {
    let (head, mut body) = request.into_parts();
    let mut message = IncomingMessage::new(MAX_BODY_BYTES);
    while message.length() < MAX_SCANNED_BYTES
        && let Some(frame) = body.frame().await
    {
        let Ok(frame) = frame else { return StatusCode::BAD_REQUEST.into_response() };
        message.push(frame.data_ref().map_or(&[], |data| data));
    }

    let status =
        if message.is_too_long() { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
    match message.finish() {
        Ok(bytes) => next.run(Request::from_parts(head, Body::from(bytes))).await,
        Err(refusal) => (status, Json(refusal)).into_response(),
    }
}
