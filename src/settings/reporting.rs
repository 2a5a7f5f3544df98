//! Where questions are announced and records are sent.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::given::Given;
use crate::audit::Head;

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Reporting {
    /// A program and its arguments.
    pub announce_command: Option<Vec<String>>,
    pub announce_webhook: Option<Endpoint>,
    pub collector: Option<Endpoint>,
    /// `audit_from`: the last record that was moved to an archive.
    pub archived: Head,
}

impl Reporting {
    /// The usual `OTEL_` variables are not read: an agent's own telemetry often sets them, and the
    /// log would go wherever that goes.
    pub(super) fn read(given: &mut Given) -> Result<Self, String> {
        let command = given.text("GHIDRA_GUARD_ANNOUNCE_COMMAND", "announce_command")?;
        let webhook = given.text("GHIDRA_GUARD_ANNOUNCE_WEBHOOK", "announce_webhook")?;
        let collector = given.text("GHIDRA_GUARD_OTLP_ENDPOINT", "otlp_endpoint")?;
        let headers = given.text("GHIDRA_GUARD_OTLP_HEADERS", "otlp_headers")?;
        let archived = given.text("GHIDRA_GUARD_AUDIT_FROM", "audit_from")?;
        let archived = archived.map(|head| head.parse()).transpose();

        let words = |line: String| {
            let words = shlex::split(&line).filter(|words| !words.is_empty());
            words
                .ok_or("`announce_command` must be a program and its arguments, with quotes closed")
        };
        let mut collector = collector.map(|url| Endpoint::at(&url, "otlp_endpoint")).transpose()?;
        if let Some(collector) = &mut collector {
            collector.headers = header_list(&headers.unwrap_or_default())
                .ok_or("`otlp_headers` must look like `name=value,name=value`")?;
            let base = collector.url.path().trim_end_matches('/').trim_end_matches("/v1/logs");
            collector.url.set_path(&format!("{base}/v1/logs"));
        }
        Ok(Self {
            announce_command: command.map(words).transpose()?,
            announce_webhook: webhook
                .map(|url| Endpoint::at(&url, "announce_webhook"))
                .transpose()?,
            collector,
            archived: archived.map_err(|why| format!("`audit_from`: {why}"))?.unwrap_or_default(),
        })
    }
}

fn header_list(list: &str) -> Option<HeaderMap> {
    let header = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        let value: Vec<_> = percent_decode_str(value.trim()).collect();
        let mut value = HeaderValue::from_bytes(&value).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(name.trim()).ok()?, value))
    };
    list.split(',').filter(|pair| !pair.trim().is_empty()).map(header).collect()
}

/// Somewhere to post JSON. No error repeats its URL, which is often the secret.
#[derive(Clone, Debug)]
pub struct Endpoint {
    url: Url,
    headers: HeaderMap,
    client: Arc<OnceLock<reqwest::Result<reqwest::Client>>>,
}

impl Endpoint {
    fn at(url: &str, key: &str) -> Result<Self, String> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| format!("`{key}` must be an http or https URL"))?;
        Ok(Self { url, headers: HeaderMap::new(), client: Arc::default() })
    }

    pub async fn post(&self, body: &serde_json::Value) -> io::Result<()> {
        let client = self.client.get_or_init(http_client).as_ref().map_err(|e| explained(e))?;
        let request = client.post(self.url.clone()).headers(self.headers.clone()).json(body);
        let status = request.send().await.map_err(|e| explained(&e.without_url()))?.status();
        if status.is_success() {
            Ok(())
        } else {
            Err(io::Error::other(format!("it said {status}")))
        }
    }
}

/// It follows no redirect, and keeps no connection, so that any runtime can use it.
pub fn http_client() -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    builder.timeout(PATIENCE).pool_max_idle_per_host(0).build()
}

/// The innermost cause, since the outer ones say only that a request failed.
pub fn explained(error: &dyn std::error::Error) -> io::Error {
    error.source().map_or_else(|| io::Error::other(error.to_string()), explained)
}
