//! Where questions are announced and records are sent, and how the log is signed.

use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::given::Given;
use crate::config::post::Endpoint;

#[derive(Clone, Debug)]
pub struct Reporting {
    /// A program and its arguments.
    pub announce_command: Option<Vec<String>>,
    pub announce_webhook: Option<Endpoint>,
    pub collector: Option<Endpoint>,
    /// `audit_from`: the last record that was moved to an archive.
    pub archived: Option<String>,
    /// Both are None for their places in the home.
    pub checkpoint_key: Option<PathBuf>,
    pub checkpoint_dir: Option<PathBuf>,
    /// Zero if a server makes no checkpoints.
    pub checkpoint_interval: Duration,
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
            archived,
            checkpoint_key: given.path("GHIDRA_GUARD_CHECKPOINT_KEY", "checkpoint_key")?,
            checkpoint_dir: given.path("GHIDRA_GUARD_CHECKPOINT_DIR", "checkpoint_dir")?,
            checkpoint_interval: given.seconds("GHIDRA_GUARD_CHECKPOINT_S", "checkpoint_s", 300)?,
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
