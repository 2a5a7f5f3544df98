//! The HTTP+SSE transport of 2024, which rmcp has dropped and GhidraMCP's bridge still needs.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::{StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use sse_stream::SseStream;
use url::Url;

use super::fate::{Fate, MAX_MESSAGE_BYTES, with_causes};
use super::pipe::{Pipe, pipe};

pub(super) async fn connect(
    client: reqwest::Client,
    url: Url,
    fate: &Arc<Fate>,
) -> Result<Pipe, String> {
    let failed = |error: reqwest::Error| with_causes(&error.without_url());
    let response = client.get(url.clone()).header(ACCEPT, "text/event-stream").send().await;
    let response = response.and_then(reqwest::Response::error_for_status).map_err(failed)?;

    let unparsed = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&unparsed);
    let bytes = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        let is_too_long =
            counted.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() > MAX_MESSAGE_BYTES;
        if is_too_long { Err(io::Error::other("an event is too long")) } else { Ok(chunk) }
    });
    let mut events = Box::pin(
        SseStream::from_bytes_stream(bytes)
            .inspect_ok(move |_| unparsed.store(0, Ordering::Relaxed)),
    );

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
            let post = client
                .post(endpoint.clone())
                .header(CONTENT_TYPE, "application/json")
                .body(message);
            if let Err(error) = post.send().await.and_then(reqwest::Response::error_for_status) {
                return posting.end(failed(error));
            }
        }
        posting.end("the guard hung up");
    });
    let ended = fate.ended.clone();
    tokio::spawn(ended.run_until_cancelled_owned(async move {
        let why = loop {
            match events.try_next().await {
                Ok(Some(event))
                    if inlet.accept(event.data.as_deref().unwrap_or_default().as_bytes()).await => {
                }
                Ok(_) => break "it closed the stream".to_owned(),
                Err(error) => break with_causes(&error),
            }
        };
        inlet.end(why).await;
    }));
    Ok(pipe)
}
