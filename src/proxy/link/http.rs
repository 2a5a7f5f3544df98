//! An upstream at a URL. Its credentials come from the guard's settings, never from a caller.

use std::time::Duration;

use policy::text::quoted;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use url::Url;

use super::fate::MAX_MESSAGE_BYTES;
use crate::config::settings::upstreams::Upstream;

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

    // A redirect would take the headers to another host.
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let builder = builder.default_headers(headers).connect_timeout(Duration::from_secs(10));
    let builder = if upstream.is_on_loopback() { builder.no_proxy() } else { builder };
    builder.build().map_err(|error| error.to_string())
}

pub(super) fn streamable(
    client: reqwest::Client,
    url: &Url,
) -> StreamableHttpClientTransport<reqwest::Client> {
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        // rmcp would send the request again, and it may be one that changes something.
        .reinit_on_expired_session(false)
        .max_sse_event_size(MAX_MESSAGE_BYTES)
        .max_json_response_size(MAX_MESSAGE_BYTES);
    StreamableHttpClientTransport::with_client(client, config)
}
