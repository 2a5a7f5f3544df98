//! Posting to a webhook, a collector or another guard.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::HeaderMap;
use url::Url;

const PATIENCE: Duration = Duration::from_secs(10);

/// Somewhere to post JSON. No error repeats its URL, which is often the secret.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub url: Url,
    pub headers: HeaderMap,
    client: Arc<OnceLock<reqwest::Result<reqwest::Client>>>,
}

impl Endpoint {
    pub fn at(url: &str, key: &str) -> Result<Self, String> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| format!("`{key}` must be an http or https URL"))?;
        Ok(Self { url, headers: HeaderMap::new(), client: Arc::default() })
    }

    /// Fails unless the status is one of success.
    pub async fn post(&self, body: &serde_json::Value) -> io::Result<()> {
        let status = self.send(body).await?.status();
        if status.is_success() { Ok(()) } else { Err(refused(status)) }
    }

    pub async fn send(&self, body: &serde_json::Value) -> io::Result<reqwest::Response> {
        let client = self.client.get_or_init(http_client).as_ref().map_err(|e| explained(e))?;
        let request = client.post(self.url.clone()).headers(self.headers.clone()).json(body);
        request.send().await.map_err(|e| explained(&e.without_url()))
    }
}

pub fn refused(status: reqwest::StatusCode) -> io::Error {
    io::Error::other(format!("it said {status}"))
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
