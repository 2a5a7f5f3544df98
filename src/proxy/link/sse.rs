//! The HTTP+SSE transport of 2024, which rmcp has dropped and GhidraMCP's bridge still needs.

use std::sync::Arc;

use futures::TryStreamExt;
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use rmcp::model::ServerJsonRpcMessage;
use url::Url;

use super::fate::{Fate, with_causes};
use super::http::{self, EVENT_STREAM, Events};
use super::message::messages;
use super::pipe::{Inlet, Pipe, pipe};

pub(super) async fn connect(
    client: reqwest::Client,
    url: Url,
    fate: &Arc<Fate>,
) -> Result<Pipe, String> {
    let mut response = http::send(client.get(url).header(ACCEPT, EVENT_STREAM)).await?;
    if !http::is_event_stream(&response) {
        let body = http::body(&mut response).await?;
        return Err(http::unexpected(&response, &body));
    }
    let (url, mut events) = (response.url().clone(), http::events(response, fate));
    let endpoint = loop {
        match events.try_next().await.map_err(|error| with_causes(&error))? {
            Some(event) if event.event.as_deref() == Some("endpoint") => break event.data,
            Some(_) => {}
            None => return Err("it named no endpoint for messages".into()),
        }
    };
    // Calls, and the credentials on them, go nowhere but where the operator said.
    let endpoint =
        url.join(endpoint.unwrap_or_default().trim()).ok().filter(|to| to.origin() == url.origin());
    let endpoint = endpoint.ok_or("it named an endpoint on another host")?;

    let (pipe, mut inlet, mut outgoing) = pipe(fate);
    let posting = Arc::clone(fate);
    tokio::spawn(async move {
        while let Some(message) = outgoing.recv().await {
            if let Err(why) = post(&client, &endpoint, message).await {
                return posting.end(why);
            }
        }
        posting.end("the guard hung up");
    });
    tokio::spawn(fate.ended.clone().run_until_cancelled_owned(async move {
        let why = follow(events, &mut inlet).await.err();
        inlet.end(why.unwrap_or_else(|| "it closed the stream".into())).await;
    }));
    Ok(pipe)
}

/// The answer comes on the stream, so all that a reply can tell is that none will.
async fn post(client: &reqwest::Client, endpoint: &Url, message: Vec<u8>) -> Result<(), String> {
    let request = client.post(endpoint.clone()).header(CONTENT_TYPE, "application/json");
    let mut response = http::send(request.body(message)).await?;
    if response.status() == StatusCode::ACCEPTED {
        return Ok(());
    }
    let body = http::body(&mut response).await?;
    let is_error = matches!(messages(&body).as_deref(), Ok([ServerJsonRpcMessage::Error(_)]));
    if is_error || !response.status().is_success() {
        return Err(http::unexpected(&response, &body));
    }
    Ok(())
}

async fn follow(mut events: Events, inlet: &mut Inlet) -> Result<(), String> {
    while let Some(event) = events.try_next().await.map_err(|error| with_causes(&error))? {
        let payload = http::payload(&event);
        if !inlet.deliver(messages(payload)?, payload.len()).await {
            break;
        }
    }
    Ok(())
}
