//! An upstream at a URL. Its credentials come from the guard's settings, never from a caller.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use policy::text::quoted;
use reqwest::header::{
    AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION, RETRY_AFTER,
};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use sse_stream::{Sse, SseStream};

use super::fate::{Fate, MAX_MESSAGE_BYTES, excerpt, with_causes};
use crate::config::settings::upstreams::Upstream;

pub(super) const EVENT_STREAM: &str = "text/event-stream";
const MAX_REDIRECTS: usize = 10;
const MAX_REFUSAL_BYTES: usize = 1 << 20;
/// The status has said the most, so a body that stalls is not waited for.
const TIME_TO_EXPLAIN: Duration = Duration::from_secs(2);

pub(super) type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

pub(super) fn client(upstream: &Upstream) -> Result<reqwest::Client, String> {
    let token = upstream.token_env.as_ref().map(|variable| {
        let token =
            std::env::var(variable).map_err(|_| format!("{} is not set", quoted(variable)))?;
        Ok::<_, String>((AUTHORIZATION.to_string(), format!("Bearer {}", token.trim())))
    });
    let mut headers = HeaderMap::new();
    for (name, value) in upstream.headers.clone().into_iter().chain(token.transpose()?) {
        let header = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, mut value) =
            header.ok_or_else(|| format!("the header {} is not valid", quoted(name)))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }

    // It would take the headers to any host, and turn a POST into a GET. See `send`.
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let builder = builder.default_headers(headers).connect_timeout(Duration::from_secs(10));
    let builder = if upstream.is_on_loopback() { builder.no_proxy() } else { builder };
    builder.build().map_err(|error| error.to_string())
}

/// Follows redirects within the origin, with the same method and body.
pub(super) async fn send(request: RequestBuilder) -> Result<Response, String> {
    let (client, request) = request.build_split();
    let mut request = request.map_err(failed)?;
    for _ in 0..=MAX_REDIRECTS {
        let attempt = request.try_clone().ok_or("the request cannot be repeated")?;
        let response = client.execute(attempt).await.map_err(failed)?;
        let has_moved = match response.status().as_u16() {
            301 | 302 | 307 | 308 => true,
            // After a POST, this says that it was carried out.
            303 => request.method() == Method::GET,
            _ => false,
        };
        let target = header(&response, LOCATION).and_then(|to| request.url().join(to).ok());
        match target.filter(|_| has_moved) {
            None => return Ok(response),
            Some(target) if target.origin() == request.url().origin() => {
                *request.url_mut() = target
            }
            Some(target) => {
                return Err(format!(
                    "it redirects to {}, and calls and credentials go only to the configured \
                     origin; change the URL if that one is meant",
                    quoted(target.origin().ascii_serialization())
                ));
            }
        }
    }
    Err(format!("it redirects over {MAX_REDIRECTS} times"))
}

/// Without the URL, which may hold a key.
fn failed(error: reqwest::Error) -> String {
    with_causes(&error.without_url())
}

pub(super) fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn media_type(response: &Response) -> Option<String> {
    Some(header(response, CONTENT_TYPE)?.split(';').next()?.trim().to_ascii_lowercase())
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    response.status() == StatusCode::OK && media_type(response).is_some_and(|it| it == EVENT_STREAM)
}

pub(super) async fn body(response: &mut Response) -> Result<Vec<u8>, String> {
    if response.status().is_success() {
        return read(response, MAX_MESSAGE_BYTES).await;
    }
    let read = tokio::time::timeout(TIME_TO_EXPLAIN, read(response, MAX_REFUSAL_BYTES)).await;
    Ok(read.ok().and_then(Result::ok).unwrap_or_default())
}

async fn read(response: &mut Response, most: usize) -> Result<Vec<u8>, String> {
    let broken = |error| format!("it broke off its answer: {}", failed(error));
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        if body.len() + chunk.len() > most {
            return Err(format!("it sent an answer of over {most} bytes"));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Says what came in place of the answer that was due.
pub(super) fn unexpected(response: &Response, body: &[u8]) -> String {
    let status = response.status();
    let json = serde_json::from_slice::<Value>(body).unwrap_or_default();
    let said = ["/error/message", "/error", "/message", "/detail"];
    let said = said.iter().find_map(|pointer| json.pointer(pointer)?.as_str());
    let detail = match (said, media_type(response)) {
        // Such a body may repeat the token.
        _ if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
            "; check the token or headers that the guard is given for it".into()
        }
        (Some(said), _) => format!(": {}", excerpt(said)),
        _ if body.is_empty() => String::new(),
        (None, Some(kind)) if kind != "text/plain" => {
            format!(" with {} that is no MCP answer", quoted(kind))
        }
        (None, _) => format!(": {}", excerpt(&String::from_utf8_lossy(body))),
    };
    let wait =
        header(response, RETRY_AFTER).map(|wait| format!(" (Retry-After: {})", excerpt(wait)));
    format!("it answered HTTP {status}{detail}{}", wait.unwrap_or_default())
}

/// An event that is too long ends the connection.
pub(super) fn events(response: Response, fate: &Arc<Fate>) -> Events {
    let (unparsed, fate) = (Arc::new(AtomicUsize::new(0)), Arc::clone(fate));
    let counted = Arc::clone(&unparsed);
    let bytes = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(failed(error)))?;
        if counted.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() > MAX_MESSAGE_BYTES {
            let why = format!("it sent an event of over {MAX_MESSAGE_BYTES} bytes");
            fate.end(&why);
            return Err(io::Error::other(why));
        }
        Ok(chunk)
    });
    SseStream::from_bytes_stream(bytes)
        .inspect_ok(move |_| unparsed.store(0, Ordering::Relaxed))
        .boxed()
}

/// What `event` has of JSON-RPC. Events with other names are the server's own affair.
pub(super) fn payload(event: &Sse) -> &[u8] {
    let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
    event.data.as_deref().filter(|_| is_message).unwrap_or_default().as_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_refusal_whose_body_stalls_is_told_by_its_status() {
        let stalled = reqwest::Body::wrap_stream(futures::stream::pending::<io::Result<Vec<u8>>>());
        let response = axum::http::Response::builder().status(502).body(stalled).unwrap();
        let (mut response, since) = (response.into(), tokio::time::Instant::now());
        let body = body(&mut response).await.unwrap();
        assert_eq!(unexpected(&response, &body), "it answered HTTP 502 Bad Gateway");
        assert_eq!(since.elapsed().as_secs(), 2);
    }
}
