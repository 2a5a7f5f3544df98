//! The requests of the streamable HTTP transport. rmcp's own client leaves a call waiting when the
//! reply to its POST is not its answer; here each reply ends in that answer or in a reason.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use futures::{StreamExt, TryStreamExt, future, stream};
use reqwest::header::{ACCEPT, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorData, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse as Reply,
};
use serde_json::json;
use sse_stream::Sse;
use url::Url;

use super::fate::Fate;
use super::http::{self, EVENT_STREAM, Events};
use super::message::{answers, messages};

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
/// rmcp would try for ever to take up a stream that has ended.
const MAX_FAILED_RESUMPTIONS: usize = 3;

type Headers = HashMap<HeaderName, HeaderValue>;
type Failure = StreamableHttpError<io::Error>;

#[derive(Clone)]
pub(super) struct Streamable {
    client: reqwest::Client,
    fate: Arc<Fate>,
    has_streamed: Arc<AtomicBool>,
    failed_resumptions: Arc<AtomicUsize>,
}

pub(super) fn transport(
    client: reqwest::Client,
    url: &Url,
    fate: &Arc<Fate>,
) -> StreamableHttpClientTransport<Streamable> {
    // rmcp would send the request again, and it may be one that changes something.
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .reinit_on_expired_session(false);
    let client = Streamable {
        client,
        fate: Arc::clone(fate),
        has_streamed: Arc::default(),
        failed_resumptions: Arc::default(),
    };
    StreamableHttpClientTransport::with_client(client, config)
}

impl Streamable {
    fn request(
        &self,
        method: Method,
        url: &str,
        session: Option<&str>,
        headers: Headers,
    ) -> RequestBuilder {
        let request = self.client.request(method, url).headers(headers.into_iter().collect());
        let request = request.header(ACCEPT, format!("application/json, {EVENT_STREAM}"));
        session.into_iter().fold(request, |request, session| request.header(SESSION, session))
    }

    async fn post(
        &self,
        request: RequestBuilder,
        sent: &ClientJsonRpcMessage,
    ) -> Result<Reply, String> {
        let mut response = http::send(request.json(sent)).await?;
        let (status, session) =
            (response.status(), http::header(&response, SESSION).map(Into::into));
        let asked = match sent {
            ClientJsonRpcMessage::Request(asked) => asked,
            _ if status.is_success() || is_cancellation(sent) => return Ok(Reply::Accepted),
            _ => {
                let body = http::body(&mut response).await?;
                return Err(http::unexpected(&response, &body));
            }
        };
        if http::is_event_stream(&response) {
            return Ok(Reply::Sse(self.events(response, Some(asked.id.clone())), session));
        }

        let body = http::body(&mut response).await?;
        let found = if status.is_success() { messages(&body)? } else { refusals(status, &body) };
        if let Some(answer) = found.into_iter().find(|it| answers(it, &asked.id) == Ok(true)) {
            return Ok(Reply::Json(answer, session));
        }
        let why = http::unexpected(&response, &body);
        // Anything else may mean a lost session, which only a new connection mends.
        if matches!(status, StatusCode::PAYLOAD_TOO_LARGE | StatusCode::TOO_MANY_REQUESTS)
            || matches!(asked.request, ClientRequest::SubscriptionsListenRequest(_))
        {
            let error =
                ErrorData::internal_error(format!("the upstream refused this: {why}"), None);
            return Ok(Reply::Json(
                ServerJsonRpcMessage::error(error, Some(asked.id.clone())),
                None,
            ));
        }
        Err(why)
    }

    /// With one sound message in each event, since rmcp passes over any other in silence.
    fn events(&self, response: Response, asked: Option<RequestId>) -> Events {
        let fate = Arc::clone(&self.fate);
        let sound = http::events(response, &self.fate).and_then(move |event| {
            let events = split(event, asked.as_ref()).map_err(|why| {
                fate.end(&why);
                sse_stream::Error::Body(why.into())
            });
            future::ready(events.map(|events| stream::iter(events).map(Ok)))
        });
        sound.try_flatten().boxed()
    }

    fn end(&self, why: String) -> Failure {
        self.fate.end(&why);
        io::Error::other(why).into()
    }
}

/// A server may well refuse to cancel what has ended.
fn is_cancellation(message: &ClientJsonRpcMessage) -> bool {
    matches!(message, ClientJsonRpcMessage::Notification(sent)
        if matches!(sent.notification, ClientNotification::CancelledNotification(_)))
}

/// The errors in `body`, unless its status is about the credentials.
fn refusals(status: StatusCode, body: &[u8]) -> Vec<ServerJsonRpcMessage> {
    let mut found = messages(body).unwrap_or_default();
    let is_about_the_call = !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
    found.retain(|message| is_about_the_call && matches!(message, ServerJsonRpcMessage::Error(_)));
    found
}

fn split(event: Sse, asked: Option<&RequestId>) -> Result<Vec<Sse>, String> {
    let found = messages(http::payload(&event))?;
    let mut events = vec![Sse { data: None, ..event }];
    for message in found {
        asked.map(|id| answers(&message, id)).transpose()?;
        events.push(Sse::default().data(json!(message).to_string()));
    }
    Ok(events)
}

impl StreamableHttpClient for Streamable {
    type Error = io::Error;

    async fn post_message(
        &self,
        url: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<Reply, Failure> {
        let request = self.request(Method::POST, &url, session.as_deref(), headers);
        self.post(request, &message).await.map_err(|why| self.end(why))
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<Events, Failure> {
        let is_resumption = last_event.is_some() || self.has_streamed.load(Ordering::Relaxed);
        let request = self.request(Method::GET, &url, session.as_deref(), headers);
        let request = last_event.into_iter().fold(request, |it, id| it.header("last-event-id", id));
        let why = match http::send(request).await {
            Ok(response) if http::is_event_stream(&response) => {
                self.has_streamed.store(true, Ordering::Relaxed);
                self.failed_resumptions.store(0, Ordering::Relaxed);
                return Ok(self.events(response, None));
            }
            // It need not offer a stream of its own, and servers say that in many ways.
            _ if !is_resumption => return Err(Failure::ServerDoesNotSupportSse),
            Ok(response) => http::unexpected(&response, &[]),
            Err(why) => why,
        };
        if self.failed_resumptions.fetch_add(1, Ordering::Relaxed) + 1 < MAX_FAILED_RESUMPTIONS {
            return Err(io::Error::other(why).into());
        }
        Err(self.end(format!("it ended a stream and would not resume it: {why}")))
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        // A session that is left open expires by itself.
        _ = http::send(self.request(Method::DELETE, &url, Some(&session), headers)).await;
        Ok(())
    }
}
