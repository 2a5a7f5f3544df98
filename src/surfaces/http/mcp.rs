//! `/mcp`: screening each message on its way to rmcp's streamable HTTP transport.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Extension, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use guard::call::Caller;
use guard::error::{CallError, ErrorKind};
use rmcp::model::{ClientJsonRpcMessage, ErrorData, GetExtensions};
use serde_json::json;

use super::app::App;
use super::body;
use super::reply::Failure;
use crate::config::tokens::keyring::Identity;
use crate::surfaces::mcp::screen::{Ambiguous, Rejected, screen};

pub(super) async fn post(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    Extension(caller): Extension<Caller>,
    mut parts: Parts,
    body: Body,
) -> Response {
    let refuse = |failure: Failure, Rejected { id, error }| {
        let Failure { status, .. } = failure.recorded(&app.service.guard, &caller, None);
        (status, Json(json!({"jsonrpc": "2.0", "id": id, "error": error}))).into_response()
    };
    let mut bytes = match read(&app, &parts, body).await {
        Ok(bytes) => bytes,
        Err(failure) => {
            let error = ErrorData::invalid_request(failure.error.message.clone(), None);
            return refuse(failure, Rejected { id: None, error });
        }
    };
    let message = match screen(&bytes) {
        Ok(message) => message,
        Err(rejected) => {
            let error = CallError::new(ErrorKind::InvalidArguments, rejected.error.message.clone());
            return refuse(Failure::new(StatusCode::BAD_REQUEST, error), *rejected);
        }
    };

    let mut is_subscription = false;
    if let ClientJsonRpcMessage::Request(sent) = &message {
        is_subscription = sent.request.method() == "subscriptions/listen";
        // rmcp parses anew, and must arrive at the same call in order to refuse it.
        if let Some(mark) = sent.request.extensions().get::<Ambiguous>() {
            parts.extensions.insert(mark.clone());
            bytes = json!(message).to_string().into_bytes();
        }
    }
    let request = Request::from_parts(parts, bytes.into());
    let response = app.sessions.handle(&identity, request).await;
    if matches!(response.status(), StatusCode::BAD_REQUEST | StatusCode::NOT_ACCEPTABLE) {
        let why = format!("the MCP transport refused a message with {}", response.status());
        app.service.guard.record_malformed(&caller, None, &CallError::bad_argument(why));
    }
    if is_subscription { until_draining(&app, response) } else { response }
}

/// `GET` opens a session's stream, and `DELETE` ends the session.
pub(super) async fn relay(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    request: Request,
) -> Response {
    until_draining(&app, app.sessions.handle(&identity, request).await)
}

async fn read(app: &App, parts: &Parts, body: Body) -> Result<Vec<u8>, Failure> {
    let declared = parts.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let essence = declared.and_then(|declared| declared.split(';').next()).unwrap_or_default();
    if !essence.trim().eq_ignore_ascii_case("application/json") {
        let error = CallError::bad_argument("the content type must be `application/json`");
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error));
    }
    let bytes = body::message(app, body).await?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).map(<[u8]>::to_vec).unwrap_or(bytes))
}

/// For a stream that has no end of its own, and so would hold up the server's.
fn until_draining(app: &App, response: Response) -> Response {
    let draining = app.connections.draining.clone().cancelled_owned();
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(draining)))
}
