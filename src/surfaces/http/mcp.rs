//! `/mcp`: screening each message on its way to rmcp's streamable HTTP transport.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Extension, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use futures::stream::select_all;
use guard::call::Caller;
use guard::error::CallError;
use rmcp::model::{ClientJsonRpcMessage, GetExtensions};
use serde_json::json;

use super::app::App;
use super::body;
use super::reply::Failure;
use crate::config::tokens::keyring::Identity;
use crate::surfaces::mcp::batch;
use crate::surfaces::mcp::screen::{Ambiguous, Rejected, Screened, screen};

const EVENT_STREAM: &str = "text/event-stream";

pub(super) async fn post(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    Extension(caller): Extension<Caller>,
    parts: Parts,
    body: Body,
) -> Response {
    let post = Post { app: &app, identity: &identity, caller: &caller };
    let bytes = match read(&app, &parts, body).await {
        Ok(bytes) => bytes,
        Err(failure) => {
            let rejected = Rejected::invalid(None, &failure.error.message);
            return post.refuse(failure, &rejected);
        }
    };
    // The header came with the next revision, so without it this one is to be assumed.
    let revision = parts.headers.get("mcp-protocol-version");
    let is_batching = revision.is_none_or(|named| named == batch::REVISION.as_str());
    let answered = match is_batching.then(|| batch::members(&bytes)).flatten() {
        Some(Ok(members)) => Ok(post.batch(&parts, members).await),
        Some(Err(rejected)) => Err(rejected),
        None => match screen(&bytes) {
            Ok(message) => Ok(post.message(parts, &message, Some(bytes)).await),
            Err(rejected) => Err(rejected),
        },
    };
    answered.unwrap_or_else(|rejected| {
        post.refuse(Failure::new(StatusCode::BAD_REQUEST, rejected.fault()), &rejected)
    })
}

struct Post<'a> {
    app: &'a App,
    identity: &'a Identity,
    caller: &'a Caller,
}

impl Post<'_> {
    fn refuse(&self, failure: Failure, rejected: &Rejected) -> Response {
        let Failure { status, .. } = failure.recorded(&self.app.service.guard, self.caller, None);
        (status, Json(rejected.reply())).into_response()
    }

    /// `bytes` are the message as it came, if it came alone.
    async fn message(
        &self,
        mut parts: Parts,
        message: &ClientJsonRpcMessage,
        mut bytes: Option<Vec<u8>>,
    ) -> Response {
        let mut is_subscription = false;
        if let ClientJsonRpcMessage::Request(sent) = message {
            is_subscription = sent.request.method() == "subscriptions/listen";
            if matches!(sent.request.method(), "initialize" | "server/discover") {
                self.app.service.await_instructions().await;
            }
            // rmcp parses anew, and must arrive at the same call in order to refuse it.
            if let Some(mark) = sent.request.extensions().get::<Ambiguous>() {
                parts.extensions.insert(mark.clone());
                bytes = None;
            }
        }
        let bytes = bytes.unwrap_or_else(|| json!(message).to_string().into_bytes());
        let request = Request::from_parts(parts, bytes.into());
        let response = self.app.sessions.handle(self.identity, request).await;
        if matches!(response.status(), StatusCode::BAD_REQUEST | StatusCode::NOT_ACCEPTABLE) {
            let why = format!("the MCP transport refused a message with {}", response.status());
            self.record(&CallError::bad_argument(why));
        }
        if is_subscription { until_draining(self.app, response) } else { response }
    }

    /// The members' streams are merged into one.
    async fn batch(&self, parts: &Parts, members: Vec<Screened>) -> Response {
        let event = |rejected: &Rejected| Body::from(format!("data: {}\n\n", rejected.reply()));
        let (mut streams, mut has_begun) = (Vec::new(), false);
        for member in members {
            let message = match member {
                Ok(message) => message,
                Err(rejected) => {
                    self.record(&rejected.fault());
                    streams.push(event(&rejected));
                    continue;
                }
            };
            let response = self.message(parts.clone(), &message, None).await;
            let kind = response.headers().get(header::CONTENT_TYPE);
            if kind.is_some_and(|kind| kind == EVENT_STREAM) {
                streams.push(response.into_body());
            } else if !response.status().is_success() && !has_begun {
                // Such as an unknown session, which the client has to learn from the status.
                return response;
            } else if let Some(id) = batch::id_of(&message) {
                let why = format!("the MCP transport refused this with {}", response.status());
                streams.push(event(&Rejected::invalid(Some(id), why)));
            }
            has_begun = true;
        }
        if streams.is_empty() {
            return StatusCode::ACCEPTED.into_response();
        }
        let merged = select_all(streams.into_iter().map(Body::into_data_stream));
        ([(header::CONTENT_TYPE, EVENT_STREAM)], Body::from_stream(merged)).into_response()
    }

    fn record(&self, fault: &CallError) {
        self.app.service.guard.record_malformed(self.caller, None, fault);
    }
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
